package schema

import (
	"cmp"
	"slices"
	"strings"

	"ddlgate/parser"
)

func (s *Schema) create(st *parser.Statement, name parser.Name, session Session) {
	if st.Definition == nil || st.Target.Table == "" {
		return
	}
	old := s.Now().Table(name)
	kept := old != nil && st.Guard.Present && !st.Replace
	if kept && old.Defined {
		return
	}
	t := s.define(st, session)
	if t.Name = name; kept {
		// The table was there before, and this statement is the best word on what it is.
		t.ID, t.emptyIn = old.ID, 0
	}
	if st.Temporary && t.Engine.Name == "" {
		t.Engine.Name = "Memory"
	}
	if old != nil && old.Name != t.Name && (kept || st.Replace) {
		s.remove(old)
	}
	s.put(t)
	s.connect(name, session)
	switch d := st.Definition; {
	case d.Clone:
		s.noteCopy(name, []Access{{Name: s.Now().Storage(session.Resolve(d.As))}})
	case st.Kind == parser.CreateTable && st.Query != nil && !d.Empty:
		s.noteCopy(name, s.Now().Reads(st.Query, session))
	}
}

func (s *Schema) define(st *parser.Statement, session Session) *Table {
	d := st.Definition
	s.lastID++
	t := &Table{Defined: true, ColumnsKnown: d.Columns != nil, KeysKnown: true, TTLKnown: true}
	if d.As.Table != "" {
		t = s.copyOf(session.Resolve(d.As), d)
	}
	t.ID, t.Name, t.Created, t.longAt = s.lastID, session.Resolve(st.Target), st, s.longAt
	switch st.Kind {
	case parser.CreateView:
		t.Kind = View
	case parser.CreateMaterializedView:
		t.Kind = MaterializedView
	case parser.CreateDictionary:
		t.Kind = Dictionary
	}
	t.declare(d)
	if st.Partial {
		// The placeholder may hold any clause that is not written out.
		t.KeysKnown = t.KeysKnown && t.PartitionBy != nil && t.OrderBy != nil
		t.TTLKnown = t.TTL != nil
	}
	switch {
	case t.Kind == Dictionary:
		t.loadFrom(st.SQL)
	case t.Kind != Ordinary:
		t.Target, t.Refresh, t.Append = session.Resolve(d.To), d.Refresh, d.Append
		t.setQuery(st.Query, session)
	case d.Engine.Name == "Merge":
		t.merged = readMerge(d.Engine.Args, session)
	case d.Engine.Name != "":
		t.Target = session.Resolve(tableBehind(d.Engine))
	}
	if st.Kind != parser.Attach && !d.Clone && (st.Query == nil || d.Empty) {
		t.emptyIn = session.id
	}
	return t
}

// copyOf starts a CREATE TABLE ... AS another.
func (s *Schema) copyOf(name parser.Name, d *parser.Definition) *Table {
	source := s.Now().Table(name)
	if source == nil {
		source = &Table{}
	}
	t := *source
	t.Defined, t.Kind, t.Query, t.Sources, t.emptyIn, t.removedTTL = true, Ordinary, nil, nil, 0, nil
	t.Former, t.originals, t.unstored, t.Refresh = parser.Name{}, nil, nil, false
	if d.Engine.Name == "" {
		return &t
	}
	// With an engine of its own it takes the keys that it does not restate, as from 24.10, but neither the TTL nor the settings.
	t.Engine, t.Target, t.settings, t.merged, t.TTL, t.TTLKnown = d.Engine, parser.Name{}, nil, nil, nil, true
	t.KeysKnown = t.KeysKnown || !t.MayHaveParts() || d.PartitionBy != nil && d.OrderBy != nil
	if !t.MayHaveParts() {
		t.PartitionBy, t.OrderBy, t.PrimaryKey, t.SampleBy = nil, nil, nil, nil
		t.setIndexes(list[parser.Index]{})
		t.setProjections(list[parser.Projection]{})
	}
	return &t
}

func (t *Table) declare(d *parser.Definition) {
	if d.Engine.Name != "" {
		t.setEngine(d.Engine)
	}
	if d.Columns != nil {
		t.setLists(d)
	}
	t.PartitionBy, t.SampleBy = cmp.Or(d.PartitionBy, t.PartitionBy), cmp.Or(d.SampleBy, t.SampleBy)
	if t.PrimaryKey == t.OrderBy {
		t.PrimaryKey = nil // one that was never stated follows the sorting key
	}
	t.OrderBy = cmp.Or(d.OrderBy, t.OrderBy, d.PrimaryKey)
	if t.PrimaryKey = cmp.Or(d.PrimaryKey, t.PrimaryKey, t.OrderBy); d.PrimaryKey != nil && t.PrimaryKey == t.OrderBy {
		t.PrimaryKey = new(*d.PrimaryKey)
	}
	if d.TTL != nil {
		t.TTL = d.TTL
	}
	t.settings = t.settings.with(d.Settings)
	if t.MergeTree() && t.OrderBy == nil {
		t.readOldSyntax()
	}
}

// setEngine fixes the Keeper path as the server does, so that a later RENAME does not move it.
func (t *Table) setEngine(engine parser.Engine) {
	t.Engine, t.KeeperPath, t.Replica = engine, "", ""
	args := engine.Args
	if !t.Replicated() || len(args) < 2 || args[0].Kind != parser.String || args[1].Kind != parser.String ||
		strings.Contains(args[0].Name, "{uuid}") {
		return
	}
	path := strings.ReplaceAll(args[0].Name, "{table}", t.Name.Table)
	if t.Name.Database != "" {
		path = strings.ReplaceAll(path, "{database}", t.Name.Database)
	}
	t.KeeperPath, t.Replica = strings.TrimRight(path, "/"), args[1].Name
}

// readOldSyntax reads MergeTree(date, [sampling,] key, granularity).
func (t *Table) readOldSyntax() {
	args := t.Engine.Args
	if t.Replicated() && len(args) > 2 {
		args = args[2:]
	}
	at := slices.IndexFunc(args, func(arg *parser.Expr) bool { return arg.Kind == parser.Number })
	if at < 2 {
		t.KeysKnown = false
		return
	}
	t.PartitionBy = &parser.Expr{Kind: parser.Call, Name: "toYYYYMM", Args: args[:1], Text: "toYYYYMM(" + args[0].Text + ")"}
	t.OrderBy, t.PrimaryKey = args[at-1], args[at-1]
}

func (t *Table) setQuery(query *parser.Query, session Session) {
	t.Query, t.Sources = query, nil
	if query != nil {
		for _, name := range query.Tables {
			t.Sources = append(t.Sources, session.Resolve(name))
		}
	}
}

func isNested(c *parser.Column) bool { return c.Type != nil && c.Type.Name == "Nested" }

// flatten turns each Nested column into one array per field, as the server does.
func flatten(columns []*parser.Column) []*parser.Column {
	if !slices.ContainsFunc(columns, isNested) {
		return columns
	}
	var flat []*parser.Column
	for _, c := range columns {
		if !isNested(c) {
			flat = append(flat, c)
			continue
		}
		for _, field := range c.Type.Args {
			element := &parser.Type{Name: field.Name, Args: field.Args}
			flat = append(flat, &parser.Column{Name: c.Name + "." + field.Label, Type: &parser.Type{Name: "Array", Args: []*parser.Type{element}}})
		}
	}
	return flat
}

// tableBehind reads Distributed(cluster, database, table, ...), Buffer(database, table, ...) and Alias([database,] table).
// currentDatabase() is left to the session.
func tableBehind(engine parser.Engine) parser.Name {
	args := engine.Args
	switch {
	case engine.Name == "Distributed" && len(args) > 2:
		args = args[1:]
	case engine.Name == "Alias" && len(args) == 1 && args[0].Kind != parser.Call:
		if database, table, qualified := strings.Cut(args[0].Name, "."); qualified {
			return parser.Name{Database: database, Table: table}
		}
		return parser.Name{Table: args[0].Name}
	case engine.Name != "Buffer" && engine.Name != "Alias" || len(args) < 2:
		return parser.Name{}
	}
	switch {
	case args[1].Kind == parser.Call:
		return parser.Name{}
	case args[0].Kind == parser.Call:
		return parser.Name{Table: args[1].Name}
	}
	return parser.Name{Database: args[0].Name, Table: args[1].Name}
}
