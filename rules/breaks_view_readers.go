package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/flat"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file has the checks of breaks-view on plain views, dictionaries and Merge tables, and on a column's type.

// staysAsItIs reports whether no later file of the run replaces or drops the view.
func (p *pass) staysAsItIs(view *schema.Table) bool {
	return keepsQuery(p.endOf(p.steps), view) && !view.Detached
}

// unchanged reports whether a view has had its query before this statement too, and keeps it.
func (p *pass) unchanged(view *schema.Table) bool {
	return keepsQuery(p.Before, view) && p.staysAsItIs(view)
}

// keepsQuery reports whether the view's name has the same query in a snapshot.
func keepsQuery(in schema.Snapshot, view *schema.Table) bool {
	other := in.Table(view.Name)
	return other != nil && other.Query == view.Query
}

// reader words what a view or a dictionary is, how it suffers, and how it is changed.
func reader(t *schema.Table) (name, harm, replace string) {
	if t.Kind == schema.Dictionary {
		return "the dictionary " + t.Name.String(), "it will keep its old rows until a restart, and then fail", "CREATE OR REPLACE DICTIONARY"
	}
	return "the view " + t.Name.String(), "queries of it will fail", "CREATE OR REPLACE VIEW"
}

// brokenReaders finds the plain views, dictionaries and Merge tables that read a column which the table has lost.
func brokenReaders(p *pass, span parser.Span, table *schema.Table, columns []string) {
	end := p.endOf(p.script.Steps)
	for _, merge := range p.mergers(table.Name) {
		if at := slices.IndexFunc(columns, func(column string) bool { return table.Column(column) == nil && p.mergedColumn(merge, column) != nil }); at >= 0 {
			p.report(Finding{
				Span: span, Severity: Warning,
				Message: fmt.Sprintf("the Merge table %s reads %s, which %s no longer has, so it will silently give defaults for those rows", merge.Name, columns[at], table.Name),
				Advice:  []Advice{{Text: "in the same file, change the Merge table too, with ADD COLUMN and DROP COLUMN"}},
			})
		}
	}
	for _, view := range end.Readers(table.Name) {
		if view.Kind == schema.MaterializedView || !p.staysAsItIs(view) {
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
			name, harm, replace := reader(view)
			f := Finding{
				Span:    span,
				Message: fmt.Sprintf("%s reads %s, which %s no longer has, so %s", name, column, table.Name, harm),
				Advice:  []Advice{{Text: "in the same file, bring it in line with " + replace}},
			}
			if !certain || len(view.Sources) > 1 || p.New(p.Table) || view.Remote {
				f.Severity, f.Message = Warning, fmt.Sprintf("%s may read %s, which %s no longer has", name, column, table.Name)
			} else if view.Kind == schema.Dictionary {
				f.Severity = Warning
			}
			p.report(f)
			break
		}
	}
}

// mergers returns the Merge tables that read the name, both before the statement and when the run ends.
func (p *pass) mergers(name parser.Name) []*schema.Table {
	return slices.DeleteFunc(p.endOf(p.steps).Mergers(name), func(merge *schema.Table) bool {
		before := p.Before.Table(merge.Name)
		return before == nil || before.ID != merge.ID || merge.Detached
	})
}

// mergedColumn returns a Merge table's column. One that declares none took those that its tables had then.
func (p *pass) mergedColumn(merge *schema.Table, column string) *parser.Column {
	if c := merge.Column(column); c != nil || merge.ColumnsKnown || p.Table.Unstored(column) {
		return c
	}
	for step := range p.later(merge) {
		if slices.ContainsFunc(step.Statement.Commands, func(cmd *parser.Command) bool { return cmd.Op == parser.OpDropColumn && cmd.Name == column }) {
			return nil
		}
	}
	return p.Table.Column(column)
}

// orphanedReaders finds the plain views, dictionaries and Merge tables on a table that is gone for good.
func orphanedReaders(p *pass, end schema.Snapshot, name parser.Name) {
	if p.endOf(p.steps).Table(name) != nil {
		return
	}
	for _, view := range end.Readers(name) {
		// The server does not let the source of its own dictionary go, and server-refuses says so.
		if view.Kind != schema.MaterializedView && p.staysAsItIs(view) && (view.Kind == schema.View || view.Remote || !p.guardsDependents()) {
			what, harm, replace := reader(view)
			p.report(Finding{
				Span: p.Statement.TargetSpan, Severity: Warning,
				Message: fmt.Sprintf("%s still reads %s, so %s", what, name, harm),
				Advice:  []Advice{{Text: "in the same file, drop it, or point it at another table with " + replace}},
			})
		}
	}
	// Whoever drops a table means its rows to go.
	for _, merge := range p.mergers(name) {
		if slices.ContainsFunc(p.Statement.Renames, func(pair parser.Rename) bool {
			return p.Session.Resolve(pair.From) == name && !merge.Merges(p.Session.Resolve(pair.To))
		}) {
			p.report(Finding{
				Span: p.Statement.TargetSpan, Severity: Warning,
				Message: fmt.Sprintf("the new name of %[2]s does not match the Merge table %[1]s, which will silently lack its rows", merge.Name, name),
				Advice:  []Advice{{Text: "in the same file, give the Merge table another pattern with CREATE OR REPLACE TABLE"}},
			})
		}
	}
}

// retyped returns a column before and after a command that gives its name another type: by MODIFY, or by giving the name to another column.
func retyped(p *pass, cmd *parser.Command) (old, next *parser.Column) {
	switch name := cmp.Or(cmd.NewName, cmd.Name); cmd.Op {
	case parser.OpModifyColumn:
		return p.Table.Column(name), cmd.Column
	case parser.OpAddColumn, parser.OpRenameColumn:
		if start := p.script.Steps[0].Before.Table(p.Table.Name); start != nil && start.ID == p.Table.ID && start.Column(name) != nil {
			return start.Column(name), p.Result.Column(name)
		}
	}
	return nil, nil
}

// retypedColumn finds a view that depends on a column's type: it computes with it, or casts it to the type that it had.
func retypedColumn(p *pass, cmd *parser.Command) {
	old, next := retyped(p, cmd)
	if old == nil || next == nil || old.Type == nil || next.Type == nil || len(p.After.Readers(p.Table.Name))+len(p.mergers(p.Table.Name)) == 0 {
		return
	}
	column, from, to := old.Name, old.Type, next.Type
	// More members of an enum rewrite nothing, but are new values all the same.
	if plain, _ := to.Plain(); !estimator.Convert(from, to).Rewrites && (!plain.IsEnum() || lossless(to, from)) {
		return
	}
	narrower := func(kept *parser.Column) bool {
		return kept != nil && kept.Type != nil && !lossless(to, kept.Type) && !lossless(to, from)
	}
	for _, merge := range p.mergers(p.Table.Name) {
		if kept := p.mergedColumn(merge, column); narrower(kept) {
			p.report(Finding{
				Span: cmd.Span, Severity: Warning,
				Message: fmt.Sprintf("this changes the type of %s, but the Merge table %s still gives it as %.60s, which cannot hold every %.60s", column, merge.Name, unlike(kept.Type, to), unlike(to, kept.Type)),
				Advice:  []Advice{{"change the Merge table too", target{nameSQL(merge.Name), p.target().cluster}.alter("MODIFY COLUMN " + parser.QuoteName(column) + " " + to.String())}},
			})
		}
	}
	end := p.endOf(p.script.Steps)
	for _, view := range end.Readers(p.Table.Name) {
		if reads, _ := view.Query.Reads(column); !reads && !view.Query.SelectsAll() || !p.unchanged(view) {
			continue
		}
		kept := view.Column(column)
		if target := end.Table(view.Target); target != nil {
			kept = target.Column(givenAs(p.selectOf(view), column))
		} else if !view.ColumnsKnown && slices.Contains(p.OutputNames(view.Query), column) {
			kept = old
		} else if name := givenAs(p.selectOf(view), column); name != column && view.Kind != schema.Dictionary {
			kept = cmp.Or(view.Column(name), &parser.Column{Type: widest(from)})
		}
		var harm string
		severity := Warning
		switch unfit := p.unfitStateOf(view, old); {
		case unfit != "":
			harm, severity = "then gives a state that "+unfit+" cannot hold, so every insert into "+p.Target.String()+" fails after it has stored the rows", Error
		case narrower(kept):
			harm = fmt.Sprintf("still gives it as %.60s, which cannot hold every %.60s", unlike(kept.Type, to), unlike(to, kept.Type))
		case computesWith(p.selectOf(view), column, typeKind(from) != typeKind(to)):
			harm = fmt.Sprintf("computes with it as %.60s, and may fail on %.60s", from, to)
		default:
			continue
		}
		name, _, replace := reader(view)
		advice := "in the same file, give it the new type with " + replace
		if view.Kind == schema.MaterializedView {
			advice = "in the same file, first give the column of the view's target the new type; an AggregateFunction column keeps its type, so for that have the view cast the value"
		}
		p.report(Finding{
			Span: cmd.Span, Severity: severity,
			Message: fmt.Sprintf("this changes the type of %s, but %s %s", column, name, harm), Advice: []Advice{{Text: advice}},
		})
	}
}

// givenAs returns the name under which a view passes on a column, or a total, an extreme or a multiple of it.
func givenAs(outline *flat.Select, column string) string {
	for _, out := range outline.Outputs {
		if out.Name != "" && carries(out.Expr, column) {
			return out.Name
		}
	}
	return column
}

func carries(e *parser.Expr, column string) bool {
	switch {
	case e.Kind != parser.Call || len(e.Args) == 0:
		return e.Kind == parser.Ident && e.Name == column
	case e.Is("plus", "multiply"):
		return slices.ContainsFunc(e.Args, func(arg *parser.Expr) bool { return carries(arg, column) })
	}
	return (keepsType().MatchString(e.Name) || e.Is("ifNull", "coalesce")) && carries(e.Args[0], column)
}

// widest returns the type of a sum of such values, which no other result of them exceeds.
func widest(t *parser.Type) *parser.Type {
	plain, _ := t.Plain()
	for _, family := range []string{"UInt", "Int", "Float"} {
		if slices.Contains([]string{family + "8", family + "16", family + "32"}, plain.Name) {
			return &parser.Type{Name: family + "64"}
		}
	}
	return t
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

// computesWith reports whether an aggregate's state, which is tied to its type, takes the column. With anyFunction, any other use counts too, as does a subcolumn.
func computesWith(outline *flat.Select, column string, anyFunction bool) bool {
	if outline.Inner != nil {
		return anyFunction
	}
	for _, e := range valuesOf(outline) {
		for node := range e.Nodes() {
			if anyFunction && node.Kind == parser.Ident && strings.HasPrefix(node.Name, column+".") {
				return true
			}
			takes := slices.ContainsFunc(node.Args, func(arg *parser.Expr) bool { return arg.Kind == parser.Ident && arg.Name == column })
			if takes && !node.Is("toString") && (anyFunction || strings.Contains(node.Name, "State")) {
				return true
			}
		}
	}
	return false
}
