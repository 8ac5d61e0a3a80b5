package schema

import (
	"fmt"

	"ddlgate/parser"
)

// Apply makes a statement's change to the schema and the session.
func (s *Schema) Apply(st *parser.Statement, session *Session) {
	name := session.Resolve(st.Target)
	switch st.Kind {
	case parser.Use:
		session.Database = st.Target.Database
	case parser.Set:
		*session = session.With(st.Settings)
	case parser.CreateTable, parser.CreateView, parser.CreateMaterializedView, parser.CreateDictionary:
		s.create(st, *session)
	case parser.Attach, parser.Detach:
		if t := s.Now().Table(name); t != nil && t.Detached != (st.Kind == parser.Detach) {
			changed := *t
			changed.Detached = !t.Detached
			s.put(&changed)
		}
		s.create(st, *session)
	case parser.CreateDatabase:
		if _, known := s.Now().database(name.Database); !known || !st.Guard.Present {
			s.putDatabase(name.Database, st.Definition.Engine.Name, false)
		}
	case parser.AlterTable, parser.CreateIndex, parser.DropIndex:
		s.alter(s.Assume(name), st, *session)
	case parser.Insert:
		s.fill(name)
	case parser.DropTable, parser.DropView, parser.DropDictionary:
		for _, each := range append([]parser.Name{st.Target}, st.Others...) {
			if each = session.Resolve(each); s.Now().Dropped(each) == nil {
				s.remove(s.Assume(each))
			}
		}
	case parser.Undrop:
		if t := s.Now().Dropped(name); t != nil {
			s.put(t)
		}
	case parser.DropDatabase, parser.RenameDatabase:
		s.moveDatabase(st)
	case parser.RenameTable, parser.Exchange:
		for _, pair := range st.Renames {
			s.rename(session.Resolve(pair.From), session.Resolve(pair.To), st.Kind == parser.Exchange)
		}
	}
}

// Assume returns the table of that name. If there is none, it adds one of which nothing is known.
func (s *Schema) Assume(name parser.Name) *Table {
	t := s.Now().Table(name)
	if t == nil {
		s.lastID++
		t = &Table{ID: s.lastID, Name: name}
		s.put(t)
	}
	return t
}

// Load adds a table or database from a server's own CREATE statement.
// If history holds the same table, the loaded one keeps its [Table.Created] and [Table.RemovedTTL].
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
	t.Name, t.Created, t.emptyIn = name, nil, nil
	if history != nil {
		if old := history.Now().Table(name); old != nil {
			t.Created, t.removedTTL = old.Created, old.removedTTL
		}
	}
	s.put(t)
	return nil
}

// fill records that a table may now hold rows, and so may all that it feeds.
func (s *Schema) fill(name parser.Name) {
	seen := map[int]bool{}
	for queue := []parser.Name{name}; len(queue) > 0; queue = queue[1:] {
		t := s.Now().Table(queue[0])
		if t == nil || seen[t.ID] {
			continue
		}
		seen[t.ID] = true
		if t.emptyIn != nil {
			filled := *t
			filled.emptyIn = nil
			s.put(&filled)
		}
		if t.Target.Table != "" {
			queue = append(queue, t.Target)
		}
		queue = append(queue, t.feeds...)
	}
}

func (s *Schema) rename(from, to parser.Name, exchange bool) {
	// A view may follow its table or keep to the name, so which table it fills is no longer certain.
	for _, name := range []parser.Name{from, to} {
		if t := s.Now().Table(name); t != nil && (t.fed || len(t.feeds) > 0) {
			s.fill(name)
		}
	}
	moved := *s.Assume(from)
	if exchange {
		other := *s.Assume(to)
		moved.Name, other.Name = other.Name, moved.Name
		s.put(&other)
	} else {
		s.remove(s.Assume(from))
		moved.Name = to
	}
	s.put(&moved)
}

func (s *Schema) moveDatabase(st *parser.Statement) {
	from, to := st.Target.Database, ""
	if st.Kind == parser.RenameDatabase {
		to = st.Renames[0].To.Database
		s.putDatabase(to, s.Now().DatabaseEngine(from), false)
	}
	s.putDatabase(from, "", true)
	for _, t := range s.Now().Tables() {
		if t.Name.Database != from {
			continue
		}
		if s.remove(t); to != "" {
			moved := *t
			moved.Name.Database = to
			s.put(&moved)
		}
	}
}
