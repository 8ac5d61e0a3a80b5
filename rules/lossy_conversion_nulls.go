package rules

import (
	"fmt"
	"slices"

	"ddlgate/estimator"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file finds what becomes of the NULLs of a column that stops being Nullable.

// defaultsNulls reports whether only NULLs would be lost, and the command says what takes their place.
func defaultsNulls(p *pass, c *estimator.Change) bool {
	from, nullable := c.Conversion.From.Plain()
	return nullable && !nullKeeps(p.Table, c.Command.Column) && c.Command.Column.Default != nil && p.config.Server.atLeast(25, 9) && lossless(from, c.Conversion.To)
}

// expiresBy reports whether a TTL reads the column.
func expiresBy(t *schema.Table, column string) bool {
	return slices.ContainsFunc(t.TTL, func(rule parser.TTLRule) bool { return rule.Action != parser.TTLMove && rule.Expr.Reads(column) }) ||
		slices.ContainsFunc(t.ColumnsReading(column), func(c *parser.Column) bool { return c.TTL.Reads(column) })
}

const expiringNullsAdvice = "a TTL reads it, so keep it Nullable; or first UPDATE the NULLs to a value by which they expire as you mean, and have every INSERT give one"

// checkExpiringNulls finds NULLs that get a value from which a TTL counts.
func checkExpiringNulls(p *pass, c *estimator.Change) {
	if c.Conversion.Loss != "" && !p.Empty() && defaultsNulls(p, c) && expiresBy(p.Table, c.Command.Name) {
		p.report(Finding{
			Span: c.Command.Span, Advice: []Advice{{Text: expiringNullsAdvice}},
			Message: fmt.Sprintf("each NULL in %s becomes %.60s, now and in later inserts, and the TTL of %s counts from that", c.Command.Name, brief(c.Command.Column.Default.Text), p.Target),
		})
	}
}

// checkComputedNulls finds a column that stops being Nullable while its default reads another, which the conversion is not given.
func checkComputedNulls(p *pass, c *estimator.Change) {
	next := p.Result.Column(c.Columns[0])
	if c.Conversion.From == nil || next == nil || next.Type == nil || !next.Stored() || !p.costly() || !p.firstStep() || !p.config.Server.atLeast(25, 9) {
		return
	}
	_, was := c.Conversion.From.Plain()
	if _, is := next.Type.Plain(); !was || is {
		return
	}
	if read := p.Result.ColumnsReadBy(next.Default); read != nil {
		column := parser.QuoteName(next.Name)
		t, kind := p.target(), next.Type.String()
		p.report(Finding{
			Span: c.Command.Span, Severity: Error,
			Message: fmt.Sprintf("the conversion of %s cannot read %s, which its default does, so the mutation never ends and the column cannot be read", next.Name, read[0].Name),
			Advice: []Advice{{"fill the NULLs, convert with a constant default, and then give it the formula; keep inserts of NULL paused meanwhile", lines(
				t.alter(fmt.Sprintf("UPDATE %s = %s WHERE %[1]s IS NULL SETTINGS mutations_sync = 2", column, next.Default.Text)),
				t.alter(fmt.Sprintf("MODIFY COLUMN %s %s DEFAULT defaultValueOfTypeName(%s)", column, kind, parser.QuoteString(kind))),
				t.alter(fmt.Sprintf("MODIFY COLUMN %s %s %s", column, next.DefaultKind, next.Default.Text)),
			)}},
		})
	}
}
