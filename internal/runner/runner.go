// Package runner submits statements, each once, and follows them to their real end:
// the queue entry on every host, then the metadata and the mutation on every replica.
//
// Every step is in the journal before it is taken, so that whatever ends a run,
// the next one can find out what became of the statement.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"ddlgate/estimator"
	"ddlgate/internal/cluster"
	"ddlgate/internal/journal"
	"ddlgate/internal/lazy"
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
	// Progress may be nil.
	Progress *Progress
}

// Runner runs statements in turn, in one session. It is not safe for concurrent use.
type Runner struct {
	// Options may change between statements.
	Options Options

	client  *cluster.Client
	queue   *queue.Reader
	journal *journal.Journal

	// session has the user's SET and USE. watcher reads the same server without them, and while the session is busy.
	session, watcher *cluster.Session
	// set has the value of each setting that the session was given, and used says that it is no longer as new.
	set  map[string]string
	used bool
	// temporaries has, for each temporary table of the file, the number of the session that holds it.
	temporaries map[string]int
	// members holds each cluster's hosts as the run first saw them.
	members map[string][]cluster.Host
	// initiators holds how each server that cannot say so was seen to sign its entries.
	initiators map[string]string
}

// Task is a statement to run.
type Task struct {
	Step *estimator.Step
	// Queue is what the queue's verdict needs to know of it.
	Queue queue.Statement
	// Key, Digest and Line are for the journal.
	Key    journal.Key
	Digest string
	Line   int
	// Place is its file and line, and Label introduces it in the progress.
	Place, Label string
}

// Result is what became of a Task.
type Result struct {
	Outcome reports.Outcome
	Run     *reports.Run
	// Sent says that this run gave the statement to a server.
	Sent bool
	// Queue is the verdict that held the statement back or up, or that was forced, if there is one.
	Queue *reports.Queue
}

// New returns a runner. It connects on first use.
func New(client *cluster.Client, reader *queue.Reader, j *journal.Journal, options Options) *Runner {
	return &Runner{
		Options: options, client: client, queue: reader, journal: j,
		session: client.NewSession(), watcher: client.NewSession(),
		set: map[string]string{}, temporaries: map[string]int{}, members: map[string][]cluster.Host{}, initiators: map[string]string{},
	}
}

// Close ends the runner's sessions.
func (r *Runner) Close() {
	r.session.Close()
	r.watcher.Close()
}

// Begin starts a run in the same session. The clusters may have changed since the last.
func (r *Runner) Begin(j *journal.Journal) {
	r.journal = j
	clear(r.members)
}

var number = lazy.Regexp(`^-?\d+(\.\d+)?$`)

func literal(value string) string {
	if number().MatchString(value) {
		return value
	}
	return parser.QuoteString(value)
}

// Reset starts a session with a database, which may be empty, and settings, and without any earlier SET or USE.
func (r *Runner) Reset(ctx context.Context, database string, settings []parser.Setting) error {
	clear(r.temporaries)
	if r.used {
		r.session.Reset()
		clear(r.set)
		r.used = false
	}
	var setup []string
	if database != "" && database != r.client.Server.Database {
		setup = append(setup, "USE "+parser.QuoteName(database))
	}
	for _, s := range settings {
		setup = append(setup, "SET "+parser.QuoteName(s.Name)+" = "+literal(s.Value))
	}
	for _, sql := range setup {
		if err := r.keep(ctx, sql, nil); err != nil {
			return err
		}
	}
	for _, s := range settings {
		r.set[s.Name] = s.Value
	}
	return nil
}

// KeepsInSession reports whether a statement changes the session, and nothing else.
func KeepsInSession(st *parser.Statement) bool {
	return st.Kind == parser.Set || st.Kind == parser.Use || st.Kind == parser.Session && setRole().MatchString(st.SQL)
}

var setRole = lazy.Regexp(`(?i)^SET\s`)

// Keep runs a SET or a USE, which then holds until Reset, also across reconnections.
func (r *Runner) Keep(ctx context.Context, t Task) Result {
	f := r.flight(t)
	return f.result(ctx, f.refusal(r.keep(ctx, f.st.SQL, f.st.Settings)))
}

func (r *Runner) keep(ctx context.Context, sql string, settings []parser.Setting) error {
	r.used = true
	err := r.retry(ctx, func() error { return r.session.Keep(ctx, cluster.Call{SQL: sql, Parameters: r.Options.Parameters}) })
	if err == nil {
		for _, s := range settings {
			r.set[s.Name] = s.Value
		}
	}
	return err
}

// Skip notes a statement of the file that an earlier run finished, in a session that is gone.
func (r *Runner) Skip(st *parser.Statement) { r.noteTemporary(st, 0) }

func (r *Runner) noteTemporary(st *parser.Statement, session int) {
	switch {
	case st.Kind == parser.CreateTable && st.Temporary:
		r.temporaries[st.Target.Table] = session
	case st.Kind == parser.DropTable && st.Target.Database == "":
		delete(r.temporaries, st.Target.Table)
	}
}

// checkTemporaries keeps a statement that means a lost temporary table from meeting a real one of the same name.
func (r *Runner) checkTemporaries(st *parser.Statement) error {
	for name, session := range r.temporaries {
		mentions := func(t string) bool { return strings.Trim(t, "`\"") == name }
		if session != r.session.Opened() && !st.Temporary && slices.ContainsFunc(tokens(st.SQL), mentions) {
			return final{fmt.Errorf("the temporary table %s ended with the session that made it; add statements that make it again before this one", name)}
		}
	}
	return nil
}

// Pass hands a statement that needs no watching to the caller, with the session as the user left it.
func (r *Runner) Pass(ctx context.Context, t Task, pass func(*cluster.Session) error) Result {
	f := r.flight(t)
	err := r.retry(ctx, func() error { return r.override(ctx, "", nil) })
	if err != nil {
		return f.result(ctx, err)
	}
	r.pin()
	f.sent, f.attempt.State = true, journal.Submitted
	if err := pass(r.session); err != nil {
		return f.result(ctx, &halt{outcome: reports.Failed, code: cluster.Code(err), message: messageOf(err)})
	}
	return f.result(ctx, nil)
}

// override puts the runner's settings in force, and gives the user's value back to those that it no longer needs.
func (r *Runner) override(ctx context.Context, queryID string, settings map[string]string) error {
	wanted := map[string]string{}
	for _, name := range r.session.Overridden() {
		wanted[name] = literal(r.setting(name))
	}
	for name, value := range settings {
		wanted[name] = literal(value)
	}
	return r.session.Override(ctx, queryID, wanted)
}

// setting returns the user's own value.
func (r *Runner) setting(name string) string {
	value, ok := r.set[name]
	if !ok {
		value, _ = r.client.Server.Setting(name)
	}
	return value
}

// pin keeps the rest of the run on the session's server, which is about to have a statement that no other gets.
func (r *Runner) pin() { r.session.Pin(r.session.Server()) }

// Return moves the session to the server of an earlier attempt, and keeps it there.
// The error matches cluster.ErrOtherServer if the address does not lead there.
func (r *Runner) Return(ctx context.Context, earlier journal.Attempt) error {
	r.session.Pin(cluster.Instance{ID: earlier.Server, Name: earlier.ServerName})
	err := r.retry(ctx, func() error { return r.session.Open(ctx) })
	if err != nil {
		r.session.Pin(cluster.Instance{})
	}
	return err
}

// retry repeats what is safe to repeat, while the connection fails.
func (r *Runner) retry(ctx context.Context, try func() error) error {
	return r.poll(ctx, func() (bool, error) {
		err := try()
		if cluster.Code(err) != 0 {
			return false, final{err}
		}
		return true, err
	})
}

// final marks an error that waiting would not mend.
type final struct{ error }

// poll looks until it is satisfied: often at first, and never so often that the wait grows
// by more than a tenth. It bears with errors for a while, since servers come back.
func (r *Runner) poll(ctx context.Context, look func() (done bool, err error)) error {
	const codeAccessDenied = 497
	began := time.Now()
	var failing time.Time
	for {
		done, err := look()
		if f, ok := errors.AsType[final](err); ok {
			return f.error
		}
		_, halted := errors.AsType[*halt](err)
		pause := min(max(time.Since(began)/10, 2*time.Millisecond), time.Second)
		switch {
		case err == nil && done, halted:
			return err
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case cluster.Code(err) == codeAccessDenied, errors.Is(err, cluster.ErrOtherServer):
			return err
		case err == nil:
			failing = time.Time{}
		case failing.IsZero():
			failing = time.Now()
		case time.Since(failing) > cmp.Or(r.Options.Patience, time.Minute):
			return err
		default:
			r.Options.Progress.Wait(fmt.Sprintf("trying again: %s", parser.Mask(err.Error())))
			pause = max(pause, 100*time.Millisecond)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// messageOf leaves out the host and the code of a server's refusal, which are reported apart.
func messageOf(err error) string {
	if e, ok := errors.AsType[*cluster.Error](err); ok && e.Code != 0 {
		if e.Hint != "" {
			return e.Message + "; " + e.Hint
		}
		return e.Message
	}
	return err.Error()
}
