package schema

import (
	"hash/maphash"
	"slices"
)

// This file lets each version of a table or a session share memory with the one before it.
// A copy for each would make a long history quadratic.

// dictionary is a map that never changes: with returns another. Nil is empty.
type dictionary[V any] struct {
	name  string
	value V
	below [4]*dictionary[V]
}

var seed = maphash.MakeSeed()

func (d *dictionary[V]) get(name string) (value V) {
	if d == nil {
		return value
	}
	for hash := maphash.String(seed, name); d != nil; d, hash = d.below[hash%4], hash/4 {
		if d.name == name {
			return d.value
		}
	}
	return value
}

func (d *dictionary[V]) with(name string, value V) (root *dictionary[V]) {
	link := &root
	for hash := maphash.String(seed, name); d != nil && d.name != name; d, hash = d.below[hash%4], hash/4 {
		*link = new(*d)
		link = &(*link).below[hash%4]
	}
	*link = &dictionary[V]{name: name, value: value}
	if d != nil {
		(*link).below = d.below
	}
	return root
}

// appendValues gives them in no order.
func (d *dictionary[V]) appendValues(values []V) []V {
	if d == nil {
		return values
	}
	for _, next := range d.below {
		values = next.appendValues(values)
	}
	return append(values, d.value)
}

// longList is the array behind a list that keeps growing at its end. Each version holds a start of it. Nil has none.
type longList[T comparable] struct {
	all    []T
	places map[string]int
}

func (l *longList[T]) holds(list []T) bool { return l != nil && len(list) > 0 && &list[0] == &l.all[0] }

// index returns the place of the first item of that name, or -1.
func (l *longList[T]) index(list []T, name string, nameOf func(T) string) int {
	if !l.holds(list) {
		return slices.IndexFunc(list, func(item T) bool { return nameOf(item) == name })
	}
	if at, ok := l.places[name]; ok && at < len(list) {
		return at
	}
	return -1
}

// extend returns the list with more items, and the array that is then behind it. Only a schema may write to that array:
// rules try out commands on its tables, and run at the same time.
func (l *longList[T]) extend(list []T, nameOf func(T) string, mayWrite bool, items ...T) ([]T, *longList[T]) {
	if end := len(list) + len(items); l.holds(list) && end <= len(l.all) && slices.Equal(l.all[len(list):end], items) {
		return l.all[:end:end], l
	}
	// Up to here a copy is cheaper than a map.
	const short = 64
	if len(list) < short || !mayWrite {
		return slices.Concat(list, items), nil
	}
	if !l.holds(list) || len(l.all) != len(list) || len(list)+len(items) > cap(l.all) {
		l, items = &longList[T]{make([]T, 0, 2*len(list)+len(items)), map[string]int{}}, slices.Concat(list, items)
	}
	for _, item := range items {
		if _, seen := l.places[nameOf(item)]; !seen {
			l.places[nameOf(item)] = len(l.all)
		}
		l.all = append(l.all, item)
	}
	return slices.Clip(l.all), l
}
