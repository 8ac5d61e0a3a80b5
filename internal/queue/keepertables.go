package queue

import (
	"context"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"ddlgate/internal/cluster"
	"ddlgate/internal/distinct"
	"ddlgate/parser"
)

// registration is a table's replica as Keeper has it.
type registration struct {
	name string
	// address and table are as the replica last announced them.
	address string
	table   parser.Name
	active  bool
	// session is its server's Keeper session, while it is active.
	session int64
	// mutated is the id of the newest mutation that it has finished.
	mutated string
}

// readRegistrations returns the replicas under each of the tables' Keeper paths.
func readRegistrations(ctx context.Context, t tree, tables []string) (map[string][]registration, error) {
	dirs := make([]string, len(tables))
	for i, table := range tables {
		dirs[i] = path.Join(table, "replicas")
	}
	listed, err := t.Nodes(ctx, dirs, cluster.NamesOnly)
	if err != nil {
		return nil, err
	}
	var paths []string
	for dir, replicas := range listed {
		for _, replica := range replicas {
			paths = append(paths, path.Join(dir, replica.Name))
		}
	}
	slices.Sort(paths)
	children, err := t.Nodes(ctx, paths, cluster.WithDetail)
	if err != nil {
		return nil, err
	}
	registered := make(map[string][]registration)
	for _, dir := range paths {
		host, _ := child(children[dir], "host")
		pointer, _ := child(children[dir], "mutation_pointer")
		announced := fields(host.Data)
		r := registration{name: path.Base(dir), mutated: pointer.Data, table: parser.Name{Database: announced["database"], Table: announced["table"]}}
		if port, err := strconv.Atoi(announced["tcp_port"]); err == nil {
			r.address = cluster.JoinAddress(announced["host"], port)
		}
		if active, ok := child(children[dir], "is_active"); ok {
			r.active, r.session = true, active.Session
		}
		table := path.Dir(path.Dir(dir))
		registered[table] = append(registered[table], r)
	}
	return registered, nil
}

// fields reads a node made of "key: value" lines.
func fields(data string) map[string]string {
	pairs := make(map[string]string)
	for line := range strings.Lines(data) {
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": ")
		pairs[key] = unescape(value)
	}
	return pairs
}

// readKeeperTables stands in for system.mutations and system.replicas where only
// Keeper is read. It looks at the tables of the entries that hosts are stuck in.
func (r *Reader) readKeeperTables(ctx context.Context, s *snapshot, holds []hold) {
	holds = slices.DeleteFunc(slices.Clone(holds), func(h hold) bool { return !h.active || !waitsForReplicas(h.entry.statement()) })
	if len(holds) == 0 {
		return
	}
	// A replica announces its interserver name, which need not resemble the cluster's for the host.
	// But a server has one Keeper session, for its worker and its tables.
	var dirs []string
	for _, h := range holds {
		dirs = distinct.Append(dirs, path.Join(h.scope.log.path, h.entry.Name, "active"))
	}
	active, err := r.keeper.Nodes(ctx, dirs, cluster.WithDetail)
	if err != nil {
		return
	}
	sessions := make(map[int64]string)
	for _, n := range slices.Concat(slices.Collect(maps.Values(active))...) {
		sessions[n.Session] = hostAddress(n.Name)
	}
	if s.registered, err = readRegistrations(ctx, r.keeper, findTables(ctx, r.keeper, holds)); err != nil {
		return
	}
	for _, dir := range slices.Sorted(maps.Keys(s.registered)) {
		replicas := s.registered[dir]
		table := replicas[0].table
		if !slices.ContainsFunc(holds, func(h hold) bool { return h.table() == table }) {
			continue
		}
		children, err := r.keeper.Nodes(ctx, []string{path.Join(dir, "mutations")}, cluster.WithDetail)
		if err != nil {
			return
		}
		mutations := children[path.Join(dir, "mutations")]
		slices.SortFunc(mutations, func(a, b cluster.Node) int { return strings.Compare(a.Name, b.Name) })
		for _, replica := range replicas {
			if host, held := sessions[replica.session]; held {
				s.addKeeperFacts(host, dir, replica, mutations)
			}
		}
	}
}

func (s *snapshot) addKeeperFacts(host, dir string, replica registration, mutations []cluster.Node) {
	if s.hosts[host] == nil {
		s.hosts[host] = &hostFacts{}
	}
	facts := s.hosts[host]
	known := cluster.Replica{Table: replica.table, Path: dir, Name: replica.name, Total: len(s.registered[dir])}
	for _, peer := range s.registered[dir] {
		if peer.active {
			known.Active++
		}
	}
	facts.replicas = append(facts.replicas, known)
	for _, n := range mutations {
		if n.Name > replica.mutated {
			facts.mutations = append(facts.mutations, cluster.Mutation{Table: replica.table, ID: n.Name, Command: fields(n.Data)["commands"], Created: n.Created})
		}
	}
}

// findTables walks Keeper for the paths of replicated tables, since nothing there
// maps a table's name to its path. It gives up early rather than load a Keeper in trouble.
func findTables(ctx context.Context, t tree, holds []hold) []string {
	const deepest, mostListings, mostTables = 7, 5000, 200
	var tables []string
	level, budget := []string{"/"}, mostListings
	for range deepest {
		level = level[:min(len(level), budget)]
		budget -= len(level)
		children, err := t.Nodes(ctx, level, cluster.NamesOnly)
		if err != nil {
			break
		}
		level = nil
		for _, dir := range slices.Sorted(maps.Keys(children)) {
			if _, isTable := child(children[dir], "mutations"); isTable {
				tables = append(tables, dir)
				continue
			}
			for _, n := range children[dir] {
				if _, isEntry := entryNumber(n.Name); !isEntry {
					level = append(level, path.Join(dir, n.Name))
				}
			}
		}
	}
	// Most paths hold the table's name, so those come first.
	var likely, others []string
	for _, dir := range tables {
		if slices.ContainsFunc(holds, func(h hold) bool { return strings.Contains(dir, h.table().Table) }) {
			likely = append(likely, dir)
		} else {
			others = append(others, dir)
		}
	}
	return slices.Concat(likely, others)[:min(len(tables), mostTables)]
}
