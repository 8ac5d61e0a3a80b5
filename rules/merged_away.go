package rules

import (
	"fmt"
	"slices"
	"strings"

	"ddlgate/internal/flat"
	"ddlgate/parser"
	"ddlgate/schema"
)

var mergedAway = &Rule{
	ID: "merged-away", Group: Correctness, Severity: Warning,
	Summary: "A backfill, a view or an ALTER whose totals a merge does not keep",
	Problem: `The rows of a query with GROUP BY look right until its target merges them. This compares the query with the target's engine,
and reports where a merge changes the result:

- The query keeps groups apart that have one sorting key in the target, so that one replaces the other, or takes its name.
- A total goes into a column that a SummingMergeTree or an AggregatingMergeTree does not sum, or a view writes one into a ReplacingMergeTree. A view totals each
  inserted block by itself, and only one of those totals stays.
- A view writes an average, a minimum or a count of distinct values, or a formula of several totals,
  into a column that is summed, or that no merge combines.
- Every summed column gets 0, and a SummingMergeTree drops such rows.
- A minimum gets 0 from rows that leave it out, or that are older than its column.
- A total goes into an integer of 8 or 16 bits, or the sum of a column of 32 bits into another such, where it wraps around.
- A view has a HAVING on a total, a window, a LIMIT, or a DISTINCT before a sum. Each sees only the rows of one insert.

It also reports these changes of a table that sums or aggregates:

- A new number is summed like any other, even if it is computed from the key, or has a name such as currency_id or avg_price. With a server, any other new column
  outside the key draws a note, which says whether a merge adds it up or keeps any one of its values.
- Until they are merged, several rows make up one total. An UPDATE sets or shifts each of them, and a WHERE or a new TTL on the total judges each.
- A TTL with GROUP BY keeps any one value of a total that its SET leaves out.

A SummingMergeTree drops a row whose summed columns are all 0. With a server, this reports a DROP, a CLEAR or an UPDATE to 0 of a summed column, and the ADD of the first one, which can leave stored rows so.`,
	Given: eventsTable + "\nCREATE TABLE totals (status String, hits UInt64) ENGINE = SummingMergeTree ORDER BY status;",
	Bad:   "CREATE MATERIALIZED VIEW totals_mv TO totals AS SELECT status, uniq(user_id) AS hits FROM events GROUP BY status;",
	Good:  "CREATE MATERIALIZED VIEW totals_mv TO totals AS SELECT status, count() AS hits FROM events GROUP BY status;",
	check: func(p *pass) {
		checkChangedTotals(p)
		for _, f := range p.flows() {
			if clause := acrossInserts(f); clause != "" {
				p.reportOnce(Finding{
					Span: f.span, Message: fmt.Sprintf("a view runs on each insert by itself, so its %s does not see the other rows of %s", clause, f.source.Name),
					Advice: []Advice{{Text: "apply that where the target is read, or use a refreshable view"}},
				})
			}
			if f.values == nil || !f.outline.Has("GROUP BY") || !f.target.ColumnsKnown || !f.view && f.source.ID != 0 && p.New(f.source) {
				continue
			}
			report := func(message, advice string) {
				if message != "" {
					p.reportOnce(Finding{Span: f.span, Message: message, Advice: []Advice{{Text: advice}}})
				}
			}
			report(zeroTotals(f))
			report(unfilledMinimum(f))
			for _, c := range f.target.AllColumns() {
				report(lostTotal(f, c))
			}
			for _, message := range lostGroups(f) {
				report(message, "add that to the end of the sorting key, which only the ALTER that adds its column can do; or leave it out of the GROUP BY")
			}
		}
	},
}

// unwrapped returns the value inside any conversions.
func unwrapped(e *parser.Expr) *parser.Expr {
	for e.Kind == parser.Call && len(e.Args) > 0 && (isConversion(e) || e.Is("round", "ifNull", "coalesce")) {
		e = e.Args[0]
	}
	return e
}

func isConversion(e *parser.Expr) bool {
	return e.Kind == parser.Call && (strings.HasPrefix(e.Name, "to") && !strings.HasPrefix(e.Name, "topK") || strings.EqualFold(e.Name, "cast") || e.Is("assumeNotNull"))
}

// acrossInserts names a clause of a view that needs all rows, and that no merge makes up for.
func acrossInserts(f flow) string {
	if !f.view || f.source.ID == 0 {
		return ""
	}
	if total := flat.Aggregate(f.outline.Having); total != nil && !keptByAnyPiece(f.outline.Having) {
		return "HAVING"
	}
	if f.outline.Has("DISTINCT") && engineFamily(f.target.Engine) == "SummingMergeTree" {
		return "DISTINCT"
	}
	for _, clause := range []string{"WINDOW", "QUALIFY", "LIMIT"} {
		// To take the newest row of each insert suits a table that keeps the newest.
		if f.outline.Has(clause) && !replacesRows(f.target) {
			return clause
		}
	}
	return ""
}

// keptByAnyPiece reports whether a condition only leaves out empty or zero totals, which add nothing.
func keptByAnyPiece(e *parser.Expr) bool {
	if e.Is("and", "or") {
		return !slices.ContainsFunc(e.Args, func(arg *parser.Expr) bool { return !keptByAnyPiece(arg) })
	}
	return !e.Is("greater", "greaterOrEquals", "less", "lessOrEquals", "equals", "between") || flat.Aggregate(e) == nil || e.Is("greater") && e.Args[1].Text == "0"
}

func zeroTotals(f flow) (message, advice string) {
	var zeros []string
	for _, c := range f.target.AllColumns() {
		value := f.values[c.Name]
		switch {
		case !totalled(f.target, c):
		case summed(f.target, c) && (value == nil && c.Default == nil || value != nil && unwrapped(value).Text == "0"):
			zeros = append(zeros, c.Name)
		default:
			return "", ""
		}
	}
	if zeros == nil {
		return "", ""
	}
	return fmt.Sprintf("%s drops a row whose summed columns are all 0, and these rows have 0 in %s", f.target.Name, listHosts(zeros)),
		"use a table whose engine sums the new values too: one that lists no columns in its brackets sums all numbers"
}

// keptGroups returns what the query gives for the target's keys, if the target merges its groups by those.
func keptGroups(f flow) (kept []*parser.Expr, merges bool) {
	t := f.target
	// Without totals, a GROUP BY only leaves out duplicates, which is also what a ReplacingMergeTree is for.
	totals := slices.ContainsFunc(f.outline.Outputs, func(out parser.Output) bool {
		return !slices.Contains([]string{"", anyPiece, "max"}, piecesBy(out.Expr))
	})
	if !mergesRows(t) || !t.KeysKnown || !t.Defined || !totals && engineFamily(t.Engine) == "ReplacingMergeTree" {
		return nil, false
	}
	for _, c := range t.AllColumns() {
		if value := f.values[c.Name]; t.Key(c.Name) != "" && value != nil {
			kept = append(kept, value)
		} else if t.Key(c.Name) != "" {
			return nil, false
		}
	}
	return kept, true
}

// lostGroups finds the keys of the GROUP BY that the target's own keys do not settle.
func lostGroups(f flow) (messages []string) {
	t := f.target
	kept, merges := keptGroups(f)
	if !merges {
		return nil
	}
	var joined []string
	outcome := "a merge counts them all under one of its values"
	for _, key := range f.outline.GroupBy {
		if key.Kind == parser.Unknown || fixedBy(kept, key) ||
			slices.ContainsFunc(kept, func(e *parser.Expr) bool { return key.Kind == parser.Ident && e.Reads(key.Name) && !isConversion(e) }) {
			continue
		}
		at := slices.IndexFunc(t.AllColumns(), func(c *parser.Column) bool { return key.Equal(f.values[c.Name]) })
		switch {
		case at >= 0 && engineRole(t.Engine, t.AllColumns()[at].Name) != "":
		case engineFamily(t.Engine) == "ReplacingMergeTree":
			joined, outcome = append(joined, fmt.Sprintf("%.60s", brief(key.Text))), "one replaces the other"
		case at >= 0 && summed(t, t.AllColumns()[at]):
			messages = append(messages, fmt.Sprintf("%s is a number outside the sorting key of %s, so merges add it up", t.AllColumns()[at].Name, t.Name))
		case at >= 0 && !totalled(t, t.AllColumns()[at]) && keepsAnyValue(t):
			joined = append(joined, fmt.Sprintf("%.60s", brief(key.Text)))
		}
	}
	if joined != nil {
		messages = append(messages, fmt.Sprintf("groups that differ only in %s have one key in %s, so %s", listHosts(joined), t.Name, outcome))
	}
	return messages
}

// keepsAnyValue leaves to server-refuses an AggregatingMergeTree that has aggregates beside a loose column.
func keepsAnyValue(t *schema.Table) bool {
	family := engineFamily(t.Engine)
	return family == "SummingMergeTree" || family == "AggregatingMergeTree" && !slices.ContainsFunc(t.AllColumns(), func(c *parser.Column) bool { return totalled(t, c) })
}
