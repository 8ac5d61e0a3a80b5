package runner

import (
	"fmt"
	"slices"

	"ddlgate/internal/cluster"
	"ddlgate/internal/queue"
	"ddlgate/parser"
)

// A statement that is under way stands for the user's only if nothing behind it undoes it.
// Else the user may as well be reverting that, and to wait would lose the revert.

func (e *execution) overtaken(duplicate, later string) error {
	return fmt.Errorf("%s is already under way as %s, but %s behind it changes the same again; wait for both with "+
		"`ddlgate queue --watch`, and run the statement once more only if it is to come last", e.Place, duplicate, later)
}

// overtakingEntry names an entry after the duplicates that may undo the statement.
func (e *execution) overtakingEntry(open, duplicates []queue.Entry) string {
	for _, entry := range open {
		if entry.Number <= duplicates[len(duplicates)-1].Number {
			continue
		}
		for _, st := range parser.ParseSQL(entry.Query).Statements {
			if st.Target != (parser.Name{}) && st.Target == e.Step.Target && undoes(st, e.st) {
				return entry.Name
			}
		}
	}
	return ""
}

// overtakingMutation names the statement's newest duplicate on a host, and a mutation after it that may undo it.
func (e *execution) overtakingMutation(mutations []cluster.Mutation) (duplicate, later string) {
	for _, m := range mutations {
		switch {
		case m.Table != e.Step.Target:
		case e.likeMutation(m.Command) == same:
			duplicate, later = m.ID, ""
		case duplicate != "" && undoes(parser.ParseSQL("ALTER TABLE t " + m.Command).Statements[0], e.st):
			later = m.ID
		}
	}
	return duplicate, later
}

// undoes reports whether a later statement on the same table changes what an earlier one writes or reads.
func undoes(later, earlier *parser.Statement) bool {
	if len(later.Commands) == 0 {
		return later.Kind != parser.Unparsed
	}
	return slices.ContainsFunc(later.Commands, func(theirs *parser.Command) bool {
		return slices.ContainsFunc(earlier.Commands, func(ours *parser.Command) bool {
			reads := func(name string) bool {
				return ours.Where.Reads(name) || slices.ContainsFunc(ours.Assignments, func(a parser.Assignment) bool { return a.Value.Reads(name) })
			}
			return slices.ContainsFunc(subjects(theirs), func(name string) bool { return reads(name) || slices.Contains(subjects(ours), name) })
		})
	})
}

// subjects names the columns, indexes, settings and the like that a command changes.
func subjects(c *parser.Command) []string {
	names := []string{c.Name, c.NewName}
	if c.Op == parser.OpModifyTTL || c.Op == parser.OpRemoveTTL {
		names = append(names, "the TTL")
	}
	for _, a := range c.Assignments {
		names = append(names, a.Column)
	}
	for _, s := range c.Settings {
		names = append(names, s.Name)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}
