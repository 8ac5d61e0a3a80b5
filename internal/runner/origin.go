package runner

import (
	"context"
	"errors"
	"slices"

	"ddlgate/internal/cluster"
)

// The origin is the server that has had, or is about to have, the statement. Client.Self stands for it in a list of hosts.

// findOrigin looks among the cluster's hosts for the origin of a run that went to another address.
func (e *execution) findOrigin(ctx context.Context) error {
	if e.attempt.Server == "" || !errors.Is(e.originSession().Open(ctx), cluster.ErrOtherServer) {
		return nil
	}
	neighbours, err := e.client.Neighbours(ctx)
	for _, found := range e.client.Instances(ctx, neighbours) {
		if len(found.Items) > 0 && found.Items[0].ID == e.attempt.Server {
			e.origin = &found.Host
		}
	}
	return err
}

// originSession never lets a load balancer turn a read aside.
func (e *execution) originSession() *cluster.Session {
	e.watcher.Pin(cluster.Instance{ID: e.attempt.Server, Name: e.attempt.ServerName})
	return e.watcher
}

// each is the cluster.Route to hosts of which the first may be the origin.
func (e *execution) each(ctx context.Context, hosts []cluster.Host, read cluster.Read) []cluster.Result {
	switch {
	case len(hosts) == 0 || hosts[0].Cluster != "":
		return e.client.Each(ctx, hosts, read)
	case e.origin == nil:
		return append(e.originSession().Each(ctx, hosts, read), e.client.Each(ctx, hosts[1:], read)...)
	}
	results := e.client.Each(ctx, append([]cluster.Host{*e.origin}, hosts[1:]...), read)
	results[0].Host = hosts[0]
	return results
}

// flushLogs reports whether the origin has written out its query log.
func (e *execution) flushLogs(ctx context.Context) bool {
	if e.origin == nil {
		return e.originSession().FlushLogs(ctx)
	}
	return slices.ContainsFunc(e.client.SessionsOn(*e.origin), func(s *cluster.Session) bool {
		defer s.Close()
		return s.FlushLogs(ctx)
	})
}
