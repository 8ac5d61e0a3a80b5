package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/internal/journal"
	"ddlgate/internal/queue"
	"ddlgate/parser"
)

// Adopt looks for statements that are queued or mutating although the journal does not have them: a run
// may have lost its journal. It records what it finds as in flight, for Resume. The tasks are in order.
func (r *Runner) Adopt(ctx context.Context, tasks []Task) error {
	s := &search{open: map[place][]queue.Entry{}, mutating: map[string][]cluster.HostMutations{}, deliveries: map[place][]delivery{}}
	var all []*execution
	for _, t := range tasks {
		e := r.execution(t)
		e.resumed = true
		all = append(all, e)
		found, err := s.find(ctx, e)
		if err != nil {
			return err
		}
		if found {
			return adopt(ctx, all)
		}
	}
	return context.Cause(ctx)
}

// place is a cluster, a database, or both.
type place struct{ cluster, database string }

// search remembers what Adopt has read.
type search struct {
	deliveries map[place][]delivery
	// open has the unfinished entries of each log, and mutating the unfinished mutations of each cluster.
	open     map[place][]queue.Entry
	mutating map[string][]cluster.HostMutations
}

// find reports whether the statement is under way, and if so fills in its attempt.
func (s *search) find(ctx context.Context, e *execution) (bool, error) {
	at := place{cluster: e.st.Cluster}
	if classify.OnTable(e.st) {
		at.database = e.Step.Target.Database
	}
	if _, known := s.deliveries[at]; !known {
		// What cannot be read here makes the queue's verdict unknown, which refuses the run.
		if unread := e.findDeliveries(ctx); unread != nil {
			e.deliveries = []delivery{direct{[]cluster.Host{e.client.Self()}}}
		}
		s.deliveries[at] = e.deliveries
	}
	e.deliveries, e.delivery = s.deliveries[at], s.deliveries[at][0]
	for _, d := range e.logs() {
		log := place{d.hosts()[0].Cluster, d.log().Database}
		if _, known := s.open[log]; !known {
			s.open[log] = unfinished(ctx, d)
		}
		if found := e.duplicates(s.open[log]); found != nil {
			if later := e.overtakingEntry(s.open[log], found); later != "" {
				return false, e.overtaken(found[0].Name, later)
			}
			return true, e.assume(ctx, d, found)
		}
	}
	if !slices.ContainsFunc(e.st.Commands, classify.IsMutation) || e.st.Kind == parser.Update {
		return false, nil
	}
	name := e.delivery.hosts()[0].Cluster
	if _, known := s.mutating[name]; !known {
		s.mutating[name] = e.client.Mutations(ctx, e.delivery.hosts())
	}
	return e.findRunningMutation(ctx, s.mutating[name])
}

func (e *execution) findRunningMutation(ctx context.Context, hosts []cluster.HostMutations) (bool, error) {
	var oldest *cluster.Mutation
	for _, h := range hosts {
		if duplicate, later := e.overtakingMutation(h.Mutations); later != "" {
			return false, e.overtaken(duplicate, later)
		}
		for _, m := range h.Mutations {
			switch {
			case m.Table != e.Step.Target:
			case e.likeMutation(m.Command) == same:
				if oldest == nil || m.Created.Before(oldest.Created) {
					oldest = &m
				}
			case !e.harmless() && e.likeMutation(withoutPartitions(m.Command)) == same:
				return false, fmt.Errorf("%s is already under way by partition, as the mutation %s, and without its journal nothing shows which partitions are done; "+
					"restore the journal, or see system.mutations and run the remaining steps by hand", e.Place, m.ID)
			}
		}
	}
	if oldest == nil || slices.ContainsFunc(e.st.Commands, func(c *parser.Command) bool { return !classify.IsMutation(c) }) {
		return false, nil
	}
	for _, d := range e.logs() {
		entries, err := d.log().After(ctx, -1)
		if err != nil {
			return false, err
		}
		if found := e.duplicates(entries); found != nil {
			return true, e.assume(ctx, d, found)
		}
	}
	if e.st.Cluster != "" {
		return false, nil // without an entry it was run by hand, and perhaps on some shards only
	}
	e.attempt = e.newAttempt(journal.Ran)
	e.chooseDirect()
	if err := e.retry(ctx, func() error { return e.openSession(ctx) }); err != nil {
		return false, err
	}
	return true, e.noteMutations(ctx, func(m cluster.Mutation) bool { return m.Done && !m.Created.After(oldest.Created) && m.ID != oldest.ID })
}

// withoutPartitions takes from a mutation's command what --by-partition adds.
func withoutPartitions(command string) string {
	var kept []byte
	tokens, from := slices.Collect(parser.Tokens(command)), 0
	for i := 0; i+3 < len(tokens); i++ {
		if tokens[i].Is("IN") && tokens[i+1].Is("PARTITION") && tokens[i+2].Is("ID") {
			kept, from = append(kept, command[from:tokens[i].Span.Start]...), tokens[i+3].Span.End
		}
	}
	return string(kept) + command[from:]
}

// adopt records the last statement, which is under way, and settles those before it. A run goes in
// order, so they have most likely run; but to skip one that has not, or repeat one that has, could lose data.
func adopt(ctx context.Context, all []*execution) error {
	last := all[len(all)-1]
	adopted, next := []*execution{last}, last
	for _, e := range slices.Backward(all[:len(all)-1]) {
		var found []queue.Entry
		i := slices.IndexFunc(e.logs(), func(d delivery) bool { return next.entries != nil && d.log().Database == next.attempt.Log })
		if i >= 0 {
			entries, err := e.logs()[i].log().After(ctx, -1)
			if err != nil {
				return err
			}
			found = e.duplicates(slices.DeleteFunc(entries, func(entry queue.Entry) bool { return entry.Number >= next.entries[0].Number }))
		}
		switch {
		case found != nil:
			if err := e.assume(ctx, e.logs()[i], found); err != nil {
				return err
			}
			e.attempt.Followed = true
			adopted, next = append(adopted, e), e
		case classify.SafeToRepeat(e.st, e.Step.Table) != classify.Always:
			return fmt.Errorf("%s is already under way on the server, and nothing shows whether %s ran before it; "+
				"wait for it with `ddlgate queue --watch`, then run only what is left (for files, with --baseline)", last.Place, e.Place)
		}
	}
	for _, e := range slices.Backward(adopted) {
		if err := e.record(e.attempt.State); err != nil {
			return err
		}
	}
	return nil
}

// adoptQueued takes the same statement for ours, if someone else has queued it since the run began.
func (e *execution) adoptQueued(ctx context.Context) bool {
	if e.attempt.State != "" || e.findDeliveries(ctx) != nil {
		return false
	}
	for _, d := range e.logs() {
		open, before := unfinished(ctx, d), e.attempt
		if found := e.duplicates(open); found != nil && e.overtakingEntry(open, found) == "" && e.assume(ctx, d, found) == nil {
			e.note("the same statement is queued already, as %s; waiting for that", some(e.attempt.Entries))
			return true
		}
		e.attempt = before
	}
	return false
}

// unfinished gives none where the log cannot be read. The queue's verdict then refuses the statement.
func unfinished(ctx context.Context, d delivery) []queue.Entry {
	var hosts []string
	if !isDatabaseLog(d) {
		hosts = addresses(d.hosts())
	}
	entries, _ := d.log().Unfinished(ctx, hosts...)
	return entries
}

// duplicates returns the newest entries that are the statement: one for each of its tables, or none.
func (e *execution) duplicates(entries []queue.Entry) (found []queue.Entry) {
	for _, entry := range slices.Backward(entries) {
		if e.likeEntry(entry) == same && !slices.ContainsFunc(found, func(other queue.Entry) bool { return other.Query == entry.Query }) {
			if found = slices.Insert(found, 0, entry); len(found) > len(e.st.Others) {
				return found
			}
		}
	}
	return nil
}

// assume fills in the attempt as if it had made these entries.
func (e *execution) assume(ctx context.Context, d delivery, entries []queue.Entry) error {
	const clocksDiffer = 2 * time.Second
	e.attempt = e.newAttempt(journal.Queued)
	e.attempt.Positions = map[string]int64{d.log().Database: entries[0].Number - 1}
	e.chooseLog(d, entries)
	return e.noteMutations(ctx, func(m cluster.Mutation) bool {
		return m.Done && m.Created.Before(entries[0].Created.Add(-clocksDiffer))
	})
}
