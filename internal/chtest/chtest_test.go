package chtest_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ddlgate/internal/chtest"
)

func TestMain(m *testing.M) { chtest.Main(m) }

func equal[V any](t *testing.T, what string, got, want V) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestQueries(t *testing.T) {
	for release, node := range map[string]func(chtest.T) *chtest.Node{
		"18.16":   func(t chtest.T) *chtest.Node { return chtest.Shared1816(t).Nodes[0] },
		"current": chtest.SharedModern,
	} {
		t.Run(release, func(t *testing.T) {
			n := node(t)
			if version := n.Value(t, "SELECT version()"); strings.HasPrefix(version, "18.16") != (release == "18.16") {
				t.Errorf("version is %s", version)
			}
			equal(t, "rows", n.Rows(t, `SELECT number, 'a\tb\\n''', '' FROM numbers(2)`),
				[][]string{{"0", "a\tb\\n'", ""}, {"1", "a\tb\\n'", ""}})
			db := n.NewDatabase(t)
			equal(t, "database", n.Value(t, "SELECT currentDatabase()", chtest.With("database", db)), db)
			equal(t, "unknown table", n.Refusal(t, "SELECT * FROM nowhere").Code, 60)
			equal(t, "late error", n.Refusal(t, "SELECT throwIf(number = 900000) FROM numbers(1000000)").Code, 395)
		})
	}
}

func TestClusterOptionsAndRestarts(t *testing.T) {
	c := chtest.NewCluster(t, chtest.Options{
		Profile:       "<max_threads>3</max_threads>",
		Macros:        func(*chtest.Node) map[string]string { return map[string]string{"cluster": "r"} },
		ZooKeeperRoot: "/a/b", ZooKeeperIdentity: "ops:pw", DDLPath: "/own/ddl",
		Config: func(n *chtest.Node) string { return "<macros><own>" + n.Name + "</own></macros>" },
		Users: func(*chtest.Node) string {
			return chtest.UserXML("other", "", "default") + chtest.UserXML("reader", "pw", "readonly")
		},
	})
	first, second := c.Nodes[0], c.Nodes[1]
	equal(t, "macro", second.Value(t, "SELECT substitution FROM system.macros WHERE macro = 'own'"), "node2")
	equal(t, "replaced macro and profile", first.Value(t, "SELECT getMacro('cluster') || toString(getSetting('max_threads'))"), "r3")
	equal(t, "read-only", first.Refusal(t, "CREATE DATABASE x", chtest.With("user", "reader"), chtest.With("password", "pw")).Code, 164)

	first.Exec(t, "CREATE TABLE default.t ON CLUSTER main (a UInt8) ENGINE = "+chtest.ReplicatedEngine("default.t")+" ORDER BY a")
	entries, _, err := c.ZooKeeper.Connect(t).Children("/a/b/own/ddl")
	if err != nil || len(entries) != 1 {
		t.Errorf("entries under the chroot: %v, %v", entries, err)
	}

	const active = "SELECT active_replicas FROM system.replicas"
	chtest.Eventually(t, "both replicas", func() bool { return first.Int(t, active) == 2 })
	second.Stop(t)
	equal(t, "active replicas", first.Int(t, active), 1)
	second.Start(t)
	chtest.Eventually(t, "the replica's return", func() bool { return first.Int(t, active) == 2 })

	c.SetRemoteServers(t, chtest.ClusterXML("main", c.Nodes[:1]))
	equal(t, "hosts", first.Int(t, "SELECT count() FROM system.clusters WHERE cluster = 'main'"), 1)

	c.ZooKeeper.Restart(t)
	chtest.Eventually(t, "a new session", func() bool {
		_, err := first.Query(t.Context(), "SELECT name FROM system.zookeeper WHERE path = '/own/ddl'")
		return err == nil
	})
}

func TestModernCluster(t *testing.T) {
	c := chtest.NewModern(t, chtest.Options{Shards: 2, Users: func(*chtest.Node) string {
		return chtest.UserXML("narrow", "pw", "default", "GRANT SELECT ON system.parts")
	}})
	n := c.Nodes[0]
	equal(t, "hosts", n.Int(t, "SELECT uniqExact(getMacro('replica')) FROM clusterAllReplicas(main, system.one)"), 2)
	equal(t, "mutations_sync", n.Int(t, "SELECT toUInt8(getSetting('mutations_sync'))"), 0)
	equal(t, "no grant", n.Refusal(t, "CREATE DATABASE x", chtest.With("user", "narrow"), chtest.With("password", "pw")).Code, 497)

	db := c.NewDatabase(t)
	n.Exec(t, "CREATE TABLE "+db+".t ORDER BY number AS SELECT number FROM numbers(3)")
	n.Restart(t)
	equal(t, "rows after a restart", n.Int(t, "SELECT count() FROM "+db+".t"), 3)
}

func TestBlockQueue(t *testing.T) {
	c := chtest.SharedCluster(t)
	for held, block := range map[int]func(chtest.T) chtest.Blockage{2: c.BlockQueue, 4: c.HoldQueue} {
		blockage := block(t)
		equal(t, "held nodes", len(blockage.Held), held)
		const create = "CREATE DATABASE IF NOT EXISTS late ON CLUSTER main"
		equal(t, "code", c.Nodes[0].Refusal(t, create, chtest.With("distributed_ddl_task_timeout", "1")).Code, 159)
		blockage.Release(t)
		c.Nodes[0].Exec(t, create)
	}
}

func TestReplicatedDatabaseAndFreeze(t *testing.T) {
	c := chtest.SharedCluster(t)
	db, last := c.NewReplicatedDatabase(t), c.Nodes[3]
	hosts := c.Nodes[0].Rows(t, "CREATE TABLE "+db+".t (a UInt8) ENGINE = ReplicatedMergeTree ORDER BY a")
	equal(t, "hosts", len(hosts), 4)

	last.Freeze(t)
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if _, err := last.Query(ctx, "SELECT 1"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a frozen node gave %v", err)
	}
	last.Thaw(t)
	equal(t, "table", last.Int(t, "EXISTS TABLE "+db+".t"), 1)
}
