package queue

import (
	"context"
	"maps"
	"path"
	"slices"
	"sync"

	"ddlgate/internal/cluster"
)

// clusterLog is the ON CLUSTER queue in Keeper. It remembers how far each host
// has come, so a repeated read asks only about the entries beyond that.
type clusterLog struct {
	*directory
	// livePaths are where the hosts' liveness nodes may be.
	livePaths []string
	// concurrent is set where hosts run several entries at once, so that an
	// entry may still run after a later one has finished.
	concurrent bool
	// shardNames has, for a list of hosts, the nodes that their last entries had under shards.
	shardNames memo[[]string]

	mu sync.Mutex
	// epoch is the directory's birth, for which the rest is true.
	epoch int64
	// done holds, for each host, the newest entry that it has finished.
	done frontier
	// scanned has what was last read of the entries that some host has yet to finish.
	scanned map[*Entry]marks
	// ended has the reports on the recent entries, as last read. It is replaced, never changed.
	ended map[*Entry][]HostStatus
}

func (l *clusterLog) status(ctx context.Context, entry Entry) (Status, error) {
	shards, listed, err := l.readShards(ctx, &entry, l.below(&entry, "active"), l.below(&entry, "finished"))
	if err != nil {
		return Status{}, err
	}
	status, err := l.statusFrom(ctx, &entry, listed, entry.Hosts, hostAddress)
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, host := range status.Hosts {
		if host.State == Finished && l.done != nil {
			l.done.advance(host.Host, entry.Number)
		}
	}
	for _, shard := range shards {
		status.follow(shard)
	}
	return status, err
}

func (l *clusterLog) progress(ctx context.Context, matters func(string) bool) (*logState, error) {
	entries, err := l.entries(ctx)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if born := l.lastStamp().Born; born != l.epoch || l.done == nil {
		l.epoch, l.done, l.scanned = born, make(frontier), make(map[*Entry]marks)
	}
	watched, err := l.refresh(ctx, entries, matters)
	if err != nil {
		return nil, err
	}

	state := &logState{source: l.tree.source(), path: l.path, entries: entries}
	reached := maps.Clone(l.done)
	for entry, m := range watched {
		for host := range m.active {
			reached.advance(host, entry.Number)
		}
	}
	for _, entry := range entries {
		m, read := watched[entry]
		if !read {
			if m, read = l.scanned[entry]; !read {
				continue
			}
		}
		hosts := slices.DeleteFunc(slices.Clone(entry.Hosts), func(host string) bool { return l.hasFinished(host, entry) })
		open := reached.open(entry, hosts, m, matters)
		if open == nil && len(entry.Hosts) == 0 && len(m.finished) == 0 && l.awaited(entry, matters) {
			open = &openEntry{Entry: entry} // for whom, nothing tells
		}
		if open != nil {
			state.open = append(state.open, open)
		}
	}
	return state, l.dropVanished(ctx, state)
}

// refresh brings done and scanned up to date, and returns fresh marks for the entries that hosts may be running.
func (l *clusterLog) refresh(ctx context.Context, entries []*Entry, matters func(string) bool) (map[*Entry]marks, error) {
	maps.DeleteFunc(l.scanned, func(entry *Entry, _ marks) bool {
		_, listed := search(entries, entry.Number)
		return !listed || !l.awaited(entry, matters)
	})
	for again := true; ; again = false {
		if err := l.scan(ctx, entries, matters); err != nil {
			return nil, err
		}
		before := maps.Clone(l.done)
		watched, err := l.readMarks(ctx, l.worthWatching(entries, matters), hostAddress)
		if err != nil {
			return nil, err
		}
		l.note(watched)
		// While a host that is far behind stands still, its backlog is not read
		// again. Once it moves, it may have gone beyond what is watched.
		if !again || maps.Equal(before, l.done) {
			return watched, nil
		}
		clear(l.scanned)
	}
}

func (l *clusterLog) hasFinished(host string, entry *Entry) bool {
	at, ok := l.done[host]
	return ok && at >= entry.Number
}

// awaited reports whether a host that matters may have the entry still to do.
func (l *clusterLog) awaited(entry *Entry, matters func(string) bool) bool {
	if len(entry.Hosts) == 0 {
		// It cannot be decoded, so it may be for any host that has not got beyond it.
		for host := range l.done {
			if matters(host) && !l.hasFinished(host, entry) {
				return true
			}
		}
		return len(l.done) == 0
	}
	return slices.ContainsFunc(entry.Hosts, func(host string) bool { return matters(host) && !l.hasFinished(host, entry) })
}

func (l *clusterLog) note(all map[*Entry]marks) {
	for entry, m := range all {
		for host := range m.finished {
			l.done.advance(host, entry.Number)
		}
	}
}

// scan reads who has finished what, from the newest entry back, until each
// host is found. On a healthy queue that is one entry for each cluster.
func (l *clusterLog) scan(ctx context.Context, entries []*Entry, matters func(string) bool) error {
	next := len(entries) - 1
	for size := 2; next >= 0; size *= 4 {
		var batch []*Entry
		for ; next >= 0 && len(batch) < size; next-- {
			if _, known := l.scanned[entries[next]]; !known && l.awaited(entries[next], matters) {
				batch = append(batch, entries[next])
			}
		}
		read, err := l.readFinished(ctx, batch, hostAddress)
		if err != nil {
			return err
		}
		l.note(read)
		maps.Copy(l.scanned, read)
	}
	return nil
}

// worthWatching picks the entries that a host may be running: the first few
// that it has not finished, since it may have skipped some, and its last.
func (l *clusterLog) worthWatching(entries []*Entry, matters func(string) bool) []*Entry {
	if l.concurrent {
		return entries
	}
	const lookAhead = 16
	watch := make(map[*Entry]bool)
	ahead, last := make(map[string]int), make(map[string]*Entry)
	for _, entry := range entries {
		watch[entry] = len(entry.Hosts) == 0 && l.awaited(entry, matters)
		for _, host := range entry.Hosts {
			if matters(host) && !l.hasFinished(host, entry) {
				ahead[host]++
				last[host] = entry
				watch[entry] = watch[entry] || ahead[host] <= lookAhead
			}
		}
	}
	for _, entry := range last {
		watch[entry] = true
	}
	return slices.DeleteFunc(slices.Clone(entries), func(entry *Entry) bool { return !watch[entry] })
}

// dropVanished forgets the entries that were cleaned up during the read: they look as if no host had run them.
func (l *clusterLog) dropVanished(ctx context.Context, state *logState) (err error) {
	if len(state.open) == 0 {
		return nil
	}
	still, err := l.entries(ctx)
	state.open = slices.DeleteFunc(state.open, func(entry *openEntry) bool {
		_, listed := search(still, entry.Number)
		return !listed
	})
	return err
}

// readLiveness says of each host with a liveness directory whether it has a
// Keeper session. Only the releases that record sessions make such directories.
func (l *clusterLog) readLiveness(ctx context.Context) (map[string]bool, error) {
	listed, err := l.tree.Nodes(ctx, l.livePaths, cluster.NamesOnly)
	if err != nil {
		return nil, err
	}
	var paths []string
	for dir, hosts := range listed {
		for _, host := range hosts {
			paths = append(paths, path.Join(dir, host.Name))
		}
	}
	children, err := l.tree.Nodes(ctx, paths, cluster.NamesOnly)
	if err != nil {
		return nil, err
	}
	live := make(map[string]bool, len(paths))
	for _, dir := range paths {
		host := hostAddress(path.Base(dir))
		_, active := child(children[dir], "active")
		live[host] = live[host] || active
	}
	return live, nil
}
