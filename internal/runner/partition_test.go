package runner_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"ddlgate/internal/chtest"
)

const byPartition = "--by-partition"

func TestByPartitionLeavesTheRowsOfThePlainStatement(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	statements := []string{
		"ALTER TABLE t DELETE WHERE id % 7 = 1 OR s = 'nonesuch' -- a comment",
		"ALTER TABLE t UPDATE c = c + 1, n = c WHERE id % 2 = 0 SETTINGS mutations_sync = 1",
		"DELETE FROM t WHERE id % 5 = 2",
		"ALTER TABLE t UPDATE c = c * 2 WHERE 1, DELETE WHERE id = 3",
		"ALTER TABLE t MATERIALIZE COLUMN m",
		"ALTER TABLE t MATERIALIZE INDEX i",
		"ALTER TABLE t APPLY DELETED MASK",
		"OPTIMIZE TABLE t FINAL DEDUPLICATE",
	}
	for name, key := range map[string]string{"month": "toYYYYMM(dt)", "tuple": "(toYear(dt), s)", "string": "s"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			plain, stepped := n.NewDatabase(t), n.NewDatabase(t)
			for _, db := range []string{plain, stepped} {
				n.Exec(t, "CREATE TABLE "+db+".t (id UInt64, c UInt32, n UInt32, s String, dt Date, m UInt64 MATERIALIZED 0, INDEX i c TYPE minmax) "+
					"ENGINE = MergeTree PARTITION BY "+key+" ORDER BY id")
				for range 2 {
					n.Exec(t, "INSERT INTO "+db+`.t SELECT number, number, 0, ['', 'it''s \\ ; (é)', 'all'][number % 3 + 1], addMonths(toDate('2026-01-01'), number % 3) FROM numbers(300)`)
				}
				n.Exec(t, "ALTER TABLE "+db+".t MODIFY COLUMN m UInt64 MATERIALIZED id * 3")
			}
			for _, sql := range statements {
				n.Exec(t, sql, chtest.With("database", plain), chtest.With("mutations_sync", "1"))
			}
			p := newProject(t, n, stepped)
			p.write("1.sql", strings.Join(statements, "\n;\n"))
			p.apply(0, "m", byPartition, asJSON).outcomes(strings.TrimSpace(strings.Repeat("done ", 3*len(statements))))
			rows := func(db string) [][]string { return n.Rows(t, "SELECT *, m FROM "+db+".t ORDER BY ALL") }
			if want, got := rows(plain), rows(stepped); len(want) == 0 || !slices.EqualFunc(want, got, slices.Equal) {
				t.Errorf("got %v\nwant %v", got, want)
			}
			each(t, []*chtest.Node{n}, "SELECT countIf(command NOT LIKE '%IN PARTITION%') FROM system.mutations WHERE database = '"+stepped+"'", "0")
		})
	}
}

func TestByPartitionPassesOverAnEmptiedPartition(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	db := modernTable(t, n)
	n.Exec(t, "ALTER TABLE "+db+".t MODIFY SETTING remove_empty_parts = 0")
	n.Exec(t, "ALTER TABLE "+db+".t DELETE IN PARTITION ID '202601' WHERE 1", chtest.With("mutations_sync", "1"))
	newProject(t, n, db).apply(0, byPartition, "--query", "ALTER TABLE t DELETE WHERE id % 9 < 3").says("step 2/2")
}

func TestPlanByPartitionPrintsAndJudgesTheSteps(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	db := modernTable(t, n)
	p := newProject(t, n, db)
	p.write("1.sql", "ALTER TABLE t DELETE WHERE id % 9 < 3")
	p.start("plan", "m").exits(1)
	p.start("plan", "m", byPartition).exits(0).says("m/1.sql:1 runs as",
		"DELETE IN PARTITION ID '202601' WHERE id % 9 < 3;", "more like it", "cost of the largest step")
	p.start("plan", "m", byPartition, "--verbose").exits(0).says("DELETE IN PARTITION ID '202603' WHERE id % 9 < 3;")

	half := n.Value(t, "SELECT intDiv(sum(bytes_on_disk), 2) FROM system.parts WHERE active AND database = '"+db+"'")
	p.start("plan", "m", "--max-rewrite", half+"B").exits(1).says("rewrite-budget")
	p.start("plan", "m", byPartition, "--max-rewrite", half+"B").exits(0)
	p.apply(1, "m", byPartition, "--max-rewrite", "1B").says("rewrite-budget", "in the partition 202602")
	each(t, []*chtest.Node{n}, "SELECT count() FROM system.mutations WHERE database = '"+db+"'", "0")
}

func TestByPartitionRefusesWhatItCannotPromise(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	db := modernTable(t, n)
	n.Exec(t, "CREATE FUNCTION "+db+"_f AS () -> rand()")
	n.Exec(t, "ALTER TABLE "+db+".t ADD COLUMN age Int64 ALIAS today() - dt, ADD COLUMN old UInt8 ALIAS age > 30")
	p := newProject(t, n, db)
	for sql, why := range map[string]string{
		"DELETE WHERE id IN (SELECT max(id) FROM t)":        "it reads a table",
		"DELETE WHERE id IN t":                              "it reads a table",
		"DELETE WHERE dt < now()":                           "now() may differ",
		"DELETE WHERE old":                                  "today() may differ",
		"UPDATE c = rand() WHERE 1":                         "rand() may differ",
		"DELETE WHERE c = " + db + "_f()":                   "is user-defined",
		"UPDATE c = 1 WHERE 1, ADD COLUMN z UInt8":          "an ALTER of its own",
		"DROP COLUMN old, MODIFY TTL dt + INTERVAL 50 YEAR": "an ALTER of its own",
	} {
		p.apply(2, byPartition, "--query", "ALTER TABLE t "+sql).says("cannot run --by-partition", why)
	}
	each(t, []*chtest.Node{n}, "SELECT count() FROM system.mutations WHERE database = '"+db+"'", "0")
}

func TestByPartitionResumes(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	db, proxy := modernTable(t, n), chtest.NewProxy(t, n.Addr())
	p := newProject(t, n, db).via(proxy.Addr())
	p.file = "journal" // a killed run holds the table for a while
	p.write("1.sql", "ALTER TABLE t UPDATE c = c + 1 WHERE s = 'x'")
	cut := proxy.CutAfter("IN PARTITION ID '202602' WHERE")
	r := p.start("apply", "m", byPartition)
	select {
	case <-cut:
		r.kill()
	case <-r.ended:
		t.Fatal(r)
	}
	// It ends as it began, also without the flag.
	p.apply(0, "m", asJSON).outcomes("already-done already-done done")
	p.apply(0, "m").says("already done")
	sumIs(t, n, db, "90")
}

func TestByPartitionWithALostJournalRepeatsNoStep(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	db := modernTable(t, n)
	n.Exec(t, "ALTER TABLE "+db+".t UPDATE c = c + 1 IN PARTITION ID '202601' WHERE s = 'x' SETTINGS mutations_sync = 1")
	n.Exec(t, "SYSTEM STOP MERGES "+db+".t")
	n.Exec(t, "ALTER TABLE "+db+".t UPDATE c = c + 1 IN PARTITION ID '202602' WHERE s = 'x'")
	p := newProject(t, n, db)
	p.write("1.sql", "ALTER TABLE t UPDATE c = c + 1 WHERE s = 'x'")
	p.apply(2, "m", byPartition).says("is already under way by partition")
	each(t, []*chtest.Node{n}, "SELECT count() FROM system.mutations WHERE database = '"+db+"'", "2")
}

func TestByPartitionOnTheCluster(t *testing.T) {
	t.Parallel()
	c := chtest.SharedCluster(t)
	db, shard := counter(t, c, 10), c.Shards()[0]
	for range 2 {
		shard[0].Exec(t, "INSERT INTO "+db+".t SELECT 1, 0, 'x', toDate('2026-02-01')", chtest.With("insert_deduplicate", "0"))
	}
	c.ExecEach(t, "SYSTEM SYNC REPLICA "+db+".t")
	newProject(t, shard[0], db).apply(0, byPartition, asJSON, "--query", "OPTIMIZE TABLE t FINAL DEDUPLICATE").outcomes("done done")
	each(t, shard, "SELECT count() FROM "+db+".t", "11")
}

func TestByPartitionStopsAtAFullDisk(t *testing.T) {
	t.Parallel()
	reserved := "0"
	c := chtest.NewModern(t, chtest.Options{Config: func(*chtest.Node) string {
		return "<storage_configuration><disks><default><keep_free_space_bytes>" + reserved + "</keep_free_space_bytes></default></disks></storage_configuration>"
	}})
	reserve := func(bytes string) {
		reserved = bytes
		c.Nodes[0].Restart(t)
	}
	n := c.Nodes[0]
	db := modernTable(t, n)
	reserve("1000000000000000000")
	p := newProject(t, n, db)
	p.write("1.sql", "SELECT 1", "ALTER TABLE t UPDATE c = c + 1 WHERE s = 'x'")
	p.apply(2, "m").says("cannot use the journal", "not enough space")
	p.file = "journal"
	p.apply(6, "m", byPartition, "--allow", "disk-space").says("the partition 202601 needs", "which has 0 B free", "1 done, 3 not submitted")
	reserve("0")
	p.apply(0, "m", byPartition)
	sumIs(t, n, db, "90")
}

// expiring makes the table t, whose partitions 2, 3 and 1 expire in 1, 2 and 3 days.
func expiring(t *testing.T, n *chtest.Node) (db string) {
	db = n.NewDatabase(t)
	n.Exec(t, "CREATE TABLE "+db+".t (k UInt8, ts DateTime) ENGINE = MergeTree PARTITION BY k ORDER BY ts TTL ts + INTERVAL 10 DAY")
	n.Exec(t, "INSERT INTO "+db+".t VALUES (1, now() - INTERVAL 7 DAY), (2, now() - INTERVAL 9 DAY), (3, now() - INTERVAL 8 DAY)")
	return db
}

func allKeptForLong(t *testing.T, n *chtest.Node, db string) {
	t.Helper()
	each(t, []*chtest.Node{n}, "SELECT sum(rows) FROM system.parts WHERE active AND delete_ttl_info_min > now() + INTERVAL 300 DAY AND database = '"+db+"'", "3")
}

const lengthen = "ALTER TABLE t MODIFY TTL ts + INTERVAL 1 YEAR"

func TestLongerTTLByPartition(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	db := expiring(t, n)
	p := newProject(t, n, db)
	p.write("1.sql", lengthen)
	var steps []string
	for _, s := range p.start("plan", "m", byPartition, asJSON).exits(0).report().Statements {
		steps = append(steps, strings.TrimPrefix(s.Step, "ALTER TABLE t "))
	}
	if want := []string{
		"MODIFY SETTING materialize_ttl_recalculate_only = 1", "MODIFY TTL ts + INTERVAL 1 YEAR SETTINGS materialize_ttl_after_modify = 0",
		"MATERIALIZE TTL IN PARTITION ID '2'", "MATERIALIZE TTL IN PARTITION ID '3'", "MATERIALIZE TTL IN PARTITION ID '1'",
		"RESET SETTING materialize_ttl_recalculate_only",
	}; !slices.Equal(steps, want) {
		t.Fatalf("the steps are %q", steps)
	}

	second := n.Value(t, "SELECT toString(delete_ttl_info_max, 'UTC') FROM system.parts WHERE partition_id = '3' AND database = '"+db+"'")
	n.Exec(t, "SYSTEM STOP MERGES "+db+".t")
	r := p.start("apply", "m", byPartition)
	p.untilRecorded(r, isMutating)
	r.interrupt().exits(5).says("expire as they did before", "The first part will be dropped at "+second+" UTC",
		"IN PARTITION ID '3';", "IN PARTITION ID '1';", "RESET SETTING materialize_ttl_recalculate_only;")
	n.Exec(t, "SYSTEM START MERGES "+db+".t")
	p.apply(0, "m", byPartition)
	allKeptForLong(t, n, db)
	if definition := n.Value(t, "SHOW CREATE "+db+".t"); strings.Contains(definition, "recalculate") {
		t.Errorf("the setting stayed: %s", definition)
	}
}

func TestStopBetweenModifyAndMaterialize(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	db := expiring(t, n)
	first := n.Value(t, "SELECT toString(min(delete_ttl_info_max), 'UTC') FROM system.parts WHERE database = '"+db+"'")
	p := newProject(t, n, db)
	p.write("1.sql", lengthen+" SETTINGS materialize_ttl_after_modify = 0", "SELECT throwIf(1)", "ALTER TABLE t MATERIALIZE TTL")
	p.apply(4, "m")
	// The next run says it too.
	r := p.apply(4, "m").says("urgent:", "The first part will be dropped at "+first+" UTC", "in the partition 2")
	n.Exec(t, regexp.MustCompile(`ALTER TABLE t MATERIALIZE TTL;`).FindString(r.stdout.String()), chtest.With("database", db), chtest.With("mutations_sync", "1"))
	allKeptForLong(t, n, db)
}

func TestShorterTTLByPartitionLosesNoKeptRow(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	db := expiring(t, n)
	n.Exec(t, "INSERT INTO "+db+".t SELECT number % 3 + 1, now() - toIntervalDay(number % 2 * 6) FROM numbers(60)")
	p := newProject(t, n, db)
	p.apply(0, byPartition, "--query", "ALTER TABLE t MODIFY TTL ts + INTERVAL 5 DAY")
	n.Exec(t, "OPTIMIZE TABLE "+db+".t FINAL")
	each(t, []*chtest.Node{n}, "SELECT count() FROM "+db+".t", "30")
}
