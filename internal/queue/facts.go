package queue

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"ddlgate/internal/cluster"
	"ddlgate/parser"
)

// hostFacts is what a host says of itself through SQL. Each read fills fields of its own.
type hostFacts struct {
	host cluster.Host

	// err is the failure of the first question put to the host.
	err        error
	membership map[string]membership

	mutations    []cluster.Mutation
	mutationsErr error
	replicas     []cluster.Replica
	replicasErr  error
	merges       []merge

	// running has the entry that each of the host's workers is executing, by the
	// name of its Replicated database. The ON CLUSTER worker's stands under "".
	running map[string]*Entry
	// processed is the newest entry that the worker has run or skipped, or 0 if it does not tell.
	processed int64
}

// membership is how a host sees itself in a cluster.
type membership int

const (
	notAsked membership = iota
	recognised
	// unrecognised: no host of the cluster is local, so the worker skips its entries in silence.
	unrecognised
	// undefined: the host's config lacks the cluster, so it fails the entries, which blocks nothing.
	undefined
)

type merge struct {
	table    parser.Name
	elapsed  time.Duration
	progress float64
	bytes    uint64
	mutation bool
}

// enrol gives the members that can be asked a place for their facts, and returns their hosts.
func (s *snapshot) enrol(members []member) []cluster.Host {
	var hosts []cluster.Host
	for _, m := range members {
		if m.skipped || m.host.Name == "" || slices.ContainsFunc(hosts, func(h cluster.Host) bool { return h.Address() == m.address }) {
			continue
		}
		if s.hosts[m.address] == nil {
			s.hosts[m.address] = &hostFacts{host: m.host, membership: make(map[string]membership)}
		}
		hosts = append(hosts, m.host)
	}
	return hosts
}

// readHosts asks the hosts what every verdict needs, all at once.
func (r *Reader) readHosts(ctx context.Context, s *snapshot, q question) {
	if r.client == nil {
		return
	}
	var members []member
	for _, sc := range s.scopes {
		members = append(members, sc.members...)
	}
	scoped := s.enrol(members)

	var tables []parser.Name
	if q.survey == nil {
		members = nil
	} else if len(scoped) == 0 {
		members = []member{{address: r.client.Self().Address(), host: r.client.Self()}}
	}
	for _, route := range s.routes {
		if route.table.Table != "" {
			members = append(members, route.members...)
			if !slices.Contains(tables, route.table) {
				tables = append(tables, route.table)
			}
		}
	}
	owners := s.enrol(members)

	var reads sync.WaitGroup
	reads.Go(func() { r.readMembership(ctx, s, q.Recheck) })
	reads.Go(func() { r.readReplicas(ctx, s, owners, tables, q.Recheck) })
	if !q.Recheck {
		reads.Go(func() { r.readMutations(ctx, s, owners, tables) })
	}
	if q.survey != nil {
		reads.Go(func() { r.readMerges(ctx, s, owners) })
	}
	reads.Wait()
}

// readMembership asks each host whether it finds itself in its clusters, which also shows that it is up.
func (r *Reader) readMembership(ctx context.Context, s *snapshot, trust bool) {
	for _, sc := range s.scopes {
		if sc.database {
			continue // Keeper tells which replicas are live
		}
		var ask []cluster.Host
		for _, m := range sc.members {
			facts := s.hosts[m.address]
			if facts == nil || m.skipped {
				continue
			}
			if known, ok := r.recent.membership.get(trust, sc.name+" "+m.address); ok {
				facts.membership[sc.name] = known
			} else {
				ask = append(ask, m.host)
			}
		}
		read := cluster.Read{Columns: "is_local, default_database", From: "system.clusters", Where: "cluster = " + parser.QuoteString(sc.name)}
		for _, result := range r.client.Each(ctx, ask, read) {
			facts, key := s.hosts[result.Host.Address()], sc.name+" "+result.Host.Address()
			r.recent.membership.forget(key)
			if result.Err != nil {
				facts.err = result.Err
				continue
			}
			if facts.membership[sc.name] = membershipOf(result.Rows); facts.membership[sc.name] != unrecognised {
				r.recent.membership.put(key, facts.membership[sc.name])
			}
		}
	}
}

func membershipOf(rows []cluster.Row) membership {
	switch {
	case len(rows) == 0:
		return undefined
	// A replica with a default database may not count as local, though its worker knows it.
	case slices.ContainsFunc(rows, func(row cluster.Row) bool { return row.Bool("is_local") || row.String("default_database") != "" }):
		return recognised
	}
	return unrecognised
}

func (r *Reader) readReplicas(ctx context.Context, s *snapshot, hosts []cluster.Host, tables []parser.Name, trust bool) {
	key := func(host cluster.Host) string {
		key := host.Address()
		for _, table := range tables {
			key += " " + table.SQL()
		}
		return key
	}
	var ask []cluster.Host
	for _, host := range hosts {
		if known, ok := r.recent.replicas.get(trust, key(host)); ok {
			s.hosts[host.Address()].replicas = known
		} else {
			ask = append(ask, host)
		}
	}
	for _, result := range r.client.Replicas(ctx, ask, tables...) {
		facts := s.hosts[result.Host.Address()]
		facts.replicas, facts.replicasErr = result.Replicas, result.Err
		r.recent.replicas.forget(key(result.Host))
		if result.Err == nil && !slices.ContainsFunc(result.Replicas, ailing) {
			r.recent.replicas.put(key(result.Host), result.Replicas)
		}
	}
}

func ailing(replica cluster.Replica) bool {
	return replica.ReadOnly || !replica.Shared && replica.Active < replica.Total
}

func (r *Reader) readMutations(ctx context.Context, s *snapshot, hosts []cluster.Host, tables []parser.Name) {
	for _, result := range r.client.Mutations(ctx, hosts, tables...) {
		facts := s.hosts[result.Host.Address()]
		facts.mutations, facts.mutationsErr = result.Mutations, result.Err
	}
}

// readMerges loses nothing that a verdict needs if it fails.
func (r *Reader) readMerges(ctx context.Context, s *snapshot, hosts []cluster.Host) {
	read := cluster.Read{
		Columns: "database, table, elapsed, progress, total_size_bytes_compressed, num_parts",
		From:    "system.merges",
		Where:   "database != 'system'",
	}
	flagged := r.client.Server.Has("merges", "is_mutation")
	if flagged {
		read.Columns += ", is_mutation"
	}
	for _, result := range r.client.Each(ctx, hosts, read) {
		var merges []merge
		for _, row := range result.Rows {
			merges = append(merges, merge{
				table: row.Table(), elapsed: seconds(row.Float("elapsed")), progress: min(row.Float("progress"), 1),
				bytes: row.Uint("total_size_bytes_compressed"), mutation: row.Bool("is_mutation") || !flagged && row.Int("num_parts") == 1,
			})
		}
		slices.SortFunc(merges, func(a, b merge) int { return cmp.Compare(b.elapsed, a.elapsed) })
		s.hosts[result.Host.Address()].merges = merges
	}
}

func seconds(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }
