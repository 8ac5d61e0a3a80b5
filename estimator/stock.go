package estimator

import (
	"maps"
	"slices"

	"ddlgate/schema"
)

// stock is one table's parts on one server, after the run's earlier statements.
// It is kept by partition, so that each of thousands of steps costs only as much as its own parts.
type stock struct {
	store *Store
	// partitions has the parts by partition id. Those that the run adds may fall into any, and have the id "".
	partitions            map[string][]*Part
	tableRows, tableBytes uint64
	// thinned holds the ids of the partitions that have lost rows.
	thinned map[string]bool
	// visible says that the parts' rows leave out those that lightweight deletes hide.
	visible bool
	// completed says that one replica of the shard has been given the parts that it has yet to fetch, and gained that this one got some.
	completed, gained bool
	// averages remembers each stored column's bytes for a row.
	averages map[string]float64
}

// stock returns nil where the host did not tell the table's parts.
func (l *Ledger) stock(t *schema.Table, host *Host) *stock {
	key := holder{t.ID, host.Server}
	if host.Fault != "" || host.Server == nil {
		return nil
	}
	if l.stocks[key] == nil {
		s := &stock{store: &Store{}, partitions: map[string][]*Part{}, thinned: map[string]bool{}, averages: map[string]float64{}}
		if origin, live := l.origins[t.ID]; live && t.MayHaveParts() {
			if s.store = host.Server.Stores[origin]; s.store == nil {
				return nil
			}
		}
		s.add(s.store.Parts)
		l.stocks[key] = s
	}
	return l.stocks[key]
}

func (s *stock) add(parts []*Part) {
	for _, p := range parts {
		s.partitions[p.PartitionID] = append(s.partitions[p.PartitionID], p)
		s.tableRows, s.tableBytes = s.tableRows+p.Rows, s.tableBytes+p.Bytes
	}
}

// holding is the parts of a stock that one step can reach.
type holding struct {
	*stock
	parts   []*Part
	history *tableHistory
	// rowBytes gives the size of a value where no part tells it.
	rowBytes map[string]float64
}

// cover takes the parts of one partition or, for "", of all.
func (h *holding) cover(partition string) {
	ids := []string{partition}
	if partition == "" {
		ids = slices.Sorted(maps.Keys(h.partitions))
	}
	h.parts = nil
	for _, id := range append(slices.DeleteFunc(ids, func(id string) bool { return id == "" }), "") {
		h.parts = append(h.parts, h.partitions[id]...)
	}
}

// replace puts other parts in the place of those that are covered.
func (h *holding) replace(parts []*Part) {
	for _, covered := range h.parts {
		for _, p := range h.partitions[covered.PartitionID] {
			h.tableRows, h.tableBytes = h.tableRows-p.Rows, h.tableBytes-p.Bytes
		}
		delete(h.partitions, covered.PartitionID)
	}
	h.add(parts)
	h.parts = parts
}

// columnBytes is a column's size in a part, where that is known, and else its size elsewhere in proportion.
func (h *holding) columnBytes(p *Part, column string) uint64 {
	stored, _ := h.history.storedName(column)
	if at, read := h.store.Columns[stored]; read && !p.Compact && p.Columns != nil && p.Columns[at] > 0 {
		return p.Columns[at]
	}
	return uint64(h.rowBytes[column] * float64(p.Rows))
}

// stores reports whether a part has a column. One that is older than the column computes it on reading.
func (h *holding) stores(p *Part, column string) bool {
	stored, exists := h.history.storedName(column)
	at, read := h.store.Columns[stored]
	return exists && (!read || p.Columns == nil || p.Columns[at] > 0)
}

// averageBytes is a column's size for a row in the wide parts that have it.
func (h *holding) averageBytes(column string) (perRow float64, known bool) {
	stored, _ := h.history.storedName(column)
	if perRow, known = h.averages[stored]; !known {
		at, read := h.store.Columns[stored]
		var bytes, rows uint64
		for _, p := range h.store.Parts {
			if read && !p.Compact && p.Columns != nil && p.Columns[at] > 0 {
				bytes, rows = bytes+p.Columns[at], rows+p.Rows
			}
		}
		perRow = float64(bytes) / float64(max(rows, 1))
		h.averages[stored] = perRow
	}
	return perRow, perRow > 0
}
