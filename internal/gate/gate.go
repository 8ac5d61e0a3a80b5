// Package gate is the pipeline behind lint, plan, apply and client:
//
//	load -> pending -> schema -> split -> size -> rehearse -> rules -> queue -> run
//
// Each command stops at its own point. Start reading at [pipeline].
package gate

import (
	"context"
	"fmt"

	"ddlgate/internal/input"
	"ddlgate/internal/inspect"
	"ddlgate/internal/pending"
	"ddlgate/internal/runner"
	"ddlgate/internal/split"
	"ddlgate/parser"
	"ddlgate/rules"
)

// Lint judges the files by their text and the schema that their history gives.
func Lint(ctx context.Context, o *Options) (Result, error) { return pipeline(ctx, command{options: o}) }

// Plan judges what is pending against a live server. It only reads.
func Plan(ctx context.Context, o *Options, live *Live) (Result, error) {
	return pipeline(ctx, command{options: o, live: live})
}

// Status says how far each file is applied. It only reads.
func Status(ctx context.Context, o *Options, live *Live) (Result, error) {
	return pipeline(ctx, command{options: o, live: live, status: true})
}

// Apply judges what is pending and, if all of it is approved, runs each statement to its end.
// An error means that nothing was submitted. End ctx, with a cause, to stop the waiting.
func Apply(ctx context.Context, o *Options, live *Live, x *Execution) (Result, error) {
	return pipeline(ctx, command{options: o, live: live, execution: x})
}

// command is what was asked for. lint has only options, plan also live, apply also execution, and client also a console.
type command struct {
	options   *Options
	live      *Live
	execution *Execution
	console   *Console
	status    bool
	// comparison is set for drift.
	comparison *Comparison
	// secrets is known once the input is loaded.
	secrets *secrets
}

func pipeline(ctx context.Context, c command) (_ Result, err error) {
	// Load. It comes first, so that a mistake in the input needs no server.
	folders, err := input.Load(ctx, c.options, c.live == nil)
	if err != nil {
		return Result{}, err
	}
	c.secrets = secretsOf(folders)
	c.execution = c.secrets.hideEvents(c.execution)
	defer func() { err = c.secrets.Error(err) }()
	if c.live == nil {
		return lint(ctx, c.options, folders) // lint stops here
	}

	conn, hangUp, err := c.connect(ctx)
	if err != nil {
		return Result{}, err
	}
	defer hangUp()
	if c.execution != nil {
		conn.client.PreferDirect()
	}

	// Pending: what no tool's table, baseline or journal has as applied.
	work, err := findPending(ctx, c, conn.client, folders)
	if err != nil {
		return Result{}, err
	}
	defer work.Journal.Close()
	defer work.Recorder.Close()
	if c.execution == nil && c.comparison == nil {
		noteReach(ctx, conn, work)
	}
	if c.status {
		return status(ctx, c, conn.client, work), nil // status stops here
	}
	if c.comparison != nil {
		return compare(ctx, c, conn, work) // so does drift
	}

	// What an earlier run left under way ends first. The rest is judged on the schema that it leaves.
	var r *run
	if c.execution != nil {
		defer c.execution.Events.Emit(runner.Event{Kind: runner.Idle})
		r = newRun(c, conn, work)
		if err := r.resume(ctx); err != nil {
			return r.abandon(ctx, err)
		}
		if r.report.Unjudged = r.stopper != nil; r.report.Unjudged || !r.needsJudging() {
			return r.execute(ctx), nil
		}
	}

	// Schema, split, size, rehearse, rules and queue.
	result, err := judge(ctx, c, conn, work)
	if c.execution == nil {
		return result, err // plan stops here
	}

	// Run.
	c.execution.Events.Emit(runner.Event{Kind: runner.Idle})
	if ctx.Err() != nil && result.Exit != Blocked {
		err = fmt.Errorf("%w before anything was submitted", context.Cause(ctx))
	}
	if err == nil {
		result.Exit, err = r.accept(ctx, result)
	}
	switch {
	case err != nil:
		return r.abandon(ctx, err)
	case result.Exit != Approved:
		return r.finish(ctx, result.Exit), nil
	}
	return r.execute(ctx), nil
}

// judge gives the verdict on what has yet to be submitted. The report lists that in the order in which it is to run.
func judge(ctx context.Context, c command, conn *connection, work *pending.Work) (Result, error) {
	rest, err := work.Rest()
	if err != nil {
		return Result{}, err
	}
	own := work.InFlight()
	var asked *question
	defer func() { asked.cancel() }()
	for again := false; ; again = true {
		// Schema.
		view, err := inspect.Schema(ctx, conn.client, rest)
		if err != nil {
			return Result{}, err
		}

		if !again {
			// The schema tells which logs the statements enter. Those are read while the next stages run.
			asked = askQueue(ctx, c, conn.queue, view.Steps, own)
		}

		// Split.
		steps, err := split.Plan(ctx, conn.client, view, work, c.live.ByPartition)
		if err != nil {
			return Result{}, err
		}
		view.Replace(steps)

		overtaken, err := checkEachHost(ctx, c, conn, view.Steps)
		if err != nil {
			return Result{}, err
		}

		// Size. Meanwhile each host's parser and lists are asked about the statements.
		awaitHosts := view.Ask(ctx)
		sizing := inspect.Sizing{Probes: c.live.Probes, Own: own.Mutations, Forced: c.live.Queue.Force != ""}
		if err := view.Size(ctx, sizing); err != nil {
			return Result{}, err
		}

		awaitHosts()

		// Rehearse.
		if err := rehearsePending(ctx, c.options, conn.client, view); err != nil {
			return Result{}, err
		}

		// Rules.
		var written map[*parser.Statement][]rules.Finding
		if len(steps) > 0 {
			if written, err = judgeAsWritten(ctx, c, conn, work, view); err != nil {
				return Result{}, err
			}
		}
		result := checkRules(c, &conn.client.Server, work, view, written)

		// Queue.
		verdict, waited, err := asked.verdict()
		if err != nil {
			return Result{}, err
		}
		if waited && !again {
			continue // what ran in the meantime may have changed anything
		}
		noticeMissingQueue(view, verdict.Queue, conn.client.Self())
		if c.execution == nil {
			noticeApplied(work, view)
			result.Report.Pending, result.unfinished = withOwedFiles(work, pendingFiles(rest)), firstUnfinished(work)
		}
		result.conclude(verdict, work.Notes, view.Notes)
		if overtaken != nil && (c.execution == nil || c.live.Wait == 0) {
			result.Exit, result.Report.Verdict = Blocked, "refused: "+overtaken.Error()
		}
		return result, nil
	}
}
