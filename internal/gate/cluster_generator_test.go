package gate

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// This file makes up tables on a cluster of 2 shards x 2 replicas, and migrations for them, from a seed. It knows nothing of the rules.
// Each statement is also written for the model: one server on which each table is a plain one with all the rows.

// layout is how a table lies on the hosts.
type layout string

const (
	perShard layout = "replicated in each shard"
	onePath  layout = "one Keeper path for all hosts"
	perHost  layout = "not replicated"
)

// clusterWorld is a database as a migration finds it, with the tables t and u, and the way in which the migration is run.
type clusterWorld struct {
	dice
	replicatedDatabase, distributed, view bool
	// engine is what the name of the tables' engine has before MergeTree.
	engine  string
	layouts map[string]layout
	tables  []statement
	// early reaches every replica. late is inserted while the lagging hosts fetch nothing.
	early, late []batch
	lagging     []int

	// host is the connected one.
	host                  int
	byPartition, eachHost bool
	// skipped has the host of --skip-host, if there is one. It goes on running.
	skipped []int
	// careful says that the operator follows the advice. interrupt, if above 0, ends the first run at that change of state.
	careful   bool
	interrupt int

	// What the moves so far have done: whether there are any, and whether rows are in two places, values have changed since, t has other columns, or no move may follow.
	begun, copied, diverged, reshaped, ended bool
	// local has the tables that are made on the connected host alone.
	local []string
	// twins says that t has the same block twice.
	twins bool
	// expired selects the rows that a merge may remove at any time.
	expired string
}

// batch is one INSERT on one host.
type batch struct {
	host int
	sql  string
}

// statement is one of a migration. DB_NAME stands for the database's name.
type statement struct {
	// sql is for the cluster, and becomes the advice where that is followed. model may be empty.
	sql, model string
	// reads and writes name tables. What is wrong in one that it reads goes on into those that it writes.
	reads, writes []string
	// excuses has the rules that are about the ways in which it may do otherwise on the cluster than in the model.
	excuses []string
	// followed has the rules whose advice has taken its place.
	followed []string
}

const (
	clusterColumns = "(id UInt64, dt Date, g UInt8, c UInt64, v UInt32, s String)"
	// Merges would rename parts, and change the counts of rows, at times of their own. OPTIMIZE still merges.
	noMerges    = " SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1"
	clusterKeys = " PARTITION BY toYYYYMM(dt) ORDER BY id" + noMerges
	// partName stands for the name of a part of t on the connected host, and partRows for the condition that selects its rows.
	partName, partRows = "PART_NAME", "PART_ROWS"
)

func newClusterWorld(seed uint64) *clusterWorld {
	w := &clusterWorld{dice: newDice(seed)}
	w.replicatedDatabase, w.engine, w.host = w.chance(20), pick(w, "", "", "", "Replacing", "Summing"), w.IntN(4)
	w.byPartition, w.eachHost, w.careful = w.chance(30), w.chance(25), w.chance(65)
	if w.chance(20) {
		w.interrupt = 1 + w.IntN(8)
	}
	w.layouts = map[string]layout{"t": w.anyLayout()}
	w.layouts["u"] = w.likeT()
	for _, name := range []string{"t", "u"} {
		w.tables = append(w.tables, w.create(name, "", clusterColumns, ""))
		if w.distributed = name == "t" && w.chance(60) || w.distributed; w.distributed {
			w.tables = append(w.tables, statement{sql: fmt.Sprintf("CREATE TABLE %s_all AS %[1]s ENGINE = Distributed(main, DB_NAME, %[1]s, id)", name)})
		}
	}
	// What a view takes from a ReplacingMergeTree depends on how the rows fall into blocks.
	if w.view = w.engine != "Replacing" && w.chance(25); w.view {
		w.tables = append(w.tables, w.totals("", "")...)
	}
	w.fill()
	return w
}

// totals makes a table and the view that fills it from t, each with the given clause.
func (w *clusterWorld) totals(tableOn, viewOn string) []statement {
	const table, view = "CREATE TABLE totals%s (id UInt64, c UInt64) ENGINE = %s ORDER BY id" + noMerges, "CREATE MATERIALIZED VIEW mv%s TO totals AS SELECT g AS id, sum(c) AS c FROM t GROUP BY g"
	w.layouts["totals"] = w.likeT()
	return []statement{
		{sql: fmt.Sprintf(table, tableOn, w.engineOf("totals", "Summing")), model: fmt.Sprintf(table, "", "SummingMergeTree"), writes: []string{"totals"}},
		{sql: fmt.Sprintf(view, viewOn), model: fmt.Sprintf(view, ""), writes: []string{"totals", "mv"}, excuses: []string{"on-cluster"}},
	}
}

func (w *clusterWorld) anyLayout() layout {
	if w.replicatedDatabase {
		return pick(w, perShard, perShard, perShard, perHost)
	}
	return pick(w, perShard, perShard, perShard, onePath, perHost)
}

func (w *clusterWorld) likeT() layout {
	if w.chance(20) {
		return w.anyLayout()
	}
	return w.layouts["t"]
}

// engineOf gives the model's engine for a table without a layout.
func (w *clusterWorld) engineOf(table, kind string) string {
	args := map[string][]string{"Replacing": {"v"}, "Summing": {"c"}}[kind]
	if l := w.layouts[table]; l == perShard || l == onePath {
		if kind = "Replicated" + kind; !w.replicatedDatabase {
			args = append([]string{"'/DB_NAME/" + table + map[layout]string{perShard: "/{shard}"}[l] + "'", "'{replica}'"}, args...)
		}
	}
	return kind + "MergeTree(" + strings.Join(args, ", ") + ")"
}

func (w *clusterWorld) create(name, on, shape, tail string) statement {
	return statement{
		sql:    "CREATE TABLE " + name + on + " " + shape + " ENGINE = " + w.engineOf(name, w.engine) + clusterKeys + tail,
		model:  "CREATE TABLE " + name + " " + shape + " ENGINE = " + w.engineOf("", w.engine) + clusterKeys + tail,
		writes: []string{name}, excuses: []string{"on-cluster"},
	}
}

// batchRows has ids from first, in the months of 2020 from the given one. v tells the batch, and all but c and v follow from the id.
func batchRows(table string, first, count, month, months, v int) string {
	return fmt.Sprintf("INSERT INTO %s SELECT number AS id, makeDate(2020, %d + id %% %d, if(id %% 4 < 2, 1, 25)), id %% 3, id + %d, %[4]d, toString(id) FROM numbers(%d, %d)",
		table, month, months, v, first, count)
}

func (w *clusterWorld) fill() {
	early := func(table string, host, v int) batch {
		// The second shard lacks January, and the first March.
		return batch{host, batchRows(table, 10*host, 4+host, 1+host/2, 2, v)}
	}
	for host := range 4 {
		w.early = append(w.early, early("t", host, 1+host))
	}
	switch w.IntN(4) {
	case 0:
		w.early = append(w.early, batch{0, batchRows("u", 100, 4, 1, 2, 5)}, batch{3, batchRows("u", 110, 4, 1, 2, 6)})
	case 1:
		// u has had the very blocks that a copy would give it.
		w.early, w.copied = append(w.early, early("u", 0, 1), early("u", 2, 3)), true
	}
	if w.chance(60) {
		w.lagging = pick(w, []int{w.host}, []int{w.host ^ 1}, []int{w.host ^ 2}, []int{0, 2}, []int{1, 3}, []int{0, 1, 2, 3})
	}
	for i := range 1 + w.IntN(3) {
		host := w.IntN(4)
		if len(w.lagging) > 0 && i == 0 {
			host = pick(w, w.lagging...) ^ 1
		}
		switch v := 7 + i; w.IntN(6) {
		case 0:
			w.late, w.twins = append(w.late, early("t", host, 1+host)), true
		case 1:
			w.late = append(w.late, early("t", host, v))
		case 2:
			w.late = append(w.late, batch{host, batchRows("u", 120+10*i, 3, 2, 1, v)})
		default:
			w.late = append(w.late, batch{host, batchRows("t", 40+10*i, 3, pick(w, 2, 2, 4), 1, v)})
		}
	}
}

// everywhere is the clause that the database calls for.
func (w *clusterWorld) everywhere() string {
	if w.replicatedDatabase {
		return ""
	}
	return " ON CLUSTER main"
}

// on is mostly that clause.
func (w *clusterWorld) on() string {
	if w.replicatedDatabase != w.chance(map[bool]int{true: 5, false: 15}[w.replicatedDatabase]) {
		return ""
	}
	return " ON CLUSTER " + pick(w, "main", "'{cluster}'")
}

// change is a statement that differs from the model's only in the clause, which goes at <on>.
func (w *clusterWorld) change(sql string, writes ...string) statement {
	return statement{
		sql: strings.Replace(sql, "<on>", w.on(), 1), model: strings.Replace(sql, "<on>", "", 1),
		reads: writes, writes: writes, excuses: []string{"on-cluster", "repeats-on-replicas"},
	}
}

func (w *clusterWorld) table() string { return pick(w, "t", "t", "t", "u") }

func (w *clusterWorld) partition() string {
	return "PARTITION " + fmt.Sprintf(pick(w, "20200%d", "ID '20200%d'"), pick(w, 1, 2, 2, 2, 3, 4))
}

// predicate reads only what follows from the id, so that it takes all versions of a row or none.
func (w *clusterWorld) predicate() string {
	return pick(w, "1", "g = 1", "id % 2 = 0", fmt.Sprint("id > ", w.IntN(50)), "id IN (1, 11, 21, 31, 41)", "toYYYYMM(dt) = 202002", "toYYYYMM(dt) >= 202003", "dt < '2020-02-10'")
}

// clusterMoves each return nothing where the world does not suit them.
var clusterMoves = []func(*clusterWorld) []statement{
	(*clusterWorld).copyRows, (*clusterWorld).copyRows, (*clusterWorld).copyRows, (*clusterWorld).update, (*clusterWorld).deleteRows, (*clusterWorld).dropRows,
	(*clusterWorld).carryPartition, (*clusterWorld).carryPartition, (*clusterWorld).dropPart, (*clusterWorld).swap, (*clusterWorld).createFilled,
	(*clusterWorld).changeColumn, (*clusterWorld).changeTTL, (*clusterWorld).deduplicate, (*clusterWorld).changeKey,
}

func (w *clusterWorld) migration() (all []statement) {
	for n := 1 + w.IntN(4); len(all) < n && !w.ended; w.begun = all != nil {
		all = append(all, pick(w, clusterMoves...)(w)...)
	}
	// What a host that is left out has by itself is rightly missed, and so are the statements that go to it directly.
	inPlace := !slices.ContainsFunc(all, func(s statement) bool {
		return len(s.writes) > 1 || !slices.Equal(s.reads, s.writes) || strings.Contains(s.sql, "TACH")
	})
	if peer := w.late[0].host; inPlace && peer != w.host && !w.eachHost && w.layouts["t"] != perHost && w.layouts["u"] != perHost && w.chance(40) {
		w.skipped, w.byPartition = []int{peer}, w.chance(70)
	}
	return append(all, w.addView()...)
}

// addView ends a migration with a new view, and with rows for it on each shard.
func (w *clusterWorld) addView() []statement {
	if w.view || w.ended || w.reshaped || w.skipped != nil || w.engine == "Replacing" || !w.chance(30) {
		return nil
	}
	return append(w.totals(w.everywhere(), pick(w, w.on(), "")), statement{
		sql: batchRows("FUNCTION cluster(main, currentDatabase(), t, id)", 500, 6, 2, 1, 20), model: batchRows("t", 500, 6, 2, 1, 20),
		reads: []string{"t"}, writes: []string{"t", "totals"},
	})
}

// mayCopy is false where two rows of one id and version could then differ, so that a merge would keep either.
func (w *clusterWorld) mayCopy() bool {
	if w.engine != "" && w.diverged {
		return false
	}
	w.copied = true
	return true
}

// insert copies the rows of a query on FROM_TABLE, by one of the ways to name each table.
func (w *clusterWorld) insert(to, columns, query, from string) statement {
	over := func(function, table string) string { return function + "(main, currentDatabase(), " + table }
	every := map[layout]string{perShard: over("cluster", from) + ")", onePath: from, perHost: over("clusterAllReplicas", from) + ")"}[w.layouts[from]]
	sources := []string{from, from, every, every, every, over("cluster", from) + ")", over("clusterAllReplicas", from) + ")"}
	targets := []string{to, to, "FUNCTION " + over("cluster", to) + ", id)"}
	if w.distributed && !w.reshaped {
		sources = append(sources, from+"_all", from+"_all")
		if to == "t" || to == "u" {
			targets = append(targets, to+"_all", to+"_all")
		}
	}
	source, target, settings := pick(w, sources...), pick(w, targets...), pick(w, "", "", "", " SETTINGS parallel_distributed_insert_select = 0")
	// To write on every host what each replica has is to ask for copies.
	function, _, spread := strings.Cut(source, "(")
	if spread && w.chance(40) && (function == "cluster" || w.layouts[to] != perHost || w.layouts[from] == perHost) {
		target, settings = "FUNCTION "+over(function, to)+")", " SETTINGS parallel_distributed_insert_select = 2"
	}
	s := statement{
		sql:   "INSERT INTO " + target + columns + settings + " " + strings.Replace(query, "FROM_TABLE", source, 1),
		model: "INSERT INTO " + to + columns + " " + strings.Replace(query, "FROM_TABLE", from, 1),
		reads: []string{from}, writes: []string{to}, excuses: []string{"sharded-copy"},
	}
	if to == "t" {
		s.writes = append(s.writes, "totals")
	}
	return s
}

func (w *clusterWorld) copyRows() []statement {
	if !w.mayCopy() {
		return nil
	}
	const some = " (id, dt, g, c, v)"
	from, to := "t", "u"
	if w.chance(20) {
		from, to = to, from
	}
	where := pick(w, "", " WHERE "+w.predicate())
	switch n := w.IntN(12); {
	case n == 0:
		w.names++
		return []statement{w.insert("t", some, fmt.Sprintf("SELECT id + %d, dt, g, c, v FROM FROM_TABLE", 1200<<w.names)+where, "t")}
	case (n == 1 || n == 3) && w.engine == "":
		s := w.insert(to, some, pick(w, "SELECT 900 + g, min(dt), g, sum(c), 0 FROM FROM_TABLE GROUP BY g", "SELECT DISTINCT 900 + g, toDate('2020-02-01'), g, 1, 0 FROM FROM_TABLE",
			"SELECT id, dt, g, c, v FROM FROM_TABLE ORDER BY id, v, c LIMIT 3", "SELECT 900 + g, min(dt), g, sum(c), 0 FROM FROM_TABLE GROUP BY g HAVING max(id) - min(id) > 19",
			"SELECT * FROM (SELECT 900 + g, min(dt), g, sum(c), 0 FROM FROM_TABLE GROUP BY g)"), from)
		// With this setting the statement would ask for a result for each shard.
		s.sql = strings.Replace(s.sql, " SETTINGS parallel_distributed_insert_select = 2", "", 1)
		return []statement{s}
	case n == 4 && w.engine == "":
		// The rows that match lie on different shards.
		query := pick(w, "SELECT id, dt, g, c, v FROM t WHERE id + 20 IN (SELECT id FROM DB_NAME.t)", "SELECT a.id, a.dt, a.g, b.c, a.v FROM t AS a JOIN DB_NAME.t AS b ON b.id = a.id + 20")
		s := w.insert("u", some, strings.ReplaceAll(query, "DB_NAME.", ""), "t")
		// The first table may be read on every shard already.
		query = strings.Replace(query, "FROM t", pick(w, "FROM t", "FROM cluster(main, DB_NAME.t)"), 1)
		s.sql = "INSERT INTO " + pick(w, "u", map[bool]string{true: "u_all", false: "u"}[w.distributed && !w.reshaped]) + some + " " + query
		return []statement{s}
	case n == 2 && !w.reshaped:
		// It fails on one shard, or in one partition.
		w.ended = true
		s := w.insert(to, "", "SELECT * FROM FROM_TABLE WHERE NOT throwIf(id = 21)", from)
		return []statement{s}
	case w.reshaped:
		w.diverged = true
		return []statement{w.insert(to, some, "SELECT id, dt, g, c, v FROM FROM_TABLE"+where, from)}
	}
	s := w.insert(to, "", "SELECT * FROM FROM_TABLE"+where, from)
	if w.chance(20) {
		// The second copy has the same blocks as the first. The server deduplicates those of a query only if it is sorted.
		s.sql += " ORDER BY ALL"
		return []statement{s, w.change("ALTER TABLE "+to+"<on> DELETE WHERE g = 1", to), s}
	}
	return []statement{s}
}

func (w *clusterWorld) update() []statement {
	// Doubling gives the same sum, whether or not rows have been merged.
	table, within := w.table(), pick(w, "", "", " IN "+w.partition())
	w.diverged = w.copied
	return []statement{w.change("ALTER TABLE "+table+"<on> UPDATE c = c * 2"+within+" WHERE "+w.predicate(), table)}
}

func (w *clusterWorld) deleteRows() []statement {
	table := w.table()
	return []statement{w.change(pick(w, "DELETE FROM "+table+"<on>", "ALTER TABLE "+table+"<on> DELETE")+pick(w, "", "", " IN "+w.partition())+" WHERE "+w.predicate(), table)}
}

func (w *clusterWorld) dropRows() []statement {
	table, partition := w.table(), w.partition()
	alter := func(verb string) statement { return w.change("ALTER TABLE "+table+"<on> "+verb+" "+partition, table) }
	switch w.IntN(5) {
	case 0:
		return []statement{w.change("TRUNCATE TABLE "+table+"<on>", table)}
	case 1:
		return []statement{alter("DETACH")}
	case 2:
		// The server refuses this ON CLUSTER.
		back := alter("ATTACH")
		back.sql = back.model
		return []statement{alter("DETACH"), back}
	}
	return []statement{alter("DROP")}
}

func (w *clusterWorld) carryPartition() []statement {
	if w.reshaped || !w.mayCopy() {
		return nil
	}
	from, to := "t", "u"
	if w.chance(25) {
		from, to = to, from
	}
	var s statement
	switch w.IntN(3) {
	case 0:
		s = w.change("ALTER TABLE "+from+"<on> MOVE "+w.partition()+" TO TABLE "+to, from, to)
	case 1:
		// The server refuses it on a shard whose source lacks the partition.
		s = w.change("ALTER TABLE "+to+"<on> REPLACE "+pick(w, w.partition(), "PARTITION 202002")+" FROM "+from+pick(w, "", " SETTINGS allow_replace_partition_from_empty_source = 1"), to)
	default:
		s = w.change("ALTER TABLE "+to+"<on> ATTACH "+pick(w, w.partition(), w.partition(), "PARTITION ALL")+" FROM "+from, to)
	}
	s.reads, s.excuses = []string{from, to}, append(s.excuses, "sharded-copy")
	if w.chance(15) {
		return []statement{s, w.change("ALTER TABLE "+to+"<on> DELETE WHERE g = 1", to), s}
	}
	return []statement{s}
}

// dropPart means the one part that the connected host has under the name.
func (w *clusterWorld) dropPart() []statement {
	if w.begun || w.twins {
		return nil
	}
	s := w.change("ALTER TABLE t"+pick(w, "", "", "<on>")+pick(w, " DROP", " DETACH")+" PART '"+partName+"'", "t")
	if strings.Contains(s.sql, "DETACH") && w.chance(60) {
		back := s
		s.model, back.model, back.sql = "", "", "ALTER TABLE t ATTACH PART '"+partName+"'"
		return []statement{s, back}
	}
	s.model = "ALTER TABLE t DELETE WHERE " + partRows
	return []statement{s}
}

func (w *clusterWorld) swap() []statement {
	if !w.mayCopy() {
		return nil
	}
	next, old := w.name("next"), w.name("old")
	w.layouts[next] = w.likeT()
	all := []statement{w.create(next, w.everywhere(), "AS t", ""), w.insert(next, "", "SELECT * FROM FROM_TABLE", "t")}
	if w.chance(25) {
		all[1] = w.change("ALTER TABLE "+next+"<on> ATTACH PARTITION ALL FROM t", next)
		all[1].reads, all[1].excuses = []string{"t"}, append(all[1].excuses, "sharded-copy")
	}
	// A view does not follow a RENAME in the same way in each kind of database.
	if !w.view && !w.replicatedDatabase && w.chance(35) {
		all = append(all, w.change("RENAME TABLE t TO "+old+", "+next+" TO t<on>", "t", next, old))
	} else if all = append(all, w.change("EXCHANGE TABLES t AND "+next+"<on>", "t", next)); w.chance(50) {
		all = append(all, w.change("DROP TABLE "+next+"<on> SYNC", next))
	}
	w.layouts["t"] = w.layouts[next]
	return all
}

func (w *clusterWorld) createFilled() []statement {
	if w.replicatedDatabase && w.layouts["t"] != perHost {
		return nil // the server refuses it
	}
	next := w.name("next")
	w.layouts[next] = w.likeT()
	s := w.create(next, w.on(), "CLONE AS t", "")
	s.excuses = append(s.excuses, "empty-clone", "sharded-copy")
	if w.chance(60) {
		const query = " AS SELECT * FROM "
		s = w.create(next, w.on(), "", query+"t")
		s.sql = strings.Replace(s.sql, query+"t", query+pick(w, "t", "t", "cluster(main, currentDatabase(), t)"), 1)
		s.excuses = append(s.excuses, "repeats-on-replicas", "sharded-copy")
	}
	s.reads = []string{"t"}
	if !w.replicatedDatabase && !strings.Contains(s.sql, "ON CLUSTER") {
		w.local = append(w.local, next)
	}
	return []statement{s}
}

func (w *clusterWorld) changeColumn() []statement {
	if w.reshaped {
		return nil
	}
	w.reshaped, w.diverged = true, w.copied
	alter := func(command string) statement { return w.change("ALTER TABLE t<on> "+command, "t") }
	if w.chance(35) {
		add := alter("ADD COLUMN n UInt64 " + pick(w, "DEFAULT", "MATERIALIZED") + " id * 2")
		return pick(w, []statement{add}, []statement{add, alter("MATERIALIZE COLUMN n")})
	}
	return []statement{alter(pick(w, "MODIFY COLUMN s UInt32", "MODIFY COLUMN s LowCardinality(String)", "RENAME COLUMN s TO label", "DROP COLUMN s", "CLEAR COLUMN s", "CLEAR COLUMN s IN "+w.partition()))}
}

func (w *clusterWorld) changeTTL() []statement {
	w.ended, w.expired = true, "dt < '2020-02-12'"
	days := int(today.Sub(time.Date(2020, 2, 12, 0, 0, 0, 0, time.UTC)).Hours() / 24)
	return []statement{w.change(fmt.Sprintf("ALTER TABLE t<on> MODIFY TTL dt + INTERVAL %d DAY", days), "t")}
}

// deduplicate comes before any copy, which could put equal rows on different shards.
func (w *clusterWorld) deduplicate() []statement {
	if !w.twins || w.engine != "" || w.begun {
		return nil
	}
	return []statement{w.change("OPTIMIZE TABLE t<on>"+pick(w, "", " "+w.partition())+" FINAL DEDUPLICATE", "t")}
}

// changeKey is refused by the server. The advice to rebuild the table must keep its rows.
func (w *clusterWorld) changeKey() []statement {
	if !w.careful || w.reshaped || w.layouts["t_new"] != "" {
		return nil
	}
	w.layouts["t_new"] = w.layouts["t"]
	rekey := w.change("ALTER TABLE t<on> MODIFY ORDER BY (g, id)", "t", "t_new", "totals")
	// The advice leaves the old rows in t_new.
	rekey.model, rekey.excuses, w.ended = "INSERT INTO t_new SELECT * FROM t", slices.Concat(rekey.excuses, []string{"sharded-copy"}), true
	return []statement{w.create("t_new", w.everywhere(), "AS t", ""), rekey, w.change("DROP TABLE t_new<on> SYNC", "t_new")}
}

func (w *clusterWorld) String() string {
	var lines []string
	for _, s := range w.tables {
		lines = append(lines, s.sql)
	}
	for i, b := range slices.Concat(w.early, w.late) {
		if i == len(w.early) {
			lines = append(lines, fmt.Sprint("-- these hosts stop fetching: ", w.lagging))
		}
		lines = append(lines, fmt.Sprintf("host %d: %s", b.host, b.sql))
	}
	return fmt.Sprintf("Replicated database: %v; through host %d; --by-partition: %v; --each-host: %v; --skip-host: %v; interrupted at: %d\n  %s",
		w.replicatedDatabase, w.host, w.byPartition, w.eachHost, w.skipped, w.interrupt, strings.Join(lines, "\n  "))
}
