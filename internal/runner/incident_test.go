package runner_test

import (
	"slices"
	"strings"
	"testing"

	"ddlgate/internal/chtest"
	"ddlgate/reports"
)

func TestAllowedDeleteEndsWithTheRowsGoneOnSixHosts(t *testing.T) {
	t.Parallel()
	c := chtest.SharedCluster(t)
	db := counter(t, c, 1000)
	p := newProject(t, c.Nodes[0].Addr(), db)
	purge := []string{asJSON, "--query", "alter table t on cluster '{cluster}' delete where id % 10 = 1"}

	refused := p.apply(1, purge...).outcomes("not-submitted").report()
	if hosts := refused.Statements[0].Estimate.Hosts; len(hosts) != 6 || queued(t, c, db+".t") != 0 || p.journal() != "" {
		t.Fatalf("sized for %v; the journal has %q", hosts, p.journal())
	}

	// One replica is late, and the run must not end before it.
	late := c.Nodes[5]
	late.Exec(t, "SYSTEM STOP REPLICATION QUEUES "+db+".t")
	r := p.start("apply", append(purge, "--allow", "delete-mutation", "--allow", "unbounded-mutation")...)
	r.untilSaid("mutating " + db + ".t on " + late.Addr() + ":")
	late.Exec(t, "SYSTEM START REPLICATION QUEUES "+db+".t")
	run := r.exits(0).outcomes("done").report().Statements[0].Run
	each(t, c.Nodes, "SELECT count() FROM "+db+".t", "900")
	if len(run.Entries) != 1 || len(run.Hosts) != 6 {
		t.Errorf("the run is %+v", run)
	}
}

func TestBlockedQueue(t *testing.T) {
	t.Parallel()
	c := chtest.NewCluster(t, chtest.Options{Replicas: 1})
	blockage := c.BlockQueue(t)
	p := newProject(t, c.Nodes[0].Addr(), blockage.Database)
	p.write("1.sql", "CREATE TABLE t2 ON CLUSTER '{cluster}' (a UInt8) ENGINE = Memory")
	p.flags = append(p.flags, "--blocked-after", "1ms")
	before := c.QueueEntries(t)

	p.apply(3, "m").says(blockage.Entry, "nothing was submitted")
	q := p.apply(3, "m", asJSON, "--wait", "1s").outcomes("not-submitted").report().Queue
	if q.Blockers[0].Entry != blockage.Entry || q.Blockers[0].Cause != reports.CauseMutation {
		t.Errorf("the blocker is %+v", q.Blockers[0])
	}
	waiting := p.start("apply", "m", asJSON, "--wait", "1h")
	waiting.untilSaid("waiting: the queue is blocked")
	// It may still be reading the tables, and then has no report.
	if waiting.interrupt(); waiting.wait() != 2 {
		waiting.exits(3).outcomes("not-submitted")
	}
	if !slices.Equal(c.QueueEntries(t), before) {
		t.Fatal("a refused run queued something")
	}
	// The queue gates only what would enter it.
	p.apply(0, "--query", "CREATE TABLE alone (a UInt8) ENGINE = Memory")

	r := p.start("apply", "m", asJSON, "--force-queue", "the verdict is wrong")
	p.untilRecorded(r, isQueued)
	if q := r.interrupt().exits(5).outcomes("running").report().Queue; q.Forced != "the verdict is wrong" {
		t.Errorf("the report has the reason %q", q.Forced)
	}
	if !strings.Contains(p.journal(), `"reason":"the verdict is wrong"`) || queued(t, c, ".t2 ") != 1 {
		t.Errorf("the journal is %s", p.journal())
	}
}

func TestTTLChangeIsRefusedAndItsSafeFormRuns(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	db := modernTable(t, n)
	p := newProject(t, n.Addr(), db)
	const change = "alter table t modify ttl dt + interval 50 year"
	refused := p.apply(1, asJSON, "--query", change).report()
	if strings.Contains(n.Value(t, "SHOW CREATE "+db+".t"), "TTL") || len(refused.Statements[0].Estimate.Hosts) != 1 {
		t.Fatalf("it ran, or was not sized: %+v", refused)
	}
	var safe []string
	for _, f := range refused.Findings {
		for line := range strings.Lines(f.Help) {
			if line = strings.TrimSpace(line); f.Rule == "ttl-materialize" && strings.HasPrefix(strings.ToUpper(line), "ALTER TABLE") {
				safe = append(safe, line)
			}
		}
	}
	p.apply(0, "--query", strings.Join(safe, "\n"))
	each(t, []*chtest.Node{n}, "SELECT sum(rows) FROM system.parts WHERE active AND delete_ttl_info_min > now() AND database = '"+db+"'", "90")
}
