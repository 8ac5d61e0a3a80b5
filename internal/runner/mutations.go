package runner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/internal/cure"
	"ddlgate/internal/distinct"
	"ddlgate/parser"
)

// isMutation reports whether the statement is a mutation in itself, so that system.mutations shows whether it ran.
func (e *execution) isMutation() bool {
	patches := func(name string) bool {
		return strings.HasPrefix(cmp.Or(e.Step.Setting(name), e.setting(name)), "lightweight")
	}
	if e.st.Kind == parser.Update || e.st.Kind == parser.Delete && patches("lightweight_delete_mode") || patches("alter_update_mode") {
		return false
	}
	return (e.table.mergeTree() || e.table.engine == "") &&
		slices.ContainsFunc(e.st.Commands, func(c *parser.Command) bool { return classify.IsMutation(c) && !c.Guard.Present })
}

// startsMutation reports whether a step's change of definition is sure to start a mutation, by what is known of its table.
func startsMutation(step *estimator.Step) bool {
	t := step.Table
	return t.Defined && t.ColumnsKnown && slices.ContainsFunc(step.Effect.Changes, func(change estimator.Change) bool {
		switch c := change.Command; {
		case !change.Mutation || classify.IsMutation(c) && !c.Guard.Present:
			return false
		case change.Work == estimator.ConvertColumn:
			return change.Conversion.From != nil
		case classify.SetsTTL(c):
			return t.TTLKnown && (c.Op == parser.OpModifyTTL || t.Column(c.Name) != nil)
		case c.Op == parser.OpDropIndex, c.Op == parser.OpClearIndex, c.Op == parser.OpMaterializeIndex:
			return hasIndex(t, c.Name)
		case c.Op == parser.OpDropProjection, c.Op == parser.OpClearProjection, c.Op == parser.OpMaterializeProjection:
			return hasProjection(t, c.Name)
		}
		return change.Columns != nil && t.Column(change.Columns[0]) != nil
	})
}

// noteMutations records whether a mutation must show, and the number of each host's newest one that is older than the statement.
func (e *execution) noteMutations(ctx context.Context, older func(cluster.Mutation) bool) error {
	if !e.Step.Effect.Mutation && !e.owesMutation {
		return nil
	}
	if err := e.findStorage(ctx); err != nil {
		return err
	}
	// Before this setting came, a change of definition did its work without a mutation.
	_, modern := e.client.Server.Setting("materialize_ttl_after_modify")
	e.attempt.Mutates, e.attempt.Marks = e.isMutation() || modern && e.table.mergeTree() && (e.owesMutation || startsMutation(e.Step)), map[string]int64{}
	for _, h := range e.client.AllMutations(ctx, e.each, e.runsOn(), e.table.name, math.MaxInt64) {
		// With --force-queue a host may be down. Its mark is then its shard's, or too early, which only makes the wait longer.
		if h.Err != nil && !cluster.Down(h.Err) {
			return h.Err
		}
		mark := int64(-1)
		for _, m := range h.Mutations {
			if older(m) {
				mark = max(mark, cluster.MutationNumber(m.ID))
			}
		}
		e.attempt.Marks[hostKey(h.Host)] = mark
	}
	return nil
}

// markOf returns the mark that the replicas of a shard share.
func (e *execution) markOf(replicas []replica, shard string) int64 {
	mark := int64(-1)
	for _, r := range replicas {
		own, known := e.attempt.Marks[hostKey(r.host)]
		// The statement was expected to enter a log, so the marks are by address.
		if hosts := e.deliveries[0].hosts(); !known && r.host.Cluster == "" {
			if i := slices.IndexFunc(hosts, func(h cluster.Host) bool { return h.Local }); i >= 0 {
				own, known = e.attempt.Marks[hostKey(hosts[i])]
			}
		}
		if known && r.shard == shard {
			mark = max(mark, own)
		}
	}
	return mark
}

// mutationView is one look at the mutations of the statement's table.
type mutationView struct {
	replicas []replica
	// records has each replica's mutations but for the killed ones, and ours the ids of the statement's in each shard.
	records [][]cluster.Mutation
	ours    map[string][]string
	// vague has the shards in which those only resemble the statement.
	vague []string
	// trimmed says that newer ones have pushed out of the list the one that was last before the statement, and so perhaps the statement's too.
	trimmed bool
}

func (v *mutationView) anywhere() bool { return len(v.ours) > 0 }

func (v *mutationView) everywhere() bool {
	return !slices.ContainsFunc(v.replicas, func(r replica) bool { return v.ours[r.shard] == nil })
}

// shows reports whether any replica of a shard has the mutation.
func (v *mutationView) shows(shard, id string) bool {
	for i, r := range v.replicas {
		if r.shard == shard && slices.ContainsFunc(v.records[i], func(m cluster.Mutation) bool { return m.ID == id }) {
			return true
		}
	}
	return false
}

// of returns the statement's mutations, as each replica of a shard has them.
func (v *mutationView) of(shard string) (found []cluster.Mutation) {
	for i, r := range v.replicas {
		for _, m := range v.records[i] {
			if r.shard == shard && slices.Contains(v.ours[shard], m.ID) {
				found = append(found, m)
			}
		}
	}
	return found
}

// progress sorts the replicas by how far they are with the mutations that are pinned for their shard.
// Where a mutation is owed, a shard with none pinned is missing it.
func (v *mutationView) progress(pinned map[string][]string, owed bool) (busy, missing []cluster.Host, partsLeft int64) {
	for i, r := range v.replicas {
		ids, finished := pinned[r.shard], 0
		for _, m := range v.records[i] {
			if slices.Contains(ids, m.ID) && m.Done {
				finished++
			} else if slices.Contains(ids, m.ID) {
				partsLeft += m.PartsToDo
			}
		}
		switch {
		case ids == nil && owed, slices.ContainsFunc(ids, func(id string) bool { return !v.shows(r.shard, id) }):
			missing = append(missing, r.host)
		case finished < len(ids):
			busy = append(busy, r.host)
		}
	}
	return busy, missing, partsLeft
}

func (e *execution) viewMutations(ctx context.Context, replicas []replica) (*mutationView, error) {
	earliest := int64(math.MaxInt64)
	for _, r := range replicas {
		earliest = min(earliest, e.markOf(replicas, r.shard))
	}
	v := &mutationView{replicas: replicas, ours: map[string][]string{}}
	alike := map[string][]string{}
	for i, h := range e.client.AllMutations(ctx, e.each, hostsOf(replicas), e.table.name, earliest) {
		if h.Err != nil {
			return nil, h.Err
		}
		const finishedKept = 100
		shard, records := replicas[i].shard, slices.DeleteFunc(h.Mutations, func(m cluster.Mutation) bool { return m.Killed })
		mark := e.markOf(replicas, shard)
		v.trimmed = v.trimmed || len(records) > 0 && cluster.MutationNumber(records[0].ID) > mark && (mark >= 0 || len(records) >= finishedKept)
		records = slices.DeleteFunc(records, func(m cluster.Mutation) bool { return e.tookOverID(shard, m) })
		v.records = append(v.records, records)
		for _, m := range records {
			if cluster.MutationNumber(m.ID) <= mark {
				continue
			}
			if into := map[likeness]map[string][]string{same: v.ours, similar: alike}[e.likeMutation(m.Command)]; into != nil && !slices.Contains(into[shard], m.ID) {
				into[shard] = append(into[shard], m.ID)
			}
		}
	}
	for shard, ids := range alike {
		if v.ours[shard] == nil {
			v.ours[shard], v.vague = ids, append(v.vague, shard)
		}
	}
	return v, nil
}

// tookOverID reports whether a mutation has the id of the statement's killed one, and does not make up for that.
func (e *execution) tookOverID(shard string, m cluster.Mutation) bool {
	created, known := e.attempt.Created[shard]
	return known && m.Created.Unix() > created && slices.Contains(e.attempt.Mutations[shard], m.ID) && (!e.harmless() || e.likeMutation(m.Command) != same)
}

// findMutations looks once, at replicas that are in touch with Keeper and so know of every mutation.
func (e *execution) findMutations(ctx context.Context) (v *mutationView, err error) {
	began := time.Now()
	err = e.watch(ctx, func() (bool, error) {
		replicas, err := e.listReplicas(ctx)
		if err == nil {
			v, err = e.viewMutations(ctx, replicas)
		}
		if err != nil || anyReadOnly(replicas) {
			began = time.Now()
			return false, err
		}
		return v.everywhere() || !e.table.usesKeeper() || time.Since(began) > inTransit, nil
	})
	return v, err
}

// pinMutations records the ids once they are seen, so that one that goes missing is noticed, also by a later run.
func (e *execution) pinMutations(v *mutationView) error {
	pinned, created, changed := map[string][]string{}, map[string]int64{}, false
	maps.Copy(pinned, e.attempt.Mutations)
	maps.Copy(created, e.attempt.Created)
	for shard, ids := range v.ours {
		// A later mutation that is much the same is someone else's, such as one that undoes the statement's, and is not awaited.
		// But where a repeat is safe, it finishes the work of one that was killed, whoever submitted it.
		if slices.Contains(v.vague, shard) && (pinned[shard] != nil || e.resumed && e.attempt.QueryID != "") {
			continue
		}
		killed := slices.ContainsFunc(pinned[shard], func(id string) bool { return !v.shows(shard, id) })
		if pinned[shard] == nil || killed && e.harmless() && cluster.MutationNumber(ids[len(ids)-1]) > cluster.MutationNumber(pinned[shard][len(pinned[shard])-1]) {
			pinned[shard], changed = ids, true
			if !e.table.usesKeeper() {
				for _, m := range v.of(shard) {
					created[shard] = max(created[shard], m.Created.Unix())
				}
			}
		}
	}
	if !changed {
		return nil
	}
	e.attempt.Mutations, e.attempt.Created = pinned, created
	return e.record(e.attempt.State)
}

// checkRepeated stops at a change of rows that a shard has had more than once. A host runs an entry again if it restarts, or its mutation is killed, while it waits.
func (e *execution) checkRepeated(v *mutationView) error {
	if e.harmless() || e.attempt.QueryID == "" {
		return nil
	}
	var repeats []string
	for _, shard := range slices.Sorted(maps.Keys(v.ours)) {
		var ids []string
		if !slices.ContainsFunc(e.st.Commands, changesDefinition) {
			ids = slices.Clone(e.attempt.Mutations[shard]) // one that was killed has changed some parts
		}
		for _, m := range v.of(shard) {
			if !slices.Contains(v.vague, shard) && slices.ContainsFunc(cure.Commands(m.Command), func(c *parser.Command) bool { return c.Where != nil }) {
				ids = distinct.Append(ids, m.ID)
			}
		}
		if len(ids) > 1 {
			hosts := hostsOf(slices.DeleteFunc(slices.Clone(v.replicas), func(r replica) bool { return r.shard != shard }))
			repeats = append(repeats, fmt.Sprintf("the shard of %s has had this mutation %d times (%s)", some(addresses(hosts)), len(ids), some(ids)))
		}
	}
	if repeats == nil {
		return nil
	}
	e.noRetry = true
	h := e.doubt("%s: the server repeated it, or someone else ran it too", strings.Join(repeats, "; "))
	h.advice[0].Text = "Other shards may yet repeat it. So once the DDL queue and the table's mutations have ended, run the same command again, which names them all. " +
		"Check the rows of each, and mend them. Then run it with --resolve done."
	return h
}

// pinRunningMutations is pinMutations for a statement whose entry is unfinished. What cannot be read now is read later.
func (e *execution) pinRunningMutations(ctx context.Context) error {
	if replicas, unread := e.listReplicas(ctx); unread == nil {
		if v, unread := e.viewMutations(ctx, replicas); unread == nil {
			return e.pinMutations(v)
		}
	}
	return nil
}
