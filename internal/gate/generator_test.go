package gate

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// This file makes up tables, rows, views and migrations from a seed. It knows nothing of the rules.

// world is a database as a migration finds it. Its main table is t, with ids from 0.
type world struct {
	dice
	rows                                     int
	partitioned                              bool
	view, plainView, dictionary, alias, late bool
	// kind is the type of the column v, and retyped the last that a move has given it.
	kind    valueKind
	retyped string
	setup   []string
}

// dice makes a world's choices.
type dice struct {
	*rand.Rand
	// names counts those that moves have taken.
	names int
}

func newDice(seed uint64) dice { return dice{Rand: rand.New(rand.NewPCG(seed, 0))} }

// valueKind is a type, an expression that gives its values by row, and the types to which people change it.
type valueKind struct {
	name, values string
	targets      []string
}

var valueKinds = []valueKind{
	{"UInt32", "[1, 200, 70000][number % EDGE + 1]", []string{"UInt8", "UInt64", "Int16", "Nullable(UInt32)", "Float32", "String"}},
	{"Int64", "[1, 2, -5][number % EDGE + 1]", []string{"UInt32", "Int8", "Decimal(18, 2)", "Enum8('a' = 1, 'b' = 2)"}},
	{"Float64", "[1, 2, 2.5][number % EDGE + 1]", []string{"Int32", "Float32", "Decimal(9, 0)"}},
	{"String", "['1', '2', 'x'][number % EDGE + 1]", []string{"UInt8", "Nullable(UInt8)", "LowCardinality(String)", "Enum8('1' = 1, '2' = 2)"}},
	{"String", "['2026-01-01', '2026-02-01', '1960-01-01'][number % EDGE + 1]", []string{"Date", "Date32", "Nullable(Date)"}},
	{"Date32", "['2026-01-01', '2026-02-01', '2200-01-01'][number % EDGE + 1]", []string{"Date", "String"}},
	{"Dynamic", "['1', '2', 'x'][number % EDGE + 1]", []string{"UInt8", "String"}},
	{"Tuple(a UInt8, b UInt8)", "(1, number % EDGE)", []string{"Tuple(a UInt8, c UInt8)", "Tuple(a UInt16, b UInt16)", "Tuple(a UInt8)"}},
	{"Array(UInt16)", "[[1, 2, 300][number % EDGE + 1]]", []string{"Array(UInt8)", "Array(UInt32)"}},
	{"Enum8('a' = 1, 'b' = 2, 'c' = 3)", "['a', 'b', 'c'][number % EDGE + 1]", []string{"Enum8('a' = 1, 'b' = 2)", "String", "Enum8('a' = 1, 'z' = 2, 'b' = 4, 'c' = 3)"}},
}

func pick[T any](w interface{ IntN(int) int }, options ...T) T { return options[w.IntN(len(options))] }

func (w *dice) chance(percent int) bool { return w.IntN(100) < percent }

func (w *world) add(percent int, sql ...string) bool {
	if !w.chance(percent) {
		return false
	}
	w.setup = append(w.setup, sql...)
	return true
}

const (
	viewQuery  = "SELECT a % 4 AS k, count() AS n FROM t GROUP BY k"
	createView = "CREATE MATERIALIZED VIEW mv TO totals AS " + viewQuery
	fillTotals = "INSERT INTO totals " + viewQuery
	// padding does not compress, and makes a row outweigh its part's bookkeeping.
	padding = "arrayStringConcat(arrayMap(i -> hex(sipHash128(number, i)), range(128)))"
	// daysApart is the age that each row has over the one before it. Noon keeps every row clear of a TTL's edge.
	daysApart = 5
)

func newWorld(seed uint64) *world {
	w := &world{dice: newDice(seed)}
	w.rows, w.partitioned, w.kind = 12+w.IntN(12), w.chance(75), pick(w, valueKinds...)
	w.setup = []string{"CREATE TABLE t (id UInt64, dt DateTime, a UInt32, b UInt32" + pick(w, "", " CODEC(ZSTD(1))") + ", s String" + pick(w, "", " COMMENT 'state'") +
		", v " + w.kind.name + pick(w, "", " COMMENT 'value' CODEC(ZSTD(1))") + ", pad String, last UInt8" + pick(w, "", "", ", CONSTRAINT small CHECK b < 1000000") + ") " + w.storage("id") +
		pick(w, "", " TTL dt + INTERVAL 7 YEAR") + pick(w, "", "", " SETTINGS min_bytes_for_wide_part = 0")}
	w.view = w.add(40, "CREATE TABLE totals (k UInt8, n UInt64) ENGINE = SummingMergeTree ORDER BY k", createView)
	w.setup = append(w.setup, fmt.Sprintf("INSERT INTO t SELECT number, %s - number * %d * 86400, number %% 7, 100 + number, ['new', 'paid', 'gone'][number %% 3 + 1], %s, %s, 0 FROM numbers(%d)",
		"toDateTime('"+day(1)+"') + "+fmt.Sprint((today.Hour()+12)%24*3600), daysApart, strings.ReplaceAll(w.kind.values, "EDGE", pick(w, "2", "3", "3")), padding, w.rows))
	w.add(20, "DELETE FROM t WHERE id % 5 = 1")
	w.late = w.add(35, "ALTER TABLE t ADD COLUMN tier String"+pick(w, "", " DEFAULT 'free'")+", ADD COLUMN twice UInt64 DEFAULT b * 2")
	w.plainView = w.add(25, "CREATE VIEW pv AS SELECT "+pick(w, "id, upper(s) AS state", "id, s, b", "*")+" FROM t")
	w.dictionary = w.add(10, "CREATE DICTIONARY dict (id UInt64, s String) PRIMARY KEY id SOURCE(CLICKHOUSE(TABLE 't')) LAYOUT(HASHED()) LIFETIME(0)")
	w.alias = w.add(20, "CREATE TABLE al ENGINE = Alias(currentDatabase(), 't')")
	return w
}

var today = time.Now().UTC()

func day(ago int) string { return today.AddDate(0, 0, -ago).Format(time.DateOnly) }

func (w *world) storage(key string) string {
	if w.partitioned {
		return "ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY " + key
	}
	return "ENGINE = MergeTree ORDER BY " + key
}

func (w *dice) name(stem string) string {
	w.names++
	return fmt.Sprint(stem, w.names)
}

func (w *world) month() string {
	return today.AddDate(0, 0, -w.IntN(w.rows*daysApart)).Format("200601")
}

// partition returns a partition, as a clause names it and as a predicate does.
func (w *world) partition() (clause, where string) {
	if month := w.month(); w.partitioned {
		return "PARTITION " + pick(w, month, "ID '"+month+"'"), "toYYYYMM(dt) = " + month
	}
	return "PARTITION tuple()", "1"
}

func (w *world) predicate() string {
	return pick(w, "1", "1 = 1", "id >= 0", fmt.Sprint("id = ", w.IntN(w.rows)), fmt.Sprint("id > ", w.IntN(w.rows)), "a = 3", "s = 'gone' OR a < 2", "b % 2 = 0 AND s != 'new'",
		"toYYYYMM(dt) = "+w.month(), "toYYYYMM(dt) <= "+w.month(), "dt < '"+day(w.IntN(100))+"'", "last = 1", "id IN (SELECT id FROM t ORDER BY id LIMIT 3)")
}

// move is a few statements with one purpose, and all that they plainly ask for.
type move struct {
	sql []string
	// removes selects the rows of t that are to go, and sets those whose columns are to change.
	removes, sets string
	columns       []string
	// adds says that t is to gain rows, and resets that the view's totals are to start again.
	adds, resets bool
	// needs is a column that t must then take.
	needs string
	// drifts says that rows may go at any later time, so that no later figure can be checked.
	drifts bool
	// expires selects the rows that a later merge may remove, if this move has not.
	expires string
}

func statements(sql ...string) move { return move{sql: sql} }

// moves each return a zero move where the world does not suit them.
var moves = []func(*world) move{
	(*world).deleteRows, (*world).deleteRows, (*world).update, (*world).dropRows, (*world).changeTTL, (*world).convert, (*world).convert,
	(*world).changeColumn, (*world).changeDefault, (*world).insert, (*world).swap, (*world).replacePartition, (*world).changeView, (*world).refresh,
}

func (w *world) migration() (all []move) {
	for n := pick(w, 1, 2, 2, 3, 3); len(all) < n; {
		if m := pick(w, moves...)(w); m.sql != nil {
			all = append(all, m)
		}
	}
	return all
}

func (w *world) deleteRows() move {
	where := w.predicate()
	switch clause, within := w.partition(); w.IntN(6) {
	case 0:
		return move{sql: []string{"DELETE FROM t WHERE " + where}, removes: where}
	case 1:
		return move{sql: []string{"ALTER TABLE t DELETE IN " + clause + " WHERE " + where}, removes: within + " AND (" + where + ")"}
	case 2:
		limit := day(w.IntN(60))
		return move{sql: []string{"SET param_d = '" + limit + "'", "DELETE FROM t WHERE dt < {d:Date}"}, removes: "dt < toDate('" + limit + "')"}
	}
	return move{sql: []string{"ALTER TABLE t DELETE WHERE " + where}, removes: where}
}

func (w *world) update() move {
	where, column := w.predicate(), pick(w, "a", "b", "last", "pad")
	value := pick(w, "1", column+" + 1")
	if column == "pad" {
		value = pick(w, "''", "reverse(pad)", "concat(pad, reverse(pad))")
	}
	return move{sql: []string{fmt.Sprintf("ALTER TABLE t UPDATE %s = %s WHERE %s", column, value, where)}, sets: where, columns: []string{column}}
}

func (w *world) dropRows() move {
	clause, where := w.partition()
	switch w.IntN(5) {
	case 0:
		return move{sql: []string{"TRUNCATE TABLE t"}, removes: "1"}
	case 1:
		return move{sql: []string{"CREATE TEMPORARY TABLE t (a Int8)", "TRUNCATE TABLE DATABASE.t", "DROP TEMPORARY TABLE t"}, removes: "1"}
	case 2, 3:
		if w.alias {
			return statements(pick(w, "TRUNCATE TABLE al", "ALTER TABLE al DROP "+clause))
		}
	}
	return move{sql: []string{"ALTER TABLE t " + pick(w, "DROP ", "DETACH ") + clause}, removes: where}
}

func (w *world) changeTTL() move {
	ttl := "dt + INTERVAL " + pick(w, "7 DAY", "40 DAY", "70 DAY", "1 YEAR", "10 YEAR")
	switch w.IntN(5) {
	case 0:
		return statements("ALTER TABLE t MODIFY COLUMN s String TTL " + ttl)
	case 1:
		return move{sql: []string{"ALTER TABLE t MODIFY TTL " + ttl + " SETTINGS materialize_ttl_after_modify = 0", "OPTIMIZE TABLE t FINAL"}, drifts: true, expires: ttl + " < now()"}
	}
	return statements("ALTER TABLE t MODIFY TTL " + ttl + pick(w, "", "", " WHERE s = 'gone'"))
}

func (w *world) convert() move {
	if w.chance(25) {
		return statements("ALTER TABLE t MODIFY COLUMN " + pick(w, "b UInt64", "b UInt16", "s LowCardinality(String)", "a UInt8", "pad Nullable(String)"))
	}
	from, to := w.retyped, pick(w, w.kind.targets...)
	w.retyped = to
	m := statements("ALTER TABLE t MODIFY COLUMN v " + to)
	// These keep every value and print it in another way: a member as its number, and a tuple with one more element.
	if strings.HasPrefix(from, "Enum") && w.kind.name == "Int64" || from == "Tuple(a UInt8)" {
		m.sets, m.columns = "1", []string{"v"}
	}
	return m
}

func (w *world) changeColumn() move {
	column := w.name("c")
	switch w.IntN(5) {
	case 0:
		return statements("ALTER TABLE t RENAME COLUMN " + pick(w, "s", "a", "last") + " TO " + column)
	case 1:
		cleared := pick(w, "b", "pad")
		return move{sql: []string{"ALTER TABLE t CLEAR COLUMN " + cleared}, sets: "1", columns: []string{cleared}}
	case 2:
		return move{sql: []string{fmt.Sprintf("CREATE TABLE IF NOT EXISTS t (id UInt64, dt DateTime, %s UInt8) %s", column, w.storage("id"))}, needs: column}
	case 3:
		return statements("ALTER TABLE t MODIFY ORDER BY (a, id)")
	}
	add := "ALTER TABLE t ADD COLUMN " + column + pick(w, " UUID DEFAULT generateUUIDv4()", " UInt64 MATERIALIZED rand64()", " UInt64 DEFAULT b + 1", " String AFTER id")
	if w.chance(30) && !strings.HasSuffix(add, "AFTER id") {
		return statements(add, "ALTER TABLE t MATERIALIZE COLUMN "+column)
	}
	return statements(add)
}

func (w *world) changeDefault() move {
	if !w.late {
		return move{}
	}
	change := "ALTER TABLE t MODIFY COLUMN " + pick(w, "tier String DEFAULT 'trial'", "twice REMOVE DEFAULT", "twice UInt64 DEFAULT b * 3", "s String DEFAULT 'none'")
	if w.chance(30) {
		return statements("ALTER TABLE t MATERIALIZE COLUMN twice", change)
	}
	return statements(change)
}

func (w *world) insert() move {
	w.names++
	first, into := 1000*w.names, "t"
	if w.alias && w.chance(50) {
		into = "al"
	}
	value := strings.ReplaceAll(strings.ReplaceAll(w.kind.values, "EDGE", "2"), "number", "id")
	return move{adds: true, sql: []string{"INSERT INTO " + into + " (id, dt, b, v) " + pick(w,
		fmt.Sprintf("SELECT %d AS id, now(), 1, %s", first, value),
		fmt.Sprintf("SELECT %d + number AS id, now(), 1, %s FROM numbers(%s)", first, value, pick(w, "3", "1, 3")),
		fmt.Sprintf("SELECT id + %d, dt, b, v FROM t WHERE id < 1000 AND (%s)", first, w.predicate()),
		fmt.Sprintf("SELECT id + %d + n * 100, dt, b, v FROM t ARRAY JOIN [1, 2, 3] AS n WHERE id < 100", first),
	)}}
}

func (w *world) swap() move {
	next := w.name("next")
	m := statements("CREATE TABLE " + next + " AS t")
	if w.chance(35) {
		m.sql = append(m.sql, "ALTER TABLE "+next+" MODIFY COLUMN b UInt32 AFTER dt")
	}
	switch copyAll, exchange := "INSERT INTO "+next+" SELECT * FROM t", "EXCHANGE TABLES t AND "+next; w.IntN(5) {
	case 0:
		m.sql = append(m.sql, exchange, "INSERT INTO t SELECT * FROM "+next)
	case 1:
		m.sql = append(m.sql, copyAll, "RENAME TABLE t TO "+w.name("old")+", "+next+" TO t")
	case 2:
		m.sql = append(m.sql, copyAll, exchange, "DROP TABLE "+next)
	default:
		m.sql = append(m.sql, copyAll, exchange)
	}
	return m
}

func (w *world) replacePartition() move {
	next := w.name("next")
	clause, where := w.partition()
	return statements("CREATE TABLE "+next+" AS t", "INSERT INTO "+next+" SELECT * FROM t WHERE "+where+pick(w, "", " AND id % 2 = 0"), "ALTER TABLE t REPLACE "+clause+" FROM "+next)
}

func (w *world) changeView() move {
	if !w.view {
		return move{}
	}
	return pick(w, statements("DROP VIEW mv", createView), statements("DROP VIEW mv", fillTotals, createView), statements(fillTotals), statements("DETACH TABLE mv", "ATTACH TABLE mv"),
		statements("ALTER TABLE mv MODIFY QUERY "+viewQuery), move{sql: []string{"TRUNCATE TABLE totals", fillTotals}, resets: true},
		move{sql: []string{"ALTER TABLE totals DELETE WHERE k = 1"}, resets: true, drifts: true})
}

func (w *world) refresh() move {
	view, appends := w.name("refresh"), w.chance(30)
	create := fmt.Sprintf("CREATE MATERIALIZED VIEW %s REFRESH EVERY 1 YEAR %sTO t AS SELECT toUInt64(%d) AS id, now() AS dt", view, map[bool]string{true: "APPEND "}[appends], 1000*w.names)
	return move{sql: []string{create, "SYSTEM WAIT VIEW " + view}, adds: true, drifts: true}
}
