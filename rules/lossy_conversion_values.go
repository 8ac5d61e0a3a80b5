package rules

import (
	"cmp"
	"fmt"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/amount"
	"ddlgate/internal/flat"
	"ddlgate/parser"
)

// This file finds a computed value that its column does not hold.

// checkNarrowDefault finds a formula that takes the values of other columns, as they are or in a sum or a product, for a type that does not hold them.
func checkNarrowDefault(p *pass, span parser.Span, c *parser.Column, value *parser.Expr) {
	if value.Args == nil && value.Kind != parser.Ident || c == nil || c.Type == nil || p.Result.Distributed() || !p.firstStep() {
		return
	}
	// A quotient is taken to fit 32 bits.
	operand := value
	if name := plainType(c).Name; value.Is("intDiv", "divide") && len(value.Args) == 2 && value.Args[1].Kind == parser.Number && (strings.HasSuffix(name, "Int8") || strings.HasSuffix(name, "Int16")) {
		operand = value.Args[0]
	}
	if operand.Kind != parser.Ident && !operand.Is("plus", "multiply") {
		return
	}
	// To cut a time to its day is what such a column is for.
	from, _ := flow{source: p.Result, outline: &flat.Select{}, view: true}.leastType(operand)
	if from == nil || classOf(from) != numberClass || classOf(c.Type) != numberClass {
		return
	}
	if conversion := estimator.Convert(from, c.Type); conversion.Loss != "" && (value.Kind == parser.Ident || !hasFraction(from) && !hasFraction(plainType(c))) {
		f := Finding{
			Span: span, Message: fmt.Sprintf("%s gets each %.60s as %.60s, and %s", c.Name, brief(value.Text), c.Type, conversion.Loss),
			Advice: []Advice{{Text: "give it a type that holds the values"}},
		}
		if value.Kind == parser.Ident {
			f.Advice[0].Text = "keep " + value.Name + " until a query has shown that the two are equal in every row"
		}
		p.report(f)
	}
}

func plainType(c *parser.Column) *parser.Type {
	plain, _ := c.Type.Plain()
	return plain
}

// checkCutFractions finds an UPDATE that gives a column more digits than it keeps. Integers that do not fit are counted instead.
func checkCutFractions(p *pass, cmd *parser.Command) {
	for _, a := range cmd.Assignments {
		given, _ := flow{source: p.Table, outline: &flat.Select{}}.leastType(a.Value)
		c := p.Table.Column(a.Column)
		if c == nil || classOf(c.Type) != numberClass || !hasFraction(given) || !p.costly() || !p.firstStep() {
			continue
		}
		if conversion := estimator.Convert(given, c.Type); !strings.Contains(c.Type.String(), "Float") && conversion.CutsFraction() {
			p.report(Finding{
				Span: cmd.Span, Message: fmt.Sprintf("where %.60s goes into %s, which is a %.60s, %s", brief(a.Value.Text), c.Name, c.Type, conversion.Loss),
				Advice: []Advice{{Text: "first give the column a type that holds the values; or say in the statement how they are cut, with round() or intDiv()"}},
			})
		}
	}
}

// checkAssignedNulls finds an UPDATE that passes a Nullable column on to one that is not. Any test for NULL is taken to keep those out.
func checkAssignedNulls(p *pass, cmd *parser.Command) {
	guards := func(e *parser.Expr) bool {
		return e.Kind == parser.Subquery || e.Is("ifNull", "coalesce", "assumeNotNull", "isNull", "isNotNull", "if", "multiIf", "caseWithExpression", "array", "tuple", "map", "in", "notIn")
	}
	for _, a := range cmd.Assignments {
		c := p.Table.Column(a.Column)
		if c == nil || c.Type == nil || classOf(c.Type) == anyClass || hasNode(a.Value, guards) || !p.costly() || !p.firstStep() {
			continue
		}
		if _, nullable := c.Type.Plain(); nullable {
			continue
		}
		for _, read := range p.Table.ColumnsReadBy(a.Value) {
			if _, nullable := cmp.Or(read.Type, c.Type).Plain(); nullable && !cmd.Where.Reads(read.Name) {
				p.report(Finding{
					Span: cmd.Span, Message: fmt.Sprintf("%s is not Nullable, so a NULL in %s makes this mutation fail until it is killed", c.Name, read.Name),
					Advice: []Advice{{Text: "use ifNull, or leave those rows out with " + parser.QuoteName(read.Name) + " IS NOT NULL"}},
				})
				break
			}
		}
	}
}

// checkWrapped reports the computed values that were counted not to fit.
func checkWrapped(p *pass) {
	for _, e := range p.tables() {
		for _, c := range e.Wrapped {
			if c.Counted == 0 {
				continue
			}
			f := Finding{Span: c.Command.Span, Advice: []Advice{{Text: "first give the column a type that holds them, with a sign if they are negative; or bound them with greatest() and least()"}}}
			f.Message = fmt.Sprintf("in %s, the new value of %s does not fit its %s in %s, and ", amount.Rows(c.Counted, c.Of), c.Column, p.Result.Column(c.Column).Type, p.Target)
			if c.Nulled {
				f.Message, f.Advice[0].Text = f.Message+"becomes NULL", "look at those texts, and mend them or choose a type that holds them"
			} else {
				f.Message += "wraps around"
			}
			p.report(f)
		}
	}
}
