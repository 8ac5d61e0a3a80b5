package runner

import (
	"context"
	"fmt"
	"slices"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/internal/journal"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/rules"
)

// A statement that finds the definition changed already starts no mutation. It may repeat one whose mutation was killed, and of which the journal knows nothing.

// checkRestated looks at the parts after such a statement.
func (e *execution) checkRestated(ctx context.Context) error {
	if e.resumed || e.table == nil || !e.table.mergeTree() {
		return nil
	}
	var trouble string
	hosts := e.runsOn()
	err := e.watch(ctx, func() (_ bool, err error) { trouble, err = e.heldColumn(ctx); return true, err })
	if trouble == "" && err == nil {
		if hosts = e.staleExpiry(ctx); hosts != nil {
			trouble = "expire as they did"
		}
	}
	if cluster.Denied(err) {
		e.note("its parts were not checked: %v", err)
		return nil
	}
	if trouble == "" || err != nil {
		return err
	}
	h := &halt{outcome: reports.Unknown, message: fmt.Sprintf("%s had this definition already, so the statement left its parts alone, and some still %s before an earlier ALTER", e.Step.Target, trouble)}
	if slices.ContainsFunc(e.client.MutationsVia(ctx, e.each, e.runsOn(), e.table.name), func(h cluster.HostMutations) bool { return len(h.Mutations) > 0 }) {
		h.advice = []rules.Advice{{Text: "The table has an unfinished mutation, which `ddlgate queue` shows. Once that has ended, run the same command again."}}
	} else if left, err := e.awaitLeftovers(ctx); err == nil {
		h.advice = e.leftToDo(ctx, left, hosts)
	}
	return e.stop(journal.Failed, h)
}

// startedFor reports whether the command was to start a mutation.
func (e *execution) startedFor(c *parser.Command, works ...estimator.Work) bool {
	return slices.ContainsFunc(e.Step.Effect.Changes, func(change estimator.Change) bool {
		return change.Mutation && slices.Contains(works, change.Work) && change.Command.Name == c.Name
	})
}

// heldColumn describes a column that the parts hold under its old type or name, though the definition was changed already.
func (e *execution) heldColumn(ctx context.Context) (string, error) {
	restated := slices.DeleteFunc(slices.Clone(e.st.Commands), func(c *parser.Command) bool {
		if c.Op == parser.OpRenameColumn || c.Op == parser.OpDropColumn {
			return e.Step.Table.ColumnsWithin(c.Name) != nil
		}
		return !classify.SetsType(c) || e.startedFor(c, estimator.ConvertColumn)
	})
	held, err := e.heldBy(ctx, e.runsOn(), restated)
	for _, c := range restated {
		// A part that holds a narrower type is converted as it is read.
		if was, holds := held.OldTypes[c.Name]; holds && (!classify.SetsType(c) || was != "" && estimator.Convert(parser.ParseType(was), c.Column.Type).Loss != "") {
			return "hold " + c.Name + " as they did", err
		}
	}
	return "", err
}

// staleExpiry returns the hosts whose parts contradict a TTL that the table had already.
func (e *execution) staleExpiry(ctx context.Context) []cluster.Host {
	for _, c := range e.st.Commands {
		if c.Op != parser.OpModifyTTL || !e.Step.MaterializesTTL() || e.startedFor(c, estimator.ApplyTTL, estimator.RecalculateTTL) {
			continue
		}
		if at := slices.IndexFunc(c.TTL, func(rule parser.TTLRule) bool { return rule.Action == parser.TTLDelete && rule.Where == nil }); at >= 0 {
			hosts, err := e.client.StaleExpiry(ctx, e.each, e.runsOn(), e.table.name, c.TTL[at].Expr)
			if err != nil {
				e.note("its parts' expiry times were not checked: %v", err)
			}
			return hosts
		}
	}
	return nil
}
