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

// longList goes with one version of a long list of columns or indexes. It finds them by name, and lets the list grow without a copy.
// Nil goes with a short one.
type longList[T comparable] struct {
	list   []T
	byName *dictionary[T]
	// repeats says that two items have had one name. byName is then not used.
	repeats bool
	// array is behind the list, and behind the later versions that only add to it. It may be nil.
	array *[]T
}

// Up to this length a search and a copy are cheaper than a longList.
const short = 64

// holds is false where a caller has given a copy of the table another list.
func (l *longList[T]) holds(list []T) bool {
	return l != nil && len(list) > 0 && len(list) == len(l.list) && &list[0] == &l.list[0]
}

// find returns the first item of that name, if there is one.
func (l *longList[T]) find(list []T, name string, nameOf func(T) string) (item T) {
	if l.holds(list) && !l.repeats {
		return l.byName.get(name)
	}
	if at := slices.IndexFunc(list, func(item T) bool { return nameOf(item) == name }); at >= 0 {
		return list[at]
	}
	return item
}

// extend returns the list with more items. Only a schema may write to the array: rules try out commands on its tables, and run at the same time.
func (l *longList[T]) extend(list []T, nameOf func(T) string, mayWrite bool, items ...T) ([]T, *longList[T]) {
	var array *[]T
	if l.holds(list) {
		array = l.array
	}
	switch end := len(list) + len(items); {
	case array != nil && end <= len(*array) && slices.Equal((*array)[len(list):end], items):
	case len(list) < short || !mayWrite:
		return l.change(list, slices.Concat(list, items), nameOf, mayWrite)
	case array != nil && len(*array) == len(list) && end <= cap(*array):
		*array = append(*array, items...)
	default:
		array = new(append(append(make([]T, 0, end+end/4), list...), items...))
	}
	longer := slices.Clip((*array)[:len(list)+len(items)])
	next := l.follow(list, longer, nil, items, nameOf)
	next.array = array
	return longer, next
}

// change follows the list to a version that differs from it in a few items. Only a schema starts a longList, since that takes long.
func (l *longList[T]) change(old, list []T, nameOf func(T) string, mayStart bool) ([]T, *longList[T]) {
	if len(list) < short || !mayStart && !l.holds(old) {
		return list, nil
	}
	gone, come := old, list
	for len(gone) > 0 && len(come) > 0 && gone[0] == come[0] {
		gone, come = gone[1:], come[1:]
	}
	for len(gone) > 0 && len(come) > 0 && gone[len(gone)-1] == come[len(come)-1] {
		gone, come = gone[:len(gone)-1], come[:len(come)-1]
	}
	return list, l.follow(old, list, gone, come, nameOf)
}

// reorder follows the list to a version that has the same items in another order.
func (l *longList[T]) reorder(old, list []T) ([]T, *longList[T]) {
	if !l.holds(old) {
		return list, nil
	}
	return list, &longList[T]{list: list, byName: l.byName, repeats: l.repeats}
}

func (l *longList[T]) follow(old, list, gone, come []T, nameOf func(T) string) *longList[T] {
	next := &longList[T]{list: list}
	if l.holds(old) {
		next.byName, next.repeats = l.byName, l.repeats
	} else {
		gone, come = nil, list
	}
	var none T
	stays := func(others []T, i int, item T) bool { return i < len(others) && others[i] == item }
	for i, item := range gone {
		if !stays(come, i, item) {
			next.byName = next.byName.with(nameOf(item), none)
		}
	}
	for i, item := range come {
		if !stays(gone, i, item) {
			next.repeats = next.repeats || next.byName.get(nameOf(item)) != none
			next.byName = next.byName.with(nameOf(item), item)
		}
	}
	return next
}
