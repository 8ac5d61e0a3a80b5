package queue

import (
	"context"
	"slices"
	"sync"

	"ddlgate/internal/cluster"
	"ddlgate/internal/cure"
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
	merges       []cluster.Merge
	mergesErr    error
	tasks        []cluster.Task
	// leftovers has what the parts of a table show of an unfinished mutation.
	leftovers map[parser.Name]cure.Leftovers
	// failures has the error of the host's last try of an entry that it has yet to finish.
	failures map[*Entry]cluster.Failure

	// running has the entry that each of the host's workers is executing, by the
	// name of its Replicated database. The ON CLUSTER worker's stands under "".
	running map[string]*Entry
	// waiting is the ON CLUSTER worker's entry, on a host that has a failing mutation.
	waiting *Entry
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

// addHosts gives the members that can be asked a place for their facts, and returns their hosts.
func (s *snapshot) addHosts(members []member) []cluster.Host {
	var hosts []cluster.Host
	for _, m := range members {
		if m.skipped || m.host.Name == "" || slices.ContainsFunc(hosts, func(h cluster.Host) bool { return h.Address() == m.address }) {
			continue
		}
		if s.hosts[m.address] == nil {
			s.hosts[m.address] = &hostFacts{host: m.host, membership: make(map[string]membership), failures: make(map[*Entry]cluster.Failure)}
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
	scoped := s.addHosts(members)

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
	owners := s.addHosts(members)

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

// readMembership asks each host whether it finds itself in its clusters, which also shows that it is up:
// its Keeper session outlasts it by many seconds.
func (r *Reader) readMembership(ctx context.Context, s *snapshot, trust bool) {
	answers, asked := make([][]cluster.Answer[bool], len(s.scopes)), make(map[string]bool)
	var reads sync.WaitGroup
	for i, sc := range s.scopes {
		var ask []cluster.Host
		for _, m := range sc.members {
			facts := s.hosts[m.address]
			if facts == nil || m.skipped || sc.database && asked[m.address] {
				continue
			}
			asked[m.address] = true
			if known, ok := r.recent.membership.get(trust, sc.name+" "+m.address); ok {
				facts.membership[sc.name] = known
			} else {
				ask = append(ask, m.host)
			}
		}
		reads.Go(func() { answers[i] = cluster.FindsItself(ctx, r.client.Each, ask, sc.name) })
	}
	reads.Wait()
	for i, sc := range s.scopes {
		for _, answer := range answers[i] {
			facts, key := s.hosts[answer.Host.Address()], sc.name+" "+answer.Host.Address()
			r.recent.membership.forget(key)
			switch {
			case answer.Err != nil:
				facts.err = answer.Err
				continue
			case sc.database, slices.Contains(answer.Items, true):
				facts.membership[sc.name] = recognised
			case len(answer.Items) == 0:
				facts.membership[sc.name] = undefined
			default:
				facts.membership[sc.name] = unrecognised
				continue
			}
			r.recent.membership.put(key, facts.membership[sc.name])
		}
	}
}

// readReplicas reads the tables' replicas, or with no tables all. A recheck that has to ask also asks about
// the tables of earlier requests, so that one query serves all the statements of the next moments.
func (r *Reader) readReplicas(ctx context.Context, s *snapshot, hosts []cluster.Host, tables []parser.Name, trust bool) {
	key := func(host cluster.Host, table parser.Name) string { return host.Address() + " " + table.SQL() }
	wanted := tables
	if all := r.recent.withEarlier(tables); trust {
		wanted, hosts = all, slices.DeleteFunc(slices.Clone(hosts), func(host cluster.Host) bool {
			return !slices.ContainsFunc(tables, func(table parser.Name) bool {
				_, well := r.recent.replicas.get(true, key(host, table))
				return !well
			})
		})
	}
	for _, result := range r.client.ReplicasVia(ctx, r.client.Each, hosts, wanted...) {
		facts := s.hosts[result.Host.Address()]
		facts.replicas, facts.replicasErr = result.Replicas, result.Err
		for _, table := range wanted {
			r.recent.replicas.forget(key(result.Host, table))
			if result.Err == nil && !slices.ContainsFunc(result.Replicas, func(r cluster.Replica) bool { return r.Table == table && unhealthy(r) }) {
				r.recent.replicas.put(key(result.Host, table), struct{}{})
			}
		}
	}
}

func unhealthy(replica cluster.Replica) bool {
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
	for _, answer := range r.client.Merges(ctx, hosts) {
		facts := s.hosts[answer.Host.Address()]
		facts.merges, facts.mergesErr = answer.Items, answer.Err
	}
}
