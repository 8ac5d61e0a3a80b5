package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file compares the columns that a materialized view gives with those of its target.

// unstoredOutputs finds a MODIFY QUERY with columns that the view's target still lacks when the run ends. The server accepts it.
func unstoredOutputs(p *pass, cmd *parser.Command) {
	target := p.endOf(p.steps).Table(p.Table.Target)
	if cmd.Query == nil || target == nil || !known(target) || !known(p.Before.Table(p.Table.Target)) {
		return
	}
	outline := &p.selectOf(p.Result).Outline
	if outline.Inner != nil || !namesItsOutputs(outline) {
		return
	}
	now := homelessOutputs(outline, p.Before.Table(p.Table.Target))
	if names := slices.DeleteFunc(homelessOutputs(outline, target), func(name string) bool { return !slices.Contains(now, name) }); len(names) > 0 {
		p.report(Finding{
			Span: cmd.Span, Severity: Warning, Advice: []Advice{{Text: homelessText}},
			Message: fmt.Sprintf("%s has no column for %s, so those values of the view are silently dropped", target.Name, listHosts(names)),
		})
	}
}

// unmatchedColumn finds a rename on one side of a view. Columns are matched by name, so the target's gets its default, with no error.
func unmatchedColumn(p *pass, cmd *parser.Command) {
	end := p.endOf(p.script.Steps)
	for _, view := range slices.Concat(end.Writers(p.Table.Name), end.Readers(p.Table.Name)) {
		if view.Kind != schema.MaterializedView || view.Detached || view.Query == nil || len(view.Sources) == 0 {
			continue
		}
		source, target := end.Table(view.Sources[0]), cmp.Or(end.Table(view.Target), view)
		gives := func(column string) bool {
			return view.Query.Mentions(column) || view.Query.SelectsAll() && source != nil && source.Column(column) != nil
		}
		starved := cmd.Name
		if target.ID == p.Table.ID {
			if starved = cmd.NewName; !gives(cmd.Name) || target.Column(cmd.Name) != nil {
				continue
			}
		} else if source == nil || source.ID != p.Table.ID || !view.Query.SelectsAll() {
			continue
		}
		if target.Column(starved) != nil && !gives(starved) && !p.failsAlready(view, source, cmd.Name) {
			p.report(Finding{
				Span: cmd.Span, Severity: Warning,
				Message: fmt.Sprintf("the materialized view %s now gives no column %s, so %s will silently store its default", view.Name, starved, target.Name),
				like:    likeness{cause: "no column", subject: starved + " from " + view.Name.String()},
				Advice:  []Advice{{Text: "in the same file, change the view with MODIFY QUERY so that it selects that column AS " + parser.QuoteName(starved)}},
			})
		}
	}
}

// narrowedTarget finds a column that the statement puts in a view's target, whose type does not hold what the view gives, as the former one did.
func narrowedTarget(p *pass, span parser.Span, table *schema.Table, columns []*parser.Column) {
	start, end := orUnknown(p.script.Steps[0].Before.Table(table.Name)), p.endOf(p.steps)
	last := orUnknown(end.Table(table.Name))
	for _, c := range columns {
		old, kept := start.Column(c.Name), last.Column(c.Name)
		if old == nil || old.Type == nil || c.Type == nil || lossless(old.Type, c.Type) || kept == nil || differ(c, kept) {
			continue
		}
		for _, view := range viewsInto(p.After, table) {
			f := flow{outline: p.selectOf(view), source: orUnknown(end.Table(view.Sources[0])), target: table, view: true}
			value := f.outline.Values(&parser.Statement{}, table)[c.Name]
			if value == nil || !p.staysAsItIs(view) {
				continue
			}
			// What a function gives is taken to need the type that the column had.
			given, null := f.leastType(value)
			if given == nil && value.Kind == parser.Call && !isConversion(value) {
				given, _ = old.Type.Plain()
			}
			plain, nullable := c.Type.Plain()
			if (null || f.makesNull(value)) && !nullable || given != nil && !lossless(given, plain) && !dropsDigits(estimator.Convert(given, plain)) {
				p.report(Finding{
					Span: span, Severity: Warning, like: likeness{cause: "narrowed", subject: c.Name + " from " + view.Name.String()},
					Message: fmt.Sprintf("the materialized view %s still gives %.60s for %s; a value that %.60s cannot hold wraps, or fails the insert after its source has stored the rows",
						view.Name, brief(value.Text), c.Name, c.Type),
					Advice: []Advice{{Text: "first have the view convert the value itself, with MODIFY QUERY"}},
				})
				break
			}
		}
	}
}

// viewsInto returns the materialized views that write to a table, also through a Distributed one.
func viewsInto(now schema.Snapshot, table *schema.Table) (views []*schema.Table) {
	for _, writer := range now.Writers(table.Name) {
		if views = append(views, writer); writer.Distributed() {
			views = append(views, now.Writers(writer.Name)...)
		}
	}
	return slices.DeleteFunc(views, func(view *schema.Table) bool { return !view.Fed() || view.Query == nil })
}

// unfilledColumn finds a column that the run adds to both ends of a view, and not to its query.
func unfilledColumn(p *pass, cmd *parser.Command) {
	if cmd.Op != parser.OpAddColumn || p.Table.Column(cmd.Name) != nil || p.Table.Distributed() || p.Statement.Rollback || len(p.After.Writers(p.Table.Name)) == 0 {
		return
	}
	end := p.endOf(p.steps)
	c := orUnknown(end.Table(p.Table.Name)).Column(cmd.Name)
	if c == nil || p.Result.ColumnsReadBy(c.Default) != nil {
		return
	}
	for _, view := range viewsInto(end, p.Table) {
		had, has := p.steps[p.first].Before.Table(view.Sources[0]), end.Table(view.Sources[0])
		if had == nil || has == nil || had.Column(c.Name) != nil || has.Column(c.Name) == nil || view.Query.Mentions(c.Name) {
			continue
		}
		if given := selectIn(end, view).Names(); given == nil || slices.Contains(given, c.Name) {
			continue
		}
		p.report(Finding{
			Span: cmd.Span, Severity: Warning, like: likeness{cause: "unfilled", subject: c.Name + " from " + view.Name.String()},
			Message: fmt.Sprintf("%s gets %s too, but the materialized view %s does not pass it on, so %s will silently store the default", has.Name, c.Name, view.Name, p.Target),
			Advice:  []Advice{{Text: "in the same run, change the view with MODIFY QUERY so that it selects that column"}},
		})
		return
	}
}

// failsAlready reports whether a view reads a column that its source has lost: the renamed one, or one that the file has taken.
func (p *pass) failsAlready(view, source *schema.Table, renamed string) bool {
	if source == nil || !source.ColumnsKnown || len(view.Sources) != 1 {
		return false
	}
	lacks := func(c *parser.Column) bool {
		if source.Column(c.Name) != nil {
			return false
		}
		reads, _ := view.Query.Reads(c.Name)
		return reads
	}
	return lacks(&parser.Column{Name: renamed}) || slices.ContainsFunc(orUnknown(p.script.Steps[0].Before.Table(source.Name)).AllColumns(), lacks)
}

// forgottenColumns finds those that a view filled before it was changed or made again, and that its target keeps to the end of the run.
func forgottenColumns(p *pass, f flow) {
	old := cmp.Or(p.Before.Table(p.Target), p.Before.Dropped(p.Target))
	target := p.endOf(p.steps).Table(f.target.Name)
	if !f.view || f.values == nil || old == nil || !old.Fed() || old.Query == nil || target == nil || target.ID != f.target.ID || !schema.SameName(old.Target, p.Result.Target) {
		return
	}
	names := slices.DeleteFunc(p.OutputNames(old.Query), func(name string) bool {
		c := target.Column(name)
		// The server leaves the table's name off a column that has it in front.
		qualified := func(out parser.Output) bool { return strings.HasSuffix(out.Expr.Text, "."+name) }
		return c == nil || f.values[name] != nil || slices.ContainsFunc(f.outline.Outputs, qualified) || c.Default != nil && len(target.ColumnsReadBy(c.Default)) > 0
	})
	switch said := p.reported(p.rule); {
	case len(names) == 0:
	case said != nil && slices.Contains(said.Advice, Advice{Text: homelessText}):
		said.Message += fmt.Sprintf("; it no longer gives %s, so the default is stored there", listHosts(names))
	default:
		p.reportOnce(Finding{
			Span: f.span, Severity: Warning,
			Message: fmt.Sprintf("the view no longer gives %s, so %s will silently store the default", listHosts(names), target.Name),
			Advice:  []Advice{{Text: "select it again, or drop the column"}},
		})
	}
}

// lostOutputs returns those of a view's that its old target had, and the next one lacks.
func lostOutputs(given []string, old, next *schema.Table) []string {
	return slices.DeleteFunc(slices.Clone(given), func(name string) bool { return old.Column(name) == nil || next.Column(name) != nil })
}

// shrunkTarget finds a view that still gives a column which the table in the place of its target lacks.
func shrunkTarget(p *pass, old, next *schema.Table) {
	for _, view := range viewsInto(p.endOf(p.steps), next) {
		if lost := lostOutputs(p.selectOf(view).Names(), old, next); len(lost) > 0 && p.unchanged(view) {
			p.report(Finding{
				Span: p.Statement.TargetSpan, Severity: Warning, Advice: []Advice{{Text: "change the view with MODIFY QUERY, so that it gives the new table's columns"}},
				Message: fmt.Sprintf("the view %s still gives %s, which the new %s lacks; those values are dropped, and the server would refuse to create the view again", view.Name, listHosts(lost), next.Name),
			})
		}
	}
}

// unselectedGroups finds a column by which a view groups, and which its target has, but which it does not select.
func unselectedGroups(p *pass, f flow) {
	if !f.view || f.values == nil || p.reported(p.rule) != nil {
		return
	}
	for _, key := range f.outline.GroupBy {
		if c := f.target.Column(key.Name); key.Kind == parser.Ident && c != nil && c.Default == nil && f.values[c.Name] == nil {
			p.reportOnce(Finding{
				Span: f.span, Severity: Warning, Advice: []Advice{{Text: "select it too"}},
				Message: fmt.Sprintf("the view groups by %s but does not select it, so %s will silently store the default", c.Name, f.target.Name),
			})
		}
	}
}
