// Package result reads the blocks of ClickHouse's native protocol, and prints
// them as clickhouse-client does.
//
// clickhouse-go's rows cannot serve for that: they hide where a block ends, mix
// the extremes with the data, and turn values into Go types that lose detail.
package result

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a container often has none

	"ddlgate/internal/lazy"
	"ddlgate/parser"
)

// UnsupportedError names a format, type or setting that cannot be printed faithfully.
type UnsupportedError struct{ What string }

func (e *UnsupportedError) Error() string { return "ddlgate cannot print " + e.What }

type kind uint8

const (
	unsigned kind = iota
	signed
	float
	decimal
	boolean
	text
	fixedText
	date
	dateTime
	uuid
	ipv4
	ipv6
	enum
	nothing
	nullable
	lowCardinality
	array
	tuple
	dictionary // Map
)

type dataType struct {
	kind kind
	// size is that of one value, where it is fixed.
	size int
	// scale counts the digits after the point.
	scale   int
	zone    *time.Location
	members map[int64]string
	inner   []*dataType
	// labels are the names of a tuple's elements, if it has any.
	labels []string
}

var plainTypes = map[string]dataType{
	"Float32": {kind: float, size: 4}, "Float64": {kind: float, size: 8},
	"Bool": {kind: boolean, size: 1}, "String": {kind: text}, "Nothing": {kind: nothing, size: 1},
	"Date": {kind: date, size: 2}, "Date32": {kind: date, size: 4},
	"UUID": {kind: uuid, size: 16}, "IPv4": {kind: ipv4, size: 4}, "IPv6": {kind: ipv6, size: 16},
}

var aliases = map[string]string{
	"Point": "Tuple(Float64, Float64)", "Ring": "Array(Point)", "LineString": "Array(Point)",
	"Polygon": "Array(Ring)", "MultiLineString": "Array(LineString)", "MultiPolygon": "Array(Polygon)",
}

var integerType = lazy.Regexp(`^(U?)Int(8|16|32|64|128|256)$`)

// parseType reads a type as the server writes it.
func parseType(name string) (*dataType, error) {
	if alias, ok := aliases[name]; ok {
		name = alias
	} else if strings.HasPrefix(name, "Interval") {
		name = "Int64"
	}
	if t, ok := plainTypes[name]; ok {
		return &t, nil
	}
	if m := integerType().FindStringSubmatch(name); m != nil {
		t := &dataType{kind: signed, size: number(m[2]) / 8}
		if m[1] == "U" {
			t.kind = unsigned
		}
		return t, nil
	}
	family, rest, _ := strings.Cut(name, "(")
	t, err := parseFamily(family, arguments(strings.TrimSuffix(rest, ")")))
	if t == nil && err == nil {
		err = &UnsupportedError{"the type " + name}
	}
	return t, err
}

// parseFamily returns nil for a type that it does not know.
func parseFamily(family string, args []string) (*dataType, error) {
	switch n := len(args); {
	case family == "DateTime":
		return inZone(&dataType{kind: dateTime, size: 4}, args)
	case family == "DateTime64" && n > 0 && number(args[0]) <= 9:
		return inZone(&dataType{kind: dateTime, size: 8, scale: number(args[0])}, args[1:])
	case family == "FixedString" && n == 1 && number(args[0]) > 0:
		return &dataType{kind: fixedText, size: number(args[0])}, nil
	case family == "Decimal" && n == 2 && number(args[1]) <= 76:
		t := &dataType{kind: decimal, size: 4, scale: number(args[1])}
		for _, digits := range []int{9, 18, 38} {
			if number(args[0]) > digits {
				t.size *= 2
			}
		}
		return t, nil
	case family == "Enum8", family == "Enum16":
		t := &dataType{kind: enum, size: number(family[len("Enum"):]) / 8, members: map[int64]string{}}
		for _, arg := range args {
			member, rest := unquote(arg)
			value, _ := strconv.ParseInt(strings.Trim(rest, " ="), 10, 64)
			t.members[value] = member
		}
		return t, nil
	case family == "SimpleAggregateFunction" && n == 2:
		return parseType(args[1])
	case family == "Nullable" && n == 1:
		return compose(nullable, args)
	case family == "LowCardinality" && n == 1:
		return compose(lowCardinality, args)
	case family == "Array" && n == 1:
		return compose(array, args)
	case family == "Nested" && n > 0:
		return compose(array, []string{"Tuple(" + strings.Join(args, ", ") + ")"})
	case family == "Tuple" && n > 0:
		return compose(tuple, args)
	case family == "Map" && n == 2:
		return compose(dictionary, args)
	}
	return nil, nil
}

func number(digits string) int {
	n, _ := strconv.ParseUint(digits, 10, 24)
	return int(n)
}

func inZone(t *dataType, args []string) (_ *dataType, err error) {
	if len(args) > 0 {
		name, _ := unquote(args[0])
		if t.zone, err = time.LoadLocation(name); err != nil {
			return nil, &UnsupportedError{fmt.Sprintf("times in the zone %s", name)}
		}
	}
	return t, nil
}

var plainLabel = lazy.Regexp(`^\w+\s`)

// cutLabel splits an element of a tuple into its name, if it has one, and its type.
func cutLabel(element string) (label, typeName string) {
	if strings.HasPrefix(element, "`") {
		label, typeName = unquote(element)
		return label, strings.TrimSpace(typeName)
	}
	label = plainLabel().FindString(element)
	return strings.TrimSpace(label), strings.TrimSpace(element[len(label):])
}

func compose(k kind, args []string) (*dataType, error) {
	t := &dataType{kind: k}
	for _, arg := range args {
		label, name := cutLabel(arg)
		if label != "" {
			t.labels = append(t.labels, label)
		}
		inner, err := parseType(name)
		if err != nil {
			return nil, err
		}
		t.inner = append(t.inner, inner)
	}
	if len(t.labels) != len(t.inner) {
		t.labels = nil
	}
	return t, nil
}

// arguments splits a list at the commas outside brackets and quotes.
func arguments(list string) []string {
	var args []string
	depth, start := 0, 0
	for i := 0; i < len(list); i++ {
		switch list[i] {
		case '\'', '`':
			_, rest := unquote(list[i:])
			i = len(list) - len(rest) - 1
		case '(':
			depth++
		case ')':
			depth--
		case ',':
			if depth == 0 {
				args, start = append(args, strings.TrimSpace(list[start:i])), i+1
			}
		}
	}
	if start < len(list) {
		args = append(args, strings.TrimSpace(list[start:]))
	}
	return args
}

// unquote reads the quoted string or name that s starts with.
func unquote(s string) (value, rest string) {
	for i := 1; i < len(s); i++ {
		switch s[i] {
		case '\\':
			i++
		case s[0]:
			return Unescape(s[1:i]), s[i+1:]
		}
	}
	return s, ""
}

// Unescape reads a string in the escaped form of TabSeparated, which query parameters have too.
func Unescape(s string) string {
	if !strings.Contains(s, `\`) {
		return s
	}
	var literal strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) {
			literal.WriteByte('\\')
			i++
		} else if s[i] == '\'' || s[i] == '\\' {
			literal.WriteByte('\\')
		}
		literal.WriteByte(s[i])
	}
	if e := parser.ParseExpr("'" + literal.String() + "'"); e != nil {
		return e.Name
	}
	return s
}

// bare returns the type without Nullable and LowCardinality.
func (t *dataType) bare() *dataType {
	for t.kind == nullable || t.kind == lowCardinality {
		t = t.inner[0]
	}
	return t
}

func (t *dataType) isNumber() bool { return t.bare().kind <= boolean }

func (t *dataType) hasLabels() bool {
	for _, inner := range t.inner {
		if inner.hasLabels() {
			return true
		}
	}
	return t.labels != nil
}
