package rules

import (
	"fmt"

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
						SQL:  fmt.Sprintf("SELECT count() FROM %s WHERE %s;", p.target().name, lostValues(parser.QuoteName(c.Columns[0]), conversion.From, conversion.To)),
					}},
				})
			}
		}
	},
}
