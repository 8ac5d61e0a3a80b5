package gate

import (
	"fmt"
	"slices"
	"strings"
)

// This file makes up a table whose rows have several versions, and a statement on it. It knows nothing of the rules.

// engine is one way in which a table merges its rows.
type engine struct {
	clause string
	// totals says that merges add rows up. In the other engines that merge, one version takes the place of another.
	totals bool
}

var engines = []engine{
	{clause: "MergeTree"}, {clause: "ReplacingMergeTree"}, {clause: "ReplacingMergeTree(at)"}, {clause: "ReplacingMergeTree(v, gone)"},
	{clause: "CollapsingMergeTree(sign)"}, {clause: "VersionedCollapsingMergeTree(sign, v)"}, {clause: "CoalescingMergeTree"},
	{"SummingMergeTree", true}, {"SummingMergeTree(n)", true}, {"AggregatingMergeTree", true},
}

func (e engine) is(family string) bool { return strings.HasPrefix(e.clause, family) }

// The last two spread the versions of one row over several partitions.
var partitionKeys = []string{"tuple()", "g", "toYYYYMM(day)", "v", byMonth}

const (
	byMonth = "toYYYYMM(at)"
	// unmerged keeps the server from merging by itself.
	unmerged = "max_bytes_to_merge_at_max_space_in_pool = 1, max_number_of_merges_with_ttl_in_pool = 0"
	// arrivals is the id of the rows that an application inserts meanwhile.
	arrivals = 900
)

// shape is the definition of a table. Each version of a row has the same id, g and day.
type shape struct {
	engine
	columns, extras     []string
	partition, key, ttl string
	settings            string
}

func (s shape) create(name string) string {
	return fmt.Sprintf("CREATE TABLE %s (%s) ENGINE = %s PARTITION BY %s ORDER BY (%s)%s SETTINGS "+unmerged+"%s",
		name, strings.Join(slices.Concat(s.columns, s.extras), ", "), s.clause, s.partition, s.key, s.ttl, s.settings)
}

// measure is the type of a column outside the key. An AggregatingMergeTree wants to know how to merge it.
func (s shape) measure(function, plain string) string {
	if s.is("Aggregating") {
		return "SimpleAggregateFunction(" + function + ", " + plain + ")"
	}
	return plain
}

func (s shape) has(column string) bool {
	return slices.ContainsFunc(s.columns, func(c string) bool { return strings.HasPrefix(c, column+" ") })
}

// stored lists the columns that parts hold.
func (s shape) stored() (names []string) {
	for _, c := range s.columns {
		if !strings.Contains(c, " ALIAS ") && !strings.HasSuffix(c, " EPHEMERAL") {
			names = append(names, strings.Fields(c)[0])
		}
	}
	return names
}

// with returns the shape with one column declared anew, or without it.
func (s shape) with(column string, declaration ...string) shape {
	at := slices.IndexFunc(s.columns, func(c string) bool { return strings.HasPrefix(c, column+" ") })
	s.columns = slices.Concat(s.columns[:at], declaration, s.columns[at+1:])
	return s
}

// stock is a database with the table t.
type stock struct {
	dice
	shape
	// Some tables have a view, a projection, and a MATERIALIZED column, tag, whose formula has changed.
	view, projection, reformulated bool
	// latest is how an AggregatingMergeTree merges s.
	latest string
	// lastAge is that of the third versions, in days.
	lastAge int
	// after runs once the table is filled.
	after []string
}

func newStock(seed uint64, e engine, partition string) *stock {
	w := &stock{dice: newDice(seed)}
	w.latest, w.lastAge = pick(w, "max", "anyLast"), pick(w, 0, 50, 140)
	w.shape = shape{engine: e, partition: partition, key: pick(w, "id, g, day", "id, g, day", "id, g, day, toYear(at) > 0")}
	// Neither a key nor a partition may read an aggregate.
	free := func(column, plain string) string {
		if partition == column || column == "at" {
			return column + " " + plain
		}
		return column + " " + w.measure("max", plain)
	}
	w.columns = []string{"id UInt32", "g UInt8", "day Date", free("at", "DateTime"), free("v", "UInt32"), free("gone", "UInt8"), free("sign", "Int8"),
		"n " + w.measure("sum", "UInt64"), "s " + w.measure(w.latest, "String") + pick(w, "", " COMMENT 'state' CODEC(ZSTD(1))"), free("note", "Nullable(String)")}
	if w.is("Aggregating") {
		w.settings = ", allow_dimensions_outside_sorting_key = 1"
	}
	for _, optional := range [][]string{
		{"hits " + w.measure("sum", "UInt64") + " MATERIALIZED 1"}, {free("tag", "String") + " MATERIALIZED concat(s, toString(g))"}, {"next UInt64 ALIAS n + 1"},
		{free("twice", "UInt64") + " DEFAULT n * 2"}, {"raw String EPHEMERAL", free("size", "UInt64") + " MATERIALIZED length(raw)"},
	} {
		if w.chance(25) {
			w.columns = append(w.columns, optional...)
		}
	}
	if w.chance(25) {
		w.extras = append(w.extras, "INDEX by_v v TYPE minmax GRANULARITY 1")
	}
	if w.chance(20) {
		w.project()
	}
	if w.chance(35) {
		w.ttl = " TTL " + pick(w, "at + INTERVAL 7 YEAR", "at + INTERVAL 80 DAY WHERE s = 'old'", w.rollup(80))
	}
	if w.chance(50) {
		w.settings += ", min_bytes_for_wide_part = 0"
	}
	if w.view = w.chance(30); w.chance(25) {
		// A part whose rows are all hidden loses its projection, and then merges with no other.
		w.hide(pick(w, "id = 5", "id = 4 AND v = 1", map[bool]string{true: "v = 2 AND id = 0", false: "v = 3"}[w.projection]))
	}
	if w.reformulated = w.has("tag") && w.chance(40); w.reformulated {
		// The table is made with an earlier formula, in setup.
		w.after = append(w.after, "ALTER TABLE t MODIFY COLUMN tag MATERIALIZED concat(s, toString(g))")
	}
	return w
}

func (w *stock) rollup(days int) string {
	return fmt.Sprintf("at + INTERVAL %d DAY GROUP BY id, g, day SET n = sum(n)", days)
}

func (w *stock) project() {
	if !w.projection {
		w.projection, w.extras = true, append(w.extras, "PROJECTION by_v (SELECT v, count() GROUP BY v)")
		w.settings += ", deduplicate_merge_projection_mode = 'rebuild'"
	}
}

// hide deletes rows the lightweight way, which a table with a projection must be told to allow.
func (w *stock) hide(where string) {
	w.after = append(w.after, "ALTER TABLE t MODIFY SETTING lightweight_mutation_projection_mode = 'rebuild'", "DELETE FROM t WHERE "+where)
}

// moment is that many days ago, and half a day clear of the edge of any TTL.
func moment(daysAgo string) string {
	return fmt.Sprintf("toDateTime('%s') + %d - (%s) * 86400", day(1), (today.Hour()+12)%24*3600, daysAgo)
}

const totalsQuery = "SELECT id, count() AS inserts, sum(n) AS total FROM t GROUP BY id"

// setup makes the table, with a part or more for each of three versions. A later version mostly has a later time, but not always.
func (w *stock) setup() []string {
	create := w.create("t")
	if w.reformulated {
		create = strings.Replace(create, "concat(s, toString(g))", "upper(s)", 1)
	}
	sql := []string{create}
	if w.view {
		sql = append(sql, "CREATE TABLE totals (id UInt32, inserts UInt64, total UInt64) ENGINE = SummingMergeTree ORDER BY id", "CREATE MATERIALIZED VIEW mv TO totals AS "+totalsQuery)
	}
	insert := func(where string, version, daysAgo int, mark, rest string) {
		columns, raw := "id, g, day, at, v, gone, sign, n, s, note", ""
		if w.has("raw") {
			columns, raw = columns+", raw", ", repeat('x', number)"
		}
		sql = append(sql, fmt.Sprintf("INSERT INTO t (%s) SELECT number, number %% 2, toDate('%s') - number %% 2 * 62, %s, %d, %s, %s%s FROM numbers(12) WHERE %s SETTINGS optimize_on_insert = 0",
			columns, day(1), moment(fmt.Sprint(daysAgo)), version, mark, rest, raw, where))
	}
	const first, second = "10 + number, 'old', 'first'", "30 + number, 'new', NULL"
	insert("1", 1, 100, "0, 1", first)
	if strings.Contains(w.clause, "Collapsing") {
		// A row that cancels another has its version. Those of 2 and 3 are written at a later time.
		insert("number IN (0, 1, 4, 5, 6, 7)", 1, 100, "0, -1", first)
		insert("number IN (2, 3)", 1, 50, "0, -1", first)
	}
	insert("number < 6", 2, 50, "0, 1", second)
	if w.is("ReplacingMergeTree(v, gone)") {
		insert("number IN (0, 1, 6)", 3, 0, "1, 1", second)
		insert("number = 7", 3, 100, "1, 1", first)
	} else if !strings.Contains(w.clause, "Collapsing") {
		insert("number IN (1, 2, 8)", 3, w.lastAge, "0, 1", "50 + number, 'last', if(number = 2, 'third', NULL)")
	}
	return append(sql, w.after...)
}

// request is a statement, or a few, and what they plainly ask for.
type request struct {
	sql string
	// means is SQL that does what is meant, where the statement itself does not.
	means string
	// intent stands in for a run, where there is no such SQL.
	intent *intent
	// parts says that the point of the statement is what the parts hold besides rows.
	parts bool
}

// intent says which rows t is to show, in terms of those that it showed.
type intent struct {
	// next is the table that a person would make for the change, if one is needed.
	next shape
	// values has an expression for each column that changes, and kept selects the rows that stay.
	values map[string]string
	kept   string
	// regroups says that the change decides anew which rows are versions of one another, or which of them is the newest.
	regroups bool
}

func asks(format string, args ...any) request { return request{sql: fmt.Sprintf(format, args...)} }

// requests are named for the -run flag. Each may add to the table what it needs.
var requests = []struct {
	name string
	make func(*stock) request
}{
	{"key-type", (*stock).retypeKey}, {"key-order", (*stock).reorder}, {"key-column", (*stock).changeKeyColumn}, {"key-move", (*stock).moveRows}, {"key-update", (*stock).updateKey},
	{"delete", func(w *stock) request { return asks("ALTER TABLE t DELETE WHERE %s", w.condition()) }},
	{"delete-light", func(w *stock) request { return w.deleteLightly(w.condition()) }},
	{"delete-projected", func(w *stock) request {
		w.project()
		w.reformulated, w.after = false, nil
		return w.deleteLightly("id = 3")
	}},
	{"delete-partitions", (*stock).deletePartitions},
	{"delete-versions", (*stock).deleteVersions},
	{"update", func(w *stock) request {
		return asks("ALTER TABLE t UPDATE %s WHERE %s", pick(w, "n = n + 1", "s = 'set', note = s", "note = NULL"), w.condition())
	}},
	{"several", func(w *stock) request {
		w.reformulated = false // an UPDATE of s works tag out anew in each part that any of the commands touches
		return asks("ALTER TABLE t UPDATE n = n + 1 WHERE %s, DELETE WHERE %s, UPDATE s = 'set' WHERE id = 4", w.versionCondition(), pick(w, w.versionCondition(), w.inOnePartition()))
	}},
	{"ttl-shorter", func(w *stock) request {
		return asks("ALTER TABLE t MODIFY TTL %s", pick(w, "at + INTERVAL 70 DAY", "at + INTERVAL 20 DAY", "day + INTERVAL 30 DAY", "at + INTERVAL 20 DAY WHERE s = 'new'",
			w.rollup(20), "at + INTERVAL 70 DAY, at + INTERVAL 20 DAY WHERE g = 1", "at + INTERVAL 120 DAY, "+w.rollup(20)))
	}},
	{"ttl-column", func(*stock) request { return asks("ALTER TABLE t MODIFY COLUMN note TTL at + INTERVAL 70 DAY") }},
	{"ttl-first", func(w *stock) request {
		w.ttl, w.partition = "", pick(w, byMonth, "toYYYYMM(day)")
		return asks("ALTER TABLE t MODIFY TTL at + INTERVAL 70 DAY")
	}},
	{"ttl-longer", func(w *stock) request {
		const longer = "ALTER TABLE t MODIFY TTL at + INTERVAL 1 YEAR"
		w.ttl = " TTL at + INTERVAL 200 DAY"
		return request{sql: longer + " SETTINGS materialize_ttl_after_modify = 0", means: longer}
	}},
	{"ttl-endless", func(w *stock) request {
		w.ttl = " TTL at + INTERVAL 200 DAY"
		return request{sql: "ALTER TABLE t MODIFY TTL at + INTERVAL 100 YEAR", means: "ALTER TABLE t REMOVE TTL"}
	}},
	{"retype", (*stock).retype}, {"retype-nulls", (*stock).dropNulls}, {"materialize", (*stock).materialize},
	{"optimize", func(w *stock) request {
		w.partition = strings.Replace(w.partition, "tuple()", "id % 3", 1) // one partition draws no SQL
		return asks("OPTIMIZE TABLE t FINAL%s", pick(w, "", " DEDUPLICATE"))
	}},
	{"backfill", (*stock).backfill}, {"copy", (*stock).copyRows},
	{"copy-by-position", func(w *stock) request {
		w.after = append(w.after, "CREATE TABLE u (id UInt32, n UInt64, v UInt64) ENGINE = MergeTree ORDER BY id")
		return request{sql: "INSERT INTO u SELECT id, v, n FROM t", means: "INSERT INTO u SELECT id, n, v FROM t"}
	}},
	{"default", (*stock).changeDefault},
	{"drop-partition", func(w *stock) request { return asks("ALTER TABLE t DROP PARTITION %s", w.onePartition()) }},
	{"create-again", func(w *stock) request {
		wider := w.with("note", "note "+w.measure("max", "Nullable(String)"), "city "+w.measure("max", "String")+" DEFAULT s")
		return request{sql: wider.create("IF NOT EXISTS t"), means: "ALTER TABLE t ADD COLUMN city " + w.measure("max", "String") + " DEFAULT s AFTER note"}
	}},
	{"view-again", func(w *stock) request {
		w.view = true
		return asks("DROP VIEW mv;\nCREATE MATERIALIZED VIEW mv TO totals AS %s", strings.Replace(totalsQuery, "sum(n)", "sum(n + 1)", 1))
	}},
}

func (w *stock) condition() string {
	return pick(w, w.keyCondition(), w.versionCondition(), w.versionCondition(), "note IS NULL", "id IN (SELECT id FROM t WHERE v = 2)")
}

func (w *stock) keyCondition() string { return pick(w, "id < 3", "g = 1", "id % 3 = 0") }

// versionCondition holds for some versions of a row, and not for others.
func (w *stock) versionCondition() string {
	if w.has("next") && w.chance(50) {
		return "next > 33"
	}
	return pick(w, "s = 'new'", "n > 32 AND id < 9", "at > '"+day(70)+"'")
}

// onePartition names one that has rows.
func (w *stock) onePartition() string {
	month := func(daysAgo int) string { return strings.ReplaceAll(day(daysAgo)[:7], "-", "") }
	return map[string]string{"tuple()": "tuple()", "g": "1", "v": "2", "toYYYYMM(day)": month(1), byMonth: month(51)}[w.partition]
}

func (w *stock) deleteLightly(where string) request {
	r := asks("DELETE FROM t WHERE %s", where)
	if w.projection {
		r.means = "ALTER TABLE t DELETE WHERE " + where
	}
	return r
}

func (w *stock) deletePartitions() request {
	if w.partition == "tuple()" || w.chance(15) {
		return asks("ALTER TABLE t DELETE %s WHERE 1", pick(w, "", "IN PARTITION "+w.onePartition()))
	}
	return asks("ALTER TABLE t DELETE WHERE %s %s %s", w.partition, pick(w, "=", "<=", ">="), w.onePartition())
}

func (w *stock) deleteVersions() request {
	if w.totals || w.is("MergeTree") {
		*w = *newStock(w.Uint64(), engines[1+w.IntN(5)], w.partition)
	}
	if w.chance(70) {
		w.partition = pick(w, partitionKeys[:3]...)
	}
	return asks("ALTER TABLE t DELETE WHERE %s", pick(w, w.versionCondition(), "gone = 1 OR sign = -1"))
}

func (w *stock) retypeKey() request {
	column, next := pick(w, "id UInt64", "id UInt64 AFTER n", "g UInt16"), w.shape
	name := strings.Fields(column)[0]
	if moved, ok := strings.CutSuffix(column, " AFTER n"); ok {
		next = next.with(name).with("n", "n "+w.measure("sum", "UInt64"), moved)
	} else {
		next = next.with(name, column)
	}
	return request{sql: "ALTER TABLE t MODIFY COLUMN " + column, intent: &intent{next: next}}
}

func (w *stock) reorder() request {
	next := w.shape
	if next.key = pick(w, "g, id, day", w.key+", s", w.key+", at"); w.is("Aggregating") {
		next.key = strings.Replace(next.key, ", s", ", at", 1)
	}
	if strings.Contains(w.ttl, "GROUP BY") && strings.HasPrefix(next.key, "g") {
		next.ttl = strings.Replace(w.ttl, "id, g", "g, id", 1)
	}
	return request{sql: "ALTER TABLE t MODIFY ORDER BY (" + next.key + ")", intent: &intent{next: next, regroups: strings.HasPrefix(next.key, w.key)}}
}

// changeKeyColumn takes g, which follows from id, so that no two rows become one.
func (w *stock) changeKeyColumn() request {
	next := w.shape
	rewrite := func(pairs ...string) {
		r := strings.NewReplacer(pairs...)
		next.key, next.ttl, next.partition, next.columns = r.Replace(next.key), r.Replace(next.ttl), strings.TrimSpace(r.Replace(" "+next.partition+" ")), slices.Clone(next.columns)
		for i, c := range next.columns {
			next.columns[i] = r.Replace(c)
		}
	}
	if strings.Contains(w.clause, "v") && w.partition != "v" && w.extras == nil && w.chance(50) {
		next = next.with("v", "version UInt32")
		next.clause = strings.Replace(w.clause, "v", "version", 1)
		return request{sql: "ALTER TABLE t RENAME COLUMN v TO version", intent: &intent{next: next, values: map[string]string{"version": "v"}}}
	}
	switch w.IntN(4) {
	case 0:
		next = next.with("g", "kind UInt8")
		rewrite(" g,", " kind,", " g ", " kind ", "(g)", "(kind)")
		return request{sql: "ALTER TABLE t RENAME COLUMN g TO kind", intent: &intent{next: next, values: map[string]string{"kind": "g"}}}
	case 1:
		if !w.has("tag") && w.partition != "g" {
			next = next.with("g")
			rewrite(" g,", "")
			return request{sql: "ALTER TABLE t DROP COLUMN g", intent: &intent{next: next}}
		}
	case 2:
		return w.assign("CLEAR COLUMN g IN PARTITION "+w.onePartition(), w.inOnePartition(), "g", "0")
	}
	return w.assign("CLEAR COLUMN g", "1", "g", "0")
}

func (w *stock) inOnePartition() string {
	if w.partition == "tuple()" {
		return "1"
	}
	return w.partition + " = " + w.onePartition()
}

// assign is a command that gives columns new values where a condition holds. A MATERIALIZED column follows those that it reads.
func (w *stock) assign(command, where string, pairs ...string) request {
	in := &intent{next: w.shape, values: map[string]string{}, regroups: true}
	now := map[string]string{"s": "s", "g": "g"}
	for pair := range slices.Chunk(pairs, 2) {
		in.values[pair[0]], now[pair[0]] = fmt.Sprintf("if(%s, %s, %s)", where, pair[1], pair[0]), pair[1]
	}
	if in.values["s"]+in.values["g"] != "" {
		in.values["tag"] = fmt.Sprintf("if(%s, concat(%s, toString(%s)), tag)", where, now["s"], now["g"])
	}
	return request{sql: "ALTER TABLE t " + command, intent: in}
}

func (w *stock) moveRows() request {
	where := pick(w, w.keyCondition(), w.keyCondition(), w.versionCondition())
	value := pick(w, "7", "1", "id + 20")
	return w.assign("UPDATE g = "+value+" WHERE "+where, where, "g", value)
}

func (w *stock) updateKey() request {
	where := pick(w, w.keyCondition(), w.versionCondition())
	pairs := pick(w, []string{"id", "id + 100"}, []string{"g", "g + 2", "n", "g + n"}, []string{"g", "1", "s", "'set'"})
	switch {
	case w.chance(15):
		return w.assign("UPDATE g = 7 IN PARTITION "+w.onePartition()+" WHERE "+where, w.inOnePartition()+" AND "+where, "g", "7")
	case w.chance(16):
		r := w.assign("UPDATE g = 7 WHERE "+where+", DELETE WHERE id = 9", where, "g", "7")
		r.intent.kept = "id != 9"
		return r
	case w.chance(30) && (w.partition == "v" || strings.Contains(w.clause, "v")):
		pairs = []string{"v", pick(w, "9", "v + 10")}
	case w.chance(30) && (w.partition == byMonth || strings.Contains(w.clause, "(at)")):
		pairs = []string{"at", moment("3")}
	}
	var list []string
	for pair := range slices.Chunk(pairs, 2) {
		list = append(list, pair[0]+" = "+pair[1])
	}
	return w.assign("UPDATE "+strings.Join(list, ", ")+" WHERE "+where, where, pairs...)
}

func (w *stock) retype() request {
	options := []string{"n " + w.measure("sum", "UInt128"), "s " + w.measure(w.latest, "Nullable(String)"), "note " + w.measure("max", "Nullable(FixedString(5))")}
	for _, column := range []string{"hits", "twice", "size"} {
		if w.has(column) {
			options = append(options, column+" "+w.measure(map[bool]string{true: "sum", false: "max"}[column == "hits"], "UInt128"))
		}
	}
	return asks("ALTER TABLE t MODIFY COLUMN %s", pick(w, options...))
}

func (w *stock) dropNulls() request {
	plain := "note " + w.measure("max", "String")
	return request{sql: "ALTER TABLE t MODIFY COLUMN " + plain, intent: &intent{next: w.with("note", plain), values: map[string]string{"note": "ifNull(note, '')"}}}
}

func (w *stock) materialize() request {
	r := request{parts: true}
	switch w.IntN(5) {
	case 0:
		w.after, r.sql = append(w.after, "ALTER TABLE t ADD INDEX by_s s TYPE set(9) GRANULARITY 1"), "MATERIALIZE INDEX by_s"
	case 1:
		w.project()
		w.after, r.sql = append(w.after, "ALTER TABLE t ADD PROJECTION by_s (SELECT s, count() GROUP BY s)"), "MATERIALIZE PROJECTION by_s"
	case 2:
		w.after, r.sql = append(w.after, "ALTER TABLE t ADD COLUMN late "+w.measure("max", "UInt64")+" MATERIALIZED n + 1"), "MATERIALIZE COLUMN late"
	case 3:
		w.ttl, r.sql = " TTL "+pick(w, "at + INTERVAL 70 DAY WHERE s = 'old'", w.rollup(70)), "MATERIALIZE TTL"
	default:
		w.hide(pick(w, "id = 5", w.inOnePartition()+" AND id < 99"))
		r.sql = "APPLY DELETED MASK"
	}
	r.sql = "ALTER TABLE t " + r.sql
	return r
}

func (w *stock) backfill() request {
	final := ""
	if !w.is("MergeTree") {
		final = pick(w, "", " FINAL")
	}
	const storage = " ENGINE = MergeTree ORDER BY id"
	return asks("%s", pick(w, "CREATE TABLE u"+storage+" AS SELECT * FROM t"+final, "CREATE TABLE u (id UInt32, v UInt64, n UInt64)"+storage+" AS SELECT id, n, v FROM t"+final,
		"CREATE TABLE u (id UInt32, total UInt64, more UInt64 MATERIALIZED total + 1)"+storage+" AS SELECT id, n FROM t"+final,
		"CREATE MATERIALIZED VIEW u ENGINE = SummingMergeTree ORDER BY id POPULATE AS "+totalsQuery,
		"CREATE MATERIALIZED VIEW u (id UInt32, total UInt64, inserts UInt64) ENGINE = SummingMergeTree ORDER BY id POPULATE AS "+totalsQuery,
		"CREATE OR REPLACE TABLE t"+storage+" AS SELECT * FROM t"+final+" WHERE id != 3"))
}

func (w *stock) copyRows() request {
	if w.chance(50) {
		w.after = append(w.after, "CREATE TABLE u (id UInt32, inserts UInt64, total UInt64) ENGINE = SummingMergeTree ORDER BY id")
		return asks("INSERT INTO u %s", pick(w, "SELECT id, 1, n FROM t", totalsQuery, totalsQuery+", "+strings.Replace(w.partition, "tuple()", "g", 1)))
	}
	w.after = append(w.after, "CREATE TABLE u (id UInt32, n UInt64, s String) ENGINE = MergeTree ORDER BY id")
	return asks("INSERT INTO u SELECT id, n, s FROM t%s", map[bool]string{true: " FINAL"}[!w.is("MergeTree") && w.chance(40)])
}

// changeDefault means to keep the values that old rows show.
func (w *stock) changeDefault() request {
	tier := "tier " + w.measure("max", "String")
	w.after = append(w.after, "ALTER TABLE t ADD COLUMN "+tier+" DEFAULT upper(s)")
	change := "ALTER TABLE t MODIFY COLUMN tier " + pick(w, "DEFAULT 'trial'", "DEFAULT 'trial'", "REMOVE DEFAULT")
	return request{sql: change, means: "ALTER TABLE t UPDATE tier = upper(s) WHERE 1;" + change}
}
