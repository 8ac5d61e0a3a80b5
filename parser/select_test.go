package parser

import (
	"fmt"
	"strings"
	"testing"
)

func describeSelect(q *Query) string {
	s := q.Select()
	if s == nil {
		return "nil"
	}
	var names []string
	for _, out := range s.Outputs {
		switch {
		case out.Star:
			names = append(names, strings.Join(append([]string{"*"}, out.Except...), "-"))
		case out.Open:
			names = append(names, "?")
		default:
			names = append(names, out.Name)
		}
	}
	return fmt.Sprintf("%s|%s|%s|%s", strings.Join(names, ","), s.From, strings.Join(s.Clauses, ","),
		q.Text[:s.Condition.Start]+"<"+q.Text[s.Condition.Start:s.Condition.End]+">")
}

var selects = map[string]string{
	"SELECT a, t.b, f(x) AS c, g(y) d, 1 + 2 FROM db.t": "a,t.b,c,d,|db.t|FROM|SELECT a, t.b, f(x) AS c, g(y) d, 1 + 2 FROM db.t<>",
	"SELECT * EXCEPT (a, b) REPLACE (1 AS c) FROM t FINAL WHERE x OR y LIMIT 1": "*-a-b|t|FROM,FINAL,WHERE,LIMIT|" +
		"SELECT * EXCEPT (a, b) REPLACE (1 AS c) FROM t FINAL WHERE <x OR y>",
	"(WITH 1 AS n SELECT DISTINCT limit, offset FROM t, u GROUP BY n)":    "limit,offset|t|WITH,DISTINCT,FROM,JOIN,GROUP BY|(WITH 1 AS n SELECT DISTINCT limit, offset FROM t, u<>",
	"SELECT COLUMNS('a'), * APPLY sum FROM numbers(1) UNION ALL SELECT 1": "?,?||FROM,UNION|SELECT COLUMNS('a'), * APPLY sum FROM numbers(1)<>",
	"SELECT * FROM t ARRAY JOIN a PREWHERE b SETTINGS c = 1":              "*|t|FROM,ARRAY JOIN,PREWHERE,SETTINGS|SELECT * FROM t ARRAY JOIN a PREWHERE b<>",
	"FROM t SELECT a": "nil",
}

func TestSelect(t *testing.T) {
	for sql, want := range selects {
		if got := describeSelect(&Query{Text: sql}); got != want {
			t.Errorf("%s:\n got %s\nwant %s", sql, got, want)
		}
	}
	if got := ParseSQL("INSERT INTO t (a, `b c`, n.x, * EXCEPT (y)) SELECT 1").Statements[0].Columns; fmt.Sprintf("%q", got) != `["a" "b c" "n.x" ""]` {
		t.Errorf("the column list is %q", got)
	}
}

func FuzzSelect(f *testing.F) {
	for sql := range selects {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		if s := (&Query{Text: sql}).Select(); s != nil && (s.Condition.Start > s.Condition.End || s.Condition.End > len(sql)) {
			t.Errorf("the condition is at %v", s.Condition)
		}
	})
}
