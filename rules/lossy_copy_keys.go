package rules

import (
	"cmp"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/lazy"
	"ddlgate/parser"
)

// This file asks whether the keys of a copy's target tell apart all rows that the source does.

// keepsApart matches the functions that are taken to give unlike values for unlike ones.
var keepsApart = lazy.Regexp(`(?i)^(_?CAST|accurateCast|to(U?Int|Decimal|Float)\d+|to(Fixed)?String|toUUID|toDateTime64|toLowCardinality|toNullable|assumeNotNull|ifNull|coalesce)$`)

var constant = &parser.Expr{Kind: parser.Null}

// stored rewrites an expression on the target's columns as one on the source's, without the conversions that keep values apart.
// A column whose type cuts its values becomes a call.
func (f flow) stored(e *parser.Expr, depth int) *parser.Expr {
	const deepestDefault = 8
	c := f.target.Column(e.Name)
	if e.Kind != parser.Ident || c == nil {
		return withoutConversions(e, func(arg *parser.Expr) *parser.Expr { return f.stored(arg, depth) })
	}
	value := f.values[c.Name]
	switch {
	case f.values == nil:
		value = e // the column is taken to get the one of its name
	case value == nil && c.Default != nil && depth < deepestDefault:
		return f.stored(c.Default, depth+1)
	case value == nil:
		return constant
	}
	value = plainly(value)
	if old := f.source.Column(value.Name); value.Kind == parser.Ident && old != nil && old.Type != nil && c.Type != nil && estimator.Convert(old.Type, c.Type).Rounds() {
		return &parser.Expr{Kind: parser.Call, Name: "round", Args: []*parser.Expr{value}}
	}
	return value
}

func plainly(e *parser.Expr) *parser.Expr { return withoutConversions(e, plainly) }

func withoutConversions(e *parser.Expr, rewrite func(*parser.Expr) *parser.Expr) *parser.Expr {
	if e.Kind == parser.Call && len(e.Args) > 0 && keepsApart().MatchString(e.Name) {
		return rewrite(e.Args[0])
	}
	next := &parser.Expr{Kind: e.Kind, Name: e.Name, Text: e.Text}
	for _, arg := range e.Args {
		next.Args = append(next.Args, rewrite(arg))
	}
	return next
}

// storedKey returns what two rows agree in if the target merges them: its keys, and what the query fixes to one value.
func (f flow) storedKey() (key []*parser.Expr) {
	for _, member := range slices.Concat(f.target.OrderBy.Members(), f.target.PartitionBy.Members()) {
		key = append(key, f.stored(member, 0).Members()...)
	}
	if f.outline != nil {
		for _, e := range conjuncts(f.outline.Where) {
			if e.Is("equals") && len(e.Args) == 2 && fixedBy(nil, e.Args[1]) {
				key = append(key, plainly(e.Args[0]))
			}
		}
	}
	return key
}

// conjuncts returns the conditions that AND joins.
func conjuncts(e *parser.Expr) (all []*parser.Expr) {
	if e == nil {
		return nil
	} else if !e.Is("and") {
		return []*parser.Expr{e}
	}
	for _, arg := range e.Args {
		all = append(all, conjuncts(arg)...)
	}
	return all
}

// readsBeyond reports whether an expression has a value that is none of the source's columns, such as that of a joined table.
func (f flow) readsBeyond(e *parser.Expr) bool {
	return hasNode(e, func(node *parser.Expr) bool {
		return node.Kind == parser.Unknown || node.Is("arrayJoin") || node.Kind == parser.Ident && f.source.ColumnsReadBy(node) == nil
	})
}

// copyJoinsKeys finds what keeps rows apart in a table that merges them, and does not in its copy.
func copyJoinsKeys(p *pass, f flow) (all []Finding) {
	source, target := f.source, f.target
	if !mergesRows(source) || !mergesRows(target) || !source.KeysKnown || !target.KeysKnown {
		return nil
	}
	key := f.storedKey()
	var lacked, refilled []string
	for _, member := range source.OrderBy.Members() {
		if fixedBy(key, plainly(member)) {
			continue
		}
		twins := target.ColumnsReadBy(member)
		switch {
		case slices.ContainsFunc(target.OrderBy.Members(), member.Equal):
			if !slices.ContainsFunc(key, func(e *parser.Expr) bool { return e.Kind == parser.Unknown }) {
				refilled = append(refilled, member.Text)
			}
		// Totals, and a list of distinct values, lose nothing by a column that they do not have. Nor does what a view fills that way.
		case twins != nil, f.values != nil && replacesRows(target) && !combinesRows(target) && !keyHoldsAll(target) && !p.feeds(source, target) && !slices.ContainsFunc(key, f.readsBeyond):
			lacked = append(lacked, member.Text)
		}
	}
	if lacked != nil {
		all = append(all, copyFinding(f, "key", "to keep them apart, add that to the end of the new sorting key",
			"the rows of %s that differ only in %s become one in %s", source.Name, listHosts(lacked), target.Name))
	}
	if refilled != nil {
		all = append(all, copyFinding(f, "refilled", "see that the new values tell all rows apart: count() must equal uniqExact() of the new key",
			"the key column %s gets other values than it has in %s, so rows that were apart may become one in %s", listHosts(refilled), source.Name, target.Name))
	}
	return all
}

// overwritesOwnRows finds a copy within one table that gives its rows other keys, which rows of the table may have already.
func overwritesOwnRows(f flow) Finding {
	t := f.target
	if f.view || f.values == nil || f.source.ID != t.ID || !replacesRows(t) || !t.KeysKnown || keyHoldsAll(t) {
		return Finding{}
	}
	where := conjuncts(f.outline.Where)
	var refilled []string
	for _, c := range t.ColumnsReadBy(t.OrderBy) {
		name := &parser.Expr{Kind: parser.Ident, Name: c.Name}
		value := f.stored(name, 0)
		restated := func(e *parser.Expr) bool {
			return e.Is("equals") && len(e.Args) == 2 && e.Args[0].Equal(name) && plainly(e.Args[1]).Equal(value)
		}
		fresh := func(e *parser.Expr) bool { return e.Kind == parser.Call && strings.HasPrefix(e.Name, "generate") }
		// Totals over all rows take in those that they replace.
		whole := f.groups() && !f.outline.Where.Reads(c.Name)
		if f.values[c.Name] != nil && !value.Equal(name) && !f.readsBeyond(value) && !hasNode(value, fresh) && !whole && !slices.ContainsFunc(where, restated) {
			refilled = append(refilled, c.Name)
		}
	}
	if refilled == nil {
		return Finding{}
	}
	return copyFinding(f, "overwrites", "see that no row has one of the new keys, and that no two get the same; or make one row of all that share a key, with GROUP BY",
		"this gives the key column %s other values, so it replaces the rows of %s that have those already", listHosts(refilled), t.Name)
}

// splitsIntoOneKey finds rows that a copy or a view is sure to give one key: the elements of an array, or all values of a key column that it leaves out.
func splitsIntoOneKey(f flow) Finding {
	t := f.target
	if f.values == nil || !replacesRows(t) || !t.KeysKnown || !f.source.ColumnsKnown || f.groups() {
		return Finding{}
	}
	splits := f.outline.Has("ARRAY JOIN") || slices.ContainsFunc(f.outline.Outputs, func(out parser.Output) bool {
		return hasNode(out.Expr, func(node *parser.Expr) bool { return node.Is("arrayJoin") })
	})
	if splits && f.outline.Where == nil && !slices.ContainsFunc(f.storedKey(), f.readsBeyond) {
		return copyFinding(f, "elements", "add the element, or its place in the array, to the end of the sorting key",
			"the rows that this makes of one array have one key in %s, so only one of them stays", t.Name)
	}
	var unfilled []string
	for _, c := range t.ColumnsReadBy(t.OrderBy) {
		if f.values[c.Name] == nil && c.Default == nil && f.source.Column(c.Name) != nil && (f.view || !mergesRows(f.source)) {
			unfilled = append(unfilled, c.Name)
		}
	}
	if unfilled == nil {
		return Finding{}
	}
	return copyFinding(f, "unfilled", "select that too", "this gives no %s for the sorting key of %s, so rows that differ only in that become one", listHosts(unfilled), t.Name)
}

// lostRoles names the version, the sign and the mark of a deleted row, where the target does not get them as they are.
func lostRoles(f flow) (lost []string) {
	if !picksVersion(f.source) || f.values == nil {
		return nil
	}
	for _, name := range engineColumns(f.target) {
		if value := f.stored(&parser.Expr{Kind: parser.Ident, Name: name}, 0); (value.Kind != parser.Ident || value.Name != name) && !f.readsBeyond(value) {
			lost = append(lost, cmp.Or(engineRole(f.target.Engine, name), "the column")+" "+name)
		}
	}
	return lost
}
