package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/internal/queue"
	"ddlgate/parser"
)

// topology is what the run has read of the clusters and the Replicated databases.
type topology struct {
	clusters cluster.Clusters
	read     time.Time
	// logs has the log of each database that was asked for, or nil for one that has none.
	logs map[string]*queue.Log
	// members holds each cluster's hosts as the run first saw them.
	members map[string][]cluster.Host
}

// noteStatement forgets what a statement may have changed.
func (t *topology) noteStatement(st *parser.Statement) {
	if classify.DefinesDatabase(st) || st.Kind == parser.Restore || st.Kind == parser.Unparsed {
		t.read, t.logs = time.Time{}, nil
	}
}

// hostsNow returns a cluster's hosts as they were a moment ago, or the connected server alone if it has no such cluster.
func (r *Runner) hostsNow(ctx context.Context, name string) ([]cluster.Host, error) {
	t := &r.topology
	if time.Since(t.read) > time.Second {
		clusters, err := r.client.Clusters(ctx)
		if err != nil {
			return nil, err
		}
		t.clusters, t.read = clusters, time.Now()
	}
	if hosts := t.clusters[name]; len(hosts) > 0 {
		return hosts, nil
	}
	return []cluster.Host{r.client.Self()}, nil
}

// hostsOfCluster is hostsNow, and stops the run if the hosts have changed since it first saw them.
func (r *Runner) hostsOfCluster(ctx context.Context, name string) ([]cluster.Host, error) {
	now, err := r.hostsNow(ctx, name)
	// A new replica of a Replicated database catches up by itself.
	if err != nil || now[0].Cluster == "" || now[0].DatabaseReplica != "" {
		return now, err
	}
	if r.topology.members == nil {
		r.topology.members = map[string][]cluster.Host{}
	}
	before := r.topology.members[name]
	if before == nil {
		r.topology.members[name] = now
		return now, nil
	}
	if changes := append(absent(now, before, " joined"), absent(before, now, " left")...); changes != nil {
		return nil, final{fmt.Errorf("the hosts of the cluster %s changed during the run (%s); a host that joins has none of the earlier statements", name, some(changes))}
	}
	return now, nil
}

// absent names the hosts that are not among the others.
func absent(hosts, others []cluster.Host, suffix string) (names []string) {
	for _, host := range hosts {
		if !slices.ContainsFunc(others, func(h cluster.Host) bool { return h.Address() == host.Address() }) {
			names = append(names, host.Address()+suffix)
		}
	}
	return names
}

// logOfDatabase returns the log and the replicas of a Replicated database, and no log for any other.
func (r *Runner) logOfDatabase(ctx context.Context, database string) (log *queue.Log, hosts []cluster.Host, err error) {
	log, known := r.topology.logs[database]
	if !known {
		if log, err = r.queue.LogOf(ctx, queue.Statement{Table: parser.Name{Database: database}}); err != nil {
			return nil, nil, err
		}
		if r.topology.logs == nil {
			r.topology.logs = map[string]*queue.Log{}
		}
		r.topology.logs[database] = log
	}
	if log == nil {
		return nil, nil, nil
	}
	if hosts, err = r.hostsNow(ctx, database); err != nil {
		return nil, nil, err
	}
	return log, hosts, nil
}
