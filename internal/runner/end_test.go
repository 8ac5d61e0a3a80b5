package runner_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"ddlgate/internal/chtest"
	"ddlgate/reports"
)

func TestFailureOnOneHostStopsTheRunAndIsResumed(t *testing.T) {
	t.Parallel()
	c := chtest.SharedCluster(t)
	db, odd := c.NewDatabase(t), c.Nodes[3]
	p := newProject(t, c.Nodes[0], db)
	r := p.startBehindLatch("CREATE TABLE b ON CLUSTER main (x UInt8) ENGINE = Memory", "CREATE TABLE c ON CLUSTER main (x UInt8) ENGINE = Memory")(func() {
		odd.Exec(t, "CREATE TABLE "+db+".b (x UInt8) ENGINE = Memory")
	})
	r.exits(4).says("code 57", "m/1.sql:2", "the hosts may now differ", "1 done, 1 failed, 1 not submitted")
	for _, n := range c.Nodes {
		state := map[bool]string{true: "failed", false: "done"}[n == odd]
		if !regexp.MustCompile(regexp.QuoteMeta(n.Addr()) + `\W+` + state).MatchString(r.stdout.String()) {
			t.Errorf("the table does not have %s as %s: %s", n.Addr(), state, r)
		}
	}
	odd.Exec(t, "DROP TABLE "+db+".b")
	p.apply(0, "m", asJSON).outcomes("already-done done done")
	each(t, c.Nodes, "SELECT count() FROM system.tables WHERE database = '"+db+"'", "2")
}

func TestUpdateThatFailedOnOneShardIsNotRepeated(t *testing.T) {
	t.Parallel()
	c := chtest.SharedCluster(t)
	db, lacking := counter(t, c, 10), c.Shards()[1]
	p := newProject(t, c.Nodes[0], db)
	d := p.startBehindLatch("ALTER TABLE t ON CLUSTER main "+increment)(func() {
		lacking[0].Exec(t, "ALTER TABLE "+db+".t DROP COLUMN c", chtest.With("alter_sync", "2"))
	}, asJSON).exits(4).report()
	// The replica that only waited has its executor's outcome.
	for _, h := range d.Statements[1].Run.Hosts {
		if lacks := h.Host == lacking[0].Addr() || h.Host == lacking[1].Addr(); lacks != (h.State == reports.HostFailed) {
			t.Errorf("%s is %s", h.Host, h.State)
		}
	}
	p.apply(5, "m").says("a second run would repeat that", "--resolve done", ": not judged")
	p.apply(0, "m", "--resolve", "done", asJSON).outcomes("already-done already-done")
	if n := queued(t, c, db+".t"); n != 1 {
		t.Errorf("%d entries", n)
	}
}

func TestHostThatStillMutatesIsNotDone(t *testing.T) {
	t.Parallel()
	c := chtest.SharedCluster(t)
	db, stopped := counter(t, c, 10), c.Nodes[3]
	p := newProject(t, c.Nodes[0], db)
	p.write("1.sql", "ALTER TABLE t ON CLUSTER main "+increment)
	stopped.Exec(t, "SYSTEM STOP MERGES "+db+".t")
	r := p.start("apply", "m", asJSON)
	r.untilSaid("mutating " + db + ".t on " + stopped.Addr() + ":")
	hosts := r.interrupt().exits(5).report().Statements[0].Run.Hosts
	if len(hosts) != len(c.Nodes) || slices.ContainsFunc(hosts, func(h reports.HostRun) bool { return (h.Host == stopped.Addr()) != (h.State == reports.HostRunning) }) {
		t.Errorf("only %s is running: %v", stopped.Addr(), hosts)
	}
	stopped.Exec(t, "SYSTEM START MERGES "+db+".t")
	p.apply(0, "m")
	each(t, c.Nodes, "SELECT sum(c) FROM "+db+".t", "10")
}

func TestFailingMutationOnTheCluster(t *testing.T) {
	t.Parallel()
	c := chtest.SharedCluster(t)
	db := counter(t, c, 10)
	p := newProject(t, c.Nodes[0], db)
	p.write("1.sql", "ALTER TABLE t ON CLUSTER main "+unparsable, "CREATE TABLE after (a UInt8) ENGINE = Memory")
	p.apply(1, "m").says("the mutation would never end")
	r := p.apply(4, "m", "--allow", "failing-conversion").says("keeps failing", "Cannot parse", "KILL MUTATION WHERE database = '"+db+"' AND table = 't' AND mutation_id = '0000000000'", "1 not submitted")
	followAdvice(t, r.stdout.String(), c.Nodes)
	each(t, c.Nodes[:1], "SELECT count() FROM system.mutations WHERE database = '"+db+"'", "0")
	// The mended statement is safe to run over what the killed one did.
	p.write("1.sql", "ALTER TABLE t ON CLUSTER main UPDATE c = 7 WHERE id < 1000")
	p.apply(0, "m")
	each(t, c.Nodes, "SELECT sum(c) FROM "+db+".t", "70")
}

func TestFailingMutationIsCuredAndMended(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	for name, broken := range map[string]string{
		"polled":     "ALTER TABLE t " + unparsable,
		"awaited":    "ALTER TABLE t " + unparsable + " SETTINGS mutations_sync = 1",
		"DELETE":     "DELETE FROM t WHERE id < 1000 AND toUInt8(s) = 1",
		"conversion": "ALTER TABLE t MODIFY COLUMN s UInt8",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := modernTable(t, n)
			p := newProject(t, n, db)
			p.flags = append(p.flags, "--no-probe")
			p.write("1.sql", broken)
			r := p.apply(4, "m").says("keeps failing", "Cannot parse")
			followAdvice(t, r.stdout.String(), []*chtest.Node{n})
			p.write("1.sql", "ALTER TABLE t "+increment)
			p.apply(0, "m")
			each(t, []*chtest.Node{n}, "SELECT sum(c) FROM "+db+".t WHERE s = 'x'", "90")
		})
	}
}

func TestKilledMutationIsNoSuccess(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	db := modernTable(t, n)
	n.Exec(t, "SYSTEM STOP MERGES "+db+".t")
	p := newProject(t, n, db)
	p.write("1.sql", "ALTER TABLE t "+increment)
	r := p.start("apply", "m")
	p.untilRecorded(r, isMutating)
	n.Exec(t, "KILL MUTATION WHERE database = '"+db+"'")
	r.exits(5).says("was not seen to finish", "--resolve retry")
	n.Exec(t, "SYSTEM START MERGES "+db+".t")
	p.apply(5, "m", asJSON).outcomes("unknown")
	p.apply(0, "m", "--resolve", "retry", asJSON).outcomes("done")
	// A flag that stays in a script repeats nothing.
	p.apply(0, "m", "--resolve", "retry").says("--resolve was not needed")
	each(t, []*chtest.Node{n}, "SELECT sum(c) FROM "+db+".t", "90")
}

func TestSetAndUseHoldAcrossReconnections(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	for name, address := range map[string]string{"native": n.Addr(), "http": n.HTTPAddr()} {
		t.Run(name, func(t *testing.T) {
			db, proxy := n.NewDatabase(t), chtest.NewProxy(t, address)
			p := newProject(t, n, "default").via(map[bool]string{true: "http://"}[name == "http"] + proxy.Addr())
			const seen = " ENGINE = Memory AS SELECT concat(currentDatabase(), ' ', value) AS v FROM system.settings WHERE name = 'max_threads'"
			p.write("1.sql", "SET max_threads = 77", "USE "+db, "CREATE TABLE first"+seen, "CREATE TABLE cut (a UInt8) ENGINE = Memory", "CREATE TABLE second"+seen)
			p.write("2.sql", "CREATE TABLE "+db+".third"+seen)
			cut := proxy.CutBefore("CREATE TABLE cut")
			p.apply(0, "m")
			<-cut
			each(t, []*chtest.Node{n}, "SELECT v FROM "+db+".second", db+" 77")
			each(t, []*chtest.Node{n}, "SELECT v LIKE 'default %' AND v != 'default 77' FROM "+db+".third", "1")

			// A later run goes on in the file's session too.
			p.write("1.sql", "SET max_threads = 77", "USE "+db, "CREATE TABLE first"+seen, "CREATE TABLE cut (a UInt8) ENGINE = Memory", "CREATE TABLE second"+seen,
				"CREATE TABLE fourth"+seen)
			p.apply(0, "m")
			each(t, []*chtest.Node{n}, "SELECT v FROM "+db+".fourth", db+" 77")
		})
	}
}

func TestLoadBalancer(t *testing.T) {
	t.Parallel()
	c := chtest.NewCluster(t, chtest.Options{Shards: 2, Replicas: 1})
	holders := func(db, tables string) []*chtest.Node {
		return slices.DeleteFunc(slices.Clone(c.Nodes), func(n *chtest.Node) bool {
			return n.Value(t, "SELECT arrayStringConcat(arraySort(groupArray(name))) FROM system.tables WHERE database = '"+db+"'") != tables
		})
	}
	create := func(name string) string { return "CREATE TABLE " + name + " (a UInt8) ENGINE = Memory" }
	for scheme, address := range map[string]func(*chtest.Node) string{"clickhouse": (*chtest.Node).Addr, "http": (*chtest.Node).HTTPAddr} {
		db, balancer := c.NewDatabase(t), chtest.NewProxy(t, address(c.Nodes[0]), address(c.Nodes[1]))
		p := newProject(t, c.Nodes[0], db).via(scheme + "://" + balancer.Addr())
		p.write("1.sql", create("a"), create("b"), create("c"))
		p.write("2.sql", create("d"))
		balancer.CutAfter(create("b"))
		p.apply(0, "m")
		p.write("2.sql", create("d"), create("e"))
		p.apply(0, "m")
		p.write("3.sql", create("f"))
		p.apply(0, "m")
		if len(holders(db, "abcdef")) != 1 || len(holders(db, "")) != 1 {
			t.Errorf("over %s the tables are not all on one server", scheme)
		}
	}

	db, gate := c.NewDatabase(t), newLatch(t)
	p := newProject(t, c.Nodes[0], db).via(chtest.NewProxy(t, c.Nodes[0].Addr(), c.Nodes[1].Addr()).Addr())
	p.write("1.sql", create("a"), "INSERT INTO a SELECT * FROM "+gate.table, create("b"))
	r := p.start("apply", "m", "--allow", "schema-mismatch")
	r.until("the INSERT runs", gate.isReached)
	other := holders(db, "")[0]
	holders(db, "a")[0].Kill()
	r.exits(5).says("no longer leads there")
	each(t, []*chtest.Node{other}, "SELECT count() FROM system.tables WHERE database = '"+db+"'", "0")
}

// TestQueueTrouble has the cases that hold the queue or lose a host, in turn on one cluster.
func TestQueueTrouble(t *testing.T) {
	t.Parallel()
	c := chtest.NewCluster(t, chtest.Options{})
	first, second := c.Nodes[0], c.Nodes[1]
	const create = "CREATE TABLE after ON CLUSTER main (a UInt8) ENGINE = Memory"
	begin := func(t *testing.T) (db string, p *project, gate *latch) {
		db = c.NewDatabase(t)
		p = newProject(t, first, db)
		p.flags = append(p.flags, "--allow", "blocking-backfill")
		return db, p, newLatch(t)
	}

	t.Run("its own entry is awaited, and is no blocker", func(t *testing.T) {
		db, p, gate := begin(t)
		p.write("1.sql", gate.holds("slow"), create)
		r := p.start("apply", "m")
		p.untilRecorded(r, isQueued)
		r.untilSaid("waiting for " + first.Addr())
		r.interrupt().exits(5).says("running: interrupted", "it goes on", "query-", "1 running, 1 not submitted")
		r = p.start("apply", "m", asJSON, "--blocked-after", "1ms")
		r.untilSaid("an earlier run submitted it")
		gate.open()
		r.exits(0).outcomes("already-done done")
		if n := queued(t, c, db+".slow"); n != 1 {
			t.Errorf("%d entries", n)
		}
	})

	t.Run("a queued statement is adopted with no journal", func(t *testing.T) {
		db, p, gate := begin(t)
		p.write("1.sql", "CREATE TABLE before ON CLUSTER main (a UInt8) ENGINE = Memory", gate.holds("slow"), create)
		r := p.start("apply", "m")
		r.until("the hosts run it", gate.isReached)
		r.kill()
		p.loseJournal()
		r = p.start("apply", "m", asJSON, "--blocked-after", "1ms")
		r.untilSaid("m/1.sql:2")
		gate.open()
		r.exits(0).outcomes("already-done already-done done")
		if n := queued(t, c, " "+db+"."); n != 3 {
			t.Errorf("%d entries", n)
		}
	})

	t.Run("a queued statement that a later entry undoes is not adopted", func(t *testing.T) {
		db, p, gate := begin(t)
		made := strings.Replace(create, "after", db+".after", 1)
		for _, sql := range []string{gate.holds(db + ".theirs"), made, "DROP TABLE " + db + ".after ON CLUSTER main"} {
			first.Exec(t, sql, noWait)
		}
		p.apply(2, "--query", create).says("behind it changes the same again")
		gate.open()
		first.Exec(t, made)
	})

	t.Run("--wait outlasts a blockage", func(t *testing.T) {
		db, p, gate := begin(t)
		first.Exec(t, gate.holds(db+".theirs"), noWait)
		r := p.start("apply", "--query", create, "--blocked-after", "1ms", "--wait", "2m")
		r.untilSaid("waiting: the queue is blocked")
		if queued(t, c, db+".after") != 0 {
			t.Error("it joined a blocked queue")
		}
		gate.open()
		r.exits(0)
	})

	t.Run("the queue is checked before each statement", func(t *testing.T) {
		db, p, gate := begin(t)
		local := newLatch(t)
		p.write("1.sql", "CREATE TABLE first ENGINE = Memory AS SELECT * FROM "+local.table, create)
		r := p.start("apply", "m", "--blocked-after", "1ms")
		r.until("the first statement runs", local.isReached)
		first.Exec(t, gate.holds(db+".theirs"), noWait)
		local.open()
		r.exits(6).says("the DDL queue is now blocked", "theirs", "1 done, 1 not submitted")
		if queued(t, c, db+".after") != 0 {
			t.Error("it joined a blocked queue")
		}
		gate.open()
		p.apply(0, "m", asJSON).outcomes("already-done done")
	})

	t.Run("a change of hosts stops the run", func(t *testing.T) {
		db, p, gate := begin(t)
		p.file = "journal" // a stopped run would lose the table to its own silence
		p.write("1.sql", strings.Replace(create, "after", "before", 1), "SELECT * FROM "+gate.table, create)
		r := p.start("apply", "m")
		r.until("the second statement runs", gate.isReached)
		r.signal(syscall.SIGSTOP)
		gate.open()
		chtest.Eventually(t, "it to end", func() bool {
			return first.Int(t, "SELECT count() FROM system.processes WHERE query_id LIKE 'ddlgate-%'") == 0
		})
		c.SetRemoteServers(t, chtest.ClusterXML("main", []*chtest.Node{first}))
		defer c.SetRemoteServers(t, chtest.ClusterXML("main", c.Nodes))
		if r.signal(syscall.SIGCONT).exits(6); queued(t, c, db+".after") != 0 {
			t.Errorf("it was submitted: %s", r)
		}
		r.says("changed during the run (" + second.Addr() + " left)")
	})

	t.Run("--skip-host", func(t *testing.T) {
		db := counter(t, c, 10)
		p := newProject(t, first, db)
		p.write("1.sql", create, "ALTER TABLE t ON CLUSTER main "+increment)
		second.Stop(t)
		p.apply(3, "m").says(second.Addr())
		d := p.apply(0, "m", asJSON, "--skip-host", second.Addr()).outcomes("done done").report()
		skipped := func(h reports.HostRun) bool { return h.Host == second.Addr() && h.State == reports.HostSkipped }
		if !slices.ContainsFunc(d.Statements[1].Run.Hosts, skipped) || !slices.Equal(d.Queue.SkippedHosts, []string{second.Addr()}) {
			t.Errorf("the report does not say that it was left out: %+v", d)
		}
		each(t, c.Nodes[:1], "SELECT sum(c) FROM "+db+".t", "10")

		chtest.Eventually(t, "the replica to be inactive", func() bool {
			return first.Int(t, "SELECT active_replicas FROM system.replicas WHERE database = '"+db+"'") == 1
		})
		p.write("2.sql", "ALTER TABLE t ON CLUSTER main ADD COLUMN x UInt8", "ALTER TABLE t ADD COLUMN y UInt8")
		p.apply(0, "m", asJSON, "--skip-host", second.Addr()).outcomes("already-done already-done done done")
		each(t, c.Nodes[:1], "SELECT sum(x + y) FROM "+db+".t", "0")

		p.start("status", "m").exits(0).says("partial", "is not known to have run on "+second.Addr())
		p.apply(3, "m").says("has yet to run this")
		second.Start(t)
		p.apply(0, "m", asJSON, "--wait", "2m").outcomes("already-done already-done already-done already-done")
		p.start("status", "m").exits(0).says("2 applied")
		each(t, c.Nodes, "EXISTS TABLE "+db+".after", "1")
		each(t, c.Nodes, "SELECT sum(c) FROM "+db+".t", "10")

		// The host reports the entry, and has yet to mutate.
		p.write("3.sql", "CREATE TABLE own ON CLUSTER main (id UInt64, c UInt64) ENGINE = MergeTree ORDER BY id")
		p.apply(0, "m")
		second.Exec(t, "INSERT INTO "+db+".own VALUES (1, 0)")
		second.Exec(t, "SYSTEM STOP MERGES "+db+".own")
		p.write("4.sql", "ALTER TABLE own ON CLUSTER main "+increment)
		p.apply(0, "m", "--skip-host", second.Addr())
		r := p.start("apply", "m")
		r.untilSaid("on " + second.Addr() + ", which --skip-host left out")
		second.Exec(t, "SYSTEM START MERGES "+db+".own")
		r.exits(0)
		each(t, c.Nodes[1:], "SELECT sum(c) FROM "+db+".own", "1")

		second.Exec(t, "SYSTEM STOP MERGES "+db+".own")
		p.write("5.sql", "ALTER TABLE own ON CLUSTER main UPDATE c = 7 WHERE id = 1")
		p.apply(0, "m", "--skip-host", second.Addr())
		chtest.Eventually(t, "the host to have the mutation", func() bool {
			return second.Int(t, "SELECT count() FROM system.mutations WHERE NOT is_done AND database = '"+db+"'") == 1
		})
		second.Exec(t, "KILL MUTATION WHERE database = '"+db+"' AND NOT is_done")
		p.apply(5, "m").says("does not list the statement's mutation")
	})

	t.Run("a skipped host fails when it is back", func(t *testing.T) {
		db := first.NewDatabase(t)
		second.Exec(t, "CREATE DATABASE IF NOT EXISTS "+db)
		p, skip := newProject(t, first, db), []string{"m", "--skip-host", second.Addr()}
		p.write("1.sql", "CREATE TABLE t ON CLUSTER main (a UInt8) ENGINE = "+chtest.ReplicatedEngine(db+".t")+" ORDER BY a")
		p.write("2.sql", "ALTER TABLE t ON CLUSTER main ADD COLUMN b UInt8")
		second.Stop(t)
		p.apply(1, skip...).says("schema-mismatch", "only while the table has this definition")
		p.apply(0, append(skip, "--allow", "schema-mismatch")...)
		second.Start(t)
		for _, word := range []string{"--verbose", "--resolve=retry"} {
			p.apply(4, "m", "--wait", "2m", word).says(second.Addr()+" was left out by --skip-host: it has since failed", "ddlgate drift")
		}
		if p.start("status", "m").exits(0).says("2 partial"); second.Int(t, "EXISTS TABLE "+db+".t") != 0 || queued(t, c, db+".t") != 2 {
			t.Error("the host has the table, or a statement was submitted again")
		}
		p.apply(0, "m", "--wait", "2m", "--resolve", "done")
		p.start("status", "m").exits(0).says("2 applied")
	})

	t.Run("an entry that vanishes is no success", func(t *testing.T) {
		second.Stop(t)
		p := newProject(t, first, first.NewDatabase(t))
		p.write("1.sql", create)
		r := p.start("apply", "m", "--force-queue", "a test")
		r.untilSaid("waiting for " + second.Addr() + " to run")
		entries := c.QueueEntries(t)
		removeTree(t, c.ZooKeeper.Connect(t), fmt.Sprint(c.DDLPath(), "/", entries[len(entries)-1]))
		r.exits(5).says("is gone from the DDL queue", "--resolve")
		p.apply(5, "m", asJSON).outcomes("unknown")
	})
}

func TestStatementWithoutOnClusterWaitsForTheOtherReplica(t *testing.T) {
	t.Parallel()
	c := chtest.SharedCluster(t)
	db, shard := counter(t, c, 10), c.Shards()[0]
	shard[1].Exec(t, "SYSTEM STOP REPLICATION QUEUES "+db+".t")
	p := newProject(t, shard[0], db)
	r := p.start("apply", "--query", "ALTER TABLE t "+increment+"; ALTER TABLE t ADD COLUMN more UInt8")
	r.untilSaid("mutating " + db + ".t on " + shard[1].Addr() + ":")
	shard[1].Exec(t, "SYSTEM START REPLICATION QUEUES "+db+".t")
	r.exits(0)
	each(t, shard, "SELECT sum(c + more) FROM "+db+".t", "10")
}

func TestCureKillsEveryCopyOfADelete(t *testing.T) {
	t.Parallel()
	c := chtest.SharedCluster(t)
	first, db := c.Nodes[0], c.NewReplicatedDatabase(t)
	first.Exec(t, "CREATE TABLE "+db+".t (s String) ENGINE = ReplicatedMergeTree ORDER BY tuple()")
	first.Exec(t, "INSERT INTO "+db+".t VALUES ('bad')")
	p := newProject(t, first, db)
	p.write("1.sql", "DELETE FROM t WHERE toUInt8(s) = 1 SETTINGS lightweight_deletes_sync = 0")
	followAdvice(t, p.apply(4, "m", "--no-probe", "--allow", "unbounded-mutation").stdout.String(), c.Nodes)
	chtest.Eventually(t, "no mutation to be left", func() bool {
		return first.Int(t, "SELECT count() FROM system.mutations WHERE NOT is_done AND database = '"+db+"'") == 0
	})
}
