package rules

import (
	"slices"
	"strings"

	"ddlgate/parser"
	"ddlgate/schema"
)

// This file tells how to read a table that holds several versions of a row.

// withinPartitions has FINAL keep the rows that merges would, but for the marks of deleted ones.
const (
	withinPartitions     = withinPartitionsName + " = 1"
	withinPartitionsName = "do_not_merge_across_partitions_select_final"
)

// versionsMeet reports whether all versions of a row lie in one partition, where a merge can settle them.
func versionsMeet(t *schema.Table) bool {
	return t.KeysKnown && !slices.ContainsFunc(t.PartitionBy.Members(), func(member *parser.Expr) bool {
		varies := func(c *parser.Column) bool { return !isKeyMember(t, c.Name) }
		return !slices.ContainsFunc(t.OrderBy.Members(), member.Equal) && slices.ContainsFunc(t.ColumnsReadBy(member), varies)
	})
}

// marksDeletesApart reports whether the row that marks another as deleted may lie in another partition.
// A FINAL within partitions then drops the mark, and keeps the row.
func marksDeletesApart(t *schema.Table) bool {
	isMark := func(c *parser.Column) bool { return engineRole(t.Engine, c.Name) == deletedRole }
	return (strings.HasSuffix(t.Engine.Name, "CollapsingMergeTree") || slices.ContainsFunc(t.AllColumns(), isMark)) && !versionsMeet(t)
}

// finalSetting is the one under which FINAL reads the rows of a table that count.
func finalSetting(t *schema.Table) string {
	if marksDeletesApart(t) {
		return withinPartitionsName + " = 0"
	}
	return withinPartitions
}

// reading is how a copy reads a table.
type reading struct {
	// setting is that of FINAL. It is empty for a table whose rows do not merge.
	setting string
	// differs tells what the copy lacks.
	differs string
}

// readingOf decides that for all advice. A table that merges is read with FINAL, since a copy keeps neither the order of
// the rows nor, under another key, which of them meet. FINAL stays within partitions, as merges do, unless a version
// that it hides in another partition would then count again. regrouped says that the copy tells versions apart in another way.
func readingOf(t *schema.Table, regrouped bool) reading {
	if !mergesRows(t) {
		return reading{}
	}
	r := reading{finalSetting(t), "; rows are copied as FINAL shows them"}
	if marksDeletesApart(t) || regrouped && picksVersion(t) && !versionsMeet(t) {
		r.setting = withinPartitionsName + " = 0"
		r.differs += ", so of the rows with one sorting key in several partitions, which no merge joins, only one stays"
	}
	return r
}

// tail is what follows the table's name in a query with that WHERE clause.
func (r reading) tail(where string) string {
	if r.setting == "" {
		return where
	}
	return " FINAL" + where + " SETTINGS " + r.setting
}

// picksVersion reports whether one row takes the place of another, where others add up.
func picksVersion(t *schema.Table) bool {
	return replacesRows(t) || engineFamily(t.Engine) == "VersionedCollapsingMergeTree"
}

// regroups reports whether commands may change which rows are versions of one another, or which of them is the newest.
func regroups(t *schema.Table, commands []*parser.Command) bool {
	return slices.ContainsFunc(commands, func(cmd *parser.Command) bool {
		if cmd.Op == parser.OpModifyOrderBy {
			return !refines(cmd.Key, t.OrderBy) || !refines(t.OrderBy, cmd.Key)
		}
		return cmd.Op == parser.OpUpdate || cmd.Op == parser.OpClearColumn || cmd.Op == parser.OpDropColumn
	})
}

// combined reports whether merges make a column's value of several rows, so that its formula no longer gives it.
func combined(t *schema.Table, c *parser.Column) bool {
	return combinesRows(t) && t.Key(c.Name) == ""
}

// nullKeepsText says why the NULLs of a column for which nullKeeps holds must get no value.
const nullKeepsText = "a NULL keeps the value of an older version here, which any value in its place would overwrite"

// nullKeeps reports whether a column stops being Nullable in a table whose merges pass over NULLs.
func nullKeeps(t *schema.Table, next *parser.Column) bool {
	old := t.Column(next.Name)
	if old == nil || old.Type == nil || next.Type == nil {
		return false
	}
	// Plain does not look into the type of an aggregate.
	nullable := func(c *parser.Column) bool { return strings.Contains(c.Type.String(), "Nullable(") }
	return nullable(old) && !nullable(next) && (engineFamily(t.Engine) == "CoalescingMergeTree" || mergesRows(t) && old.Type.Name == "SimpleAggregateFunction")
}

// combinesRows reports whether the row that a merge leaves has values from several.
func combinesRows(t *schema.Table) bool {
	return mergesRows(t) && (!picksVersion(t) || engineFamily(t.Engine) == "CoalescingMergeTree")
}
