package rules

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"ddlgate/estimator"
	"ddlgate/internal/amount"
	"ddlgate/parser"
)

// This file finds the rows and the columns that a copy is meant to take, and passes over.

// leakyPieces finds a piece of a copy whose edge is not where its author takes it to be.
func leakyPieces(f flow) (all []Finding) {
	if f.query == nil || f.view {
		return nil
	}
	if f.outline.Has("OFFSET") && !f.outline.Has("ORDER BY") {
		all = append(all, copyFinding(f, "offset", "cut the pieces by partition or by key, with a WHERE",
			"without an ORDER BY, each query reads %s in another order, so pieces cut by OFFSET miss some rows and repeat others", f.source.Name))
	}
	until := upTo(f.outline.Where)
	if until.of == nil || until.of.Kind != parser.Ident || !until.included || until.at.Format("15:04:05") != "00:00:00" || strings.Contains(until.text, "00:00:00") {
		return all
	}
	if c := f.source.Column(until.of.Name); c != nil && c.Type != nil && strings.Contains(c.Type.String(), "DateTime") {
		all = append(all, copyFinding(f, "last day", "end it before the next day, with <",
			"%.80s ends at the first second of that day, so it leaves out the rest of it", brief(until.text)))
	}
	return all
}

// gapBetweenPieces finds a period that no piece takes, in a copy whose first piece has no beginning, and whose last one no end.
func gapBetweenPieces(p *pass, f flow) Finding {
	const mostPieces = 64
	list := p.copiesIn[copying{p.Written().File, f.source.ID}]
	if f.query == nil || f.view || len(list) < 2 || len(list) > mostPieces || list[len(list)-1] != p.index {
		return Finding{}
	}
	var pieces []*parser.Expr
	for _, i := range list {
		step := p.steps[i]
		outline := step.Statement.Query.Select()
		if outline == nil || outline.Where == nil || p.storage(step.Target).ID != f.target.ID ||
			slices.ContainsFunc(conjuncts(outline.Where), func(e *parser.Expr) bool { return since(e).of == nil && upTo(e).of == nil }) {
			return Finding{}
		}
		pieces = append(pieces, outline.Where)
	}
	slices.SortStableFunc(pieces, func(a, b *parser.Expr) int { return since(a).at.Compare(since(b).at) })
	if since(pieces[0]).of != nil || upTo(pieces[len(pieces)-1]).of != nil {
		return Finding{}
	}
	until := upTo(pieces[0])
	for _, piece := range pieces[1:] {
		if from := since(piece); until.of != nil && until.of.Equal(from.of) && leavesGap(until, from) {
			return copyFinding(f, "gap", "let each piece begin where the one before it ends, with >= and <",
				"no piece of this copy takes the rows of %s between %.60s and %.60s", f.source.Name, brief(until.text), brief(from.text))
		}
		if next := upTo(piece); until.of == nil || next.of == nil || next.at.After(until.at) {
			until = next
		}
	}
	return Finding{}
}

// leavesGap reports whether some value lies after one end and before another. Two ends that are both included may be a day apart, or a second.
func leavesGap(until, from moment) bool {
	switch apart := from.at.Sub(until.at); {
	case until.included && from.included:
		return apart > 24*time.Hour
	case until.included || from.included:
		return apart > 0
	default:
		return apart >= 0
	}
}

// newVersions reports whether a table's rows go into it again, each with its own sorting key.
func newVersions(f flow) bool {
	return f.source.ID == f.target.ID && picksVersion(f.target) && f.target.KeysKnown && !f.groups() &&
		!slices.ContainsFunc(f.target.OrderBy.Members(), func(member *parser.Expr) bool { return !f.stored(member, 0).Equal(plainly(member)) })
}

// partialVersions finds new versions of a table's own rows that lack some of their columns.
func partialVersions(f flow) Finding {
	if f.query == nil || f.values == nil || !newVersions(f) || engineFamily(f.target.Engine) != "ReplacingMergeTree" || f.marksDeleted() {
		return Finding{}
	}
	left := slices.DeleteFunc(estimator.InsertedColumns(f.target), func(name string) bool {
		c := f.target.Column(name)
		renewed := c.Default != nil && (engineRole(f.target.Engine, name) != "" || f.target.ColumnsReadBy(c.Default) != nil)
		return f.values[name] != nil || renewed
	})
	if len(left) == 0 {
		return Finding{}
	}
	return copyFinding(f, "partial", "give every column, as with SELECT * REPLACE (...)",
		"a new version replaces the whole row of %s, and these have only the default in %s", f.target.Name, listHosts(left))
}

// omittedColumns finds those that a copy leaves to their defaults, in a table that has all of the source's columns or takes its name.
func omittedColumns(p *pass, f flow) Finding {
	if f.query == nil || f.values == nil || f.source.ID == f.target.ID || !f.source.ColumnsKnown || !f.target.ColumnsKnown {
		return Finding{}
	}
	var left []string
	whole := true
	for _, name := range estimator.InsertedColumns(f.source) {
		switch c := f.target.Column(name); {
		case c == nil:
			whole = false
		// A default that reads other columns is there to work it out anew. So is that of a version.
		case f.values[name] == nil && c.Stored() && f.target.ColumnsReadBy(c.Default) == nil && (c.Default == nil || engineRole(f.target.Engine, name) == ""):
			left = append(left, name)
		}
	}
	if left == nil || !whole && orUnknown(p.endOf(p.steps).Table(f.source.Name)).ID != f.target.ID && !gaveItsName(f.source, f.target) {
		return Finding{}
	}
	return copyFinding(f, "omitted", "select those columns too; if their values are meant to go, say so above it: -- ddlgate:ignore lossy-copy REASON",
		"this leaves out %s, so %s gets the default in place of the values that %s has", listHosts(left), f.target.Name, f.source.Name)
}

// expiresAtOnce finds a time, or a number of days, from which the target's TTL counts, and that nothing fills.
func expiresAtOnce(f flow) Finding {
	for _, rule := range f.target.TTL {
		chooses := func(e *parser.Expr) bool {
			return e.Is("if", "multiIf", "greatest", "coalesce", "ifNull", "caseWithExpression")
		}
		if f.values == nil || rule.Action != parser.TTLDelete || rule.Where != nil || hasNode(rule.Expr, chooses) || rule.Expr.Kind == parser.Ident {
			continue
		}
		for _, c := range f.target.ColumnsReadBy(rule.Expr) {
			if f.values[c.Name] == nil && c.Default == nil {
				return copyFinding(f, "no time", "select that column too", "this gives no %s, so it is 0, and the TTL of %s deletes these rows too early", c.Name, f.target.Name)
			}
		}
	}
	return Finding{}
}

// swapsTimes finds a column that a TTL reads, and that gets another column of the source than its own. With a server, ttl-expires-data counts the rows.
func swapsTimes(f flow) Finding {
	for _, rule := range f.target.TTL {
		for _, c := range f.target.ColumnsReadBy(rule.Expr) {
			value := f.values[c.Name]
			if !f.view && rule.Action == parser.TTLDelete && value != nil && value.Kind == parser.Ident && value.Name != c.Name && f.source.Column(c.Name) != nil {
				return copyFinding(f, "other time", "select "+c.Name+" in that place, unless this is meant",
					"%s gets the values of %s, so the TTL of %s may delete rows that %s keeps", c.Name, value.Name, f.target.Name, f.source.Name)
			}
		}
	}
	return Finding{}
}

// checkUncopied finds a swap that leaves rows behind which no WHERE has selected.
func checkUncopied(p *pass) {
	c := p.Uncopied()
	if c.Counted == 0 {
		return
	}
	for _, swap := range p.Swaps() {
		if !caughtUp(p, swap) {
			p.reportOnce(Finding{
				Span: p.mainSpan(), Message: fmt.Sprintf("no copy in this run selects %s of %s, so they stay in the old table", amount.Rows(c.Counted, c.Of), swap.Original.Name),
				Advice: []Advice{{Text: "unless they are meant to go, or an earlier run has copied them, also copy those WHERE " + c.Where}},
			})
		}
	}
}
