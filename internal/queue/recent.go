package queue

import (
	"slices"
	"sync"
	"time"

	"ddlgate/internal/cluster"
	"ddlgate/parser"
)

// trustFor is how long a recheck relies on good news. A host may as well fail
// between a check and its statement, so this widens a gap that is there anyway.
const trustFor = 2 * time.Second

// recent is the good news that a recheck need not fetch again. Bad news is never kept.
type recent struct {
	clusters memo[cluster.Clusters]
	// membership is by cluster and host. replicas has the hosts and tables whose replicas were all active.
	membership memo[membership]
	replicas   memo[struct{}]

	mu     sync.Mutex
	tables []parser.Name
}

// withEarlier returns the tables, and after them some of those that it was given before.
func (r *recent) withEarlier(tables []parser.Name) []parser.Name {
	const mostEarlier = 64 // each costs every host a few Keeper requests
	r.mu.Lock()
	defer r.mu.Unlock()
	earlier := slices.DeleteFunc(slices.Clone(r.tables), func(t parser.Name) bool { return slices.Contains(tables, t) })
	r.tables = slices.Concat(tables, earlier[:min(len(earlier), mostEarlier)])
	return r.tables
}

type memo[T any] struct {
	mu     sync.Mutex
	values map[string]dated[T]
}

type dated[T any] struct {
	value T
	at    time.Time
}

// get returns the last value, however old, and whether it may be trusted.
func (m *memo[T]) get(trust bool, key string) (T, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	d, ok := m.values[key]
	return d.value, trust && ok && time.Since(d.at) < trustFor
}

func (m *memo[T]) put(key string, value T) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil {
		m.values = make(map[string]dated[T])
	}
	m.values[key] = dated[T]{value, time.Now()}
}

func (m *memo[T]) forget(key string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.values, key)
}
