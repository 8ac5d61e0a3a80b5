package schema

import (
	"math/rand/v2"
	"slices"
	"sync"

	"ddlgate/parser"
)

// longList is one version of a long list. It never changes, and shares nearly all its memory with the version before it.
type longList[T any] struct {
	order, marked *tree[T]
	length        int
	// named files each item under the keys of its name, and readers under those of each name in its expressions.
	named, readers *dictionary[*tree[T]]

	// items is made only for a version that somebody reads whole.
	once  sync.Once
	items []*T
}

func (l *longList[T]) all() []*T {
	l.once.Do(func() {
		l.items = make([]*T, 0, l.length)
		l.order.each(func(e *entry[T]) { l.items = append(l.items, e.item) })
	})
	return l.items
}

// keyOf cuts a name short, so that one with very many dots has few keys.
func keyOf(name string) string { return name[:min(len(name), 200)] }

// eachKey visits a, a.b and a.b.c for a.b.c: the columns that the name may be, or be a part of.
func eachKey(name string, visit func(key string)) {
	name = keyOf(name)
	for i := range len(name) {
		if name[i] == '.' {
			visit(name[:i])
		}
	}
	visit(name)
}

func eachKeyIn(e *parser.Expr, visit func(key string)) {
	for node := range e.Nodes() {
		if node.Kind == parser.Ident {
			eachKey(node.Name, visit)
		}
	}
}

// entryOf is for an item that is in the list.
func (l *longList[T]) entryOf(item *T, of *itemKind[T]) (found *entry[T]) {
	l.named.get(keyOf(of.name(item))).each(func(e *entry[T]) {
		if e.item == item {
			found = e
		}
	})
	return found
}

// replace puts one entry in the place of another. Nil for either adds or removes one.
func (l *longList[T]) replace(old, next *entry[T], of *itemKind[T]) *longList[T] {
	changed := &longList[T]{order: l.order, marked: l.marked, length: l.length, named: l.named, readers: l.readers}
	marked := func(e *entry[T]) bool { return e != nil && of.marked != nil && of.marked(e.item) }
	// The two have one position, so the next one takes the old one's place wherever both are filed.
	if old != nil {
		changed.length--
		if next == nil || of.name(next.item) != of.name(old.item) {
			changed.fileName(old, of, (*tree[T]).without)
		}
		changed.fileReads(old, of, (*tree[T]).without)
	}
	if marked(next) {
		changed.marked = l.marked.with(next)
	} else if marked(old) {
		changed.marked = l.marked.without(old)
	}
	if next == nil {
		changed.order = l.order.without(old)
		return changed
	}
	changed.order = l.order.with(next)
	changed.length++
	changed.fileName(next, of, (*tree[T]).with)
	changed.fileReads(next, of, (*tree[T]).with)
	return changed
}

func (l *longList[T]) fileName(e *entry[T], of *itemKind[T], change func(*tree[T], *entry[T]) *tree[T]) {
	eachKey(of.name(e.item), func(key string) { l.named = l.named.with(key, change(l.named.get(key), e)) })
}

func (l *longList[T]) fileReads(e *entry[T], of *itemKind[T], change func(*tree[T], *entry[T]) *tree[T]) {
	for _, expr := range of.exprs(e.item) {
		eachKeyIn(expr, func(key string) { l.readers = l.readers.with(key, change(l.readers.get(key), e)) })
	}
}

// insert puts the items straight after a position. The empty one is before all others.
func (l *longList[T]) insert(after position, items []*T, of *itemKind[T]) *longList[T] {
	before := l.order.following(after)
	for _, item := range items {
		after = between(after, before)
		l = l.replace(nil, &entry[T]{item: item, at: after, rank: rand.Uint32()}, of)
	}
	return l
}

// position orders the items as section numbers do: 1, 1.-1, 1.0, 1.1, 2. There is always room between two, so no item is ever renumbered.
type position []int32

// between returns a position after a, and before b unless that is empty.
func between(a, b position) position {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	switch {
	case len(b) == 0 && len(a) > 0:
		return position{a[0] + 1}
	case len(b) > 0 && same == len(a):
		return slices.Concat(a, position{b[same] - 1})
	case same+1 < len(a):
		return slices.Concat(a[:same+1], position{a[same+1] + 1})
	}
	return slices.Concat(a, position{0})
}

type entry[T any] struct {
	item *T
	at   position
	// rank is random. No entry has a higher one below it, which keeps a tree shallow.
	rank uint32
}

// tree is a treap of entries by position. It never changes: with and without return another. Nil is empty.
type tree[T any] struct {
	*entry[T]
	left, right *tree[T]
}

func (t *tree[T]) each(visit func(*entry[T])) {
	for ; t != nil; t = t.right {
		t.left.each(visit)
		visit(t.entry)
	}
}

// following returns the first position after at, if there is one.
func (t *tree[T]) following(at position) (next position) {
	for t != nil {
		if slices.Compare(at, t.at) < 0 {
			next, t = t.at, t.left
		} else {
			t = t.right
		}
	}
	return next
}

func (t *tree[T]) last() (at position) {
	for ; t != nil; t = t.right {
		at = t.at
	}
	return at
}

// with replaces an entry that has the same position. The root that it returns is new, so its caller may still turn it.
func (t *tree[T]) with(e *entry[T]) *tree[T] {
	if t == nil {
		return &tree[T]{entry: e}
	}
	root := new(*t)
	switch side := slices.Compare(e.at, t.at); {
	case side == 0:
		root.entry = e
	case side < 0:
		if root.left = t.left.with(e); root.left.rank > root.rank {
			top := root.left
			root.left, top.right = top.right, root
			return top
		}
	default:
		if root.right = t.right.with(e); root.right.rank > root.rank {
			top := root.right
			root.right, top.left = top.left, root
			return top
		}
	}
	return root
}

func (t *tree[T]) without(e *entry[T]) *tree[T] {
	if t == nil {
		return nil
	}
	switch side := slices.Compare(e.at, t.at); {
	case side < 0:
		return &tree[T]{t.entry, t.left.without(e), t.right}
	case side > 0:
		return &tree[T]{t.entry, t.left, t.right.without(e)}
	}
	return t.left.join(t.right)
}

// join is for a tree whose entries all come before the other's.
func (t *tree[T]) join(other *tree[T]) *tree[T] {
	switch {
	case t == nil:
		return other
	case other == nil:
		return t
	case t.rank > other.rank:
		return &tree[T]{t.entry, t.left, t.right.join(other)}
	}
	return &tree[T]{other.entry, t.join(other.left), other.right}
}
