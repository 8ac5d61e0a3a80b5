package estimator

import (
	"slices"
	"strings"
	"time"

	"ddlgate/parser"
	"ddlgate/schema"
)

// period is a span of the calendar by which a table can be partitioned.
type period uint8

const (
	daily period = iota + 1
	weekly
	monthly
	quarterly
	yearly
)

var periods = map[string]period{
	"toDate": daily, "toYYYYMMDD": daily, "toStartOfDay": daily, "toMonday": weekly,
	"toYYYYMM": monthly, "toStartOfMonth": monthly, "toStartOfQuarter": quarterly, "toYear": yearly, "toStartOfYear": yearly,
}

// periodOf returns the period and the column of f(column). A time zone of its own makes it incomparable.
func periodOf(e *parser.Expr, t *schema.Table) (period, *parser.Column) {
	column, p := e, daily
	if e.Kind == parser.Call && len(e.Args) == 1 {
		column, p = e.Args[0], periods[e.Name]
	}
	c := t.Column(column.Name)
	if p == 0 || column.Kind != parser.Ident || c == nil || c.Type == nil || !strings.HasPrefix(c.Type.Name, "Date") ||
		column == e && !isDate(c.Type) {
		return 0, nil
	}
	return p, c
}

func isDate(t *parser.Type) bool { return t.Name == "Date" || t.Name == "Date32" }

// within reports whether each span of p lies inside one span of other.
func (p period) within(other period) bool {
	return p == other || p == daily || p < other && p != weekly
}

func (p period) startsAt(t time.Time) bool {
	switch {
	case t.Hour() != 0 || t.Minute() != 0 || t.Second() != 0 || t.Nanosecond() != 0:
		return false
	case p == weekly:
		return t.Weekday() == time.Monday
	case p == quarterly:
		return t.Day() == 1 && t.Month()%3 == 1
	case p == yearly:
		return t.YearDay() == 1
	}
	return p == daily || t.Day() == 1
}

// uniform reports whether e has one value for all the rows of a partition.
func uniform(e *parser.Expr, t *schema.Table) bool {
	key := t.PartitionBy.Members()
	switch {
	case e.Kind == parser.Unknown:
		return false
	case slices.ContainsFunc(key, e.Equal), e.Equal(partitionID), e.Equal(virtualKeys[1]):
		return true
	case slices.ContainsFunc(key, func(member *parser.Expr) bool { return followsPeriod(e, member, t) }):
		return true
	case e.Kind == parser.Call && harmlessName(spelledOut(e).Name) == "":
		return false // it may be user-defined, and give each row another value
	}
	return e.Kind != parser.Ident && !slices.ContainsFunc(e.Args, func(arg *parser.Expr) bool { return !uniform(arg, t) })
}

// followsPeriod reports whether e is a coarser period than the key's, or a range that starts and ends with one.
func followsPeriod(e, key *parser.Expr, t *schema.Table) bool {
	p, column := periodOf(key, t)
	if column == nil {
		return false
	}
	if other, c := periodOf(e, t); c == column {
		return p.within(other)
	}
	if e.Kind != parser.Call || len(e.Args) < 2 {
		return false
	}
	// A limit that includes its own day ends a period only where the subject counts in days.
	subject, byDay := e.Args[0], isDate(column.Type)
	if subject.Is("toDate") && len(subject.Args) == 1 {
		subject, byDay = subject.Args[0], true
	}
	starts := func(limit *parser.Expr, daysLater int) bool {
		at, ok := moment(limit, byDay)
		return ok && (daysLater == 0 || byDay) && p.startsAt(at.AddDate(0, 0, daysLater))
	}
	switch {
	case subject.Kind != parser.Ident || subject.Name != column.Name:
		return false
	case e.Is("less", "greaterOrEquals"):
		return starts(e.Args[1], 0)
	case e.Is("lessOrEquals", "greater"):
		return starts(e.Args[1], 1)
	}
	return e.Is("between", "notBetween") && len(e.Args) == 3 && starts(e.Args[1], 0) && starts(e.Args[2], 1)
}

// moment reads a literal that the server takes in the column's own time zone.
func moment(e *parser.Expr, byDay bool) (time.Time, bool) {
	if byDay && e.Is("toDate") && len(e.Args) == 1 {
		e = e.Args[0]
	}
	for _, layout := range []string{time.DateOnly, time.DateTime} {
		if t, err := time.Parse(layout, e.Name); err == nil && e.Kind == parser.String {
			return t, true
		}
	}
	return time.Time{}, false
}

// namedPartitions returns the partitions that e lists by value or id, or nil if it does anything else.
func namedPartitions(e, key *parser.Expr) []string {
	if e.Is("or") {
		var all []string
		for _, arg := range e.Args {
			named := namedPartitions(arg, key)
			if named == nil {
				return nil
			}
			all = append(all, named...)
		}
		return all
	}
	members := key.Members()
	if e.Is("and") {
		return namedByMembers(e.Args, members)
	}
	subject, values := equality(e)
	prefix, open, end := "", "", ""
	switch {
	case subject == nil:
		return nil
	case subject.Equal(partitionID):
		prefix = "ID "
	case len(members) == 1 && subject.Equal(members[0]):
		if key.Is("tuple") {
			open, end = "tuple(", ")"
		}
	case !subject.Equal(key):
		return nil
	}
	var named []string
	for _, value := range values {
		named = append(named, prefix+open+literalText(value)+end)
	}
	return named
}

// namedByMembers reads a = 1 AND b = 2 for the key (a, b).
func namedByMembers(conditions, members []*parser.Expr) []string {
	if len(conditions) != len(members) {
		return nil
	}
	parts := make([]string, len(members))
	for _, condition := range conditions {
		subject, values := equality(condition)
		at := slices.IndexFunc(members, subject.Equal)
		if at < 0 || len(values) != 1 || parts[at] != "" {
			return nil
		}
		parts[at] = literalText(values[0])
	}
	return []string{"(" + strings.Join(parts, ", ") + ")"}
}

// equality reads subject = literal and subject IN (literals).
func equality(e *parser.Expr) (subject *parser.Expr, values []*parser.Expr) {
	if !e.Is("equals", "in") || len(e.Args) != 2 {
		return nil, nil
	}
	subject, value := e.Args[0], e.Args[1]
	if e.Is("equals") && isLiteral(subject) {
		subject, value = value, subject
	}
	values = []*parser.Expr{value}
	single := subject.Is("tuple") && len(value.Args) > 0 && !value.Args[0].Is("tuple")
	if e.Is("in") && value.Is("tuple", "array") && !single {
		values = value.Args
	}
	if len(values) == 0 || slices.ContainsFunc(values, func(v *parser.Expr) bool { return !isLiteral(v) }) {
		return nil, nil
	}
	return subject, values
}

func isLiteral(e *parser.Expr) bool {
	if e.Is("tuple") {
		return !slices.ContainsFunc(e.Args, func(arg *parser.Expr) bool { return !isLiteral(arg) })
	}
	return e.Kind == parser.Number || e.Kind == parser.String
}

func literalText(e *parser.Expr) string { return strings.TrimPrefix(e.String(), "tuple") }
