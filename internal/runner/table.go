package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ddlgate/internal/cluster"
	"ddlgate/internal/journal"
	"ddlgate/parser"
	"ddlgate/schema"
)

// storage is the table that holds the target's parts: itself, or a materialized view's inner table.
type storage struct {
	name parser.Name
	// engine is empty if no host has the table.
	engine string
}

func (s *storage) mergeTree() bool { return strings.HasSuffix(s.engine, "MergeTree") }
func (s *storage) replicated() bool {
	return s.mergeTree() && strings.HasPrefix(s.engine, "Replicated")
}

// shared reports whether the servers share the table's storage, as in ClickHouse Cloud. Each learns of a mutation through Keeper.
func (s *storage) shared() bool { return s.mergeTree() && strings.HasPrefix(s.engine, "Shared") }

// touchesTable reports whether work on a table may outlast the statement.
func (f *flight) touchesTable() bool {
	return f.st.Kind == parser.Truncate && !f.st.Temporary || len(f.st.Commands) > 0 && f.st.Kind != parser.AlterDatabase
}

// runsOn returns the hosts that run the statement itself.
func (f *flight) runsOn() []cluster.Host {
	if f.attempt.Local {
		return []cluster.Host{f.client.Self()}
	}
	return slices.DeleteFunc(slices.Clone(f.hosts), func(h cluster.Host) bool { return h.Cluster != "" && f.client.Options().Skips(h.Address()) })
}

func (f *flight) findStorage(ctx context.Context) error {
	if t := f.Step.Table; f.table == nil && !f.resumed && t.Defined && t.Kind == schema.Ordinary && t.Engine.Name != "" {
		f.table = &storage{f.Step.Target, t.Engine.Name}
	}
	if f.table != nil {
		return nil
	}
	found := &storage{name: f.Step.Target}
	for range 2 {
		columns := strings.Join(append([]string{"engine"}, f.client.Server.Present("tables", "uuid")...), ", ")
		var rows []cluster.Row
		var failure error
		for _, result := range f.each(ctx, f.runsOn(), cluster.Read{Columns: columns, From: "system.tables", Where: nameIs(found.name, "name")}) {
			if rows = append(rows, result.Rows...); result.Err != nil {
				failure = result.Err
			}
		}
		if len(rows) == 0 {
			if failure != nil {
				return failure
			}
			break
		}
		if found.engine = rows[0].String("engine"); found.engine != "MaterializedView" {
			break
		}
		if id := rows[0].String("uuid"); strings.Trim(id, "0-") != "" {
			found.name.Table = ".inner_id." + id
		} else {
			found.name.Table = ".inner." + found.name.Table
		}
	}
	f.table = found
	return nil
}

// replica is one host's copy of the table.
type replica struct {
	host cluster.Host
	// shard is what the copies that share their mutations have in common: a Keeper path, or else the one host.
	shard string
	// The rest is set for a replicated table.
	name               string
	total              int
	readOnly           bool
	pointer, end       int64
	definitionRevision int64
}

// hostKey names a host in the journal. The session's server is the same whatever address leads to it.
func hostKey(host cluster.Host) string {
	if host.Cluster == "" {
		return "self"
	}
	return host.Address()
}

// findReplicas returns the copies on the hosts that run the statement, and with no ON CLUSTER also their other replicas.
func (f *flight) findReplicas(ctx context.Context) (replicas []replica, err error) {
	err = f.watch(ctx, func() (_ bool, err error) {
		if err := f.findStorage(ctx); err != nil {
			return false, err
		}
		replicas, err = f.readReplicas(ctx, f.runsOn())
		return err == nil, f.bearWith(err)
	})
	if err != nil {
		return nil, err
	}
	return f.withPeers(ctx, replicas), nil
}

// withPeers adds the other replicas of the session's server. One that cannot be found this way is watched through Keeper.
func (f *flight) withPeers(ctx context.Context, replicas []replica) []replica {
	if !f.attempt.Local || len(replicas) != 1 || replicas[0].total < 2 {
		return replicas
	}
	neighbours, _ := f.client.Neighbours(ctx)
	others, _ := f.readReplicas(ctx, neighbours)
	for _, other := range others {
		if other.shard == replicas[0].shard && !slices.ContainsFunc(replicas, func(r replica) bool { return r.name == other.name }) {
			replicas = append(replicas, other)
		}
	}
	return replicas
}

// bearWith drops the error of a host that is down, which is awaited for as long as it takes.
func (f *flight) bearWith(err error) error {
	if e, ok := errors.AsType[*cluster.Error](err); ok && cluster.Down(err) {
		f.wait(0, 0, "waiting for %s, which does not answer; --skip-host leaves it out", e.Host)
		return nil
	}
	return err
}

// readReplicas returns the copies of the hosts that answer, and the error of one that does not.
func (f *flight) readReplicas(ctx context.Context, hosts []cluster.Host) (replicas []replica, err error) {
	if !f.table.replicated() {
		for _, host := range hosts {
			replicas = append(replicas, replica{host: host, shard: hostKey(host)})
		}
		return replicas, nil
	}
	columns := append([]string{"zookeeper_path", "replica_name", "total_replicas", "is_readonly", "is_session_expired", "log_pointer", "log_max_index"},
		f.client.Server.Present("replicas", "columns_version")...)
	for _, result := range f.each(ctx, hosts, cluster.Read{Columns: strings.Join(columns, ", "), From: "system.replicas", Where: nameIs(f.table.name, "table")}) {
		if result.Err != nil {
			err = result.Err
			continue
		}
		r := replica{host: result.Host, shard: hostKey(result.Host)}
		for _, row := range result.Rows {
			r.shard, r.name, r.total = strings.TrimSuffix(row.String("zookeeper_path"), "/"), row.String("replica_name"), int(row.Int("total_replicas"))
			r.readOnly = row.Bool("is_readonly") || row.Bool("is_session_expired")
			r.pointer, r.end, r.definitionRevision = row.Int("log_pointer"), row.Int("log_max_index"), row.Int("columns_version")
		}
		replicas = append(replicas, r)
	}
	return replicas, err
}

func hostsOf(replicas []replica) []cluster.Host {
	hosts := make([]cluster.Host, len(replicas))
	for i, r := range replicas {
		hosts[i] = r.host
	}
	return hosts
}

// awaitTable waits for what the statement left the table's replicas to do.
func (f *flight) awaitTable(ctx context.Context) error {
	replicas, err := f.awaitReplicas(ctx)
	if err == nil && f.attempt.Marks != nil {
		err = f.awaitMutations(ctx, replicas)
	}
	if err == nil {
		err = f.awaitUnlisted(ctx, replicas)
	}
	if err != nil {
		return err
	}
	return f.record(journal.Done)
}

// awaitedTypes are the tasks of the replication queue by which the statement reaches a replica.
func (f *flight) awaitedTypes() []string {
	var types []string
	for _, c := range f.st.Commands {
		switch {
		case isMutation(c):
		case c.Op == parser.OpOptimize:
			types = append(types, "'MERGE_PARTS'")
		case c.Partition != nil:
			types = append(types, "'DROP_RANGE'", "'DROP_PART'", "'REPLACE_RANGE'", "'ATTACH_PART'", "'CLEAR_COLUMN'", "'ALTER_METADATA'")
		default:
			types = append(types, "'ALTER_METADATA'")
		}
	}
	if f.st.Kind == parser.Truncate {
		types = append(types, "'DROP_RANGE'")
	}
	return types
}

// awaitReplicas waits until each replica has fetched the table's log as it is now, and has run the
// statement's tasks from it. A second ALTER that met a replica before that would fail with code 517.
func (f *flight) awaitReplicas(ctx context.Context) ([]replica, error) {
	replicas, err := f.findReplicas(ctx)
	types := f.awaitedTypes()
	if err != nil || !f.table.replicated() || types == nil {
		return replicas, err
	}
	w := logWatch{flight: f, types: strings.Join(types, ", "), ends: map[string]int64{}, tasks: map[string][]string{}}
	fresh := true
	err = f.watch(ctx, func() (bool, error) {
		if !fresh {
			now, err := f.readReplicas(ctx, hostsOf(replicas))
			if err != nil {
				return false, f.bearWith(err)
			}
			replicas = now
		}
		fresh = false
		behind, err := w.look(ctx, replicas)
		if len(behind) > 0 {
			f.wait(int64(len(replicas)-len(behind)), int64(len(replicas)), "waiting for %s to catch up on %s", some(behind), f.Step.Target)
		}
		return len(behind) == 0 && err == nil, f.bearWith(err)
	})
	return replicas, err
}

// logWatch follows the replicas through one stretch of their table's log.
type logWatch struct {
	*flight
	types string
	// ends has the last record of each shard's log when the wait began. tasks has, for each
	// host, those that it had queued once it had fetched that record. Later ones are not ours.
	ends  map[string]int64
	tasks map[string][]string
}

func (w *logWatch) look(ctx context.Context, replicas []replica) (behind []string, err error) {
	revisions := map[string]int64{}
	for _, r := range replicas {
		if _, known := w.ends[r.shard]; !known && !r.readOnly {
			w.ends[r.shard] = r.end
		}
		if newest, known := revisions[r.shard]; !known || r.definitionRevision > newest {
			revisions[r.shard] = r.definitionRevision
		}
	}
	read := cluster.Read{Columns: "node_name", From: "system.replication_queue", Where: nameIs(w.table.name, "table") + " AND type IN (" + w.types + ")"}
	for i, result := range w.each(ctx, hostsOf(replicas), read) {
		if result.Err != nil {
			return nil, result.Err
		}
		r, key := replicas[i], hostKey(result.Host)
		// An empty log and one with only the record 0 both end at 0.
		end := w.ends[r.shard]
		fetched := !r.readOnly && (r.pointer > end || end == 0) && r.definitionRevision == revisions[r.shard]
		if _, known := w.tasks[key]; fetched && !known {
			w.tasks[key] = nil
			for _, row := range result.Rows {
				w.tasks[key] = append(w.tasks[key], row.String("node_name"))
			}
		}
		if r.name != "" && (!fetched || slices.ContainsFunc(result.Rows, func(row cluster.Row) bool { return slices.Contains(w.tasks[key], row.String("node_name")) })) {
			behind = append(behind, r.host.Address())
		}
	}
	return behind, nil
}

// awaitUnlisted waits, through Keeper, for the replicas that no host of the server's clusters has shown.
func (f *flight) awaitUnlisted(ctx context.Context, replicas []replica) error {
	seen := map[string][]string{}
	for _, r := range replicas {
		seen[r.shard] = append(seen[r.shard], r.name)
	}
	for _, r := range replicas {
		listed := seen[r.shard]
		if delete(seen, r.shard); listed == nil || len(listed) >= r.total {
			continue
		}
		err := f.poll(ctx, func() (bool, error) {
			behind, err := f.behindInKeeper(ctx, r, listed)
			if len(behind) > 0 {
				f.wait(0, 0, "waiting for the replica %s of %s, which no reachable host holds", some(behind), f.Step.Target)
			}
			return len(behind) == 0, err
		})
		if err != nil {
			return fmt.Errorf("%s has a replica that only Keeper can show: %w", f.Step.Target, err)
		}
	}
	return nil
}

func (f *flight) behindInKeeper(ctx context.Context, known replica, listed []string) (behind []string, err error) {
	children := func(path string) map[string]cluster.Row {
		nodes := map[string]cluster.Row{}
		if err == nil {
			var rows []cluster.Row
			rows, err = f.client.Query(ctx, "SELECT name, value, version FROM system.zookeeper WHERE path = "+parser.QuoteString(path))
			for _, row := range rows {
				nodes[row.String("name")] = row
			}
		}
		return nodes
	}
	table := children(known.shard)
	for name := range children(known.shard + "/replicas") {
		if slices.Contains(listed, name) {
			continue
		}
		nodes := children(known.shard + "/replicas/" + name)
		if _, active := nodes["is_active"]; !active && len(f.client.Options().SkipHosts) > 0 {
			continue
		}
		defined := nodes["columns"].String("value") == table["columns"].String("value")
		if version, modern := nodes["metadata_version"]; modern {
			defined = version.Int("value") >= table["metadata"].Int("version")
		}
		pointer, unset := strconv.ParseInt(nodes["mutation_pointer"].String("value"), 10, 64)
		mutating := slices.ContainsFunc(f.attempt.Mutations[known.shard], func(id string) bool { return unset != nil || pointer < mutationNumber(id) })
		if !defined || mutating || known.end > 0 && nodes["log_pointer"].Int("value") <= known.end {
			behind = append(behind, name)
		}
	}
	slices.Sort(behind)
	return behind, err
}
