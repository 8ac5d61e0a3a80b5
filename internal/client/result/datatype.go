// Package result reads the blocks of ClickHouse's native protocol, and prints
// them as clickhouse-client does.
//
// clickhouse-go's rows cannot serve for that: they hide where a block ends, mix
// the extremes with the data, and turn values into Go types that lose detail.
package result

import (
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a container often has none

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
	// elementTypes are the types of a tuple's elements, as the server writes them.
	elementTypes []string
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

// parseType reads a type as the server writes it.
func parseType(name string) (*dataType, error) {
	if written := parser.ParseType(name); written != nil {
		return typeOf(written)
	}
	return nil, &UnsupportedError{"the type " + name}
}

var containers = map[string]struct {
	kind kind
	// args is 0 where any number will do.
	args int
}{"Nullable": {nullable, 1}, "LowCardinality": {lowCardinality, 1}, "Array": {array, 1}, "Map": {dictionary, 2}, "Tuple": {tuple, 0}}

func typeOf(written *parser.Type) (*dataType, error) {
	name, args, n := written.Name, written.Args, len(written.Args)
	if t, ok := plainTypes[name]; ok {
		return &t, nil
	}
	if c, ok := containers[name]; ok && n > 0 && (c.args == 0 || c.args == n) {
		return compose(c.kind, args)
	}
	width, isInteger := strings.CutPrefix(strings.TrimPrefix(name, "U"), "Int")
	switch {
	case aliases[name] != "":
		return parseType(aliases[name])
	case strings.HasPrefix(name, "Interval"):
		return &dataType{kind: signed, size: 8}, nil
	case isInteger && slices.Contains([]string{"8", "16", "32", "64", "128", "256"}, width):
		if name[0] == 'U' {
			return &dataType{kind: unsigned, size: number(width) / 8}, nil
		}
		return &dataType{kind: signed, size: number(width) / 8}, nil
	case name == "DateTime":
		return inZone(&dataType{kind: dateTime, size: 4}, args)
	case name == "DateTime64" && n > 0 && number(args[0].Name) <= 9:
		return inZone(&dataType{kind: dateTime, size: 8, scale: number(args[0].Name)}, args[1:])
	case name == "FixedString" && n == 1 && number(args[0].Name) > 0:
		return &dataType{kind: fixedText, size: number(args[0].Name)}, nil
	case name == "Decimal" && n == 2 && number(args[1].Name) <= 76:
		t := &dataType{kind: decimal, size: 4, scale: number(args[1].Name)}
		for _, digits := range []int{9, 18, 38} {
			if number(args[0].Name) > digits {
				t.size *= 2
			}
		}
		return t, nil
	case name == "Enum8", name == "Enum16":
		t := &dataType{kind: enum, size: number(name[len("Enum"):]) / 8, members: map[int64]string{}}
		for _, member := range args {
			value, _ := strconv.ParseInt(member.Label, 10, 64)
			t.members[value] = unquote(member.Name)
		}
		return t, nil
	case name == "SimpleAggregateFunction" && n == 2:
		return typeOf(args[1])
	case name == "Nested" && n > 0:
		return compose(array, []*parser.Type{{Name: "Tuple", Args: args}})
	}
	return nil, &UnsupportedError{"the type " + withoutLabel(written)}
}

func withoutLabel(t *parser.Type) string { return (&parser.Type{Name: t.Name, Args: t.Args}).String() }

func number(digits string) int {
	n, _ := strconv.ParseUint(digits, 10, 24)
	return int(n)
}

func inZone(t *dataType, args []*parser.Type) (_ *dataType, err error) {
	if len(args) > 0 {
		name := unquote(args[0].Name)
		if t.zone, err = time.LoadLocation(name); err != nil {
			return nil, &UnsupportedError{"times in the zone " + name}
		}
	}
	return t, nil
}

func compose(k kind, args []*parser.Type) (*dataType, error) {
	t := &dataType{kind: k}
	for _, arg := range args {
		if arg.Label != "" {
			t.labels = append(t.labels, arg.Label)
		}
		inner, err := typeOf(arg)
		if err != nil {
			return nil, err
		}
		t.inner, t.elementTypes = append(t.inner, inner), append(t.elementTypes, withoutLabel(arg))
	}
	if len(t.labels) != len(t.inner) {
		t.labels = nil
	}
	return t, nil
}

func unquote(literal string) string {
	for token := range parser.Tokens(literal) {
		return token.Value()
	}
	return ""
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
	return unquote("'" + literal.String() + "'")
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
