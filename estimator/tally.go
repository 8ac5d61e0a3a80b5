package estimator

import (
	"cmp"
	"slices"
	"time"
)

// tally adds up what the jobs of one statement do to the parts of one holding.
// They make one mutation, so a file that two of them change is written once.
type tally struct {
	*holding
	work []partWork
	// written says, for each file, in which parts it is already counted.
	written map[string][]bool
	// filters are the jobs that go by a predicate, with the parts that each may touch.
	filters map[*job][]bool
	// uncounted are removed rows that are only a bound, and so belong to no part.
	uncounted uint64
	// dropped is the size of the table if it goes whole, and of the largest partition that goes.
	droppedTable, droppedPartition uint64
}

// partWork is what becomes of one part.
type partWork struct {
	touched, whole bool
	// matched says that the predicate of an UPDATE or a DELETE selects rows of the part.
	matched bool
	// mutated and merged say how the part is written, and so what room it needs.
	mutated, merged bool
	// thinned says that the part loses rows, or may.
	thinned bool
	// overlaps says that two jobs may have counted the same rows.
	overlaps bool
	// expires says that a TTL removes them. They still count for later statements: the safe form of it leaves them.
	expires bool
	// removed rows are no longer read. Of them, the purged ones are not written.
	removed, purged uint64
	// columns and projections are bytes that are written again, added are new, and freed are left out.
	columns, projections, added, freed uint64
	// saved are those that smaller values may spare. They are not taken off, since that depends on how they compress.
	saved uint64
}

// outcome is what the estimate's precision depends on.
type outcome struct{ touched, masked, overlaps, resized bool }

func newTally(h *holding) *tally {
	return &tally{holding: h, work: make([]partWork, len(h.parts)), written: map[string][]bool{}, filters: map[*job][]bool{}}
}

func (t *tally) apply(j *job, s *selection) (o outcome) {
	var gone, uncounted uint64
	filters := j.Work == DeleteRows || j.Work == UpdateColumns
	if filters {
		t.filters[j] = s.within
	}
	for _, at := range t.chosen(j, s) {
		p, w := t.parts[at], &t.work[at]
		o.touched, o.masked = true, o.masked || p.Masked && s.rows[at] > 0
		w.note(j, s.rows[at], filters)
		o.overlaps = o.overlaps || w.overlaps
		o.resized = o.resized || p.resized
		if j.fate == dropped {
			gone += p.Bytes
		}
		if sure := s.doubt == "" && !p.foreseen() || j.where == nil && j.partition == nil; sure {
			t.remove(j, at, s.rows[at])
			t.write(j, at, s.rows[at])
		} else {
			t.write(j, at, 0)
			uncounted += s.rows[at]
		}
	}
	if uncounted > 0 && s.narrowed {
		// The dearest parts need not be those with the most rows.
		uncounted = s.count()
	}
	if j.removes() {
		t.uncounted += uncounted
	}
	if j.Work == DropParts && j.Command == nil {
		t.droppedTable = gone
	} else if j.Work == DropParts {
		t.droppedPartition = max(t.droppedPartition, gone)
	}
	return o
}

// note adds a job that matches so many of the part's rows.
func (w *partWork) note(j *job, rows uint64, filters bool) {
	w.overlaps = w.overlaps || j.removes() && w.removed > 0 && rows > 0
	w.touched, w.thinned = true, w.thinned || j.removes() && rows > 0
	w.mutated, w.merged = w.mutated || j.Mutation && j.fate != patched, w.merged || j.Work == Merge
	w.expires, w.matched = w.expires || j.everyPart, w.matched || filters
	w.added, w.saved = w.added+uint64(j.growth*float64(rows)), w.saved+uint64(j.saving*float64(rows))
}

// joinFilters follows the server, which runs all of a mutation's commands on a part that any of them matches.
func (t *tally) joinFilters() {
	for j, within := range t.filters {
		for at, w := range t.work {
			if w.matched && within[at] {
				t.write(j, at, 0)
			}
		}
	}
}

// chosen returns the parts that a job changes. Where the indexes only tell how many, it takes the dearest.
func (t *tally) chosen(j *job, s *selection) (parts []int) {
	for at, p := range t.parts {
		if s.within[at] && (j.everyPart || s.rows[at] > 0 || j.where == nil) && (j.only == nil || j.only(p)) {
			parts = append(parts, at)
		}
	}
	if !s.narrowed || j.everyPart || len(parts) <= s.maxParts {
		return parts
	}
	cost := func(p *Part) (bytes uint64) {
		if j.whole || p.Compact {
			return p.Bytes
		}
		for _, column := range j.columns {
			bytes += t.columnBytes(p, column)
		}
		return bytes
	}
	slices.SortStableFunc(parts, func(a, b int) int {
		return cmp.Or(cmp.Compare(cost(t.parts[b]), cost(t.parts[a])), cmp.Compare(t.parts[b].Rows, t.parts[a].Rows))
	})
	return parts[:s.maxParts]
}

func (t *tally) remove(j *job, at int, rows uint64) {
	p, w := t.parts[at], &t.work[at]
	if !j.removes() || j.fate == deletedByPart && rows < p.Rows {
		return
	}
	w.removed = min(w.removed+rows, p.Rows)
	if j.fate != hidden && j.fate != patched {
		w.purged = min(w.purged+rows, p.Rows)
	}
}

// first reports whether a part's file has not been counted yet, and counts it.
func (t *tally) first(file string, at int) bool {
	if t.written[file] == nil {
		t.written[file] = make([]bool, len(t.parts))
	}
	seen := t.written[file][at]
	t.written[file][at] = true
	return !seen
}

// write counts the files that a job writes in a part, of which so many rows are known to be selected.
func (t *tally) write(j *job, at int, rows uint64) {
	p, w := t.parts[at], &t.work[at]
	w.whole = w.whole || j.whole
	for _, column := range j.columns {
		bytes := t.columnBytes(p, column)
		switch {
		case j.fate == patched:
			w.added += share(bytes, cmp.Or(rows, p.Rows), p.Rows)
		case !t.first(column, at):
		case t.stores(p, column):
			w.columns += bytes
		default:
			w.added += bytes
		}
		if j.fate == blanked {
			w.freed += share(bytes, rows, p.Rows)
		}
	}
	for _, column := range j.clears {
		if (w.whole || p.Compact) && t.stores(p, column) {
			w.freed += t.columnBytes(p, column)
		}
	}
	for _, name := range j.indexes {
		if t.first("index\x00"+name, at) {
			w.columns += share(t.store.Indexes[name], p.Rows, t.tableRows)
		}
	}
	for _, name := range j.projections {
		if t.first("projection\x00"+name, at) {
			w.projections += p.Projections[name]
		}
	}
	if j.builds != nil {
		w.added += j.builds(p, t.holding)
	}
}

func share(bytes, rows, of uint64) uint64 {
	return uint64(float64(bytes) * float64(rows) / float64(max(of, 1)))
}

// bytes is what the statement writes for the part.
func (w partWork) bytes(p *Part) uint64 {
	var rewritten uint64
	switch {
	case w.whole:
		rewritten = p.Bytes
	case p.Compact && w.mutated:
		rewritten = p.ownBytes() + w.projections
	default:
		rewritten = w.columns + w.projections
	}
	rows := p.Rows
	if w.expires {
		// A TTL keeps the hidden rows that have not expired.
		rows += p.hidden
	}
	return share(rewritten-min(w.freed, rewritten)+w.added, rows-w.purged, rows)
}

// A mutation reserves 1.1 times its part, and a merge that of all its parts.
const roomFactor = 1.1

func (t *tally) report(h *HostEstimate) {
	f := &Figures{TableRows: t.tableRows, TableBytes: t.tableBytes}
	h.Figures, h.Room, h.DroppedTable, h.DroppedPartition = f, map[string]uint64{}, t.droppedTable, t.droppedPartition
	h.CompactBytes = map[string]uint64{}
	merging := map[[2]string]uint64{}
	for at, p := range t.parts {
		w := t.work[at]
		if !w.touched {
			continue
		}
		f.add(&Figures{Parts: 1, Rows: p.Rows, WriteBytes: w.bytes(p), RowsRemoved: w.removed})
		if t.certain(p) && !w.overlaps {
			f.RowsCounted += w.removed
		}
		if p.Compact && !p.foreseen() {
			h.CompactBytes[p.PartitionID] += p.Bytes
		}
		needed := uint64(roomFactor * float64(p.Bytes))
		if w.merged {
			merging[[2]string{p.Disk, p.PartitionID}] += needed
			needed = merging[[2]string{p.Disk, p.PartitionID}]
		}
		if (w.mutated || w.merged) && !p.foreseen() {
			h.Room[p.Disk] = max(h.Room[p.Disk], needed)
		}
	}
	f.RowsRemoved = min(f.RowsRemoved+t.uncounted, f.Rows)
	h.Duration = duration(f.WriteBytes, h.Host)
}

func duration(bytes uint64, host *Host) time.Duration {
	if host.Server.Pace <= 0 {
		return 0
	}
	return time.Duration(float64(bytes) / host.Server.Pace * float64(time.Second))
}

// settle leaves the parts as they are after the statement. One that only loses some rows keeps its figures, as a bound.
func (t *tally) settle() {
	var rest []*Part
	for at, p := range t.parts {
		w := t.work[at]
		if w.mutated && (w.added+w.freed+w.saved)*negligible > p.Bytes && !p.foreseen() {
			p = t.resize(at)
		}
		if !w.thinned {
			rest = append(rest, p)
		} else if w.purged < p.Rows || w.expires {
			rest, t.thinned[p.PartitionID] = append(rest, p), true
		}
	}
	t.replace(rest)
}

// resize returns a part with the bytes that it has gained. It keeps those that it may have lost, so that a bound still holds.
func (t *tally) resize(at int) *Part {
	p, added := *t.parts[at], t.work[at].added
	p.resized, p.Bytes, p.Columns = true, p.Bytes+added, slices.Clone(p.Columns)
	for column, written := range t.written {
		stored, _ := t.history.storedName(column)
		if i, read := t.store.Columns[stored]; read && written[at] && p.Columns != nil && p.Columns[i] > 0 {
			p.Columns[i] += added
		}
	}
	return &p
}

// overstates reports whether smaller values may spare much of what the statement is taken to write.
func (t *tally) overstates(f *Figures) bool {
	var saved uint64
	for _, w := range t.work {
		saved += w.saved
	}
	// As in the test of accuracy, 2% of the table never counts.
	return saved*negligible > f.WriteBytes && saved*50 > f.TableBytes
}
