package queue

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"ddlgate/internal/chtest"
	"ddlgate/internal/cluster"
	"ddlgate/parser"
	"ddlgate/reports"
)

func TestServerWithNoQueueStillShowsItsMutations(t *testing.T) {
	node := chtest.SharedModern(t)
	table := parser.Name{Database: node.NewDatabase(t), Table: "t"}
	node.Exec(t, fmt.Sprintf("CREATE TABLE %s ENGINE = MergeTree ORDER BY n AS SELECT 1 AS n, 'x' AS s", table))
	node.Exec(t, fmt.Sprintf("ALTER TABLE %s DELETE WHERE toUInt8(s) = 1 SETTINGS mutations_sync = 0", table))
	r := open(t, node, Options{})
	chtest.Eventually(t, "the mutation to fail", func() bool { return strings.Contains(dump(r.Survey(t.Context(), Survey{})), "Cannot parse") })
	expect(t, r.Survey(t.Context(), Survey{}), "not-applicable", "no DDL queue", "mutation_2.txt")

	kill := new(snapshot).killMutations([]finding{{table: table, mutation: &cluster.Mutation{ID: "mutation_2.txt"}}})[0].SQL
	v, err := Wait(t.Context(), Patience{Limit: time.Minute, Mutations: true, Progress: func(Verdict) { node.Exec(t, kill) }},
		func(ctx context.Context) Verdict {
			return r.Check(ctx, Request{Statements: []Statement{{Table: table}}})
		})
	if err != nil || len(v.Queue.Mutations) != 0 {
		t.Errorf("the cure did not end the mutation: %v\n%s", err, dump(v))
	}
}

func TestEveryCureIsSQLOfACurrentRelease(t *testing.T) {
	s := newScene()
	sc, table := s.scopes[0], parser.Name{Database: "it's", Table: "a`b"}
	sc.database, sc.members[0].host.DatabaseReplica = true, "1|a"
	h := hold{scope: sc, member: sc.members[0], entry: s.running(create, "a:1")}
	j, node, cures := &judgement{snapshot: s.snapshot}, chtest.SharedModern(t), 0
	for _, f := range []finding{
		{cause: reports.CauseLongStatement, merge: &merge{}},
		{cause: reports.CauseHostDown},
		{cause: reports.CauseHostNotTakingTasks, unrecognised: true},
		{cause: reports.CauseInactiveReplica, lack: &lack{names: []string{"it's"}}},
		{cause: reports.CauseInactiveReplica, lack: &lack{readOnly: true}},
		{cause: reports.CauseRetryLoop, mutation: &cluster.Mutation{ID: "07"}},
	} {
		f.hold, f.table, f.occupant = h, table, h.entry.Entry
		for _, cure := range j.blocker([]finding{f}).Cure {
			if cure.SQL != "" {
				node.Exec(t, "EXPLAIN AST "+cure.SQL)
				cures++
			}
		}
	}
	if cures != 10 {
		t.Errorf("%d cures were tried", cures)
	}
}

func TestQueueTableAsTheFallback(t *testing.T) {
	c := chtest.NewModern(t, chtest.Options{Shards: 2})
	node := c.Nodes[0]
	node.ReplaceSystemTable(t, "distributed_ddl_queue")
	insert := func(number int, n *chtest.Node, status string, code int) {
		node.Exec(t, fmt.Sprintf(`INSERT INTO system.distributed_ddl_queue (entry, entry_version, query, settings, query_create_time, host, port, status, exception_code)
			VALUES ('%s', 5, '%s', {'log_comment': 'run-%d'}, now() - 600, '%s', %d, '%s', %d)`, name(number), create, number, n.Host, n.Port, status, code))
	}
	r := open(t, node, Options{})
	expect(t, r.Check(t.Context(), onMain), "clear", queueTable)

	insert(1, c.Nodes[0], "Finished", 57)
	insert(1, c.Nodes[1], "Inactive", 0)
	insert(2, c.Nodes[0], "Finished", 0)
	insert(2, c.Nodes[1], "Finished", 0)
	insert(3, c.Nodes[0], "Removing", 0)
	expect(t, r.Check(t.Context(), onMain), "clear")

	insert(4, c.Nodes[0], "Finished", 60)
	insert(4, c.Nodes[1], "Active", 0)
	expect(t, r.Survey(t.Context(), Survey{}), blocked(reports.CauseLongStatement, c.Nodes[1]), name(4), `"assumed": false`)

	log, err := r.LogOf(t.Context(), onMain.Statements[0])
	if err != nil {
		t.Fatal(err)
	}
	entries, err := log.After(t.Context(), 2)
	if err != nil || len(entries) != 1 || entries[0].Settings["log_comment"] != "run-4" {
		t.Fatalf("got %+v, %v", entries, err)
	}
	status, err := log.Status(t.Context(), entries[0])
	failed, active := status.Hosts[status.index(c.Nodes[0].Addr())], status.Hosts[status.index(c.Nodes[1].Addr())]
	if err != nil || failed.Code != 60 || active.State != Active || status.Done() {
		t.Errorf("got %+v, %v", status, err)
	}
}

func TestReplicatedDatabaseIsJudgedByItsOwnLog(t *testing.T) {
	keeper := chtest.SharedCluster(t)
	q := newFakeQueue(t, keeper)
	root := q.path
	q.path += "/log"
	c := chtest.NewModern(t, chtest.Options{Replicas: 2, RemoteServers: func(c *chtest.Cluster, _ *chtest.Node) string {
		return chtest.ClusterXML("main", c.Nodes) + chtest.ClusterXML("shop", c.Nodes)
	}})
	node := c.Nodes[0]
	node.ReplaceSystemTable(t, "databases")
	node.Exec(t, "INSERT INTO system.databases (name, engine, engine_full) VALUES ('shop', 'Replicated', "+
		parser.QuoteString("Replicated('"+root+"', '{shard}', '{replica}') SETTINGS max_broken_tables_ratio = 1")+")")
	for _, n := range c.Nodes {
		q.put("../replicas/1|"+n.Name, hostID(n.Addr())+":5b1c7e0a-0000-0000-0000-000000000000")
		q.put("../replicas/1|"+n.Name+"/log_ptr", "0")
		q.put("../replicas/1|"+n.Name+"/active", "uuid")
	}
	q.put("../replicas/1|old", "DROPPED")
	const entry = "version: 5\nquery: ALTER TABLE parcels (ADD COLUMN z UInt8)\ninitiator: a:9000\n"
	q.put(name(1), "version: 1\nquery: \nhosts: []\ninitiator: \n") // it announces a replica
	q.put(name(1)+"/committed", "1|node2")
	q.put(name(2), entry) // its initiator failed, so it was never committed

	r := open(t, node, direct(keeper, Options{BlockedAfter: atOnce, Path: "/not/the/clusters/queue"}))
	statement := Statement{Cluster: "shop", Table: parser.Name{Database: "shop", Table: "parcels"}}
	check := func() Verdict {
		return r.Check(t.Context(), Request{Statements: []Statement{statement, {Table: statement.Table}}})
	}
	expect(t, check(), "clear", root+"/log")

	q.put(name(3), entry)
	q.put(name(3)+"/try", "1|node1")
	expect(t, check(), blocked(reports.CauseHostNotTakingTasks, node))
	q.mark(3, "active", "", "1|node1")
	expect(t, check(), blocked(reports.CauseLongStatement, c.Nodes...), "still running on "+node.Addr()+`"`)

	q.remove(name(3) + "/active/1|node1")
	q.finish(3, "1|node1")
	q.remove(name(3) + "/try")
	q.put(name(3)+"/committed", "1|node1")
	q.put("../replicas/1|node1/log_ptr", "3")
	// The pointer of the second replica still stands before two entries that it will never run.
	expect(t, check(), blocked(reports.CauseHostNotTakingTasks, c.Nodes[1]), "has not begun "+name(3))

	second := c.Nodes[1]
	second.ReplaceSystemTable(t, "processes")
	second.Exec(t, "INSERT INTO system.processes (current_database, query) VALUES ('default', '/* ddl_entry="+name(9)+" */ OPTIMIZE TABLE other')")
	expect(t, check(), blocked(reports.CauseHostNotTakingTasks, second))
	second.Exec(t, "INSERT INTO system.processes (current_database, query) VALUES ('shop', '/* ddl_entry="+name(0)+" */ OPTIMIZE TABLE parcels')")
	expect(t, check(), blocked(reports.CauseLongStatement, second), "is still in "+name(0), `"table": "shop.parcels"`)

	q.remove("../replicas/1|node2/active")
	expect(t, check(), blocked(reports.CauseHostDown, c.Nodes[1]), "SYSTEM DROP DATABASE REPLICA")

	log, err := r.LogOf(t.Context(), statement)
	if err != nil || log.Database != "shop" {
		t.Fatalf("got %+v, %v", log, err)
	}
	entries, _ := log.After(t.Context(), 2)
	status, err := log.Status(t.Context(), entries[0])
	if err != nil || len(status.Hosts) != 2 || status.Hosts[status.index(node.Addr())].State != Finished || status.Done() {
		t.Errorf("got %+v, %v", status, err)
	}
	// Without Keeper this server shows nothing of the log.
	expect(t, open(t, node, Options{}).Check(t.Context(), Request{Statements: []Statement{statement}}), "unknown", "log of the database shop")
}

func TestGrantsOfTheRunbook(t *testing.T) {
	grants := []string{"GRANT SHOW TABLES, REMOTE ON *.*"}
	for _, table := range strings.Fields("clusters macros server_settings zookeeper distributed_ddl_queue mutations merges replicas processes metrics") {
		grants = append(grants, "GRANT SELECT ON system."+table)
	}
	c := chtest.NewModern(t, chtest.Options{Shards: 2, Users: func(n *chtest.Node) string {
		if n.Shard != 1 {
			return ""
		}
		return chtest.UserXML("watcher", "sesame", "readonly", grants...) + chtest.UserXML("narrow", "sesame", "default", grants[:3]...)
	}})
	node := c.Nodes[0]
	node.ReplaceSystemTable(t, "distributed_ddl_queue")
	table := c.NewDatabase(t) + ".t"
	c.ExecEach(t, "CREATE TABLE "+table+" ENGINE = MergeTree ORDER BY n AS SELECT 1 AS n, 'x' AS s")
	c.ExecEach(t, "ALTER TABLE "+table+" DELETE WHERE toUInt8(s) = 1 SETTINGS mutations_sync = 0")
	node.Exec(t, fmt.Sprintf(`INSERT INTO system.distributed_ddl_queue (entry, query, query_create_time, host, port, status)
		VALUES ('%s', 'ALTER TABLE %s ON CLUSTER main (MODIFY COLUMN s UInt8)', now() - 600, '%s', %d, 'Active')`, name(1), table, node.Host, c.Nodes[1].Port))
	as := func(user string) *Reader {
		return openWith(t, connect(t, cluster.Options{Host: node.Addr(), User: user, Password: "sesame"}), Options{})
	}

	watcher := as("watcher")
	var v Verdict
	chtest.Eventually(t, "the mutation to fail", func() bool {
		v = watcher.Survey(t.Context(), Survey{})
		return summary(v) != blocked(reports.CauseMutation, c.Nodes[1])
	})
	if expect(t, v, blocked(reports.CauseFailingMutation, c.Nodes[1]), `"assumed": false`); len(v.Queue.Warnings) > 0 {
		t.Error(dump(v))
	}
	expect(t, as("narrow").Check(t.Context(), onMain), "unknown", "GRANT SELECT", "TO narrow")
}

func TestCloudHasNoQueue(t *testing.T) {
	c := chtest.NewModern(t, chtest.Options{Users: func(*chtest.Node) string {
		return "<profiles><cloud><cloud_mode>1</cloud_mode></cloud></profiles>" + chtest.UserXML("tenant", "sesame", "cloud")
	}})
	r := openWith(t, connect(t, cluster.Options{Host: c.Nodes[0].Addr(), User: "tenant", Password: "sesame"}), Options{})
	expect(t, r.Check(t.Context(), onMain), "not-applicable", "ClickHouse Cloud")
	if log, err := r.LogOf(t.Context(), onMain.Statements[0]); log != nil || err != nil {
		t.Errorf("got %v, %v", log, err)
	}
}
