package estimator

import (
	"slices"
	"strconv"
	"strings"

	"ddlgate/parser"
	"ddlgate/schema"
)

// conversionCheck is a condition for the values that a change of type would trip over.
type conversionCheck struct {
	// where is nil where there is no way to tell. old needs no accurateCastOrNull.
	where, old *parser.Expr
	nulls      bool
}

func conversionChecks(change Change) []conversionCheck {
	c, column := change.Conversion, ident(change.Columns[0])
	if c.Loss == "" {
		return nil
	}
	var checks []conversionCheck
	from, _ := c.From.Plain()
	to, _ := c.To.Plain()
	if holdsNull(c.From) && !holdsNull(c.To) {
		checks = append(checks, conversionCheck{where: call("isNull", column), nulls: true})
	}
	// Whoever asks for a coarser type means to round.
	if reason := loss(from, to); reason != "" && reason != lostPrecision && (!isMixed(from) || to.Name != "String") {
		checks = append(checks, conversionCheck{where: misfit(column, c.From, c.To, false), old: misfit(column, c.From, c.To, true)})
	}
	return checks
}

// LostValues returns a condition, as SQL, for the rows whose value a conversion fails at or changes. It is empty where none can tell.
func (c *Change) LostValues(table *schema.Table) string {
	column := ident(c.Columns[0])
	var troubles []*parser.Expr
	for _, check := range conversionChecks(*c) {
		troubles = append(troubles, check.where)
	}
	if cut := cutShort(column, c.Conversion.From, c.Conversion.To); cut != nil && c.Conversion.Loss != "" {
		troubles = append(troubles, cut)
	}
	p := &printer{table: table, history: &tableHistory{checked: map[*parser.Column]bool{}}, advises: true}
	if len(troubles) == 0 || slices.Contains(troubles, nil) || p.expr(joined("or", troubles)) != nil {
		return ""
	}
	return p.out.String()
}

// cutShort is true for a value that converts and loses digits, in any of its elements. It is nil where none can.
func cutShort(value *parser.Expr, fromType, toType *parser.Type) *parser.Expr {
	from, _ := fromType.Plain()
	to, _ := toType.Plain()
	switch {
	case rounds(from, to):
		plain := call("assumeNotNull", value)
		return call("and", call("isNotNull", value), call("notEquals", cast(cast(plain, to), from), plain))
	case from.IsText() && (isTime(to) || isFloat(to) || to.Name == "Decimal"):
		return lostDigits(value, to)
	case from.IsText() && strings.Contains(to.Name, "Int"):
		return call("ifNull", call("match", call("toString", value), text(`^[-+]?0\d`)), integer("0"))
	}
	var cuts []*parser.Expr
	parts := Elements(value, from, to)
	for _, part := range parts {
		if !part.lossy() {
			continue
		}
		if cut := cutShort(part.Value, part.From, part.To); cut != nil {
			cuts = append(cuts, cut)
		}
	}
	return inAnyElement(value, from, parts, cuts)
}

// inAnyElement joins conditions on the elements of a value.
func inAnyElement(value *parser.Expr, container *parser.Type, parts []Element, conditions []*parser.Expr) *parser.Expr {
	switch {
	case len(conditions) == 0:
		return nil
	case container.Name == "Array":
		return call("arrayExists", call("lambda", parts[0].Value, joined("or", conditions)), value)
	}
	return joined("or", conditions)
}

// datedText matches a time without an offset. One with an offset may rightly move.
const datedText = `^\d{4}-\d\d-\d\d([ T][\d:.]*)?\x00*$`

// lostDigits is true for a text that parses, and has digits which the number or the time lacks.
func lostDigits(value *parser.Expr, to *parser.Type) *parser.Expr {
	digits := func(e *parser.Expr) *parser.Expr {
		all := call("replaceRegexpAll", call("toString", e), text(`[eE].*|\D`), text(""))
		return call("replaceRegexpAll", all, text("^0+|0+$"), text(""))
	}
	differ := call("notEquals", digits(value), digits(call("accurateCastOrNull", value, text(to.String()))))
	if isTime(to) {
		differ = call("and", call("match", call("toString", value), text(datedText)), differ)
	}
	return call("ifNull", differ, integer("0"))
}

// misfit is true for a value, other than NULL, that the new type cannot hold. It is nil where that cannot be asked.
func misfit(value *parser.Expr, fromType, toType *parser.Type, old bool) *parser.Expr {
	from, nullable := fromType.Plain()
	to, _ := toType.Plain()
	if nullable {
		if inner := misfit(call("assumeNotNull", value), from, to, old); inner != nil {
			return call("and", call("isNotNull", value), inner)
		}
		return nil
	}
	isText := from.IsText()
	switch {
	case Elements(value, from, to) != nil:
		return elementMisfit(value, from, to, old)
	case from.IsEnum() && to.IsEnum():
		return changedMember(value, from, to)
	case to.IsEnum() && (isText || strings.Contains(from.Name, "Int")):
		return nonMember(value, to, isText)
	case isText && to.Name == "FixedString" && len(to.Args) == 1:
		return call("greater", call("length", value), integer(to.Args[0].Name))
	case isTime(from) && isTime(to):
		return movedTime(value, from, to)
	case old && isText:
		return call("isNull", call("to"+to.Name+"OrNull", value))
	case old:
		return call("notEquals", cast(value, to), value)
	}
	return scalarMisfit(value, from, to)
}

func cast(value *parser.Expr, to *parser.Type) *parser.Expr {
	return call("CAST", value, text(to.String()))
}

// plainCast is a condition that does no more than convert each value.
func plainCast(value *parser.Expr, to *parser.Type) *parser.Expr {
	return call("and", call("isNotNull", value), workedOut(cast(value, to)))
}

// workedOut is a condition that hardly any row meets, and for which no optimization can skip the value.
func workedOut(value *parser.Expr) *parser.Expr {
	return call("equals", call("cityHash64", call("toString", value)), integer("1"))
}

// dayOf gives the date with which the text of a time starts.
func dayOf(value *parser.Expr) *parser.Expr {
	return call("substring", call("toString", value), integer("1"), integer("10"))
}

// movedTime is true for a time out of range, which is clamped or wraps around even in an accurate cast.
func movedTime(value *parser.Expr, from, to *parser.Type) *parser.Expr {
	if isDate(from) || isDate(to) {
		return call("notEquals", dayOf(cast(value, to)), dayOf(value))
	}
	return call("greater", call("abs", call("dateDiff", text("second"), value, cast(value, to))), integer("1"))
}

func scalarMisfit(value *parser.Expr, from, to *parser.Type) *parser.Expr {
	_, fromNumber := capacityOf(from)
	_, toNumber := capacityOf(to)
	fromNumber, toNumber = fromNumber && !isTime(from), toNumber && !isTime(to) && !to.IsEnum()
	if from.IsEnum() && (!toNumber || to.Name == "Decimal") {
		return nil
	} else if from.IsEnum() {
		value, from = call("toInt16", value), &parser.Type{Name: "Int16"}
	}
	accurate := call("accurateCastOrNull", value, text(to.String()))
	switch {
	case (from.IsText() || isMixed(from)) && isTime(to):
		// A date that is out of range, or not in the calendar, parses as another.
		dated := call("match", call("toString", value), text(datedText))
		return call("and", call("isNotNull", value), call("or", call("isNull", accurate), call("and", dated, call("notEquals", dayOf(accurate), dayOf(value)))))
	case isMixed(from) && toNumber:
		return call("and", call("isNotNull", value), call("isNull", accurate))
	case fromNumber && to.Name == "Bool":
		return call("and", call("notEquals", value, integer("0")), call("notEquals", value, integer("1")))
	case isFloat(from) && isFloat(to):
		return call("and", call("isFinite", value), call("isInfinite", call("toFloat64", cast(value, to))))
	case from.Name == "Decimal" && toNumber:
		// An accurate cast of a Decimal wraps around.
		whole := call("toString", call("trunc", value))
		return call("notEquals", call("ifNull", call("toString", call("accurateCastOrNull", whole, text(to.String()))), text("")), whole)
	case (from.IsText() || fromNumber) && toNumber, from.IsText() && slices.Contains([]string{"UUID", "IPv4", "IPv6"}, to.Name):
		return call("isNull", accurate)
	case from.IsText() || isMixed(from) || from.Name == "JSON" || len(from.Args) > 0 && !fromNumber && !isTime(from):
		return nil
	}
	return call("notEquals", call("toString", cast(cast(value, to), from)), call("toString", value))
}

// Element is one part of an array, a map or a tuple, with its two types. A tuple's new element has neither Value nor From.
type Element struct {
	// Value takes it out of its container. That of an array is the parameter of a lambda, _element.
	Value    *parser.Expr
	From, To *parser.Type
}

func unnamed(t *parser.Type) *parser.Type { return &parser.Type{Name: t.Name, Args: t.Args} }

func (e Element) lossy() bool { return e.From != nil && loss(e.From, e.To) != "" }

// Elements takes a value apart, where both types are containers of one kind.
func Elements(value *parser.Expr, from, to *parser.Type) (parts []Element) {
	array := func(t *parser.Type) *parser.Type { return &parser.Type{Name: "Array", Args: []*parser.Type{t}} }
	take := func(function string, index ...string) *parser.Expr {
		e := call(function, value)
		for _, i := range index {
			e.Args = append(e.Args, integer(i))
		}
		e.Text = function + "(" + strings.Join(append([]string{value.Text}, index...), ", ") + ")"
		return e
	}
	switch {
	case from.Name != to.Name:
	case from.Name == "Array" && len(from.Args) == 1 && len(to.Args) == 1:
		return []Element{{&parser.Expr{Kind: parser.Ident, Name: "_element", Text: "_element"}, from.Args[0], to.Args[0]}}
	case from.Name == "Map" && len(from.Args) == 2 && len(to.Args) == 2:
		return []Element{{take("mapKeys"), array(from.Args[0]), array(to.Args[0])}, {take("mapValues"), array(from.Args[1]), array(to.Args[1])}}
	case from.Name == "Tuple":
		for i, next := range to.Args {
			if byName(from, to) {
				i = slices.IndexFunc(from.Args, func(t *parser.Type) bool { return t.Label == next.Label })
			}
			part := Element{To: unnamed(next)}
			if 0 <= i && i < len(from.Args) {
				part.Value, part.From = take("tupleElement", strconv.Itoa(i+1)), unnamed(from.Args[i])
			}
			parts = append(parts, part)
		}
	}
	return parts
}

func elementMisfit(value *parser.Expr, from, to *parser.Type, old bool) *parser.Expr {
	parts := Elements(value, from, to)
	var troubles []*parser.Expr
	for _, part := range parts {
		if part.From == nil {
			continue
		}
		plainFrom, _ := part.From.Plain()
		plainTo, _ := part.To.Plain()
		if holdsNull(part.From) && !holdsNull(part.To) {
			troubles = append(troubles, call("isNull", part.Value))
		}
		if loss(plainFrom, plainTo) != "" {
			troubles = append(troubles, misfit(part.Value, part.From, part.To, old))
		}
	}
	for _, at := range droppedElements(from, to) {
		element, blank := call("tupleElement", value, integer(strconv.Itoa(at+1))), valueOf(&parser.Column{Type: unnamed(from.Args[at])})
		troubles = append(troubles, call("notEquals", call("toString", call("array", element)), call("toString", call("array", blank))))
	}
	if slices.Contains(troubles, nil) || !byName(from, to) && len(to.Args) != len(from.Args) {
		return nil
	}
	return inAnyElement(value, from, parts, troubles)
}

// changedMember is true for a value whose number is gone, or has passed to another name while its own lives on.
func changedMember(value *parser.Expr, from, to *parser.Type) *parser.Expr {
	numbers := call("tuple")
	_, lost := EnumMembers(from, to)
	for _, member := range lost {
		numbers.Args = append(numbers.Args, integer(member.Label))
	}
	return call("in", call("toInt16", value), numbers)
}

func nonMember(value *parser.Expr, enum *parser.Type, named bool) *parser.Expr {
	members := call("tuple")
	for _, member := range enum.Args {
		literal := integer(member.Label)
		if named {
			literal = parser.ParseExpr(member.Name)
		}
		if literal == nil {
			return nil
		}
		members.Args = append(members.Args, literal)
	}
	if named {
		value = call("toString", value)
	}
	return call("notIn", value, members)
}
