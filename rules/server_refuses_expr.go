package rules

import (
	"fmt"
	"slices"
	"strings"

	"ddlgate/internal/plain"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file checks expressions: the columns that they read, and the plainest clashes of types.

// scope is the table that an expression reads, before and after its statement.
type scope [2]*schema.Table

// bareCalls are functions that need no brackets.
var bareCalls = strings.Fields("current_user current_database current_schema current_time localtime localtimestamp session_user utc_timestamp")

// has reports whether a name may be a column, a subcolumn, a virtual column, or one with its table's name before it.
func (s scope) has(name string) bool {
	if s[1].Column(name) != nil || strings.HasPrefix(name, "_") || hasPlaceholder(name) || slices.Contains(bareCalls, strings.ToLower(name)) {
		return true
	}
	// The first part of a compound name may be an alias of the table, which is not followed.
	return strings.Contains(name, ".") || hasColumn(s[0], name) || hasColumn(s[1], name)
}

// shown is an expression for a message: on one line, and without the brackets in which a part of a query is parsed.
func shown(e *parser.Expr) string {
	text, wrapped := strings.CutSuffix(e.Text, "\n)")
	if wrapped {
		text = text[1:]
	}
	return plain.Shorten(strings.Join(strings.Fields(text), " "), 80)
}

// aliases reports whether an expression may give names of its own to its parts.
func aliases(e *parser.Expr) bool {
	for token := range parser.Tokens(e.Text) {
		if token.Is("AS") {
			return true
		}
	}
	return false
}

func (r *review) checkExpr(span parser.Span, e *parser.Expr, s scope) {
	r.checkExprWith(span, e, s, nil)
}

// checkExprWith also takes the bound names, of aliases and of a lambda's parameters.
func (r *review) checkExprWith(span parser.Span, e *parser.Expr, s scope, bound []string) {
	if e == nil {
		return
	}
	if name := unknownName(e, s, bound); name != "" && !aliases(e) {
		r.noColumn(span, codeUnknownIdentifier, s[1], name)
	}
	if bound == nil {
		r.checkArguments(span, e, s)
	}
}

// unknownName returns the first name in e that stands for nothing, or "".
func unknownName(e *parser.Expr, s scope, bound []string) string {
	args := e.Args
	switch {
	case e.Kind == parser.Ident && !slices.Contains(bound, e.Name) && !s.has(e.Name):
		return e.Name
	case e.Kind != parser.Call || len(args) == 0:
		return ""
	case e.Is("lambda"):
		for _, parameter := range args[0].Members() {
			bound = append(slices.Clip(bound), parameter.Name)
		}
	case e.Is("in", "notIn", "globalIn", "globalNotIn") && args[len(args)-1].Kind == parser.Ident:
		args = args[:len(args)-1] // a table
	case args[0].Kind == parser.Ident && takesName(e.Name, len(args)):
		args = args[1:]
	}
	for _, arg := range args {
		if name := unknownName(arg, s, bound); name != "" {
			return name
		}
	}
	return ""
}

// takesName reports whether a function's first argument may be the bare name of a dictionary, a table, a function or a unit.
func takesName(function string, arguments int) bool {
	lower := strings.ToLower(function)
	return arguments > 1 && slices.ContainsFunc([]string{"dict", "joinget", "array", "map", "date", "timestamp"}, func(prefix string) bool { return strings.HasPrefix(lower, prefix) })
}

// class is a family of types whose members mostly convert to one another.
type class uint8

const (
	anyClass class = iota
	numberClass
	textClass
	timeClass
	uuidClass
	arrayClass
	mapClass
)

func (c class) String() string {
	return [...]string{"a value", "a number", "a text", "a time", "a UUID", "an array", "a map"}[c]
}

func classOf(t *parser.Type) class {
	if t == nil {
		return anyClass
	}
	t, _ = t.Plain()
	switch strings.TrimRight(t.Name, "0123456789") {
	case "UInt", "Int", "Float", "Bool", "Decimal":
		return numberClass
	case "String":
		return textClass
	case "Date", "DateTime":
		return timeClass
	case "UUID":
		return uuidClass
	case "Array":
		return arrayClass
	case "Map":
		return mapClass
	}
	return anyClass
}

var resultClasses = map[string]class{
	"toString": textClass, "lower": textClass, "upper": textClass, "now": timeClass, "today": timeClass, "toDate": timeClass, "toDateTime": timeClass,
	"toUInt64": numberClass, "toUInt32": numberClass, "toInt64": numberClass, "length": numberClass, "cityHash64": numberClass, "count": numberClass,
}

func (s scope) classOf(e *parser.Expr) class {
	switch e.Kind {
	case parser.Number:
		return numberClass
	case parser.Call:
		return resultClasses[e.Name]
	case parser.Ident:
		if c, old := s[1].Column(e.Name), s[0].Column(e.Name); c != nil && (old == nil || classOf(old.Type) == classOf(c.Type)) {
			return classOf(c.Type)
		}
	}
	return anyClass
}

// refusedArguments gives, for some common functions, the classes that their first argument cannot have.
var refusedArguments = map[string][]class{
	"lower": {numberClass, timeClass, uuidClass, arrayClass, mapClass}, "upper": {numberClass, timeClass, uuidClass, arrayClass, mapClass},
	"length": {numberClass, timeClass}, "toYYYYMM": {numberClass, textClass, uuidClass, arrayClass, mapClass},
	"toYYYYMMDD": {numberClass, textClass, uuidClass, arrayClass, mapClass}, "toDate": {arrayClass, mapClass}, "toUInt64": {arrayClass, mapClass},
	"toStartOfMonth": {numberClass, textClass}, "toStartOfDay": {numberClass, textClass}, "toStartOfHour": {numberClass, textClass},
}

func (r *review) checkArguments(span parser.Span, e *parser.Expr, s scope) {
	if e.Kind != parser.Call || len(e.Args) == 0 || e.Is("lambda") {
		return
	}
	first := s.classOf(e.Args[0])
	switch {
	case first != anyClass && slices.Contains(refusedArguments[e.Name], first):
		r.refuse(span, codeIllegalType, fmt.Sprintf("%s does not take %s, which is %s", e.Name, e.Args[0].Text, first), "convert it first")
	case first != anyClass && e.Is("equals", "notEquals", "less", "greater", "lessOrEquals", "greaterOrEquals") && len(e.Args) == 2:
		// A String is compared with no number, and an array or a map with no single value.
		if s.classOf(e.Args[1]) == numberClass && (first == textClass || first == arrayClass || first == mapClass) {
			r.refuse(span, map[bool]int{true: codeNoCommonType, false: codeIllegalType}[first == textClass], fmt.Sprintf("%s is %s, and is compared with a number", e.Args[0].Text, first), "compare it with a value of its own type")
		}
	}
	for _, arg := range e.Args {
		r.checkArguments(span, arg, s)
	}
}

func (r *review) checkColumnExpressions(span parser.Span, c *parser.Column, s scope) {
	// A CREATE does not always look into an ALIAS.
	if c.Default == nil && c.TTL == nil || !c.Stored() && r.Statement.Definition != nil {
		return
	}
	// Finding the place of a column takes a walk through the statement, so that waits for a fault.
	before := r.found
	r.checkExpr(span, c.Default, s)
	r.checkExpr(span, c.TTL, s)
	if c.Default != nil && c.DefaultKind != "EPHEMERAL" {
		r.checkCast(span, c.Default, c, s)
	}
	if c.Default != nil && c.Default.Kind == parser.Ident && c.Default.Name == c.Name {
		r.refuse(span, codeCyclicAlias, c.Name+" is its own default", "give it another")
	}
	if r.found != before {
		r.found.span = r.at(span, c)
	}
}

// checkCast finds a value that can never be stored in the column.
func (r *review) checkCast(span parser.Span, value *parser.Expr, c *parser.Column, s scope) {
	if c.Type == nil || hasPlaceholder(value.Text) {
		return
	}
	from, to := s.classOf(value), classOf(c.Type)
	plain, nullable := c.Type.Plain()
	refuse := func(code int) {
		if value == c.Default {
			r.refuse(span, code, fmt.Sprintf("the default %s cannot be stored in %s, which is a %s", shown(value), c.Name, c.Type), "write a "+c.DefaultKind+" of that type after the type")
			return
		}
		r.refuse(span, code, fmt.Sprintf("%s cannot be stored in %s, which is a %s", shown(value), c.Name, c.Type), "give it a value of that type")
	}
	single := func(c class) bool { return c == numberClass || c == timeClass || c == uuidClass }
	switch {
	case value.Kind == parser.Null && !nullable && to != anyClass && r.Statement.Kind != parser.CreateTable && c.Default != value:
		refuse(codeCannotConvert)
	case value.Kind == parser.String && !nullable && (single(to) && c.Type.Name != "Bool" || to == arrayClass || to == mapClass) && onlyLetters(value.Name):
		refuse(codeCannotParse)
	case value.Kind == parser.String && !nullable && onlyLetters(value.Name) && noValueOf(plain, value.Name) != 0:
		refuse(noValueOf(plain, value.Name))
	case single(from) && (to == arrayClass || to == mapClass):
		refuse(codeTypeMismatch)
	case (from == arrayClass || from == mapClass) && single(to):
		refuse(codeIllegalType)
	case to == uuidClass && (from == timeClass || value.Kind == parser.Number):
		refuse(codeNotImplemented)
	}
}

// noValueOf returns the code with which a type that is written as text refuses a word, or 0.
func noValueOf(t *parser.Type, word string) int {
	if t.IsEnum() && len(t.Args) > 0 && !slices.ContainsFunc(t.Args, func(member *parser.Type) bool {
		return member.Name == parser.QuoteString(word) || hasPlaceholder(member.Name)
	}) {
		return codeNoEnumMember
	}
	return map[string]int{"IPv4": codeBadIPv4, "IPv6": codeBadIPv6}[t.Name]
}

// onlyLetters reports whether a text is empty or a word, and so no number, time, UUID or array.
func onlyLetters(text string) bool {
	lower := strings.ToLower(text)
	return strings.Trim(lower, "abcdefghijklmnopqrstuvwxyz") == "" && len(text) < 32 && !slices.Contains([]string{"nan", "inf", "infinity", "null", "true", "false", "e"}, lower)
}
