package runner_test

import (
	"slices"
	"testing"

	"ddlgate/internal/chtest"
	"ddlgate/reports"
)

func byHost(t *testing.T, c *chtest.Cluster, database string) *project {
	p := newProject(t, c.Nodes[0], database)
	p.flags = []string{"--each-host", "{cluster}"}
	return p
}

func TestEachHostRunsEachStatementAsOftenAsItMust(t *testing.T) {
	t.Parallel()
	c := chtest.SharedCluster(t)
	db := c.NewDatabase(t) + "_new"
	p := byHost(t, c, "default")
	p.write("1.sql", "CREATE DATABASE "+db, "USE "+db, "SET allow_suspicious_low_cardinality_types = 1",
		"CREATE TABLE t /* the default path has {uuid} */ on cluster `main` (id UInt64, c UInt32, k LowCardinality(UInt8)) ENGINE = ReplicatedMergeTree PARTITION BY id % 2 ORDER BY id",
		"CREATE TABLE copy AS t",
		"CREATE MATERIALIZED VIEW v ENGINE = ReplicatedMergeTree ORDER BY id AS SELECT id FROM t",
		"CREATE TABLE all AS t ENGINE = Distributed(main, "+db+", t, intDiv(id, 2))",
		"INSERT INTO all (id) SELECT number FROM numbers(8)",
		"ALTER TABLE t ON CLUSTER '{cluster}' "+increment,
		"ALTER TABLE t MODIFY SETTING ttl_only_drop_parts = 1",
		"ALTER TABLE t ADD COLUMN more UInt8")
	p.apply(0, "m")
	p.write("2.sql", "ALTER TABLE "+db+".t UPDATE c = c + 1 WHERE 1")
	p.apply(0, "m", byPartition).says("step 2/2")
	p.apply(0, "m")

	each(t, c.Nodes, "SELECT concat(toString(count()), ' ', toString(sum(c + more))) FROM "+db+".t", "4 8")
	each(t, c.Nodes, "SELECT countIf(total_replicas = 2) FROM system.replicas WHERE database = '"+db+"'", "3")
	each(t, c.Nodes, "SELECT engine_full LIKE '%ttl_only_drop_parts%' FROM system.tables WHERE name = 't' AND database = '"+db+"'", "1")
	if n := queued(t, c, db); n != 0 {
		t.Errorf("%d entries in the queue", n)
	}
	p.apply(2, "--query", "ALTER TABLE "+db+".t DROP PART '0_0_0_0'").says("it names a part")

	r := c.NewReplicatedDatabase(t)
	p.apply(0, "--query", "CREATE TABLE "+r+".t ON CLUSTER main (a UInt8) ENGINE = Memory")
	each(t, c.Nodes, "EXISTS TABLE "+r+".t", "1")
}

func TestEachHostStopsAtAFailureAndGoesOnFromThere(t *testing.T) {
	t.Parallel()
	c := chtest.SharedCluster(t)
	db, odd := c.NewDatabase(t), c.Nodes[2]
	p := byHost(t, c, db)
	d := p.startBehindLatch("CREATE TABLE b (x UInt8) ENGINE = Memory", "CREATE TABLE c (x UInt8) ENGINE = Memory")(func() {
		odd.Exec(t, "CREATE TABLE "+db+".b (y String) ENGINE = Memory")
	}, asJSON).exits(4).outcomes("done failed not-submitted").report()
	var states []reports.HostState
	for _, h := range d.Statements[1].Run.Hosts {
		states = append(states, h.State)
	}
	if !slices.Equal(states, []reports.HostState{reports.HostDone, reports.HostDone, reports.HostFailed, reports.HostWaiting}) {
		t.Errorf("the hosts are %v", states)
	}
	p.apply(4, "m")
	odd.Exec(t, "DROP TABLE "+db+".b")
	p.apply(0, "m", asJSON).outcomes("already-done done done")
	each(t, c.Nodes, "SELECT count() FROM system.columns WHERE name = 'x' AND database = '"+db+"'", "2")
}

func TestEachHostBesideABlockedQueueAndASkippedHost(t *testing.T) {
	t.Parallel()
	c := chtest.NewCluster(t, chtest.Options{})
	db, second := counter(t, c, 10), c.Nodes[1]
	p := byHost(t, c, db)
	blockage := c.HoldQueue(t)
	p.apply(0, "--blocked-after", "1ms", "--query", "ALTER TABLE t "+increment)
	c.Nodes[0].Exec(t, "ALTER TABLE "+db+".t ON CLUSTER main ADD COLUMN first UInt8", noWait)
	const later = "ALTER TABLE t ADD COLUMN second UInt8"
	p.apply(3, "--query", later).says("would overtake")
	r := p.start("apply", "--wait", "2m", "--query", later)
	r.untilSaid("waiting: it would overtake")
	blockage.Release(t)
	r.exits(0)
	each(t, c.Nodes, "SELECT name FROM system.columns WHERE database = '"+db+"' ORDER BY position DESC LIMIT 1", "second")

	second.Stop(t)
	p.write("1.sql", "CREATE TABLE a (x UInt8) ENGINE = Log", "ALTER TABLE t "+increment, "RENAME TABLE a TO b")
	for range 2 {
		p.apply(0, "m", "--skip-host", second.Addr())
	}
	second.Start(t)
	plain := *p
	plain.flags = nil
	plain.start("status", "m").exits(0).says("partial", "is not known to have run on "+second.Addr())
	p.start("plan", "m").exits(0).says("pending: ", "is not known to have run on "+second.Addr())
	p.apply(0, "m", asJSON).outcomes("done already-done done")
	p.apply(0, "m", asJSON).outcomes("already-done already-done already-done")
	each(t, c.Nodes, "EXISTS TABLE "+db+".b", "1")
	chtest.Eventually(t, "the replica to follow", func() bool { return second.Int(t, "SELECT sum(c) FROM "+db+".t") == 20 })
}
