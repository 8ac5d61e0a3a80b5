package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/flat"
	"ddlgate/internal/lazy"
	"ddlgate/parser"
)

// This file holds what a query gives against the types of the columns that it fills.

// narrowedColumns finds those whose type may not hold the values that they get.
func narrowedColumns(f flow) (all []Finding) {
	if f.values == nil || f.own {
		return nil
	}
	for _, kept := range f.target.ColumnsGiven(f.values) {
		if value := f.values[kept.Name]; kept.Type != nil {
			if harm, advice := f.misfit(value, kept.Type); harm != "" {
				found := copyFinding(f, "type", advice, "where %.60s goes into a column of %.60s, %s", brief(value.Text), kept.Type, harm)
				found.like.subject = kept.Name + " of " + f.target.Name.String()
				all = append(all, found)
			} else if f.losesSign(value, kept.Type) {
				found := copyFinding(f, "sign", "unless no value is negative, give the column a type with a sign", "where %.60s goes into a column of %.60s, a negative value wraps around", brief(value.Text), kept.Type)
				found.slight = true
				all = append(all, found)
			}
		}
	}
	return all
}

// losesSign finds a signed column, or a total of one, that goes into an unsigned one. It is so usual that only plan reports it.
func (f flow) losesSign(value *parser.Expr, kept *parser.Type) bool {
	given, _ := f.leastType(value)
	plain, _ := kept.Plain()
	return given != nil && strings.HasPrefix(given.Name, "Int") && plain.Name == "U"+given.Name && !f.filtersOn(value)
}

// trimmedColumns finds binary values that a copy makes text of.
func trimmedColumns(f flow) Finding {
	var names []string
	for _, kept := range f.target.ColumnsGiven(f.values) {
		if value := f.values[kept.Name]; value.Kind == parser.Ident && trims(f.source.Column(value.Name), kept) {
			names = append(names, kept.Name)
		}
	}
	if names == nil {
		return Finding{}
	}
	found := copyFinding(f, "trimmed", trimAdvice, trimMessage, listHosts(names))
	found.slight = true
	return found
}

// untoldColumns says what could not be checked.
func untoldColumns(f flow) Finding {
	if f.query == nil || f.outline.Names() != nil || !f.source.ColumnsKnown || !f.target.ColumnsKnown {
		return Finding{}
	}
	found := copyFinding(f, "untold", "name each column in the SELECT; or compare the rows of the two tables afterwards",
		"ddlgate cannot tell which columns this query gives, so it has not checked that %s keeps their values", f.target.Name)
	found.Severity, found.slight = Note, true
	return found
}

func (f flow) misfit(value *parser.Expr, kept *parser.Type) (harm, advice string) {
	given, null := f.leastType(value)
	plain, nullable := kept.Plain()
	// In a copy, a NULL that is written out asks for the default.
	if f.view && f.makesNull(value) {
		given, null = cmp.Or(given, plain), true
	}
	if given == nil {
		return "", ""
	}
	null = null && !nullable && plain.Name != "Dynamic" && plain.Name != "Variant"
	conversion := estimator.Convert(given, plain)
	// Only a plain copy is expected to keep every value. Elsewhere it is usual to parse a text, to cut a time to its day, or to choose a sign.
	bySign := given.Name == "U"+plain.Name || plain.Name == "U"+given.Name
	expected := !f.view && value.Kind == parser.Ident || classOf(given) == numberClass && classOf(plain) == numberClass && plain.Name != "Float64" && !bySign
	const forNulls = "make the column Nullable, or use ifNull in the SELECT"
	switch {
	case null && f.view:
		return fmt.Sprintf("a NULL fails the insert, whose rows stay in %s and never reach %s", f.source.Name, f.target.Name), forNulls
	case f.view && given.IsEnum() && plain.IsEnum() && conversion.Loss != "" && relabelled(given, plain) == "" && !f.filtersOn(value):
		return "a member that it lacks is stored by its number, even after a CAST, and the column then cannot be read", "first give the column the same members"
	case conversion.Loss != "" && !dropsDigits(conversion) && expected:
		if nullable {
			given = &parser.Type{Name: "Nullable", Args: []*parser.Type{given}}
		}
		values := map[bool]string{true: "values and their totals", false: "values"}[combinesRows(f.target)]
		return strings.ReplaceAll(conversion.Loss, "the mutation", "the copy"), fmt.Sprintf("make the column a %.60s; or see that its %s fit, and convert it in the SELECT", given, values)
	case null:
		return "a NULL becomes the default", forNulls
	}
	return relabelled(given, plain), "convert it by name, with toString() or transform(), or give the column the same members"
}

// relabelled finds a member of an enum whose number has another name in the next. A copy goes by the number then.
func relabelled(from, to *parser.Type) string {
	if !from.IsEnum() || !to.IsEnum() {
		return ""
	}
	olds, news := survivors(from, to)
	for i, old := range olds {
		if old != news[i] {
			return fmt.Sprintf("%s becomes %s, which has its number", old, news[i])
		}
	}
	return ""
}

// filtersOn reports whether the query's WHERE reads a column that the expression does.
func (f flow) filtersOn(e *parser.Expr) bool {
	return slices.ContainsFunc(f.source.ColumnsReadBy(e), func(c *parser.Column) bool { return f.outline.Where.Reads(c.Name) })
}

// makesNull reports whether an expression has a NULL of its own among its results. A condition on what it reads is taken to keep those rows out.
func (f flow) makesNull(e *parser.Expr) bool {
	switch {
	case e.Kind == parser.Null:
		return true
	case e.Kind != parser.Call || len(e.Args) == 0:
		return false
	case f.filtersOn(e):
		return false
	case e.Is("nullIf"), strings.HasSuffix(e.Name, "OrNull") && flat.Aggregate(e) == nil:
		return true
	case e.Is("if", "multiIf"):
		return slices.ContainsFunc(e.Args[1:], func(arg *parser.Expr) bool {
			return arg.Kind == parser.Null || arg.Is("CAST", "if") && f.makesNull(arg)
		})
	}
	return e.Is("CAST", "toNullable") && f.makesNull(e.Args[0])
}

var (
	// keepsType matches the aggregates whose result needs at least the type of their first argument.
	keepsType = lazy.Regexp(`(?i)^(sum|min|max|any|anyLast|argMin|argMax)(If|SimpleState)*$`)
	averages  = lazy.Regexp(`(?i)^(avg|median|quantile)(If)?$`)
	float     = &parser.Type{Name: "Float64"}
)

// leastType returns a plain type that an expression's values need, or nil where that is not known, and whether one may be NULL.
func (f flow) leastType(e *parser.Expr) (t *parser.Type, null bool) {
	if e.Kind == parser.Ident {
		c := cmp.Or(f.source.Column(e.Name), f.outline.JoinedColumn(e.Name))
		if c == nil || c.Type == nil {
			return nil, false
		}
		t, null = c.Type.Plain()
		// A condition on the column is taken to keep its NULLs out.
		return t, null && !f.outline.Where.Reads(e.Name) && !f.outline.Having.Reads(e.Name)
	}
	if e.Kind != parser.Call || len(e.Args) == 0 {
		return nil, false
	}
	t, null = f.leastType(e.Args[0])
	switch {
	case keepsType().MatchString(e.Name), e.Is("CAST") && t != nil && t.IsEnum() && strings.Contains(e.Args[len(e.Args)-1].Text, "Enum"):
		return t, null
	case e.Is("ifNull", "coalesce", "assumeNotNull"):
		return t, false
	case averages().MatchString(e.Name) && classOf(t) == numberClass:
		return float, null
	case e.Is("plus", "minus", "multiply", "divide") && len(e.Args) == 2:
		other, otherNull := f.leastType(e.Args[1])
		if at := slices.IndexFunc([]*parser.Type{t, other}, hasFraction); at >= 0 {
			return []*parser.Type{t, other}[at], null || otherNull
		} else if e.Is("divide") && classOf(t) == numberClass {
			return float, null || otherNull
		}
		// plan counts the integers that do not fit, but not those that are yet to come.
		if f.view && e.Is("plus", "multiply") && classOf(t) == numberClass && (other == nil || classOf(other) == numberClass) {
			if other != nil && lossless(t, other) {
				t = other
			}
			return t, null || otherNull
		}
		if null || otherNull {
			return &parser.Type{Name: "Bool"}, true
		}
	}
	return nil, false
}

func hasFraction(t *parser.Type) bool {
	return t != nil && (strings.Contains(t.Name, "Float") || t.Name == "Decimal")
}
