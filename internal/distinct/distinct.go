// Package distinct keeps lists free of duplicates, and in their order.
package distinct

import "slices"

// Append adds an item unless the list has it. It is for short lists.
func Append[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// Of keeps the first of equal items, in place.
func Of[T comparable](list []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(list, func(item T) bool {
		again := seen[item]
		seen[item] = true
		return again
	})
}
