package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"ddlgate/estimator"
	"ddlgate/internal/cluster"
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
func (s *survey) readServers(ctx context.Context, names []parser.Name) error {
	own := make(chan []cluster.Catalogue, 1)
	go func() { own <- s.client.Catalogues(ctx, []cluster.Host{s.client.Self()}, names) }()
	var err error
	if slices.ContainsFunc(s.steps, func(step *estimator.Step) bool { return step.Statement.Cluster != "" }) {
		if s.clusters, err = s.client.Clusters(ctx); err == nil {
			s.addServers(ctx, s.clusterHosts(), names)
		}
	}
	self := (<-own)[0]
	if s.servers[ownKey] = (&server{Catalogue: self}); self.Err != nil {
		return fmt.Errorf("cannot read the tables of %w", self.Err)
	}
	return err
}

func (s *survey) clusterHosts() (all []cluster.Host) {
	for _, step := range s.steps {
		hosts, _ := s.clusterOf(step)
		for _, host := range hosts {
			all = appendNew(all, host)
		}
	}
	return all
}

// addServers reads the hosts that have not been read.
func (s *survey) addServers(ctx context.Context, hosts []cluster.Host, names []parser.Name) {
	var fresh []cluster.Host
	for _, host := range hosts {
		if key := hostKey(host); key != ownKey && s.servers[key] == nil {
			s.servers[key], fresh = &server{}, append(fresh, host)
		}
	}
	for _, catalogue := range s.client.Catalogues(ctx, fresh, names) {
		s.servers[hostKey(catalogue.Host)].Catalogue = catalogue
	}
}

// sharedCluster lists the servers of a service whose databases and tables are on shared storage.
const sharedCluster = "default"

// clusterOf returns the hosts that a statement is sent to, or none if it stays on the connected server.
func (s *survey) clusterOf(step *estimator.Step) ([]cluster.Host, error) {
	engine := ""
	if step.InReplicatedDatabase() {
		engine = step.Before.DatabaseEngine(step.Target.Database)
	}
	switch name := step.Statement.Cluster; {
	case engine == "Replicated" && s.clusters[step.Target.Database] != nil && (name != "" || !staysInShard(step.Statement)):
		return s.clusters[step.Target.Database], nil
	case engine == "Shared":
		return s.clusters[sharedCluster], nil
	case name == "", name == step.Target.Database && engine != "":
		// A Replicated database that the run creates has no cluster yet.
		return nil, nil
	}
	name, err := s.client.Server.Expand(step.Statement.Cluster)
	if err != nil {
		return nil, err
	}
	return s.clusters.Hosts(name)
}

// staysInShard reports whether a Replicated database leaves the statement to the table's own replication.
func staysInShard(st *parser.Statement) bool {
	onParts := func(cmd *parser.Command) bool {
		return slices.Contains([]parser.Op{parser.OpDropPartition, parser.OpDetachPartition, parser.OpAttachPartition, parser.OpFetchPartition}, cmd.Op)
	}
	return st.Kind == parser.Insert || st.Kind == parser.Optimize || slices.ContainsFunc(st.Commands, onParts)
}

// spreads reports whether a replicated table carries the statement to its other replicas.
func spreads(st *parser.Statement) bool {
	return len(st.Commands) > 0 || st.Kind == parser.Truncate || st.Kind == parser.Insert && st.Query != nil
}

// readPeers reads the hosts that statements reach without ON CLUSTER: those of a
// Replicated database, and the other replicas of a replicated table.
func (s *survey) readPeers(ctx context.Context, names []parser.Name) (err error) {
	s.replay(s.liveSchema(), nil)
	var replicated []parser.Name
	needed := false
	for _, step := range s.steps {
		if origin, live := s.origins[step.Table.ID]; live && step.Statement.Cluster == "" && step.Table.Replicated() && spreads(step.Statement) {
			replicated = appendNew(replicated, origin)
		}
		needed = needed || step.InReplicatedDatabase() || replicated != nil
	}
	if !needed {
		return nil
	}
	if s.clusters == nil {
		if s.clusters, err = s.client.Clusters(ctx); err != nil {
			return err
		}
	}
	s.addServers(ctx, s.clusterHosts(), names)
	if replicated != nil {
		s.addServers(ctx, s.neighbours(), names)
		s.readReplicas(ctx, replicated)
	}
	return nil
}

// neighbours returns the hosts of the clusters that the connected server is in, or of all if it is not known to be in any.
func (s *survey) neighbours() []cluster.Host {
	var near, all []cluster.Host
	for _, name := range slices.Sorted(maps.Keys(s.clusters)) {
		hosts := s.clusters[name]
		if all = append(all, hosts...); slices.ContainsFunc(hosts, func(h cluster.Host) bool { return h.Local }) {
			near = append(near, hosts...)
		}
	}
	if near == nil {
		return all
	}
	return near
}

// answering returns the hosts that have answered so far, in a steady order.
func (s *survey) answering() []cluster.Host {
	var hosts []cluster.Host
	for _, key := range slices.Sorted(maps.Keys(s.servers)) {
		if server := s.servers[key]; server.Err == nil {
			hosts = append(hosts, server.Host)
		}
	}
	return hosts
}

func (s *survey) readReplicas(ctx context.Context, tables []parser.Name) {
	for _, result := range s.client.Replicas(ctx, s.answering(), tables...) {
		server := s.servers[hostKey(result.Host)]
		if server.Err = result.Err; server.replicas == nil {
			server.replicas = map[parser.Name]cluster.Replica{}
		}
		for _, replica := range result.Replicas {
			server.replicas[replica.Table] = replica
		}
	}
}

// replicasOf returns the connected server and the other hosts that have its replica's Keeper path.
// Where some replica was not found, each host that did not answer may be it.
func (s *survey) replicasOf(name parser.Name) []cluster.Host {
	hosts := []cluster.Host{s.client.Self()}
	own, ok := s.servers[ownKey].replicas[name]
	if !ok {
		return hosts
	}
	var silent, silentNear []cluster.Host
	seen := []string{own.Name}
	for _, key := range slices.Sorted(maps.Keys(s.servers)) {
		server := s.servers[key]
		host := server.Host
		host.Shard = 1
		switch replica := server.replicas[name]; {
		case server.Err != nil && s.sharesShard(server.Host):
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
		s.notice("%d of the %d replicas of %s are in no cluster of this server, and were not read", absent, own.Total, name)
	}
	return hosts
}

// otherShardsOf names a cluster of the connected server that has the table under another Keeper path too, or "".
func (s *survey) otherShardsOf(name parser.Name) string {
	own := s.servers[ownKey].replicas[name]
	elsewhere := func(host cluster.Host) bool {
		path := cmp.Or(s.servers[hostKey(host)], &server{}).replicas[name].Path
		return own.Path != "" && path != "" && path != own.Path
	}
	usual, _ := s.client.Server.Expand("{cluster}")
	for _, candidate := range append([]string{usual}, slices.Sorted(maps.Keys(s.clusters))...) {
		if hosts := s.clusters[candidate]; slices.ContainsFunc(hosts, func(h cluster.Host) bool { return h.Local }) && slices.ContainsFunc(hosts, elsewhere) {
			return candidate
		}
	}
	return ""
}

func (s *survey) sharesShard(host cluster.Host) bool {
	return slices.ContainsFunc(s.clusters[host.Cluster], func(h cluster.Host) bool { return h.Local && h.Shard == host.Shard })
}

// placeSteps gives each step its hosts, and follows the statements on each host's own schema.
func (s *survey) placeSteps() {
	for _, server := range s.servers {
		server.schema, server.databases = schema.New(), map[string]bool{}
		for _, d := range server.Tables {
			loadTable(server.schema, d, nil)
		}
		for database := range server.Engines {
			server.databases[database] = true
		}
	}
	s.reach = map[*estimator.Step][]cluster.Host{}
	var forward map[*server]schema.Snapshot
	foreseen := true
	for _, step := range s.steps {
		forward = s.setAside(step.Statement.Rollback, forward)
		s.place(step, foreseen)
		// Nothing tells which tables these make.
		foreseen = foreseen && step.Statement.Kind != parser.Restore && step.Statement.Kind != parser.Unparsed
	}
}

// setAside remembers each host's schema where a rollback starts, and restores it where that ends.
func (s *survey) setAside(rollback bool, forward map[*server]schema.Snapshot) map[*server]schema.Snapshot {
	if !rollback {
		for server, snapshot := range forward {
			server.schema.Restore(snapshot)
		}
		return nil
	}
	if forward == nil {
		forward = map[*server]schema.Snapshot{}
		for _, server := range s.servers {
			forward[server] = server.schema.Now()
		}
	}
	return forward
}

func (s *survey) place(step *estimator.Step, foreseen bool) {
	step.Facts = &estimator.Facts{}
	hosts, err := s.clusterOf(step)
	switch origin, live := s.origins[step.Table.ID]; {
	case cluster.Code(err) != 0:
		s.unchecked = appendNew(s.unchecked, err.Error())
	case err != nil:
		step.Facts.ClusterFault = err.Error()
	case hosts != nil:
	case live && step.Table.Replicated() && spreads(step.Statement):
		hosts, step.Facts.Unreached = s.replicasOf(origin), s.otherShardsOf(origin)
	default:
		hosts = []cluster.Host{s.client.Self()}
	}
	s.reach[step] = hosts
	for _, host := range hosts {
		facts, server := &estimator.Host{Address: host.Address(), Shard: host.Shard}, s.servers[hostKey(host)]
		step.Facts.Hosts = append(step.Facts.Hosts, facts)
		step.Facts.HasReplicas = step.Facts.HasReplicas || host.Replica > 1
		if server.Err != nil {
			s.leaveOut(facts, server.Err)
			continue
		}
		if foreseen {
			facts.Table = server.schema.Now().Table(step.Target)
			facts.Missing = slices.DeleteFunc(server.lacks(step), func(name parser.Name) bool { return slices.Contains(s.toolTables, name.Table) })
		}
		server.follow(step)
	}
}

// leaveOut records that a host gave no answer.
func (s *survey) leaveOut(host *estimator.Host, err error) {
	host.Fault, host.Skipped = err.Error(), errors.Is(err, cluster.ErrSkipped)
	if host.Skipped {
		s.notice("%s was left out by --skip-host: it is neither checked nor counted", host.Address)
	}
}

// lacks returns what the statement needs and the host does not have, unless IF EXISTS covers it.
func (v *server) lacks(step *estimator.Step) (missing []parser.Name) {
	st := step.Statement
	var needs []parser.Name
	switch st.Kind {
	case parser.CreateTable, parser.CreateView, parser.CreateMaterializedView, parser.CreateDictionary:
		if database := step.Target.Database; !v.databases[database] && !st.Temporary {
			return []parser.Name{{Database: database}}
		}
	case parser.AlterTable, parser.CreateIndex, parser.DropIndex, parser.Delete, parser.Update, parser.Optimize, parser.Insert:
		needs = []parser.Name{st.Target}
	case parser.DropTable, parser.DropView, parser.Truncate:
		if !st.Guard.Present && !st.Temporary {
			needs = append([]parser.Name{st.Target}, st.Others...)
		}
	case parser.RenameTable, parser.Exchange:
		needs = renameNeeds(st)
	}
	for _, name := range needs {
		name = step.Session.Resolve(name)
		if t := v.schema.Now().Table(name); name.Table != "" && (t == nil || !t.Defined) {
			missing = append(missing, name)
		}
	}
	return missing
}

// renameNeeds leaves out the names that an earlier pair of the same statement makes.
func renameNeeds(st *parser.Statement) (needs []parser.Name) {
	var made []parser.Name
	for _, pair := range st.Renames {
		if !st.Guard.Present && !slices.ContainsFunc(made, func(name parser.Name) bool { return schema.SameName(name, pair.From) }) {
			needs = append(needs, pair.From)
		}
		if made = append(made, pair.To); st.Kind == parser.Exchange {
			needs = append(needs, pair.To)
		}
	}
	return needs
}

func (v *server) follow(step *estimator.Step) {
	st, session := step.Statement, step.Session
	v.schema.Apply(st, &session)
	switch st.Kind {
	case parser.CreateDatabase:
		v.databases[step.Target.Database] = true
	case parser.DropDatabase:
		v.databases[step.Target.Database] = st.Rollback && v.databases[step.Target.Database]
	case parser.RenameDatabase:
		v.databases[step.Target.Database], v.databases[st.Renames[0].To.Database] = st.Rollback, true
	case parser.Attach, parser.Undrop:
		// What is detached or dropped is in no catalogue that was read.
		if t := cmp.Or(v.schema.Now().Table(step.Target), &schema.Table{}); step.Target.Table == "" {
			v.databases[step.Target.Database] = true
		} else if !t.Defined {
			loadTable(v.schema, cluster.Definition{Name: step.Target}, nil)
		}
	}
}
