package gate

import (
	"slices"
	"strings"
)

// madeUpFeeds changes a view or a table at one of its ends. The target must then get what is inserted.
func madeUpFeeds(d *dice) upshot {
	const (
		kinds = "Enum8('a' = 1)"
		more  = "Enum8('a' = 1, 'b' = 2)"
		query = " SELECT id, kind, sumState(n) AS total FROM t GROUP BY id, kind"
	)
	u := upshot{
		insert: "INSERT INTO t VALUES (1, 'a', 7)", want: "SELECT id, toTypeName(kind) FROM t", got: "SELECT id, toTypeName(kind) FROM next", harmless: d.chance(40),
		setup: []string{
			"CREATE TABLE t (id UInt8, kind " + kinds + ", n UInt32) ENGINE = MergeTree ORDER BY id", "CREATE TABLE other AS t", "INSERT INTO other VALUES (2, 'a', 1)",
			"CREATE TABLE next (id UInt8, kind " + kinds + ", total AggregateFunction(sum, UInt32)) ENGINE = AggregatingMergeTree ORDER BY (id, kind)",
			"CREATE MATERIALIZED VIEW mv TO next AS" + query,
		},
	}
	switch d.IntN(7) {
	case 5:
		u.setup[3] = strings.Replace(u.setup[3], kinds, "String", 1)
		u.setup[4] = strings.Replace(u.setup[4], " GROUP BY", u.either("", " WHERE kind = 'a'")+" GROUP BY", 1)
		u.sql, u.insert = "ALTER TABLE t MODIFY COLUMN kind Enum8('b' = 1)", "INSERT INTO t VALUES (1, 'b', 7)"
		u.want, u.got = "SELECT id FROM t", "SELECT id FROM next"
	case 6:
		u.setup = append(u.setup[:1], "INSERT INTO t VALUES (2, 'a', 1)", "CREATE TABLE next (id UInt8, earlier UInt64) ENGINE = Memory", "CREATE VIEW shown AS SELECT * FROM t")
		again := u.either("shown", "t")
		u.sql = "CREATE MATERIALIZED VIEW mv TO next AS " + pick(d, "SELECT id, assumeNotNull((SELECT count() FROM "+again+" WHERE id = 2)) AS earlier FROM t",
			"SELECT l.id AS id, r.n AS earlier FROM t AS l JOIN "+again+" AS r ON l.id + 1 = r.id")
		u.want, u.got, u.asWritten = "SELECT 1, 1", "SELECT * FROM next", true
	case 0:
		u.sql, u.insert = u.either("ALTER TABLE next MODIFY COLUMN kind "+more+"; ", "")+"ALTER TABLE t MODIFY COLUMN kind "+more, "INSERT INTO t VALUES (1, 'b', 7)"
	case 1:
		u.sql = u.either("DROP VIEW mv; ", "") + "RENAME TABLE t TO renamed" + u.either("; CREATE MATERIALIZED VIEW mv TO next AS"+strings.Replace(query, " t ", " renamed ", 1), "")
		u.insert, u.want = strings.Replace(u.insert, " t ", " renamed ", 1), strings.Replace(u.want, "FROM t", "FROM renamed", 1)
	case 2:
		u.sql = "ALTER TABLE mv MODIFY QUERY" + strings.Replace(query, "sumState(n)", u.either("sumState(toUInt32(id))", pick(d, "maxState(n)", "sumState(id)")), 1)
	case 3:
		u.sql = "ALTER TABLE t MODIFY COLUMN " + u.either("n UInt32 CODEC(ZSTD)", pick(d, "n UInt64", "n Nullable(UInt32)"))
	default:
		const rows = "SELECT id, kind FROM "
		united := rows + "t" + u.either("", " UNION ALL "+pick(d, rows+"other", "SELECT id + 1 AS id, kind FROM t"))
		if u.setup = u.setup[:4]; d.chance(50) {
			united = rows + "(" + united + ")"
		}
		u.sql, u.want = "CREATE MATERIALIZED VIEW mv TO next AS "+united, "SELECT id, toTypeName(kind) FROM ("+united+")"
		u.setup[3], u.after = "CREATE TABLE next (id UInt8, kind "+kinds+") ENGINE = MergeTree ORDER BY id", []string{u.insert}
	}
	return u
}

// madeUpGaps copies rows in a way that may pass over some of them, or of their columns.
func madeUpGaps(d *dice) upshot {
	const table = " (id UInt32, at DateTime, s String, v UInt8) ENGINE = ReplacingMergeTree(v) ORDER BY id TTL at + INTERVAL 50 YEAR"
	u := upshot{want: "SELECT * FROM t FINAL", got: "SELECT * FROM next FINAL", harmless: d.chance(40), setup: []string{
		"CREATE TABLE t" + table, "CREATE TABLE next" + table,
		"INSERT INTO t SELECT number, toDateTime('2026-01-30 00:00:00') + number * 3600, 'x', 1 FROM numbers(99)",
	}}
	switch d.IntN(3) {
	case 0:
		end := u.either(pick(d, "at < '2026-02-01'", "toDate(at) <= '2026-01-31'"), pick(d, "at <= '2026-01-31'", "at BETWEEN '2026-01-01' AND '2026-01-31'"))
		u.sql = "INSERT INTO next SELECT * FROM t FINAL WHERE " + end + "; INSERT INTO next SELECT * FROM t FINAL WHERE at >= '2026-02-01'"
	case 1:
		columns := "id, s, v" + u.either(", at", "")
		u.sql, u.after = "INSERT INTO next ("+columns+") SELECT "+columns+" FROM t FINAL", []string{"OPTIMIZE TABLE next FINAL"}
		u.want, u.got = "SELECT id FROM t", "SELECT id FROM next"
	default:
		u.setup = append(u.setup, "INSERT INTO next SELECT id, at, 'y', 2 FROM t")
		u.sql = "INSERT INTO t (id, s, v" + u.either(", at", "") + ") SELECT id, 'y', v + 1 AS newer" + u.either(", at", "") + " FROM t FINAL"
		u.want, u.got = u.got, u.want
	}
	return u
}

func (u upshot) either(harmless, harmful string) string {
	if u.harmless {
		return harmless
	}
	return harmful
}

// madeUpMinimums brings a minimum to totals that have rows, or rows to totals that have a minimum.
func madeUpMinimums(d *dice) upshot {
	u := upshot{want: "SELECT 5", got: "SELECT least FROM totals FINAL", harmless: d.chance(40), setup: []string{
		"CREATE TABLE t (k UInt8, n UInt8) ENGINE = MergeTree ORDER BY k", "INSERT INTO t VALUES (1, 5)",
		"CREATE TABLE totals (k UInt8, total SimpleAggregateFunction(sum, UInt64)) ENGINE = AggregatingMergeTree ORDER BY k",
	}}
	add := "ALTER TABLE totals ADD COLUMN least SimpleAggregateFunction(min, " + u.either(pick(d, "Nullable(UInt8))", "UInt8) DEFAULT 255"), "UInt8)")
	steps := []string{"INSERT INTO totals (k, total) SELECT k, sum(n) FROM t GROUP BY k", add}
	if d.chance(50) {
		slices.Reverse(steps)
	}
	u.setup, u.sql, u.after = append(u.setup, steps[0]), steps[1], []string{"INSERT INTO totals VALUES (1, 0, 5)"}
	return u
}

// madeUpBounds copies from a moment on, with a rounded time that may have the name of its column.
func madeUpBounds(d *dice) upshot {
	rounded := pick(d, "toStartOfHour", "toStartOfDay", "toStartOfMonth", "toMonday", "toDate") + "(at)"
	bound := pick(d, ">=", ">", "<") + pick(d, " '2026-06-01 00:00:00'", " '2026-06-02 00:00:00'", " '2026-06-02 03:00:00'", " '2026-06-02 03:04:05'")
	name := pick(d, "at", "at", "at", "start")
	return upshot{
		sql: "INSERT INTO next SELECT " + rounded + " AS " + name + " FROM t WHERE at " + strings.Replace(bound, " '", " toDateTime('", 1) + ")", asWritten: true,
		want: "SELECT count() FROM t WHERE at " + bound, got: "SELECT count() FROM next", harmless: name != "at" || bound == ">= '2026-06-01 00:00:00'",
		setup: []string{
			"CREATE TABLE t (at DateTime) ENGINE = MergeTree ORDER BY at", "CREATE TABLE next AS t",
			"INSERT INTO t SELECT toDateTime('2026-05-29 00:00:00') + number * 600 FROM numbers(2000)",
		},
	}
}
