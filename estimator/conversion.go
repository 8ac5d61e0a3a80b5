package estimator

import (
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"ddlgate/parser"
)

// Conversion is what changing a column's type involves.
type Conversion struct {
	// From is nil where the old type is unknown.
	From, To *parser.Type
	// Rewrites is false where the type is only restated, or the stored bytes stay valid.
	Rewrites bool
	// Loss says how values can fail to convert, or change. It is empty only where the two types are known to lose none.
	Loss string
}

// Convert judges a change of type. from may be nil.
func Convert(from, to *parser.Type) Conversion {
	if from == nil {
		return Conversion{To: to, Rewrites: true}
	}
	return Conversion{from, to, !sameBytes(from, to), loss(from, to)}
}

// storedAs lists the changes that the server makes in the metadata alone.
var storedAs = map[[2]string]bool{
	{"Enum8", "Int8"}: true, {"Enum16", "Int16"}: true,
	{"Date", "UInt16"}: true, {"UInt16", "Date"}: true, {"DateTime", "UInt32"}: true, {"UInt32", "DateTime"}: true,
	// A time zone is not stored.
	{"DateTime", "DateTime"}: true, {"Bool", "UInt8"}: true, {"UInt8", "Bool"}: true,
}

func sameBytes(from, to *parser.Type) bool {
	switch {
	case storedAs[[2]string{from.Name, to.Name}], sameState(from, to):
		return true
	case from.Name == "SimpleAggregateFunction" && len(from.Args) == 2:
		return sameBytes(from.Args[1], to)
	case to.Name == "SimpleAggregateFunction" && len(to.Args) == 2:
		return sameBytes(from, to.Args[1])
	case from.Name != to.Name:
		return false
	case from.IsEnum():
		return enumLoss(from, to) == ""
	case from.Name == "DateTime64" && len(from.Args) > 0 && len(to.Args) > 0:
		return from.Args[0].Name == to.Args[0].Name
	case (from.Name == "Array" || from.Name == "Nullable") && len(from.Args) == 1 && len(to.Args) == 1:
		return sameBytes(from.Args[0], to.Args[0])
	}
	return from.String() == to.String()
}

const lostPrecision = "values lose precision"

// Rounds reports whether every value fits the new type, but some lose their last digits.
func (c Conversion) Rounds() bool { return c.Loss == lostPrecision }

// CutsFraction reports whether a number loses digits after its point, whatever else it may lose.
func (c Conversion) CutsFraction() bool {
	from, _ := c.From.Plain()
	to, _ := c.To.Plain()
	return c.Loss != "" && rounds(from, to)
}

// NeverFails reports whether the server is known to convert every value, if only to another one.
func (c Conversion) NeverFails() bool {
	from, _ := c.From.Plain()
	to, _ := c.To.Plain()
	isInteger := func(t *parser.Type) bool {
		return strings.HasPrefix(strings.TrimPrefix(t.Name, "U"), "Int") && !strings.HasPrefix(t.Name, "Interval")
	}
	wraps := isInteger(from) && (isInteger(to) || isFloat(to)) || isFloat(from) && isFloat(to)
	return c.Loss == "" || (holdsNull(c.To) || !holdsNull(c.From)) && (wraps || nullsMisfits(c.From, c.To))
}

// nullsMisfits reports whether a value that does not convert becomes NULL, where it would otherwise fail the mutation.
func nullsMisfits(fromType, toType *parser.Type) bool {
	from, _ := fromType.Plain()
	to, nullable := toType.Plain()
	if parts := Elements(&parser.Expr{}, from, to); parts != nil {
		return !slices.ContainsFunc(parts, func(e Element) bool { return e.lossy() && !nullsMisfits(e.From, e.To) })
	}
	return from.IsText() && nullable && !to.IsEnum() && to.Name != "JSON" && to.Name != "FixedString"
}

// holdsNull is true of Dynamic and Variant too, which need no Nullable.
func holdsNull(t *parser.Type) bool {
	inner, nullable := t.Plain()
	return nullable || isMixed(inner)
}

func isMixed(t *parser.Type) bool { return t.Name == "Dynamic" || t.Name == "Variant" }

// loss lists the conversions that keep every value. Any other may fail, or change some.
func loss(fromType, toType *parser.Type) string {
	from, _ := fromType.Plain()
	to, _ := toType.Plain()
	hasMember := func(t *parser.Type) bool {
		return slices.ContainsFunc(to.Args, func(member *parser.Type) bool { return member.String() == t.String() })
	}
	switch {
	case isMixed(from) && !isMixed(to) && to.Name != "String":
		return "a value of another type makes the mutation fail, or changes"
	case holdsNull(fromType) && !holdsNull(toType):
		return "a NULL has no value in the new type"
	case from.String() == to.String(), to.Name == "String", to.Name == "Dynamic", widenings[[2]string{from.Name, to.Name}]:
		return ""
	case to.Name == "Variant" && (from.Name != "String" && hasMember(from) ||
		from.Name == "Variant" && !slices.ContainsFunc(from.Args, func(t *parser.Type) bool { return !hasMember(t) })):
		return ""
	case from.Name == to.Name && slices.Contains([]string{"Array", "Map", "Tuple"}, from.Name):
		return elementLoss(from, to)
	case from.IsEnum() && to.IsEnum():
		return enumLoss(from, to)
	case sameState(from, to):
		return ""
	case from.Name == "FixedString" && to.Name == "FixedString" && argument(to, 0) >= argument(from, 0):
		return ""
	case from.Name == "JSON" && to.Name == "JSON":
		return pathLoss(from, to)
	case from.IsText():
		return parsingLoss(to, nullsMisfits(from, toType))
	case to.IsEnum():
		return "a value that is no member makes the mutation fail"
	}
	return rangeLoss(from, to)
}

// parsingLoss says what becomes of a string that is no value of the type, and of one that only nearly is.
func parsingLoss(to *parser.Type, nulls bool) string {
	invalid := "a string that is no valid " + to.Name + map[bool]string{true: " becomes NULL", false: " makes the mutation fail"}[nulls]
	switch {
	case to.Name == "FixedString":
		return "a longer string makes the mutation fail, and a shorter one is padded with zero bytes"
	case to.Name == "JSON":
		return invalid + ", and a valid one changes: nulls and empty objects go, long numbers lose digits, and a time loses its offset"
	case isTime(to):
		return invalid + ", a time out of its range is clamped, and a finer one is cut"
	case isFloat(to) || to.Name == "Decimal":
		return invalid + ", long numbers lose digits, and 2.10 becomes equal to 2.1"
	case strings.Contains(to.Name, "Int") && !nulls:
		return invalid + ", a number out of its range wraps around, and 007 becomes equal to 7"
	case strings.Contains(to.Name, "Int"):
		return invalid + ", and 007 becomes equal to 7"
	}
	return invalid
}

var levelledStates = strings.Fields("quantile quantiles quantileExact quantilesExact quantileTDigest quantilesTDigest quantileTiming quantilesTiming")

// sameState reports whether two states differ only in the levels of a quantile, which are not stored.
func sameState(from, to *parser.Type) bool {
	return from.Name == "AggregateFunction" && to.Name == from.Name && len(from.Args) > 0 && len(to.Args) > 0 &&
		from.Args[0].Name == to.Args[0].Name && slices.Contains(levelledStates, from.Args[0].Name) &&
		slices.EqualFunc(from.Args[1:], to.Args[1:], func(a, b *parser.Type) bool { return a.String() == b.String() })
}

// widenings keep every value, although the two types are of different kinds.
var widenings = map[[2]string]bool{
	{"IPv4", "IPv6"}: true, {"IPv4", "UInt32"}: true, {"IPv4", "UInt64"}: true, {"UInt32", "IPv4"}: true,
	{"UInt16", "Date"}: true, {"UInt32", "DateTime"}: true,
}

func isTime(t *parser.Type) bool  { return strings.HasPrefix(t.Name, "Date") }
func isFloat(t *parser.Type) bool { return strings.Contains(t.Name, "Float") }

// rangeLoss compares what two numbers, or two times, can hold.
func rangeLoss(from, to *parser.Type) string {
	if counter := map[string]string{"Date": "UInt16", "DateTime": "UInt32"}[from.Name]; counter != "" && strings.Contains(to.Name, "Int") {
		from = &parser.Type{Name: counter}
	}
	a, okA := capacityOf(from)
	b, okB := capacityOf(to)
	switch {
	case !okA || !okB || isTime(from) != isTime(to) || from.IsEnum() && to.Name == "Decimal":
		return "values may fail to convert, or change their meaning"
	case isTime(from) && (a.signed && !b.signed || a.whole > b.whole):
		return "a time out of the new range is clamped, or wraps around" + map[bool]string{true: ", and the others are cut short"}[rounds(from, to)]
	}
	var misfits string
	switch {
	case a.signed && !b.signed && a.whole > b.whole:
		misfits = "negative and large values do not fit"
	case a.signed && !b.signed:
		misfits = "negative values do not fit"
	case a.whole > b.whole || isFloat(from) && !isFloat(to):
		misfits = "large values do not fit"
	}
	switch {
	case !rounds(from, to):
		return misfits
	case misfits == "":
		return lostPrecision
	case b.fraction == 0:
		return "fractions are cut off, and values out of range do not fit"
	}
	return misfits + ", and others lose precision"
}

// rounds reports whether some numbers or times that are in the new type's range lose their last digits.
func rounds(from, to *parser.Type) bool {
	a, okA := capacityOf(from)
	b, okB := capacityOf(to)
	return okA && okB && (a.fraction > b.fraction || isFloat(to) && !isFloat(from) && a.whole+a.fraction > b.whole)
}

// droppedElements returns the places in a tuple of the elements that the new type lacks. Named tuples are converted by name.
func droppedElements(from, to *parser.Type) (places []int) {
	for i, element := range from.Args {
		if byName(from, to) && !slices.ContainsFunc(to.Args, func(t *parser.Type) bool { return t.Label == element.Label }) {
			places = append(places, i)
		}
	}
	return places
}

func byName(from, to *parser.Type) bool {
	return from.Name == "Tuple" && len(from.Args) > 0 && len(to.Args) > 0 && from.Args[0].Label != "" && to.Args[0].Label != ""
}

func elementLoss(from, to *parser.Type) string {
	if dropped := droppedElements(from, to); dropped != nil {
		return "the element " + from.Args[dropped[0]].Label + " is erased, since named tuples are converted by name"
	}
	if !byName(from, to) && len(to.Args) != len(from.Args) {
		return "the number of elements differs, which makes the mutation fail"
	}
	reason := ""
	for _, part := range Elements(&parser.Expr{}, from, to) {
		if part.lossy() && (reason == "" || reason == lostPrecision) {
			reason = loss(part.From, part.To)
		}
	}
	return reason
}

func pathLoss(from, to *parser.Type) string {
	for _, hint := range to.Args {
		switch known := slices.ContainsFunc(from.Args, func(old *parser.Type) bool { return old.String() == hint.String() }); {
		case known:
		case strings.EqualFold(hint.Label, "SKIP") || strings.HasPrefix(strings.ToUpper(hint.Name), "SKIP "):
			return "the skipped paths are dropped"
		case hint.Label != "":
			misfit := "a value that does not fit the type of " + hint.Label + " is changed or makes the mutation fail"
			if !holdsNull(hint) {
				misfit += ", and a row without that path gets the type's default"
			}
			return misfit
		}
	}
	return ""
}

// EnumMembers sorts the members of the enum from into those whose stored rows stay right in the enum to, and the rest.
// A new name for a number is allowed, since only the number is stored.
func EnumMembers(from, to *parser.Type) (kept, lost []*parser.Type) {
	numbers, inUse := make(map[string]string, len(to.Args)), make(map[string]bool, len(to.Args))
	for _, member := range to.Args {
		numbers[member.Name], inUse[member.Label] = member.Label, true
	}
	for _, member := range from.Args {
		if n, named := numbers[member.Name]; named && n == member.Label || !named && inUse[member.Label] {
			kept = append(kept, member)
		} else {
			lost = append(lost, member)
		}
	}
	return kept, lost
}

func enumLoss(from, to *parser.Type) string {
	_, lost := EnumMembers(from, to)
	switch {
	case len(lost) == 0:
		return ""
	case slices.ContainsFunc(to.Args, func(member *parser.Type) bool { return member.Name == lost[0].Name }):
		return fmt.Sprintf("the member %s is renumbered, and stored rows keep the old number", lost[0].Name)
	}
	return fmt.Sprintf("the member %s is removed", lost[0].Name)
}

// capacity is what a number or a time can hold, in bits before and after the point.
type capacity struct {
	signed          bool
	whole, fraction float64
}

const bitsPerDigit = 3.3219

func argument(t *parser.Type, i int) float64 {
	if i >= len(t.Args) {
		return 0
	}
	n, _ := strconv.Atoi(t.Args[i].Name) // a placeholder counts as 0
	return float64(n)
}

func capacityOf(t *parser.Type) (capacity, bool) {
	if size, err := strconv.Atoi(strings.TrimPrefix(strings.TrimPrefix(t.Name, "U"), "Int")); err == nil {
		if t.Name[0] == 'U' {
			return capacity{whole: float64(size)}, true
		}
		return capacity{signed: true, whole: float64(size - 1)}, true
	}
	if t.IsEnum() {
		var c capacity
		for _, member := range t.Args {
			n, _ := strconv.Atoi(member.Label) // the parser numbers every member
			c.signed, c.whole = c.signed || n < 0, max(c.whole, float64(bits.Len(uint(max(n, -n-1)))))
		}
		return c, true
	}
	switch t.Name {
	case "Bool":
		return capacity{whole: 1}, true
	// A float is exact for integers only as far as its mantissa goes.
	case "BFloat16":
		return capacity{true, 8, 8}, true
	case "Float32":
		return capacity{true, 24, 24}, true
	case "Float64":
		return capacity{true, 53, 53}, true
	case "Decimal":
		return capacity{true, (argument(t, 0) - argument(t, 1)) * bitsPerDigit, argument(t, 1) * bitsPerDigit}, true
	// Times count in seconds, so a day's precision is negative.
	case "Date":
		return capacity{false, 32.4, -16}, true
	case "Date32":
		return capacity{true, 34, -16}, true
	case "DateTime":
		return capacity{false, 32, 0}, true
	case "DateTime64":
		// Its 63 bits hold the ticks: at nine digits it ends in 2262.
		return capacity{true, min(38, 63-argument(t, 0)*bitsPerDigit), argument(t, 0) * bitsPerDigit}, true
	}
	return capacity{}, false
}
