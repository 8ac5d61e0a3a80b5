package runner_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"ddlgate/internal/chtest"
	"ddlgate/reports"
)

var faultKinds = []string{"SIGKILL", "cut connection", "replica restart", "ZooKeeper restart", "killed mutation", "frozen runner"}

// TestFaults races two runs from different hosts and folders, strikes at a seeded moment, and goes on as an operator
// would until a run ends well. Whatever any run calls done must show on the servers at once, and exactly once.
// DDLGATE_FAULT_SEEDS=1-60 runs each of those seeds in each of the modes, which by default take turns.
// DDLGATE_FAULT_MODES=each-host chooses among them.
func TestFaults(t *testing.T) {
	t.Parallel()
	seeds := os.Getenv("DDLGATE_FAULT_SEEDS")
	from, to, _ := strings.Cut(cmp.Or(seeds, "1-6"), "-")
	first, err1 := strconv.Atoi(from)
	last, err2 := strconv.Atoi(cmp.Or(to, from))
	if err1 != nil || err2 != nil {
		t.Fatalf("DDLGATE_FAULT_SEEDS is %q; write it like 7 or 1-60", seeds)
	}
	modes := strings.Split(cmp.Or(os.Getenv("DDLGATE_FAULT_MODES"), "Atomic,Replicated,each-host"), ",")
	const seedsPerCluster = 12
	for first := first; first <= last; first += seedsPerCluster {
		t.Run(fmt.Sprint("from ", first), func(t *testing.T) {
			t.Parallel()
			c := chtest.NewCluster(t, chtest.Options{Shards: 2})
			for seed := first; seed <= min(last, first+seedsPerCluster-1); seed++ {
				for i, mode := range modes {
					if seeds != "" || seed/2%len(modes) == i {
						t.Run(fmt.Sprint(seed, " ", faultKinds[seed%len(faultKinds)], " ", mode), func(t *testing.T) { newTrial(t, c, seed, mode).run() })
					}
				}
			}
		})
	}
}

// change is a statement whose effect can be counted.
type change struct {
	sql string
	// count gives on each of nodes how often it has taken effect.
	count string
	nodes []*chtest.Node
	// byHand, if set, gives one node's shard its effect.
	byHand string
}

// trial is one seed of TestFaults.
type trial struct {
	t        *testing.T
	c        *chtest.Cluster
	random   *rand.Rand
	kind, db string
	changes  []change
	projects [2]*project
	proxies  [2]*chtest.Proxy
	story    strings.Builder
}

func newTrial(t *testing.T, c *chtest.Cluster, seed int, mode string) *trial {
	x := &trial{t: t, c: c, random: rand.New(rand.NewPCG(uint64(seed), 0)), kind: faultKinds[seed%len(faultKinds)]}
	const columns = " (id UInt64, a Int32, b Int32, c Int32, w UInt8) ENGINE = "
	on := " ON CLUSTER '{cluster}'"
	if mode == "Replicated" {
		x.db, on = c.NewReplicatedDatabase(t), ""
		c.Nodes[0].Exec(t, "CREATE TABLE "+x.db+".t"+columns+"ReplicatedMergeTree ORDER BY id")
	} else {
		x.db = c.NewDatabase(t)
		c.ExecEach(t, "CREATE TABLE "+x.db+".t"+columns+chtest.ReplicatedEngine(x.db+".t")+" ORDER BY id")
	}
	c.ExecEach(t, "CREATE TABLE IF NOT EXISTS "+x.db+".rows (id UInt64) ENGINE = MergeTree ORDER BY id")
	t.Cleanup(func() { c.ExecEach(t, "DROP DATABASE "+x.db+" SYNC") }) // its tables would slow later restarts down
	for _, shard := range c.Shards() {
		shard[0].Exec(t, "INSERT INTO "+x.db+".t (id, w) SELECT number, 1 FROM numbers(100)")
	}
	c.ExecEach(t, "SYSTEM SYNC REPLICA "+x.db+".t")

	second := c.Nodes[1+x.random.IntN(3)]
	x.changes = x.script(on, second.Shard == 1 && mode == "Atomic")
	x.projects[0] = newProject(t, c.Nodes[0], x.db)
	x.projects[0].flags = []string{"m", asJSON, "--wait", "2m", "--timeout", "3m"}
	if mode == "each-host" {
		x.projects[0].flags = append(x.projects[0].flags, "--each-host", "main")
	}
	for i, change := range x.changes {
		x.projects[0].write(fmt.Sprintf("%d.sql", i+1), change.sql)
	}
	x.projects[1] = x.projects[0].clone(second)
	for i, p := range x.projects {
		x.proxies[i] = chtest.NewProxy(t, p.address)
		p.via(x.proxies[i].Addr())
	}
	return x
}

// script has its statements in a seeded order. local adds one that only the first shard gets.
func (x *trial) script(on string, local bool) []change {
	all := x.c.Nodes
	exists := func(name string) string {
		return "SELECT count() FROM system.tables WHERE database = currentDatabase() AND name = '" + name + "'"
	}
	update := func(sql, column string, nodes []*chtest.Node) change {
		return change{sql, "SELECT if(min(" + column + ") = max(" + column + ") AND count() = 100, min(" + column + "), -9) FROM t", nodes,
			"ALTER TABLE t UPDATE " + column + " = 1 WHERE 1 SETTINGS mutations_sync = 2"}
	}
	changes := []change{
		{"CREATE VIEW IF NOT EXISTS seen" + on + " AS SELECT id FROM " + x.db + ".t", exists("seen"), all, ""},
		{"ALTER TABLE t" + on + " ADD COLUMN more UInt8", "SELECT count() FROM system.columns WHERE database = currentDatabase() AND name = 'more'", all, ""},
		{"ALTER TABLE t" + on + " MODIFY COLUMN w UInt64",
			"SELECT min(type = 'UInt64') FROM system.parts_columns WHERE active AND database = currentDatabase() AND column = 'w'", all, ""},
		update("ALTER TABLE t"+on+" UPDATE a = a + 1 WHERE id < 1001", "a", all),
		update("alter table t"+strings.ToLower(on)+" update b=b+1 where id between 0 and 1003", "b", all),
		{"INSERT INTO rows VALUES (1)", "SELECT count() FROM clusterAllReplicas(main, " + x.db + ".rows)", all[:1], "INSERT INTO rows VALUES (1)"},
	}
	if local {
		changes = append(changes, update("ALTER TABLE t UPDATE c = c + 1 WHERE id < 1002", "c", all[:2]))
	}
	x.random.Shuffle(len(changes), func(i, j int) { changes[i], changes[j] = changes[j], changes[i] })
	var batch []change
	for _, name := range []string{"made1", "made2", "made3"} {
		batch = append(batch, change{"CREATE TABLE " + name + on + " (id UInt64) ENGINE = Memory", exists(name), all, ""})
	}
	changes = slices.Insert(changes, x.random.IntN(len(changes)), batch...)
	for i := range changes {
		changes[i].sql = "-- ddlgate:ignore column-rewrite,holds-queue,unbounded-mutation the table is small\n" + changes[i].sql
	}
	return changes
}

func (x *trial) run() {
	t := x.t
	defer func() {
		if t.Failed() {
			t.Logf("%s\n%s", &x.story, x.projects[0].journal())
		}
	}()
	if x.kind == "killed mutation" {
		x.c.ExecEach(t, "SYSTEM STOP MERGES "+x.db+".t")
	}
	runs := []*process{x.projects[0].start("apply"), x.projects[1].start("apply")}
	x.strike(runs)
	var exits []int
	for _, r := range runs {
		exits = append(exits, x.check(r))
	}
	var word []string
	for !slices.Contains(exits, 0) {
		if len(exits) > 6 {
			t.Fatalf("exit codes %v", exits)
		}
		r := x.projects[len(exits)%2].start("apply", word...)
		exits = append(exits, x.check(r))
		word = x.mend(r)
	}
	t.Logf("exit codes %v", exits)
	for _, change := range x.changes {
		x.showsOnce(change)
	}
}

// strike brings the fault about, while one of the runs is at a seeded statement.
func (x *trial) strike(runs []*process) {
	t, target := x.t, fmt.Sprintf("[%d/%d]", 1+x.random.IntN(len(x.changes)), len(x.changes))
	if x.kind == "killed mutation" {
		x.killMutation()
		return
	}
	active := -1
	for ; active < 0; time.Sleep(time.Millisecond) {
		if !runs[0].running() && !runs[1].running() {
			t.Fatalf("the runs ended before the fault: %s\n%s", runs[0], runs[1])
		}
		active = slices.IndexFunc(runs, func(r *process) bool { return strings.Contains(r.stderr.String(), target) })
	}
	time.Sleep(time.Duration(x.random.IntN(120)) * time.Millisecond) // it is part of the seed
	switch x.kind {
	case "SIGKILL":
		runs[active].kill()
	case "cut connection":
		x.proxies[active].Cut()
	case "replica restart":
		x.c.Nodes[x.random.IntN(len(x.c.Nodes))].Restart(t)
	case "ZooKeeper restart":
		x.c.ZooKeeper.Restart(t)
		x.c.ZooKeeper.ExpireSessions(t)
	case "frozen runner":
		// It wakes when the other has taken its place, or may have ended before it froze.
		_ = runs[active].command.Process.Signal(syscall.SIGSTOP)
		other := runs[1-active]
		chtest.Eventually(t, "the other run to take over", func() bool { return !other.running() || strings.Contains(other.stderr.String(), "] m/") })
		_ = runs[active].command.Process.Signal(syscall.SIGCONT)
	}
}

// killMutation kills the first, in one shard or in both, and lets merges go on.
func (x *trial) killMutation() {
	for _, shard := range x.c.Shards()[:1+x.random.IntN(2)] {
		where := " WHERE database = '" + x.db + "'"
		chtest.Eventually(x.t, "a mutation", func() bool {
			return x.c.Nodes[0].Int(x.t, "SELECT count() FROM system.mutations"+where) > 0 || shard[0].Shard > 1
		})
		shard[0].Exec(x.t, "KILL MUTATION"+where)
		for _, n := range shard {
			chtest.Eventually(x.t, "the kill", func() bool {
				return shard[0].Shard > 1 || n.Int(x.t, "SELECT count() FROM system.mutations"+where) == 0
			})
		}
	}
	x.c.ExecEach(x.t, "SYSTEM START MERGES "+x.db+".t")
}

// check waits for a run's end, and holds its report against the servers.
func (x *trial) check(r *process) int {
	exit := r.wait()
	fmt.Fprintf(&x.story, "exit code %d: %s\n%s%s", exit, r.command.Args, r.stderr.String(), r.verdict())
	for _, n := range x.c.Nodes {
		chtest.Eventually(x.t, n.Name+" to reach ZooKeeper again", func() bool {
			// After a restart of ZooKeeper, a running replica is now and then left without its is_active node. The journal has copies to spare.
			rows, err := n.Query(x.t.Context(), "SELECT count() FROM system.replicas WHERE is_readonly OR is_session_expired OR active_replicas < total_replicas AND database != 'ddlgate'")
			return err == nil && rows[0][0] == "0"
		})
	}
	if r.stdout.String() != "" {
		for i, s := range r.report().Statements {
			if s.Outcome == "done" || s.Outcome == "already-done" {
				x.showsOnce(x.changes[i])
			}
		}
	}
	return exit
}

// verdict is what a JSON report says of the statement that stopped the run.
func (r *process) verdict() (text string) {
	if r.stdout.String() == "" {
		return ""
	}
	d := r.report()
	for _, s := range d.Statements {
		if s.Run.Message != "" {
			text += fmt.Sprintln(s.File, s.Outcome, s.Run.Message, s.Run.Help)
		}
	}
	return text + d.Verdict + "\n"
}

func (x *trial) showsOnce(c change) {
	for _, n := range c.nodes {
		if times := n.Int(x.t, c.count, chtest.With("database", x.db)); times != 1 {
			x.t.Errorf("%s has taken effect %d times on %s", c.sql, times, n.Name)
		}
	}
}

// mend does what a report asks of the operator, and returns the word for the next run.
func (x *trial) mend(r *process) (word []string) {
	if r.stdout.String() == "" {
		return nil
	}
	for i, s := range r.report().Statements {
		c, in := x.changes[i], chtest.With("database", x.db)
		switch {
		case s.Outcome != "unknown" && s.Outcome != "failed":
			continue
		case strings.Contains(s.Run.Help, "MODIFY COLUMN"):
			x.t.Logf("by hand, as printed: %s", s.Run.Message)
			followAdvice(x.t, s.Run.Help, x.c.Nodes)
			return nil
		}
		if slices.Contains(x.projects[0].flags, "--each-host") && s.Run.Hosts != nil {
			// The word is on the host that stopped the run. The later ones have yet to get the statement.
			c.nodes = slices.DeleteFunc(slices.Clone(c.nodes), func(n *chtest.Node) bool {
				return !slices.ContainsFunc(s.Run.Hosts, func(h reports.HostRun) bool { return h.Host == n.Addr() && h.Message != "" })
			})
		}
		var times []int
		for _, n := range c.nodes {
			times = append(times, n.Int(x.t, c.count, in))
		}
		x.t.Logf("by hand, since it took effect %v times: %s", times, s.Run.Message)
		// A host that dies between running an entry and reporting it runs it again. The run must then say so.
		if slices.Max(times) > 1 && !strings.Contains(s.Run.Message, "has had this mutation 2 times") {
			x.t.Errorf("%s was repeated unseen", c.sql)
		}
		if slices.Max(times) == 0 || slices.Min(times) == 0 && c.byHand == "" {
			return []string{"--resolve", "retry"}
		}
		if at := slices.IndexFunc(times, func(n int) bool { return n != 1 }); at >= 0 {
			for _, n := range slices.Compact([]*chtest.Node{c.nodes[at], c.nodes[len(c.nodes)-1]}) {
				n.Exec(x.t, c.byHand, in)
			}
		}
		return []string{"--resolve", "done"}
	}
	return nil
}
