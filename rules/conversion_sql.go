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

// castable reports whether the functions below can convert without a throw. Nothing parses JSON, a state or a container that way.
func castable(fromType, toType *parser.Type) bool {
	if lossless(fromType, toType) {
		return true
	}
	from, _ := fromType.Plain()
	to, _ := toType.Plain()
	if parts := estimator.Elements(&parser.Expr{}, from, to); parts != nil {
		return !slices.ContainsFunc(parts, func(part estimator.Element) bool { return !castable(part.From, part.To) })
	}
	return !slices.Contains([]string{"JSON", "Array", "Map", "Tuple", "AggregateFunction"}, to.Name)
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

// validMembers lists the values of the old type, as text, that the enum has.
func validMembers(from, enum *parser.Type) (members []string) {
	if from.IsEnum() {
		kept, _ := estimator.EnumMembers(from, enum)
		for _, member := range kept {
			members = append(members, member.Name)
		}
		return members
	}
	for _, member := range enum.Args {
		if from.IsText() {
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
	from, nullable := fromType.Plain()
	to, staysNullable := toType.Plain()
	quoted := parser.QuoteString(to.String())
	var parts []string
	for _, part := range estimator.Elements(&parser.Expr{Text: value}, from, to) {
		if part.From == nil {
			parts = append(parts, "defaultValueOfTypeName("+parser.QuoteString(part.To.String())+")")
		} else {
			parts = append(parts, safelyConverted(part.Value.Text, part.From, part.To, ""))
		}
	}
	switch {
	case parts != nil && to.Name == "Array":
		return fmt.Sprintf("arrayMap(_element -> %s, %s)", parts[0], value)
	case parts != nil:
		return map[string]string{"Map": "mapFromArrays", "Tuple": "tuple"}[to.Name] + "(" + strings.Join(parts, ", ") + ")"
	case to.IsEnum():
		olds, news := validMembers(from, to), validMembers(&parser.Type{Name: "String"}, to)
		if from.IsEnum() {
			olds, news = survivors(from, to)
		}
		member := fmt.Sprintf("transform(toString(assumeNotNull(%s)), [%s], [%s], %s)", value, strings.Join(olds, ", "), strings.Join(news, ", "), to.Args[0].Name)
		if nullable {
			member = fmt.Sprintf("if(%s IS NULL, NULL, %s)", value, member)
		}
		value, fallback = member, cmp.Or(fallback, to.Args[0].Name)
	case from.IsText() && !lossless(from, to):
		value, nullable = "accurateCastOrNull("+value+", "+quoted+")", true
	}
	if nullable && !staysNullable {
		return "ifNull(" + value + ", " + cmp.Or(fallback, "defaultValueOfTypeName("+quoted+")") + ")"
	}
	return value
}

// unlike gives a type for a message. Of a long enum it leaves out the first members, as far as the other type has them too.
func unlike(t, other *parser.Type) brief {
	const long = 40
	text, beside := t.String(), other.String()
	shared := 0
	for shared < min(len(text), len(beside)) && text[shared] == beside[shared] {
		shared++
	}
	open, last := strings.Index(text, "('"), strings.LastIndex(text[:shared], ", '")
	if len(text) <= long {
		return brief(text)
	}
	if !strings.Contains(text, "Enum") || open < 0 || last < open {
		// Any other type is shown from the element in which the two differ.
		if at := strings.LastIndex(text[:shared], ", "); at > long/2 {
			return brief("…" + text[at:])
		}
		return brief(text)
	}
	return brief(text[:open+1] + "…" + text[last:])
}
