package cure

import (
	"cmp"
	"slices"
	"strings"

	"ddlgate/parser"
	"ddlgate/schema"
)

// BringBack is the advice for inserts that a Distributed table cannot send, where it is not known what took their column or table away.
const BringBack = "Bring that name back until they are sent. A column can be EPHEMERAL. If it was renamed, make it the DEFAULT of the new one meanwhile."

// ColumnsBack returns the commands that let a table take the inserts which were written for its earlier columns, and those that undo them.
// The undoing takes two ALTERs. changes are all that were made in between.
func ColumnsBack(before, after *schema.Table, changes []*parser.Command) (back, defaults, drops string) {
	var adds, links, restores, removals []string
	for _, c := range before.AllColumns() {
		if after.Column(c.Name) != nil || c.Type == nil {
			continue
		}
		old, own := parser.QuoteName(c.Name), ""
		if next := after.Column(lastName(c.Name, changes)); next != nil && cmp.Or(next.DefaultKind, "DEFAULT") == "DEFAULT" {
			modify, restore := "MODIFY COLUMN "+parser.QuoteName(next.Name), " REMOVE DEFAULT"
			if next.Default != nil {
				own, restore = " "+next.Default.String(), " DEFAULT "+next.Default.String()
			}
			links, restores = append(links, modify+" DEFAULT "+old), append(restores, modify+restore)
		}
		adds, removals = append(adds, "ADD COLUMN IF NOT EXISTS "+old+" "+c.Type.String()+" EPHEMERAL"+own), append(removals, "DROP COLUMN IF EXISTS "+old)
	}
	return strings.Join(slices.Concat(adds, links), ", "), strings.Join(restores, ", "), strings.Join(removals, ", ")
}

// lastName is empty for a column that is dropped.
func lastName(name string, changes []*parser.Command) string {
	for _, c := range changes {
		if c.Name == name && (c.Op == parser.OpRenameColumn || c.Op == parser.OpDropColumn) {
			name = c.NewName
		}
	}
	return name
}
