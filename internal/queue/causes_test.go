package queue

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"ddlgate/internal/chtest"
	"ddlgate/parser"
	"ddlgate/reports"
)

func replicatedTable(t *testing.T, c *chtest.Cluster) parser.Name {
	t.Helper()
	table := parser.Name{Database: c.NewDatabase(t), Table: "parcels"}
	c.ExecEach(t, fmt.Sprintf("CREATE TABLE %s (id UInt64, n UInt8, s String) ENGINE = %s ORDER BY id", table, chtest.ReplicatedEngine(table.String())))
	return table
}

func awaitWorkers(t *testing.T, nodes ...*chtest.Node) {
	t.Helper()
	for _, n := range nodes {
		chtest.Eventually(t, "the worker of "+n.Name, func() bool {
			return n.Int(t, "SELECT count() FROM system.processes WHERE query LIKE '/* ddl_entry=%'") > 0
		})
	}
}

func TestAlterBehindSlowMutation(t *testing.T) {
	c := chtest.NewCluster(t, chtest.Options{Shards: 2})
	blockage := c.BlockQueue(t)
	table := parser.Name{Database: blockage.Database, Table: blockage.Table}
	c.Nodes[0].Exec(t, "CREATE TABLE default.later ON CLUSTER main (n UInt8) ENGINE = MySQL('h:3306', 'd', 't', 'u', 'sesame')", noWait)

	bothWays(t, c, Options{BlockedAfter: atOnce}, func(t *testing.T, r *Reader) {
		for _, v := range []Verdict{r.Survey(t.Context(), Survey{}), r.Check(t.Context(), onMain)} {
			expect(t, v, blocked(reports.CauseMutation, c.Nodes...), "(CREATE TABLE default.later) waits for "+blockage.Entry, "waits for mutation 0000000000")
			b := v.Queue.Blockers[0]
			kill := fmt.Sprintf("KILL MUTATION WHERE database = '%s' AND table = 'slow' AND mutation_id = '0000000000'", table.Database)
			if b.Entry != blockage.Entry || len(b.Cure) != 1 || b.Cure[0].SQL != kill || !slices.Equal(b.Cure[0].Hosts, addresses(c.Nodes[0], c.Nodes[2])) {
				t.Errorf("one replica of each shard should kill the mutation:\n%s", dump(v))
			}
			if strings.Contains(dump(v), "sesame") || !v.Refuses() {
				t.Errorf("a password shows, or nothing is refused:\n%s", dump(v))
			}
		}

		v := r.Survey(t.Context(), Survey{MaxMutationAge: atOnce})
		if m := v.Queue.Mutations; len(m) != 1 || len(m[0].Hosts) != 4 || !v.Overdue() || len(v.Queue.Entries) != 2 {
			t.Errorf("the lists are wrong:\n%s", dump(v))
		}

		v = r.Check(t.Context(), Request{Statements: []Statement{{}, {Table: table}, {Cluster: "main"}}})
		if want := []reports.QueueState{"not-applicable", "not-applicable", "blocked"}; !slices.Equal(v.States, want) {
			t.Errorf("the states are %v", v.States)
		}
		expect(t, r.Check(t.Context(), Request{Statements: []Statement{{Table: table}}}), "not-applicable")

		for _, own := range []Own{{Entries: []OwnEntry{{Name: blockage.Entry}}}, {Mutations: []OwnMutation{{Table: table, ID: "0000000000"}}}} {
			expect(t, r.Check(t.Context(), Request{Statements: onMain.Statements, Own: own, Recheck: true}), "busy")
		}
	})
	bothWays(t, c, Options{BlockedAfter: time.Hour}, func(t *testing.T, r *Reader) { expect(t, r.Check(t.Context(), onMain), "busy") })

	forced := open(t, c.Nodes[0], Options{BlockedAfter: atOnce, Force: "known to be wrong"}).Check(t.Context(), onMain)
	if expect(t, forced, blocked(reports.CauseMutation, c.Nodes...), "known to be wrong"); forced.Refuses() {
		t.Error("--force-queue does not get past")
	}
	expect(t, open(t, nil, direct(c, Options{BlockedAfter: atOnce})).Survey(t.Context(), Survey{}),
		blocked(reports.CauseMutation, c.Nodes...), blockage.Entry, "DELETE WHERE", "mutation_id = '0000000000'")
}

func TestAlterBehindFailingMutation(t *testing.T) {
	c := chtest.NewCluster(t, chtest.Options{})
	table, node := replicatedTable(t, c), c.Nodes[0]
	node.Exec(t, fmt.Sprintf("INSERT INTO %s VALUES (1, 1, 'x')", table))
	node.Exec(t, fmt.Sprintf("ALTER TABLE %s ON CLUSTER main DELETE WHERE toUInt8(s) = 1", table))
	r := open(t, node, Options{BlockedAfter: atOnce})
	chtest.Eventually(t, "the mutation to fail", func() bool { return strings.Contains(dump(r.Survey(t.Context(), Survey{})), "Cannot parse") })
	expect(t, r.Survey(t.Context(), Survey{}), "clear")

	// 18.16 has no statement that waits for a failing mutation, so the entry of a later release stands in.
	q := newFakeQueue(t, c)
	q.add(1, fmt.Sprintf("ALTER TABLE %s ON CLUSTER main (MODIFY COLUMN `n` UInt32)", table), addresses(c.Nodes...)...)
	q.mark(1, "active", "uuid", addresses(c.Nodes...)...)
	bothWays(t, c, Options{BlockedAfter: atOnce, Path: q.path}, func(t *testing.T, r *Reader) {
		chtest.Eventually(t, "both replicas to fail", func() bool { return len(r.Check(t.Context(), onMain).Queue.Blockers) == 1 })
		expect(t, r.Check(t.Context(), onMain), blocked(reports.CauseFailingMutation, c.Nodes...), "Cannot parse", "KILL MUTATION WHERE")
	})
}

func TestLongStatementAndItsCure(t *testing.T) {
	c := chtest.NewCluster(t, chtest.Options{Shards: 2, Replicas: 1, RemoteServers: func(c *chtest.Cluster, _ *chtest.Node) string {
		alias := strings.ReplaceAll(chtest.ClusterXML("alias", c.Nodes[:1]), "127.0.0.1", "localhost")
		return chtest.ClusterXML("main", c.Shards()...) + chtest.ClusterXML("second", c.Nodes[1:]) + alias
	}})
	// Another cluster's entry, under another name for the host.
	c.Nodes[0].Exec(t, "CREATE TABLE default.x ON CLUSTER alias ENGINE = Memory AS SELECT sleepEachRow(0.2) FROM numbers(9000) SETTINGS max_block_size = 1", noWait)
	awaitWorkers(t, c.Nodes[0])

	var cure reports.Cure
	bothWays(t, c, Options{BlockedAfter: atOnce}, func(t *testing.T, r *Reader) {
		v := r.Check(t.Context(), onMain)
		expect(t, v, blocked(reports.CauseLongStatement, c.Nodes[0]))
		cure = v.Queue.Blockers[0].Cure[0]
		expect(t, r.Survey(t.Context(), Survey{Cluster: "second"}), "clear")
	})

	r := open(t, c.Nodes[0], Options{BlockedAfter: atOnce})
	check := func(ctx context.Context) Verdict { return r.Check(ctx, onMain) }
	v, _ := Wait(t.Context(), Patience{Limit: 50 * time.Millisecond}, check)
	expect(t, v, blocked(reports.CauseLongStatement, c.Nodes[0]))
	v, err := Wait(t.Context(), Patience{Limit: time.Minute, Progress: func(Verdict) { c.Nodes[0].Exec(t, cure.SQL) }}, check)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, v, "clear") // a finished failure blocks nothing
}

func TestHostDown(t *testing.T) {
	c := chtest.NewCluster(t, chtest.Options{})
	table, down := replicatedTable(t, c), c.Nodes[1]
	alter := Request{Statements: []Statement{{Cluster: "main", Table: table}}}
	local := Request{Statements: []Statement{{Table: table}}}
	down.Stop(t)

	bothWays(t, c, Options{}, func(t *testing.T, r *Reader) {
		expect(t, r.Survey(t.Context(), Survey{}), blocked(reports.CauseHostDown, down), "--skip-host "+down.Addr(), "an inactive replica blocks statements on")
		expect(t, r.Check(t.Context(), onMain), blocked(reports.CauseHostDown, down))
		expect(t, r.Check(t.Context(), local), blocked(reports.CauseInactiveReplica, c.Nodes[0]), "SYSTEM DROP REPLICA 'node2'")
	})
	c.Nodes[0].Exec(t, "CREATE TABLE default.x ON CLUSTER main (n UInt8) ENGINE = Memory", noWait)
	chtest.Eventually(t, "the live host to finish", func() bool {
		return summary(open(t, nil, direct(c, Options{BlockedAfter: atOnce})).Survey(t.Context(), Survey{})) == blocked(reports.CauseHostDown, down)
	})
	bothWays(t, c, Options{BlockedAfter: atOnce, SkipHosts: []string{down.Addr()}}, func(t *testing.T, r *Reader) {
		expect(t, r.Check(t.Context(), alter), "clear", "on a skipped host", `"skipped_hosts": [`+"\n")
		expect(t, r.Check(t.Context(), local), "not-applicable")
	})

	c.Nodes[0].Stop(t)
	expect(t, open(t, nil, direct(c, Options{BlockedAfter: atOnce})).Survey(t.Context(), Survey{Cluster: "main"}), blocked(reports.CauseHostDown, down))
}

func TestRetiredMachineStillRegistered(t *testing.T) {
	c := chtest.NewCluster(t, chtest.Options{})
	table, node := replicatedTable(t, c), c.Nodes[0]
	node.Exec(t, fmt.Sprintf("INSERT INTO %s VALUES (1, 1, 'x')", table))
	c.Nodes[1].Stop(t)
	node.Exec(t, "CREATE TABLE default.missed ON CLUSTER main (n UInt8) ENGINE = Memory", noWait)
	c.SetRemoteServers(t, chtest.ClusterXML("main", c.Nodes[:1]))

	bothWays(t, c, Options{BlockedAfter: atOnce}, func(t *testing.T, r *Reader) {
		chtest.Eventually(t, "the host that left to block nothing", func() bool { return summary(r.Check(t.Context(), onMain)) == "clear" })
		expect(t, r.Check(t.Context(), Request{Statements: []Statement{{Cluster: "main", Table: table}}}),
			blocked(reports.CauseInactiveReplica, node), fmt.Sprintf("SYSTEM DROP REPLICA 'node2' FROM TABLE %s", table))
	})

	node.Exec(t, fmt.Sprintf("TRUNCATE TABLE %s ON CLUSTER main", table), noWait)
	awaitWorkers(t, node)
	bothWays(t, c, Options{BlockedAfter: atOnce}, func(t *testing.T, r *Reader) {
		for _, v := range []Verdict{
			r.Survey(t.Context(), Survey{}),
			r.Check(t.Context(), onMain),
			r.Check(t.Context(), Request{Statements: []Statement{{Cluster: "main", Table: table}}}),
		} {
			expect(t, v, blocked(reports.CauseInactiveReplica, node), "waits for every replica", "SYSTEM DROP REPLICA 'node2'")
		}
	})
	expect(t, open(t, nil, direct(c, Options{BlockedAfter: atOnce})).Survey(t.Context(), Survey{}),
		blocked(reports.CauseInactiveReplica, node), "SYSTEM DROP REPLICA 'node2'")
}

func TestHostThatDoesNotRecogniseItself(t *testing.T) {
	c := chtest.NewCluster(t, chtest.Options{Shards: 2, Replicas: 1})
	// Under the proxy's port the second node can be reached, but does not know that it is meant.
	proxy := chtest.NewProxy(t, c.Nodes[1].Addr())
	c.SetRemoteServers(t, strings.ReplaceAll(chtest.ClusterXML("main", c.Shards()...), fmt.Sprintf(">%d<", c.Nodes[1].Port), fmt.Sprintf(">%d<", proxy.Port)))
	bothWays(t, c, Options{}, func(t *testing.T, r *Reader) {
		expect(t, r.Check(t.Context(), onMain), "blocked host-not-taking-tasks@"+proxy.Addr(), "does not find itself")
	})
}
