package flat

import (
	"fmt"
	"strings"
	"testing"

	"ddlgate/parser"
	"ddlgate/schema"
)

const tables = `CREATE TABLE t (a UInt8, b UInt8, tags Array(String), pair Tuple(x UInt8), twice UInt8 MATERIALIZED a * 2) ENGINE = MergeTree ORDER BY a;
CREATE TABLE u (a UInt8, c UInt8) ENGINE = MergeTree ORDER BY a;
CREATE VIEW small AS SELECT a AS n FROM t WHERE a < 9;
CREATE TABLE both AS u ENGINE = Merge('', '^[tu]$');`

func flatten(query string) []*Select {
	s, session := schema.New(), schema.Session{}
	for _, st := range parser.ParseSQL(tables).Statements {
		s.Apply(st, &session)
	}
	return Selects(&parser.Query{Text: query}, s.Now(), session)
}

func describe(branches []*Select) string {
	var all []string
	for _, s := range branches {
		var parts []string
		for _, out := range s.Outputs {
			switch {
			case out.Star || out.Open:
				parts = append(parts, "?")
			case out.Expr.Kind == parser.Unknown:
				parts = append(parts, out.Name+"=?")
			default:
				parts = append(parts, out.Name+"="+out.Expr.String())
			}
		}
		for _, t := range s.Sources() {
			parts = append(parts, "FROM "+t.Name.Table)
		}
		for i, e := range append([]*parser.Expr{s.Where, s.Having}, s.GroupBy...) {
			if e != nil {
				parts = append(parts, []string{"WHERE ", "HAVING ", "BY "}[min(i, 2)]+e.String())
			}
		}
		all = append(all, strings.Join(parts, " "))
	}
	return strings.Join(all, " | ")
}

var cases = [][2]string{
	{"SELECT * EXCEPT tags REPLACE (a + 1 AS b) FROM t", "a=a b=plus(a, 1) pair=pair FROM t"},
	{"SELECT x.a, t.b, x.pair.x FROM t AS x WHERE x.a = 1", "a=a b=b pair.x=`pair.x` FROM t WHERE equals(a, 1)"},
	{"SELECT toUInt8(a) AS a, a + 1 AS n, t.a AS old FROM t", "a=toUInt8(a) n=plus(toUInt8(a), 1) old=a FROM t"},
	{"SELECT 7 AS a FROM t WHERE a = 1 SETTINGS prefer_column_name_to_alias = 1", "a=7 FROM t WHERE equals(a, 1)"},
	{"SELECT arrayMap(a -> a + n, [1]) AS l FROM (SELECT b AS a, b AS n FROM t)", "l=arrayMap(lambda(a, plus(a, b)), array(1)) FROM t"},
	{"WITH 2 AS k, q AS (SELECT a * k AS n FROM t WHERE b = 1) SELECT n FROM q WHERE n > 3", "n=multiply(a, 2) FROM t WHERE and(equals(b, 1), greater(multiply(a, 2), 3))"},
	{"WITH t AS (SELECT b AS a FROM t) SELECT a FROM t", "a=b FROM t"},
	{"SELECT * FROM (SELECT a, SUM(b) AS n, COUNT(*) c FROM t GROUP BY 1) WHERE n > 1", "a=a n=sum(b) c=count() FROM t HAVING greater(sum(b), 1) BY a"},
	{"SELECT a, 1 AS one, uniqState(b) AS n FROM t GROUP BY ALL", "a=a one=1 n=uniqState(b) FROM t BY a"},
	{"(SELECT a AS n FROM t) UNION ALL (SELECT c FROM u UNION ALL SELECT 1)", "n=a FROM t | n=c FROM u | n=1"},
	{"WITH q AS (SELECT c FROM u) SELECT a FROM t UNION DISTINCT SELECT * FROM q", "a=a FROM t | a=c FROM u"},
	{"SELECT * FROM small", "n=a FROM t WHERE less(a, 9)"},
	{"SELECT a FROM both", "a=a FROM t FROM u"},
	{"SELECT * FROM cluster(main, view(SELECT c AS n FROM u))", "n=c FROM u"},
	{"SELECT u.*, t.b FROM u JOIN t USING a", "a=a c=c t.b=`t.b` FROM u"},
	{"SELECT a, tags FROM t ARRAY JOIN tags", "a=a tags=? FROM t"},
	{"SELECT * FROM u JOIN t USING a", "? FROM u"},
	{"SELECT COLUMNS('a') FROM t", "? FROM t"},
	{"SELECT n FROM (SELECT * FROM missing)", "n=n"},
	{"SELECT n FROM (FROM t SELECT a AS n)", "n=?"},
	{"FROM t SELECT a", ""},
}

func TestSelects(t *testing.T) {
	for _, c := range cases {
		if got := describe(flatten(c[0])); got != c[1] {
			t.Errorf("%s\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

func TestTextOfARewrittenValue(t *testing.T) {
	const want = "min((t0.b + 1) * a)"
	if got := flatten("SELECT min(n * x.a) FROM (SELECT t0.b + 1 AS n, a FROM t) AS x")[0].Outputs[0].Expr.Text; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWhatDoublesAtEachStepStaysSmall(t *testing.T) {
	values, queries := "WITH a AS v0", "WITH q0 AS (SELECT a FROM t)"
	for i := range 100 {
		values += fmt.Sprintf(", v%d + v%[1]d AS v%d", i, i+1)
		queries += fmt.Sprintf(", q%d AS (SELECT a FROM q%d UNION ALL SELECT a FROM q%[2]d)", i+1, i)
	}
	for _, query := range []string{values + " SELECT v100 FROM t", queries + " SELECT a FROM q100"} {
		if size := len(describe(flatten(query))); size > 10_000 {
			t.Errorf("%d bytes", size)
		}
	}
}

func FuzzSelects(f *testing.F) {
	for _, c := range cases {
		f.Add(c[0])
	}
	f.Fuzz(func(t *testing.T, query string) {
		branches := flatten(query)
		describe(branches)
		for _, s := range branches {
			if names := s.Names(); names != nil && len(names) != len(branches[0].Names()) {
				t.Errorf("a branch has %d columns, and the first %d", len(names), len(branches[0].Names()))
			}
		}
	})
}
