package gate

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"ddlgate/internal/chtest"
	"ddlgate/rules"
)

const counters = "(id UInt64, c UInt32) ENGINE = %s PARTITION BY id ORDER BY id SETTINGS enable_block_number_column = 1, enable_block_offset_column = 1"

// withCounters makes a replicated table with the ids 1 and 2 in each shard, in a database of either kind.
func (p planner) withCounters(c *chtest.Cluster, name string) planner {
	table := p.database + "." + name
	if p.node.Value(p.t, "SELECT engine FROM system.databases WHERE name = '"+p.database+"'") == "Replicated" {
		p.exec("CREATE TABLE " + table + fmt.Sprintf(counters, "ReplicatedMergeTree"))
	} else {
		c.ExecEach(p.t, "CREATE TABLE "+table+fmt.Sprintf(counters, chtest.ReplicatedEngine(table)))
	}
	for _, node := range c.Nodes {
		plannerOn(p.t, node, p.database).await("SELECT count() FROM system.replicas WHERE database = currentDatabase() AND NOT is_readonly AND table = '"+name+"'", 1)
	}
	for _, shard := range c.Shards() {
		shard[0].Exec(p.t, "INSERT INTO "+table+" VALUES (1, 0), (2, 0)")
	}
	c.ExecEach(p.t, "SYSTEM SYNC REPLICA "+table)
	return p
}

func (p planner) await(sql string, want uint64) {
	p.t.Helper()
	chtest.Eventually(p.t, fmt.Sprintf("%s to give %d", sql, want), func() bool { return p.number(sql) == want })
}

// apply runs the SQL, and wants it to end well.
func (p planner) apply(sql string) planned {
	p.t.Helper()
	if sql != "" {
		p.options.Texts = []Text{{Name: "<query>", SQL: []byte(sql)}}
	}
	result, err := Apply(p.t.Context(), &p.options, &p.live, &Execution{})
	if err != nil {
		p.t.Fatalf("apply %s: %v", sql, err)
	}
	return planned{p.t, result}.exits(Approved)
}

func TestWhatEveryReplicaRuns(t *testing.T) {
	c := chtest.SharedCluster(t)
	for database, clause := range map[string]string{c.NewDatabase(t): " ON CLUSTER main", c.NewReplicatedDatabase(t): ""} {
		p := plannerOn(t, c.Nodes[0], database).withCounters(c, "t")
		update := "UPDATE t" + clause + " SET c = c + 1 WHERE id = 1"
		advice := p.plan(update).exits(Refused).finds("repeats-on-replicas", rules.Error).finding("repeats-on-replicas").Advice[0].SQL
		p.apply(advice)
		p.await("SELECT sum(c) FROM t", 1)
		p.exec(update)
		p.await("SELECT sum(c) FROM t", 3)
		p.plan("UPDATE t"+clause+" SET c = 7 WHERE id = 1").finds("repeats-on-replicas", rules.Off)
	}

	p := clusterPlanner(t, c).withCounters(c, "t")
	p.options.Allow = []string{"blocking-backfill"}
	for name, form := range map[string]string{
		"a": "CREATE TABLE %s ON CLUSTER main ENGINE = %s ORDER BY id AS SELECT id FROM %s.t",
		"v": "CREATE MATERIALIZED VIEW %s ON CLUSTER main ENGINE = %s ORDER BY id POPULATE AS SELECT id FROM %s.t",
	} {
		create := func(name string) string {
			return fmt.Sprintf(form, name, chtest.ReplicatedEngine(p.database+"."+name), p.database)
		}
		p.exec(p.plan(create(name)).exits(Refused).finds("repeats-on-replicas", rules.Error).finding("repeats-on-replicas").Advice[0].SQL)
		p.exec(create(name + "_twice"))
		p.await("SELECT count() FROM "+name+"_twice", 4)
		p.await("SELECT count() FROM "+name, 2)
	}
}

func TestMutationOfAViewWithItsOwnEngine(t *testing.T) {
	c := chtest.SharedCluster(t)
	p := clusterPlanner(t, c).withCounters(c, "t")
	p.exec("CREATE MATERIALIZED VIEW v ON CLUSTER main ENGINE = " + chtest.ReplicatedEngine(p.database+".v") + " PARTITION BY id ORDER BY id AS SELECT * FROM " + p.database + ".t")
	p.exec("INSERT INTO t VALUES (1, 1), (2, 0)")
	const update = "ALTER TABLE %s ON CLUSTER main UPDATE c = c * 10 WHERE id = 1"
	p.plan(fmt.Sprintf(update, "v")).exits(Refused).finds("repeats-on-replicas", rules.Error, "inner table")
	inner := "`.inner_id." + p.node.Value(t, "SELECT uuid FROM system.tables WHERE name = 'v' AND database = '"+p.database+"'") + "`"
	p.apply(fmt.Sprintf(update, inner))
	p.await("SELECT sum(c) FROM v", 10)
	p.exec(fmt.Sprintf(update, "v"))
	p.await("SELECT sum(c) FROM v", 1000)

	const erase = "ALTER TABLE %s ON CLUSTER main DELETE WHERE c > 0"
	p.live.ByPartition, p.options.Texts = true, []Text{{Name: "<query>", SQL: fmt.Appendf(nil, erase, "v")}}
	if _, err := Plan(t.Context(), &p.options, &p.live); err == nil || !strings.Contains(err.Error(), "inner table") {
		t.Errorf("by partition: %v", err)
	}
	p.options.Allow = []string{"delete-mutation", "mass-removal"}
	p.apply(fmt.Sprintf(erase, inner))
	p.await("SELECT count() FROM v", 1)
}

func TestMutationThatReplicasMayEachRunOtherwise(t *testing.T) {
	c := chtest.SharedCluster(t)
	p := clusterPlanner(t, c).withCounters(c, "t")
	for _, tail := range []string{
		"id IN (SELECT 9)", "id = toUInt32(now())", "id = 9", "id IN (SELECT 9) SETTINGS allow_nondeterministic_mutations = 1",
		"id = toUInt32(now()) SETTINGS mutations_execute_nondeterministic_on_initiator = 1",
	} {
		for _, head := range []string{"ALTER TABLE t UPDATE c = 1 WHERE ", "DELETE FROM t WHERE "} {
			want := rules.Off
			if _, err := p.node.Query(t.Context(), head+tail, chtest.With("database", p.database)); err != nil {
				want = rules.Error
			}
			p.plan(head+tail).finds("server-refuses", want)
		}
	}
}

func TestOneReplicaInEachShardRepeatsNothing(t *testing.T) {
	c := chtest.NewCluster(t, chtest.Options{Shards: 2, Replicas: 1})
	p := clusterPlanner(t, c).withCounters(c, "t")
	p.apply("UPDATE t ON CLUSTER main SET c = c + 1 WHERE id = 1").finds("repeats-on-replicas", rules.Off)
	p.await("SELECT sum(c) FROM t", 1)
	const create = "CREATE TABLE a ON CLUSTER main ENGINE = ReplicatedMergeTree('/%s', '{replica}') ORDER BY id AS SELECT 1 AS id"
	p.plan(fmt.Sprintf(create, "{shard}/a")).finds("repeats-on-replicas", rules.Off)
	p.plan(fmt.Sprintf(create, "all/a")).finds("repeats-on-replicas", rules.Error)
}

// The server answers 341 to what waits for a replica that is down. In the queue, that code starts a retry loop.
func TestNothingWaitsForAReplicaThatIsDown(t *testing.T) {
	c := chtest.NewCluster(t, chtest.Options{Profile: "<replication_wait_for_inactive_replica_timeout>0</replication_wait_for_inactive_replica_timeout>"})
	p := clusterPlanner(t, c).withCounters(c, "t").withCounters(c, "source").withCounters(c, "advised")
	const erase = "DELETE FROM advised ON CLUSTER main WHERE id = 1"
	p.plan(erase).finds("repeats-on-replicas", rules.Off)
	down := c.Nodes[1]
	down.Stop(t)
	p.live.Connection.SkipHosts = []string{down.Addr()}
	for _, form := range []string{
		"DELETE FROM t%s WHERE id = 1", "ALTER TABLE t%s UPDATE c = c + 1 WHERE id = 2", "ALTER TABLE t%s DELETE WHERE id = 3",
		"UPDATE t%s SET c = 5 WHERE id = 2", "ALTER TABLE t%s MODIFY COMMENT 'a'", "ALTER TABLE t%s MODIFY SETTING ttl_only_drop_parts = 1",
		"ALTER TABLE t%s ATTACH PARTITION 1 FROM source", "OPTIMIZE TABLE t%s FINAL", "ALTER TABLE t%s DROP PARTITION 1", "TRUNCATE TABLE t%s",
		"ALTER TABLE t%s CLEAR COLUMN c",
	} {
		for _, settings := range []string{"", " SETTINGS mutations_sync = 2", " SETTINGS alter_sync = 2", " SETTINGS lightweight_deletes_sync = 1"} {
			sql := fmt.Sprintf(form, "") + settings
			_, err := p.node.Query(t.Context(), sql, chtest.With("database", p.database))
			want := rules.Off
			if refusal, ok := errors.AsType[*chtest.ServerError](err); ok && refusal.Code == 341 || err == nil && strings.HasPrefix(sql, "UPDATE") {
				want = rules.Error // the latter for the reason that TestLateHost shows
			} else if err != nil {
				t.Fatal(err)
			}
			p.plan(fmt.Sprintf(form, " ON CLUSTER main")+settings).finds("repeats-on-replicas", want)
		}
	}
	// A profile's setting counts, and so does a replica that the statement reaches through replication alone.
	p.plan("SET mutations_sync = 2; ALTER TABLE advised UPDATE c = 1 WHERE id = 1").finds("repeats-on-replicas", rules.Error, "code 341")

	r := p.plan(erase).exits(Refused).finds("repeats-on-replicas", rules.Error, down.Addr(), "retry loop")
	p.apply(r.finding("repeats-on-replicas").Advice[0].SQL)
	if n := p.number("SELECT count() FROM system.mutations WHERE table = 'advised'"); n != 1 || p.number("SELECT count() FROM advised") != 1 {
		t.Errorf("the advice made %d mutations", n)
	}
}

func TestOnClusterInAReplicatedDatabase(t *testing.T) {
	c := chtest.SharedCluster(t)
	p := plannerOn(t, c.Nodes[0], c.NewReplicatedDatabase(t)).withCounters(c, "t").withCounters(c, "u")
	for _, form := range []string{
		"ALTER TABLE t%s ADD COLUMN IF NOT EXISTS z UInt8", "ALTER TABLE t%s UPDATE c = 1 WHERE id = 1", "ALTER TABLE t%s DROP PARTITION 2",
		"UPDATE t%s SET c = 1 WHERE id = 1", "DELETE FROM t%s WHERE id = 3", "OPTIMIZE TABLE t%s", "TRUNCATE TABLE u%s", "EXCHANGE TABLES t AND u%s",
		"CREATE OR REPLACE VIEW v%s AS SELECT 1", "DROP VIEW IF EXISTS v%s",
	} {
		for _, clause := range []string{"'{cluster}'", p.database} {
			sql := fmt.Sprintf(form, " ON CLUSTER "+clause)
			r := p.plan(sql)
			_, err := p.node.Query(t.Context(), sql, chtest.With("database", p.database))
			if refusal, ok := errors.AsType[*chtest.ServerError](err); ok && refusal.Code == 80 {
				p.exec(r.exits(Refused).finds("server-refuses", rules.Error, "code 80").finding("server-refuses").Advice[0].SQL)
			} else if r.finds("server-refuses", rules.Off); err != nil {
				t.Error(err)
			}
		}
	}
	p.apply("SET ignore_on_cluster_for_replicated_database = 1; ALTER TABLE t ON CLUSTER '{cluster}' ADD COLUMN y UInt8")
}

// The database carries a DELETE or a TRUNCATE to every shard, and neither a DROP PARTITION nor a FREEZE.
func TestAdviceReachesEveryShardOfAReplicatedDatabase(t *testing.T) {
	c := chtest.SharedCluster(t)
	p := plannerOn(t, c.Nodes[0], c.NewReplicatedDatabase(t)).withCounters(c, "t")
	freeze := p.plan("TRUNCATE TABLE t").advice("data-loss")
	if reports := p.node.Rows(t, freeze, chtest.With("database", p.database)); len(reports) != len(c.Nodes) {
		t.Errorf("%s ran on %d hosts", freeze, len(reports))
	}
	drop := p.plan("ALTER TABLE t DELETE IN PARTITION 2 WHERE 1").advice("prefer-drop-partition")
	p.plan(drop).finds("on-cluster", rules.Off).finds("server-refuses", rules.Off)
	p.exec(drop)
	for _, node := range c.Nodes {
		plannerOn(t, node, p.database).await("SELECT count() FROM t", 1)
	}

	c.Shards()[1][0].Exec(t, "INSERT INTO "+p.database+".t VALUES (7, 0)")
	list := p.plan("ALTER TABLE t DROP PARTITION 7").finds("data-loss", rules.Warning, "the one shard that it reaches").advice("data-loss")
	if partitions := p.node.Rows(t, list); len(partitions) != 2 {
		t.Errorf("%s gives %v", list, partitions)
	}
}

func TestWhatAReplicatedDatabaseHolds(t *testing.T) {
	c := chtest.SharedCluster(t)
	p := plannerOn(t, c.Nodes[0], c.NewReplicatedDatabase(t)).withCounters(c, "t")
	r := p.plan("ALTER TABLE t DELETE WHERE id = 1")
	if e := r.last(); !slices.Equal(shardsOf(e), []int{1, 1, 2, 2}) || e.Total.RowsRemoved != 2 {
		t.Error(r)
	}
	// The database that takes its place is this server's alone.
	r = p.plan(fmt.Sprintf("DROP DATABASE %s ON CLUSTER main; CREATE DATABASE %[1]s;", p.database) + monthly)
	if hosts := r.Report.Statements[2].Step.Facts.Hosts; len(hosts) != 1 {
		t.Errorf("the new table goes to %d hosts", len(hosts))
	}

	const retype = "ALTER TABLE t MODIFY COLUMN c UInt64"
	r = p.plan(retype).finds("column-rewrite", rules.Warning, "holds the database's log on the other shards")
	if r.Report.Statements[0].Step.Effect.HoldsQueue {
		t.Error(r)
	}
	c.ExecEach(t, "SYSTEM STOP MERGES "+p.database+".t")
	altered := make(chan error, 1)
	go func() {
		_, err := p.node.Query(t.Context(), retype, chtest.With("database", p.database))
		altered <- err
	}()
	plannerOn(t, c.Nodes[2], p.database).await("SELECT count() FROM system.mutations WHERE database = currentDatabase()", 1)
	p.exec("DROP TABLE IF EXISTS default.none ON CLUSTER main")
	p.node.Exec(t, "CREATE VIEW "+p.database+".v AS SELECT 1", chtest.With("distributed_ddl_task_timeout", "0"))
	has := func(node *chtest.Node) bool { return node.Int(t, "EXISTS "+p.database+".v") == 1 }
	chtest.Eventually(t, "the first shard to go on", func() bool { return has(c.Nodes[0]) && has(c.Nodes[1]) })
	if has(c.Nodes[2]) && has(c.Nodes[3]) {
		t.Error("the other shard went on too")
	}
	c.ExecEach(t, "SYSTEM START MERGES "+p.database+".t")
	if err := <-altered; err != nil {
		t.Error(err)
	}
}

func TestMoveOrRenameInATableThatTakesInserts(t *testing.T) {
	c := chtest.SharedCluster(t)
	p := plannerOn(t, c.Nodes[0], c.NewDatabase(t))
	for _, name := range []string{"t", "archive"} {
		p.exec("CREATE TABLE " + name + " ON CLUSTER main (id UInt8) ENGINE = " + chtest.ReplicatedEngine(p.database+"."+name) + " PARTITION BY id ORDER BY id")
	}
	p.exec("ALTER TABLE t ON CLUSTER main ADD COLUMN n UInt8; ALTER TABLE archive ON CLUSTER main ADD COLUMN n UInt8; INSERT INTO t VALUES (1, 1)")
	p.plan("ALTER TABLE t ON CLUSTER main RENAME COLUMN n TO m").finds("unsent-inserts", rules.Warning, "one that overlaps this")
	p.plan("ALTER TABLE archive ON CLUSTER main RENAME COLUMN n TO m").finds("unsent-inserts", rules.Off)
	p.plan("ALTER TABLE t ON CLUSTER main MOVE PARTITION 1 TO TABLE archive").finds("copy-and-swap", rules.Warning, "in neither table")
	p.plan("ALTER TABLE t ON CLUSTER main MOVE PARTITION 2 TO TABLE archive").finds("copy-and-swap", rules.Off)
}

func TestWhatOnlyOtherHostsShow(t *testing.T) {
	c := chtest.SharedCluster(t)
	p := plannerOn(t, c.Nodes[0], c.NewDatabase(t))
	c.Nodes[3].Exec(t, "CREATE TABLE "+p.database+".w (x UInt8) ENGINE = Memory")
	p.plan("CREATE TABLE IF NOT EXISTS w ON CLUSTER main (id UInt64) ENGINE = MergeTree ORDER BY id").finds("create-ignored", rules.Warning, "exists on "+c.Nodes[3].Addr())
	p.plan("CREATE TABLE IF NOT EXISTS w ON CLUSTER main (x UInt8) ENGINE = Memory").finds("create-ignored", rules.Off)

	p = plannerOn(t, c.Nodes[0], c.NewReplicatedDatabase(t))
	p.exec("CREATE TABLE u (id UInt64, n UInt32) ENGINE = ReplicatedSummingMergeTree ORDER BY id SETTINGS min_bytes_for_wide_part = 0; INSERT INTO u VALUES (1, 1)")
	p.plan("OPTIMIZE TABLE u FINAL").finds("on-cluster", rules.Warning, "reaches only one")
	p.plan("ALTER TABLE u MODIFY COLUMN n UInt64").finds("column-rewrite", rules.Warning, "the old one may overflow")
}
