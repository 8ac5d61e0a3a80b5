package rules

import (
	"fmt"
	"math"
	"time"

	"ddlgate/estimator"
	"ddlgate/parser"
)

var ttlOverflow = &Rule{
	ID: "ttl-overflow", Group: Correctness, Severity: Error,
	Summary: "A TTL so long that the expiry time wraps around",
	Problem: `The server keeps an expiry time in 32 bits, which end in February 2106, even for a Date32 or DateTime64 column. A later
time wraps to 1970 or after, so the rows count as expired long before their time, often at once. To keep rows for good,
have no TTL.`,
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

func judgeOverflow(p *pass, ttl *parser.Expr, harm, removal string) {
	const year = 365.25 * 24 * 60 * 60
	room := float64(math.MaxUint32 - time.Now().Unix())
	if estimator.LifetimeOf(ttl).Seconds <= room {
		return
	}
	advice := Advice{Text: fmt.Sprintf("keep the interval well below %.0f years; to keep the data for good, have no TTL", math.Floor(room/year))}
	if removal != "" {
		advice.SQL = p.target().alter(removal)
	}
	p.report(Finding{
		Span:    ttl.Span,
		Message: fmt.Sprintf("this expiry passes the year 2106 and wraps around, so in %s %s far too early", p.Target, harm),
		Advice:  []Advice{advice},
	})
}
