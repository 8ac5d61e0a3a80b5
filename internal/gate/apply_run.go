package gate

import (
	"context"
	"fmt"
	"slices"

	"ddlgate/internal/cluster"
	"ddlgate/internal/journal"
	"ddlgate/internal/plain"
	"ddlgate/internal/runner"
	"ddlgate/parser"
	"ddlgate/reports"
)

// application is one run of apply.
type application struct {
	*liveRun
	*Execution
	runner  *runner.Runner
	journal *journal.Journal
	// console is nil for a run that has its session to itself.
	console *Console
	ledger  *ledger

	report *reports.Report
	// statements has what the report says of each item: itself, or its steps.
	statements map[*item][]*reports.Statement
	// sent says that this run has given a statement to a server, and stopper is the one at which it stopped.
	sent    bool
	stopper *reports.Statement
	// expiries has the partitions of each table as they were before this run changed its TTL.
	expiries map[parser.Name][]cluster.Partition
}

func (a *application) apply(ctx context.Context) (Result, error) {
	defer a.Progress.Clear()
	if err := a.start(ctx); err != nil {
		return Result{}, err
	}
	unrecorded := a.unrecorded()
	if a.needsJudging() {
		if err := a.takeUp(ctx); err != nil {
			return Result{}, err
		}
		if a.stopper != nil {
			return a.finish(ctx, Approved), nil
		}
		exit, err := a.approve(ctx, unrecorded)
		if err != nil {
			return Result{}, err
		}
		if exit != Approved {
			return a.finish(ctx, exit), nil
		}
	}
	if a.Approved != nil {
		a.Approved(a.report)
	}
	a.runAll(ctx)
	return a.finish(ctx, Approved), nil
}

// start finds what is pending, and refuses what must not run whatever the rules say.
func (a *application) start(ctx context.Context) (err error) {
	live := *a.live
	if a.Progress != nil {
		live.Waiting = a.Progress.Queue
	}
	a.live, a.waits = &live, true
	a.report, a.statements, a.expiries = &reports.Report{}, map[*item][]*reports.Statement{}, map[parser.Name][]cluster.Partition{}
	a.runner.Begin(a.journal)
	a.runner.Options = runner.Options{Wait: live.Wait, Patience: a.Patience, QueryID: a.QueryID, Parameters: a.Parameters, Progress: a.Progress}
	if a.journal.Path != "" {
		if err := a.bindJournal(ctx, a.journal); err != nil {
			return err
		}
	}
	if err := a.findPending(ctx); err != nil {
		return err
	}
	if err := a.refuseTracked(); err != nil {
		return err
	}
	if a.ledger, err = a.newLedger(a.journal); err != nil {
		return err
	}
	for _, it := range a.ledger.items {
		a.describe(it, nil)
	}
	if err := a.refuseUnrunnable(); err != nil {
		return err
	}
	return a.returnToServer(ctx)
}

// describe says what the report has of an item: the steps that ran earlier, and then those that were judged.
func (a *application) describe(it *item, judged []*reports.Statement) {
	var statements []*reports.Statement
	steps := a.ledger.begunSteps(it)
	for _, name := range steps {
		if done := a.ledger.attempt(it, name).State == journal.Done; done || judged == nil {
			statements = append(statements, &reports.Statement{Step: a.ledger.makeStep(it, it.step, name), Outcome: reports.NotSubmitted})
			if done {
				statements[len(statements)-1].Outcome = reports.AlreadyDone
			}
		}
	}
	for _, s := range judged {
		s.Outcome = reports.NotSubmitted
	}
	if statements = append(statements, judged...); statements == nil {
		statements = []*reports.Statement{{Step: it.step, Outcome: reports.NotSubmitted}}
		if a.ledger.attempt(it, "").State == journal.Done {
			statements[0].Outcome = reports.AlreadyDone
		}
	}
	a.statements[it] = statements
}

func (a *application) needsJudging() bool {
	return a.Pass == nil || slices.ContainsFunc(a.ledger.items, func(it *item) bool {
		st := it.step.Statement
		return st.Fault != nil || it.counts() && !Passes(st)
	})
}

// approve judges what is not yet submitted.
func (a *application) approve(ctx context.Context, unrecorded map[*input]bool) (Exit, error) {
	judged, err := a.judgeRest(ctx, a.ledger, a.runner)
	if a.Progress.Clear(); ctx.Err() != nil && judged.Exit != Blocked {
		return 0, fmt.Errorf("%w before anything was submitted", context.Cause(ctx))
	}
	if err != nil {
		return 0, err
	}
	for _, h := range a.histories {
		if err := a.refuseReplay(h, unrecorded, judged.Report.Statements); err != nil {
			return 0, err
		}
	}
	a.report, a.notices = judged.Report, nil
	byItem := map[*item][]*reports.Statement{}
	for _, s := range a.report.Statements {
		it := a.ledger.byStatement[s.Step.Statement]
		byItem[it] = append(byItem[it], s)
	}
	for it, statements := range byItem {
		a.describe(it, statements)
	}
	if judged.Exit == Refused && a.Confirm != nil && a.Confirm(a.report) {
		judged.Exit = Approved
	}
	if judged.Exit != Approved {
		return judged.Exit, nil
	}
	return Approved, a.recordBaseline()
}

// recordBaseline spares later runs the flag.
func (a *application) recordBaseline() error {
	var files []string
	for _, h := range a.histories {
		if a.live.Baseline == "" || h.baselineFile(a.live.Baseline) == "" {
			continue
		}
		for _, in := range h.files {
			if _, name := projectPath(in.path); parser.CompareFiles(in.path, h.baselineFile(a.live.Baseline)) <= 0 {
				files = append(files, name)
			}
		}
	}
	return a.journal.Baseline(files...)
}

func (a *application) task(it *item, s *reports.Statement) runner.Task {
	t := a.ledger.task(it, s.Step)
	t.Label = fmt.Sprintf("[%d/%d] %s", slices.Index(a.ledger.items, it)+1, len(a.ledger.items), t.Place)
	if steps := a.statements[it]; s.Step.Replaces != nil {
		t.Label += fmt.Sprintf(" step %d/%d", slices.Index(steps, s)+1, len(steps))
	}
	t.Label += ": " + plain.Shorten(s.SQL(), 90)
	return t
}

// settle notes a statement's end, and reports whether the run goes on.
func (a *application) settle(s *reports.Statement, result runner.Result) bool {
	s.Outcome, s.Run, a.sent = result.Outcome, result.Run, a.sent || result.Sent
	if result.Queue != nil {
		a.report.Queue = result.Queue
	}
	if s.Outcome != reports.Done && s.Outcome != reports.AlreadyDone {
		a.stopper = s
	}
	return a.stopper == nil
}

// stop ends the run before a statement.
func (a *application) stop(s *reports.Statement, err error) {
	a.settle(s, runner.Result{Outcome: reports.NotSubmitted, Run: &reports.Run{Message: parser.Mask(s.Step.File.Redact(err.Error())), Code: cluster.Code(err)}})
}

func (a *application) runAll(ctx context.Context) {
	for rest := a.ledger.items; len(rest) > 0 && a.stopper == nil; {
		n := 1
		for n < len(rest) && rest[n].input == rest[0].input {
			n++
		}
		a.runFile(ctx, rest[:n])
		rest = rest[n:]
	}
}

func (a *application) runFile(ctx context.Context, items []*item) {
	if slices.ContainsFunc(items, (*item).counts) && !slices.ContainsFunc(items, func(it *item) bool { return it.counts() && !a.ledger.submitted(it) }) && a.console == nil {
		for _, it := range items {
			if !it.counts() {
				a.statements[it][0].Outcome = reports.AlreadyDone
			}
		}
		return
	}
	if err := a.enter(ctx); err != nil {
		a.stop(a.statements[items[0]][0], err)
	}
	for _, it := range items {
		switch s := a.statements[it][0]; {
		case a.stopper != nil:
			return
		case a.ledger.submitted(it):
			// An adopted statement has ended, and is reported in its turn.
			if a.runner.Skip(it.step.Statement); s.Run != nil {
				a.around(s, func() {})
			}
		case s.Step.Replaces != nil:
			a.runSteps(ctx, it)
		default:
			a.runOne(ctx, it, s)
		}
	}
}

func (a *application) around(s *reports.Statement, run func()) {
	if a.Before != nil {
		a.Before(s)
	}
	run()
	if a.After != nil {
		a.After(s)
	}
}

func (a *application) runOne(ctx context.Context, it *item, s *reports.Statement) {
	if ctx.Err() != nil {
		a.stop(s, context.Cause(ctx))
		return
	}
	t, st := a.task(it, s), s.Step.Statement
	a.noteExpiries(ctx, t)
	a.around(s, func() {
		switch {
		case !it.counts():
			if a.settle(s, a.runner.Keep(ctx, t)) {
				a.console.remember(st)
			}
		case a.Pass != nil && Passes(st):
			a.settle(s, a.runner.Pass(ctx, t, func(session *cluster.Session) error { return a.Pass(ctx, session, s.Step) }))
		default:
			a.settle(s, a.runner.Run(ctx, t))
		}
	})
}
