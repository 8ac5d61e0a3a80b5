package runner_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"ddlgate/internal/chtest"
)

func tableAndCopy(t *testing.T, c *chtest.Cluster, engine, ttl string) *project {
	p := newProject(t, c.Nodes[0], c.NewDatabase(t))
	in := chtest.With("database", p.database)
	for _, name := range []string{"t", "next"} {
		c.ExecEach(t, fmt.Sprintf("CREATE TABLE %s.%s (id UInt8, d Date) ENGINE = Replicated%s('/copied/%[1]s/%[2]s/{shard}', '{replica}') PARTITION BY id %% 2 ORDER BY id%[4]s", p.database, name, engine, ttl))
	}
	c.ExecEach(t, "SYSTEM STOP MERGES "+p.database+".t")
	for _, n := range []*chtest.Node{c.Nodes[0], c.Nodes[2]} {
		// The second insert has an older version of a row, and a row that has expired.
		n.Exec(t, "INSERT INTO t VALUES (1, today()), (2, today())", in)
		n.Exec(t, "INSERT INTO t VALUES (1, '2001-01-01')", in)
	}
	return p
}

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
				p := tableAndCopy(t, c, test.engine, test.ttl)
				in := chtest.With("database", p.database)
				p.flags = append([]string{"--baseline", "none", "--allow", "copy-and-swap"}, test.flags...)
				between := newLatch(t)
				copying := fmt.Sprintf("INSERT INTO FUNCTION cluster(main, %s.next) SETTINGS parallel_distributed_insert_select = 2 SELECT * FROM cluster(main, %[1]s.t)%s", p.database, test.final)
				p.write("1.sql", copying, "SELECT * FROM "+between.table, fmt.Sprintf("SELECT throwIf(%d = 1)", i), test.end)
				r := p.start("apply", "m")
				r.until("the copy has ended", between.isReached)
				c.Nodes[0].Exec(t, "OPTIMIZE TABLE next ON CLUSTER main FINAL", in)
				if late {
					c.Nodes[3].Exec(t, "INSERT INTO t VALUES (3, today())", in)
				}
				if between.open(); i == 1 {
					// The next run no longer has the copy.
					r.wait()
					p.write("1.sql", copying, "SELECT * FROM "+between.table, "SELECT 1", test.end)
					r = p.start("apply", "m")
				}
				if !late {
					r.exits(0).says(map[bool]string{false: "stops here if that has fewer rows", true: "already done"}[i == 1])
					return
				}
				r.exits(6).says("but its copy " + p.database + "." + test.heir + " has only")
				if again := p.start("apply", "m"); again.wait() == 0 || !again.said("has only") {
					t.Fatalf("a second run does not stop: %s", again)
				}
				if i == 0 {
					p.write("1.sql", copying, "SELECT * FROM "+between.table, "SELECT throwIf(0 = 1)", strings.Replace(swap, "; ", "; INSERT INTO t SELECT * FROM next WHERE id = 9; ", 1))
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

// The table is busy, so that the copy has more rows than the old table whatever it misses.
func TestCopyAfterASwapMissesNoInsert(t *testing.T) {
	t.Parallel()
	c := chtest.SharedCluster(t)
	for _, unseen := range []bool{false, true} {
		p := newProject(t, c.Nodes[0], c.NewDatabase(t))
		in := chtest.With("database", p.database)
		for _, name := range []string{"t", "next"} {
			c.ExecEach(t, "CREATE TABLE "+p.database+"."+name+" (id UInt8) ENGINE = "+chtest.ReplicatedEngine(p.database+"."+name)+" ORDER BY id")
		}
		c.Nodes[0].Exec(t, "INSERT INTO t VALUES (7)", in)
		slow, copied := newLatch(t), newLatch(t)
		var inserting sync.WaitGroup
		if !unseen {
			inserting.Go(func() { _, _ = c.Nodes[2].Query(t.Context(), "INSERT INTO t SELECT a FROM "+slow.table, in) })
			chtest.Eventually(t, "the insert to begin", slow.isReached)
		}
		p.flags = []string{"--baseline", "none"}
		p.write("1.sql", "EXCHANGE TABLES t AND next ON CLUSTER main",
			fmt.Sprintf("INSERT INTO FUNCTION cluster(main, %s.t) SETTINGS parallel_distributed_insert_select = 2 SELECT * FROM cluster(main, %[1]s.next)", p.database),
			"SELECT * FROM "+copied.table, "DROP TABLE next ON CLUSTER main SYNC")
		r := p.start("apply", "m")
		if !unseen {
			r.untilSaid("waiting for the inserts")
			slow.open()
			inserting.Wait()
		}
		r.until("the copy has ended", copied.isReached)
		c.Nodes[0].Exec(t, "INSERT INTO t VALUES (8), (9)", in)
		if unseen {
			// The old table has as many rows as before.
			c.Nodes[0].Exec(t, "TRUNCATE TABLE next", in)
			c.Nodes[2].Exec(t, "INSERT INTO next VALUES (1)", in)
		}
		if copied.open(); unseen {
			r.exits(6).says("since its copy began")
			p.apply(6, "m").says("since its copy began")
			p.apply(0, "m", "--allow", "data-loss")
			continue
		}
		r.exits(0)
		each(t, c.Nodes[2:], "SELECT groupArray(id) FROM "+p.database+".t", "[1]")
	}
}
