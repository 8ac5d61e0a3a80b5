package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"ddlgate/internal/cluster"
	"ddlgate/internal/queue"
	"ddlgate/parser"
)

// locate finds the queue that the statement enters, and the hosts that run it.
func (f *flight) locate(ctx context.Context) (err error) {
	f.log, f.cluster, f.hosts = nil, "", []cluster.Host{f.client.Self()}
	if f.Queue == (queue.Statement{}) {
		return nil
	}
	if f.log, err = f.queue.LogOf(ctx, f.Queue); err != nil && (f.verdict == nil || f.verdict.Forced == "") && (!f.resumed || f.attempt.Position != nil) {
		return err
	}
	// The server refuses an unknown macro or cluster itself.
	f.cluster, _ = f.client.Server.Expand(f.Queue.Cluster)
	if f.log != nil && f.log.Database != "" {
		f.cluster = f.log.Database
	}
	// A backup has entries of the server's own making, and answers when it is complete.
	if f.st.Kind == parser.Backup || f.st.Kind == parser.Restore {
		f.log = nil
	}
	if f.cluster == "" {
		return nil
	}
	hosts, err := f.sameHosts(ctx)
	if len(hosts) > 0 {
		f.hosts = hosts
	}
	return err
}

// sameHosts reads the cluster's hosts, and stops the run if they have changed since it first saw them.
func (f *flight) sameHosts(ctx context.Context) ([]cluster.Host, error) {
	clusters, err := f.client.Clusters(ctx)
	if err != nil {
		return nil, err
	}
	now, before := clusters[f.cluster], f.members[f.cluster]
	if before == nil {
		f.members[f.cluster] = now
		return now, nil
	}
	var changes []string
	for _, side := range []struct {
		hosts, others []cluster.Host
		verb          string
	}{{now, before, "joined"}, {before, now, "left"}} {
		for _, host := range side.hosts {
			if !slices.ContainsFunc(side.others, func(h cluster.Host) bool { return h.Address() == host.Address() }) {
				changes = append(changes, host.Address()+" "+side.verb)
			}
		}
	}
	if changes != nil {
		return nil, final{fmt.Errorf("the hosts of the cluster %s changed during the run (%s); a host that joins has none of the earlier statements",
			f.cluster, some(changes))}
	}
	return now, nil
}

// lookAround is how often a long wait checks the cluster's hosts and the queue.
const lookAround = 5 * time.Second

// watch is poll for a wait that may be long. A change in the cluster's hosts ends it.
func (f *flight) watch(ctx context.Context, look func() (done bool, err error)) error {
	checked := time.Now()
	return f.poll(ctx, func() (bool, error) {
		if f.cluster != "" && time.Since(checked) > lookAround {
			if _, err := f.sameHosts(ctx); err != nil {
				return false, err
			}
			checked = time.Now()
		}
		return look()
	})
}

// each reads on hosts. The session's own server is read directly, never through a load balancer.
func (f *flight) each(ctx context.Context, hosts []cluster.Host, read cluster.Read) []cluster.Result {
	if len(hosts) == 0 || hosts[0].Cluster != "" {
		return f.client.Each(ctx, hosts, read)
	}
	rows, err := f.readOwn(ctx, read)
	return append([]cluster.Result{{Host: hosts[0], Rows: rows, Err: err}}, f.client.Each(ctx, hosts[1:], read)...)
}

// readOwn reads on the server that has had, or is about to have, the statement.
func (f *flight) readOwn(ctx context.Context, read cluster.Read) ([]cluster.Row, error) {
	f.watcher.Pin(cluster.Instance{ID: f.attempt.Server, Name: f.attempt.ServerName})
	return f.watcher.Read(ctx, read)
}
