package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"ddlgate/internal/chtest"
)

const (
	modifyTTL  = "alter table t1 on cluster '{cluster}' modify ttl dt + interval 1 week"
	deleteRows = "alter table t1 on cluster '{cluster}' delete where c1 = 1"
	createT2   = "create table t2 on cluster '{cluster}' (id UInt64) engine = MergeTree order by id"

	// Each shard has a partition for each of these days, up to today. The three oldest are over a week old.
	daysAgo    = "[0, 1, 2, 3, 10, 11, 12]"
	rowsPerDay = 40_000
	// rowsLeft is what both statements leave on a host.
	rowsLeft = 4 * rowsPerDay * 9 / 10

	// A demo has no terabytes, so mutations write slowly, and like those of a large table take few parts at a time.
	slowDisks = "<max_local_write_bandwidth>60000</max_local_write_bandwidth>"
	fewAtOnce = "number_of_free_entries_in_pool_to_execute_mutation = 32"
)

// Exit statuses of ddlgate, and ClickHouse's code for TIMEOUT_EXCEEDED.
const (
	exitOK      = 0
	exitRefused = 1
	exitBlocked = 3
	exitRunning = 5
	codeTimeout = 159
)

// overrides are the findings that someone who insists on the two statements has to accept.
var overrides = strings.Fields("--allow ttl-materialize --allow delete-mutation --allow unbounded-mutation --allow mutation-backlog --allow stalls-queue")

func (d *demo) replay() {
	d.setUp()
	d.refuse()
	d.force()
	d.cure()
	d.takeBackTTL()
	d.goByPartition()
	d.narrate("That is all. The cluster is now stopped and its data removed.")
}

func (d *demo) setUp() {
	d.narrate("1. A cluster of 3 shards x 2 replicas starts on loopback. Its disks are slowed,\n" +
		"   so that a few megabytes take as long to rewrite as a large table would.")
	d.cluster = chtest.NewCluster(d, chtest.Options{Shards: 3, Profile: slowDisks})
	d.cluster.ExecEach(d, "CREATE TABLE t1 (dt Date, id UInt64, c1 UInt8, session UInt64) ENGINE = "+
		chtest.ReplicatedEngine("default.t1")+" PARTITION BY dt ORDER BY id SETTINGS min_bytes_for_wide_part = 0, "+fewAtOnce)
	for _, shard := range d.cluster.Shards() {
		shard[0].Exec(d, fmt.Sprintf("INSERT INTO t1 SELECT today() - arrayJoin(%s) AS dt, number, number %% 10, cityHash64(number, dt) FROM numbers(%d)", daysAgo, rowsPerDay),
			chtest.With("max_local_write_bandwidth", "0"))
	}
	d.cluster.ExecEach(d, "SYSTEM SYNC REPLICA t1")
	d.ddlgate(exitOK, "", "client", "--query", "select version(), count() from cluster(main, default.t1)")
}

func (d *demo) refuse() {
	d.narrate("2. Someone wants to clear out old data. ddlgate says what that would cost, and refuses.")
	d.ddlgate(exitRefused, "ttl-materialize", "plan", "--query", modifyTTL)
	migration := modifyTTL + ";\n" + deleteRows + ";\n"
	d.check(os.WriteFile(filepath.Join(d.dir, "cleanup.sql"), []byte(migration), 0o600))
	fmt.Fprint(d.out, "$ cat cleanup.sql\n", migration, "\n")
	d.queuesNothing(func() {
		output := d.ddlgate(exitRefused, "ttl-materialize", "apply", "cleanup.sql")
		if !strings.Contains(output, "delete-mutation") || !strings.Contains(output, "MiB") {
			d.Fatalf("ddlgate did not size and refuse both statements")
		}
	})
}

func (d *demo) force() {
	d.narrate("3. They insist, and press Ctrl-C when each statement seems to hang.")
	for i, sql := range []string{deleteRows, modifyTTL} {
		mutating := func() bool {
			return !slices.ContainsFunc(d.cluster.Nodes, func(n *chtest.Node) bool { return n.Int(d, "SELECT count() FROM system.mutations") <= i })
		}
		if _, exit := d.runUntil(mutating, append([]string{"apply", "--query", sql}, overrides...)); exit != exitRunning {
			d.Fatalf("ddlgate apply should say that the statement is still running")
		}
	}

	d.narrate("4. From now on even a CREATE times out, and the server's error does not say why.")
	fmt.Fprintln(d.out, ":)", createT2)
	refusal := d.cluster.Nodes[0].Refusal(d, createT2, chtest.With("distributed_ddl_task_timeout", "2"))
	fmt.Fprintln(d.out, refusal)
	if refusal.Code != codeTimeout {
		d.Fatalf("the CREATE did not time out")
	}
}

func (d *demo) cure() {
	d.narrate("5. ddlgate names the cause. By default it would give the entry a minute first.\n" +
		"   Its cure is run as printed, and it is asked again until the queue is clear.")
	check := []string{"queue", "--blocked-after", "2s"}
	output, exit := d.ddlgate(exitBlocked, "blocked[mutation]", check...), exitBlocked
	for round := 0; exit != exitOK; round++ {
		if round == 6 {
			d.Fatalf("the cures have not cleared the queue")
		}
		d.runPrintedCure(output)
		output, exit = d.run(append(check, "--wait", "3s"))
	}
	for _, n := range d.cluster.Nodes {
		chtest.Eventually(d, "the CREATE to reach "+n.Name, func() bool { return n.Int(d, "EXISTS TABLE t2") == 1 })
	}
	if n := d.cluster.Nodes[0]; n.Int(d, "SELECT count() FROM t1") == rowsLeft && !strings.Contains(output, "QUERY_WAS_CANCELLED") {
		d.Fatalf("the statements ended by themselves, and not by the cure")
	}
	fmt.Fprintln(d.out, "The CREATE has now reached all six hosts.")
}

func (d *demo) takeBackTTL() {
	d.narrate("6. The new TTL still stands, and still rewrites the table. They take that back too.")
	for _, sql := range []string{"kill mutation on cluster '{cluster}' where table = 't1'", "alter table t1 on cluster '{cluster}' remove ttl"} {
		fmt.Fprintln(d.out, ":)", sql)
		d.cluster.Nodes[0].Exec(d, sql)
	}
}

func (d *demo) goByPartition() {
	d.narrate("7. The same file runs one partition at a time, while someone else creates tables.")
	done, created := make(chan struct{}), make(chan string)
	go func() { created <- d.createTablesUntil(done) }()
	d.ddlgate(exitOK, "", "apply", "--by-partition", "--wait", "5m", "cleanup.sql")
	close(done)
	if failure := <-created; failure != "" {
		d.Fatalf("%s", failure)
	}
	for _, n := range d.cluster.Nodes {
		// The migration renews the expiry times, and a merge then drops the expired parts.
		chtest.Eventually(d, "the old rows to expire on "+n.Name, func() bool { return n.Int(d, "SELECT countIf(dt < today() - 7) FROM t1") == 0 })
		if got := n.Value(d, "SELECT (count(), countIf(c1 = 1)) FROM t1"); got != "("+strconv.Itoa(rowsLeft)+",0)" {
			d.Fatalf("%s has (rows, rows that should be gone) = %s", n.Name, got)
		}
	}
	fmt.Fprintf(d.out, "Each host has the %d rows that should stay, and no other.\n\n", rowsLeft)
	d.ddlgate(exitOK, "clear", "queue")
}

// createTablesUntil creates a table ON CLUSTER every two seconds. It returns what went wrong, if anything did.
func (d *demo) createTablesUntil(done <-chan struct{}) (failure string) {
	var longest time.Duration
	for count := 0; ; count++ {
		select {
		case <-done:
			if count == 0 {
				return "no CREATE ran beside the migration"
			}
			fmt.Fprintf(d.out, "Meanwhile %d CREATEs went through the queue. The slowest took %.1f s.\n", count, longest.Seconds())
			return ""
		case <-time.After(2 * time.Second):
		}
		began := time.Now()
		sql := strings.Replace(createT2, "t2", "other"+strconv.Itoa(count), 1)
		if _, err := d.cluster.Nodes[1].Query(d.ctx, sql, chtest.With("distributed_ddl_task_timeout", "15")); err != nil {
			return err.Error()
		}
		longest = max(longest, time.Since(began))
	}
}

func (d *demo) queuesNothing(step func()) {
	before := len(d.cluster.QueueEntries(d))
	step()
	if added := len(d.cluster.QueueEntries(d)) - before; added != 0 {
		d.Fatalf("ddlgate added %d entries to the queue", added)
	}
	fmt.Fprintln(d.out, "Keeper confirms that nothing was queued.")
}
