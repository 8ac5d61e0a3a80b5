package parser

import (
	"fmt"
	"testing"
)

func TestQuerySources(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT 1": "[] []",
		"SELECT a FROM d.t AS x LEFT JOIN `u v` USING a, b ARRAY JOIN arr":                  "[d.t u v] []",
		"SELECT a FROM t x, d.u FINAL, numbers(3) AS n, (SELECT 1) s, w ORDER BY a, b":      "[t d.u w] [numbers]",
		"SELECT extract(DAY FROM d), trim(BOTH ' ' FROM s), a IS DISTINCT FROM b FROM t":    "[t] []",
		"WITH c AS (SELECT * FROM t), `e f` AS (SELECT 1) SELECT * FROM c JOIN `e f` ON 1":  "[t] []",
		"SELECT * FROM (SELECT * FROM t) WHERE a IN (SELECT a FROM u)":                      "[t u] []",
		"SELECT (SELECT max(a) FROM u), b FROM t":                                           "[t u] []",
		"WITH c AS (SELECT 1 FROM u) SELECT a FROM t JOIN c ON 1":                           "[t u] []",
		"SELECT from, to, x.from AS f FROM t WHERE from IN (1) ORDER BY a WITH FILL FROM 1": "[t] []",
		"WITH b AS (SELECT 1 FROM u), c AS (SELECT 1 FROM t) SELECT 1 FROM c, w":            "[t u w] []",
		"FROM t SELECT a, b": "[t] []",
	} {
		if q := one(t, sql).Query; fmt.Sprint(q.Tables, q.Functions) != want {
			t.Errorf("%s: got %v %v, want %s", sql, q.Tables, q.Functions, want)
		}
	}
}

func TestQueryColumns(t *testing.T) {
	for _, c := range []struct {
		sql                      string
		mentions, reads, certain bool
	}{
		{"SELECT b FROM t WHERE 'a' = aa", false, false, true},
		{"SELECT a(1) FROM t", false, false, true},
		{"SELECT b FROM t WHERE `a` > 1", true, true, true},
		{"SELECT t.a FROM t", true, true, true},
		{"SELECT a.size0 FROM t", true, true, true},
		{"SELECT b AS a FROM t GROUP BY a", true, false, true},
		{"SELECT sum(a) AS a FROM t", true, true, true},
		{"SELECT b AS a, t.a AS c FROM t", true, true, true},
		{"SELECT b AS a FROM (SELECT a AS b FROM t)", true, true, false},
		{"SELECT b AS a FROM t UNION ALL SELECT a FROM t", true, true, false},
		{"SELECT b FROM a", true, false, true},
		{"SELECT a FROM t WHERE a <=> ‘x’", true, true, false},
		{"SELECT " + nested("if(b, 1, ", ")", 100), true, true, true},
		{"SELECT " + nested("(", ")", 500), true, true, false},
		{"SELECT " + nested("CASE WHEN ", " THEN 1 END", 500), true, true, false},
		{"SELECT " + nested("INTERVAL ", " DAY", 500), true, true, false},
		{"SELECT " + nested("NOT ", "", 100_000), true, true, false},
	} {
		q := one(t, c.sql).Query
		if reads, certain := q.Reads("a"); q.Mentions("a") != c.mentions || reads != c.reads || certain != c.certain {
			t.Errorf("%s: mentions %v, reads %v, certain %v", clip(c.sql), q.Mentions("a"), reads, certain)
		}
	}
	if q := one(t, "SELECT t.n.x FROM t").Query; !q.Mentions("n.x") || q.Mentions("n.y") {
		t.Error("a nested column is not found by its whole name")
	}
}

func TestSelectsAll(t *testing.T) {
	for sql, want := range map[string]bool{
		"SELECT * FROM t": true, "SELECT a, t.* FROM t": true, "SELECT COLUMNS('a') FROM t": true, "SELECT cityHash64(*) FROM t": true,
		"SELECT count(*), a * b, '*' FROM t": false,
	} {
		if one(t, sql).Query.SelectsAll() != want {
			t.Errorf("%s: want %v", sql, want)
		}
	}
}
