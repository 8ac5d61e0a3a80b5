package queue

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"ddlgate/internal/cluster"
	"ddlgate/internal/cure"
	"ddlgate/parser"
)

// readDetails fetches what explains a blockage. A healthy queue needs none of
// it, and a detail that cannot be read only makes the diagnosis vaguer.
func (r *Reader) readDetails(ctx context.Context, s *snapshot, q question) {
	r.setDatabaseMembers(s)
	holds := s.holds(q)
	var reads sync.WaitGroup
	reads.Go(func() { r.readKeeperDetails(ctx, s, holds) })
	if r.client != nil && len(holds) > 0 {
		r.readHostDetails(ctx, s, holds, q)
	} else if failing := s.failingTables(); q.survey != nil && failing != nil {
		r.readMutationDetails(ctx, s, failing)
	}
	if r.client != nil && q.survey != nil && s.failingTables() != nil {
		r.readWaiting(ctx, s)
	}
	reads.Wait()
	if s.keeperOnly {
		r.readKeeperTables(ctx, s, holds)
	} else {
		r.nameInactiveReplicas(ctx, s)
	}
}

// setDatabaseMembers takes a database's replicas from Keeper: system.clusters may be behind.
func (r *Reader) setDatabaseMembers(s *snapshot) {
	for _, sc := range s.scopes {
		if sc.log == nil || !sc.database {
			continue
		}
		sc.members = slices.DeleteFunc(slices.Clone(sc.members), func(m member) bool { return !slices.Contains(sc.log.replicas, m.address) })
		for _, host := range sc.log.replicas {
			if !slices.ContainsFunc(sc.members, func(m member) bool { return m.address == host }) {
				sc.members = append(sc.members, member{address: host, names: []string{host}, skipped: r.skips(host)})
			}
		}
		for _, host := range sc.log.otherGroups {
			sc.members = append(sc.members, member{address: host, names: []string{host}, skipped: true})
		}
		for i := range s.routes {
			if s.routes[i].scope == sc {
				s.routes[i].members, s.routes[i].peers = sc.members, sc.members
			}
		}
	}
}

func (r *Reader) readKeeperDetails(ctx context.Context, s *snapshot, holds []hold) {
	i := slices.IndexFunc(s.scopes, func(sc *scope) bool { return !sc.database && sc.log != nil })
	if i < 0 {
		return
	}
	found, _ := r.locate(ctx)
	log, ok := found.source.(*clusterLog)
	if !ok {
		return
	}
	if s.keeperOnly || len(holds) > 0 || s.doubtsHost() {
		s.scopes[i].log.live, _ = log.readLiveness(ctx)
	}
	read := make(map[*openEntry]bool)
	for _, h := range holds {
		if !h.scope.database && !read[h.entry] {
			read[h.entry] = true
			h.entry.shards, _, _ = log.readShards(ctx, h.entry.Entry)
		}
	}
}

// doubtsHost reports whether SQL left it open that every host takes tasks.
func (s *snapshot) doubtsHost() bool {
	for _, facts := range s.hosts {
		if facts.err != nil {
			return true
		}
		for _, m := range facts.membership {
			if m == unrecognised {
				return true
			}
		}
	}
	return false
}

// readHostDetails asks all hosts, since a held one may be waiting for a mutation on its peer.
func (r *Reader) readHostDetails(ctx context.Context, s *snapshot, holds []hold, q question) {
	var hosts []cluster.Host
	for _, facts := range s.hosts {
		if !cluster.Down(facts.err) {
			hosts = append(hosts, facts.host)
		}
	}
	var reads sync.WaitGroup
	reads.Go(func() { r.readFailures(ctx, s, holds) })
	r.readWorkers(ctx, s, slices.DeleteFunc(slices.Clone(hosts), func(host cluster.Host) bool {
		return !slices.ContainsFunc(holds, func(h hold) bool { return !h.active && h.member.address == host.Address() })
	}))
	var tables []parser.Name
	for _, route := range s.routes {
		tables = append(tables, route.table)
	}
	for _, h := range holds {
		tables = append(tables, h.table(), h.scope.target(s.current(h)))
	}
	tables = slices.DeleteFunc(tables, func(t parser.Name) bool { return t.Table == "" })
	slices.SortFunc(tables, func(a, b parser.Name) int { return strings.Compare(a.SQL(), b.SQL()) })
	if tables = slices.Compact(tables); len(tables) == 0 {
		hosts = nil
	}
	if q.survey == nil { // a survey has these already
		reads.Go(func() { r.readMutations(ctx, s, hosts, tables) })
		reads.Go(func() { r.readReplicas(ctx, s, hosts, tables, false) })
		reads.Go(func() { r.readMerges(ctx, s, hosts) })
	}
	for _, answer := range cluster.ReplicationQueue(ctx, r.client.Each, hosts, tables...) {
		s.hosts[answer.Host.Address()].tasks = answer.Items
	}
	reads.Wait()
	r.readMutationDetails(ctx, s, append(tables, s.failingTables()...))
}

func (s *snapshot) failingTables() (tables []parser.Name) {
	for _, facts := range s.hosts {
		for _, m := range facts.failingMutations() {
			tables = append(tables, m.Table)
		}
	}
	return tables
}

// readFailures reads why the hosts that are not in their oldest entry last failed it.
func (r *Reader) readFailures(ctx context.Context, s *snapshot, holds []hold) {
	hosts, logs := make(map[*Entry][]cluster.Host), make(map[*Entry]string)
	for _, h := range holds {
		if facts := s.hosts[h.member.address]; facts != nil && facts.err == nil && !h.active {
			hosts[h.entry.Entry], logs[h.entry.Entry] = append(hosts[h.entry.Entry], facts.host), h.scope.log.database
		}
	}
	for entry, hosts := range hosts {
		for _, answer := range r.client.EntryFailures(ctx, hosts, logs[entry], entry.Name, entry.Created) {
			for _, failure := range answer.Items {
				s.hosts[answer.Host.Address()].failures[entry] = failure
			}
		}
	}
}

// readMutationDetails reads, for the tables' unfinished mutations, the way back and which earlier ones were killed.
func (r *Reader) readMutationDetails(ctx context.Context, s *snapshot, tables []parser.Name) {
	dirs := make(map[string]bool)
	var reads sync.WaitGroup
	for address, facts := range s.hosts {
		commands := make(map[parser.Name][]*parser.Command)
		for _, m := range facts.mutations {
			if !slices.Contains(tables, m.Table) {
				continue
			}
			commands[m.Table] = append(commands[m.Table], cure.Commands(m.Command)...)
			if replica := s.replicaOf(m.Table, address); replica != nil && path.IsAbs(replica.Path) {
				dirs[path.Join(replica.Path, "mutations")] = true
			}
		}
		facts.leftovers = map[parser.Name]cure.Leftovers{}
		reads.Go(func() {
			for table := range commands {
				facts.leftovers[table], _ = r.client.LeftoversVia(ctx, r.client.Each, []cluster.Host{facts.host}, table, commands[table])
			}
		})
	}
	s.mutationIDs, _ = r.tree().Nodes(ctx, slices.Collect(maps.Keys(dirs)), cluster.NamesOnly)
	reads.Wait()
}

// current returns the entry that a held host's worker is in, or else the one that it should begin.
func (s *snapshot) current(h hold) *Entry {
	if facts := s.hosts[h.member.address]; facts != nil && !h.active {
		if running := facts.running[h.scope.log.database]; running != nil {
			return running
		}
	}
	return h.entry.Entry
}

func (h hold) table() parser.Name { return h.scope.target(h.entry.Entry) }

// target is the table of an entry. The initiator adds the database, except in a database's own log.
func (sc *scope) target(entry *Entry) parser.Name {
	table := entry.statement().Target
	switch {
	case table.Database != "" || table.Table == "":
	case sc.database:
		table.Database = sc.name
	default:
		table.Database = "default"
	}
	return table
}

// readWorkers reads what a worker does in place of its oldest entry, and how far it has come.
func (r *Reader) readWorkers(ctx context.Context, s *snapshot, hosts []cluster.Host) {
	var reads sync.WaitGroup
	defer reads.Wait()
	reads.Go(func() {
		for _, answer := range r.client.LastEntry(ctx, hosts) {
			for _, number := range answer.Items {
				s.hosts[answer.Host.Address()].processed = number
			}
		}
	})
	for address, running := range r.readRunning(ctx, s, hosts) {
		s.hosts[address].running = running
	}
}

// readWaiting reads which entry waits on each host that has a failing mutation. It may be too young to block, or in a queue that was not asked about.
func (r *Reader) readWaiting(ctx context.Context, s *snapshot) {
	var hosts []cluster.Host
	for _, facts := range s.hosts {
		if facts.failingMutations() != nil {
			hosts = append(hosts, facts.host)
		}
	}
	for address, running := range r.readRunning(ctx, s, hosts) {
		s.hosts[address].waiting = running[""]
	}
}

// readRunning gives hostFacts.running by address.
func (r *Reader) readRunning(ctx context.Context, s *snapshot, hosts []cluster.Host) map[string]map[string]*Entry {
	if s.databases == nil {
		s.databases, _ = r.client.ReplicatedDatabases(ctx)
	}
	byHost := make(map[string]map[string]*Entry)
	for _, answer := range r.client.Processes(ctx, r.client.Each, hosts, "") {
		running := make(map[string]*Entry)
		for _, process := range answer.Items {
			// Every worker writes the same comment, but a database's own runs in that database.
			if _, replicated := s.databases[process.Database]; !replicated {
				process.Database = ""
			}
			running[process.Database] = &Entry{Name: process.Entry, Query: process.Query}
		}
		byHost[answer.Host.Address()] = running
	}
	return byHost
}

// nameInactiveReplicas reads who the inactive replicas are, and their last addresses.
func (r *Reader) nameInactiveReplicas(ctx context.Context, s *snapshot) {
	var tables []string
	for _, facts := range s.hosts {
		for _, replica := range facts.replicas {
			if unhealthy(replica) && strings.HasPrefix(replica.Path, "/") {
				tables = append(tables, replica.Path)
			}
		}
	}
	slices.Sort(tables)
	// One host that is down is missed by all its tables. Beyond these, replicas are counted but not named.
	const mostTables = 64
	if tables = slices.Compact(tables); len(tables) > 0 {
		s.registered, _ = readRegistrations(ctx, r.tree(), tables[:min(len(tables), mostTables)])
	}
}
