package runner

import (
	"context"
	"slices"

	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/internal/distinct"
	"ddlgate/parser"
	"ddlgate/schema"
)

// An insert writes to the table that had the name when it began. So rows may reach a table after it has been swapped out, and a copy would miss them.

// swappedOut returns the source whose former name the statement's target now has, unless the run has begun to copy that. It is nil for any other statement.
func (e *execution) swappedOut() *schema.Table {
	target := e.Step.Target
	if e.st.Kind == parser.Insert {
		target = e.Step.Before.Storage(e.Step.Writes().Name)
	}
	for _, source := range e.Step.Sources() {
		if _, begun := e.copiedBlocks[source.Name]; !begun && source.MergeTree() && source.Former == target && source.Name != target {
			return source
		}
	}
	return nil
}

// awaitInserts waits for those that are under way as the copy is due, and that may reach the old table. A host that is down has none.
func (e *execution) awaitInserts(ctx context.Context, hosts []cluster.Host, old *schema.Table) error {
	names := []parser.Name{old.Former}
	for i := 0; i < len(names); i++ {
		for _, writer := range e.Step.Before.Writers(names[i]) {
			if names = distinct.Append(names, writer.Name); writer.Fed() {
				names = distinct.Append(names, writer.Sources[0])
			}
		}
	}
	var awaited []string
	return e.watch(ctx, func() (bool, error) {
		var left []string
		for _, answer := range e.client.InsertsUnderWay(ctx, e.each, hosts, names) {
			if answer.Err != nil && !cluster.Down(answer.Err) {
				return false, answer.Err
			}
			for _, id := range answer.Items {
				if id += " on " + answer.Host.Address(); awaited == nil || slices.Contains(awaited, id) {
					left = append(left, id)
				}
			}
		}
		if awaited = left; left != nil {
			e.wait(0, 0, "waiting for the inserts that may still write to %s: %s", old.Name, some(left))
		}
		return left == nil, nil
	})
}

// settleOldTable lets those rows arrive before the copy. It notes the last of them, so that the table's DROP can tell whether more have come.
func (e *execution) settleOldTable(ctx context.Context) error {
	// The name may be about to stand for another table.
	for _, name := range classify.Changed(e.st) {
		if e.st.Kind == parser.DropTable || e.st.Renames != nil {
			delete(e.copiedBlocks, e.Step.Session.Resolve(name))
		}
	}
	old := e.swappedOut()
	if old == nil {
		return nil
	}
	hosts, err := e.client.Attended(ctx)
	if err == nil {
		err = e.awaitInserts(ctx, hosts, old)
	}
	if err == nil {
		e.copiedBlocks[old.Name], _ = e.lastBlocks(ctx, hosts, old.Name) // with a host down, only the two tables' counts are compared
	}
	return err
}

// blocks has the number of the last insert into each partition of each shard. Unlike a count, it is not lowered by merges and expiry.
type blocks map[[2]string]uint64

func (e *execution) lastBlocks(ctx context.Context, hosts []cluster.Host, name parser.Name) (blocks, error) {
	replicas, err := e.replicasOf(ctx, name, hosts)
	if err != nil {
		return nil, err
	}
	last := blocks{}
	for i, answer := range cluster.LastBlocks(ctx, e.each, hostsOf(replicas), name) {
		if answer.Err != nil {
			return nil, answer.Err
		}
		for _, b := range answer.Items {
			key := [2]string{replicas[i].shard, b.Partition}
			last[key] = max(last[key], b.Number)
		}
	}
	return last, nil
}

// gainedRows reports whether an insert has reached the table that the statement drops, since this run began to copy it.
func (e *execution) gainedRows(ctx context.Context) (bool, error) {
	copied := e.copiedBlocks[e.Step.Target]
	if copied == nil {
		return false, nil
	}
	hosts, err := e.hostsToCount(ctx)
	if err != nil {
		return false, err
	}
	now, err := e.lastBlocks(ctx, hosts, e.Step.Target)
	for key, number := range now {
		if before, had := copied[key]; !had || number > before {
			return true, nil
		}
	}
	return false, err
}
