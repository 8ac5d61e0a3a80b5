package gate

import (
	"strings"
	"testing"

	"ddlgate/estimator"
	"ddlgate/internal/chtest"
	"ddlgate/rules"
)

// The tests of this file show a loss on the server that the statement does not name, and that the advice prevents it.

func TestRowsWithTheExpiryTimeZero(t *testing.T) {
	p := modernPlanner(t)
	for change, kept := range map[string]string{"MODIFY TTL until": "count()", "MODIFY COLUMN s String TTL until": "countIf(s != '')"} {
		for _, advised := range []bool{false, true} {
			p.exec(`CREATE OR REPLACE TABLE t (id UInt8, until DateTime, s String) ENGINE = MergeTree ORDER BY id
SETTINGS materialize_ttl_recalculate_only = 1, min_bytes_for_wide_part = 0; INSERT INTO t VALUES (1, 0, 'a'), (2, '2020-01-01', 'b')`)
			sql := "ALTER TABLE t " + change
			if r := p.plan(sql).finds("ttl-zero", rules.Error, "1 row (50%)"); advised {
				_, lasting, _ := strings.Cut(r.finding("ttl-zero").Advice[0].Text, "with the TTL ")
				sql = strings.Replace(sql, "until", lasting, 1)
				p.plan(sql).finds("ttl-zero", rules.Off)
			}
			p.exec(sql)
			want := map[bool]uint64{true: 1}[advised]
			chtest.Eventually(t, "the rows to expire after "+sql, func() bool {
				p.exec("OPTIMIZE TABLE t")
				return p.number("SELECT "+kept+" FROM t") < 2
			})
			if got := p.number("SELECT " + kept + " FROM t"); got != want {
				t.Errorf("%s keeps %d, want %d", sql, got, want)
			}
		}
	}
}

func TestVersionsThatADeleteBringsBack(t *testing.T) {
	p := modernPlanner(t)
	const purge = "ALTER TABLE t DELETE WHERE gone = 1 SETTINGS mutations_sync = 1"
	for advised, want := range map[bool]uint64{false: 1, true: 0} {
		p.exec(`CREATE OR REPLACE TABLE t (id UInt8, v UInt8, gone UInt8) ENGINE = ReplacingMergeTree(v, gone) ORDER BY id
SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1; INSERT INTO t VALUES (1, 1, 0); INSERT INTO t VALUES (1, 2, 1)`)
		sql := purge
		if advice := p.plan(purge).advice("revives-rows"); advised {
			sql = advice + purge
			p.plan(sql).finds("revives-rows", rules.Off)
		}
		if p.exec(sql); p.number("SELECT count() FROM t FINAL") != want {
			t.Errorf("%s does not leave %d rows", sql, want)
		}
	}
}

func TestNewQueryWithAColumnThatTheTargetLacks(t *testing.T) {
	p := modernPlanner(t)
	p.exec("CREATE TABLE wide (a UInt8, b UInt8) ENGINE = Null; CREATE TABLE slim (a UInt8) ENGINE = Memory; CREATE MATERIALIZED VIEW v TO slim AS SELECT a FROM wide")
	const change = "ALTER TABLE v MODIFY QUERY SELECT a, b FROM wide"
	p.plan(change).exits(Approved).finds("breaks-view", rules.Warning, "no column for b")
	if p.exec(change + "; INSERT INTO wide VALUES (1, 2)"); p.number("SELECT sum(a) FROM slim") != 1 {
		t.Error("the view no longer works")
	}
}

func TestAdviceUnderOtherTimeZones(t *testing.T) {
	p := modernPlanner(t)
	const fill = `CREATE OR REPLACE TABLE t (id UInt8, dt DateTime) ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY id;
INSERT INTO t SELECT number, toDateTime(['2026-10-15 12:00:00', '2026-10-31 20:00:00', '2026-11-01 02:00:00', '2026-11-15 12:00:00'][number + 1], 'UTC') FROM numbers(4)
SETTINGS session_timezone = 'UTC';`
	p.exec(fill + "ALTER TABLE t MODIFY COLUMN dt DateTime('America/New_York')")
	for _, where := range []string{"dt < '2026-11-01'", "toYYYYMM(dt) = 202610"} {
		if r := p.plan("ALTER TABLE t DELETE WHERE "+where).finds("prefer-drop-partition", rules.Off); r.last().Total.RowsRemoved != 3 {
			t.Errorf("%s removes 3 rows:\n%s", where, r)
		}
	}

	p.exec(fill)
	advice := p.plan("ALTER TABLE t DELETE WHERE dt < '2026-11-01 00:00:00' SETTINGS mutations_sync = 2, session_timezone = 'Asia/Tokyo'").advice("delete-mutation")
	if strings.Count(advice, "session_timezone = 'Asia/Tokyo'") != 2 || strings.Contains(advice, "mutations_sync") {
		t.Errorf("the settings of %s", advice)
	}
	p.exec(strings.ReplaceAll(advice, "{id:String}", "'202610'"))
	if p.await("SELECT countIf(id = 0) FROM t", 0); p.number("SELECT count() FROM t") != 3 {
		t.Errorf("%s deletes more than the statement", advice)
	}
}

// rowsOutOfSight has rows on another shard, in a Distributed table's files, and on a replica that has not shared them.
func rowsOutOfSight(t *testing.T, c *chtest.Cluster) {
	p := clusterPlanner(t, c)
	far := plannerOn(t, c.Nodes[2], p.database)
	p.exec("CREATE TABLE t ON CLUSTER main (org UInt8, s String) ENGINE = " + chtest.ReplicatedEngine(p.database+".t") + " ORDER BY org;" +
		"CREATE TABLE everywhere ON CLUSTER main AS t ENGINE = Distributed(main, " + p.database + ", t, org)")
	p.exec("SYSTEM STOP DISTRIBUTED SENDS everywhere; INSERT INTO everywhere VALUES (4, 'a'), (7, 'b')")
	const rename = "ALTER TABLE t ON CLUSTER main RENAME COLUMN s TO text"
	p.plan("ALTER TABLE t ON CLUSTER main DELETE WHERE org = 7").finds("unsent-inserts", rules.Warning, "would miss")
	p.plan("ALTER TABLE t ON CLUSTER main ADD COLUMN n UInt8").finds("unsent-inserts", rules.Off)
	p.plan("CREATE OR REPLACE TABLE everywhere ON CLUSTER main AS t ENGINE = Distributed(main, "+p.database+", t, org)").finds("unsent-inserts", rules.Error)
	p.exec(far.plan(rename).finds("unsent-inserts", rules.Error, "1 file", p.node.Addr()).advice("unsent-inserts"))
	p.plan(rename).finds("unsent-inserts", rules.Warning, "on its way when s goes")
	c.ExecEach(t, "SYSTEM SYNC REPLICA "+p.database+".t")

	for _, source := range []string{"t", "(SELECT org, s FROM t WHERE s != '')"} {
		values := p.plan("ALTER TABLE t ON CLUSTER main DELETE WHERE (org, s) IN " + source).advice("mutation-subquery")
		if got := p.number("SELECT sum(org) FROM (" + strings.TrimSuffix(values, ";") + ")"); got != 11 {
			t.Errorf("the values of %s add up to %d, want those of both shards", values, got)
		}
	}

	moved := p.plan("ALTER TABLE t ON CLUSTER main UPDATE org = 5 WHERE org = 4").advice("key-column-change")
	p.withFolder("1.sql", moved).withJournal().applyExits(Approved)
	if far.exec("SYSTEM SYNC REPLICA t"); far.number("SELECT count() FROM t WHERE org = 5") != 1 {
		t.Errorf("%s leaves the row on the wrong shard", moved)
	}

	for _, n := range c.Nodes[2:] {
		plannerOn(t, n, p.database).exec("SYSTEM STOP FETCHES t")
	}
	for _, n := range c.Nodes[2:] {
		plannerOn(t, n, p.database).exec("INSERT INTO t VALUES (9, '" + n.Name + "')")
	}
	p.live.Connection.SkipHosts = []string{c.Nodes[3].Addr()} // it could show what the other lacks
	chtest.Eventually(t, "the estimate to be rough", func() bool { return p.plan("TRUNCATE TABLE t ON CLUSTER main").last().Removal == estimator.Rough })
	c.ExecEach(t, "SYSTEM START FETCHES "+p.database+".t")
}
