package rules

import (
	"fmt"
	"strings"

	"ddlgate/estimator"
	"ddlgate/parser"
)

var lossyConversion = &Rule{
	ID: "lossy-conversion", Group: Correctness, Severity: Warning,
	Summary: "A type change that can fail, or lose values",
	Problem: `A narrower number wraps silently. A string that does not parse is worse: the mutation fails for ever, later ones stick behind
it, and the column cannot be read. Nullable to plain, and a removed enum member, are the same kind of risk; the server
refuses a renumbered member. ` + "`plan`" + ` counts the values that would fail.`,
	Given: eventsTable,
	Bad:   "ALTER TABLE events MODIFY COLUMN status UInt16;",
	Good:  "ALTER TABLE events ADD COLUMN status_code UInt16 DEFAULT toUInt16OrZero(status);",
	check: func(p *pass) {
		for c := range p.changes(estimator.ConvertColumn) {
			if conversion := c.Conversion; conversion.Loss != "" && !p.Empty() {
				p.report(Finding{
					Span:    c.Command.Span,
					Message: fmt.Sprintf("in converting %s from %.60s to %.60s, %s", c.Columns[0], conversion.From, conversion.To, conversion.Loss),
					Advice: []Advice{{
						Text: "first count the values that would not survive, on each shard",
						SQL:  fmt.Sprintf("SELECT count() FROM %s WHERE %s;", p.target().name, lostValues(parser.QuoteName(c.Columns[0]), conversion)),
					}},
				})
			}
		}
	},
}

// lostValues is a predicate for the rows whose value fails to convert, or changes.
func lostValues(column string, c estimator.Conversion) string {
	from, nullable := bareType(c.From)
	to, staysNullable := bareType(c.To)
	var tests []string
	if nullable && !staysNullable {
		tests = append(tests, column+" IS NULL")
	}
	cast := fmt.Sprintf("CAST(%s AS %s) != %s", column, to, column)
	switch {
	case estimator.Convert(from, to).Loss == "":
		return strings.Join(tests, " OR ")
	case strings.HasPrefix(to.Name, "Enum"):
		var members []string
		for _, member := range to.Args {
			if members = append(members, member.Name); strings.Contains(from.Name, "Int") {
				members[len(members)-1] = parser.QuoteString(member.Label)
			}
		}
		cast = fmt.Sprintf("toString(%s) NOT IN (%s)", column, strings.Join(members, ", "))
	case from.Name == "String" || from.Name == "FixedString":
		cast = fmt.Sprintf("accurateCastOrNull(%s, %s) IS NULL", column, parser.QuoteString(to.String()))
	case len(from.Args) > 0 && (from.Name == "Array" || from.Name == "Map" || from.Name == "Tuple"):
		cast = fmt.Sprintf("toString(CAST(%s AS %s)) != toString(%s)", column, to, column)
	}
	if nullable {
		cast = column + " IS NOT NULL AND " + strings.ReplaceAll(cast, "("+column+" AS", "(assumeNotNull("+column+") AS")
	}
	return strings.Join(append(tests, cast), " OR ")
}

func bareType(t *parser.Type) (bare *parser.Type, nullable bool) {
	for len(t.Args) == 1 && (t.Name == "Nullable" || t.Name == "LowCardinality") {
		t, nullable = t.Args[0], nullable || t.Name == "Nullable"
	}
	return t, nullable
}
