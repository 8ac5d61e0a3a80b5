package gate

import (
	"fmt"
	"strings"
)

// madeUpParsed makes numbers of texts, some of which are too long for their type or no numbers.
func madeUpParsed(d *dice) upshot {
	from, to := pick(d, "String", "Nullable(String)", "LowCardinality(Nullable(String))"), pick(d, "UInt64", "UInt256", "Int32")
	text := pick(d, "toString(number + 1)", "toString(number + 1) || '000000000000000000123'", "if(number = 2, 'n/a', toString(number))")
	kept := pick(d, to, "Nullable("+to+")", "Nullable("+to+")")
	value := fmt.Sprintf(pick(d, "to%s(s)", "CAST(s AS %s)", "CAST(s, 'Nullable(%s)')", "s::%s"), to)
	u := upshot{want: "SELECT id, s FROM t", got: "SELECT id, toString(m) FROM next", harmless: text == "toString(number + 1)" && kept != to, setup: []string{
		"CREATE TABLE t (id UInt64, s " + from + ") ENGINE = MergeTree ORDER BY id", "INSERT INTO t SELECT number, " + text + " FROM numbers(5)",
	}}
	create := "CREATE TABLE next (id UInt64, m " + kept + ") ENGINE = MergeTree ORDER BY id"
	switch d.IntN(3) {
	case 0:
		u.sql = create + "; INSERT INTO next SELECT id, " + value + " AS m FROM t"
	case 1:
		u.setup, u.sql = append(u.setup, create), "INSERT INTO next SELECT id, "+value+" FROM t"
	default:
		u.setup, u.got = append(u.setup, "ALTER TABLE t ADD COLUMN m "+kept), "SELECT id, toString(m) FROM t"
		u.sql = "ALTER TABLE t UPDATE m = " + value + " WHERE 1 SETTINGS mutations_sync = 1"
	}
	return u
}

// madeUpLater moves times on by so many years that some wrap around.
func madeUpLater(d *dice) upshot {
	kind, years := pick(d, "Date", "DateTime", "DateTime64(3)"), pick(d, 1, 100, 150)
	value := fmt.Sprintf(pick(d, "at + INTERVAL %d YEAR", "addYears(at, %d)", "at + toIntervalMonth(12 * %d)"), years)
	u := upshot{want: fmt.Sprintf("SELECT id, toYear(at) + %d FROM t", years), got: "SELECT id, toYear(until) FROM next", harmless: years == 1, setup: []string{
		"CREATE TABLE t (id UInt64, at " + kind + ", until " + kind + ") ENGINE = MergeTree ORDER BY id", "CREATE TABLE next AS t",
		"INSERT INTO t (id, at) SELECT number, makeDate(2000 + number * 9, 1, 1) FROM numbers(4)",
	}}
	if u.sql = "INSERT INTO next (id, until) SELECT id, " + value + " FROM t"; d.chance(50) {
		u.sql, u.got = "ALTER TABLE t UPDATE until = "+value+" WHERE 1 SETTINGS mutations_sync = 1", "SELECT id, toYear(until) FROM t"
	}
	return u
}

// madeUpStored materializes a column that the parts already store, in a table whose rows are merged or not.
func madeUpStored(d *dice) upshot {
	engine, kind := pick(d, "MergeTree", "ReplacingMergeTree(v)", "SummingMergeTree"), pick(d, "MATERIALIZED", "MATERIALIZED", "DEFAULT")
	formula := pick(d, "k + 1", "toUnixTimestamp64Nano(now64(9))", "rand()")
	const rows = "SELECT k, v FROM t"
	u := upshot{want: "SELECT * FROM asked", got: rows, setup: []string{
		"CREATE TABLE t (k UInt8, v UInt64 " + kind + " " + formula + ") ENGINE = " + engine + " ORDER BY k",
		"INSERT INTO t (k) VALUES (1), (2)", "INSERT INTO t (k) VALUES (2), (3)", "OPTIMIZE TABLE t FINAL", "CREATE TABLE asked ENGINE = Memory AS " + rows,
	}}
	u.sql = "ALTER TABLE t MATERIALIZE COLUMN v" + pick(d, "", " IN PARTITION tuple()") + " SETTINGS mutations_sync = 1"
	u.harmless = kind == "DEFAULT" || formula == "k + 1" && engine != "SummingMergeTree"
	return u
}

// madeUpRanges fills totals by ranges of a number, with two copies or with a copy and a view.
func madeUpRanges(d *dice) upshot {
	const query = " SELECT k, count() AS n FROM t WHERE %s GROUP BY k"
	lower := pick(d, "height < 40", "height <= 39", "height <= 40", "height BETWEEN 0 AND 40", "height BETWEEN 0 AND 39", "height < 41")
	upper := pick(d, "height >= 40", "height > 39", "height BETWEEN 40 AND 99")
	u := upshot{want: fmt.Sprintf(query, "1"), got: "SELECT * FROM totals FINAL", harmless: lower == "height < 40" || strings.Contains(lower, "39"), setup: []string{
		"CREATE TABLE t (k UInt8, height " + pick(d, "UInt32", "UInt64") + ") ENGINE = MergeTree ORDER BY height", "CREATE TABLE totals (k UInt8, n UInt64) ENGINE = SummingMergeTree ORDER BY k",
	}}
	if u.sql = "INSERT INTO totals" + fmt.Sprintf(query, lower); d.chance(50) {
		u.setup = append(u.setup, "CREATE MATERIALIZED VIEW mv TO totals AS"+fmt.Sprintf(query, upper))
	} else {
		u.sql, u.asWritten = u.sql+"; INSERT INTO totals"+fmt.Sprintf(query, upper), true
	}
	u.setup = append(u.setup, "INSERT INTO t SELECT number % 2, number FROM numbers(100)")
	return u
}

// madeUpRebuild copies a table into its like, with some of its columns, or into an enum with other names.
func madeUpRebuild(d *dice) upshot {
	const create = "CREATE TABLE %s (k UInt8, id UUID DEFAULT generateUUIDv4(), note String, twice UInt16 DEFAULT k * 2, level %s) ENGINE = MergeTree ORDER BY k"
	const levels = "Enum8('low' = 1, 'high' = 3)"
	next, left := pick(d, levels, levels, "Enum8('low' = 1, 'error' = 3)", "Enum16('low' = 1, 'high' = 3, 'other' = 4)"), pick(d, "", "", " id,", " note,", " twice,")
	list, read := strings.Replace("k, id, note, twice, level", left, "", 1), "SELECT k, id, note, twice, toString(level) FROM "
	return upshot{
		sql: "INSERT INTO next (" + list + ") SELECT " + list + " FROM t", want: read + "t", got: read + "next",
		harmless: !strings.Contains(next, "error") && (left == "" || left == " twice,"),
		setup:    []string{fmt.Sprintf(create, "t", levels), fmt.Sprintf(create, "next", next), "INSERT INTO t (k, note, level) VALUES (1, 'a', 'low'), (2, 'b', 'high')"},
	}
}

// madeUpNulls has a view compute a NULL for a column that is not Nullable, or stops being so.
func madeUpNulls(d *dice) upshot {
	value := pick(d, "if(s = '', NULL, toUInt16(2))", "CAST(NULL, 'Nullable(UInt16)')", "toUInt16OrNull(s)", "nullIf(toUInt16(length(s)), 0)", "toUInt16OrZero(s)", "ifNull(toUInt16OrNull(s), 0)")
	const create = "CREATE TABLE next (id UInt8, m %s) ENGINE = MergeTree ORDER BY id"
	view := "CREATE MATERIALIZED VIEW mv TO next AS SELECT id, " + value + " AS m FROM t"
	u := upshot{want: "SELECT toUInt64(2)", got: "SELECT count() FROM next", insert: "INSERT INTO t VALUES (1, '7'), (2, '')", harmless: strings.Contains(value, "OrZero") || strings.HasPrefix(value, "ifNull"), setup: []string{
		"CREATE TABLE t (id UInt8, s String) ENGINE = MergeTree ORDER BY id",
	}}
	if d.chance(50) {
		u.setup, u.sql = append(u.setup, fmt.Sprintf(create, "UInt16")), view
	} else {
		u.setup, u.sql = append(u.setup, fmt.Sprintf(create, "Nullable(UInt16)"), view), "ALTER TABLE next MODIFY COLUMN m UInt16 DEFAULT 0"
	}
	return u
}
