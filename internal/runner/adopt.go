package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"ddlgate/internal/cluster"
	"ddlgate/internal/journal"
	"ddlgate/internal/lazy"
	"ddlgate/internal/queue"
	"ddlgate/parser"
)

// Adopt looks for statements that are queued or mutating although the journal does not have them: a run
// may have lost its journal. It records what it finds as in flight, for TakeUp. The tasks are in order.
func (r *Runner) Adopt(ctx context.Context, tasks []Task) error {
	s := &search{Runner: r, places: map[queue.Statement]*flight{}, open: map[string][]queue.Entry{}, mutating: map[string][]cluster.HostMutations{}}
	var flights []*flight
	for _, t := range tasks {
		f := r.flight(t)
		f.resumed = true
		flights = append(flights, f)
		found, err := s.find(ctx, f)
		if err != nil {
			return err
		}
		if found {
			return s.adopt(ctx, flights)
		}
	}
	return nil
}

// search remembers what Adopt has read.
type search struct {
	*Runner
	// places has a flight that has been located, for each cluster and database.
	places map[queue.Statement]*flight
	// open has the unfinished entries of each cluster, and mutating the unfinished mutations.
	open     map[string][]queue.Entry
	mutating map[string][]cluster.HostMutations
}

func (s *search) locate(ctx context.Context, f *flight) {
	place := queue.Statement{Cluster: f.Queue.Cluster, Table: parser.Name{Database: f.Queue.Table.Database}}
	if known := s.places[place]; known != nil {
		f.log, f.cluster, f.hosts = known.log, known.cluster, known.hosts
		return
	}
	// What cannot be read here makes the queue's verdict unknown, which refuses the run.
	_ = f.locate(ctx)
	s.places[place] = f
}

// stepClause is what --by-partition adds to a mutation.
var stepClause = lazy.Regexp(` IN PARTITION ID '[^']*'`)

// find reports whether the statement is under way, and if so fills in its attempt.
func (s *search) find(ctx context.Context, f *flight) (bool, error) {
	s.locate(ctx, f)
	if f.log != nil {
		if _, known := s.open[f.cluster]; !known {
			s.open[f.cluster], _ = f.unfinished(ctx)
		}
		if found := f.twins(s.open[f.cluster]); found != nil {
			if later := f.overtakingEntry(s.open[f.cluster], found); later != "" {
				return false, f.overtaken(found[0].Name, later)
			}
			return true, f.assume(ctx, found)
		}
	}
	if !slices.ContainsFunc(f.st.Commands, isMutation) || f.st.Kind == parser.Update {
		return false, nil
	}
	if _, known := s.mutating[f.cluster]; !known {
		s.mutating[f.cluster] = f.client.Mutations(ctx, f.hosts)
	}
	var oldest *cluster.Mutation
	for _, h := range s.mutating[f.cluster] {
		if twin, later := f.overtakingMutation(h.Mutations); later != "" {
			return false, f.overtaken(twin, later)
		}
		for _, m := range h.Mutations {
			switch {
			case m.Table != f.Step.Target:
			case f.likeMutation(mutation{commands: []string{m.Command}}) == same:
				if oldest == nil || m.Created.Before(oldest.Created) {
					oldest = &m
				}
			case !harmlessTwice(f.st) && f.likeMutation(mutation{commands: []string{stepClause().ReplaceAllString(m.Command, "")}}) == same:
				return false, fmt.Errorf("%s is already under way by partition, as the mutation %s, and without its journal nothing shows which partitions are done; "+
					"restore the journal, or see system.mutations and run the remaining steps by hand", f.Place, m.ID)
			}
		}
	}
	if oldest == nil || slices.ContainsFunc(f.st.Commands, func(c *parser.Command) bool { return !isMutation(c) }) {
		return false, nil
	}
	return f.assumeMutation(ctx, *oldest)
}

// assumeMutation takes an unfinished mutation for the statement's.
func (f *flight) assumeMutation(ctx context.Context, m cluster.Mutation) (found bool, err error) {
	if f.onClusterQueue() {
		// Without an entry it was run by hand, and perhaps on some shards only.
		entries, err := f.log.After(ctx, -1)
		twins := f.twins(entries)
		if err != nil || twins == nil {
			return false, err
		}
		return true, f.assume(ctx, twins)
	}
	f.attempt = journal.Attempt{Key: f.Key, Digest: f.Digest, Line: f.Line, State: journal.Ran, Local: f.cluster == ""}
	if err := f.retry(ctx, func() error { return f.session.Open(ctx) }); err != nil {
		return false, err
	}
	f.attempt.Server, f.attempt.ServerName = f.session.Server().ID, f.session.Server().Name
	f.attempt.Marks, err = f.marks(ctx, func(other mutation) bool { return other.done && !other.created.After(m.Created) && other.id != m.ID })
	return true, err
}

// adopt records the last flight, which is under way, and settles those before it. A run goes in
// order, so they have most likely run; but to skip one that has not, or repeat one that has, could lose data.
func (s *search) adopt(ctx context.Context, flights []*flight) error {
	last := flights[len(flights)-1]
	adopted, next := []*flight{last}, last
	for _, f := range slices.Backward(flights[:len(flights)-1]) {
		var twins []queue.Entry
		if f.log != nil && next.log != nil && f.log.Database == next.log.Database && next.attempt.Position != nil {
			entries, err := f.log.After(ctx, -1)
			if err != nil {
				return err
			}
			twins = f.twins(slices.DeleteFunc(entries, func(e queue.Entry) bool { return e.Number > *next.attempt.Position }))
		}
		switch {
		case twins != nil:
			if err := f.assume(ctx, twins); err != nil {
				return err
			}
			adopted, next = append(adopted, f), f
		case !Repeatable(f.st):
			return fmt.Errorf("%s is already under way on the server, and nothing shows whether %s ran before it; "+
				"wait for it with `ddlgate queue --watch`, then run only what is left (for files, with --baseline)", last.Place, f.Place)
		}
	}
	for _, f := range slices.Backward(adopted) {
		if err := f.record(f.attempt.State); err != nil {
			return err
		}
	}
	return nil
}

// adoptQueued takes the same statement for ours, if someone else has queued it since the run began.
func (f *flight) adoptQueued(ctx context.Context) bool {
	if f.attempt.State != "" || f.locate(ctx) != nil || f.log == nil {
		return false
	}
	open, _ := f.unfinished(ctx)
	twins, before := f.twins(open), f.attempt
	if twins == nil || f.overtakingEntry(open, twins) != "" || f.assume(ctx, twins) != nil {
		f.attempt = before
		return false
	}
	f.note("the same statement is queued already, as %s; waiting for that", some(f.attempt.Entries))
	return true
}

func (f *flight) unfinished(ctx context.Context) ([]queue.Entry, error) {
	var hosts []string
	for _, host := range f.hosts {
		if f.onClusterQueue() {
			hosts = append(hosts, host.Address())
		}
	}
	return f.log.Unfinished(ctx, hosts...)
}

// twins returns the newest entries that are the statement: one for each of its tables, or none.
func (f *flight) twins(entries []queue.Entry) (twins []queue.Entry) {
	for _, entry := range slices.Backward(entries) {
		if f.likeEntry(entry) == same && !slices.ContainsFunc(twins, func(e queue.Entry) bool { return e.Query == entry.Query }) {
			if twins = slices.Insert(twins, 0, entry); len(twins) > len(f.st.Others) {
				return twins
			}
		}
	}
	return nil
}

// assume fills in the attempt as if it had made these entries.
func (f *flight) assume(ctx context.Context, entries []queue.Entry) (err error) {
	position := entries[0].Number - 1
	f.attempt = journal.Attempt{Key: f.Key, Digest: f.Digest, Line: f.Line, State: journal.Queued, Position: &position}
	for _, entry := range entries {
		f.attempt.Entries = append(f.attempt.Entries, entry.Name)
	}
	if f.Step.Effect.Mutation {
		const clocksDiffer = 2 * time.Second
		f.attempt.Marks, err = f.marks(ctx, func(m mutation) bool { return m.done && m.created.Before(entries[0].Created.Add(-clocksDiffer)) })
	}
	return err
}
