package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"ddlgate/parser"
	"ddlgate/schema"
)

// This file finds the rows that fall between a backfill and its view, or between a table's new column and the view's new query.

func checkHandOver(p *pass) {
	for _, cmd := range p.Statement.Commands {
		if cmd.Op != parser.OpRenameColumn {
			continue
		}
		if p.After.HadWriters(p.Table.Name, 0) {
			checkRenamedTarget(p, cmd.Span, p.Table, p.Table.After(cmd))
		}
		checkRenamedSource(p, cmd)
	}
	for _, pair := range p.Statement.Renames {
		for _, name := range []parser.Name{p.Session.Resolve(pair.From), p.Session.Resolve(pair.To)} {
			if old, next := cmp.Or(p.Before.Table(name), p.Before.Dropped(name)), p.After.Table(name); old != nil && next != nil && next.ColumnsKnown {
				checkRenamedTarget(p, p.Statement.TargetSpan, old, next)
			}
		}
	}
	for _, f := range p.flows() {
		if f.query == nil || !f.source.MayStoreData() || f.source.ID == 0 || p.New(f.source) || f.target.ID == 0 {
			continue
		}
		if !f.view {
			checkBackfillEnd(p, f)
		} else if creates(p.Step) && !p.Statement.Definition.Populate {
			checkViewStart(p, f)
		}
	}
}

const pauseInserts = "; or pause the inserts, and say so above it: -- ddlgate:ignore view-gap inserts are paused"

// checkRenamedTarget finds a view that gives a column its old name until a later statement changes the view.
func checkRenamedTarget(p *pass, span parser.Span, old, next *schema.Table) {
	end := p.endOf(p.steps)
	for _, view := range viewsInto(p.After, next) {
		last := end.Table(view.Name)
		if last == nil || last.Query == nil || last.Query == view.Query || view.Detached || p.New(p.storage(view.Sources[0])) {
			continue
		}
		given := p.selectOf(view).Names()
		lost := lostOutputs(given, old, next)
		unfilled := slices.DeleteFunc(p.selectOf(last).Names(), func(name string) bool { return slices.Contains(given, name) || next.Column(name) == nil })
		if len(lost) > 0 && len(unfilled) > 0 {
			p.reportOnce(Finding{
				Span: span, Advice: []Advice{{Text: "keep the old name, and add the new one as an ALIAS column" + pauseInserts}},
				Message: fmt.Sprintf("until it has its new query, the view %s still gives %s, so %s silently stores the default in %s", view.Name, listHosts(lost), next.Name, listHosts(unfilled)),
			})
		}
	}
}

// checkRenamedSource is left to a run with a server, since the inserts at least fail.
func checkRenamedSource(p *pass, cmd *parser.Command) {
	end := p.endOf(p.script.Steps)
	for _, view := range p.Before.Views(p.Table.Name) {
		last := end.Table(view.Name)
		if reads, certain := view.Query.Reads(cmd.Name); reads && certain && last != nil && last.Query != view.Query && p.Table.MayStoreData() && !p.New(p.Table) {
			p.report(Finding{
				Span: cmd.Span, slight: true,
				Message: fmt.Sprintf("until the view %s has its new query, an insert into %s stores its rows and then fails, so they never reach the view's target", view.Name, p.Target),
				Advice:  []Advice{{Text: "keep the old name, and add the new one as an ALIAS column" + pauseInserts}},
			})
		}
	}
}

// sinceNow says how far a bound lies in the future. It is 0 without a server, and where the column's time zone leaves that in doubt.
func (p *pass) sinceNow(m moment, source *schema.Table) time.Duration {
	if p.config.Now.IsZero() || m.of == nil {
		return 0
	}
	_, east := p.config.Now.Zone()
	ahead := m.at.Sub(p.config.Now) - time.Duration(east)*time.Second
	zoned := func(c *parser.Column) bool {
		return c.Type != nil && (zoneOf(c.Type) != "" || east != 0 && strings.Contains(c.Type.String(), "'"))
	}
	if slices.ContainsFunc(source.ColumnsReadBy(m.of), zoned) && ahead.Abs() < 24*time.Hour {
		return 0
	}
	return ahead
}

func checkViewStart(p *pass, f flow) {
	// A view that begins long before is only leaving out old rows.
	const lately = 31 * 24 * time.Hour
	from := since(p.dated(f.outline.Where))
	if ahead := p.sinceNow(from, f.source); -lately < ahead && ahead < 0 && !p.feeds(f.source, f.target) {
		p.reportOnce(Finding{
			Span: f.span, Message: fmt.Sprintf("%.80s has begun, so neither this view nor a backfill up to then takes the rows since", brief(from.text)),
			Advice: []Advice{{Text: "let the view begin at a moment that is still to come, and run the backfill after it"}},
		})
	}
	if from.of != nil {
		return
	}
	for step := range p.backward(p.copiesIn[copying{p.File, f.source.ID}]) {
		if orUnknown(step.Before.Table(step.Writes().Name)).ID == f.target.ID && !p.feeds(f.source, f.target) && p.fillAfter(f.target, p.Step) == nil {
			p.reportOnce(Finding{
				Span: f.span, Message: fmt.Sprintf("the inserts into %s between %s and this view never reach %s", f.source.Name, p.where(step), f.target.Name),
				Advice: []Advice{{Text: "create the view first, with a bound that is still to come, and run the backfill up to it afterwards" + pauseInserts}},
				like:   likeness{cause: "late view", subject: f.target.Name.String()},
			})
		}
		return
	}
}

func checkBackfillEnd(p *pass, f flow) {
	until := upTo(p.dated(f.outline.Where))
	ahead := p.sinceNow(until, f.source)
	if ahead == 0 {
		return
	}
	view, feeding := viewBetween(p, []*schema.Table{f.source}, f.target)
	if !feeding {
		return
	}
	from := since(p.dated(p.selectOf(view).Where))
	switch {
	case ahead > 0 && p.sinceNow(from, f.source) > 0:
		p.reportOnce(Finding{
			Span: f.span, Message: fmt.Sprintf("the view %s has yet to begin, so the rows that arrive until %s reach %s neither through it nor through this", view.Name, from.at.Format(time.DateTime), f.target.Name),
			Advice: []Advice{{Text: "apply this file once that moment has passed"}},
		})
	case ahead < 0 && from.of == nil && p.madeInRun(view) && p.fillAfter(f.target, p.Step) == nil:
		p.reportOnce(Finding{
			Span: f.span, Message: fmt.Sprintf("the view %s takes only the rows from now on, so those since %s never reach %s", view.Name, until.at.Format(time.DateTime), f.target.Name),
			Advice: []Advice{{Text: "give the view and the backfill one bound that is still to come, and run the backfill after it"}},
		})
	}
}

// checkOtherSource finds a view on a table that only passes rows on, and so looks like the one behind it, where rows are known to take another way there.
func checkOtherSource(p *pass) {
	if !p.Result.Fed() || p.Result.Query == p.Table.Query || len(p.Result.Sources) == 0 {
		return
	}
	front := orUnknown(p.Before.Table(p.Result.Sources[0]))
	if !front.Distributed() && front.Engine.Name != "Buffer" {
		return
	}
	missed := "those into " + front.Target.String() + " itself"
	writers := p.endOf(p.steps).Writers(front.Target)
	if at := slices.IndexFunc(writers, func(t *schema.Table) bool { return t.Fed() && t.ID != p.Result.ID }); at >= 0 {
		missed = fmt.Sprintf("those that %s writes to %s", writers[at].Name, front.Target)
	} else if !p.Table.Fed() || !schema.SameName(front.Target, p.Table.Sources[0]) {
		return
	}
	p.report(Finding{
		Span: p.mainSpan(), Message: fmt.Sprintf("the view %s then sees only the inserts that go through %s, and misses %s", p.Target, front.Name, missed),
		Advice: []Advice{{Text: "take " + front.Target.String() + " as its source, which gets both"}},
	})
}
