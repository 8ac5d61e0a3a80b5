package rules

import (
	"fmt"
	"slices"

	"ddlgate/parser"
	"ddlgate/schema"
)

var breaksView = &Rule{
	ID: "breaks-view", Group: Correctness, Severity: Error,
	Summary: "A file that leaves a materialized view without a column that it reads, or without its target",
	Problem: `A materialized view runs inside every INSERT into its source table, so a broken view fails them all. The server refuses to
drop a column that a view reads, but lets it be renamed, or left out of a recreated table. The state at the end of the
file is what counts. This is a warning where it is not certain that the view reads that column of that table,
and where a target is renamed away and a later file puts another in its place.`,
	Given: eventsTable + `
CREATE TABLE totals (status String, hits UInt64) ENGINE = SummingMergeTree ORDER BY status;
CREATE MATERIALIZED VIEW totals_mv TO totals AS SELECT status, hits FROM events;`,
	Bad: "ALTER TABLE events RENAME COLUMN hits TO views;",
	Good: `DROP VIEW totals_mv;
ALTER TABLE events RENAME COLUMN hits TO views;
CREATE MATERIALIZED VIEW totals_mv TO totals AS SELECT status, views AS hits FROM events;`,
	check: checkBreaksView,
}

func checkBreaksView(p *pass) {
	st := p.Statement
	for _, cmd := range st.Commands {
		if cmd.Op == parser.OpDropColumn || cmd.Op == parser.OpRenameColumn {
			lostColumns(p, cmd.Span, p.Table.Name, []string{cmd.Name})
		}
	}
	var names []parser.Name
	switch st.Kind {
	case parser.CreateTable, parser.DropTable:
		names = append([]parser.Name{st.Target}, st.Others...)
	case parser.RenameTable, parser.Exchange:
		for _, pair := range st.Renames {
			names = append(names, pair.From, pair.To)
		}
	}
	for i, name := range names {
		if !slices.Contains(names[:i], name) {
			replacedTable(p, p.Session.Resolve(name))
		}
	}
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
		lostTarget(p, end, name)
	case now != nil && final != nil && final.ID == now.ID && final.ColumnsKnown:
		var columns []string
		for _, c := range old.Columns {
			columns = append(columns, c.Name)
		}
		lostColumns(p, p.Statement.TargetSpan, name, columns)
	}
}

func lostTarget(p *pass, end schema.Snapshot, name parser.Name) {
	for _, view := range end.Writers(name) {
		// With its source gone too, nothing feeds the view.
		if view.Kind != schema.MaterializedView || len(view.Sources) > 0 && end.Dropped(view.Sources[0]) != nil {
			continue
		}
		f := Finding{
			Span:    p.Statement.TargetSpan,
			Message: fmt.Sprintf("the materialized view %s still writes to %s, so inserts into its source will fail", view.Name, name),
			Advice:  []Advice{dropViewAdvice(p, view, "drop the view first, or create the table again in the same file")},
		}
		// Tools that take one statement a file swap tables in two.
		if p.Statement.Kind == parser.RenameTable && p.endOf(p.steps).Table(name) != nil {
			f.Severity, f.Message = Warning, f.Message+" until a later file brings that name back"
			f.Advice = []Advice{{Text: "swap the tables in one statement, with EXCHANGE TABLES"}}
		}
		p.report(f)
	}
}

func lostColumns(p *pass, span parser.Span, name parser.Name, columns []string) {
	end := p.endOf(p.script.Steps)
	table := end.Table(name)
	if table == nil {
		return
	}
	for _, view := range end.Readers(name) {
		for _, column := range columns {
			if view.Kind != schema.MaterializedView || table.Column(column) != nil {
				continue
			}
			reads, certain := view.Query.Reads(column)
			if !reads || otherSourceHas(end, view, name, column) {
				continue
			}
			f := Finding{
				Span:    span,
				Message: fmt.Sprintf("the materialized view %s reads %s, which %s no longer has", view.Name, column, name),
				Advice:  []Advice{dropViewAdvice(p, view, "drop the view before this and create it again afterwards, or change it with MODIFY QUERY in the same file")},
			}
			if !certain || slices.ContainsFunc(view.Sources, func(s parser.Name) bool { return !schema.SameName(s, name) }) {
				f.Severity, f.Message = Warning, fmt.Sprintf("the materialized view %s may read %s, which %s no longer has", view.Name, column, name)
			}
			p.report(f)
			break
		}
	}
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
