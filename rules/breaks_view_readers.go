package rules

import (
	"fmt"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file has the checks of breaks-view on plain views, and on a column's type.

// staysAsItIs reports whether no later file of the run replaces or drops the view.
func (p *pass) staysAsItIs(view *schema.Table) bool {
	last := p.endOf(p.steps).Table(view.Name)
	return last != nil && last.Query == view.Query && !view.Detached
}

// brokenReaders finds the plain views that read a column which the table has lost.
func brokenReaders(p *pass, span parser.Span, table *schema.Table, columns []string) {
	end := p.endOf(p.script.Steps)
	for _, view := range end.Readers(table.Name) {
		if view.Kind != schema.View || !p.staysAsItIs(view) {
			continue
		}
		for _, column := range columns {
			if table.Column(column) != nil || otherSourceHas(end, view, table.Name, column) {
				continue
			}
			reads, certain := view.Query.Reads(column)
			// A view keeps the columns that its star stood for when it was made.
			if older := p.Before.Table(view.Name); !reads && older == view && view.Query.SelectsAll() && (view.Column(column) != nil || !view.ColumnsKnown && !p.Table.Unstored(column)) {
				reads, certain = true, view.ColumnsKnown
			}
			if !reads {
				continue
			}
			f := Finding{
				Span:    span,
				Message: fmt.Sprintf("the view %s reads %s, which %s no longer has, so queries of it will fail", view.Name, column, table.Name),
				Advice:  []Advice{{Text: "in the same file, bring the view in line with CREATE OR REPLACE VIEW"}},
			}
			if !certain || len(view.Sources) > 1 || p.New(p.Table) {
				f.Severity, f.Message = Warning, fmt.Sprintf("the view %s may read %s, which %s no longer has", view.Name, column, table.Name)
			}
			p.report(f)
			break
		}
	}
}

// orphanedReaders finds the plain views on a table that is gone for good.
func orphanedReaders(p *pass, end schema.Snapshot, name parser.Name) {
	if p.endOf(p.steps).Table(name) != nil {
		return
	}
	for _, view := range end.Readers(name) {
		if view.Kind == schema.View && p.staysAsItIs(view) {
			p.report(Finding{
				Span: p.Statement.TargetSpan, Severity: Warning,
				Message: fmt.Sprintf("the view %s still reads %s, so queries of it will fail", view.Name, name),
				Advice:  []Advice{{Text: "in the same file, drop the view, or point it at another table with CREATE OR REPLACE VIEW"}},
			})
		}
	}
}

// retypedColumn finds a view that depends on a column's type: it computes with it, or casts it to the type that it had.
func retypedColumn(p *pass, c *estimator.Change) {
	column, from, to := c.Columns[0], c.Conversion.From, c.Conversion.To
	if from == nil {
		return
	}
	end := p.endOf(p.script.Steps)
	for _, view := range end.Readers(p.Table.Name) {
		if reads, _ := view.Query.Reads(column); !reads && !view.Query.SelectsAll() || p.Before.Table(view.Name) != view || !p.staysAsItIs(view) {
			continue
		}
		kept := view.Column(column)
		if target := end.Table(view.Target); target != nil {
			kept = target.Column(column)
		} else if !view.ColumnsKnown && slices.Contains(p.OutputNames(view.Query), column) {
			kept = p.Table.Column(column)
		}
		var harm string
		switch {
		case kept != nil && kept.Type != nil && !lossless(to, kept.Type) && !lossless(to, from):
			harm = fmt.Sprintf("still gives it as %.60s, which cannot hold every %.60s", kept.Type, to)
		case computesWith(view.Query, column, typeKind(from) != typeKind(to)):
			harm = fmt.Sprintf("computes with it as %.60s, and may fail on %.60s", from, to)
		default:
			continue
		}
		p.report(Finding{
			Span: c.Command.Span, Severity: Warning,
			Message: fmt.Sprintf("this changes the type of %s, but the view %s %s", column, view.Name, harm),
			Advice:  []Advice{{Text: "in the same file, change the view's target first, or the view so that it takes the new type"}},
		})
	}
}

// typeKind is equal for types that the same functions take.
func typeKind(t *parser.Type) string {
	inner, _ := t.Plain()
	switch name := inner.Name; {
	case strings.Contains(name, "Int") || strings.Contains(name, "Float") || name == "Decimal" || name == "Bool":
		return "number"
	case inner.IsText():
		return "text"
	case strings.HasPrefix(name, "DateTime"):
		return "time"
	default:
		return strings.TrimRight(name, "0123456789")
	}
}

// computesWith reports whether an aggregate's state, which is tied to its type, takes the column. With anyFunction, any other use counts too.
func computesWith(q *parser.Query, column string, anyFunction bool) bool {
	outline := q.Select()
	if outline == nil {
		return anyFunction
	}
	exprs := []*parser.Expr{outline.Where}
	for _, out := range outline.Outputs {
		exprs = append(exprs, out.Expr)
	}
	for _, e := range exprs {
		for node := range e.Nodes() {
			takes := slices.ContainsFunc(node.Args, func(arg *parser.Expr) bool { return arg.Kind == parser.Ident && arg.Name == column })
			if takes && !node.Is("toString") && (anyFunction || strings.Contains(node.Name, "State")) {
				return true
			}
		}
	}
	return false
}
