package rules

import (
	"cmp"
	"fmt"
	"slices"

	"ddlgate/parser"
	"ddlgate/schema"
)

var breaksView = &Rule{
	ID: "breaks-view", Group: Correctness, Severity: Error, looksAhead: true,
	Summary: "A file that leaves a view, a dictionary or a Merge table without a column or a table that it uses",
	Problem: `A materialized view runs inside every INSERT into its source table, so a broken view fails them all. The server refuses to
drop a column that a view reads, but lets it be renamed, or left out of a recreated table. The state at the end of the
file is what counts. This is a warning where it is not certain that the view reads that column of that table,
where a target is renamed away and a later file puts another in its place, and where a source is renamed, or swapped by RENAME:
on 26.7 the view then gets no inserts until it is attached again. It is a warning too where a column is renamed on one side
of a view only, so that the target silently stores defaults, where a view's new query gives a column that the target lacks or leaves out one that it filled, where a column that a view computes with changes its kind of type,
where a column that a view fills gets a type that may not hold what the view gives, and where the run adds a column to a view's source and target but not to its query.
So it is where a new type moves the elements of a tuple that a view or a formula takes by number.
A new view whose source is another view, a dictionary, a Merge table or the target of a refresh never runs, which is a warning too.
Nor does any SELECT of a UNION but the first, nor a view whose database is renamed. Wherever a view reads its source a second time, it sees only the inserted rows.
In an insert that a Distributed table forwards, the 1 of a GROUP BY 1, an ORDER BY 1 or a LIMIT BY 1 is a constant, so the view fails or gives other rows.
A member of an enum that is renamed no longer matches its old name in a view, a formula or a TTL. A new query that gives another state than its column holds fails every insert, and is an error.

A plain view is broken in the same ways, and then fails its readers. Two more readers draw a warning, since they break with no error.
A dictionary with a CLICKHOUSE source keeps its old rows when it cannot load, and fails only after a restart. A Merge table gives
defaults for a column that one of its tables lacks, and leaves out a table whose name no longer matches. Both cast each value to the
type that they declare, so a wider number wraps.`,
	Given: eventsTable + `
CREATE TABLE totals (status String, hits UInt64) ENGINE = SummingMergeTree ORDER BY status;
CREATE MATERIALIZED VIEW totals_mv TO totals AS SELECT status, hits FROM events;`,
	Bad: "ALTER TABLE events RENAME COLUMN hits TO views;",
	Good: `ALTER TABLE events RENAME COLUMN hits TO views;
ALTER TABLE totals_mv MODIFY QUERY SELECT status, views AS hits FROM events;`,
	check: checkBreaksView,
}

func checkBreaksView(p *pass) {
	defer p.reportRehearsedViews()
	st := p.Statement
	for _, cmd := range st.Commands {
		if cmd.Op == parser.OpModifyQuery {
			unstoredOutputs(p, cmd)
		}
		if cmd.Op != parser.OpDropColumn && cmd.Op != parser.OpRenameColumn {
			continue
		}
		if !lostColumns(p, cmd.Span, p.Table.Name, []string{cmd.Name}) && cmd.Op == parser.OpDropColumn {
			droppedTooEarly(p, cmd)
		}
		if cmd.Op == parser.OpRenameColumn {
			unmatchedColumn(p, cmd)
		}
	}
	for _, f := range p.flows() {
		forgottenColumns(p, f)
		unselectedGroups(p, f)
		unfitStates(p, f)
	}
	for _, cmd := range st.Commands {
		changedColumn(p, cmd)
	}
	idleView(p)
	forwardedPositions(p)
	unitedView(p)
	rereadSource(p)
	var names []parser.Name
	switch st.Kind {
	case parser.CreateTable, parser.DropTable:
		names = append([]parser.Name{st.Target}, st.Others...)
	case parser.RenameDatabase:
		renamedDatabase(p)
	case parser.Detach:
		if end := p.endOf(p.script.Steps); st.Target.Table != "" && end.Table(p.Target) != nil && end.Table(p.Target).Detached {
			lostTable(p, end, p.Target)
		}
	case parser.RenameTable, parser.Exchange:
		for _, pair := range st.Renames {
			if names = append(names, pair.From, pair.To); st.Kind == parser.RenameTable {
				swappedSource(p, p.Session.Resolve(pair.From))
			}
		}
	}
	for i, name := range names {
		if !slices.Contains(names[:i], name) {
			replacedTable(p, p.Session.Resolve(name))
		}
	}
}

// changedColumn judges a column that is new, or has a new type, for the views at either side of its table.
func changedColumn(p *pass, cmd *parser.Command) {
	retypedColumn(p, cmd)
	if cmd.Op == parser.OpModifyColumn {
		shiftedTuple(p, cmd)
		renamedMembers(p, cmd)
	}
	unfilledColumn(p, cmd)
	if !p.After.HadWriters(p.Result.Name, 0) {
		return
	}
	if c := p.Result.Column(cmp.Or(cmd.NewName, cmd.Name)); c != nil && (p.Table.Column(c.Name) == nil || differ(c, p.Table.Column(c.Name))) {
		narrowedTarget(p, cmd.Span, p.Result, []*parser.Column{c})
	}
}

// droppedTooEarly finds a view that the file mends only after the DROP, which the server refuses until then.
func droppedTooEarly(p *pass, cmd *parser.Command) {
	for _, view := range p.Before.Readers(p.Table.Name) {
		if !view.Fed() || len(view.Sources) != 1 || p.Table.Column(cmd.Name) == nil {
			continue
		}
		if reads, certain := view.Query.Reads(cmd.Name); reads && certain {
			p.report(Finding{
				Span: cmd.Span, Severity: Warning,
				Message: fmt.Sprintf("the materialized view %s still reads %s at this point, so the server refuses to drop it", view.Name, cmd.Name),
				Advice:  []Advice{{Text: "change or drop the view before the column, not after"}},
			})
			return
		}
	}
}

// swappedSource finds a view that stays tied to a renamed table, while its query names none, or the one that takes its place.
func swappedSource(p *pass, name parser.Name) {
	end := p.endOf(p.steps)
	old, next := p.Before.Table(name), end.Table(name)
	if old == nil || next != nil && next.ID == old.ID {
		return
	}
	for _, view := range p.Before.Readers(name) {
		if !view.Fed() || !schema.SameName(view.Sources[0], name) || !keepsQuery(end, view) || attachedLater(p, view) {
			continue
		}
		if next == nil {
			p.report(Finding{
				Span: p.Statement.TargetSpan, Severity: Warning,
				Message: fmt.Sprintf("the materialized view %s still reads the name %s, so it silently misses all inserts into the renamed table", view.Name, name),
				Advice:  []Advice{{Text: remakeText(view, "with inserts paused, drop the view, and create it again on the new name; or drop it for good, if nothing writes to the table")}},
			})
			continue
		}
		on := nameSQL(view.Name) + p.target().cluster + ";"
		p.report(Finding{
			Span: p.Statement.TargetSpan, Severity: Warning,
			Message: fmt.Sprintf("the materialized view %s stays tied to the renamed table, and misses the inserts into the new %s", view.Name, name),
			Advice:  []Advice{{"swap the tables with EXCHANGE TABLES, or attach the view again once the new table is in place", lines("DETACH TABLE "+on, "ATTACH TABLE "+on)}},
		})
	}
}

// remakeText holds back the advice to drop a view where its rows would go with it.
func remakeText(view *schema.Table, text string) string {
	if view.MayStoreData() {
		return "keep the old name: " + view.Name.String() + " keeps its own rows, which a DROP would take along"
	}
	return text
}

// attachedLater reports whether the view is attached again before any statement that may take long.
func attachedLater(p *pass, view *schema.Table) bool {
	for _, step := range p.steps[p.index+1:] {
		if step.Table.ID == view.ID && step.Statement.Kind == parser.Attach {
			return true
		}
		if len(step.Effect.Changes) > 0 {
			break
		}
	}
	return false
}

// replacedTable judges the last statement of the file that gives a name to another table, or to none.
func replacedTable(p *pass, name parser.Name) {
	old, now := p.Before.Table(name), p.After.Table(name)
	if old == nil {
		old = p.Before.Dropped(name)
	}
	if now != nil && (old == nil || old.ID == now.ID) || now == nil && p.Before.Table(name) == nil && p.Before.Dropped(name) != nil {
		return
	}
	end := p.endOf(p.script.Steps)
	switch final := end.Table(name); {
	case now == nil && final == nil:
		lostTable(p, end, name)
	case now != nil && final != nil && final.ID == now.ID && final.ColumnsKnown:
		var columns []string
		for _, c := range old.AllColumns() {
			columns = append(columns, c.Name)
		}
		lostColumns(p, p.Statement.TargetSpan, name, columns)
		narrowedTarget(p, p.Statement.TargetSpan, now, now.AllColumns())
		shrunkTarget(p, old, final)
	}
}

// lostTable finds the views that write to a table that is gone, or join it.
func lostTable(p *pass, end schema.Snapshot, name parser.Name) {
	orphanedReaders(p, end, name)
	joiners := slices.DeleteFunc(end.Readers(name), func(view *schema.Table) bool {
		return schema.SameName(view.Sources[0], name) && !view.Refresh || schema.SameName(view.Target, name)
	})
	for _, view := range slices.Concat(end.Writers(name), joiners) {
		// With its source gone too, nothing feeds the view.
		if view.Kind != schema.MaterializedView || view.Detached || view.Fed() && end.Dropped(view.Sources[0]) != nil {
			continue
		}
		use, victims := "writes to", "inserts into its source"
		if slices.Contains(joiners, view) {
			use = "reads"
		}
		if !view.Fed() {
			victims = "its refreshes"
		}
		f := Finding{
			Span:    p.Statement.TargetSpan,
			Message: fmt.Sprintf("the materialized view %s still %s %s, so %s will fail", view.Name, use, name, victims),
			Advice:  []Advice{dropViewAdvice(p, view, "bring the table back in the same file; or, if nothing is to take those rows any more, drop the view first")},
		}
		if p.Statement.Kind == parser.RenameTable && !view.MayStoreData() {
			f.Advice = []Advice{{Text: "pause the inserts; drop the view before this, and create it again with the new name straight after"}}
		}
		// Tools that take one statement a file swap tables in two.
		if p.Statement.Kind == parser.RenameTable && p.endOf(p.steps).Table(name) != nil {
			f.Severity, f.Message = Warning, f.Message+" until a later file brings that name back"
			f.Advice = []Advice{{Text: "swap the tables in one statement, with EXCHANGE TABLES"}}
		}
		f.like = likeness{cause: use + victims + string(f.Severity), subject: view.Name.String()}
		p.report(f)
	}
}

// lostColumns reports whether it found any view that is left without one of the columns.
func lostColumns(p *pass, span parser.Span, name parser.Name, columns []string) (found bool) {
	end := p.endOf(p.script.Steps)
	table := end.Table(name)
	if table == nil {
		return false
	}
	brokenReaders(p, span, table, columns)
	for _, view := range end.Readers(name) {
		for _, column := range columns {
			if view.Kind != schema.MaterializedView || view.Detached || table.Column(column) != nil {
				continue
			}
			reads, certain := view.Query.Reads(column)
			qualified := qualifies(view.Query, name, column)
			if !reads || otherSourceHas(end, view, name, column) && !qualified {
				continue
			}
			f := Finding{
				Span:    span,
				Message: fmt.Sprintf("the materialized view %s reads %s, which %s no longer has", view.Name, column, name),
				Advice:  []Advice{dropViewAdvice(p, view, "drop the view before this and create it again afterwards, which loses the inserts in between")},
			}
			if !view.MayStoreData() {
				f.Advice = append([]Advice{{Text: "change the view with MODIFY QUERY, straight after this in the same file"}}, f.Advice...)
			}
			if !qualified && (!certain || slices.ContainsFunc(view.Sources, func(s parser.Name) bool { return !schema.SameName(s, name) })) {
				f.Severity, f.Message = Warning, fmt.Sprintf("the materialized view %s may read %s, which %s no longer has", view.Name, column, name)
			}
			p.report(f)
			found = true
			break
		}
	}
	return found
}

// qualifies reports whether a query writes the column after the table's name, or after an alias that no other table has.
func qualifies(q *parser.Query, table parser.Name, column string) bool {
	return slices.ContainsFunc(q.Sources, func(s parser.Source) bool {
		prefix := cmp.Or(s.Alias, s.Table.Table)
		return s.Table.Table == table.Table && q.Mentions(prefix+"."+column) && !namesSubquery(q, prefix) &&
			!slices.ContainsFunc(q.Sources, func(other parser.Source) bool {
				return other.Table != s.Table && cmp.Or(other.Alias, other.Table.Table) == prefix
			})
	})
}

// namesSubquery reports whether a name may be that of something in brackets.
func namesSubquery(q *parser.Query, name string) bool {
	words := slices.DeleteFunc(slices.Collect(parser.Tokens(q.Text)), func(t parser.Token) bool { return t.Kind == parser.TokenComment })
	for i := 2; i < len(words); i++ {
		a, b, c := words[i-2], words[i-1], words[i]
		if c.Value() == name && (b.Is(")") || a.Is(")") && b.Is("AS")) || a.Value() == name && b.Is("AS") && c.Is("(") {
			return true
		}
	}
	return false
}

func otherSourceHas(end schema.Snapshot, view *schema.Table, name parser.Name, column string) bool {
	return slices.ContainsFunc(view.Sources, func(source parser.Name) bool {
		t := end.Table(source)
		return !schema.SameName(source, name) && t != nil && t.Column(column) != nil
	})
}

func dropViewAdvice(p *pass, view *schema.Table, text string) Advice {
	if view.MayStoreData() {
		return Advice{Text: "change the view with MODIFY QUERY in the same file; dropping it would discard the rows that it keeps"}
	}
	return Advice{text, "DROP VIEW " + nameSQL(view.Name) + p.target().cluster + ";"}
}
