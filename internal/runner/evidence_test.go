package runner_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"ddlgate/internal/chtest"
	"ddlgate/internal/cluster"
	"ddlgate/internal/config"
	"ddlgate/internal/gate"
	"ddlgate/internal/journal"
	"ddlgate/internal/runner"
	"ddlgate/reports"
)

func TestStatesThatAStatementGoesThrough(t *testing.T) {
	t.Parallel()
	c := chtest.SharedCluster(t)
	db, r := counter(t, c, 1), c.NewReplicatedDatabase(t)
	logged, local := []journal.State{journal.Submitted, journal.Queued, journal.Ran, journal.Done}, []journal.State{journal.Submitted, journal.Ran, journal.Done}
	for _, test := range []struct {
		sql  string
		want []journal.State
	}{
		{"ALTER TABLE t ON CLUSTER main " + increment, logged},
		{"ALTER TABLE t ADD COLUMN more UInt8", local},
		{"CREATE TABLE " + r + ".t (a UInt8) ENGINE = ReplicatedMergeTree PARTITION BY a ORDER BY a", logged},
		{"ALTER TABLE " + r + ".t ON CLUSTER " + r + " ADD COLUMN b UInt8", logged},
		{"ALTER TABLE " + r + ".t ON CLUSTER " + r + " DROP PARTITION 1", logged}, // in the cluster's queue
		{"ALTER TABLE " + r + ".t DROP PARTITION 1", local},
		{"DROP TABLE IF EXISTS " + r + ".nonesuch", local},
		{"CREATE TABLE t (a UInt8) ENGINE = Memory", []journal.State{journal.Submitted, journal.Failed}},
	} {
		var got []journal.State
		_, err := gate.Apply(t.Context(),
			&gate.Options{Texts: []gate.Text{{Name: "test", SQL: []byte(test.sql)}}, Database: db, Configs: &config.Finder{}, Allow: []string{"server-refuses"}},
			&gate.Live{Connection: cluster.Options{Host: c.Nodes[0].Addr()}},
			&gate.Execution{Events: func(e runner.Event) {
				if e.Kind == runner.Reached {
					got = append(got, e.State)
				}
			}})
		if err != nil || !slices.Equal(got, test.want) {
			t.Errorf("%s: %v, %v; want %v", test.sql, got, err, test.want)
		}
	}
}

func TestWhatEveryHostOfAReplicatedDatabaseRefusesIsNotDone(t *testing.T) {
	t.Parallel()
	c := chtest.SharedCluster(t)
	db := c.NewReplicatedDatabase(t)
	for _, name := range []string{"t", "u"} {
		c.Nodes[0].Exec(t, "CREATE TABLE "+db+"."+name+" (a UInt8) ENGINE = ReplicatedMergeTree ORDER BY a")
	}
	for _, sql := range []string{
		"ALTER TABLE t ON CLUSTER '{cluster}' ADD COLUMN c UInt8",
		"DROP TABLE t ON CLUSTER '{cluster}'", "TRUNCATE TABLE t ON CLUSTER '{cluster}'", "EXCHANGE TABLES t AND u ON CLUSTER " + db,
	} {
		p := newProject(t, c.Nodes[0], db)
		p.name += sql
		p.apply(1, "--query", sql)
		if run := p.apply(4, asJSON, "--allow", "server-refuses", "--query", sql).outcomes("failed").report().Statements[0].Run; run.Code != 80 || len(run.Entries) != 1 {
			t.Errorf("%s: %+v", sql, run)
		}
	}
	// Each replica passes a CREATE on to the cluster's queue, where it fails, and reports success all the same.
	newProject(t, c.Nodes[0], db).apply(5, "--allow", "server-refuses", "--query", "CREATE TABLE v ON CLUSTER '{cluster}' (a UInt8) ENGINE = Memory").
		says("its effect does not show")
}

// killMutations starts a run on a table whose merges are stopped, and kills its mutation in every shard.
func killMutations(t *testing.T, p *project, nodes []*chtest.Node, args ...string) *process {
	t.Helper()
	where := " WHERE NOT is_done AND database = '" + p.database + "'"
	for _, n := range nodes {
		n.Exec(t, "SYSTEM STOP MERGES "+p.database+".t")
	}
	r := p.start("apply", append(args, "m")...)
	for _, n := range nodes {
		r.until("the mutation shows", func() bool { return n.Int(t, "SELECT count() FROM system.mutations"+where) > 0 })
	}
	for _, n := range nodes {
		n.Exec(t, "KILL MUTATION"+where)
	}
	for _, n := range nodes {
		n.Exec(t, "SYSTEM START MERGES "+p.database+".t")
	}
	return r
}

// eachKindOfTable runs a test on a plain table, on a replicated one, and on one in a Replicated database.
func eachKindOfTable(t *testing.T, definition, rows string, test func(t *testing.T, p *project, nodes []*chtest.Node, on string)) {
	c := chtest.SharedCluster(t)
	for _, kind := range []string{"plain", "replicated", "database"} {
		t.Run(kind, func(t *testing.T) {
			var db, on string
			nodes := c.Nodes
			switch kind {
			case "plain":
				nodes = []*chtest.Node{chtest.SharedModern(t)}
				db = nodes[0].NewDatabase(t)
				nodes[0].Exec(t, fmt.Sprintf("CREATE TABLE %s.t "+definition, db, "MergeTree"))
			case "replicated":
				// Its ALTER holds the queue, so the cluster is its own.
				c := chtest.NewCluster(t, chtest.Options{})
				db, nodes, on = c.NewDatabase(t), c.Nodes, " ON CLUSTER main"
				c.ExecEach(t, fmt.Sprintf("CREATE TABLE %s.t "+definition, db, chtest.ReplicatedEngine(db+".t")))
			default:
				db = c.NewReplicatedDatabase(t)
				nodes[0].Exec(t, fmt.Sprintf("CREATE TABLE %s.t "+definition, db, "ReplicatedMergeTree"))
			}
			t.Parallel()
			for _, n := range nodes {
				chtest.Eventually(t, "the replica to start", func() bool {
					return n.Int(t, "SELECT count() FROM system.replicas WHERE is_readonly AND database = '"+db+"'") == 0
				})
				if n.Replica == 1 {
					n.Exec(t, "INSERT INTO "+db+".t "+rows)
				}
				if kind != "plain" {
					n.Exec(t, "SYSTEM SYNC REPLICA "+db+".t")
				}
			}
			test(t, newProject(t, nodes[0], db), nodes, on)
		})
	}
}

func TestKilledTTLChangeIsNotDone(t *testing.T) {
	t.Parallel()
	eachKindOfTable(t, "(ts DateTime) ENGINE = %s ORDER BY ts TTL ts + INTERVAL 1 HOUR", "SELECT now()", func(t *testing.T, p *project, nodes []*chtest.Node, on string) {
		deadline := nodes[0].Value(t, "SELECT formatDateTime(min(delete_ttl_info_max), '%F %H', 'UTC') FROM system.parts WHERE database = '"+p.database+"'")
		p.write("1.sql", "ALTER TABLE t"+on+" MODIFY TTL ts + INTERVAL 1 YEAR")
		p.flags = []string{"--allow", "ttl-materialize"}
		killMutations(t, p, nodes).exits(5).says("will be dropped at " + deadline)
		// The ALTER changes nothing the second time, and that must not pass for its end.
		r := p.apply(5, "m", "--resolve", "retry")
		followAdvice(t, r.stdout.String(), nodes)
		p.apply(0, "m", asJSON).outcomes("already-done")
		each(t, nodes, "SELECT min(delete_ttl_info_min > now() + INTERVAL 300 DAY) FROM system.parts WHERE active AND database = '"+p.database+"'", "1")
	})
}

func TestKilledConversionIsNotDone(t *testing.T) {
	t.Parallel()
	eachKindOfTable(t, "(id UInt8, s String) ENGINE = %s ORDER BY id", "VALUES (1, '7'), (2, 'bad')", func(t *testing.T, p *project, nodes []*chtest.Node, on string) {
		p.write("1.sql", "ALTER TABLE t"+on+" MODIFY COLUMN s UInt32")
		p.flags = []string{"--no-probe", "--allow", "column-rewrite"}
		killMutations(t, p, nodes).exits(5)
		followAdvice(t, p.apply(5, "m").stdout.String(), nodes)
		for _, n := range nodes {
			chtest.Eventually(t, "the old type", func() bool {
				rows, _ := n.Query(t.Context(), "SELECT max(s) FROM "+p.database+".t")
				return len(rows) == 1 && rows[0][0] == "bad"
			})
		}
		for _, n := range nodes {
			n.Exec(t, "ALTER TABLE "+p.database+".t UPDATE s = '8' WHERE id = 2 SETTINGS mutations_sync = 2")
		}
		p.apply(0, "m", asJSON).outcomes("done")
		each(t, nodes, "SELECT sum(s) FROM "+p.database+".t", "15")
	})
}

// The server decides which ALTERs start a mutation. None that has done its work may be left in doubt.
func TestEveryAlterEndsAsDone(t *testing.T) {
	t.Parallel()
	alters := strings.Split(`MODIFY COLUMN a UInt16
MODIFY COLUMN a INT CODEC(ZSTD)
MODIFY COLUMN a Nullable(Int32)
MODIFY COLUMN e Enum8('a' = 1, 'b' = 2)
MODIFY COLUMN e Int8
MODIFY COLUMN ts DateTime('Asia/Tokyo')
MODIFY COLUMN s LowCardinality(String)
MODIFY COLUMN m Map(String, UInt16)
MODIFY COLUMN IF EXISTS nonesuch String
MODIFY COLUMN s TTL ts + INTERVAL 50 YEAR
MODIFY TTL ts + INTERVAL 50 YEAR
MODIFY TTL ts + toIntervalYear(50)
REMOVE TTL
MATERIALIZE INDEX IF EXISTS nonesuch
ADD INDEX i id TYPE minmax, ADD PROJECTION p (SELECT id, count() GROUP BY id)
MATERIALIZE INDEX IF EXISTS i
CLEAR INDEX i
DROP INDEX i, DROP INDEX IF EXISTS nonesuch
DROP PROJECTION p
ADD COLUMN n Nested(x UInt8), ADD COLUMN alias UInt8 ALIAS id
RENAME COLUMN alias TO other
DROP COLUMN other
CLEAR COLUMN m
RENAME COLUMN e TO f
DROP COLUMN n
DROP COLUMN IF EXISTS nonesuch
MODIFY SETTING ttl_only_drop_parts = 1
RESET SETTING ttl_only_drop_parts`, "\n")
	const definition = "(id UInt8, a UInt8, e Enum8('a' = 1), ts DateTime, s String, m Map(String, UInt8)) ENGINE = %s ORDER BY id"
	eachKindOfTable(t, definition, "VALUES (1, 1, 'a', now(), '', {})", func(_ *testing.T, p *project, _ []*chtest.Node, on string) {
		// A few at a time, so that no run nears its timeout on a busy machine.
		const together = 4
		for from := 0; from < len(alters); from += together {
			some := alters[from:min(from+together, len(alters))]
			p.write(fmt.Sprintf("%d.sql", from+1), "ALTER TABLE t"+on+" "+strings.Join(some, ";\nALTER TABLE t"+on+" "))
			d := p.start("plan", "m", asJSON)
			d.wait()
			for _, f := range d.report().Findings {
				p.flags = append(p.flags, "--allow", f.Rule)
			}
			p.apply(0, "m", asJSON).outcomes(strings.TrimSpace(strings.Repeat("already-done ", from) + strings.Repeat("done ", len(some))))
		}
	})
}

func TestFailureOnTheSecondReplicaOfADatabaseIsReported(t *testing.T) {
	t.Parallel()
	c := chtest.NewCluster(t, chtest.Options{})
	db := c.NewReplicatedDatabase(t)
	c.Nodes[0].Exec(t, "CREATE TABLE "+db+".t (id UInt64) ENGINE = ReplicatedMergeTree ORDER BY id")
	p := newProject(t, c.Nodes[0], db)
	run := p.startBehindLatch("DROP TABLE t")(func() {
		c.Nodes[1].Exec(t, "CREATE DICTIONARY default.reader (id UInt64) PRIMARY KEY id SOURCE(CLICKHOUSE(DB '"+db+"' TABLE 't')) LAYOUT(FLAT()) LIFETIME(0)")
	}, asJSON).exits(4).outcomes("done failed").report().Statements[1].Run
	if !strings.Contains(run.Message, "default.reader") || !slices.ContainsFunc(run.Hosts, func(h reports.HostRun) bool {
		return h.Host == c.Nodes[1].Addr() && h.State == reports.HostFailed
	}) {
		t.Errorf("the run is %+v", run)
	}
	c.Nodes[1].Exec(t, "DROP DICTIONARY default.reader")
	chtest.Eventually(t, "the replica's next try", func() bool { return c.Nodes[1].Int(t, "EXISTS TABLE "+db+".t") == 0 })
	p.apply(0, "m", asJSON).outcomes("already-done already-done")
}

func TestStatementThatFailedHalfWayIsNotRepeated(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	const blocks = " SETTINGS max_block_size = 10, min_insert_block_size_rows = 10, max_threads = 1"
	for name, test := range map[string]struct{ before, broken, mended string }{
		"INSERT": {"SELECT 1", "INSERT INTO t (id) SELECT number + throwIf(number = 55) FROM numbers(99)" + blocks, "INSERT INTO t (id) SELECT number FROM numbers(99)"},
		"view":   {"CREATE MATERIALIZED VIEW v ENGINE = Memory AS SELECT throwIf(c = 9) AS x FROM t", "INSERT INTO t (c) VALUES (9)", "INSERT INTO t (c) VALUES (9)"},
		"ATTACH": {
			"CREATE TABLE u CLONE AS t", "ALTER TABLE t ATTACH PARTITION 202601 FROM u, ATTACH PART '202602_77_77_0'",
			"ALTER TABLE t ATTACH PARTITION 202601 FROM u",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, n, modernTable(t, n))
			n.Exec(t, test.before, chtest.With("database", p.database))
			p.write("1.sql", test.broken)
			p.apply(4, "m").says("--resolve")
			rows := n.Value(t, "SELECT count() FROM "+p.database+".t")
			p.write("1.sql", test.mended)
			p.apply(5, "m", asJSON).outcomes("unknown")
			each(t, []*chtest.Node{n}, "SELECT count() FROM "+p.database+".t", rows)
			p.apply(0, "m", asJSON, "--resolve", "done").outcomes("already-done")
		})
	}

	// What fails before it starts may simply be mended.
	p := newProject(t, n, modernTable(t, n))
	p.flags = []string{"--allow", "server-refuses"}
	p.write("1.sql", "INSERT INTO t (id) SELECT nonesuch(1)")
	p.apply(4, "m")
	p.write("1.sql", "INSERT INTO t (id) SELECT 1")
	p.apply(0, "m")

	// A guard would pass over the view that is left half filled.
	p.write("2.sql", "CREATE MATERIALIZED VIEW IF NOT EXISTS v ENGINE = Memory POPULATE AS SELECT throwIf(id = 55) AS x FROM t")
	p.apply(4, "m")
	if n.Int(t, "EXISTS TABLE "+p.database+".v") == 1 {
		p.apply(5, "m")
	} else {
		p.apply(4, "m")
	}
}

func TestInsertThroughADistributedTableEndsWithTheRowsStored(t *testing.T) {
	t.Parallel()
	c := chtest.SharedCluster(t)
	db, n := counter(t, c, 0), c.Nodes[0]
	n.Exec(t, "CREATE TABLE "+db+".all AS "+db+".t ENGINE = Distributed(main, "+db+", t, id)")
	n.Exec(t, "SYSTEM STOP DISTRIBUTED SENDS "+db+".all")
	newProject(t, n, db).apply(0, "--query", "INSERT INTO all (id) VALUES (1), (2)")
	c.ExecEach(t, "SYSTEM SYNC REPLICA "+db+".t")
	each(t, c.Nodes, "SELECT count() FROM "+db+".t", "1")
}

// The hosts report success once the mutation that they wait for is killed. The conversion is then undone, and must run again.
func TestUndoneConversionRunsAgain(t *testing.T) {
	t.Parallel()
	c := chtest.NewCluster(t, chtest.Options{})
	first, db := c.Nodes[0], c.NewDatabase(t)
	c.ExecEach(t, "CREATE TABLE "+db+".t (id UInt8, s String) ENGINE = "+chtest.ReplicatedEngine(db+".t")+" ORDER BY id")
	first.Exec(t, "INSERT INTO "+db+".t VALUES (1, '7'), (2, 'bad')")
	p := newProject(t, first, db)
	p.write("1.sql", "ALTER TABLE t ON CLUSTER main MODIFY COLUMN s UInt32")
	p.write("2.sql", "ALTER TABLE t ON CLUSTER main ADD COLUMN later UInt8")
	p.flags = []string{"--allow", "column-rewrite"}
	p.apply(4, "m", "--no-probe").says("keeps failing")
	chtest.Eventually(t, "the entry to end", func() bool {
		first.Exec(t, "KILL MUTATION WHERE database = '"+db+"'")
		return first.Int(t, "SELECT count() FROM system.distributed_ddl_queue WHERE status != 'Finished'") == 0
	})
	first.Exec(t, "ALTER TABLE "+db+".t MODIFY COLUMN s String SETTINGS alter_sync = 2")
	p.apply(1, "m").says("failing-conversion")
	each(t, c.Nodes, "SELECT count() FROM system.columns WHERE name = 'later'", "0")
	first.Exec(t, "ALTER TABLE "+db+".t UPDATE s = '8' WHERE id = 2 SETTINGS mutations_sync = 2")
	p.apply(0, "m", asJSON).outcomes("done done")
	each(t, c.Nodes, "SELECT sum(s) FROM "+db+".t", "15")
}

// No edit, rename or removal may turn a killed mutation into a success, or run it a second time.
func TestEditAfterAKilledMutation(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	for _, k := range []struct{ killed, edited, says string }{
		{"MODIFY COLUMN s UInt32", "MODIFY COLUMN s UInt32 DEFAULT 0", "Go back"},
		{"MODIFY TTL ts + INTERVAL 60 YEAR", "MODIFY TTL ts + INTERVAL 60 YEAR SETTINGS materialize_ttl_after_modify = 0", "MATERIALIZE TTL"},
		{"RENAME COLUMN s TO memo", "RENAME COLUMN IF EXISTS s TO memo", "and so does renaming the column back"},
		{"DROP COLUMN s", "DROP COLUMN IF EXISTS s", "which return if a column of that name is added"},
		{"UPDATE c = c * 100 WHERE 1", "UPDATE c = c * 100 WHERE id > 0", "--resolve retry"},
	} {
		t.Run(k.killed, func(t *testing.T) {
			t.Parallel()
			db := n.NewDatabase(t)
			n.Exec(t, "CREATE TABLE "+db+".t (id UInt8, c UInt32, s String, ts DateTime) ENGINE = MergeTree ORDER BY id TTL ts + INTERVAL 50 YEAR")
			n.Exec(t, "INSERT INTO "+db+".t VALUES (1, 1, '7', now())")
			p := newProject(t, n, db)
			p.flags = append(p.flags, "--allow", "column-rewrite,ttl-materialize,unbounded-mutation")
			p.write("1_first.sql", "ALTER TABLE t "+k.killed)
			killMutations(t, p, []*chtest.Node{n}).exits(5).says(k.says)
			p.write("1_first.sql", "ALTER TABLE t "+k.edited)
			p.apply(5, "m").says("an earlier version")
			if !strings.HasPrefix(k.killed, "UPDATE") {
				p.apply(5, "m", "--resolve", "retry").says("--resolve abandon")
			}
			if err := os.Rename(filepath.Join(p.dir, "m", "1_first.sql"), filepath.Join(p.dir, "m", "1_mended.sql")); err != nil {
				t.Fatal(err)
			}
			p.apply(5, "m").says("an earlier version")
			p.write("1_mended.sql", "SET max_threads = 1")
			p.apply(2, "m").says("has run in part")
			if err := os.Rename(filepath.Join(p.dir, "m", "1_mended.sql"), filepath.Join(p.dir, "m", "2_moved.sql")); err != nil {
				t.Fatal(err)
			}
			p.write("2_moved.sql", "ALTER TABLE t "+k.edited)
			p.apply(2, "m").says("is gone", "has run in part")
			p.write("1_first.sql", "ALTER TABLE t "+k.killed)
			p.write("2_moved.sql", "SELECT 1")
			p.apply(0, "m", "--resolve", "done")
			if k.killed == "DROP COLUMN s" {
				for _, want := range []string{"7", ""} {
					n.Exec(t, "ALTER TABLE "+db+".t ADD COLUMN s String")
					each(t, []*chtest.Node{n}, "SELECT s FROM "+db+".t", want)
					n.Exec(t, "ALTER TABLE "+db+".t DROP COLUMN s")
				}
			}
		})
	}
}

func TestKilledAlterIsNoticedWithoutItsJournal(t *testing.T) {
	t.Parallel()
	nodes := []*chtest.Node{chtest.SharedModern(t)}
	for sql, last := range map[string]string{"MODIFY COLUMN s UInt32": "s", "RENAME COLUMN IF EXISTS s TO memo": "memo"} {
		t.Run(sql, func(t *testing.T) {
			t.Parallel()
			db := nodes[0].NewDatabase(t)
			nodes[0].Exec(t, "CREATE TABLE "+db+".t (id UInt8, s String) ENGINE = MergeTree ORDER BY id")
			nodes[0].Exec(t, "INSERT INTO "+db+".t VALUES (1, '7')")
			p := newProject(t, nodes[0], db)
			p.flags = []string{"--allow", "column-rewrite"}
			p.write("1.sql", "ALTER TABLE t "+sql)
			killMutations(t, p, nodes).exits(5)
			p.loseJournal()
			followAdvice(t, p.apply(5, "m").says("had this definition already").stdout.String(), nodes)
			p.apply(0, "m")
			each(t, nodes, "SELECT "+last+" FROM "+db+".t", "7")
		})
	}
}

// After a restart, a table that is not replicated gives a killed mutation's id to the next one.
func TestLaterMutationDoesNotPassForAKilledOne(t *testing.T) {
	t.Parallel()
	n := chtest.NewModern(t, chtest.Options{}).Nodes[0]
	db := modernTable(t, n)
	newest := "SELECT max(mutation_id) FROM system.mutations WHERE database = '" + db + "'"
	p := newProject(t, n, db)
	p.write("1.sql", "ALTER TABLE t "+increment)
	n.Exec(t, "SYSTEM STOP MERGES "+db+".t")
	r := p.start("apply", "m")
	p.untilRecorded(r, isMutating)
	r.interrupt().exits(5)
	killed, second := n.Value(t, newest), n.Value(t, "SELECT now()")
	n.Exec(t, "KILL MUTATION WHERE database = '"+db+"'")
	n.Restart(t)
	chtest.Eventually(t, "the next second", func() bool { return n.Value(t, "SELECT now()") != second })
	n.Exec(t, "ALTER TABLE "+db+".t UPDATE c = 0 WHERE id < 1000 SETTINGS mutations_sync = 1")
	each(t, []*chtest.Node{n}, newest, killed)
	p.apply(5, "m").says("was not seen to finish")
}

// A host that restarts while it waits for its mutation runs the entry again.
func TestUpdateThatARestartRepeatsIsReported(t *testing.T) {
	t.Parallel()
	c := chtest.NewCluster(t, chtest.Options{Replicas: 1, Shards: 2, SessionTimeout: 6 * time.Second})
	db, stalled := counter(t, c, 10), c.Nodes[1]
	p := newProject(t, c.Nodes[0], db)
	p.write("1.sql", "ALTER TABLE t ON CLUSTER main "+increment+" SETTINGS mutations_sync = 2")
	p.start("plan", "m").exits(0).says("a host that restarts meanwhile changes the rows again")
	stalled.Exec(t, "SYSTEM STOP MERGES "+db+".t")
	r := p.start("apply", "m")
	r.until("both shards have the mutation", func() bool {
		return strings.Count(p.journal(), `["0000000000"]`) > 1 && stalled.Int(t, "SELECT count() FROM system.mutations") > 0
	})
	stalled.Kill()
	stalled.Start(t)
	r.exits(5).says("has had this mutation 2 times")
	p.apply(5, "m", "--resolve", "retry")
	each(t, c.Nodes[1:], "SELECT sum(c) FROM "+db+".t", "20")
}
