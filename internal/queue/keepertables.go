package queue

import (
	"context"
	"maps"
	"net"
	"path"
	"slices"
	"strconv"
	"strings"

	"ddlgate/internal/cluster"
	"ddlgate/parser"
)

// registration is a table's replica as Keeper has it.
type registration struct {
	name string
	// address and table are as the replica last announced them.
	address string
	table   parser.Name
	active  bool
	// mutated is the id of the newest mutation that it has finished.
	mutated string
}

// readRegistrations returns the replicas under each of the tables' Keeper paths.
func readRegistrations(ctx context.Context, t tree, tables []string) (map[string][]registration, error) {
	dirs := make([]string, len(tables))
	for i, table := range tables {
		dirs[i] = path.Join(table, "replicas")
	}
	listed, err := t.list(ctx, dirs, namesOnly)
	if err != nil {
		return nil, err
	}
	var paths []string
	for dir, replicas := range listed {
		for _, replica := range replicas {
			paths = append(paths, path.Join(dir, replica.name))
		}
	}
	slices.Sort(paths)
	children, err := t.list(ctx, paths, withDetail)
	if err != nil {
		return nil, err
	}
	registered := make(map[string][]registration)
	for _, dir := range paths {
		host, _ := child(children[dir], "host")
		pointer, _ := child(children[dir], "mutation_pointer")
		announced := fields(host.data)
		r := registration{name: path.Base(dir), mutated: pointer.data, table: parser.Name{Database: announced["database"], Table: announced["table"]}}
		if port, err := strconv.Atoi(announced["tcp_port"]); err == nil {
			r.address = cluster.JoinAddress(announced["host"], port)
		}
		_, r.active = child(children[dir], "is_active")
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
	var err error
	if s.registered, err = readRegistrations(ctx, r.keeper, findTables(ctx, r.keeper, holds)); err != nil {
		return
	}
	for _, dir := range slices.Sorted(maps.Keys(s.registered)) {
		replicas := s.registered[dir]
		table := replicas[0].table
		i := slices.IndexFunc(holds, func(h hold) bool { return h.table() == table })
		if i < 0 {
			continue
		}
		children, err := r.keeper.list(ctx, []string{path.Join(dir, "mutations")}, withDetail)
		if err != nil {
			return
		}
		mutations := children[path.Join(dir, "mutations")]
		slices.SortFunc(mutations, func(a, b node) int { return strings.Compare(a.name, b.name) })
		for _, replica := range replicas {
			members := holds[i].scope.members
			if m := slices.IndexFunc(members, func(m member) bool { return sameMachine(m.address, replica.address) }); m >= 0 && replica.active {
				s.addKeeperFacts(members[m].address, dir, replica, mutations)
			}
		}
	}
}

func (s *snapshot) addKeeperFacts(host, dir string, replica registration, mutations []node) {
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
		if n.name > replica.mutated {
			facts.mutations = append(facts.mutations, cluster.Mutation{Table: replica.table, ID: n.name, Command: fields(n.data)["commands"], Created: n.created})
		}
	}
}

// sameMachine allows for a short name on one side and a full one on the other.
func sameMachine(a, b string) bool {
	hostA, portA, _ := net.SplitHostPort(a)
	hostB, portB, _ := net.SplitHostPort(b)
	return portA == portB && (strings.HasPrefix(hostA+".", hostB+".") || strings.HasPrefix(hostB+".", hostA+"."))
}

// findTables walks Keeper for the paths of replicated tables, since nothing there
// maps a table's name to its path. It gives up early rather than load an ailing Keeper.
func findTables(ctx context.Context, t tree, holds []hold) []string {
	const deepest, mostListings, mostTables = 7, 5000, 200
	var tables []string
	level, budget := []string{"/"}, mostListings
	for range deepest {
		level = level[:min(len(level), budget)]
		budget -= len(level)
		children, err := t.list(ctx, level, namesOnly)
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
				if _, isEntry := entryNumber(n.name); !isEntry {
					level = append(level, path.Join(dir, n.name))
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
