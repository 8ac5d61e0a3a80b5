package queue

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"ddlgate/internal/chtest"
	"ddlgate/internal/cluster"
	"ddlgate/reports"
)

const create = "CREATE TABLE d.t ON CLUSTER main (n UInt8) ENGINE = Memory"

func TestFollowAnEntry(t *testing.T) {
	for release, start := range map[string]func(chtest.T) *chtest.Cluster{"current": chtest.SharedCluster, "18.16": chtest.Shared1816} {
		t.Run(release, func(t *testing.T) {
			c := start(t)
			db := c.NewDatabase(t)
			c.Nodes[1].Exec(t, "CREATE TABLE "+db+".t (n UInt8) ENGINE = Memory")
			bothWays(t, c, Options{}, func(t *testing.T, r *Reader) {
				log := logOf(t, r, Statement{Cluster: "main"})
				entry := submit(t, log, c.Nodes[0], "CREATE TABLE "+db+".t ON CLUSTER main (n UInt8 DEFAULT length('it\\'s')) ENGINE = Memory")
				if !strings.Contains(entry.Query, `'it\'s'`) || len(entry.Hosts) != len(c.Nodes) {
					t.Fatalf("got %+v", entry)
				}
				const tableExists = 57
				if h := awaitDone(t, log, entry).Hosts[1]; h.Host != c.Nodes[1].Addr() || h.Code != tableExists || !strings.Contains(h.Message, "already exists") {
					t.Errorf("got %+v", h)
				}
				if unfinished, err := log.Unfinished(t.Context()); len(unfinished) != 0 || err != nil {
					t.Errorf("unfinished: %v, %v", unfinished, err)
				}
				expect(t, r.Check(t.Context(), onMain), "clear")

				removeTree(t, c.ZooKeeper.Connect(t), c.DDLPath()+"/"+entry.Name)
				if status, err := log.Status(t.Context(), entry); !status.Vanished || status.Done() || err != nil {
					t.Errorf("an entry that is gone: %+v, %v", status, err)
				}
			})
		})
	}
}

func TestReplicasHaveTheirExecutorsOutcome(t *testing.T) {
	in := newIncident(t, chtest.SharedCluster(t))
	in.c.Nodes[0].Exec(t, in.sql("ALTER TABLE %s ADD COLUMN z UInt8 SETTINGS alter_sync = 2"))
	const duplicateColumn = 15
	log := logOf(t, in.r, onMain.Statements[0])
	status := awaitDone(t, log, submit(t, log, in.c.Nodes[0], in.sql("ALTER TABLE %s ON CLUSTER main ADD COLUMN z UInt8")))
	for i, shard := range in.c.Shards() {
		for _, n := range shard {
			h := status.Hosts[status.index(n.Addr())]
			if h.Code != []int{duplicateColumn, 0}[i] || !slices.Contains(addresses(shard...), h.Executor) {
				t.Errorf("got %+v", h)
			}
		}
	}
}

// Through 24.8 a replica gives up after waiting an hour for its shard's executor.
func TestWaitingReplicasTimeOutIsNoFailure(t *testing.T) {
	c := chtest.SharedCluster(t)
	q := newFakeQueue(t, c)
	q.add(1, "OPTIMIZE TABLE d.t ON CLUSTER main FINAL", "a:1", "b:1")
	q.mark(1, "finished", "159\nTask query-0000000001 was not executed by anyone, maximum timeout exceeded", "b:1")
	log := logOf(t, q.serve(open(t, c.Nodes[0], Options{})), onMain.Statements[0])
	expectWaiter := func(state HostState) {
		t.Helper()
		status, err := log.Status(t.Context(), Entry{Name: name(1), Number: 1, Hosts: []string{"a:1", "b:1"}})
		if err != nil || status.Hosts[1].State != state || status.Hosts[1].Code != 0 {
			t.Errorf("got %+v, %v", status, err)
		}
	}
	q.put(name(1)+"/shards/a:1,b:1/tries_to_execute", "1")
	expectWaiter(Waiting)
	q.put(name(1)+"/shards/a:1,b:1/lock", "a:1")
	q.mark(1, "active", "", "a:1")
	expectWaiter(Active)
	q.put(name(1)+"/shards/a:1,b:1/executed", "a:1")
	q.finish(1, "a:1")
	expectWaiter(Finished)
}

func TestRepeatedReadsCostOneQuery(t *testing.T) {
	in := newIncident(t, chtest.SharedCluster(t))
	node, log := in.c.Nodes[0], logOf(t, in.r, onMain.Statements[0])
	request := Request{Statements: []Statement{{Cluster: "main", Table: in.table}}, Recheck: true}
	entry := submit(t, log, node, in.sql("ALTER TABLE %s ON CLUSTER main ADD COLUMN z UInt8"))
	awaitDone(t, log, entry)
	queries := func() int {
		node.Exec(t, "SYSTEM FLUSH LOGS query_log")
		return node.Int(t, "SELECT count() FROM system.query_log WHERE type = 'QueryStart' AND is_initial_query AND client_name LIKE 'ddlgate%'")
	}
	// What a recheck trusts may lapse between the two, on a slow machine.
	chtest.Eventually(t, "a recheck and a status to take one query each", func() bool {
		expect(t, in.r.Check(t.Context(), request), "clear")
		before := queries()
		expect(t, in.r.Check(t.Context(), request), "clear")
		if seen, err := log.Seen(t.Context()); seen != entry.Number || err != nil {
			t.Fatalf("seen %d, %v", seen, err)
		}
		awaitDone(t, log, entry)
		return queries()-before == 2
	})
}

func TestQueuesThatNoHealthyServerWrites(t *testing.T) {
	t.Parallel()
	c := chtest.NewCluster(t, chtest.Options{})
	t.Run("memory", func(t *testing.T) { readerRemembersAndForgets(t, c) })
	all := addresses(c.Nodes...)
	first, rest := all[0], all[1:]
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
		"up but idle, far behind": {want: blocked(reports.CauseHostNotTakingTasks, c.Nodes[0]), mentions: []string{"and 38 more wait for " + name(1)}, write: func(q fakeQueue) {
			for n := 1; n <= 40; n++ {
				q.add(n, create, all[:2]...)
				q.finish(n, all[1])
			}
		}},
		"no directories yet": {want: blocked(reports.CauseHostNotTakingTasks, c.Nodes[0]), write: func(q fakeQueue) {
			q.put(name(1), entryData(create, first))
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
			bothWays(t, c, Options{BlockedAfter: atOnce}, func(t *testing.T, r *Reader) {
				expect(t, q.serve(r).Survey(t.Context(), Survey{}), test.want, test.mentions...)
				expect(t, r.Check(t.Context(), onMain), test.want) // from memory this time
			})
		})
	}
}

// countingTree counts the directories listed, and can act between two reads.
type countingTree struct {
	tree
	listed int
	before func(paths []string)
}

func (c *countingTree) Nodes(ctx context.Context, paths []string, detailAfter string) (map[string][]cluster.Node, error) {
	c.listed += len(paths)
	if c.before != nil {
		c.before(paths)
	}
	return c.tree.Nodes(ctx, paths, detailAfter)
}

func readerRemembersAndForgets(t *testing.T, c *chtest.Cluster) {
	t.Helper()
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
	for path, mention := range map[string]string{"/no/such/path": "does not exist", "/clickhouse": "other nodes", "/zookeeper/quota": "is not this server's"} {
		bothWays(t, c, Options{Path: path}, func(t *testing.T, r *Reader) {
			v, mention := r.Check(t.Context(), onMain), mention
			if r.keeper == nil {
				mention = "is not the server's queue, which is " + c.DDLPath()
			}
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
	t.Parallel()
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
	t.Parallel()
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
