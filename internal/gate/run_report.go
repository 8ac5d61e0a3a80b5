package gate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"ddlgate/internal/input"
	"ddlgate/internal/pending"
	"ddlgate/reports"
)

// finish completes the report. exit is the judgement's.
func (r *run) finish(ctx context.Context, exit Exit) Result {
	r.report.Statements, r.report.Notices = nil, append(r.report.Notices, r.notes.Notices...)
	files := map[*input.File]bool{}
	tally := map[reports.Outcome]int{}
	for _, written := range r.work.Statements {
		files[written.File] = true
		for _, s := range r.rows[written] {
			r.report.Statements = append(r.report.Statements, s)
			tally[s.Outcome]++
		}
	}
	r.report.Files = max(r.report.Files, len(files))
	var counts []string
	for _, o := range []reports.Outcome{reports.Done, reports.AlreadyDone, reports.Failed, reports.Running, reports.Unknown, reports.NotSubmitted} {
		if tally[o] > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", tally[o], strings.ReplaceAll(string(o), "-", " ")))
		}
	}
	switch summary := strings.Join(counts, ", "); {
	case exit != Approved && r.sent:
		exit, r.report.Verdict = Stopped, r.report.Verdict+"; only what an earlier run had begun was finished"
	case exit != Approved:
		r.report.Verdict += "; nothing was submitted"
	case r.stopper != nil:
		file, line := r.stopper.Place()
		exit, r.report.Verdict = r.exitOfStop(), fmt.Sprintf("stopped at %s:%d: %s", file, line, summary)
		if r.work.Journal.Lasts() && r.stopper.Outcome != reports.Unknown {
			r.report.Verdict += "; the same command goes on from there"
		}
	case r.unrecorded != nil:
		if exit, r.report.Verdict = Unchecked, r.unrecorded.Error(); r.sent {
			exit = Stopped
		}
	case summary == "":
		r.report.Verdict = "applied: nothing is pending"
	default:
		r.report.Verdict = "applied: " + summary
	}
	if exit == Approved {
		r.forgetTexts()
	} else {
		// The run may have been interrupted, and this must still be said.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		r.warnOfExpiry(ctx)
	}
	// A client's script may be about to mend the table, and must not stop short of that.
	if damaged := ctx.Err() == nil && r.checkHealth(ctx); (r.warnOfStranded(ctx) || damaged) && exit == Approved && r.console == nil {
		exit = Undecided
	}
	return Result{Report: r.report, Exit: exit}
}

// abandon ends a run at an error. That promises that nothing was submitted, so once something is, it takes a report.
func (r *run) abandon(ctx context.Context, err error) (Result, error) {
	if !r.sent {
		return Result{}, err
	}
	r.report.Verdict = r.secrets.Error(err).Error()
	return r.finish(ctx, Unchecked), nil
}

func (r *run) exitOfStop() Exit {
	switch q := r.report.Queue; {
	case r.stopper.Outcome == reports.Failed:
		return Failed
	case r.stopper.Outcome != reports.NotSubmitted, r.report.Damage != nil:
		return Undecided
	case r.sent:
		return Stopped
	case q != nil && q.State == reports.QueueBlocked && q.Forced == "":
		return Blocked
	}
	return Unchecked
}

// forgetTexts lets SQL that has no file run again, now that all of it has.
func (r *run) forgetTexts() {
	i := slices.IndexFunc(r.work.Statements, func(written *pending.Statement) bool { return written.Recorded() && written.File.Path == "" })
	if i < 0 {
		return
	}
	if err := r.work.Journal.Forget(r.work.Statements[i].Key.File); err != nil {
		r.report.Notices = append(r.report.Notices, "the same SQL will count as done once more: "+err.Error())
	}
}
