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
	// copies has the conditions with which the run has copied one table into another.
	copies  map[copyPair][]*parser.Expr
	origins map[int]parser.Name
	prober  Prober
	samples map[sample]Answer
	// matches holds the counts that the steps of a statement share, by partition and part. Nil is one that failed.
	matches map[sample]map[string]map[string]uint64
	// divided is the last statement that was sized as steps, and counted the last whose copied values were counted.
	divided, counted *Step
	books
	// forward is the state to return to after a rollback.
	forward *books
}

// books is what the run has changed so far.
type books struct {
	stocks    map[holder]*stock
	histories map[int]*tableHistory
}

type holder struct {
	table  int
	server *Server
}

func (b books) clone() *books {
	stocks, histories := maps.Clone(b.stocks), maps.Clone(b.histories)
	for key, old := range stocks {
		s := *old
		s.partitions, s.thinned, stocks[key] = maps.Clone(s.partitions), maps.Clone(s.thinned), &s
	}
	for key, old := range histories {
		h := *old
		h.stored, h.changed, h.written, histories[key] = maps.Clone(h.stored), h.changed.clone(), h.written.clone(), &h
	}
	return &books{stocks, histories}
}

// marks holds a set of partition ids for each column.
type marks map[string]map[string]bool

func (m marks) add(column, partition string) {
	if m[column] == nil {
		m[column] = map[string]bool{}
	}
	m[column][partition] = true
}

func (m marks) clone() marks {
	all := marks{}
	for column, ids := range m {
		all[column] = maps.Clone(ids)
	}
	return all
}

// tableHistory is what the run's earlier statements did to a table on every host.
type tableHistory struct {
	// stored maps a renamed column to its name on the server, and an added one to "".
	stored map[string]string
	// changed holds, for each column whose values have changed, the ids of the partitions. The id "" is all.
	changed marks
	// written holds, for each column, the ids of the partitions in which every part has been given it.
	written marks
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
	return &Ledger{origins: origins, prober: prober, samples: map[sample]Answer{}, matches: map[sample]map[string]map[string]uint64{}, books: books{map[holder]*stock{}, map[int]*tableHistory{}}}
}

// Size sets the step's Estimate, if it changes data, and records what it does. Pass every step of the run, in order.
func (l *Ledger) Size(s *Step) {
	if s.Statement.Rollback && l.forward == nil {
		l.forward = l.clone()
	} else if !s.Statement.Rollback && l.forward != nil {
		l.books, l.forward = *l.forward, nil
	}
	if s.Facts == nil || len(s.Facts.Hosts) == 0 {
		return
	}
	l.noteAdditions(s)
	s.noteNew(l)
	l.countOverlaid(s)
	s.movesBusy, s.uncopied = l.movesBusy(s), l.countUncopied(s)
	l.noteCopy(s)
	arriving := l.foresee(s)
	var estimates []*Estimate
	for _, t := range s.SizedTables() {
		if e := l.sizeTable(s, t, arriving); e != nil {
			estimates = append(estimates, e)
		}
	}
	if estimates != nil {
		// The steps of a statement share one count.
		if written := s.Written(); written != l.counted {
			l.counted = written
			l.countCopied(estimates[0], written, s.Result)
		}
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
				if !t.Name.Inner() && (!t.External() || s.Statement.Kind == parser.TruncateDatabase) {
					add(t)
				}
			}
		}
	}
	return tables
}

func (l *Ledger) history(table int) *tableHistory {
	if l.histories[table] == nil {
		l.histories[table] = &tableHistory{stored: map[string]string{}, changed: marks{}, written: marks{}, checked: map[*parser.Column]bool{}}
	}
	return l.histories[table]
}

// noteAdditions comes before the sizing: a later command of the same ALTER may use the new column.
func (l *Ledger) noteAdditions(s *Step) {
	for _, cmd := range s.Statement.Commands {
		if cmd.Op != parser.OpAddColumn {
			continue
		}
		for _, c := range s.Result.AllColumns() {
			if (c.Name == cmd.Name || strings.HasPrefix(c.Name, cmd.Name+".")) && s.Table.Column(c.Name) == nil {
				h := l.history(s.Table.ID)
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
			h := l.history(s.Table.ID)
			h.stored[cmd.NewName], _ = h.storedName(cmd.Name)
			h.changed[cmd.NewName], h.written[cmd.NewName] = h.changed[cmd.Name], h.written[cmd.Name]
		}
	}
}
