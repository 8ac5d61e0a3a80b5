package inspect

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/internal/distinct"
	"ddlgate/parser"
	"ddlgate/schema"
)

// wanted says which definitions the steps can be judged by.
func (v *View) wanted() cluster.Wanted {
	var w cluster.Wanted
	for _, step := range v.Steps {
		w.Names = append(w.Names, step.Tables()...)
		// What a table function stands for need not be on this server.
		for _, read := range step.Reads() {
			if read.Name != (parser.Name{}) {
				w.Names, w.Mentions = append(w.Names, read.Name), append(w.Mentions, read.Name.Table)
			}
		}
		for _, name := range lookups(step) {
			w.Names, w.Mentions = append(w.Names, name), append(w.Mentions, name.Table)
		}
		for _, function := range clusterFunctions(step) {
			w.Names = append(w.Names, step.Session.Resolve(schema.Named(function)))
		}
		if step.Effect.Mutation || slices.ContainsFunc(step.Statement.Commands, func(cmd *parser.Command) bool { return cmd.Op == parser.OpModifyOrderBy }) {
			for _, t := range step.Before.Copies(step.Target) {
				w.Names = append(w.Names, t.Name)
			}
		}
		if step.Statement.Function != nil && step.Target.Table != "" {
			w.Names, w.Mentions = append(w.Names, step.Target), append(w.Mentions, step.Target.Table)
		}
		switch st := step.Statement; st.Kind {
		case parser.DropDatabase, parser.TruncateDatabase, parser.RenameDatabase:
			w.Names = append(w.Names, step.Target)
		case parser.Select:
		default:
			if path := step.Result.KeeperPath; path != "" && st.Kind == parser.CreateTable {
				w.Mentions = append(w.Mentions, path)
			}
			for _, name := range step.Tables() {
				w.Mentions = append(w.Mentions, name.Table)
			}
		}
	}
	w.Names, w.Mentions = distinct.Of(w.Names), distinct.Of(w.Mentions)
	return w
}

// lookups returns the tables that a mutation's subqueries read.
func lookups(step *estimator.Step) (names []parser.Name) {
	for _, name := range classify.Lookups(step.Statement) {
		names = append(names, step.Session.Resolve(name))
	}
	return names
}

func (v *View) readSchema(ctx context.Context, wanted cluster.Wanted) error {
	var reads errgroup.Group
	reads.Go(func() error { return v.readDefinitions(ctx, wanted) })
	reads.Go(func() (err error) {
		v.defaults, err = v.client.TableDefaults(ctx)
		return err
	})
	reads.Go(func() error { return v.readServers(ctx, wanted.Names) })
	if err := reads.Wait(); err != nil {
		return err
	}
	v.adoptDefinitions()
	v.adoptLagging()
	return v.readInnerTables(ctx)
}

// readDefinitions reads what is wanted, and then every table that rows reach from those, or come from.
func (v *View) readDefinitions(ctx context.Context, wanted cluster.Wanted) error {
	// linked has the names that are on the way of such rows, and followed those of them whose definition has been looked at.
	linked, followed := map[parser.Name]bool{}, map[parser.Name]bool{}
	behind := map[parser.Name][]parser.Name{}
	for len(wanted.Names) > 0 {
		for _, name := range wanted.Names {
			linked[name] = true
		}
		found, err := v.client.Definitions(ctx, wanted)
		if err != nil {
			return err
		}
		for _, d := range found {
			if _, known := v.definitions[d.Name]; !known {
				v.definitions[d.Name], behind[d.Name] = d, behindOf(d)
			}
		}
		wanted = v.follow(linked, followed, behind)
	}
	return nil
}

// follow extends linked through the definitions that are read, and returns what has yet to be read.
func (v *View) follow(linked, followed map[parser.Name]bool, behind map[parser.Name][]parser.Name) (wanted cluster.Wanted) {
	isLinked := func(name parser.Name) bool { return linked[name] }
	for count := -1; count < len(followed); {
		count = len(followed)
		for name, d := range v.definitions {
			writes := slices.Contains([]string{"MaterializedView", "Distributed", "View", "Dictionary"}, d.Engine) && slices.ContainsFunc(behind[name], isLinked)
			if followed[name] || !linked[name] && !writes {
				continue
			}
			if !linked[name] && d.Engine != "MaterializedView" {
				// A view may write through it, or look rows up in it.
				wanted.Names, wanted.Mentions = append(wanted.Names, name), append(wanted.Mentions, name.Table)
			}
			linked[name], followed[name] = true, true
			for _, next := range slices.Concat(d.Dependents, behind[name]) {
				if _, known := v.definitions[next]; !known && !linked[next] {
					wanted.Names = append(wanted.Names, next)
				}
				linked[next] = true
			}
		}
	}
	return wanted
}

// behindOf returns the tables that a view reads or writes to, or that a table stands for. For a Merge table that is its database.
func behindOf(d cluster.Definition) (names []parser.Name) {
	if !slices.Contains([]string{"Distributed", "Buffer", "Alias", "MaterializedView", "View", "Merge", "Dictionary"}, d.Engine) {
		return nil
	}
	alone := schema.New()
	loadTable(alone, d, nil)
	if t := alone.Now().Table(d.Name); (t.Fed() || t.Kind == schema.Dictionary) && len(t.Sources) > 0 {
		names = append(names, t.Sources[0])
	}
	for _, read := range alone.Now().Reads(&parser.Query{Sources: []parser.Source{{Table: d.Name}}}, schema.Session{}) {
		if read.Name != d.Name && read.Name != (parser.Name{}) {
			names = append(names, read.Name)
		}
	}
	return names
}

// adoptDefinitions takes from other hosts the tables that the connected server lacks: it need not be in the cluster.
func (v *View) adoptDefinitions() {
	for _, step := range v.Steps {
		if _, known := v.definitions[step.Target]; known || step.Statement.Definition != nil {
			continue
		}
		hosts, _ := v.clusterOf(step)
		for _, host := range slices.Backward(hosts) {
			tables := cmp.Or(v.servers[hostKey(host)], &server{}).Tables
			if at := slices.IndexFunc(tables, func(d cluster.Definition) bool { return d.Name == step.Target }); at >= 0 {
				v.definitions[step.Target] = tables[at]
			}
		}
	}
}

// adoptLagging takes a table's definition from another host where a statement has more to do there, as when a shard has been taken back from a conversion.
func (v *View) adoptLagging() {
	for _, step := range v.Steps {
		own, known := v.definitions[step.Target]
		if !known || !step.Effect.Metadata {
			continue
		}
		hosts, _ := v.clusterOf(step)
		for _, host := range hosts {
			theirs := cmp.Or(v.servers[hostKey(host)], &server{}).Table(step.Target)
			if theirs != nil && theirs.SQL != own.SQL && mutationsOn(*theirs, step) > mutationsOn(own, step) {
				own.SQL = theirs.SQL
				v.definitions[step.Target] = own
				v.Notice("%s is judged as %s defines it, since a statement has more to do there than on the connected host", step.Target, host.Address())
			}
		}
	}
}

// mutationsOn counts the commands of a step that would start a mutation of a table.
func mutationsOn(d cluster.Definition, step *estimator.Step) (count int) {
	alone := schema.New()
	if !loadTable(alone, d, nil) {
		return 0
	}
	replayed := estimator.Replay(alone, &parser.File{Statements: []*parser.Statement{step.Statement}}, step.Session).Steps[0]
	for _, change := range replayed.Effect.Changes {
		// A column that the host lacks is schema-mismatch's to report.
		if c := change.Command; change.Mutation && (c.Op != parser.OpModifyColumn || replayed.Table.Column(c.Name) != nil) {
			count++
		}
	}
	return count
}

// loadTable adds a server's table. One whose definition cannot be read exists all the same, with nothing known of it.
func loadTable(into *schema.Schema, d cluster.Definition, past *schema.Schema) bool {
	if into.Load(d.Name, d.SQL, past) == nil {
		return true
	}
	_ = into.Load(d.Name, "CREATE TABLE t AS `no such table`", past) // a constant that parses
	return false
}

func (v *View) liveSchema() *schema.Schema {
	live := schema.New()
	for database, engine := range v.servers[ownKey].Engines {
		_ = live.Load(parser.Name{Database: database}, "CREATE DATABASE d ENGINE = "+parser.QuoteName(engine), nil) // it parses for any name
	}
	v.origins = map[int]parser.Name{}
	for name, d := range v.definitions {
		if !loadTable(live, v.withInnerTarget(d), v.rest.Past) && d.SQL != "" {
			v.Notice("the server's definition of %s cannot be read, so its columns and keys are unknown", name)
		}
		t := live.Now().Table(name)
		v.origins[t.ID] = name
		inherited := slices.DeleteFunc(slices.Clone(v.defaults), func(setting parser.Setting) bool { return t.Setting(setting.Name) != "" })
		if t.MergeTree() && len(inherited) > 0 {
			command := &parser.Command{Op: parser.OpModifySetting, Settings: inherited}
			live.Apply(&parser.Statement{Kind: parser.AlterTable, Target: name, Commands: []*parser.Command{command}}, &schema.Session{})
		}
	}
	return live
}
