package queue

import (
	"context"
	"strings"
	"testing"
	"time"

	"ddlgate/internal/chtest"
	"ddlgate/internal/cluster"
	"ddlgate/parser"
	"ddlgate/reports"
)

const create = "CREATE TABLE d.t ON CLUSTER main (n UInt8) ENGINE = Memory"

func TestFollowAnEntry(t *testing.T) {
	c := chtest.SharedCluster(t)
	db := c.NewDatabase(t)
	c.Nodes[1].Exec(t, "CREATE TABLE "+db+".t (n UInt8) ENGINE = Memory")
	bothWays(t, c, Options{}, func(t *testing.T, r *Reader) {
		ctx := t.Context()
		if log, err := r.LogOf(ctx, Statement{Table: parser.Name{Database: db}}); log != nil || err != nil {
			t.Fatalf("a local statement enters %v, %v", log, err)
		}
		log, err := r.LogOf(ctx, Statement{Cluster: "main"})
		if err != nil {
			t.Fatal(err)
		}
		position, err := log.Position(ctx)
		if err != nil {
			t.Fatal(err)
		}
		c.Nodes[0].Exec(t, "CREATE TABLE "+db+".t ON CLUSTER main (n UInt8 DEFAULT length('it\\'s')) ENGINE = Memory", noWait)
		entries, err := log.After(ctx, position)
		if err != nil || len(entries) != 1 || !strings.Contains(entries[0].Query, `'it\'s'`) || len(entries[0].Hosts) != 6 {
			t.Fatalf("got %+v, %v", entries, err)
		}
		var status Status
		chtest.Eventually(t, "every host to finish", func() bool {
			status, err = log.Status(ctx, entries[0])
			return err != nil || status.Done()
		})
		const tableExists = 57
		if h := status.Hosts[1]; err != nil || h.Host != c.Nodes[1].Addr() || h.Code != tableExists || !strings.Contains(h.Message, "already exists") {
			t.Errorf("got %+v, %v", status, err)
		}
		if unfinished, err := log.Unfinished(ctx); len(unfinished) != 0 || err != nil {
			t.Errorf("unfinished: %v, %v", unfinished, err)
		}
		expect(t, r.Check(ctx, onMain), "clear")
		if status, err := log.Status(ctx, Entry{Name: name(99999), Number: 99999}); !status.Vanished || status.Done() || err != nil {
			t.Errorf("an entry that is gone: %+v, %v", status, err)
		}
	})
}

func TestEntriesOfNewerReleases(t *testing.T) {
	c := chtest.SharedCluster(t)
	all := addresses(c.Nodes...)
	first, rest := all[0], all[1:]
	const alter = "ALTER TABLE d.t ON CLUSTER main (ADD COLUMN z UInt8)"
	for title, test := range map[string]struct {
		write    func(q fakeQueue)
		want     string
		mentions []string
	}{
		"skipped and passed": {want: "clear", write: func(q fakeQueue) {
			q.add(1, create, all...)
			q.finish(1, rest...)
			q.add(2, create, all...)
			q.finish(2, all...)
		}},
		"skipped, and running the next": {want: blocked(reports.CauseLongStatement, c.Nodes[0]), mentions: []string{`"entry": "` + name(2)}, write: func(q fakeQueue) {
			q.add(1, create, all...)
			q.finish(1, rest...)
			q.add(2, create, first)
			q.mark(2, "active", "", first)
		}},
		"a host that left": {want: "clear", write: func(q fakeQueue) {
			q.add(1, create, append([]string{"gone:9000"}, all...)...)
			q.finish(1, all...)
		}},
		"up but idle, far behind": {want: blocked(reports.CauseHostNotTakingTasks, c.Nodes[0]), mentions: []string{"and 38 more wait for " + name(1)}, write: func(q fakeQueue) {
			for n := 1; n <= 40; n++ {
				q.add(n, create, all[:2]...)
				q.finish(n, all[1])
			}
		}},
		"no directories yet": {want: blocked(reports.CauseHostNotTakingTasks, c.Nodes[0]), write: func(q fakeQueue) {
			q.put(name(1), entryData(create, first))
		}},
		"retry loop": {want: blocked(reports.CauseRetryLoop, c.Nodes[:2]...), mentions: []string{"rmr '/fake/", "SYSTEM RESTART REPLICA d.t"}, write: func(q fakeQueue) {
			q.add(1, alter, all...)
			q.finish(1, all[2:]...)
			q.put(name(1)+"/shards/"+all[0]+","+all[1]+"/tries_to_execute", "4")
		}},
		"waiting for the shard's executor": {want: blocked(reports.CauseLongStatement, c.Nodes[:2]...), mentions: []string{"still running on " + all[1] + `"`}, write: func(q fakeQueue) {
			q.add(1, alter, all[:2]...)
			q.mark(1, "active", "", all[:2]...)
			q.put(name(1)+"/shards/"+all[0]+","+all[1]+"/tries_to_execute", "1")
			q.put(name(1)+"/shards/"+all[0]+","+all[1]+"/lock", hostID(all[1]))
		}},
		"garbage that no host has answered": {want: "unknown", mentions: []string{"cannot be decoded"}, write: func(q fakeQueue) {
			q.put(name(1), "garbage")
		}},
		"garbage that the hosts have passed": {want: "clear", write: func(q fakeQueue) {
			q.put(name(1), "garbage")
			q.put("lock", "")
			q.add(2, create, all...)
			q.finish(2, all...)
		}},
		"nearing deletion": {want: blocked(reports.CauseHostNotTakingTasks, c.Nodes[0]), mentions: []string{"after 101 more entries"}, write: func(q fakeQueue) {
			q.add(1, create, first)
			q.add(901, create, rest...)
			q.finish(901, rest...)
		}},
	} {
		t.Run(title, func(t *testing.T) {
			q := newFakeQueue(t, c)
			test.write(q)
			bothWays(t, c, Options{Path: q.path + "/", BlockedAfter: atOnce}, func(t *testing.T, r *Reader) {
				expect(t, r.Survey(t.Context(), Survey{}), test.want, test.mentions...)
				expect(t, r.Check(t.Context(), onMain), test.want) // from memory this time
			})
		})
	}
}

func TestLivenessNodes(t *testing.T) {
	c := chtest.SharedCluster(t)
	q := newFakeQueue(t, c)
	q.add(1, create, "a:9000", "b:9000")
	q.finish(1, "a:9000", "b:9000")
	r := open(t, nil, direct(c, Options{Path: q.path, BlockedAfter: atOnce}))
	expect(t, r.Survey(t.Context(), Survey{}), "clear", "only Keeper was read")

	q.put("../replicas/a:9000/active", "uuid")
	q.put("../replicas/b:9000", "")
	expect(t, r.Survey(t.Context(), Survey{}), "blocked host-down@b:9000")

	q.add(2, create, "a:9000") // b has left the cluster
	expect(t, r.Survey(t.Context(), Survey{}), "blocked host-not-taking-tasks@a:9000")

	// The liveness nodes stay at their default path when the queue is moved. Here every host is down.
	q.add(3, create, "c:9000")
	q.finish(3, "c:9000")
	q.put(defaultLivePath+"/c:9000", "")
	expect(t, r.Survey(t.Context(), Survey{}), "blocked host-down@c:9000")
}

// countingTree counts the directories listed, and can act between two reads.
type countingTree struct {
	tree
	listed int
	before func(paths []string)
}

func (c *countingTree) list(ctx context.Context, paths []string, detailAfter string) (map[string][]node, error) {
	c.listed += len(paths)
	if c.before != nil {
		c.before(paths)
	}
	return c.tree.list(ctx, paths, detailAfter)
}

func TestReaderRemembersAndForgets(t *testing.T) {
	c := chtest.SharedCluster(t)
	all := addresses(c.Nodes...)
	bothWays(t, c, Options{BlockedAfter: atOnce}, func(t *testing.T, r *Reader) {
		q := newFakeQueue(t, c)
		for n := range 20 {
			q.add(n, create, all...)
			q.finish(n, all...)
		}
		counted := &countingTree{tree: r.tree()}
		r.queue.source = r.newClusterLog(counted, q.path)
		expect(t, r.Check(t.Context(), onMain), "clear")
		if counted.listed > 3 {
			t.Errorf("a healthy queue took %d listings", counted.listed)
		}
		counted.listed = 0
		if expect(t, r.Check(t.Context(), onMain), "clear"); counted.listed != 0 {
			t.Errorf("an unchanged queue took %d listings", counted.listed)
		}

		q.add(20, create, all...)
		counted.before = func(paths []string) {
			if len(paths) > 0 && strings.Contains(paths[0], name(20)) {
				counted.before = nil
				q.remove(name(20))
			}
		}
		expect(t, r.Check(t.Context(), onMain), "clear")

		for n := 21; n < 121; n++ {
			q.add(n, create, all[0])
		}
		expect(t, r.Check(t.Context(), onMain), blocked(reports.CauseHostNotTakingTasks, c.Nodes[0]), name(21))
		counted.listed = 0
		if r.Check(t.Context(), onMain); counted.listed >= 100 {
			t.Errorf("a backlog that stands still took %d listings", counted.listed)
		}
		for n := 21; n < 100; n++ {
			q.finish(n, all[0])
		}
		q.mark(100, "active", "", all[0])
		expect(t, r.Check(t.Context(), onMain), blocked(reports.CauseLongStatement, c.Nodes[0]), `"entry": "`+name(100))

		// A queue that is made anew repeats the names that the reader knows as finished.
		q.remove("")
		expect(t, r.Check(t.Context(), onMain), "unknown", "does not exist")
		q.add(0, create, all[0])
		expect(t, r.Check(t.Context(), onMain), blocked(reports.CauseHostNotTakingTasks, c.Nodes[0]))
	})
}

func TestWhatCannotBeReadIsUnknown(t *testing.T) {
	c := chtest.SharedCluster(t)
	c.Nodes[0].Exec(t, "CREATE TABLE "+c.NewDatabase(t)+".t ON CLUSTER main (a UInt8) ENGINE = Memory")
	for path, mention := range map[string]string{"/no/such/path": "does not exist", "/clickhouse": "other nodes", "/zookeeper/quota": "is empty, while"} {
		bothWays(t, c, Options{Path: path}, func(t *testing.T, r *Reader) {
			v := r.Check(t.Context(), onMain)
			if expect(t, v, "unknown", mention, "--ddl-path"); !v.Refuses() {
				t.Error("unknown does not refuse")
			}
			expect(t, r.Check(t.Context(), Request{Statements: []Statement{{}}}), "not-applicable")
		})
	}
	expect(t, open(t, c.Nodes[0], Options{}).Survey(t.Context(), Survey{Cluster: "mian"}), "unknown", "system.clusters has: main")

	closed := chtest.NewProxy(t, c.ZooKeeper.Addr())
	closed.Refuse(true)
	options := Options{ZooKeeper: ZooKeeper{Address: closed.Addr(), Timeout: time.Second}}
	expect(t, open(t, nil, options).Survey(t.Context(), Survey{}), "unknown", closed.Addr())
	expect(t, open(t, c.Nodes[0], options).Survey(t.Context(), Survey{}), "clear", "was read through SQL")
}

func TestChrootDigestTLSAndTheOperatorsPath(t *testing.T) {
	const path, identity = "/clickhouse/shop/task_queue/ddl", "ch:sesame"
	c := chtest.NewCluster(t, chtest.Options{Replicas: 1, DDLPath: path, ZooKeeperRoot: "/prod", ZooKeeperIdentity: identity})
	c.Nodes[0].Exec(t, "CREATE DATABASE d ON CLUSTER main")
	authority := chtest.NewAuthority(t)
	secure := authority.NewProxy(t, c.ZooKeeper.Addr()).Addr()
	survey := func(z ZooKeeper) Verdict { return open(t, nil, Options{ZooKeeper: z}).Survey(t.Context(), Survey{}) }

	expect(t, open(t, c.Nodes[0], Options{}).Survey(t.Context(), Survey{}), "clear", path)
	expect(t, survey(ZooKeeper{Address: secure + "/prod/", Identity: identity, TLS: cluster.TLS{CAFile: authority.CAFile}}), "clear", path)
	expect(t, survey(ZooKeeper{Address: "127.0.0.1:1," + c.ZooKeeper.Addr() + "/prod", Identity: identity}), "clear")
	expect(t, survey(ZooKeeper{Address: secure + "/prod", Identity: identity, Secure: true}), "unknown", "unknown authority")
	expect(t, survey(ZooKeeper{Address: c.ZooKeeper.Addr(), Identity: identity}), "unknown", "root")
	refused := survey(ZooKeeper{Address: c.ZooKeeper.Addr() + "/prod", Identity: "ch:not-sesame"})
	if expect(t, refused, "unknown", "refused the read"); strings.Contains(dump(refused), "sesame") {
		t.Errorf("the identity shows:\n%s", dump(refused))
	}
}

func TestReaderOutlivesAKeeperRestart(t *testing.T) {
	c := chtest.NewCluster(t, chtest.Options{Replicas: 1, ZooKeeperIdentity: "ch:sesame"})
	readers := []*Reader{open(t, c.Nodes[0], Options{}), open(t, c.Nodes[0], direct(c, Options{ZooKeeper: ZooKeeper{Identity: "ch:sesame"}}))}
	c.Nodes[0].Exec(t, "CREATE DATABASE before ON CLUSTER main")
	for _, r := range readers {
		expect(t, r.Check(t.Context(), onMain), "clear")
	}
	c.ZooKeeper.Stop()
	for _, r := range readers {
		expect(t, r.Check(t.Context(), onMain), "unknown")
	}
	c.ZooKeeper.Start(t)
	chtest.Eventually(t, "the server to reach ZooKeeper", func() bool { return readers[0].Check(t.Context(), onMain).Clear() })
	log, err := readers[1].LogOf(t.Context(), onMain.Statements[0])
	if err != nil {
		t.Fatal(err)
	}
	chtest.Eventually(t, "a direct read that needs the identity", func() bool {
		status, err := log.Status(t.Context(), Entry{Name: name(0)})
		return err == nil && status.Done()
	})
}
