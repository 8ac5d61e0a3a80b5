package queue

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"ddlgate/internal/chtest"
	"ddlgate/internal/cluster"
	"ddlgate/parser"
	"ddlgate/reports"
)

func TestAlterBehindSlowMutation(t *testing.T) {
	c := chtest.SharedCluster(t)
	blockage := c.BlockQueue(t)
	defer blockage.Release(t)
	table := parser.Name{Database: blockage.Database, Table: blockage.Table}
	c.Nodes[0].Exec(t, "CREATE TABLE "+table.Database+".later ON CLUSTER main (n UInt8) ENGINE = MySQL('127.0.0.1:1', 'd', 't', 'u', 'sesame')", noWait)
	held := blocked(reports.CauseMutation, c.Nodes...)

	bothWays(t, c, Options{BlockedAfter: atOnce}, func(t *testing.T, r *Reader) {
		for _, v := range []Verdict{await(t, r, held), r.Check(t.Context(), onMain)} {
			expect(t, v, held, ".later) waits for "+blockage.Entry, "waits for mutation 0000000000")
			b := v.Queue.Blockers[0]
			if b.Entry != blockage.Entry || len(b.Cure) != 2 || !slices.Equal(b.Cure[1].Hosts, addresses(blockage.Held...)) {
				t.Errorf("the executor of each shard should kill the mutation:\n%s", dump(v))
			}
			if strings.Contains(dump(v), "sesame") || !v.Refuses() {
				t.Errorf("a password shows, or nothing is refused:\n%s", dump(v))
			}
		}

		v := r.Survey(t.Context(), Survey{MaxMutationAge: atOnce})
		if m := v.Queue.Mutations; len(m) != 2 || len(m[0].Hosts) != 4 || !v.Overdue() || len(v.Queue.Entries) != 2 {
			t.Errorf("the lists are wrong:\n%s", dump(v))
		}

		v = r.Check(t.Context(), Request{Statements: []Statement{{}, {Table: table}, {Cluster: "main"}}})
		if want := []reports.QueueState{"not-applicable", "not-applicable", "blocked"}; !slices.Equal(v.States, want) {
			t.Errorf("the states are %v", v.States)
		}
		for _, own := range []Own{{Entries: []OwnEntry{{Name: blockage.Entry}}}, {Mutations: []OwnMutation{{Table: table, ID: "0000000000"}}}} {
			expect(t, r.Check(t.Context(), Request{Statements: onMain.Statements, Own: own, Recheck: true}), "busy")
		}
	})
	expect(t, open(t, c.Nodes[0], Options{BlockedAfter: time.Hour}).Check(t.Context(), onMain), "busy")

	forced := open(t, c.Nodes[0], Options{BlockedAfter: atOnce, Force: "known to be wrong"}).Check(t.Context(), onMain)
	if expect(t, forced, held, "known to be wrong"); forced.Refuses() {
		t.Error("--force-queue does not get past")
	}
}

func TestKeeperAloneKnowsReplicasUnderOtherNames(t *testing.T) {
	t.Parallel()
	c := chtest.NewCluster(t, chtest.Options{RemoteServers: func(c *chtest.Cluster, _ *chtest.Node) string {
		return strings.ReplaceAll(chtest.ClusterXML("main", c.Shards()...), "127.0.0.1", "localhost")
	}})
	c.BlockQueue(t)
	await(t, open(t, nil, direct(c, Options{BlockedAfter: atOnce})),
		strings.ReplaceAll(blocked(reports.CauseMutation, c.Nodes...), "127.0.0.1", "localhost"), "DELETE WHERE", "mutation_id = '0000000000'")
}

func TestAnotherClustersEntryHoldsASharedHost(t *testing.T) {
	t.Parallel()
	c := chtest.NewCluster(t, chtest.Options{Shards: 2, Replicas: 1, RemoteServers: func(c *chtest.Cluster, _ *chtest.Node) string {
		alias := strings.ReplaceAll(chtest.ClusterXML("alias", c.Nodes[:1]), "127.0.0.1", "localhost")
		return chtest.ClusterXML("main", c.Shards()...) + chtest.ClusterXML("second", c.Nodes[1:]) + alias
	}})
	c.Nodes[0].Exec(t, "CREATE TABLE default.x ON CLUSTER alias ENGINE = Memory AS SELECT sleepEachRow(0.2) FROM numbers(9000) SETTINGS max_block_size = 1", noWait)
	r := open(t, c.Nodes[0], Options{BlockedAfter: atOnce})
	await(t, r, blocked(reports.CauseLongStatement, c.Nodes[0]))
	expect(t, r.Survey(t.Context(), Survey{Cluster: "second"}), "clear")

	check := func(ctx context.Context) Verdict { return r.Check(ctx, onMain) }
	blockage, _ := Wait(t.Context(), Patience{Limit: 50 * time.Millisecond}, check)
	expect(t, blockage, blocked(reports.CauseLongStatement, c.Nodes[0]))
	v, err := Wait(t.Context(), Patience{Limit: time.Minute, Progress: func(Verdict) { runCure(t, c, blockage, "KILL QUERY") }}, check)
	if expect(t, v, "clear"); err != nil {
		t.Error(err)
	}
}

func TestHostDown(t *testing.T) {
	t.Parallel()
	in := newIncident(t, chtest.NewCluster(t, chtest.Options{SessionTimeout: time.Minute}))
	c, down := in.c, in.c.Nodes[1]
	alter := Request{Statements: []Statement{{Cluster: "main", Table: in.table}}}
	local := Request{Statements: []Statement{{Table: in.table}}}
	database := Request{Statements: []Statement{{Table: parser.Name{Database: c.NewReplicatedDatabase(t)}}}}
	keeperAlone := open(t, nil, direct(c, Options{BlockedAfter: atOnce}))
	in.cured("count()", "100")
	expect(t, keeperAlone.Survey(t.Context(), Survey{}), "clear", "only Keeper was read")

	// Keeper still counts a frozen or a killed host as live.
	for _, fault := range []func(){func() { down.Freeze(t) }, down.Kill} {
		fault()
		for _, request := range []Request{onMain, database} {
			expect(t, open(t, c.Nodes[0], Options{}).Check(t.Context(), request), blocked(reports.CauseHostDown, down))
		}
	}

	down.Stop(t)
	bothWays(t, c, Options{}, func(t *testing.T, r *Reader) {
		expect(t, r.Survey(t.Context(), Survey{}), blocked(reports.CauseHostDown, down), "--skip-host "+down.Addr(), "an inactive replica blocks statements on")
		expect(t, r.Check(t.Context(), local), blocked(reports.CauseInactiveReplica, c.Nodes[0]), "SYSTEM DROP REPLICA 'node2'")
	})
	expect(t, keeperAlone.Survey(t.Context(), Survey{}), blocked(reports.CauseHostDown, down), "has no Keeper session")
	bothWays(t, c, Options{BlockedAfter: atOnce, SkipHosts: []string{down.Addr()}}, func(t *testing.T, r *Reader) {
		expect(t, r.Check(t.Context(), alter), "clear", "that is not awaited", `"skipped_hosts": [`+"\n")
		expect(t, r.Check(t.Context(), local), "not-applicable")
	})

	runCure(t, c, in.r.Check(t.Context(), database), "SYSTEM DROP DATABASE REPLICA")
	expect(t, in.r.Check(t.Context(), database), "clear")
}

func TestRetiredMachineStillRegistered(t *testing.T) {
	t.Parallel()
	in := newIncident(t, chtest.NewCluster(t, chtest.Options{}))
	c, node := in.c, in.c.Nodes[0]
	c.Nodes[1].Stop(t)
	in.submit("CREATE TABLE default.missed ON CLUSTER main (n UInt8) ENGINE = Memory")
	c.SetRemoteServers(t, chtest.ClusterXML("main", c.Nodes[:1]))

	alter := Request{Statements: []Statement{{Cluster: "main", Table: in.table}}}
	await(t, in.r, "clear", "an inactive replica blocks statements on")
	chtest.Eventually(t, "the table to start", func() bool { return node.Int(t, "SELECT sum(is_readonly) FROM system.replicas") == 0 })
	expect(t, in.r.Check(t.Context(), alter), blocked(reports.CauseInactiveReplica, node), in.sql("SYSTEM DROP REPLICA 'node2' FROM TABLE %s"))

	in.submit("TRUNCATE TABLE %s ON CLUSTER main", chtest.With("alter_sync", "2"))
	v := await(t, in.r, blocked(reports.CauseInactiveReplica, node), "waits for every replica")
	expect(t, in.r.Check(t.Context(), alter), blocked(reports.CauseInactiveReplica, node))
	expect(t, open(t, nil, direct(c, Options{BlockedAfter: atOnce})).Survey(t.Context(), Survey{}),
		blocked(reports.CauseInactiveReplica, node), "SYSTEM DROP REPLICA 'node2'")
	runCure(t, c, v, "SYSTEM DROP REPLICA")
	await(t, in.r, "clear")
	expect(t, in.r.Check(t.Context(), alter), "clear")
}

func TestHostThatDoesNotRecogniseItself(t *testing.T) {
	t.Parallel()
	c := chtest.NewCluster(t, chtest.Options{Shards: 2, Replicas: 1})
	// Under the proxy's port the second node can be reached, but does not know that it is meant.
	proxy := chtest.NewProxy(t, c.Nodes[1].Addr())
	c.SetRemoteServers(t, strings.ReplaceAll(chtest.ClusterXML("main", c.Shards()...), fmt.Sprintf(">%d<", c.Nodes[1].Port), fmt.Sprintf(">%d<", proxy.Port)))
	v := open(t, c.Nodes[0], Options{}).Check(t.Context(), onMain)
	expect(t, v, "blocked host-not-taking-tasks@"+proxy.Addr(), "does not find itself")
	for _, cure := range v.Queue.Blockers[0].Cure {
		c.Nodes[1].Exec(t, cure.SQL)
	}
}

func TestServerWithNoQueueStillShowsItsMutations(t *testing.T) {
	node := chtest.SharedModern(t)
	table := parser.Name{Database: node.NewDatabase(t), Table: "t"}
	node.Exec(t, fmt.Sprintf("CREATE TABLE %s ENGINE = MergeTree ORDER BY n AS SELECT 1 AS n, 'x' AS s", table))
	node.Exec(t, fmt.Sprintf("ALTER TABLE %s DELETE WHERE toUInt8(s) = 1", table))
	r := open(t, node, Options{})
	await(t, r, "not-applicable", "no DDL queue", "mutation_2.txt", "Cannot parse")

	kill := func(Verdict) { node.Exec(t, "KILL MUTATION WHERE database = '"+table.Database+"'") }
	v, err := Wait(t.Context(), Patience{Limit: time.Minute, Mutations: true, Progress: kill}, func(ctx context.Context) Verdict {
		return r.Check(ctx, Request{Statements: []Statement{{Table: table}}})
	})
	if err != nil || len(v.Queue.Mutations) != 0 {
		t.Errorf("the wait ended before the mutation: %v\n%s", err, dump(v))
	}
}

func TestGrantsAndTheirSources(t *testing.T) {
	t.Parallel()
	grants := []string{"GRANT SHOW TABLES, REMOTE ON *.*"}
	for table := range strings.FieldsSeq("clusters macros server_settings distributed_ddl_queue mutations merges replicas replication_queue " +
		"parts_columns processes metrics query_log zookeeper") {
		grants = append(grants, "GRANT SELECT ON system."+table)
	}
	in := newIncident(t, chtest.NewCluster(t, chtest.Options{Users: func(n *chtest.Node) string {
		if n.Replica != 1 {
			return "" // so that no direct connection can serve them
		}
		return chtest.UserXML("watcher", "sesame", "readonly", grants...) + chtest.UserXML("narrow", "sesame", "default", grants[:3]...) +
			chtest.UserXML("no_keeper", "sesame", "default", grants[:len(grants)-1]...) +
			"<profiles><cloud><cloud_mode>1</cloud_mode></cloud></profiles>" + chtest.UserXML("tenant", "sesame", "cloud")
	}}))
	as := func(user string) *Reader {
		return openWith(t, connect(t, cluster.Options{Host: in.c.Nodes[0].Addr(), User: user, Password: "sesame"}), Options{BlockedAfter: atOnce})
	}
	in.submit("ALTER TABLE %s ON CLUSTER main MODIFY COLUMN s UInt32", chtest.With("log_comment", "run-4"))
	failing := blocked(reports.CauseFailingMutation, in.c.Nodes...)
	await(t, as("watcher"), failing, `"assumed": false`, `"warnings": []`, "MODIFY COLUMN s String", "system.zookeeper")
	expect(t, as("narrow").Check(t.Context(), onMain), "unknown", "GRANT SELECT", "TO narrow")

	fallback := as("no_keeper")
	v := await(t, fallback, failing, cluster.QueueTable)
	log := logOf(t, fallback, onMain.Statements[0])
	entries, err := log.After(t.Context(), -1)
	if err != nil || len(entries) != 1 || entries[0].Settings["log_comment"] != "run-4" {
		t.Fatalf("got %+v, %v", entries, err)
	}
	runCure(t, in.c, v, "KILL QUERY")
	const cancelled = 394
	if status := awaitDone(t, log, entries[0]); status.Hosts[0].Code+status.Hosts[1].Code != cancelled {
		t.Errorf("got %+v", status)
	}

	cloud := as("tenant")
	expect(t, cloud.Check(t.Context(), onMain), "not-applicable", "ClickHouse Cloud")
	if log, err := cloud.LogOf(t.Context(), onMain.Statements[0]); log != nil || err != nil {
		t.Errorf("in Cloud: %v, %v", log, err)
	}
}
