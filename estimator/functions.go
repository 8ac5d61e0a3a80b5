package estimator

import (
	"slices"
	"strings"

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

func variesByRow(name string) bool {
	return hasAnyPrefix(strings.ToLower(name), "rand", "generateuuid", "generateulid", "generatesnowflake", "generateserial",
		"rownumber", "blocknumber", "blocksize", "nowinblock", "fuzzbits", "running", "neighbor")
}

// localFunctions, in lower case, depend on when or where they run.
var localFunctions = strings.Fields(`now now64 today yesterday curdate current_date current_timestamp utctimestamp utc_timestamp
	hostname fqdn uptime version serveruuid getmacro getsetting currentuser shardnum tcpport`)

// Volatile reports whether a function can give another result at another time, or on another replica.
func Volatile(function string) bool {
	lower := strings.ToLower(function)
	return variesByRow(lower) || slices.Contains(localFunctions, lower) || hasAnyPrefix(lower, "dictget", "dicthas", "dictisin", "joinget")
}

// repeatable reports whether an expression gives a row the same value whenever and wherever it is evaluated.
func repeatable(e *parser.Expr) bool {
	for node := range e.Nodes() {
		if node.Kind == parser.Subquery || node.Kind == parser.Call && Volatile(node.Name) || ReadsTable(node) {
			return false
		}
	}
	return true
}

// ReadsTable reports whether the node is a subquery, or the x IN table that stands for one.
func ReadsTable(e *parser.Expr) bool {
	return e.Kind == parser.Subquery ||
		e.Is("in", "notIn", "globalIn", "globalNotIn") && len(e.Args) == 2 && e.Args[1].Kind == parser.Ident && e.Args[1].Text[0] != '('
}
