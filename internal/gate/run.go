package gate

import (
	"context"
	"fmt"
	"slices"

	"ddlgate/estimator"
	"ddlgate/internal/cluster"
	"ddlgate/internal/distinct"
	"ddlgate/internal/journal"
	"ddlgate/internal/pending"
	"ddlgate/internal/plain"
	"ddlgate/internal/runner"
	"ddlgate/internal/split"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/rules"
	"ddlgate/schema"
)

// run is the last stage: it submits the approved statements, and keeps what became of each.
type run struct {
	options *Options
	hooks   *Execution
	// console is nil for a run that has its session to itself.
	console *Console
	client  *cluster.Client
	runner  *runner.Runner
	work    *pending.Work
	secrets *secrets

	report *reports.Report
	notes  pending.Notes
	// rows has what the report says of each written statement: itself, or its steps.
	rows map[*pending.Statement][]*reports.Statement
	// sent says that this run has given a statement to a server, and stopper is the one at which it stopped.
	sent    bool
	stopper *reports.Statement
	// resolved has the tables of the statements that --resolve has settled.
	resolved []parser.Name
	// unrecorded says why the run stopped between files, at another tool's table.
	unrecorded error
	// drops has the data-loss finding of each table that the run drops, by its id.
	drops map[int]*rules.Finding
	// expiries has the partitions of each table as they were before this run changed its TTL.
	expiries map[parser.Name][]cluster.Partition
}

func newRun(c command, conn *connection, work *pending.Work) *run {
	x := c.execution
	if conn.runner == nil {
		conn.runner = runner.New(conn.client, conn.queue, nil, runner.Options{})
	}
	conn.runner.Begin(work.Journal)
	conn.runner.Options = runner.Options{Wait: c.live.Wait, Patience: x.Patience, QueryID: x.QueryID, Parameters: x.Parameters, Events: x.Events, Resolve: x.Resolve}
	r := &run{
		options: c.options, hooks: x, console: c.console, client: conn.client, runner: conn.runner, work: work, secrets: c.secrets,
		report: &reports.Report{Notices: work.Notices}, rows: map[*pending.Statement][]*reports.Statement{}, expiries: map[parser.Name][]cluster.Partition{},
	}
	for _, written := range work.Statements {
		r.describe(written, nil)
	}
	return r
}

// describe says what the report has of a statement: the steps that ran earlier, and then those that were judged.
func (r *run) describe(written *pending.Statement, judged []*reports.Statement) {
	var statements []*reports.Statement
	steps := written.BegunSteps()
	for _, name := range steps {
		if done := written.Attempt(name).State == journal.Done; done || judged == nil {
			statements = append(statements, &reports.Statement{Step: split.Step(written.Step, name), Outcome: reports.NotSubmitted})
			if done {
				statements[len(statements)-1].Outcome = reports.AlreadyDone
			}
		}
	}
	for _, s := range judged {
		s.Outcome = reports.NotSubmitted
	}
	if statements = append(statements, judged...); statements == nil {
		statements = []*reports.Statement{{Step: written.Step, Outcome: reports.NotSubmitted}}
		if written.Attempt("").State == journal.Done {
			statements[0].Outcome = reports.AlreadyDone
		}
	}
	r.rows[written] = statements
}

func (r *run) needsJudging() bool {
	return r.hooks.Pass == nil || slices.ContainsFunc(r.work.Statements, func(written *pending.Statement) bool {
		st := written.Step.Statement
		return st.Fault != nil || written.Recorded() && !Passes(st)
	})
}

// accept takes over the judged statements, and returns whether they may run.
func (r *run) accept(ctx context.Context, judged Result) (Exit, error) {
	if err := refuseReplay(r.work, judged.Report.Statements); err != nil {
		return 0, err
	}
	r.report, r.drops = judged.Report, dropsOf(judged.Report.Findings)
	r.report.Notices, r.notes = distinct.Of(append(r.report.Notices, r.notes.Notices...)), pending.Notes{}
	rows := map[*pending.Statement][]*reports.Statement{}
	for _, s := range r.report.Statements {
		rows[r.work.Of(s.Step)] = append(rows[r.work.Of(s.Step)], s)
	}
	for written, statements := range rows {
		r.describe(written, statements)
	}
	if judged.Exit != Approved && (judged.Exit != Refused || r.hooks.Confirm == nil || !r.hooks.Confirm(r.report)) {
		return judged.Exit, nil
	}
	var steps []*estimator.Step
	for _, s := range r.report.Statements {
		if r.work.Of(s.Step).Recorded() {
			steps = append(steps, s.Step)
		}
	}
	if err := runner.CheckGrants(ctx, r.client, steps); err != nil {
		return 0, err
	}
	// This spares later runs the flag.
	return Approved, r.work.Journal.Baseline(r.work.Baselined...)
}

// execute runs file after file, until one stops the run.
func (r *run) execute(ctx context.Context) Result {
	if r.stopper == nil && r.hooks.Approved != nil {
		r.hooks.Approved(r.report)
	}
	for _, m := range r.work.Migrations {
		if r.stopper != nil || r.unrecorded != nil {
			break
		}
		if r.work.Recorder == nil {
			r.runFile(ctx, m)
		} else {
			r.unrecorded = r.runAndRecord(ctx, m)
		}
	}
	return r.finish(ctx, Approved)
}

// runAndRecord runs a file between the rows that another tool would write for it.
func (r *run) runAndRecord(ctx context.Context, m *pending.Migration) error {
	if !m.Skipped {
		if err := r.work.Recorder.Begin(ctx, r.work, m); err != nil {
			return fmt.Errorf("stopped before %s: %w", m.File.Path, err)
		}
		if r.runFile(ctx, m); r.stopper != nil {
			return nil
		}
	}
	if err := r.work.Recorder.Finish(ctx, r.work, m); err != nil {
		return fmt.Errorf("%s has run, but is not recorded, so run this again before the other tool: %w", m.File.Path, err)
	}
	return nil
}

func (r *run) runFile(ctx context.Context, m *pending.Migration) {
	file := m.Statements
	if r.stopAtUnconfirmed(file); r.stopper != nil {
		return
	}
	if len(file) == 0 || r.console == nil && m.Submitted() && slices.ContainsFunc(file, (*pending.Statement).Recorded) {
		for _, written := range file {
			if !written.Recorded() {
				r.rows[written][0].Outcome = reports.AlreadyDone
			}
		}
		return
	}
	if err := r.enter(ctx); err != nil {
		r.stop(r.rows[file[0]][0], err)
	}
	for _, written := range file {
		switch s := r.rows[written][0]; {
		case r.stopper != nil:
			return
		case written.Submitted():
			// An adopted statement has ended, and is reported in its turn.
			if r.runner.Skip(written.Step.Statement); s.Run != nil {
				r.around(s, func() {})
			}
		case s.Step.Replaces != nil:
			r.runSteps(ctx, written)
		case !r.runBatch(ctx, written):
			r.runOne(ctx, written, s)
		}
	}
}

// stopAtUnconfirmed keeps a statement that counts as submitted from being passed over, unless it has been seen to end well.
func (r *run) stopAtUnconfirmed(file []*pending.Statement) {
	for _, written := range file {
		at := slices.IndexFunc(r.rows[written], func(s *reports.Statement) bool { return s.Outcome != reports.Done && s.Outcome != reports.AlreadyDone })
		if at >= 0 && written.Recorded() && written.Submitted() {
			r.settle(r.rows[written][at], runner.Result{Outcome: reports.Unknown, Run: &reports.Run{Message: "the journal has it as submitted, but it was not seen to end"}})
			return
		}
	}
}

// enter gives the runner the session that a file starts with. A console has only one.
func (r *run) enter(ctx context.Context) error {
	if r.console != nil && r.console.session != nil {
		return nil
	}
	err := r.runner.Reset(ctx, r.options.Database, r.options.Settings)
	if err == nil && r.console != nil {
		session := schema.NewSession(r.work.Options.Start.Database, r.options.Settings)
		r.console.session = &session
	}
	return err
}

// runBatch reports whether it has run the statement, together with some of those after it.
// Another tool's table needs its rows between the files, and a console its output between the statements.
func (r *run) runBatch(ctx context.Context, first *pending.Statement) bool {
	var steps []*estimator.Step
	var tasks []runner.Task
	next := r.work.Statements[first.Index:]
	for _, written := range next[:min(len(next), runner.MaxBatch)] {
		step := r.rows[written][0].Step
		if r.work.Recorder != nil || r.console != nil || written.Submitted() || !runner.Batches(steps, step) {
			break
		}
		steps, tasks = append(steps, step), append(tasks, r.task(written, step))
	}
	results := r.runner.RunBatch(ctx, tasks)
	for i, result := range slices.Backward(results) { // the first that went wrong stops the run
		r.settle(r.rows[next[i]][0], result)
	}
	return results != nil
}

func (r *run) runOne(ctx context.Context, written *pending.Statement, s *reports.Statement) {
	if ctx.Err() != nil {
		r.stop(s, context.Cause(ctx))
		return
	}
	t, st := r.task(written, s.Step), s.Step.Statement
	r.secrets.running = s.Step
	r.noteExpiries(ctx, t)
	r.around(s, func() {
		switch {
		case !written.Recorded():
			if r.settle(s, r.runner.Keep(ctx, t)) {
				r.console.remember(st)
			}
		case r.hooks.Pass != nil && Passes(st):
			r.settle(s, r.runner.Pass(ctx, t, func(session *cluster.Session) error { return r.hooks.Pass(ctx, session, s.Step) }))
		default:
			r.settle(s, r.runner.Run(ctx, t))
		}
	})
}

func (r *run) around(s *reports.Statement, work func()) {
	if r.hooks.Before != nil {
		r.hooks.Before(s)
	}
	work()
	if r.hooks.After != nil {
		r.hooks.After(s)
	}
}

// settle notes a statement's end, and reports whether the run goes on.
func (r *run) settle(s *reports.Statement, result runner.Result) bool {
	r.secrets.running = nil
	s.Outcome, s.Run, r.sent = result.Outcome, r.secrets.hideRun(s.Step, result.Run), r.sent || result.Sent
	if result.Queue != nil {
		r.report.Queue = result.Queue
	}
	if s.Outcome != reports.Done && s.Outcome != reports.AlreadyDone {
		r.stopper = s
	}
	return r.stopper == nil
}

// stop ends the run before a statement.
func (r *run) stop(s *reports.Statement, err error) {
	r.settle(s, runner.Result{Outcome: reports.NotSubmitted, Run: &reports.Run{Message: err.Error(), Code: cluster.Code(err)}})
}

// task is what the runner needs of a statement, or of one of its steps.
func (r *run) task(written *pending.Statement, step *estimator.Step) runner.Task {
	t := runner.Task{Step: step, Queue: queueStatement(step), Key: written.Key, Digest: written.Digest, Line: written.Line(), Among: written.Among(), Place: written.Place()}
	t.Key.Step, t.Label = step.Name, fmt.Sprintf("[%d/%d] %s", written.Index+1, len(r.work.Statements), t.Place)
	t.Copy, t.AcceptsLoss = r.copyOf(step)
	t.Edited = written.Attempt(step.Name).State == ""
	if steps := r.rows[written]; step.Replaces != nil {
		t.Label += fmt.Sprintf(" step %d/%d", slices.IndexFunc(steps, func(s *reports.Statement) bool { return s.Step == step })+1, len(steps))
	}
	t.Label += ": " + plain.Shorten((&reports.Statement{Step: step}).SQL(), 90)
	return t
}
