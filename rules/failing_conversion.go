package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/amount"
	"ddlgate/parser"
)

var failingConversion = &Rule{
	ID: "failing-conversion", Group: Live, Severity: Error,
	Summary: "A type change or an UPDATE for which stored values do not convert",
	Problem: `One string that does not parse makes the mutation fail for ever, and the column unreadable. A number that does not fit wraps
silently, a date is clamped, and an element that a named tuple no longer has is erased. This counts such values, and the NULLs of a column that stops being Nullable, unless a DEFAULT replaces them
(from 25.9). It is a warning where they become NULL, or could not be counted, as when the same run first mends them.
Where merges add a column up, it counts the totals too. It also works out the new values of an UPDATE or a MATERIALIZE COLUMN, and reports one at which the server fails.
The examples suppose a status that is no number.`,
	Given: eventsTable,
	Bad:   "ALTER TABLE events MODIFY COLUMN status UInt16;",
	Good:  "ALTER TABLE events ADD COLUMN status_code UInt16 DEFAULT toUInt16OrZero(status);",
	check: func(p *pass) {
		for _, e := range p.tables() {
			for _, c := range e.Unconvertible {
				replaced := c.Nulls && c.Command.Column.Default != nil && p.config.Server.atLeast(25, 9)
				if (c.Rows > 0 || c.Precision == estimator.Unknown) && !replaced {
					p.report(judgeUnconvertible(p, c))
				}
			}
			for _, c := range e.Failing {
				p.report(judgeFailing(p, c))
			}
		}
	},
}

func judgeFailing(p *pass, c estimator.Count) Finding {
	column, where := cmp.Or(p.Table.Column(c.Column), p.Result.Column(c.Column)), ""
	value := column.Default
	if at := slices.IndexFunc(c.Command.Assignments, func(a parser.Assignment) bool { return a.Column == c.Column }); at >= 0 {
		value, where = c.Command.Assignments[at].Value, " WHERE "+cmp.Or(c.Command.Where, &parser.Expr{Text: "1"}).Text
	}
	try := fmt.Sprintf("SELECT CAST(%s, %s) FROM %s%s FORMAT Null;", value.Text, parser.QuoteString(column.Type.String()), p.everyRow(p.Table).of(p.target().name), where)
	f := Finding{
		Span: c.Command.Span, Message: fmt.Sprintf("the server fails to work out the new %s in some rows of %s", c.Column, p.Target),
		Advice: []Advice{{"leave those rows out, or use a function that does not fail, such as toUInt32OrZero or ifNull; this shows the server's error", try}},
	}
	changed := len(p.Statement.Commands) > 1
	for step := range p.earlier(p.Table) {
		changed = changed || len(step.Effect.Changes) > 0
	}
	if changed {
		f.Severity, f.Message = Warning, f.Message+", as they are before this run"
	} else if p.Effect.Mutation {
		f.Message += ", so the mutation would never end"
	}
	return f
}

func judgeUnconvertible(p *pass, c estimator.Count) Finding {
	cmd, t := c.Command, p.target()
	column, to := parser.QuoteName(cmd.Name), cmd.Column.Type.String()
	where := c.Where
	if c.Fails && !c.Nulls {
		advice := p.checkValues(cmd, "")
		if strings.HasPrefix(to, "JSON") {
			advice = Advice{"the usual cause is a text that is no object, such as an empty one; UPDATE those in an earlier migration", p.countRows("JSONType(" + column + ") != 'Object'")}
		}
		return Finding{
			Span: cmd.Span, Advice: []Advice{advice},
			Message: fmt.Sprintf("the server fails to convert some %s of %s to %.60s, so the mutation would never end", cmd.Name, p.Target, brief(to)),
		}
	}
	if c.Precision != estimator.Exact && c.Counted == 0 {
		return notChecked(cmd.Span, Warning, fmt.Sprintf("that every %s converts to %.60s", cmd.Name, brief(to)), c.Reason, p.checkValues(cmd, where))
	}
	f := Finding{Span: cmd.Span, Message: fmt.Sprintf("in %s of %s, %s cannot keep its value as %.60s", amount.Rows(c.Counted, c.Of), p.Target, cmd.Name, brief(to))}
	if c.Nulls {
		f.Message += ": it is NULL"
	} else if c.Nulled {
		f.Severity, f.Message = Warning, f.Message+map[bool]string{true: ", and becomes NULL", false: ", and is lost"}[strings.Contains(to, "Nullable")]
	}
	if c.Nulls && nullKeeps(p.Table, cmd.Column) {
		f.Advice = []Advice{{Text: "keep it Nullable, and use ifNull in queries: " + nullKeepsText}}
		return f
	}
	if c.Nulls && expiresBy(p.Table, cmd.Name) {
		f.Advice = []Advice{{Text: expiringNullsAdvice}}
		return f
	}
	if c.Nulls && p.config.Server.atLeast(25, 9) && cmd.Column.TTL == nil {
		change := fmt.Sprintf("MODIFY COLUMN %s %s DEFAULT defaultValueOfTypeName(%s)", column, to, parser.QuoteString(to))
		all := []string{t.alter(change)}
		for _, twin := range twins(p) {
			if twin.Column(cmd.Name) != nil {
				all = append(all, target{nameSQL(twin.Name), t.cluster}.alter(change))
			}
		}
		f.Advice = []Advice{{"give the NULLs a value with a DEFAULT" + p.oneOfSeveral(), lines(all...)}}
		return f
	}
	if old := p.Table.Column(cmd.Name); old != nil && old.Type != nil && old.Type.IsEnum() && cmd.Column.Type.IsEnum() {
		f.Advice = []Advice{{Text: "keep each member that is in use with its name and number, and give a new member an unused number"}}
		return f
	}
	f.Advice = []Advice{{
		Text: "look at the values, and UPDATE or delete them first, through `ddlgate client` or in an earlier migration; or keep the column, and add one of the new type",
		SQL:  fmt.Sprintf("SELECT %s, count() FROM %s WHERE %s GROUP BY %[1]s LIMIT 20;", column, p.valuesOf(cmd.Name), where),
	}}
	return f
}
