package inspect

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/internal/distinct"
	"ddlgate/parser"
	"ddlgate/schema"
)

// server is one host, with what it has of the tables that the run names.
type server struct {
	cluster.Catalogue
	// replicas is read only where a statement has to find its table's other replicas.
	replicas map[parser.Name]cluster.Replica
	// storage and mutations are read only where a statement needs them.
	storage   *estimator.Server
	mutations []cluster.Mutation

	// schema and databases follow the run's statements, as far as those reach this host.
	schema    *schema.Schema
	databases map[string]bool
}

// ownKey is the key of the server at the client's address.
const ownKey = ""

// hostKey is the same for one server, whichever cluster lists it.
func hostKey(host cluster.Host) string {
	if host.Local {
		return ownKey
	}
	return host.Address()
}

// readServers reads the catalogue of the connected server, and of each host that a statement is sent to.
func (v *View) readServers(ctx context.Context, names []parser.Name) error {
	own := make(chan []cluster.Catalogue, 1)
	go func() { own <- v.client.Catalogues(ctx, []cluster.Host{v.client.Self()}, names) }()
	var err error
	if slices.ContainsFunc(v.Steps, func(step *estimator.Step) bool { return step.Cluster() != "" || clusterFunctions(step) != nil }) {
		if v.clusters, err = v.client.Clusters(ctx); err == nil {
			v.addServers(ctx, v.clusterHosts(), names)
		}
	}
	self := (<-own)[0]
	if v.servers[ownKey] = (&server{Catalogue: self}); self.Err != nil {
		return fmt.Errorf("cannot read the tables of %w", self.Err)
	}
	return err
}

func (v *View) clusterHosts() (all []cluster.Host) {
	for _, step := range v.Steps {
		hosts, _ := v.clusterOf(step)
		for _, host := range hosts {
			all = distinct.Append(all, host)
		}
	}
	return all
}

// addServers reads the hosts that have not been read.
func (v *View) addServers(ctx context.Context, hosts []cluster.Host, names []parser.Name) {
	var fresh []cluster.Host
	for _, host := range hosts {
		if key := hostKey(host); key != ownKey && v.servers[key] == nil {
			v.servers[key], fresh = &server{}, append(fresh, host)
		}
	}
	for _, catalogue := range v.client.Catalogues(ctx, fresh, names) {
		v.servers[hostKey(catalogue.Host)].Catalogue = catalogue
	}
}

// sharedCluster lists the servers of a service whose databases and tables are on shared storage.
const sharedCluster = "default"

// clusterOf returns the hosts that a statement is sent to, or none if it stays on the connected server.
func (v *View) clusterOf(step *estimator.Step) ([]cluster.Host, error) {
	database := step.Target.Database
	switch log := classify.RouteOf(step.Statement, step.Before, step.Session, v.shardsOf(step)).Log; {
	case step.ShardCopy() != "":
		return v.copiers(step), nil
	case step.InReplicatedDatabase() && step.Before.DatabaseEngine(database) == "Shared":
		return v.clusters[sharedCluster], nil
	case log == classify.DatabaseLog:
		// A Replicated database that the run creates has no cluster yet.
		return v.clusters[database], nil
	case log == classify.NoLog:
		return nil, nil
	}
	name, err := v.client.Server.Expand(cmp.Or(step.Session.EachHost, step.Statement.Cluster))
	if err != nil {
		return nil, err
	}
	return v.clusters.Hosts(name)
}

// copiers returns the hosts of a copy that each shard makes of its own rows, if the connected server is one of them.
func (v *View) copiers(step *estimator.Step) []cluster.Host {
	name, err := v.client.Server.Expand(step.ShardCopy())
	if err != nil || !slices.ContainsFunc(v.clusters[name], func(h cluster.Host) bool { return h.Local }) {
		return nil
	}
	return v.clusters[name]
}

// shardsOf counts those of the step's Replicated database, as far as the server knows it.
func (v *View) shardsOf(step *estimator.Step) (shards int) {
	if step.InReplicatedDatabase() {
		for _, host := range v.clusters[step.Target.Database] {
			shards = max(shards, host.Shard)
		}
	}
	return shards
}

// spreads reports whether a replicated table carries the statement to its other replicas.
func spreads(st *parser.Statement) bool {
	return classify.ChangesTable(st) || st.Kind == parser.Insert && st.Query != nil
}

// readPeers reads the hosts that statements reach without ON CLUSTER: those of a
// Replicated database, and the other replicas of a replicated table.
func (v *View) readPeers(ctx context.Context, names []parser.Name) (err error) {
	var replicated []parser.Name
	needed := false
	for _, step := range v.Steps {
		tables := step.Sources()
		if spreads(step.Statement) {
			tables = append(tables, step.Table)
		}
		for _, t := range tables {
			if origin, live := v.origins[t.ID]; live && step.Route().Log != classify.ClusterQueue && step.Route().Log != classify.EachHost && t.Replicated() {
				replicated = distinct.Append(replicated, origin)
			}
		}
		needed = needed || step.InReplicatedDatabase() || replicated != nil
	}
	if !needed {
		return nil
	}
	if v.clusters == nil {
		if v.clusters, err = v.client.Clusters(ctx); err != nil {
			return err
		}
	}
	v.addServers(ctx, v.clusterHosts(), names)
	if replicated != nil {
		v.addServers(ctx, v.neighbours(), names)
		v.readReplicas(ctx, replicated)
	}
	return nil
}

// neighbours returns the hosts of the clusters that the connected server is in, or of all if it is not known to be in any.
func (v *View) neighbours() []cluster.Host {
	if near := v.client.Server.Neighbours(v.clusters); near != nil {
		return near
	}
	return slices.Concat(slices.Collect(maps.Values(v.clusters))...)
}

// answering returns the hosts that have answered so far, in a steady order.
func (v *View) answering() []cluster.Host {
	var hosts []cluster.Host
	for _, key := range slices.Sorted(maps.Keys(v.servers)) {
		if server := v.servers[key]; server.Err == nil {
			hosts = append(hosts, server.Host)
		}
	}
	return hosts
}

func (v *View) readReplicas(ctx context.Context, tables []parser.Name) {
	for _, result := range v.client.Replicas(ctx, v.answering(), tables...) {
		server := v.servers[hostKey(result.Host)]
		server.Err = result.Err
		for _, replica := range result.Replicas {
			server.keepReplica(replica)
		}
	}
}

func (host *server) keepReplica(replica cluster.Replica) {
	if host.replicas == nil {
		host.replicas = map[parser.Name]cluster.Replica{}
	}
	host.replicas[replica.Table] = replica
}

// replicasOf returns the connected server and the other hosts that have its replica's Keeper path.
// Where some replica was not found, each host that did not answer may be it.
func (v *View) replicasOf(name parser.Name) []cluster.Host {
	hosts := []cluster.Host{v.client.Self()}
	own, ok := v.servers[ownKey].replicas[name]
	if !ok {
		return hosts
	}
	var silent, silentNear []cluster.Host
	seen := []string{own.Name}
	for _, key := range slices.Sorted(maps.Keys(v.servers)) {
		server := v.servers[key]
		host := server.Host
		host.Shard = 1
		switch replica := server.replicas[name]; {
		case server.Err != nil && v.clusters.SharesShard(server.Host):
			silentNear = append(silentNear, host)
		case server.Err != nil:
			silent = append(silent, host)
		case replica.Path == own.Path && !slices.Contains(seen, replica.Name):
			hosts, seen = append(hosts, host), append(seen, replica.Name)
		}
	}
	switch absent := own.Total - len(hosts); {
	case absent <= 0:
	case silentNear != nil:
		return append(hosts, silentNear...)
	case silent != nil:
		return append(hosts, silent...)
	default:
		v.Notice("%d of the %d replicas of %s are in no cluster of this server, and were not read", absent, own.Total, name)
	}
	return hosts
}
