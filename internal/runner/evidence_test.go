package runner_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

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
