package runner_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"ddlgate/internal/chtest"
)

var faultKinds = []string{"SIGKILL", "cut connection", "replica restart", "ZooKeeper restart"}

// TestFaults strikes a run at a seeded moment, runs the same command until it ends
// well, and counts what the servers got. DDLGATE_FAULT_SEEDS=1-60 runs more seeds.
func TestFaults(t *testing.T) {
	t.Parallel()
	seeds := cmp.Or(os.Getenv("DDLGATE_FAULT_SEEDS"), "1-4")
	from, to, _ := strings.Cut(seeds, "-")
	first, err1 := strconv.Atoi(from)
	last, err2 := strconv.Atoi(cmp.Or(to, from))
	if err1 != nil || err2 != nil {
		t.Fatalf("DDLGATE_FAULT_SEEDS is %q; write it like 7 or 1-60", seeds)
	}
	const seedsPerCluster = 12 // the tables of earlier seeds slow a restart down
	for first := first; first <= last; first += seedsPerCluster {
		t.Run(fmt.Sprint("from ", first), func(t *testing.T) {
			t.Parallel()
			c := chtest.NewCluster(t, chtest.Options{Shards: 2})
			for seed := first; seed <= min(last, first+seedsPerCluster-1); seed++ {
				t.Run(fmt.Sprint(seed, " ", faultKinds[seed%len(faultKinds)]), func(t *testing.T) { survive(t, c, seed) })
			}
		})
	}
}

// faultScript has each statement with the text by which its entry is known. The one with none has no ON CLUSTER.
func faultScript(db string) (statements, marks []string) {
	add := func(mark, sql string) { statements, marks = append(statements, sql), append(marks, mark) }
	add(db+".a ON", "CREATE TABLE "+db+".a ON CLUSTER main (id UInt64) ENGINE = Memory")
	add("id < 1001", "ALTER TABLE t ON CLUSTER '{cluster}' UPDATE c = c + 1 WHERE id < 1001")
	add(db+".b ON", "CREATE TABLE IF NOT EXISTS "+db+".b ON CLUSTER main (id UInt64 DEFAULT CAST(1 AS UInt64)) ENGINE = Log")
	add("", "ALTER TABLE t UPDATE c = c + 1 WHERE id < 1002")
	add("id <= 1003", "alter table t on cluster main update c=c+1 where id between 0 and 1003")
	add(db+".v ON", "CREATE VIEW "+db+".v ON CLUSTER main AS SELECT id FROM "+db+".t")
	return statements, marks
}

func survive(t *testing.T, c *chtest.Cluster, seed int) {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	db := counter(t, c, 100)
	statements, marks := faultScript(db)
	proxy := chtest.NewProxy(t, c.Nodes[0].Addr())
	p := newProject(t, proxy.Addr(), "default")
	p.write("1_first.sql", append([]string{"USE " + db}, statements[:3]...)...)
	p.write("2_second.sql", append([]string{"USE " + db}, statements[3:]...)...)

	restart := func(node *chtest.Node) {
		// 18.16 crashes on an ON CLUSTER that comes while it starts.
		proxy.Refuse(node == c.Nodes[0])
		node.Restart(t)
		proxy.Refuse(false)
	}
	// The DDL worker of 18.16 ends for good if it meets a node of its lost session, or loses a race. Only a restart helps.
	revived := time.Now()
	revive := func() {
		if time.Since(revived) < time.Second {
			return
		}
		for _, node := range c.Nodes {
			if strings.Contains(node.Log(), "DDLWorker: Unexpected ZooKeeper error") {
				restart(node)
			}
		}
		revived = time.Now()
	}
	awaitEnd := func(r *process) int {
		chtest.Eventually(t, "the run to end", func() bool { revive(); return !r.running() })
		return r.wait()
	}
	// A statement has three to six records, and the first is synced just before it is sent.
	target, further := 1+random.IntN(len(statements)), random.IntN(3)
	awaitMoment := func(r *process, has func() bool) {
		for ; r.running(); time.Sleep(200 * time.Microsecond) {
			if has() {
				return
			}
			revive()
		}
		t.Logf("it ended before the fault")
	}
	strikeAt := func(r *process) {
		awaitMoment(r, func() bool {
			pieces := strings.SplitAfterN(p.journal(), `"state":"submitted"`, target+1)
			return len(pieces) > target && strings.Count(pieces[target], "\n") > min(further, 2*(len(statements)-target))
		})
		time.Sleep(time.Duration(random.IntN(3000)) * time.Microsecond) // it is part of the seed
	}
	var r *process
	switch kind := faultKinds[seed%len(faultKinds)]; kind {
	case "cut connection":
		cutter := proxy.CutBefore
		if further > 0 {
			cutter = proxy.CutAfter
		}
		cut := cutter(statements[target-1])
		r = p.start("apply", "m")
		awaitMoment(r, func() bool { return isClosed(cut) })
		proxy.Cut()
	case "SIGKILL":
		r = p.start("apply", "m")
		strikeAt(r)
		r.kill()
	case "replica restart":
		r = p.start("apply", "m")
		strikeAt(r)
		restart(c.Nodes[random.IntN(len(c.Nodes))])
	default:
		r = p.start("apply", "m")
		strikeAt(r)
		c.ZooKeeper.Restart(t)
		c.ZooKeeper.ExpireSessions(t)
	}

	exits := []int{awaitEnd(r)}
	story := r.String()
	for exits[len(exits)-1] != 0 {
		if len(exits) > 3 {
			t.Fatalf("exit codes %v:\n%s\n%s", exits, story, p.journal())
		}
		awaitRecovery(t, c)
		r = p.start("apply", "m", "--timeout", "2m")
		exits, story = append(exits, awaitEnd(r)), story+r.String()
	}
	t.Logf("statement %d, exit codes %v", target, exits)

	awaitRecovery(t, c)
	each(t, c.Nodes, "SELECT count() FROM system.tables WHERE database = '"+db+"'", "4")
	for i, shard := range c.Shards() {
		updates := []string{"3", "2"}[i]
		// A host that dies between running an entry and reporting it runs it again. The run must then say so.
		if strings.Contains(story, fmt.Sprintf("/%d/%s.t has had this mutation 2 times", i+1, db)) {
			t.Logf("the shard %d ran one entry twice", i+1)
			updates = []string{"4", "3"}[i]
		}
		each(t, shard, "SELECT concat(toString(min(c)), ' ', toString(max(c)), ' ', toString(count())) FROM "+db+".t", updates+" "+updates+" 100")
		each(t, shard, "SELECT count() FROM system.mutations WHERE database = '"+db+"'", updates)
	}
	checkSubmittedOnce(t, c, db, marks)
	if t.Failed() {
		t.Logf("%s\n%s", story, p.journal())
	}
}

func awaitRecovery(t *testing.T, c *chtest.Cluster) {
	for _, n := range c.Nodes {
		chtest.Eventually(t, n.Name+" to reach ZooKeeper again", func() bool {
			rows, err := n.Query(t.Context(), "SELECT count() FROM system.replicas WHERE is_readonly OR is_session_expired OR active_replicas < total_replicas")
			return err == nil && rows[0][0] == "0"
		})
	}
}

// checkSubmittedOnce allows a second entry only after one that a host failed.
func checkSubmittedOnce(t *testing.T, c *chtest.Cluster, db string, marks []string) {
	children := func(path string) [][]string {
		return c.Nodes[0].Rows(t, "SELECT name, value FROM system.zookeeper WHERE path = '"+path+"' ORDER BY name")
	}
	entries := children(c.DDLPath())
	for _, mark := range marks {
		if mark == "" {
			continue
		}
		var ours []string
		for _, entry := range entries {
			if strings.Contains(entry[1], " "+db+".") && strings.Contains(entry[1], mark) {
				ours = append(ours, entry[0])
			}
		}
		if len(ours) == 0 {
			t.Fatalf("no entry has %q", mark)
		}
		for _, name := range ours[:len(ours)-1] {
			failed := false
			for _, host := range children(c.DDLPath() + "/" + name + "/finished") {
				failed = failed || !strings.HasPrefix(host[1], "0")
			}
			if t.Logf("%q was submitted again after %s", mark, name); !failed {
				t.Errorf("%q was submitted twice: %v", mark, ours)
			}
		}
	}
}
