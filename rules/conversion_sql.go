package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/parser"
)

// This file writes the expressions of the advice on a change of type. No stored value may make one throw.

func lossless(from, to *parser.Type) bool { return estimator.Convert(from, to).Loss == "" }

func bareType(t *parser.Type) (bare *parser.Type, nullable bool) {
	for len(t.Args) == 1 && (t.Name == "Nullable" || t.Name == "LowCardinality") {
		t, nullable = t.Args[0], nullable || t.Name == "Nullable"
	}
	return t, nullable
}

func isEnum(t *parser.Type) bool { return strings.HasPrefix(t.Name, "Enum") && len(t.Args) > 0 }

func isText(t *parser.Type) bool { return t.Name == "String" || t.Name == "FixedString" }

// castable reports whether the functions below can convert without a throw. Nothing parses JSON or a container that way.
func castable(fromType, toType *parser.Type) bool {
	if lossless(fromType, toType) {
		return true
	}
	from, _ := bareType(fromType)
	to, _ := bareType(toType)
	if parts := elements("", from, to); parts != nil {
		return !slices.ContainsFunc(parts, func(part element) bool { return !castable(part.from, part.to) })
	}
	return !slices.Contains([]string{"JSON", "Array", "Map", "Tuple"}, to.Name)
}

// element is one part of an array, a map or a tuple, with its two types. A tuple's new element has no value.
type element struct {
	value    string
	from, to *parser.Type
}

// elements takes a value apart, where both types are containers of one kind.
func elements(value string, from, to *parser.Type) (parts []element) {
	unnamed := func(t *parser.Type) *parser.Type { return &parser.Type{Name: t.Name, Args: t.Args} }
	array := func(t *parser.Type) *parser.Type { return &parser.Type{Name: "Array", Args: []*parser.Type{t}} }
	switch {
	case from.Name != to.Name:
	case from.Name == "Array" && len(from.Args) == 1 && len(to.Args) == 1:
		return []element{{"_x", from.Args[0], to.Args[0]}}
	case from.Name == "Map" && len(from.Args) == 2 && len(to.Args) == 2:
		return []element{{"mapKeys(" + value + ")", array(from.Args[0]), array(to.Args[0])}, {"mapValues(" + value + ")", array(from.Args[1]), array(to.Args[1])}}
	case from.Name == "Tuple":
		for i, next := range to.Args {
			// Named tuples are converted by name.
			if at := slices.IndexFunc(from.Args, func(t *parser.Type) bool { return t.Label == next.Label }); next.Label != "" && at >= 0 {
				i = at
			}
			part := element{to: unnamed(next)}
			if i < len(from.Args) {
				part.value, part.from = fmt.Sprintf("tupleElement(%s, %d)", value, i+1), unnamed(from.Args[i])
			}
			parts = append(parts, part)
		}
	}
	return parts
}

// survivors pairs the old members with the new: by name, or else by number.
func survivors(from, to *parser.Type) (olds, news []string) {
	byName, byNumber := map[string]string{}, map[string]string{}
	for _, member := range to.Args {
		byName[member.Name], byNumber[member.Label] = member.Name, member.Name
	}
	for _, member := range from.Args {
		if next := cmp.Or(byName[member.Name], byNumber[member.Label]); next != "" {
			olds, news = append(olds, member.Name), append(news, next)
		}
	}
	return olds, news
}

// lostValues is a predicate for the rows whose value fails to convert, or changes.
func lostValues(value string, fromType, toType *parser.Type) string {
	from, nullable := bareType(fromType)
	to, staysNullable := bareType(toType)
	var tests []string
	if nullable && !staysNullable {
		tests = append(tests, value+" IS NULL")
	}
	if !lossless(from, to) && nullable {
		tests = append(tests, fmt.Sprintf("%s IS NOT NULL AND (%s)", value, misfits("assumeNotNull("+value+")", from, to)))
	} else if !lossless(from, to) {
		tests = append(tests, misfits(value, from, to))
	}
	return strings.Join(tests, " OR ")
}

// misfits is [lostValues] for types without NULL.
func misfits(value string, from, to *parser.Type) string {
	var tests []string
	for _, part := range elements(value, from, to) {
		if !lossless(part.from, part.to) {
			tests = append(tests, lostValues(part.value, part.from, part.to))
		}
	}
	switch {
	case from.Name == "Tuple" && len(to.Args) < len(from.Args):
		return "1"
	case tests != nil && from.Name == "Array":
		return fmt.Sprintf("arrayExists(_x -> %s, %s)", tests[0], value)
	case tests != nil:
		return strings.Join(tests, " OR ")
	case isEnum(to):
		return fmt.Sprintf("toString(%s) NOT IN (%s)", value, cmp.Or(strings.Join(validMembers(from, to), ", "), "NULL"))
	case isText(from):
		return fmt.Sprintf("accurateCastOrNull(%s, %s) IS NULL", value, parser.QuoteString(to.String()))
	}
	return fmt.Sprintf("CAST(%s AS %s) != %[1]s", value, to)
}

// validMembers lists the values of the old type, as text, that the enum has.
func validMembers(from, enum *parser.Type) (members []string) {
	if isEnum(from) {
		kept, _ := estimator.EnumMembers(from, enum)
		for _, member := range kept {
			members = append(members, member.Name)
		}
		return members
	}
	for _, member := range enum.Args {
		if isText(from) {
			members = append(members, member.Name)
		} else {
			members = append(members, parser.QuoteString(member.Label))
		}
	}
	return members
}

// safelyConverted is a default for a new column. One that could fail would fail inserts too.
// What does not convert becomes the fallback, or without one the type's default.
func safelyConverted(value string, fromType, toType *parser.Type, fallback string) string {
	if lossless(fromType, toType) {
		return value
	}
	from, nullable := bareType(fromType)
	to, staysNullable := bareType(toType)
	quoted := parser.QuoteString(to.String())
	var parts []string
	for _, part := range elements(value, from, to) {
		if part.from == nil {
			parts = append(parts, "defaultValueOfTypeName("+parser.QuoteString(part.to.String())+")")
		} else {
			parts = append(parts, safelyConverted(part.value, part.from, part.to, ""))
		}
	}
	switch {
	case parts != nil && to.Name == "Array":
		return fmt.Sprintf("arrayMap(_x -> %s, %s)", parts[0], value)
	case parts != nil:
		return map[string]string{"Map": "mapFromArrays", "Tuple": "tuple"}[to.Name] + "(" + strings.Join(parts, ", ") + ")"
	case isEnum(to):
		olds, news := validMembers(from, to), validMembers(&parser.Type{Name: "String"}, to)
		if isEnum(from) {
			olds, news = survivors(from, to)
		}
		member := fmt.Sprintf("transform(toString(assumeNotNull(%s)), [%s], [%s], %s)", value, strings.Join(olds, ", "), strings.Join(news, ", "), to.Args[0].Name)
		if nullable {
			member = fmt.Sprintf("if(%s IS NULL, NULL, %s)", value, member)
		}
		value, fallback = member, cmp.Or(fallback, to.Args[0].Name)
	case isText(from) && !lossless(from, to):
		value, nullable = "accurateCastOrNull("+value+", "+quoted+")", true
	}
	if nullable && !staysNullable {
		return "ifNull(" + value + ", " + cmp.Or(fallback, "defaultValueOfTypeName("+quoted+")") + ")"
	}
	return value
}
