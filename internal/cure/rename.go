package cure

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/distinct"
	"ddlgate/parser"
)

// The cure of a killed rename first makes the old column the new one's default. From then on every row reads right, whatever is
// merged, updated or left out, and the server refuses to drop the old column. That one holds the new one's own default meanwhile.

// Rename is what one shard shows of a renamed column.
type Rename struct {
	// Kind and Default are the new column's, and OldDefault is that of the old name. They are empty for none.
	Kind, Default, OldDefault string
	// Back says that the table has the old name again.
	Back bool
	// Stored says that no part holds the old name without the new one.
	Stored bool
	// Spare says that the old column was read, and that no row meets OnlyInOld.
	Spare bool
}

// OnlyInOld is the condition for a row that has a value under the old name which the new one lacks. The values may be of any type.
func OnlyInOld(c *parser.Command, state Rename) string {
	old := parser.QuoteName(c.Name)
	differs := func(other string) string { return "toString(tuple(" + old + ")) != toString(tuple(" + other + "))" }
	blank := "defaultValueOfArgumentType(" + old + ")"
	if state.OldDefault != "" {
		blank = "CAST(" + state.OldDefault + ", toTypeName(" + old + "))"
	}
	return differs(parser.QuoteName(c.NewName)) + " AND " + differs(blank)
}

// renameSteps has the commands of each step, for all the renames of one statement.
type renameSteps struct {
	links, copies, defaults, drops []string
	// doubts has the conditions for the rows by which an old column is not spare.
	doubts []string
	// merge says that a column is MATERIALIZED, which no UPDATE may set.
	merge bool
}

func (r *renameSteps) add(c *parser.Command, oldType string, state Rename) {
	old, next, kind := parser.QuoteName(c.Name), parser.QuoteName(c.NewName), cmp.Or(state.Kind, "DEFAULT")
	none := "defaultValueOfTypeName(" + parser.QuoteString(oldType) + ")"
	source := parser.ParseExpr(state.Default)
	linked := source != nil && source.Kind == parser.Ident && source.Name == c.Name
	switch {
	case !state.Stored:
		if !linked {
			command := "ADD COLUMN IF NOT EXISTS "
			if state.Back {
				command = "MODIFY COLUMN "
			}
			// MATERIALIZED keeps it out of SELECT * and of inserts by position.
			r.links = append(r.links, command+old+" "+oldType+" MATERIALIZED "+cmp.Or(state.Default, none), "MODIFY COLUMN "+next+" "+kind+" "+old)
		}
		r.copies, r.merge = append(r.copies, next+" = "+next), r.merge || kind == "MATERIALIZED"
		return
	case !linked:
	case cmp.Or(state.OldDefault, none) == none:
		r.defaults = append(r.defaults, "MODIFY COLUMN "+next+" REMOVE "+kind)
	default:
		r.defaults = append(r.defaults, "MODIFY COLUMN "+next+" "+kind+" "+state.OldDefault)
	}
	if state.Spare {
		r.drops = append(r.drops, "DROP COLUMN IF EXISTS "+old)
	} else {
		r.doubts = append(r.doubts, OnlyInOld(c, state))
	}
}

// Renamed returns those that may have a new name.
func Renamed(all []estimator.Misnamed) []estimator.Misnamed {
	return slices.DeleteFunc(slices.Clone(all), func(m estimator.Misnamed) bool { return m.Heirs() == "" })
}

// MisnamedText says what the parts show. It names the first column, which stands for the others.
func MisnamedText(all []estimator.Misnamed) string {
	var hosts []string
	for _, m := range all {
		hosts = distinct.Append(hosts, m.Host)
	}
	return fmt.Sprintf("some parts of %s on %s hold %s and lack %s, as after a killed RENAME COLUMN", all[0].Table, strings.Join(hosts, " and "), all[0].Old, all[0].Heirs())
}

// Unsure is the advice for the columns of which the parts do not tell the new name, or "" if there are none.
func Unsure(all []estimator.Misnamed) string {
	at := slices.IndexFunc(all, func(m estimator.Misnamed) bool { return m.Candidates != "" })
	if at < 0 {
		return ""
	}
	return fmt.Sprintf("The parts do not tell whether %[1]s was dropped or renamed, nor to which name, so no SQL is printed for it. If apply ran that statement, run apply again, which knows. "+
		"Else, if it was renamed, let the new column read the old one: ADD COLUMN %[2]s %[3]s, MODIFY COLUMN NEW_NAME DEFAULT %[2]s. Then store the values with UPDATE NEW_NAME = NEW_NAME WHERE 1.",
		all[at].Old, parser.QuoteName(all[at].Old), all[at].Type)
}

// RepairMisnamed returns the steps after which every part agrees with its table, but for the columns that are [Unsure]. They do no harm on a replica whose peer has run them.
func RepairMisnamed(all []estimator.Misnamed) []Step {
	// The columns of a host go back in one ALTER, since a mutation fails at any that it cannot read.
	var targets []Target
	commands := map[int][]*parser.Command{}
	for _, m := range all {
		at := slices.IndexFunc(targets, func(t Target) bool { return t.Table == m.Table && t.Host == m.Host })
		if at < 0 {
			at, targets = len(targets), append(targets, Target{Table: m.Table, Host: m.Host, Leftovers: Leftovers{OldTypes: map[string]string{}, Renames: map[string]Rename{}}})
		}
		if _, seen := targets[at].OldTypes[m.Old]; seen || m.Candidates != "" {
			continue
		}
		c := &parser.Command{Op: parser.OpDropColumn, Name: m.Old}
		if m.Redefined != "" {
			c.Op, c.Column = parser.OpModifyColumn, &parser.Column{Name: m.Old, Type: parser.ParseType(m.Redefined)}
		} else if m.New != "" {
			c.Op, c.NewName, targets[at].Renames[m.Old] = parser.OpRenameColumn, m.New, Rename{Kind: m.DefaultKind, Default: m.Default}
		}
		targets[at].OldTypes[m.Old], commands[at] = m.Type, append(commands[at], c)
	}
	var mend repair
	for at, t := range targets {
		mend.add(t, commands[at])
	}
	return mend.steps()
}
