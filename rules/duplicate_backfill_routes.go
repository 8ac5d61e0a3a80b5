package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/amount"
	"ddlgate/internal/flat"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file finds a second view, or a second copy, that takes the same rows to a table.

// checkSecondView finds one beside another which writes the same, directly or at the end of a chain of views.
func checkSecondView(p *pass) {
	view := p.Result
	if !creates(p.Step) || !view.Fed() || view.Target.Table == "" || len(p.flows()) == 0 {
		return
	}
	target, own, end := p.storage(view.Target), p.flows()[0], p.endOf(p.script.Steps)
	stays := func(other *schema.Table) bool { return keepsQuery(end, other) && end.Table(other.Name).Fed() }
	for _, other := range p.rivalsOf(view, target) {
		theirs := p.selectOf(other)
		if joinsApart(own, theirs, other.Query) || p.countsTwice(target) == nil {
			continue
		}
		direct := p.storage(other.Sources[0]) == p.storage(view.Sources[0])
		// A view that takes over from another one has most of its rows, unless a bound parts them.
		succeeds := !stays(other) && !seamOf(theirs.Where, own.outline.Where).parts() && since(own.outline.Where).of == nil
		if direct && !sameRows(own.outline, theirs) && !succeeds || !direct && (own.outline.Where != nil || !p.passesAll(view.Sources[0], other, stays)) {
			continue
		}
		if given := theirs.Values(p.Statement, target); given != nil && target.ColumnsKnown && writeAlike(own, given, direct) {
			f := Finding{
				Span: p.Statement.Query.Span, Message: fmt.Sprintf("the view %s writes the same rows to %s, so each new one counts twice", other.Name, target.Name),
				Advice: []Advice{{Text: "change that view with MODIFY QUERY instead"}},
			}
			if direct && !sameRows(own.outline, theirs) {
				f.Message = fmt.Sprintf("the view %s writes to %s too, so each new row that both select counts twice", other.Name, target.Name)
			}
			if !stays(other) {
				f.Message, f.slight = f.Message+" until that view is dropped or changed", true
			}
			p.report(f)
			return
		}
	}
}

// writeAlike reports whether a view gives some of the same values as another, under the same key.
func writeAlike(own flow, given map[string]*parser.Expr, direct bool) bool {
	t := own.target
	// Behind a chain the columns may have other names, but a label that tells the two apart is a literal.
	differs := func(c *parser.Column) bool {
		mine, theirs := own.values[c.Name], given[c.Name]
		shared := slices.ContainsFunc(constants(mine), func(e *parser.Expr) bool { return slices.ContainsFunc(constants(theirs), e.Equal) })
		return theirs != nil && !theirs.Equal(mine) && !shared && (direct || fixedBy(nil, theirs) || mine == nil)
	}
	if !combinesRows(t) {
		return !slices.ContainsFunc(t.AllColumns(), differs)
	}
	// In a table of totals, one that both give is enough.
	return !slices.ContainsFunc(t.AllColumns(), func(c *parser.Column) bool { return t.Key(c.Name) != "" && differs(c) }) &&
		slices.ContainsFunc(t.AllColumns(), func(c *parser.Column) bool {
			return totalled(t, c) && !idempotent().MatchString(totalledBy(t, c)) && given[c.Name] != nil && !differs(c) && unwrapped(given[c.Name]).Text != "0"
		})
}

// constants returns the values that a literal gives, or an arrayJoin of a list.
func constants(e *parser.Expr) []*parser.Expr {
	switch {
	case e == nil:
		return nil
	case e.Is("arrayJoin") && len(e.Args) == 1 && e.Args[0].Is("array"):
		return e.Args[0].Args
	}
	return []*parser.Expr{plainly(e)}
}

// rivalsOf returns the views by which an insert into a new view's source reaches its target already.
func (p *pass) rivalsOf(view, target *schema.Table) []*schema.Table {
	const mostWriters = 64 // each is asked about all that its source reaches
	source := view.Sources[0]
	if p.Before.HadWriters(target.Name, mostWriters) || len(p.Before.Writers(target.Name)) == 0 {
		return p.Before.ViewsBetween(source, view.Target)
	}
	starts := []parser.Name{source}
	for _, over := range p.Before.Writers(source) {
		if over.Distributed() {
			starts = append(starts, over.Name)
		}
	}
	return slices.DeleteFunc(viewsInto(p.Before, target), func(other *schema.Table) bool {
		return !slices.ContainsFunc(starts, func(start parser.Name) bool { return slices.Contains(p.Before.Reached(start), other) })
	})
}

// passesAll reports whether every row of a source reaches a view, through views that stay and have no WHERE.
func (p *pass) passesAll(source parser.Name, view *schema.Table, stays func(*schema.Table) bool) bool {
	const longestChain = 4
	for range longestChain {
		if outline := p.selectOf(view); !stays(view) || outline.Where != nil || outline.Inner != nil || outline.Has("ARRAY JOIN") {
			return false
		} else if p.storage(view.Sources[0]) == p.storage(source) {
			return true
		}
		feeders := viewsInto(p.Before, p.storage(view.Sources[0]))
		at := slices.IndexFunc(feeders, func(t *schema.Table) bool { return slices.Contains(p.Before.Reached(source), t) })
		if at < 0 {
			return false
		}
		view = feeders[at]
	}
	return false
}

func sameRows(a, b *flat.Select) bool {
	return b.Inner == nil && !b.Has("ARRAY JOIN") && a.Where.Equal(b.Where) && a.Having.Equal(b.Having)
}

// checkEarlierCopies finds an INSERT of the same file that has taken some of these rows to the same table.
func checkEarlierCopies(p *pass) {
	const mostCopies = 8 // pieces stand in their order, so only the last few are compared
	for _, own := range p.flows()[:min(len(p.flows()), mostCopies)] {
		count := 0
		for step := range p.backward(p.copiesIn[copying{p.Written().File, own.source.ID}]) {
			if count++; count > mostCopies || !p.mayHoldRows(own.source) || own.outline.Has("ARRAY JOIN", "LIMIT") {
				break
			}
			if t := p.takenBefore(step, own); t != nil {
				p.report(Finding{
					Span: own.span, Message: fmt.Sprintf("%s has taken some of these rows to %s already, so they count twice", p.where(step), t.Name),
					Advice: []Advice{{Text: "let each row go there once: give ranges one open end, and fill only the first table of a chain of views"}},
				})
				return
			}
		}
	}
}

// takenBefore returns a table to which a branch of an earlier copy has taken some rows of this one.
func (p *pass) takenBefore(earlier *estimator.Step, own flow) *schema.Table {
	query := earlier.Written().Statement.Query
	for _, theirs := range flat.Selects(query, earlier.Written().Before, earlier.Session) {
		sameSource := slices.ContainsFunc(theirs.Sources(), func(t *schema.Table) bool { return t.ID == own.source.ID })
		if sameSource && !theirs.Has("ARRAY JOIN", "LIMIT") && !joinsApart(own, theirs, query) && takesAgain(own.outline.Where, theirs.Where) {
			if t := p.filledByBoth(earlier, own, theirs); t != nil {
				return t
			}
		}
	}
	return nil
}

// joinsApart reports whether their joins may give two queries different rows of one table.
func joinsApart(own flow, theirs *flat.Select, query *parser.Query) bool {
	joined := func(q *parser.Query) []parser.Name { return q.Tables[min(1, len(q.Tables)):] }
	leavesOut := func(q *parser.Query) bool { return strings.Contains(strings.ToUpper(q.Text), "ANTI ") }
	return own.outline.Has("JOIN") && theirs.Has("JOIN") && !slices.Equal(joined(own.query), joined(query)) || leavesOut(own.query) || leavesOut(query)
}

// filledByBoth returns a table in which the rows of an earlier copy and of this one add up.
func (p *pass) filledByBoth(earlier *estimator.Step, own flow, theirs *flat.Select) *schema.Table {
	first := orUnknown(earlier.Before.Table(earlier.Writes().Name))
	if given := theirs.Values(earlier.Written().Statement, earlier.Table); first.ID == own.target.ID && (given == nil || !maps.EqualFunc(given, own.values, (*parser.Expr).Equal)) {
		return nil
	}
	for _, t := range p.storesReached(p.Target) {
		same := func(other *schema.Table) bool { return other.ID == t.ID }
		// Two tables may each have a view of their own into a third.
		if (first.ID == t.ID || own.target.ID == t.ID) && slices.ContainsFunc(earlier.Before.Reached(earlier.Target), same) && p.countsTwice(t) == t && !lostRows(p, t) {
			return t
		}
	}
	return nil
}

// takesAgain reports whether two conditions are the same, or differ only in periods or ranges that overlap.
func takesAgain(a, b *parser.Expr) bool {
	if a.Equal(b) {
		return !hasNode(a, estimator.ReadsTable)
	}
	ab, ba := seamOf(a, b), seamOf(b, a)
	if ab.parts() || ba.parts() {
		return false
	}
	ranged := cmp.Or(ab.of, ba.of)
	others := func(e *parser.Expr) []*parser.Expr {
		return slices.DeleteFunc(conjuncts(e), func(c *parser.Expr) bool {
			isRange := ranged != nil && c.Is("less", "lessOrEquals", "greater", "greaterOrEquals", "between") && c.Args[0].Equal(ranged)
			return isRange || since(c).of != nil || upTo(c).of != nil
		})
	}
	endsBefore := func(first, second *parser.Expr) bool {
		until, from := upTo(first), since(second)
		return until.of != nil && from.of != nil && (!until.of.Equal(from.of) || !overlaps(from, until))
	}
	return slices.EqualFunc(others(a), others(b), (*parser.Expr).Equal) && !endsBefore(a, b) && !endsBefore(b, a)
}

// checkOverlaid finds parts that are attached beside rows which may be the same, as when a backup is put back.
func checkOverlaid(p *pass) {
	for _, c := range p.Overlaid() {
		source := p.storage(p.Session.Resolve(c.Command.Table))
		if gaveItsName(source, p.Table) && c.Counted == 0 || p.absorbsRepeats(p.Table) {
			continue
		}
		f := Finding{
			Span: c.Command.Span, Severity: Note, Advice: []Advice{{Text: "to put the rows of " + source.Name.String() + " in their place, write REPLACE PARTITION"}},
			Message: fmt.Sprintf("%s has %s there already, which stay; any that %s has too then count twice", p.Target, amount.Of(int(c.Rows), "row"), source.Name),
		}
		if c.Counted > 0 {
			f.Severity = Warning
			f.Message = fmt.Sprintf("%s has %s in parts that look the same as those of %s, so they would count twice", p.Target, amount.Of(int(c.Counted), "row"), source.Name)
		}
		p.report(f)
	}
}
