package runner_test

import (
	"fmt"
	"strings"
	"testing"

	"ddlgate/internal/chtest"
)

// A row that arrives after the copy must stop the DROP. One that has expired or been replaced must not.
func TestOldTableStaysWhileItsCopyHasFewerRows(t *testing.T) {
	t.Parallel()
	c := chtest.SharedCluster(t)
	const swap, replace = "EXCHANGE TABLES t AND next ON CLUSTER main; DROP TABLE next ON CLUSTER main SYNC", "DROP TABLE t ON CLUSTER main SYNC; RENAME TABLE next TO t ON CLUSTER main"
	for i, test := range []struct {
		engine, ttl, final, end, old, heir string
		flags                              []string
	}{
		{"MergeTree", "", "", swap, "next", "t", nil},
		{"MergeTree", " TTL d + INTERVAL 1 YEAR", "", replace, "t", "next", []string{"--by-partition"}},
		{"ReplacingMergeTree", "", " FINAL SETTINGS do_not_merge_across_partitions_select_final = 1", swap, "next", "t", []string{"--each-host", "main"}},
	} {
		for _, late := range []bool{false, true} {
			t.Run(fmt.Sprint(i, late), func(t *testing.T) {
				p := newProject(t, c.Nodes[0], c.NewDatabase(t))
				in := chtest.With("database", p.database)
				for _, name := range []string{"t", "next"} {
					c.ExecEach(t, fmt.Sprintf("CREATE TABLE %s.%s (id UInt8, d Date) ENGINE = Replicated%s('/copied/%[1]s/%[2]s/{shard}', '{replica}') PARTITION BY id %% 2 ORDER BY id%[4]s", p.database, name, test.engine, test.ttl))
				}
				c.ExecEach(t, "SYSTEM STOP MERGES "+p.database+".t")
				for _, n := range []*chtest.Node{c.Nodes[0], c.Nodes[2]} {
					// The second insert has an older version of a row, and a row that has expired.
					n.Exec(t, "INSERT INTO t VALUES (1, today()), (2, today())", in)
					n.Exec(t, "INSERT INTO t VALUES (1, '2001-01-01')", in)
				}
				p.flags = append([]string{"--baseline", "none", "--allow", "copy-and-swap"}, test.flags...)
				between := newLatch(t)
				copying := fmt.Sprintf("INSERT INTO FUNCTION cluster(main, %s.next) SETTINGS parallel_distributed_insert_select = 2 SELECT * FROM cluster(main, %[1]s.t)%s", p.database, test.final)
				p.write("1.sql", copying, "SELECT * FROM "+between.table, test.end)
				r := p.start("apply", "m")
				r.until("the copy has ended", between.isReached)
				c.Nodes[0].Exec(t, "OPTIMIZE TABLE next ON CLUSTER main FINAL", in)
				if late {
					c.Nodes[3].Exec(t, "INSERT INTO t VALUES (3, today())", in)
				}
				if between.open(); !late {
					r.exits(0).says("stops here if that has fewer rows")
					return
				}
				r.exits(6).says("but its copy " + p.database + "." + test.heir + " has only")
				if again := p.start("apply", "m"); again.wait() == 0 || !again.said("has only") {
					t.Fatalf("a second run does not stop: %s", again)
				}
				if i == 0 {
					p.write("1.sql", copying, "SELECT * FROM "+between.table, strings.Replace(swap, "; ", "; INSERT INTO t SELECT * FROM next WHERE id = 9; ", 1))
					p.apply(6, "m", "--allow", "sharded-copy").says("has only")
					p.apply(0, "m", "--allow", "data-loss")
					return
				}
				c.Nodes[3].Exec(t, "INSERT INTO "+test.heir+" SELECT * FROM "+test.old+" WHERE id = 3", in)
				p.apply(0, "m")
			})
		}
	}
}
