package rules

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/amount"
	"ddlgate/internal/classify"
	"ddlgate/internal/lazy"
	"ddlgate/parser"
	"ddlgate/schema"
)

var dataLoss = &Rule{
	ID: "data-loss", Group: Correctness, Severity: Warning,
	Summary: "DROP, TRUNCATE, CLEAR COLUMN or a replacement that discards stored data",
	Problem: `ClickHouse has no transaction to roll back. A column that is made ALIAS or EPHEMERAL loses its values too, at the next
merge, and so does one that loses its DEFAULT before it was materialized, which only the server's parts show. A refreshable view
without APPEND replaces all rows of its target, again and again. An Alias stands for the table behind it, and an engine that is
not known may hold data.

Where the loss is meant, say so in an ignore comment; Atlas's ` + "`-- atlas:nolint destructive`" + ` counts too. It is a note for the old
table after a swap. This is quiet for Distributed tables, for views that keep no rows of their own, for tables and columns that
the same file added, for a MATERIALIZED column whose sources stay, and for a rollback that drops only what its migration added.`,
	Given: eventsTable,
	Bad:   "ALTER TABLE events DROP PARTITION 202401;",
	Good:  "ALTER TABLE events DETACH PARTITION 202401;",
	check: checkDataLoss,
}

func checkDataLoss(p *pass) {
	lossOfDefaults(p)
	lossByRefresh(p)
	var columns []*parser.Command
	for c := range p.changes(estimator.DropParts, estimator.Relink) {
		switch cmd := c.Command; {
		case cmd == nil && c.Table.Table == "":
			lossOfDatabase(p)
		case cmd == nil:
			lossOfTable(p, c.Table)
		case p.Empty():
		case c.Work == estimator.DropParts:
			lossOfPartition(p, cmd)
		case cmd.Op == parser.OpDropColumn && derived(p, cmd.Name):
		case (cmd.Op == parser.OpDropColumn || cmd.Op == parser.OpClearColumn) && !p.addedHere(cmd.Name) && !p.undoes(p.Table, cmd.Name):
			columns = append(columns, cmd)
		}
	}
	for _, cmd := range p.Statement.Commands {
		if stopsStoring(p, cmd) {
			columns = append(columns, cmd)
		}
	}
	if len(columns) > 0 {
		what := "the column " + columns[0].Name
		if len(columns) > 1 {
			what = fmt.Sprintf("%s and %d more", what, len(columns)-1)
		}
		p.reportLoss(columns[0].Span, fmt.Sprintf("the values of %s in %s", what, p.Target), freeze(p.target(), p.Table))
	}
	for _, cmd := range p.Statement.Commands {
		if cmd.Op == parser.OpDropDetachedPartition {
			p.reportLoss(cmd.Span, "detached parts of "+p.Target.String(), Advice{Text: "system.detached_parts lists them"})
		}
	}
}

// derived reports whether a column can be computed again from those that stay.
func derived(p *pass, column string) bool {
	c := p.Table.Column(column)
	if c == nil || c.DefaultKind != "MATERIALIZED" || classify.Unsteady(c.Default, p.Table.Columns) != nil {
		return false
	}
	end := cmp.Or(p.endOf(p.script.Steps).Table(p.Target), &schema.Table{})
	return !slices.ContainsFunc(p.Table.Columns, func(source *parser.Column) bool {
		return c.Default.Reads(source.Name) && (end.Column(source.Name) == nil || !source.Stored() || source.TTL != nil)
	})
}

func lossOfDefaults(p *pass) {
	for _, e := range p.tables() {
		for _, c := range e.Unstored {
			if c.Rows > 0 && c.Command.Remove != "" {
				p.reportLoss(c.Command.Span, fmt.Sprintf("the values of %s in %s of %s, whose parts do not store it", c.Command.Name, amount.Rows(c.Rows, c.Of), p.Target),
					Advice{"store them first, and wait for that mutation", p.target().alter("MATERIALIZE COLUMN " + parser.QuoteName(c.Command.Name))})
			}
		}
	}
}

// stopsStoring finds a column that becomes ALIAS or EPHEMERAL. The next merge leaves its values out.
func stopsStoring(p *pass, cmd *parser.Command) bool {
	if cmd.Op != parser.OpModifyColumn || !p.costly() {
		return false
	}
	old := p.Table.Column(cmd.Name)
	return old != nil && p.Table.ColumnsKnown && old.Stored() && !cmd.Column.Stored() && !p.addedHere(cmd.Name)
}

func (p *pass) reportLoss(span parser.Span, what string, keep Advice) {
	f := Finding{Span: span, Message: "this discards " + what, Allowed: p.atlasAccepts(), Advice: []Advice{
		keep, {Text: "if that is meant, say why above it: -- ddlgate:ignore data-loss REASON"},
	}}
	if p.firstInstallation() {
		f.Severity = Note
	}
	p.report(f)
}

// atlasAccepts finds Atlas's mark for a drop that is meant: above the statement, or for all of them at the top of the file.
func (p *pass) atlasAccepts() bool {
	file, start := p.Written().File, p.Written().Statement.Span.Start
	from := 0
	if at := sort.Search(len(file.Statements), func(i int) bool { return file.Statements[i].Span.Start >= start }); at > 0 {
		from = min(file.Statements[at-1].Span.End, start)
	}
	head, _, apart := strings.Cut(strings.ReplaceAll(file.Source[:min(file.Statements[0].Span.Start, maxAdviceBytes)], "\r", ""), "\n\n")
	return atlasMark().MatchString(file.Source[from:start]) || apart && atlasMark().MatchString(head)
}

var atlasMark = lazy.Regexp(`(?m)^[ \t]*--[ \t]*atlas:nolint(?:[ \t\r]*$|.*\b(?:destructive|DS10[123])\b)`)

// undoes reports whether a rollback drops a table, or a column of it, that its own migration added.
func (p *pass) undoes(t *schema.Table, column string) bool {
	if !p.Statement.Rollback {
		return false
	}
	// The forward statements are those of this file, or of the one just before it.
	var forward *parser.File
	for _, step := range slices.Backward(p.steps[:p.index]) {
		if aside(step) && step.File == p.File {
			continue
		}
		if forward = cmp.Or(forward, step.File); step.File != forward || aside(step) {
			break
		}
		if step.Result.ID == t.ID && (creates(step) && column == "" || column != "" && slices.ContainsFunc(step.Statement.Commands, func(cmd *parser.Command) bool {
			return cmd.Op == parser.OpAddColumn && cmd.Name == column
		})) {
			return true
		}
	}
	return false
}

// lossByRefresh finds rows that go into a table which a refreshable view replaces.
func lossByRefresh(p *pass) {
	name := p.Target
	switch {
	case p.Statement.Kind == parser.CreateMaterializedView && p.Result.Fed() && creates(p.Step):
		name = p.Result.Target
	case p.Statement.Kind != parser.Insert || !p.firstStep() || p.Statement.Query != nil && len(p.Statement.Query.Tables) > 0:
		return // a query may only do the first refresh's work
	}
	for _, view := range p.Before.Writers(name) {
		if view.Refresh && !view.Append && !view.Detached {
			p.reportLoss(p.Statement.TargetSpan, fmt.Sprintf("its rows at the next refresh of %s, which replaces all of %s", view.Name, name), Advice{Text: "give those rows a table of their own"})
		}
	}
}

func freeze(t target, table *schema.Table) Advice {
	if table == nil || !table.MayHaveParts() || table.Kind != schema.Ordinary {
		return Advice{Text: "back it up first"}
	}
	return Advice{"keep a copy first; hard links under shadow/ cost no time", t.alter("FREEZE WITH NAME 'before_drop'")}
}

func lossOfTable(p *pass, name parser.Name) {
	table := p.Before.Table(name)
	// A server's schema is whole, so a table that it lacks does not exist.
	if table != nil && p.Session.Empty(table) || p.config.Live && (table == nil || !table.Defined) {
		return
	}
	span := p.Statement.TargetSpan
	switch {
	case p.StartsReplacing() && name != p.Target:
		p.reportLoss(span, fmt.Sprintf("all rows of %s, which each refresh replaces", name),
			Advice{Text: "give the view a table of its own; or put APPEND after its schedule, to add each result to the rows instead"})
	case p.Statement.Kind == parser.Truncate:
		p.reportLoss(span, "all rows of "+name.String(), p.keepCopy(name))
	case table != nil && p.undoes(table, ""), (table == nil || !table.Defined) && p.remadeAsView(name):
	case p.scratch(name, table):
	case table != nil && p.swappedOut(table):
		p.report(Finding{
			Span: span, Severity: Note, Message: fmt.Sprintf("this discards %s, the old table of a swap", name),
			Advice: []Advice{{Text: "first see that its copy has all its rows"}},
		})
	default:
		p.reportLoss(span, "all rows of "+name.String(), p.keepCopy(name))
	}
}

// remadeAsView reports whether the file goes on to give the name to something that keeps no rows, as it then did before.
func (p *pass) remadeAsView(name parser.Name) bool {
	t := p.endOf(p.script.Steps).Table(name)
	return t != nil && t.Defined && !t.MayStoreData() && p.Statement.Guard.Present
}

// swappedOut reports whether a copy of the table has the name that it had, or takes its name later in the file.
func (p *pass) swappedOut(t *schema.Table) bool {
	return slices.ContainsFunc([]*schema.Table{p.Before.Table(t.Former), p.endOf(p.script.Steps).Table(t.Name)}, func(heir *schema.Table) bool {
		return heir != nil && heir.CopiedFrom(t)
	})
}

// scratch reports whether the file makes a table only to work in: it copies rows there from tables that stay, and drops it again.
// A DROP IF EXISTS before that only clears up after an attempt that failed.
func (p *pass) scratch(name parser.Name, t *schema.Table) bool {
	end := p.endOf(p.script.Steps)
	if last := end.Dropped(name); t == nil || !t.Defined {
		return p.Statement.Guard.Present && last != nil && last.Defined && !p.config.Live
	}
	if t.Former.Table != "" || t.Created == nil || !p.inThisFile(t.Created) || t.Created.Query != nil || len(p.Before.Writers(name)) > 0 {
		return false
	}
	for step := range p.earlier(t) {
		sources := step.Sources()
		stays := func(source *schema.Table) bool {
			return end.Table(source.Name) != nil && !slices.ContainsFunc(p.script.Steps, func(s *estimator.Step) bool {
				return s.Table.ID == source.ID && slices.ContainsFunc(s.Effect.Changes, removesRows)
			})
		}
		if step.Statement.Kind != parser.Insert || len(sources) == 0 || slices.ContainsFunc(sources, func(source *schema.Table) bool { return !stays(source) }) {
			return false
		}
	}
	return p.byTable[t.ID][0] < p.index
}

func (p *pass) inThisFile(st *parser.Statement) bool {
	all := p.File.Statements
	at := sort.Search(len(all), func(i int) bool { return all[i].Span.Start >= st.Span.Start })
	// The branches of a template may start at one place.
	for ; at < len(all) && all[at].Span.Start == st.Span.Start; at++ {
		if all[at] == st {
			return true
		}
	}
	return false
}

func lossOfPartition(p *pass, cmd *parser.Command) {
	if e := p.Estimate; cmd.Op == parser.OpReplacePartition && e != nil && e.Total != nil && e.Total.RowsAdded >= e.Total.RowsRemoved {
		return
	}
	what := "all rows"
	if inPartition(cmd) {
		what = p.text(cmd.Partition.Span)
	}
	keep := freeze(p.target(), p.Table)
	if cmd.Op == parser.OpDropPartition && cmd.Partition != nil {
		keep = Advice{"detaching keeps the files, and ATTACH brings them back", p.target().alter("DETACH " + p.text(cmd.Partition.Span))}
	}
	p.reportLoss(cmd.Span, fmt.Sprintf("%s of %s", what, p.Target), keep)
}

func lossOfDatabase(p *pass) {
	name := p.Target.Database
	holdsData := slices.ContainsFunc(p.Before.TablesIn(name), func(t *schema.Table) bool { return t.MayStoreData() && !p.Session.Empty(t) })
	createdHere := false
	for step := range p.backward(p.newDatabases[name]) {
		createdHere = step.File == p.File
		break
	}
	if holdsData || !createdHere {
		p.reportLoss(p.Statement.TargetSpan, "the data of every table in the database "+name, Advice{Text: "back it up first, with BACKUP DATABASE"})
	}
}

// addedHere reports whether the same file added the column, and has changed no rows since.
func (p *pass) addedHere(column string) bool {
	for step := range p.earlier(p.Table) {
		if step.File != p.File || step.Statement.Kind == parser.Insert || step.Effect.Mutation && !step.Effect.Metadata {
			break
		}
		if step.Table.Column(column) == nil && step.Result.Column(column) != nil {
			return slices.ContainsFunc(step.Statement.Commands, func(cmd *parser.Command) bool {
				return cmd.Op == parser.OpAddColumn && cmd.Name == column
			})
		}
	}
	return false
}
