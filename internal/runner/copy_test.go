package runner_test

import (
	"strconv"
	"testing"

	"ddlgate/internal/chtest"
)

func copyTables(t *testing.T, n *chtest.Node) string {
	t.Helper()
	db := n.NewDatabase(t)
	n.Exec(t, "CREATE TABLE "+db+".t (id UInt64, dt DateTime, tags Array(UInt8)) ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY id")
	n.Exec(t, "INSERT INTO "+db+".t SELECT number, toDateTime('2026-01-01') + number * 86400, [1, 2] FROM numbers(90)")
	n.Exec(t, "CREATE TABLE "+db+".copy (id UInt64, dt DateTime) ENGINE = MergeTree ORDER BY id")
	return db
}

func TestCopyByPartitionGivesTheRowsOfThePlainStatement(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	db := copyTables(t, n)
	const digest = "SELECT (count(), sum(cityHash64(id, dt))) FROM "
	for _, query := range []string{
		"SELECT * EXCEPT tags FROM t -- a comment",
		"SELECT x.id, x.dt FROM t AS x PREWHERE id > 3 WHERE id BETWEEN 10 AND 40 OR arrayExists(tag -> tag = id, tags) SETTINGS max_threads = 1",
		"(SELECT sum(id), toDate(dt) AS day FROM t GROUP BY day HAVING count(*) > 0)",
	} {
		newProject(t, n, db).apply(0, byPartition, "--query", "INSERT INTO copy "+query).says("_partition_id = '202601'", "step 3/3")
		got := n.Value(t, digest+db+".copy")
		n.Exec(t, "TRUNCATE TABLE "+db+".copy")
		n.Exec(t, "INSERT INTO copy "+query, chtest.With("database", db))
		if want := n.Value(t, digest+db+".copy"); got != want {
			t.Errorf("%s: got %s, want %s", query, got, want)
		}
		n.Exec(t, "TRUNCATE TABLE "+db+".copy")
	}
}

func TestCopyByPartitionRefusesWhatItCannotPromise(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	db := copyTables(t, n)
	p := newProject(t, n, db)
	for sql, why := range map[string]string{
		"copy SELECT sumIf(id, id > 1), '2026-01-01' FROM t":                  "sumIf() may be an aggregate",
		"copy SELECT id % 2 AS odd, max(dt) FROM t GROUP BY odd":              "several partitions",
		"copy SELECT count(), toYear(dt) AS dt FROM t GROUP BY dt":            "several partitions",
		"copy SELECT id, dt FROM t LIMIT 5":                                   "its LIMIT",
		"copy SELECT id, dt FROM t FINAL":                                     "its FINAL",
		"copy SELECT row_number() OVER (), dt FROM t":                         "its OVER",
		"copy SELECT id, now() FROM t":                                        "now() may differ",
		"copy SELECT id, dt FROM t WHERE id IN (SELECT id FROM copy)":         "one partitioned table alone",
		"t SELECT id + 100, addMonths(dt, 1), tags FROM t":                    "the table that it reads",
		"copy SETTINGS insert_deduplication_token = 'a' SELECT id, dt FROM t": "insert_deduplication_token",
	} {
		p.apply(2, byPartition, "--query", "INSERT INTO "+sql).says("cannot run --by-partition", why)
	}
	each(t, []*chtest.Node{n}, "SELECT count() FROM "+db+".copy", "0")
}

func TestCopyByPartitionNeverRepeatsAFailedStep(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	db := copyTables(t, n)
	n.Exec(t, "ALTER TABLE "+db+".copy ADD CONSTRAINT early CHECK id != 40")
	p := newProject(t, n, db)
	p.write("1.sql", "INSERT INTO t VALUES (90, '2026-04-01', []); INSERT INTO copy SELECT id, dt FROM t")
	p.apply(4, "m", byPartition).says("_partition_id = '202602'")
	n.Exec(t, "ALTER TABLE "+db+".copy DROP CONSTRAINT early")
	p.apply(5, "m").says("--resolve")
	each(t, []*chtest.Node{n}, "SELECT count() FROM "+db+".copy", "31")
	p.apply(0, "m", "--resolve", "retry")
	each(t, []*chtest.Node{n}, "SELECT (count(), uniqExact(id)) FROM "+db+".copy", "(91,91)")
}

func TestCopyStoresEveryRow(t *testing.T) {
	t.Parallel()
	c := chtest.NewCluster(t, chtest.Options{Shards: 1, Users: func(*chtest.Node) string {
		return "<profiles><cut><max_rows_to_group_by>3</max_rows_to_group_by><group_by_overflow_mode>any</group_by_overflow_mode></cut></profiles>" + chtest.UserXML("cut", "secret", "cut")
	}})
	t.Run("or fails, where the profile would cut it short", func(t *testing.T) {
		db := counter(t, c, 10)
		p := newProject(t, c.Nodes[0], db)
		p.write("1.sql", "INSERT INTO t (id) SELECT number + 50 AS n FROM numbers(1000) GROUP BY n SETTINGS max_block_size = 10, max_threads = 1")
		p.apply(4, "m", "--user", "cut", "--password", "secret").says("Limit for rows to GROUP BY exceeded")
	})
	partitionCommands(t, c)
	t.Run("beside a host that is left out", func(t *testing.T) { leftOutHost(t, c) })
	t.Run("of a source that lags", func(t *testing.T) {
		db := counter(t, c, 10)
		c.ExecEach(t, "CREATE TABLE "+db+".everywhere AS "+db+".t ENGINE = Distributed(main, "+db+", t)")
		c.Nodes[0].Exec(t, "CREATE TABLE "+db+".copy (id UInt64) ENGINE = MergeTree ORDER BY id")
		c.Nodes[0].Exec(t, "SYSTEM STOP FETCHES "+db+".t")
		c.Nodes[1].Exec(t, "INSERT INTO "+db+".t (id) VALUES (10)")
		p := newProject(t, c.Nodes[0], db)
		p.write("1.sql", "INSERT INTO copy SELECT id FROM everywhere")
		r := p.start("apply", "m")
		r.untilSaid("waiting for " + c.Nodes[0].Addr() + " to catch up on " + db + ".t")
		c.Nodes[0].Exec(t, "SYSTEM START FETCHES "+db+".t")
		r.exits(0)
		each(t, c.Nodes[:1], "SELECT count() FROM "+db+".copy", "11")

		c.Nodes[0].Exec(t, "SYSTEM STOP FETCHES "+db+".t")
		c.Nodes[1].Exec(t, "INSERT INTO "+db+".t (id) VALUES (11)")
		p.name = "" // client takes no --project
		r = p.start("client", "--query", "CREATE TABLE again AS copy; INSERT INTO again SELECT id FROM t")
		r.untilSaid("to catch up on " + db + ".t")
		c.Nodes[0].Exec(t, "SYSTEM START FETCHES "+db+".t")
		r.exits(0)
		each(t, c.Nodes[:1], "SELECT count() FROM "+db+".again", "12")

		c.Nodes[0].Exec(t, "SYSTEM STOP FETCHES "+db+".t")
		c.Nodes[1].Exec(t, "INSERT INTO "+db+".t (id) VALUES (12)")
		r = newProject(t, c.Nodes[0], db).start("apply", "--query", "SELECT throwIf(count() > 0, 'not empty') FROM everywhere WHERE id = 12")
		r.untilSaid("to catch up on " + db + ".t")
		c.Nodes[0].Exec(t, "SYSTEM START FETCHES "+db+".t")
		r.exits(4)
	})
	t.Run("of a view whose own table lags", func(t *testing.T) {
		db := counter(t, c, 0)
		c.Nodes[0].Exec(t, "CREATE TABLE "+db+".copy (id UInt64) ENGINE = MergeTree ORDER BY id")
		// Each host gives the inner table another name.
		c.ExecEach(t, "CREATE MATERIALIZED VIEW "+db+".v ENGINE = "+chtest.ReplicatedEngine(db+".v")+" ORDER BY id AS SELECT id FROM "+db+".t")
		inner := db + ".`.inner_id." + c.Nodes[0].Value(t, "SELECT uuid FROM system.tables WHERE name = 'v' AND database = '"+db+"'") + "`"
		c.Nodes[0].Exec(t, "SYSTEM STOP FETCHES "+inner)
		c.Nodes[1].Exec(t, "INSERT INTO "+db+".t (id) VALUES (10)")
		r := newProject(t, c.Nodes[0], db).start("apply", "--query", "INSERT INTO copy SELECT id FROM v")
		r.untilSaid("waiting for " + c.Nodes[0].Addr() + " to catch up")
		c.Nodes[0].Exec(t, "SYSTEM START FETCHES "+inner)
		r.exits(0)
		each(t, c.Nodes[:1], "SELECT count() FROM "+db+".copy", "1")
	})
	t.Run("that the table has held before", func(t *testing.T) {
		db := counter(t, c, 10)
		// Dropping an empty part has the server forget its block.
		c.ExecEach(t, "ALTER TABLE "+db+".t MODIFY SETTING remove_empty_parts = 0")
		p := newProject(t, c.Nodes[0], db)
		for i, test := range []struct{ rows, want string }{
			{"VALUES (50)", "1"}, {"VALUES (50)", "1"},
			{"SELECT 50 + number FROM numbers(3) ORDER BY ALL", "3"}, {"SELECT 50 + number FROM numbers(3) ORDER BY ALL", "3"},
			{"SETTINGS insert_deduplication_token = 'a' VALUES (50)", "1"}, {"SETTINGS insert_deduplication_token = 'a' VALUES (50)", "0"},
		} {
			p.write(strconv.Itoa(i+1)+".sql", "INSERT INTO t (id) "+test.rows)
			p.apply(0, "m")
			each(t, c.Nodes[:1], "SELECT count() FROM "+db+".t WHERE id >= 50", test.want)
			c.Nodes[0].Exec(t, "ALTER TABLE "+db+".t DELETE WHERE id >= 50 SETTINGS mutations_sync = 2")
		}
	})
}

func partitionCommands(t *testing.T, c *chtest.Cluster) {
	start := func(t *testing.T) (p *project, run func(exit int, sql string) *process) {
		db := counter(t, c, 10)
		c.ExecEach(t, "CREATE TABLE "+db+".other AS "+db+".t ENGINE = "+chtest.ReplicatedEngine(db+".other")+" PARTITION BY toYYYYMM(dt) ORDER BY id")
		p = newProject(t, c.Nodes[0], db)
		return p, func(exit int, sql string) *process { return p.apply(exit, "--query", sql, "--allow", "mass-removal") }
	}
	t.Run("a move waits for a replica that lags", func(t *testing.T) {
		p, _ := start(t)
		c.Nodes[0].Exec(t, "SYSTEM STOP FETCHES "+p.database+".t")
		c.Nodes[1].Exec(t, "INSERT INTO "+p.database+".t (id, dt) VALUES (10, '2026-01-01')")
		r := p.start("apply", "--query", "ALTER TABLE t MOVE PARTITION 202601 TO TABLE other")
		r.untilSaid("to catch up on " + p.database + ".t")
		c.Nodes[0].Exec(t, "SYSTEM START FETCHES "+p.database+".t")
		r.exits(0)
		each(t, c.Nodes[:1], "SELECT count() FROM "+p.database+".other", "11")
	})
	t.Run("a move waits for a replica that fell behind while the queue was busy", func(t *testing.T) {
		p, _ := start(t)
		var held chtest.Blockage
		r := p.startBehindLatch("ALTER TABLE t ON CLUSTER main MOVE PARTITION 202601 TO TABLE other")(func() { held = c.HoldQueue(t) }, "--wait", "5m")
		r.untilSaid(held.Entry)
		c.Nodes[0].Exec(t, "SYSTEM STOP FETCHES "+p.database+".t")
		c.Nodes[1].Exec(t, "INSERT INTO "+p.database+".t (id, dt) VALUES (10, '2026-01-01')")
		held.Release(t)
		r.untilSaid("to catch up on " + p.database + ".t")
		c.Nodes[0].Exec(t, "SYSTEM START FETCHES "+p.database+".t")
		r.exits(0)
		each(t, c.Nodes, "SELECT count() FROM "+p.database+".other", "11")
	})
	t.Run("a part that was attached before is not passed over in silence", func(t *testing.T) {
		p, run := start(t)
		c.Nodes[0].Exec(t, "INSERT INTO "+p.database+".t (id, dt) VALUES (10, '2026-02-01')")
		run(0, "ALTER TABLE other ON CLUSTER main ATTACH PARTITION 202601 FROM t")
		run(0, "ALTER TABLE other ON CLUSTER main ATTACH PARTITION 202602 FROM t")
		run(2, "ALTER TABLE other ON CLUSTER main ATTACH PARTITION 202601 FROM t").says("has attached a part like 202601_")
		each(t, c.Nodes, "SELECT count() FROM "+p.database+".other", "11")
	})
	t.Run("parts that stay detached are not done", func(t *testing.T) {
		p, run := start(t)
		run(0, "ALTER TABLE t DETACH PARTITION 202601; ALTER TABLE t ATTACH PARTITION 202601")
		c.ExecEach(t, "SYSTEM STOP MERGES "+p.database+".t")
		run(0, "INSERT INTO t (id, dt) VALUES (1, '2026-03-01'); INSERT INTO t (id, dt) VALUES (1, '2026-03-01')")
		run(5, "ALTER TABLE t DETACH PARTITION 202603; ALTER TABLE t ATTACH PARTITION 202603").says("still detached")
		left := c.Nodes[0].Value(t, "SELECT any(name) FROM system.detached_parts WHERE database = '"+p.database+"'")
		c.Nodes[1].Exec(t, "ALTER TABLE "+p.database+".t DROP DETACHED PARTITION 202603", chtest.With("allow_drop_detached", "1"))
		p.name += " by part"
		run(5, "ALTER TABLE t ATTACH PART '"+left+"'").says("still detached")
	})
	t.Run("detached parts that one replica has are attached there", func(t *testing.T) {
		p, run := start(t)
		run(0, "ALTER TABLE t DETACH PARTITION 202601")
		c.Nodes[0].Exec(t, "ALTER TABLE "+p.database+".t DROP DETACHED PARTITION 202601", chtest.With("allow_drop_detached", "1"))
		run(2, "ALTER TABLE t ATTACH PARTITION 202601").says("only " + c.Nodes[1].Addr())
		p.via(c.Nodes[1].Addr()).name += " there"
		run(0, "ALTER TABLE t ATTACH PARTITION 202601")
		each(t, c.Nodes, "SELECT count() FROM "+p.database+".t", "10")
	})
}

func leftOutHost(t *testing.T, c *chtest.Cluster) {
	db := counter(t, c, 10)
	c.Nodes[0].Exec(t, "SYSTEM STOP FETCHES "+db+".t")
	c.Nodes[1].Exec(t, "INSERT INTO "+db+".t (id, dt) VALUES (5, '2025-01-01')")
	r := newProject(t, c.Nodes[0], db).start("apply", byPartition, "--skip-host", c.Nodes[1].Addr(), "--query", "ALTER TABLE t ON CLUSTER main DELETE WHERE id = 5")
	r.untilSaid("to catch up on " + db + ".t")
	c.Nodes[0].Exec(t, "SYSTEM START FETCHES "+db+".t")
	r.exits(0)
	each(t, c.Nodes[:1], "SELECT count() FROM "+db+".t WHERE id = 5", "0")

	p := newProject(t, c.Nodes[0], db)
	p.name += " local"
	p.write("1.sql", "CREATE TABLE here (id UInt8) ENGINE = Memory")
	p.apply(0, "m")
	p.start("status", "m").exits(0)
	for _, command := range []string{"status", "plan"} {
		p.clone(c.Nodes[1]).start(command, "m").exits(2).says("has not reached")
	}
}
