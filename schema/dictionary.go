package schema

import (
	"sort"
	"sync"
)

// dictionary is a map that never changes: with returns another. Nil is empty.
// It lets each version of a table or a session share memory with the one before it. A copy for each would make a long history quadratic.
type dictionary[V any] struct {
	// shared holds the first changes, up to this version's turn. A lookup there takes the same time however many there are.
	shared *changeLog[V]
	turn   int
	// own holds all changes while they are few, and those since the history forked, as it does for a rollback.
	own *trie[V]
}

// fewChanges is how many a dictionary takes before it is worth a log.
const fewChanges = 32

func (d *dictionary[V]) get(name string) (value V) {
	if d == nil {
		return value
	}
	if found := d.own.find(name); found != nil {
		return found.value
	}
	if d.shared != nil {
		value = d.shared.get(name, d.turn)
	}
	return value
}

func (d *dictionary[V]) with(name string, value V) *dictionary[V] {
	next := &dictionary[V]{}
	if d != nil {
		*next = *d
	}
	if next.shared == nil && next.turn == fewChanges {
		next = &dictionary[V]{shared: newChangeLog(next.own)}
	}
	switch {
	case next.shared == nil:
		next.own, next.turn = next.own.with(name, value), next.turn+1
	case next.own == nil && next.shared.add(name, value, next.turn):
		next.turn++
	default:
		next.own = next.own.with(name, value)
	}
	return next
}

// values gives them in no order.
func (d *dictionary[V]) values() (values []V) {
	if d == nil {
		return nil
	}
	d.own.each(func(_ string, value V) { values = append(values, value) })
	if d.shared != nil {
		d.shared.each(d.turn, func(name string, value V) {
			if d.own.find(name) == nil {
				values = append(values, value)
			}
		})
	}
	return values
}

// changeLog has every value that each name has had along one line of versions. It only grows.
type changeLog[V any] struct {
	// The lock keeps [Table.After] as safe beside other readers as a table that shares nothing.
	mu     sync.Mutex
	byName map[string][]change[V]
	// names has the first turn of each name, in their order.
	names []change[string]
	turns int
}

type change[V any] struct {
	turn  int
	value V
}

func newChangeLog[V any](first *trie[V]) *changeLog[V] {
	l := &changeLog[V]{byName: map[string][]change[V]{}}
	first.each(l.note)
	return l
}

func (l *changeLog[V]) note(name string, value V) {
	earlier := l.byName[name]
	if earlier == nil {
		l.names = append(roomy(l.names), change[string]{l.turns, name})
	}
	l.byName[name] = append(roomy(earlier), change[V]{l.turns, value})
}

// add reports false if another change has already followed that turn.
func (l *changeLog[V]) add(name string, value V, after int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if after != l.turns {
		return false
	}
	l.turns++
	l.note(name, value)
	return true
}

func (l *changeLog[V]) get(name string, turn int) (value V) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if changes := upTo(l.byName[name], turn); len(changes) > 0 {
		value = changes[len(changes)-1].value
	}
	return value
}

func (l *changeLog[V]) each(turn int, visit func(name string, value V)) {
	l.mu.Lock()
	names := upTo(l.names, turn)
	l.mu.Unlock()
	for _, name := range names {
		visit(name.value, l.get(name.value, turn))
	}
}

func upTo[V any](changes []change[V], turn int) []change[V] {
	return changes[:sort.Search(len(changes), func(i int) bool { return changes[i].turn > turn })]
}
