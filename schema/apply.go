package schema

import (
	"fmt"
	"slices"

	"ddlgate/parser"
)

// Apply makes a statement's change to the schema and the session.
func (s *Schema) Apply(st *parser.Statement, session *Session) {
	name := s.Now().Subject(st, *session)
	if st.Kind == parser.Unparsed || st.Kind == parser.Restore || st.Partial {
		defer s.doubt(st, *session)
	}
	switch st.Kind {
	case parser.Use:
		session.Database = st.Target.Database
	case parser.Set:
		*session = session.With(st.Settings)
	case parser.CreateTable, parser.CreateView, parser.CreateMaterializedView, parser.CreateDictionary:
		if s.create(st, name, *session); st.Temporary {
			session.temporaries = session.temporaries.with(name.Table, true)
		}
	case parser.Attach, parser.Detach:
		if t := s.Now().Table(name); t != nil && t.Detached != (st.Kind == parser.Detach) {
			changed := *t
			changed.Detached = !t.Detached
			s.put(&changed)
		}
		s.create(st, name, *session)
	case parser.CreateDatabase:
		if _, known := s.Now().database(name.Database); !known || !st.Guard.Present {
			s.putDatabase(name.Database, st.Definition.Engine.Name, false)
		}
	case parser.AlterTable, parser.CreateIndex, parser.DropIndex:
		s.alter(s.Assume(name), st, *session)
	case parser.Insert:
		if s.fill(name); st.Query != nil {
			s.noteCopy(name, s.Now().Reads(st.Query, *session))
		}
	case parser.DropTable, parser.DropView, parser.DropDictionary:
		for _, each := range append([]parser.Name{name}, st.Others...) {
			s.drop(session.Resolve(each), session)
		}
	case parser.Undrop:
		if t := s.Now().Dropped(name); t != nil {
			s.put(t)
		}
	case parser.DropDatabase, parser.RenameDatabase:
		s.moveDatabase(st)
	case parser.RenameTable, parser.Exchange:
		for _, pair := range st.Renames {
			s.rename(session.Resolve(pair.From), session.Resolve(pair.To), st.Kind == parser.Exchange, *session)
		}
	}
}

// doubt marks the tables that a statement names, where it is not known what it does to them.
func (s *Schema) doubt(st *parser.Statement, session Session) {
	var names []parser.Name
	if st.Partial && st.Target.Table != "" {
		if t := s.Now().Table(session.Resolve(st.Target)); t != nil {
			names = append(names, t.Name)
		}
	} else {
		for token := range parser.Tokens(st.SQL) {
			for _, in := range s.slots[token.Value()] {
				names = append(names, in.name)
			}
		}
	}
	for _, name := range names {
		if last := s.slot(name).at(len(s.log)); last.table != nil && !last.table.Uncertain {
			t := *last.table
			t.Uncertain, last.table = true, &t
			s.record(s.slot(name), last)
		}
	}
}

// Assume returns the table of that name. If there is none, it adds one of which nothing is known.
func (s *Schema) Assume(name parser.Name) *Table {
	t := s.Now().Table(name)
	if t == nil {
		s.lastID++
		t = &Table{ID: s.lastID, Name: name, longAt: s.longAt}
		s.put(t)
	}
	return t
}

// Load adds a table or database from a server's own CREATE statement.
// If history holds the same table, the loaded one keeps its past: [Table.Created], [Table.RemovedTTL], its former name and what it was copied from.
func (s *Schema) Load(name parser.Name, sql string, history *Schema) error {
	statements := parser.ParseSQL(sql).Statements
	if len(statements) != 1 || statements[0].Definition == nil {
		s.Assume(name)
		return fmt.Errorf("cannot read the server's definition of %s", name)
	}
	st := statements[0]
	if st.Kind == parser.CreateDatabase {
		s.putDatabase(name.Database, st.Definition.Engine.Name, false)
		return nil
	}
	t := s.define(st, Session{Database: name.Database})
	t.Name, t.Created, t.emptyIn = name, nil, 0
	if history != nil {
		if old := history.Now().Table(name); old != nil {
			t.Created, t.removedTTL, t.Former = old.Created, old.removedTTL, old.Former
			for _, o := range slices.Concat(old.originals.values()...) {
				t.addOriginal(original{name: o.name})
			}
			s.fileCopies(t)
		}
	}
	s.put(t)
	return nil
}

func (s *Schema) drop(name parser.Name, session *Session) {
	if s.Now().Dropped(name) == nil {
		s.remove(s.Assume(name))
	}
	if name.Database == TemporaryDatabase {
		session.temporaries = session.temporaries.with(name.Table, false)
	}
}

func (s *Schema) rename(from, to parser.Name, exchange bool, session Session) {
	// A view may follow its table or keep to the name, so which table it fills is no longer certain.
	for _, view := range slices.Concat(s.Now().Views(from), s.Now().Views(to)) {
		s.fill(view.Name)
	}
	moved := *s.Assume(from)
	if moved.Former = moved.Name; exchange {
		other := *s.Assume(to)
		moved.Name, other.Name, other.Former = other.Name, moved.Name, other.Name
		s.put(&other)
		s.fileCopies(&other)
	} else {
		s.remove(s.Assume(from))
		moved.Name = to
	}
	s.put(&moved)
	s.fileCopies(&moved)
	s.connect(to, session)
	s.connect(from, session)
}

func (s *Schema) moveDatabase(st *parser.Statement) {
	from, to := st.Target.Database, ""
	if st.Kind == parser.RenameDatabase {
		to = st.Renames[0].To.Database
		s.putDatabase(to, s.Now().DatabaseEngine(from), false)
	}
	s.putDatabase(from, "", true)
	for _, t := range s.Now().TablesIn(from) {
		if s.remove(t); to != "" {
			moved := *t
			moved.Name.Database = to
			s.put(&moved)
		}
	}
	if c := s.contentsOf(from); to != from {
		c.emptied = append(c.emptied, len(s.log))
	}
}
