package rules

import (
	"slices"
	"strings"

	"ddlgate/internal/names"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file tells what a table's merges do with each of its columns.

// engineColumns returns the columns that the engine's arguments name, in their order.
func engineColumns(t *schema.Table) (names []string) {
	for _, arg := range t.Engine.Args {
		for _, member := range arg.Members() {
			if member.Kind == parser.Ident {
				names = append(names, member.Name)
			}
		}
	}
	return names
}

// summed reports whether a SummingMergeTree adds up the column as a plain number.
func summed(t *schema.Table, c *parser.Column) bool {
	if engineFamily(t.Engine) != "SummingMergeTree" || c == nil || c.Type == nil || !c.Stored() || t.Key(c.Name) != "" {
		return false
	}
	listed := engineColumns(t)
	return classOf(c.Type) == numberClass && (listed == nil || slices.Contains(listed, c.Name))
}

// totalled reports whether a merge works the column's value out of those of all rows with one key. Of any other, it keeps one.
func totalled(t *schema.Table, c *parser.Column) bool {
	family, listed := engineFamily(t.Engine), engineColumns(t)
	if family != "SummingMergeTree" && family != "AggregatingMergeTree" || c.Type == nil {
		return false
	}
	// A Nested column whose name ends in Map is summed by its keys.
	nested, _, _ := strings.Cut(c.Name, ".")
	return summed(t, c) || family == "SummingMergeTree" && nested != c.Name && strings.HasSuffix(nested, "Map") ||
		strings.Contains(c.Type.String(), "AggregateFunction(") && (listed == nil || slices.Contains(listed, c.Name))
}

// totalledBy names the function with which merges work out a column, or is empty.
func totalledBy(t *schema.Table, c *parser.Column) string {
	switch {
	case !totalled(t, c):
		return ""
	case strings.HasSuffix(c.Type.Name, "AggregateFunction") && len(c.Type.Args) > 0:
		return strings.TrimSuffix(names.Shipped(names.Function).Spelling(c.Type.Args[0].Name), "WithOverflow")
	}
	return "sum"
}

// mergesAlike reports whether two tables do the same with rows of one key. The keys themselves are not compared.
func mergesAlike(a, b *schema.Table) bool {
	switch family := engineFamily(a.Engine); {
	case !mergesRows(a) || !mergesRows(b):
		return mergesRows(a) == mergesRows(b)
	case family != engineFamily(b.Engine):
		return false
	case family != "SummingMergeTree":
		return slices.Equal(engineColumns(a), engineColumns(b))
	}
	return !slices.ContainsFunc(a.AllColumns(), func(c *parser.Column) bool {
		twin := b.Column(c.Name)
		return twin != nil && a.Key(c.Name) == "" && totalled(a, c) != totalled(b, twin)
	})
}

// fixedBy reports whether rows that are equal in the given expressions are equal in e.
func fixedBy(given []*parser.Expr, e *parser.Expr) bool {
	return slices.ContainsFunc(given, e.Equal) || e.Kind != parser.Ident && e.Kind != parser.Unknown &&
		!slices.ContainsFunc(e.Args, func(arg *parser.Expr) bool { return !fixedBy(given, arg) })
}

// dropsRows says which rows the table's engine takes away altogether, or is empty.
func dropsRows(t *schema.Table) string {
	switch family, columns := engineFamily(t.Engine), engineColumns(t); {
	case family == "SummingMergeTree":
		return "whose summed columns are all 0"
	case family == "ReplacingMergeTree" && len(columns) > 1:
		return "that " + columns[1] + " marks as deleted"
	case strings.HasSuffix(family, "CollapsingMergeTree") && len(columns) > 0:
		return "that " + columns[0] + " cancels"
	}
	return ""
}
