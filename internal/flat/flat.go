// Package flat rewrites a query in the terms of the tables that it reads, so that a rule judges all its spellings alike.
// It sees through subqueries, WITH, plain views, aliases and the branches of a UNION.
package flat

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"ddlgate/internal/distinct"
	"ddlgate/internal/names"
	"ddlgate/parser"
	"ddlgate/schema"
)

// Select is one branch of a query, joined with the queries that it reads first.
// Its expressions name the columns of From, and its Clauses are those of all these queries.
// A star stays only where its columns cannot be told, and Inner only where that query cannot be taken apart.
type Select struct {
	parser.Outline
	// Regroups says that it groups rows that a query within has grouped.
	Regroups bool
	// Shadowing has, as written, the aliases that a WHERE reads in place of a column of that name.
	Shadowing []parser.Output

	// table is what From or Function names, if that is known.
	table    *schema.Table
	snapshot schema.Snapshot
	session  schema.Session
}

// mostSelects bounds the work, since named queries that each read the last one twice would double it.
const mostSelects = 256

// Selects returns the branches of a query, or nil if one cannot be taken apart.
func Selects(q *parser.Query, snapshot schema.Snapshot, session schema.Session) []*Select {
	const prefer = "prefer_column_name_to_alias"
	r := reader{snapshot: snapshot, left: mostSelects, prefersColumns: session.Setting(prefer) == "1" || strings.Contains(q.Text, prefer)}
	return r.query(q, scope{session: session})
}

// Opaque stands for a query that cannot be taken apart.
func Opaque(q *parser.Query, snapshot schema.Snapshot) *Select {
	return &Select{Outline: parser.Outline{Inner: q, Outputs: []parser.Output{untold}}, snapshot: snapshot}
}

// Names returns that of each output, or "" for an expression without one. It is nil where they cannot be told.
func (s *Select) Names() (all []string) {
	for _, out := range s.Outputs {
		if out.Star || out.Open {
			return nil
		}
		all = append(all, out.Name)
	}
	return all
}

// Values returns what it gives for each column that the statement fills in the target, or nil where that cannot be told.
func (s *Select) Values(st *parser.Statement, target *schema.Table) map[string]*parser.Expr {
	columns := s.Names()
	// Only an INSERT goes by position.
	if columns != nil && st.Kind == parser.Insert {
		if columns = st.Columns; columns == nil && target.ColumnsKnown {
			columns = StarColumns(target)
		}
	}
	if columns == nil || len(columns) != len(s.Outputs) {
		return nil
	}
	values := make(map[string]*parser.Expr, len(columns))
	for i, name := range columns {
		values[name] = s.Outputs[i].Expr
	}
	return values
}

// Sources returns the known tables that keep the rows of From: one, or those of a Merge table.
func (s *Select) Sources() (tables []*schema.Table) {
	q := &parser.Query{Sources: []parser.Source{{Table: s.From, Function: s.Function}}}
	for _, read := range s.snapshot.Reads(q, s.session) {
		if t := s.snapshot.Table(read.Name); t != nil && t.Engine.Name != "Merge" {
			if tables = append(tables, t); t.Kind == schema.View {
				break // what follows is all that its query reads
			}
		}
	}
	return tables
}

// Joined returns the table that keeps the rows of a join, or nil.
func (s *Select) Joined(j parser.Join) *schema.Table {
	return s.snapshot.Table(s.snapshot.Storage(j.Table))
}

// JoinedColumn returns the column of a joined table that a name stands for, or nil.
func (s *Select) JoinedColumn(name string) *parser.Column {
	for _, j := range s.Joins {
		if t := s.Joined(j); t != nil {
			if c := t.Column(strings.TrimPrefix(name, cmp.Or(j.Alias, j.Table.Table)+".")); c != nil {
				return c
			}
		}
	}
	return nil
}

// StarColumns returns those of SELECT *.
func StarColumns(t *schema.Table) (columns []string) {
	for _, c := range t.AllColumns() {
		if c.DefaultKind == "" || c.DefaultKind == "DEFAULT" {
			columns = append(columns, c.Name)
		}
	}
	return columns
}

type reader struct {
	snapshot       schema.Snapshot
	prefersColumns bool
	left           int
}

// scope is what the WITH clauses around a query have named.
type scope struct {
	session schema.Session
	values  []parser.Output
	queries map[string]*parser.Query
}

func (s scope) with(o *parser.Outline) scope {
	s.values = slices.Concat(s.values, o.With)
	if o.Subqueries != nil {
		queries := map[string]*parser.Query{}
		maps.Copy(queries, s.queries)
		maps.Copy(queries, o.Subqueries)
		s.queries = queries
	}
	return s
}

func (r *reader) query(q *parser.Query, around scope) (all []*Select) {
	branches := q.Branches()
	if r.left -= len(branches); r.left < 0 || len(branches) == 1 && q.Select() == nil {
		return nil
	}
	// The first branch's WITH holds in the others too.
	if first := branches[0].Select(); first != nil {
		around = around.with(first)
	}
	if len(branches) == 1 {
		for _, input := range r.inputs(q.Select(), around) {
			all = append(all, r.join(q.Select(), input, around))
		}
		return all
	}
	for _, branch := range branches {
		selects := r.query(branch, around)
		if selects == nil {
			return nil
		}
		all = append(all, selects...)
	}
	// The first branch names the columns of all.
	first := all[0].Names()
	for _, s := range all[1:] {
		if s.Names() == nil || len(first) != len(s.Outputs) {
			s.Outputs = []parser.Output{untold}
			continue
		}
		for i, name := range first {
			s.Outputs[i].Name = name
		}
	}
	return all
}

var untold = parser.Output{Open: true, Expr: &parser.Expr{Kind: parser.Unknown}}

// inputs returns what an outline reads first: the branches of another query, or else all columns of a table.
func (r *reader) inputs(o *parser.Outline, within scope) []*Select {
	name, inner := within.session.Resolve(cmp.Or(o.From, schema.Named(o.Function))), cmp.Or(o.Inner, viewArgument(o.Function))
	if named := within.queries[o.From.Table]; named != nil && o.From.Database == "" {
		// Within a named query, its name is a table's again.
		inner, within.queries = named, maps.Clone(within.queries)
		delete(within.queries, o.From.Table)
	}
	input := Opaque(inner, r.snapshot)
	input.session = within.session
	if inner != nil {
		if all := r.query(inner, within); all != nil {
			return all
		}
		return []*Select{input}
	}
	input.From, input.Function, input.table = within.session.Resolve(o.From), o.Function, r.snapshot.Table(r.snapshot.Behind(name))
	if t := input.table; t != nil && t.Kind == schema.View && t.Query != nil {
		if all := r.query(t.Query, scope{session: schema.Session{Database: t.Name.Database}}); all != nil && all[0].Names() != nil {
			return all
		}
	} else if o.Function.Is("merge") {
		if merged := input.Sources(); merged != nil {
			input.table = merged[0]
		}
	}
	input.Outputs = nil
	return []*Select{input}
}

// viewArgument returns the query of cluster(NAME, view(...)).
func viewArgument(function *parser.Expr) *parser.Query {
	if function == nil || len(function.Args) < 2 || !function.Args[1].Is("view") || len(function.Args[1].Args) != 1 {
		return nil
	}
	return &parser.Query{Text: function.Args[1].Args[0].Text}
}

// join puts an outline on top of what it reads.
func (r *reader) join(o *parser.Outline, input *Select, within scope) *Select {
	n := newNamer(o, input, within.values, r.prefersColumns)
	s := new(*input)
	s.Clauses, s.Outputs = distinct.Of(slices.Concat(input.Clauses, o.Clauses)), nil
	// The server ignores a FINAL after a view.
	if input.Has("FROM") && !input.Has("FINAL") {
		s.Clauses = slices.DeleteFunc(s.Clauses, func(clause string) bool { return clause == "FINAL" })
	}
	for _, out := range o.Outputs {
		s.Outputs = append(s.Outputs, n.outputs(out)...)
	}
	s.Joins = slices.Clone(input.Joins)
	for _, j := range o.Joins {
		if j.Table.Database != "" || within.queries[j.Table.Table] == nil {
			j.Table = within.session.Resolve(j.Table)
			s.Joins = append(s.Joins, j)
		}
	}
	s.Shadowing = slices.Concat(input.Shadowing, n.shadowing(o.Where))
	if where := n.rewrite(o.Where, nil); aggregates(where) {
		s.Having = both(s.Having, where)
	} else {
		s.Where = both(s.Where, where)
	}
	s.Having = both(s.Having, n.rewrite(o.Having, nil))
	if o.GroupBy != nil {
		s.GroupBy, s.Regroups = nil, input.Has("GROUP BY")
	}
	for _, key := range o.GroupBy {
		s.GroupBy = append(s.GroupBy, s.groupKeys(key, n)...)
	}
	if n.sawWindow {
		s.Clauses = distinct.Append(s.Clauses, "WINDOW")
	}
	return s
}

// groupKeys spells out ALL, and the number of an output.
func (s *Select) groupKeys(key *parser.Expr, n *namer) (keys []*parser.Expr) {
	place, _ := strconv.Atoi(key.Name)
	switch {
	case key.Kind == parser.Number && 0 < place && place <= len(s.Names()):
		return []*parser.Expr{s.Outputs[place-1].Expr}
	case !strings.EqualFold(key.Text, "ALL"):
		return []*parser.Expr{n.rewrite(key, nil)}
	}
	for _, out := range s.Outputs {
		if !aggregates(out.Expr) && (out.Expr.Kind == parser.Ident || out.Expr.Kind == parser.Call) && !out.Star {
			keys = append(keys, out.Expr)
		}
	}
	return keys
}

// Aggregate returns the first call of an aggregate function in an expression, or nil.
func Aggregate(e *parser.Expr) *parser.Expr {
	for node := range e.Nodes() {
		if node.Kind == parser.Call && names.Aggregates(node.Name) {
			return node
		}
	}
	return nil
}

func aggregates(e *parser.Expr) bool { return Aggregate(e) != nil }

func both(a, b *parser.Expr) *parser.Expr {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return &parser.Expr{Kind: parser.Call, Name: "and", Args: []*parser.Expr{a, b}}
}
