package runner_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"ddlgate/internal/chtest"
	"ddlgate/internal/journal"
	"ddlgate/parser"
)

func TestSecondMachineWaitsOrNamesTheFirst(t *testing.T) {
	t.Parallel()
	c := chtest.SharedCluster(t)
	db := counter(t, c, 10)
	p := newProject(t, c.Nodes[0], db)
	start := p.startBehindLatch("ALTER TABLE t ON CLUSTER main " + increment)
	other := p.clone(c.Nodes[3])
	var waiting *process
	start(func() {
		other.apply(2, "m").says("another apply is using it: process ")
		waiting = other.start("apply", "m", asJSON, "--wait", "2m")
		waiting.untilSaid("waiting for another apply")
	}).exits(0)
	waiting.exits(0).outcomes("already-done already-done")
	each(t, c.Nodes, "SELECT sum(c) FROM "+db+".t", "10")
	// plan reads the journal through any host, and makes no copy of it.
	p.clone(c.Nodes[2]).start("plan", "m").exits(0).says("nothing is pending")
}

// A run that stalls between its record and the statement must not send that once another has taken its place.
func TestStalledRunnerSendsNothingLate(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	for scheme, address := range map[string]string{"clickhouse": n.Addr(), "http": n.HTTPAddr()} {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			db, proxy := modernTable(t, n), chtest.NewProxy(t, address)
			p := newProject(t, n, db)
			p.write("1.sql", "ALTER TABLE t "+increment)
			other := p.clone(n)
			held, release := proxy.Hold(increment)
			r := p.via(scheme+"://"+proxy.Addr()).start("apply", "m")
			r.until("it sends the statement", func() bool { return isClosed(held) })
			r.signal(syscall.SIGSTOP)
			other.apply(0, "m", asJSON).outcomes("done")
			release()
			if r.signal(syscall.SIGCONT).wait() == 0 {
				t.Errorf("the run that was replaced reports success: %s", r)
			}
			each(t, []*chtest.Node{n}, "SELECT count() FROM system.mutations WHERE database = '"+db+"'", "1")
		})
	}
}

func TestSessionOutlastsALongWait(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	for scheme, address := range map[string]string{"clickhouse": n.Addr(), "http": n.HTTPAddr()} {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, n, modernTable(t, n)).via(scheme + "://" + address)
			n.Exec(t, "SYSTEM STOP MERGES "+p.database+".t")
			p.write("1.sql", "CREATE TEMPORARY TABLE kept (a UInt8)", "ALTER TABLE t "+increment, "INSERT INTO kept VALUES (1)")
			r := p.start("apply", "m")
			r.until("it has waited for longer than a stalled run's session lasts", func() bool {
				return regexp.MustCompile(`- \d\ds: mutating`).MatchString(r.stderr.String())
			})
			n.Exec(t, "SYSTEM START MERGES "+p.database+".t")
			r.exits(0)
		})
	}
}

func TestJournalOutlastsTheHostThatTookIt(t *testing.T) {
	t.Parallel()
	c := chtest.NewCluster(t, chtest.Options{Replicas: 3})
	db := counter(t, c, 10)
	p := newProject(t, c.Nodes[0], db)
	p.write("1.sql", "ALTER TABLE t ON CLUSTER main "+increment)
	p.apply(0, "m")
	c.Nodes[0].Stop(t)
	p.write("2.sql", "ALTER TABLE t ON CLUSTER main "+increment)
	p.clone(c.Nodes[2]).apply(0, "m", asJSON, "--skip-host", c.Nodes[0].Addr()).outcomes("already-done done")
	each(t, c.Nodes[1:], "SELECT sum(c) FROM "+db+".t", "20")

	// With its last copy but one down, the run goes on and says so.
	c.Nodes[1].Stop(t)
	p.clone(c.Nodes[2]).apply(0, "m", "--skip-host", c.Nodes[0].Addr(), "--skip-host", c.Nodes[1].Addr()).says("has a running copy of the journal")
}

func TestHistoriesShareTheTable(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	a, b := modernTable(t, n), modernTable(t, n)
	p := newProject(t, n, a)
	p.write("1.sql", "ALTER TABLE t "+increment)
	for range 2 {
		for _, p.database = range []string{a, b} {
			p.apply(0, "m")
		}
	}

	// A placeholder in a target counts as the database does. A later one that stands elsewhere starts no new history.
	p.database, p.name = "default", "by placeholder"+a
	p.write("1.sql", "ALTER TABLE `${db}`.t "+increment)
	p.apply(0, "m", "--var", "db="+a)
	p.write("2.sql", "ALTER TABLE ${db}.t UPDATE c = c + ${step} WHERE id < 1000")
	for _, db := range []string{b, a, b} {
		p.apply(0, "m", "--var", "db="+db, "--var", "step=10")
	}
	p.apply(2, "m", "--var", "db="+a, "--var", "step=11").says("edited after it ran", "--project")
	sumIs(t, n, a, "1080")
	sumIs(t, n, b, "1080")
}

func TestStatementWithoutOnClusterIsDoneOnlyWhereItReached(t *testing.T) {
	t.Parallel()
	c := chtest.SharedCluster(t)
	p := newProject(t, c.Nodes[0], counter(t, c, 10))
	p.write("1.sql", "ALTER TABLE t "+increment, "INSERT INTO t (id) VALUES (5000)")
	p.apply(0, "m")
	p.clone(c.Nodes[1]).apply(0, "m", asJSON).outcomes("already-done already-done")
	p.clone(c.Nodes[2]).apply(2, "m").says("m/1.sql:1 ran without ON CLUSTER")

	p.write("2.sql", "CREATE TABLE u (a UInt8) ENGINE = Memory")
	p.apply(0, "m")
	second := p.clone(c.Nodes[1])
	second.apply(2, "m").says("m/2.sql:1 ran without ON CLUSTER", "--baseline 2.sql")
	second.apply(0, "m", "--baseline", "2.sql")
	second.apply(0, "m")
}

func TestVersion1FileIsTakenOver(t *testing.T) {
	t.Parallel()
	c := chtest.SharedCluster(t)
	n := c.Nodes[0]
	for _, state := range []string{"submitted", "queued", "ran", "done"} {
		t.Run(state, func(t *testing.T) {
			t.Parallel()
			db := counter(t, c, 10)
			sql := "ALTER TABLE " + db + ".t ON CLUSTER main " + increment
			p := newProject(t, n, db)
			p.write("1.sql", sql)
			id := "ddlgate-" + db
			n.Exec(t, sql, chtest.With("log_comment", id))
			entry := n.Value(t, "SELECT name FROM system.zookeeper WHERE path = '"+c.DDLPath()+"' AND value LIKE '%"+id+"''%'")
			file := parser.ParseSQL(sql)
			text := strings.NewReplacer("SERVER", n.Value(t, "SELECT serverUUID()"), "STATE", state, "ID", id, "ENTRY", entry, "HOST", n.Addr(),
				"DIGEST", journal.Version1Digest(file, file.Statements[0], db)).Replace(
				`{"type":"run","at":"2026-12-25T08:08:19.501Z","version":1,"cluster":["SERVER"],"address":"HOST"}
{"type":"statement","at":"2026-12-25T08:08:19.501Z","file":"m/1.sql","statement":1,"state":"STATE","digest":"DIGEST","line":1,"query_id":"ID",` +
					`"sent":"2026-01-01T00:00:00Z","server":"SERVER","server_name":"HOST","position":-1,"entries":["ENTRY"],"marks":{"HOST":-1}}
`)
			path := filepath.Join(p.dir, journal.DefaultPath)
			if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
			p.apply(0, "m", asJSON).outcomes("already-done").says("has taken over")
			p.clone(c.Nodes[2]).apply(0, "m", asJSON).outcomes("already-done")
			each(t, c.Nodes, "SELECT sum(c) FROM "+db+".t", "10")
			if after, _ := os.ReadFile(path); string(after) != text || p.apply(0, "m").said("has taken over") {
				t.Errorf("the file was changed, or taken over again: %s", after)
			}
		})
	}
}

// documentedGrants returns the GRANT statements of the manual, without their grantee.
func documentedGrants(t *testing.T) (grants []string) {
	text, err := os.ReadFile("../../docs/apply.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, grant := range regexp.MustCompile(`(?m)^(GRANT .*) TO deployer;`).FindAllStringSubmatch(string(text), -1) {
		grants = append(grants, grant[1])
	}
	return grants
}

func TestGrants(t *testing.T) {
	t.Parallel()
	all := documentedGrants(t)
	without := func(word string) (grants []string) {
		for _, grant := range all {
			if !strings.Contains(grant, word) {
				grants = append(grants, grant)
			}
		}
		return grants
	}
	c := chtest.NewCluster(t, chtest.Options{Users: func(*chtest.Node) string {
		return chtest.UserXML("deployer", "", "default", all...) + chtest.UserXML("blind", "", "default", without("replication_queue")...) +
			chtest.UserXML("outsider", "", "default", without("ddlgate")...)
	}})
	c.ExecEach(t, "CREATE DATABASE shop")
	as := func(user string) *project {
		p := newProject(t, c.Nodes[0], "shop")
		p.flags = []string{"--user", user}
		p.write("1.sql", "CREATE TABLE IF NOT EXISTS t ON CLUSTER main (id UInt64, c UInt32) ENGINE = "+chtest.ReplicatedEngine("shop.t")+" ORDER BY id",
			"ALTER TABLE t ON CLUSTER main MODIFY COLUMN c UInt32 DEFAULT 1", "ALTER TABLE t ON CLUSTER main UPDATE c = 2 WHERE id = 1")
		return p
	}

	// While there is no table, a user who cannot make one gets the file.
	outsider := as("outsider")
	outsider.apply(0, "m").says("warning: the journal is the file " + journal.DefaultPath)

	before := len(c.QueueEntries(t))
	if as("blind").apply(2, "m", "--baseline", "none").says("GRANT SELECT ON system.replication_queue TO blind"); len(c.QueueEntries(t)) != before {
		t.Error("it submitted what it could not follow")
	}
	as("deployer").apply(0, "m", "--baseline", "none")

	// Now that there is one, it must not be passed over.
	outsider.apply(2, "m").says("cannot use the journal ddlgate.journal")
	outsider.start("plan", "m").exits(2).says("cannot read the journal ddlgate.journal")
}
