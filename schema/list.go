package schema

import (
	"slices"
	"strings"

	"ddlgate/parser"
)

// list is a table's columns, indexes, projections or constraints: a plain slice, unless long is set.
// Both forms give the same answers. Its methods never write to it, since snapshots share it.
type list[T any] struct {
	plain []*T
	long  *longList[T]
	of    *itemKind[T]
}

// itemKind tells the name of an item, and its expressions, which may be nil.
type itemKind[T any] struct {
	name  func(*T) string
	exprs func(*T) [2]*parser.Expr
	// marked picks the items that a long list also keeps apart. It may be nil.
	marked func(*T) bool
}

// stored returns what a table keeps of the list. It becomes long at that length, unless that is 0.
func (l list[T]) stored(longAt uint16) ([]*T, *longList[T]) {
	if longAt > 0 && len(l.plain) >= int(longAt) {
		return nil, new(longList[T]).insert(nil, l.plain, l.of)
	}
	return l.plain, l.long
}

func (l list[T]) all() []*T {
	if l.long != nil {
		return l.long.all()
	}
	return l.plain
}

func (l list[T]) length() int {
	if l.long != nil {
		return l.long.length
	}
	return len(l.plain)
}

// marked returns the items that match. Only a marked one may.
func (l list[T]) marked(matches func(*T) bool) []*T {
	return l.matching(func() *tree[T] { return l.long.marked }, matches)
}

// matching returns the items that match, in their order. Of a long list it tries only the candidates, which must include them all.
func (l list[T]) matching(candidates func() *tree[T], matches func(*T) bool) (items []*T) {
	try := func(item *T) {
		if matches(item) {
			items = append(items, item)
		}
	}
	if l.long != nil {
		candidates().each(func(e *entry[T]) { try(e.item) })
	}
	for _, item := range l.plain {
		try(item)
	}
	return items
}

// find returns the first item of that name, or nil.
func (l list[T]) find(name string) (first *T) {
	if l.long != nil {
		l.long.named.get(keyOf(name)).each(func(e *entry[T]) {
			if first == nil && l.of.name(e.item) == name {
				first = e.item
			}
		})
	}
	for _, item := range l.plain {
		if l.of.name(item) == name {
			return item
		}
	}
	return first
}

// within returns the items of that name, and the arrays of the Nested column that has it.
func (l list[T]) within(name string) []*T {
	return l.matching(func() *tree[T] { return l.long.named.get(keyOf(name)) }, func(item *T) bool { return within(l.of.name(item), name) })
}

func within(name, outer string) bool {
	return name == outer || len(name) > len(outer) && name[len(outer)] == '.' && strings.HasPrefix(name, outer)
}

func (l list[T]) reading(columns ...string) []*T {
	candidates := func() (all *tree[T]) {
		for _, column := range columns {
			all = union(all, l.long.readers.get(keyOf(column)))
		}
		return all
	}
	return l.matching(candidates, func(item *T) bool {
		exprs := l.of.exprs(item)
		return slices.ContainsFunc(columns, func(column string) bool { return exprs[0].Reads(column) || exprs[1].Reads(column) })
	})
}

func (l list[T]) readBy(e *parser.Expr) []*T {
	candidates := func() (all *tree[T]) {
		eachKeyIn(e, func(key string) { all = union(all, l.long.named.get(key)) })
		return all
	}
	return l.matching(candidates, func(item *T) bool { return e.Reads(l.of.name(item)) })
}

func (l list[T]) given(values map[string]*parser.Expr) []*T {
	candidates := func() (all *tree[T]) {
		// To join many small trees costs more than to walk the whole one.
		if len(values) > max(l.long.length/8, 4) {
			return l.long.order
		}
		for name := range values {
			all = union(all, l.long.named.get(keyOf(name)))
		}
		return all
	}
	return l.matching(candidates, func(item *T) bool { return values[l.of.name(item)] != nil })
}

func union[T any](a, b *tree[T]) *tree[T] {
	if a == nil {
		return b
	}
	b.each(func(e *entry[T]) { a = a.with(e) })
	return a
}

func (l list[T]) add(items ...*T) list[T] {
	if l.long != nil {
		l.long = l.long.insert(l.long.order.last(), items, l.of)
	} else {
		l.plain = slices.Concat(l.plain, items)
	}
	return l
}

// insert puts the items after one that is in the list, or for nil first.
func (l list[T]) insert(after *T, items []*T) list[T] {
	switch {
	case l.long == nil:
		at := slices.Index(l.plain, after) + 1
		l.plain = slices.Concat(l.plain[:at], items, l.plain[at:])
	case after == nil:
		l.long = l.long.insert(nil, items, l.of)
	default:
		l.long = l.long.insert(l.long.entryOf(after, l.of).at, items, l.of)
	}
	return l
}

// change replaces each of the items, which are in the list and in its order. Where next gives nil, it removes it.
func (l list[T]) change(items []*T, next func(*T) *T) list[T] {
	if l.long == nil && len(items) > 0 {
		changed := make([]*T, 0, len(l.plain))
		for _, item := range l.plain {
			if len(items) > 0 && item == items[0] {
				item, items = next(item), items[1:]
			}
			if item != nil {
				changed = append(changed, item)
			}
		}
		l.plain = changed
		return l
	}
	for _, item := range items {
		old := l.long.entryOf(item, l.of)
		var changed *entry[T]
		if item = next(item); item != nil {
			changed = &entry[T]{item, old.at, old.rank}
		}
		l.long = l.long.replace(old, changed, l.of)
	}
	return l
}

// edit replaces each of the items by an edited copy.
func (l list[T]) edit(items []*T, edit func(*T)) list[T] {
	return l.change(items, func(old *T) *T {
		item := *old
		edit(&item)
		return &item
	})
}

func (l list[T]) remove(items []*T) list[T] { return l.change(items, func(*T) *T { return nil }) }

// drop removes the items of exactly that name.
func (l list[T]) drop(name string) list[T] {
	return l.remove(slices.DeleteFunc(l.within(name), func(item *T) bool { return l.of.name(item) != name }))
}
