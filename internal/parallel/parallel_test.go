package parallel

import (
	"slices"
	"testing"
)

func TestBatchesCoverEveryItemOnceAndInOrder(t *testing.T) {
	for _, n := range []int{0, 1, 7, 8, 9, 1000} {
		items := make([]int, n)
		for i := range items {
			items[i] = i
		}
		if got := slices.Concat(Batches(n, 8, func(from, to int) []int { return items[from:to] })...); !slices.Equal(got, items) {
			t.Errorf("%d items give %v", n, got)
		}
	}
}

func TestPipelineHandsOnEveryBatchInOrder(t *testing.T) {
	for _, n := range []int{0, 1, 8, 9, 10_000} {
		next := 0
		Pipeline(n, 8, func(from, to int) int { return to - from }, func(from, to, size int) {
			if from != next || to != from+size {
				t.Errorf("after %d items came %d to %d, with the result %d", next, from, to, size)
			}
			next = to
		})
		if next != n {
			t.Errorf("%d of %d items were handed on", next, n)
		}
	}
}
