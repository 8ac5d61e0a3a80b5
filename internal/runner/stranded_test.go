package runner_test

import (
	"regexp"
	"testing"

	"ddlgate/internal/chtest"
)

var printedSQL = regexp.MustCompile(`(?m)^ +\| ((?:ALTER TABLE \w+\.|SYSTEM ).*);$`)

// The Distributed table keeps its old columns, so it takes an insert that the shards no longer can.
func TestInsertsThatARunStrandsAreReportedAndCured(t *testing.T) {
	t.Parallel()
	c := chtest.SharedCluster(t)
	for change, want := range map[string]string{
		"RENAME COLUMN s TO memo, DROP COLUMN n":                                          "[(0,'a'),(1,'b'),(3,'c')]",
		"RENAME COLUMN s TO old; ALTER TABLE t ON CLUSTER main RENAME COLUMN old TO memo": "[(0,'a'),(1,'b'),(3,'c')]",
	} {
		t.Run(change, func(t *testing.T) {
			t.Parallel()
			n := c.Nodes[0]
			p := newProject(t, n, c.NewDatabase(t))
			exec := func(sql string) { n.Exec(t, sql, chtest.With("database", p.database)) }
			exec("CREATE TABLE t ON CLUSTER main (id UInt8, s String DEFAULT 'none', n UInt8) ENGINE = " + chtest.ReplicatedEngine(p.database+".t") + " ORDER BY id")
			exec("CREATE TABLE d ON CLUSTER main AS t ENGINE = Distributed(main, " + p.database + ", t, id)")
			exec("INSERT INTO d VALUES (0, 'a', 0), (1, 'b', 0)")
			exec("SYSTEM FLUSH DISTRIBUTED d")
			p.flags = []string{"--allow", "distributed-drift"}
			p.write("1.sql", "ALTER TABLE t ON CLUSTER main "+change+"; INSERT INTO d (id, s) SETTINGS distributed_foreground_insert = 0 VALUES (3, 'c')")
			p.start("plan", "m").exits(0).says("warning[unsent-inserts]", "when s goes")
			r := p.apply(5, "m").says("urgent: inserts for " + p.database + ".t are stuck on " + n.Addr())
			p.write("2.sql", "ALTER TABLE t ON CLUSTER main DROP COLUMN memo")
			p.start("plan", "m").exits(1).says("they fail with", "No such column")
			for _, step := range printedSQL.FindAllStringSubmatch(r.stdout.String(), -1) {
				exec(step[1])
			}
			c.ExecEach(t, "SYSTEM SYNC REPLICA "+p.database+".t")
			each(t, c.Nodes, "SELECT arraySort(groupArray((id, memo))) FROM cluster(main, "+p.database+".t)", want)
			each(t, c.Nodes, "SELECT groupArray(default_expression) FROM system.columns WHERE name IN ('s', 'memo') AND table = 't' AND database = '"+p.database+"'", `['\'none\'']`)
		})
	}
}
