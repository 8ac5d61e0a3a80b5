package estimator

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"ddlgate/parser"
	"ddlgate/schema"
)

// selection is the rows of one holding that a job is about.
type selection struct {
	// within says, for each part, whether it lies in the job's partitions.
	within []bool
	// rows counts the selected rows of each part. Where doubt is set, it is an upper bound.
	rows  []uint64
	doubt string
	// fails says that the condition throws an error for some row.
	fails bool
	// narrowed says that, of the parts with rows, the indexes leave only so many.
	narrowed bool
	maxParts int
	maxRows  uint64
}

// count returns the selected rows of all parts.
func (s *selection) count() (rows uint64) {
	for _, n := range s.rows {
		rows += n
	}
	if s.narrowed {
		return min(rows, s.maxRows)
	}
	return rows
}

// selectRows finds a job's rows on every host that has a holding.
func (z *sizing) selectRows(where, oldWhere *parser.Expr, partition *parser.Partition) []*selection {
	within, doubt := z.partitionParts(partition)
	if where != nil {
		where = z.step.withParameters(where)
	}
	all := where == nil
	if where != nil {
		if value, known := truth(where); known && !value {
			return z.each(func(i int, h *holding) *selection {
				return &selection{within: within[i], rows: make([]uint64, len(h.parts)), doubt: doubt}
			})
		} else if known {
			all = true
		}
	}
	selections := z.each(func(i int, h *holding) *selection {
		s := &selection{within: within[i], rows: make([]uint64, len(h.parts)), doubt: doubt}
		for at, p := range h.parts {
			if s.within[at] {
				s.rows[at] = p.Rows
			}
		}
		return s
	})
	if all {
		return selections
	}
	if counted := z.countDespiteName(selections, where); counted != nil {
		return counted
	}
	if !z.narrowByName(selections, where) {
		z.probe(selections, where, oldWhere)
	}
	return selections
}

// countDespiteName counts a condition that names partitions of a DateTime, or returns nil. A row that was
// inserted under another time zone lies in another partition than the key now says.
func (z *sizing) countDespiteName(whole []*selection, where *parser.Expr) []*selection {
	key := z.table.PartitionBy
	zoned := func(c *parser.Column) bool {
		return key.Reads(c.Name) && c.Type != nil && strings.Contains(c.Type.String(), "DateTime")
	}
	names := func(e *parser.Expr) bool { return namedPartitions(e, key) != nil }
	if key == nil || !slices.ContainsFunc(conjuncts(where), names) || !slices.ContainsFunc(z.table.AllColumns(), zoned) {
		return nil
	}
	counted := z.each(func(i int, _ *holding) *selection {
		s := *whole[i]
		s.rows = slices.Clone(s.rows)
		return &s
	})
	if z.probe(counted, where, nil); slices.ContainsFunc(counted, func(s *selection) bool { return s != nil && s.doubt != "" }) {
		return nil
	}
	return counted
}

// splitsPartition reports whether a count has found some of a partition's rows, and not all.
func (s *selection) splitsPartition(h *holding) bool {
	some, notAll := map[string]bool{}, map[string]bool{}
	for at, p := range h.parts {
		id := p.PartitionID
		some[id], notAll[id] = some[id] || s.rows[at] > 0, notAll[id] || s.rows[at] < p.Rows
		if s.doubt == "" && h.certain(p) && some[id] && notAll[id] {
			return true
		}
	}
	return false
}

func (z *sizing) each(build func(int, *holding) *selection) []*selection {
	selections := make([]*selection, len(z.holdings))
	for i, h := range z.holdings {
		if h != nil {
			selections[i] = build(i, h)
		}
	}
	return selections
}

// partitionParts says, for each holding, which parts a PARTITION clause names.
func (z *sizing) partitionParts(clause *parser.Partition) (within [][]bool, doubt string) {
	named := func(*Part) bool { return true }
	switch {
	case clause == nil || clause.Value == nil:
	case clause.Part:
		named = func(p *Part) bool { return p.Name == clause.Value.Name }
	case clause.ID && clause.Value.Kind == parser.String:
		named = func(p *Part) bool { return p.PartitionID == clause.Value.Name }
	case z.table.KeysKnown && len(z.table.PartitionBy.Members()) == 0:
	default:
		ids, sure := z.partitionIDs(clause.Value)
		if !sure {
			ids, doubt = z.probePartition(clause)
		}
		if doubt == "" {
			named = func(p *Part) bool { return ids[p.PartitionID] }
		}
	}
	within = make([][]bool, len(z.holdings))
	for i, h := range z.holdings {
		parts := cmp.Or(h, &holding{}).parts
		within[i] = make([]bool, 0, len(parts))
		for _, p := range parts {
			within[i] = append(within[i], p.anywhere() || named(p))
		}
	}
	return within, doubt
}

// probePartition has the server say which partition an expression names.
func (z *sizing) probePartition(clause *parser.Partition) (ids map[string]bool, doubt string) {
	if clause.ID || z.table.PartitionBy == nil {
		return nil, "the partition is not understood"
	}
	ids = map[string]bool{}
	key, value := z.table.PartitionBy.Members(), clause.Value.Members()
	if len(key) != len(value) {
		return nil, "the partition does not fit the partition key"
	}
	equal := make([]*parser.Expr, len(key))
	for i := range key {
		equal[i] = call("equals", key[i], value[i])
	}
	where := joined("and", equal)
	selections := z.selectRows(nil, nil, nil)
	z.probe(selections, where, nil)
	for i, s := range selections {
		if s == nil {
			continue
		}
		doubt = cmp.Or(doubt, s.doubt)
		for at, rows := range s.rows {
			if rows > 0 {
				ids[z.holdings[i].parts[at].PartitionID] = true
			}
		}
	}
	return ids, doubt
}

// partitionIDs matches a literal against the partitions that exist. Where none matches, it is
// sure of that only for integers and times: any other value has several spellings.
func (z *sizing) partitionIDs(value *parser.Expr) (ids map[string]bool, sure bool) {
	wanted, ok := literalValues(value)
	if !ok {
		return nil, false
	}
	if z.partitions == nil {
		z.partitions = map[string][]string{}
		for _, h := range z.holdings {
			for _, p := range cmp.Or(h, &holding{}).parts {
				if _, seen := z.partitions[p.PartitionID]; !seen && !p.anywhere() {
					z.partitions[p.PartitionID] = storedValues(p.Partition, z.table)
				}
			}
		}
	}
	ids, sure = map[string]bool{}, true
	for id, stored := range z.partitions {
		if slices.Equal(stored, wanted) {
			return map[string]bool{id: true}, true
		}
		sure = sure && slices.EqualFunc(stored, wanted, func(a, b string) bool { return shape(a) != "" && shape(a) == shape(b) })
	}
	return ids, sure
}

func literalValues(e *parser.Expr) (values []string, ok bool) {
	for _, member := range e.Members() {
		if member.Is("toDate") && len(member.Args) == 1 && shape(member.Args[0].Name) == time.DateOnly {
			member = member.Args[0]
		}
		if member.Kind != parser.Number && member.Kind != parser.String {
			return nil, false
		}
		values = append(values, member.Name)
	}
	return values, true
}

// storedValues reads system.parts.partition, which quotes strings only inside a tuple.
func storedValues(printed string, t *schema.Table) []string {
	if len(t.PartitionBy.Members()) > 1 {
		if e := parser.ParseExpr(printed); e != nil {
			values, _ := literalValues(e)
			return values
		}
	}
	return []string{printed}
}

// shape names the one spelling that a value has, or is "".
func shape(value string) string {
	if n, err := strconv.ParseInt(value, 10, 64); err == nil && strconv.FormatInt(n, 10) == value {
		return "integer"
	}
	for _, layout := range []string{time.DateOnly, time.DateTime} {
		if t, err := time.Parse(layout, value); err == nil && t.Format(layout) == value {
			return layout
		}
	}
	return ""
}

func conjuncts(e *parser.Expr) (all []*parser.Expr) {
	if !e.Is("and") {
		return []*parser.Expr{e}
	}
	for _, arg := range e.Args {
		all = append(all, conjuncts(arg)...)
	}
	return all
}

// narrowByName leaves out the partitions that the condition rules out by their value.
// It reports whether that is all that the condition says.
func (z *sizing) narrowByName(selections []*selection, where *parser.Expr) (settled bool) {
	if z.table.PartitionBy == nil || z.step.zone() != "" {
		return false
	}
	for i, condition := range append([]*parser.Expr{where}, conjuncts(where)...) {
		ids, sure := z.namedIDs(namedPartitions(condition, z.table.PartitionBy))
		if !sure {
			continue
		}
		for host, s := range selections {
			for at, p := range cmp.Or(z.holdings[host], &holding{}).parts {
				if !ids[p.PartitionID] && !p.anywhere() {
					s.rows[at] = 0
				}
			}
		}
		if i == 0 {
			return true
		}
	}
	return false
}

func (z *sizing) namedIDs(partitions []string) (all map[string]bool, sure bool) {
	all = map[string]bool{}
	for _, partition := range partitions {
		spelling, isID := strings.CutPrefix(partition, "ID ")
		value := parser.ParseExpr(spelling)
		if value == nil {
			return nil, false
		}
		if isID {
			all[value.Name] = true
			continue
		}
		ids, sure := z.partitionIDs(value)
		if !sure {
			return nil, false
		}
		maps.Copy(all, ids)
	}
	return all, partitions != nil
}
