package queue

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"ddlgate/parser"
	"ddlgate/reports"
)

// Statement is what the verdict needs to know of a statement. The zero value,
// right for SELECT, INSERT or SET, is never held.
type Statement struct {
	// Cluster is set for a statement that enters the ON CLUSTER queue. It may hold macros.
	// Without it, a statement enters the log of its table's database if that is Replicated.
	Cluster string
	// Table is the target of DDL or of a mutation, with its database filled in.
	// Leave out Table.Table where the statement does not change an existing
	// table, as in CREATE; leave out both for CREATE or DROP DATABASE.
	Table parser.Name
}

// Request asks for a verdict on statements.
type Request struct {
	Statements []Statement
	// Own is what the caller has submitted itself. It makes the queue busy, never blocked.
	Own Own
	// Recheck is for the checks between the statements of one run: it trusts
	// for a moment what it last learnt of hosts that were well, and lists no mutations.
	Recheck bool
	// Failing says that the caller has seen an entry's mutation fail, so that the entry's age proves nothing more.
	Failing bool
}

// Own names entries and mutations.
type Own struct {
	Entries   []OwnEntry
	Mutations []OwnMutation
}

// OwnEntry is an entry of the ON CLUSTER queue, or of a Replicated database's log.
type OwnEntry struct{ Database, Name string }

// OwnMutation is a mutation of a table on one host:port or, with no Host, on any.
type OwnMutation struct {
	Table    parser.Name
	ID, Host string
}

// Survey asks for the verdict of `ddlgate queue`, with the mutations, merges
// and replicas of every table.
type Survey struct {
	// Cluster may hold macros. If it is empty, the {cluster} macro is judged,
	// else every cluster with entries, and in both cases every Replicated database.
	Cluster string
	// MaxMutationAge, unless 0, marks older mutations as overdue.
	MaxMutationAge time.Duration
}

// Verdict is the answer to a Request or a Survey.
type Verdict struct {
	// Queue is for the report. Its state is the worst of States.
	Queue *reports.Queue
	// States has the state that each of the request's statements meets.
	// It is not-applicable for one that enters no queue and is not held.
	States []reports.QueueState
	// Hosts are those that were judged.
	Hosts []string
	// Unchecked is set when a Survey could not read some host's mutations.
	Unchecked bool
}

// Refuses reports whether nothing may be submitted: the state is blocked or unknown, and not forced.
func (v Verdict) Refuses() bool { return holds(v.Queue.State) && v.Queue.Forced == "" }

func holds(state reports.QueueState) bool {
	return state == reports.QueueBlocked || state == reports.QueueUnknown
}

// Overdue reports whether a mutation is older than Survey.MaxMutationAge.
func (v Verdict) Overdue() bool {
	return slices.ContainsFunc(v.Queue.Mutations, func(m reports.Mutation) bool { return m.Overdue })
}

// Clear reports whether there is no entry or host to wait for.
func (v Verdict) Clear() bool {
	return v.Queue.State == reports.QueueClear || v.Queue.State == reports.QueueNotApplicable
}

// Headline is the verdict in one line, for progress. It holds no age, so it changes only with the situation.
func (v Verdict) Headline() string {
	q := v.Queue
	var details []string
	for _, b := range q.Blockers {
		details = append(details, fmt.Sprintf("%s on %s (%s)", cmp.Or(b.Entry, b.Table, "no entry can finish"), strings.Join(b.Hosts, ", "), b.Cause))
	}
	switch {
	case q.State == reports.QueueUnknown:
		details = append(details, q.Reason)
	case q.State == reports.QueueBusy && len(q.Entries) > 0:
		details = append(details, q.Entries[0].Entry+" is unfinished")
	case v.Clear() && len(q.Mutations) > 0:
		m := q.Mutations[0]
		return fmt.Sprintf("mutation %s of %s.%s is unfinished", m.ID, m.Database, m.Table)
	}
	return strings.TrimSuffix(fmt.Sprintf("the queue is %s: %s", q.State, strings.Join(details, "; ")), ": ")
}

// SameAs reports whether two verdicts differ only in ages and progress.
func (v Verdict) SameAs(other Verdict) bool {
	return v.Headline() == other.Headline() && len(v.Queue.Warnings) == len(other.Queue.Warnings) && len(v.Queue.Failed) == len(other.Queue.Failed) &&
		slices.EqualFunc(v.Queue.Entries, other.Queue.Entries, func(a, b reports.QueueEntry) bool {
			return a.Entry == b.Entry && a.Finished == b.Finished
		}) &&
		slices.EqualFunc(v.Queue.Mutations, other.Queue.Mutations, func(a, b reports.Mutation) bool {
			return a.ID == b.ID && a.Table == b.Table && a.Overdue == b.Overdue && (a.FailReason == "") == (b.FailReason == "")
		})
}

// question is a Request or a Survey, with the options that judging needs.
type question struct {
	Request
	survey       *Survey
	blockedAfter time.Duration
	force        string
}

// Check gives the verdict on statements. What cannot be read makes it unknown.
func (r *Reader) Check(ctx context.Context, request Request) Verdict {
	return r.ask(ctx, question{Request: request})
}

// Survey gives the verdict on whole clusters. What cannot be read makes it unknown.
func (r *Reader) Survey(ctx context.Context, survey Survey) Verdict {
	return r.ask(ctx, question{survey: &survey})
}

func (r *Reader) ask(ctx context.Context, q question) Verdict {
	q.blockedAfter, q.force = r.options.BlockedAfter, r.options.Force
	if q.Failing {
		q.blockedAfter = min(q.blockedAfter, time.Second)
	}
	s := r.snapshot(ctx, q)
	// A host that is working off old entries is idle for a moment between two,
	// and must not be called stalled for that.
	const secondLook = 200 * time.Millisecond
	if s.hasIdleHost(q) && sleep(ctx, secondLook) == nil {
		s = r.snapshot(ctx, q)
	}
	return judge(s, q)
}

func sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Patience says what to wait for.
type Patience struct {
	// Limit is --wait: how long to wait for a blocked or unknown queue, and for mutations.
	Limit time.Duration
	// Busy also waits while the queue is busy, beyond Limit: that ends by
	// itself, or turns into blocked. The caller's own entries may keep it busy for long.
	Busy bool
	// Mutations also waits, within Limit, until the verdict lists no mutation.
	Mutations bool
	// Progress, if set, gets each verdict that is waited out.
	Progress func(Verdict)
}

// Wait repeats check until there is nothing to wait for, and returns the last
// verdict. The error is the context's.
func Wait(ctx context.Context, patience Patience, check func(context.Context) Verdict) (Verdict, error) {
	const firstPause, longestPause = 20 * time.Millisecond, 2 * time.Second
	deadline := time.Now().Add(patience.Limit)
	for pause := firstPause; ; pause = min(pause*3/2, longestPause) {
		verdict := check(ctx)
		if err := ctx.Err(); err != nil {
			return verdict, err
		}
		busy := verdict.Queue.State == reports.QueueBusy
		nap := pause
		if !busy || !patience.Busy {
			nap = min(pause, time.Until(deadline))
			if nap <= 0 || verdict.Clear() && (!patience.Mutations || len(verdict.Queue.Mutations) == 0) {
				return verdict, nil
			}
		}
		if patience.Progress != nil {
			patience.Progress(verdict)
		}
		if err := sleep(ctx, nap); err != nil {
			return verdict, err
		}
	}
}
