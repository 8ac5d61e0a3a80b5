package queue

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"ddlgate/internal/cluster"
)

// databaseLog is the log of a Replicated database. Its entries are for all
// replicas, and each replica keeps a pointer to the last one that it has run.
type databaseLog struct {
	*directory
	database string
	cluster.ReplicatedDatabase
	// names are those of the replicas, as last read.
	names memo[[]string]
}

type databaseReplica struct {
	host, group string
	active      bool
	// next is the number of the entry that it has yet to run.
	next int64
}

// databaseReplicas are by their names, shard|replica.
type databaseReplicas map[string]databaseReplica

func (r databaseReplicas) address(name string) string { return cmp.Or(r[name].host, name) }

// hosts returns the replicas of one group, which are those that a statement waits for.
func (r databaseReplicas) hosts(group string) (hosts []string) {
	for _, replica := range r {
		if replica.group == group {
			hosts = append(hosts, replica.host)
		}
	}
	slices.Sort(hosts)
	return hosts
}

// readReplicas reads the database's replicas, and lists the other paths in the same round.
func (l *databaseLog) readReplicas(ctx context.Context, others ...string) (databaseReplicas, map[string][]cluster.Node, error) {
	dir := path.Join(l.Path, "replicas")
	expected, _ := l.names.get(true, "")
	listed, err := listTwoLevels(ctx, l.tree, dir, expected, others...)
	if err != nil {
		return nil, nil, err
	}
	replicas := make(databaseReplicas)
	for _, n := range listed[dir] {
		uuid := strings.LastIndexByte(n.Data, ':') // the data is host:port:uuid, or DROPPED
		if uuid <= 0 {
			continue
		}
		children := listed[path.Join(dir, n.Name)]
		pointer, _ := child(children, "log_ptr")
		last, err := strconv.ParseInt(pointer.Data, 10, 64)
		if err != nil {
			return nil, nil, fmt.Errorf("%s/%s/log_ptr holds no number, so this is not the path of a Replicated database", dir, n.Name)
		}
		group, _ := child(children, "replica_group")
		_, active := child(children, "active")
		replicas[n.Name] = databaseReplica{host: hostAddress(n.Data[:uuid]), group: group.Data, active: active, next: last + 1}
	}
	if len(replicas) == 0 {
		return nil, nil, fmt.Errorf("the database %s has no replicas under %s; check the chroot in --zookeeper", l.database, dir)
	}
	l.names.put("", slices.Collect(maps.Keys(replicas)))
	if _, known := replicas[l.Replica]; !known {
		// Without the server's own group, every replica has to count.
		for name, replica := range replicas {
			replica.group = ""
			replicas[name] = replica
		}
	}
	return replicas, listed, nil
}

func (l *databaseLog) status(ctx context.Context, entry Entry) (Status, error) {
	replicas, listed, err := l.readReplicas(ctx, l.below(&entry, "active"), l.below(&entry, "finished"))
	if err != nil {
		return Status{}, err
	}
	hosts := replicas.hosts(replicas[l.Replica].group)
	status, err := l.statusFrom(ctx, &entry, listed, hosts, replicas.address)
	status.Hosts = slices.DeleteFunc(status.Hosts, func(h HostStatus) bool { return !slices.Contains(hosts, h.Host) })
	return status, err
}

func (l *databaseLog) progress(ctx context.Context, wanted func(string) bool) (*logState, error) {
	replicas, _, err := l.readReplicas(ctx)
	if err != nil {
		return nil, err
	}
	state := &logState{source: l.tree.source(), path: l.path, database: l.database, live: make(map[string]bool)}
	state.replicas = replicas.hosts(replicas[l.Replica].group)
	matters := func(host string) bool { return wanted(host) && slices.Contains(state.replicas, host) }
	next := make(frontier)
	for _, replica := range replicas {
		next[replica.host], state.live[replica.host] = replica.next, replica.active
		if !replica.active && !slices.Contains(state.replicas, replica.host) {
			state.otherGroups = append(state.otherGroups, replica.host)
		}
	}
	if state.entries, err = l.entries(ctx); err != nil {
		return nil, err
	}
	ahead := slices.DeleteFunc(slices.Clone(state.entries), func(entry *Entry) bool {
		return !slices.ContainsFunc(state.replicas, func(host string) bool { return matters(host) && next.before(host, entry.Number) })
	})
	children, err := l.listEach(ctx, ahead, "", cluster.WithDetail)
	if err != nil {
		return nil, err
	}
	all, err := l.readMarks(ctx, ahead, replicas.address)
	if err != nil {
		return nil, err
	}
	for _, entry := range ahead {
		hosts := replicas.awaiting(state.replicas, entry, children[entry], all[entry])
		if open := next.open(entry, hosts, all[entry], matters); open != nil {
			state.open = append(state.open, open)
		}
	}
	return state, nil
}

// awaiting returns the hosts that an entry is for. The initiator runs it first, and holds its node try
// until it commits. A replica's pointer does not move over an entry that failed there, nor over the
// empty one that announces a new replica, so those may stand before it for days.
func (r databaseReplicas) awaiting(all []string, entry *Entry, children []cluster.Node, m marks) []string {
	_, committed := child(children, "committed")
	try, tried := child(children, "try")
	switch {
	case entry.Err == nil && entry.Query == "":
	case committed, tried && len(m.active) > 0:
		return all
	case tried:
		return []string{r.address(try.Data)}
	}
	return nil
}
