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

var duplicateBackfill = &Rule{
	ID: "duplicate-backfill", Group: Correctness, Severity: Warning,
	Summary: "INSERT ... SELECT or a second view of rows that a materialized view has already written, or is writing",
	Problem: `A view's target has the rows that were inserted while the view existed. A backfill from the view's source, or from another table that is filled from it, adds those again, and
totals double. So does a second view with the same source, condition and keys, a view that is made before the one which it replaces is dropped, a view that passes by a chain which leads to the same table, and a copy whose rows
an earlier one in the file has taken there. So does putting a table's rows back after a swap or a removal, or with other values, since its
views take them a second time, and a refreshable view with APPEND that reads all rows each time. This is quiet
where the query has a time bound, ends at the number where the view begins, or reads the target, where the target, or the period that the query copies, was emptied first and the servers show no recent inserts,
and where a repeated row changes nothing: in a ReplacingMergeTree, or where every measure is one such as uniq, min, max, any or argMax.
The tables that further views fill from the target count too. With a server, a time bound is not enough where an earlier run has made the view, and
the view has no bound of its own: nothing tells which rows it has seen. Nor is a bound enough that reaches into the view's own period.
Nor is it enough to read the target while the source takes inserts: a row that arrives between the two reads counts twice.

Where the target keeps the row that is inserted last, a backfill replaces the view's newer rows with older ones, whatever its bound. That holds for a
ReplacingMergeTree without a version or with the clock as its version, for a CoalescingMergeTree, and for anyLast. It is quiet where the sorting key has a time,
unless the backfill ends within a day or an hour of that key. A copy that comes after a swap replaces newer rows in the same way.

` + "`plan`" + ` also reports an ATTACH PARTITION ... FROM into a partition that has rows. That is a warning where parts of both tables have one size, and otherwise a note.`,
	Given: breaksView.Given,
	Bad:   "INSERT INTO totals SELECT status, hits FROM events;",
	Good:  "INSERT INTO totals SELECT status, hits FROM events WHERE dt < '2026-01-01';",
	check: checkDuplicateBackfill,
}

func checkDuplicateBackfill(p *pass) {
	st := p.Written().Statement
	if st.Kind == parser.CreateMaterializedView {
		checkSecondView(p)
		checkAppendingRefresh(p)
	}
	checkOverlaid(p)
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
	if target.ID == 0 || checkReturningRows(p, target, sources) {
		return
	}
	if slices.Contains(sources, target) {
		checkLackingRows(p, sources, target)
		return
	}
	// The rows go on through the target's own views, and may meet those of the source's there.
	for _, t := range p.storesReached(p.Target) {
		if !slices.Contains(sources, t) {
			checkBackfill(p, sources, t, t != target)
		}
	}
	if p.reported(p.rule) == nil {
		checkLateCopy(p)
		checkEarlierCopies(p)
	}
}

// storesReached returns the known tables that keep what is inserted into a name, its own first.
func (p *pass) storesReached(name parser.Name) []*schema.Table {
	tables := []*schema.Table{p.storage(name)}
	for _, t := range p.Before.Reached(name) {
		if t.MayStoreData() && !slices.Contains(tables, t) {
			tables = append(tables, t)
		}
	}
	return tables
}

func checkBackfill(p *pass, sources []*schema.Table, target *schema.Table, passedOn bool) {
	view, feeding := viewBetween(p, sources, target)
	if view == nil && !passedOn {
		view, feeding = viewBetween(p, p.feedersOf(sources), target)
	}
	switch {
	case view == nil, passedOn && (!feeding || slices.Contains(p.Before.Reached(p.Target), view)):
		return
	case !passedOn && p.addsOtherValues(view, target), !feeding && !p.mayHoldRows(target), p.endsBeforeView(view):
	case emptied(p, target), periodEmptied(p, target):
		if feeding && p.Facts != nil && p.Facts.Busy && upToNow(p) && p.countsTwice(target) != nil {
			p.report(Finding{
				Span:    p.Statement.Query.Span,
				Message: fmt.Sprintf("the source took inserts in the last hour; those since %s was emptied reach it through the view %s too, and count twice", target.Name, view.Name),
				Advice:  []Advice{{Text: "pause the inserts, and say so above it: -- ddlgate:ignore duplicate-backfill inserts are paused"}},
			})
		}
	case p.timeBound(sources):
		checkBoundedBackfill(p, view, target)
	default:
		checkWholeBackfill(p, view, target, sources)
	}
	if feeding && !passedOn && p.reported(p.rule) == nil {
		checkOverwrites(p, view, target)
	}
}

// endsBeforeView reports whether the query stops at a number from which on the view writes.
func (p *pass) endsBeforeView(view *schema.Table) bool {
	theirs := p.selectOf(view).Where
	return len(p.flows()) > 0 && !slices.ContainsFunc(p.flows(), func(f flow) bool { return !seamOf(f.outline.Where, theirs).parts() })
}

func checkWholeBackfill(p *pass, view, target *schema.Table, sources []*schema.Table) {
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
	views := p.selectOf(view)
	if slices.ContainsFunc(p.flows(), func(f flow) bool {
		return f.outline.Where != nil && views.Where != nil && !f.outline.Where.Equal(views.Where)
	}) {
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

// addsOtherValues reports whether a backfill gives a constant in the key that the view does not, or only totals that the view does not.
func (p *pass) addsOtherValues(view, target *schema.Table) bool {
	theirs := p.selectOf(view).Values(&parser.Statement{}, target)
	literal := func(e *parser.Expr) bool { return e != nil && e.Kind == parser.String }
	return len(p.flows()) > 0 && !slices.ContainsFunc(p.flows(), func(f flow) bool {
		labelled := len(viewsInto(p.Before, target)) == 1 && slices.ContainsFunc(target.ColumnsReadBy(target.OrderBy), func(c *parser.Column) bool {
			return literal(f.values[c.Name]) && literal(theirs[c.Name]) && !f.values[c.Name].Equal(theirs[c.Name])
		})
		onlyNew := combinesRows(target) && f.values != nil && !slices.ContainsFunc(target.AllColumns(), func(c *parser.Column) bool {
			return totalled(target, c) && f.values[c.Name] != nil && theirs[c.Name] != nil
		})
		return !labelled && (theirs == nil || !onlyNew)
	})
}

// checkAppendingRefresh finds a refreshable view that adds all rows of its source to their totals each time.
func checkAppendingRefresh(p *pass) {
	if !creates(p.Step) || !p.Result.Append {
		return
	}
	moves := func(e *parser.Expr) bool {
		return e.Kind == parser.Call && estimator.Volatile(e.Name) || estimator.ReadsTable(e)
	}
	for _, f := range p.flows() {
		stamped := slices.ContainsFunc(valuesOf(f.outline), func(e *parser.Expr) bool { return hasNode(e, moves) })
		if f.source.MayStoreData() && f.outline.Inner == nil && !stamped && combinesRows(f.target) && p.countsTwice(f.target) != nil {
			p.reportOnce(Finding{
				Span: f.span, Message: fmt.Sprintf("each refresh adds the same rows of %s to the totals of %s again", f.source.Name, f.target.Name),
				Advice: []Advice{{Text: "leave out APPEND, so that each refresh replaces the rows; or select only those since the last refresh"}},
			})
		}
	}
}

// madeInRun reports whether one of the judged statements has created the table.
func (p *pass) madeInRun(t *schema.Table) bool {
	return orUnknown(p.steps[p.first].Before.Table(t.Name)).ID != t.ID
}

// feedersOf returns the tables from which views fill these. A backfill from a table of totals has the rows of those.
func (p *pass) feedersOf(tables []*schema.Table) (feeders []*schema.Table) {
	const most = 16
	for queue := slices.Clone(tables); len(queue) > 0 && len(feeders) < most; queue = queue[1:] {
		views := []*schema.Table{queue[0]}
		if !queue[0].Fed() && !p.Before.HadWriters(queue[0].Name, most) {
			views = viewsInto(p.Before, queue[0])
		}
		for _, view := range views {
			if !view.Fed() || len(view.Sources) == 0 {
				continue
			}
			if t := p.storage(view.Sources[0]); t.ID != 0 && !slices.Contains(feeders, t) {
				feeders, queue = append(feeders, t), append(queue, t)
			}
		}
	}
	return feeders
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

// checkReturningRows finds rows that go back into a table, and so through its views again.
func checkReturningRows(p *pass, target *schema.Table, sources []*schema.Table) (found bool) {
	swapped := slices.ContainsFunc(sources, func(t *schema.Table) bool { return gaveItsName(t, target) })
	were, advice := "were", "pause the inserts, and copy the rows before the swap, while the new table has no view"
	again := slices.Contains(sources, target)
	switch {
	case again && !slices.ContainsFunc(p.flows(), func(f flow) bool { return f.source.ID == target.ID }):
		return false
	case again:
		advice = "unless both the old and the new rows are to count, take the old ones out of the target of each view; no view sees a DELETE or a merge"
	case swapped && !p.timeBound(sources):
	case !swapped && (lostRows(p, target) || slices.ContainsFunc(sources, func(t *schema.Table) bool { return t.CopiedFrom(target) })):
		were, advice = "may have been", "first remove the same rows from the target of each view, since a removal does not reach those"
	default:
		return false
	}
	var views []string
	for _, view := range p.Before.Views(target.Name) {
		if kept := p.storage(view.Name); p.mayHoldRows(kept) && p.countsTwice(kept) != nil && !emptied(p, kept) && (swapped || !lostRows(p, kept)) &&
			(!again || !readsSign(view, target)) {
			views = append(views, view.Name.String())
		}
	}
	if views == nil {
		return false
	}
	takers := "the view " + views[0] + " takes"
	if len(views) > 1 {
		takers = "the views " + listHosts(views) + " take"
	}
	when := ""
	if swapped && !slices.ContainsFunc(sources, func(t *schema.Table) bool { return gaveItsName(target, t) }) {
		when = ", if attached again since the RENAME"
	}
	p.report(Finding{
		Span: p.Statement.Query.Span, Advice: []Advice{{Text: advice}},
		Message: fmt.Sprintf("these rows %s in %s before, so %s them a second time%s", were, target.Name, takers, when),
	})
	return true
}

// readsSign reports whether a view has the means to take a row out of its totals again.
func readsSign(view, t *schema.Table) bool {
	return slices.ContainsFunc(engineColumns(t), func(name string) bool { return engineRole(t.Engine, name) == signRole && view.Query.Mentions(name) })
}

// lostRows reports whether the run has removed any of a table's rows.
func lostRows(p *pass, t *schema.Table) bool {
	removes := func(step *estimator.Step) bool {
		return step.Table.ID == t.ID && !step.Empty() && slices.ContainsFunc(step.Effect.Changes, removesRows)
	}
	for step := range p.backward(p.candidates(t, "removes rows", removes)) {
		if removes(step) {
			return true
		}
	}
	return false
}
