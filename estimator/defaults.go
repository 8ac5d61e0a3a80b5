package estimator

import (
	"slices"

	"ddlgate/parser"
)

// Shift is a column whose value a command changes in the parts that do not store it, and so compute it on each read.
type Shift struct {
	Command *parser.Command
	Column  string
}

// Shifts returns the columns whose default the statement changes or removes, or whose default reads a column that it rewrites.
func (s *Step) Shifts() (shifts []Shift) {
	for _, cmd := range s.Statement.Commands {
		var written []string
		switch old := s.Table.Column(cmd.Name); {
		case removesDefault(cmd):
			shifts = append(shifts, Shift{cmd, cmd.Name})
		case cmd.Op == parser.OpModifyColumn && cmd.Column.Default != nil && cmd.Column.Stored() && old != nil && old.Stored() && !old.Default.Equal(cmd.Column.Default):
			if old.Default != nil || !isZero(cmd.Column.Default) {
				shifts = append(shifts, Shift{cmd, cmd.Name})
			}
		case cmd.Op == parser.OpClearColumn:
			written = []string{cmd.Name}
		}
		for _, a := range cmd.Assignments {
			written = append(written, a.Column)
		}
		if len(written) == 0 {
			continue
		}
		for _, c := range s.Table.ColumnsReading(written...) {
			if c.DefaultKind == "DEFAULT" && !slices.Contains(written, c.Name) && slices.ContainsFunc(written, c.Default.Reads) {
				shifts = append(shifts, Shift{cmd, c.Name})
			}
		}
	}
	return shifts
}

func removesDefault(cmd *parser.Command) bool {
	return cmd.Remove == "DEFAULT" || cmd.Remove == "MATERIALIZED"
}

// isZero reports whether a default only spells out that of the type.
func isZero(e *parser.Expr) bool {
	n, isNumber := number(e)
	return isNumber && n == 0 || e.Kind == parser.String && e.Name == "" || e.Kind == parser.Null || e.Is("array", "map") && len(e.Args) == 0
}
