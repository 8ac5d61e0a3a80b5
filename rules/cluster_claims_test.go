package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"ddlgate/internal/chtest"
)

// These tests show on a real cluster what the rules say of replicated tables and the DDL queue.

// shop is the examples' replicated table, with rows, in a database of its own.
type shop struct {
	sandbox
	cluster  *chtest.Cluster
	database string
}

func newShop(t *testing.T) shop {
	c := chtest.SharedCluster(t)
	s := shop{sandbox{t: t, node: c.Nodes[0]}, c, c.NewDatabase(t)}
	s.run(s.own(clusteredTable + "INSERT INTO shop.events SELECT number, now(), 'new' FROM numbers(10)"))
	c.ExecEach(t, s.own("SYSTEM SYNC REPLICA shop.events"))
	return s
}

func (s shop) own(sql string) string { return strings.ReplaceAll(sql, "shop", s.database) }

func (s shop) refuses(node *chtest.Node, sql string, code int) {
	s.t.Helper()
	if got := node.Refusal(s.t, s.own(sql)); got.Code != code {
		s.t.Errorf("%s: got %s, want code %d", sql, got.Message, code)
	}
}

func TestSharedKeeperPathIsRefused(t *testing.T) {
	s := newShop(t)
	s.refuses(s.node, strings.Replace(clusteredTable, ".events", ".copy", 1), 253)

	// AS copies the path with {table} filled in already.
	const given = "CREATE TABLE shop.a (id UInt64) ENGINE = ReplicatedMergeTree('/tables/{shard}/{database}/{table}', '{replica}') ORDER BY id;"
	const copied = "CREATE TABLE shop.b AS shop.a"
	s.run(s.own(given))
	if s.refuses(s.node, copied, 253); !fires("shared-keeper-path", given, copied) {
		t.Error("shared-keeper-path is quiet")
	}
}

func TestCloneOnClusterCopiesNothing(t *testing.T) {
	s := newShop(t)
	s.run(s.own(emptyClone.Bad))
	if got := s.value(s.own("SELECT count() FROM clusterAllReplicas(main, shop.backup)")); got != "0" {
		t.Errorf("the clones have %s rows", got)
	}
	s.run(s.own("DROP TABLE shop.backup ON CLUSTER main SYNC;" + advised(t, "empty-clone", clusteredTable, emptyClone.Bad)))
	s.await("the rows on both replicas", s.own("SELECT count() FROM clusterAllReplicas(main, shop.backup)"), "20")
}

func TestDroppedTableKeepsItsKeeperPath(t *testing.T) {
	s := newShop(t)
	s.run(s.own("DROP TABLE shop.events ON CLUSTER main SETTINGS database_atomic_wait_for_drop_and_detach_synchronously = 0"))
	s.refuses(s.node, clusteredTable, 253)
	if got := s.value("SELECT `default` FROM system.server_settings WHERE name = 'database_atomic_delay_before_drop_table_sec'"); got != "480" {
		t.Errorf("the path is kept for %s seconds", got)
	}
}

func TestLaggingReplicaRefusesTheSecondAlter(t *testing.T) {
	s := newShop(t)
	lagging := s.cluster.Nodes[1]
	lagging.Exec(t, s.own("SYSTEM STOP REPLICATION QUEUES shop.events"))
	defer lagging.Exec(t, s.own("SYSTEM START REPLICATION QUEUES shop.events"))
	s.run(s.own("ALTER TABLE shop.events ADD COLUMN city String"))
	s.refuses(lagging, "ALTER TABLE shop.events ADD COLUMN zip String", 517)
}

func TestReplicatedTableRefusesAnUnrepeatableMutation(t *testing.T) {
	s := newShop(t)
	for _, where := range []string{"id = rand()", "id IN (SELECT id FROM shop.events)"} {
		sql := "ALTER TABLE shop.events UPDATE status = '' WHERE " + where
		if s.refuses(s.node, sql, 36); !fires("mutation-subquery", clusteredTable, sql) {
			t.Errorf("mutation-subquery is quiet on %s", sql)
		}
	}
}

func TestWhatHoldsTheWorker(t *testing.T) {
	const update, erase = "ALTER TABLE shop.events ON CLUSTER main UPDATE status = '' WHERE id = 7", "DELETE FROM shop.events ON CLUSTER main WHERE id = 7"
	for sql, rule := range map[string]string{
		update: "", update + " SETTINGS mutations_sync = 1": "holds-queue",
		erase: "holds-queue", erase + " SETTINGS lightweight_deletes_sync = 0": "",
		"ALTER TABLE shop.events ON CLUSTER main MODIFY TTL dt + INTERVAL 1 YEAR": "ttl-materialize",
	} {
		s := newShop(t)
		s.cluster.ExecEach(t, s.own("SYSTEM STOP MERGES shop.events"))
		s.node.Exec(t, s.own(sql), chtest.With("distributed_ddl_task_timeout", "0"))
		s.await("the mutation", s.own("SELECT count() FROM system.mutations WHERE database = 'shop'"), "1")
		const next = "DROP TABLE IF EXISTS shop.none ON CLUSTER main"
		if rule == "" {
			s.run(s.own(next))
		} else {
			s.refuses(s.node, next+" SETTINGS distributed_ddl_task_timeout = 1", 159)
		}
		s.cluster.ExecEach(t, s.own("SYSTEM START MERGES shop.events"))
		if s.run(s.own(next)); fires(cmp.Or(rule, "holds-queue"), clusteredTable, sql) != (rule != "") {
			t.Errorf("%s: want %q to fire", sql, rule)
		}
	}
}

// TestForwardedInserts sends the same rows to each view, straight and through a Distributed table. Exactly those are reported that then differ.
func TestForwardedInserts(t *testing.T) {
	c := chtest.SharedCluster(t)
	remote := c.Shards()[1]
	for _, query := range []string{
		"site, count() AS n FROM shop.e GROUP BY 1", "site, count() AS n FROM shop.e GROUP BY site", "site, count() AS n FROM shop.e GROUP BY ALL",
		"site, count() AS n FROM shop.e GROUP BY site ORDER BY 1", "site, id AS n FROM shop.e ORDER BY 2 DESC LIMIT 1", "site, id AS n FROM shop.e ORDER BY n DESC LIMIT 1",
		"site, id AS n FROM shop.e LIMIT 1 BY 1", "site, id AS n FROM shop.e LIMIT 1 BY site LIMIT 2, 9", "* FROM (SELECT site, count() AS n FROM shop.e GROUP BY 1)",
		"site, count() AS n FROM shop.e GROUP BY site, intDiv(id, 2)",
	} {
		s := shop{sandbox{t: t, node: c.Nodes[0]}, c, c.NewDatabase(t)}
		script := s.own(`CREATE TABLE shop.e (id UInt64, site String) ENGINE = Null; CREATE TABLE shop.d AS shop.e ENGINE = Distributed(main, shop, e, toUInt8(1));
			CREATE TABLE shop.t (site String, n UInt64) ENGINE = Memory; CREATE MATERIALIZED VIEW shop.v TO shop.t AS SELECT ` + query)
		for sql := range strings.SplitSeq(script, ";") {
			c.ExecEach(t, sql)
		}
		const rows, stored = " SETTINGS distributed_foreground_insert = 1 SELECT number, toString(number % 3) FROM numbers(9)", "SELECT toString(arraySort(groupArray((site, n)))) FROM "
		s.run(s.own("INSERT INTO shop.e" + rows))
		accepted := s.accepts(s.own("INSERT INTO shop.d" + rows))
		straight := s.value(s.own(stored + "shop.t"))
		same := accepted && slices.ContainsFunc(remote, func(n *chtest.Node) bool { return n.Value(t, s.own(stored+"shop.t")) == straight })
		if same == fires("breaks-view", script) {
			t.Errorf("%s: the rows are the same: %v, and the rule says otherwise", query, same)
		}
	}
}

// TestAlterOnOnePath repeats an ALTER, as the second shard would. Those that fail are reported, and then need no ON CLUSTER.
func TestAlterOnOnePath(t *testing.T) {
	s := newShop(t)
	table := s.own("CREATE TABLE shop.t ON CLUSTER main (id UInt64, d Date) ENGINE = ReplicatedMergeTree('/shop/t', '{shard}{replica}') ORDER BY id")
	s.run(table)
	for _, command := range []string{
		"ADD COLUMN a UInt8", "RENAME COLUMN a TO b", "MODIFY COLUMN b DEFAULT 1", "DROP COLUMN b", "ADD INDEX i d TYPE minmax", "DROP INDEX i", "DROP INDEX IF EXISTS i",
		"ADD PROJECTION p (SELECT d ORDER BY d)", "DROP PROJECTION p", "ADD CONSTRAINT c CHECK id > 0", "DROP CONSTRAINT c", "MODIFY TTL d + 1", "REMOVE TTL",
	} {
		sql := s.own("ALTER TABLE shop.t " + command + " SETTINGS alter_sync = 2")
		s.run(sql)
		if again := s.accepts(sql); again != fires("on-cluster", table, sql) {
			t.Errorf("%s: a second run works: %v, and on-cluster says otherwise", command, again)
		}
	}
}

// TestTotalsOnEachShard fills each kind of column with each total. Exactly those are reported that then differ from the query's own result.
func TestTotalsOnEachShard(t *testing.T) {
	c := chtest.SharedCluster(t)
	s := shop{sandbox{t: t, node: c.Nodes[0]}, c, c.NewDatabase(t)}
	given := s.own(`CREATE TABLE shop.e ON CLUSTER main (p UInt8, u UInt32) ENGINE = ReplicatedMergeTree ORDER BY p;
		CREATE TABLE shop.e_all ON CLUSTER main AS shop.e ENGINE = Distributed(main, shop, e, rand());`)
	s.run(given)
	for _, shard := range c.Shards() {
		shard[0].Exec(t, s.own(fmt.Sprintf("INSERT INTO shop.e SELECT 1, number + 10 * %d FROM numbers(%[1]d5)", shard[0].Shard)))
	}
	c.ExecEach(t, s.own("SYSTEM SYNC REPLICA shop.e"))
	for i, column := range []struct{ engine, kind, read string }{
		{"Summing", "UInt64", "sum"}, {"Aggregating", "SimpleAggregateFunction(max, UInt64)", "max"}, {"Aggregating", "SimpleAggregateFunction(sum, UInt64)", "sum"},
	} {
		target := s.own(fmt.Sprintf(`CREATE TABLE shop.t%d ON CLUSTER main (p UInt8, n %s) ENGINE = %sMergeTree ORDER BY p;
			CREATE TABLE shop.d%[1]d ON CLUSTER main AS shop.t%[1]d ENGINE = Distributed(main, shop, t%[1]d, rand());`, i, column.kind, column.engine))
		s.run(target)
		for _, total := range []string{"count()", "sum(u) * 2", "uniqExact(u)", "count(DISTINCT u)", "min(u)", "max(u)", "toUInt64(avg(u))"} {
			query := s.own("SELECT p, " + total + " AS n FROM shop.e_all GROUP BY p")
			sql := s.own(fmt.Sprintf("INSERT INTO shop.d%d ", i)) + query
			c.ExecEach(t, s.own(fmt.Sprint("TRUNCATE TABLE shop.t", i)))
			s.run(sql)
			stored := s.value(s.own(fmt.Sprintf("SELECT %s(n) FROM clusterAllReplicas(main, shop.t%d)", column.read, i)))
			if whole := s.value("SELECT n FROM (" + query + ")"); (stored == whole) == fires("sharded-copy", given+target, sql) {
				t.Errorf("%s gives %s, and a %s of a %sMergeTree %s; the rule says otherwise", total, whole, column.kind, column.engine, stored)
			}
		}
	}
}
