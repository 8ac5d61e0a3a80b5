package runner_test

import (
	"regexp"
	"strings"
	"testing"

	"ddlgate/internal/chtest"
)

var printedSQL = regexp.MustCompile(`(?m)^ +\| ((?:ALTER TABLE \w+\.|SYSTEM ).*);$`)

// The Distributed table keeps its old columns, so it takes an insert that the shards no longer can.
func TestInsertsThatARunStrandsAreReportedAndCured(t *testing.T) {
	t.Parallel()
	c := chtest.SharedCluster(t)
	for _, change := range []string{"RENAME COLUMN s TO memo, DROP COLUMN n", "RENAME COLUMN s TO old; ALTER TABLE t ON CLUSTER main RENAME COLUMN old TO memo"} {
		t.Run(change, func(t *testing.T) {
			t.Parallel()
			n := c.Nodes[0]
			p := newProject(t, n, c.NewDatabase(t))
			exec := func(sql string) { n.Exec(t, sql, chtest.With("database", p.database)) }
			p.write("0.sql", "CREATE TABLE t ON CLUSTER main (id UInt8, s String DEFAULT 'none', n UInt8) ENGINE = "+chtest.ReplicatedEngine(p.database+".t")+" ORDER BY id;"+
				"CREATE TABLE d ON CLUSTER main AS t ENGINE = Distributed(main, "+p.database+", t, id)")
			p.apply(0, "m")
			exec("INSERT INTO d VALUES (0, 'a', 0), (1, 'b', 0)")
			exec("SYSTEM FLUSH DISTRIBUTED d")
			p.flags = []string{"--allow", "distributed-drift"}
			p.write("1.sql", "ALTER TABLE t ON CLUSTER main "+change+"; INSERT INTO d (id, s) SETTINGS distributed_foreground_insert = 0 VALUES (3, 'c')")
			p.start("plan", "m").exits(0).says("warning[unsent-inserts]", "when s goes")
			r := p.apply(5, "m").says("urgent: inserts for " + p.database + ".t are stuck on " + n.Addr())
			p.apply(5, "m").says("urgent: inserts for", "MODIFY COLUMN memo DEFAULT s")
			p.start("plan", "-q", "ALTER TABLE t ON CLUSTER main DROP COLUMN memo").exits(1).says("they fail with", "No such column")
			_, cure, _ := strings.Cut(r.stdout.String(), "done: inserts for")
			for _, step := range printedSQL.FindAllStringSubmatch(cure, -1) {
				exec(step[1])
			}
			p.apply(0, "m")
			c.ExecEach(t, "SYSTEM SYNC REPLICA "+p.database+".t")
			each(t, c.Nodes, "SELECT arraySort(groupArray((id, memo))) FROM cluster(main, "+p.database+".t)", "[(0,'a'),(1,'b'),(3,'c')]")
			each(t, c.Nodes, "SELECT default_expression FROM system.columns WHERE name IN ('s', 'memo') AND table = 't' AND database = '"+p.database+"'", "'none'")
		})
	}
}

func TestInsertsForATableThatIsGone(t *testing.T) {
	t.Parallel()
	c := chtest.SharedCluster(t)
	for away, back := range map[string]string{
		"RENAME TABLE t TO u ON CLUSTER main": "RENAME TABLE u TO t ON CLUSTER main",
		"DETACH TABLE t ON CLUSTER main":      "ATTACH TABLE t ON CLUSTER main",
		"DROP TABLE t ON CLUSTER main SYNC":   "CREATE TABLE t ON CLUSTER main (id UInt8) ENGINE = Memory",
	} {
		t.Run(away, func(t *testing.T) {
			t.Parallel()
			n := c.Nodes[0]
			p := newProject(t, n, c.NewDatabase(t))
			p.write("0.sql", "CREATE TABLE t ON CLUSTER main (id UInt8) ENGINE = "+chtest.ReplicatedEngine(p.database+".t")+" ORDER BY id;"+
				"CREATE TABLE d ON CLUSTER main AS t ENGINE = Distributed(main, "+p.database+", t, id)")
			p.apply(0, "m")
			p.write("1.sql", away+"; INSERT INTO d SETTINGS distributed_foreground_insert = 0, prefer_localhost_replica = 0 VALUES (1)")
			p.flags = []string{"--allow", "distributed-drift,server-refuses,schema-mismatch"}
			p.apply(5, "m").says("urgent: inserts for " + p.database + ".t are stuck on " + n.Addr())
			flush := printedSQL.FindStringSubmatch(p.apply(5, "m").says("Bring that name back").stdout.String())
			p.apply(0, "-q", back)
			n.Exec(t, flush[1])
			p.apply(0, "m")
			each(t, c.Nodes[:1], "SELECT max(id) FROM clusterAllReplicas(main, "+p.database+".t)", "1")
		})
	}
}
