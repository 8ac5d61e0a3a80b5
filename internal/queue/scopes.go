package queue

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"ddlgate/internal/cluster"
	"ddlgate/internal/distinct"
)

// layout is how the server's clusters and Replicated databases are made up.
type layout struct {
	clusters  cluster.Clusters
	databases map[string]cluster.ReplicatedDatabase
}

func (r *Reader) readLayout(ctx context.Context, q question) (layout, error) {
	var l layout
	idle := q.survey == nil && !slices.ContainsFunc(q.Statements, func(s Statement) bool { return s != Statement{} })
	if r.client == nil || idle {
		return l, nil
	}
	var reads errgroup.Group
	reads.Go(func() (err error) {
		l.clusters, err = r.readClusters(ctx, q.Recheck)
		return err
	})
	// Never remembered: the statement before may have created the database.
	if !q.Recheck || slices.ContainsFunc(q.Statements, func(s Statement) bool { return s.Cluster == "" }) {
		reads.Go(func() (err error) {
			l.databases, err = r.client.ReplicatedDatabases(ctx)
			return err
		})
	}
	err := reads.Wait()
	return l, err
}

func (r *Reader) readClusters(ctx context.Context, trust bool) (cluster.Clusters, error) {
	if clusters, ok := r.recent.clusters.get(trust, ""); ok {
		return clusters, nil
	}
	clusters, err := r.client.Clusters(ctx)
	if err == nil {
		r.recent.clusters.put("", clusters)
	}
	return clusters, err
}

func (r *Reader) member(l layout, host cluster.Host) member {
	m := member{address: host.Address(), names: []string{host.Address()}, host: host}
	// Two clusters may spell one server differently, and its worker serves both.
	for _, hosts := range l.clusters {
		for _, other := range hosts {
			if host.SameServer(other) {
				m.names = distinct.Append(m.names, other.Address())
			}
		}
	}
	m.skipped = slices.ContainsFunc(m.names, r.skips)
	return m
}

// scope returns the snapshot's scope of that name, adding it if it is new.
func (r *Reader) scope(s *snapshot, l layout, name string, database bool) *scope {
	for _, sc := range s.scopes {
		if sc.name == name && sc.database == database {
			return sc
		}
	}
	sc := &scope{name: name, database: database}
	for _, host := range l.clusters[name] {
		sc.members = append(sc.members, r.member(l, host))
	}
	s.scopes = append(s.scopes, sc)
	return sc
}

func (r *Reader) routeStatements(s *snapshot, l layout, statements []Statement) {
	if r.client == nil {
		s.err = errors.New("statements cannot be judged without a connection to ClickHouse")
		return
	}
	local := []member{{address: r.client.Self().Address(), host: r.client.Self()}}
	peers := r.localPeers(l)
	for _, statement := range statements {
		route := route{table: statement.Table, members: local, peers: peers}
		_, replicated := l.databases[statement.Table.Database]
		switch {
		case replicated && statement.Cluster == "":
			route.scope = r.scope(s, l, statement.Table.Database, true)
		case statement.Cluster != "":
			name, err := r.client.Server.Expand(statement.Cluster)
			if err == nil {
				_, err = l.clusters.Hosts(name)
			}
			switch {
			case err == nil:
				route.scope = r.scope(s, l, name, false)
			case cluster.Code(err) != 0:
				s.err = err
			default:
				// The server refuses such a statement at once, so it enters no queue.
				s.notes = distinct.Append(s.notes, fmt.Sprintf("no queue was checked for ON CLUSTER %s: %v", statement.Cluster, err))
			}
		}
		if route.scope != nil {
			route.members, route.peers = route.scope.members, route.scope.members
		}
		s.routes = append(s.routes, route)
	}
}

// localPeers returns the skipped hosts that may hold replicas of the server's tables.
func (r *Reader) localPeers(l layout) (peers []member) {
	for _, host := range r.client.Server.Neighbours(l.clusters) {
		// Behind a proxy an old release cannot say which host it is.
		placed := slices.ContainsFunc(l.clusters[host.Cluster], func(h cluster.Host) bool { return h.Local })
		if r.skips(host.Address()) && (!placed || l.clusters.SharesShard(host)) {
			peers = append(peers, r.member(l, host))
		}
	}
	return peers
}

// surveyScopes chooses what `ddlgate queue` judges.
func (r *Reader) surveyScopes(ctx context.Context, s *snapshot, l layout, survey Survey) error {
	if r.client == nil {
		return r.keeperScopes(ctx, s, survey.Cluster)
	}
	if survey.Cluster != "" {
		name, err := r.client.Server.Expand(survey.Cluster)
		if err != nil {
			return err
		}
		_, database := l.databases[name]
		if _, err := l.clusters.Hosts(name); err != nil && !database {
			return err
		}
		r.scope(s, l, name, database)
		return nil
	}
	for _, name := range r.defaultClusters(ctx, l) {
		r.scope(s, l, name, false)
	}
	for _, name := range slices.Sorted(maps.Keys(l.databases)) {
		r.scope(s, l, name, true)
	}
	return nil
}

func (r *Reader) defaultClusters(ctx context.Context, l layout) []string {
	if name, err := r.client.Server.Expand("{cluster}"); err == nil && l.clusters[name] != nil {
		return []string{name}
	}
	if r.client != nil && r.client.Server.IsCloud() && l.clusters["default"] != nil {
		return []string{"default"}
	}
	// A failure shows when the log is read.
	newest, _ := r.newestByCluster(ctx)
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(newest)), func(name string) bool { return l.clusters[name] == nil })
	if len(names) == 0 {
		return []string{""}
	}
	return names
}

// keeperScopes takes each cluster's hosts from its newest entry, so that a host that has left does not count.
func (r *Reader) keeperScopes(ctx context.Context, s *snapshot, only string) error {
	newest, err := r.newestByCluster(ctx)
	if err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(newest))
	if only != "" {
		if newest[only] == nil {
			return fmt.Errorf("no entry is for the cluster %q, and only ClickHouse knows its hosts; the entries are for: %s", only, strings.Join(names, ", "))
		}
		names = []string{only}
	}
	for _, name := range names {
		sc := r.scope(s, layout{}, name, false)
		for _, host := range newest[name].Hosts {
			sc.members = append(sc.members, member{address: host, names: []string{host}, skipped: r.skips(host)})
		}
	}
	if len(names) == 0 {
		r.scope(s, layout{}, "", false)
	}
	return nil
}

// newestByCluster returns each cluster's newest entry. An entry whose cluster cannot be read stands under "".
func (r *Reader) newestByCluster(ctx context.Context) (map[string]*Entry, error) {
	found, err := r.locate(ctx)
	if err != nil {
		return nil, err
	}
	entries, err := found.source.entries(ctx)
	newest := make(map[string]*Entry)
	for _, entry := range slices.Backward(entries) {
		if name := entry.clusterName(); newest[name] == nil && len(entry.Hosts) > 0 {
			newest[name] = entry
		}
	}
	return newest, err
}
