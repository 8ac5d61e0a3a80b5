package gate

import (
	"context"
	"fmt"

	"ddlgate/internal/journal"
	"ddlgate/internal/runner"
	"ddlgate/parser"
	"ddlgate/reports"
)

// resume refuses what must not run whatever the rules say, and then sees to its end whatever is under way already.
func (r *run) resume(ctx context.Context) error {
	if err := r.refuseUnrunnable(); err != nil {
		return err
	}
	if !r.needsJudging() {
		return nil
	}
	if err := r.adopt(ctx); err != nil {
		return err
	}
	for _, written := range r.work.Statements {
		var tasks []runner.Task
		var rows []*reports.Statement
		for _, a := range written.Edited() {
			t := r.task(written, written.Step)
			t.Key, t.Edited, t.Shifted = a.Key, true, written.Shifted(a)
			tasks, rows = append(tasks, t), append(rows, r.rows[written][0])
		}
		for _, s := range r.rows[written] {
			if r.runner.NeedsResume(written.Attempt(s.Step.Name)) {
				tasks, rows = append(tasks, r.task(written, s.Step)), append(rows, s)
			}
		}
		for i, t := range tasks {
			r.secrets.running = rows[i].Step
			result := r.runner.Resume(ctx, t)
			if result.Resolved {
				r.resolved = append(r.resolved, t.Step.Target)
				r.notes.Notice("%s was settled by --resolve %s", t.Place, r.hooks.Resolve)
			}
			if !result.Clears() && !r.settle(rows[i], result) {
				return nil
			}
		}
		if err := closeSteps(written); err != nil {
			return err
		}
	}
	r.stopAtDamage(ctx)
	for _, m := range r.work.Migrations {
		if err := m.ReopenChecks(); err != nil {
			return err
		}
	}
	if r.hooks.Resolve != "" && r.resolved == nil && !r.work.Abandoned() {
		r.notes.Notice("--resolve was not needed: no statement is in doubt")
	}
	return checkReach(ctx, r.client, r.runner, r.work, &r.notes)
}

// adopt looks on the servers for statements that the journal lacks, unless that has one open itself.
func (r *run) adopt(ctx context.Context) error {
	var unknown []runner.Task
	for _, written := range r.work.Statements {
		// An INSERT that only passes through still counts: what follows it must see its rows.
		switch st, state := written.Step.Statement, written.Attempt("").State; {
		case state == journal.Done:
		case state != "", written.Step.Session.EachHost != "":
			return nil
		case written.Recorded() && len(written.Step.File.Unfilled) == 0 && (r.hooks.Pass == nil || !Passes(st) || st.Kind == parser.Insert):
			unknown = append(unknown, r.task(written, written.Step))
		}
	}
	return r.runner.Adopt(ctx, unknown)
}

// refuseUnrunnable names a statement on which the server would wait for ever.
func (r *run) refuseUnrunnable() error {
	for _, written := range r.work.Statements {
		st := written.Step.Statement
		if st.Kind != parser.Insert || r.hooks.Pass != nil && Passes(st) || written.Submitted() {
			continue
		}
		if st.Rows != nil && (!st.Rows.Inline || st.Rows.Infile || st.Query != nil) {
			return fmt.Errorf("%s: this INSERT takes its rows from a client's input or files; write them into the statement, or load them with clickhouse-client", written.Place())
		}
		if sent, err := r.client.Sendable(st.SQL); err != nil {
			return fmt.Errorf("%s: %w", written.Place(), err)
		} else if sent != st.SQL {
			r.notes.Notice("this release takes no rows in the text of an INSERT, so VALUES is sent as a SELECT of the same rows")
		}
	}
	return nil
}
