package estimator

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"ddlgate/parser"
	"ddlgate/schema"
)

// lifetime is one branch of a TTL expression, read as a moment plus a constant time.
type lifetime struct {
	// base is what remains without casts, rounding and constant intervals.
	base *parser.Expr
	// seconds counts a month and a year at their average length.
	seconds float64
	// varies says that seconds is only the longest of several.
	varies bool
	// rounding names the functions that round the time down, which together take off less than slack.
	rounding string
	slack    float64
	// kind is the name of the type, or "" if that is unknown.
	kind string
	// reach holds, for each of wrappingKinds that the value passes through, the longest time that was added by then.
	reach [len(wrappingKinds)]float64
}

// wrappingKinds are the types whose range a TTL may pass, with the last second of each. An unknown one is taken for a DateTime.
var wrappingKinds = [...]struct {
	kind string
	last int64
}{{"DateTime", math.MaxUint32}, {"Date", math.MaxUint16 * day}, {"", math.MaxUint32}}

func (l *lifetime) noteReach() {
	for i, limit := range wrappingKinds {
		if limit.kind == l.kind {
			l.reach[i] = max(l.reach[i], l.seconds)
		}
	}
}

const (
	hour = 60 * 60
	day  = 24 * hour
	year = 365.25 * day
)

var unitSeconds = map[string]float64{
	"Second": 1, "Minute": 60, "Hour": hour, "Day": day, "Week": 7 * day, "Month": year / 12, "Quarter": year / 4, "Year": year,
}

// timeFunctions gives the type of each cast, and the most that it rounds off.
var timeFunctions = map[string]struct {
	kind  string
	slack float64
}{
	"toDateTime": {"DateTime", 0}, "fromUnixTimestamp": {"DateTime", 0}, "toDateTime64": {"DateTime64", 0},
	"toStartOfMinute": {"DateTime", 60}, "toStartOfHour": {"DateTime", hour}, "toStartOfDay": {"DateTime", day},
	"toDate": {"Date", day}, "toDate32": {"Date32", day}, "toMonday": {"Date", 7 * day}, "toStartOfWeek": {"Date", 7 * day},
	"toStartOfMonth": {"Date", 31 * day}, "toStartOfQuarter": {"Date", 92 * day}, "toStartOfYear": {"Date", 366 * day},
}

// lifetimes reads each branch of a TTL expression.
func lifetimes(e *parser.Expr, t *schema.Table) []lifetime {
	var list []lifetime
	if results := branches(e); results != nil {
		for _, result := range results {
			list = append(list, lifetimes(result, t)...)
		}
		return list
	}
	if f, ok := timeFunctions[e.Name]; ok && e.Kind == parser.Call && len(e.Args) > 0 {
		list = lifetimes(e.Args[0], t)
		for i := range list {
			list[i].convert(e.Name, f.kind, f.slack)
		}
		return list
	}
	if moment, count, unit, sign := sum(e); moment != nil {
		n, varies, ok := longest(count)
		list = lifetimes(moment, t)
		// What a bare number counts depends on the type.
		if ok && (unit != 0 || !slices.ContainsFunc(list, func(l lifetime) bool { return !strings.HasPrefix(l.kind, "Date") })) {
			for i := range list {
				list[i].add(sign*n, unit, varies)
			}
			return list
		}
	}
	l := lifetime{base: e}
	if c := t.Column(e.Name); e.Kind == parser.Ident && c != nil && c.Type != nil {
		inner, _ := c.Type.Plain()
		l.kind = inner.Name
	}
	return []lifetime{l}
}

func (l *lifetime) inDays() bool { return l.kind == "Date" || l.kind == "Date32" }

func (l *lifetime) convert(function, kind string, slack float64) {
	if slack > day || slack > 0 && !l.inDays() {
		l.rounding, l.slack = l.rounding+" "+function, l.slack+slack
	}
	l.kind = kind
	l.noteReach()
}

func (l *lifetime) add(count, unit float64, varies bool) {
	switch {
	case unit == 0 && l.inDays():
		unit = day
	case unit == 0:
		unit = 1
	case unit < day && l.inDays():
		l.kind = map[string]string{"Date": "DateTime", "Date32": "DateTime64"}[l.kind]
	}
	l.seconds, l.varies = l.seconds+count*unit, l.varies || varies
	l.noteReach()
}

// branches returns the possible results of a conditional, or nil for anything else.
func branches(e *parser.Expr) []*parser.Expr {
	first := 1
	switch {
	case e.Kind != parser.Call || len(e.Args) < 3:
		return nil
	case e.Name == "caseWithExpression":
		first = 2
	case !strings.EqualFold(e.Name, "if") && e.Name != "multiIf":
		return nil
	}
	var results []*parser.Expr
	for i := first; i < len(e.Args)-1; i += 2 {
		results = append(results, e.Args[i])
	}
	return append(results, e.Args[len(e.Args)-1])
}

var addingFunctions = []string{"plus", "adddate", "dateadd", "date_add", "timestampadd", "timestamp_add"}

// sum splits moment + count * unit. The unit is 0 for a bare number, and the moment nil where e is no sum.
func sum(e *parser.Expr) (moment, count *parser.Expr, unit, sign float64) {
	name := strings.ToLower(e.Name)
	adds := slices.Contains(addingFunctions, name)
	switch {
	case e.Kind != parser.Call:
	case adds && len(e.Args) == 3 && unitOf(e.Args[0].Name) != 0:
		return e.Args[2], e.Args[1], unitOf(e.Args[0].Name), 1
	case len(e.Args) != 2:
	case adds || name == "minus":
		moment, count, sign = e.Args[0], e.Args[1], 1
		if !adds {
			sign = -1
		} else if moment.Kind == parser.Number || strings.HasPrefix(moment.Name, "toInterval") {
			moment, count = count, moment
		}
		if word, ok := strings.CutPrefix(count.Name, "toInterval"); ok && count.Kind == parser.Call && len(count.Args) == 1 && unitOf(word) != 0 {
			return moment, count.Args[0], unitOf(word), sign
		}
		return moment, count, 0, sign
	case strings.HasPrefix(name, "add") && unitOf(name[len("add"):]) != 0:
		return e.Args[0], e.Args[1], unitOf(name[len("add"):]), 1
	}
	return nil, nil, 0, 0
}

func unitOf(word string) float64 {
	if word == "" {
		return 0
	}
	return unitSeconds[strings.ToUpper(word[:1])+strings.TrimSuffix(strings.ToLower(word[1:]), "s")]
}

// longest returns a constant, or the largest of those that a conditional chooses from.
func longest(e *parser.Expr) (n float64, varies, ok bool) {
	results := branches(e)
	if results == nil {
		n, ok = number(e)
		return n, false, ok
	}
	for _, result := range results {
		if each, _, constant := longest(result); constant {
			n, ok = max(n, each), true
		}
	}
	return n, true, ok
}

func number(e *parser.Expr) (float64, bool) {
	if e.Is("multiply", "plus") && len(e.Args) == 2 {
		a, okA := number(e.Args[0])
		b, okB := number(e.Args[1])
		if e.Is("plus") {
			return a + b, okA && okB
		}
		return a * b, okA && okB
	}
	if e.Kind != parser.Number {
		return 0, false
	}
	n, err := strconv.ParseFloat(strings.ReplaceAll(e.Name, "_", ""), 64)
	return n, err == nil
}

// TTLOverflow returns the end of the type's range that a TTL passes for a row of this moment, or the zero time.
// certain is false where the type is unknown, and taken for a DateTime.
func TTLOverflow(ttl *parser.Expr, t *schema.Table, now time.Time) (end time.Time, certain bool) {
	list := lifetimes(ttl, t)
	for i, limit := range wrappingKinds {
		if slices.ContainsFunc(list, func(l lifetime) bool { return l.reach[i] > float64(limit.last-now.Unix()) }) {
			return time.Unix(limit.last, 0).UTC(), limit.kind != ""
		}
	}
	return time.Time{}, false
}

// TTLGivesZero says whether a TTL expression has the constant time 0 as a result, and whether it may give that time at all.
func TTLGivesZero(e *parser.Expr, t *schema.Table) (constant, possible bool) {
	for _, l := range lifetimes(e, t) {
		literal := l.base.Kind == parser.Number || l.base.Kind == parser.String
		zero := literal && l.seconds == 0 && slices.Contains([]string{"0", "1970-01-01", "1970-01-01 00:00:00"}, l.base.Name)
		constant, possible = constant || zero, possible || zero || !literal && (l.seconds <= 0 || l.varies)
	}
	return constant, possible
}
