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
