// Package schema knows the tables and views that statements have defined, and
// knows when it does not know.
//
// A [Schema] keeps every version of every table, so a [Snapshot] taken between
// two statements stays true while later ones are applied.
package schema

import (
	"cmp"
	"slices"
	"sort"

	"ddlgate/parser"
)

// Schema is a history of tables. The zero value is not usable: call [New].
type Schema struct {
	// joiners says that some materialized view has read more than its source.
	joiners bool
	// slots is keyed by the bare table name, because the database is often left out.
	slots map[string][]*slot
	// named finds the slots of a bare name that has more than a few.
	named map[parser.Name]*slot
	// contents lists the tables that have entered each database.
	contents map[string]*contents
	// log lists the slot that each version changed.
	log []*slot
	// users lists the slots that have at some time made each use of a table.
	users map[use][]*slot
	// mergers lists the slots that have at some time held a Merge table.
	mergers []*slot
	// replicas lists the slots that have at some time held a replicated table, by its Keeper path.
	replicas map[string][]*slot
	// engines has a slot for each database, whose table holds only its engine.
	engines map[string]*slot
	enums   grownEnums
	lastID  int
	// longAt is the length from which a table's list is a longList, or 0 for never.
	longAt uint16
}

// slot is one name, with all that it has stood for.
type slot struct {
	name   parser.Name
	states []state
	// uses has the keys under which [Schema.users] lists it.
	uses []use
}

type use struct {
	// table is a bare name.
	table string
	how   useKind
}

type useKind uint8

const (
	reads useKind = iota
	// feeds is for the source of a materialized view.
	feeds
	writes
	refreshes
	looksUp
	// copies is for a table that had the name, or has got rows from a table of that name.
	copies
)

type contents struct {
	// arrivals has each time that a name began to stand for a table, and emptied each time that the database was dropped.
	arrivals []arrival
	emptied  []int
}

type arrival struct {
	version int
	in      *slot
}

type state struct {
	version int
	table   *Table
	dropped bool
}

// New returns a schema that knows no table.
func New() *Schema {
	return &Schema{
		slots: map[string][]*slot{}, users: map[use][]*slot{}, replicas: map[string][]*slot{}, engines: map[string]*slot{},
		named: map[parser.Name]*slot{}, contents: map[string]*contents{}, enums: grownEnums{},
	}
}

// NewLean is [New] for a history that may change very wide tables many times. A table's list that reaches the given length
// is no longer copied into each version, so its field, such as [Table.Columns], is then nil: read [Table.AllColumns] and the like.
func NewLean(length uint16) *Schema {
	s := New()
	s.longAt = length
	return s
}

// Snapshot is a schema at one moment.
type Snapshot struct {
	schema  *Schema
	version int
}

// Now returns the present state.
func (s *Schema) Now() Snapshot { return Snapshot{s, len(s.log)} }

// Restore undoes every change to a table since the snapshot was taken.
func (s *Schema) Restore(to Snapshot) {
	for _, changed := range slices.Clone(s.log[to.version:]) {
		s.record(changed, changed.at(to.version))
	}
}

func (s *slot) at(version int) state {
	if i := sort.Search(len(s.states), func(i int) bool { return s.states[i].version > version }); i > 0 {
		return s.states[i-1]
	}
	return state{}
}

func (s *Schema) record(in *slot, st state) {
	s.log = append(roomy(s.log), in)
	st.version = len(s.log)
	if in.name.Table != "" && st.lives() && !in.at(st.version).lives() {
		c := s.contentsOf(in.name.Database)
		c.arrivals = append(roomy(c.arrivals), arrival{st.version, in})
	}
	in.states = append(in.states, st)
}

// roomy doubles a full list. append adds only a quarter to a long one, and so leaves four times its size as garbage.
func roomy[T any](list []T) []T {
	if len(list) < cap(list) {
		return list
	}
	return slices.Grow(list, len(list))
}

func (st state) lives() bool { return st.table != nil && !st.dropped }

func (s *Schema) contentsOf(database string) *contents {
	if s.contents[database] == nil {
		s.contents[database] = &contents{}
	}
	return s.contents[database]
}

func (s *Schema) slot(name parser.Name) *slot {
	all := s.slots[name.Table]
	for _, in := range all[:min(len(all), fewSlots)] {
		if in.name == name {
			return in
		}
	}
	in := s.named[name]
	if in == nil {
		in = &slot{name: name}
		if s.slots[name.Table] = append(all, in); len(all) >= fewSlots {
			for _, each := range all[:fewSlots] {
				s.named[each.name] = each
			}
			s.named[name] = in
		}
	}
	return in
}

const fewSlots = 2

func (s *Schema) put(t *Table) {
	in := s.slot(t.Name)
	if old := in.at(len(s.log)).table; t.Replicated() && (old == nil || !old.Replicated() || old.KeeperPath != t.KeeperPath) {
		s.replicas[t.KeeperPath] = append(s.replicas[t.KeeperPath], in)
	}
	if t.merged != nil && !slices.Contains(s.mergers, in) {
		s.mergers = append(s.mergers, in)
	}
	s.record(in, state{table: t})
	list := func(u use) {
		if u.table != "" && !slices.Contains(in.uses, u) {
			s.users[u], in.uses = append(s.users[u], in), append(in.uses, u)
		}
	}
	if list(use{t.Target.Table, writes}); t.Refresh {
		list(use{t.Target.Table, refreshes})
	}
	for _, source := range t.Sources {
		list(use{source.Table, reads})
	}
	if t.Fed() {
		list(use{t.Sources[0].Table, feeds})
	}
	lookups := t.lookups()
	for _, name := range lookups {
		list(use{name.Table, looksUp})
	}
	s.joiners = s.joiners || t.Kind == MaterializedView && lookups != nil
}

func (s *Schema) remove(t *Table) {
	s.record(s.slot(t.Name), state{table: t, dropped: true})
}

// lookup lets a name without a database stand for one with, and the reverse, if only one table fits.
func (v Snapshot) lookup(name parser.Name) state {
	var loose state
	matches := 0
	candidates := v.schema.slots[name.Table]
	if len(candidates) > fewSlots && name.Database != "" {
		// One name may be in each of many databases.
		candidates = []*slot{v.schema.named[name], v.schema.named[parser.Name{Table: name.Table}]}
	}
	for _, in := range candidates {
		if in == nil {
			continue
		}
		switch st := in.at(v.version); {
		case st.table == nil:
		case in.name == name && !st.dropped:
			return st
		case in.name != name && !SameName(in.name, name):
		case !st.dropped:
			loose = st
			matches++
		case matches == 0 && st.version > loose.version:
			loose = st
		}
	}
	if matches > 1 {
		return state{}
	}
	return loose
}

// Table returns the table, view or dictionary of that name, or nil if none is known to exist.
func (v Snapshot) Table(name parser.Name) *Table {
	if st := v.lookup(name); !st.dropped {
		return st.table
	}
	return nil
}

// Dropped returns the last definition of a name that has been dropped or renamed away, or nil.
func (v Snapshot) Dropped(name parser.Name) *Table {
	if st := v.lookup(name); st.dropped {
		return st.table
	}
	return nil
}

// Gone reports whether the table of exactly that name is known to have been dropped or renamed away.
// It still is where the last change only assumed that it exists, for a statement that names it.
func (v Snapshot) Gone(name parser.Name) bool {
	st := v.lookup(name)
	if st.table != nil && !st.dropped && !st.table.Defined && st.version == v.version {
		st = Snapshot{v.schema, v.version - 1}.lookup(name)
	}
	return st.dropped && st.table.Name == name && !st.table.Uncertain
}

// Tables returns all that exist, by name.
func (v Snapshot) Tables() []*Table {
	var tables []*Table
	for _, slots := range v.schema.slots {
		tables = v.living(tables, slots)
	}
	slices.SortFunc(tables, func(a, b *Table) int {
		return cmp.Or(cmp.Compare(a.Name.Database, b.Name.Database), cmp.Compare(a.Name.Table, b.Name.Table))
	})
	return tables
}

// TablesIn returns those that exist in one database, by name.
func (v Snapshot) TablesIn(database string) (tables []*Table) {
	c := v.schema.contents[database]
	if c == nil {
		return nil
	}
	since := 0
	if i := sort.SearchInts(c.emptied, v.version+1); i > 0 {
		since = c.emptied[i-1]
	}
	after := func(version int) int {
		return sort.Search(len(c.arrivals), func(i int) bool { return c.arrivals[i].version > version })
	}
	for _, a := range c.arrivals[after(since):after(v.version)] {
		if st := a.in.at(v.version); st.lives() {
			tables = append(tables, st.table)
		}
	}
	slices.SortFunc(tables, func(a, b *Table) int { return cmp.Compare(a.Name.Table, b.Name.Table) })
	return slices.Compact(tables)
}

func (v Snapshot) living(tables []*Table, slots []*slot) []*Table {
	for _, in := range slots {
		if st := in.at(v.version); st.lives() {
			tables = append(tables, st.table)
		}
	}
	return tables
}

// Readers returns the views and dictionaries that select from the name.
func (v Snapshot) Readers(name parser.Name) []*Table {
	return slices.DeleteFunc(v.living(nil, v.schema.users[use{name.Table, reads}]), func(t *Table) bool {
		return !slices.ContainsFunc(t.Sources, func(source parser.Name) bool { return SameName(source, name) })
	})
}

// Writers returns the materialized views, and the Distributed, Buffer and Alias tables, whose target is the name.
func (v Snapshot) Writers(name parser.Name) []*Table {
	return slices.DeleteFunc(v.living(nil, v.schema.users[use{name.Table, writes}]), func(t *Table) bool { return !SameName(t.Target, name) })
}

// AtKeeperPath returns the replicated tables that have this path.
func (v Snapshot) AtKeeperPath(path string) []*Table {
	return slices.DeleteFunc(v.living(nil, v.schema.replicas[path]), func(t *Table) bool { return !t.Replicated() || t.KeeperPath != path })
}

// HasReplicated reports whether any table is replicated.
func (v Snapshot) HasReplicated() bool {
	for _, slots := range v.schema.replicas {
		if slices.ContainsFunc(slots, func(in *slot) bool {
			st := in.at(v.version)
			return st.lives() && st.table.Replicated()
		}) {
			return true
		}
	}
	return false
}

// DatabaseEngine returns the engine that a database has, or "" if that is not known.
func (v Snapshot) DatabaseEngine(database string) string {
	engine, _ := v.database(database)
	return engine
}

func (v Snapshot) database(name string) (engine string, exists bool) {
	if in := v.schema.engines[name]; in != nil {
		if st := in.at(v.version); st.lives() {
			return st.table.Engine.Name, true
		}
	}
	return "", false
}

func (s *Schema) putDatabase(name, engine string, dropped bool) {
	if s.engines[name] == nil {
		s.engines[name] = &slot{}
	}
	s.record(s.engines[name], state{table: &Table{Engine: parser.Engine{Name: engine}}, dropped: dropped})
}

// SameName reports whether two names may be one table. A database that is left out matches any.
func SameName(a, b parser.Name) bool {
	temporary := a.Database == TemporaryDatabase || b.Database == TemporaryDatabase
	return a.Table == b.Table && (a.Database == b.Database || !temporary && (a.Database == "" || b.Database == ""))
}
