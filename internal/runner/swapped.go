package runner

import (
	"cmp"
	"context"
	"math"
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
		if _, begun := e.copiedRows[source.Name]; !begun && source.MergeTree() && source.Former == target && source.Name != target {
			return source
		}
	}
	return nil
}

// awaitInserts waits for those that are under way as the copy is due, and that may reach the old table. A host that is down has none.
func (e *execution) awaitInserts(ctx context.Context, old *schema.Table) error {
	hosts, err := e.client.Attended(ctx)
	if err != nil {
		return err
	}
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

// settleOldTable lets those rows arrive before the copy. It keeps their number, so that the table's DROP can tell whether more have come.
func (e *execution) settleOldTable(ctx context.Context) error {
	// The name may be about to stand for another table.
	for _, name := range classify.Changed(e.st) {
		if e.st.Kind == parser.DropTable || e.st.Renames != nil {
			delete(e.copiedRows, e.Step.Session.Resolve(name))
		}
	}
	old := e.swappedOut()
	if old == nil {
		return nil
	}
	if err := cmp.Or(e.awaitInserts(ctx, old), e.awaitSources(ctx)); err != nil {
		return err
	}
	hosts, _ := e.client.Attended(ctx)
	rows, err := e.countRows(ctx, hosts, old.Name, false)
	if err != nil {
		rows = math.MaxUint64 // with a host down, only the two tables' counts are compared
	}
	e.copiedRows[old.Name] = rows
	return nil
}
