package estimator

import (
	"slices"

	"ddlgate/parser"
	"ddlgate/schema"
)

var numbersTable = &schema.Table{ColumnsKnown: true, Columns: []*parser.Column{{Name: "number", Type: &parser.Type{Name: "UInt64"}}}}

// PartitionProbe returns the probe that counts the partitions which an INSERT ... SELECT writes, if it is a plain copy
// of one table, or of numbers(), whose functions are all harmless. Its Table is the source, and is empty for numbers().
func (s *Step) PartitionProbe() (_ Probe, ok bool) {
	st, target := s.Statement, s.Table
	if st.Kind != parser.Insert || st.Query == nil || !target.ColumnsKnown || len(target.PartitionBy.Members()) == 0 {
		return Probe{}, false
	}
	outline := st.Query.Select()
	if outline == nil || slices.ContainsFunc(outline.Clauses, func(clause string) bool { return clause != "FROM" && clause != "WHERE" && clause != "SETTINGS" }) {
		return Probe{}, false
	}
	probe := Probe{Table: s.Session.Resolve(outline.From), Numbers: numbersOf(st.Query)}
	source := s.Before.Table(probe.Table)
	if probe.Numbers != "" {
		source = numbersTable
	}
	if source == nil || !source.ColumnsKnown || probe.Numbers == "" && !source.MergeTree() {
		return Probe{}, false
	}
	values := selectedValues(outline, source)
	columns := st.Columns
	if columns == nil {
		columns = InsertedColumns(target)
	}
	if values == nil || len(columns) != len(values) {
		return Probe{}, false
	}
	// Such a step writes the one partition that it reads.
	if s.Partition() != "" && keepsKey(source, target, columns, values) {
		return Probe{}, false
	}
	given := map[string]*parser.Expr{}
	for i, name := range columns {
		given[name] = values[i]
	}
	history := &tableHistory{checked: map[*parser.Column]bool{}}
	var err error
	if probe.Distinct, probe.Columns, err = printed(asInserted(target.PartitionBy, target, given), source, history); err == nil && outline.Where != nil {
		probe.Where, _, err = printed(outline.Where, source, history)
	}
	return probe, err == nil
}

// asInserted replaces each column of the target by what a SELECT gives it, or else by its default.
func asInserted(e *parser.Expr, target *schema.Table, given map[string]*parser.Expr) *parser.Expr {
	depth := 0
	var written func(e *parser.Expr) *parser.Expr
	written = func(e *parser.Expr) *parser.Expr {
		if e.Kind != parser.Ident {
			return mapArgs(e, written)
		}
		switch c := target.Column(e.Name); {
		case c != nil && c.Type != nil && given[e.Name] != nil:
			return call("CAST", given[e.Name], text(c.Type.String()))
		case c != nil && c.Default != nil && depth < target.ColumnCount():
			depth++
			return written(valueOf(c))
		}
		return &parser.Expr{Kind: parser.Unknown}
	}
	return written(e)
}

// keepsKey reports whether a copy that gives these values to these columns leaves each row in a partition of the same id.
func keepsKey(source, target *schema.Table, columns []string, values []*parser.Expr) bool {
	return target.PartitionBy.Equal(source.PartitionBy) && !slices.ContainsFunc(target.AllColumns(), func(c *parser.Column) bool {
		at, old := slices.Index(columns, c.Name), source.Column(c.Name)
		return target.PartitionBy.Reads(c.Name) &&
			(at < 0 || !values[at].Equal(ident(c.Name)) || old == nil || old.Type == nil || c.Type == nil || old.Type.String() != c.Type.String())
	})
}

// numbersOf returns the N of a query that ends in FROM numbers(N), or "".
func numbersOf(q *parser.Query) string {
	tokens := slices.Collect(parser.Tokens(q.Text))
	at := slices.IndexFunc(tokens, func(t parser.Token) bool { return t.Is("numbers") })
	if len(q.Tables) > 0 || !slices.Equal(q.Functions, []string{"numbers"}) || at < 1 || at+3 >= len(tokens) ||
		!tokens[at-1].Is("FROM") || tokens[at+2].Kind != parser.TokenNumber || !tokens[at+3].Is(")") {
		return ""
	}
	return tokens[at+2].Text
}

// selectedValues returns what a SELECT gives for each column, or nil where that is not plain.
func selectedValues(outline *parser.Outline, source *schema.Table) []*parser.Expr {
	var values []*parser.Expr
	for _, out := range outline.Outputs {
		switch {
		case out.Open || out.Except != nil || out.Star && len(out.Expr.Args) > 0 || out.Name != out.Expr.Name && source.Column(out.Name) != nil && outline.Where.Reads(out.Name):
			return nil
		case out.Star:
			for _, name := range InsertedColumns(source) {
				values = append(values, ident(name))
			}
		default:
			values = append(values, out.Expr)
		}
	}
	return values
}
