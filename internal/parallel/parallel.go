// Package parallel spreads work that needs only the processor over its cores.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Batches calls work for each range of at most size among n items, and returns the results in order.
// A single batch runs on the caller's goroutine.
func Batches[T any](n, size int, work func(from, to int) T) []T {
	results := make([]T, (n+size-1)/size)
	var taken atomic.Int64
	worker := func() {
		for i := int(taken.Add(1)) - 1; i < len(results); i = int(taken.Add(1)) - 1 {
			results[i] = work(i*size, min((i+1)*size, n))
		}
	}
	var others sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(results)) - 1 {
		others.Go(worker)
	}
	worker()
	others.Wait()
	return results
}
