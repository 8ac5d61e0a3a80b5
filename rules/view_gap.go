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
	Summary: "A materialized view that is dropped or detached, and made again",
	Problem: `A view sees only the inserts that happen while it exists. Those in between reach its source, and never its target. ON CLUSTER the
gap lasts as long as the DDL queue takes. MODIFY QUERY changes a view with no gap, as long as its source and target stay. This is
quiet where the same run created the source, and where it drops or replaces the source too. It is a note where the file goes on
to fill the target, and quiet where that INSERT reads the target to see what it lacks.`,
	Given: breaksView.Given,
	Bad:   "DROP VIEW totals_mv;\nCREATE MATERIALIZED VIEW totals_mv TO totals AS SELECT status, hits FROM events WHERE hits > 0;",
	Good:  "ALTER TABLE totals_mv MODIFY QUERY SELECT status, hits FROM events WHERE hits > 0;",
	check: func(p *pass) {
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
		Advice:  []Advice{{Text: "pause the inserts until the view is back, and say so above it: -- ddlgate:ignore view-gap inserts are paused"}},
	}
	kept := cmp.Or(again.After.Table(again.After.Storage(again.Target)), unknownTable)
	if fill := p.lastFill(kept, view.Sources[0], again); fill != nil {
		f.Message = fmt.Sprintf("the inserts into %s between this and %s reach the target of %s only if %s copies them", view.Sources[0], p.where(again), view.Name, p.where(fill))
	}
	for step := range p.later(kept) {
		if step.File == again.File && step.Statement.Kind == parser.Insert && step.Statement.Query != nil && step.Statement.Span.Start > again.Statement.Span.Start {
			if slices.ContainsFunc(step.Sources(), func(t *schema.Table) bool { return t.ID == step.Table.ID }) {
				return
			}
			f.Severity, f.Message = Note, f.Message+", unless "+p.where(step)+" makes up for them"
			break
		}
	}
	if strings.HasSuffix(f.Message, view.Name.String()) {
		f.like = likeness{cause: "gap", subject: view.Name.String()}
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

func isQueue(t *schema.Table) bool {
	switch t.Engine.Name {
	case "Kafka", "RabbitMQ", "NATS", "S3Queue", "AzureQueue", "FileLog":
		return true
	}
	return false
}
