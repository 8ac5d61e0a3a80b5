package schema

import "hash/maphash"

// dictionary is a map that never changes: with returns another. Nil is empty.
// It lets each version of a table or a session share memory with the one before it. A copy for each would make a long history quadratic.
type dictionary[V any] struct {
	name string
	// hash is that of the name, and spares reading the names on the way.
	hash  uint64
	value V
	below [4]*dictionary[V]
}

var seed = maphash.MakeSeed()

func (d *dictionary[V]) get(name string) (value V) {
	if d == nil {
		return value
	}
	hash := maphash.String(seed, name)
	for way := hash; d != nil; d, way = d.below[way%4], way/4 {
		if d.hash == hash && d.name == name {
			return d.value
		}
	}
	return value
}

func (d *dictionary[V]) with(name string, value V) (root *dictionary[V]) {
	link, hash := &root, maphash.String(seed, name)
	for way := hash; d != nil && (d.hash != hash || d.name != name); d, way = d.below[way%4], way/4 {
		*link = new(*d)
		link = &(*link).below[way%4]
	}
	*link = &dictionary[V]{name: name, hash: hash, value: value}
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
