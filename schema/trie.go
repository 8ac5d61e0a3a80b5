package schema

import "hash/maphash"

// trie is a map that never changes: with returns another, which shares all but one path with it. Nil is empty.
type trie[V any] struct {
	name string
	// hash is that of the name, and spares reading the names on the way.
	hash  uint64
	value V
	below [4]*trie[V]
}

var seed = maphash.MakeSeed()

// find returns nil for a name that it lacks.
func (t *trie[V]) find(name string) *trie[V] {
	if t == nil {
		return nil
	}
	hash := maphash.String(seed, name)
	for way := hash; t != nil && (t.hash != hash || t.name != name); way /= 4 {
		t = t.below[way%4]
	}
	return t
}

func (t *trie[V]) with(name string, value V) (root *trie[V]) {
	link, hash := &root, maphash.String(seed, name)
	for way := hash; t != nil && (t.hash != hash || t.name != name); t, way = t.below[way%4], way/4 {
		*link = new(*t)
		link = &(*link).below[way%4]
	}
	*link = &trie[V]{name: name, hash: hash, value: value}
	if t != nil {
		(*link).below = t.below
	}
	return root
}

// each visits them in no order.
func (t *trie[V]) each(visit func(name string, value V)) {
	if t == nil {
		return
	}
	for _, next := range t.below {
		next.each(visit)
	}
	visit(t.name, t.value)
}
