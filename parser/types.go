package parser

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ddlgate/internal/plain"
)

// Type is a data type, with aliases resolved: INT is Int32, and Decimal64(2) is Decimal(18, 2).
type Type struct {
	// Name is the type's, or the text of an argument that is no type, such as 3 or 'UTC'.
	Name string
	Args []*Type
	// Label is the name of a tuple's element, or the number of an enum's member.
	Label string
}

// ParseType reads a data type. It returns nil if the text is not exactly one.
func ParseType(text string) *Type {
	g := grammar{cursor: lex(text), st: &Statement{}}
	if t := g.dataType(); g.done() && g.fault == "" {
		return t
	}
	return nil
}

// String returns the type as the server prints it.
func (t *Type) String() string {
	var out strings.Builder
	t.write(&out)
	return out.String()
}

// Format lets a precision, as in %.60s, end a longer type with an ellipsis.
func (t *Type) Format(f fmt.State, verb rune) { plain.Brief(t.String()).Format(f, verb) }

func (t *Type) write(out *strings.Builder) {
	member := strings.HasPrefix(t.Name, "'")
	if t.Label != "" && !member {
		out.WriteString(QuoteName(t.Label) + " ")
	}
	out.WriteString(t.Name)
	if t.Label != "" && member {
		out.WriteString(" = " + t.Label)
	}
	for i, arg := range t.Args {
		if i == 0 {
			out.WriteByte('(')
		} else {
			out.WriteString(", ")
		}
		arg.write(out)
	}
	if len(t.Args) > 0 {
		out.WriteByte(')')
	}
}

// typeAliases maps other spellings, in lower case, to the server's own.
var typeAliases = func() map[string]string {
	aliases := map[string]string{}
	for name, others := range map[string]string{
		"Int8": "tinyint int1 byte", "Int16": "smallint", "Int32": "int integer mediumint", "Int64": "bigint signed",
		"UInt16": "year", "UInt64": "unsigned bit set", "Float32": "float real single", "Float64": "double",
		"Bool": "bool boolean", "Decimal": "decimal dec numeric fixed", "Enum": "enum", "FixedString": "binary",
		"Date": "date", "Date32": "date32", "DateTime": "datetime datetime32 timestamp", "DateTime64": "datetime64",
		"Decimal32": "decimal32", "Decimal64": "decimal64", "Decimal128": "decimal128", "Decimal256": "decimal256",
		"Enum8": "enum8", "Enum16": "enum16", "Time": "time", "Time64": "time64", "Geometry": "geometry", "IPv4": "inet4", "IPv6": "inet6", "JSON": "json",
		"String": "text tinytext mediumtext longtext blob tinyblob mediumblob longblob bytea clob char character nchar " +
			"national varchar varchar2 nvarchar varbinary",
	} {
		for other := range strings.FieldsSeq(others) {
			aliases[other] = name
		}
	}
	return aliases
}()

var (
	typeSuffixes     = wordSet("char character varying large object precision")
	widthTypes       = wordSet("String Int8 Int16 Int32 Int64 UInt8 UInt16 UInt32 UInt64 Float32 Float64")
	decimalPrecision = map[string]string{"Decimal32": "9", "Decimal64": "18", "Decimal128": "38", "Decimal256": "76"}
)

func (g *grammar) dataType() *Type {
	g.descend()
	t := &Type{Name: g.name("a type")}
	aliased := false
	// The commonest names are no aliases, and need no lower-casing.
	if !strings.HasPrefix(t.Name, "UInt") && t.Name != "String" && t.Name != "LowCardinality" && t.Name != "Nullable" {
		var name string
		if name, aliased = typeAliases[strings.ToLower(t.Name)]; aliased {
			t.Name = name
		}
	}
	for aliased && g.seesWordOf(typeSuffixes) {
		if g.take(); t.Name == "FixedString" {
			t.Name = "String"
		}
	}
	if g.sees("(") {
		t.Args = g.typeArguments()
	}
	if strings.HasPrefix(t.Name, "Int") && !g.accept("SIGNED") && g.accept("UNSIGNED") {
		t.Name = "U" + t.Name
	}
	g.depth--
	t.normalize()
	return t
}

func (t *Type) normalize() {
	switch {
	case widthTypes[t.Name]:
		t.Args = nil // a MySQL display width
	case (t.Name == "DateTime64" || t.Name == "Time64") && len(t.Args) == 0:
		t.Args = []*Type{{Name: "3"}}
	case t.Name == "DateTime" && len(t.Args) > 0 && digits(t.Args[0].Name) > 0:
		if t.Args[0].Name != "0" {
			t.Name = "DateTime64"
		} else {
			t.Args = t.Args[1:]
		}
	case decimalPrecision[t.Name] != "":
		t.Name, t.Args = "Decimal", append([]*Type{{Name: decimalPrecision[t.Name]}}, t.Args...)
	case t.Name == "Decimal" && len(t.Args) < 2:
		t.Args = append(t.Args, []*Type{{Name: "10"}, {Name: "0"}}[len(t.Args):]...)
	case strings.HasPrefix(t.Name, "Enum"):
		t.numberMembers()
	case t.Name == "Variant":
		slices.SortFunc(t.Args, func(a, b *Type) int { return strings.Compare(a.String(), b.String()) })
	}
}

func (t *Type) numberMembers() {
	last, wide := 0, false
	for _, member := range t.Args {
		if n, err := strconv.Atoi(member.Label); err == nil {
			last = n
		} else {
			last++
		}
		member.Label = strconv.Itoa(last)
		wide = wide || last < -128 || last > 127
	}
	number := func(member *Type) int { n, _ := strconv.Atoi(member.Label); return n } // set just above
	slices.SortStableFunc(t.Args, func(a, b *Type) int { return cmp.Compare(number(a), number(b)) })
	if t.Name == "Enum" {
		if t.Name = "Enum8"; wide {
			t.Name = "Enum16"
		}
	}
}

func (g *grammar) typeArguments() []*Type {
	g.expect("(")
	var args []*Type
	for more := true; more && !g.sees(")"); more = g.accept(",") {
		args = append(args, g.typeArgument())
	}
	g.expect(")")
	return args
}

// label reads the name of a tuple's element or the path in a JSON, if a type follows it.
func (g *grammar) label() string {
	end := g.at + 1
	for g.matches(end, ".") {
		end += 2
	}
	if kind := g.kindOf(end); kind == tokenName || kind == tokenWord && !g.matchesAny(end, "UNSIGNED", "SIGNED", "PRECISION", "VARYING") {
		return g.dottedName("a name")
	}
	return ""
}

func (g *grammar) typeArgument() *Type {
	from := g.at
	var arg *Type
	switch g.kind() {
	case tokenString:
		arg = &Type{Name: QuoteString(unquote(g.take()))}
		if g.accept("=") {
			arg.Label = strings.ReplaceAll(g.unary().Text, " ", "")
		}
	case tokenWord, tokenName:
		label := g.label()
		arg = g.dataType()
		arg.Label = label
	}
	if arg != nil && g.sees(",", ")") {
		return arg
	}
	// Numbers, and the paths and settings of JSON, matter only as text.
	for !g.done() && !g.sees(",", ")") && !g.interrupts(g.at) {
		g.skip()
	}
	if g.at == from {
		g.expected("a type")
	}
	return &Type{Name: g.squeezed(from)}
}

// Plain strips the wrappers that do not change a value, and says whether NULL is allowed.
func (t *Type) Plain() (inner *Type, nullable bool) {
	for len(t.Args) > 0 && (t.Name == "Nullable" || t.Name == "LowCardinality" || t.Name == "SimpleAggregateFunction") {
		t, nullable = t.Args[len(t.Args)-1], nullable || t.Name == "Nullable"
	}
	return t, nullable
}

// IsEnum reports whether the type is an enum with members.
func (t *Type) IsEnum() bool { return (t.Name == "Enum8" || t.Name == "Enum16") && len(t.Args) > 0 }

// IsText reports whether the type is String or FixedString.
func (t *Type) IsText() bool { return t.Name == "String" || t.Name == "FixedString" }
