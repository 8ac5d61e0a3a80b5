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
	next, err := l.readPointers(ctx, replicas, state)
	if err != nil {
		return nil, err
	}
	if state.entries, err = l.entries(ctx); err != nil {
		return nil, err
	}
	ahead := slices.DeleteFunc(slices.Clone(state.entries), func(entry *Entry) bool {
		return !slices.ContainsFunc(state.replicas, func(host string) bool { return matters(host) && next.before(host, entry.Number) })
	})
	children, err := l.listEach(ctx, ahead, "", withDetail)
	if err != nil {
		return nil, err
	}
	all, err := l.readMarks(ctx, ahead, replicas.address)
	if err != nil {
		return nil, err
	}
	for _, entry := range ahead {
		hosts := replicas.awaiting(entry, children[entry], all[entry])
		if open := next.open(entry, hosts, all[entry], matters); open != nil {
			state.open = append(state.open, open)
		}
	}
	return state, nil
}

// awaiting returns the hosts that an entry is for. The initiator runs it first, and holds its node try
// until it commits. A replica's pointer does not move over an entry that failed there, nor over the
// empty one that announces a new replica, so those may stand before it for days.
func (r databaseReplicas) awaiting(entry *Entry, children []node, m marks) []string {
	_, committed := child(children, "committed")
	try, tried := child(children, "try")
	switch {
	case entry.Err == nil && entry.Query == "":
	case committed, tried && len(m.active) > 0:
		return r.hosts()
	case tried:
		return []string{r.address(try.data)}
	}
	return nil
}

// readPointers returns each replica's next entry, and notes who is live.
func (l *databaseLog) readPointers(ctx context.Context, replicas databaseReplicas, state *logState) (frontier, error) {
	var paths []string
	for name := range replicas {
		paths = append(paths, path.Join(l.root, "replicas", name))
	}
	children, err := l.tree.list(ctx, paths, withDetail)
	if err != nil {
		return nil, err
	}
	next := make(frontier)
	state.live = make(map[string]bool)
	for _, dir := range paths {
		pointer, _ := child(children[dir], "log_ptr")
		last, err := strconv.ParseInt(pointer.data, 10, 64)
		if err != nil {
			return nil, fmt.Errorf("%s/log_ptr holds no number, so this is not the path of a Replicated database", dir)
		}
		host := replicas[path.Base(dir)]
		next[host] = last + 1
		_, state.live[host] = child(children[dir], "active")
	}
	return next, nil
}
