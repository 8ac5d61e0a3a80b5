package estimator

import (
	"maps"
	"slices"
	"strings"

	"ddlgate/parser"
	"ddlgate/schema"
)

// Ledger sizes the statements of a run in turn, each against the parts that the earlier ones leave.
// It reads nothing itself: the steps' facts hold the parts, and the prober counts rows.
type Ledger struct {
	origins map[int]parser.Name
	prober  Prober
	samples map[sample]Answer
	// matches holds the counts that the steps of a statement share, by partition and part. Nil is one that failed.
	matches map[sample]map[string]map[string]uint64
	books
	// forward is the state to return to after a rollback.
	forward *books
}

// books is what the run has changed so far. Its values are replaced, never written to.
type books struct {
	holdings  map[holder]*holding
	histories map[int]*tableHistory
}

type holder struct {
	table  int
	server *Server
}

// holding is one table's parts on one server, after the run's earlier statements.
type holding struct {
	store *Store
	parts []*Part
	// thinned holds the ids of the partitions that have lost rows, and filled says that some parts are only foreseen.
	thinned map[string]bool
	filled  bool
	// visible says that the parts' rows leave out those that lightweight deletes hide.
	visible bool

	history *tableHistory
	// rowBytes gives the size of a value where no part tells it.
	rowBytes map[string]float64
}

// tableHistory is what the run's earlier statements did to a table on every host.
type tableHistory struct {
	// stored maps a renamed column to its name on the server, and an added one to "".
	stored map[string]string
	// changed holds, for each column whose values have changed, the ids of the partitions. The id "" is all.
	changed map[string]map[string]bool
	// written holds, for each column, the ids of the partitions in which every part has been given it.
	written map[string]map[string]bool
	// unknown says why the table may have more rows than its parts.
	unknown string
	// old says that it has been given rows that do not come from the run's own text.
	old bool
	// checked remembers the columns whose default expression is harmless.
	checked map[*parser.Column]bool
}

func (t *tableHistory) storedName(column string) (name string, exists bool) {
	if name, changed := t.stored[column]; changed {
		return name, name != ""
	}
	return column, true
}

// NewLedger starts a run. origins gives, by id, the server's name for each table that exists before it.
func NewLedger(origins map[int]parser.Name, prober Prober) *Ledger {
	return &Ledger{origins: origins, prober: prober, samples: map[sample]Answer{}, matches: map[sample]map[string]map[string]uint64{}, books: books{map[holder]*holding{}, map[int]*tableHistory{}}}
}

// Size sets the step's Estimate, if it changes data, and records what it does. Pass every step of the run, in order.
func (l *Ledger) Size(s *Step) {
	if s.Statement.Rollback && l.forward == nil {
		l.forward = &books{maps.Clone(l.holdings), maps.Clone(l.histories)}
	} else if !s.Statement.Rollback && l.forward != nil {
		l.books, l.forward = *l.forward, nil
	}
	if s.Facts == nil || len(s.Facts.Hosts) == 0 {
		return
	}
	l.noteAdditions(s)
	s.noteNew(l)
	arriving := l.foresee(s)
	var estimates []*Estimate
	for _, t := range s.SizedTables() {
		if e := l.sizeTable(s, t, arriving); e != nil {
			estimates = append(estimates, e)
		}
	}
	if estimates != nil {
		s.Estimate = combine(estimates)
	}
	l.noteColumns(s)
	l.noteArrivals(s, arriving)
}

func (s *Step) noteNew(l *Ledger) {
	tables := slices.Concat(s.SizedTables(), s.Sources(), []*schema.Table{s.Table})
	for _, name := range s.Table.Sources {
		tables = append(tables, orNothing(s.Before.Table(name)))
	}
	for _, swap := range s.Swaps() {
		tables = append(tables, swap.Original)
	}
	s.newTables = nil
	for _, t := range tables {
		if l.isNew(t) && (t.Target.Table == "" || l.isNew(orNothing(s.Before.Table(s.Before.Storage(t.Name))))) {
			s.newTables = append(s.newTables, t.ID)
		}
	}
}

// New reports whether the run has made one of the step's tables, and given it no rows but those of its own text, as in a
// first installation. Without a server, that is known only of an empty table.
func (s *Step) New(t *schema.Table) bool {
	return s.Session.Empty(t) || slices.Contains(s.newTables, t.ID)
}

// SizedTables returns the tables whose data the step changes.
func (s *Step) SizedTables() (tables []*schema.Table) {
	add := func(t *schema.Table) {
		if t != nil && t.Defined && (t.MayStoreData() || t.External()) && !slices.Contains(tables, t) {
			tables = append(tables, t)
		}
	}
	if s.sized() && len(s.Statement.Commands) > 0 {
		add(s.Table)
	}
	for _, change := range s.Effect.Changes {
		switch {
		case change.Work == Backfill:
			add(s.Result)
		case change.Table.Table != "":
			add(s.Before.Table(change.Table))
		default:
			for _, t := range s.Before.TablesIn(change.Table.Database) {
				// A materialized view stands for its inner table.
				if !strings.HasPrefix(t.Name.Table, ".inner") && (!t.External() || s.Statement.Kind == parser.TruncateDatabase) {
					add(t)
				}
			}
		}
	}
	return tables
}

func (l *Ledger) history(table int) *tableHistory {
	if l.histories[table] == nil {
		l.histories[table] = &tableHistory{stored: map[string]string{}, changed: map[string]map[string]bool{}, written: map[string]map[string]bool{}, checked: map[*parser.Column]bool{}}
	}
	return l.histories[table]
}

// amend returns a history that may be written to.
func (l *Ledger) amend(table int) *tableHistory {
	h := *l.history(table)
	h.stored, h.changed, h.written = maps.Clone(h.stored), maps.Clone(h.changed), maps.Clone(h.written)
	l.histories[table] = &h
	return &h
}

// holding returns a copy of the table's state on a host, or nil where the host did not tell it.
func (l *Ledger) holding(t *schema.Table, host *Host) *holding {
	if host.Fault != "" || host.Server == nil {
		return nil
	}
	h := holding{store: &Store{}}
	if known := l.holdings[holder{t.ID, host.Server}]; known != nil {
		h = *known
	} else if origin, live := l.origins[t.ID]; live && t.MayHaveParts() {
		if h.store = host.Server.Stores[origin]; h.store == nil {
			return nil
		}
		h.parts = h.store.Parts
	}
	h.history, h.rowBytes = l.history(t.ID), map[string]float64{}
	return &h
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
	at, read := h.store.Columns[stored]
	var bytes, rows uint64
	for _, p := range h.store.Parts {
		if read && !p.Compact && p.Columns != nil && p.Columns[at] > 0 {
			bytes, rows = bytes+p.Columns[at], rows+p.Rows
		}
	}
	return float64(bytes) / float64(max(rows, 1)), rows > 0
}

// noteAdditions comes before the sizing: a later command of the same ALTER may use the new column.
func (l *Ledger) noteAdditions(s *Step) {
	for _, cmd := range s.Statement.Commands {
		if cmd.Op != parser.OpAddColumn {
			continue
		}
		for _, c := range s.Result.Columns {
			if (c.Name == cmd.Name || strings.HasPrefix(c.Name, cmd.Name+".")) && s.Table.Column(c.Name) == nil {
				h := l.amend(s.Table.ID)
				h.stored[c.Name] = ""
				delete(h.changed, c.Name)
				delete(h.written, c.Name)
			}
		}
	}
}

func (l *Ledger) noteColumns(s *Step) {
	for _, cmd := range s.Statement.Commands {
		if cmd.Op == parser.OpRenameColumn {
			h := l.amend(s.Table.ID)
			h.stored[cmd.NewName], _ = h.storedName(cmd.Name)
			h.changed[cmd.NewName], h.written[cmd.NewName] = h.changed[cmd.Name], h.written[cmd.Name]
		}
	}
}
