package rules

import (
	"fmt"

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
		const prefer = "prefer_column_name_to_alias"
		for _, f := range p.flows() {
			if f.outline == nil || f.outline.Where == nil || f.outline.Inner != nil || f.query.Mentions(prefer) || p.Setting(prefer) == "1" {
				continue
			}
			if name, value := shadowed(f); value != nil {
				p.report(Finding{
					Span:    f.span,
					Message: fmt.Sprintf("in the WHERE, %s is the new value %.60s, and not the column of %s", name, value.Text, f.source.Name),
					Advice:  []Advice{{Text: "to test the column, filter in a subquery: SELECT ... FROM (SELECT * FROM ... WHERE ...)"}},
				})
			}
		}
	},
}

// shadowed returns an alias that the WHERE reads in place of the source's column.
func shadowed(f flow) (string, *parser.Expr) {
	hides := func(name string, value *parser.Expr) bool {
		inner := unwrapped(value)
		return f.source.Column(name) != nil && f.outline.Where.Reads(name) && value.Kind != parser.Unknown && (inner.Kind != parser.Ident || !inner.Reads(name) && f.source.Column(inner.Name) != nil)
	}
	for _, out := range f.outline.Outputs {
		if out.Name != "" && hides(out.Name, out.Expr) {
			return out.Name, out.Expr
		}
		for i, name := range out.Replaced {
			if hides(name, out.Expr.Args[i]) {
				return name, out.Expr.Args[i]
			}
		}
	}
	return "", nil
}
