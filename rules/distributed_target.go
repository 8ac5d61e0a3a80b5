package rules

import (
	"fmt"
	"slices"

	"ddlgate/estimator"
	"ddlgate/parser"
	"ddlgate/schema"
)

var distributedTarget = &Rule{
	ID: "distributed-target", Group: Correctness, Severity: Error,
	Summary: "A mutation, TTL, index or partition command aimed at a Distributed table",
	Problem: `A Distributed table stores nothing, and the server refuses all but column and comment changes on it. Aim the statement at
the local table, ON CLUSTER.`,
	Given: distributedPair,
	Bad:   "ALTER TABLE shop.events_all ON CLUSTER main UPDATE status = '' WHERE id = 7;",
	Good:  "ALTER TABLE shop.events ON CLUSTER main UPDATE status = '' WHERE id = 7;",
	check: checkDistributedTarget,
}

var distributedOps = []parser.Op{
	parser.OpAddColumn, parser.OpDropColumn, parser.OpClearColumn, parser.OpModifyColumn, parser.OpRenameColumn,
	parser.OpCommentColumn, parser.OpModifyComment,
}

func checkDistributedTarget(p *pass) {
	if !p.Table.Distributed() {
		return
	}
	at := slices.IndexFunc(p.Statement.Commands, func(cmd *parser.Command) bool {
		return !slices.Contains(distributedOps, cmd.Op) || cmd.Column != nil && cmd.Column.TTL != nil
	})
	if at < 0 {
		return
	}
	cmd, local := p.Statement.Commands[at], p.Table.Target
	f := Finding{
		Span:    cmd.Span,
		Message: fmt.Sprintf("the server refuses this on the Distributed table %s; the data is in its local table", p.Target),
		Advice:  []Advice{{Text: "aim it at the local table, ON CLUSTER"}},
	}
	if local.Table != "" {
		f.Message = fmt.Sprintf("the server refuses this on the Distributed table %s; the data is in %s", p.Target, local)
		f.Advice[0] = onLocalTable(p, cmd)
	}
	p.report(f)
}

// onLocalTable words the command for the local table in a way that the cost rules accept.
func onLocalTable(p *pass, cmd *parser.Command) Advice {
	t := p.target()
	t.name = nameSQL(p.Table.Target)
	if cluster := p.Table.Engine.Args[0]; t.cluster == "" && cluster.Kind != parser.Call {
		t.cluster = " ON CLUSTER " + cluster.Text
	}
	local := p.Before.Table(p.Table.Target)
	if local == nil {
		local = &schema.Table{}
	}
	const text = "aim it at the local table"
	switch {
	case slices.ContainsFunc(cmd.Assignments, func(a parser.Assignment) bool { return local.Key(a.Column) != "" }):
		return Advice{Text: "the local table refuses to update a key column too: aim the statement there, and key-column-change says what to run"}
	case cmd.Op == parser.OpModifyTTL || cmd.Op == parser.OpModifyColumn:
		before, after := ttlSteps(p, t)
		return Advice{text, lines(before, t.alter(p.text(cmd.Span)+" SETTINGS "+afterModify+" = 0"), after)}
	case cmd.Op == parser.OpOptimize:
		return Advice{Text: text + ", without ON CLUSTER, on one replica of each shard"}
	case p.Statement.Kind == parser.CreateIndex || p.Statement.Kind == parser.DropIndex:
		return Advice{text, rewritten(p.Step, Edit{p.Statement.TargetSpan, t.name})}
	case cmd.Where != nil && !inPartition(cmd):
		bounds := estimator.Analyze(cmd.Where, local)
		erases := cmd.Op == parser.OpDelete && p.Statement.Kind == parser.AlterTable
		if !bounds.Partition && (erases || !bounds.PrimaryKey) {
			if p.obstacle() != nil {
				return Advice{Text: text + ", and " + p.settleFirst().Text}
			}
			return Advice{text + ", and " + perPartitionText, lines(p.listPartitions(t, cmd.Where), p.scoped(t, cmd, " IN "+partitionParameter))}
		}
	}
	if cmd.Where == nil {
		return Advice{text, t.alter(p.text(cmd.Span))}
	}
	return Advice{text, p.scoped(t, cmd, "")}
}
