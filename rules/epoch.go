package rules

import (
	"slices"
	"strings"
	"time"

	"ddlgate/parser"
)

// dated returns a condition whose bounds are written as dates, where they are numbers or conversions that stand for one.
// A number counts only within a year of the server's time, so that an id is not taken for a time.
func (p *pass) dated(e *parser.Expr) *parser.Expr {
	if p.config.Now.IsZero() || !e.Is("and", "less", "lessOrEquals", "greater", "greaterOrEquals", "between") {
		return e
	}
	next := *e
	next.Args = slices.Clone(e.Args)
	for i, arg := range e.Args {
		if e.Is("and") {
			next.Args[i] = p.dated(arg)
		} else if date := p.dateIn(arg); i > 0 && date != "" {
			next.Args[i] = &parser.Expr{Kind: parser.String, Name: date}
		}
	}
	return &next
}

// timeConversions keep the moment that their first argument stands for.
var timeConversions = strings.Fields(`toDate toDateTime toDateTime64 toUnixTimestamp toUnixTimestamp64Milli toUnixTimestamp64Micro toUnixTimestamp64Nano
fromUnixTimestamp fromUnixTimestamp64Milli fromUnixTimestamp64Micro fromUnixTimestamp64Nano parseDateTimeBestEffort toInt64 toUInt64 toUInt32`)

// dateIn gives the server's local time, or "".
func (p *pass) dateIn(value *parser.Expr) string {
	const year = 365 * 24 * time.Hour
	switch {
	case value.Kind == parser.String:
		return value.Name
	case value.Is(timeConversions...) && len(value.Args) > 0, value.Is("multiply") && len(value.Args) == 2 && strings.TrimRight(value.Args[1].Name, "0") == "1":
		return p.dateIn(value.Args[0])
	}
	n, whole := wholeNumber(value)
	if !whole {
		return ""
	}
	zone := p.config.Now.Location()
	day, _ := time.ParseInLocation("20060102", value.Name, zone) // any other number gives the year 1
	for _, at := range []time.Time{time.Unix(n, 0), time.UnixMilli(n), time.UnixMicro(n), time.Unix(0, n), day} {
		if at.Sub(p.config.Now).Abs() < year {
			return at.In(zone).Format(time.DateTime)
		}
	}
	return ""
}
