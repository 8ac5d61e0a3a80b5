// Package estimator says what a statement does, what its predicate bounds, and how much it writes.
//
// Whether a statement is a mutation, which columns it writes and whether it
// holds the DDL queue is decided here, once, in its [Effect].
package estimator

import (
	"slices"
	"strings"

	"ddlgate/internal/classify"
	"ddlgate/parser"
	"ddlgate/schema"
)

// Script is a file's statements, each in the state that the earlier ones left.
type Script struct {
	File  *parser.File
	Steps []*Step
}

// Step is one statement with all that is known about it.
type Step struct {
	File      *parser.File
	Statement *parser.Statement
	// Session holds the file's earlier USE and SET, without the statement's own SETTINGS.
	Session schema.Session
	// Target is the statement's, with the session's database filled in. Where that is an Alias which passes the statement on, it is the table behind it.
	Target parser.Name
	// Table is the target before the statement, and Result the target after it. Neither is nil:
	// where there is no such table, or it is unknown, its Defined is false.
	Table, Result *schema.Table
	// Before and After are the whole schema around the statement.
	Before, After schema.Snapshot
	Effect        Effect
	// Facts is nil without a server.
	Facts *Facts
	// Estimate is nil without a server, and where no data changes.
	Estimate *Estimate
	// Rehearsal is nil without a scratch server, and on a step that replaces another.
	Rehearsal *Rehearsal
	// Replaces is the statement as it was written, where this is one of several steps that run in its place.
	Replaces *Step
	// Name tells apart the steps that replace one statement. One that is limited to a partition ends in a colon and its id.
	Name string

	// newTables has the ids of those for which [Step.New] holds.
	newTables []int
	overlaid  []Count
	movesBusy bool
	uncopied  Count
}

// Written returns the step that stands in the user's file: the one that s replaces, or else s.
func (s *Step) Written() *Step {
	if s.Replaces != nil {
		return s.Replaces
	}
	return s
}

// Partition returns the id of the one to which the step is limited, or "".
func (s *Step) Partition() string {
	_, id, _ := strings.Cut(s.Name, ":")
	return id
}

// Tables lists those that the statement names, with the session's database filled in.
func (s *Step) Tables() []parser.Name {
	st := s.Statement
	names := append([]parser.Name{st.Target}, st.Others...)
	for _, pair := range st.Renames {
		names = append(names, pair.From, pair.To)
	}
	if d := st.Definition; d != nil {
		names = append(names, d.As, d.To, s.Result.Target)
	}
	queries := []*parser.Query{st.Query}
	for _, cmd := range st.Commands {
		names, queries = append(names, cmd.Table), append(queries, cmd.Query)
	}
	for _, query := range queries {
		if query != nil && (st.Kind != parser.Select || s.Checks()) {
			names = append(names, query.Tables...)
		}
	}
	names = slices.DeleteFunc(names, func(name parser.Name) bool { return name.Table == "" })
	for i, name := range names {
		names[i] = s.Session.Resolve(name)
	}
	return names
}

// Checks reports whether the statement is a SELECT that is there to stop the run.
func (s *Step) Checks() bool {
	return s.Statement.Kind == parser.Select && s.Statement.Query != nil && strings.Contains(s.Statement.Query.Text, "throwIf")
}

// Replay applies a file to the schema, statement by statement.
// Rollbacks are judged in the state that they would meet, and then undone.
func Replay(s *schema.Schema, file *parser.File, session schema.Session) *Script {
	script := &Script{File: file, Steps: make([]*Step, 0, len(file.Statements))}
	var forward *schema.Snapshot
	var forwardSession schema.Session
	for i, st := range file.Statements {
		aside := st.Rollback || st.Alternative
		if aside && forward == nil {
			now := s.Now()
			forward, forwardSession = &now, session
		}
		script.Steps = append(script.Steps, replay(s, file, st, &session))
		if last := i == len(file.Statements)-1; aside && (last || !file.Statements[i+1].Rollback && !file.Statements[i+1].Alternative) {
			s.Restore(*forward)
			forward, session = nil, forwardSession
		}
	}
	return script
}

// nothing stands in where a statement has no table.
var nothing = &schema.Table{}

func replay(s *schema.Schema, file *parser.File, st *parser.Statement, session *schema.Session) *Step {
	step := &Step{File: file, Statement: st, Session: *session, Target: s.Now().Subject(st, *session)}
	if len(st.Commands) > 0 && st.Kind != parser.AlterDatabase || st.Kind == parser.Truncate {
		s.Assume(step.Target)
	}
	step.Before = s.Now()
	s.Apply(st, session)
	step.After = s.Now()
	step.Table, step.Result = orNothing(step.Before.Table(step.Target)), orNothing(step.After.Table(step.Target))
	step.Effect = effectOf(step)
	return step
}

func orNothing(t *schema.Table) *schema.Table {
	if t == nil {
		return nothing
	}
	return t
}

// Setting returns the value of a query setting for this statement, or "" if it is at the server's default.
func (s *Step) Setting(name string) string { return s.Session.With(s.Statement.Settings).Setting(name) }

// zone is the time zone that the session gives the statement's times. The partitions' bounds stay in the table's.
func (s *Step) zone() string { return s.Setting("session_timezone") }

// Empty reports whether the same file created the target, and has not filled it.
func (s *Step) Empty() bool { return s.Session.Empty(s.Table) }

// ViewSource returns the known table whose inserts feed the view that the statement creates, or nil.
func (s *Step) ViewSource() *schema.Table {
	if s.Statement.Kind != parser.CreateMaterializedView || !s.Result.Fed() {
		return nil
	}
	if t := s.Before.Table(s.Result.Sources[0]); t != nil && t.Defined {
		return t
	}
	return nil
}

// InReplicatedDatabase reports whether the target's database carries DDL to its replicas by itself.
func (s *Step) InReplicatedDatabase() bool {
	engine := s.Before.DatabaseEngine(s.Target.Database)
	return s.Target.Table != "" && (engine == "Replicated" || engine == "Shared")
}

// Route returns the way that the statement takes to its hosts.
func (s *Step) Route() classify.Route {
	shards := 0
	if s.Facts != nil {
		shards = s.Facts.DatabaseShards
	}
	return classify.RouteOf(s.Statement, s.Before, s.Session, shards)
}

// Cluster names the one on whose hosts the statement runs, by ON CLUSTER or host by host. It may be empty.
func (s *Step) Cluster() string {
	if s.Session.EachHost == "" {
		return s.Statement.Cluster
	}
	if s.Route().Log == classify.EachHost {
		return s.Session.EachHost
	}
	return ""
}

// withParameters puts the values of SET param_x in the place of {x:Type}. One with an escape is left, and so never counted.
func (s *Step) withParameters(e *parser.Expr) *parser.Expr {
	if inner, isParameter := strings.CutPrefix(e.Text, "{"); e.Kind == parser.Unknown && isParameter {
		name, typeName, _ := strings.Cut(strings.TrimSuffix(inner, "}"), ":")
		if value, t := s.Session.Setting("param_"+strings.TrimSpace(name)), parser.ParseType(typeName); value != "" && t != nil && !strings.Contains(value, `\`) {
			return call("CAST", text(value), text(t.String()))
		}
	}
	return mapArgs(e, s.withParameters)
}

// StrandsInserts reports whether an insert that was written for the table before the statement may fail after it.
func (s *Step) StrandsInserts() bool {
	st := s.Statement
	// A Distributed table's unsent inserts go with it.
	discards := s.Table.Distributed() && (st.Replace || st.Kind == parser.Truncate)
	return discards || st.Kind == parser.RenameTable || st.Kind == parser.DropTable || st.Kind == parser.Detach || slices.ContainsFunc(st.Commands, func(c *parser.Command) bool {
		return c.Op == parser.OpRenameColumn || c.Op == parser.OpDropColumn
	})
}

// Indirect reports whether the statement is aimed at a materialized view or an Alias, and not at the table that keeps the rows.
func (s *Step) Indirect() bool {
	named := s.Session.Resolve(s.Statement.Target)
	return s.Table.Kind == schema.MaterializedView || s.Before.Behind(named) != named
}

// Holder describes the table that keeps the rows, for a step that is [Step.Indirect].
func (s *Step) Holder() string {
	switch {
	case s.Table.Kind != schema.MaterializedView:
		return s.Target.String()
	case s.Table.Target.Table != "":
		return s.Table.Target.String()
	}
	return "the view's inner table, which is named `.inner_id.` and the view's uuid in system.tables"
}

// RacingRefresh returns the refreshable view that swaps a copy in for the table whose definition the statement changes, or nil.
// A refresh that began before the statement brings the old definition back.
func (s *Step) RacingRefresh() *schema.Table {
	if s.Statement.Commands == nil || !slices.ContainsFunc(s.Statement.Commands, redefines) {
		return nil
	}
	return s.Before.Replacer(s.Target)
}

func redefines(c *parser.Command) bool {
	return c.Partition == nil && !classify.IsMutation(c) && !slices.Contains([]parser.Op{parser.OpOptimize, parser.OpFreeze, parser.OpUnfreeze}, c.Op)
}
