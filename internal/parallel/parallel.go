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

// Pipeline is like Batches, and hands each result to then as soon as the earlier ones have been.
// Calls of then never overlap, so work that must go in order runs beside the work that need not.
func Pipeline[T any](n, size int, work func(from, to int) T, then func(from, to int, result T)) {
	var mu sync.Mutex
	ready, next, busy := map[int]T{}, 0, false
	Batches(n, size, func(from, to int) struct{} {
		result := work(from, to)
		mu.Lock()
		defer mu.Unlock()
		if ready[from] = result; busy {
			return struct{}{}
		}
		busy = true
		for result, ok := ready[next]; ok; result, ok = ready[next] {
			from := next
			next = min(next+size, n)
			delete(ready, from)
			mu.Unlock()
			then(from, min(from+size, n), result)
			mu.Lock()
		}
		busy = false
		return struct{}{}
	})
}
