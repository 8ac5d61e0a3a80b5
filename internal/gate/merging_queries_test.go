package gate

import (
	"fmt"
	"slices"
	"strings"
)

// madeUpVersions reads a table whose versions are not merged. It asks for what the query gives on the rows that count.
func madeUpVersions(d *dice) upshot {
	engine := pick(d, "ReplacingMergeTree(v)", "ReplacingMergeTree(v)", "ReplacingMergeTree(v, gone)", "ReplacingMergeTree")
	table := func(name, k, v, key string) string {
		return fmt.Sprintf("CREATE TABLE %s (k %s, j UInt8, v %s, gone UInt8, s String, n UInt32, list Array(UInt8)) ENGINE = %s ORDER BY %s", name, k, v, engine, key)
	}
	const fine, rough = "DateTime64(3)", "DateTime"
	u := upshot{got: "SELECT * FROM next FINAL", after: []string{"OPTIMIZE TABLE next FINAL"}, setup: []string{table("t", fine, fine, "(k, j)"), "SYSTEM STOP MERGES t"}}
	for _, part := range []int{1, 0, 2} {
		u.setup = append(u.setup, fmt.Sprintf("INSERT INTO t SELECT toDateTime64(number %% 3 / 10, 3), number %% 2, toDateTime64((%[1]d + number) %% 3 / 10, 3), %[1]d = 2 AND number = 0, toString((%[1]d + number) %% 2), %[1]d + 1, [1, 2] FROM numbers(6)", part))
	}
	final := pick(d, "", " FINAL")
	target, columns, query, compared := table("next", fine, fine, "(k, j)"), "", "SELECT * FROM t%s", "k, j, s, n"
	switch d.IntN(7) {
	case 0:
		target, compared = table("next", pick(d, fine, rough), pick(d, fine, rough), "(k, j)"), "j, s, n"
		u.harmless = final != "" && !strings.Contains(target, rough+",")
	case 1:
		left := pick(d, "k", "j", "v", "gone", "list")
		kept := strings.Join(slices.DeleteFunc(strings.Fields("k j v gone s n list"), func(name string) bool { return name == left }), ", ")
		columns, query, compared, u.harmless = " ("+kept+")", "SELECT "+kept+" FROM t%s", "s, n", final != "" && left == "list"
	case 2:
		where := pick(d, "j = 1", "s = '1'", "n > 1", "gone = 0 AND j = 0")
		query, u.harmless = query+" WHERE "+where, final != ""
	case 3:
		key := pick(d, "(k, j)", "(k, j, n)")
		target, query, u.harmless = table("next", fine, fine, key), "SELECT k, j, v, gone, s, arrayJoin(list) AS element, [] AS none FROM t%s", final != "" && key != "(k, j)"
		compared = "k, j, s"
	case 4:
		target, compared = "CREATE TABLE next (j UInt8, m UInt64) ENGINE = MergeTree ORDER BY j", "*"
		query, u.got = "SELECT j, "+pick(d, "sum(n)", "count()", "uniqExact(k)")+" AS m FROM t%s GROUP BY j", "SELECT * FROM next"
		u.harmless = final != ""
	case 5:
		target, query = strings.Replace(table("next", fine, fine, "k"), "j UInt8, ", "", 1), "SELECT k, v, gone, s, n, list FROM t%s"
		if compared = "k, s, n"; d.chance(50) {
			query, u.harmless = query+" WHERE j = 1", final != ""
		}
	default:
		u.setup = append(u.setup, "CREATE TABLE asked ENGINE = Memory AS SELECT k, j, n + 10 FROM t FINAL")
		u.sql = "INSERT INTO t SELECT k, j, v + INTERVAL 1 HOUR AS newer, gone, s, n + 10 AS more, list FROM t" + final + pick(d, "", " WHERE j < 9")
		u.want, u.got, u.after, u.harmless = "SELECT * FROM asked", "SELECT k, j, n FROM t FINAL", nil, final != ""
		return u
	}
	u.setup, u.sql = append(u.setup, target), "INSERT INTO next"+columns+" "+fmt.Sprintf(query, final)
	u.want, u.got = "SELECT "+compared+" FROM ("+fmt.Sprintf(query, " FINAL")+")", "SELECT "+compared+" FROM ("+u.got+")"
	return u
}

// madeUpMoves gives some rows of a table other keys, after which the table must have the same total.
func madeUpMoves(d *dice) upshot {
	engine := pick(d, "ReplacingMergeTree", "ReplacingMergeTree", "ReplacingMergeTree(n)", "SummingMergeTree")
	list, where := "1 AS site, s", "k = 2"
	if d.chance(60) {
		list, where = "k, "+pick(d, "lower(s)", "'a'", "concat(s, 'a')", "substring(s, 2)")+" AS moved", "s IN ('A', 'BB')"
	}
	query := "SELECT " + list + ", n FROM t FINAL WHERE " + where
	if d.chance(30) {
		query = "SELECT " + list + ", sum(n) AS total FROM t FINAL WHERE " + where + " GROUP BY ALL"
	}
	return upshot{
		sql: "INSERT INTO t " + query, want: "SELECT 63", got: "SELECT sum(n) FROM t FINAL WHERE NOT (" + where + ")", harmless: engine == "SummingMergeTree",
		setup: []string{
			"CREATE TABLE t (k UInt8, s String, n UInt64) ENGINE = " + engine + " ORDER BY (k, s)",
			"INSERT INTO t VALUES (1, 'A', 1), (1, 'a', 2), (1, 'BB', 4), (1, 'B', 8), (2, 'a', 16), (2, 'A', 32)",
		},
	}
}

// madeUpInserts adds a view, which must then give for two inserts what its query gives for all rows.
func madeUpInserts(d *dice) upshot {
	const fill = "INSERT INTO t SELECT number % 4, number FROM numbers(10)"
	clause := pick(d, "", " HAVING m > 0", " HAVING k != 2", " HAVING m > 10", " HAVING count() >= 3", " HAVING max(n) = min(n) + 4 AND m < 20", " ORDER BY k LIMIT 2")
	query := "SELECT k, sum(n) AS m FROM t GROUP BY k" + clause
	if d.chance(20) {
		query, clause = "SELECT k, row_number() OVER (ORDER BY n) AS m FROM t", "window"
	}
	return upshot{
		sql: "CREATE MATERIALIZED VIEW mv TO totals AS " + query, after: []string{fill, strings.Replace(fill, "4", "4 * 3", 1)},
		want: "SELECT k, sum(m) FROM (" + query + ") GROUP BY k", got: "SELECT * FROM totals FINAL",
		harmless: clause == "" || clause == " HAVING m > 0" || clause == " HAVING k != 2",
		setup: []string{
			"CREATE TABLE t (k UInt8, n UInt32) ENGINE = MergeTree ORDER BY k", "CREATE TABLE totals (k UInt8, m UInt64) ENGINE = SummingMergeTree ORDER BY k",
		},
	}
}

// madeUpRoutes adds views and copies to a chain of totals, at whose end each row must count once.
func madeUpRoutes(d *dice) upshot {
	const fill = "INSERT INTO t SELECT toDate('2026-01-01') + number % 9, 1 FROM numbers(90)"
	totals := func(source, where string) string {
		return " SELECT day, sum(n) AS n FROM " + source + where + " GROUP BY day"
	}
	view := func(name, source, target string) string {
		return "CREATE MATERIALIZED VIEW " + name + " TO " + target + " AS" + totals(source, "")
	}
	u := upshot{want: totals("t", ""), got: "SELECT * FROM last FINAL", setup: []string{"CREATE TABLE t (day Date, n UInt64) ENGINE = MergeTree ORDER BY day"}}
	for _, name := range []string{"middle", "last", "other"} {
		u.setup = append(u.setup, "CREATE TABLE "+name+" (day Date, n UInt64) ENGINE = SummingMergeTree ORDER BY day")
	}
	first, second := view("first", "t", "middle"), view("second", "middle", "last")
	switch d.IntN(8) {
	case 7:
		// The backfill reads other totals of the view's source.
		u.setup, u.harmless = append(u.setup, first, "CREATE MATERIALIZED VIEW kept ENGINE = SummingMergeTree ORDER BY day AS"+totals("t", "")), d.chance(40)
		u.setup, u.sql = append(u.setup, u.either("SELECT 1", view("third", "t", "last")), fill), "INSERT INTO last"+totals(pick(d, "middle", "kept"), "")
	case 6:
		// A second view gives more steps, or more totals.
		stepped := func(name, steps, more string) string {
			return "CREATE MATERIALIZED VIEW " + name + " TO steps AS SELECT arrayJoin([" + steps + "]) AS step, sum(n) AS total" + more + " FROM t GROUP BY step"
		}
		u.harmless, u.after = d.chance(40), []string{fill}
		u.setup = append(u.setup, "CREATE TABLE steps (step UInt8, total UInt64, rows UInt64) ENGINE = SummingMergeTree ORDER BY step", stepped("first", "6, 60", ", 0 AS rows"))
		u.sql = stepped("second", u.either("1, 10", pick(d, "6, 60", "1, 6, 60", "60")), pick(d, "", ", count() AS rows"))
		u.want, u.got = "SELECT 90", "SELECT DISTINCT total FROM steps FINAL"
	case 5:
		// Rows that were put aside come back.
		u.setup, u.harmless = append(u.setup, view("first", "t", "last"), fill, "CREATE TABLE archive AS t"), d.chance(40)
		u.sql = pick(d, "ALTER TABLE t MOVE PARTITION tuple() TO TABLE archive", "ALTER TABLE archive REPLACE PARTITION tuple() FROM t; TRUNCATE TABLE t") +
			u.either("; ALTER TABLE t ATTACH PARTITION tuple() FROM archive", "; INSERT INTO t SELECT * FROM archive")
	case 4:
		// New versions of a table's rows pass its view too.
		u.setup[0] = "CREATE TABLE t (day Date, n UInt64, v UInt8 DEFAULT 0) ENGINE = ReplacingMergeTree(v) ORDER BY day"
		u.setup = append(u.setup, view("first", "t", "last"), "INSERT INTO t (day, n) SELECT toDate(number), 1 FROM numbers(9)")
		u.sql, u.want = "INSERT INTO t SELECT "+pick(d, "day", "day + 9 AS later")+", n, v + 1 AS newer FROM t FINAL", totals("t FINAL", "")
		u.after = []string{"DELETE FROM t WHERE v = 0"}
	case 0:
		target := pick(d, "last", "last", "other")
		u.setup, u.sql, u.after, u.harmless = append(u.setup, first, second), view("third", "t", target), []string{fill}, target == "other"
	case 1:
		u.setup, u.sql, u.harmless = append(u.setup, fill, second), "INSERT INTO middle"+totals("t", ""), d.chance(40)
		if !u.harmless {
			u.sql += "; INSERT INTO last" + totals(pick(d, "t", "middle"), "")
		}
	case 2:
		until, from := pick(d, "day < '2026-01-05'", "day <= '2026-01-05'", "day BETWEEN '2026-01-01' AND '2026-01-06'"), pick(d, "day >= '2026-01-05'", "day BETWEEN '2026-01-05' AND '2026-01-31'")
		u.setup, u.harmless = append(u.setup, fill), until == "day < '2026-01-05'"
		u.sql = "INSERT INTO last" + totals("t", " WHERE "+until) + "; INSERT INTO last" + totals("t", " WHERE "+from)
	default:
		// The next version of t gets its view before or after its rows.
		u.setup, u.harmless = append(u.setup, view("first", "t", "last"), fill, "CREATE TABLE next AS t"), d.chance(40)
		steps := []string{view("second", "next", "last"), "INSERT INTO next SELECT * FROM t"}
		if u.harmless {
			slices.Reverse(steps)
		}
		u.sql = strings.Join(steps, "; ")
	}
	return u
}

// madeUpTuples gives a tuple other elements, under a view that takes some of them.
func madeUpTuples(d *dice) upshot {
	names := pick(d, "a b c x", "x a b c", "a x b c", "a b x c", "b a c", "a c b", "b c", "a b")
	kind := func(names string) string { return "Tuple(" + strings.ReplaceAll(names, " ", " String, ") + " String)" }
	value := "('" + strings.ReplaceAll(names, " ", "', '") + "')"
	from, to, source, element := kind("a b c"), kind(names), "t", "pair"
	if d.chance(50) {
		from, to, value, source, element = "Array("+from+")", "Array("+to+")", "["+value+"]", "t ARRAY JOIN pair AS one_pair", "one_pair"
	}
	taken := pick(d, "%s.2", "tupleElement(%s, 2)", "tupleElement(%s, 'b')")
	return upshot{
		sql: "ALTER TABLE t MODIFY COLUMN pair " + to, insert: "INSERT INTO t VALUES (1, " + value + ")", want: "SELECT 'b'", got: "SELECT taken FROM next",
		harmless: strings.HasPrefix(names, "a b") || strings.Contains(taken, "'"),
		setup: []string{
			"CREATE TABLE t (id UInt8, pair " + from + ") ENGINE = " + pick(d, "Null", "MergeTree ORDER BY id"), "CREATE TABLE next (id UInt8, taken String) ENGINE = MergeTree ORDER BY id",
			"CREATE MATERIALIZED VIEW mv TO next AS SELECT id, " + fmt.Sprintf(taken, element) + " AS taken FROM " + source,
		},
	}
}

// madeUpColumns has a view fill three columns, each of which may be lost in a way of its own.
func madeUpColumns(d *dice) upshot {
	const fill = "INSERT INTO t SELECT 1, number + 100 FROM numbers(3)"
	u := upshot{columns: []string{"first", "second", "third"}, after: []string{fill, strings.Replace(fill, "100", "102", 1)}, got: "SELECT * FROM totals FINAL"}
	engine := pick(d, "SummingMergeTree", "SummingMergeTree", "SummingMergeTree(first)", "AggregatingMergeTree", "AggregatingMergeTree", "ReplacingMergeTree")
	var columns, values []string
	for _, name := range u.columns {
		kind := pick(d, "UInt64", "UInt64", "UInt8")
		if engine == "AggregatingMergeTree" {
			kind = "SimpleAggregateFunction(" + pick(d, "sum", "min", "max", "any", "anyLast") + ", UInt64)"
		}
		columns = append(columns, name+" "+kind)
		values = append(values, pick(d, "sum(n)", "count()", "max(n)", "min(n)", "uniqExact(n)", "sum(n) + count()", "sum(n) * 2", "sum(n) + 1", "max(n) - min(n)",
			"intDiv(sum(n), count())", "length(groupUniqArray(n))", "quantileExact(0.9)(n)", "groupBitOr(n)", "max(n) + 1")+" AS "+name)
	}
	u.want = "SELECT k, " + strings.Join(values, ", ") + " FROM t GROUP BY k"
	u.sql, u.setup = "CREATE MATERIALIZED VIEW mv TO totals AS "+u.want, []string{
		"CREATE TABLE t (k UInt8, n UInt8) ENGINE = MergeTree ORDER BY k", "CREATE TABLE totals (k UInt8, " + strings.Join(columns, ", ") + ") ENGINE = " + engine + " ORDER BY k",
	}
	return u
}

// madeUpJoins copies from two tables, each of which may hold versions that are not merged.
func madeUpJoins(d *dice) upshot {
	left, right, kept := pick(d, "", " FINAL"), pick(d, "", " FINAL"), pick(d, "UInt32", "UInt32", "UInt8")
	query := "SELECT l.id, l.a, " + pick(d, "r.b", "b") + " FROM events AS l%s " + pick(d, "", "LEFT ", "ANY LEFT ") + "JOIN users " + pick(d, "r", "AS r") + "%s " + pick(d, "USING id", "ON l.id = r.id")
	u := upshot{
		sql: "INSERT INTO next " + fmt.Sprintf(query, left, right), want: fmt.Sprintf(query, " FINAL", " FINAL"), got: "SELECT * FROM next",
		harmless: left != "" && right != "" && kept == "UInt32",
		setup:    []string{"CREATE TABLE next (id UInt8, a UInt32, b " + kept + ") ENGINE = MergeTree ORDER BY id"},
	}
	for _, table := range [][2]string{{"events", "a"}, {"users", "b"}} {
		u.setup = append(u.setup, "CREATE TABLE "+table[0]+" (id UInt8, "+table[1]+" UInt32) ENGINE = ReplacingMergeTree ORDER BY id",
			"SYSTEM STOP MERGES "+table[0], "INSERT INTO "+table[0]+" VALUES (1, 1)", "INSERT INTO "+table[0]+" VALUES (1, 300)")
	}
	return u
}
