package runner

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/internal/journal"
	"ddlgate/internal/queue"
	"ddlgate/parser"
	"ddlgate/reports"
)

// A batch is a row of statements that only add tables or columns. They share one check of the queue, one write to
// the journal and one look at their effect. Each is sent once every host has reported success for the one before,
// and none is done on less evidence than it would need alone. Anything unusual ends the batch.
const (
	// MaxBatch is the most statements in one.
	MaxBatch = 16
	// batchLasts is how long its verdict on the queue and its record in the journal are relied on.
	batchLasts = 2 * time.Second
)

// shared is one read of the hosts, for all the statements of a batch.
type shared struct {
	catalogues []cluster.Catalogue
	replicas   []cluster.HostReplicas
}

// Batches reports whether a step may follow these in a batch. It loses nothing if it goes
// ahead of one whose effect is missing, nor if a stalled run sends it a second time.
func Batches(earlier []*estimator.Step, step *estimator.Step) bool {
	st, first := step.Statement, append(earlier, step)[0]
	if !classify.OnlyAdds(st) || st.Kind == parser.AlterTable && !step.Table.MergeTree() || step.Replaces != nil || step.RacingRefresh() != nil ||
		step.Route().Log != classify.ClusterQueue || st.Cluster != first.Statement.Cluster ||
		step.Session.Database != first.Session.Database || !slices.Equal(step.Session.Settings(), first.Session.Settings()) {
		return false
	}
	// A replica may report an ALTER before it has taken it.
	for t := range parser.Tokens(st.SQL) {
		if name := t.Value(); slices.ContainsFunc(earlier, func(e *estimator.Step) bool { return e.Statement.Kind == parser.AlterTable && e.Target.Table == name }) {
			return false
		}
	}
	return true
}

// RunBatch runs some of the first tasks, perhaps none, and returns what became of those. The rest are not sent.
func (r *Runner) RunBatch(ctx context.Context, tasks []Task) (results []Result) {
	batch := r.prepareBatch(ctx, tasks)
	if len(batch) < 2 || r.recordAll(batch, journal.Submitted) != nil {
		return nil
	}
	patient, cancel := outlast(ctx)
	defer cancel()
	sent, reported, answer := r.sendBatch(ctx, patient, batch)
	// If this fails, so does every later record, and the next run finds that they never arrived.
	_ = r.recordAll(batch[sent:], journal.NotRun)
	r.confirmBatch(patient, batch[:len(reported)], reported)
	for i, e := range batch[:sent] {
		r.Options.Events.Emit(Event{Kind: Started, Text: e.Label, Took: e.took})
		switch {
		case i > 0 && results[i-1].Outcome != reports.Done:
			results = append(results, e.end(ctx, errBehind))
		case e.attempt.State == journal.Ran:
			results = append(results, e.finish(ctx, nil))
		case i < sent-1:
			results = append(results, e.finish(ctx, e.answered(ctx, patient, nil)))
		default:
			results = append(results, e.finish(ctx, e.answered(ctx, patient, answer)))
		}
	}
	return results
}

var errBehind = &halt{outcome: reports.Unknown, message: "it was sent before the statement ahead of it was seen to go wrong; run the same command again once that is settled"}

// prepareBatch leaves the journal in a file to Run: a run that follows a killed one there would not wait for a statement that is in transit.
func (r *Runner) prepareBatch(ctx context.Context, tasks []Task) (batch []*execution) {
	if len(tasks) < 2 || !r.journal.InTable() || len(r.session.temporaries)+len(r.client.Options().SkipHosts) > 0 {
		return nil
	}
	request := queue.Request{Recheck: true}
	for _, t := range tasks {
		request.Statements = append(request.Statements, t.Queue)
	}
	if r.queue.Check(ctx, request).Queue.State != reports.QueueClear {
		return nil
	}
	for i, t := range tasks {
		e := r.execution(t)
		// One that an earlier try has left a trace of goes alone.
		if e.attempt.State.Troubled() || e.attempt.Succeeded != nil || e.publicDigest() == "" || e.describe(ctx, e.attempt) != nil {
			break
		}
		if len(e.logs()) != 1 || isDatabaseLog(e.delivery) || e.mayMakeNoEntry() || e.attempt.Marks != nil || e.attempt.Positions[""] < 0 {
			break
		}
		if i == 0 && !e.delivery.log().GrewBy(ctx, 0) {
			break
		}
		e.attempt.Positions[""] += int64(i)
		e.attempt.Sent = r.sendTime()
		batch = append(batch, e)
	}
	return batch
}

// sendBatch returns how many it has sent, the hosts' reports on those that went well, and the answer to the last.
func (r *Runner) sendBatch(ctx, patient context.Context, batch []*execution) (sent int, reported [][]queue.HostStatus, answer error) {
	ctx, cancel := context.WithTimeout(ctx, batchLasts)
	defer cancel()
	log := batch[0].delivery.log()
	for _, e := range batch {
		if e.configure(patient) != nil || e.session.Server().ID != e.attempt.Server || ctx.Err() != nil {
			break
		}
		began := time.Now()
		sent++
		if answer = e.send(patient); answer != nil {
			break
		}
		e.sent = true
		hosts := e.awaitNewest(ctx, log, sent, began)
		if e.took = time.Since(began); hosts == nil {
			break
		}
		r.quickest[e.st.Kind], reported = min(e.took, cmp.Or(r.quickest[e.st.Kind], e.took)), append(reported, hosts)
	}
	return sent, reported, answer
}

// awaitNewest returns the reports on the nth entry of the batch, if that is the log's newest and every host runs it well.
func (e *execution) awaitNewest(ctx context.Context, log *queue.Log, n int, began time.Time) (hosts []queue.HostStatus) {
	if !log.GrewBy(ctx, n) {
		return nil
	}
	// Each look takes time from the hosts, so the first waits until a quick statement of the kind would be near its end.
	select {
	case <-time.After(e.quickest[e.st.Kind]*3/4 - time.Since(began)):
	case <-ctx.Done():
	}
	failed := false
	err := e.poll(ctx, func() (bool, error) {
		var err error
		hosts, err = log.Finished(ctx, e.attempt.Positions[""]+1)
		failed = err != nil || slices.ContainsFunc(hosts, func(h queue.HostStatus) bool { return h.Code != 0 })
		return failed || len(hosts) >= len(e.delivery.hosts()), nil
	})
	if failed || err != nil {
		return nil
	}
	return hosts
}

// confirmBatch reads the entries that were only counted so far. Each statement whose own entry
// all its hosts have reported has then run, and is given one read of the hosts to show its effect.
func (r *Runner) confirmBatch(ctx context.Context, batch []*execution, reported [][]queue.HostStatus) {
	if len(batch) == 0 {
		return
	}
	first := batch[0]
	var targets, altered []parser.Name
	for _, e := range batch {
		if targets = append(targets, e.Step.Target); e.st.Kind == parser.AlterTable {
			altered = append(altered, e.Step.Target)
		}
	}
	var seen shared
	var unread error
	var reads sync.WaitGroup
	reads.Go(func() { seen.catalogues, unread = first.catalogues(ctx, first.runsOn(), targets...) })
	if altered != nil {
		reads.Go(func() { seen.replicas = r.client.Replicas(ctx, first.runsOn(), altered...) })
	}
	entries, _ := first.delivery.log().After(ctx, first.attempt.Positions[""])
	reads.Wait()
	for i, e := range batch {
		found, sure := e.pick(entries)
		if !sure || len(found) != 1 || found[0].Number != e.attempt.Positions[""]+1 || !e.ranOn(found[0], reported[i]) {
			return
		}
		e.chooseLog(e.delivery, found)
		for _, h := range reported[i] {
			e.run.Hosts = append(e.run.Hosts, e.hostRun(found[0], h))
		}
		if e.record(journal.Ran) == nil && unread == nil && !slices.ContainsFunc(seen.replicas, func(h cluster.HostReplicas) bool { return h.Err != nil }) {
			e.shared = &seen
		}
	}
}

// ranOn reports whether the hosts that have reported are the entry's, and the cluster's.
func (e *execution) ranOn(entry queue.Entry, reported []queue.HostStatus) bool {
	return len(entry.Hosts) == len(reported) && !slices.ContainsFunc(reported, func(h queue.HostStatus) bool {
		return !slices.ContainsFunc(entry.Hosts, func(host string) bool { return strings.EqualFold(host, h.Host) }) || e.hostAt(h.Host) == cluster.Host{}
	})
}
