package rules

import (
	"fmt"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/amount"
	"ddlgate/parser"
)

var ttlZero = &Rule{
	ID: "ttl-zero", Group: Correctness, Severity: Warning,
	Summary: "A TTL that gives some rows the time 0, to keep them for good",
	Problem: `A row whose expiry time is 0 does not expire by itself. But the server drops a whole part once its latest expiry time has passed,
and the rows with the time 0 go with it. A column's TTL clears its values in the same way. A TTL with WHERE never drops a
whole part, and neither does a time in the far future.

Without a server, this fires where the TTL has 0 as a constant. With one, it counts the rows for which the TTL gives 0, as a
column does that was never filled. It is an error if there are such rows beside others.

With a period added, the time 0 lies in the past instead. That draws a warning where a TTL makes 0 of a NULL, as assumeNotNull does, or reads a time whose DEFAULT is 0.`,
	Given: eventsTable,
	Bad:   "CREATE TABLE archive (dt DateTime, kept Bool) ENGINE = MergeTree ORDER BY dt TTL if(kept, toDateTime(0), dt + INTERVAL 1 YEAR);",
	Good:  "CREATE TABLE archive (dt DateTime, kept Bool) ENGINE = MergeTree ORDER BY dt TTL dt + INTERVAL 1 YEAR DELETE WHERE NOT kept;",
	check: func(p *pass) {
		if d := p.Statement.Definition; d != nil {
			judgeZero(p, nil, d.TTL, nil)
			for _, c := range d.Columns {
				judgeZero(p, nil, nil, c)
			}
		}
		for _, cmd := range p.Statement.Commands {
			judgeZero(p, cmd, cmd.TTL, cmd.Column)
		}
	},
}

func judgeZero(p *pass, cmd *parser.Command, rules []parser.TTLRule, column *parser.Column) {
	for _, rule := range rules {
		if rule.Action == parser.TTLDelete {
			checkUnsetTime(p, rule.Expr, rule.Where)
		}
	}
	if column != nil && column.TTL != nil {
		checkUnsetTime(p, column.TTL, nil)
	}
	ttl := estimator.WholePartTTL(rules, column)
	if ttl == nil {
		return
	}
	f, which := Finding{Span: ttl.Span}, "the rows"
	found, _ := estimator.TTLGivesZero(ttl, p.Result)
	for _, e := range p.tables() {
		for _, c := range e.ZeroExpiry {
			if c.Command == cmd && c.Counted > 0 {
				if found, which = true, amount.Rows(c.Counted, c.Of); c.Counted < c.Of {
					f.Severity = Error
				}
			}
		}
	}
	if !found {
		return
	}
	text := p.text(ttl.Span)
	f.Message = fmt.Sprintf("%s of %s whose expiry time is 0 are not kept: they go with their part, once its other rows have expired", which, p.Target)
	f.Advice = []Advice{{Text: "give them a time in the far future, with the TTL if(toUInt32(" + text + ") = 0, toDateTime('2105-01-01'), toDateTime(" + text + "))"}}
	p.report(f)
}

// checkUnsetTime finds a TTL that adds a period to a time which stands for "not yet", and so counts from 1970.
func checkUnsetTime(p *pass, ttl, where *parser.Expr) {
	chooses := func(e *parser.Expr) bool { return e.Is("if", "multiIf", "greatest", "caseWithExpression", "nullIf") }
	if hasNode(ttl, chooses) || !p.firstStep() || !hasNode(ttl, func(e *parser.Expr) bool {
		return e.Is("plus") || strings.HasPrefix(e.Name, "add") && e.Kind == parser.Call
	}) {
		return
	}
	isZero := func(e *parser.Expr) bool {
		e = unwrapped(e)
		for e.Kind == parser.Call && len(e.Args) > 0 && strings.HasPrefix(e.Name, "toDate") {
			e = e.Args[0]
		}
		return e.Text == "0" || e.Kind == parser.String && strings.HasPrefix(e.Name, "1970-01-01")
	}
	for _, c := range p.Result.ColumnsReadBy(ttl) {
		if c.Type == nil || classOf(c.Type) != timeClass || where.Reads(c.Name) {
			continue
		}
		_, nullable := c.Type.Plain()
		zeroed := func(e *parser.Expr) bool {
			return len(e.Args) > 0 && e.Args[0].Reads(c.Name) && (e.Is("assumeNotNull") && !hasNode(e, func(n *parser.Expr) bool { return n.Is("ifNull", "coalesce") }) ||
				e.Is("ifNull", "coalesce") && len(e.Args) == 2 && isZero(e.Args[1]))
		}
		unset := ""
		if nullable && hasNode(ttl, zeroed) {
			unset = "is NULL"
		} else if !nullable && c.DefaultKind == "DEFAULT" && isZero(c.Default) {
			unset = "has its default"
		}
		if unset != "" {
			p.report(Finding{
				Span: ttl.Span, Message: fmt.Sprintf("where %s %s, this TTL counts from 1970, so it expires as soon as the row is inserted", c.Name, unset),
				Advice: []Advice{{Text: "leave those rows out with a WHERE in the TTL, or let them count from another column"}},
			})
		}
	}
}
