package schema

import (
	"fmt"
	"strings"
	"testing"

	"ddlgate/parser"
)

func replay(t *testing.T, s *Schema, sql string) Session {
	t.Helper()
	session := NewSession("", nil)
	for _, st := range parser.Parse("", []byte(sql), parser.Options{}).Statements {
		if st.Fault != nil {
			t.Fatalf("%s: %s", st.SQL, st.Fault.Message)
		}
		s.Apply(st, &session)
	}
	return session
}

// describe writes what is known of a table, with a question mark for what is not.
func describe(t *Table) string {
	if t == nil {
		return "none"
	}
	var columns []string
	for _, c := range t.Columns {
		columns = append(columns, fmt.Sprint(c.Name, " ", c.Type))
	}
	if !t.ColumnsKnown {
		columns = append(columns, "?")
	}
	text := fmt.Sprintf("%s %s (%s)", t.Name, t.Engine.Name, strings.Join(columns, ", "))
	for _, clause := range []struct {
		label string
		known bool
		expr  *parser.Expr
	}{{"partition", t.KeysKnown, t.PartitionBy}, {"key", t.KeysKnown, t.PrimaryKey}, {"ttl", t.TTLKnown, append(t.TTL, parser.TTLRule{})[0].Expr}} {
		if clause.expr != nil {
			text += " " + clause.label + "=" + clause.expr.Text
		} else if !clause.known {
			text += " " + clause.label + "=?"
		}
	}
	if t.Target.Table != "" {
		text += " -> " + t.Target.String()
	}
	return text
}

func TestReplay(t *testing.T) {
	const base = "CREATE TABLE a (id INT, d Date) ENGINE = MergeTree PARTITION BY d ORDER BY id TTL d;"
	const same = " MergeTree (id Int32, d Date) partition=d key=id ttl=d"
	for sql, want := range map[string]string{
		base + "CREATE TABLE t AS a":                                                           "t" + same,
		base + "RENAME TABLE a TO b, b TO t":                                                   "t" + same,
		base + "CREATE TABLE t (x UInt8) ENGINE = Log; EXCHANGE TABLES a AND t":                "t" + same,
		base + "CREATE TABLE t AS a; CREATE TABLE IF NOT EXISTS t (x UInt8) ENGINE = Log":      "t" + same,
		base + "CREATE TABLE t AS a; CREATE OR REPLACE TABLE t (x UInt8) ENGINE = Log":         "t Log (x UInt8)",
		base + "CREATE TABLE t AS a; DROP TABLE a, t":                                          "none",
		base + "CREATE TABLE t AS a; DROP TABLE t; UNDROP TABLE t":                             "t" + same,
		base + "USE shop; CREATE TABLE t AS a ENGINE = Distributed(c, currentDatabase(), 'a')": "shop.t Distributed (id Int32, d Date) -> shop.a",
		base + "CREATE TABLE t AS a ENGINE = MergeTree ORDER BY d":                             "t MergeTree (id Int32, d Date) partition=d key=d",
		base + `CREATE TABLE t AS a; ALTER TABLE t ADD COLUMN n Nested(x UInt8, y String), ADD COLUMN IF NOT EXISTS id String,
			ADD COLUMN e Enum('a'), REMOVE TTL; ALTER TABLE t DROP COLUMN n.y, RENAME COLUMN e TO f;
			ALTER TABLE t MODIFY COLUMN f ADD ENUM VALUES ('b'), MODIFY COLUMN id Int64, MODIFY COLUMN d CODEC(ZSTD)`: "t MergeTree (id Int64, d Date, n.x Array(UInt8), f Enum8('a' = 1, 'b' = 2)) partition=d key=id",
		"CREATE TABLE t (d Date, id UInt8) ENGINE = MergeTree(d, (id, d), 8192)":       "t MergeTree (d Date, id UInt8) partition=toYYYYMM(d) key=(id, d)",
		"CREATE TABLE t (id UInt8) ENGINE = MergeTree ORDER BY (id, x) PRIMARY KEY id": "t MergeTree (id UInt8) key=id",
		"CREATE TABLE t ENGINE = MergeTree ORDER BY id AS SELECT 1 AS id":              "t MergeTree (?) key=id",
		"CREATE TABLE t (id UInt8) ENGINE = MergeTree ${CLAUSES} ORDER BY id":          "t MergeTree (id UInt8) partition=? key=id ttl=?",
		"CREATE TABLE t AS unknown": "t  (?) partition=? key=? ttl=?",
		"ALTER TABLE t ADD COLUMN a UInt8, ADD COLUMN IF NOT EXISTS b UInt8, MODIFY TTL d":    "t  (a UInt8, ?) partition=? key=? ttl=d",
		"CREATE MATERIALIZED VIEW t TO db.u AS SELECT 1 FROM src":                             "t  (?) -> db.u",
		"CREATE TABLE one.t (a UInt8) ENGINE = Log; RENAME DATABASE one TO two":               "two.t Log (a UInt8)",
		"CREATE TABLE one.t (a UInt8) ENGINE = Log; DROP DATABASE one":                        "none",
		"CREATE TABLE one.t (a UInt8) ENGINE = Log; CREATE TABLE two.t (a Date) ENGINE = Log": "none",
	} {
		s := New()
		replay(t, s, sql)
		if got := describe(s.Now().Table(parser.Name{Table: "t"})); got != want {
			t.Errorf("%s\n got %s\nwant %s", sql, got, want)
		}
	}
}

func TestSnapshotsStayTrue(t *testing.T) {
	s, name := New(), parser.Name{Table: "t"}
	replay(t, s, "CREATE TABLE t (a UInt8) ENGINE = MergeTree ORDER BY a SETTINGS ttl_only_drop_parts = 1; CREATE VIEW v AS SELECT * FROM t")
	before := s.Now()
	replay(t, s, "ALTER TABLE t MODIFY COLUMN a UInt16, RESET SETTING ttl_only_drop_parts; DROP VIEW v")
	old, now := before.Table(name), s.Now().Table(name)
	if old.Columns[0].Type.Name != "UInt8" || !old.Enabled("ttl_only_drop_parts") || len(before.Readers(name)) != 1 {
		t.Errorf("the snapshot changed to %s", describe(old))
	}
	if now.ID != old.ID || now.Enabled("ttl_only_drop_parts") || len(s.Now().Readers(name)) != 0 {
		t.Errorf("the schema holds %s", describe(now))
	}
	if s.Restore(before); s.Now().Table(name) != old || len(s.Now().Readers(name)) != 1 {
		t.Error("Restore did not bring the old state back")
	}
}

func TestEmptyEndsWithTheFileOrTheFirstRows(t *testing.T) {
	const tables = "CREATE TABLE t (a UInt8) ENGINE = Log; CREATE TABLE all AS t ENGINE = Distributed(c, '', t);"
	for sql, want := range map[string]bool{
		"ALTER TABLE t ADD COLUMN b UInt8":                   true,
		"INSERT INTO t VALUES (1)":                           false,
		"INSERT INTO all VALUES (1)":                         false,
		"CREATE MATERIALIZED VIEW v TO t AS SELECT a FROM u": false,
		"ALTER TABLE t ATTACH PARTITION 1 FROM u":            false,
		"ALTER TABLE u MOVE PARTITION 1 TO TABLE t":          false,
		"CREATE TABLE u CLONE AS x; EXCHANGE TABLES t AND u": false,
	} {
		s := New()
		session := replay(t, s, tables+sql)
		table := s.Now().Table(parser.Name{Table: "t"})
		if got := session.Empty(table); got != want || NewSession("", nil).Empty(table) {
			t.Errorf("after %s: Empty is %v, want %v, and false in the next file", sql, got, want)
		}
	}
}

func TestAViewsTargetIsEmptyWhileItsSourceIs(t *testing.T) {
	const tables = "CREATE TABLE src (a UInt8) ENGINE = MergeTree ORDER BY a; CREATE TABLE dst (a UInt8) ENGINE = MergeTree ORDER BY a;"
	const view = "CREATE MATERIALIZED VIEW v TO dst AS SELECT a FROM src;"
	for sql, want := range map[string]bool{
		view:                                 true,
		view + "INSERT INTO src VALUES (1)":  false,
		"INSERT INTO src VALUES (1);" + view: false,
		view + "CREATE MATERIALIZED VIEW w TO src AS SELECT a FROM live":                                false,
		view + "ALTER TABLE v MODIFY QUERY SELECT a FROM live":                                          false,
		view + "RENAME TABLE src TO old, live TO src":                                                   false,
		view + "DROP TABLE src; RENAME TABLE other TO src":                                              false,
		view + "CREATE OR REPLACE TABLE src (a UInt8) ENGINE = Kafka":                                   false,
		"CREATE MATERIALIZED VIEW v REFRESH EVERY 1 HOUR TO dst AS SELECT count() AS a FROM src":        false,
		"CREATE TABLE k (a UInt8) ENGINE = Kafka; CREATE MATERIALIZED VIEW v TO dst AS SELECT a FROM k": false,
	} {
		s, session := New(), NewSession("db", nil)
		for _, st := range parser.ParseSQL(tables + sql).Statements {
			s.Apply(st, &session)
		}
		if got := session.Empty(s.Now().Table(parser.Name{Database: "db", Table: "dst"})); got != want {
			t.Errorf("%s: empty is %v", sql, got)
		}
	}
}
