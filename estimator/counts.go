package estimator

import (
	"cmp"

	"ddlgate/parser"
)

// This file counts the rows that a statement puts at risk, whatever it writes.

// count finds the rows that expire, and the values that a new type cannot hold or that no part stores.
func (z *sizing) count(changes []Change) {
	e := z.estimate
	for _, cmd := range z.step.Statement.Commands {
		where := expiredRows(cmd.TTL)
		if cmd.Op == parser.OpModifyColumn && cmd.Column.TTL != nil {
			where = expired(cmd.Column.TTL)
		}
		if where != nil && ChangesTTL(z.step, cmd) {
			e.Expiring = append(e.Expiring, z.countRows(cmd, where, nil))
		}
		if where := rolledUpRows(cmd.TTL); where != nil && ChangesTTL(z.step, cmd) {
			count := z.countRows(cmd, where, nil)
			count.Precision, count.Reason = Bound, cmp.Or(count.Reason, "how many rows a TTL with GROUP BY leaves is not known")
			e.Expiring = append(e.Expiring, count)
		}
		if where := expiredByUpdate(z.table, cmd); where != nil {
			e.Expiring = append(e.Expiring, z.countRows(cmd, where, nil))
		}
		if removesDefault(cmd) {
			e.Unstored = append(e.Unstored, z.countUnstored(cmd))
		}
	}
	for _, change := range changes {
		if change.Work != ConvertColumn {
			continue
		}
		for _, check := range conversionChecks(change) {
			unknown := &parser.Expr{Kind: parser.Unknown, Text: "a conversion to " + change.Conversion.To.Name}
			count := z.countRows(change.Command, cmp.Or(check.where, unknown), check.old)
			count.Nulls, count.Nulled = check.nulls, nullsMisfits(change.Conversion.From, change.Conversion.To)
			e.Unconvertible = append(e.Unconvertible, count)
		}
	}
}

func (z *sizing) countRows(cmd *parser.Command, where, oldWhere *parser.Expr) Count {
	count := Count{Command: cmd}
	count.Where, _, _ = printed(where, z.table, &tableHistory{checked: map[*parser.Column]bool{}})
	for i, s := range z.selectRows(where, oldWhere, cmd.Partition) {
		if s == nil || z.fullest(z.shards[i]) != i {
			continue
		}
		count.Rows, count.Of = count.Rows+s.count(), count.Of+z.holdings[i].rows()
		if doubt := z.holdings[i].doubtOn(s); doubt != "" {
			count.Precision, count.Reason = Bound, doubt
		}
	}
	return count
}

// countUnstored finds the rows that have a column only by its default expression, since their parts are older than it.
func (z *sizing) countUnstored(cmd *parser.Command) Count {
	count := Count{Command: cmd}
	for i, h := range z.holdings {
		if h == nil || z.fullest(z.shards[i]) != i {
			continue
		}
		count.Of += h.rows()
		written := h.history.changed[cmd.Name]
		for _, p := range h.parts {
			if !p.foreseen() && !h.stores(p, cmd.Name) && !written[""] && !written[p.PartitionID] {
				count.Rows += p.Rows
			}
		}
	}
	return count
}
