// Package runner submits statements, each once, and follows them until the servers show their effect:
// the entry on every host, then the definition and the mutation on every replica.
//
// A statement is in the journal before it is sent, so that whatever ends a run, the next one can find out
// what became of it. execution.go has the state machine.
package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/internal/journal"
	"ddlgate/internal/queue"
	"ddlgate/parser"
	"ddlgate/reports"
)

// Options tune a Runner.
type Options struct {
	// Wait is how long a blocked queue is waited out before a statement.
	Wait time.Duration
	// Patience is how long a server may stay out of reach before the run gives up (a minute).
	Patience time.Duration
	// QueryID, if set, is that of every statement. Parameters fill their {name:Type}.
	QueryID    string
	Parameters map[string]string
	Events     Events
	Resolve    Resolution
}

// Resolution is the operator's word on a statement whose outcome is unknown.
type Resolution string

// The resolutions.
const (
	ResolveDone  Resolution = "done"  // it took effect, or was finished by hand
	ResolveRetry Resolution = "retry" // submit it again
	// ResolveAbandon gives up one that has run in part, and was then edited or removed. The runner never sees such a statement.
	ResolveAbandon Resolution = "abandon"
)

// Runner runs statements in turn, in one session. It is not safe for concurrent use.
type Runner struct {
	// Options may change between statements.
	Options Options

	client  *cluster.Client
	queue   *queue.Reader
	journal *journal.Journal
	session userSession
	// watcher reads the session's server without the user's settings, and while the session is busy.
	watcher  *cluster.Session
	topology topology
	// initiators holds how each server that cannot say so was seen to sign its entries.
	initiators map[string]string
	// others has a runner for each host that --each-host has connected to.
	others map[string]*Runner
	// quickest is the least time that the hosts have taken over each kind of statement in a batch.
	quickest map[parser.Kind]time.Duration
	// copiedBlocks has the last inserts that a table which was swapped out had got when its copy began. They are nil where a host did not tell.
	copiedBlocks map[parser.Name]blocks
}

// Task is a statement to run.
type Task struct {
	Step *estimator.Step
	// Queue is what the queue's verdict needs to know of it.
	Queue queue.Statement
	// Key, Digest, Line and Among are for the journal.
	Key    journal.Key
	Digest string
	Line   int
	Among  journal.Among
	// Edited says that the journal has other text under that key, and Shifted that this may well be another statement.
	Edited, Shifted bool
	// Place is its file and line, and Label introduces it in the progress.
	Place, Label string
	// Copy is for the DROP of a table whose every row another should have, and for the statement that copies them. AcceptsLoss says that the DROP may lose some.
	Copy        journal.Copy
	AcceptsLoss bool

	// owesMutation says that the statement was sure to start one when it was judged, in an earlier run.
	owesMutation bool
}

// Result is what became of a Task. Its text is not masked.
type Result struct {
	Outcome reports.Outcome
	Run     *reports.Run
	// Sent says that this run gave the statement to a server.
	Sent bool
	// Resolved says that the operator's word has settled it.
	Resolved bool
	// Queue is the verdict that held the statement back or up, or that was forced, if there is one.
	Queue *reports.Queue
}

// Clears reports whether Resume has found that the statement may be submitted.
func (r Result) Clears() bool { return r.Outcome == reports.NotSubmitted && r.Run.Message == "" }

// New returns a runner. It connects on first use.
func New(client *cluster.Client, reader *queue.Reader, j *journal.Journal, options Options) *Runner {
	return &Runner{
		Options: options, client: client, queue: reader, journal: j, watcher: client.NewSession(), initiators: map[string]string{}, others: map[string]*Runner{},
		quickest: map[parser.Kind]time.Duration{}, copiedBlocks: map[parser.Name]blocks{},
		session: userSession{Session: client.NewSession(), settings: map[string]string{}, temporaries: map[string]int{}},
	}
}

// Close ends the runner's sessions.
func (r *Runner) Close() {
	r.session.Close()
	r.watcher.Close()
	for _, other := range r.others {
		other.Close()
		other.client.Close()
	}
}

// Begin starts a run in the same session. The clusters may have changed since the last.
func (r *Runner) Begin(j *journal.Journal) { r.journal, r.topology = j, topology{} }

// CheckGrants refuses statements that the user could submit, but not follow to their end.
func CheckGrants(ctx context.Context, client *cluster.Client, steps []*estimator.Step) error {
	var tables []string
	for _, step := range steps {
		tables = append(tables, "processes")
		if classify.ChangesTable(step.Statement) && (step.Table.Replicated() || !step.Table.Defined) || replicatedSources(step) != nil {
			tables = append(tables, "clusters", "replicas", "replication_queue")
		}
		if slices.ContainsFunc(step.Statement.Commands, func(c *parser.Command) bool { return c.Op == parser.OpAttachPartition }) && step.Table.Replicated() {
			tables = append(tables, "parts", "detached_parts")
		}
		if step.Effect.Mutation {
			tables = append(tables, "mutations", "parts", "parts_columns")
		}
	}
	slices.Sort(tables)
	return client.CheckGrants(ctx, slices.Compact(tables)...)
}

// Run submits a statement, unless the same one is queued already, and follows it to its end.
// The journal must have nothing in flight for it: see Resume.
func (r *Runner) Run(ctx context.Context, t Task) Result {
	e := r.execution(t)
	r.Options.Events.Emit(Event{Kind: Started, Text: t.Label})
	if err := cmp.Or(e.checkCopied(ctx), e.settleOldTable(ctx)); err != nil {
		return e.end(ctx, err)
	}
	if t.Step.Route().Log == classify.EachHost && !r.session.isTemporary(e.st) {
		return e.finish(ctx, e.startEachHost(ctx))
	}
	if t.Step.Session.EachHost != "" && e.st.Cluster != "" {
		// Something else replicates it, so it runs once.
		e.Step = hostStepOf(t.Step, "")
		e.st = e.Step.Statement
	}
	return e.finish(ctx, e.submit(ctx))
}

// finish follows a statement whose submission ended with err, and submits it again while it does not arrive.
func (e *execution) finish(ctx context.Context, err error) Result {
	const maxSubmissions = 5
	for try := 1; err == nil; try++ {
		if err = e.follow(ctx); try == maxSubmissions || !errors.Is(err, errNotRun) {
			break
		}
		e.note("it did not reach the server; submitting it again")
		err = e.submit(ctx)
	}
	if errors.Is(err, errNotRun) && e.answer != nil {
		err = refusal(e.answer)
	}
	e.session.noteStatement(e.st, err == nil)
	e.topology.noteStatement(e.st)
	return e.end(ctx, err)
}

// Resume finds out what became of a statement that an earlier run left unfinished or failed, and follows it to its end.
// It submits nothing, but to the remaining hosts of a statement that goes by host.
func (r *Runner) Resume(ctx context.Context, t Task) Result {
	e := r.execution(t)
	e.resumed = true
	r.Options.Events.Emit(Event{Kind: Started, Text: t.Label})
	err := e.resume(ctx)
	r.topology.noteStatement(e.st)
	// The caller goes by the journal, which would else have the statement as submitted, or as half run.
	if errors.Is(err, errNotRun) && !t.Edited && (e.attempt.State.Binding() || e.attempt.State == journal.Killed) {
		err = cmp.Or(e.record(journal.NotRun), err)
	}
	if errors.Is(err, errNotRun) {
		r.Options.Events.Emit(Event{Kind: Idle})
		return Result{Outcome: reports.NotSubmitted, Run: &reports.Run{}, Resolved: e.resolved}
	}
	return e.end(ctx, err)
}

// NeedsResume reports whether an attempt is unfinished, has failed, or is owed to a host that is no longer left out.
func (r *Runner) NeedsResume(a journal.Attempt) bool {
	return a.State.InFlight() || a.State.Troubled() || len(r.owedNow(a)) > 0
}
