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
it, and the column cannot be read. Nullable to plain, and a removed enum member, are the same kind of risk; from 25.9, a DEFAULT in the
command replaces the NULLs. The server
refuses a renumbered member, unless a new one takes its number, and with that its rows. Any pair of types that is not known
to keep every value counts. ` + "`plan`" + ` counts the values that would fail or change.

A DateTime64 with fewer digits does only what its type says, and ` + "`column-rewrite`" + ` mentions that.`,
	Given: eventsTable,
	Bad:   "ALTER TABLE events MODIFY COLUMN status UInt16;",
	Good:  "ALTER TABLE events ADD COLUMN status_code UInt16 DEFAULT toUInt16OrZero(status);",
	check: func(p *pass) {
		for c := range p.changes(estimator.ConvertColumn) {
			if conversion := c.Conversion; conversion.Loss != "" && !p.Empty() && !defaultsNulls(p, c) && !dropsDigits(conversion) {
				p.report(Finding{
					Span:    c.Command.Span,
					Message: fmt.Sprintf("in converting %s from %.60s to %.60s, %s", c.Columns[0], conversion.From, conversion.To, conversion.Loss),
					Advice:  []Advice{p.checkValues(c.Command, c.LostValues(p.Table))},
					like:    likeness{cause: conversion.Loss, subject: c.Columns[0] + " in " + p.Target.String()},
				})
			}
		}
	},
}

// dropsDigits reports whether all that a time loses is the end of its fraction of a second.
func dropsDigits(c estimator.Conversion) bool {
	to, _ := c.To.Plain()
	return c.Rounds() && to.Name == "DateTime64"
}

// defaultsNulls reports whether only NULLs would be lost, and the command says what takes their place.
func defaultsNulls(p *pass, c *estimator.Change) bool {
	from, nullable := c.Conversion.From.Plain()
	return nullable && c.Command.Column.Default != nil && p.config.Server.atLeast(25, 9) && lossless(from, c.Conversion.To)
}

// checkValues has the user find the values that would not survive. Without a predicate for them, a cast fails on the first.
func (p *pass) checkValues(cmd *parser.Command, where string) Advice {
	if where == "" {
		return Advice{"first see that this does not fail",
			fmt.Sprintf("SELECT CAST(%s AS %s) FROM %s FORMAT Null;", parser.QuoteName(cmd.Name), cmd.Column.Type, p.everyRow(p.Table).of(p.target().name))}
	}
	return Advice{"first count the values that would not survive", p.countRows(where)}
}
