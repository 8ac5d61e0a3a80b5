package client_test

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ddlgate/internal/chtest"
)

var modernQueries = []string{
	`SELECT toInt8(-128) AS a, toUInt64(-1) AS b, toInt64(-9223372036854775808) AS c, toInt128(-5) AS d, toUInt256(-1) AS e, number = 1 AS f, true AS g FROM numbers(2)`,
	`SELECT arrayJoin([0, -0., 0.1, 1e21, 1e20, 1e-7, 0.000001, nan, inf, -inf, 1234567.125]) AS f64, toFloat32(f64) AS f32`,
	`SELECT toDecimal32('-0.05', 4) AS a, toDecimal64('10', 2) AS b, toDecimal128('1.500', 20) AS c, toDecimal256('-123456789012345678901234567890.1', 40) AS d`,
	`SELECT arrayJoin(['', 'a\tb', 'line\nbreak\n', '"q" \\ \' /', 'é日本😀✅🧠', '\0\b\f\r\x01\x7f', '\xff\xfe', '\xe2\x80\xa8', 'end ']) AS "the ""name""", toFixedString('a', 2) AS f`,
	`SELECT toDate(0) AS a, toDate32('1900-01-01') AS b, toDateTime(1767225600) AS c, toDateTime(1767225600, 'Asia/Kolkata') AS d`,
	`SELECT toDateTime64('1969-12-31 23:59:59.25', 3, 'UTC') AS a, toDateTime64('2026-07-01 00:00:00.000000001', 9, 'America/New_York') AS b, toDateTime64(5, 0) AS c, INTERVAL 3 DAY AS d`,
	`SELECT toUUID('01234567-89ab-cdef-0123-456789abcdef') AS a, toIPv4('1.2.3.4') AS b, toIPv6(arrayJoin(['::', '::1', '::1.2.3.4', '::ffff:1.2.3.4', '2001:db8:0:0:1:0:0:1'])) AS c`,
	`SELECT CAST(arrayJoin([-1, 300]) AS Enum16('it\'s, (a)' = -1, 'b\tc' = 300)) AS e, NULL AS n, [] AS empty`,
	`SELECT nullIf(number, 1) AS a, toLowCardinality(nullIf(toString(number), '0')) AS b, [toLowCardinality('x'), NULL] AS c, [[], [number]] AS d FROM numbers(3)`,
	`SELECT (1, 'a\'b', (NULL, [toDate(1)])) AS t, map('k"', [1, 2], 'l', []) AS m, map(1, true) AS n, (1.5, 2.5)::Point AS p, 1::SimpleAggregateFunction(sum, UInt64) AS s`,
	`SELECT 1500000 AS large`,
	`SELECT number AS n, toString(number * number) AS square FROM numbers(60)`,
	`SELECT repeat('x', 100) AS a, repeat('y', 100) AS b, repeat('z', 100) AS c, 1 AS d, concat('a very long expression', ' as a name', toString(d))`,
	`SELECT 1 AS a WHERE 0`,
	`SELECT number % 2 AS k, count() AS c FROM numbers(5) GROUP BY k WITH TOTALS ORDER BY k SETTINGS extremes = 1`,
	`SELECT toUInt64(1) AS a, NULL AS b, toDateTime(0) AS c, toDecimal32(1, 2) AS d, true AS e SETTINGS output_format_json_quote_64bit_integers = 1,
		format_csv_delimiter = '|', format_tsv_null_representation = 'nil', date_time_output_format = 'iso', output_format_decimal_trailing_zeros = 1,
		bool_true_representation = 'yes', output_format_pretty_row_numbers = 0, output_format_pretty_color = 1`,
	`SELECT toDateTime(0) AS t SETTINGS session_timezone = 'Asia/Tokyo'`,
	`DESCRIBE system.one`,
	`SHOW CREATE DATABASE system`,
	`EXPLAIN SYNTAX SELECT 1`,
}

// rendered returns a result as the server itself prints it.
func rendered(t *testing.T, n *chtest.Node, sql string, parameters url.Values) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+n.HTTPAddr()+"/?"+parameters.Encode(), strings.NewReader(sql))
	must(t, err)
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if must(t, err); response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s", sql, body)
	}
	return string(body)
}

func TestPrintsAsTheServerDoes(t *testing.T) {
	n := chtest.SharedModern(t)
	const gap = "== next =="
	for _, format := range formats {
		t.Run(format, func(t *testing.T) {
			queries := modernQueries
			if !strings.HasPrefix(format, "Pretty") {
				queries = append([]string{`SELECT CAST((1, ('x', NULL)) AS Tuple(a UInt8, "b c" Tuple(d String, e Nullable(Date)))) AS t, [t] AS list`}, queries...)
			}
			o := newShell(t, n).piping(strings.Join(queries, ";\nSELECT '"+gap+"' FORMAT TSV;\n")).client("--format", format)
			results := strings.Split(o.stdout, gap+"\n")
			if o.exit != 0 || len(results) != len(queries) {
				t.Fatal(o)
			}
			for i, sql := range queries {
				if want := rendered(t, n, sql, url.Values{"default_format": {format}}); results[i] != want {
					t.Errorf("%s\nwant:\n%s\ngot:\n%s\n%s", sql, want, results[i], cmp.Diff(want, results[i]))
				}
			}
		})
	}
}

func TestPrintsRandomValuesAsTheServerDoes(t *testing.T) {
	n := chtest.SharedModern(t)
	const sql = `SELECT * FROM generateRandom('a Int128, b UInt128, c Float32, d Float64, e Decimal(38, 10), f String, g Date, h DateTime(\'Europe/Berlin\'),
		i UUID, j IPv6, k Array(Nullable(Int16)), l Map(String, Tuple(Date, Bool)), m LowCardinality(Nullable(String)), o FixedString(3)', 1, 6, 3) LIMIT 500`
	for _, format := range []string{"TSV", "CSV", "JSONEachRow", "Vertical"} {
		o := newShell(t, n).client("-f", format, "-q", sql)
		want := rendered(t, n, sql, url.Values{"default_format": {format}})
		if diff := cmp.Diff(strings.Split(want, "\n"), strings.Split(o.stdout, "\n")); diff != "" {
			t.Errorf("%s: %s\n%.2000s", format, o.stderr, diff)
		}
	}
}

func TestParametersMeanWhatTheyDoToTheServer(t *testing.T) {
	n := chtest.SharedModern(t)
	s, db := newShell(t, n), n.NewDatabase(t)
	values := url.Values{
		"param_s": {`it's \t a\\b; DROP TABLE x --`}, "param_n": {"-5"}, "param_list": {`['a', 'b\'c']`}, "param_none": {`\N`}, "param_d": {"2026-01-02"}, "param_db": {db},
	}
	var args []string
	for name, value := range values {
		args = append(args, "--"+name+"="+value[0])
	}
	const sql = "SELECT {s:String} AS s, {n:Int8} AS n, {list:Array(String)} AS list, {none:Nullable(UInt8)} AS none, {d:Date} AS d, '{n:Int8}' AS text"
	want := rendered(t, n, sql, values)
	s.client(append(args, "-q", sql)...).want(t, 0, want)
	// In DDL it is ddlgate that fills them, so that the rules see the values.
	s.client(append(args, "-q", "CREATE TABLE {db:Identifier}.t ENGINE = Memory AS "+sql, "-q", "SELECT * FROM {db:Identifier}.t")...).want(t, 0, want)
	s.client("-q", "SET param_a = 7; SELECT {a:UInt8}").want(t, 0, "7\n")
	s.client("-q", "SELECT {a:UInt8}").want(t, 456%256, "", "Code: 456")
}

func TestPrintsTheHostsAsTheServerDoes(t *testing.T) {
	t.Parallel()
	c := chtest.SharedCluster(t)
	n := c.Nodes[0]
	const create = "(a UInt8) ENGINE = ReplicatedMergeTree('/hosts/{database}/{table}/{shard}', '{replica}') ORDER BY a"
	for name, test := range map[string]struct {
		database   func(chtest.T) string
		statements []string
	}{
		"queue": {c.NewDatabase, []string{"CREATE TABLE t ON CLUSTER main " + create, "ALTER TABLE t ON CLUSTER main ADD COLUMN b UInt8", "DROP TABLE t ON CLUSTER main SYNC"}},
		"Replicated database": {c.NewReplicatedDatabase, []string{
			"CREATE TABLE t (a UInt8) ENGINE = ReplicatedMergeTree ORDER BY a", "ALTER TABLE t ADD COLUMN b UInt8", "OPTIMIZE TABLE t",
			"RENAME TABLE t TO u", "DROP TABLE IF EXISTS missing", "DROP TABLE u SYNC",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			theirs, ours := test.database(t), test.database(t)
			for i, sql := range test.statements {
				const format = "TSVWithNamesAndTypes"
				mode := []string{"throw", "never_throw"}[i%2]
				want := rendered(t, n, sql, url.Values{"default_format": {format}, "database": {theirs}, "distributed_ddl_output_mode": {mode}})
				got := newShell(t, n).client("-d", ours, "-f", format, "--distributed_ddl_output_mode", mode, "-q", sql)
				if diff := cmp.Diff(inPortOrder(want), inPortOrder(got.stdout)); diff != "" || got.exit != 0 {
					t.Errorf("%s (-server +ddlgate):\n%s\n%v", sql, diff, got)
				}
			}
		})
	}
}
