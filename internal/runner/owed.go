package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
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

// A host that --skip-host has left out runs its entries of the DDL queue when it is back, and may fail at them:
// a replica cannot join a table that has since been altered. So the statement is owed to it until its report is read.

// noteOwed lists the hosts on which the statement is not followed. A Replicated database brings its replicas' definitions in line, but not their rows.
func (e *execution) noteOwed() {
	onRows := e.attempt.Marks != nil || e.st.Kind == parser.Truncate || slices.ContainsFunc(e.st.Commands, func(c *parser.Command) bool { return c.Partition != nil })
	if e.attempt.Owed = nil; isDatabaseLog(e.delivery) && !onRows {
		return
	}
	for _, host := range e.hostsIn(reports.HostSkipped, reports.HostDone) {
		if e.client.Options().Skips(host) {
			e.attempt.Owed = append(e.attempt.Owed, host)
		}
	}
}

// owedNow returns those that are no longer left out.
func (r *Runner) owedNow(a journal.Attempt) []string {
	return slices.DeleteFunc(slices.Clone(a.Owed), r.client.Options().Skips)
}

// confirmOwed hears out the hosts that are back. Whatever they say, the statement stays done on the others.
func (e *execution) confirmOwed(ctx context.Context) error {
	back := e.owedNow(e.attempt)
	if len(back) == 0 || e.attempt.Groups != nil {
		return nil
	}
	err := e.awaitOwed(ctx, back)
	unfinished := e.hostsIn(reports.HostRunning, reports.HostWaiting) != nil
	if err == nil && !unfinished && e.attempt.Marks != nil {
		err = e.awaitOwedMutation(ctx, back)
	}
	if h, halted := errors.AsType[*halt](err); halted && h.outcome != reports.NotSubmitted {
		h.message = fmt.Sprintf("%s was left out by --skip-host: %s", some(back), h.message)
		if h.outcome == reports.Unknown {
			h.advice = nil // a retry is not on offer
		}
		h.advice = append(h.advice, rules.Advice{Text: "Keep inserts away from that host, and bring it in line. `ddlgate drift` shows how its definitions differ, but not its rows: " +
			"a change of rows that it lacks must be run there by hand. Then run the same command with --resolve done."})
	}
	if err != nil || unfinished {
		return err
	}
	if e.attempt.Owed = slices.DeleteFunc(slices.Clone(e.attempt.Owed), func(host string) bool { return slices.Contains(back, host) }); len(e.attempt.Owed) == 0 {
		e.attempt.Owed = nil
	}
	return e.record(journal.Done)
}

// awaitOwed leaves hosts unfinished only where the queue is forced.
func (e *execution) awaitOwed(ctx context.Context, back []string) error {
	entries, err := e.readEntries(ctx)
	if err != nil {
		return err
	}
	began, checked := time.Now(), time.Now()
	return e.watch(ctx, func() (bool, error) {
		var q *reports.Queue
		if time.Since(checked) > lookAround {
			// Before the hosts' reports, so that a clear queue and a missing report are not two moments.
			q, checked = e.queue.Check(ctx, queue.Request{Statements: []queue.Statement{e.Queue}}).Queue, time.Now()
		}
		if _, err := e.readHosts(ctx, entries); err != nil {
			return false, err
		}
		e.run.Hosts = slices.DeleteFunc(e.run.Hosts, func(h reports.HostRun) bool {
			return !slices.Contains(back, h.Host) || cluster.OnlyInactive(h.Code, h.Reported)
		})
		if at := slices.IndexFunc(e.run.Hosts, func(h reports.HostRun) bool { return h.State == reports.HostFailed }); at >= 0 {
			return false, &halt{outcome: reports.Failed, code: e.run.Hosts[at].Code, message: "it has since failed at this: " + e.run.Hosts[at].Message}
		}
		left := e.hostsIn(reports.HostRunning, reports.HostWaiting)
		switch {
		case left == nil, q != nil && q.State == reports.QueueBlocked && q.Forced != "":
			return true, nil
		case q == nil:
		case q.State == reports.QueueClear:
			return false, e.doubt("it has passed over %s", some(e.attempt.Entries))
		case q.State != reports.QueueBusy && time.Since(began) > e.Options.Wait:
			e.verdict = q
			return false, &halt{outcome: reports.NotSubmitted, message: some(left) + " was left out by --skip-host, and has yet to run this"}
		}
		e.wait(0, 0, "waiting for %s, which --skip-host left out, to run %s", some(left), some(e.attempt.Entries))
		return false, nil
	})
}

// awaitOwedMutation waits until those hosts have no work left on the statement's mutation. Later statements may have renamed or dropped its table.
func (e *execution) awaitOwedMutation(ctx context.Context, back []string) error {
	hosts := slices.DeleteFunc(e.runsOn(), func(host cluster.Host) bool { return !slices.Contains(back, host.Address()) })
	began := time.Now()
	return e.watch(ctx, func() (bool, error) {
		if err := e.findStorage(ctx); err != nil {
			return false, err
		}
		replicas, err := e.readReplicas(ctx, hosts)
		if err != nil {
			return false, err
		}
		v, err := e.viewMutations(ctx, replicas)
		if err != nil {
			return false, err
		}
		for i, r := range replicas {
			ids := e.owedMutations(v, i)
			// A replica lists its finished mutations only for a while, and the newest longest.
			unlisted := ids == nil && e.table.engine != "" && (e.attempt.Mutates || e.isMutation()) || slices.ContainsFunc(ids, func(id string) bool {
				return !slices.ContainsFunc(v.records[i], func(m cluster.Mutation) bool { return cluster.MutationNumber(m.ID) >= cluster.MutationNumber(id) })
			})
			at := slices.IndexFunc(v.records[i], func(m cluster.Mutation) bool { return !m.Done && slices.Contains(ids, m.ID) })
			switch {
			case unlisted && time.Since(began) > unseenFor:
				return false, e.doubt("it does not list the statement's mutation")
			case at >= 0 && v.records[i][at].FailReason != "" && time.Since(began) > cluster.FailingFor:
				m := v.records[i][at]
				h := &halt{outcome: reports.Failed, code: cluster.CodeUnfinished, message: "its mutation " + m.ID + " keeps failing: " + m.FailReason}
				if found := e.findFailure(ctx, replicas, func(string, cluster.Mutation) bool { return true }); found != nil {
					h.advice = found.cure
				}
				return false, h
			case unlisted || at >= 0:
				e.wait(0, 0, "mutating %s on %s, which --skip-host left out", e.Step.Target, r.host.Address())
				return false, nil
			}
		}
		return true, nil
	})
}

// owedMutations returns the ids of the statement's mutations on one of the view's replicas.
func (e *execution) owedMutations(v *mutationView, replica int) (ids []string) {
	shard := v.replicas[replica].shard
	// One that is merely like the statement may be a neighbour's.
	if pinned := e.attempt.Mutations[shard]; pinned != nil || slices.Contains(v.vague, shard) {
		return pinned
	}
	commands := 0
	// The host has no mark, so only the time tells this mutation from an earlier one of the same text.
	for _, m := range v.records[replica] {
		if slices.Contains(v.ours[shard], m.ID) && !m.Created.Before(e.attempt.Sent.Truncate(time.Second)) {
			ids, commands = append(ids, m.ID), commands+len(cure.Commands(m.Command))
		}
	}
	// The cure of a killed one may repeat one of its commands.
	if commands < min(2, e.mutatingCommands()) {
		return nil
	}
	return ids
}

// mutatingCommands counts those of the statement that are sure to be in its mutation, unless the host has their definition already.
func (e *execution) mutatingCommands() (count int) {
	for _, c := range e.st.Commands {
		if classify.IsMutation(c) || classify.SetsType(c) || c.Op == parser.OpDropColumn || c.Op == parser.OpRenameColumn {
			count++
		}
	}
	return count
}
