package queue

import (
	"context"
	"slices"
	"strings"
	"sync"

	"ddlgate/internal/cluster"
	"ddlgate/internal/lazy"
	"ddlgate/parser"
)

// readDetails fetches what explains a blockage. A healthy queue needs none of
// it, and a detail that cannot be read only makes the diagnosis vaguer.
func (r *Reader) readDetails(ctx context.Context, s *snapshot, q question) {
	r.addDatabaseMembers(s)
	holds := s.holds(q)
	var reads sync.WaitGroup
	reads.Go(func() { r.readKeeperDetails(ctx, s, holds) })
	if r.client != nil && len(holds) > 0 {
		r.readHostDetails(ctx, s, holds, q)
	}
	reads.Wait()
	if s.keeperOnly {
		r.readKeeperTables(ctx, s, holds)
	} else {
		r.nameInactiveReplicas(ctx, s)
	}
}

// addDatabaseMembers adds the replicas that Keeper knows and system.clusters does not.
func (r *Reader) addDatabaseMembers(s *snapshot) {
	for _, sc := range s.scopes {
		if sc.log == nil {
			continue
		}
		for _, host := range sc.log.replicas {
			if !slices.ContainsFunc(sc.members, func(m member) bool { return m.address == host }) {
				sc.members = append(sc.members, member{address: host, names: []string{host}, skipped: r.skips(host)})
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
			h.entry.shards, _ = log.readShards(ctx, h.entry.Entry)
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
	r.readWorkers(ctx, s, slices.DeleteFunc(slices.Clone(hosts), func(host cluster.Host) bool {
		return !slices.ContainsFunc(holds, func(h hold) bool { return !h.active && h.member.address == host.Address() })
	}))
	if q.survey != nil {
		return // it has the rest already
	}
	var tables []parser.Name
	for _, route := range s.routes {
		tables = append(tables, route.table)
	}
	for _, h := range holds {
		tables = append(tables, h.table(), h.scope.target(s.occupant(h)))
	}
	tables = slices.DeleteFunc(tables, func(t parser.Name) bool { return t.Table == "" })
	slices.SortFunc(tables, func(a, b parser.Name) int { return strings.Compare(a.SQL(), b.SQL()) })
	if tables = slices.Compact(tables); len(tables) > 0 {
		var reads sync.WaitGroup
		reads.Go(func() { r.readMutations(ctx, s, hosts, tables) })
		reads.Go(func() { r.readReplicas(ctx, s, hosts, tables, false) })
		reads.Go(func() { r.readMerges(ctx, s, hosts) })
		reads.Wait()
	}
}

// occupant returns the entry that a held host's worker is in, or else the one that it should begin.
func (s *snapshot) occupant(h hold) *Entry {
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

var workerComment = lazy.Regexp(`^/\* ddl_entry=(query-\d+) \*/ ?`)

// readWorkers reads what a worker does in place of its oldest entry, and how far it has come.
func (r *Reader) readWorkers(ctx context.Context, s *snapshot, hosts []cluster.Host) {
	var reads sync.WaitGroup
	defer reads.Wait()
	reads.Go(func() {
		read := cluster.Read{Columns: "value", From: "system.metrics", Where: "metric = 'MaxDDLEntryID'"}
		for _, result := range r.client.Each(ctx, hosts, read) {
			for _, row := range result.Rows {
				s.hosts[result.Host.Address()].processed = row.Int("value")
			}
		}
	})
	columns := append(r.client.Server.Present("processes", "current_database"), "query")
	read := cluster.Read{Columns: strings.Join(columns, ", "), From: "system.processes", Where: "query LIKE '/* ddl_entry=%'"}
	for _, result := range r.client.Each(ctx, hosts, read) {
		running := make(map[string]*Entry)
		for _, row := range result.Rows {
			// Every worker writes the same comment, but a database's own runs in that database.
			log := row.String("current_database")
			if _, replicated := s.databases[log]; !replicated {
				log = ""
			}
			if comment := workerComment().FindStringSubmatch(row.String("query")); comment != nil {
				running[log] = &Entry{Name: comment[1], Query: row.String("query")[len(comment[0]):]}
			}
		}
		s.hosts[result.Host.Address()].running = running
	}
}

// nameInactiveReplicas reads who the inactive replicas are, and their last addresses.
func (r *Reader) nameInactiveReplicas(ctx context.Context, s *snapshot) {
	var tables []string
	for _, facts := range s.hosts {
		for _, replica := range facts.replicas {
			if ailing(replica) && strings.HasPrefix(replica.Path, "/") {
				tables = append(tables, replica.Path)
			}
		}
	}
	slices.Sort(tables)
	// One host that is down ails all its tables. Beyond these, replicas are counted but not named.
	const mostTables = 64
	if tables = slices.Compact(tables); len(tables) > 0 {
		s.registered, _ = readRegistrations(ctx, r.tree(), tables[:min(len(tables), mostTables)])
	}
}
