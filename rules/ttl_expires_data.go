package rules

import (
	"fmt"

	"ddlgate/estimator"
	"ddlgate/internal/amount"
	"ddlgate/internal/names"
	"ddlgate/parser"
)

var ttlExpiresData = &Rule{
	ID: "ttl-expires-data", Group: Live, Severity: Warning,
	Summary: "A new TTL, or an UPDATE or a copy that sets what one reads, by which existing rows have already expired",
	Problem: `The rows go when the TTL is materialized, or else in later merges, and nothing brings them back. A column's TTL erases its
values in the same way. The finding gives the count and the share, and is an error where every row has expired: that is
nearly always a wrong unit or column. The examples suppose rows that are some months old.`,
	Given: eventsTable,
	Bad:   "ALTER TABLE events MODIFY TTL dt + INTERVAL 30 MINUTE;",
	Good:  "ALTER TABLE events MODIFY TTL dt + INTERVAL 30 YEAR;",
	check: func(p *pass) {
		for _, e := range p.tables() {
			for _, c := range e.Expiring {
				if c.Rows > 0 || c.Precision == estimator.Unknown {
					p.report(judgeExpiry(p, c))
				}
			}
			for _, c := range e.Misdated {
				checkMisdated(p, c)
			}
		}
	},
}

// checkMisdated leaves alone the backfill of a view's target, unless nothing of it stays: totals often expire sooner than their rows.
func checkMisdated(p *pass, c estimator.Count) {
	flows := p.flows()
	if c.Counted == 0 || len(flows) == 0 || c.Counted < c.Of && p.feeds(flows[0].source, flows[0].target) {
		return
	}
	what := "removes"
	if c.Column != "" {
		what = "erases " + c.Column + " in"
	}
	f := Finding{
		Span: c.Command.Span, Message: fmt.Sprintf("with the values that this gives, the TTL of %s at once %s %s that %s keeps", flows[0].target.Name, what, amount.Rows(c.Counted, c.Of), flows[0].source.Name),
		Advice: []Advice{{Text: "check what the SELECT gives the columns that the TTL reads; if that is meant, say why above it: -- ddlgate:ignore ttl-expires-data REASON"}},
	}
	if c.Counted == c.Of {
		f.Severity = Error
	}
	p.reportOnce(f)
}

func judgeExpiry(p *pass, c estimator.Count) Finding {
	what := "removes"
	if c.Command.Op == parser.OpModifyColumn {
		what = "erases " + c.Command.Name + " in"
	}
	share := amount.Rows(c.Rows, c.Of)
	if c.Precision == estimator.Unknown && c.Counted == 0 {
		return notChecked(c.Command.Span, Warning, "what the TTL expires", c.Reason, p.countAdvice(c.Where)...)
	}
	if c.Precision != estimator.Exact && c.Counted > 0 {
		share = "at least " + amount.Rows(c.Counted, c.Of)
	} else if c.Precision != estimator.Exact {
		why := fmt.Sprintf("%s; it %s up to %s of %s", c.Reason, what, share, p.Target)
		return notChecked(c.Command.Span, Warning, "what the TTL expires", why, p.countAdvice(c.Where)...)
	}
	ttl := "this TTL"
	if c.Command.Op == parser.OpUpdate {
		ttl = "with these values, the TTL"
	}
	f := Finding{
		Span:    c.Command.Span,
		Message: fmt.Sprintf("%s %s %s of %s", ttl, what, share, p.Target),
		Advice:  []Advice{p.keepCopy(p.Target), {Text: "if that is meant, say why above it: -- ddlgate:ignore ttl-expires-data REASON"}},
	}
	if c.Counted == c.Of {
		f.Severity, f.Message = Error, fmt.Sprintf("%s %s every row of %s: %s", ttl, what, p.Target, share)
		f.Advice, f.Steps = append([]Advice{{Text: checkUnitText}}, f.Advice...), 2
	}
	if p.Written().Result.Enabled(names.RecalculateOnly) && c.Command.Op != parser.OpUpdate {
		f.Message += "; the table has " + names.RecalculateOnly + ", so they may stay until a merge"
	}
	return f
}
