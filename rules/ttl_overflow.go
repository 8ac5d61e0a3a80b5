package rules

import (
	"fmt"
	"slices"
	"time"

	"ddlgate/estimator"
	"ddlgate/parser"
)

var ttlOverflow = &Rule{
	ID: "ttl-overflow", Group: Correctness, Severity: Error,
	Summary: "A TTL so long that the expiry time wraps around",
	Problem: `DateTime ends in 2106 and Date in 2149. A later time wraps around to 1970, so the rows count as expired long before their
time, often at once. To keep rows for good, have no TTL. Date32 and DateTime64 are not affected, unless the TTL casts them
down. This is a warning where the column's type is unknown.`,
	Given: eventsTable,
	Bad:   "CREATE TABLE archive (id UInt64, dt DateTime) ENGINE = MergeTree ORDER BY id TTL dt + INTERVAL 100 YEAR;",
	Good:  "CREATE TABLE archive (id UInt64, dt DateTime) ENGINE = MergeTree ORDER BY id;",
	check: checkTTLOverflow,
}

func checkTTLOverflow(p *pass) {
	column := func(c *parser.Column, existed bool) {
		if c != nil && c.TTL != nil {
			removal := ""
			if old := p.Table.Column(c.Name); existed && old != nil && old.TTL != nil {
				removal = "MODIFY COLUMN " + parser.QuoteName(c.Name) + " REMOVE TTL"
			}
			judgeOverflow(p, c.TTL, "the values of "+c.Name+" are cleared", removal)
		}
	}
	table := func(ttl []parser.TTLRule, removal string) {
		for _, rule := range ttl {
			harm := "the rows are deleted"
			if rule.Action != parser.TTLDelete {
				harm = "the rule takes effect"
			}
			judgeOverflow(p, rule.Expr, harm, removal)
		}
	}
	if d := p.Statement.Definition; d != nil {
		table(d.TTL, "")
		for _, c := range d.Columns {
			column(c, false)
		}
	}
	for _, cmd := range p.Statement.Commands {
		column(cmd.Column, true)
		if len(cmd.TTL) == 1 && len(p.Table.TTL) > 0 {
			table(cmd.TTL, "REMOVE TTL")
		} else {
			table(cmd.TTL, "")
		}
	}
}

// wrapsAround reports whether an ALTER sets a TTL that is certain to overflow.
func wrapsAround(p *pass) bool {
	wraps := func(ttl *parser.Expr) bool {
		end, certain := estimator.TTLOverflow(ttl, p.Result, time.Now())
		return certain && !end.IsZero()
	}
	return slices.ContainsFunc(p.Statement.Commands, func(cmd *parser.Command) bool {
		return cmd.Column != nil && cmd.Column.TTL != nil && wraps(cmd.Column.TTL) || slices.ContainsFunc(cmd.TTL, func(r parser.TTLRule) bool { return wraps(r.Expr) })
	})
}

func judgeOverflow(p *pass, ttl *parser.Expr, harm, removal string) {
	now := time.Now()
	end, certain := estimator.TTLOverflow(ttl, p.Result, now)
	if end.IsZero() {
		return
	}
	f := Finding{
		Span:    ttl.Span,
		Message: fmt.Sprintf("this expiry passes the year %d and wraps around, so in %s %s far too early", end.Year(), p.Target, harm),
		Advice:  []Advice{{Text: fmt.Sprintf("keep the interval well below %d years; to keep the data for good, have no TTL", end.Year()-now.Year()-1)}},
	}
	if !certain {
		f.Severity, f.Message = Warning, "if it is a DateTime, "+f.Message
	}
	if removal != "" {
		f.Advice[0] = Advice{f.Advice[0].Text + p.oneOfSeveral(), p.target().alter(removal)}
	}
	p.report(f)
}
