package runner_test

import (
	"fmt"
	"strings"
	"testing"

	"ddlgate/internal/chtest"
)

func TestBatch(t *testing.T) {
	t.Parallel()
	c := chtest.NewCluster(t, chtest.Options{Shards: 1})
	create := func(name string) string {
		return "CREATE TABLE " + name + " ON CLUSTER main (id UInt64) ENGINE = MergeTree ORDER BY id"
	}
	c.Nodes[0].Exec(t, create(c.NewDatabase(t)+".first")) // a batch counts on from the queue's newest entry

	// held starts a run of three files, and returns while the second statement of its batch is on its way.
	held := func(t *testing.T) (p *project, r *process, proxy *chtest.Proxy, release func()) {
		t.Helper()
		chtest.Eventually(t, "a batch that the load does not cut short", func() bool {
			db := c.NewDatabase(t)
			proxy = chtest.NewProxy(t, c.Nodes[0].Addr())
			p = newProject(t, c.Nodes[0], db).via(proxy.Addr())
			p.name, p.flags = db, []string{"m", asJSON, "--wait", "2m"}
			for i, name := range []string{"a", "b", "c"} {
				p.write(fmt.Sprintf("%d.sql", i+1), create(name))
			}
			var reached <-chan struct{}
			reached, release = proxy.Hold("CREATE TABLE b")
			r = p.start("apply")
			r.until("the second statement is sent", func() bool { return isClosed(reached) })
			if strings.Count(p.journal(), `"submitted"`) == 3 && !r.said("[1/3]") {
				return true
			}
			release()
			r.exits(0)
			return false
		})
		return p, r, proxy, release
	}
	tables := func(p *project) string {
		return "SELECT arrayStringConcat(arraySort(groupArray(name))) FROM system.tables WHERE database = '" + p.database + "'"
	}

	t.Run("a failure on one host keeps the rest unsent and free to edit", func(t *testing.T) {
		p, r, _, release := held(t)
		c.Nodes[1].Exec(t, "CREATE TABLE "+p.database+".b (id UInt64) ENGINE = Memory")
		release()
		r.exits(4).outcomes("done failed not-submitted")
		each(t, c.Nodes, tables(p), "ab")
		p.write("3.sql", create("d"))
		p.apply(0, "--resolve", "done")
		each(t, c.Nodes, tables(p), "abd")
	})
	t.Run("a missing effect is not done", func(t *testing.T) {
		p, r, _, release := held(t)
		c.Nodes[1].Exec(t, "DROP TABLE "+p.database+".a")
		release()
		r.exits(5).says(c.Nodes[1].Addr() + " lacks " + p.database + ".a")
		for _, s := range r.report().Statements {
			if s.Outcome == "done" {
				t.Errorf("%s is done: %s", s.File, r)
			}
		}
		c.Nodes[1].Exec(t, "CREATE TABLE "+p.database+".a (id UInt64) ENGINE = MergeTree ORDER BY id")
		p.apply(0)
		each(t, c.Nodes, tables(p), "abc")
	})
	t.Run("another's entry is not taken for the statement's", func(t *testing.T) {
		p, r, _, release := held(t)
		c.Nodes[0].Exec(t, create(p.database+".b"))
		release()
		r.exits(4).outcomes("done failed not-submitted")
	})
	t.Run("a statement whose answer is lost is found", func(t *testing.T) {
		p, r, proxy, _ := held(t)
		proxy.Cut()
		r.exits(0).outcomes("done done done")
		each(t, c.Nodes, tables(p), "abc")
	})
	t.Run("a killed run is taken up", func(t *testing.T) {
		p, r, proxy, _ := held(t)
		r.kill()
		proxy.Cut()
		p.clone(c.Nodes[1]).apply(0)
		each(t, c.Nodes, tables(p), "abc")
		if n := queued(t, c, "TABLE "+p.database+"."); n != 3 {
			t.Errorf("%d entries for three statements", n)
		}
	})
}
