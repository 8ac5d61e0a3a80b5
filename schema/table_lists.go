package schema

import "ddlgate/parser"

// This file alone touches a table's four lists. The linter holds all other code to these methods,
// since a rule that read the empty field of a long list would approve in silence.

// AllColumns returns the columns in their order. The caller must not write to the list.
func (t *Table) AllColumns() []*parser.Column { return t.columns().all() }

// AllIndexes returns the data-skipping indexes, likewise.
func (t *Table) AllIndexes() []*parser.Index { return t.indexes().all() }

// AllProjections returns the projections, likewise.
func (t *Table) AllProjections() []*parser.Projection { return t.projections().all() }

// AllConstraints returns the constraints, likewise.
func (t *Table) AllConstraints() []*parser.Constraint { return t.constraints().all() }

// ColumnCount returns how many columns are known.
func (t *Table) ColumnCount() int { return t.columns().length() }

// ColumnsGiven returns the columns that have one of the values, in the table's order.
func (t *Table) ColumnsGiven(values map[string]*parser.Expr) []*parser.Column {
	return t.columns().given(values)
}

// ComputedColumns returns those with a default of any kind or a TTL, in the table's order.
func (t *Table) ComputedColumns() []*parser.Column { return t.columns().marked(computed) }

// QuotedColumns returns those whose names need quotes, in the table's order.
func (t *Table) QuotedColumns() []*parser.Column { return t.columns().marked(quoted) }

func computed(c *parser.Column) bool { return c.DefaultKind != "" || c.TTL != nil }

func quoted(c *parser.Column) bool { return parser.QuoteName(c.Name) != c.Name }

// Column returns the column of that name, or nil.
func (t *Table) Column(name string) *parser.Column { return t.columns().find(name) }

// HasIndex reports whether the table is known to have a data-skipping index of that name.
func (t *Table) HasIndex(name string) bool { return t.indexes().find(name) != nil }

// HasProjection reports whether the table is known to have a projection of that name.
func (t *Table) HasProjection(name string) bool { return t.projections().find(name) != nil }

// HasConstraint reports whether the table is known to have a constraint of that name.
func (t *Table) HasConstraint(name string) bool { return t.constraints().find(name) != nil }

// ColumnsWithin returns the column of that name, and the arrays of the Nested column that has it.
func (t *Table) ColumnsWithin(name string) []*parser.Column { return t.columns().within(name) }

// ColumnsReadBy returns those that the expression reads, in the table's order.
func (t *Table) ColumnsReadBy(e *parser.Expr) []*parser.Column { return t.columns().readBy(e) }

// ColumnsReading returns those whose default or TTL reads any of the columns, in the table's order.
func (t *Table) ColumnsReading(columns ...string) []*parser.Column {
	return t.columns().reading(columns...)
}

// IndexesReading returns the data-skipping indexes that read the column.
func (t *Table) IndexesReading(column string) []*parser.Index { return t.indexes().reading(column) }

// ConstraintsReading returns the constraints that read the column.
func (t *Table) ConstraintsReading(column string) []*parser.Constraint {
	return t.constraints().reading(column)
}

var (
	columnKind = &itemKind[parser.Column]{
		name:   func(c *parser.Column) string { return c.Name },
		exprs:  func(c *parser.Column) [2]*parser.Expr { return [2]*parser.Expr{c.Default, c.TTL} },
		marked: func(c *parser.Column) bool { return computed(c) || quoted(c) },
	}
	indexKind = &itemKind[parser.Index]{
		name:  func(i *parser.Index) string { return i.Name },
		exprs: func(i *parser.Index) [2]*parser.Expr { return [2]*parser.Expr{i.Expr} },
	}
	projectionKind = &itemKind[parser.Projection]{
		name:  func(p *parser.Projection) string { return p.Name },
		exprs: func(*parser.Projection) (none [2]*parser.Expr) { return none },
	}
	constraintKind = &itemKind[parser.Constraint]{
		name:  func(c *parser.Constraint) string { return c.Name },
		exprs: func(c *parser.Constraint) [2]*parser.Expr { return [2]*parser.Expr{c.Expr} },
	}
)

func (t *Table) columns() list[parser.Column] {
	return list[parser.Column]{t.Columns, t.longColumns, columnKind}
}

func (t *Table) indexes() list[parser.Index] {
	return list[parser.Index]{t.Indexes, t.longIndexes, indexKind}
}

func (t *Table) projections() list[parser.Projection] {
	return list[parser.Projection]{t.Projections, t.longProjections, projectionKind}
}

func (t *Table) constraints() list[parser.Constraint] {
	return list[parser.Constraint]{t.Constraints, t.longConstraints, constraintKind}
}

func (t *Table) setColumns(l list[parser.Column]) { t.Columns, t.longColumns = l.stored(t.longAt) }

func (t *Table) setIndexes(l list[parser.Index]) { t.Indexes, t.longIndexes = l.stored(t.longAt) }

func (t *Table) setProjections(l list[parser.Projection]) {
	t.Projections, t.longProjections = l.stored(t.longAt)
}

func (t *Table) setConstraints(l list[parser.Constraint]) {
	t.Constraints, t.longConstraints = l.stored(t.longAt)
}

func (t *Table) setLists(d *parser.Definition) {
	t.setColumns(list[parser.Column]{plain: flatten(d.Columns), of: columnKind})
	t.setIndexes(list[parser.Index]{plain: d.Indexes, of: indexKind})
	t.setProjections(list[parser.Projection]{plain: d.Projections, of: projectionKind})
	t.setConstraints(list[parser.Constraint]{plain: d.Constraints, of: constraintKind})
}
