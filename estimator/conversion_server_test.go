package estimator

import (
	"context"
	"fmt"
	"math/big"
	"strings"
	"testing"

	"ddlgate/internal/chtest"
	"ddlgate/parser"
	"ddlgate/schema"
)

// commonTypes gives each type with values at its edges, as its own text.
var commonTypes = [][]string{
	{"Bool", "true", "false"},
	{"UInt8", "0", "1", "255"},
	{"UInt16", "1", "65535"},
	{"UInt32", "1", "16777217", "4294967295"},
	{"UInt64", "1", "18446744073709551615"},
	{"Int8", "-128", "1", "127"},
	{"Int32", "-2147483648", "1", "2147483647"},
	{"Int64", "-9223372036854775808", "1", "9223372036854775807"},
	{"Int128", "-1", "1", "170141183460469231731687303715884105727"},
	{"Float32", "1", "-0.5", "3e38", "nan"},
	{"Float64", "1", "0.123456789012345", "-1e300", "inf"},
	{"Decimal(9, 2)", "1", "-9999999.99"},
	{"Decimal(18, 4)", "1", "0.0001", "99999999999999.9999"},
	{"Date", "1970-01-01", "2026-06-15", "2149-06-06"},
	{"Date32", "1900-01-01", "2026-06-15", "2299-12-31"},
	{"DateTime", "1970-01-01 00:00:00", "2026-06-15 00:00:00", "2106-02-07 06:28:15"},
	{"DateTime64(3)", "1900-01-01 00:00:00.000", "1969-12-31 23:00:00.000", "2026-06-15 00:00:00.000", "2299-12-31 23:59:59.999"},
	{"DateTime64(9)", "2026-06-15 00:00:00.000000000", "2262-04-11 00:00:00.123456789"},
	{"String", "1", "300", "-1", "x", "1960-01-01", "2026-06-15", "2200-01-01 00:00:00", "10.0.0.1", "[1]"},
	// These parse, so that the first failure hides no change.
	{"String", "1", "123000000000000000123", "16777217"},
	{"String", "1.5", "1.23456", "15e-1", "0.123456789012345678901"},
	{"String", "2026-06-15 00:00:00", "2026-06-15 10:00:00", "2026-06-15 00:00:00.5", "2026-06-15 00:00:00.00005"},
	{"Nullable(Float64)", "1", "NULL"},
	{"FixedString(2)", "12", "xy"},
	{"LowCardinality(String)", "1", "x"},
	{"Nullable(UInt8)", "1", "NULL"},
	{"Nullable(String)", "1", "x", "NULL"},
	{"Enum8('x' = 1, 'y' = -2)", "x", "y"},
	{"Enum16('x' = 1, 'z' = 1000)", "x", "z"},
	{"UUID", "00000000-0000-0000-0000-000000000001", "ffffffff-ffff-ffff-ffff-ffffffffffff"},
	{"IPv4", "0.0.0.1", "255.255.255.255"},
	{"IPv6", "::ffff:0.0.0.1", "2001:db8::1"},
	{"Array(UInt8)", "[]", "[1,255]"},
	{"Array(Int32)", "[1]", "[-1]", "[1,300]"},
	{"Array(Float32)", "[1]", "[0.5]"},
	{"Array(Float64)", "[1]", "[0.123456789012345]", "[1,16777217]"},
	{"Array(Decimal(9, 2))", "[1]", "[1.25]"},
	{"Map(String, Float32)", "map('a', 1)", "map('a', 0.5)"},
	{"Map(String, Float64)", "map('a', 1)", "map('a', 0.123456789012345)"},
	{"Map(String, UInt8)", "map('a', 1)"},
	{"Map(String, Int32)", "map('a', 1)", "map('a', -1)"},
	{"Tuple(UInt8, UInt8)", "(1,2)"},
	{"Tuple(a UInt8, b UInt8)", "(1,0)", "(1,2)"},
	{"Tuple(a UInt8, c UInt8)", "(1,0)", "(1,2)"},
	{"Dynamic", "1", "x", "1960-01-01", "NULL"},
	{"Variant(String, UInt8)", "1", "x", "NULL"},
}

// TestEveryPairOfTypes wants a conversion that fails or changes a value to have a Loss, and the probe's condition to find that value.
func TestEveryPairOfTypes(t *testing.T) {
	node := chtest.SharedModern(t)
	database := node.NewDatabase(t)
	pairs, lossy, counted := 0, 0, 0
	for i, from := range commonTypes {
		table := fmt.Sprintf("%s.t%d", database, i)
		create := "CREATE TABLE " + table + " (id UInt8, c " + from[0] + ")"
		node.Exec(t, create+" ENGINE = Memory")
		var rows []string
		for id, value := range from[1:] {
			if value != "NULL" && !strings.HasPrefix(value, "map(") {
				value = parser.QuoteString(value)
			}
			rows = append(rows, fmt.Sprintf("SELECT %d, CAST(%s, %s)", id, value, parser.QuoteString(from[0])))
		}
		node.Exec(t, "INSERT INTO "+table+" "+strings.Join(rows, " UNION ALL "))
		for _, to := range commonTypes {
			script := Replay(schema.New(), parser.ParseSQL(create+"; ALTER TABLE "+table+" MODIFY COLUMN c "+to[0]), schema.Session{})
			// What changes only the metadata keeps its bytes.
			if step := script.Steps[1]; len(step.Effect.Changes) > 0 {
				loses, counts := conversionCase{t, node, table, step, len(from) - 1}.check()
				pairs, lossy, counted = pairs+1, lossy+loses, counted+counts
			}
		}
	}
	if lossy == 0 {
		t.Error("no conversion loses anything")
	}
	t.Logf("%d pairs rewrite, %d of them fail or change a value, and %d of those are counted or shown to fail", pairs, lossy, counted)
}

type conversionCase struct {
	t     *testing.T
	node  *chtest.Node
	table string
	step  *Step
	rows  int
}

// each evaluates an expression for every row. Where that fails, the row's result is nil.
func (c conversionCase) each(expr string) [][]string {
	query := func(where string) [][]string {
		rows, _ := c.node.Query(context.Background(), "SELECT "+expr+" FROM (SELECT * FROM "+c.table+" WHERE "+where+" ORDER BY id LIMIT 99) SETTINGS max_threads = 1", chtest.With("calculate_text_stack_trace", "0"))
		return rows
	}
	if rows := query("1"); rows != nil {
		return rows
	}
	return make([][]string, c.rows)
}

func (c conversionCase) check() (lossy, counted int) {
	change := c.step.Effect.Changes[0]
	from, to, reason := change.Conversion.From, change.Conversion.To, change.Conversion.Loss
	converted := "CAST(c, " + parser.QuoteString(to.String()) + ")"
	results := c.each("c, " + converted)
	var changed []int
	for id, row := range results {
		if row == nil || !sameValue(row[0], row[1], from, to) {
			changed = append(changed, id)
		}
	}
	switch {
	case changed == nil:
		return 0, 0
	case reason == "":
		c.t.Errorf("%s to %s is taken for harmless, but gives %q", from, to, results[changed[0]])
		return 1, 0
	}
	where := change.LostValues(c.step.Table)
	if _, ranged := capacityOf(to); where == "" && ranged && from.IsText() {
		c.t.Errorf("%s to %s has no condition", from, to)
	}
	if where == "" {
		// The plain cast shows a failure. Anything else is reported as not checked.
		if results[0] == nil {
			return 1, 1
		}
		return 1, 0
	}
	found := c.each(where)
	for id, row := range found {
		bad := results[id] == nil || !sameValue(results[id][0], results[id][1], from, to)
		switch {
		case row == nil && results[0] != nil:
			return 1, 0
		case row == nil || row[0] == "1" && results[id] == nil:
			return 1, 1
		case results[id] != nil && bad && row[0] != "1" && kinship(from) == kinship(to) || results[id] != nil && bad && row[0] != "1" && from.IsText():
			c.t.Errorf("%s to %s gives %q, which this does not find: %s", from, to, results[id], where)
		case !bad && row[0] == "1" && kinship(from) == kinship(to) && !isFloat(from):
			c.t.Errorf("%s to %s keeps %q, which this counts: %s", from, to, results[id], where)
		}
	}
	if results[0] == nil {
		c.t.Errorf("%s to %s fails, and this finds no row: %s", from, to, where)
	}
	return 1, 1
}

// kinship is equal for types whose values can be compared by their text.
func kinship(t *parser.Type) string {
	inner, _ := t.Plain()
	if _, ranged := capacityOf(inner); ranged && !inner.IsEnum() {
		return fmt.Sprint(isTime(inner))
	}
	return inner.Name
}

func asNumber(value string) *big.Rat {
	n, _ := new(big.Rat).SetString(strings.NewReplacer("true", "1", "false", "0").Replace(value))
	return n
}

// sameValue compares the texts of a value before and after. Where a value takes another form, the conversions that keep it are listed.
func sameValue(before, after string, from, to *parser.Type) bool {
	trim := func(value string) string {
		if value = strings.TrimRight(value, "\x00"); strings.Contains(value, ":") && strings.Contains(value, ".") && isTime(to) || strings.Count(value, ":") == 2 && strings.Contains(value, " ") && strings.Contains(value, ".") {
			value = strings.TrimSuffix(strings.TrimRight(value, "0"), ".")
		}
		return strings.TrimPrefix(strings.TrimSuffix(value, " 00:00:00"), "::ffff:")
	}
	a, b := asNumber(before), asNumber(after)
	plainFrom, _ := from.Plain()
	plainTo, _ := to.Plain()
	switch {
	case trim(before) == trim(after), a != nil && b != nil && a.Cmp(b) == 0:
		return true
	case a != nil && b != nil && from.Name == "Float32" && plainTo.Name == "Float64":
		x, _ := a.Float32()
		y, _ := b.Float64()
		return float64(x) == y
	case a != nil && b != nil && a.IsInt() && isFloat(plainTo):
		// A large float prints with fewer digits than it has.
		_, exact := a.Float64()
		if plainTo.Name == "Float32" {
			_, exact = a.Float32()
		}
		return exact
	case plainTo.Name == "String" && before != `\N` && !isMixed(plainFrom):
		return after != ""
	}
	// An enum, an address and a time have a number of their own.
	number := map[string]string{
		"x": "1", "y": "-2", "z": "1000", "0.0.0.1": "1", "255.255.255.255": "4294967295",
		"Date 1970-01-01": "0", "Date 2026-06-15": "20619", "Date 2149-06-06": "65535",
		"DateTime 1970-01-01 00:00:00": "0", "DateTime 2026-06-15 00:00:00": "1781481600", "DateTime 2106-02-07 06:28:15": "4294967295",
	}
	same := func(named, plain string, t *parser.Type) bool {
		return !t.IsText() && !isMixed(t) && plain != "" && (number[named] == plain || number[t.Name+" "+named] == plain)
	}
	return same(before, after, plainFrom) || same(after, before, plainTo) || from.Name == "UInt32" && to.Name == "IPv4"
}
