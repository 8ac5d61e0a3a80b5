package rules

import (
	"slices"
	"strings"

	"ddlgate/estimator"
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
