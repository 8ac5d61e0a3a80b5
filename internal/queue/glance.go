package queue

import (
	"context"
	"fmt"

	"ddlgate/internal/cluster"
)

// To read one new entry through SQL, the server fetches them all from Keeper. These two read none.

// GrewBy reports whether the ON CLUSTER queue has gained so many entries since it was last read, and has changed in no other way.
func (l *Log) GrewBy(ctx context.Context, entries int) bool {
	log, ok := l.source.(*clusterLog)
	if !ok {
		return false
	}
	now, _ := log.tree.Node(ctx, log.path)
	was := log.lastStamp()
	return now != nil && now.Stamp == cluster.Stamp{Born: was.Born, Changes: was.Changes + int64(entries), Children: was.Children + int64(entries)}
}

// Finished returns the reports of the hosts that have finished an entry of that queue.
func (l *Log) Finished(ctx context.Context, number int64) (hosts []HostStatus, err error) {
	log, ok := l.source.(*clusterLog)
	if !ok {
		return nil, errNoQueue
	}
	dir := log.below(&Entry{Name: fmt.Sprintf("%s%010d", entryPrefix, number)}, "finished")
	listed, err := log.tree.Nodes(ctx, []string{dir}, cluster.WithDetail)
	for _, n := range listed[dir] {
		hosts = append(hosts, finishedAt(hostAddress(n.Name), n))
	}
	return hosts, err
}
