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
