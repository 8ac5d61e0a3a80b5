package estimator

import (
	"cmp"
	"slices"
	"strings"

	"ddlgate/internal/flat"
	"ddlgate/internal/lazy"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file counts the computed values that do not fit their column. The server converts them without a word.

// wrapped is true for a row whose value is an integer or a time that the column cannot hold. It is nil where there can be none.
func wrapped(value *parser.Expr, c *parser.Column) *parser.Expr {
	// The rules judge a constant without a count.
	if _, literal := number(value); c.Type == nil || literal || value.Kind == parser.Null || value.Kind == parser.String {
		return nil
	}
	plain, _ := c.Type.Plain()
	if isTime(plain) {
		return wrappedTime(value)
	}
	if !strings.HasPrefix(strings.TrimPrefix(plain.Name, "U"), "Int") {
		return nil
	}
	// Whoever names the column's own type means to convert the value, and not to wrap it.
	meant := value
	if value.Is("to"+plain.Name) && len(value.Args) == 1 || castsTo(value, plain.Name) {
		meant = value.Args[0]
	}
	off := call("abs", call("minus", call("toFloat64", meant), call("toFloat64", cast(value, c.Type))))
	return call("greaterOrEquals", off, integer("1"))
}

// wrappedTime is true where adding an interval gives another year than it does in a type that reaches further.
func wrappedTime(sum *parser.Expr) *parser.Expr {
	if len(sum.Args) != 2 || !sum.Is("addYears", "addMonths", "addWeeks", "addDays") && (!sum.Is("plus") || !strings.HasPrefix(sum.Args[1].Name, "toInterval")) {
		return nil
	}
	wide := call(sum.Name, call("toDateTime64", sum.Args[0], integer("0")), sum.Args[1])
	// Time zones may put the two a year apart.
	return call("greater", call("minus", call("toYear", wide), call("toYear", sum)), integer("1"))
}

func castsTo(e *parser.Expr, name string) bool {
	return e.Is("CAST") && len(e.Args) == 2 && strings.Contains("("+e.Args[1].Name+")", "("+name+")")
}

var parsers = lazy.Regexp(`^(to(U?Int\d+|Float\d+|Decimal\d+|Date(32)?|DateTime(64)?|UUID|IPv[46])|CAST)$`)

// nulled is true for a row whose text does not parse, where the server then gives NULL in place of an error. It is nil where there can be none.
func nulled(value *parser.Expr, source *schema.Table) *parser.Expr {
	var troubles []*parser.Expr
	for node := range value.Nodes() {
		if node.Kind != parser.Call || len(node.Args) == 0 || node.Args[0].Kind != parser.Ident || !parsers().MatchString(node.Name) {
			continue
		}
		c := source.Column(node.Args[0].Name)
		if c == nil || c.Type == nil {
			continue
		}
		if plain, nullable := c.Type.Plain(); plain.IsText() && (nullable || strings.Contains(node.Text, "Nullable(")) {
			troubles = append(troubles, call("and", call("isNotNull", node.Args[0]), call("isNull", node), call("isNull", value)))
		}
	}
	if troubles == nil {
		return nil
	}
	return joined("or", troubles)
}

// countWhere adds the count of a column's rows for which both conditions hold. There is none without the second.
func (z *sizing) countWhere(counts []Count, cmd *parser.Command, column string, among, where *parser.Expr) []Count {
	if where == nil {
		return counts
	}
	count := z.countRows(cmd, call("and", cmp.Or(among, integer("1")), where), nil)
	count.Column = column
	return append(counts, count)
}

// countMisfits counts the rows of the sized table for which a value does not arrive in a column.
func (z *sizing) countMisfits(e *Estimate, cmd *parser.Command, c *parser.Column, among, value *parser.Expr) {
	if c == nil {
		return
	}
	if where := wrapped(value, c); where != nil {
		count := z.countTotals(cmd, c.Name, call("and", cmp.Or(among, integer("1")), where), nil)
		count.Column = c.Name
		e.Wrapped = append(e.Wrapped, count)
	}
	for _, count := range z.countWhere(nil, cmd, c.Name, among, nulled(value, z.table)) {
		count.Nulled = true
		e.Wrapped = append(e.Wrapped, count)
	}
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
			cmd := &parser.Command{Span: q.Span}
			e.Misdated = z.countWhere(e.Misdated, cmd, "", branch.Where, expiredByCopy(target.TTL, source.TTL, target, given))
			for _, c := range target.AllColumns() {
				e.Misdated = z.countWhere(e.Misdated, cmd, c.Name, branch.Where, expiredByCopy(columnTTL(c), columnTTL(source.Column(c.Name)), target, given))
				if value := given[c.Name]; value == nil {
					e.Outdated = z.countWhere(e.Outdated, cmd, c.Name, branch.Where, changedByCopy(source, c, given))
				} else if value.Kind != parser.Ident && flat.Aggregate(value) == nil {
					z.countMisfits(e, cmd, c, branch.Where, value)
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

// expiredByCopy is true for a row that has expired in the target and not in the source. It is nil where the copy leaves as they are the columns that the TTL reads.
func expiredByCopy(rules, old []parser.TTLRule, target *schema.Table, given map[string]*parser.Expr) *parser.Expr {
	gone := expiredRows(rules)
	if gone == nil || !slices.ContainsFunc(target.ColumnsReadBy(gone), func(c *parser.Column) bool { return !given[c.Name].Equal(ident(c.Name)) }) {
		return nil
	}
	if gone = asInserted(gone, target, given); flat.Aggregate(gone) != nil {
		return nil
	}
	if before := expiredRows(old); before != nil {
		return call("and", gone, call("not", call("ifNull", before, integer("0"))))
	}
	return gone
}
