package rules

import (
	"fmt"
	"slices"

	"ddlgate/parser"
	"ddlgate/schema"
)

// This file finds a view that does not get the rows which its query names.

// idleView finds a materialized view over a source into which nothing is ever inserted.
func idleView(p *pass) {
	if !creates(p.Step) || !p.Result.Fed() || len(p.Result.Sources) == 0 {
		return
	}
	source, why := orUnknown(p.Before.Table(p.Result.Sources[0])), "takes no inserts"
	switch {
	case source.Replaces() || p.Before.Replacer(source.Name) != nil:
		why = "is swapped for another table at each refresh"
	case source.Fed():
		why = "is a view, whose rows are inserted into its target"
	case source.Kind != schema.View && source.Kind != schema.Dictionary && source.Engine.Name != "Merge":
		return
	}
	p.report(Finding{
		Span: p.Statement.Query.Span, Severity: Warning, Message: fmt.Sprintf("%s %s, so this view never runs", source.Name, why),
		Advice: []Advice{{Text: "read the table into which the rows are inserted, or make this a refreshable view"}},
	})
}

// unitedView finds a UNION in a view that inserts run.
func unitedView(p *pass) {
	flows := p.flows()
	if len(flows) < 2 || !flows[0].view || flows[0].outline == flows[len(flows)-1].outline {
		return
	}
	first := flows[0]
	f := Finding{Span: first.span, Severity: Warning, Advice: []Advice{{Text: "create one view for each SELECT, all with the same target"}}}
	if at := slices.IndexFunc(flows, func(f flow) bool { return f.source.ID != first.source.ID && f.source.ID != 0 }); len(first.query.Branches()) > 1 {
		f.Message = "the server runs only the first SELECT of this UNION, so the rows of the others are lost"
	} else if at >= 0 {
		f.Message = fmt.Sprintf("only inserts into %s run this view, and each of them adds all rows of %s again", first.source.Name, flows[at].source.Name)
	} else {
		return
	}
	p.report(f)
}

// rereadSource finds a view that looks for earlier rows in its own source.
func rereadSource(p *pass) {
	for _, f := range p.flows() {
		if !f.view || f.source.ID == 0 {
			continue
		}
		readsSource := func(e *parser.Expr) bool {
			if e.Kind != parser.Subquery {
				return false
			}
			inner := (&parser.Query{Text: e.Text}).Select()
			return inner != nil && inner.From.Table != "" && schema.SameName(p.Session.Resolve(inner.From), f.outline.From)
		}
		// An IN may be there to keep a join to the inserted rows.
		leavesOut := func(e *parser.Expr) bool { return e.Is("notIn", "globalNotIn") && hasNode(e, readsSource) }
		if slices.ContainsFunc(f.outline.Joins, func(j parser.Join) bool { return schema.SameName(j.Table, f.outline.From) }) || hasNode(f.outline.Where, leavesOut) ||
			slices.ContainsFunc(f.outline.Outputs, func(out parser.Output) bool { return hasNode(out.Expr, readsSource) }) {
			p.reportOnce(Finding{
				Span: f.span, Severity: Warning, Message: fmt.Sprintf("this reads %s a second time, and sees only the inserted rows there too", f.outline.From),
				Advice: []Advice{{Text: "read the earlier rows through a plain view of that table"}},
			})
		}
	}
}

// renamedDatabase finds what the server has stored with the old name in it.
func renamedDatabase(p *pass) {
	old, next, end := p.Statement.Target.Database, p.Statement.Renames[0].To.Database, p.endOf(p.steps)
	var names []string
	advice := "with inserts paused, drop those before this, and create them again after it"
	for _, t := range p.Before.TablesIn(old) {
		last := end.Table(parser.Name{Database: next, Table: t.Name.Table})
		stale := func(name parser.Name) bool { return name.Database == old && end.Table(name) == nil }
		if last != nil && last.ID == t.ID && t.Kind != schema.Dictionary && (t.Kind != schema.Ordinary && slices.ContainsFunc(t.Sources, stale) || stale(t.Target)) {
			if names = append(names, t.Name.Table); t.Kind == schema.MaterializedView {
				advice = remakeText(t, advice)
			}
		}
	}
	if names != nil {
		p.report(Finding{
			Span: p.Statement.TargetSpan, Severity: Warning,
			Message: fmt.Sprintf("the name %s stays in %s; a materialized view then silently gets no inserts, and any other fails", old, listHosts(names)),
			Advice:  []Advice{{Text: advice}},
		})
	}
}
