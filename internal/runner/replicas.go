package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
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

// usesKeeper also holds where the servers share the table's storage, as in ClickHouse Cloud. Each learns of a mutation a moment later.
func (s *storage) usesKeeper() bool {
	return s.replicated() || s.mergeTree() && strings.HasPrefix(s.engine, "Shared")
}

func (e *execution) findStorage(ctx context.Context) error {
	if t := e.Step.Table; e.table == nil && !e.resumed && t.Defined && t.Kind == schema.Ordinary && t.MergeTree() && t.Replicated() {
		e.table = &storage{e.Step.Target, t.Engine.Name}
	}
	for found := (&storage{name: e.Step.Target}); e.table == nil; {
		all, err := e.catalogues(ctx, e.runsOn(), found.name)
		i := slices.IndexFunc(all, func(host cluster.Catalogue) bool { return host.Table(found.name) != nil })
		switch {
		case i < 0 && err != nil:
			return err
		case i < 0:
			e.table = found
		case all[i].Table(found.name).Storage() == found.name:
			found.engine, e.table = all[i].Table(found.name).Engine, found
		default:
			found.name, found.engine = all[i].Table(found.name).Storage(), all[i].Table(found.name).Engine
		}
	}
	return nil
}

// replica is one host's copy of the table.
type replica struct {
	host cluster.Host
	// shard is what the copies that share their mutations have in common: a Keeper path, or else the one host.
	shard string
	// Replica is set for a replicated table.
	cluster.Replica
}

// hostKey names a host in the journal. The session's server is the same whatever address leads to it.
func hostKey(host cluster.Host) string {
	if host.Cluster == "" {
		return "self"
	}
	return host.Address()
}

func hostsOf(replicas []replica) []cluster.Host {
	hosts := make([]cluster.Host, len(replicas))
	for i, r := range replicas {
		hosts[i] = r.host
	}
	return hosts
}

func anyReadOnly(replicas []replica) bool {
	return slices.ContainsFunc(replicas, func(r replica) bool { return r.ReadOnly })
}

// findReplicas waits for the hosts to answer, and returns what listReplicas does.
func (e *execution) findReplicas(ctx context.Context) (replicas []replica, err error) {
	err = e.watch(ctx, func() (_ bool, err error) {
		replicas, err = e.listReplicas(ctx)
		return true, err
	})
	return replicas, err
}

// listReplicas returns the copies on the hosts that run the statement, and if that is one server, its other replicas.
// One that cannot be found this way is watched through Keeper.
func (e *execution) listReplicas(ctx context.Context) ([]replica, error) {
	if err := e.findStorage(ctx); err != nil {
		return nil, err
	}
	replicas, err := e.readReplicas(ctx, e.runsOn())
	if err != nil || !e.attempt.Local || len(replicas) != 1 || replicas[0].Total < 2 {
		return replicas, err
	}
	neighbours, _ := e.client.Neighbours(ctx)
	others, _ := e.readReplicas(ctx, neighbours)
	for _, other := range others {
		if other.shard == replicas[0].shard && !slices.ContainsFunc(replicas, func(r replica) bool { return r.Name == other.Name }) {
			replicas = append(replicas, other)
		}
	}
	return replicas, nil
}

// readReplicas returns the copies of the hosts that answer, and the error of one that does not.
func (e *execution) readReplicas(ctx context.Context, hosts []cluster.Host) (replicas []replica, err error) {
	if !e.table.replicated() {
		for _, host := range hosts {
			replicas = append(replicas, replica{host: host, shard: hostKey(host)})
		}
		return replicas, nil
	}
	return e.replicasOf(ctx, e.table.name, hosts)
}

// replicasOf is readReplicas for any table. A host on which that is not replicated shows as a shard of its own.
func (e *execution) replicasOf(ctx context.Context, table parser.Name, hosts []cluster.Host) (replicas []replica, err error) {
	var read []cluster.HostReplicas
	if e.shared != nil {
		read = e.shared.replicas
	} else {
		read = e.client.ReplicasVia(ctx, e.each, hosts, table)
	}
	for _, h := range read {
		switch i := slices.IndexFunc(h.Replicas, func(r cluster.Replica) bool { return r.Table == table }); {
		case h.Err != nil:
			err = h.Err
		case i < 0:
			replicas = append(replicas, replica{host: h.Host, shard: hostKey(h.Host)})
		default:
			replicas = append(replicas, replica{h.Host, h.Replicas[i].Path, h.Replicas[i]})
		}
	}
	return replicas, err
}

// taskTypes are those of the replication queue by which a statement reaches a replica.
func taskTypes(st *parser.Statement) (types []string) {
	for _, c := range st.Commands {
		switch {
		case classify.IsMutation(c):
		case c.Op == parser.OpOptimize:
			types = append(types, "MERGE_PARTS")
		case c.Partition != nil:
			types = append(types, "DROP_RANGE", "DROP_PART", "REPLACE_RANGE", "ATTACH_PART", "CLEAR_COLUMN", cluster.TaskAlterMetadata)
		default:
			types = append(types, cluster.TaskAlterMetadata)
		}
	}
	if st.Kind == parser.Truncate {
		types = append(types, "DROP_RANGE")
	}
	return types
}

// awaitReplication waits until each replica has fetched the table's log as it is now, and has run the
// tasks of these types from it. A second ALTER that met a replica before that would fail with code 517.
func (e *execution) awaitReplication(ctx context.Context, replicas []replica, types []string) error {
	if !e.table.replicated() || types == nil {
		return nil
	}
	return e.awaitLog(ctx, e.table.name, replicas, types)
}

// awaitLog is awaitReplication for any table.
func (e *execution) awaitLog(ctx context.Context, table parser.Name, replicas []replica, types []string) error {
	w := logWatch{types: types, ends: map[string]int64{}, tasks: map[string][]string{}}
	hosts, stale := hostsOf(replicas), false
	return e.watch(ctx, func() (_ bool, err error) {
		if stale {
			if replicas, err = e.replicasOf(ctx, table, hosts); err != nil {
				return false, err
			}
		}
		stale = true
		queues := cluster.ReplicationQueue(ctx, e.each, hosts, table)
		for _, q := range queues {
			if q.Err != nil {
				return false, q.Err
			}
		}
		behind := w.behind(replicas, queues)
		if behind != nil {
			e.wait(int64(len(hosts)-len(behind)), int64(len(hosts)), "waiting for %s to catch up on %s", some(behind), table)
		}
		return behind == nil, nil
	})
}

// logWatch follows the replicas through one stretch of their table's log.
type logWatch struct {
	types []string
	// ends has the last record of each shard's log when the wait began. tasks has, for each
	// host, those that it had queued once it had fetched that record. Later ones are not ours.
	ends  map[string]int64
	tasks map[string][]string
}

func (w *logWatch) behind(replicas []replica, queues []cluster.Answer[cluster.Task]) (hosts []string) {
	versions := map[string]int64{}
	for _, r := range replicas {
		if _, known := w.ends[r.shard]; !known && !r.ReadOnly {
			w.ends[r.shard] = r.LogEnd
		}
		if newest, known := versions[r.shard]; !known || r.ColumnsVersion > newest {
			versions[r.shard] = r.ColumnsVersion
		}
	}
	for i, r := range replicas {
		var queued []string
		for _, task := range queues[i].Items {
			if slices.Contains(w.types, task.Type) {
				queued = append(queued, task.Node)
			}
		}
		// An empty log and one with only the record 0 both end at 0.
		key, end := hostKey(r.host), w.ends[r.shard]
		fetched := !r.ReadOnly && (r.LogPointer > end || end == 0) && r.ColumnsVersion == versions[r.shard]
		if _, known := w.tasks[key]; fetched && !known {
			w.tasks[key] = queued
		}
		if r.Name != "" && (!fetched || slices.ContainsFunc(queued, func(node string) bool { return slices.Contains(w.tasks[key], node) })) {
			hosts = append(hosts, r.host.Address())
		}
	}
	return hosts
}

// awaitUnlisted waits, through Keeper, for the replicas that no host of the server's clusters has shown.
func (e *execution) awaitUnlisted(ctx context.Context, replicas []replica) error {
	seen := map[string][]string{}
	for _, r := range replicas {
		seen[r.shard] = append(seen[r.shard], r.Name)
	}
	for _, r := range replicas {
		listed := seen[r.shard]
		if delete(seen, r.shard); listed == nil || len(listed) >= r.Total {
			continue
		}
		err := e.poll(ctx, func() (bool, error) {
			behind, err := e.behindInKeeper(ctx, r, listed)
			if behind != nil {
				e.wait(0, 0, "waiting for the replica %s of %s, which no reachable host holds%s", some(behind), e.Step.Target,
					map[bool]string{true: "; if --skip-host names its host, this ends when Keeper notices that it is down"}[len(e.client.Options().SkipHosts) > 0])
			}
			return behind == nil, err
		})
		if err != nil {
			return fmt.Errorf("%s has a replica that only Keeper can show: %w", e.Step.Target, err)
		}
	}
	return nil
}

func (e *execution) behindInKeeper(ctx context.Context, known replica, listed []string) (behind []string, err error) {
	children := func(path string) map[string]cluster.Node {
		all, failed := e.client.Nodes(ctx, []string{path}, cluster.WithDetail)
		nodes := map[string]cluster.Node{}
		for _, node := range all[path] {
			nodes[node.Name] = node
		}
		err = cmp.Or(err, failed)
		return nodes
	}
	number := func(node cluster.Node) int64 {
		if n, err := strconv.ParseInt(node.Data, 10, 64); err == nil {
			return n
		}
		return -1
	}
	table := children(known.shard)
	for name := range children(known.shard + "/replicas") {
		if slices.Contains(listed, name) {
			continue
		}
		nodes := children(known.shard + "/replicas/" + name)
		if _, active := nodes["is_active"]; !active && len(e.client.Options().SkipHosts) > 0 {
			continue
		}
		defined := nodes["columns"].Data == table["columns"].Data
		if version, modern := nodes["metadata_version"]; modern {
			defined = number(version) >= table["metadata"].Version
		}
		mutating := slices.ContainsFunc(e.attempt.Mutations[known.shard], func(id string) bool { return number(nodes["mutation_pointer"]) < cluster.MutationNumber(id) })
		if !defined || mutating || known.LogEnd > 0 && number(nodes["log_pointer"]) <= known.LogEnd {
			behind = append(behind, name)
		}
	}
	slices.Sort(behind)
	return behind, err
}
