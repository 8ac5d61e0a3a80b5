package queue

import (
	"context"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"ddlgate/internal/cluster"
	"ddlgate/internal/distinct"
)

// maxTries is how often a shard tries a statement. ClickHouse hard-codes it.
const maxTries = 4

// shardState is the record of a statement that one replica runs for its shard.
type shardState struct {
	hosts []string
	tries int
	// executor has run the statement if executed is set. Otherwise it has held the shard's lock since locked.
	executor string
	executed bool
	locked   time.Time
}

func (s shardState) givenUp() bool { return s.tries >= maxTries && !s.executed }

// readShards reads who runs an entry for each shard, and lists the other paths in the same round.
func (l *clusterLog) readShards(ctx context.Context, entry *Entry, others ...string) ([]shardState, map[string][]cluster.Node, error) {
	dir, hosts := l.below(entry, "shards"), strings.Join(entry.Hosts, ",")
	expected, _ := l.shardNames.get(true, hosts)
	listed, err := listTwoLevels(ctx, l.tree, dir, expected, others...)
	var shards []shardState
	for _, n := range listed[dir] {
		expected = distinct.Append(slices.Clip(expected), n.Name)
		shards = append(shards, shardOf(n.Name, listed[path.Join(dir, n.Name)]))
	}
	l.shardNames.put(hosts, expected)
	return shards, listed, err
}

func shardOf(name string, children []cluster.Node) (shard shardState) {
	for id := range strings.SplitSeq(name, ",") {
		shard.hosts = append(shard.hosts, hostAddress(id))
	}
	tries, _ := child(children, "tries_to_execute")
	shard.tries, _ = strconv.Atoi(tries.Data)
	if executed, ok := child(children, "executed"); ok {
		shard.executor, shard.executed = hostAddress(executed.Data), true
	} else if lock, ok := child(children, "lock"); ok {
		shard.executor, shard.locked = hostAddress(lock.Data), lock.Created
	}
	return shard
}

// follow gives a shard's other replicas the outcome of its executor. They report 0 even if that failed,
// and some releases report a time-out when they have waited an hour for it.
func (s Status) follow(shard shardState) {
	lead := s.index(shard.executor)
	pending := slices.ContainsFunc(s.Hosts, func(h HostStatus) bool { return slices.Contains(shard.hosts, h.Host) && h.State != Finished })
	for i, host := range s.Hosts {
		if !slices.Contains(shard.hosts, host.Host) {
			continue
		}
		waited := host.State == Finished && (host.Code == 0 || host.Code == cluster.CodeTimeout)
		switch {
		case waited && lead >= 0:
			s.Hosts[i] = s.Hosts[lead]
		case waited && host.Code != 0 && pending:
			s.Hosts[i] = HostStatus{} // between two tries no replica holds the lock
		}
		s.Hosts[i].Host, s.Hosts[i].Executor = host.Host, shard.executor
	}
}
