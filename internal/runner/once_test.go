package runner_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ddlgate/internal/chtest"
)

func sumIs(t *testing.T, n *chtest.Node, db, want string) {
	t.Helper()
	each(t, []*chtest.Node{n}, "SELECT sum(c) FROM "+db+".t", want)
}

func TestRerun(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	db := modernTable(t, n)
	p := newProject(t, n, db)
	const purge = "ALTER TABLE t DELETE WHERE s = 'gone'"
	p.write("1.sql", "ALTER TABLE t "+increment, purge)
	p.write("2.sql", "CREATE TABLE u (a UInt8) ENGINE = Nonesuch", "ALTER TABLE t "+increment)

	// Everything is judged before anything runs.
	p.apply(1, "m").says("nothing was submitted")
	sumIs(t, n, db, "0")
	p.apply(4, "m", asJSON, "--allow", "delete-mutation", "--allow", "unbounded-mutation", "--allow", "server-refuses").
		outcomes("done done failed not-submitted")

	// What ran is not judged again, and what failed may be mended.
	p.start("plan", "m", "--allow", "server-refuses").exits(0).says("skipped 2 statements")
	p.write("2.sql", "CREATE TABLE u (a UInt8) ENGINE = Memory", "ALTER TABLE t "+increment)
	p.apply(0, "m", asJSON).outcomes("already-done already-done done done")
	p.write("1.sql", "-- a comment\r\nALTER  TABLE t\n"+increment, purge)
	p.apply(0, "m").says("4 already done")

	p.write("1.sql", "ALTER TABLE t "+increment+"0", purge)
	p.apply(2, "m").says("m/1.sql:1", "edited after it ran")
	p.write("1.sql", "ALTER TABLE t "+increment)
	p.apply(2, "m").says("has lost a statement")

	p.write("1.sql", "ALTER TABLE t "+increment, purge)
	if err := os.Rename(filepath.Join(p.dir, "m"), filepath.Join(p.dir, "moved")); err != nil {
		t.Fatal(err)
	}
	p.apply(0, "moved").says("4 already done")
	sumIs(t, n, db, "180")
}

func TestRenamedFileIsNotRunAgain(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	db := modernTable(t, n)
	p := newProject(t, n, db)
	p.write("1_a.sql", "ALTER TABLE t "+increment)
	p.apply(0, "m")
	if err := os.Rename(filepath.Join(p.dir, "m", "1_a.sql"), filepath.Join(p.dir, "m", "1_add_one.sql")); err != nil {
		t.Fatal(err)
	}
	p.apply(0, "m").says("1 already done")
	sumIs(t, n, db, "90")
	// A new file with the same statement is a new migration.
	p.write("2_again.sql", "ALTER TABLE t "+increment)
	p.apply(0, "m", asJSON).outcomes("already-done done")
	sumIs(t, n, db, "180")

	// Under another version it may be either, so the operator decides.
	if err := os.Rename(filepath.Join(p.dir, "m", "2_again.sql"), filepath.Join(p.dir, "m", "3_again.sql")); err != nil {
		t.Fatal(err)
	}
	p.apply(2, "m").says("has the statements of m/2_again.sql", "--baseline 3_again.sql")
	p.apply(0, "m", "--baseline", "none", asJSON).outcomes("already-done done")
	sumIs(t, n, db, "270")
}

func TestQuery(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	db := modernTable(t, n)
	p := newProject(t, n, db)
	query := []string{asJSON, "--query", "ALTER TABLE t " + increment}
	p.apply(0, query...).outcomes("done")
	p.apply(0, query...).outcomes("done")
	sumIs(t, n, db, "180")

	// One that has not finished is taken up, with or without a journal.
	n.Exec(t, "SYSTEM STOP MERGES "+db+".t")
	r := p.start("apply", query...)
	p.untilRecorded(r, `"self":["mutation_6.txt"]`)
	r.interrupt().exits(5).outcomes("running")
	timed := p.start("apply", append(query, "--timeout", "3s")...)
	if timed.wait() != 2 { // a starved machine may not get that far in time
		timed.exits(5).outcomes("running")
	}
	timed.says("--timeout 3s passed")
	p.apply(2, "--timeout", "1ns", "--query", "ALTER TABLE t ADD COLUMN x UInt8").says("before anything was submitted")
	p.loseJournal()
	r = p.start("apply", query...)
	p.untilRecorded(r, isMutating)
	n.Exec(t, "SYSTEM START MERGES "+db+".t")
	r.exits(0).outcomes("already-done")
	sumIs(t, n, db, "270")
}

func TestLostAnswer(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	const once = "SELECT sum(c) FROM t"
	for name, test := range map[string]struct{ sql, check, want string }{
		"mutation": {"ALTER TABLE t " + increment, once, "90"},
		"insert":   {"INSERT INTO t SELECT 1000, 7, '', '2026-01-01'", once, "7"},
		"values":   {"INSERT INTO t VALUES (1000, 7, '', '2026-01-01')", once, "7"},
		"column":   {"ALTER TABLE t ADD COLUMN more UInt8 DEFAULT 1", "SELECT sum(more) FROM t", "90"},
		"exchange": {"EXCHANGE TABLES t AND empty", "SELECT count() FROM empty", "90"},
	} {
		for when, cutter := range map[string]func(*chtest.Proxy, string) <-chan struct{}{"before": (*chtest.Proxy).CutBefore, "after": (*chtest.Proxy).CutAfter} {
			t.Run(name+" "+when, func(t *testing.T) {
				t.Parallel()
				db, proxy := modernTable(t, n), chtest.NewProxy(t, n.Addr())
				n.Exec(t, "CREATE TABLE "+db+".empty AS "+db+".t")
				cut := cutter(proxy, test.sql[:14])
				newProject(t, n, db).via(proxy.Addr()).apply(0, "--query", test.sql).says("no answer")
				<-cut
				if got := n.Value(t, test.check, chtest.With("database", db)); got != test.want {
					t.Errorf("%s gives %s, want %s", test.check, got, test.want)
				}
			})
		}
	}
}

func TestOutcomeThatNothingShowsIsLeftToTheOperator(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	db, proxy := n.NewDatabase(t), chtest.NewProxy(t, n.Addr())
	p := newProject(t, n, db).via(proxy.Addr())
	p.write("1.sql", "SET log_queries = 0", "CREATE TABLE t (c UInt8) ENGINE = Log", "INSERT INTO t SELECT 7", "CREATE TABLE u AS t")
	proxy.CutAfter("INSERT INTO t")
	p.apply(5, "m").says("does not show whether it ran", "--resolve done")
	p.apply(0, "m", "--resolve", "done", asJSON).outcomes("done already-done already-done done")
	sumIs(t, n, db, "7")
}

func TestJournalFileIsTiedToOneClusterAndOneRun(t *testing.T) {
	t.Parallel()
	c, modern, gate := chtest.SharedCluster(t), chtest.SharedModern(t), newLatch(t)
	db := c.NewDatabase(t)
	p := newProject(t, c.Nodes[0], db)
	p.file = "journal"
	p.write("1.sql", "CREATE TABLE a ON CLUSTER main (a UInt8) ENGINE = Memory", "INSERT INTO a SELECT * FROM "+gate.table)
	r := p.start("apply", "m")
	r.until("the INSERT runs", gate.isReached)
	p.apply(2, "m").says("another apply is using the journal")
	gate.open()
	r.exits(0)

	p.via(c.Nodes[3].Addr())
	p.apply(0, "m").says("2 already done")
	p.via(modern.Addr()).database = modern.NewDatabase(t)
	before := p.journal()
	p.apply(2, "m").says("belongs to another cluster")
	if p.journal() != before {
		t.Error("the refused run wrote to the journal")
	}
}

func TestTornJournalIsResumed(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	db := modernTable(t, n)
	p := newProject(t, n, db)
	p.file = "journal"
	p.write("1.sql", "ALTER TABLE t "+increment)
	p.apply(0, "m")
	// The power fails half way through each record after the one that goes before the submission.
	lines := strings.SplitAfter(p.journal(), "\n")
	for i := 2; i < len(lines)-1; i++ {
		torn := strings.Join(lines[:i], "") + lines[i][:len(lines[i])/2]
		if err := os.WriteFile(filepath.Join(p.dir, p.file), []byte(torn), 0o644); err != nil {
			t.Fatal(err)
		}
		p.apply(0, "m", asJSON).outcomes("already-done")
	}
	p.apply(0, "m")
	sumIs(t, n, db, "90")
}

func TestNoPasswordIsShownOrRecorded(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	p := newProject(t, n, n.NewDatabase(t))
	source := func(name, password string) string {
		return "CREATE DICTIONARY " + name + " (a UInt64, b String) PRIMARY KEY a SOURCE(CLICKHOUSE(TABLE 't' USER 'u' PASSWORD '" + password + "')) LAYOUT(FLAT()) LIFETIME(0)"
	}
	p.flags = []string{"--allow", "server-refuses"}
	p.write("1.sql", source("d", "hunter2"), source("d", "hunter3"))
	for _, format := range []string{"text", "json"} {
		if r := p.apply(4, "m", "--format", format); r.said("hunter") || strings.Contains(p.journal(), "hunter") {
			t.Errorf("a password is out: %s\n%s", r, p.journal())
		}
	}
	const misspelt = "CREATE USER bob IDENTIFIED WITH sha256_pasword BY 'hunter2'"
	if r := p.apply(4, "--query", misspelt).says("Syntax error"); r.said("hunter") {
		t.Errorf("a password is out: %s", r)
	}
	// The journal cannot tell a new password from the old, so it gives none away.
	p.write("1.sql", source("d", "changed"))
	p.apply(0, "m").says("1 already done")
}

func TestHistoryIsNeverReplayed(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	db := n.NewDatabase(t)
	p := newProject(t, n, db)
	p.write("1_table.sql", "CREATE TABLE IF NOT EXISTS t (id UInt64, c UInt32) ENGINE = MergeTree ORDER BY id")
	p.apply(0, "m")
	// Nothing here would change data.
	p.loseJournal()
	p.apply(0, "m")
	p.write("2_rows.sql", "INSERT INTO t VALUES (1, 1)")
	p.apply(0, "m")

	p.loseJournal()
	p.write("3_more.sql", "ALTER TABLE t "+increment)
	for range 2 {
		p.apply(2, "m").says("looks applied already", "m/2_rows.sql:1", "--baseline")
	}
	p.apply(2, "m", "--baseline", "9_none.sql").says("is no file")
	p.apply(0, "m", "--baseline", "2_rows.sql", asJSON).outcomes("done")
	// The journal has the baseline from now on.
	p.apply(0, "m", asJSON).outcomes("already-done")
	sumIs(t, n, db, "2")

	// A journal that begins with a later file says nothing of the earlier ones.
	p.loseJournal()
	p.write("4_column.sql", "ALTER TABLE t ADD COLUMN b UInt8")
	p.apply(0, "m/4_column.sql")
	p.apply(2, "m").says("looks applied already", "m/2_rows.sql:1")
	sumIs(t, n, db, "2")

	// A first file that puts the table aside has not run while the server lacks the new name.
	p = newProject(t, n, db)
	p.name += " aside"
	p.write("1.sql", "RENAME TABLE t TO t_old", "CREATE TABLE t AS t_old")
	p.apply(0, "m")
}

func TestFolderOfAnotherToolIsRefused(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	db := n.NewDatabase(t)
	n.Exec(t, "CREATE TABLE "+db+".schema_migrations (version Int64, dirty UInt8, sequence UInt64) ENGINE = TinyLog")
	n.Exec(t, "INSERT INTO "+db+".schema_migrations VALUES (1, 0, 1)")
	p := newProject(t, n, db)
	p.write("1_a.up.sql", "CREATE TABLE a (x UInt8) ENGINE = Memory")
	p.write("2_b.up.sql", "CREATE TABLE b (x UInt8) ENGINE = Memory")
	for _, args := range [][]string{{"m"}, {"m/2_b.up.sql"}, {"m", "--baseline", "1_a.up.sql"}} {
		p.apply(2, args...).says("tracked by golang-migrate", "ddlgate plan m")
	}
	each(t, []*chtest.Node{n}, "SELECT count() FROM system.tables WHERE database = '"+db+"'", "1")
}

func TestServerIsKnownAgainAfterARestart(t *testing.T) {
	t.Parallel()
	n := chtest.NewModern(t, chtest.Options{}).Nodes[0]
	p := newProject(t, n, "default")
	p.write("1.sql", "CREATE TABLE a (x UInt8) ENGINE = Log")
	p.apply(0, "m")
	n.Restart(t)
	p.write("1.sql", "CREATE TABLE a (x UInt8) ENGINE = Log", "CREATE TABLE b AS a")
	p.apply(0, "m", asJSON).outcomes("already-done done")
}

func TestRevertIsNotTakenForTheEarlierMutation(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	db := modernTable(t, n)
	p := newProject(t, n, db)
	const set = "ALTER TABLE t UPDATE c = %d WHERE id = 1"
	n.Exec(t, "SYSTEM STOP MERGES "+db+".t")
	for _, sql := range []string{fmt.Sprintf(set, 1), fmt.Sprintf(set, 2)} {
		n.Exec(t, sql, chtest.With("database", db), chtest.With("mutations_sync", "0"))
	}
	p.apply(2, "--query", fmt.Sprintf(set, 1)).says("already under way as mutation_4.txt, but mutation_5.txt behind it")

	// What changes other columns is no obstacle.
	n.Exec(t, "ALTER TABLE t UPDATE s = '' WHERE id = 1", chtest.With("database", db), chtest.With("mutations_sync", "0"))
	r := p.start("apply", asJSON, "--query", fmt.Sprintf(set, 2))
	p.untilRecorded(r, isMutating)
	n.Exec(t, "SYSTEM START MERGES "+db+".t")
	r.exits(0).outcomes("already-done")
}

func TestCheckRunsAgainBeforeTheStatementThatItGuards(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	db := copyTables(t, n)
	p := newProject(t, n, db)
	start := p.startBehindLatch("SELECT throwIf(count() > 0, 'it is in use') FROM copy", "SET max_threads = 1", "RENAME TABLE copy TO unused")
	start(func() { n.Exec(t, "CREATE TABLE "+db+".unused (id UInt8) ENGINE = Memory") }).exits(4)
	n.Exec(t, "DROP TABLE "+db+".unused")
	n.Exec(t, "INSERT INTO "+db+".copy (id) VALUES (1)")
	p.apply(4, "m").says("it is in use")
	n.Exec(t, "TRUNCATE TABLE "+db+".copy")
	p.apply(0, "m")
	each(t, []*chtest.Node{n}, "EXISTS TABLE "+db+".unused", "1")
}
