package schema

import (
	"cmp"
	"slices"

	"ddlgate/parser"
)

// alter never writes to a slice of the old version: snapshots share them.
func (s *Schema) alter(old *Table, st *parser.Statement, session Session) {
	if !slices.ContainsFunc(st.Commands, old.changedBy) {
		s.put(old)
		return
	}
	t := *old
	var filled, moved []parser.Name
	var originals []Access
	for _, cmd := range st.Commands {
		t.rememberTTL(cmd)
		t.changeColumns(cmd, s.enums)
		t.changeStorage(cmd)
		t.noteStorage(cmd, old, session)
		switch cmd.Op {
		case parser.OpModifyQuery:
			t.setQuery(cmd.Query, session)
			t.ColumnsKnown = false
			filled = append(filled, t.Target)
		case parser.OpAttachPartition, parser.OpReplacePartition, parser.OpFetchPartition:
			if t.emptyIn = 0; cmd.Op != parser.OpFetchPartition && cmd.Table.Table != "" {
				originals = append(originals, Access{Name: session.Resolve(cmd.Table)})
			}
		case parser.OpMovePartition:
			filled, moved = append(filled, session.Resolve(cmd.Table)), append(moved, session.Resolve(cmd.Table))
		}
	}
	s.put(&t)
	for _, name := range filled {
		s.fill(name)
	}
	for _, name := range moved {
		s.noteCopy(name, []Access{{Name: t.Name}})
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
	for _, cmd := range commands {
		next.changeColumns(cmd, nil)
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
		t.removedTTL = t.removedTTL.with(cmd.Name, removed)
	}
}

func (t *Table) changeColumns(cmd *parser.Command, enums grownEnums) {
	switch cmd.Op {
	case parser.OpAddColumn:
		// Where the columns are not all known, IF NOT EXISTS may have left one of another type.
		if t.Column(cmd.Name) == nil && (t.ColumnsKnown || !cmd.Guard.Present) {
			t.setColumns(t.columns().add(flatten([]*parser.Column{cmd.Column})...))
			t.place(cmd)
		}
	case parser.OpDropColumn:
		t.setColumns(t.columns().remove(t.ColumnsWithin(cmd.Name)))
	case parser.OpRenameColumn:
		t.editColumn(cmd, func(c *parser.Column) { c.Name = cmd.NewName })
		t.renameInTTL(cmd.Name, cmd.NewName)
		t.renameInExpressions(cmd.Name, cmd.NewName)
	case parser.OpModifyColumn:
		t.editColumn(cmd, func(c *parser.Column) { modify(c, cmd, enums) })
		t.place(cmd)
	case parser.OpCommentColumn:
		if t.Column(cmd.Name) != nil {
			t.editColumn(cmd, func(c *parser.Column) { c.Comment = cmd.Comment })
		}
	}
}

// place follows FIRST and AFTER. A Nested column moves with all its arrays.
func (t *Table) place(cmd *parser.Command) {
	if !cmd.First && cmd.After == "" {
		return
	}
	moved := t.ColumnsWithin(cmd.Name)
	rest := t.columns().remove(moved)
	if cmd.First {
		t.setColumns(rest.insert(nil, moved))
	} else if before := rest.within(cmd.After); before != nil {
		t.setColumns(rest.insert(before[len(before)-1], moved))
	}
}

func (t *Table) editColumn(cmd *parser.Command, edit func(*parser.Column)) {
	switch old := t.Column(cmd.Name); {
	case old != nil:
		t.setColumns(t.columns().edit([]*parser.Column{old}, edit))
	case !t.ColumnsKnown:
		column := &parser.Column{Name: cmd.Name}
		edit(column)
		t.setColumns(t.columns().add(column))
	}
}

func modify(c *parser.Column, cmd *parser.Command, enums grownEnums) {
	c.Type, c.TTL = cmp.Or(cmd.Column.Type, c.Type), cmp.Or(cmd.Column.TTL, c.TTL)
	c.Codec, c.Comment, c.Tuned = cmp.Or(cmd.Column.Codec, c.Codec), cmp.Or(cmd.Column.Comment, c.Comment), c.Tuned || cmd.Column.Tuned
	if cmd.Column.DefaultKind != "" {
		c.DefaultKind, c.Default = cmd.Column.DefaultKind, cmd.Column.Default
	}
	switch {
	case cmd.AddedValues != nil && c.Type != nil:
		c.Type = enums.withMembers(c.Type, cmd.AddedValues)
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
	readers := slices.DeleteFunc(t.ColumnsReading(from), func(c *parser.Column) bool { return !c.Default.Reads(from) })
	t.setColumns(t.columns().edit(readers, func(c *parser.Column) { c.Default = renamed(c.Default) }))
	t.setIndexes(t.indexes().edit(t.IndexesReading(from), func(i *parser.Index) { i.Expr = renamed(i.Expr) }))
}

// renameInTTL forgets a TTL on a renamed column: its text would no longer compare with a new one.
func (t *Table) renameInTTL(from, to string) {
	if from != to && slices.ContainsFunc(t.TTL, func(r parser.TTLRule) bool { return r.Expr.Reads(from) || r.Where.Reads(from) }) {
		t.TTL, t.TTLKnown = nil, false
	}
}

func (t *Table) changeStorage(cmd *parser.Command) {
	switch cmd.Op {
	case parser.OpAddIndex:
		if !t.HasIndex(cmd.Name) {
			t.setIndexes(t.indexes().add(cmd.Index))
		}
	case parser.OpDropIndex:
		t.setIndexes(t.indexes().drop(cmd.Name))
	case parser.OpAddProjection:
		if !t.HasProjection(cmd.Name) {
			t.setProjections(t.projections().add(cmd.Projection))
		}
	case parser.OpDropProjection:
		t.setProjections(t.projections().drop(cmd.Name))
	case parser.OpAddConstraint, parser.OpModifyConstraint, parser.OpDropConstraint:
		t.setConstraints(t.constraints().drop(cmd.Name))
		if cmd.Constraint != nil {
			t.setConstraints(t.constraints().add(cmd.Constraint))
		}
	case parser.OpModifyTTL, parser.OpRemoveTTL:
		t.TTL, t.TTLKnown = cmd.TTL, true
	case parser.OpModifyOrderBy:
		t.OrderBy = cmd.Key
	case parser.OpModifySampleBy, parser.OpRemoveSampleBy:
		t.SampleBy = cmd.Key
	case parser.OpModifySetting:
		t.settings = t.settings.with(cmd.Settings)
	case parser.OpResetSetting:
		t.settings = t.settings.without(cmd.Settings)
	}
}
