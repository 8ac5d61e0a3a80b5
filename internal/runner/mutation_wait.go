package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"ddlgate/internal/amount"
	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/internal/cure"
	"ddlgate/internal/journal"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/rules"
)

const (
	// unseenFor is how long no replica in touch with Keeper may show a mutation before it counts as gone.
	// One that has been seen needs no time to reach them, and has goneFor.
	unseenFor, goneFor = 10 * time.Second, 2 * time.Second
)

// mutationWatch follows the statement's mutations.
type mutationWatch struct {
	*execution
	replicas []replica
	// most is the largest number of parts that were left, and left the last.
	most, left int64
	// busy are the hosts that were last seen at work on it, and finished those that have it whole.
	busy, finished []cluster.Host
	// unseen, moved and failed are when a mutation was first missed, last made progress, and was first seen failing since.
	unseen, moved, failed time.Time
}

func (e *execution) awaitMutations(ctx context.Context, replicas []replica) error {
	w := &mutationWatch{execution: e, replicas: replicas, moved: time.Now()}
	if err := e.watch(ctx, func() (bool, error) { return w.step(ctx) }); err != nil {
		// A host that has finished the entry is not done while it mutates.
		for i, h := range e.run.Hosts {
			if h.State == reports.HostDone && slices.Contains(addresses(w.busy), h.Host) {
				e.run.Hosts[i].State = reports.HostRunning
			}
		}
		if h, halted := errors.AsType[*halt](err); halted && !e.harmless() && !e.noRetry && len(w.finished) > 0 {
			h.advice = append(h.advice, rules.Advice{Text: "It has finished on " + some(addresses(w.finished)) + ", where a second run would repeat it."})
		}
		return err
	}
	return nil
}

func (w *mutationWatch) step(ctx context.Context) (done bool, err error) {
	v, err := w.viewMutations(ctx, w.replicas)
	if err != nil {
		w.unseen = time.Time{}
		return false, err
	}
	if err := cmp.Or(w.pinMutations(v), w.checkRepeated(v)); err != nil {
		return false, err
	}
	busy, missing, left := v.progress(w.attempt.Mutations, w.attempt.Mutates || w.isMutation())
	if at := slices.IndexFunc(v.vague, func(shard string) bool { return w.attempt.Mutations[shard] == nil }); at >= 0 {
		h := w.doubt("the mutation %s of %s is much like the statement, but not surely the same", some(v.ours[v.vague[at]]), w.Step.Target)
		if sure := slices.DeleteFunc(slices.Clone(w.replicas), func(r replica) bool { return w.attempt.Mutations[r.shard] == nil }); len(sure) > 0 && !w.harmless() {
			h.advice = append(h.advice, rules.Advice{Text: "It has begun on " + some(addresses(hostsOf(sure))) + ", where a second run would repeat it."})
		}
		return false, h
	}
	w.finished = slices.DeleteFunc(hostsOf(w.replicas), func(host cluster.Host) bool { return slices.Contains(busy, host) || slices.Contains(missing, host) })
	if w.busy = busy; missing != nil {
		if needless, err := w.needsNoMutation(ctx, missing); !needless || err != nil {
			return false, w.missing(ctx, missing, err)
		}
	}
	if w.unseen = (time.Time{}); busy == nil {
		return true, w.checkWhole(ctx, v)
	}
	if left != w.left {
		w.left, w.most, w.moved, w.failed = left, max(w.most, left), time.Now(), time.Time{}
	}
	w.wait(w.most-left, w.most, "mutating %s on %s: %s to do", w.Step.Target, some(addresses(busy)), amount.Of(int(left), "part"))
	if time.Since(w.moved) < time.Second {
		return false, nil
	}
	return false, w.checkFailing(ctx)
}

func addresses(hosts []cluster.Host) (all []string) {
	for _, host := range hosts {
		all = append(all, host.Address())
	}
	return all
}

// needsNoMutation reports whether the hosts' parts are as the statement would leave them.
func (w *mutationWatch) needsNoMutation(ctx context.Context, hosts []cluster.Host) (bool, error) {
	if !showsInParts(w.st.Commands) {
		return false, nil
	}
	// A replica that has yet to learn of the mutation has old parts, or none that could be.
	if held, err := w.heldBy(ctx, hosts, w.st.Commands); len(held.OldTypes) > 0 || err != nil || w.attempt.Mutations == nil && !w.resumed {
		return len(held.OldTypes) == 0, err
	}
	// The parts also agree with a definition that was put back after a kill.
	left, err := w.readLeftovers(ctx)
	if parts := w.client.DetachedParts(ctx, hosts, w.table.name); parts > 0 {
		w.run.Message = fmt.Sprintf("the attached parts of %s have the change, but it also has %s: one that has an old type may fail every query once it is attached", w.Step.Target, amount.Of(parts, "detached part"))
	}
	return !left.converts && !left.restored, err
}

// checkWhole keeps a mutation that an operator has run for one of the statement's commands from passing for all of them.
func (w *mutationWatch) checkWhole(ctx context.Context, v *mutationView) error {
	if len(w.st.Commands) < 2 && !slices.ContainsFunc(w.st.Commands, convertsAndExpires) || w.attempt.Unaltered.Digest == "" || !w.resumed {
		return nil
	}
	left, err := w.readLeftovers(ctx)
	if err != nil {
		return err
	}
	var short []cluster.Host
	for _, r := range w.replicas {
		lacks := func(c *parser.Command) bool {
			op := c.Op
			if classify.SetsTTL(c) && w.Step.MaterializesTTL() {
				op = parser.OpMaterializeTTL
			} else if !classify.IsMutation(c) || c.Guard.Present {
				return false
			}
			return !slices.ContainsFunc(v.of(r.shard), func(m cluster.Mutation) bool {
				return m.Done && slices.ContainsFunc(cure.Commands(m.Command), func(theirs *parser.Command) bool { return theirs.Op == op })
			})
		}
		if left.converts || !left.inLine() || slices.ContainsFunc(w.st.Commands, lacks) {
			short = append(short, r.host)
		}
	}
	if short != nil {
		return final{w.killed(ctx, short)}
	}
	return nil
}

// missing gives replicas time to learn of a mutation, and then says that it is gone.
func (w *mutationWatch) missing(ctx context.Context, hosts []cluster.Host, unread error) error {
	if unread != nil {
		return unread
	}
	if w.table.usesKeeper() {
		replicas, err := w.readReplicas(ctx, hostsOf(w.replicas))
		if w.unseen.IsZero() || err != nil || anyReadOnly(replicas) {
			w.unseen = time.Now()
		}
		patience := unseenFor
		if w.attempt.State == journal.Killed || !slices.ContainsFunc(w.replicas, func(r replica) bool { return w.attempt.Mutations[r.shard] == nil }) {
			patience = goneFor
		}
		if w.wait(0, 0, "waiting for the mutation to show on %s, where it may have been killed", some(addresses(hosts))); time.Since(w.unseen) < patience {
			return nil
		}
	}
	return final{w.killed(ctx, hosts)}
}

// checkFailing stops the run if the statement's mutation keeps failing, or an earlier one that it waits for.
func (w *mutationWatch) checkFailing(ctx context.Context) error {
	found := w.findFailure(ctx, w.replicas, func(shard string, m cluster.Mutation) bool {
		return slices.ContainsFunc(w.attempt.Mutations[shard], func(id string) bool { return cluster.MutationNumber(m.ID) <= cluster.MutationNumber(id) })
	})
	switch {
	case found == nil:
		w.failed = time.Time{}
		return nil
	case w.failed.IsZero():
		w.failed = time.Now()
	}
	if time.Since(w.failed) < cluster.FailingFor {
		return nil
	}
	w.run.Hosts = found.hosts
	if m := found.mutation; !slices.Contains(w.attempt.Mutations[found.shard], m.ID) {
		return &halt{outcome: reports.Running, advice: found.cure, message: fmt.Sprintf("the statement's mutation waits behind %s (%s), which keeps failing: %s",
			m.ID, m.Command, m.FailReason)}
	}
	return w.stop(journal.Failing, &halt{outcome: reports.Failed, code: cluster.CodeUnfinished, advice: found.cure, message: found.String()})
}
