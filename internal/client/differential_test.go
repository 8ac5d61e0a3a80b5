package client_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ddlgate/internal/chtest"
)

const oldValues = `SELECT number AS n, toInt64(-1) - number * 1000000007 AS big, number / 3 AS f, [nan, inf, 1e21, 1e-7] AS odd,
	'tab\t "q" \\ \' / é日本\n' AS s, toFixedString('ab', 3) AS fixed, toDate('2026-01-02') AS d, toDateTime('2026-01-02 03:04:05') AS t,
	toDate(0) AS zero, nullIf(number, 1) AS maybe, ['a', NULL, 'b\'c'] AS list, (1, 'x') AS pair, toDecimal64('-1.50', 3) AS money,
	CAST('b' AS Enum8('a' = 1, 'b' = 2)) AS e, toUUID('01234567-89ab-cdef-0123-456789abcdef') AS u FROM numbers(3)`

// invocation is one command line, with its standard input.
type invocation struct {
	stdin string
	args  []string
}

func call(args ...string) invocation { return invocation{args: args} }

func pipe(stdin string, args ...string) invocation { return invocation{stdin, args} }

const createTable = "CREATE TABLE t (a UInt8, s String) ENGINE = MergeTree ORDER BY a"

// scripts are lists of invocations that each start with an empty current database.
func scripts() map[string][]invocation {
	all := map[string][]invocation{
		"spellings": {
			call("-q", "SELECT 1"), call("-qSELECT 1"), call("--query=SELECT 1;"), call("-nq", "SELECT 1; SELECT 2"), call("-mn", "--query", "SELECT\n1"),
			call("--multiquery", "--multiline", "-udefault", "--password", "", "-q", "SELECT 1"), call("--user=default", "-fCSV", "-q", "SELECT 'a', 1"),
			call("--format=Vertical", "-q", "SELECT 1 FORMAT CSV"), call("-E", "-q", "SELECT * FROM numbers(11)"), call("-t", "-q", "SELECT 1"),
			call("--multiq", "-q", "SELECT 1; SELECT 2"),
			call("--query_id", "mine", "-q", "SELECT query_id FROM system.processes WHERE query LIKE '%it is me%'"),
			call("--max_threads=3", "--max_block_size", "7", "-q", "SELECT value FROM system.settings WHERE name IN ('max_threads', 'max_block_size') ORDER BY name"),
			call("--format_csv_delimiter=;", "-q", "SELECT 1, 'a' FORMAT CSV"), call("-q", "SELECT 'a\rb'"),
		},
		"input": {
			pipe("SELECT 1"), pipe("-- first\nSELECT ';' /* ; */;\n\nSELECT 2; -- last\n", "-n"), pipe("SELECT 2", "-q", "SELECT 1"),
			pipe("SELECT 1;\r\nSELECT 2;\r\n", "-n"), call("-n"), call(), call("-q", "SELECT '${HOME} {{.x}} $1 ?'"),
			pipe("-- +goose Up\nSELECT 1;\n-- +goose Down\nSELECT 2;\n", "-n"),
			call("--echo", "-q", "SELECT 1"), pipe("SELECT 1;\n-- two\nSELECT  2;\n", "-n", "--echo"),
		},
		"session": {
			call("-nq", "USE system; SELECT currentDatabase(); SET max_threads = 5; SELECT value FROM system.settings WHERE name = 'max_threads'"),
			call("-nq", "CREATE TEMPORARY TABLE tmp (a UInt8); INSERT INTO tmp VALUES (1);\nSELECT * FROM tmp"),
		},
		"errors": {
			call("-q", "SELECT * FROM missing"), call("-q", "SELECT nope"), call("-q", "SELEC 1"), call("-q", "SELECT 1 +"), call("-q", "SELECT throwIf(1)"),
			call("-nq", "SELECT 1; SELECT nope; SELECT 2"), call("-nq", "SELECT 1; SELEC 2; SELECT 3"), call("-q", "USE missing"), call("-q", "SET nope = 1"),
			call("--password", "wrong", "-q", "SELECT 1"), call("-u", "nobody", "-q", "SELECT 1"), call("--readonly=1", "-q", createTable),
			call("-q", "CREATE TABLE t (a Nope) ENGINE = Memory"), call("-q", "CREATE TABL t"), call("-q", "DROP TABLE missing"),
			call("-q", "ALTER TABLE missing ADD COLUMN a UInt8"), call("-q", "INSERT INTO missing VALUES (1)"),
			call("-q", "CREATE TABLE t ON CLUSTER nope (a UInt8) ENGINE = Memory"), call("-q", createTable), call("-q", createTable),
			call("--max_rows_to_read=1", "-q", "SELECT count() FROM numbers(10)"),
		},
		"flags for scripts": {
			call("--progress", "--stacktrace", "--compression", "0", "--connect_timeout=9", "--send_timeout", "99", "--receive_timeout=99", "-q", "SELECT 1"),
			call("--ignore-error", "-nq", "SELECT 1; SELECT nope; SELECT 2"), call("--ignore-error", "-nq", "SELECT 1; SELEC 2; SELECT 3"),
			call("--ignore-error", "-nq", "SELECT 1; SELECT nope"),
			call("--ignore-error", "-nq", "DROP TABLE missing; "+createTable+"; "+createTable+"; SHOW TABLES"),
		},
		"table": {
			call("-q", createTable), call("-q", "INSERT INTO t VALUES (1, 'a;b'), (1 + 1, 'it''s')"), call("-q", "INSERT INTO t SELECT 3, 'c'"),
			pipe("INSERT INTO t FORMAT TSV\n4\td\n5\t\n"), pipe("6,\"f\"\n7,g\n", "-q", "INSERT INTO t FORMAT CSV"), pipe("(8, 'h')", "-q", "INSERT INTO t VALUES"),
			call("-q", `INSERT INTO t FORMAT JSONEachRow {"a": 9, "s": "i"}`), pipe("x,y\n", "-q", "INSERT INTO t FORMAT CSV"), call("-q", "INSERT INTO t FORMAT CSV"),
			call("-nq", "ALTER TABLE t ADD COLUMN b UInt8 DEFAULT 7; OPTIMIZE TABLE t; RENAME TABLE t TO u; SELECT * FROM u ORDER BY a"),
			call("-q", "SHOW TABLES"), call("-q", "DESCRIBE u"), call("-q", "EXISTS TABLE u"), call("-q", "KILL QUERY WHERE query_id = 'none'"),
			call("-q", "SYSTEM DROP DNS CACHE"), call("-q", "SELECT * FROM u ORDER BY a FORMAT Values"), call("-q", "SELECT 1 FORMAT Nope"),
		},
		"on cluster": {
			call("-q", "CREATE TABLE {db}.t ON CLUSTER main (a UInt8) ENGINE = Memory"),
			call("-f", "CSVWithNames", "-q", "CREATE TABLE IF NOT EXISTS {db}.t ON CLUSTER main (a UInt8) ENGINE = Memory"),
			call("-nq", "SELECT 1; DROP TABLE IF EXISTS {db}.none ON CLUSTER main; SELECT 2"),
			call("--distributed_ddl_task_timeout=0", "-q", "DROP TABLE IF EXISTS {db}.none ON CLUSTER main"),
			call("-q", "CREATE TABLE {db}.t ON CLUSTER main (a UInt8) ENGINE = Memory FORMAT Null"),
		},
	}
	for _, format := range formats {
		all[format] = []invocation{
			call("-f", format, "-q", oldValues), call("-f", format, "-q", "SELECT 1 AS a WHERE 0"),
			call("-f", format, "--extremes=1", "-q", "SELECT number % 2 AS k, count() AS c FROM numbers(5) GROUP BY k WITH TOTALS ORDER BY k"),
		}
	}
	return all
}

var formats = []string{
	"TabSeparated", "TabSeparatedWithNames", "TSVWithNamesAndTypes", "TSVRaw", "CSV", "CSVWithNames", "JSONEachRow", "Vertical",
	"Pretty", "PrettyCompact", "PrettySpace", "PrettyCompactNoEscapes",
}

var hostRow = regexp.MustCompile(`^("?127\.0\.0\.1"?[\t,]\d+[\t,].*|\d\tnode\d\tOK)[\t,](\d+)[\t,]\d+$`)

// inPortOrder sorts the rows of ON CLUSTER, which come as the hosts finish, and drops the count of those that were at work.
func inPortOrder(stdout string) []string {
	lines := strings.Split(stdout, "\n")
	for i := 0; i < len(lines); i++ {
		var hosts, remaining []string
		for _, line := range lines[i:] {
			m := hostRow.FindStringSubmatch(line)
			if m == nil {
				break
			}
			hosts, remaining = append(hosts, m[1]), append(remaining, m[2])
		}
		slices.Sort(hosts)
		for j, host := range hosts {
			lines[i+j] = host + " " + remaining[j]
		}
		i += len(hosts)
	}
	return lines
}

func TestAgreesWithTheRealClient(t *testing.T) {
	t.Parallel()
	c := chtest.Shared1816(t)
	for name, script := range scripts() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newShell(t, c.Nodes[0])
			if name == "table" {
				s.link("clickhouse-client", chtest.ClientProgram(t)) // elsewhere, all is ddlgate's own work
			}
			realDB, ownDB := c.NewDatabase(t), c.NewDatabase(t)
			for _, in := range script {
				run := func(program func(shell, ...string) outcome, db string) outcome {
					args := []string{"-d", db}
					for _, arg := range in.args {
						args = append(args, strings.ReplaceAll(arg, "{db}", db))
					}
					o := program(s.piping(in.stdin), args...)
					o.stdout = strings.ReplaceAll(o.stdout, db, "{db}")
					return o
				}
				want, got := run(shell.real, realDB), run(shell.client, ownDB)
				if diff := cmp.Diff(inPortOrder(want.stdout), inPortOrder(got.stdout)); diff != "" || got.exit != want.exit {
					t.Errorf("%.200q with %q: exit %d, want %d; stdout (-real +ddlgate):\n%s\nreal: %.300s\nddlgate: %s",
						in.args, in.stdin, got.exit, want.exit, diff, want.stderr, got.stderr)
				}
			}
		})
	}
}

func TestAgreesWhereNoServerAnswers(t *testing.T) {
	t.Parallel()
	n := chtest.Shared1816(t).Nodes[0]
	proxy := chtest.NewProxy(t, n.Addr())
	proxy.Refuse(true)
	s := newShell(t, n)
	s.at("--host", proxy.Host, "--port", fmt.Sprint(proxy.Port)).client("-q", "SELECT 1").want(t, 210, "", "Code: 210")
	s.at("--host", proxy.Host, "--port", fmt.Sprint(proxy.Port), "--host", n.Host, "--port", fmt.Sprint(n.Port)).client("-q", "SELECT 1").want(t, 0, "1\n")
	s.client("-d", "missing", "-q", "SELECT 1").want(t, s.real("-d", "missing", "-q", "SELECT 1").exit, "")
}

// BenchmarkOnCluster gives one script of 40 statements to each client in turn, so that both meet the same load.
func BenchmarkOnCluster(b *testing.B) {
	b.Run("creates", func(b *testing.B) { raceClients(b, "CREATE TABLE %s_copy ON CLUSTER main (note String) ENGINE = Log") })
	// 18.16 has each shard's second replica sleep for up to a second in an ALTER, which hides the clients' own time.
	b.Run("alters", func(b *testing.B) { raceClients(b, "ALTER TABLE %s ON CLUSTER main ADD COLUMN note String") })
}

func raceClients(b *testing.B, third string) {
	c := chtest.New1816(b, chtest.Options{Shards: 3, Replicas: 2})
	s := newShell(b, c.Nodes[0])
	measure := func(program func(shell, ...string) outcome) time.Duration {
		var script strings.Builder
		db := c.NewDatabase(b)
		for i := range 10 {
			table := fmt.Sprintf("%s.t%d", db, i)
			fmt.Fprintf(&script, `CREATE TABLE IF NOT EXISTS %[1]s ON CLUSTER main (dt Date, id UInt64) ENGINE = %[2]s PARTITION BY toYYYYMM(dt) ORDER BY id;
				CREATE TABLE IF NOT EXISTS %[1]s_all ON CLUSTER main AS %[1]s ENGINE = Distributed(main, %[3]s, t%[4]d, id);
				%[5]s;
				CREATE VIEW %[1]s_ids ON CLUSTER main AS SELECT id FROM %[1]s;
				`, table, chtest.ReplicatedEngine(table), db, i, fmt.Sprintf(third, table))
		}
		began := time.Now()
		if o := program(s.piping(script.String()), "-n"); o.exit != 0 || strings.Count(o.stdout, "\n") != 40*len(c.Nodes) {
			b.Fatal(o)
		}
		return time.Since(began)
	}
	var theirs, ours time.Duration
	for b.Loop() {
		theirs += measure(shell.real)
		ours += measure(shell.client)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(theirs.Seconds()/float64(b.N), "real-s")
	b.ReportMetric(ours.Seconds()/float64(b.N), "ddlgate-s")
	b.ReportMetric(ours.Seconds()/theirs.Seconds(), "ratio")
}
