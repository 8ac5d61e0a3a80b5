package gate

import (
	"context"
	"fmt"

	"ddlgate/internal/journal"
	"ddlgate/internal/runner"
	"ddlgate/parser"
	"ddlgate/reports"
)

// takeUp sees to its end whatever is under way already. The rest is then judged against the schema that this leaves.
func (a *application) takeUp(ctx context.Context) error {
	var unknown []runner.Task
	open := false
	for _, it := range a.ledger.items {
		state := a.ledger.attempt(it, "").State
		open = open || state != "" && state != journal.Done
		// An INSERT that only passes through still counts: what follows it must see its rows.
		st := it.step.Statement
		if it.counts() && state == "" && len(it.step.File.Unfilled) == 0 && (a.Pass == nil || !Passes(st) || st.Kind == parser.Insert) {
			unknown = append(unknown, a.ledger.task(it, it.step))
		}
	}
	if !open {
		if err := a.runner.Adopt(ctx, unknown); err != nil {
			return err
		}
	}
	resolved := false
	for _, it := range a.ledger.items {
		for _, s := range a.statements[it] {
			t := a.task(it, s)
			attempt := a.ledger.attempt(it, t.Key.Step)
			if !attempt.State.InFlight() && !attempt.State.Troubled() {
				continue
			}
			used, err := a.takeUpOne(ctx, t, s)
			if resolved = resolved || used; err != nil || a.stopper != nil {
				return err
			}
		}
		if err := a.closeSteps(it); err != nil {
			return err
		}
	}
	if a.Resolve != "" && !resolved {
		a.notices = append(a.notices, "--resolve was not needed: no statement is in doubt")
	}
	return nil
}

// takeUpOne takes the operator's word only where the servers give none, so that a flag left in a script repeats nothing.
func (a *application) takeUpOne(ctx context.Context, t runner.Task, s *reports.Statement) (resolved bool, err error) {
	result := runner.Result{Outcome: reports.Unknown}
	if a.Resolve != ResolveDone || a.journal.Attempt(t.Key).State.InFlight() {
		result = a.runner.TakeUp(ctx, t)
	}
	attempt := a.journal.Attempt(t.Key)
	doubtful := result.Outcome == reports.Unknown && ctx.Err() == nil || attempt.State == journal.Failed && a.Resolve == ResolveDone
	if a.Resolve == "" || !doubtful {
		if result.Outcome != reports.NotSubmitted || result.Run.Message != "" {
			a.settle(s, result)
		}
		return false, nil
	}
	word := journal.Attempt{Key: t.Key, State: journal.NotRun, Digest: t.Digest, Line: t.Line, Succeeded: attempt.Succeeded, Resolved: true}
	if a.Resolve == ResolveDone {
		word.State, s.Outcome = journal.Done, reports.AlreadyDone
	}
	a.notices = append(a.notices, fmt.Sprintf("%s was settled by --resolve %s", t.Place, a.Resolve))
	return true, a.journal.Record(word)
}
