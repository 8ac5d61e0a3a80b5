package gate

import (
	"context"
	"slices"

	"ddlgate/internal/distinct"
	"ddlgate/internal/journal"
	"ddlgate/internal/pending"
	"ddlgate/internal/split"
	"ddlgate/reports"
)

// runSteps runs a statement by partition.
func (r *run) runSteps(ctx context.Context, written *pending.Statement) {
	listed := slices.ContainsFunc(r.rows[written], func(s *reports.Statement) bool { return onPartition(s) && written.Attempt(s.Step.Name).State != "" })
	for i := 0; i < len(r.rows[written]) && r.stopper == nil; i++ {
		s := r.rows[written][i]
		if s.Outcome != reports.NotSubmitted {
			continue
		}
		var err error
		if onPartition(s) && !listed {
			listed, err = true, r.listAgain(ctx, written, i)
		}
		if s = r.rows[written][i]; err == nil {
			err = r.recordSteps(written)
		}
		if err != nil {
			r.stop(s, err)
			return
		}
		if id, ok := split.PartitionOf(s.Step.Name); ok {
			if paced := r.runner.Pace(ctx, r.task(written, s.Step), id); paced.Outcome != reports.Done {
				r.settle(s, paced)
				return
			}
		}
		r.runOne(ctx, written, s)
	}
	// The steps are on record, so a later run closes the statement if this cannot.
	_ = closeSteps(written)
}

func onPartition(s *reports.Statement) bool {
	_, ok := split.PartitionOf(s.Step.Name)
	return ok
}

// listAgain adds the partitions that have appeared since the plan, as earlier statements of the run may have made them.
// It comes just before the first partition's step, which is the moment at which the plain statement would take effect.
func (r *run) listAgain(ctx context.Context, written *pending.Statement, start int) error {
	rows := r.rows[written]
	first := rows[start].Step
	partitions, err := r.runner.Partitions(ctx, r.task(written, first))
	if err != nil || first.Name == split.PartitionStep("") {
		return err
	}
	end, planned := start, map[string]*reports.Statement{}
	for ; end < len(rows) && onPartition(rows[end]); end++ {
		planned[rows[end].Step.Name] = rows[end]
	}
	var steps []*reports.Statement
	for _, p := range partitions {
		name := split.PartitionStep(p.ID)
		if planned[name] == nil {
			planned[name] = &reports.Statement{Step: split.Step(first.Replaces, name), Outcome: reports.NotSubmitted}
			r.notes.Notice("%s gained a step after it was judged, for the new partition %s", written.Place(), p.ID)
		}
		steps = append(steps, planned[name])
	}
	// The steps of partitions that have gone come last.
	r.rows[written] = slices.Concat(rows[:start], distinct.Of(append(steps, rows[start:end]...)), rows[end:])
	return nil
}

func (r *run) recordSteps(written *pending.Statement) error {
	var names []string
	for _, s := range r.rows[written] {
		names = append(names, s.Step.Name)
	}
	if known := written.Attempt(""); known.State == journal.Split && slices.Equal(known.Steps, names) {
		return nil
	}
	return written.Record(journal.Split, names)
}

// closeSteps records a statement as done once all its steps are.
func closeSteps(written *pending.Statement) error {
	steps := written.BegunSteps()
	if steps == nil || slices.ContainsFunc(steps, func(name string) bool {
		return written.Attempt(name).State != journal.Done || written.Attempt(name).Owed != nil
	}) {
		return nil
	}
	return written.Record(journal.Done, steps)
}
