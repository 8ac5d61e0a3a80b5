package gate

import (
	"fmt"
	"testing"

	"ddlgate/estimator"
	"ddlgate/internal/chtest"
	"ddlgate/rules"
)

// Each case is of a kind that TestGeneratedOnCluster shows to lose or double rows.
func TestStatementsMeetEachRowOnce(t *testing.T) {
	c := chtest.SharedCluster(t)
	p := clusterPlanner(t, c)
	engine := func(path string) string {
		return " ENGINE = ReplicatedMergeTree('/" + p.database + "/" + path + "', '{replica}') PARTITION BY id % 2 ORDER BY id"
	}
	for _, node := range c.Nodes {
		plannerOn(t, node, p.database).exec("CREATE TABLE t (id UInt64)" + engine("t/{shard}") + "; CREATE TABLE one AS t" + engine("one") +
			"; CREATE TABLE own AS t ENGINE = MergeTree PARTITION BY id % 2 ORDER BY id")
	}
	p.plan("ALTER TABLE own DELETE WHERE id = 1").finds("on-cluster", rules.Warning, "other hosts have")
	p.plan("EXCHANGE TABLES one AND t").finds("on-cluster", rules.Warning, "ON CLUSTER 'main'")
	p.plan("OPTIMIZE TABLE t DEDUPLICATE").finds("on-cluster", rules.Warning, "--each-host main")
	p.plan("ALTER TABLE t ON CLUSTER main DROP PART '0_0_0_0'").finds("on-cluster", rules.Warning, "other rows on each")
	p.plan("ALTER TABLE t ON CLUSTER main ATTACH PARTITION 1 FROM one").finds("sharded-copy", rules.Error, "more than once")
	p.plan("CREATE TABLE two ON CLUSTER main AS t"+engine("two")+"; ALTER TABLE one ON CLUSTER main MOVE PARTITION 1 TO TABLE two").
		finds("sharded-copy", rules.Error, "more than once", "ALTER TABLE one MOVE")
	p.plan("ALTER TABLE one ON CLUSTER main ADD COLUMN n UInt8").finds("repeats-on-replicas", rules.Warning, "may fail")
	p.plan("ALTER TABLE one DELETE WHERE id = 1; OPTIMIZE TABLE t; ALTER TABLE t DROP PART '0_0_0_0'; ALTER TABLE one ON CLUSTER main ATTACH PARTITION 1 FROM t").
		finds("on-cluster", rules.Off).finds("sharded-copy", rules.Off)
	byHost := p
	byHost.live.EachHost = "main"
	byHost.plan("CREATE TABLE next CLONE AS t"+engine("next/{shard}")).finds("sharded-copy", rules.Error, "more than once")

	r := plannerOn(t, c.Nodes[0], c.NewReplicatedDatabase(t))
	r.plan("CREATE TABLE t (id UInt64) ENGINE = ReplicatedMergeTree PARTITION BY id ORDER BY id; ALTER TABLE t DROP PARTITION 1").finds("on-cluster", rules.Warning, "other shards have")

	// Each replica of the first shard lacks the other's row.
	for _, node := range c.Nodes[:2] {
		node.Exec(t, "SYSTEM STOP FETCHES "+p.database+".t")
		t.Cleanup(func() { node.Exec(t, "SYSTEM START FETCHES "+p.database+".t") })
	}
	p.exec("INSERT INTO t VALUES (1)")
	plannerOn(t, c.Nodes[1], p.database).exec("INSERT INTO t VALUES (3), (5)")
	if e := p.plan("ALTER TABLE t ON CLUSTER main DROP PARTITION 1").last(); e.Total.RowsRemoved != 3 || e.Removal != estimator.Bound {
		t.Errorf("the shard loses 3 rows, but the estimate has %+v, with precision %d", *e.Total, e.Removal)
	}
	if e := p.plan("INSERT INTO own SELECT * FROM t").last(); e.Total.Rows != 3 {
		t.Errorf("the copy has 3 rows, but the estimate has %+v", *e.Total)
	}
}

func TestCopyToAnotherShardingKey(t *testing.T) {
	c := chtest.SharedCluster(t)
	p := clusterPlanner(t, c)
	for _, name := range []string{"t", "next"} {
		p.exec("CREATE TABLE " + name + " ON CLUSTER main (id UInt64, site UInt64) ENGINE = ReplicatedMergeTree('/" + p.database + "/" + name + "/{shard}', '{replica}') ORDER BY id")
	}
	over := func(name, table, key string) {
		p.exec("CREATE TABLE " + name + " AS t ENGINE = Distributed(main, " + p.database + ", " + table + ", " + key + ")")
	}
	over("t_all", "t", "id")
	over("by_id", "next", "id")
	over("by_site", "next", "site")
	p.exec("INSERT INTO t_all SETTINGS distributed_foreground_insert = 1 SELECT number, 2 FROM numbers(10)")
	p.plan("INSERT INTO by_id SELECT * FROM t_all").finds("sharded-copy", rules.Off)
	r := p.plan("INSERT INTO by_site SETTINGS distributed_foreground_insert = 1 SELECT * FROM t_all").finds("sharded-copy", rules.Warning, "not placed by site")
	p.exec("SYSTEM SYNC REPLICA ON CLUSTER main " + p.database + ".t; " + r.finding("sharded-copy").Advice[0].SQL + "SYSTEM SYNC REPLICA ON CLUSTER main " + p.database + ".next")
	if here := p.number("SELECT count() FROM next"); here != 10 {
		t.Errorf("the first shard has %d of its site's 10 rows", here)
	}
}

func TestViewOnOneHost(t *testing.T) {
	c := chtest.SharedCluster(t)
	p := clusterPlanner(t, c)
	p.exec("CREATE TABLE t ON CLUSTER main (id UInt64) ENGINE = Null; CREATE TABLE kept ON CLUSTER main (id UInt64) ENGINE = Memory;" +
		"CREATE TABLE kept_all ON CLUSTER main AS kept ENGINE = Distributed(main, " + p.database + ", kept); CREATE TABLE lone AS t")
	p.plan("ALTER TABLE kept_all COMMENT COLUMN id 'x'").finds("on-cluster", rules.Warning, "other hosts have")
	p.plan("CREATE MATERIALIZED VIEW mv TO kept AS SELECT id FROM lone").finds("on-cluster", rules.Off)
	p.exec(p.plan("CREATE MATERIALIZED VIEW mv TO kept AS SELECT id FROM t").finds("on-cluster", rules.Warning, "misses the inserts").advice("on-cluster"))
	c.ExecEach(t, "INSERT INTO "+p.database+".t VALUES (1)")
	if got := p.number("SELECT count() FROM clusterAllReplicas(main, " + p.database + ".kept)"); int(got) != len(c.Nodes) {
		t.Errorf("the view has passed on %d of %d rows", got, len(c.Nodes))
	}
	p.plan("DROP VIEW mv").finds("on-cluster", rules.Warning, "other hosts have")
}

func TestNewRowsInALocalTable(t *testing.T) {
	p := clusterPlanner(t, chtest.SharedCluster(t))
	p.exec("CREATE TABLE t ON CLUSTER main (id UInt64) ENGINE = ReplicatedReplacingMergeTree('/" + p.database + "/t/{shard}', '{replica}') ORDER BY id")
	p.plan("INSERT INTO t VALUES (1)").finds("sharded-copy", rules.Warning, "only the connected one")
	p.exec("CREATE TABLE t_all AS t ENGINE = Distributed(main, " + p.database + ", t, id); INSERT INTO t_all SETTINGS distributed_foreground_insert = 1 SELECT 1")
	p.plan("INSERT INTO t_all VALUES (1)").finds("sharded-copy", rules.Off)
	p.plan("INSERT INTO t VALUES (1)").finds("sharded-copy", rules.Warning, "never merge")
	if p.exec("INSERT INTO t SELECT 1; SYSTEM SYNC REPLICA ON CLUSTER main " + p.database + ".t"); p.number("SELECT count() FROM t_all FINAL") != 2 {
		t.Error("the two versions have merged")
	}
}

func TestCopyFromAViewThatKeepsItsRows(t *testing.T) {
	p := clusterPlanner(t, chtest.SharedCluster(t))
	p.exec("CREATE TABLE t ON CLUSTER main (id UInt64) ENGINE = Null; CREATE TABLE next ON CLUSTER main (id UInt64) ENGINE = ReplicatedMergeTree ORDER BY id;" +
		"CREATE MATERIALIZED VIEW mv ON CLUSTER main ENGINE = ReplicatedMergeTree ORDER BY id AS SELECT id FROM t; INSERT INTO t VALUES (1)")
	p.plan("INSERT INTO next SELECT * FROM mv").finds("sharded-copy", rules.Error, "other shards have")
	const requery = "ALTER TABLE mv MODIFY QUERY SELECT id AS other FROM t"
	p.plan(requery).finds("server-refuses", rules.Error, "code 16")
	if got := p.node.Refusal(t, requery, chtest.With("database", p.database)); got.Code != 16 {
		t.Errorf("the server says %s", got.Message)
	}
}

func TestShardingKeys(t *testing.T) {
	p := clusterPlanner(t, chtest.SharedCluster(t))
	p.exec("CREATE TABLE t ON CLUSTER main (id UInt64, org UInt32) ENGINE = ReplicatedReplacingMergeTree('/" + p.database + "/t/{shard}', '{replica}') ORDER BY id")
	p.exec("CREATE TABLE keyless AS t ENGINE = Distributed(main, " + p.database + ", t)")
	const fill = "INSERT INTO keyless SELECT id + 1, org FROM t"
	p.exec("INSERT INTO t VALUES (1, 1)")
	p.plan(fill).finds("server-refuses", rules.Warning, "code 55")
	if got := p.node.Refusal(t, fill, chtest.With("database", p.database)); got.Code != 55 {
		t.Errorf("the server says %s", got.Message)
	}
	for _, hash := range []string{"cityHash64", "sipHash64", "xxHash64"} {
		p.exec("CREATE OR REPLACE TABLE d AS t ENGINE = Distributed(main, " + p.database + ", t, " + hash + "(org))")
		for _, next := range []string{"UInt64", "Int64", "UInt128"} {
			moves := p.number(fmt.Sprintf("SELECT countIf(%[1]s(toUInt32(number)) != %[1]s(to%s(number))) FROM numbers(9)", hash, next)) > 0
			if found := p.plan("ALTER TABLE t ON CLUSTER main MODIFY COLUMN org "+next).finding("revives-rows") != nil; found != moves {
				t.Errorf("%s of %s: a finding is %t, and another shard %t", hash, next, found, moves)
			}
		}
	}
}

func TestViewsInOtherDatabases(t *testing.T) {
	p := modernPlanner(t)
	other := plannerOn(t, p.node, p.node.NewDatabase(t))
	p.exec("CREATE TABLE t (id UInt64, at Date, s String) ENGINE = MergeTree ORDER BY id; CREATE TABLE totals (at Date, n UInt64) ENGINE = SummingMergeTree ORDER BY at")
	const totals = "SELECT at, count() AS n FROM %s.t %s GROUP BY at"
	other.exec("CREATE VIEW v AS SELECT s FROM " + p.database + ".t; CREATE MATERIALIZED VIEW mv TO " + p.database + ".totals AS " + fmt.Sprintf(totals, p.database, ""))
	p.exec("INSERT INTO t VALUES (1, '2020-01-01', '')")
	p.plan("ALTER TABLE t DROP COLUMN s").finds("breaks-view", rules.Error, other.database+".v")
	backfill := "INSERT INTO totals " + fmt.Sprintf(totals, p.database, "WHERE at < '2021-01-01'")
	p.plan(backfill).finds("duplicate-backfill", rules.Warning, "has no time bound")
	other.exec("ALTER TABLE mv MODIFY QUERY " + fmt.Sprintf(totals, p.database, "WHERE at >= '2021-01-01'"))
	p.plan(backfill).finds("duplicate-backfill", rules.Off)
}
