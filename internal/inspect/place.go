package inspect

import (
	"cmp"
	"errors"
	"slices"

	"ddlgate/estimator"
	"ddlgate/internal/cluster"
	"ddlgate/parser"
	"ddlgate/schema"
)

// placeSteps gives each step its hosts, and follows the statements on each host's own schema.
func (v *View) placeSteps() {
	for _, server := range v.servers {
		server.schema, server.databases = schema.New(), map[string]bool{}
		for _, d := range server.Tables {
			loadTable(server.schema, d, nil)
		}
		for database := range server.Engines {
			server.databases[database] = true
		}
	}
	v.reach = map[*estimator.Step][]cluster.Host{}
	var forward map[*server]schema.Snapshot
	foreseen := true
	for _, step := range v.Steps {
		forward = v.setAside(step.Statement.Rollback, forward)
		v.place(step, foreseen)
		// Nothing tells which tables these make.
		foreseen = foreseen && step.Statement.Kind != parser.Restore && step.Statement.Kind != parser.Unparsed
	}
}

// setAside remembers each host's schema where a rollback starts, and restores it where that ends.
func (v *View) setAside(rollback bool, forward map[*server]schema.Snapshot) map[*server]schema.Snapshot {
	if !rollback {
		for server, snapshot := range forward {
			server.schema.Restore(snapshot)
		}
		return nil
	}
	if forward == nil {
		forward = map[*server]schema.Snapshot{}
		for _, server := range v.servers {
			forward[server] = server.schema.Now()
		}
	}
	return forward
}

func (v *View) place(step *estimator.Step, foreseen bool) {
	step.Facts = &estimator.Facts{DatabaseShards: v.shardsOf(step), ShardCopy: v.copiers(step) != nil}
	hosts, err := v.clusterOf(step)
	switch origin, live := v.origins[step.Table.ID]; {
	case cluster.Code(err) != 0:
		v.CannotCheck("%v", err)
	case err != nil:
		step.Facts.ClusterFault = err.Error()
	case hosts != nil:
	case live && step.Table.Replicated() && spreads(step.Statement):
		hosts = v.replicasOf(origin)
	default:
		hosts = []cluster.Host{v.client.Self()}
	}
	v.reach[step], step.Facts.Layouts = hosts, v.layoutsOf(step, hosts)
	step.Facts.Unreached = v.unreached(step)
	if origin, live := v.origins[step.Table.ID]; live && step.Table.Kind == schema.MaterializedView {
		step.Facts.Inner = v.definitions[origin].Storage()
	}
	var named []parser.Name
	if foreseen {
		named = slices.Concat(step.Tables(), v.namedThroughClusters(step), lookups(step))
	}
	for _, host := range hosts {
		facts, server := &estimator.Host{Address: host.Address(), Shard: host.Shard}, v.servers[hostKey(host)]
		step.Facts.Hosts = append(step.Facts.Hosts, facts)
		step.Facts.HasReplicas = step.Facts.HasReplicas || host.Replica > 1
		if server.Err != nil {
			v.leaveOut(facts, server.Err)
			continue
		}
		if foreseen {
			facts.Table = server.schema.Now().Table(step.Target)
			facts.Missing = slices.DeleteFunc(server.lacks(step), func(name parser.Name) bool { return slices.Contains(v.rest.ToolTables, name.Table) })
			facts.Others = server.others(step, named, v.rest.ToolTables)
		}
		server.follow(step)
	}
}

// leaveOut records that a host gave no answer.
func (v *View) leaveOut(host *estimator.Host, err error) {
	host.Fault, host.Skipped = err.Error(), errors.Is(err, cluster.ErrSkipped)
	if host.Skipped {
		v.NoticeSkipped(host.Address)
	}
}

// others returns the tables that a statement names, and the target of the view that it alters. It leaves out
// what a migration tool will make, and the server's own tables, some of which appear only with their first row.
func (host *server) others(step *estimator.Step, named []parser.Name, toolTables []string) map[parser.Name]*schema.Table {
	all := map[parser.Name]*schema.Table{}
	for _, name := range named {
		if !slices.Contains(toolTables, name.Table) && name.Database != "system" && name.Database != schema.TemporaryDatabase {
			all[name] = host.schema.Now().Table(name)
		}
	}
	if target := step.Before.Table(step.Table.Target); target != nil && all[target.Name] == nil && step.Statement.Kind == parser.AlterTable {
		all[target.Name] = target
	}
	return all
}

// clusterFunctions returns the uses of cluster() and clusterAllReplicas() in an INSERT.
func clusterFunctions(step *estimator.Step) (functions []*parser.Expr) {
	st := step.Statement
	if st.Kind != parser.Insert {
		return nil
	}
	for _, source := range append([]parser.Source{{Function: st.Function}}, cmp.Or(st.Query, &parser.Query{}).Sources...) {
		if source.Function.Is("cluster", "clusterAllReplicas") && schema.Named(source.Function).Table != "" {
			functions = append(functions, source.Function)
		}
	}
	return functions
}

// namedThroughClusters returns the tables in such functions that the connected server must have too, as it is part of the cluster.
func (v *View) namedThroughClusters(step *estimator.Step) (names []parser.Name) {
	for _, function := range clusterFunctions(step) {
		over, err := v.client.Server.Expand(function.Args[0].Name)
		// A Replicated database that the run creates has no cluster yet.
		if err != nil || function.Args[0].Kind == parser.Call || step.Before.DatabaseEngine(over) != "" && v.clusters[over] == nil {
			continue
		}
		hosts, err := v.clusters.Hosts(over)
		if err != nil {
			step.Facts.ClusterFault = err.Error()
		}
		if slices.ContainsFunc(hosts, func(h cluster.Host) bool { return h.Local }) {
			names = append(names, step.Session.Resolve(schema.Named(function)))
		}
	}
	return names
}

// lacks returns what the statement needs and the host does not have, unless IF EXISTS covers it.
func (host *server) lacks(step *estimator.Step) (missing []parser.Name) {
	st := step.Statement
	var needs []parser.Name
	switch st.Kind {
	case parser.CreateTable, parser.CreateView, parser.CreateMaterializedView, parser.CreateDictionary:
		if database := step.Target.Database; !host.databases[database] && !st.Temporary {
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
		if t := host.schema.Now().Table(name); name.Table != "" && name.Database != schema.TemporaryDatabase && (t == nil || !t.Defined) {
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

func (host *server) follow(step *estimator.Step) {
	st, session := step.Statement, step.Session
	host.schema.Apply(st, &session)
	switch st.Kind {
	case parser.CreateDatabase:
		host.databases[step.Target.Database] = true
	case parser.DropDatabase:
		host.databases[step.Target.Database] = st.Rollback && host.databases[step.Target.Database]
	case parser.RenameDatabase:
		host.databases[step.Target.Database], host.databases[st.Renames[0].To.Database] = st.Rollback, true
	case parser.Attach, parser.Undrop:
		// What is detached or dropped is in no catalogue that was read.
		if t := cmp.Or(host.schema.Now().Table(step.Target), &schema.Table{}); step.Target.Table == "" {
			host.databases[step.Target.Database] = true
		} else if !t.Defined {
			loadTable(host.schema, cluster.Definition{Name: step.Target}, nil)
		}
	}
}
