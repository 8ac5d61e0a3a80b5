package rules

import (
	"fmt"
	"strings"

	"ddlgate/internal/flat"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file finds a view that gives another state of an aggregate than its column holds. The server converts none.

// ownStates are the functions whose state is sure to be no other's, and to have the type of its argument in it.
var ownStates = map[string]bool{"sum": true, "min": true, "max": true, "avg": true, "uniq": true, "uniqExact": true, "any": true, "anyLast": true}

func isOwnState(t *parser.Type) bool {
	return t.Name == "AggregateFunction" && len(t.Args) == 2 && ownStates[t.Args[0].Name]
}

// stateKind is what tells the arguments of two states apart. LowCardinality does not, and the arguments of a type have many spellings.
func stateKind(t *parser.Type) string {
	plain, nullable := t.Plain()
	return fmt.Sprint(plain.Name, nullable)
}

// unfitState reports whether a value is sure to be another state than the column's.
func unfitState(source *schema.Table, value *parser.Expr, c *parser.Column) bool {
	if value == nil || value.Kind != parser.Call || len(value.Args) != 1 || c.Type == nil || !isOwnState(c.Type) {
		return false
	}
	function, isState := strings.CutSuffix(value.Name, "State")
	if !isState || !ownStates[function] {
		return false
	}
	given := source.Column(value.Args[0].Name)
	return function != c.Type.Args[0].Name ||
		value.Args[0].Kind == parser.Ident && given != nil && given.Type != nil && given.Type.Name != "SimpleAggregateFunction" && stateKind(given.Type) != stateKind(c.Type.Args[1])
}

// unfitStates judges a new query, which the server does not compare with the target as it does a new view's.
func unfitStates(p *pass, f flow) {
	if !f.view || p.Statement.Kind != parser.AlterTable {
		return
	}
	end := p.endOf(p.script.Steps)
	for _, c := range orUnknown(end.Table(f.target.Name)).AllColumns() {
		if unfitState(orUnknown(end.Table(f.source.Name)), f.values[c.Name], c) {
			p.reportOnce(Finding{
				Span: f.span, Advice: []Advice{{Text: "give it a new column of the type that it makes"}},
				Message: fmt.Sprintf("%.60s does not fit %s, a %.60s, so every insert into %s fails after it has stored the rows", brief(f.values[c.Name].Text), c.Name, c.Type, f.source.Name),
			})
		}
	}
}

// unfitStateOf names a column of a view's target that cannot hold what the view makes of this table's column, as the file leaves both.
func (p *pass) unfitStateOf(view *schema.Table, old *parser.Column) string {
	if !view.Fed() || !schema.SameName(view.Sources[0], p.Table.Name) {
		return ""
	}
	end := p.endOf(p.script.Steps)
	target, source := orUnknown(end.Table(view.Target)), orUnknown(end.Table(p.Table.Name))
	if view.Target.Table == "" {
		if target = view; !view.ColumnsKnown {
			return unfitOwnState(p.selectOf(view), old, source)
		}
	}
	values := p.selectOf(view).Values(&parser.Statement{}, target)
	for _, c := range target.AllColumns() {
		if flat.Aggregate(values[c.Name]).Reads(old.Name) && unfitState(source, values[c.Name], c) {
			return c.Name + " of " + target.Name.String()
		}
	}
	return ""
}

// unfitOwnState is unfitStateOf for a view whose inner table took its types from the query, while the column was as old.
func unfitOwnState(query *flat.Select, old *parser.Column, source *schema.Table) string {
	for _, out := range query.Outputs {
		if e := out.Expr; e != nil && len(e.Args) == 1 && e.Args[0].Name == old.Name && old.Type.Name != "SimpleAggregateFunction" {
			held := &parser.Type{Name: "AggregateFunction", Args: []*parser.Type{{Name: strings.TrimSuffix(e.Name, "State")}, old.Type}}
			if unfitState(source, e, &parser.Column{Type: held}) {
				return "its inner table"
			}
		}
	}
	return ""
}
