package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"ddlgate/internal/cluster"
	"ddlgate/internal/journal"
	"ddlgate/internal/queue"
	"ddlgate/reports"
)

const (
	// tagPrefix starts the query id and the log_comment of every submission.
	tagPrefix = "ddlgate-"
	// witnessSuffix ends the query id of the SET that goes just before a submission.
	witnessSuffix = "-set"
	// answerGrace is how long an interrupted run still waits for the answer to a submission.
	answerGrace = 2 * time.Second
)

// submit checks the queue, and sends the statement. With no error, the attempt's state says what is known.
func (e *execution) submit(ctx context.Context) error {
	if err := e.awaitSources(ctx); err != nil {
		return err
	}
	adopted, waited, err := e.awaitTurn(ctx)
	if waited && !adopted && err == nil {
		err = e.awaitSources(ctx) // a replica may have fallen behind meanwhile
	}
	if adopted || err != nil {
		return err
	}
	if err := e.checkAttachments(ctx); err != nil {
		return err
	}
	if err := e.evadeRefresh(ctx); err != nil {
		return err
	}
	before := e.attempt
	err = e.read(ctx, func() error { return e.prepare(ctx, before) })
	if err == nil && e.verdict != nil {
		err = e.journal.Forced(e.Key, e.verdict.Forced)
	}
	if err = cmp.Or(err, context.Cause(ctx)); err == nil {
		e.attempt.Sent = e.sendTime()
		err = e.record(journal.Submitted)
	}
	if err != nil {
		e.attempt = before
		return err
	}
	patient, cancel := outlast(ctx)
	defer cancel()
	return e.answered(ctx, patient, e.send(patient))
}

func (r *Runner) sendTime() time.Time { return r.client.Server.Now().UTC().Truncate(time.Millisecond) }

// outlast returns a context that ends a moment after ctx. An answer that is moments
// away is worth more than a prompt exit: without it the outcome is in doubt.
func outlast(ctx context.Context) (context.Context, context.CancelFunc) {
	patient, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(answerGrace, cancel) })
	return patient, func() { stop(); cancel() }
}

// answered records what the server's answer to a submission shows.
func (e *execution) answered(ctx, patient context.Context, err error) error {
	if errors.Is(err, cluster.ErrNotSent) {
		return e.record(journal.NotRun)
	}
	e.sent, e.answer = true, nil
	switch code := cluster.Code(err); {
	case err == nil:
		return e.accepted(patient)
	case cluster.Interrupted(code), code == cluster.CodeTimeout && !e.attempt.Local:
		e.answer = err
		e.note("the server answered with code %d; looking for the statement", code)
	case code != 0:
		e.answer = err
		return e.refused(patient)
	case ctx.Err() != nil:
		return context.Cause(ctx)
	default:
		e.note("no answer (%v); looking for the statement", err)
	}
	return nil
}

// awaitTurn waits until the queue is clear. If what keeps it busy is this same statement, that is adopted.
func (e *execution) awaitTurn(ctx context.Context) (adopted, waited bool, err error) {
	if e.verdict = nil; e.Queue == (queue.Statement{}) {
		return false, false, nil
	}
	// The run was approved a moment ago, so a hiccup is given time to pass.
	const hiccup = 3 * time.Second
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	patience := queue.Patience{Limit: max(e.Options.Wait, hiccup), Busy: true, Progress: func(v queue.Verdict) {
		e.verdict, waited = v.Queue, true
		e.Options.Events.Queue(v)
		if adopted = e.adoptQueued(ctx); adopted {
			stop()
		}
	}}
	forced := false
	verdict, err := queue.Wait(waiting, patience, func(ctx context.Context) queue.Verdict {
		v := e.queue.Check(ctx, queue.Request{Statements: []queue.Statement{e.Queue}, Recheck: true})
		if forced = v.Queue.Forced != "" && e.Options.Wait == 0; forced {
			stop()
		}
		return v
	})
	e.verdict = nil
	switch {
	case adopted:
		return true, waited, e.record(journal.Queued)
	case ctx.Err() != nil:
		e.verdict = verdict.Queue
		return false, waited, context.Cause(ctx)
	case err != nil && !forced:
		return false, waited, err
	case verdict.Refuses():
		e.verdict = verdict.Queue
		return false, waited, &halt{outcome: reports.NotSubmitted, message: fmt.Sprintf("the DDL queue is now %s", verdict.Queue.State)}
	case verdict.Queue.Forced != "":
		e.verdict = verdict.Queue
	}
	return false, waited, nil
}

// prepare makes the attempt and the session ready for the statement.
func (e *execution) prepare(ctx context.Context, before journal.Attempt) error {
	if err := e.describe(ctx, before); err != nil {
		return err
	}
	if err := e.configure(ctx); err != nil {
		return err
	}
	if e.session.Server().ID != e.attempt.Server {
		return errors.New("the session has moved to another server")
	}
	if e.journal.Lasts() {
		return e.session.checkTemporaries(e.st)
	}
	return nil
}

// describe opens the session, and notes all that is needed to find the statement again and to tell its effect.
func (e *execution) describe(ctx context.Context, before journal.Attempt) error {
	e.attempt, e.entries, e.shared, e.run = e.newAttempt(before.State), nil, nil, reports.Run{}
	if err := e.findDeliveries(ctx); err != nil {
		return err
	}
	a := &e.attempt
	a.QueryID = tagPrefix + strings.ToLower(rand.Text())
	if !e.Edited {
		a.Succeeded = before.Succeeded
	}
	if err := e.openSession(ctx); err != nil {
		return err
	}
	if len(e.logs()) == 0 {
		e.chooseDirect()
	}
	if a.Local {
		e.session.pin()
	}
	for _, d := range e.logs() {
		position, err := d.log().Seen(ctx)
		if err != nil {
			return err
		}
		if a.Positions == nil {
			a.Positions, a.Initiator = map[string]int64{}, cmp.Or(e.session.Server().Initiator, e.initiators[a.Server])
		}
		a.Positions[d.log().Database] = position
	}
	if err := cmp.Or(e.noteDefinitions(ctx), e.noteMutations(ctx, func(cluster.Mutation) bool { return true })); err != nil {
		return err
	}
	if before.Mutates && !e.Edited && !slices.ContainsFunc(e.st.Commands, changesRows) {
		// An ALTER that changes nothing the second time still owes the mutation of the first.
		a.Mutates, a.Marks = true, before.Marks
	}
	return e.noteUnaltered(ctx, before)
}

// configure has the server answer at once where an entry can be followed, and else only when the work is done.
// It uses SET, which every release takes over both protocols, and leaves the user's text alone.
func (e *execution) configure(ctx context.Context) error {
	settings := map[string]string{}
	set := func(name, value string) {
		if _, known := e.client.Server.Setting(name); known && e.setting(name) != value {
			settings[name] = value
		}
	}
	switch blind := e.deliveries[len(e.deliveries)-1].hosts()[0].Cluster != ""; {
	case blind, e.verdict != nil && len(e.logs()) == 0:
		set("distributed_ddl_task_timeout", "-1")
		set("distributed_ddl_output_mode", "throw")
	case len(e.logs()) > 0:
		set("distributed_ddl_task_timeout", "0")
	}
	for name, value := range e.insertSettings() {
		set(name, value)
	}
	if e.setting("log_comment") == "" {
		set("log_comment", strings.TrimSpace(e.attempt.QueryID+" "+e.publicDigest()))
	}
	err := e.override(ctx, e.attempt.QueryID+witnessSuffix, settings, e.journal.SendWithin())
	if cluster.Code(err) != 0 {
		// The user's profile forbids them. The answer then takes longer, and the entry is known by its content.
		err = e.override(ctx, "", nil, 0)
	}
	if cluster.Code(err) != 0 {
		return refusal(err)
	}
	return err
}

// publicDigest lets a run with no journal know the statement in the queue. A digest that leaves something out would not do.
func (e *execution) publicDigest() string {
	if journal.HasSecret(e.Step.File, e.st) || len(e.Options.Parameters) > 0 {
		return ""
	}
	return journal.Digest(e.Step.File, e.st, e.Step.Session.Database)
}

func (e *execution) queryID() string { return cmp.Or(e.Options.QueryID, e.attempt.QueryID) }

// send shows progress while it waits for the answer, which is long in coming where the server does the work first.
func (e *execution) send(ctx context.Context) error {
	answer := make(chan error, 1)
	go func() {
		answer <- e.session.Send(ctx, cluster.Call{SQL: e.st.SQL, QueryID: e.queryID(), Parameters: e.Options.Parameters})
	}()
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for {
		select {
		case err := <-answer:
			return err
		case <-tick.C:
			e.wait(0, 0, "running on %s", e.client.Options().Address())
		}
	}
}

// accepted finds the log that the server chose for a statement that it has taken.
func (e *execution) accepted(ctx context.Context) error {
	// A Keeper that is read directly may lag behind the one that the server wrote to.
	const lag = 5 * time.Second
	began := time.Now()
	var found trace
	err := e.poll(ctx, func() (_ bool, err error) {
		found, err = e.findEntries(ctx)
		return len(found.entries) > len(e.st.Others) || time.Since(began) > lag || e.mayMakeNoEntry(), err
	})
	switch {
	case err != nil:
		return err
	case len(found.entries) > 0:
		if len(found.entries) == 1 {
			e.initiators[e.attempt.Server] = found.entries[0].Initiator
		}
		e.chooseLog(found.in, found.entries)
		return e.record(journal.Queued)
	case e.mayMakeNoEntry():
		e.chooseDirect()
		return e.record(journal.Ran)
	}
	return e.doubt("the server accepted the statement, but no log has an entry for it; check --ddl-path")
}

// refused decides what the server's error means: it may be a host's, or only end a wait.
func (e *execution) refused(ctx context.Context) error {
	code := cluster.Code(e.answer)
	var found trace
	if err := e.read(ctx, func() (err error) { found, err = e.findEntries(ctx); return err }); err != nil {
		return err
	}
	taken := false
	if len(found.entries) > 0 {
		if err := e.read(ctx, func() (err error) { taken, err = found.in.taken(ctx, found.entries[0]); return err }); err != nil {
			return err
		}
	}
	if taken && len(found.entries) > len(e.st.Others) && found.sure {
		// The statement's own SETTINGS have made the server wait, and pass on a host's error.
		e.chooseLog(found.in, found.entries)
		return e.record(journal.Queued)
	}
	if e.attempt.Local && len(e.client.Options().SkipHosts) > 0 && cluster.OnlyInactive(code, e.answer.Error()) {
		return e.record(journal.Ran)
	}
	if e.attempt.Marks != nil && (code == cluster.CodeUnfinished || code == cluster.CodeTimeout) {
		// The server waited for the mutation, and gave up. The mutation goes on, or has been killed.
		view, err := e.findMutations(ctx)
		if err != nil {
			return err
		}
		if view.anywhere() || code == cluster.CodeUnfinished && e.attempt.Mutates {
			return e.record(journal.Ran)
		}
		taken = true
	}
	e.attempt.Partial = taken || cluster.FromHost(e.answer.Error()) || e.st.Cluster == "" && e.mayHaveWritten(ctx, code)
	return e.fail(&halt{code: code, message: messageOf(e.answer)})
}
