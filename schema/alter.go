package schema

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"ddlgate/parser"
)

// alter never writes to a slice of the old version: snapshots share them.
func (s *Schema) alter(old *Table, st *parser.Statement, session Session) {
	if !slices.ContainsFunc(st.Commands, old.changedBy) {
		s.put(old)
		return
	}
	t := *old
	var filled []parser.Name
	var originals []Access
	for _, cmd := range st.Commands {
		t.rememberTTL(cmd)
		t.changeColumns(cmd)
		t.changeStorage(cmd)
		t.noteStorage(cmd, old, session)
		switch cmd.Op {
		case parser.OpModifyQuery:
			t.setQuery(cmd.Query, session)
			t.ColumnsKnown = false
			filled = append(filled, t.Target)
		case parser.OpAttachPartition, parser.OpReplacePartition, parser.OpFetchPartition:
			if t.emptyIn = 0; cmd.Op == parser.OpAttachPartition && cmd.Table.Table != "" {
				originals = append(originals, Access{Name: session.Resolve(cmd.Table)})
			}
		case parser.OpMovePartition:
			filled = append(filled, session.Resolve(cmd.Table))
		}
	}
	s.put(&t)
	for _, name := range filled {
		s.fill(name)
	}
	if originals != nil {
		s.noteCopy(t.Name, originals)
	}
}

// changedBy is false for the commonest commands that leave a table's version as it is.
func (t *Table) changedBy(cmd *parser.Command) bool {
	return cmd.Op != parser.OpDelete && cmd.Op != parser.OpUpdate ||
		slices.ContainsFunc(cmd.Assignments, func(a parser.Assignment) bool { return t.Unstored(a.Column) })
}

// After returns the definition that the commands would give the table. It is in no schema.
func (t *Table) After(commands ...*parser.Command) *Table {
	next := *t
	next.tried = true
	for _, cmd := range commands {
		next.changeColumns(cmd)
		next.changeStorage(cmd)
	}
	return &next
}

// noteStorage follows the columns that old parts lack.
func (t *Table) noteStorage(cmd *parser.Command, old *Table, session Session) {
	written := func(column string) {
		if t.Unstored(column) {
			t.unstored = t.unstored.with(column, false)
		}
	}
	switch {
	case cmd.Op == parser.OpAddColumn && old.Column(cmd.Name) == nil && !session.Empty(old):
		t.unstored = t.unstored.with(cmd.Name, true)
	case cmd.Op == parser.OpRenameColumn && t.Unstored(cmd.Name):
		t.unstored = t.unstored.with(cmd.Name, false).with(cmd.NewName, true)
	case cmd.Op == parser.OpMaterializeColumn || cmd.Op == parser.OpDropColumn:
		written(cmd.Name)
	}
	for _, a := range cmd.Assignments {
		written(a.Column)
	}
}

func (t *Table) rememberTTL(cmd *parser.Command) {
	var removed []parser.TTLRule
	switch {
	case cmd.Op == parser.OpRemoveTTL:
		removed = t.TTL
	case cmd.Remove == "TTL" && t.Column(cmd.Name) != nil && t.Column(cmd.Name).TTL != nil:
		removed = []parser.TTLRule{{Expr: t.Column(cmd.Name).TTL, Action: parser.TTLDelete}}
	}
	if removed != nil {
		all := map[string][]parser.TTLRule{}
		maps.Copy(all, t.removedTTL)
		all[cmd.Name], t.removedTTL = removed, all
	}
}

func (t *Table) changeColumns(cmd *parser.Command) {
	switch cmd.Op {
	case parser.OpAddColumn:
		// Where the columns are not all known, IF NOT EXISTS may have left one of another type.
		if t.Column(cmd.Name) == nil && (t.ColumnsKnown || !cmd.Guard.Present) {
			t.Columns, t.manyColumns = t.manyColumns.extend(t.Columns, columnName, !t.tried, flatten([]*parser.Column{cmd.Column})...)
			t.place(cmd)
		}
	case parser.OpDropColumn:
		t.setColumns(without(t.Columns, func(c *parser.Column) bool { return within(c, cmd.Name) }))
	case parser.OpRenameColumn:
		t.editColumn(cmd, func(c *parser.Column) { c.Name = cmd.NewName })
		t.renameInTTL(cmd.Name, cmd.NewName)
		t.renameInExpressions(cmd.Name, cmd.NewName)
	case parser.OpModifyColumn:
		t.editColumn(cmd, func(c *parser.Column) { modify(c, cmd) })
		t.place(cmd)
	case parser.OpCommentColumn:
		if t.Column(cmd.Name) != nil {
			t.editColumn(cmd, func(c *parser.Column) { c.Comment = cmd.Comment })
		}
	}
}

func (t *Table) setColumns(columns []*parser.Column) {
	t.Columns, t.manyColumns = t.manyColumns.change(t.Columns, columns, columnName, !t.tried)
}

func (t *Table) setIndexes(indexes []*parser.Index) {
	t.Indexes, t.manyIndexes = t.manyIndexes.change(t.Indexes, indexes, indexName, !t.tried)
}

// within reports whether the column has the name, or is an array of the Nested column that has it.
func within(c *parser.Column, name string) bool {
	return c.Name == name || len(c.Name) > len(name) && c.Name[len(name)] == '.' && strings.HasPrefix(c.Name, name)
}

// place follows FIRST and AFTER. A Nested column moves with all its arrays.
func (t *Table) place(cmd *parser.Command) {
	if !cmd.First && cmd.After == "" {
		return
	}
	var moved []*parser.Column
	rest, at := make([]*parser.Column, 0, len(t.Columns)), 0
	for _, c := range t.Columns {
		if within(c, cmd.Name) {
			moved = append(moved, c)
		} else if rest = append(rest, c); !cmd.First && within(c, cmd.After) {
			at = len(rest)
		}
	}
	if cmd.First || at > 0 {
		t.Columns, t.manyColumns = t.manyColumns.reorder(t.Columns, slices.Insert(rest, at, moved...))
	}
}

func (t *Table) editColumn(cmd *parser.Command, edit func(*parser.Column)) {
	column := parser.Column{Name: cmd.Name}
	switch old := t.Column(cmd.Name); {
	case old != nil:
		column = *old
		edit(&column)
		columns := slices.Clone(t.Columns)
		columns[slices.Index(columns, old)] = &column
		t.setColumns(columns)
	case !t.ColumnsKnown:
		edit(&column)
		t.Columns, t.manyColumns = t.manyColumns.extend(t.Columns, columnName, !t.tried, &column)
	}
}

func modify(c *parser.Column, cmd *parser.Command) {
	c.Type, c.TTL = cmp.Or(cmd.Column.Type, c.Type), cmp.Or(cmd.Column.TTL, c.TTL)
	c.Codec, c.Comment, c.Tuned = cmp.Or(cmd.Column.Codec, c.Codec), cmp.Or(cmd.Column.Comment, c.Comment), c.Tuned || cmd.Column.Tuned
	if cmd.Column.DefaultKind != "" {
		c.DefaultKind, c.Default = cmd.Column.DefaultKind, cmd.Column.Default
	}
	switch {
	case cmd.AddedValues != nil && c.Type != nil:
		c.Type = withMembers(c.Type, cmd.AddedValues)
	case cmd.Remove == "TTL":
		c.TTL = nil
	case cmd.Remove == "CODEC":
		c.Codec = ""
	case cmd.Remove == "COMMENT":
		c.Comment = ""
	case cmd.Remove != "" && cmd.Remove == c.DefaultKind:
		c.DefaultKind, c.Default = "", nil
	}
}

func withMembers(t *parser.Type, added []*parser.Type) *parser.Type {
	if t.Name == "Nullable" && len(t.Args) == 1 {
		return &parser.Type{Name: t.Name, Args: []*parser.Type{withMembers(t.Args[0], added)}}
	}
	members, highest := slices.Clone(t.Args), 0
	for _, member := range slices.Concat(t.Args, added) {
		n, err := strconv.Atoi(member.Label)
		if err != nil {
			n = highest + 1
		}
		if highest = max(highest, n); !slices.Contains(t.Args, member) {
			members = append(members, &parser.Type{Name: member.Name, Label: strconv.Itoa(n)})
		}
	}
	return &parser.Type{Name: t.Name, Args: members}
}

// renameInExpressions follows a renamed column into the defaults and indexes that read it, as the server does.
func (t *Table) renameInExpressions(from, to string) {
	var renamed func(e *parser.Expr) *parser.Expr
	renamed = func(e *parser.Expr) *parser.Expr {
		if !e.Reads(from) {
			return e
		}
		next := &parser.Expr{Kind: e.Kind, Name: e.Name, Span: e.Span}
		if e.Kind == parser.Ident {
			next.Name = to + e.Name[len(from):]
		}
		for _, arg := range e.Args {
			next.Args = append(next.Args, renamed(arg))
		}
		next.Text = next.String()
		return next
	}
	if slices.ContainsFunc(t.Columns, func(c *parser.Column) bool { return c.Default.Reads(from) }) {
		columns := slices.Clone(t.Columns)
		for i, c := range columns {
			if c.Default.Reads(from) {
				column := *c
				column.Default, columns[i] = renamed(c.Default), &column
			}
		}
		t.setColumns(columns)
	}
	if slices.ContainsFunc(t.Indexes, func(index *parser.Index) bool { return index.Expr.Reads(from) }) {
		indexes := slices.Clone(t.Indexes)
		for i, old := range indexes {
			if old.Expr.Reads(from) {
				index := *old
				index.Expr, indexes[i] = renamed(old.Expr), &index
			}
		}
		t.setIndexes(indexes)
	}
}

// renameInTTL forgets a TTL on a renamed column: its text would no longer compare with a new one.
func (t *Table) renameInTTL(from, to string) {
	if from != to && slices.ContainsFunc(t.TTL, func(r parser.TTLRule) bool { return r.Expr.Reads(from) || r.Where.Reads(from) }) {
		t.TTL, t.TTLKnown = nil, false
	}
}

func (t *Table) changeStorage(cmd *parser.Command) {
	isIndex := func(i *parser.Index) bool { return i.Name == cmd.Name }
	isProjection := func(p *parser.Projection) bool { return p.Name == cmd.Name }
	switch cmd.Op {
	case parser.OpAddIndex:
		if !t.HasIndex(cmd.Name) {
			t.Indexes, t.manyIndexes = t.manyIndexes.extend(t.Indexes, indexName, !t.tried, cmd.Index)
		}
	case parser.OpDropIndex:
		t.setIndexes(without(t.Indexes, isIndex))
	case parser.OpAddProjection:
		if !slices.ContainsFunc(t.Projections, isProjection) {
			t.Projections = append(slices.Clip(t.Projections), cmd.Projection)
		}
	case parser.OpDropProjection:
		t.Projections = without(t.Projections, isProjection)
	case parser.OpAddConstraint, parser.OpModifyConstraint, parser.OpDropConstraint:
		if t.Constraints = without(t.Constraints, func(c *parser.Constraint) bool { return c.Name == cmd.Name }); cmd.Constraint != nil {
			t.Constraints = append(t.Constraints, cmd.Constraint)
		}
	case parser.OpModifyTTL, parser.OpRemoveTTL:
		t.TTL, t.TTLKnown = cmd.TTL, true
	case parser.OpModifyOrderBy:
		t.OrderBy = cmd.Key
	case parser.OpModifySampleBy, parser.OpRemoveSampleBy:
		t.SampleBy = cmd.Key
	case parser.OpModifySetting, parser.OpResetSetting:
		for _, changed := range cmd.Settings {
			t.settings = without(t.settings, func(old parser.Setting) bool { return old.Name == changed.Name })
			if cmd.Op == parser.OpModifySetting {
				t.settings = append(t.settings, changed)
			}
		}
	}
}

func without[T any](list []T, drop func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), drop)
}
