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
the local table, ON CLUSTER.

The server accepts a TRUNCATE of a Distributed table, and drops only the inserts that it has yet to send. A TRUNCATE of a materialized
view with TO does nothing. This is quiet on both where the same file empties or drops the table that keeps the rows.

A view that writes to a Distributed table without a sharding key draws a warning, since the server refuses such an insert where there are several shards.`,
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
	if p.Statement.Kind == parser.Truncate {
		checkIdleTruncate(p)
	}
	checkUnshardedTarget(p)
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

// checkUnshardedTarget finds a view that writes to a Distributed table which cannot choose a shard.
func checkUnshardedTarget(p *pass) {
	if !creates(p.Step) || !p.Result.Fed() {
		return
	}
	over := orUnknown(p.Before.Table(p.Result.Target))
	if !over.Distributed() || over.Engine.Unfilled || len(over.Engine.Args) != 3 {
		return
	}
	if layout, _ := p.layoutOf(p.storage(over.Name)); layout.Sharded {
		p.report(Finding{
			Span: p.Statement.TargetSpan, Severity: Warning, Advice: []Advice{{Text: "write to its local table, or give it a sharding key"}},
			Message: fmt.Sprintf("%s has no sharding key, so with several shards this view fails every insert into %s", over.Name, p.Result.Sources[0]),
		})
	}
}

func checkIdleTruncate(p *pass) {
	behind := p.Table.Target
	if !p.Table.Distributed() && (p.Table.Kind != schema.MaterializedView || behind.Table == "") || p.Empty() {
		return
	}
	if t := p.Before.Table(behind); t != nil && (p.Session.Empty(t) || slices.ContainsFunc(p.byTable[t.ID], func(i int) bool {
		kind := p.steps[i].Statement.Kind
		return p.steps[i].File == p.File && sameTrack(p.Step, p.steps[i]) && (kind == parser.Truncate || kind == parser.DropTable)
	})) {
		return
	}
	f := Finding{
		Span: p.mainSpan(), Message: fmt.Sprintf("this removes no stored row, since %s keeps none", p.Target),
		Advice: []Advice{{Text: "aim it at the local table, ON CLUSTER"}},
	}
	if behind.Table != "" {
		t := tableBehind(p)
		f.Message += "; they are in " + behind.String()
		f.Advice[0] = Advice{"to remove those, empty that table", "TRUNCATE TABLE " + t.name + t.cluster + ";"}
	}
	p.report(f)
}

func tableBehind(p *pass) target {
	t := p.target()
	t.name = nameSQL(p.Table.Target)
	if p.Table.Distributed() && t.cluster == "" && p.Table.Engine.Args[0].Kind != parser.Call {
		t.cluster = " ON CLUSTER " + p.Table.Engine.Args[0].Text
	}
	return t
}

// onLocalTable words the command for the local table in a way that the cost rules accept.
func onLocalTable(p *pass, cmd *parser.Command) Advice {
	t := tableBehind(p)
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
