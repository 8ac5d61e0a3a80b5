package estimator

import (
	"slices"
	"strings"

	"ddlgate/internal/classify"
	"ddlgate/parser"
	"ddlgate/schema"
)

// Bounds is what a predicate says about the parts that it can match.
type Bounds struct {
	// Known is false where the table's keys, or the predicate itself, are unknown.
	Known bool
	// All says that the predicate is always true.
	All bool
	// Partition and PrimaryKey say that every OR branch limits that key, or its first column.
	Partition, PrimaryKey bool
	// WholePartitions says that in any partition either every row matches or none does.
	WholePartitions bool
	// Partitions names the matching ones, where the predicate does, as they follow the word PARTITION.
	Partitions []string
}

// Analyze says what a predicate bounds in a table.
func Analyze(where *parser.Expr, t *schema.Table) Bounds {
	where = withoutTruisms(unqualified(where, t), t)
	if value, ok := truth(where); ok {
		// What is never true matches no part at all.
		return Bounds{Known: true, All: value, Partition: !value, PrimaryKey: !value}
	}
	b := Bounds{Known: t.KeysKnown && !hasUnknownCondition(where)}
	partitionKey := append(slices.Clone(t.PartitionBy.Members()), virtualKeys...)
	b.Partition = slices.ContainsFunc(partitionKey, func(key *parser.Expr) bool { return bounds(where, []*parser.Expr{key}, false) }) ||
		bounds(where, partitionKey, false)
	if key := t.PrimaryKey.Members(); len(key) > 0 {
		b.PrimaryKey = bounds(where, key[:1], false)
	}
	if len(t.PartitionBy.Members()) > 0 || !t.KeysKnown {
		b.WholePartitions = classify.Unsteady(where, t) == nil && uniform(where, t)
	}
	if b.WholePartitions {
		b.Partitions = namedPartitions(where, t.PartitionBy)
	}
	return b
}

// unqualified takes the table's own name off the columns: t.id is id.
func unqualified(e *parser.Expr, t *schema.Table) *parser.Expr {
	if e.Kind == parser.Ident {
		before, column, found := strings.Cut("."+e.Name, "."+t.Name.Table+".")
		if !found || t.Column(e.Name) != nil || t.Column(t.Name.Table) != nil || before != "" && t.Column(before[1:]) != nil {
			return e
		}
		return &parser.Expr{Kind: parser.Ident, Name: column, Text: e.Text, Span: e.Span}
	}
	return mapArgs(e, func(arg *parser.Expr) *parser.Expr { return unqualified(arg, t) })
}

// withoutTruisms puts 1 for id >= 0, which people write to mean every row, where id is unsigned.
func withoutTruisms(e *parser.Expr, t *schema.Table) *parser.Expr {
	if e.Is("greaterOrEquals") && len(e.Args) == 2 && e.Args[0].Kind == parser.Ident {
		column := t.Column(e.Args[0].Name)
		if n, ok := number(e.Args[1]); ok && n == 0 && column != nil && column.Type != nil && strings.HasPrefix(column.Type.Name, "UInt") {
			return integer("1")
		}
	}
	if !e.Is("and", "or") {
		return e
	}
	return mapArgs(e, func(arg *parser.Expr) *parser.Expr { return withoutTruisms(arg, t) })
}

var (
	partitionID = &parser.Expr{Kind: parser.Ident, Name: "_partition_id"}
	virtualKeys = []*parser.Expr{partitionID, {Kind: parser.Ident, Name: "_partition_value"}, {Kind: parser.Ident, Name: "_part"}}
)

// truth evaluates the predicates that people write to mean every row, or none.
func truth(e *parser.Expr) (value, ok bool) {
	switch {
	case e.Kind == parser.Number:
		n, ok := number(e)
		return n != 0, ok
	case e.Is("not") && len(e.Args) == 1:
		value, ok = truth(e.Args[0])
		return !value, ok
	case e.Is("and", "or"):
		decisive, known := e.Is("or"), true
		for _, arg := range e.Args {
			value, ok = truth(arg)
			if ok && value == decisive {
				return decisive, true
			}
			known = known && ok
		}
		return !decisive, known
	case e.Is("equals", "notEquals") && len(e.Args) == 2:
		a, b := e.Args[0], e.Args[1]
		x, okX := number(a)
		y, okY := number(b)
		if okX && okY {
			return (x == y) == e.Is("equals"), true
		}
		return (a.Name == b.Name) == e.Is("equals"), a.Kind == parser.String && b.Kind == parser.String
	}
	return false, false
}

func hasUnknownCondition(e *parser.Expr) bool {
	return e.Kind == parser.Unknown || e.Is("and", "or", "not") && slices.ContainsFunc(e.Args, hasUnknownCondition)
}

// opposites gives the comparison that NOT turns another into, where that one can limit a key.
var opposites = map[string]string{
	"notEquals": "equals", "notIn": "in", "globalNotIn": "in", "notLike": "like", "notBetween": "between",
	"less": "greaterOrEquals", "lessOrEquals": "greater", "greater": "lessOrEquals", "greaterOrEquals": "less",
}

// bounds reports whether every OR branch of e limits one of the keys.
func bounds(e *parser.Expr, keys []*parser.Expr, negated bool) bool {
	if value, ok := truth(e); ok {
		// A branch that is never true needs no limit, but under NOT the server does not see that.
		return !value && !negated
	}
	switch {
	case e.Kind != parser.Call:
		return false
	case e.Is("not") && len(e.Args) == 1:
		return bounds(e.Args[0], keys, !negated)
	case e.Is("and", "or"):
		// One limit is enough in a conjunction; a disjunction needs one in every branch.
		enough := e.Is("and") != negated
		return slices.ContainsFunc(e.Args, func(arg *parser.Expr) bool { return bounds(arg, keys, negated) == enough }) == enough
	}
	comparison := e.Name
	if negated {
		comparison = opposites[comparison]
	}
	subject, exact := limited(comparison, e.Args)
	return subject != nil && slices.ContainsFunc(keys, func(key *parser.Expr) bool { return limitsKey(subject, key, exact) })
}

// limited returns what a comparison holds to constants, and whether it holds it to single values.
func limited(comparison string, args []*parser.Expr) (subject *parser.Expr, exact bool) {
	if len(args) < 2 {
		return nil, false
	}
	subject, limits := args[0], args[1:]
	switch comparison {
	case "equals", "less", "lessOrEquals", "greater", "greaterOrEquals":
		if constant(subject) {
			subject, limits = args[1], args[:1]
		}
	case "in", "globalIn", "between":
	case "like", "startsWith":
		if pattern := limits[0]; pattern.Kind != parser.String || pattern.Name == "" ||
			comparison == "like" && strings.ContainsAny(pattern.Name[:1], "%_") || subject.Kind != parser.Ident {
			return nil, false
		}
	default:
		return nil, false
	}
	if slices.ContainsFunc(limits, func(limit *parser.Expr) bool { return !constant(limit) }) {
		return nil, false
	}
	return subject, comparison == "equals" || comparison == "in" || comparison == "globalIn"
}

func limitsKey(subject, key *parser.Expr, exact bool) bool {
	if subject.Is("tuple") {
		members := subject.Args
		if !exact {
			// Tuples are ordered by their first member.
			members = members[:min(len(members), 1)]
		}
		return slices.ContainsFunc(members, func(member *parser.Expr) bool { return limitsKey(member, key, exact) })
	}
	if exact && !constant(key) && determines([]*parser.Expr{subject}, key) {
		return true
	}
	for s := subject; s != nil; s = orderedArgument(s) {
		for k := key; k != nil; k = orderedArgument(k) {
			if s.Equal(k) && !constant(k) {
				return true
			}
		}
	}
	return false
}

// determines reports whether e reads columns only through the given expressions.
func determines(given []*parser.Expr, e *parser.Expr) bool {
	if slices.ContainsFunc(given, e.Equal) {
		return true
	}
	return e.Kind != parser.Ident && e.Kind != parser.Subquery &&
		!slices.ContainsFunc(e.Args, func(arg *parser.Expr) bool { return !determines(given, arg) })
}

// constant reports whether e has one value for all rows. now() has; rand() has not.
func constant(e *parser.Expr) bool {
	for node := range e.Nodes() {
		if node.Kind == parser.Ident || node.Kind == parser.Subquery || node.Kind == parser.Call && classify.VariesByRow(node.Name) {
			return false
		}
	}
	return true
}

// orderedArgument returns x where e is f(x) and f keeps order, or nil.
func orderedArgument(e *parser.Expr) *parser.Expr {
	if e.Kind != parser.Call || len(e.Args) == 0 {
		return nil
	}
	at := 0
	switch name := strings.ToLower(e.Name); {
	case name == "date_trunc" || name == "datetrunc", name == "extract" && e.Args[0].Kind == parser.String && strings.EqualFold(e.Args[0].Name, "year"):
		at = 1
	case name == "plus" || name == "multiply":
		if constant(e.Args[0]) {
			at = 1
		}
	case name == "cast":
		if len(e.Args) != 2 || strings.Contains(e.Args[1].Name, "String") {
			return nil
		}
	case !keepsOrder(name):
		return nil
	}
	for i, arg := range e.Args {
		if i != at && !constant(arg) {
			return nil
		}
	}
	if at >= len(e.Args) {
		return nil
	}
	return e.Args[at]
}
