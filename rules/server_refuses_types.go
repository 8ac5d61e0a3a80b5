package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ddlgate/internal/names"
	"ddlgate/parser"
)

// This file checks the shape of a column's type, and its codecs.

// at returns the span or, for a column of a CREATE, which has none, the place of its name.
func (r *review) at(span parser.Span, c *parser.Column) parser.Span {
	if span.End == 0 {
		return r.wordSpan(c.Name)
	}
	return span
}

func (r *review) checkDeclaration(span parser.Span, c *parser.Column) {
	if c.Type != nil {
		r.checkType(span, c, c.Type)
	}
	r.checkCodec(span, c)
}

func (r *review) checkType(span parser.Span, c *parser.Column, t *parser.Type) {
	if code, why := shapeFault(t); why != "" && !hasPlaceholder(t.String()) {
		r.refuse(r.at(span, c), code, fmt.Sprintf("%s is no type: %s", t, why), "mend the type of "+c.Name)
	}
	if len(t.Args) == 1 && c.Stored() {
		switch inner, _ := t.Args[0].Plain(); {
		case t.Name == "LowCardinality" && (classOf(inner) == numberClass || classOf(inner) == timeClass || strings.HasPrefix(inner.Name, "IPv")):
			r.gated(gate{names.LowCardinality, 19, 0, true}, nil, objection{
				span: r.at(span, c), code: codeSuspiciousType, why: t.String() + " would be slower than the plain type", advice: Advice{Text: "leave LowCardinality out"},
			})
		case t.Name == "Nullable" && t.Args[0].Name == "Tuple":
			r.gated(gate{names.NullableTuple, 0, 0, true}, nil, objection{
				span: r.at(span, c), code: codeIllegalColumn, why: "a Tuple cannot be Nullable", advice: Advice{Text: "make its elements Nullable"},
			})
		}
	}
	for _, inner := range names.Inner(t) {
		r.checkType(span, c, inner)
	}
}

// simpleAggregates are not all that a SimpleAggregateFunction takes; statefulAggregates are some that it never can.
var statefulAggregates = strings.Fields("avg count uniq uniqExact uniqCombined quantile quantiles median argMax argMin groupArray groupUniqArray topK")

func shapeFault(t *parser.Type) (code int, why string) {
	n := len(t.Args)
	number := func(i int) int { value, _ := strconv.Atoi(t.Args[i].Name); return value } // what is no number passes
	if want, fixed := argumentCounts[t.Name]; fixed && n != want {
		return codeArgumentCount, fmt.Sprintf("%s takes %d in brackets", t.Name, want)
	}
	switch t.Name {
	case "Nullable":
		if slices.Contains([]string{"Nullable", "Array", "Map", "LowCardinality", "AggregateFunction", "Nested"}, t.Args[0].Name) {
			return codeIllegalType, t.Args[0].Name + " cannot stand inside Nullable"
		}
	case "LowCardinality":
		inner := t.Args[0]
		if inner.Name == "Nullable" && len(inner.Args) == 1 {
			inner = inner.Args[0]
		}
		if slices.Contains([]string{"Array", "Map", "Tuple", "LowCardinality", "Decimal", "DateTime64", "Enum8", "Enum16", "AggregateFunction"}, inner.Name) {
			return codeIllegalType, inner.Name + " cannot stand inside LowCardinality"
		}
	case "Map":
		if _, nullable := t.Args[0].Plain(); nullable {
			return codeBadArguments, "a key cannot be Nullable"
		}
	case "Decimal":
		if n == 2 && (number(0) > 76 || number(1) > number(0) && number(0) > 0) {
			return codeOutOfBound, "it has at most 76 digits, and no more after the point than in all"
		}
	case "DateTime64":
		if n > 0 && number(0) > 9 {
			return codeOutOfBound, "it has at most 9 digits after the point"
		}
	case "SimpleAggregateFunction":
		if n > 0 && slices.Contains(statefulAggregates, t.Args[0].Name) {
			return codeBadArguments, t.Args[0].Name + " needs an AggregateFunction"
		}
	case "Enum8", "Enum16":
		return enumFault(t)
	}
	return 0, ""
}

var argumentCounts = map[string]int{"Nullable": 1, "LowCardinality": 1, "Array": 1, "FixedString": 1, "Map": 2}

func enumFault(t *parser.Type) (code int, why string) {
	seen := make(map[string]bool, 2*len(t.Args))
	for _, member := range t.Args {
		if _, err := strconv.ParseInt(member.Label, 10, map[string]int{"Enum8": 8, "Enum16": 16}[t.Name]); err != nil {
			return codeOutOfBound, member.Label + " is out of its range"
		}
		if seen[member.Name] || seen[member.Label] {
			return codeSyntax, "two members have one name or one number"
		}
		seen[member.Name], seen[member.Label] = true, true
	}
	return 0, ""
}

func (r *review) checkCodec(span parser.Span, c *parser.Column) {
	if c.Codec == "" {
		return
	}
	codecs := names.Codecs(c)
	has := func(names ...string) bool {
		return slices.ContainsFunc(codecs, func(codec string) bool { return slices.Contains(names, strings.ToLower(codec)) })
	}
	var plain *parser.Type
	if c.Type != nil {
		plain, _ = c.Type.Plain()
	}
	name := cmp.Or(plain, &parser.Type{}).Name
	odd := func(why, advice string) {
		r.gated(gate{names.OddCodecs, 23, 4, true}, nil, objection{span: r.at(span, c), code: codeBadArguments, why: why, advice: Advice{Text: advice}})
	}
	switch {
	case c.DefaultKind == "ALIAS":
		r.refuse(r.at(span, c), codeBadArguments, c.Name+" is an ALIAS, which stores nothing to compress", "leave the codec out")
	case plain == nil:
	case has("t64") && (plain.IsText() || name == "UUID" || strings.HasPrefix(name, "Float")):
		r.refuse(r.at(span, c), codeBadCodecType, "T64 is for integers, and "+c.Name+" is a "+name, "use ZSTD")
	case has("delta", "doubledelta", "gorilla") && name == "String" && c.Type.Name != "LowCardinality" && !strings.Contains(strings.ToLower(c.Codec), "delta("):
		r.refuse(r.at(span, c), codeBadArguments, "that codec is for numbers, and "+c.Name+" is a String", "use ZSTD")
	case len(codecs) == 1 && has("delta"):
		odd("Delta alone compresses nothing", "write CODEC(Delta, ZSTD)")
	case has("gorilla", "fpc") && !strings.HasPrefix(name, "Float") && name != "BFloat16" && (classOf(plain) == numberClass || classOf(plain) == timeClass):
		odd("that codec is for floats, and "+c.Name+" is a "+name, "use Delta or T64")
	}
}
