package rules

import (
	"fmt"
	"slices"

	"ddlgate/estimator"
	"ddlgate/parser"
	"ddlgate/schema"
)

var ttlReplaced = &Rule{
	ID: "ttl-replaced", Group: Correctness, Severity: Warning,
	Summary: "MODIFY TTL, or a swap, that leaves out one of the table's rules",
	Problem: `MODIFY TTL replaces all of a table's rules, and adds to none. A rule that it does not restate is gone: rows that were to be
deleted, moved, rolled up or recompressed then stay as they are. This is quiet where a rule of the same kind takes its place,
and where a new rule deletes the same rows no later. A copy that takes a table's name is held to the same, as the run leaves it.`,
	Given: "CREATE TABLE events (id UInt64, dt DateTime, debug Bool) ENGINE = MergeTree ORDER BY id\nTTL dt + INTERVAL 1 YEAR, dt + INTERVAL 1 DAY DELETE WHERE debug;",
	Bad:   "ALTER TABLE events MODIFY TTL dt + INTERVAL 6 MONTH SETTINGS materialize_ttl_after_modify = 0;",
	Good: `-- ddlgate:ignore ttl-shortened the policy now allows half a year
ALTER TABLE events MODIFY TTL dt + INTERVAL 6 MONTH, dt + INTERVAL 1 DAY DELETE WHERE debug SETTINGS materialize_ttl_after_modify = 0;`,
	check: func(p *pass) {
		checkSwappedTTL(p)
		for _, cmd := range p.Statement.Commands {
			if cmd.Op != parser.OpModifyTTL || p.Statement.Rollback || !p.firstStep() {
				continue
			}
			if gone := leftOut(p.Table.TTL, cmd.TTL, p.Result); gone != nil {
				p.report(Finding{
					Span:    cmd.Span,
					Message: fmt.Sprintf("this replaces the whole TTL of %s, so %s", p.Target, describeLeftOut(gone)),
					Advice:  []Advice{{Text: "restate that rule after a comma; if it is meant to go, say why above it: -- ddlgate:ignore ttl-replaced REASON"}},
				})
			}
		}
	},
}

func checkSwappedTTL(p *pass) {
	if p.Statement.Rollback || len(p.Statement.Commands) > 0 {
		return
	}
	swaps := p.Swaps()
	// The swap may have come before the copy.
	for _, f := range p.flows() {
		if !f.view && gaveItsName(f.source, f.target) && !f.target.CopiedFrom(f.source) {
			swaps = append(swaps, estimator.Swap{Original: f.source, Copy: f.target})
		}
	}
	for _, swap := range swaps {
		last := p.endOf(p.steps).Table(swap.Copy.Name)
		if last == nil || last.ID != swap.Copy.ID {
			continue
		}
		if gone := leftOut(swap.Original.TTL, last.TTL, last); gone != nil {
			lacks := "lacks"
			if !last.TTLKnown {
				lacks = "may lack"
			}
			p.reportOnce(Finding{
				Span:    p.mainSpan(),
				Message: fmt.Sprintf("the new %s %s a rule of the old one's TTL, so %s", last.Name, lacks, describeLeftOut(gone)),
				Advice:  []Advice{{Text: "give the new table that rule; if it is meant to go, say why above it: -- ddlgate:ignore ttl-replaced REASON"}},
			})
		}
	}
}

// leftOut returns one of the former rules for which those of the table t have none.
func leftOut(former, rules []parser.TTLRule, t *schema.Table) *parser.TTLRule {
	old, unused := slices.Clone(former), slices.Clone(rules)
	// The closest pairs go first, so that the rule which is left is the one that is missing.
	for _, same := range []func(a, b parser.TTLRule) bool{
		func(a, b parser.TTLRule) bool { return a.Where.Equal(b.Where) && a.Detail == b.Detail },
		func(a, b parser.TTLRule) bool { return (a.Where == nil) == (b.Where == nil) },
	} {
		old = slices.DeleteFunc(old, func(a parser.TTLRule) bool {
			at := slices.IndexFunc(unused, func(b parser.TTLRule) bool { return a.Action == b.Action && same(a, b) })
			if at >= 0 {
				unused = slices.Delete(unused, at, at+1)
			}
			return at >= 0
		})
	}
	// A rule on all rows is the one to name.
	whole := slices.DeleteFunc(slices.Clone(old), func(r parser.TTLRule) bool { return r.Where != nil })
	for _, rule := range append(whole, old...) {
		if !estimator.DeletesNoLater(rules, rule, t) {
			return &rule
		}
	}
	return nil
}

var ttlVerbs = map[parser.TTLAction]string{parser.TTLDelete: "deleted", parser.TTLMove: "moved", parser.TTLRecompress: "recompressed", parser.TTLGroupBy: "rolled up"}

func describeLeftOut(rule *parser.TTLRule) string {
	rows := "rows"
	if rule.Where != nil {
		rows = fmt.Sprintf("rows WHERE %.80s", brief(rule.Where.Text))
	}
	return fmt.Sprintf("%s are no longer %s at %.80s", rows, ttlVerbs[rule.Action], brief(rule.Expr.Text))
}
