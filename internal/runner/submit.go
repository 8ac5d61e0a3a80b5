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
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/rules"
)

const (
	// tagPrefix starts the query id and the log_comment of every submission.
	tagPrefix = "ddlgate-"
	// witnessSuffix ends the query id of the SET that goes just before a submission.
	witnessSuffix = "-set"
	// lastWords is how long an interrupted run still waits for the answer to a submission.
	lastWords = 2 * time.Second
)

// submit checks the queue, and sends the statement. With no error, the attempt's state says what is known.
func (f *flight) submit(ctx context.Context) error {
	if adopted, err := f.awaitTurn(ctx); adopted || err != nil {
		return err
	}
	before := f.attempt
	if err := f.poll(ctx, func() (bool, error) { return true, f.prepare(ctx, before) }); err != nil {
		f.attempt = before
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if f.verdict != nil {
		if err := f.journal.Forced(f.Key, f.safe(f.verdict.Forced)); err != nil {
			return err
		}
	}
	f.attempt.Sent = f.client.Server.Now().UTC().Truncate(time.Millisecond)
	if err := f.record(journal.Submitted); err != nil {
		return err
	}

	// An answer that is moments away is worth more than a prompt exit: without it the outcome is in doubt.
	patient, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastWords, cancel) })()
	err := f.send(patient)
	if errors.Is(err, cluster.ErrNotSent) {
		return f.record(journal.NotRun)
	}
	f.sent, f.refused = true, nil
	switch {
	case err == nil:
		return f.accepted(patient)
	case cluster.Code(err) != 0:
		f.refused = err
		return f.weighRefusal(patient)
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	f.note("no answer (%v); looking for the statement", err)
	return nil
}

// awaitTurn waits until the queue is clear. If what keeps it busy is this same statement, that is adopted.
func (f *flight) awaitTurn(ctx context.Context) (adopted bool, err error) {
	if f.verdict = nil; f.Queue == (queue.Statement{}) {
		return false, nil
	}
	// The run was approved a moment ago, so a hiccup is given time to pass.
	const hiccup = 3 * time.Second
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	patience := queue.Patience{Limit: max(f.Options.Wait, hiccup), Busy: true, Progress: func(v queue.Verdict) {
		f.verdict = v.Queue
		f.Options.Progress.Queue(v)
		if adopted = f.adoptQueued(ctx); adopted {
			stop()
		}
	}}
	forced := false
	verdict, err := queue.Wait(waiting, patience, func(ctx context.Context) queue.Verdict {
		v := f.queue.Check(ctx, queue.Request{Statements: []queue.Statement{f.Queue}, Recheck: true})
		if forced = v.Queue.Forced != "" && f.Options.Wait == 0; forced {
			stop()
		}
		return v
	})
	switch {
	case adopted:
		f.verdict = nil
		return true, f.record(journal.Queued)
	case ctx.Err() != nil:
		return false, context.Cause(ctx)
	case err != nil && !forced:
		return false, err
	case verdict.Refuses():
		f.verdict = verdict.Queue
		return false, &halt{outcome: reports.NotSubmitted, message: fmt.Sprintf("the DDL queue is now %s", verdict.Queue.State)}
	}
	if f.verdict = nil; verdict.Queue.Forced != "" {
		f.verdict = verdict.Queue
	}
	return false, nil
}

// prepare opens the session, and notes all that is needed to find the statement again.
func (f *flight) prepare(ctx context.Context, before journal.Attempt) error {
	if err := f.locate(ctx); err != nil {
		return err
	}
	f.attempt = journal.Attempt{
		Key: f.Key, State: before.State, Digest: f.Digest, Line: f.Line,
		QueryID: tagPrefix + strings.ToLower(rand.Text()), Local: f.cluster == "",
	}
	if before.Digest == f.Digest {
		f.attempt.Succeeded = before.Succeeded
	}
	if err := f.configure(ctx); err != nil {
		return err
	}
	if err := f.checkTemporaries(f.st); err != nil && f.journal.Path != "" {
		return err
	}
	if f.attempt.Local {
		f.pin()
	}
	server := f.session.Server()
	f.attempt.Server, f.attempt.ServerName = server.ID, server.Name
	if f.log != nil {
		position, err := f.log.Position(ctx)
		if err != nil {
			return err
		}
		f.attempt.Position, f.attempt.Initiator = &position, cmp.Or(server.Initiator, f.initiators[server.ID])
	}
	var err error
	if !f.onClusterQueue() {
		if f.attempt.Definition, err = f.definition(ctx); err != nil {
			return err
		}
	}
	if f.Step.Effect.Mutation {
		f.attempt.Marks, err = f.marks(ctx, func(mutation) bool { return true })
	}
	return err
}

// onClusterQueue reports whether the statement's entry alone tells what became of it.
// In a Replicated database some statements make none.
func (f *flight) onClusterQueue() bool { return f.log != nil && f.log.Database == "" }

// mayBypassLog reports whether a statement's ON CLUSTER may take it to the DDL queue, although its
// Replicated database ignores the clause. The database does so only for what it replicates itself.
func (f *flight) mayBypassLog() bool {
	return f.log != nil && f.log.Database != "" && f.Queue.Cluster != "" &&
		slices.ContainsFunc(f.st.Commands, func(c *parser.Command) bool {
			return c.Partition != nil || isMutation(c) || c.Op == parser.OpOptimize || c.Op == parser.OpFreeze
		})
}

// configure has the server answer at once where the entry can be followed, and tags the statement.
// It uses SET, which every release takes over both protocols, and leaves the user's text alone.
func (f *flight) configure(ctx context.Context) error {
	settings := map[string]string{}
	has := func(name string) bool {
		_, known := f.client.Server.Setting(name)
		return known
	}
	switch {
	case f.log != nil && !f.mayBypassLog():
		settings["distributed_ddl_task_timeout"] = "0"
	case f.log != nil, f.verdict != nil && f.cluster != "":
		// The entry may go where it cannot be followed, so the server's answer is all there is to go by.
		settings["distributed_ddl_task_timeout"] = "-1"
		if has("distributed_ddl_output_mode") {
			settings["distributed_ddl_output_mode"] = "throw"
		}
	}
	if has("log_comment") && f.setting("log_comment") == "" {
		settings["log_comment"] = strings.TrimSpace(f.attempt.QueryID + " " + f.publicDigest())
	}
	err := f.override(ctx, f.attempt.QueryID+witnessSuffix, settings)
	if cluster.Code(err) != 0 && len(settings) > 0 {
		// The user's profile forbids them. The answer then takes longer, and the entry is known by its content.
		err = f.override(ctx, "", nil)
	}
	if cluster.Code(err) != 0 {
		return final{f.refusal(err)}
	}
	return err
}

// publicDigest lets a run with no journal know the statement in the queue. A digest that leaves something out would not do.
func (f *flight) publicDigest() string {
	if f.safe(f.st.SQL) != f.st.SQL || len(f.Options.Parameters) > 0 {
		return ""
	}
	return Digest(f.Step.File, f.st, f.Step.Session.Database)
}

func (f *flight) queryID() string { return cmp.Or(f.Options.QueryID, f.attempt.QueryID) }

// send shows progress while it waits for the answer, which is long in coming where the server does the work first.
func (f *flight) send(ctx context.Context) error {
	answer := make(chan error, 1)
	go func() {
		answer <- f.session.Send(ctx, cluster.Call{SQL: f.st.SQL, QueryID: f.queryID(), Parameters: f.Options.Parameters})
	}()
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for {
		select {
		case err := <-answer:
			return err
		case <-tick.C:
			f.wait(0, 0, "running on %s", f.client.Options().Address())
		}
	}
}

// accepted finds the entries of a statement that the server has taken.
func (f *flight) accepted(ctx context.Context) error {
	if f.log == nil {
		return f.record(journal.Ran)
	}
	// A Keeper that is read directly may lag behind the one that the server wrote to.
	const lag = 5 * time.Second
	began := time.Now()
	var found []queue.Entry
	err := f.poll(ctx, func() (bool, error) {
		entries, err := f.log.After(ctx, *f.attempt.Position)
		found, _ = f.pick(entries)
		return len(found) > len(f.st.Others) || time.Since(began) > lag || f.mayMakeNoEntry(), err
	})
	switch {
	case err != nil:
		return err
	case len(found) > 0:
		if len(found) == 1 {
			f.initiators[f.attempt.Server] = found[0].Initiator
		}
		return f.queued(found)
	case f.mayMakeNoEntry():
		f.attempt.Local = !f.mayBypassLog()
		return f.record(journal.Ran)
	}
	return f.doubt("the server accepted the statement, but the DDL queue has no entry for it; check --ddl-path")
}

// mayMakeNoEntry reports whether the server may run the statement by itself, since something else replicates it.
func (f *flight) mayMakeNoEntry() bool {
	ignores := func(what string) bool { return f.setting("ignore_on_cluster_for_replicated_"+what+"_queries") == "1" }
	switch f.st.Kind {
	case parser.CreateFunction, parser.DropFunction:
		return ignores("udf")
	case parser.Access:
		return ignores("access_entities")
	case parser.ServerObject:
		return ignores("named_collections")
	}
	return f.log.Database != ""
}

func (f *flight) queued(entries []queue.Entry) error {
	f.attempt.Entries = nil
	for _, entry := range entries {
		f.attempt.Entries = append(f.attempt.Entries, entry.Name)
	}
	return f.record(journal.Queued)
}

// The server's errors that leave open whether a statement took effect.
const (
	codeTimeout      = 159
	codeSocket       = 209
	codeNetwork      = 210
	codeNoKeeper     = 225
	codeAborted      = 236
	codeInsertStatus = 319
	codeUnfinished   = 341
	codeKeeper       = 999
)

// weighRefusal decides whether the server's error is the end. If not, the attempt stays in flight.
func (f *flight) weighRefusal(ctx context.Context) error {
	code := cluster.Code(f.refused)
	passing := slices.Contains([]int{codeSocket, codeNetwork, codeNoKeeper, codeAborted, codeInsertStatus, codeKeeper}, code)
	switch {
	case passing, code == codeTimeout && f.cluster != "":
		f.note("the server answered with code %d; looking for the statement", code)
		return nil
	case f.onClusterQueue():
		// The statement's own SETTINGS may have made the server wait, and pass on a host's error.
		var found []queue.Entry
		err := f.poll(ctx, func() (bool, error) {
			entries, err := f.log.After(ctx, *f.attempt.Position)
			found, _ = f.pick(entries)
			return true, err
		})
		if err != nil {
			return err
		}
		if len(found) > len(f.st.Others) {
			return f.queued(found)
		}
		f.attempt.Partial = len(found) > 0
	case f.cluster == "" && f.onlyMissesSkipped(code, f.refused.Error()):
		return f.record(journal.Ran)
	case f.attempt.Marks != nil && (code == codeUnfinished || code == codeTimeout):
		// The server waited for the mutation, and gave up. The mutation itself may go on.
		switch sight, err := f.findMutations(ctx); {
		case err != nil:
			return err
		case sight.anywhere():
			return f.record(journal.Ran)
		}
		f.attempt.Partial = true
	case f.cluster != "" && f.log == nil:
		f.attempt.Partial = strings.Contains(f.refused.Error(), "There was an error on")
	}
	h := &halt{code: code, message: messageOf(f.refused)}
	if f.st.Kind == parser.Insert && f.st.Query != nil {
		h.advice = []rules.Advice{{Text: "The blocks that it wrote before it failed stay in the table, and the next try writes them again."}}
	}
	return f.fail(h)
}
