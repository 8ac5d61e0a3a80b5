package rules

import (
	"fmt"

	"ddlgate/internal/nearest"
)

var unusedIgnore = &Rule{
	ID: "unused-ignore", Group: Correctness, Severity: Warning,
	Summary: "An ignore comment that hides nothing, names no rule or gives no reason",
	Problem: `An ignore without a reason does not count, and one that hides nothing today will hide a real finding
tomorrow. Whether it hides anything is judged by ` + "`lint`" + ` alone, and never for a live rule. For the rules that a later file can satisfy, ` + "`breaks-view` and `distributed-drift`" + `, it is judged only in the last file.`,
	Given: eventsTable,
	Bad:   "-- ddlgate:ignore data-loss\nALTER TABLE events DROP COLUMN hits;",
	Good:  "-- ddlgate:ignore data-loss nothing has read hits since the counters moved\nALTER TABLE events DROP COLUMN hits;",
}

func checkIgnore(p *pass, i *ignore) {
	report := func(message, advice string) {
		p.report(Finding{Span: i.span, Message: message, Advice: []Advice{{Text: advice}}})
	}
	const form = "write it as: -- ddlgate:ignore RULE[,RULE] REASON"
	switch {
	case i.directive != "ignore" && i.directive != "ignore-file":
		report(fmt.Sprintf("%.40q is no directive%s", i.directive, nearest.Hint(i.directive, []string{"ignore", "ignore-file"})), form)
		return
	case len(i.rules) == 0:
		report("this ignore names no rule", form)
		return
	}
	for _, id := range i.rules {
		switch rule, err := Find(id); {
		case err != nil:
			report(err.Error(), "`ddlgate rules` lists the ids")
		case i.reason == "":
			report("this ignore gives no reason, so it does not count", form)
			return
		// With a server, and under apply, some rules have less to say than they had in lint.
		case !i.used[id] && p.enabled(&rule) && !p.config.Live && rule.checkFolder == nil && id != unusedIgnore.ID && (!rule.looksAhead || p.lastFile()):
			report("this ignore hides no finding of "+id, "remove it, or move it to the statement that it is for")
		}
	}
}

func (p *pass) lastFile() bool {
	return len(p.steps) == 0 || p.steps[len(p.steps)-1].Written().File == p.script.File
}
