package inspect

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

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
				w.Names = append(w.Names, read.Name)
			}
		}
		if step.Statement.Function != nil && step.Target.Table != "" {
			w.Names, w.Mentions = append(w.Names, step.Target), append(w.Mentions, step.Target.Table)
		}
		switch st := step.Statement; st.Kind {
		case parser.DropDatabase, parser.TruncateDatabase, parser.RenameDatabase:
			w.Names = append(w.Names, step.Target)
		case parser.AlterTable, parser.DropTable, parser.RenameTable, parser.Exchange, parser.CreateTable, parser.Insert, parser.Delete:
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
	return nil
}

// readDefinitions reads what is wanted, and then the tables that those feed or stand for.
func (v *View) readDefinitions(ctx context.Context, wanted cluster.Wanted) error {
	named := map[parser.Name]bool{}
	for _, name := range wanted.Names {
		named[name] = true
	}
	for range 3 {
		found, err := v.client.Definitions(ctx, wanted)
		if err != nil {
			return err
		}
		for _, d := range found {
			v.definitions[d.Name] = d
		}
		wanted = cluster.Wanted{}
		for _, d := range found {
			if !named[d.Name] {
				continue
			}
			if d.Engine == "Alias" {
				named[targetOf(d)] = true
			}
			for _, name := range slices.Concat(d.Dependents, []parser.Name{targetOf(d)}, sourcesOf(d)) {
				if _, known := v.definitions[name]; !known && name.Table != "" {
					wanted.Names = distinct.Append(wanted.Names, name)
				}
			}
		}
	}
	return nil
}

// targetOf returns the table that a Distributed, Buffer or Alias table or a materialized view stands for.
func targetOf(d cluster.Definition) parser.Name {
	if !slices.Contains([]string{"Distributed", "Buffer", "Alias", "MaterializedView"}, d.Engine) {
		return parser.Name{}
	}
	alone := schema.New()
	loadTable(alone, d, nil)
	return alone.Now().Table(d.Name).Target
}

// sourcesOf returns the tables that a plain view reads.
func sourcesOf(d cluster.Definition) (names []parser.Name) {
	if d.Engine != "View" {
		return nil
	}
	alone := schema.New()
	loadTable(alone, d, nil)
	return alone.Now().Table(d.Name).Sources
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
		if !loadTable(live, d, v.rest.Past) && d.SQL != "" {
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
