package rules

import (
	"fmt"

	"ddlgate/estimator"
	"ddlgate/parser"
)

var columnRewrite = &Rule{
	ID: "column-rewrite", Group: Cost, Severity: Warning,
	Summary: "A type change that rewrites the column",
	Problem: `The column is converted in every part, and the ALTER waits until that ends. Only a few changes need no rewrite: more enum
members, Enum8 to Int8, Enum16 to Int16, Date and UInt16, DateTime and UInt32, and another time zone. Adding Nullable or
LowCardinality does need one.`,
	Given: eventsTable,
	Bad:   "ALTER TABLE events MODIFY COLUMN hits UInt64;",
	Good: `ALTER TABLE events ADD COLUMN hits_new UInt64 DEFAULT hits;
ALTER TABLE events MATERIALIZE COLUMN hits_new IN PARTITION ID '202601';`,
	check: func(p *pass) {
		for c := range p.changes(estimator.ConvertColumn) {
			if p.costly() && !changesKeyType(p.Table, c) {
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
	column, next, to := parser.QuoteName(name), parser.QuoteName(name+"_new"), c.Conversion.To.String()
	f.Advice = []Advice{{
		Text: "add a column of the new type, and fill it one partition at a time",
		SQL: lines(
			t.alter(fmt.Sprintf("ADD COLUMN %s %s DEFAULT %s", next, to, column)),
			p.listPartitions(t, nil),
			t.alter("MATERIALIZE COLUMN "+next+" IN "+partitionParameter)),
	}, {
		Text: "in a later migration, with inserts paused, swap the two",
		SQL: lines(
			t.alter("MODIFY COLUMN "+next+" REMOVE DEFAULT"),
			t.alter("RENAME COLUMN "+column+" TO "+parser.QuoteName(name+"_old")),
			t.alter("RENAME COLUMN "+next+" TO "+column)),
	}}
	return f
}
