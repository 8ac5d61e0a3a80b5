// Package names knows the types, engines, functions and settings of ClickHouse 26.7, and finds those that a statement uses.
package names

import (
	"cmp"
	_ "embed" // for names.txt
	"slices"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"

	"ddlgate/internal/nearest"
)

// Kind is one of a server's lists.
type Kind string

// The kinds. Each reads as a noun in a message.
const (
	Type           Kind = "type"
	Engine         Kind = "table engine"
	DatabaseEngine Kind = "database engine"
	Codec          Kind = "codec"
	IndexType      Kind = "index type"
	Function       Kind = "function"
	Setting        Kind = "setting"
	TableSetting   Kind = "table setting"

	// Only a live server can list these.
	StoragePolicy Kind = "storage policy"
	Disk          Kind = "disk"
	Volume        Kind = "volume"
	TimeZone      Kind = "time zone"
	Macro         Kind = "macro"

	// inert are the functions known to use only their arguments, the clock, chance and the server's own tables.
	inert Kind = "inert function"
	// aggregate are the aggregate functions, without their combinators.
	aggregate Kind = "aggregate function"
	// switches are the table settings that are on or off.
	switches Kind = "table switch"
)

// Code is the server's error code for a name that it does not have.
func (k Kind) Code() int {
	return map[Kind]int{
		Type: 50, Engine: 56, DatabaseEngine: 336, Codec: 432, IndexType: 80, Function: 46, Setting: 115, TableSetting: 115,
		StoragePolicy: 478, Disk: 479, Volume: 450, TimeZone: 36, Macro: 139,
	}[k]
}

// List is a server's names of one kind. One that it takes in any case starts with [AnyCase].
type List struct {
	all   []string
	exact map[string]bool
	// anyCase has the spelling of each by its lower case.
	anyCase map[string]string
}

// AnyCase marks a name of a [List].
const AnyCase = "~"

// NewList indexes the names.
func NewList(marked []string) List {
	l := List{exact: make(map[string]bool, len(marked)), anyCase: map[string]string{}}
	for _, name := range marked {
		name, loose := strings.CutPrefix(name, AnyCase)
		if l.all, l.exact[name] = append(l.all, name), true; loose {
			l.anyCase[strings.ToLower(name)] = name
		}
	}
	return l
}

// Has reports whether the server takes this spelling.
func (l List) Has(name string) bool { return l.exact[name] || l.anyCase[strings.ToLower(name)] != "" }

// Spelling returns the server's own for a name that it takes in any case, and any other name as it is.
func (l List) Spelling(name string) string {
	if l.exact[name] {
		return name
	}
	return cmp.Or(l.anyCase[strings.ToLower(name)], name)
}

// Empty reports whether the list has no names, as when it could not be read.
func (l List) Empty() bool { return len(l.all) == 0 }

// Hint suggests the nearest name, in the form of [nearest.Hint].
func (l List) Hint(name string) string { return nearest.Hint(name, l.all) }

// Near reports whether the name is a slip of the pen away from one on the list.
func (l List) Near(name string) bool {
	const slip = 2
	return slices.ContainsFunc(l.all, func(other string) bool {
		return max(len(name)-len(other), len(other)-len(name)) <= slip && levenshtein.ComputeDistance(name, other) <= min(slip, len(name)/4)
	}) || slices.ContainsFunc(l.all, func(other string) bool { return strings.EqualFold(name, other) })
}

// go test ./internal/names -update writes the file from the test server.
//
//go:embed names.txt
var text string

var shipped = sync.OnceValue(func() map[Kind]List {
	sections := map[Kind][]string{}
	for section := range strings.SplitSeq(text, "# ") {
		kind, rest, _ := strings.Cut(section, "\n")
		sections[Kind(kind)] = strings.Fields(rest)
	}
	sections[Function] = slices.Concat(sections[inert], sections[Function])
	sections[TableSetting] = slices.Concat(sections[switches], sections[TableSetting])
	// Official builds have these, and the build that gave the file does not.
	sections[Engine] = append(sections[Engine], "NATS", "RabbitMQ", "Hive", "ArrowFlight")
	lists := map[Kind]List{}
	for kind, marked := range sections {
		lists[kind] = NewList(marked)
	}
	return lists
})

// Shipped returns the names that 26.7 has. It is empty for a kind that differs from server to server.
func Shipped(kind Kind) List { return shipped()[kind] }

// Inert reports whether a built-in function is known to reach no network, file or program.
func Inert(function string) bool { return Shipped(inert).Has(function) }

// Aggregates reports whether a function makes one value of many rows.
func Aggregates(function string) bool {
	if Shipped(Function).Has(function) {
		return Shipped(aggregate).Has(function)
	}
	return slices.ContainsFunc(Use{Kind: Function, Name: function}.Spellings(), Shipped(aggregate).Has)
}

// Switch reports whether a table setting is on or off.
func Switch(setting string) bool { return Shipped(switches).Has(setting) }
