package queue

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
)

// databaseLog is the log of a Replicated database. Its entries are for all
// replicas, and each replica keeps a pointer to the last one that it has run.
type databaseLog struct {
	*directory
	database string
	// root is the database's Keeper path.
	root string
}

// databaseReplicas maps each replica's name, shard|replica, to its host:port.
type databaseReplicas map[string]string

func (r databaseReplicas) address(name string) string {
	if address, ok := r[name]; ok {
		return address
	}
	return name
}

func (r databaseReplicas) hosts() []string { return slices.Sorted(maps.Values(r)) }

func (l *databaseLog) readReplicas(ctx context.Context) (databaseReplicas, error) {
	dir := path.Join(l.root, "replicas")
	children, err := l.tree.list(ctx, []string{dir}, withDetail)
	if err != nil {
		return nil, err
	}
	replicas := make(databaseReplicas)
	for _, n := range children[dir] {
		// The data is host:port:uuid, or DROPPED.
		if uuid := strings.LastIndexByte(n.data, ':'); uuid > 0 {
			replicas[n.name] = hostAddress(n.data[:uuid])
		}
	}
	if len(replicas) == 0 {
		return nil, fmt.Errorf("the database %s has no replicas under %s; check the chroot in --zookeeper", l.database, dir)
	}
	return replicas, nil
}

func (l *databaseLog) status(ctx context.Context, entry Entry) (Status, error) {
	replicas, err := l.readReplicas(ctx)
	if err != nil {
		return Status{}, err
	}
	return l.readStatus(ctx, &entry, replicas.hosts(), replicas.address)
}

func (l *databaseLog) progress(ctx context.Context, matters func(string) bool) (*logState, error) {
	replicas, err := l.readReplicas(ctx)
	if err != nil {
		return nil, err
	}
	state := &logState{source: l.tree.source(), path: l.path, database: l.database, replicas: replicas.hosts()}
	committed, next, err := l.readPointers(ctx, replicas, state)
	if err != nil {
		return nil, err
	}
	if state.entries, err = l.entries(ctx); err != nil {
		return nil, err
	}
	ahead := slices.DeleteFunc(slices.Clone(state.entries), func(entry *Entry) bool {
		return !slices.ContainsFunc(state.replicas, func(host string) bool { return matters(host) && next.before(host, entry.Number) })
	})
	all, err := l.readMarks(ctx, ahead, replicas.address)
	if err != nil {
		return nil, err
	}
	for _, entry := range ahead {
		// The initiator runs an entry first. If it fails, the entry is never
		// committed and no replica waits for it.
		hosts := state.replicas
		if entry.Number > committed && len(all[entry].active) == 0 {
			hosts = nil
		}
		if open := next.open(entry, hosts, all[entry], matters); open != nil {
			state.open = append(state.open, open)
		}
	}
	return state, nil
}

// readPointers returns the newest committed entry and each replica's next one, and notes who is live.
func (l *databaseLog) readPointers(ctx context.Context, replicas databaseReplicas, state *logState) (committed int64, next frontier, err error) {
	paths := []string{l.root}
	for name := range replicas {
		paths = append(paths, path.Join(l.root, "replicas", name))
	}
	children, err := l.tree.list(ctx, paths, withDetail)
	if err != nil {
		return 0, nil, err
	}
	pointer := func(dir, name string) (int64, error) {
		n, _ := child(children[dir], name)
		number, err := strconv.ParseInt(n.data, 10, 64)
		if err != nil {
			return 0, fmt.Errorf("%s/%s holds no number, so this is not the path of a Replicated database", dir, name)
		}
		return number, nil
	}
	if committed, err = pointer(l.root, "max_log_ptr"); err != nil {
		return 0, nil, err
	}
	next, state.live = make(frontier), make(map[string]bool)
	for name, host := range replicas {
		dir := path.Join(l.root, "replicas", name)
		last, err := pointer(dir, "log_ptr")
		if err != nil {
			return 0, nil, err
		}
		next[host] = last + 1
		_, state.live[host] = child(children[dir], "active")
	}
	return committed, next, nil
}
