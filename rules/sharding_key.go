package rules

import (
	"fmt"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file tells whether a sharding key still gives a stored row the shard on which it lies.

// shardedBy returns a Distributed table over this one whose sharding key gives other shards after the command.
func shardedBy(p *pass, cmd *parser.Command) *schema.Table {
	for _, over := range twins(p) {
		key := over.ShardingKey()
		if cmd.Op == parser.OpModifyColumn && rehashed(key, p.Table, p.Table.After(cmd)) != "" {
			return over
		}
		for name := range changedColumns(p.Table, []*parser.Command{cmd}) {
			if key.Reads(name) {
				return over
			}
		}
	}
	return nil
}

// rehashed names a column for whose values the key gives other numbers in the type that it has in the next table.
func rehashed(key *parser.Expr, old, next *schema.Table) string {
	// Any other function is taken to read the bytes, as most hashes do.
	byValue := !hasNode(key, func(e *parser.Expr) bool {
		return e.Kind == parser.Call && !e.Is("cityHash64", "intHash32", "intHash64", "modulo", "intDiv")
	})
	for _, c := range old.ColumnsReadBy(key) {
		kept := next.Column(c.Name)
		if kept == nil || c.Type == nil || kept.Type == nil {
			continue
		}
		from, _ := c.Type.Plain()
		to, _ := kept.Type.Plain()
		wider := strings.HasPrefix(from.Name, "UInt") && slices.Contains(strings.Fields("Int16 Int32 Int64"), strings.TrimPrefix(to.Name, "U")) && lossless(from, to)
		if estimator.Convert(from, to).Rewrites && (!byValue || !wider) {
			return c.Name
		}
	}
	return ""
}

// checkNewRows finds rows that lay on no shard, and that an INSERT into a local table puts on the connected one.
func checkNewRows(p *pass) {
	writes := p.Writes()
	target := p.storage(writes.Name)
	layout, seen := p.layoutOf(target)
	if writes.Reach != schema.OneHost || !layout.Sharded || !target.MayStoreData() {
		return
	}
	overs := twinsIn(p.Before, target)
	f := Finding{Span: p.Statement.TargetSpan, like: likeness{cause: "new rows", subject: target.Name.String()}}
	at := slices.IndexFunc(overs, func(over *schema.Table) bool {
		return over.ShardingKey() != nil && classify.Unsteady(over.ShardingKey(), over) == nil
	})
	switch {
	case at >= 0 && mergesRows(target):
		f.Message = fmt.Sprintf("these rows stay on the connected shard, so they never merge with those that %s puts on another by %.60s", overs[at].Name, brief(overs[at].ShardingKey().Text))
		f.Advice = []Advice{{Text: "insert them into " + overs[at].Name.String()}}
	case len(overs) == 0 && seen && target.Replicated():
		f.Message = fmt.Sprintf("other shards have %s too, but only the connected one gets these rows", target.Name)
		f.Advice = []Advice{{Text: "if every host needs them, give the table one Keeper path, without {shard}; if not, say so above it: -- ddlgate:ignore sharded-copy REASON"}}
	default:
		return
	}
	p.report(f)
}

// checkScatteredVersions finds rows that go through a Distributed table whose key sends the versions of one row to different shards.
// Many such tables are only read, so this waits for an INSERT or a view that writes to one.
func checkScatteredVersions(p *pass) {
	over := p.Table
	if p.Statement.Kind != parser.Insert {
		if !creates(p.Step) || p.Result.Kind != schema.MaterializedView {
			return
		}
		over = orUnknown(p.Before.Table(p.Result.Target))
	}
	if !over.Distributed() || !p.firstStep() || p.reported(p.rule) != nil {
		return
	}
	key, local := over.ShardingKey(), p.storage(over.Name)
	if layout, _ := p.layoutOf(local); key == nil || !layout.Sharded || !replacesRows(local) || classify.Unsteady(key, over) == nil {
		return
	}
	p.report(Finding{
		Span: p.Statement.TargetSpan, like: likeness{cause: "scattered", subject: over.Name.String()},
		Message: fmt.Sprintf("%s places rows by %.60s, so the versions of a row of %s lie on different shards, and never replace each other", over.Name, brief(key.Text), local.Name),
		Advice:  []Advice{{Text: "create it with a sharding key that reads only columns of the sorting key, such as their cityHash64"}},
	})
}
