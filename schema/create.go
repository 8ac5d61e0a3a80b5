package schema

import (
	"cmp"
	"slices"
	"strings"

	"ddlgate/parser"
)

func (s *Schema) create(st *parser.Statement, session Session) {
	if st.Definition == nil || st.Target.Table == "" {
		return
	}
	old := s.Now().Table(session.Resolve(st.Target))
	kept := old != nil && st.Guard.Present && !st.Replace
	if kept && old.Defined {
		return
	}
	if old != nil {
		s.fillTargets(old)
	}
	t := s.define(st, session)
	if kept {
		// The table was there before, and this statement is the best word on what it is.
		t.ID, t.emptyIn = old.ID, nil
	}
	if old != nil && old.Name != t.Name && (kept || st.Replace) {
		s.remove(old)
	}
	s.put(t)
	if t.Kind == MaterializedView {
		s.feed(t, st.Definition, session)
	}
}

// fillTargets is for a source that goes away: another table may take its name, and feed its views.
func (s *Schema) fillTargets(source *Table) {
	for _, target := range source.feeds {
		s.fill(target)
	}
}

// feed records that a new view writes to its target. That stays empty for as long as the view's source does.
func (s *Schema) feed(view *Table, d *parser.Definition, session Session) {
	idle := func(t *Table) bool { return t != nil && t.MergeTree() && session.Empty(t) }
	if len(view.Sources) == 0 || d.Populate || d.Refresh || !idle(s.Now().Table(view.Sources[0])) || !idle(s.Now().Table(view.Target)) {
		s.fill(view.Target)
		return
	}
	source := *s.Now().Table(view.Sources[0])
	source.feeds = append(slices.Clip(source.feeds), view.Target)
	s.put(&source)
	target := *s.Now().Table(view.Target)
	target.fed = true
	s.put(&target)
}

func (s *Schema) define(st *parser.Statement, session Session) *Table {
	d := st.Definition
	s.lastID++
	t := &Table{Defined: true, ColumnsKnown: d.Columns != nil, KeysKnown: true, TTLKnown: true}
	if d.As.Table != "" {
		t = s.copyOf(session.Resolve(d.As), d)
	}
	t.ID, t.Name, t.Created = s.lastID, session.Resolve(st.Target), st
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
	if t.Kind != Ordinary {
		t.Target = session.Resolve(d.To)
		t.setQuery(st.Query, session)
	} else if d.Engine.Name == "Distributed" {
		t.Target = session.Resolve(localTable(d.Engine.Args))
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
	t.Defined, t.Kind, t.Query, t.Sources, t.emptyIn, t.removedTTL = true, Ordinary, nil, nil, nil, nil
	if d.Engine.Name == "" {
		return &t
	}
	t.Target, t.settings = parser.Name{}, nil
	if t.Engine = d.Engine; d.OrderBy != nil || d.PrimaryKey != nil || !t.MayHaveParts() {
		t.PartitionBy, t.OrderBy, t.PrimaryKey, t.SampleBy, t.TTL = nil, nil, nil, nil, nil
		// Newer releases copy the clauses that are not restated, and older ones do not.
		t.KeysKnown = !t.MayHaveParts() || d.PartitionBy != nil || source.KeysKnown && source.PartitionBy == nil
		t.TTLKnown = !t.MayHaveParts() || d.TTL != nil || source.TTLKnown && source.TTL == nil
	}
	if !t.MayHaveParts() {
		t.Indexes, t.Projections = nil, nil
	}
	return &t
}

func (t *Table) declare(d *parser.Definition) {
	if d.Engine.Name != "" {
		t.setEngine(d.Engine)
	}
	if d.Columns != nil {
		t.Columns, t.Indexes, t.Projections = flatten(d.Columns), d.Indexes, d.Projections
	}
	t.PartitionBy, t.SampleBy = cmp.Or(d.PartitionBy, t.PartitionBy), cmp.Or(d.SampleBy, t.SampleBy)
	t.OrderBy, t.PrimaryKey = cmp.Or(d.OrderBy, d.PrimaryKey, t.OrderBy), cmp.Or(d.PrimaryKey, d.OrderBy, t.PrimaryKey)
	if d.TTL != nil {
		t.TTL = d.TTL
	}
	t.settings = slices.Concat(t.settings, d.Settings)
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

// localTable reads Distributed(cluster, database, table, ...). currentDatabase() is left to the session.
func localTable(args []*parser.Expr) parser.Name {
	if len(args) < 3 || args[2].Kind == parser.Call {
		return parser.Name{}
	}
	if args[1].Kind == parser.Call {
		return parser.Name{Table: args[2].Name}
	}
	return parser.Name{Database: args[1].Name, Table: args[2].Name}
}
