package drift_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"ddlgate/internal/chtest"
	"ddlgate/internal/cluster"
	"ddlgate/internal/config"
	"ddlgate/internal/gate"
	"ddlgate/reports"
)

func TestMain(m *testing.M) { chtest.Main(m) }

func liveOn(n *chtest.Node) *gate.Live {
	host, port, _ := strings.Cut(n.Addr(), ":")
	number, _ := strconv.Atoi(port)
	return &gate.Live{Connection: cluster.Options{Host: host, Port: number}}
}

func compare(t testing.TB, o *gate.Options, live *gate.Live) gate.Result {
	t.Helper()
	result, err := gate.Drift(t.Context(), o, live, &gate.Comparison{})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func wantNone(t testing.TB, result gate.Result) {
	t.Helper()
	if result.Exit != gate.Approved {
		t.Fatalf("exit code %d, with %+v", result.Exit, *result.Drift)
	}
}

// mend runs every fix as it is printed.
func mend(t *testing.T, c *chtest.Cluster, differences []reports.Difference) {
	t.Helper()
	for _, d := range differences {
		if d.Fix == "" {
			t.Fatalf("no fix: %+v", d)
		}
		for _, n := range c.Nodes {
			for sql := range strings.Lines(d.Fix) {
				if slices.Contains(d.RunOn, n.Addr()) {
					n.Exec(t, strings.TrimSuffix(strings.TrimSpace(sql), ";"), chtest.With("alter_sync", "2"))
				}
			}
		}
	}
}

// objects have every kind of part, in spellings that the server does not keep.
var objects = []string{
	"CREATE TABLE d.t (id UInt64, at DATETIME DEFAULT NOW(), `odd name` Nullable(String) CODEC(ZSTD), n INT DEFAULT 1+2 COMMENT 'it''s', " +
		"TTL UInt8 DEFAULT CAST(id AS UInt8), tags Nested(k String, v String), small UInt16 DEFAULT id::UInt16, " +
		"INDEX by_n n TYPE minmax GRANULARITY 2, PROJECTION p (SELECT n, COUNT() GROUP BY n), CONSTRAINT positive CHECK id > 0) " +
		"ENGINE = MergeTree() PARTITION BY (toYYYYMM(at)) ORDER BY (id) TTL at + INTERVAL 30 YEAR SETTINGS ttl_only_drop_parts = true, max_threads = 2 COMMENT 'events'",
	"CREATE TABLE d.types (j JSON(max_dynamic_paths = 1024), k JSON(z.y String, max_dynamic_types=8, a UInt8, SKIP b), v Variant(UInt8, String), " +
		"e Enum8('b' = 2, 'a' = 1), y Dynamic(max_types=32), q AggregateFunction(quantile(.5), Float64), m AggregateFunction(sumMap, Map(String, UInt64)), " +
		"s AggregateFunction(sumMap, Array(UInt8), Array(UInt8))) ENGINE = MergeTree ORDER BY ()",
	"CREATE TABLE d.aliases (n UInt32, s String DEFAULT lcase(substr(toString(POWER(n, 2)), 1, 2))) ENGINE = MergeTree PARTITION BY toDate(FROM_UNIXTIME(n)) ORDER BY n",
	"CREATE TABLE d.source (id UInt64, name String) ENGINE = MergeTree ORDER BY id",
	"CREATE TABLE d.sums (id UInt64, total UInt64) ENGINE = SummingMergeTree ORDER BY tuple(id)",
	"CREATE TABLE d.everywhere AS d.source ENGINE = Distributed('{cluster}', d, source, rand())",
	"CREATE DICTIONARY d.names (id UInt64, name String) PRIMARY KEY id SOURCE(NULL()) LAYOUT(FLAT()) LIFETIME(60)",
	"CREATE VIEW d.recent AS select id, UPPER(name) n from d.source where id between 1 and 9",
	"CREATE MATERIALIZED VIEW d.summing TO d.sums AS SELECT id, COUNT(*) AS total FROM d.source GROUP BY id",
	"CREATE MATERIALIZED VIEW d.keeping ENGINE = MergeTree ORDER BY id AS SELECT id FROM d.source",
}

// slips are what a host may have had done to it alone. Those marked ! are mended at a loss.
var slips = []string{
	"!ALTER TABLE d.t ADD COLUMN extra UInt8 AFTER id",
	"ALTER TABLE d.t DROP COLUMN `odd name`",
	"ALTER TABLE d.t DROP COLUMN small, DROP COLUMN `TTL`",
	"!ALTER TABLE d.sums MODIFY COLUMN total UInt128",
	"ALTER TABLE d.sums MODIFY COLUMN total UInt32",
	"!ALTER TABLE d.t MODIFY COLUMN n Int32 DEFAULT 7",
	"!ALTER TABLE d.source MODIFY COLUMN name String DEFAULT 'x' COMMENT 'y' CODEC(LZ4HC)",
	"ALTER TABLE d.t MODIFY COLUMN `tags.v` Array(String) FIRST",
	"ALTER TABLE d.everywhere ADD COLUMN extra UInt8, MODIFY COLUMN id UInt128",
	"ALTER TABLE d.t DROP INDEX by_n",
	"ALTER TABLE d.source ADD INDEX by_name name TYPE bloom_filter",
	"ALTER TABLE d.t DROP PROJECTION p",
	"ALTER TABLE d.t DROP CONSTRAINT positive",
	"!ALTER TABLE d.t REMOVE TTL",
	"ALTER TABLE d.source MODIFY TTL toDate(id) + INTERVAL 1 DAY",
	"ALTER TABLE d.t MODIFY SETTING ttl_only_drop_parts = 0, merge_with_ttl_timeout = 9",
	"ALTER TABLE d.t MODIFY COMMENT 'other'",
	"ALTER TABLE d.summing MODIFY QUERY SELECT id, sum(id) AS total FROM d.source GROUP BY id",
	"CREATE OR REPLACE VIEW d.recent AS SELECT 1",
	"CREATE OR REPLACE DICTIONARY d.names (id UInt64, name String) PRIMARY KEY id SOURCE(NULL()) LAYOUT(HASHED()) LIFETIME(60)",
	"!CREATE OR REPLACE TABLE d.everywhere (id UInt64, name String) ENGINE = Distributed('{cluster}', d, source, id)",
	"!CREATE TABLE d.stray (id UInt8) ENGINE = Memory",
	"DETACH TABLE d.summing SYNC",
	"DROP VIEW d.keeping SYNC",
	"DROP VIEW d.summing SYNC",
	"DROP TABLE d.t SYNC",
	"DROP DATABASE d SYNC",
}

// definitions is the judge: what a server itself prints, with the order of settings and indexes left out.
func definitions(t *testing.T, n *chtest.Node) string {
	return fmt.Sprint(n.Rows(t, "SELECT arrayStringConcat(arraySort(splitByRegexp('[ ,()]+', create_table_query)), ' ') AS sql FROM system.tables "+
		"WHERE database = 'd' AND name NOT LIKE '.inner%' ORDER BY name"),
		n.Rows(t, "SELECT table, name FROM system.columns WHERE database = 'd' AND table NOT LIKE '.inner%' ORDER BY table, position"))
}

func TestDrift(t *testing.T) {
	c := chtest.NewCluster(t, chtest.Options{Shards: 2})
	for name, test := range map[string]func(*testing.T, *chtest.Cluster){
		"slips": testSlips, "replicas": testReplicas, "names": testNames, "queue": testQueue, "files": testFiles, "feeds": testFeeds, "lookalikes": testLookalikes, "hidden": testHiddenUUID, "ties": testTies,
		"wrong model": testWrongModel,
	} {
		t.Run(name, func(t *testing.T) {
			c.ExecEach(t, "CREATE DATABASE d")
			defer c.ExecEach(t, "DROP DATABASE d SYNC")
			test(t, c)
		})
	}
	c.ExecEach(t, "CREATE DATABASE files ENGINE = Filesystem")
	c.Nodes[1].Exec(t, "CREATE TABLE default.alone (id UInt8) ENGINE = Memory")
	if d := compare(t, nil, liveOn(c.Nodes[0])).Drift; len(d.Differences) != 1 || d.Differences[0].Object != "default.alone" ||
		!slices.Contains(d.Notices, "the tables of files are left out, since its engine is Filesystem") {
		t.Errorf("in databases of other engines: %+v", *d)
	}
	c.Nodes[3].Stop(t)
	if result := compare(t, nil, liveOn(c.Nodes[0])); result.Exit != gate.Unchecked || !strings.Contains(result.Drift.Unchecked[0], c.Nodes[3].Addr()) {
		t.Errorf("with a host down: exit code %d, %+v", result.Exit, *result.Drift)
	}
}

// testSlips takes every slip in turn on one host, with seeded others on other hosts. DDLGATE_DRIFT_SEEDS sets the number of rounds.
func testSlips(t *testing.T, c *chtest.Cluster) {
	for _, sql := range objects {
		c.ExecEach(t, sql)
	}
	live := liveOn(c.Nodes[0])
	wantNone(t, compare(t, nil, live))
	right := definitions(t, c.Nodes[0])
	seeds, _ := strconv.Atoi(os.Getenv("DDLGATE_DRIFT_SEEDS"))
	for seed := range cmp.Or(seeds, len(slips)) {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		order, odd, lossy := random.Perm(len(c.Nodes)), map[string]string{}, false
		chosen := []string{slips[seed%len(slips)]}
		// Two of four hosts without an object are a tie, and a third slip could make it three.
		if other := slips[random.IntN(len(slips)-5)]; other != chosen[0] && !strings.Contains(chosen[0], " SYNC") {
			chosen = append(chosen, other)
		}
		for i, slip := range chosen {
			sql, loses := strings.CutPrefix(slip, "!")
			c.Nodes[order[i]].Exec(t, sql)
			odd[c.Nodes[order[i]].Addr()], lossy = sql, lossy || loses
		}
		result := compare(t, nil, live)
		named, loses := map[string]string{}, false
		for _, d := range result.Drift.Differences {
			for _, host := range d.Hosts {
				named[host], loses = odd[host], loses || d.Loses != ""
			}
		}
		if result.Exit != gate.Refused || !maps.Equal(named, odd) || loses != lossy {
			t.Fatalf("seed %d, after %q: exit code %d, with %+v", seed, odd, result.Exit, *result.Drift)
		}
		mend(t, c, result.Drift.Differences)
		for _, n := range c.Nodes {
			if got := definitions(t, n); got != right {
				t.Fatalf("seed %d, after %q and %+v:\n got %s\nwant %s", seed, odd, result.Drift.Differences, got, right)
			}
		}
	}
	wantNone(t, compare(t, nil, live))
}

func testReplicas(t *testing.T, c *chtest.Cluster) {
	live, last := liveOn(c.Nodes[0]), c.Nodes[3]
	c.NewReplicatedDatabase(t)
	c.Nodes[0].Exec(t, "CREATE TABLE d.by_uuid ON CLUSTER main (id UInt8) ENGINE = ReplicatedMergeTree ORDER BY id")
	for _, n := range c.Nodes {
		n.Exec(t, fmt.Sprintf("CREATE TABLE d.spelt (id UInt8) ENGINE = ReplicatedMergeTree('/t/%s/spelt', '%s') ORDER BY id",
			n.Value(t, "SELECT getMacro('shard')"), n.Value(t, "SELECT getMacro('replica')")))
	}
	wantNone(t, compare(t, nil, live))

	// Replication carries a fix to the second replica, which might refuse it.
	last.Exec(t, "ALTER TABLE d.spelt MODIFY TTL toDate(id) + INTERVAL 99 YEAR SETTINGS alter_sync = 2")
	c.Nodes[0].Exec(t, "ALTER TABLE d.spelt MODIFY TTL toDate(id) + INTERVAL 98 YEAR SETTINGS alter_sync = 2")
	differences := compare(t, nil, live).Drift.Differences
	if len(differences) != 1 || len(differences[0].Hosts) != 2 || len(differences[0].RunOn) != 1 {
		t.Fatalf("want one fix for one of two replicas, got %+v", differences)
	}
	c.Nodes[0].Exec(t, "ALTER TABLE d.spelt ON CLUSTER main REMOVE TTL SETTINGS alter_sync = 2")

	// A table that is made anew joins its own shard.
	for _, table := range []string{"d.by_uuid", "d.spelt"} {
		c.Nodes[2].Exec(t, "INSERT INTO "+table+" VALUES (7)")
		last.Exec(t, "DROP TABLE "+table+" SYNC")
		mend(t, c, compare(t, nil, live).Drift.Differences)
		if last.Exec(t, "SYSTEM SYNC REPLICA "+table); last.Int(t, "SELECT sum(id) FROM "+table) != 7 {
			t.Errorf("%s has not fetched its shard's row", table)
		}
	}

	const inner = "SELECT name FROM system.tables WHERE database = 'd' AND name LIKE '.inner%'"
	c.Nodes[0].Exec(t, "CREATE MATERIALIZED VIEW d.own ON CLUSTER main ENGINE = ReplicatedMergeTree('/t/{shard}/own', '{replica}') ORDER BY id AS SELECT id FROM d.spelt")
	last.Exec(t, "DROP VIEW d.own SYNC")
	if mend(t, c, compare(t, nil, live).Drift.Differences); last.Value(t, inner) != c.Nodes[0].Value(t, inner) {
		t.Errorf("the view's inner table is %s, unlike the others'", last.Value(t, inner))
	}
	c.ExecEach(t, "DROP VIEW d.own SYNC")

	c.Nodes[0].Exec(t, "CREATE MATERIALIZED VIEW d.own ON CLUSTER main ENGINE = ReplicatedMergeTree ORDER BY id AS SELECT id FROM d.spelt")
	last.Exec(t, "DROP VIEW d.own SYNC")
	mend(t, c, compare(t, nil, live).Drift.Differences)
	wantNone(t, compare(t, nil, live))
	if got := last.Int(t, "SELECT total_replicas FROM system.replicas WHERE database = 'd' AND table LIKE '.inner%'"); got != 2 {
		t.Errorf("the view's inner table has %d replicas", got)
	}
	c.ExecEach(t, "DROP VIEW d.own SYNC")

	last.Exec(t, "SYSTEM STOP REPLICATION QUEUES d.spelt")
	for _, shard := range c.Shards() {
		shard[0].Exec(t, "ALTER TABLE d.spelt ADD COLUMN late UInt8", chtest.With("alter_sync", "1"))
	}
	chtest.Eventually(t, "the ALTER to be seen in flight", func() bool {
		result := compare(t, nil, live)
		return result.Exit == gate.Approved && strings.Contains(fmt.Sprint(result.Drift.Notices), "d.spelt is being changed")
	})

	last.Exec(t, "DROP TABLE d.spelt SYNC")
	last.Exec(t, "CREATE TABLE d.spelt (id UInt8, late UInt8) ENGINE = ReplicatedMergeTree('/elsewhere', 'r') ORDER BY id")
	if got := compare(t, nil, live).Drift.Differences; len(got) != 1 || got[0].Part != "Keeper path" || got[0].Fix != "" {
		t.Errorf("a replica under another path: %+v", got)
	}
}

// testFeeds swaps a view's source by RENAME, after which only the hosts that attach the view again run it.
func testFeeds(t *testing.T, c *chtest.Cluster) {
	for _, table := range []string{"logs", "next", "seen", "other"} {
		c.ExecEach(t, "CREATE TABLE d."+table+" (id UInt8) ENGINE = MergeTree ORDER BY id")
	}
	c.ExecEach(t, "CREATE MATERIALIZED VIEW d.plain TO d.seen AS SELECT id FROM d.logs")
	c.ExecEach(t, "CREATE MATERIALIZED VIEW d.own ENGINE = MergeTree ORDER BY id AS SELECT id FROM (SELECT id FROM d.logs)")
	c.ExecEach(t, "CREATE VIEW d.through AS SELECT id FROM d.other")
	for i, query := range []string{
		"WITH ids AS (SELECT id FROM d.other) SELECT id FROM ids", "WITH (SELECT max(id) FROM d.next) AS top SELECT id FROM d.other WHERE id > top",
		"SELECT id FROM d.other JOIN d.next USING id", "SELECT id FROM d.through", "SELECT id FROM d.other UNION ALL SELECT id FROM d.seen",
		"SELECT 1 AS id WHERE id IN (SELECT id FROM d.other)",
	} {
		c.ExecEach(t, fmt.Sprintf("CREATE MATERIALIZED VIEW d.spelt%d ENGINE = Memory AS %s", i, query))
	}
	c.ExecEach(t, "CREATE MATERIALIZED VIEW d.refreshed REFRESH EVERY 1 YEAR ENGINE = Memory EMPTY AS SELECT id FROM d.logs")
	live := liveOn(c.Nodes[0])
	wantNone(t, compare(t, nil, live))

	c.ExecEach(t, "RENAME TABLE d.logs TO d.old")
	if all := compare(t, nil, live).Drift.Differences; len(all) != 2 || all[0].Object != "d.own" || all[1].Object != "d.plain" {
		t.Fatalf("want the two views without a source, got %+v", all)
	}
	c.ExecEach(t, "RENAME TABLE d.next TO d.logs")
	c.Nodes[1].Exec(t, "DETACH TABLE d.plain SYNC")
	c.Nodes[1].Exec(t, "ATTACH TABLE d.plain")
	differences := compare(t, nil, live).Drift.Differences
	if len(differences) != 2 || len(differences[0].Hosts) != 4 || len(differences[1].Hosts) != 3 {
		t.Fatalf("want one view on all hosts and one on three, got %+v", differences)
	}
	mend(t, c, differences)
	wantNone(t, compare(t, nil, live))
	for _, n := range c.Nodes {
		if n.Exec(t, "INSERT INTO d.logs VALUES (3)"); n.Int(t, "SELECT (SELECT sum(id) FROM d.seen) + (SELECT sum(id) FROM d.own)") != 6 {
			t.Errorf("on %s, the views do not each get the row", n.Addr())
		}
	}
	c.Nodes[0].Exec(t, "CREATE MATERIALIZED VIEW d.wide ON CLUSTER main ENGINE = MergeTree ORDER BY id AS SELECT id, id + 1 AS next FROM d.logs")
	c.ExecEach(t, "ALTER TABLE d.`.inner_id."+c.Nodes[0].Value(t, "SELECT uuid FROM system.tables WHERE name = 'wide'")+"` RENAME COLUMN next TO later")
	if all := compare(t, nil, live).Drift.Differences; len(all) != 1 || all[0].Found != "its inner table has no column next" {
		t.Errorf("want the view whose table lacks a column, got %+v", all)
	}
	c.ExecEach(t, "DROP VIEW d.wide")
	c.ExecEach(t, "CREATE TABLE d.seen_all AS d.seen ENGINE = Distributed(main, d, seen)")
	c.ExecEach(t, "DROP TABLE d.seen")
	if all := compare(t, nil, live).Drift.Differences; len(all) != 2 || all[0].Found != "no host has its target d.seen" || all[1].Found != all[0].Found {
		t.Errorf("want the view and the Distributed table without a target, got %+v", all)
	}
}

// testHiddenUUID uses the default database, whose tables show no UUID on the test servers.
func testHiddenUUID(t *testing.T, c *chtest.Cluster) {
	const view = "CREATE MATERIALIZED VIEW default.own%s ENGINE = ReplicatedMergeTree ORDER BY id AS SELECT id FROM d.source"
	live, last := liveOn(c.Nodes[0]), c.Nodes[3]
	c.ExecEach(t, "CREATE TABLE d.source (id UInt8) ENGINE = Null")
	c.Nodes[0].Exec(t, fmt.Sprintf(view, " ON CLUSTER main"))
	defer c.ExecEach(t, "DROP VIEW IF EXISTS default.own SYNC")
	wantNone(t, compare(t, nil, live))
	last.Exec(t, "DROP VIEW default.own SYNC")
	got := compare(t, nil, live).Drift.Differences
	if len(got) != 1 || got[0].Fix != "" && !strings.Contains(got[0].Fix, "INNER UUID") {
		t.Errorf("a fix would make a replica under another path: %+v", got)
	}
	last.Exec(t, fmt.Sprintf(view, " UUID '00000000-0000-4000-8000-000000000001'"))
	if got := compare(t, nil, live).Drift.Differences; len(got) != 1 || got[0].Part != "Keeper path" {
		t.Errorf("a replica under another path: %+v", got)
	}
}

// testLookalikes renames a column on half of the hosts, of which no queue knows.
func testLookalikes(t *testing.T, c *chtest.Cluster) {
	c.ExecEach(t, "CREATE TABLE d.renamed (id UInt8, payee String, n UInt8) ENGINE = MergeTree ORDER BY id")
	for _, n := range c.Nodes[2:] {
		n.Exec(t, "ALTER TABLE d.renamed RENAME COLUMN payee TO recipient")
	}
	differences := compare(t, nil, liveOn(c.Nodes[0])).Drift.Differences
	if len(differences) != 2 || slices.ContainsFunc(differences, func(d reports.Difference) bool {
		return d.Fix != "" || !strings.Contains(d.Advice, "RENAME COLUMN") || !strings.Contains(d.Advice, "first see which is right")
	}) {
		t.Errorf("got %+v", differences)
	}

	// Now only the files have the old name.
	for _, n := range c.Nodes[:2] {
		n.Exec(t, "ALTER TABLE d.renamed RENAME COLUMN payee TO recipient")
	}
	dir, live := t.TempDir(), liveOn(c.Nodes[0])
	if err := os.WriteFile(filepath.Join(dir, "1.sql"), []byte("CREATE TABLE d.renamed (id UInt8, payee TEXT, n UInt8) ENGINE = MergeTree ORDER BY id"), 0o600); err != nil {
		t.Fatal(err)
	}
	live.Baseline = "1.sql"
	differences = slices.DeleteFunc(compare(t, &gate.Options{Paths: []string{dir}, Configs: &config.Finder{}}, live).Drift.Differences,
		func(d reports.Difference) bool { return d.Object != "d.renamed" })
	if len(differences) != 2 || slices.ContainsFunc(differences, func(d reports.Difference) bool {
		return d.Fix != "" || !strings.Contains(d.Advice, "the files have payee")
	}) {
		t.Errorf("against the files: %+v", differences)
	}
}

// testTies changes half of the hosts, each half in turn. The fix must go the way that loses nothing.
func testTies(t *testing.T, c *chtest.Cluster) {
	for _, half := range [][]*chtest.Node{c.Nodes[:2], c.Nodes[2:]} {
		c.ExecEach(t, "CREATE OR REPLACE TABLE d.tied (day Date, n UInt32) ENGINE = MergeTree ORDER BY day TTL day + INTERVAL 120 DAY")
		for _, n := range half {
			n.Exec(t, "ALTER TABLE d.tied MODIFY COLUMN n UInt64, MODIFY TTL day + INTERVAL 5 YEAR")
		}
		got := compare(t, nil, liveOn(c.Nodes[0])).Drift.Differences
		if len(got) != 2 || slices.ContainsFunc(got, func(d reports.Difference) bool { return d.Loses != "" || slices.Contains(d.Hosts, half[0].Addr()) }) {
			t.Errorf("got %+v", got)
		}
	}
}

// testNames has hosts miss each way of changing names. No fix may lose a row, or change the wrong table.
func testNames(t *testing.T, c *chtest.Cluster) {
	live := liveOn(c.Nodes[0])
	const tables = "SELECT groupArray((name, uuid, total_rows)) FROM (SELECT * FROM system.tables WHERE database = 'd' AND name LIKE 'named%' ORDER BY name)"
	for _, name := range []string{"d.named_a", "d.named_b"} {
		c.Nodes[0].Exec(t, "CREATE TABLE "+name+" ON CLUSTER main (id UInt8) ENGINE = MergeTree ORDER BY id")
		c.ExecEach(t, "INSERT INTO "+name+" VALUES (1)")
	}
	for _, sql := range []string{
		"EXCHANGE TABLES d.named_a AND d.named_b",
		"RENAME TABLE d.named_a TO d.named_c",
		"RENAME TABLE d.named_c TO d.named_a, d.named_b TO d.named_c",
		"RENAME TABLE d.named_a TO d.named_z, d.named_c TO d.named_a",
	} {
		for _, n := range c.Nodes[1:] {
			n.Exec(t, sql)
		}
		got := compare(t, nil, live).Drift.Differences
		if len(got) == 0 || slices.ContainsFunc(got, func(d reports.Difference) bool {
			return d.Part != "name" || d.Loses != "" && !strings.Contains(d.Loses, "they stay in")
		}) {
			t.Fatalf("%s: %+v", sql, got)
		}
		// Where the name lives on, the host has gone on writing to the wrong table.
		if strands := slices.ContainsFunc(got, func(d reports.Difference) bool { return strings.Contains(d.Loses, "they stay in") }); strands == (sql == "RENAME TABLE d.named_a TO d.named_c") {
			t.Errorf("%s: %+v", sql, got)
		}
		mend(t, c, slices.DeleteFunc(got, func(d reports.Difference) bool { return strings.Contains(d.Advice, "above") }))
		if wantNone(t, compare(t, nil, live)); c.Nodes[0].Value(t, tables) != c.Nodes[1].Value(t, tables) {
			t.Fatalf("%s: %s, not %s", sql, c.Nodes[0].Value(t, tables), c.Nodes[1].Value(t, tables))
		}
	}
}

func testQueue(t *testing.T, c *chtest.Cluster) {
	live, later := liveOn(c.Nodes[0]), chtest.With("distributed_ddl_task_timeout", "0")
	c.ExecEach(t, "CREATE TABLE d.t (id UInt8) ENGINE = MergeTree ORDER BY id")

	// The entry fails on most hosts, and they are the odd ones all the same.
	c.Nodes[0].Exec(t, "ALTER TABLE d.t ADD COLUMN base UInt8")
	_ = c.Nodes[0].Refusal(t, "ALTER TABLE d.t ON CLUSTER main ADD COLUMN twice UInt8 DEFAULT base * 2", chtest.With("distributed_ddl_output_mode", "throw"))
	entries := c.QueueEntries(t)
	for _, n := range c.Nodes[1:] {
		chtest.Eventually(t, "the entry to end", func() bool {
			return n.Int(t, "SELECT count() FROM system.distributed_ddl_queue WHERE status != 'Finished'") == 0
		})
		n.Exec(t, "ALTER TABLE d.t ADD COLUMN base UInt8")
	}
	got := compare(t, nil, live).Drift.Differences
	if len(got) != 1 || len(got[0].Hosts) != 3 || got[0].Entry != entries[len(entries)-1] || !strings.Contains(got[0].EntryOutcome, "failed there") || got[0].Loses != "" {
		t.Fatalf("%+v", got)
	}
	mend(t, c, got)

	// A host that has missed a RENAME keeps the column's values.
	c.ExecEach(t, "INSERT INTO d.t (base) VALUES (7)")
	c.Nodes[3].Exec(t, "DETACH TABLE d.t SYNC")
	_ = c.Nodes[0].Refusal(t, "ALTER TABLE d.t ON CLUSTER main RENAME COLUMN twice TO doubled", chtest.With("distributed_ddl_output_mode", "throw"))
	chtest.Eventually(t, "the entry to end", func() bool {
		return c.Nodes[0].Int(t, "SELECT count() FROM system.distributed_ddl_queue WHERE status != 'Finished'") == 0
	})
	c.Nodes[3].Exec(t, "ATTACH TABLE d.t")
	c.Nodes[3].Exec(t, "ALTER TABLE d.t UPDATE twice = 9 WHERE 1 SETTINGS mutations_sync = 1")
	mend(t, c, compare(t, nil, live).Drift.Differences)
	if wantNone(t, compare(t, nil, live)); c.Nodes[3].Int(t, "SELECT doubled FROM d.t") != 9 {
		t.Error("the renamed column has lost its values")
	}

	blockage := c.HoldQueue(t)
	defer blockage.Release(t)
	c.Nodes[0].Exec(t, "ALTER TABLE d.t ON CLUSTER main ADD COLUMN IF NOT EXISTS queued UInt8", later)
	c.Nodes[0].Exec(t, "ALTER TABLE d.t ADD COLUMN queued UInt8")
	result := compare(t, nil, live)
	if wantNone(t, result); !strings.Contains(fmt.Sprint(result.Drift.Notices), "d.t is being changed") {
		t.Errorf("%+v", *result.Drift)
	}
}

func testFiles(t *testing.T, c *chtest.Cluster) {
	dir := t.TempDir()
	applied := append(slices.Clone(objects), "CREATE TABLE d.old (id UInt8) ENGINE = Memory", "DROP TABLE d.old", "ALTER TABLE d.sums ADD COLUMN more Array(BIGINT)")
	for name, sql := range map[string]string{"1.sql": strings.Join(applied, ";\n"), "2.sql": "ALTER TABLE d.t ADD COLUMN pending UInt8"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(sql), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, sql := range applied {
		c.ExecEach(t, sql)
	}
	o, live := &gate.Options{Paths: []string{dir}, Configs: &config.Finder{}}, liveOn(c.Nodes[0])
	live.Baseline = "1.sql"
	wantNone(t, compare(t, o, live))

	// The files outvote the hosts.
	for _, sql := range []string{
		"ALTER TABLE d.sums DROP COLUMN more", "ALTER TABLE d.t ADD COLUMN hotfix UInt8", "ALTER TABLE d.t MODIFY TTL at + INTERVAL 20 YEAR",
		"ALTER TABLE d.t RESET SETTING ttl_only_drop_parts", "CREATE TABLE d.old (id UInt8) ENGINE = Memory",
	} {
		c.ExecEach(t, sql)
	}
	for _, n := range c.Nodes[1:] {
		n.Exec(t, "CREATE OR REPLACE VIEW d.recent AS SELECT id, upper(name) AS n FROM d.source")
	}
	got := compare(t, o, live).Drift.Differences
	var parts []string
	for _, d := range got {
		parts = append(parts, fmt.Sprint(d.Object, " ", d.Part, " ", len(d.Hosts), " ", d.ExpectedBy))
	}
	if want := []string{
		"d.old existence 4 files", "d.sums column more 4 files", "d.t column hotfix 4 files", "d.t TTL 4 files",
		"d.t setting ttl_only_drop_parts 4 files", "d.recent query 3 files",
	}; !slices.Equal(parts, want) {
		t.Fatalf("got %q, want %q", parts, want)
	}
	if longer := got[3]; longer.Loses != "" {
		t.Errorf("the files' longer TTL is said to lose %s", longer.Loses)
	}
	mend(t, c, got)
	wantNone(t, compare(t, o, live))

	// A query that the server cannot format is not taken for the same.
	long := "CREATE OR REPLACE VIEW d.recent AS SELECT '" + strings.Repeat("x", 200_000) + "' AS id"
	if err := os.WriteFile(filepath.Join(dir, "2.sql"), []byte(long), 0o600); err != nil {
		t.Fatal(err)
	}
	live.Baseline = "2.sql"
	if result := compare(t, o, live); result.Exit != gate.Unchecked || !strings.Contains(result.Drift.Unchecked[0], "d.recent") {
		t.Errorf("exit code %d, %+v", result.Exit, *result.Drift)
	}
}

// BenchmarkDrift reports how many queries a host gets, which must not grow with the tables.
func BenchmarkDrift(b *testing.B) {
	c := chtest.NewCluster(b, chtest.Options{})
	c.ExecEach(b, "CREATE DATABASE d ENGINE = Memory")
	made := 0
	for _, tables := range []int{50, 5000} {
		for ; made < tables; made++ {
			c.ExecEach(b, fmt.Sprintf("CREATE TABLE d.t%d (id UInt64, at DateTime, name String) ENGINE = Null", made))
		}
		b.Run(strconv.Itoa(tables), func(b *testing.B) {
			queries := func() int { return c.Nodes[1].Int(b, "SELECT value FROM system.events WHERE event = 'Query'") }
			before := queries()
			for b.Loop() {
				wantNone(b, compare(b, nil, liveOn(c.Nodes[0])))
			}
			b.ReportMetric(float64(queries()-before-1)/float64(b.N), "queries/host")
		})
	}
}

// A table is not copied from hosts that have it wrong.
func testWrongModel(t *testing.T, c *chtest.Cluster) {
	for i, columns := range []string{"id UInt8, stray UInt8", "id UInt8", "id UInt8"} {
		c.Nodes[i].Exec(t, "CREATE TABLE d.t ("+columns+") ENGINE = Memory")
	}
	first := compare(t, nil, liveOn(c.Nodes[0])).Drift.Differences
	if len(first) != 2 || first[0].Fix != "" {
		t.Fatalf("want the missing table to wait for the stray column: %+v", first)
	}
	mend(t, c, first[1:])
	mend(t, c, compare(t, nil, liveOn(c.Nodes[0])).Drift.Differences)
	wantNone(t, compare(t, nil, liveOn(c.Nodes[0])))
}
