package schema

import (
	"slices"

	"ddlgate/internal/distinct"
	"ddlgate/parser"
)

// This file follows rows from table to table.

// Behind returns the table that a name stands for: itself, or that of an Alias.
func (v Snapshot) Behind(name parser.Name) parser.Name {
	if t := v.Table(name); t != nil && t.Engine.Name == "Alias" && t.Target.Table != "" {
		return t.Target
	}
	return name
}

// Subject returns the table that a statement acts on. All but a change of an Alias itself goes through it.
func (v Snapshot) Subject(st *parser.Statement, session Session) parser.Name {
	switch name := session.Resolve(st.Target); {
	case st.Temporary && st.Target.Table != "":
		return parser.Name{Database: TemporaryDatabase, Table: name.Table}
	case st.Function != nil:
		return session.Resolve(written(st).Name)
	case len(st.Commands) > 0 || st.Kind == parser.Truncate || st.Kind == parser.Insert:
		return v.Behind(name)
	default:
		return name
	}
}

// Views returns the materialized views that inserts into the name run.
func (v Snapshot) Views(name parser.Name) []*Table {
	return slices.DeleteFunc(v.living(nil, v.schema.users[use{name.Table, feeds}]), func(view *Table) bool { return !view.Fed() || !SameName(view.Sources[0], name) })
}

// ViewsBetween returns those of [Snapshot.Views] that write to the target.
func (v Snapshot) ViewsBetween(source, target parser.Name) []*Table {
	// Either table may have many views.
	candidates := v.schema.users[use{source.Table, feeds}]
	if writers := v.schema.users[use{target.Table, writes}]; len(writers) < len(candidates) {
		candidates = writers
	}
	return slices.DeleteFunc(v.living(nil, candidates), func(view *Table) bool {
		return !view.Fed() || !SameName(view.Sources[0], source) || !SameName(view.Target, target)
	})
}

// HadWriters reports, in constant time, whether more than so many views and tables have ever written to a table of that name.
func (v Snapshot) HadWriters(name parser.Name, count int) bool {
	return len(v.schema.users[use{name.Table, writes}]) > count
}

// Replacer returns the view whose every refresh puts a new table in the place of this one, or nil.
func (v Snapshot) Replacer(name parser.Name) *Table {
	for _, view := range v.living(nil, v.schema.users[use{name.Table, refreshes}]) {
		if view.Replaces() && !view.Detached && SameName(view.Target, name) {
			return view
		}
	}
	return nil
}

// FormerViews returns the materialized views that wrote to the name, and are now dropped or detached.
func (v Snapshot) FormerViews(name parser.Name) (views []*Table) {
	for _, in := range v.schema.users[use{name.Table, writes}] {
		if st := in.at(v.version); st.table != nil && (st.dropped || st.table.Detached) && st.table.Kind == MaterializedView && SameName(st.table.Target, name) {
			views = append(views, st.table)
		}
	}
	return views
}

// Reached returns the known tables that an insert into the name passes through or ends in, starting with its own.
func (v Snapshot) Reached(name parser.Name) (tables []*Table) {
	seen := map[parser.Name]bool{}
	for queue := []parser.Name{name}; len(queue) > 0; queue = queue[1:] {
		if queue[0].Table == "" || seen[queue[0]] {
			continue
		}
		seen[queue[0]] = true
		if t := v.Table(queue[0]); t != nil && !slices.Contains(tables, t) {
			tables, queue = append(tables, t), append(queue, t.Target)
		}
		for _, view := range v.Views(queue[0]) {
			queue = append(queue, view.Name)
		}
	}
	return tables
}

// Storage returns the table that keeps the rows of a name: a Distributed table, a Buffer, an Alias and a view with TO only pass them on.
func (v Snapshot) Storage(name parser.Name) parser.Name { return v.kept(Access{Name: name}).Name }

// fill records that a table may now hold rows, and so may all that it feeds.
func (s *Schema) fill(name parser.Name) {
	for _, t := range s.Now().Reached(name) {
		if t.emptyIn != 0 {
			filled := *t
			filled.emptyIn = 0
			s.put(&filled)
		}
	}
}

// connect is for a table that has just taken a name. It stays empty only while all that writes to that name is idle,
// and the targets of the name's views only while it does.
func (s *Schema) connect(name parser.Name, session Session) {
	now := s.Now()
	// A new table of any other engine, such as Kafka, may give rows at once.
	idle := func(t *Table) bool {
		return t != nil && session.Empty(t) && (t.MergeTree() || t.Engine.Name == "Null" || t.Target.Table != "")
	}
	busy := func(writer *Table) bool {
		if writer.Kind == MaterializedView {
			return writer.Refresh || len(writer.Sources) == 0 || !idle(now.Table(writer.Sources[0]))
		}
		return !idle(writer)
	}
	t := now.Table(name)
	switch {
	case t == nil:
	case t.Kind == MaterializedView:
		if busy(t) || t.Created != nil && t.Created.Definition.Populate {
			s.fill(t.Target)
		}
	case !idle(t) || slices.ContainsFunc(now.Writers(name), busy):
		if t.MergeTree() || t.Target.Table != "" || !session.Empty(t) {
			s.fill(name)
		}
		for _, view := range now.Views(name) {
			s.fill(view.Name)
		}
	}
}

// original is a table whose rows were copied. Its id is 0 where that happened in another schema.
type original struct {
	id   int
	name parser.Name
}

// CopiedFrom reports whether a statement has copied rows of the other table into this one, while the other had its present or its former name.
func (t *Table) CopiedFrom(other *Table) bool {
	under := func(name parser.Name) bool {
		return slices.ContainsFunc(t.originals.get(name.Table), func(o original) bool { return (o.id == other.ID || o.id == 0) && SameName(o.name, name) })
	}
	return under(other.Name) || under(other.Former)
}

func (t *Table) addOriginal(o original) {
	t.originals = t.originals.with(o.name.Table, append(slices.Clip(t.originals.get(o.name.Table)), o))
}

// noteCopy records that the tables' rows are copied into the name.
func (s *Schema) noteCopy(name parser.Name, sources []Access) {
	into := s.Now().Table(s.Now().Storage(name))
	if into == nil {
		return
	}
	changed := *into
	for _, source := range sources {
		if source.Name.Table == "" || s.Now().Dropped(source.Name) != nil {
			continue
		}
		if from := s.Assume(source.Name); from.ID != into.ID && !changed.CopiedFrom(from) {
			changed.addOriginal(original{from.ID, from.Name})
			s.fileCopy(into, from.Name)
		}
	}
	if changed.originals != into.originals {
		s.put(&changed)
	}
}

// fileCopy notes that the table may hold rows of those of another name. A name may be filed twice.
func (s *Schema) fileCopy(t *Table, of parser.Name) {
	if u := (use{of.Table, copies}); of.Table != "" {
		s.users[u] = append(s.users[u], s.slot(t.Name))
	}
}

// fileCopies is for a table that has a new name.
func (s *Schema) fileCopies(t *Table) {
	s.fileCopy(t, t.Former)
	for _, o := range slices.Concat(t.originals.values()...) {
		s.fileCopy(t, o.name)
	}
}

// Copies returns the other tables that have had the name, or have been filled by a statement from a table of that name.
func (v Snapshot) Copies(name parser.Name) []*Table {
	return slices.DeleteFunc(distinct.Of(v.living(nil, v.schema.users[use{name.Table, copies}])), func(t *Table) bool {
		from := func(o original) bool { return SameName(o.name, name) }
		return SameName(t.Name, name) || !SameName(t.Former, name) && !slices.ContainsFunc(t.originals.get(name.Table), from)
	})
}
