package rules

import (
	"fmt"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/parser"
)

var columnRewrite = &Rule{
	ID: "column-rewrite", Group: Cost, Severity: Warning,
	Summary: "A type change that rewrites the column",
	Problem: `The column is converted in every part, and the ALTER waits until that ends. Only a few changes need no rewrite: more or
renamed enum members, Enum8 to Int8, Enum16 to Int16, Date and UInt16, DateTime and UInt32, and another time zone. Adding Nullable or
LowCardinality does need one.`,
	Given: eventsTable,
	Bad:   "ALTER TABLE events MODIFY COLUMN hits UInt64;",
	Good: `ALTER TABLE events ADD COLUMN hits_new UInt64 DEFAULT hits;
ALTER TABLE events MATERIALIZE COLUMN hits_new IN PARTITION ID '202601';`,
	check: func(p *pass) {
		for c := range p.changes(estimator.ConvertColumn) {
			if p.costly() && conversionRole(p, c) == "" {
				p.report(judgeRewrite(p, c))
			}
		}
	},
}

func judgeRewrite(p *pass, c *estimator.Change) Finding {
	name, t := c.Columns[0], p.target()
	f := Finding{Span: c.Command.Span, Message: fmt.Sprintf("this rewrites the column %s in all of %s%s", name, p.Target, p.andHolds())}
	if c.Conversion.From == nil {
		f.Message = fmt.Sprintf("the old type of %s is unknown; unless it is only restated, %s", name, f.Message)
	}
	if obstacle := swapObstacle(p, c); obstacle != "" {
		f.Advice = []Advice{{Text: "a new column cannot take its place, since " + obstacle + "; size it with `ddlgate plan`, and run it at a quiet time"}}
		return f
	}
	column, next, to := parser.QuoteName(name), parser.QuoteName(name+"_new"), c.Conversion.To.String()
	swap := []string{
		t.alter("MODIFY COLUMN " + next + " REMOVE DEFAULT"),
		t.alter("RENAME COLUMN " + column + " TO " + parser.QuoteName(name+"_old")),
		t.alter("RENAME COLUMN " + next + " TO " + column),
	}
	if old := p.Table.Column(name); old != nil && old.Default != nil && c.Command.Column.Default == nil {
		swap = append(swap, t.alter(fmt.Sprintf("MODIFY COLUMN %s %s %s", column, old.DefaultKind, old.Default.Text)))
	}
	// With the type in place, the original command only sets the rest of what it says.
	if declared := c.Command.Column; declared.TTL == nil && (declared.Default != nil || p.lastWord(c.Command.Span, "CODEC", "COMMENT").End > 0) {
		swap = append(swap, t.alter(p.text(c.Command.Span)))
	}
	fallback := ""
	if declared := c.Command.Column.Default; declared != nil {
		fallback = declared.Text
	}
	add := t.alter(fmt.Sprintf("ADD COLUMN %s %s DEFAULT %s", next, to, safelyConverted(column, c.Conversion.From, c.Conversion.To, fallback)))
	last := "in a later migration, with inserts paused, swap the two"
	if !p.Table.Defined {
		last += ", but only if no TTL, index, constraint or other column reads " + name
	}
	fill := Advice{
		"add a column of the new type, and fill it with --param_id for each id that this lists",
		lines(add, p.listPartitions(t, nil), t.alter("MATERIALIZE COLUMN "+next+" IN "+partitionParameter)),
	}
	if p.unpartitioned() {
		fill = Advice{"add a column of the new type, and fill it in the background", lines(add, t.alter("MATERIALIZE COLUMN "+next))}
	}
	f.Advice, f.Steps = []Advice{fill, {last, lines(swap...)}}, 2
	return f
}

// swapObstacle says why a new column must not be swapped in, or "". What reads the old one would follow it through
// the RENAME, and then meet only defaults: a TTL would delete every new row.
func swapObstacle(p *pass, c *estimator.Change) string {
	name, t := c.Columns[0], p.Table
	reads := func(e *parser.Expr) bool { return e.Reads(name) }
	switch {
	case !castable(c.Conversion.From, c.Conversion.To):
		return "a value that does not convert would fail inserts"
	case slices.ContainsFunc(t.TTL, func(r parser.TTLRule) bool {
		return reads(r.Expr) || reads(r.Where) || strings.Contains(r.Detail, name)
	}):
		return "the TTL reads it"
	case t.Key(name) != "" || slices.ContainsFunc(t.Engine.Args, reads):
		return "a key or the engine names it"
	case slices.ContainsFunc(t.Indexes, func(i *parser.Index) bool { return reads(i.Expr) }):
		return "an index reads it"
	case slices.ContainsFunc(t.Projections, func(p *parser.Projection) bool {
		return p.Query == nil || p.Query.SelectsAll() || p.Query.Mentions(name)
	}):
		return "a projection reads it"
	case slices.ContainsFunc(t.Columns, func(c *parser.Column) bool { return reads(c.Default) || reads(c.TTL) || c.Name == name && c.TTL != nil }):
		return "another column reads it, or it has a TTL"
	}
	return ""
}
