package runner

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"ddlgate/internal/cluster"
	"ddlgate/internal/journal"
	"ddlgate/internal/lazy"
	"ddlgate/internal/queue"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/rules"
)

// failure is a mutation of the statement's table that fails.
type failure struct {
	// mutation is as the first of hosts has it, in shard.
	mutation cluster.Mutation
	shard    string
	hosts    []reports.HostRun
	cure     []rules.Advice
}

func (f *failure) String() string {
	return fmt.Sprintf("the mutation %s of %s keeps failing: %s", f.mutation.ID, f.mutation.Table, f.mutation.FailReason)
}

// passing matches the failures of a mutation that a server's restart or a lost Keeper session causes.
var passing = lazy.Regexp(`^Code: (209|210|225|234|236|242|999|1000)\b|^Poco::Exception`)

// findFailure looks for each replica's oldest failing mutation among those that matter. It returns nil if there is none.
func (f *flight) findFailure(ctx context.Context, replicas []replica, matters func(shard string, m cluster.Mutation) bool) (found *failure) {
	killed := map[string]bool{}
	for i, h := range f.client.MutationsVia(ctx, f.each, hostsOf(replicas), f.table.name) {
		shard := replicas[i].shard
		at := slices.IndexFunc(h.Mutations, func(m cluster.Mutation) bool {
			return m.FailReason != "" && !passing().MatchString(m.FailReason) && matters(shard, m)
		})
		if at < 0 {
			continue
		}
		m := h.Mutations[at]
		if found == nil {
			found = &failure{mutation: m, shard: shard, cure: []rules.Advice{{
				Text: "The server retries it for ever, and later mutations of the table wait behind it. If you can remove the cause, it finishes by itself.",
			}}}
		}
		found.hosts = append(found.hosts, reports.HostRun{Host: h.Host.Address(), State: reports.HostFailed, Code: codeIn(m.FailReason), Message: f.safe(m.FailReason)})
		if !killed[shard] {
			killed[shard] = true
			found.cure = append(found.cure, rules.Advice{
				Text: fmt.Sprintf("To give it up, run this on %s, without ON CLUSTER:", h.Host.Address()),
				SQL:  fmt.Sprintf("KILL MUTATION WHERE %s AND mutation_id = %s;", nameIs(f.table.name, "table"), parser.QuoteString(m.ID)),
			})
		}
	}
	if found == nil {
		return nil
	}
	after := "The parts that it has changed stay changed."
	if slices.ContainsFunc(f.Step.Statement.Commands, func(c *parser.Command) bool { return c.Op == parser.OpModifyColumn && c.Column.Type != nil }) {
		after = "The column then has its new type, and the parts that failed cannot be read: give it its old type again with MODIFY COLUMN."
	}
	found.cure = append(found.cure, rules.Advice{Text: after})
	return found
}

var errorCode = lazy.Regexp(`^Code: (\d+)`)

func codeIn(reason string) (code int) {
	if m := errorCode().FindStringSubmatch(reason); m != nil {
		code, _ = strconv.Atoi(m[1])
	}
	return code
}

// blameMutation adds the reason and the cure where a host gave up waiting for a failing mutation.
// The host itself may say no more than that its retries are used up.
func (f *flight) blameMutation(ctx context.Context, h *halt) {
	if f.attempt.Marks == nil || f.findStorage(ctx) != nil {
		return
	}
	replicas, _ := f.readReplicas(ctx, f.runsOn())
	if found := f.findFailure(ctx, replicas, func(string, cluster.Mutation) bool { return true }); found != nil {
		h.message, h.advice = found.String(), found.cure
	}
}

// entryWatch asks the queue, now and then, why the statement's entries take long.
type entryWatch struct {
	*flight
	looked time.Time
	// hint ends the progress line. hopeless says that the last look found what no wait would mend.
	hint     string
	hopeless bool
}

// check stops the run at an entry that will never finish. A host that waits
// for a failing mutation does not report a failure: it tries again, on some releases for ever.
func (w *entryWatch) check(ctx context.Context) error {
	if time.Since(w.looked) < lookAround {
		return nil
	}
	q, before := w.diagnose(ctx, queue.Own{}), w.hopeless
	w.looked, w.hint, w.hopeless = time.Now(), "", false
	if q == nil {
		return nil
	}
	for _, b := range q.Blockers {
		own := slices.Contains(w.attempt.Entries, b.Entry)
		if !own || b.Cause != reports.CauseMutation && b.Cause != reports.CauseLongStatement {
			w.hint = fmt.Sprintf("; the queue is blocked (%s): see `ddlgate queue`", b.Cause)
		}
		if own && (b.Cause == reports.CauseFailingMutation || b.Cause == reports.CauseRetryLoop) {
			if w.hopeless = true; before {
				w.verdict = q
				return w.giveUp(b)
			}
		}
	}
	return nil
}

// giveUp ends the wait. The verdict in the report has the cure.
func (f *flight) giveUp(b reports.Blocker) error {
	h := &halt{outcome: reports.Failed, code: codeUnfinished, message: fmt.Sprintf("%s keeps failing at %s, and holds the DDL queue", some(b.Hosts), b.Entry)}
	if m := b.Mutation; m != nil && m.FailReason != "" {
		h.message = fmt.Sprintf("%s waits for the mutation %s of %s.%s, which keeps failing: %s", b.Entry, m.ID, m.Database, m.Table, m.FailReason)
		if !f.Step.Effect.Mutation || f.likeMutation(mutation{commands: []string{m.Command}}) == different {
			h.outcome, h.code = reports.Running, 0
			return h
		}
	}
	if err := f.record(journal.Stuck); err != nil {
		return final{err}
	}
	return h
}
