package rules

import (
	"cmp"
	"slices"
	"strings"

	"ddlgate/internal/flat"
	"ddlgate/internal/lazy"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file works out the columns of a table or a view that takes them from its query.

// ownColumns returns the target with those, or as it is where they cannot be told. A type is only right in its kind, or nil.
func (f flow) ownColumns() *schema.Table {
	const mostColumns = 1000 // each is added to a copy of the list
	names := f.outline.Names()
	if len(names) == 0 || len(names) > mostColumns {
		return f.target
	}
	var additions []*parser.Command
	for i, out := range f.outline.Outputs {
		c := &parser.Column{Name: cmp.Or(names[i], out.Expr.Text), Type: f.kindOf(out.Expr)}
		additions = append(additions, &parser.Command{Op: parser.OpAddColumn, Name: c.Name, Column: c})
	}
	t := f.target.After(additions...)
	t.ColumnsKnown = true
	return t
}

// innerTable gives a view that keeps its own rows the columns that it was made with, which a new query does not change. It leaves any other table as it is.
func (p *pass) innerTable(t *schema.Table) (_ *schema.Table, derived bool) {
	switch {
	case t.Kind != schema.MaterializedView || t.ColumnsKnown:
		return t, false
	case t.ColumnCount() > 0:
		t = t.After()
		t.ColumnsKnown = true
		return t, false
	case t.Created == nil || t.Created.Query == nil:
		return t, false
	}
	first := flow{target: t, source: unknownTable, outline: p.selectOf(&schema.Table{Name: t.Name, Query: t.Created.Query})}
	if sources := first.outline.Sources(); sources != nil {
		first.source = sources[0]
	}
	return first.ownColumns(), true
}

var (
	countsOrSums = lazy.Regexp(`^(count|countDistinct|sum|avg|median|quantile|uniq(Exact|Combined|Combined64|HLL12|Theta)?)(If|Merge)?$`)
	makesNumber  = lazy.Regexp(`^to(U?Int|Float)\d+`)
	wholeCount   = &parser.Type{Name: "UInt64"}
)

func (f flow) kindOf(e *parser.Expr) *parser.Type {
	if function, simple := strings.CutSuffix(e.Name, "SimpleState"); flat.Aggregate(e) == e && strings.HasSuffix(e.Name, "State") {
		name := map[bool]string{true: "SimpleAggregateFunction", false: "AggregateFunction"}[simple]
		return &parser.Type{Name: name, Args: []*parser.Type{{Name: strings.TrimSuffix(strings.TrimSuffix(function, "State"), "If")}, wholeCount}}
	}
	switch {
	case e.Kind == parser.Ident:
		return cmp.Or(f.source.Column(e.Name), &parser.Column{}).Type
	case e.Kind != parser.Call:
		return nil
	case makesNumber().MatchString(e.Name):
		return &parser.Type{Name: makesNumber().FindString(e.Name)[len("to"):]}
	case countsOrSums().MatchString(e.Name):
		return wholeCount
	case e.Is("plus", "minus", "multiply", "divide", "round") && !slices.ContainsFunc(e.Args, func(arg *parser.Expr) bool {
		return arg.Kind != parser.Number && classOf(f.kindOf(arg)) != numberClass
	}):
		return float
	}
	t, _ := f.leastType(e)
	return t
}
