package rules

import (
	"fmt"
	"slices"
	"strconv"

	"ddlgate/estimator"
	"ddlgate/internal/names"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file checks the partitions that a statement names, moves or writes.

func (r *review) checkPartitionCommand(cmd *parser.Command) {
	t := r.table
	if cmd.Partition == nil || !t.MergeTree() || !t.KeysKnown {
		return
	}
	if p := cmd.Partition; p.Value != nil && !p.ID && !p.Part {
		r.checkPartitionValue(p, t.PartitionBy.Members())
	}
	other := r.lookUp(cmd.Table)
	if cmd.Table.Table == "" || !known(other) || !other.MergeTree() || !other.KeysKnown {
		return
	}
	if difference := structureDifference(t, other); difference != "" {
		code := map[bool]int{true: codeIncompatibleColumns, false: codeBadArguments}[difference == "columns"]
		r.refuse(cmd.Span, code, fmt.Sprintf("%s and %s have different %s", t.Name, other.Name, difference), "copy the rows with INSERT ... SELECT, or make the tables alike")
	}
	if cmd.Op == parser.OpReplacePartition && cmd.Partition.Value != nil && r.lacksPartition(cmd) {
		r.gated(gate{names.EmptyReplace, 26, 6, false}, nil, objection{
			span: cmd.Span, code: codeBadArguments, byRows: true, why: other.Name.String() + " has no rows in that partition, so the target's would be erased",
			advice: Advice{Text: "fill the source first, or use DROP PARTITION"},
		})
	}
}

func (r *review) checkPartitionValue(p *parser.Partition, key []*parser.Expr) {
	const advice = "write the partition as system.parts shows it, or name it by PARTITION ID"
	literal := p.Value.Kind == parser.Number || p.Value.Kind == parser.String
	switch n := len(p.Value.Members()); {
	case !literal && !p.Value.Is("tuple"), hasPlaceholder(p.Value.Text), n == 1 && !literal:
	case n != len(key):
		r.refuse(p.Span, codeBadPartition, fmt.Sprintf("the partition key of %s has %d values, and this has %d", r.table.Name, len(key), n), advice)
	case p.Value.Kind == parser.String && key[0].Is("toYYYYMM", "toYYYYMMDD", "toYear") && !isNumber(p.Value.Name):
		r.refuse(p.Span, codeTypeMismatch, "the partition key "+key[0].Text+" is a number", advice)
	}
}

func isNumber(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil
}

// structureDifference names what keeps two tables from exchanging parts, or is empty.
func structureDifference(a, b *schema.Table) string {
	lacks := func(in, from *schema.Table) bool {
		return slices.ContainsFunc(from.AllColumns(), func(c *parser.Column) bool {
			twin := in.Column(c.Name)
			return c.Stored() && (twin == nil || c.Type != nil && twin.Type != nil && twin.Type.Name != c.Type.Name && classOf(c.Type) != anyClass && c.Type.Name != "Bool" && twin.Type.Name != "Bool")
		})
	}
	differ := func(x, y *parser.Expr) bool {
		return !slices.EqualFunc(x.Members(), y.Members(), func(m, n *parser.Expr) bool {
			return m.Equal(n) || m.Kind == parser.Call && n.Kind == parser.Call && m.Name != n.Name && (!m.Is(usualKeys...) || !n.Is(usualKeys...))
		})
	}
	switch {
	case lacks(a, b) || lacks(b, a):
		return "columns"
	case differ(a.OrderBy, b.OrderBy):
		return "sorting keys"
	case differ(a.PartitionBy, b.PartitionBy):
		return "partition keys"
	}
	return ""
}

// usualKeys are functions that are known to be no other spelling of one another.
var usualKeys = []string{"toYYYYMM", "toYYYYMMDD", "toDate", "toMonday", "toYear", "toStartOfMonth", "toStartOfDay", "toStartOfHour"}

// lacksPartition reports whether the source of a REPLACE PARTITION is known to have no part in it.
func (r *review) lacksPartition(cmd *parser.Command) bool {
	name := r.Session.Resolve(cmd.Table)
	if source := r.Before.Table(name); source != nil && r.Session.Empty(source) {
		return true
	}
	if r.host == nil || r.host.Server == nil || r.filledEarlier(name) {
		return false
	}
	store, p := r.host.Server.Stores[name], cmd.Partition
	// A replica that lags may have yet to fetch it, which apply waits for.
	return store != nil && !store.Behind && !slices.ContainsFunc(store.Parts, func(part *estimator.Part) bool {
		if p.ID {
			return part.PartitionID == p.Value.Name
		}
		return mayName(p.Value, part.Partition, r.table)
	})
}

// mayName is false where a partition's value is sure to be another than the one that system.parts shows.
func mayName(value *parser.Expr, shown string, t *schema.Table) bool {
	given, key := value.Members(), t.PartitionBy.Members()
	stored := []*parser.Expr{{Name: shown}}
	if len(key) > 1 {
		stored = parser.ParseExpr(shown).Members()
	}
	for i := range min(len(given), len(key), len(stored)) {
		c := t.Column(key[i].Name)
		// A date has many spellings.
		text := given[i].Kind == parser.String && key[i].Kind == parser.Ident && c != nil && classOf(c.Type) == textClass
		if (text || isNumber(given[i].Name) && isNumber(stored[i].Name)) && given[i].Name != stored[i].Name {
			return false
		}
	}
	return true
}

// checkDeduplication finds a DEDUPLICATE BY that leaves out a column of a key.
func (r *review) checkDeduplication(cmd *parser.Command) {
	if cmd.DeduplicateColumns == nil {
		return
	}
	for _, c := range slices.Concat(r.table.ColumnsReadBy(r.table.OrderBy), r.table.ColumnsReadBy(r.table.PartitionBy)) {
		if !slices.Contains(cmd.DeduplicateColumns, c.Name) {
			r.refuse(cmd.Span, codeNoColumnInTarget, fmt.Sprintf("DEDUPLICATE BY leaves out %s, which is in the %s", c.Name, r.table.Key(c.Name)), "list every column of both keys")
			return
		}
	}
}

// filledEarlier reports whether an earlier statement of the run may have given rows to the table of that name.
func (r *review) filledEarlier(name parser.Name) bool {
	return slices.ContainsFunc(r.steps[:r.index], func(s *estimator.Step) bool {
		if s.Statement.Kind == parser.Insert {
			return s.Statement.Target.Table == name.Table || slices.ContainsFunc(s.Before.Reached(s.Target), func(t *schema.Table) bool { return t.Name == name })
		}
		// To be the source of another REPLACE PARTITION changes nothing.
		replaces := len(s.Statement.Commands) == 1 && s.Statement.Commands[0].Op == parser.OpReplacePartition
		return s.Target == name || !replaces && slices.Contains(s.Tables(), name) || s.Statement.Kind == parser.System
	})
}

// checkInsertedPartitions finds an INSERT ... SELECT whose first block has rows for too many partitions.
func checkInsertedPartitions(r *review) {
	if r.Facts == nil || r.Facts.InsertedPartitions == 0 {
		return
	}
	most, _ := strconv.Atoi(r.value(names.MaxPartitions, nil)) // what is not known sets no limit
	if throws := r.value(names.ThrowOnPartitions, nil); most > 0 && r.Facts.InsertedPartitions > most && throws != "0" && throws != "false" {
		o := objection{
			span: r.Statement.TargetSpan, code: codeTooManyParts, byRows: true,
			why:    fmt.Sprintf("one block of its rows falls into %d partitions, and %s is %d", r.Facts.InsertedPartitions, names.MaxPartitions, most),
			advice: Advice{Text: "copy a range at a time, choose a coarser partition key, or raise that setting for the statement"},
		}
		if !r.Facts.OneBlock {
			o.unless = "its blocks are cut otherwise"
		}
		r.object(o)
	}
}
