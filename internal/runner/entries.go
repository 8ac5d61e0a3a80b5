package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/internal/cure"
	"ddlgate/internal/journal"
	"ddlgate/internal/queue"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/rules"
)

// afterFailure is how long the other hosts are awaited once one has failed, so that the table of hosts is whole.
const afterFailure = 10 * time.Second

// awaitEntries follows the statement's entries until every host has reported.
func (e *execution) awaitEntries(ctx context.Context) error {
	entries, err := e.readEntries(ctx)
	if err != nil {
		return err
	}
	var failed time.Time
	slow := slowEntry{execution: e, checked: time.Now(), pinned: time.Now()}
	retrying := false
	err = e.watch(ctx, func() (_ bool, err error) {
		if retrying, err = e.readHosts(ctx, entries); err != nil {
			return false, err
		}
		left := e.hostsIn(reports.HostRunning, reports.HostWaiting)
		if e.hostsIn(reports.HostFailed) == nil {
			failed = time.Time{}
		} else if failed.IsZero() {
			failed = time.Now()
		}
		if left == nil && !retrying || !failed.IsZero() && (!e.resumed || retrying) && time.Since(failed) > afterFailure {
			return true, nil
		}
		total := int64(len(e.run.Hosts))
		e.wait(total-int64(len(left)), total, "waiting for %s to run %s%s", cmp.Or(some(left), some(e.hostsIn(reports.HostFailed))+", which has failed at it and tries again,"), some(e.attempt.Entries), slow.hint)
		return false, slow.check(ctx)
	})
	if err != nil {
		return err
	}
	return e.judgeHosts(ctx, retrying)
}

func (e *execution) readEntries(ctx context.Context) (entries []queue.Entry, err error) {
	log := e.delivery.log()
	if log == nil || log.Database != e.attempt.Log {
		return nil, e.doubt("the server no longer has the log that held %s", some(e.attempt.Entries))
	}
	if entries = e.entries; entries != nil {
		return entries, nil
	}
	err = e.read(ctx, func() error {
		entries, err = log.After(ctx, e.attempt.Positions[log.Database])
		return err
	})
	entries = slices.DeleteFunc(entries, func(entry queue.Entry) bool {
		// A log that was made anew repeats the old names.
		id, _ := tagOf(entry)
		return !slices.Contains(e.attempt.Entries, entry.Name) || (id == "" || id != e.attempt.QueryID) && e.likeEntry(entry) == different
	})
	if err == nil && len(entries) < len(e.attempt.Entries) {
		return nil, e.vanished()
	}
	return entries, err
}

func (e *execution) vanished() error {
	if e.attempt.State == journal.Stuck {
		// It was deleted, as the cure says.
		e.attempt.Partial = true
		return e.fail(&halt{message: "the statement's entry was deleted while it kept failing"})
	}
	return e.doubt("%s is gone from the DDL queue, and not every host was seen to finish it", some(e.attempt.Entries))
}

// readHosts fills in each host's report. retrying says that a host has failed, and will try again by itself.
func (e *execution) readHosts(ctx context.Context, entries []queue.Entry) (retrying bool, err error) {
	var hosts []reports.HostRun
	for _, entry := range entries {
		status, err := e.delivery.log().Status(ctx, entry)
		switch {
		case err != nil:
			return false, err
		case status.Vanished:
			return false, e.vanished()
		case len(status.Hosts) == 0:
			return false, e.doubt("%s names no host, so nothing tells who is to run it", entry.Name)
		}
		slices.SortStableFunc(status.Hosts, func(a, b queue.HostStatus) int { return cmp.Or(int(b.State-a.State), a.Since.Compare(b.Since)) })
		for _, h := range status.Hosts {
			hosts, retrying = append(hosts, e.hostRun(entry, h)), retrying || h.Retrying && !h.Skipped
		}
	}
	e.run.Hosts = hosts
	return retrying, nil
}

func (e *execution) hostRun(entry queue.Entry, h queue.HostStatus) reports.HostRun {
	run := reports.HostRun{Host: h.Host, Entry: entry.Name, State: reports.HostWaiting}
	if isDatabaseLog(e.delivery) {
		run.Replica = cmp.Or(e.hostAt(h.Host).DatabaseReplica, h.Host)
	}
	switch finished := h.State == queue.Finished; {
	case finished && h.Code == 0:
		run.State = reports.HostDone
	case finished && slices.Contains(e.attempt.Succeeded, h.Host) && cluster.AlreadySo(h.Code):
		run.State, run.Message = reports.HostDone, "an earlier try did it"
	case finished && len(e.client.Options().SkipHosts) > 0 && cluster.OnlyInactive(h.Code, h.Message):
		run.State, run.Message = reports.HostDone, "an inactive replica has yet to follow"
	case finished, h.Retrying && !h.Skipped:
		run.State, run.Code, run.Message, run.Reported = reports.HostFailed, h.Code, cluster.ServerMessage(h.Message), h.Message
	case h.Skipped:
		run.State, run.Message = reports.HostSkipped, "left out by --skip-host"
	case e.resumed && !e.delivery.awaits(h.Host):
		run.State, run.Message = reports.HostSkipped, "it has left the cluster"
	case h.State == queue.Active:
		run.State = reports.HostRunning
	}
	return run
}

// hostAt returns the delivery's host of that address, or the zero Host.
func (e *execution) hostAt(address string) cluster.Host {
	for _, host := range e.delivery.hosts() {
		if strings.EqualFold(host.Address(), address) {
			return host
		}
	}
	return cluster.Host{}
}

func (e *execution) hostsIn(states ...reports.HostState) (hosts []string) {
	for _, h := range e.run.Hosts {
		if slices.Contains(states, h.State) && !slices.Contains(hosts, h.Host) {
			hosts = append(hosts, h.Host)
		}
	}
	return hosts
}

// judgeHosts ends the wait for the entries.
func (e *execution) judgeHosts(ctx context.Context, retrying bool) error {
	failed, done := e.hostsIn(reports.HostFailed), e.hostsIn(reports.HostDone)
	switch {
	case failed == nil && done == nil:
		return fmt.Errorf("every host of %s is left out", some(e.attempt.Entries))
	case failed == nil && slices.ContainsFunc(done, func(host string) bool { return e.hostAt(host) == cluster.Host{} }):
		// The effect is looked for on every host that ran it, so one that has just joined must be known.
		e.topology.read = time.Time{}
		if err := e.read(ctx, func() error { return e.findDeliveries(ctx) }); err != nil {
			return err
		}
		fallthrough
	case failed == nil:
		e.noteOwed()
		return e.record(journal.Ran)
	}
	first := e.run.Hosts[slices.IndexFunc(e.run.Hosts, func(h reports.HostRun) bool { return h.State == reports.HostFailed })]
	h := &halt{outcome: reports.Failed, code: first.Code, message: fmt.Sprintf("There was an error on [%s]: %s", first.Host, first.Message)}
	if first.Code == cluster.CodeUnfinished {
		e.blameMutation(ctx, h)
	}
	if retrying || e.hostsIn(reports.HostRunning, reports.HostWaiting) != nil {
		// It stays queued in the journal, so that the next run hears the other hosts out.
		h.advice = append(h.advice, rules.Advice{Text: "Some hosts have yet to run it, or will try again by themselves. Remove the cause, and run the same command again."})
		return h
	}
	for _, host := range done {
		if !slices.ContainsFunc(failed, func(other string) bool { return e.shareOutcome(host, other) }) && !slices.Contains(e.attempt.Succeeded, host) {
			e.attempt.Succeeded = append(e.attempt.Succeeded, host)
		}
	}
	e.attempt.Partial = e.attempt.Succeeded != nil || e.mayHaveWritten(ctx, first.Code)
	return e.fail(h)
}

// shareOutcome reports whether one host's success means nothing once the other has failed. One replica runs a statement
// on a replicated table for its whole shard, and system.distributed_ddl_queue has the others as successes whatever happens.
func (e *execution) shareOutcome(a, b string) bool {
	return a == b || classify.ChangesTable(e.st) && (e.resumed || !e.Step.Table.Defined || e.Step.Table.Replicated()) && e.hostAt(a).Shard == e.hostAt(b).Shard
}

// slowEntry looks, now and then, into why the statement's entries take long.
type slowEntry struct {
	*execution
	checked, pinned time.Time
	// hint ends the progress line. hopeless says that the last check found what no wait would mend.
	hint     string
	hopeless bool
}

// check stops the run at an entry that will never finish. A host that waits
// for a failing mutation does not report a failure: it tries again, on some releases for ever.
func (w *slowEntry) check(ctx context.Context) error {
	if w.attempt.Marks != nil && time.Since(w.pinned) > time.Second {
		// An entry reports success when the mutation that it waits for is killed, so that must be known by then.
		w.pinned = time.Now()
		if err := w.pinRunningMutations(ctx); err != nil {
			return err
		}
	}
	if time.Since(w.checked) < lookAround {
		return nil
	}
	w.hint = w.failingHint(ctx)
	q, before := w.blockage(ctx, queue.Request{Failing: w.hint != ""}), w.hopeless
	w.checked, w.hopeless = time.Now(), false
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

// failingHint names the error of the statement's own mutation.
func (e *execution) failingHint(ctx context.Context) string {
	if len(e.attempt.Mutations) == 0 {
		return ""
	}
	replicas, _ := e.listReplicas(ctx)
	if found := e.findFailure(ctx, replicas, func(shard string, m cluster.Mutation) bool { return slices.Contains(e.attempt.Mutations[shard], m.ID) }); found != nil {
		return "; " + found.String()
	}
	return ""
}

// giveUp ends the wait. The verdict in the report has the cure.
func (e *execution) giveUp(b reports.Blocker) error {
	h := &halt{outcome: reports.Failed, code: cluster.CodeUnfinished, message: fmt.Sprintf("%s keeps failing at %s, and holds the DDL queue", some(b.Hosts), b.Entry)}
	if m := b.Mutation; m != nil && m.FailReason != "" {
		h.message = fmt.Sprintf("%s waits for the mutation %s of %s.%s, which keeps failing: %s", b.Entry, m.ID, m.Database, m.Table, m.FailReason)
		if e.attempt.Marks == nil || e.likeMutation(m.Command) == different {
			h.outcome, h.code = reports.Running, 0
			return h
		}
		if !e.harmless() {
			h.advice = []rules.Advice{{Text: "Run the cure at once. " + cure.Repeats}}
		}
	}
	return e.stop(journal.Stuck, h)
}

// leavesDatabaseOpen reports whether the initiator has left it to each host to choose the database of an entry's table.
func leavesDatabaseOpen(entry queue.Entry) bool {
	statements := parser.ParseSQL(entry.Query).Statements
	return len(entry.Hosts) > 0 && len(statements) == 1 && statements[0].Target.Table != "" && statements[0].Target.Database == ""
}
