package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ddlgate/internal/classify"
	"ddlgate/parser"
	"ddlgate/schema"
)

// checkOverwrites finds a backfill whose rows, by coming last, win over the newer ones of a view.
func checkOverwrites(p *pass, view, target *schema.Table) {
	for _, f := range p.flows() {
		why := whyLastWins(f)
		if why == "" || f.values == nil || keepsRowsApart(f) || hasNode(f.outline.Where, classify.ReadsTable) {
			continue
		}
		key := target.OrderBy.Text
		p.report(Finding{
			Span:    f.span,
			Message: fmt.Sprintf("%s, so these older rows replace the newer ones that the view %s has written for the same key", why, view.Name),
			Advice: []Advice{{Text: fmt.Sprintf("use a table whose version is the time of the source's row; or pause the inserts, select the newest row for each key, "+
				"and leave out the keys that it has: WHERE %s NOT IN (SELECT ... FROM %s)", key, target.Name)}},
		})
		return
	}
}

// whyLastWins says why the row that is inserted last decides what the target keeps, or is empty.
func whyLastWins(f flow) string {
	t := f.target
	if !t.KeysKnown || t.OrderBy == nil || keyHoldsAll(t) {
		return ""
	}
	if goesByOrder(t) && engineFamily(t.Engine) != "CollapsingMergeTree" {
		return t.Name.String() + " has no version column, and keeps what is inserted last"
	}
	for _, c := range t.AllColumns() {
		value := cmp.Or(f.values[c.Name], c.Default)
		switch clock := classify.Unsteady(value, f.source); {
		case engineRole(t.Engine, c.Name) == versionRole && replacesRows(t) && clock != nil && clock.Kind != parser.Subquery:
			return fmt.Sprintf("the version %s of %s is %.40s, the time of the insert", c.Name, t.Name, brief(value.Text))
		case strings.HasPrefix(totalledBy(t, c), "anyLast") && f.values[c.Name] != nil:
			return fmt.Sprintf("%s keeps the %s that is inserted last", t.Name, c.Name)
		}
	}
	return ""
}

// keepsRowsApart reports whether rows of other times have other keys in the target, or else are the source's own versions of one row.
func keepsRowsApart(f flow) bool {
	var key []*parser.Expr
	for _, member := range slices.Concat(f.target.OrderBy.Members(), f.target.PartitionBy.Members()) {
		key = append(key, f.inSource(member))
	}
	inKey := func(e *parser.Expr) bool { return fixedBy(key, e) }
	if replacesRows(f.source) && f.final && !slices.ContainsFunc(f.source.OrderBy.Members(), func(member *parser.Expr) bool { return !inKey(member) }) {
		return true
	}
	if cutsPeriod(key, upTo(f.outline.Where)) {
		return false
	}
	// A key that has a time, or a period, tells of events and not of a state.
	return slices.ContainsFunc(f.target.ColumnsReadBy(f.target.OrderBy), func(c *parser.Column) bool { return classOf(c.Type) == timeClass }) ||
		slices.ContainsFunc(f.source.ColumnsReadBy(f.outline.Where), func(c *parser.Column) bool {
			return classOf(c.Type) != textClass && inKey(&parser.Expr{Kind: parser.Ident, Name: c.Name}) && readsTime(&parser.Expr{Kind: parser.Ident, Name: c.Name}, []*schema.Table{f.source})
		})
}

// cutsPeriod reports whether a copy ends within a day or an hour that has one key.
func cutsPeriod(key []*parser.Expr, until moment) bool {
	hour, minute, second := until.at.Clock()
	return until.of != nil && slices.ContainsFunc(key, func(member *parser.Expr) bool {
		daily := member.Is("toDate", "toStartOfDay", "toMonday", "toStartOfWeek", "toStartOfMonth") && hour+minute+second > 0
		return (daily || member.Is("toStartOfHour") && minute+second > 0) && len(member.Args) > 0 && member.Args[0].Equal(until.of)
	}) && !slices.ContainsFunc(key, until.of.Equal)
}

// checkLateCopy finds the rows of a table that go back under its name after a swap, and so come after the newer ones.
func checkLateCopy(p *pass) {
	for _, f := range p.flows() {
		if !gaveItsName(f.source, f.target) || f.values == nil || !p.mayHoldRows(f.source) || hasNode(f.outline.Where, classify.ReadsTable) {
			continue
		}
		if why := whyLastWins(f); why != "" {
			p.reportOnce(Finding{
				Span: f.span, Message: why + ", so these older rows replace any that it has taken since the swap",
				Advice: []Advice{{Text: "pause the inserts, and copy the rows before the swap"}},
			})
		}
	}
}
