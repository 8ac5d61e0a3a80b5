package client_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ddlgate/internal/chtest"
)

const purge = "ALTER TABLE events DELETE WHERE id % 10 = 1 AND s = 'a'"

var allowPurge = []string{"--allow", "delete-mutation", "--allow=unbounded-mutation"}

func TestDDLIsGatedHoweverItComes(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	db := newEvents(t, n)
	s := newShell(t, n)
	s.address = append(s.address, "-d", db)
	s.link("clickhouse-client", chtest.ClientProgram(t))
	file := s.write("purge.sql", "SELECT 1;\n"+purge)
	for _, in := range []invocation{
		call("-q", purge), call("-q", "SELECT 1", "-q", purge), call("-nq", "SELECT 1; /* ; */ "+purge), call(purge),
		call("--queries-file", file), call(file), pipe(purge), pipe("\ufeffSELECT 1;\r\n" + purge + ";\r\n"),
		call("--param_t=events", "-q", strings.Replace(purge, "events", "{t:Identifier}", 1)),
		call("-q", "INSERT INTO events VALUES ('2026-01-01', 1, ';'); "+purge),
		pipe("INSERT INTO events FORMAT TSV\n2026-01-01\t1\ta\n\n" + purge),
		call("-q", "ALTER TABLE events COMMENT COLUMN s 'x' PARALLEL WITH "+purge),
	} {
		s.piping(in.stdin).client(in.args...).want(t, 1, "", "delete-mutation", "nothing was submitted")
	}
	// What needs the real client does not take DDL along.
	s.client("-q", "SELECT 1 FORMAT Markdown; "+purge).want(t, 2, "", "never given input that holds DDL")
	s.client("-q", "SET dialect = 'kusto'; events | take 1").want(t, 2, "", "dialect")
	wantValue(t, n, "SELECT count() FROM "+db+".events", "100")

	for _, name := range []string{"clickhouse-client", "ddlgate-client"} {
		linked := newShell(t, n)
		linked.exec(linked.link(name, self(t)), append(s.address, "-q", purge)...).want(t, 1, "", "delete-mutation")
	}

	// It returns when the rows are gone, keeps no journal, and so runs again.
	s.client(append(allowPurge, "-q", purge, "-q", "SELECT count() FROM events")...).want(t, 0, "90\n")
	s.client(append(allowPurge, "-q", purge)...).want(t, 0, "")
	wantValue(t, n, "SELECT countIf(is_done) FROM system.mutations WHERE database = '"+db+"'", "2")
	if _, err := os.Stat(filepath.Join(s.home, ".ddlgate")); err == nil {
		t.Error("it kept a journal")
	}
}

func TestSettingsOnTheCommandLineCountForTheRules(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	db, s := newEvents(t, n), newShell(t, n)
	ttl := []string{"-d", db, "-q", "ALTER TABLE events MODIFY TTL dt + INTERVAL 50 YEAR"}
	s.client(ttl...).want(t, 1, "", "ttl-materialize")
	s.client(append(ttl, "--materialize_ttl_after_modify=0")...).want(t, 0, "")
	wantValue(t, n, "SELECT count() FROM system.mutations WHERE database = '"+db+"'", "0")
}

func TestReportFormat(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	o := newShell(t, n).client("-d", newEvents(t, n), "--report-format", "json", "-f", "CSV", "-q", purge).want(t, 1, "")
	var report struct{ Findings []struct{ Rule string } }
	if err := json.Unmarshal([]byte(o.stderr), &report); err != nil || len(report.Findings) == 0 {
		t.Errorf("%v: %v", err, o)
	}
}

func TestMissingTableGivesTheServersStatusOnlyWhereNothingCanChange(t *testing.T) {
	t.Parallel()
	c := chtest.SharedCluster(t)
	db, s := c.NewDatabase(t), newShell(t, c.Nodes[0])
	c.Nodes[0].Exec(t, "CREATE TABLE "+db+".lone (a UInt8) ENGINE = Memory")
	s.client("-d", db, "-q", "DROP TABLE missing").want(t, 60, "", "Code: 60")
	s.client("-d", db, "-q", "DROP TABLE lone; DROP TABLE missing").want(t, 1, "", "schema-mismatch")
	s.client("-d", db, "-q", "DROP TABLE lone ON CLUSTER main").want(t, 1, "", "3 of 4 hosts")
	s.client("-d", db, "-q", "INSERT INTO lone SELECT 1; DROP TABLE missing").want(t, 1, "", "schema-mismatch")
	wantValue(t, c.Nodes[0], "SELECT count() FROM "+db+".lone", "0")
	s.client("-d", db, "-q", "CREATE TABLE my (a UInt8,, b UInt8) ENGINE = MySQL('h', 'd', 't', 'u', 'hunter2')").want(t, 62, "").hides(t, "hunter2")
}

func TestSyntaxErrorOfAQueryHidesItsPassword(t *testing.T) {
	t.Parallel()
	s := newShell(t, chtest.SharedCluster(t).Nodes[0])
	const query = "SELECT * FROM mysql('127.0.0.1:1', 'd', 't', 'u' 'x', 'hunter2')"
	s.client("-q", query).want(t, 62, "", "Syntax error").hides(t, "hunter2")
	s.client("--send_logs_level=trace", "-q", query).want(t, 62, "", "(in query: ").hides(t, "hunter2")
}

func TestBlockedQueue(t *testing.T) {
	t.Parallel()
	c := chtest.NewCluster(t, chtest.Options{Replicas: 1})
	blockage := c.BlockQueue(t)
	before := c.QueueEntries(t)
	s := newShell(t, c.Nodes[0])
	s.address = append(s.address, "--blocked-after", "1ms")

	s.client("-q", "CREATE TABLE t ON CLUSTER main (a UInt8) ENGINE = Memory").want(t, 3, "", blockage.Entry)
	s.client("-q", "KILL QUERY ON CLUSTER main WHERE query_id = 'x'").want(t, 3, "", c.Nodes[0].Addr()+"): KILL QUERY WHERE query_id = 'x'")
	s.client("-nq", "KILL QUERY WHERE query_id = 'x'; SHOW TABLES FROM "+blockage.Database+"; SELECT 1").want(t, 0, blockage.Table+"\n1\n")
	s.client("-q", "CREATE TABLE t (a UInt8) ENGINE = Memory").want(t, 0, "")
	if !slices.Equal(c.QueueEntries(t), before) {
		t.Error("something joined the blocked queue")
	}
}

func TestHandOver(t *testing.T) {
	t.Parallel()
	c := chtest.New1816(t, chtest.Options{Password: "hunter2"})
	s := newShell(t, c.Nodes[0]).with("CLICKHOUSE_PASSWORD=hunter2")
	const sql = "SELECT 1 AS a FORMAT TSKV"
	s.client("-q", sql).want(t, 2, "", "cannot print the format TSKV", "not on PATH")
	// A link to ddlgate is not the real client.
	s.link("clickhouse-client", self(t))
	s.client("-q", sql).want(t, 2, "", "not on PATH")

	log := filepath.Join(s.home, "arguments")
	spy := s.write("spy", "#!/bin/sh\necho \"$@\" >"+log+"\nexec "+chtest.ClientProgram(t)+" \"$@\"\n")
	s.with("DDLGATE_REAL_CLIENT="+spy).client("-q", sql).want(t, 0, "a=1\n", "handing over")
	if arguments, err := os.ReadFile(log); err != nil || strings.Contains(string(arguments), "hunter2") {
		t.Errorf("the real client got %q, %v", arguments, err)
	}

	wrapper := s.write("wrapper", "#!/bin/sh\nexec "+self(t)+" client \"$@\"\n")
	s.with("DDLGATE_REAL_CLIENT="+wrapper).client("-q", sql).want(t, 2, "", "leads back to ddlgate")
}

func TestRowsOfAnInsertReachACurrentServer(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	db, s := n.NewDatabase(t), newShell(t, n)
	s.address = append(s.address, "-d", db)
	s.client("-q", createTable, "-q", "INSERT INTO t VALUES (1, 'a;b'), (1 + 1, 'it''s')", "-q", `INSERT INTO t FORMAT JSONEachRow {"a": 3, "s": "c"}`).want(t, 0, "")
	s.piping("INSERT INTO t FORMAT TSV\n4\td\n5\t\n").client().want(t, 0, "")
	s.client("-q", "SELECT * FROM t ORDER BY a").want(t, 0, "1\ta;b\n2\tit\\'s\n3\tc\n4\td\n5\t\n")
	s.client("-q", `SELECT a FROM t WHERE a = 1\G`).want(t, 0, "Row 1:\n──────\na: 1\n")

	// A dump may be far larger than any statement that is judged.
	const rows = 200_000
	dump := "INSERT INTO t VALUES " + strings.Repeat("(9, '"+strings.Repeat("x;", 50)+"'),", rows-1) + "(9, '');\nSELECT count() FROM t WHERE a = 9;\n"
	s.piping(dump).client().want(t, 0, "200000\n")
}

func TestAnEarlierMutationDoesNotStandForOneAfterAnInsert(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	db := newEvents(t, n)
	n.Exec(t, "SYSTEM STOP MERGES "+db+".events")
	n.Exec(t, purge, chtest.With("database", db), chtest.With("mutations_sync", "0"))
	newShell(t, n).client(append(allowPurge, "-d", db, "-q", "INSERT INTO events VALUES ('2026-01-01', 1, 'a'); "+purge)...).want(t, 2, "", "already under way")
	wantValue(t, n, "SELECT count() FROM "+db+".events", "100")
}

func TestIgnoreErrorPassesOverTheServersErrorsAlone(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	db, s := newEvents(t, n), newShell(t, n)
	s.address = append(s.address, "-d", db, "--ignore-error", "--progress", "err", "--memory-usage", "--highlight=0", "-A")
	s.piping("ALTER TABLE events DROP COLUMN missing;\nSET max_threads = 7;\nCREATE TABL x;\nALTER TABLE events ADD COLUMN a UInt8;\nSELECT nope;\n"+
		"SELECT max(a), getSetting('max_threads') FROM events").client().want(t, 0, "0\t7\n", "Code: 10", "<stdin>:3", "Code: 47")
	s.client("-q", "DROP TABLE missing; "+purge+"; SELECT 1").want(t, 1, "", "delete-mutation")
	wantValue(t, n, "SELECT count() FROM "+db+".events", "100")
}
