package estimator

import (
	"cmp"
	"slices"

	"ddlgate/parser"
)

// This file sizes the values whose bytes no part records, by a sample.

// weighColumns finds a size for the columns that the job needs and some part does not tell.
func (z *sizing) weighColumns(j *job, h *holding, s *selection) {
	// A compact part is written whole, so there a column's size matters only if it comes or goes.
	inCompact := j.clears != nil || j.fate == blanked || j.fate == patched || j.builds != nil
	needs := func(column string) bool {
		for at, p := range h.parts {
			if !s.within[at] || !j.everyPart && s.rows[at] == 0 {
				continue
			}
			if stored := h.stores(p, column); (stored || j.clears == nil) && (inCompact || !p.Compact || !stored) && h.columnBytes(p, column) == 0 {
				return true
			}
		}
		return false
	}
	columns := slices.Concat(j.columns, j.clears)
	if j.Work == BuildProjection {
		columns = projectedColumns(z.step.Result, j.Command.Name)
	}
	for _, column := range columns {
		if !needs(column) {
			continue
		}
		_, stored := h.history.storedName(column)
		perRow, known := h.averageBytes(column)
		if at := slices.Index(j.Columns, column); !known && at >= 0 && at < len(j.adds) && !h.storesAny(column) {
			perRow, known = z.weigh(j.adds[at])
		} else if !known {
			perRow, known = z.weigh(ident(column))
		}
		if !known && j.clears == nil && j.fate != blanked {
			// The size of the table's average column.
			perRow = h.bytesPerRow() / float64(max(z.table.ColumnCount(), 1))
		}
		if h.rowBytes[column] = perRow; !known || !stored {
			z.estimate.doubt(Rough, Exact, "the size of the column "+column+" is not recorded")
		}
	}
}

func (h *holding) storesAny(column string) bool {
	_, elsewhere := h.averageBytes(column)
	return elsewhere || slices.ContainsFunc(h.parts, func(p *Part) bool { return h.stores(p, column) })
}

func (h *holding) bytesPerRow() float64 {
	var bytes, rows uint64
	for _, p := range h.parts {
		bytes, rows = bytes+p.ownBytes(), rows+p.Rows
	}
	return float64(bytes) / float64(max(rows, 1))
}

// weighNewValues finds how much a job's values outgrow the stored ones, as in the backfill of an empty column, or fall short of them.
func (z *sizing) weighNewValues(j *job, selections []*selection) {
	// Two samples of like values differ by less.
	const noise = 1.1
	for i, value := range j.adds {
		column := z.table.Column(j.Columns[i])
		isStored := func(h *holding) bool { return h != nil && h.storesAny(column.Name) }
		if column == nil || column.Type == nil || constant(value) && z.selectsFew(selections) || !slices.ContainsFunc(z.holdings, isStored) {
			continue
		}
		// Both are cast, and so weighed without the column's codec.
		typed := func(e *parser.Expr) *parser.Expr { return call("CAST", e, text(column.Type.String())) }
		// A constant compresses to next to nothing.
		old, next, known := 0.0, 0.0, true
		if !constant(value) {
			next, known = z.weigh(typed(value))
		}
		if known {
			old, known = z.weigh(typed(ident(column.Name)))
		}
		switch {
		case !known && !constant(value):
			j.doubt = "the new values of " + column.Name + " could not be sampled, and are sized as the old"
		case next > old*noise:
			j.growth, j.doubt = j.growth+next-old, "the new values of "+column.Name+" are sized from a sample"
		case next*noise < old:
			j.saving += old - next
		}
	}
}

// A change of size below one part in so many is within the accuracy of an exact estimate.
const negligible = 10

// selectsFew reports whether too few rows of any part get new values to change its size.
func (z *sizing) selectsFew(selections []*selection) bool {
	for i, s := range selections {
		for at, p := range cmp.Or(z.holdings[i], &holding{}).parts {
			if s.doubt == "" && s.rows[at]*negligible > p.Rows {
				return false
			}
		}
	}
	return true
}

// weigh asks one host how many bytes an expression takes on disk for a row.
func (z *sizing) weigh(value *parser.Expr) (perRow float64, known bool) {
	sql, columns, refusal := z.condition(value, nil)
	at := slices.IndexFunc(z.holdings, func(h *holding) bool { return h != nil && len(h.store.Parts) > 0 })
	if refusal != "" || at < 0 {
		return 0, false
	}
	key := sample{z.origins[z.table.ID], z.step.Facts.Hosts[at].Server, sql, z.step.zone()}
	answer, taken := z.samples[key]
	if !taken {
		answer = z.ask(Probe{Table: key.table, Hosts: z.step.Facts.Hosts[at : at+1], Weigh: sql, Columns: columns})[0]
		z.samples[key] = answer
	}
	return answer.RowBytes, answer.Reason == ""
}

// sample names a look at a whole table, which a run takes only once.
type sample struct {
	table       parser.Name
	server      *Server
	value, zone string
}
