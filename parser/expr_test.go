package parser

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"ddlgate/internal/chtest"
)

func TestExpressions(t *testing.T) {
	for text, want := range map[string]string{
		"a OR b OR NOT c = 1 AND d":               "or(a, b, and(not(equals(c, 1)), d))",
		"a - b - -1 * (c + 2)":                    "minus(minus(a, b), multiply(-1, plus(c, 2)))",
		"a BETWEEN 1 AND 2 AND b NOT IN (1, 'x')": "and(between(a, 1, 2), notIn(b, tuple(1, 'x')))",
		"d + INTERVAL '2 weeks' + interval 1 hh":  "plus(plus(d, toIntervalWeek(2)), toIntervalHour(1))",
		"interval + 1":                            "plus(`interval`, 1)",
		"CAST(a AS INT) = a::Int32":               "equals(CAST(a, 'Int32'), CAST(a, 'Int32'))",
		"CASE WHEN a THEN TRUE END":               "multiIf(a, 1, NULL)",
		"m['k'].1 || n.x":                         "concat(tupleElement(arrayElement(m, 'k'), 1), `n.x`)",
		"DATE '2025-01-01'":                       "toDate('2025-01-01')",
		"a IN ( SELECT  id FROM u )":              "in(a, (SELECT id FROM u))",
		"a, b DESC":                               "tuple(a, b)",
		"":                                        "tuple()",
	} {
		if e := ParseExpr(text); e == nil || e.String() != want {
			t.Errorf("%s: got %v, want %s", text, e, want)
		}
	}
	for _, text := range []string{"a +", "a) + (b", "'a", "a b"} {
		if e := ParseExpr(text); e != nil {
			t.Errorf("%s: read as %s", text, e)
		}
	}
}

// A key in system.tables is printed by the server, and must equal the one that a migration wrote.
func TestExpressionsEqualTheServersPrint(t *testing.T) {
	g := template{rand.New(rand.NewPCG(3, 4)), map[string]string{
		"leaf": `[a|b.c|"d e"|1|2.5|'x''y'|NULL|true|t.1|toDate(a)|INTERVAL 1 DAY|INTERVAL '2' month|CAST(a AS UInt8)|a::String|(a, 1)]`,
		"term": `[<leaf>|<leaf>|<leaf>|<leaf>|-a|(<expr>)|f(<expr>)|arrayMap(x -> <expr>, a)|CASE WHEN <leaf> THEN <leaf> ELSE <leaf> END]`,
		"sum":  `<term> [[+|-|*|/|%|DIV|MOD] <sum>||]`,
		"expr": `[NOT|||] <sum> [[=|==|<>|<=|LIKE|NOT ILIKE|IN|<=>] <sum>|IS NULL||] [AND <leaf> OR <leaf>|OR <leaf>|? <leaf> : <leaf>|||]`,
	}}
	var statements []string
	for range 1000 {
		statements = append(statements, "DELETE FROM t WHERE "+g.draw("expr"))
	}
	compared := 0
	for i, printed := range reprint(t, statements) {
		if printed == "" {
			continue
		}
		compared++
		if ours, theirs := one(t, statements[i]).Commands[0].Where, one(t, printed).Commands[0].Where; !ours.Equal(theirs) {
			t.Errorf("%s\n     is %s\nand not %s", statements[i], ours, theirs)
		}
	}
	if compared < len(statements)/2 {
		t.Errorf("the server accepts only %d expressions", compared)
	}
}

func TestExprReads(t *testing.T) {
	e := ParseExpr("f(a, n.x) + arrayMap((l, k) -> l + b, m) IN (SELECT s) AND 'q'")
	for column, want := range map[string]bool{
		"a": true, "n": true, "n.x": true, "b": true, "m": true, "f": false, "x": false, "l": false, "s": false, "q": false,
	} {
		if e.Reads(column) != want {
			t.Errorf("Reads(%s) is not %v", column, want)
		}
	}
	var none *Expr
	if nodes := slices.Collect(ParseExpr("f(a, 1)").Nodes()); len(nodes) != 3 || none.Reads("a") || none.Members() != nil || !none.Equal(nil) {
		t.Errorf("%d nodes, or nil is not empty", len(nodes))
	}
}

func TestTypesPrintAsOnTheServer(t *testing.T) {
	server := chtest.SharedModern(t)
	types := strings.Split("int unsigned;TINYINT(1);VARCHAR(20);BINARY(4);Decimal;Decimal(5);DECIMAL(9,2);Decimal64(2);decimal128(3);DateTime64;"+
		"DateTime(3);DateTime(0, 'UTC');DateTime( 'UTC' );datetime64(6,'UTC');Time64;Enum('a','b');Enum('b'=300,'a'=-1);Enum8('it''s'=2,'z');"+
		"Array(Nullable(text));Map(String,bigint);Tuple(a int,`b c` Array(float));Tuple(Int8,double);double precision;Tuple(year Int8, `from` Date);"+
		"Variant(UInt8,String);LowCardinality(FixedString( 2 ));AggregateFunction(quantiles(0.5,0.9),Float64);"+
		"SimpleAggregateFunction(sum,BIGINT);AggregateFunction(count);Nested(a INT,b String);Dynamic(max_types = 3);JSON(a.b UInt8)", ";")
	for _, row := range server.Rows(t, "SELECT name FROM system.data_type_families WHERE alias_to != '' AND alias_to NOT IN ('FixedString', 'Enum')") {
		types = append(types, row[0])
	}
	for _, text := range types {
		want := server.Value(t, "SELECT toTypeName(defaultValueOfTypeName("+QuoteString(text)+"))", chtest.With("print_pretty_type_names", "0"))
		if got := one(t, "ALTER TABLE t ADD COLUMN c "+text).Commands[0].Column.Type.String(); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestQuotingRoundTripsThroughTheServer(t *testing.T) {
	server := chtest.SharedModern(t)
	values := []string{"a", "a b", "1a", "it's", `a\`, `\x41`, "a`b\"", "a\nb\r\tc", "a\x00b", "$a$", "é‘’", "a.b", "--", "/*", "NULL", "select", "not", "nan"}
	for _, value := range values {
		if got := server.Value(t, "SELECT "+QuoteString(value)); got != value || ParseExpr(QuoteString(value)).Name != value {
			t.Errorf("string %q comes back as %q", value, got)
		}
		name := QuoteName(value)
		if got := server.Rows(t, "DESCRIBE (SELECT "+name+" FROM (SELECT 1 AS "+name+"))")[0][0]; got != value || ParseExpr(name).Name != value {
			t.Errorf("name %q comes back as %q", value, got)
		}
	}
	for _, literal := range []string{`'\a\b\e\f\v\0\x41'`, `'100\%\_\q'`, `'\"\/\='`, `'a\Nb'`, "'a\\\nb'", `$t$a\n'$t$`, `‘a\n’`} {
		if got := ParseExpr(literal).Name; server.Value(t, "SELECT "+literal+" = "+QuoteString(got)) != "1" {
			t.Errorf("%s is not %q", literal, got)
		}
	}
}

func TestQuotedKeywordsAreNames(t *testing.T) {
	var statements, names []string
	for _, row := range chtest.SharedModern(t).Rows(t, "SELECT DISTINCT lower(arrayJoin(splitByChar(' ', keyword))) FROM system.keywords") {
		for _, shape := range []string{"SELECT @, @ FROM @ WHERE @ IN (1) GROUP BY @", "ALTER TABLE @ UPDATE @ = @ WHERE @ > 1", "CREATE TABLE @ (@ Int8)"} {
			statements = append(statements, strings.ReplaceAll(shape, "@", QuoteName(row[0])), strings.ReplaceAll(shape, "@", "`"+row[0]+"`"))
			names = append(names, row[0])
		}
	}
	printed := reprint(t, statements)
	for i, name := range names {
		if printed[2*i] != printed[2*i+1] {
			t.Errorf("%s needs backticks in %s", name, statements[2*i])
		}
	}
}
