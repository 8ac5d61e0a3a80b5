package rules

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"ddlgate/estimator"
)

var rewriteBudget = &Rule{
	ID: "rewrite-budget", Group: Live, Severity: Error, Limit: "--max-rewrite",
	Summary: "A statement that would write more than --max-rewrite on a host",
	Problem: `A large rewrite takes the disks and the merge pool from inserts and queries, for hours. The budget is per statement and
host, and 100 GiB by default; the examples suppose a larger table. An upper bound over the budget counts, since nothing
shows that the statement keeps to it. A backfill's query is never run, so where it filters or groups a source that is over
the budget, this is a warning. Where the size is unknown, the part of it that is known counts, and a note says so.`,
	Given: eventsTable,
	Bad:   "ALTER TABLE events UPDATE status = 'old' WHERE user_id < 1000;",
	Good:  "ALTER TABLE events UPDATE status = 'old' IN PARTITION 202401 WHERE user_id < 1000;",
	check: checkRewriteBudget,
}

func checkRewriteBudget(p *pass) {
	e, c := p.Estimate, p.mainChange()
	if e == nil || c.Work == 0 {
		return
	}
	budget, busiest := valueOr(p.config.Limits.MaxRewrite, DefaultMaxRewrite), e.BusiestKnown()
	if busiest == nil || busiest.Least().WriteBytes <= budget {
		if e.Precision == estimator.Unknown && p.Result.MayHaveParts() && c.Work != estimator.DropParts && c.Work != estimator.DetachParts && !p.firstInstallation() {
			p.report(notChecked(p.mainSpan(), Note, "--max-rewrite", e.Reason))
		}
		return
	}
	f := Finding{
		Span:    p.mainSpan(),
		Message: fmt.Sprintf("this %s, over the budget of %s", writes(e, busiest), humanize.IBytes(budget)),
		Advice:  append(p.smaller(), Advice{Text: "if the hosts can take it, raise --max-rewrite"}),
	}
	f.Steps = len(f.Advice) - 1
	if c.Work == estimator.ApplyTTL {
		f.Steps = 1 // the rest can wait
	}
	reducing := []string{"WHERE", "where", "PREWHERE", "prewhere", "GROUP", "group", "LIMIT", "limit"}
	if c.Work == estimator.Backfill && slices.ContainsFunc(reducing, p.Statement.Query.Mentions) {
		f.Severity = Warning
	}
	p.report(f)
}
