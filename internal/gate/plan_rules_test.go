package gate

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"ddlgate/internal/chtest"
	"ddlgate/internal/queue"
	"ddlgate/rules"
)

func liveRule(t *testing.T, id string) rules.Rule {
	rule, err := rules.Find(id)
	if err != nil {
		t.Fatal(err)
	}
	return rule
}

// withEvents has the table of the rules' examples, with rows from January to April 2024.
func withEvents(p planner, rows int) planner {
	p.exec(liveRule(p.t.(*testing.T), "mass-removal").Given + fmt.Sprintf(`
INSERT INTO events SELECT number, toDateTime('2024-01-15 00:00:00') + INTERVAL (number %% 4) MONTH, intDiv(number, 4), 'new', 0 FROM numbers(%d)`, rows))
	return p
}

// examples wants a rule's bad example to draw an error, and its good one no finding.
func (p planner) examples(id string, mentions ...string) *rules.Finding {
	p.t.Helper()
	rule := liveRule(p.t.(*testing.T), id)
	p.plan(rule.Good).finds(id, rules.Off)
	return p.plan(rule.Bad).finds(id, rules.Error, mentions...).finding(id)
}

func TestRewriteBudget(t *testing.T) {
	p := withEvents(modernPlanner(t), 40000)
	p.plan(liveRule(t, "rewrite-budget").Bad).finds("rewrite-budget", rules.Off)
	p.live.Limits.MaxRewrite = new(p.number("SELECT intDiv(sum(bytes_on_disk), 2) FROM system.parts WHERE database = currentDatabase() AND active"))
	p.examples("rewrite-budget", "over the budget", "IN PARTITION")
	p.plan("ALTER TABLE events MODIFY TTL dt + INTERVAL 50 YEAR").finds("rewrite-budget", rules.Error, "the parts are compact")
	p.plan("OPTIMIZE TABLE events FINAL").finds("rewrite-budget", rules.Error, "PARTITION")
	p.plan("CREATE TABLE u ENGINE = MergeTree ORDER BY id AS SELECT * FROM events").finds("rewrite-budget", rules.Error)
	p.plan("INSERT INTO events SELECT * FROM events WHERE id = 1").finds("rewrite-budget", rules.Warning, "may write up to")
	p.plan("DROP TABLE events").finds("rewrite-budget", rules.Off)
}

func TestAllowRewriteBelow(t *testing.T) {
	p := withEvents(modernPlanner(t), 40000)
	const sql = "ALTER TABLE events DELETE WHERE hits = 0 AND id % 3 = 0, DROP COLUMN status"
	written := p.plan(sql).exits(Refused).last().Total.WriteBytes
	p.live.Limits.AllowRewriteBelow = written
	p.plan(sql).exits(Refused)
	p.live.Limits.AllowRewriteBelow++
	p.plan(sql).exits(Approved).finds("delete-mutation", rules.Note, "--allow-rewrite-below").finds("data-loss", rules.Warning)
	p.plan("INSERT INTO events (id) SELECT number FROM numbers(9);" + sql).exits(Refused)
	p.live.Limits.AllowRewriteBelow = 1
	p.plan("TRUNCATE TABLE events;"+sql).exits(Approved, "the table is empty")
}

func TestMassRemoval(t *testing.T) {
	p := withEvents(modernPlanner(t), 2_400_000)
	p.examples("mass-removal", "2,399,828 rows (>99%)")
	for _, sql := range []string{
		"TRUNCATE TABLE events", "DROP TABLE events", "DROP DATABASE " + p.database, "CREATE OR REPLACE TABLE events (n UInt8) ENGINE = Log",
		"ALTER TABLE events DROP PARTITION 202401, DROP PARTITION 202402, DETACH PARTITION 202403",
		"ALTER TABLE events MODIFY TTL dt + INTERVAL 1 DAY SETTINGS materialize_ttl_after_modify = 0",
		"INSERT INTO events (id) VALUES (1); ALTER TABLE events DELETE WHERE hits = 0",
		"ALTER TABLE events UPDATE _row_exists = 0 WHERE id > 10", "ALTER TABLE events UPDATE _row_exists = id < 10, hits = 1 WHERE 1",
	} {
		p.plan(sql).finds("mass-removal", rules.Error)
	}
	p.plan("ALTER TABLE events UPDATE _row_exists = id > 10 WHERE 1").finds("mass-removal", rules.Off)
	for _, sql := range []string{
		"OPTIMIZE TABLE events FINAL DEDUPLICATE BY user_id, dt", "ALTER TABLE events MODIFY TTL dt + INTERVAL 1 DAY GROUP BY user_id",
	} {
		p.plan(sql).finds("mass-removal", rules.Error, "could not check")
	}
	p.plan("OPTIMIZE TABLE events FINAL DEDUPLICATE").finds("mass-removal", rules.Off)
	divided := p
	divided.live.ByPartition = true
	divided.plan(liveRule(t, "mass-removal").Bad).finds("mass-removal", rules.Error, "2,399,828 rows (>99%)")
	divided.plan("DELETE FROM events WHERE id < 1100000").finds("mass-removal", rules.Off)
	p.plan(p.plan("ALTER TABLE events UPDATE user_id = 7 WHERE user_id = 42").advice("key-column-change")).exits(Approved).finds("mass-removal", rules.Off)
	const half = "ALTER TABLE events DELETE WHERE dt < '2024-03-01'"
	p.plan(half).finds("mass-removal", rules.Off)
	p.plan("ALTER TABLE events DELETE WHERE id IN (SELECT 1)").finds("mass-removal", rules.Error, "could not check", "subquery")
	p.live.Limits.MaxRemoved = new(10.0)
	p.plan(half).finds("mass-removal", rules.Error, "1,200,000 rows (50%)")
	p.plan("ALTER TABLE events DROP PARTITION 202401").finds("mass-removal", rules.Off)
}

func TestTTLExpiresData(t *testing.T) {
	p := withEvents(modernPlanner(t), 400)
	p.examples("ttl-expires-data", "every row")
	p.plan("ALTER TABLE events MODIFY TTL dt DELETE WHERE id < 100").finds("ttl-expires-data", rules.Warning, "100 rows (25%)")
	p.plan("ALTER TABLE events MODIFY COLUMN status String TTL dt").finds("ttl-expires-data", rules.Error, "erases status")
	p.plan("ALTER TABLE events MODIFY TTL dt RECOMPRESS CODEC(ZSTD)").finds("ttl-expires-data", rules.Off)
	p.plan("ALTER TABLE events MODIFY TTL dt + INTERVAL 95 YEAR").finds("ttl-expires-data", rules.Error)
	p.plan("ALTER TABLE events ADD COLUMN until DateTime, MODIFY TTL until").finds("ttl-expires-data", rules.Off)
	r := p.plan("ALTER TABLE events MODIFY TTL dt DELETE WHERE id < 100 SETTINGS materialize_ttl_after_modify = 0")
	if e := r.estimateJSON(); string(e["rows_expired"]) != "100" || string(e["rows_removed"]) != "0" || string(e["write_bytes"]) != "0" {
		t.Error(r.render("json"))
	}
}

func TestFailingConversion(t *testing.T) {
	p := withEvents(modernPlanner(t), 4)
	p.examples("failing-conversion", "4 rows (100%)")
	for _, c := range []struct{ from, to, good, bad string }{
		{"String", "UInt32", "'7'", "'x'"}, {"String", "UUID", "toString(generateUUIDv4())", "''"}, {"String", "Date", "'2026-01-01'", "'soon'"},
		{"LowCardinality(String)", "Float64", "'1.5'", "'x'"}, {"String", "FixedString(2)", "'a'", "'abc'"}, {"String", "Enum8('a' = 1)", "'a'", "'z'"},
		{"UInt32", "UInt8", "255", "256"}, {"Int32", "UInt32", "0", "-1"}, {"UInt8", "Enum8('a' = 1)", "1", "2"},
		{"Enum8('a' = 1, 'b' = 2)", "Enum8('a' = 1)", "'a'", "'b'"}, {"Nullable(String)", "String", "''", "NULL"},
		{"Nullable(UInt32)", "Nullable(UInt8)", "NULL", "256"}, {"Array(String)", "Array(UInt8)", "['1']", "['1', 'x']"},
		{"DateTime64(3)", "DateTime", "'2026-01-01 00:00:00.5'", "'1900-01-01 00:00:00'"}, {"Decimal(18, 2)", "Decimal(9, 2)", "1", "1000000000000"},
	} {
		p.exec(fmt.Sprintf("CREATE OR REPLACE TABLE t (v %s) ENGINE = MergeTree ORDER BY tuple(); INSERT INTO t VALUES (%s), (%[2]s), (%[2]s)", c.from, c.good))
		change := "ALTER TABLE t MODIFY COLUMN v " + c.to
		p.plan(change).finds("failing-conversion", rules.Off)
		p.exec("INSERT INTO t VALUES (" + c.bad + ")")
		if f := p.plan(change).finds("failing-conversion", rules.Error, "1 row (25%)").finding("failing-conversion"); f != nil {
			// The advice runs. Where it is a statement, it mends the finding.
			if advice := f.Advice[0].SQL; strings.HasPrefix(advice, "ALTER") {
				p.plan(advice).finds("failing-conversion", rules.Off)
			}
			p.exec(f.Advice[0].SQL)
		}
	}
	p.plan("ALTER TABLE events UPDATE status = '1' WHERE 1; ALTER TABLE events MODIFY COLUMN status UInt8").
		finds("failing-conversion", rules.Warning, "the run changes status first")
}

func TestMutationBacklog(t *testing.T) {
	p := withEvents(modernPlanner(t), 4)
	bad := liveRule(t, "mutation-backlog").Bad
	p.plan(bad).finds("mutation-backlog", rules.Off)
	p.exec("SYSTEM STOP MERGES events; ALTER TABLE events UPDATE hits = 1 WHERE 1")
	p.plan(bad).finds("mutation-backlog", rules.Warning, "UPDATE hits = 1").exits(Approved)
	p.plan("ALTER TABLE events MODIFY SETTING number_of_mutations_to_throw = 1;"+bad).finds("mutation-backlog", rules.Error, "the limit of 1")

	waiting := p
	waiting.live.Wait, waiting.live.Waiting = time.Minute, func(queue.Verdict) { p.exec("SYSTEM START MERGES events") }
	waiting.plan(bad).finds("mutation-backlog", rules.Off)

	p.exec("ALTER TABLE events DELETE WHERE toUInt8(status) = 1")
	chtest.Eventually(t, "the mutation to fail", func() bool {
		return p.number("SELECT count() FROM system.mutations WHERE database = currentDatabase() AND latest_fail_reason != ''") > 0
	})
	kill := p.examples("mutation-backlog", "Cannot parse", "KILL MUTATION").Advice[1].SQL
	p.plan("ALTER TABLE events ADD COLUMN z UInt8").finds("mutation-backlog", rules.Warning)
	p.plan(kill + bad).exits(Approved)
	p.exec(kill)
	p.plan(bad).finds("mutation-backlog", rules.Off)
}

func TestSchemaMismatch(t *testing.T) {
	p := withEvents(modernPlanner(t), 4)
	p.examples("schema-mismatch", "no column state", "did you mean status")
	for sql, mention := range map[string]string{
		"ALTER TABLE nope ADD COLUMN a UInt8": "nope does not exist", "DROP TABLE events, nope": "nope does not exist",
		"CREATE TABLE nodb.t (a UInt8) ENGINE = Log": "the database nodb", "ALTER TABLE events UPDATE nope = 1 WHERE id = 1": "no column nope",
		"ALTER TABLE events MATERIALIZE INDEX nope": "no index nope",
		"DROP TABLE events; TRUNCATE TABLE events":  "events does not exist", "RENAME TABLE nope TO t": "nope does not exist",
		"ALTER TABLE events DROP COLUMN hits; ALTER TABLE events RENAME COLUMN hits TO n": "no column hits",
		"DROP TABLE events ON CLUSTER mian":                                               "system.clusters has: main", "DROP TABLE events ON CLUSTER '{nope}'": "no macro {nope}",
	} {
		p.plan(sql).finds("schema-mismatch", rules.Error, mention).exits(Refused)
	}
	for _, sql := range []string{
		"DROP TABLE IF EXISTS nope", "ALTER TABLE events DROP COLUMN IF EXISTS nope", "RENAME TABLE events TO a, a TO b; OPTIMIZE TABLE b",
		"ALTER TABLE events ADD INDEX i hits TYPE minmax; ALTER TABLE events MATERIALIZE INDEX i", "ALTER TABLE events ADD INDEX i hits TYPE minmax, MATERIALIZE INDEX i",
		"CREATE DATABASE nodb; CREATE TABLE nodb.t (a UInt8) ENGINE = Log; INSERT INTO nodb.t VALUES (1)",
		"ALTER TABLE events ADD COLUMN n Nested(a UInt8), COMMENT COLUMN n.a 'x'; ALTER TABLE events DROP COLUMN n",
		"ATTACH TABLE old; ALTER TABLE old DROP COLUMN a", "CREATE TABLE c ENGINE = Log AS SELECT 1 AS a; ALTER TABLE c COMMENT COLUMN a 'x'",
		"CREATE TEMPORARY TABLE tmp (a UInt8); INSERT INTO tmp VALUES (1)", "TRUNCATE TABLE system.query_log", "SELECT * FROM nope",
	} {
		p.node.Exec(t, "SYSTEM FLUSH LOGS")
		p.plan(sql).finds("schema-mismatch", rules.Off)
	}
}

func TestLimitsOfTheServer(t *testing.T) {
	c := chtest.NewModern(t, chtest.Options{Config: func(*chtest.Node) string {
		return `<max_table_size_to_drop>1000</max_table_size_to_drop><max_partition_size_to_drop>1000</max_partition_size_to_drop>
<merge_tree><ttl_only_drop_parts>1</ttl_only_drop_parts></merge_tree>`
	}})
	node := c.Nodes[0]
	p := withEvents(plannerOn(t, node, "default"), 4000)

	p.plan("ALTER TABLE events MODIFY TTL dt + INTERVAL 50 YEAR").finds("ttl-materialize", rules.Warning)

	for _, sql := range []string{"TRUNCATE TABLE events", "ALTER TABLE events DROP PARTITION 202401", "DROP TABLE events"} {
		f := p.plan(sql).finds("drop-size-limit", rules.Error, "size_to_drop is 1000 B").finding("drop-size-limit")
		if refusal := node.Refusal(t, sql); f == nil || refusal.Code != 359 {
			t.Fatalf("%s: %v", sql, refusal)
		}
		p.plan(f.Advice[0].SQL).finds("drop-size-limit", rules.Off)
	}
	p.plan("ALTER TABLE events DETACH PARTITION 202401").finds("drop-size-limit", rules.Off)
	p.exec(p.examples("drop-size-limit").Advice[0].SQL)
}

func TestDiskSpace(t *testing.T) {
	// A test cannot fill a disk, so it stands in a table of its own for system.disks.
	c := chtest.NewModern(t, chtest.Options{})
	node := c.Nodes[0]
	p := withEvents(plannerOn(t, node, "default"), 4000)
	p.plan(liveRule(t, "disk-space").Bad).finds("disk-space", rules.Off)
	node.Exec(t, "DETACH TABLE system.disks")
	node.Exec(t, "CREATE TABLE system.disks (name String, unreserved_space UInt64) ENGINE = Memory")
	part := p.number("SELECT bytes_on_disk FROM system.parts WHERE table = 'events' AND active AND partition = '202401'")
	node.Exec(t, fmt.Sprintf("INSERT INTO system.disks VALUES ('default', %d)", part))
	p.examples("disk-space", "on the disk default", "DROP PARTITION 202401")
	p.exec(p.plan("ALTER TABLE events DROP COLUMN hits").finds("disk-space", rules.Error).finding("disk-space").Advice[0].SQL)
	node.Exec(t, fmt.Sprintf("ALTER TABLE system.disks UPDATE unreserved_space = %d WHERE 1", part*111/100))
	p.plan(liveRule(t, "disk-space").Bad).finds("disk-space", rules.Off)
}

func TestALongRewriteStallsTheQueue(t *testing.T) {
	// A test cannot write 10 GiB, so the server overstates its parts.
	node := chtest.NewModern(t, chtest.Options{}).Nodes[0]
	p := withEvents(plannerOn(t, node, "default"), 4000)
	const waiting = "ALTER TABLE events ON CLUSTER main DELETE WHERE dt > '2020-01-01' AND id % 9 = 1 SETTINGS mutations_sync = 2"
	p.plan(waiting).finds("stalls-queue", rules.Off).exits(Approved, "cannot run the statements that have ON CLUSTER")
	standIn(t, node, "parts", "SELECT database, table, name, partition, partition_id, rows, active, 4000000000 AS bytes_on_disk FROM system.parts")
	advice := p.plan(waiting).finds("stalls-queue", rules.Error, "while it writes 13 GiB").finding("stalls-queue").Advice[0].SQL
	p.plan(advice).finds("stalls-queue", rules.Off)
	p.plan("ALTER TABLE events ON CLUSTER main MODIFY TTL dt + INTERVAL 50 YEAR").finds("stalls-queue", rules.Error, "materialize_ttl_after_modify")
	p.plan("ALTER TABLE events MODIFY TTL dt + INTERVAL 50 YEAR").finds("stalls-queue", rules.Off)
}

func TestDurationNeedsAPace(t *testing.T) {
	p := plannerOn(t, chtest.NewModern(t, chtest.Options{}).Nodes[0], "default")
	p.exec(`CREATE TABLE t (id UInt64, s String) ENGINE = MergeTree ORDER BY id;
INSERT INTO t SELECT number, hex(sipHash128(number)) FROM numbers(200000); SYSTEM FLUSH LOGS`)
	const sql = "OPTIMIZE TABLE t FINAL"
	if r := p.plan(sql); r.last().Duration() != 0 || r.estimateJSON()["seconds"] != nil {
		t.Errorf("a duration without a pace:\n%s", r)
	}
	p.exec(sql + "; SYSTEM FLUSH LOGS")
	took := time.Duration(p.number("SELECT duration_ms FROM system.part_log WHERE event_type = 'MergeParts' AND table = 't'")) * time.Millisecond
	if r := p.plan(sql); (r.last().Duration() - took).Abs() > took/10 {
		t.Errorf("the same merge took %s, not %s", took, r.last().Duration())
	}
}

func TestUnfinishedAlter(t *testing.T) {
	p := withEvents(modernPlanner(t), 100)
	p.exec("ALTER TABLE events RENAME COLUMN status TO state; SYSTEM STOP MERGES events; ALTER TABLE events RENAME COLUMN state TO status SETTINGS alter_sync = 0")
	// While the mutation is listed, the server reads the old name.
	p.plan(liveRule(t, "unfinished-alter").Bad).finds("unfinished-alter", rules.Off)
	p.exec("KILL MUTATION WHERE database = '" + p.database + "' AND NOT is_done; SYSTEM START MERGES events")
	p.examples("unfinished-alter", "hold state and lack status")
}

func TestNewColumnWhoseNameThePartsHold(t *testing.T) {
	const add = "ALTER TABLE events ADD COLUMN status String"
	p := withEvents(modernPlanner(t), 100)
	p.exec("SYSTEM STOP MERGES events; ALTER TABLE events DROP COLUMN status SETTINGS alter_sync = 0")
	p.exec("KILL MUTATION WHERE database = '" + p.database + "' AND NOT is_done; SYSTEM START MERGES events")
	p.plan("ALTER TABLE events ADD COLUMN other String; OPTIMIZE TABLE events").finds("unfinished-alter", rules.Off)
	p.plan(add).finds("unfinished-alter", rules.Warning, "whose values return")
	if p.exec(add); p.number("SELECT countIf(status = 'new') FROM events") != 100 {
		t.Error("the values have not returned")
	}
	if p.exec("ALTER TABLE events CLEAR COLUMN status"); p.number("SELECT countIf(status = 'new') FROM events") != 0 {
		t.Error("the advice leaves the values")
	}
}
