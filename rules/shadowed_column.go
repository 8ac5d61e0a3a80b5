package rules

import (
	"fmt"
	"slices"

	"ddlgate/parser"
)

var shadowedColumn = &Rule{
	ID: "shadowed-column", Group: Correctness, Severity: Warning,
	Summary: "A copy or a view whose WHERE reads an alias that has the name of a column",
	Problem: `In ClickHouse an alias holds in the whole query, and wins over a column of the same name. The WHERE then tests the new value, so
` + "`SELECT 77 AS site_id ... WHERE site_id = 1`" + ` copies nothing, with no error. This is quiet where the alias only converts its column, and
where the query sets ` + "`prefer_column_name_to_alias`" + `.`,
	Given: eventsTable,
	Bad:   "INSERT INTO events SELECT * REPLACE (77 AS user_id) FROM events WHERE user_id = 42;",
	Good:  "INSERT INTO events SELECT * REPLACE (77 AS user_id) FROM (SELECT * FROM events WHERE user_id = 42);",
	check: func(p *pass) {
		for _, f := range p.flows() {
			if f.outline == nil {
				continue
			}
			if at := slices.IndexFunc(f.outline.Shadowing, f.changesValue); at >= 0 {
				alias := f.outline.Shadowing[at]
				p.reportOnce(Finding{
					Span:    f.span,
					Message: fmt.Sprintf("in the WHERE, %s is the new value %.60s, and not the column of %s", alias.Name, alias.Expr.Text, f.source.Name),
					Advice:  []Advice{{Text: "to test the column, filter in a subquery: SELECT ... FROM (SELECT * FROM ... WHERE ...)"}},
				})
			}
		}
	},
}

// changesValue is false for an alias that only converts the column of its name.
func (f flow) changesValue(alias parser.Output) bool {
	inner := unwrapped(alias.Expr)
	return f.source.Column(alias.Name) != nil && alias.Expr.Kind != parser.Unknown && (inner.Kind != parser.Ident || !inner.Reads(alias.Name) && f.source.Column(inner.Name) != nil)
}
