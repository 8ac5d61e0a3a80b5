package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"ddlgate/estimator"
	"ddlgate/internal/cluster"
	"ddlgate/parser"
	"ddlgate/schema"
)

// survey is one look at the servers, with the pending statements replayed on what it found.
type survey struct {
	*liveRun
	pending []pendingFile
	// past is the schema that the files no longer pending give. It tells how each table was created.
	past *schema.Schema

	clusters    cluster.Clusters
	definitions map[parser.Name]cluster.Definition
	defaults    []parser.Setting
	// servers holds each host that was read, by its key.
	servers map[string]*server
	// origins gives the name on the servers of each table that the run found there, by its id.
	origins map[int]parser.Name

	scripts map[*history][]*estimator.Script
	steps   []*estimator.Step
	// reach lists the hosts of each step, in the order of its Facts.
	reach map[*estimator.Step][]cluster.Host

	notices []string
	// unchecked says what could not be read, where that keeps the run from being approved.
	unchecked []string
}

// survey reads the schema and replays the pending statements on it. It reads no parts.
func (l *liveRun) survey(ctx context.Context) (*survey, error) {
	s := &survey{liveRun: l, definitions: map[parser.Name]cluster.Definition{}, servers: map[string]*server{}}
	s.notices, s.unchecked = slices.Clone(l.notices), slices.Clone(l.unchecked)
	s.pending, s.past = l.splitInput()
	// A first replay, on no schema, tells which names the statements mean.
	s.replay(schema.New(), nil)
	if len(s.steps) == 0 {
		return s, nil
	}
	if err := s.readSchema(ctx); err != nil {
		return nil, err
	}
	s.replay(s.liveSchema(), nil)
	s.placeSteps()
	if l.divide == nil {
		return s, nil
	}
	divided, err := s.divisions(ctx)
	if len(divided) > 0 {
		s.replay(s.liveSchema(), divided)
		s.placeSteps()
	}
	return s, err
}

func (s *survey) notice(format string, args ...any) {
	s.notices = appendNew(s.notices, fmt.Sprintf(format, args...))
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// tablesOf lists the tables that a step names.
func tablesOf(step *estimator.Step) []parser.Name {
	st := step.Statement
	names := append([]parser.Name{st.Target}, st.Others...)
	for _, pair := range st.Renames {
		names = append(names, pair.From, pair.To)
	}
	if d := st.Definition; d != nil {
		names = append(names, d.As, d.To, step.Result.Target)
	}
	queries := []*parser.Query{st.Query}
	for _, cmd := range st.Commands {
		names, queries = append(names, cmd.Table), append(queries, cmd.Query)
	}
	for _, query := range queries {
		if query != nil && st.Kind != parser.Select {
			names = append(names, query.Tables...)
		}
	}
	names = slices.DeleteFunc(names, func(name parser.Name) bool { return name.Table == "" })
	for i, name := range names {
		names[i] = step.Session.Resolve(name)
	}
	return names
}

// wanted says which definitions the steps can be judged by.
func (s *survey) wanted() cluster.Wanted {
	var w cluster.Wanted
	for _, step := range s.steps {
		for _, name := range tablesOf(step) {
			w.Names = appendNew(w.Names, name)
		}
		switch st := step.Statement; st.Kind {
		case parser.DropDatabase, parser.TruncateDatabase, parser.RenameDatabase:
			w.Names = appendNew(w.Names, step.Target)
		case parser.AlterTable, parser.DropTable, parser.RenameTable, parser.Exchange, parser.CreateTable:
			if path := step.Result.KeeperPath; path != "" && st.Kind == parser.CreateTable {
				w.Mentions = appendNew(w.Mentions, path)
			}
			for _, name := range tablesOf(step) {
				w.Mentions = appendNew(w.Mentions, name.Table)
			}
		}
	}
	return w
}

func (s *survey) readSchema(ctx context.Context) error {
	wanted := s.wanted()
	var reads errgroup.Group
	reads.Go(func() error { return s.readDefinitions(ctx, wanted) })
	reads.Go(func() (err error) {
		s.defaults, err = s.client.TableDefaults(ctx)
		return err
	})
	reads.Go(func() error { return s.readServers(ctx, wanted.Names) })
	if err := reads.Wait(); err != nil {
		return err
	}
	s.adoptDefinitions()
	return s.readPeers(ctx, wanted.Names)
}

// readDefinitions reads what is wanted, and then the tables that those feed or stand for.
func (s *survey) readDefinitions(ctx context.Context, wanted cluster.Wanted) error {
	named := wanted.Names
	for range 2 {
		found, err := s.client.Definitions(ctx, wanted)
		if err != nil {
			return err
		}
		for _, d := range found {
			s.definitions[d.Name] = d
		}
		wanted = cluster.Wanted{}
		for _, d := range found {
			if !slices.Contains(named, d.Name) {
				continue
			}
			for _, name := range append(slices.Clip(d.Dependents), targetOf(d)) {
				if _, known := s.definitions[name]; !known && name.Table != "" {
					wanted.Names = appendNew(wanted.Names, name)
				}
			}
		}
	}
	return nil
}

// targetOf returns the table that a Distributed table or a materialized view stands for.
func targetOf(d cluster.Definition) parser.Name {
	if !strings.Contains(d.SQL, "Distributed(") && !strings.Contains(d.SQL, "MATERIALIZED VIEW") {
		return parser.Name{}
	}
	alone := schema.New()
	loadTable(alone, d, nil)
	return alone.Now().Table(d.Name).Target
}

// adoptDefinitions takes from other hosts the tables that the connected server lacks: it need not be in the cluster.
func (s *survey) adoptDefinitions() {
	for _, step := range s.steps {
		hosts, _ := s.clusterOf(step)
		for _, host := range hosts {
			for _, d := range cmp.Or(s.servers[hostKey(host)], &server{}).Tables {
				_, known := s.definitions[d.Name]
				if !known && d.Name == step.Target && step.Statement.Definition == nil {
					s.definitions[d.Name] = d
				}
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

func (s *survey) liveSchema() *schema.Schema {
	live := schema.New()
	for database, engine := range s.servers[ownKey].Engines {
		_ = live.Load(parser.Name{Database: database}, "CREATE DATABASE d ENGINE = "+parser.QuoteName(engine), nil) // it parses for any name
	}
	s.origins = map[int]parser.Name{}
	for name, d := range s.definitions {
		if !loadTable(live, d, s.past) && d.SQL != "" {
			s.notice("the server's definition of %s cannot be read, so its columns and keys are unknown", name)
		}
		t := live.Now().Table(name)
		s.origins[t.ID] = name
		inherited := slices.DeleteFunc(slices.Clone(s.defaults), func(setting parser.Setting) bool { return t.Setting(setting.Name) != "" })
		if t.MergeTree() && len(inherited) > 0 {
			command := &parser.Command{Op: parser.OpModifySetting, Settings: inherited}
			live.Apply(&parser.Statement{Kind: parser.AlterTable, Target: name, Commands: []*parser.Command{command}}, &schema.Session{})
		}
	}
	return live
}
