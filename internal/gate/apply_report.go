package gate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"ddlgate/reports"
)

// finish completes the report. exit is the judgement's.
func (a *application) finish(ctx context.Context, exit Exit) Result {
	a.report.Statements, a.report.Notices = nil, append(a.report.Notices, a.notices...)
	files := map[*input]bool{}
	tally := map[reports.Outcome]int{}
	for _, it := range a.ledger.items {
		files[it.input] = true
		for _, s := range a.statements[it] {
			a.report.Statements = append(a.report.Statements, s)
			tally[s.Outcome]++
		}
	}
	a.report.Files = max(a.report.Files, len(files))
	var counts []string
	for _, o := range []reports.Outcome{reports.Done, reports.AlreadyDone, reports.Failed, reports.Running, reports.Unknown, reports.NotSubmitted} {
		if tally[o] > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", tally[o], strings.ReplaceAll(string(o), "-", " ")))
		}
	}
	switch summary := strings.Join(counts, ", "); {
	case exit != Approved:
		a.report.Verdict += "; nothing was submitted"
	case a.stopper != nil:
		file, line := a.stopper.Place()
		exit, a.report.Verdict = a.exitOfStop(), fmt.Sprintf("stopped at %s:%d: %s", file, line, summary)
		if a.journal.Path != "" && a.stopper.Outcome != reports.Unknown {
			a.report.Verdict += "; the same command goes on from there"
		}
	case summary == "":
		a.report.Verdict = "applied: nothing is pending"
	default:
		a.report.Verdict = "applied: " + summary
	}
	if exit == Approved {
		a.forgetTexts()
	} else {
		// The run may have been interrupted, and this must still be said.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		a.warnOfExpiry(ctx)
	}
	return Result{Report: a.report, Exit: exit}
}

func (a *application) exitOfStop() Exit {
	switch q := a.report.Queue; {
	case a.stopper.Outcome == reports.Failed:
		return Failed
	case a.stopper.Outcome != reports.NotSubmitted:
		return Undecided
	case a.sent:
		return Stopped
	case q != nil && q.State == reports.QueueBlocked && q.Forced == "":
		return Blocked
	}
	return Unchecked
}

// forgetTexts lets SQL that has no file run again, now that all of it has.
func (a *application) forgetTexts() {
	i := slices.IndexFunc(a.ledger.items, func(it *item) bool { return it.counts() && it.input.path == "" })
	if i < 0 {
		return
	}
	if err := a.journal.Forget(a.ledger.items[i].key.File); err != nil {
		a.report.Notices = append(a.report.Notices, "the same SQL will count as done once more: "+err.Error())
	}
}
