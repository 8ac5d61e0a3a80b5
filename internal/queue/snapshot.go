package queue

import (
	"context"
	"slices"
	"sync"
	"time"

	"ddlgate/internal/cluster"
	"ddlgate/internal/distinct"
	"ddlgate/parser"
)

// snapshot is everything that a verdict rests on.
type snapshot struct {
	now    time.Time
	scopes []*scope
	// routes has, for each statement of the request, where it goes.
	routes    []route
	databases map[string]cluster.ReplicatedDatabase
	// hosts is empty where ClickHouse is not read.
	hosts map[string]*hostFacts
	// registered has the replicas that Keeper lists for a table's path, where some are inactive.
	registered map[string][]registration
	// mutationIDs has the mutations that Keeper lists for the path of a table that a host is held by.
	mutationIDs map[string][]cluster.Node
	limits      limits
	skipped     []string
	notes       []string
	// err is set when not even the scopes could be told.
	err error

	// chroot comes before the paths in a Keeper client's commands.
	chroot string
	// pathGiven is set where the user, not the server, said where the queue is.
	pathGiven bool
	// keeperOnly is set where ClickHouse is not read.
	keeperOnly bool
	// lockingRelease is set for the releases before KILL MUTATION, in which a mutation locks its table against any ALTER.
	lockingRelease bool
}

// scope is a set of hosts that take entries from one log.
type scope struct {
	// name is a cluster's or a Replicated database's. It is empty for the
	// queue as a whole, which is read even if no cluster has entries.
	name     string
	database bool
	members  []member
	log      *logState
	// err says why there is no log.
	err error
}

// member is a host of a scope.
type member struct {
	address string
	// names are all the addresses by which clusters list this server.
	names   []string
	skipped bool
	// host is zero where system.clusters does not list it.
	host cluster.Host
}

// route is where one statement goes.
type route struct {
	// scope is nil for a statement that enters no queue.
	scope *scope
	table parser.Name
	// members are the hosts on which the table matters, and peers those that may hold its other replicas.
	members, peers []member
}

// head returns the oldest entry that the member has yet to finish, and the name that it has there.
func (l *logState) head(m member) (*openEntry, string) {
	for _, entry := range l.open {
		if i := slices.IndexFunc(m.names, entry.holds); i >= 0 {
			return entry, m.names[i]
		}
	}
	return nil, ""
}

// hold is a host whose oldest unfinished entry is old enough to block.
type hold struct {
	scope  *scope
	member member
	entry  *openEntry
	active bool
}

func (s *snapshot) holds(q question) []hold {
	var holds []hold
	for _, sc := range s.scopes {
		for _, m := range sc.members {
			if sc.log == nil || m.skipped {
				continue
			}
			if entry, name := sc.log.head(m); entry != nil && s.age(entry.Created) > q.blockedAfter {
				holds = append(holds, hold{sc, m, entry, entry.isActive(name)})
			}
		}
	}
	return holds
}

func (s *snapshot) hasIdleHost(q question) bool {
	return slices.ContainsFunc(s.holds(q), func(h hold) bool {
		facts := s.hosts[h.member.address]
		return !h.active && (facts == nil || facts.err == nil)
	})
}

func (s *snapshot) age(since time.Time) time.Duration { return max(s.now.Sub(since), 0) }

// snapshot reads what the question needs, and the details only where something is wrong.
func (r *Reader) snapshot(ctx context.Context, q question) *snapshot {
	s := &snapshot{hosts: make(map[string]*hostFacts), limits: r.limits(), keeperOnly: r.client == nil}
	s.lockingRelease = r.client != nil && r.client.Server.Has("mutations") && !r.client.Server.Has("mutations", "latest_fail_reason")
	s.pathGiven = r.keeper != nil || r.options.Path != ""
	if r.keeper != nil {
		s.chroot = r.keeper.chroot
	}
	for _, host := range r.options.SkipHosts {
		s.skipped = distinct.Append(s.skipped, host)
	}
	layout, err := r.readLayout(ctx, q)
	if s.databases, s.err = layout.databases, err; err != nil {
		return s
	}
	if q.survey != nil {
		s.err = r.surveyScopes(ctx, s, layout, *q.survey)
	} else {
		r.routeStatements(s, layout, q.Statements)
	}
	if s.err != nil {
		return s
	}

	var reads sync.WaitGroup
	reads.Go(func() { r.readLogs(ctx, s, q) })
	reads.Go(func() { r.readHosts(ctx, s, q) })
	reads.Wait()
	s.now = r.now()
	r.readDetails(ctx, s, q)
	return s
}

// readLogs fills in each scope's log. The clusters share one read of their queue.
func (r *Reader) readLogs(ctx context.Context, s *snapshot, q question) {
	var reads sync.WaitGroup
	var clusters []*scope
	for _, sc := range s.scopes {
		if sc.database {
			reads.Go(func() { r.readDatabaseLog(ctx, sc, s.databases[sc.name]) })
		} else {
			clusters = append(clusters, sc)
		}
	}
	if len(clusters) > 0 {
		log, notes, err := r.readClusterLog(ctx, clusters, q)
		s.notes = append(s.notes, notes...)
		for _, sc := range clusters {
			sc.log, sc.err = log, err
		}
	}
	reads.Wait()
}

func (r *Reader) readClusterLog(ctx context.Context, scopes []*scope, q question) (*logState, []string, error) {
	found, err := r.locate(ctx)
	if err != nil {
		return nil, nil, err
	}
	// A skipped host blocks nothing, but a report warns before it loses an entry.
	matters := make(map[string]bool)
	for _, sc := range scopes {
		for _, m := range sc.members {
			for _, name := range m.names {
				matters[name] = matters[name] || !m.skipped || !q.Recheck
			}
		}
	}
	state, err := found.source.progress(ctx, func(host string) bool { return matters[host] })
	notes := found.notes
	if log, ok := found.source.(*clusterLog); ok && err == nil && q.survey != nil {
		var unread error
		if state.outcomes, unread = log.outcomes(ctx, recentOf(state.entries, r.now())); unread != nil {
			notes = append(slices.Clip(notes), "failed entries were not looked for: "+unread.Error())
		}
	}
	return state, notes, err
}

func (r *Reader) readDatabaseLog(ctx context.Context, sc *scope, where cluster.ReplicatedDatabase) {
	source, err := r.databaseSource(sc.name, where)
	if err == nil {
		sc.log, err = source.progress(ctx, func(string) bool { return true })
	}
	if err != nil {
		sc.log, sc.err = r.readDatabaseLag(ctx, sc.name, err)
	}
}

// readDatabaseLag stands in for a database's log that cannot be read. It can
// show that no replica lags, but not why or since when one does.
func (r *Reader) readDatabaseLag(ctx context.Context, database string, logErr error) (*logState, error) {
	replicas, err := r.client.DatabaseReplicas(ctx, database)
	if err != nil || len(replicas) == 0 {
		return nil, logErr
	}
	state := &logState{source: "system.clusters", database: database, live: make(map[string]bool)}
	for _, replica := range replicas {
		state.replicas, state.live[replica.Host] = append(state.replicas, replica.Host), replica.Active
		if replica.Active && replica.Lags && !r.skips(replica.Host) {
			return nil, logErr
		}
	}
	return state, nil
}
