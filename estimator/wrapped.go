package estimator

import (
	"cmp"
	"slices"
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

// countCopied counts, in the sources, the rows for which a copy computes a value that does not fit, or another than is stored.
func (l *Ledger) countCopied(e *Estimate, s *Step, target *schema.Table) {
	q := s.Statement.Query
	if q == nil || !s.backfills() {
		return
	}
	for _, branch := range flat.Selects(q, s.Before, s.Session) {
		given := branch.Values(s.Statement, s.Table)
		for _, source := range branch.Sources() {
			if given == nil || !source.MayHaveParts() || source.Kind == schema.View {
				continue
			}
			z := l.newSizing(s, source)
			z.cover("")
			add := func(counts *[]Count, c *parser.Column, where *parser.Expr) {
				if where != nil {
					count := z.countRows(&parser.Command{Span: q.Span}, call("and", cmp.Or(branch.Where, integer("1")), where), nil)
					count.Column = c.Name
					*counts = append(*counts, count)
				}
			}
			for _, c := range target.AllColumns() {
				if value := given[c.Name]; value == nil {
					add(&e.Outdated, c, changedByCopy(source, c, given))
				} else if value.Kind != parser.Ident && flat.Aggregate(value) == nil {
					add(&e.Wrapped, c, wrapped(value, c))
				}
			}
		}
	}
}

// changedByCopy is true for a row whose stored value the target's formula does not give again. It is nil where the copy changes what that reads.
func changedByCopy(source *schema.Table, c *parser.Column, given map[string]*parser.Expr) *parser.Expr {
	old, inputs := source.Column(c.Name), source.ColumnsReadBy(c.Default)
	changed := func(input *parser.Column) bool {
		return given[input.Name] == nil || !given[input.Name].Equal(ident(input.Name))
	}
	if c.DefaultKind != "MATERIALIZED" || old == nil || !old.Stored() || !old.Default.Equal(c.Default) || len(inputs) == 0 || slices.ContainsFunc(inputs, changed) {
		return nil
	}
	return differsFromFormula(old)
}
