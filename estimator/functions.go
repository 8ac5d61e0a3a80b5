package estimator

import (
	"slices"
	"strings"

	"ddlgate/internal/classify"
	"ddlgate/parser"
)

func hasAnyPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// orderedFunctions, in lower case, never reverse the order of their first argument's values, or always do.
var orderedFunctions = strings.Fields(`todate todate32 todatetime todatetime64 date toyear year toisoyear tomonday
	tolastdayofmonth tolastdayofweek toyyyymm toyyyymmdd toyyyymmddhhmmss toyearweek totimezone timeslot
	toint64 touint64 toint32 touint32 tofloat64 intdiv divide minus negate floor ceil round assumenotnull tonullable`)

func keepsOrder(lowerName string) bool {
	return slices.Contains(orderedFunctions, lowerName) ||
		hasAnyPrefix(lowerName, "tostartof", "torelative", "tounixtimestamp", "fromunixtimestamp64")
}

// Volatile reports whether a function can give another result at another time, or on another replica.
func Volatile(function string) bool { return classify.Volatile(function) }

// ReadsTable reports whether the node is a subquery, or the x IN table that stands for one.
func ReadsTable(e *parser.Expr) bool { return classify.ReadsTable(e) }
