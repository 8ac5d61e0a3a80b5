package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"ddlgate/internal/cluster"
	"ddlgate/internal/journal"
	"ddlgate/reports"
)

const (
	// unseenFor is how long no replica in touch with Keeper may show a mutation before it counts as gone.
	unseenFor = 10 * time.Second
	// failingFor is how long a mutation must fail without progress. Many a failure passes by itself.
	failingFor = 3 * time.Second
)

// mutationWatch follows the statement's mutations.
type mutationWatch struct {
	*flight
	replicas []replica
	// most is the largest number of parts that were left, and left the last.
	most, left int64
	// unseen, moved and failed are when a mutation was first missed, last made progress, and was first seen failing since.
	unseen, moved, failed time.Time
}

func (f *flight) awaitMutations(ctx context.Context, replicas []replica) error {
	w := &mutationWatch{flight: f, replicas: replicas, moved: time.Now()}
	if err := f.watch(ctx, func() (bool, error) { return w.step(ctx) }); err != nil {
		return err
	}
	for shard, ids := range f.attempt.Mutations {
		if len(ids) > 1 && f.expectsMutation() && !f.Step.Effect.Metadata && f.attempt.QueryID != "" {
			f.run.Message = fmt.Sprintf("%s has had this mutation %d times (%s): the server repeated it, or someone else ran it too", shard, len(ids), some(ids))
		}
	}
	return nil
}

func (w *mutationWatch) step(ctx context.Context) (done bool, err error) {
	s, err := w.look(ctx, w.replicas)
	if err != nil {
		w.unseen = time.Time{}
		return false, w.bearWith(err)
	}
	if err := w.pinMutations(s); err != nil {
		return false, final{err}
	}
	var busy, missing []string
	var left int64
	for i, r := range w.replicas {
		ids := w.attempt.Mutations[r.shard]
		if ids == nil && w.expectsMutation() || slices.ContainsFunc(ids, func(id string) bool { return !s.shows(r.shard, id) }) {
			missing = append(missing, r.host.Address())
		}
		finished := 0
		for _, m := range s.records[i] {
			if slices.Contains(ids, m.id) && m.done {
				finished++
			} else if slices.Contains(ids, m.id) {
				left += m.partsToDo
			}
		}
		if finished < len(ids) {
			busy = append(busy, r.host.Address())
		}
	}
	if missing != nil {
		return false, w.missing(ctx, missing)
	}
	if w.unseen = (time.Time{}); busy == nil {
		return true, nil
	}
	if left != w.left {
		w.left, w.most, w.moved, w.failed = left, max(w.most, left), time.Now(), time.Time{}
	}
	w.wait(w.most-left, w.most, "mutating %s on %s: %d parts to do", w.Step.Target, some(busy), left)
	if time.Since(w.moved) < time.Second {
		return false, nil
	}
	return false, w.checkFailing(ctx)
}

// shows reports whether any replica of a shard has the mutation.
func (s *sight) shows(shard, id string) bool {
	for i, r := range s.replicas {
		if r.shard == shard && slices.ContainsFunc(s.records[i], func(m mutation) bool { return m.id == id }) {
			return true
		}
	}
	return false
}

// pinMutations records the ids once they are seen, so that one that goes missing is noticed, also by a later run.
func (w *mutationWatch) pinMutations(s *sight) error {
	pinned, grown := map[string][]string{}, false
	for shard, ids := range w.attempt.Mutations {
		pinned[shard] = ids
	}
	for shard, ids := range s.ours {
		// Someone else's later mutation may resemble the statement, and is not awaited.
		if pinned[shard] == nil {
			pinned[shard], grown = ids, true
		}
	}
	if !grown {
		return nil
	}
	w.attempt.Mutations = pinned
	return w.record(w.attempt.State)
}

// missing gives replicas time to learn of a mutation, and then says that it is gone.
func (w *mutationWatch) missing(ctx context.Context, hosts []string) error {
	if w.table.replicated() || w.table.shared() {
		replicas, err := w.readReplicas(ctx, hostsOf(w.replicas))
		if w.unseen.IsZero() || err != nil || slices.ContainsFunc(replicas, func(r replica) bool { return r.readOnly }) {
			w.unseen = time.Now()
		}
		if w.wait(0, 0, "waiting for the mutation to show on %s", some(hosts)); time.Since(w.unseen) < unseenFor {
			return nil
		}
	}
	if w.attempt.State == journal.Failing {
		// It was killed, as the cure says.
		w.attempt.Partial, w.attempt.Marks = true, nil
		return final{w.fail(&halt{message: "the statement's failing mutation was killed"})}
	}
	return w.doubt("the statement's mutation of %s is not in system.mutations on %s, and was not seen to finish; "+
		"if it was killed, it may have changed some parts and not others", w.Step.Target, some(hosts))
}

// checkFailing stops the run if the statement's mutation keeps failing, or an earlier one that it waits for.
func (w *mutationWatch) checkFailing(ctx context.Context) error {
	found := w.findFailure(ctx, w.replicas, func(shard string, m cluster.Mutation) bool {
		ids := w.attempt.Mutations[shard]
		return len(ids) > 0 && mutationNumber(m.ID) <= mutationNumber(slices.Max(ids))
	})
	switch {
	case found == nil:
		w.failed = time.Time{}
		return nil
	case w.failed.IsZero():
		w.failed = time.Now()
	}
	if time.Since(w.failed) < failingFor {
		return nil
	}
	w.run.Hosts = found.hosts
	if m := found.mutation; !slices.Contains(w.attempt.Mutations[found.shard], m.ID) {
		return &halt{outcome: reports.Running, advice: found.cure, message: fmt.Sprintf("the statement's mutation waits behind %s (%s), which keeps failing: %s",
			m.ID, m.Command, m.FailReason)}
	}
	if err := w.record(journal.Failing); err != nil {
		return final{err}
	}
	return &halt{outcome: reports.Failed, code: codeUnfinished, advice: found.cure, message: found.String()}
}
