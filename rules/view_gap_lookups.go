package rules

import (
	"fmt"
	"slices"

	"ddlgate/estimator"
	"ddlgate/parser"
	"ddlgate/schema"
)

// A view looks rows up at the moment of each insert, and its target keeps the result. So a table that it joins may never be short of rows.

const pausedForGap = "-- ddlgate:ignore view-gap inserts are paused"

// joiner returns a view that looks rows up in the name, and whose source may be taking inserts, or nil.
func (p *pass) joiner(in schema.Snapshot, name parser.Name) *schema.Table {
	for view := range in.Joiners(name) {
		if source := in.Table(view.Sources[0]); source == nil || !p.New(source) {
			return view
		}
	}
	return nil
}

// checkEmptiedLookup finds a statement after which such a table lacks rows, until a later one puts them in.
func checkEmptiedLookup(p *pass) {
	if !p.After.HasJoiners() || !p.firstStep() {
		return
	}
	for _, name := range p.shortened() {
		fill := p.refill(p.After.Table(name))
		if fill == nil {
			continue
		}
		view := p.joiner(p.After, name)
		if view == nil || p.givesQuery() && view.ID != p.Result.ID {
			continue
		}
		first := "fill a new table, and then swap that in with EXCHANGE TABLES"
		if view.ID == p.Result.ID {
			first = "fill that table before the view reads it"
		}
		p.report(Finding{
			Span: p.mainSpan(),
			Message: fmt.Sprintf("the view %s looks rows up in %s, which lacks them until %s has run; what is inserted into %s meanwhile is left out of its target, or gets defaults there, for good",
				view.Name, name, p.where(fill), view.Sources[0]),
			Advice: []Advice{{Text: fmt.Sprintf("%s; or pause the inserts into %s, and say so above it: %s", first, view.Sources[0], pausedForGap)}},
		})
		return
	}
}

func (p *pass) givesQuery() bool {
	return p.Result.Fed() && p.Result.Query != nil && p.Statement.Renames == nil && p.Result.Query != p.Table.Query
}

// shortened returns the names that have lost rows by the step, or that stand for an empty table which a view now joins.
func (p *pass) shortened() (names []parser.Name) {
	st := p.Statement
	replaced := func(name parser.Name) {
		old, now := p.Before.Table(name), p.After.Table(name)
		if old == nil {
			old = p.Before.Dropped(name)
		}
		if now == nil || old != nil && (old.ID == now.ID || p.New(old)) {
			return
		}
		// A copy that is swapped in may be only a part.
		if p.New(now) || st.Kind == parser.CreateTable || old != nil && caughtUp(p, estimator.Swap{Original: old, Copy: now}) {
			names = append(names, name)
		}
	}
	switch {
	case st.Renames != nil:
		for _, pair := range st.Renames {
			replaced(p.Session.Resolve(pair.From))
			replaced(p.Session.Resolve(pair.To))
		}
	case st.Kind == parser.CreateTable:
		replaced(p.Target)
	case p.givesQuery():
		for _, read := range p.After.Reads(p.Result.Query, p.Session) {
			if p.New(p.storage(read.Name)) {
				names = append(names, p.storage(read.Name).Name)
			}
		}
	case !p.New(p.Table) && slices.ContainsFunc(p.Effect.Changes, func(c estimator.Change) bool {
		// REPLACE PARTITION leaves no gap.
		return removesRows(c) && c.Work != estimator.ApplyTTL && (c.Command == nil || c.Command.Op != parser.OpReplacePartition)
	}):
		names = append(names, p.Before.Storage(p.Target))
	}
	return names
}

// refill returns the next step of the file that brings rows into the table, or nil. The next file counts too, where this is the last step of its own.
func (p *pass) refill(t *schema.Table) *estimator.Step {
	if t == nil {
		return nil
	}
	for i, step := range p.steps[p.index+1 : min(p.index+1+mostLookedAt, len(p.steps))] {
		if !sameTrack(p.Step, step) || step.Written().File != p.Written().File && (i > 0 || p.Statement.Renames == nil) {
			break
		}
		inserts := step.Statement.Kind == parser.Insert && orUnknown(step.Before.Table(step.Writes().Name)).ID == t.ID
		attaches := step.Table.ID == t.ID && slices.ContainsFunc(step.Statement.Commands, func(c *parser.Command) bool { return c.Op == parser.OpAttachPartition })
		if inserts || attaches || broughtInto(step, t) != nil {
			return step
		}
	}
	return nil
}
