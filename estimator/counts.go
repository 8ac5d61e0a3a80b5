package estimator

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"ddlgate/parser"
	"ddlgate/schema"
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
			count := z.countRows(cmd, where, nil)
			if cmd.Op == parser.OpModifyTTL {
				z.findExpiredPartitions(count, where)
			}
			e.Expiring = append(e.Expiring, count)
		}
		if ttl := WholePartTTL(cmd.TTL, cmd.Column); ttl != nil && ChangesTTL(z.step, cmd) {
			if _, possible := TTLGivesZero(ttl, z.step.Result); possible {
				e.ZeroExpiry = append(e.ZeroExpiry, z.countRows(cmd, call("equals", call("toUInt32", ttl), integer("0")), nil))
			}
		}
		if where := rolledUpRows(cmd.TTL); where != nil && ChangesTTL(z.step, cmd) {
			count := z.countRows(cmd, where, nil)
			count.Counted, count.Precision, count.Reason = 0, max(count.Precision, Bound), cmp.Or(count.Reason, "how many rows a TTL with GROUP BY leaves is not known")
			e.Expiring = append(e.Expiring, count)
		}
		if where := expiredByUpdate(z.table, cmd); where != nil {
			e.Expiring = append(e.Expiring, z.countRows(cmd, where, nil))
		}
	}
	for _, shift := range z.step.Shifts() {
		e.Unstored = append(e.Unstored, z.countUnstored(shift))
	}
	z.countUpdated()
	for _, change := range changes {
		if change.Work == ConvertColumn {
			z.countUnconvertible(change)
		}
	}
}

// countUpdated finds the values that an UPDATE or a MATERIALIZE COLUMN changes otherwise than it says.
func (z *sizing) countUpdated() {
	e := z.estimate
	for _, shift := range z.step.Recomputed() {
		if cmd := shift.Command; cmd.Where != nil {
			e.Outdated = z.countWhere(e.Outdated, cmd, shift.Column, call("not", call("ifNull", cmd.Where, integer("0"))), differsFromFormula(z.table.Column(shift.Column)))
		}
	}
	for _, cmd := range z.step.Statement.Commands {
		if c := z.table.Column(cmd.Name); cmd.Op == parser.OpMaterializeColumn && c != nil && c.Default != nil {
			z.countMisfits(e, cmd, c, nil, c.Default)
			z.tryValue(cmd, c, c.Default)
		}
		for _, a := range cmd.Assignments {
			z.countMisfits(e, cmd, z.table.Column(a.Column), cmd.Where, a.Value)
			z.tryValue(cmd, z.table.Column(a.Column), a.Value)
		}
	}
}

// tryValue works a new value out as the mutation will, only in the rows that match.
func (z *sizing) tryValue(cmd *parser.Command, c *parser.Column, value *parser.Expr) {
	if c == nil || c.Type == nil || constant(value) {
		return
	}
	tried := workedOut(cast(value, c.Type))
	if cmd.Where != nil {
		tried = call("and", cmd.Where, call("if", cmd.Where, tried, integer("0")))
	}
	// A WHERE that fails by itself is reported with the cost.
	if count := z.countRows(cmd, tried, nil); count.Fails && !z.countRows(cmd, cmp.Or(cmd.Where, integer("1")), nil).Fails {
		count.Column = c.Name
		z.estimate.Failing = append(z.estimate.Failing, count)
	}
}

func (z *sizing) countUnconvertible(change Change) {
	for _, check := range conversionChecks(change) {
		unknown := &parser.Expr{Kind: parser.Unknown, Text: "a conversion to " + change.Conversion.To.Name}
		count := z.countTotals(change.Command, change.Columns[0], cmp.Or(check.where, unknown), check.old)
		count.Nulls, count.Nulled = check.nulls, nullsMisfits(change.Conversion.From, change.Conversion.To)
		// Where the values cannot be told apart, the cast itself still shows whether it fails.
		if !check.nulls && (check.where == nil || count.Fails) {
			count.Fails = z.countRows(change.Command, plainCast(ident(change.Columns[0]), change.Conversion.To), nil).Fails
		}
		z.estimate.Unconvertible = append(z.estimate.Unconvertible, count)
	}
	if change.Conversion.Loss == "" {
		return
	}
	if cut := cutShort(ident(change.Columns[0]), change.Conversion.From, change.Conversion.To); cut != nil {
		z.estimate.Rounded = append(z.estimate.Rounded, z.countRows(change.Command, cut, nil))
	}
}

// countTotals is countRows for a column that merges may add up. Each row may fit a type that their total does not.
func (z *sizing) countTotals(cmd *parser.Command, column string, where, oldWhere *parser.Expr) Count {
	count := z.countRows(cmd, where, oldWhere)
	if count.Rows == 0 && AddsUp(z.table, column) {
		z.final = true
		count = z.countRows(cmd, where, oldWhere)
		z.final = false
	}
	return count
}

// AddsUp reports whether the table's merges may work a column's value out of several rows.
func AddsUp(t *schema.Table, column string) bool {
	return (strings.HasSuffix(t.Engine.Name, "SummingMergeTree") || strings.HasSuffix(t.Engine.Name, "AggregatingMergeTree")) && t.Key(column) == ""
}

func (z *sizing) countRows(cmd *parser.Command, where, oldWhere *parser.Expr) Count {
	count := Count{Command: cmd}
	count.Where, _, _ = printed(where, z.table, &tableHistory{checked: map[*parser.Column]bool{}})
	for i, s := range z.selectRows(where, oldWhere, cmd.Partition) {
		if s == nil || z.fullest(z.shards[i]) != i {
			continue
		}
		h := z.holdings[i]
		count.Rows, count.Counted, count.Of = count.Rows+s.count(), count.Counted+h.counted(s), count.Of+h.tableRows
		count.Fails = count.Fails || s.fails
		if doubt := h.doubtOn(s); doubt != "" {
			count.Precision, count.Reason = Bound, doubt
		}
	}
	if unknown := z.history(z.table.ID).unknown; unknown != "" {
		count.Precision, count.Reason = Unknown, unknown
	}
	return count
}

// findExpiredPartitions names those in which every row has expired, and which no insert of the present time would enter.
func (z *sizing) findExpiredPartitions(count Count, where *parser.Expr) {
	key := z.table.PartitionBy
	if count.Precision != Exact || slices.Contains(z.holdings, nil) {
		return
	}
	var timely []*parser.Expr
	for _, member := range key.Members() {
		if _, c := periodOf(member, z.table); c != nil && !slices.ContainsFunc(count.Command.TTL, func(r parser.TTLRule) bool { return r.Action == parser.TTLDelete && !r.Expr.Reads(c.Name) }) {
			present := afterUpdate(member, z.table, &parser.Command{Assignments: []parser.Assignment{{Column: c.Name, Value: call("now")}}})
			timely = append(timely, call("less", member, present))
		}
	}
	whole := map[string]bool{}
	if timely != nil && count.Rows > 0 {
		for i, s := range z.selectRows(joined("and", append(timely, where)), nil, nil) {
			for at, p := range z.holdings[i].parts {
				soFar, seen := whole[p.PartitionID]
				whole[p.PartitionID] = (soFar || !seen) && s.doubt == "" && !p.foreseen() && s.rows[at] == p.Rows
			}
		}
	}
	maps.DeleteFunc(whole, func(_ string, expired bool) bool { return !expired })
	z.estimate.ExpiredPartitions = slices.Sorted(maps.Keys(whole))
}

// countUnstored finds the rows, of those that the command is about, that have a column only by its default expression, since their parts are older than it.
func (z *sizing) countUnstored(shift Shift) Count {
	count := Count{Command: shift.Command, Column: shift.Column}
	for i, s := range z.selectRows(shift.Command.Where, nil, shift.Command.Partition) {
		if s == nil || z.fullest(z.shards[i]) != i {
			continue
		}
		h := z.holdings[i]
		count.Of += h.tableRows
		written := h.history.written[shift.Column]
		for at, p := range h.parts {
			stored := h.stores(p, shift.Column) || p.foreseen() && !z.step.Table.Unstored(shift.Column)
			if !stored && !written[p.PartitionID] {
				count.Rows += s.rows[at]
			}
		}
	}
	return count
}

// countVisible takes the rows that lightweight deletes hide out of the parts, where they can be counted. It covers the whole table.
func (z *sizing) countVisible() {
	z.cover("")
	hides := func(h *holding) bool { return h != nil && slices.ContainsFunc(h.parts, h.hides) }
	if !slices.ContainsFunc(z.holdings, hides) {
		return
	}
	selections := z.selectRows(nil, nil, nil)
	for i, s := range selections {
		for at, p := range cmp.Or(z.holdings[i], &holding{}).parts {
			if !z.holdings[i].hides(p) {
				s.rows[at] = 0
			}
		}
	}
	z.probe(selections, integer("1"), nil)
	for i, s := range selections {
		if s == nil || s.doubt != "" {
			continue
		}
		h := z.holdings[i]
		parts := slices.Clone(h.parts)
		for at, p := range parts {
			if h.hides(p) {
				visible := *p
				visible.Rows, visible.hidden, parts[at] = s.rows[at], p.Rows-min(s.rows[at], p.Rows), &visible
			}
		}
		h.replace(parts)
		h.visible = true
	}
}

// hides reports whether the part's Rows may count some that a lightweight delete has hidden.
func (h *holding) hides(p *Part) bool {
	return !h.visible && !p.foreseen() && (p.Masked || h.store.Patched)
}

// countWhole sizes a table that keeps no parts: only its rows can be told, and any of them may go.
func (z *sizing) countWhole(changes []Change) {
	e := z.estimate
	removal := Unknown
	if origin, live := z.origins[z.table.ID]; !z.table.External() && z.history(z.table.ID).unknown == "" && !slices.Contains(z.holdings, nil) {
		answers := make([]Answer, len(e.Hosts))
		if live {
			answers = z.prober(Probe{Table: origin, Hosts: z.step.Facts.Hosts, Whole: true})
		}
		removal = Bound
		for i, answer := range answers {
			f := &Figures{TableRows: answer.Rows + z.holdings[i].tableRows}
			if slices.ContainsFunc(changes, func(c Change) bool { return c.Work == DropParts || c.Work == DeleteRows || c.Work == MaskRows }) {
				f.RowsRemoved = f.TableRows
			}
			if e.Hosts[i].Figures = f; answer.Reason != "" {
				removal = Unknown
			}
		}
	}
	e.doubt(Unknown, removal, "the engine "+z.table.Engine.Name+" keeps no parts")
}
