package estimator

import (
	"cmp"
	"slices"
	"strconv"

	"ddlgate/parser"
)

// This file notes the rows that a removal leaves behind.

// numberedPartitions returns, in order, the ids that have rows, where the statement may take a partition from a table that merges rows. Only numbers have an order.
func (z *sizing) numberedPartitions() (ids []uint64) {
	takes := func(c *parser.Command) bool {
		return c.Op == parser.OpDropPartition || c.Op == parser.OpDetachPartition
	}
	// Each of thousands of steps would list them all.
	if z.step.Replaces != nil || slices.Contains(plainEngines, z.table.Engine.Name) || !slices.ContainsFunc(z.step.Statement.Commands, takes) {
		return nil
	}
	for _, h := range z.holdings {
		for name, parts := range cmp.Or(h, &holding{stock: &stock{}}).partitions {
			if id, err := strconv.ParseUint(name, 10, 64); err == nil && slices.ContainsFunc(parts, func(p *Part) bool { return p.Rows > 0 }) {
				ids = append(ids, id)
			}
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (z *sizing) noteOlder(had []uint64) {
	left := z.numberedPartitions()
	z.estimate.LeavesOlder = len(left) > 0 && !slices.Equal(had[max(len(had)-len(left), 0):], left)
}

func (z *sizing) noteHidden() {
	for _, h := range z.holdings {
		if e := z.estimate; h != nil {
			e.Masked, e.Patched = e.Masked || slices.ContainsFunc(h.parts, func(p *Part) bool { return p.Masked }), e.Patched || h.store.Patched
		}
	}
}
