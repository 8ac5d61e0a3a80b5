package rules

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"

	"ddlgate/estimator"
	"ddlgate/parser"
	"ddlgate/schema"
)

var viewGap = &Rule{
	ID: "view-gap", Group: Correctness, Severity: Warning,
	Summary: "Rows that reach the source of a materialized view, and never its target",
	Problem: `A view sees only the inserts that happen while it exists. Those in between reach its source, and never its target. ON CLUSTER the
gap lasts as long as the DDL queue takes. MODIFY QUERY changes a view with no gap, as long as its source and target stay. This is
quiet where the same run created the source, and where it drops or replaces the source too. It is a note where the file goes on
to fill the target, and quiet where that INSERT reads the target to see what it lacks.

A new query that reads the Distributed table over the old source is reported, since the view then misses the inserts into the local table.
So is a new view on a Distributed or a Buffer table, where another view writes straight to the table behind that.

A view also keeps what it has looked up at the moment of the insert, by a JOIN, a subquery, IN, dictGet or joinGet. So this reports a table that it looks into, if
the file empties that, removes rows from it or swaps it for an empty one, and fills it within 32 statements. A dictionary has such a gap only if it happens to load meanwhile.
Of the views and dictionaries that use one table, the newest 64 are looked at.

There is a gap too between a backfill and a view that is made after it, and between a RENAME COLUMN of its target or its source and the view's new query.
With a server, it reports a new view whose time bound has lately passed, and a backfill that ends in the future where the view begins. The bound may be a date, or a Unix time in seconds or finer.

` + "`lint`" + ` leaves two cases to ` + "`plan`" + `: a backfill or POPULATE of all that the view selects, and a view whose own rows go with it, which ` + "`data-loss`" + ` reports.`,
	Given: breaksView.Given,
	Bad:   "DROP VIEW totals_mv;\nCREATE MATERIALIZED VIEW totals_mv TO totals AS SELECT status, hits FROM events WHERE hits > 0;",
	Good:  "ALTER TABLE totals_mv MODIFY QUERY SELECT status, hits FROM events WHERE hits > 0;",
	check: func(p *pass) {
		checkHandOver(p)
		checkOtherSource(p)
		checkEmptiedLookup(p)
		st := p.Statement
		if st.Kind != parser.DropView && st.Kind != parser.DropTable && st.Kind != parser.Detach {
			return
		}
		for _, name := range append([]parser.Name{st.Target}, st.Others...) {
			if view := p.Before.Table(p.Session.Resolve(name)); view != nil && view.Fed() {
				checkGap(p, view)
			}
		}
	},
}

// successor returns the next step that makes the view again, under its name or another.
func (p *pass) successor(view *schema.Table) *estimator.Step {
	list := p.viewsOn[view.Sources[0].Table]
	for _, i := range list[sort.SearchInts(list, p.index+1):] {
		step := p.steps[i]
		sameTarget := view.Target.Table != "" && schema.SameName(step.Result.Target, view.Target)
		if sameTrack(p.Step, step) && schema.SameName(step.Result.Sources[0], view.Sources[0]) && (sameTarget || schema.SameName(step.Target, view.Name)) {
			return step
		}
	}
	return nil
}

func checkGap(p *pass, view *schema.Table) {
	again, source := p.successor(view), p.Before.Table(view.Sources[0])
	if again == nil || source != nil && p.New(source) || p.Before.Dropped(view.Sources[0]) != nil {
		return
	}
	// A queue such as Kafka is not read while it has no view.
	if now := again.Before.Table(view.Sources[0]); source != nil && (now == nil || again.Session.Empty(now) || isQueue(source)) {
		return
	}
	f := Finding{
		Span:    p.Statement.TargetSpan,
		Message: fmt.Sprintf("the inserts into %s between this and %s never reach the target of %s", view.Sources[0], p.where(again), view.Name),
		Advice:  []Advice{{Text: "pause the inserts until the view is back, and say so above it: " + pausedForGap}},
	}
	kept := cmp.Or(again.After.Table(again.After.Storage(again.Target)), unknownTable)
	if fill := p.lastFill(kept, view.Sources[0], again); fill != nil {
		f.Message = fmt.Sprintf("the inserts into %s between this and %s reach the target of %s only if %s copies them", view.Sources[0], p.where(again), view.Name, p.where(fill))
	}
	if d := again.Statement.Definition; d != nil && d.Populate {
		f.Message, f.slight = f.Message+", unless its POPULATE makes up for them", source != nil && source.MergeTree()
	} else if fill := p.fillAfter(kept, again); fill != nil {
		if fill.File == again.File {
			if slices.ContainsFunc(fill.Sources(), func(t *schema.Table) bool { return t.ID == fill.Table.ID }) {
				return
			}
			f.Severity, f.slight = Note, source != nil && source.MergeTree() && p.fillsLike(fill, again.Result)
		}
		f.Message += ", unless " + p.where(fill) + " makes up for them"
	}
	if loss := p.reported(dataLoss); loss != nil && !loss.slight && view.MayStoreData() && p.Statement.Others == nil {
		f.slight = true
	}
	if strings.HasSuffix(f.Message, view.Name.String()) {
		f.like = likeness{cause: "gap", subject: view.Name.String(), after: p.viewSeries()}
	}
	next := again.Statement
	if next.Query != nil && view.Target.Table != "" && schema.SameName(again.Result.Target, view.Target) && next.Query.Span.End-next.Query.Span.Start <= maxAdviceBytes {
		text := "keep the view, and put this in the place of its CREATE"
		if !schema.SameName(again.Target, view.Name) {
			text += "; it then keeps its old name"
		}
		t := target{nameSQL(view.Name), p.target().cluster}
		f.Advice = append([]Advice{{text, t.alter("MODIFY QUERY " + again.File.Text(next.Query.Span))}}, f.Advice...)
	}
	p.report(f)
}

// fillAfter returns the first INSERT ... SELECT into the table once the view is back, or nil.
func (p *pass) fillAfter(t *schema.Table, again *estimator.Step) *estimator.Step {
	selects := func(s *estimator.Step) bool { return s.Statement.Kind == parser.Insert && s.Statement.Query != nil }
	for step := range p.laterWhere(t, "inserts a query", selects) {
		if step.File == again.File && step.Statement.Span.Start > again.Statement.Span.Start {
			return step
		}
		if step.File != again.File && step.File != p.File {
			if slices.ContainsFunc(step.Sources(), func(from *schema.Table) bool { return schema.SameName(from.Name, again.Result.Sources[0]) }) {
				return step
			}
			if p.File == again.File {
				break
			}
		}
	}
	return nil
}

// lastFill returns the last INSERT from the source into the table while the view is gone, or nil.
func (p *pass) lastFill(t *schema.Table, source parser.Name, again *estimator.Step) (fill *estimator.Step) {
	if again.File != p.File {
		return nil
	}
	for step := range p.later(t) {
		if step.File != p.File || step.Statement.Span.Start > again.Statement.Span.Start {
			break
		}
		if step.Statement.Kind == parser.Insert && slices.ContainsFunc(step.Sources(), func(from *schema.Table) bool { return schema.SameName(from.Name, source) }) {
			fill = step
		}
	}
	return fill
}

// viewSeries returns the file before this one, if both do nothing but add columns, and drop and make views.
func (p *pass) viewSeries() *parser.File {
	const short = 16
	other := func(st *parser.Statement) bool {
		switch st.Kind {
		case parser.DropView, parser.DropTable, parser.CreateMaterializedView:
			return false
		case parser.AlterTable:
			return !st.Rollback && slices.ContainsFunc(st.Commands, func(cmd *parser.Command) bool { return cmd.Op != parser.OpAddColumn })
		}
		return !st.Rollback
	}
	rewrites := func(file *parser.File) bool {
		return len(file.Statements) <= short && !slices.ContainsFunc(file.Statements, other)
	}
	if aside(p.Step) || !rewrites(p.File) {
		return nil
	}
	for i := p.forwardBefore(p.index); i >= 0; i = p.forwardBefore(i) {
		if file := p.steps[i].File; file != p.File && rewrites(file) {
			return file
		} else if file != p.File {
			break
		}
	}
	return nil
}

func isQueue(t *schema.Table) bool {
	switch t.Engine.Name {
	case "Kafka", "RabbitMQ", "NATS", "S3Queue", "AzureQueue", "FileLog":
		return true
	}
	return false
}
