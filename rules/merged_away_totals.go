package rules

import (
	"fmt"
	"slices"
	"strings"

	"ddlgate/internal/flat"
	"ddlgate/internal/lazy"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file compares how the totals of two inserts must be combined with how the target's merges do it.

// The ways to combine two results, beside "sum", "min" and "max".
const (
	// anyPiece stands for a value of which either will do, or nearly.
	anyPiece = "any"
	// statePieces are merged by their own function, and listPieces by a SimpleAggregateFunction such as sumMap.
	statePieces, listPieces = "state", "list"
	// noPieces cannot be combined, as two averages cannot.
	noPieces = "none"
)

var (
	simpleTotal = lazy.Regexp(`(?i)^(count|sum|min|max)(?:WithOverflow|Kahan)?(?:If|Array|OrNull|OrDefault|Merge|SimpleState)*$`)
	oneValue    = lazy.Regexp(`(?i)^(?:any|argMin|argMax|first_?value|last_?value)`)
	listTotal   = lazy.Regexp(`^(?:(?:sum|min|max)Map|group(?:Uniq)?Array|groupBit(?:Or|And|Xor))`)
)

// piecesBy says how the results of an expression for two sets of rows give that for both. It is empty without an aggregate.
func piecesBy(e *parser.Expr) string {
	e = unwrapped(e)
	switch flat.Aggregate(e) {
	case nil:
		return ""
	case e:
		return aggregatePieces(e)
	}
	var kinds []string
	for _, arg := range e.Args {
		kinds = append(kinds, piecesBy(arg))
	}
	totals := slices.DeleteFunc(slices.Clone(kinds), func(kind string) bool { return kind == "" })
	all := func(kind string) bool {
		return !slices.ContainsFunc(totals, func(other string) bool { return other != kind })
	}
	switch {
	case all("sum") && (e.Is("plus", "minus", "negate") && len(totals) == len(kinds) || len(totals) == 1 && (e.Is("multiply") || e.Is("divide") && kinds[0] != "")):
		return "sum"
	case all(anyPiece), len(totals) == 1 && totals[0] != "sum" && !e.Is("length"), e.Is("greatest") && all("max"), e.Is("least") && all("min"):
		return totals[0]
	}
	return noPieces
}

func aggregatePieces(e *parser.Expr) string {
	match := simpleTotal().FindStringSubmatch(e.Name)
	switch {
	case oneValue().MatchString(e.Name):
		return anyPiece
	case strings.Contains(strings.ReplaceAll(e.Name, "SimpleState", ""), "State"):
		return statePieces
	case listTotal().MatchString(e.Name):
		return listPieces
	case match == nil:
		return noPieces
	}
	if kind := strings.ToLower(match[1]); kind != "count" && kind != "sum" {
		return kind
	} else if strings.Contains(strings.ToUpper(e.Text), "DISTINCT") {
		return noPieces
	}
	return "sum"
}

// lostTotal judges what a query that groups gives for one column.
func lostTotal(f flow, c *parser.Column) (message, advice string) {
	const useState = "make it an AggregateFunction column, and write it with the function's -State form"
	t, value := f.target, f.values[c.Name]
	if value == nil || c.Type == nil || t.Key(c.Name) != "" {
		return "", ""
	}
	family, given, by := engineFamily(t.Engine), piecesBy(value), totalledBy(t, c)
	plain, _ := c.Type.Plain()
	// Only a view gives several rows for one key. A backfill's sums may be the first of several.
	inPieces := given == "sum" || f.view && given != "" && given != anyPiece
	const each = "the view works out %.60s for each insert by itself"
	total := unwrapped(value).Text
	switch {
	case !inPieces && (by != "sum" || !f.view || given == ""):
	case family == "SummingMergeTree" && by == "" && (given == "min" || given == "max"):
		advice = fmt.Sprintf("make it a SimpleAggregateFunction(%s, %s)", given, c.Type)
		if len(engineColumns(t)) > 0 {
			advice += ", in a table whose engine lists no columns"
		}
		return fmt.Sprintf("%s does not combine %s, so a merge keeps any one of its values for each key", t.Name, c.Name), advice
	case family == "SummingMergeTree" && by == "":
		return fmt.Sprintf("%s does not sum %s, so a merge keeps only one of its totals for each key", t.Name, c.Name),
			"use a table whose engine combines it: a SummingMergeTree that lists no columns sums all numbers, and merges each AggregateFunction"
	case family == "AggregatingMergeTree" && (by == "" || given == "sum" && by != "sum"):
		return fmt.Sprintf("%s does not add up %s, so a merge keeps only one of its totals for each key", t.Name, c.Name),
			"make it a SimpleAggregateFunction, or an AggregateFunction that the function's -State form fills"
	// The last insert is taken to hold the maximum.
	case family == "ReplacingMergeTree" && f.view && given != "max" && !f.looksBack():
		return fmt.Sprintf("the view works out %s for each insert by itself, and %s keeps only one of those results for each key", c.Name, t.Name),
			"write to a SummingMergeTree or an AggregatingMergeTree"
	case given == "sum" && slices.Contains([]string{"UInt8", "Int8", "UInt16", "Int16"}, plain.Name), addsUpItsOwnWidth(f, value, plain):
		return fmt.Sprintf("%.60s wraps around where it does not fit %s, which is a %s", brief(total), c.Name, plain.Name), "give the column a type of 64 bits"
	case !f.view || given == by || given == statePieces || given == listPieces && classOf(plain) != numberClass && !strings.HasPrefix(by, "any") || c.Type.Name == "AggregateFunction":
	case by == "sum":
		return fmt.Sprintf(each+", and %s adds those up in %s", brief(total), t.Name, c.Name), useState
	case by == "min", by == "max", strings.HasPrefix(by, "any") && (given != "max" || by == "any"):
		return fmt.Sprintf(each+", and %s combines those in %s with %s", brief(total), t.Name, c.Name, by), useState
	case family == "MergeTree" && given == noPieces:
		return fmt.Sprintf(each+", and no query of %s can make the whole %s of those rows", brief(total), t.Name, c.Name), useState
	}
	return "", ""
}

// addsUpItsOwnWidth reports whether a column of 32 bits gets the sum of a column that needs as many for one value.
func addsUpItsOwnWidth(f flow, total *parser.Expr, kept *parser.Type) bool {
	if total = unwrapped(total); !total.Is("sum", "sumIf", "SUM") || !strings.HasSuffix(kept.Name, "Int32") {
		return false
	}
	if each, _ := f.leastType(total); each != nil && each.Name != "Bool" {
		return strings.HasSuffix(each.Name, "Int32") // lossy-copy reports a wider one
	}
	return len(total.Args) > 0 && f.hasWideTerm(total.Args[0])
}

// hasWideTerm reports whether an expression may be as large as a column of 32 bits or more. A condition does not count.
func (f flow) hasWideTerm(e *parser.Expr) bool {
	switch {
	case e.Kind == parser.Ident:
		t, _ := f.leastType(e)
		return t != nil && strings.Contains(t.Name, "Int") && !strings.HasSuffix(t.Name, "Int8") && !strings.HasSuffix(t.Name, "Int16")
	case e.Is("if", "multiIf"):
		for i, arg := range e.Args {
			if (i%2 == 1 || i == len(e.Args)-1) && f.hasWideTerm(arg) {
				return true
			}
		}
		return false
	}
	keepsSize := e.Is("plus", "minus", "multiply", "negate", "abs", "round", "ifNull", "coalesce", "assumeNotNull", "greatest", "CAST") || e.Kind == parser.Call && makesNumber().MatchString(e.Name)
	return keepsSize && slices.ContainsFunc(e.Args, f.hasWideTerm)
}

// looksBack reports whether a view may work its totals out of earlier rows too, as it joins a query, a plain view or its target.
func (f flow) looksBack() bool {
	joins := f.outline.Joins
	return f.outline.Has("JOIN") && (len(f.query.Sources) != len(joins)+1 || slices.ContainsFunc(joins, func(j parser.Join) bool {
		t := orUnknown(f.outline.Joined(j))
		return t.Kind == schema.View || t.ID == f.target.ID
	}))
}

// keepsLeast reports whether merges keep the least of a column's plain values, so that a default of 0 stays for good.
func keepsLeast(t *schema.Table, c *parser.Column) bool {
	return c != nil && c.Default == nil && totalledBy(t, c) == "min" && c.Type.Name == "SimpleAggregateFunction" && !strings.Contains(c.Type.String(), "Nullable")
}

const useNullable = "make its values Nullable, or give it a DEFAULT that is greater than any"

// unfilledMinimum finds rows that bring a default to a minimum.
func unfilledMinimum(f flow) (message, advice string) {
	var names []string
	for _, c := range f.target.AllColumns() {
		if f.values[c.Name] == nil && keepsLeast(f.target, c) {
			names = append(names, c.Name)
		}
	}
	if names == nil {
		return "", ""
	}
	return fmt.Sprintf("these rows have the default in %s, which becomes the minimum of their keys in %s", listHosts(names), f.target.Name), useNullable
}
