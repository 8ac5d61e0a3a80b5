package gate

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"ddlgate/estimator"
	"ddlgate/internal/chtest"
	"ddlgate/rules"
)

// clusterPlanner plans through the first node, in a database that every node has.
func clusterPlanner(t *testing.T, c *chtest.Cluster) planner {
	return plannerOn(t, c.Nodes[0], c.NewDatabase(t))
}

// fillShards makes a table in which shard n has n thousand rows in two parts. c1 is 1 in a tenth of them.
func (p planner) fillShards(c *chtest.Cluster, name string) {
	table := p.database + "." + name
	c.ExecEach(p.t, "CREATE TABLE "+table+" (id UInt64, dt DateTime, c1 UInt8, s String) ENGINE = "+
		chtest.ReplicatedEngine(table)+" PARTITION BY toYYYYMM(dt) ORDER BY id")
	for _, shard := range c.Shards() {
		shard[0].Exec(p.t, fmt.Sprintf("INSERT INTO %s SELECT number, toDateTime('2024-01-15 00:00:00') + number %% 2 * 2678400, "+
			"intDiv(number, 2) %% 10, toString(number) FROM numbers(%d000)", table, shard[0].Shard))
	}
	c.ExecEach(p.t, "SYSTEM SYNC REPLICA "+table)
}

func shardsOf(e *estimator.Estimate) (shards []int) {
	for _, h := range e.Hosts {
		shards = append(shards, h.Shard)
	}
	return shards
}

func TestPlanRefusesTheIncident(t *testing.T) {
	c := chtest.SharedCluster(t)
	p := clusterPlanner(t, c)
	p.fillShards(c, "t1")
	entries := len(c.QueueEntries(t))

	p.plan("alter table t1 on cluster '{cluster}' modify ttl dt + interval 1 week").exits(Refused, "4 parts on 2 shards").
		finds("ttl-materialize", rules.Error, "materialize_ttl_after_modify").finds("ttl-expires-data", rules.Error, "3,000 rows")
	r := p.plan("alter table t1 on cluster '{cluster}' delete where c1 = 1").exits(Refused, "removes 300 rows (10%)").
		finds("delete-mutation", rules.Error, "PARTITION").finds("unbounded-mutation", rules.Error, "dt")

	var hosts []struct {
		Host               string
		Shard, Parts, Rows int
		Removed            int `json:"rows_removed"`
		Written            int `json:"write_bytes"`
	}
	if err := json.Unmarshal(r.estimateJSON()["hosts"], &hosts); err != nil || len(hosts) != 4 {
		t.Fatalf("%v:\n%s", err, r.render("json"))
	}
	for i, node := range c.Nodes {
		size := node.Int(t, "SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND database = '"+p.database+"'")
		h := hosts[i]
		if h.Host != node.Addr() || h.Shard != node.Shard || h.Parts != 2 || h.Rows != 1000*node.Shard || h.Removed != 100*node.Shard ||
			h.Written < size*85/100 || h.Written > size {
			t.Errorf("%s holds %d bytes, and is sized as %+v", node.Addr(), size, h)
		}
	}
	if total := r.estimateJSON(); string(total["rows"]) != "3000" || string(total["exact"]) != "true" {
		t.Error(r.render("json"))
	}
	if now := len(c.QueueEntries(t)); now != entries {
		t.Errorf("the queue went from %d entries to %d", entries, now)
	}
}

func TestOneReplicaOfEachShardIsProbed(t *testing.T) {
	c := chtest.SharedCluster(t)
	p := clusterPlanner(t, c)
	p.fillShards(c, "t")
	scans := func() (n int) {
		for _, node := range c.Nodes {
			n += int(plannerOn(t, node, p.database).scans())
		}
		return n
	}
	before := scans()
	if r := p.plan("ALTER TABLE t ON CLUSTER main DELETE WHERE c1 = 1"); r.last().Total.RowsRemoved != 300 || r.last().Hosts[1].Figures.RowsRemoved != 100 {
		t.Error(r)
	}
	if n := scans() - before; n != 2 {
		t.Errorf("%d probes ran on two shards", n)
	}
}

func TestShardsAreToldApartByKeeperPath(t *testing.T) {
	c := chtest.SharedCluster(t)
	p := clusterPlanner(t, c)
	p.fillShards(c, "sharded")
	everywhere, local := p.database+".everywhere", p.database+".local"
	c.ExecEach(t, "CREATE TABLE "+everywhere+" (id UInt64) ENGINE = ReplicatedMergeTree('/tables/"+everywhere+"', '{replica}') ORDER BY id")
	c.Nodes[0].Exec(t, "INSERT INTO "+everywhere+" SELECT number FROM numbers(100)")
	c.ExecEach(t, "SYSTEM SYNC REPLICA "+everywhere)
	c.ExecEach(t, "CREATE TABLE "+local+" ENGINE = MergeTree ORDER BY id AS SELECT number AS id FROM numbers(100)")

	for table, want := range map[string]struct {
		shards  []int
		removed uint64
	}{
		"sharded ON CLUSTER main":    {[]int{1, 1, 2, 2}, 20},
		"everywhere ON CLUSTER main": {[]int{1, 1, 1, 1}, 10},
		"local ON CLUSTER main":      {[]int{1, 2, 3, 4}, 40},
		// Without ON CLUSTER, replication alone carries the statement.
		"sharded": {[]int{1, 1}, 10}, "everywhere": {[]int{1, 1, 1, 1}, 10}, "local": {[]int{1}, 10},
	} {
		r := p.plan("ALTER TABLE " + table + " DELETE WHERE id < 10")
		if e := r.last(); !slices.Equal(shardsOf(e), want.shards) || e.Total.RowsRemoved != want.removed {
			t.Errorf("%s: want %v:\n%s", table, want, r)
		}
	}
}

func TestHostsThatDiffer(t *testing.T) {
	c := chtest.SharedCluster(t)
	p := clusterPlanner(t, c)
	odd := c.Nodes[3]
	c.ExecEach(t, "CREATE TABLE "+p.database+".t (id UInt64, s String) ENGINE = MergeTree ORDER BY id")
	plannerOn(t, odd, p.database).exec("ALTER TABLE t DROP COLUMN s; CREATE TABLE only (id UInt64) ENGINE = MergeTree ORDER BY id")

	p.plan("ALTER TABLE t ON CLUSTER main DROP COLUMN s").finds("schema-mismatch", rules.Error, "no column s on 1 of 4 hosts: "+odd.Addr())
	p.plan("INSERT INTO FUNCTION cluster(main, currentDatabase(), nope) SELECT * FROM cluster(main, currentDatabase(), t)").finds("server-refuses", rules.Error, "nope does not exist")
	p.plan("TRUNCATE TABLE t; INSERT INTO t SELECT * FROM cluster(main, currentDatabase(), nope)").finds("server-refuses", rules.Error, "nope does not exist")
	p.plan("INSERT INTO t (id) SELECT nope + _shard_num FROM cluster(main, currentDatabase(), t)").finds("server-refuses", rules.Error, "no column nope")
	p.plan("INSERT INTO t (id) SELECT _shard_num FROM cluster(main, currentDatabase(), t)").finds("server-refuses", rules.Off)
	p.plan("INSERT INTO t SELECT * FROM cluster(mian, currentDatabase(), t)").finds("schema-mismatch", rules.Error, "mian")
	p.fillShards(c, "other")
	const orphans = "ALTER TABLE t ON CLUSTER main DELETE WHERE id NOT IN (SELECT id FROM %s) SETTINGS allow_nondeterministic_mutations = 1"
	p.plan(fmt.Sprintf(orphans, "other")).finds("mutation-subquery", rules.Warning, "only one shard's rows")
	p.plan(fmt.Sprintf(orphans, p.database+".nope")).finds("server-refuses", rules.Error, "nope does not exist")
	p.plan("ALTER TABLE only ON CLUSTER main ADD COLUMN s String").finds("schema-mismatch", rules.Error, "3 of 4 hosts")
	p.plan("CREATE TABLE u AS t; ALTER TABLE u ON CLUSTER main ADD COLUMN z UInt8").finds("schema-mismatch", rules.Error, "3 of 4 hosts")
	for _, sql := range []string{
		"ALTER TABLE t ON CLUSTER main DROP COLUMN IF EXISTS s", "ALTER TABLE t DROP COLUMN s", "DROP TABLE IF EXISTS only ON CLUSTER main",
		"ALTER TABLE t ON CLUSTER main ADD COLUMN IF NOT EXISTS s String; ALTER TABLE t ON CLUSTER main DROP COLUMN s",
	} {
		p.plan(sql).finds("schema-mismatch", rules.Off)
	}
}

func TestBusyAndLostReplicas(t *testing.T) {
	c := chtest.NewCluster(t, chtest.Options{Shards: 2})
	p := clusterPlanner(t, c)
	p.fillShards(c, "t")
	p.fillShards(c, "busy")

	t.Run("copies cover every shard", func(t *testing.T) { copiesOnShards(t, c) })
	t.Run("rows out of sight", func(t *testing.T) { rowsOutOfSight(t, c) })
	t.Run("a statement would wait behind a mutation", func(t *testing.T) {
		p := plannerOn(t, p.node, p.database)
		const retype = "ALTER TABLE busy ON CLUSTER main MODIFY COLUMN c1 UInt32"
		p.plan(retype).finds("stalls-queue", rules.Off)
		// It is on the other shard alone, and fails for ever.
		plannerOn(t, c.Nodes[2], p.database).exec("ALTER TABLE busy DELETE WHERE toUInt8(concat(s, 'x')) = 1")
		chtest.Eventually(t, "the mutation to show", func() bool { return c.Nodes[2].Int(t, "SELECT count() FROM system.mutations") > 0 })
		p.plan(retype).exits(Refused).finds("stalls-queue", rules.Error, "behind mutation 0000000000", c.Nodes[2].Addr(), "--wait")
		p.plan("ALTER TABLE busy ON CLUSTER main UPDATE s = '' WHERE id = 7").finds("stalls-queue", rules.Off)
		p.plan("ALTER TABLE busy MODIFY COLUMN c1 UInt32").finds("stalls-queue", rules.Off).finds("mutation-backlog", rules.Off)
	})

	const deletion = "ALTER TABLE t ON CLUSTER main DELETE WHERE c1 = 1"
	p.options.Allow, p.live.Queue.Force = []string{"delete-mutation", "unbounded-mutation"}, "to show what the estimate does alone"
	p.plan(deletion).exits(Approved)
	c.Nodes[2].Stop(t)
	r := p.plan(deletion).exits(Unchecked, "not read: "+c.Nodes[2].Addr())
	if e := r.last(); e.Hosts[2].Figures != nil || e.Total.RowsRemoved != 300 || !slices.Equal(shardsOf(e), []int{1, 1, 2, 2}) {
		t.Errorf("the other replica stands for the shard:\n%s", r)
	}
	c.Nodes[3].Stop(t)
	r = p.plan(deletion).exits(Unchecked, "the total is not known", c.Nodes[3].Addr())
	if e := r.estimateJSON(); e["rows_removed"] != nil || string(e["exact"]) != "false" {
		t.Errorf("a lost shard counts as zero:\n%s", r.render("json"))
	}
	// A statement that stays in its shard needs no other.
	p.plan("ALTER TABLE t DELETE WHERE c1 = 1").exits(Approved, "removes 100 rows")
}

// standIn replaces a system table by one that holds what a query gives.
func standIn(t testing.TB, node *chtest.Node, table, query string) {
	node.Exec(t, "CREATE OR REPLACE TABLE default.stand_in ENGINE = Memory AS "+query)
	node.Exec(t, "DETACH TABLE system."+table)
	node.Exec(t, "CREATE TABLE system."+table+" AS default.stand_in")
	node.Exec(t, "INSERT INTO system."+table+" SELECT * FROM default.stand_in")
}

// No test server has the Shared engines, so the nodes here only describe their tables as such.
// The parts, the probes and the way from host to host stay real.
func TestSharedDatabase(t *testing.T) {
	c := chtest.NewModern(t, chtest.Options{Replicas: 2, RemoteServers: func(c *chtest.Cluster, _ *chtest.Node) string {
		return chtest.ClusterXML("default", c.Nodes)
	}})
	for _, node := range c.Nodes {
		node.Exec(t, "CREATE DATABASE shop")
		plannerOn(t, node, "shop").exec(monthly)
		node.Exec(t, "CREATE TABLE default.replicas ENGINE = Memory AS SELECT * FROM system.replicas")
		node.Exec(t, "INSERT INTO default.replicas (database, table, engine, zookeeper_path, replica_name, total_replicas, active_replicas) "+
			"VALUES ('shop', 't', 'SharedMergeTree', '/t/x', '"+node.Name+"', 2, 2)")
		standIn(t, node, "replicas", "SELECT * FROM default.replicas")
		standIn(t, node, "tables", `SELECT * REPLACE (replaceOne(create_table_query, 'MergeTree', $$SharedMergeTree('/t/{shard}', '{replica}')$$) AS create_table_query,
'SharedMergeTree' AS engine) FROM system.tables WHERE database = 'shop'`)
		standIn(t, node, "databases", "SELECT * REPLACE (if(name = 'shop', 'Shared', engine) AS engine) FROM system.databases")
	}
	r := plannerOn(t, c.Nodes[0], "shop").plan("ALTER TABLE t DELETE WHERE c1 = 1").finds("schema-mismatch", rules.Off)
	if e := r.last(); !slices.Equal(shardsOf(e), []int{1, 1}) || e.Total.RowsRemoved != 4000 {
		t.Error(r)
	}
}

func TestTTLOnADateCountsOnlyTheExpiredRows(t *testing.T) {
	p := modernPlanner(t)
	p.exec("CREATE TABLE t (d Date) ENGINE = MergeTree ORDER BY d; INSERT INTO t SELECT today() - number % 4 * 5 FROM numbers(100)")
	p.plan("ALTER TABLE t MODIFY TTL d + INTERVAL 1 WEEK").exits(Refused, "removes 50 rows (50%)")
}

func TestTheServersShowThatOnClusterIsMissing(t *testing.T) {
	c := chtest.SharedCluster(t)
	p := clusterPlanner(t, c)
	create := func(name string) string {
		return "CREATE TABLE " + p.database + "." + name + " (id UInt64) ENGINE = " + chtest.ReplicatedEngine(p.database+"."+name) + " ORDER BY id"
	}
	c.ExecEach(t, create("sharded"))
	p.exec(create("lone"))
	p.plan("ALTER TABLE sharded ADD COLUMN n UInt8").finds("on-cluster", rules.Warning, "ON CLUSTER 'main' ADD COLUMN")
	p.plan("ALTER TABLE sharded ON CLUSTER main ADD COLUMN n UInt8; ALTER TABLE lone ADD COLUMN n UInt8").finds("on-cluster", rules.Off)
}
