package rules

import (
	"slices"
	"strings"

	"ddlgate/internal/flat"
	"ddlgate/internal/lazy"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file tells where a row that is inserted twice counts twice.

// countsTwice returns the first table that an insert into this one reaches, and in which a repeated row changes the result, or nil.
func (p *pass) countsTwice(t *schema.Table) *schema.Table {
	if !p.absorbsRepeats(t) {
		return t
	}
	for _, next := range p.Before.Reached(t.Name) {
		if next.Target.Table != "" && p.Before.Table(next.Target) == nil || next.MayStoreData() && !p.absorbsRepeats(next) {
			return next
		}
	}
	return nil
}

// absorbsRepeats reports whether a table's merges give the same rows, however often each was inserted.
func (p *pass) absorbsRepeats(t *schema.Table) bool {
	family := engineFamily(t.Engine)
	switch {
	case family == "ReplacingMergeTree":
		return true
	case family != "AggregatingMergeTree" && family != "SummingMergeTree":
		return false
	case !t.ColumnsKnown:
		return family == "AggregatingMergeTree" && t.Query != nil && givesIdempotentStates(p.selectOf(t))
	}
	return !slices.ContainsFunc(t.AllColumns(), func(c *parser.Column) bool {
		switch {
		case !c.Stored() || isKeyMember(t, c.Name):
			return false
		case c.Type == nil:
			return true
		case strings.HasSuffix(c.Type.Name, "AggregateFunction"):
			return len(c.Type.Args) == 0 || !idempotent().MatchString(c.Type.Args[0].Name)
		}
		// Of a plain column, an AggregatingMergeTree keeps any one value.
		return family == "SummingMergeTree" || strings.Contains(c.Type.String(), "AggregateFunction")
	})
}

// givesIdempotentStates judges a view whose columns are those of its query.
func givesIdempotentStates(outline *flat.Select) bool {
	return outline.Inner == nil && !slices.ContainsFunc(outline.Outputs, func(out parser.Output) bool {
		state := out.Expr.Kind == parser.Call && strings.Contains(out.Expr.Name, "State")
		return state && !idempotent().MatchString(out.Expr.Name) || !state && !slices.ContainsFunc(outline.GroupBy, out.Expr.Equal)
	})
}

// idempotent matches the aggregate functions whose result a repeated value does not change, with the combinators that keep that.
var idempotent = lazy.Regexp(`^(?:min|max|any|anyLast|argMin|argMax|uniq(?:Exact|Combined|Combined64|HLL12|Theta|UpTo)?|groupUniqArray|groupBit(?:And|Or)|groupBitmap(?:And|Or)?)` +
	`(?:If|Array|Map|ForEach|OrNull|OrDefault|State|SimpleState)*$`)

// isKeyMember reports whether the sorting key holds the column as it is.
func isKeyMember(t *schema.Table, column string) bool {
	return slices.ContainsFunc(t.OrderBy.Members(), func(member *parser.Expr) bool { return member.Kind == parser.Ident && member.Name == column })
}
