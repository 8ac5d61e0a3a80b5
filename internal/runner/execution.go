package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/internal/journal"
	"ddlgate/internal/queue"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/rules"
)

// execution is one statement on its way from the journal's first record of it to its last.
type execution struct {
	*Runner
	Task
	st      *parser.Statement
	form    *form
	attempt journal.Attempt

	// deliveries are the ways that the server may choose, the direct one last. delivery is
	// the one that it did choose, or until that is known, the first.
	deliveries []delivery
	delivery   delivery
	// entries are the statement's, where this run has found them.
	entries []queue.Entry
	// origin is set where the statement went to another server than the address leads to.
	origin *cluster.Host
	// table is where the target keeps its parts, once that has been looked up.
	table *storage
	// unaltered is what the hosts had before this run sent the statement, where a refresh may undo it.
	unaltered []cluster.Catalogue
	// shared stands for the first look at the effect, and took is the time until the hosts reported, in a batch.
	shared *shared
	took   time.Duration

	// resumed says that an earlier run submitted it, and sent that this one did.
	resumed, sent bool
	// resolved says that the operator's word has been used.
	resolved bool
	// noRetry says that a second run would mend nothing, or make it worse.
	noRetry bool
	// answer is the server's error in reply to the submission.
	answer error
	// waiting says what the statement was last seen to wait for.
	waiting string
	run     reports.Run
	verdict *reports.Queue
}

func (r *Runner) execution(t Task) *execution {
	return &execution{Runner: r, Task: t, st: t.Step.Statement, attempt: r.journal.Attempt(t.Key)}
}

// errNotRun says that no server has the statement, and that it may be submitted.
var errNotRun = errors.New("the statement did not reach the server")

// follow is the state machine. It takes the statement from the state that it is in to its end.
func (e *execution) follow(ctx context.Context) (err error) {
	for err == nil {
		switch e.attempt.State {
		case journal.Submitted:
			err = e.recover(ctx)
		case journal.Queued, journal.Stuck:
			err = e.awaitEntries(ctx)
		case journal.Ran, journal.Failing, journal.Killed:
			err = e.awaitEffect(ctx)
		case journal.Failed:
			err = e.reconsider(ctx)
		case journal.ByHost:
			err = e.goByHost(ctx)
		case journal.Done:
			return e.confirmOwed(ctx)
		default:
			return errNotRun
		}
	}
	return err
}

// resume takes the operator's word only where the servers give none, so that a flag left in a script repeats nothing.
func (e *execution) resume(ctx context.Context) error {
	if e.attempt.Groups != nil {
		e.attempt.State = journal.ByHost
		return e.follow(ctx)
	}
	// The word would go to another statement than it is meant for, or to steps that never ran.
	done := e.Options.Resolve == ResolveDone && !e.Shifted && !e.editedStep()
	if done && e.attempt.State.Troubled() {
		return e.resolve(ctx)
	}
	err := e.findOutcome(ctx)
	h, _ := errors.AsType[*halt](err)
	doubtful := h != nil && h.outcome == reports.Unknown || e.attempt.State == journal.Failed && done
	if e.attempt.State == journal.Done {
		// Only a host that was left out is in doubt, so the others must not get it again.
		doubtful = h != nil && h.outcome != reports.NotSubmitted && done
	}
	if retry := e.Options.Resolve == ResolveRetry && !e.noRetry; !done && !retry || !doubtful || ctx.Err() != nil {
		return err
	}
	return e.resolve(ctx)
}

// editedStep reports whether the task is a step of an earlier text of its statement.
func (e *execution) editedStep() bool { return e.Edited && e.Key.Step != "" && !e.onOneHost() }

func (e *execution) onOneHost() bool { return strings.Contains(e.Key.Step, "@") }

func (e *execution) resolve(ctx context.Context) error {
	earlier := e.attempt
	if e.Options.Resolve == ResolveDone {
		if h := e.checkWord(ctx); h != nil {
			return h
		}
	} else if err := e.checkUnfilled(ctx); err != nil {
		return err
	}
	e.attempt, e.resolved = e.newAttempt(earlier.State), true
	e.attempt.Resolved = true
	if e.Options.Resolve == ResolveDone {
		return e.record(journal.Done)
	}
	if !e.Edited {
		e.attempt.Succeeded, e.attempt.Mutates, e.attempt.Marks, e.attempt.Unaltered = earlier.Succeeded, earlier.Mutates, earlier.Marks, earlier.Unaltered
		e.attempt.Partial = earlier.Unaltered != journal.Shape{}
	}
	return cmp.Or(e.record(journal.NotRun), errNotRun)
}

func (e *execution) findOutcome(ctx context.Context) error {
	if e.Edited {
		// The text that ran is gone, so the journal's word on it is all that there is.
		if e.attempt.Unaltered != (journal.Shape{}) {
			if err := e.checkUnaltered(ctx); err != nil {
				return err
			}
		}
		if e.attempt.MayHaveWritten() {
			return e.doubtPartial("an earlier version of the statement")
		}
		return errNotRun
	}
	if err := e.retry(ctx, func() error { return cmp.Or(e.findDeliveries(ctx), e.findOrigin(ctx)) }); err != nil {
		return err
	}
	if e.attempt.State.InFlight() {
		e.note("an earlier run submitted it; looking for it")
	}
	before := e.attempt.State
	err := e.follow(ctx)
	if before != journal.Failed && e.attempt.State == journal.Failed && ctx.Err() == nil {
		// The failure is an earlier run's, so this one may try again.
		return e.follow(ctx)
	}
	return err
}

// harmless reports whether a second run of the statement, straight after the first, is safe.
func (e *execution) harmless() bool {
	return classify.SafeToRepeat(e.st, e.Step.Table) >= classify.AtOnce
}

// record makes a state last. Whatever follows from it comes after.
func (e *execution) record(state journal.State) error { return e.recordAll([]*execution{e}, state) }

func (r *Runner) recordAll(all []*execution, state journal.State) error {
	var attempts []journal.Attempt
	for _, e := range all {
		a := e.attempt
		if a.State = state; state == journal.Done {
			a = a.Finished()
		}
		attempts = append(attempts, a)
	}
	if attempts == nil {
		return nil
	}
	if err := r.journal.Record(attempts...); err != nil {
		return final{err}
	}
	for i, e := range all {
		if state != e.attempt.State {
			r.Options.Events.Emit(Event{Kind: Reached, State: state})
			e.waiting = ""
		}
		e.attempt = attempts[i]
	}
	return nil
}

// halt is an end other than success.
type halt struct {
	outcome reports.Outcome
	code    int
	message string
	advice  []rules.Advice
}

func (h *halt) Error() string { return h.message }

// stop records the state in which a statement has halted, and returns the halt.
func (e *execution) stop(state journal.State, h *halt) error {
	if h.code != 0 {
		e.attempt.Code = h.code
	}
	if err := e.record(state); err != nil {
		return err
	}
	return h
}

// refusal makes a failure of the server's error, and leaves any other as it is.
func refusal(err error) error {
	if cluster.Code(err) == 0 {
		return err
	}
	return &halt{outcome: reports.Failed, code: cluster.Code(err), message: messageOf(err)}
}

// messageOf leaves out the host and the code of a server's refusal, which are reported apart.
func messageOf(err error) string {
	if e, ok := errors.AsType[*cluster.Error](err); ok && e.Code != 0 {
		return strings.TrimSuffix(e.Message+"; "+e.Hint, "; ")
	}
	return err.Error()
}

// doubt is the end of a statement whose outcome cannot be established.
func (e *execution) doubt(format string, args ...any) *halt {
	advice := "Check on the servers whether the statement ran."
	if writesInSteps(e.st) || e.st.Kind == parser.AlterTable && !e.harmless() && e.Step.Effect.Mutation {
		advice = "Check on the servers whether the statement ran to its end. " + leftBehind(e.st) + " Undo that before it runs again."
	}
	if e.st.Kind == parser.Insert && e.st.Function != nil && e.attempt.QueryID != "" {
		advice += " Other shards may still be at work on it: first look for the initial_query_id " + e.queryID() + " in their system.processes."
	}
	if e.journal.Lasts() {
		advice += " Then run the same command with --resolve done if all of it ran, or with --resolve retry to submit all of it again."
	}
	return &halt{outcome: reports.Unknown, message: fmt.Sprintf(format, args...), advice: []rules.Advice{{Text: advice}}}
}

func (e *execution) end(ctx context.Context, err error) Result {
	result := e.result(ctx, err)
	e.Options.Events.Emit(Event{Kind: Ended, Outcome: result.Outcome})
	return result
}

func (e *execution) result(ctx context.Context, err error) Result {
	e.run.Entries = e.attempt.Entries
	result := Result{Outcome: reports.Done, Run: &e.run, Sent: e.sent, Resolved: e.resolved, Queue: e.verdict}
	if err == nil {
		if e.resumed && !e.sent {
			result.Outcome = reports.AlreadyDone
		}
		return result
	}
	if f, ok := errors.AsType[final](err); ok {
		err = f.error
	}
	h, ok := errors.AsType[*halt](err)
	if !ok {
		h = e.interrupted(ctx, err)
	}
	result.Outcome, e.run.Code, e.run.Message, e.run.Advice = h.outcome, h.code, h.message, h.advice
	if h.outcome == reports.Unknown && e.attempt.Mutates && !e.harmless() && e.attempt.Log != "" {
		e.run.Advice = append(e.run.Advice, rules.Advice{Text: "In a Replicated database, a mutation that you run by hand on one host reaches every shard. So give it a WHERE that leaves out the rows which have the change."})
	}
	if h.outcome == reports.Unknown && e.Key.Step != "" && e.attempt.Groups == nil && !e.editedStep() {
		part := map[bool]string{true: "this host and its replicas", false: "this step"}[e.onOneHost()]
		e.run.Advice = append(e.run.Advice, rules.Advice{Text: "All of that concerns " + part + " alone. What is done already does not run again, so do not undo it."})
	}
	if result.Outcome == reports.Running && e.attempt.State == journal.Queued && result.Queue == nil {
		var own queue.Own
		for _, name := range e.attempt.Entries {
			own.Entries = append(own.Entries, queue.OwnEntry{Database: e.attempt.Log, Name: name})
		}
		result.Queue = e.blockage(ctx, queue.Request{Own: own})
	}
	return result
}

// interrupted says what a statement is left doing when the run cannot go on watching.
func (e *execution) interrupted(ctx context.Context, err error) *halt {
	why := err.Error()
	if ctx.Err() != nil {
		why = context.Cause(ctx).Error()
	}
	advice := []rules.Advice{{Text: "Run the same command again: it takes the statement up where it is, and does not submit it twice."}}
	if !e.journal.Lasts() {
		advice[0].Text = "Follow it with `ddlgate queue` while it is in the DDL queue, and then in system.mutations and system.replication_queue. " +
			"Once it has ended, the same command would run it again."
		if e.Step.Replaces != nil {
			advice[0].Text += " That holds for the steps that are done too."
		}
	}
	switch e.attempt.State {
	case journal.Submitted:
		h := &halt{outcome: reports.Unknown, message: why + "; the statement was sent, and no answer came", advice: advice}
		// The server does not answer while it waits for a mutation that fails.
		look, cancel := context.WithTimeout(context.WithoutCancel(ctx), answerGrace)
		defer cancel()
		if found := e.anyFailure(look); found != nil {
			h.message += "; " + found.String()
		}
		return h
	case journal.Queued, journal.Stuck, journal.Ran, journal.Failing, journal.Killed, journal.ByHost, journal.Done:
		if e.waiting != "" {
			why += "; it goes on, " + e.waiting
		}
		return &halt{outcome: reports.Running, message: why, advice: advice}
	}
	if e.waiting != "" {
		why += "; it was " + e.waiting
	}
	return &halt{outcome: reports.NotSubmitted, message: why}
}

// blockage returns the queue's verdict if it says why an entry takes long.
func (e *execution) blockage(ctx context.Context, request queue.Request) *reports.Queue {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	request.Statements = []queue.Statement{e.Queue}
	if q := e.queue.Check(ctx, request).Queue; q.State == reports.QueueBlocked {
		return q
	}
	return nil
}

func (e *execution) note(format string, args ...any) {
	e.Options.Events.Emit(Event{Kind: Noted, Text: fmt.Sprintf(format, args...)})
}

// wait says what the statement waits for.
func (e *execution) wait(done, total int64, format string, args ...any) {
	e.waiting = fmt.Sprintf(format, args...)
	e.Options.Events.Emit(Event{Kind: Waiting, Text: e.waiting, Done: done, Total: total})
}

// some lists the first few.
func some(items []string) string {
	const most = 3
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most-1], ", "), len(items)-most+1)
}
