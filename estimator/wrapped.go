package estimator

import (
	"cmp"
	"strings"

	"ddlgate/internal/flat"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file counts the computed values that do not fit their column. The server converts them without a word.

// wrapped is true for a row whose value is an integer that the column cannot hold. It is nil where there can be none.
func wrapped(value *parser.Expr, c *parser.Column) *parser.Expr {
	const fitsAll = 127
	if n, literal := number(value); c == nil || c.Type == nil || literal && 0 <= n && n <= fitsAll || value.Kind == parser.Null {
		return nil
	}
	plain, _ := c.Type.Plain()
	if !strings.HasPrefix(strings.TrimPrefix(plain.Name, "U"), "Int") {
		return nil
	}
	// Whoever names the column's own type means to convert the value, and not to wrap it.
	if value.Is("to"+plain.Name) && len(value.Args) == 1 {
		value = value.Args[0]
	}
	off := call("abs", call("minus", call("toFloat64", value), call("toFloat64", cast(value, c.Type))))
	return call("greaterOrEquals", off, integer("1"))
}

// countWrappedCopy counts, in the sources, the rows for which a copy computes a value that does not fit.
func (l *Ledger) countWrappedCopy(s *Step, target *schema.Table) (counts []Count) {
	q := s.Statement.Query
	if q == nil || !s.backfills() {
		return nil
	}
	for _, branch := range flat.Selects(q, s.Before, s.Session) {
		given := branch.Values(s.Statement, s.Table)
		for _, source := range branch.Sources() {
			if given != nil && source.MayHaveParts() && source.Kind != schema.View {
				counts = append(counts, l.countWrapped(s, source, target, given, cmp.Or(branch.Where, integer("1")))...)
			}
		}
	}
	return counts
}

func (l *Ledger) countWrapped(s *Step, source, target *schema.Table, given map[string]*parser.Expr, taken *parser.Expr) (counts []Count) {
	z := l.newSizing(s, source)
	z.cover("")
	for _, c := range target.AllColumns() {
		value := given[c.Name]
		if value == nil || value.Kind == parser.Ident || flat.Aggregate(value) != nil {
			continue
		}
		if where := wrapped(value, c); where != nil {
			count := z.countRows(&parser.Command{Span: s.Statement.Query.Span}, call("and", taken, where), nil)
			count.Column = c.Name
			counts = append(counts, count)
		}
	}
	return counts
}
