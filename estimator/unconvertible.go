package estimator

import (
	"slices"
	"strings"

	"ddlgate/parser"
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
	from, wasNullable := plainType(c.From)
	to, isNullable := plainType(c.To)
	if wasNullable && !isNullable {
		checks = append(checks, conversionCheck{where: call("isNull", column), nulls: true})
	}
	// Whoever asks for a coarser type means to round.
	if reason := loss(from, to); reason != "" && reason != lostPrecision {
		checks = append(checks, conversionCheck{where: misfit(column, c.From, c.To, false), old: misfit(column, c.From, c.To, true)})
	}
	return checks
}

// misfit is true for a value, other than NULL, that the new type cannot hold. It is nil where that cannot be asked.
func misfit(value *parser.Expr, fromType, toType *parser.Type, old bool) *parser.Expr {
	from, nullable := plainType(fromType)
	to, _ := plainType(toType)
	if nullable {
		if inner := misfit(call("assumeNotNull", value), from, to, old); inner != nil {
			return call("and", call("isNotNull", value), inner)
		}
		return nil
	}
	_, fromNumber := capacityOf(from)
	_, toNumber := capacityOf(to)
	isText := from.Name == "String" || from.Name == "FixedString"
	switch {
	case from.Name == "Array" && to.Name == "Array" && len(from.Args) == 1 && len(to.Args) == 1:
		return elementMisfit(value, from.Args[0], to.Args[0], old)
	case isEnum(from) && isEnum(to):
		return changedMember(value, from, to)
	case isEnum(to):
		return nonMember(value, to, isText)
	case isText && to.Name == "FixedString" && len(to.Args) == 1:
		return call("greater", call("length", value), integer(to.Args[0].Name))
	case isEnum(from) && toNumber:
		return call("isNull", call("accurateCastOrNull", call("toInt16", value), text(to.String())))
	case fromNumber && toNumber && strings.HasPrefix(from.Name, "Date") && strings.HasPrefix(to.Name, "Date"):
		// A time out of range wraps around, even in an accurate cast.
		return call("notEquals", call("toYear", call("CAST", value, text(to.String()))), call("toYear", value))
	case old && isText:
		return call("isNull", call("to"+to.Name+"OrNull", value))
	case old:
		return call("notEquals", call("CAST", value, text(to.String())), value)
	case (isText || fromNumber) && (toNumber || slices.Contains([]string{"UUID", "IPv4", "IPv6"}, to.Name)):
		return call("isNull", call("accurateCastOrNull", value, text(to.String())))
	}
	return nil
}

func elementMisfit(array *parser.Expr, from, to *parser.Type, old bool) *parser.Expr {
	element := ident("_element")
	var troubles []*parser.Expr
	bareFrom, wasNullable := plainType(from)
	bareTo, isNullable := plainType(to)
	if wasNullable && !isNullable {
		troubles = append(troubles, call("isNull", element))
	}
	if loss(bareFrom, bareTo) != "" {
		troubles = append(troubles, misfit(element, from, to, old))
	}
	if len(troubles) == 0 || slices.Contains(troubles, nil) {
		return nil
	}
	return call("arrayExists", call("lambda", element, joined("or", troubles)), array)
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

func nonMember(value *parser.Expr, enum *parser.Type, byName bool) *parser.Expr {
	members := call("tuple")
	for _, member := range enum.Args {
		literal := integer(member.Label)
		if byName {
			literal = parser.ParseExpr(member.Name)
		}
		if literal == nil {
			return nil
		}
		members.Args = append(members.Args, literal)
	}
	if byName {
		value = call("toString", value)
	}
	return call("notIn", value, members)
}
