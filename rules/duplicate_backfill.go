package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"ddlgate/estimator"
	"ddlgate/parser"
	"ddlgate/schema"
)

var duplicateBackfill = &Rule{
	ID: "duplicate-backfill", Group: Correctness, Severity: Warning,
	Summary: "INSERT ... SELECT of rows that a materialized view has already written, or is writing",
	Problem: `A view's target has the rows that were inserted while the view existed. A backfill from the view's source adds those again, and
totals double. So does copying a table's old rows back in after a swap, since its views take them a second time. This is quiet
where the query has a time bound or reads the target, where the target, or the period that the query copies, was emptied first,
and where a repeated row changes nothing: in a ReplacingMergeTree, or where every measure is one such as uniq, min, max, any or argMax.
The tables that further views fill from the target count too. With a server, a time bound is not enough where an earlier run has made the view, and
the view has no bound of its own: nothing tells which rows it has seen.`,
	Given: breaksView.Given,
	Bad:   "INSERT INTO totals SELECT status, hits FROM events;",
	Good:  "INSERT INTO totals SELECT status, hits FROM events WHERE dt < '2026-01-01';",
	check: checkDuplicateBackfill,
}

func checkDuplicateBackfill(p *pass) {
	st := p.Written().Statement
	if st.Kind != parser.Insert || st.Query == nil || !p.firstStep() {
		return
	}
	var sources []*schema.Table
	for _, source := range p.Sources() {
		if p.mayHoldRows(source) {
			sources = append(sources, source)
		}
	}
	target := p.storage(p.Target)
	if slices.Contains(sources, target) || target.ID == 0 {
		return
	}
	if view := viewsTakeAgain(p, target, sources); view != nil && !timeBound(st.Query, sources) {
		p.report(Finding{
			Span:    p.Statement.Query.Span,
			Message: fmt.Sprintf("these rows were in %s before, so the view %s takes them a second time", target.Name, view.Name),
			Advice:  []Advice{{Text: "pause the inserts, and copy the rows before the swap, while the new table has no view"}},
		})
		return
	}
	view, feeding := viewBetween(p, sources, target)
	if view == nil || emptied(p, target) || periodEmptied(p, target) || !feeding && !p.mayHoldRows(target) {
		return
	}
	if timeBound(st.Query, sources) {
		checkBoundedBackfill(p, view, target)
		return
	}
	outcome := "count twice"
	switch twice := p.countsTwice(target); {
	case twice == nil:
		return
	case twice != target:
		outcome = "may count twice in " + cmp.Or(twice.Target, twice.Name).String()
	case !target.Defined:
		outcome = "may count twice"
	}
	written := "has written"
	if own, views := st.Query.Select(), view.Query.Select(); own != nil && views != nil && own.Where != nil && views.Where != nil && !own.Where.Equal(views.Where) {
		written, outcome = "may have written", "may "+strings.TrimPrefix(outcome, "may ")
	}
	like := likeness{cause: outcome}
	if len(sources) == 1 {
		like.copied = sources[0].ID
	}
	p.report(Finding{
		Span:    p.Statement.Query.Span,
		Message: fmt.Sprintf("this adds to %s the rows that the view %s %s there too, so they %s", target.Name, view.Name, written, outcome),
		like:    like,
		Advice: []Advice{
			{Text: "limit the query to the time before the view began to write, with a WHERE on the source's time column"},
			{Text: "or pause the inserts, and TRUNCATE " + target.Name.String() + " first, if the source still has all its rows"},
		},
	})
}

// checkBoundedBackfill doubts a time bound where an earlier run has made the view, and it takes rows of any time.
func checkBoundedBackfill(p *pass, view, target *schema.Table) {
	outline := view.Query.Select()
	own := p.Written().Statement.Query.Select()
	if !p.config.Live || p.madeInRun(view) || outline == nil || p.countsTwice(target) == nil || p.New(target) || slices.ContainsFunc(slices.Collect(own.Where.Nodes()), estimator.ReadsTable) {
		return
	}
	for node := range outline.Where.Nodes() {
		if node.Is("greater", "greaterOrEquals", "less", "lessOrEquals", "between") {
			return
		}
	}
	p.report(Finding{
		Span:    p.Statement.Query.Span,
		Message: fmt.Sprintf("the view %s has no time bound of its own, so any rows of this period that it has written to %s count twice", view.Name, target.Name),
		Advice:  []Advice{{Text: "see that " + target.Name.String() + " has no rows of that period, and say so above it: -- ddlgate:ignore duplicate-backfill REASON"}},
	})
}

// madeInRun reports whether one of the judged statements has created the table.
func (p *pass) madeInRun(t *schema.Table) bool {
	return orUnknown(p.steps[p.first].Before.Table(t.Name)).ID != t.ID
}

// viewBetween finds a view from one of the sources to the target: one that exists, or else one that was dropped.
func viewBetween(p *pass, sources []*schema.Table, target *schema.Table) (view *schema.Table, feeding bool) {
	for _, source := range sources {
		for _, t := range p.Before.Reached(source.Name) {
			if t.Fed() && p.storage(t.Name) == target {
				return t, true
			}
		}
	}
	for _, t := range p.Before.FormerViews(target.Name) {
		if len(t.Sources) > 0 && slices.Contains(sources, p.storage(t.Sources[0])) {
			return t, false
		}
	}
	return nil, false
}

// viewsTakeAgain finds a view on a table that is being filled from the one that had its name.
func viewsTakeAgain(p *pass, target *schema.Table, sources []*schema.Table) *schema.Table {
	if !slices.ContainsFunc(sources, func(t *schema.Table) bool { return t.Former.Table != "" && schema.SameName(t.Former, target.Name) }) {
		return nil
	}
	for _, view := range p.Before.Views(target.Name) {
		if kept := p.storage(view.Name); p.mayHoldRows(kept) && p.countsTwice(kept) != nil && !emptied(p, kept) {
			return view
		}
	}
	return nil
}

// timeBound reports whether every row of a query must lie before some moment, or in some period.
func timeBound(q *parser.Query, sources []*schema.Table) bool {
	outline := q.Select()
	if outline == nil {
		return false
	}
	isTime := func(node *parser.Expr) bool {
		name := node.Name[strings.LastIndexByte(node.Name, '.')+1:]
		return node.Kind == parser.Ident && !slices.ContainsFunc(sources, func(t *schema.Table) bool {
			c := t.Column(name)
			return c != nil && c.Type != nil && !strings.Contains(c.Type.String(), "Date") && !t.PartitionBy.Reads(name) && !strings.Contains(c.Type.Name, "Int64")
		})
	}
	var bounded func(*parser.Expr) bool
	bounded = func(e *parser.Expr) bool {
		switch {
		case e.Is("and"):
			return slices.ContainsFunc(e.Args, bounded)
		case e.Is("or"):
			return !slices.ContainsFunc(e.Args, func(arg *parser.Expr) bool { return !bounded(arg) })
		case e.Is("less", "lessOrEquals", "between"), e.Is("equals", "in") && e.Args[0].Kind == parser.Call:
			return slices.ContainsFunc(slices.Collect(e.Args[0].Nodes()), isTime)
		case e.Is("greater", "greaterOrEquals"):
			return slices.ContainsFunc(slices.Collect(e.Args[1].Nodes()), isTime)
		}
		// A subquery may leave out what the target has.
		return e != nil && (e.Kind == parser.Unknown || e.Is("notIn", "globalNotIn") && estimator.ReadsTable(e.Args[1]))
	}
	return bounded(outline.Where) || outline.Inner != nil && timeBound(outline.Inner, sources)
}

// emptied reports whether the run has removed all rows of the table, and not filled it since.
func emptied(p *pass, t *schema.Table) bool {
	for step := range p.earlier(t) {
		if step.Statement.Kind == parser.Insert {
			break
		}
		if slices.ContainsFunc(step.Effect.Changes, func(c estimator.Change) bool {
			return c.Work == estimator.DropParts && (c.Command == nil || !inPartition(c.Command)) || c.Bounds.All && removesRows(c) && !inPartition(c.Command)
		}) {
			return true
		}
	}
	return false
}

// periodEmptied reports whether the run has deleted all of the table's rows from some date on, and the query starts no earlier.
func periodEmptied(p *pass, t *schema.Table) bool {
	outline := p.Written().Statement.Query.Select()
	for step := range p.earlier(t) {
		for _, c := range step.Effect.Changes {
			if outline != nil && (c.Work == estimator.DeleteRows || c.Work == estimator.MaskRows) && !inPartition(c.Command) && c.Command.Where.Is("greaterOrEquals") {
				if from := since(c.Command.Where); from != "" && since(outline.Where) >= from {
					return true
				}
			}
		}
	}
	return false
}

// since returns the date from which a predicate takes rows, as it is written, or "".
func since(e *parser.Expr) (date string) {
	switch {
	case e.Is("and"):
		for _, arg := range e.Args {
			date = max(date, since(arg))
		}
	case e.Is("greater", "greaterOrEquals"):
		value := e.Args[1]
		if value.Is("toDate", "toDateTime", "toDateTime64") && len(value.Args) > 0 {
			value = value.Args[0]
		}
		if _, err := time.Parse(time.DateOnly, fmt.Sprintf("%.10s", value.Name)); err == nil && value.Kind == parser.String {
			return value.Name
		}
	}
	return date
}
