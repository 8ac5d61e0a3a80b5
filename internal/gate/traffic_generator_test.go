package gate

import (
	"fmt"
	"slices"
	"strings"
)

// This file makes up migrations that are meant to keep every row, and the way by which rows arrive while they run. It knows nothing of the rules.

// trafficWorld has the table t, and may have a Distributed table, a Buffer table and a view that fills totals.
type trafficWorld struct {
	*clusterWorld
	// entry is the table that the writers name, and settings are those of their inserts.
	entry, settings string
	// table is the name that t ends with. amount and text are those of its columns c and s; text is empty once that is dropped.
	table, amount, text string
	// lookup is the clause by which the view keeps only the rows whose g is in the table kinds, as all are.
	lookup string
	// erased says that the rows with g = 1 are to go.
	erased bool
	// excuses has the rules that are about the ways in which the migration may miss or repeat a row.
	excuses []string
	sql     []string
}

const (
	trafficKeys = " PARTITION BY toYYYYMM(dt) ORDER BY id"
	// The writers' rows are of the second month, and the older ones of both.
	livePartition, liveFrom = "PARTITION 202002", "'2020-02-15'"
	sumsQuery               = "SELECT id, min(dt) AS dt, sum(c) AS c FROM DB_NAME.t GROUP BY id"
)

var trafficMoves = []func(*trafficWorld){
	(*trafficWorld).changeInPlace, (*trafficWorld).takeName, (*trafficWorld).copyColumn, (*trafficWorld).rebuild, (*trafficWorld).rebuild, (*trafficWorld).rework,
	(*trafficWorld).changeView, (*trafficWorld).backfill, (*trafficWorld).refillTotals, (*trafficWorld).replaceEntry, (*trafficWorld).renameTable, (*trafficWorld).erase,
	(*trafficWorld).refillLookup,
}

func newTrafficWorld(seed int) *trafficWorld {
	w := &trafficWorld{clusterWorld: &clusterWorld{dice: newDice(uint64(seed)), layouts: map[string]layout{}}, table: "t", amount: "c", text: "s"}
	w.replicatedDatabase, w.host, w.eachHost, w.byPartition = w.chance(25), w.IntN(4), w.chance(20), w.chance(20)
	w.entry, w.view = pick(w, "t", "t_all", "t_all", "t_buffer"), w.chance(35)
	w.settings = fmt.Sprintf("async_insert = %d, async_insert_busy_timeout_max_ms = 20, distributed_foreground_insert = %d", w.IntN(2), w.IntN(3)/2)
	trafficMoves[(seed-1)%len(trafficMoves)](w)

	setup := []string{"CREATE TABLE t (id UInt64, dt Date, g UInt8, c UInt32, s String)" + w.stores("t", "")}
	if w.entry != "t" {
		setup = append(setup, "CREATE TABLE "+w.entry+w.forwards("t"))
	}
	if w.lookup != "" {
		setup = append(setup, "CREATE TABLE kinds (id UInt64, dt Date)"+w.stores("kinds", ""), "CREATE VIEW kind_ids AS SELECT id AS g FROM kinds")
	}
	if w.view {
		setup = append(setup, w.newTotals("totals", ""), "CREATE MATERIALIZED VIEW mv TO totals AS "+strings.Replace(sumsQuery, " GROUP", w.lookup+" GROUP", 1))
	}
	for _, sql := range setup {
		w.tables = append(w.tables, statement{sql: sql})
	}
	return w
}

func (w *trafficWorld) stores(table, kind string) string {
	w.layouts[table] = perShard
	return " ENGINE = " + w.engineOf(table, kind) + trafficKeys
}

func (w *trafficWorld) forwards(table string) string {
	if w.entry == "t_buffer" {
		return " AS " + table + " ENGINE = Buffer(DB_NAME, " + table + ", 1, 1, 2, 1000, 1000, 1000000, 1000000)"
	}
	return " AS " + table + " ENGINE = Distributed(main, DB_NAME, " + table + ", id)"
}

func (w *trafficWorld) newTotals(name, on string) string {
	return "CREATE TABLE " + name + on + " (id UInt64, dt Date, c UInt64)" + w.stores(name, "Summing")
}

// add takes statements in which <on> stands for the clause that the database calls for.
func (w *trafficWorld) add(statements ...string) {
	for _, sql := range statements {
		w.sql = append(w.sql, strings.Replace(sql, "<on>", w.everywhere(), 1))
	}
}

func (w *trafficWorld) excuse(rules ...string) { w.excuses = append(w.excuses, rules...) }

// alter changes t, and the table before it in either order.
func (w *trafficWorld) alter(command string) {
	both := []string{"ALTER TABLE t<on> " + command, "ALTER TABLE " + w.entry + "<on> " + command}
	if w.chance(50) {
		slices.Reverse(both)
	}
	w.add(slices.Compact(both)...)
}

// onShards has each shard copy its own rows.
func onShards(to, query string) string {
	before, rest, _ := strings.Cut(query, " FROM DB_NAME.")
	from, after, _ := strings.Cut(rest, " ")
	return "INSERT INTO FUNCTION cluster(main, DB_NAME." + to + ") SETTINGS parallel_distributed_insert_select = 2 " + before + " FROM cluster(main, DB_NAME." + from + ") " + after
}

func copyAll(to, from, where string) string {
	return onShards(to, "SELECT * FROM DB_NAME."+from+where)
}

func lacking(table string) string { return " WHERE id NOT IN (SELECT id FROM DB_NAME." + table + ")" }

func (w *trafficWorld) changeInPlace() {
	switch w.IntN(3) {
	case 0:
		w.alter(pick(w, "MODIFY COLUMN c UInt64", "MODIFY COLUMN s LowCardinality(String)", "MODIFY COLUMN s Nullable(String)", "MODIFY COLUMN s UInt64"))
	case 1:
		w.alter("ADD COLUMN n UInt64" + pick(w, "", " DEFAULT id * 2") + pick(w, "", " FIRST"))
		w.excuse("distributed-drift")
	default:
		w.add(pick(w, []string{"ALTER TABLE t<on> ADD INDEX i s TYPE bloom_filter GRANULARITY 1", "ALTER TABLE t<on> MATERIALIZE INDEX i"}, []string{"OPTIMIZE TABLE t<on> FINAL"},
			[]string{"ALTER TABLE t<on> MODIFY TTL dt + INTERVAL 40 YEAR"}, []string{"ALTER TABLE t<on> UPDATE g = 7 WHERE g = 2"})...)
	}
}

func (w *trafficWorld) takeName() {
	w.excuse("unsent-inserts", "distributed-drift", "view-gap", "breaks-view")
	switch w.IntN(3) {
	case 0:
		w.alter("DROP COLUMN s")
		w.text = ""
	case 1:
		w.alter("RENAME COLUMN s TO memo")
		w.text = "memo"
	default:
		w.alter("RENAME COLUMN c TO cents")
		if w.amount = "cents"; w.view {
			w.add("ALTER TABLE mv<on> MODIFY QUERY " + strings.Replace(sumsQuery, "sum(c)", "sum(cents)", 1))
		}
	}
}

// copyColumn moves the values of s into a new column.
func (w *trafficWorld) copyColumn() {
	w.excuse("data-loss", "unsent-inserts", "distributed-drift")
	if w.text = "memo"; w.chance(50) {
		w.alter("ADD COLUMN memo String")
		w.add("ALTER TABLE t<on> UPDATE memo = s WHERE " + pick(w, "1", "memo = ''"))
	} else {
		w.alter("ADD COLUMN memo String DEFAULT s")
		w.add("ALTER TABLE t<on> MATERIALIZE COLUMN memo")
		w.alter("MODIFY COLUMN memo REMOVE DEFAULT")
	}
	if w.alter("DROP COLUMN s"); w.chance(50) {
		w.alter("RENAME COLUMN memo TO s")
		w.text = "s"
	}
}

// swap puts the table next in the place of another, and returns the name that the old rows then have.
func (w *trafficWorld) swap(table string) string {
	if w.replicatedDatabase || w.chance(65) {
		w.add("EXCHANGE TABLES " + table + " AND next<on>")
		return "next"
	}
	w.add("RENAME TABLE " + table + " TO old, next TO " + table + "<on>")
	return "old"
}

// replace moves a table's rows into next, before or after the two are swapped.
func (w *trafficWorld) replace(table string) {
	fill := func(to, from string) string {
		return pick(w, copyAll(to, from, ""), "ALTER TABLE "+to+"<on> ATTACH PARTITION ALL FROM "+from)
	}
	var old string
	switch way := w.IntN(6); way {
	case 0, 1:
		w.add(fill("next", table))
		if old = w.swap(table); way == 1 {
			w.add(copyAll(table, old, lacking(table)))
		}
	case 2:
		w.add(copyAll("next", table, " WHERE dt < "+liveFrom))
		old = w.swap(table)
		w.add(copyAll(table, old, " WHERE dt >= "+liveFrom))
	case 3:
		w.add("CREATE MATERIALIZED VIEW feed<on> TO next AS SELECT * FROM "+table, pick(w, copyAll("next", table, ""), copyAll("next", table, lacking("next"))))
		if w.chance(50) {
			w.add("DROP VIEW feed<on> SYNC")
			old = w.swap(table)
		} else {
			old = w.swap(table)
			w.add("DROP VIEW feed<on> SYNC")
		}
	default:
		old = w.swap(table)
		w.add(fill(table, old))
	}
	if w.excuse("copy-and-swap", "duplicate-backfill", "view-gap", "breaks-view"); w.chance(50) {
		w.add("DROP TABLE " + old + "<on> SYNC")
	}
}

func (w *trafficWorld) rebuild() {
	w.add("CREATE TABLE next<on> AS t" + w.stores("next", ""))
	w.replace("t")
}

// rework takes the rows of the partition that is being written out of t, and puts them back.
func (w *trafficWorld) rework() {
	const month = " WHERE toYYYYMM(dt) = 202002"
	w.excuse("copy-and-swap", "duplicate-backfill")
	w.add("CREATE TABLE stage<on> AS t" + w.stores("stage", ""))
	back := pick(w, copyAll("t", "stage", ""), "ALTER TABLE t<on> ATTACH "+livePartition+" FROM stage", "ALTER TABLE stage<on> MOVE "+livePartition+" TO TABLE t")
	if w.chance(25) {
		w.add("ALTER TABLE t<on> MOVE "+livePartition+" TO TABLE stage", "ALTER TABLE stage<on> UPDATE g = 7 WHERE g = 2", back)
		return
	}
	w.add(pick(w, copyAll("stage", "t", month), "ALTER TABLE stage<on> ATTACH "+livePartition+" FROM t"))
	w.add(pick(w, []string{"ALTER TABLE t<on> REPLACE " + livePartition + " FROM stage"}, []string{"ALTER TABLE t<on> DROP " + livePartition, back},
		[]string{"ALTER TABLE t<on> DELETE" + month, back}, []string{"DELETE FROM t<on>" + month, back})...)
}

func (w *trafficWorld) changeView() {
	w.view = true
	w.excuse("view-gap", "duplicate-backfill")
	query := strings.Replace(sumsQuery, " GROUP", " WHERE g < 9 GROUP", 1)
	create := func(verb, name string) string {
		return verb + " MATERIALIZED VIEW " + name + "<on> TO totals AS " + query
	}
	w.add(pick(w, []string{"ALTER TABLE mv<on> MODIFY QUERY " + query}, []string{"DROP VIEW mv<on> SYNC", create("CREATE", "mv")}, []string{create("CREATE OR REPLACE", "mv")},
		[]string{create("CREATE", "mv2"), "DROP VIEW mv<on> SYNC"}, []string{"DROP VIEW mv<on> SYNC", create("CREATE", "mv2")},
		[]string{"DETACH TABLE mv<on> PERMANENTLY", "ALTER TABLE totals<on> MODIFY COMMENT 'sums'", "ATTACH TABLE mv<on>"},
		[]string{"RENAME TABLE mv TO mv2<on>"})...)
}

// backfill makes the view, and gives its target the older rows.
func (w *trafficWorld) backfill() {
	w.view = false
	w.excuse("view-gap", "duplicate-backfill")
	where := func(condition string) string { return strings.Replace(sumsQuery, " GROUP", condition+" GROUP", 1) }
	w.add(w.newTotals("totals", "<on>"))
	both := []string{"CREATE MATERIALIZED VIEW mv<on> TO totals AS " + sumsQuery, onShards("totals", where(pick(w, "", lacking("totals"))))}
	if w.chance(35) {
		slices.Reverse(both)
	}
	w.add(both...)
}

func (w *trafficWorld) refillTotals() {
	if w.view = true; w.chance(35) {
		w.excuse("duplicate-backfill")
		w.add(pick(w, "TRUNCATE TABLE totals<on>", "ALTER TABLE totals<on> DELETE WHERE 1"), onShards("totals", sumsQuery))
		return
	}
	w.add(w.newTotals("next", "<on>"))
	w.replace("totals")
}

// refillLookup reworks a table in which the view looks each row up.
func (w *trafficWorld) refillLookup() {
	w.view = true
	w.lookup = pick(w, " WHERE g IN (SELECT id FROM DB_NAME.kinds)", " WHERE g IN (SELECT g FROM DB_NAME.kind_ids)", " LEFT SEMI JOIN DB_NAME.kind_ids AS k USING g")
	w.add("CREATE TABLE next<on> AS kinds" + w.stores("next", ""))
	if w.chance(50) {
		w.replace("kinds")
	} else {
		back := pick(w, copyAll("kinds", "next", ""), "ALTER TABLE kinds<on> ATTACH PARTITION ALL FROM next")
		w.add(copyAll("next", "kinds", ""))
		w.add(pick(w, []string{"TRUNCATE TABLE kinds<on>", back}, []string{"ALTER TABLE kinds<on> DROP " + livePartition, back}, []string{"DELETE FROM kinds<on> WHERE id = 1", back},
			[]string{"ALTER TABLE kinds<on> REPLACE " + livePartition + " FROM next"})...)
	}
	w.excuses = []string{"view-gap"}
}

func (w *trafficWorld) replaceEntry() {
	w.entry = pick(w, "t_all", "t_all", "t_buffer")
	w.excuse("unsent-inserts", "data-loss")
	w.add(pick(w, []string{"DROP TABLE " + w.entry + "<on> SYNC", "CREATE TABLE " + w.entry + "<on>" + w.forwards("t")}, []string{"CREATE OR REPLACE TABLE " + w.entry + "<on>" + w.forwards("t")},
		[]string{"CREATE TABLE next<on>" + w.forwards("t"), "EXCHANGE TABLES " + w.entry + " AND next<on>", "DROP TABLE next<on> SYNC"})...)
}

func (w *trafficWorld) renameTable() {
	w.table = "events"
	w.excuse("unsent-inserts", "distributed-drift", "breaks-view", "view-gap")
	if w.add("RENAME TABLE t TO events<on>"); w.entry != "t" {
		w.add("CREATE OR REPLACE TABLE " + w.entry + "<on>" + w.forwards("events"))
	}
}

func (w *trafficWorld) erase() {
	w.view, w.erased = false, true
	if w.excuse("unsent-inserts"); w.entry == "t_buffer" && w.chance(60) {
		w.add("OPTIMIZE TABLE t_buffer<on>")
	}
	w.add(pick(w, "ALTER TABLE t<on> DELETE WHERE g = 1", "DELETE FROM t<on> WHERE g = 1"))
}
