package rules

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"ddlgate/parser"
)

var shadowedColumn = &Rule{
	ID: "shadowed-column", Group: Correctness, Severity: Warning,
	Summary: "A copy or a view whose WHERE reads an alias that has the name of a column",
	Problem: `In ClickHouse an alias holds in the whole query, and wins over a column of the same name. The WHERE then tests the new value, so
` + "`SELECT 77 AS site_id ... WHERE site_id = 1`" + ` copies nothing, with no error. This is quiet where the alias only converts its column, where it rounds a time that is compared with the start of such a period, and
where the query sets ` + "`prefer_column_name_to_alias`" + `.`,
	Given: eventsTable,
	Bad:   "INSERT INTO events SELECT * REPLACE (77 AS user_id) FROM events WHERE user_id = 42;",
	Good:  "INSERT INTO events SELECT * REPLACE (77 AS user_id) FROM events AS source WHERE source.user_id = 42;",
	check: func(p *pass) {
		for _, f := range p.flows() {
			if f.outline == nil {
				continue
			}
			for _, alias := range f.outline.Shadowing {
				if !f.changesValue(alias) && !f.movesBound(alias) {
					continue
				}
				p.reportOnce(Finding{
					Span:    f.span,
					Message: fmt.Sprintf("in the WHERE, %s is the new value %.60s, and not the column of %s", alias.Name, brief(alias.Expr.Text), f.source.Name),
					Advice:  []Advice{{Text: "to test the column, give the table a name and use that, as in FROM ... AS source WHERE source." + parser.QuoteName(alias.Name)}},
				})
			}
		}
	},
}

// changesValue is false for an alias that only converts the column of its name.
func (f flow) changesValue(alias parser.Output) bool {
	inner := unwrapped(alias.Expr)
	return f.source.Column(alias.Name) != nil && alias.Expr.Kind != parser.Unknown && (inner.Kind != parser.Ident || !inner.Reads(alias.Name) && f.source.Column(inner.Name) != nil)
}

// periods has the length of each period that starts with the day, by the function that rounds to it.
var periods = map[string]time.Duration{
	"toStartOfMinute": time.Minute, "toStartOfFiveMinutes": 5 * time.Minute, "toStartOfTenMinutes": 10 * time.Minute, "toStartOfFifteenMinutes": 15 * time.Minute,
	"toStartOfHour": time.Hour, "toStartOfDay": 24 * time.Hour, "toDate": 24 * time.Hour,
}

// movesBound reports whether an alias rounds a time, so that a fixed bound falls elsewhere than it says.
func (f flow) movesBound(alias parser.Output) bool {
	rounding, c := alias.Expr.Name, f.source.Column(alias.Name)
	if c == nil || c.Type == nil || !strings.Contains(c.Type.String(), "DateTime") || periods[rounding] == 0 && !strings.HasPrefix(rounding, "toStartOf") && rounding != "toMonday" {
		return false
	}
	starts := func(at time.Time) bool {
		switch rounding {
		case "toMonday", "toStartOfWeek", "toStartOfMonth", "toStartOfQuarter", "toStartOfYear":
			first := map[string]bool{"toMonday": at.Weekday() == time.Monday, "toStartOfWeek": at.Weekday() == time.Sunday, "toStartOfMonth": at.Day() == 1,
				"toStartOfQuarter": at.Day() == 1 && at.Month()%3 == 1, "toStartOfYear": at.YearDay() == 1}
			return first[rounding] && at.Truncate(24*time.Hour).Equal(at)
		}
		return at.Truncate(cmp.Or(periods[rounding], time.Hour)).Equal(at)
	}
	from, until := since(f.outline.Where), upTo(f.outline.Where)
	return from.of.Is(rounding) && from.of.Reads(c.Name) && (!from.included || !starts(from.at)) ||
		until.of.Is(rounding) && until.of.Reads(c.Name) && !until.included && !starts(until.at)
}
