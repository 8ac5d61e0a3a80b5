package cure

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/parser"
)

// An ALTER changes the definition first. If its mutation is given up, some parts hold a column under its old type or name, or one that was dropped.

// ToBeDropped is the comment of a column that a cure has added only to drop it. It shows that the cure is half done.
const ToBeDropped = "ddlgate: drop this column"

// Repair returns the statements that bring such parts in line again. Each target stands for a shard.
func Repair(targets []Target, commands []*parser.Command) []Step {
	var mend repair
	for _, t := range targets {
		if len(t.OldTypes) > 0 {
			mend.add(t, commands)
		}
	}
	return mend.steps()
}

// repair has the steps by their turn. A mutation rewrites a compact part with the columns that the table
// has, and fails at one that it cannot read. So old names come back first, and old types next.
type repair struct{ names, types, copies, onward, defaults, drops []Step }

func (r *repair) steps() []Step {
	return slices.Concat(r.names, r.types, r.copies, r.onward, r.defaults, r.drops)
}

func (r *repair) add(t Target, commands []*parser.Command) {
	r.addConversions(t, commands)
	var names, drops []string
	var renames renameSteps
	for _, c := range commands {
		switch old := t.OldTypes[c.Name]; {
		case c.Op == parser.OpRenameColumn && old != "":
			if state, known := t.Renames[c.Name]; known {
				renames.add(c, old, state)
			}
		case c.Op == parser.OpDropColumn:
			for _, column := range slices.Sorted(maps.Keys(t.OldTypes)) {
				if column == c.Name || strings.HasPrefix(column, c.Name+".") {
					names = append(names, "ADD COLUMN IF NOT EXISTS "+parser.QuoteName(column)+" "+cmp.Or(t.OldTypes[column], "String")+" COMMENT "+parser.QuoteString(ToBeDropped))
					drops = append(drops, "DROP COLUMN IF EXISTS "+parser.QuoteName(column))
				}
			}
		}
	}
	const back = "This gives the table the old column again, so that the values which the parts hold under that name can be reached."
	if renames.links != nil {
		t.alter(&r.names, "%s", slices.Concat(names, renames.links), back+" A part that was not renamed then reads the new column from the old one, so merges and updates lose nothing more.")
	} else {
		t.alter(&r.names, "%s", names, back)
	}
	const afterwards = " It changes no value. Leave the two columns as they are until it has finished on every host. " +
		"Only then may the new one get its own default again, and the old one be dropped."
	if renames.merge {
		r.copies = add(r.copies, t.Host, "OPTIMIZE TABLE "+t.Table.SQL()+" FINAL", "This stores the values under the new name, and rewrites the whole table."+afterwards)
	} else {
		t.alter(&r.copies, "UPDATE %s WHERE 1 SETTINGS mutations_sync = 2", renames.copies,
			"This stores the values under the new name, and rewrites that column. `ddlgate client` needs --allow unbounded-mutation for it."+afterwards)
	}
	t.alter(&r.defaults, "%s", renames.defaults, "Every part now stores the new column. This gives it its own default again.")
	for _, where := range renames.doubts {
		r.defaults = add(r.defaults, t.Host, "SELECT count() FROM "+t.Table.SQL()+" WHERE "+where,
			"Some rows may have a value under the old name that the new one lacks, from a merge or an UPDATE since the kill. "+
				"This counts them on one shard. Copy those that you need, on each shard, and only then drop the old column.")
	}
	t.alter(&r.drops, "%s", slices.Concat(drops, renames.drops), "This removes the old column from the table and from its parts.")
}

func (r *repair) addConversions(t Target, commands []*parser.Command) {
	var types, onward []string
	merge, narrows := false, ""
	for _, c := range commands {
		name := parser.QuoteName(c.Name)
		switch old, held := t.OldTypes[c.Name]; {
		case t.GoesOnward(c):
			onward, merge = append(onward, name+" = "+name), merge || slices.Contains(t.Materialized, c.Name)
		case classify.SetsType(c) && old != "":
			if types = append(types, "MODIFY COLUMN "+name+" "+old); estimator.Convert(c.Column.Type, parser.ParseType(old)).Loss != "" {
				narrows = "This can change values: one that was written since, and that the old type does not hold, is cut or stops the mutation. Save such rows first. "
			}
		case classify.SetsType(c) && (held || len(t.OldTypes) == 0):
			r.types = add(r.types, t.Host, fmt.Sprintf("SELECT DISTINCT type FROM system.parts_columns WHERE active AND %s AND column = %s", tableIs(t.Table), parser.QuoteString(c.Name)),
				"Changes nothing. It shows the column's old type, for the way back: ALTER TABLE "+t.Table.SQL()+" MODIFY COLUMN "+name+" OLD_TYPE. All columns must go back in one ALTER.")
		}
	}
	t.alter(&r.types, "%s", types, narrows+"This gives the column its old type again. It rewrites the parts that were converted or written since, "+
		"which may take as long as the conversion did. It does not restore what the conversion rounded or cut. "+
		"It sets only the type: if that ALTER also changed the DEFAULT, write the old one after the type, or rows that do not store the column get the new one for good. "+
		"Outside a Replicated database, a shard that has finished keeps the new type, which `ddlgate drift` shows.")
	const finishes = "Every row reads right as it is, and going back could cut the values that were written since. This stores the new type in every part."
	if merge {
		r.onward = add(r.onward, t.Host, "OPTIMIZE TABLE "+t.Table.SQL()+" FINAL", finishes+" It rewrites the whole table.")
	} else {
		t.alter(&r.onward, "UPDATE %s WHERE 1 SETTINGS mutations_sync = 2", onward, finishes+" `ddlgate client` needs --allow unbounded-mutation for it.")
	}
}

// alter adds a step for the target's host, unless it has no parts to put into the format.
func (t Target) alter(steps *[]Step, format string, parts []string, consequence string) {
	if parts != nil {
		*steps = add(*steps, t.Host, "ALTER TABLE "+t.Table.SQL()+" "+fmt.Sprintf(format, strings.Join(parts, ", ")), consequence)
	}
}

// GoesOnward reports whether a conversion that some parts lack is better finished than undone: it cannot fail, and the old type may not hold what was written since.
func (l Leftovers) GoesOnward(c *parser.Command) bool {
	if !classify.SetsType(c) || l.OldTypes[c.Name] == "" {
		return false
	}
	old := parser.ParseType(l.OldTypes[c.Name])
	return estimator.Convert(old, c.Column.Type).NeverFails() && estimator.Convert(c.Column.Type, old).Loss != ""
}

// Altered names the columns that commands convert, and those that they rename or drop.
func Altered(commands []*parser.Command) (converted, gone []string) {
	for _, c := range commands {
		if classify.SetsType(c) {
			converted = append(converted, c.Name)
		} else if c.Op == parser.OpRenameColumn || c.Op == parser.OpDropColumn {
			gone = append(gone, c.Name)
		}
	}
	return converted, gone
}
