package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"ddlgate/internal/cluster"
	"ddlgate/internal/journal"
	"ddlgate/internal/queue"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/rules"
)

// flight is one statement on its way.
type flight struct {
	*Runner
	Task
	st      *parser.Statement
	attempt journal.Attempt

	// log is the queue that the statement enters, or nil. hosts are those that run it: the session's server, if there is no cluster.
	log     *queue.Log
	cluster string
	hosts   []cluster.Host
	// table is where the target keeps its parts, once that has been looked up.
	table *storage
	form  *form

	// resumed says that an earlier run submitted it, and sent that this one did.
	resumed, sent bool
	// refused is the server's answer to the submission, where that is an error.
	refused error
	// waiting says what the statement was last seen to wait for.
	waiting string
	run     reports.Run
	verdict *reports.Queue
}

func (r *Runner) flight(t Task) *flight {
	return &flight{Runner: r, Task: t, st: t.Step.Statement, attempt: r.journal.Attempt(t.Key)}
}

// halt is an end other than success.
type halt struct {
	outcome reports.Outcome
	code    int
	message string
	advice  []rules.Advice
}

func (h *halt) Error() string { return h.message }

// errAgain says that the statement is not on any server, and may be submitted.
var errAgain = errors.New("the statement did not reach the server")

// Run submits a statement, unless the same one is queued already, and follows it to its end.
// The journal must have nothing in flight for it: see TakeUp.
func (r *Runner) Run(ctx context.Context, t Task) Result {
	const maxSubmissions = 5
	f := r.flight(t)
	r.used = r.used || f.st.Temporary || f.st.Kind == parser.Session
	r.Options.Progress.Start(t.Label)
	err := errAgain
	for try := 0; try < maxSubmissions && errors.Is(err, errAgain); try++ {
		if try > 0 {
			f.note("it did not reach the server; submitting it again")
		}
		if err = f.submit(ctx); err == nil {
			err = f.follow(ctx)
		}
	}
	if errors.Is(err, errAgain) && f.refused != nil {
		err = f.refusal(f.refused)
	} else if err == nil {
		r.noteTemporary(f.st, r.session.Opened())
	}
	return r.Options.Progress.end(f.result(ctx, err))
}

// TakeUp finds out what became of a statement that an earlier run left unfinished or failed, and
// follows it to its end. It submits nothing. An outcome of not-submitted with no message clears it for Run.
func (r *Runner) TakeUp(ctx context.Context, t Task) Result {
	f := r.flight(t)
	f.resumed = true
	r.Options.Progress.Start(t.Label)
	err := r.retry(ctx, func() error { return f.locate(ctx) })
	if err == nil && f.attempt.State.InFlight() {
		f.note("an earlier run submitted it; looking for it")
		err = f.follow(ctx)
	} else if err == nil && f.attempt.State != journal.Failed {
		err = f.follow(ctx)
	}
	if f.attempt.State == journal.Failed && ctx.Err() == nil {
		err = f.reconsider(ctx)
	}
	if errors.Is(err, errAgain) {
		r.Options.Progress.Clear()
		return Result{Outcome: reports.NotSubmitted, Run: &reports.Run{}}
	}
	return r.Options.Progress.end(f.result(ctx, err))
}

// follow takes the statement from the state that it is in to its end.
func (f *flight) follow(ctx context.Context) (err error) {
	for err == nil {
		switch f.attempt.State {
		case journal.Submitted:
			err = f.establish(ctx)
		case journal.Queued, journal.Stuck:
			err = f.awaitEntries(ctx)
		case journal.Ran, journal.Failing:
			err = f.awaitTable(ctx)
		case journal.Done:
			return nil
		default:
			return errAgain
		}
	}
	return err
}

// record makes a state last. Whatever follows from it comes after.
func (f *flight) record(state journal.State) error {
	a := f.attempt
	switch a.State = state; {
	case state == journal.Ran && !f.touchesTable():
		return f.record(journal.Done)
	case state == journal.Done:
		a = journal.Attempt{
			Key: a.Key, State: state, Digest: a.Digest, Line: a.Line, Entries: a.Entries,
			Server: a.Server, ServerName: a.ServerName, Local: a.Local,
		}
	}
	if err := f.journal.Record(a); err != nil {
		return err
	}
	f.attempt = a
	return nil
}

// fail records a failure, and returns it.
func (f *flight) fail(h *halt) error {
	h.outcome, f.attempt.Code = reports.Failed, h.code
	if err := f.record(journal.Failed); err != nil {
		return err
	}
	return h
}

// refusal makes a failure of the server's error, and leaves any other as it is.
func (f *flight) refusal(err error) error {
	if cluster.Code(err) == 0 {
		return err
	}
	return &halt{outcome: reports.Failed, code: cluster.Code(err), message: messageOf(err)}
}

// doubt is the end of a statement whose outcome cannot be established.
func (f *flight) doubt(format string, args ...any) *halt {
	advice := "See on the servers whether it took effect."
	if f.journal.Path != "" {
		advice += " Then run the same command with --resolve done if it did, or with --resolve retry to submit it again."
	}
	return &halt{outcome: reports.Unknown, message: fmt.Sprintf(format, args...), advice: []rules.Advice{{Text: advice}}}
}

func (f *flight) result(ctx context.Context, err error) Result {
	f.run.Entries = f.attempt.Entries
	result := Result{Outcome: reports.Done, Run: &f.run, Sent: f.sent, Queue: f.verdict}
	if err == nil {
		if f.resumed && !f.sent {
			result.Outcome = reports.AlreadyDone
		}
		return result
	}
	h, ok := errors.AsType[*halt](err)
	if !ok {
		h = f.interrupted(ctx, err)
	}
	result.Outcome, f.run.Code, f.run.Message = h.outcome, h.code, f.safe(h.message)
	for _, a := range h.advice {
		f.run.Advice = append(f.run.Advice, rules.Advice{Text: f.safe(a.Text), SQL: f.safe(a.SQL)})
	}
	if result.Outcome == reports.Running && f.attempt.State == journal.Queued && result.Queue == nil {
		result.Queue = f.diagnose(ctx, f.own())
	}
	return result
}

// interrupted says what a statement is left doing when the run cannot go on watching.
func (f *flight) interrupted(ctx context.Context, err error) *halt {
	why := err.Error()
	if ctx.Err() != nil {
		why = context.Cause(ctx).Error()
	}
	again := "Run the same command again: it takes the statement up where it is, and does not submit it twice."
	if f.journal.Path == "" {
		again = "Follow it with `ddlgate queue`. Once it has ended, the same command would run it again."
	}
	advice := []rules.Advice{{Text: again}}
	switch f.attempt.State {
	case journal.Submitted:
		return &halt{outcome: reports.Unknown, message: why + "; the statement was sent, and no answer came", advice: advice}
	case journal.Queued, journal.Stuck, journal.Ran, journal.Failing:
		if f.waiting != "" {
			why += "; it goes on, " + f.waiting
		}
		return &halt{outcome: reports.Running, message: why, advice: advice}
	}
	return &halt{outcome: reports.NotSubmitted, message: why}
}

// diagnose returns the queue's verdict if it says why an entry takes long.
func (f *flight) diagnose(ctx context.Context, own queue.Own) *reports.Queue {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	if q := f.queue.Check(ctx, queue.Request{Statements: []queue.Statement{f.Queue}, Own: own}).Queue; q.State == reports.QueueBlocked {
		return q
	}
	return nil
}

func (f *flight) own() (own queue.Own) {
	if f.log != nil {
		for _, name := range f.attempt.Entries {
			own.Entries = append(own.Entries, queue.OwnEntry{Database: f.log.Database, Name: name})
		}
	}
	return own
}

// safe hides what must not be shown of the user's text, or of a server's message that quotes it.
func (f *flight) safe(text string) string { return parser.Mask(f.Step.File.Redact(text)) }

func (f *flight) note(format string, args ...any) {
	f.Options.Progress.Note(f.safe(fmt.Sprintf(format, args...)))
}

// wait shows what the statement waits for.
func (f *flight) wait(done, total int64, format string, args ...any) {
	f.waiting = fmt.Sprintf(format, args...)
	f.Options.Progress.Update(f.safe(f.waiting), done, total)
}
