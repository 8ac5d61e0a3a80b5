package classify

import (
	"slices"
	"strings"

	"ddlgate/parser"
	"ddlgate/schema"
)

// The functions whose result is not given by their arguments, in lower case.
var (
	perRowPrefixes = strings.Fields(`rand generate fuzz arrayshuffle arraypartialshuffle arrayrandom
		rownumber blocknumber blocksize nowinblock running neighbor`)
	lookupPrefixes = strings.Fields(`dictget dicthas dictisin joinget`)
	// clockWords may also stand without brackets.
	clockWords     = strings.Fields(`current_date current_timestamp current_time localtime localtimestamp utc_timestamp`)
	localFunctions = strings.Fields(`now now64 today yesterday curdate curtime currentdate utctimestamp file
		hostname fqdn uptime version serveruuid getmacro getsetting currentuser shardnum tcpport`)
)

func hasAnyPrefix(name string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// VariesByRow reports whether a function can give two rows with the same arguments different results.
func VariesByRow(function string) bool {
	return hasAnyPrefix(strings.ToLower(function), perRowPrefixes)
}

// LooksUp reports whether a function reads a dictionary or a Join table.
func LooksUp(function string) bool { return hasAnyPrefix(strings.ToLower(function), lookupPrefixes) }

// Volatile reports whether a function can give another result at another time, or on another replica.
func Volatile(function string) bool {
	lower := strings.ToLower(function)
	return VariesByRow(lower) || LooksUp(lower) || slices.Contains(localFunctions, lower) || slices.Contains(clockWords, lower)
}

// ReadsTable reports whether the node is a subquery, or the x IN table that stands for one.
func ReadsTable(e *parser.Expr) bool {
	return e.Kind == parser.Subquery ||
		e.Is("in", "notIn", "globalIn", "globalNotIn") && len(e.Args) == 2 && e.Args[1].Kind == parser.Ident && !strings.HasPrefix(e.Args[1].Text, "(")
}

// constantPrefixes, in lower case, start the functions that need no argument to give the same value everywhere.
var constantPrefixes = strings.Fields(`array tuple map emptyarray count pi currentdatabase`)

// fromOutside reports whether a call has no arguments, and so can only take its value from the server or the moment.
func fromOutside(call *parser.Expr) bool {
	return len(call.Args) == 0 && call.Name != "e" && !hasAnyPrefix(strings.ToLower(call.Name), constantPrefixes)
}

// Unsteady returns the first node by which an expression may give a row another value at another time or place, or nil.
// The table's columns, which may be unknown, tell a name such as current_date from the function.
func Unsteady(e *parser.Expr, t *schema.Table) *parser.Expr {
	for node := range e.Nodes() {
		isClock := node.Kind == parser.Ident && slices.Contains(clockWords, strings.ToLower(node.Name)) && t.Column(node.Name) == nil
		if isClock || ReadsTable(node) || node.Kind == parser.Call && (Volatile(node.Name) || fromOutside(node)) {
			return node
		}
	}
	return nil
}
