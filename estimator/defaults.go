package estimator

import (
	"slices"
	"strings"

	"ddlgate/internal/classify"
	"ddlgate/parser"
)

// Shift is a column whose value a command changes in the parts that do not store it, and so compute it on each read.
type Shift struct {
	Command *parser.Command
	Column  string
}

// Shifts returns the columns whose default the statement changes or removes, or whose default reads a column that it rewrites or gives another type.
func (s *Step) Shifts() (shifts []Shift) {
	for _, cmd := range s.Statement.Commands {
		switch old := s.Table.Column(cmd.Name); {
		case removesDefault(cmd):
			shifts = append(shifts, Shift{cmd, cmd.Name})
		case cmd.Op == parser.OpModifyColumn && cmd.Column.Default != nil && cmd.Column.Stored() && old != nil && old.Stored() && !old.Default.Equal(cmd.Column.Default):
			if old.Default != nil || !isZero(cmd.Column.Default) {
				shifts = append(shifts, Shift{cmd, cmd.Name})
			}
		}
		// A TTL or a new type leaves the stored values of a MATERIALIZED column alone.
		alters := cmd.Op == parser.OpModifyColumn && (ChangesTTL(s, cmd) || s.changesValues(cmd))
		retypes := !alters && s.retypes(cmd)
		shifts = append(shifts, s.dependents(cmd, alters || retypes, func(c *parser.Column) bool {
			return (c.DefaultKind == "DEFAULT" || (alters || retypes) && c.DefaultKind == "MATERIALIZED") && (!retypes || seesType(c.Default, cmd.Name))
		})...)
	}
	return shifts
}

// retypes reports whether a function may give another result for the same values of a column, as a hash does for a wider number, and toDate in another time zone.
func (s *Step) retypes(cmd *parser.Command) bool {
	old := s.Table.Column(cmd.Name)
	if !classify.SetsType(cmd) || old == nil || old.Type == nil {
		return false
	}
	from, _ := old.Type.Plain()
	to, _ := cmd.Column.Type.Plain()
	return from.String() != to.String() && (!from.IsEnum() || !to.IsEnum())
}

// blindToType has the functions whose result follows from their arguments' values alone.
var blindToType = strings.Fields("plus minus multiply divide intDiv modulo equals notEquals less lessOrEquals greater greaterOrEquals between in notIn and or not if multiIf ifNull coalesce isNull isNotNull")

// seesType reports whether a formula passes the column to any other function.
func seesType(formula *parser.Expr, column string) bool {
	for node := range formula.Nodes() {
		if node.Kind != parser.Ident && !node.Is(blindToType...) && node.Reads(column) {
			return true
		}
	}
	return false
}

func (s *Step) changesValues(cmd *parser.Command) bool {
	return slices.ContainsFunc(s.Effect.Changes, func(c Change) bool { return c.Command == cmd && c.Conversion.Loss != "" })
}

// Recomputed returns the MATERIALIZED columns that a mutation works out anew in whole parts, since it rewrites a column that they read.
// The server leaves one that reads an EPHEMERAL column, and one that reads the column only through another.
func (s *Step) Recomputed() (shifts []Shift) {
	if s.Statement.Kind != parser.AlterTable {
		return nil
	}
	for _, cmd := range s.Statement.Commands {
		shifts = append(shifts, s.dependents(cmd, false, func(c *parser.Column) bool {
			return c.DefaultKind == "MATERIALIZED" &&
				!slices.ContainsFunc(s.Table.ColumnsReadBy(c.Default), func(read *parser.Column) bool { return read.DefaultKind == "EPHEMERAL" })
		})...)
	}
	return shifts
}

// dependents returns the columns that pass a test, and whose default reads what a command updates or clears, or else alters.
func (s *Step) dependents(cmd *parser.Command, alters bool, test func(*parser.Column) bool) (shifts []Shift) {
	var written []string
	if cmd.Op == parser.OpClearColumn || alters {
		written = []string{cmd.Name}
	}
	for _, a := range cmd.Assignments {
		written = append(written, a.Column)
	}
	if written == nil {
		return nil
	}
	for _, c := range s.Table.ColumnsReading(written...) {
		// Of two columns with one name, which the server refuses, only the first counts.
		if c.Default != nil && s.Table.Column(c.Name) == c && !slices.Contains(written, c.Name) && slices.ContainsFunc(written, c.Default.Reads) && test(c) {
			shifts = append(shifts, Shift{cmd, c.Name})
		}
	}
	return shifts
}

func differsFromFormula(c *parser.Column) *parser.Expr {
	// As text, a NULL and a NaN are equal to themselves.
	spelt := func(e *parser.Expr) *parser.Expr { return call("toString", call("tuple", e)) }
	return call("notEquals", spelt(ident(c.Name)), spelt(valueOf(c)))
}

func removesDefault(cmd *parser.Command) bool {
	return cmd.Remove == "DEFAULT" || cmd.Remove == "MATERIALIZED"
}

// isZero reports whether a default only spells out that of the type.
func isZero(e *parser.Expr) bool {
	n, isNumber := number(e)
	return isNumber && n == 0 || e.Kind == parser.String && e.Name == "" || e.Kind == parser.Null || e.Is("array", "map") && len(e.Args) == 0
}
