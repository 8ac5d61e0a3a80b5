package queue

import (
	"slices"
	"strings"
	"testing"

	"ddlgate/internal/chtest"
	"ddlgate/parser"
	"ddlgate/reports"
)

func TestWhichLogAStatementEnters(t *testing.T) {
	c := chtest.SharedCluster(t)
	replicated, atomic := parser.Name{Database: c.NewReplicatedDatabase(t)}, parser.Name{Database: c.NewDatabase(t)}
	r := open(t, c.Nodes[0], Options{})
	for statement, want := range map[Statement]string{
		{Table: replicated}: replicated.Database, {Table: atomic}: "none",
		{Cluster: replicated.Database, Table: replicated}: "", {Cluster: "main"}: "",
	} {
		log, err := r.LogOf(t.Context(), statement)
		if err != nil || (log == nil) != (want == "none") || log != nil && log.Database != want {
			t.Errorf("%+v enters %+v, %v", statement, log, err)
		}
		v := r.Check(t.Context(), Request{Statements: []Statement{statement}})
		if !v.Clear() || (v.Queue.Path == c.DDLPath()) != (want == "") {
			t.Errorf("%+v is judged by\n%s", statement, dump(v))
		}
	}
}

func TestEntryThatFailsOnTheSecondReplica(t *testing.T) {
	t.Parallel()
	c := chtest.NewCluster(t, chtest.Options{})
	db, second := c.NewReplicatedDatabase(t), c.Nodes[1]
	c.Nodes[0].Exec(t, "CREATE TABLE "+db+".t (id UInt64) ENGINE = ReplicatedMergeTree ORDER BY id")
	second.Exec(t, "CREATE DICTIONARY default.reader (id UInt64) PRIMARY KEY id SOURCE(CLICKHOUSE(DB '"+db+"' TABLE 't')) LAYOUT(FLAT()) LIFETIME(0)")
	r := open(t, c.Nodes[0], Options{BlockedAfter: atOnce})
	log := logOf(t, r, Statement{Table: parser.Name{Database: db}})
	entry := submit(t, log, c.Nodes[0], "DROP TABLE "+db+".t")

	const hasDependents = 630
	status := awaitDone(t, log, entry)
	if h := status.Hosts[status.index(second.Addr())]; h.Code != hasDependents || !h.Retrying || !strings.Contains(h.Message, "default.reader") {
		t.Errorf("got %+v", status)
	}
	await(t, r, blocked(reports.CauseFailingEntry, second), "some tables depend on it: default.reader")

	second.Exec(t, "DROP DICTIONARY default.reader")
	await(t, r, "clear")
	if status := awaitDone(t, log, entry); slices.ContainsFunc(status.Hosts, func(h HostStatus) bool { return h.Code != 0 }) {
		t.Errorf("after the cure: %+v", status)
	}
}

func TestReplicaOfAnotherGroupIsNotAwaited(t *testing.T) {
	t.Parallel()
	c := chtest.NewCluster(t, chtest.Options{
		Config:        func(n *chtest.Node) string { return "<replica_group_name>" + n.Name + "</replica_group_name>" },
		RemoteServers: func(_ *chtest.Cluster, n *chtest.Node) string { return chtest.ClusterXML("main", []*chtest.Node{n}) },
	})
	table := parser.Name{Database: c.NewReplicatedDatabase(t), Table: "t"}
	c.Nodes[0].Exec(t, "CREATE TABLE "+table.SQL()+" (id UInt64) ENGINE = ReplicatedMergeTree ORDER BY id")
	c.Nodes[1].Exec(t, "SYSTEM SYNC DATABASE REPLICA "+table.Database)
	c.Nodes[1].Stop(t)
	bothWays(t, c, Options{BlockedAfter: atOnce}, func(t *testing.T, r *Reader) {
		log := logOf(t, r, Statement{Table: table})
		entry := submit(t, log, c.Nodes[0], "ALTER TABLE "+table.SQL()+" ADD COLUMN IF NOT EXISTS z UInt8")
		if status := awaitDone(t, log, entry); len(status.Hosts) != 1 || status.Hosts[0].Host != c.Nodes[0].Addr() {
			t.Errorf("got %+v", status)
		}
		await(t, r, "clear")
		expect(t, r.Check(t.Context(), Request{Statements: []Statement{{Table: table}}}), "clear", "that is not awaited")
	})
}
