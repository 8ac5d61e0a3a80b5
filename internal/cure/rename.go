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
	return slices.DeleteFunc(slices.Clone(all), func(m estimator.Misnamed) bool { return m.New == "" })
}

// MisnamedText says what the parts show. It names the first column, which stands for the others.
func MisnamedText(all []estimator.Misnamed) string {
	var hosts []string
	for _, m := range all {
		hosts = distinct.Append(hosts, m.Host)
	}
	return fmt.Sprintf("some parts of %s on %s hold %s and lack %s, as after a killed RENAME COLUMN", all[0].Table, strings.Join(hosts, " and "), all[0].Old, all[0].New)
}

// RepairMisnamed returns the steps after which every part stores the new column. They do no harm on a replica whose peer has run them.
func RepairMisnamed(all []estimator.Misnamed) []Step {
	var mend repair
	for _, m := range all {
		held := Leftovers{OldTypes: map[string]string{m.Old: m.Type}, Renames: map[string]Rename{m.Old: {Kind: m.DefaultKind, Default: m.Default}}}
		mend.add(Target{Table: m.Table, Host: m.Host, Leftovers: held}, []*parser.Command{{Op: parser.OpRenameColumn, Name: m.Old, NewName: m.New}})
	}
	return mend.steps()
}
