package estimator

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"ddlgate/parser"
)

// probe replaces the selections' bounds by counts, where the condition may be evaluated, and else narrows them.
func (z *sizing) probe(selections []*selection, where, oldWhere *parser.Expr) {
	request, asked := z.request(selections)
	if len(asked) == 0 {
		return
	}
	var refusal string
	request.Where, request.Columns, refusal = z.condition(where, request.Partitions)
	if oldWhere != nil && refusal == "" {
		request.OldWhere, _, _ = z.condition(oldWhere, request.Partitions)
	}
	if request.Narrow = request.Where; refusal != "" {
		safe := slices.DeleteFunc(conjuncts(where), func(e *parser.Expr) bool {
			_, _, refusal := z.condition(e, request.Partitions)
			return refusal != ""
		})
		if len(safe) > 0 {
			request.Narrow, _, _ = z.condition(joined("and", safe), request.Partitions)
		}
	}
	if !z.narrowerThanTable(request.Partitions) {
		request.Partitions = nil
	}
	answers := make([]Answer, len(asked))
	if shared := z.countedForAllSteps(request); shared != nil {
		answers = shared
	} else if request.Narrow != "" {
		answers = z.ask(request)
	}
	for i, s := range selections {
		if at := slices.Index(asked, z.shards[i]); s != nil && at >= 0 {
			s.take(answers[at], z.holdings[i].parts, cmp.Or(refusal, answers[at].Reason))
		}
	}
}

// ask runs a probe, unless the same statement has already run it.
func (z *sizing) ask(request Probe) []Answer {
	key := fmt.Sprint(request.Where, "\x00", request.Narrow, "\x00", request.Weigh, "\x00", request.Partitions, len(request.Hosts), request.Final)
	if z.answers[key] == nil {
		request.Zone = z.step.zone()
		z.answers[key] = z.prober(request)
	}
	return z.answers[key]
}

// request names a replica for each shard that has stored rows in question, and their partitions.
func (z *sizing) request(selections []*selection) (request Probe, shards []int) {
	partitions := map[string]bool{}
	for i, s := range selections {
		if s == nil {
			continue
		}
		open := false
		for at, p := range z.holdings[i].parts {
			if s.rows[at] > 0 && !p.foreseen() {
				open, partitions[p.PartitionID] = true, true
			}
		}
		if open && !slices.Contains(shards, z.shards[i]) {
			shards = append(shards, z.shards[i])
			request.Hosts = append(request.Hosts, z.step.Facts.Hosts[z.fullest(z.shards[i])])
		}
	}
	request.Table, request.Partitions = z.origins[z.table.ID], slices.Sorted(maps.Keys(partitions))
	request.Final = z.final
	return request, shards
}

// fullest returns the replica of a shard that has the most rows, since another may lag. It is -1 if none answered.
func (z *sizing) fullest(shard int) int {
	best, most := -1, uint64(0)
	for i, h := range z.holdings {
		if h != nil && z.shards[i] == shard {
			if rows := h.tableRows; best < 0 || rows > most {
				best, most = i, rows
			}
		}
	}
	return best
}

// narrowerThanTable reports whether the servers have parts outside these partitions.
func (z *sizing) narrowerThanTable(sortedIDs []string) bool {
	return slices.ContainsFunc(z.holdings, func(h *holding) bool {
		return h != nil && slices.ContainsFunc(h.store.Parts, func(p *Part) bool {
			_, found := slices.BinarySearch(sortedIDs, p.PartitionID)
			return !found
		})
	})
}

// condition prints an expression for a probe of these partitions, or says why that would be unsafe or untrue.
func (z *sizing) condition(e *parser.Expr, partitions []string) (sql string, columns []string, refusal string) {
	history := z.history(z.table.ID)
	sql, reads, err := printed(e, z.table, history)
	if err != nil {
		return "", nil, "the condition is never probed, since " + err.Error()
	}
	for column, changed := range history.changed {
		if (slices.Contains(reads, column) || e.Reads(column)) && (changed[""] || slices.ContainsFunc(partitions, func(id string) bool { return changed[id] })) {
			return "", nil, "the run changes " + column + " first"
		}
	}
	for _, column := range reads {
		stored, _ := history.storedName(column)
		columns = append(columns, stored)
	}
	return sql, columns, ""
}

// take applies a shard's answer to one of its replicas.
func (s *selection) take(answer Answer, parts []*Part, reason string) {
	foreseen := slices.ContainsFunc(parts, (*Part).foreseen)
	if answer.Matches == nil && (!answer.Narrowed || answer.Parts > 0) {
		s.doubt, s.fails = reason, answer.Fails
		s.narrowed, s.maxParts, s.maxRows = answer.Narrowed && !foreseen, answer.Parts, answer.Rows
		return
	}
	matches := spread(answer.Matches, parts)
	for at, p := range parts {
		if !p.foreseen() {
			s.rows[at] = min(s.rows[at], matches[at])
		}
	}
}

// blockRange is the inserts that a part holds. Replicas number them alike, however each has merged them.
type blockRange struct {
	partition string
	min, max  int64
}

// rangeOf reads a name of the form partition_min_max_level, with or without a mutation's number.
func rangeOf(name string) (r blockRange, ok bool) {
	fields := strings.Split(name, "_")
	if len(fields) < 4 {
		return r, false
	}
	// The oldest format starts with two dates.
	if len(fields) >= 5 && len(fields[0]) == 8 && len(fields[1]) == 8 && fields[0][:6] == fields[1][:6] {
		fields = append([]string{fields[0][:6]}, fields[2:]...)
	}
	first, errFirst := strconv.ParseInt(fields[1], 10, 64)
	last, errLast := strconv.ParseInt(fields[2], 10, 64)
	return blockRange{fields[0], first, last}, errFirst == nil && errLast == nil
}

// spread gives each part its share of the matches. Another replica, or a merge since the parts
// were read, may have the same rows in parts of other names.
func spread(matches map[string]uint64, parts []*Part) []uint64 {
	shares, placed := make([]uint64, len(parts)), make(map[string]bool, len(matches))
	for at, p := range parts {
		if len(placed) == len(matches) {
			break
		}
		if rows, ok := matches[p.Name]; ok {
			shares[at], placed[p.Name] = rows, true
		}
	}
	if len(placed) == len(matches) {
		return shares
	}
	ranges, byPartition := make([]blockRange, len(parts)), map[string][]int{}
	for at, p := range parts {
		if r, ok := rangeOf(p.Name); ok {
			ranges[at], byPartition[r.partition] = r, append(byPartition[r.partition], at)
		}
	}
	for name, rows := range matches {
		r, ok := rangeOf(name)
		if placed[name] || !ok {
			continue
		}
		overlapping := slices.DeleteFunc(slices.Clone(byPartition[r.partition]), func(at int) bool { return ranges[at].max < r.min || ranges[at].min > r.max })
		var capacity uint64
		for _, at := range overlapping {
			capacity += parts[at].Rows
		}
		for _, at := range overlapping {
			// Each takes its proportion of what is left, so that no row is lost to rounding.
			share := rows
			if parts[at].Rows < capacity {
				share = uint64(float64(rows) * float64(parts[at].Rows) / float64(capacity))
			}
			shares[at], rows, capacity = shares[at]+share, rows-share, capacity-parts[at].Rows
		}
	}
	return shares
}
