package rules

import (
	"cmp"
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
