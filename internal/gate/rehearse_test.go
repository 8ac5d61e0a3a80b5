package gate

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"ddlgate/internal/chtest"
	"ddlgate/internal/config"
	"ddlgate/rules"
)

func dsnOf(node *chtest.Node) string { return "clickhouse://" + node.Addr() }

// linter rehearses under lint.
type linter struct {
	t     testing.TB
	where string
}

func (l linter) try(ctx context.Context, sql string) (planned, error) {
	o := &Options{Configs: &config.Finder{Fixed: &config.File{}}, Rehearse: l.where, Texts: []Text{{Name: "<query>", SQL: []byte(sql)}}, Verbatim: true}
	result, err := Lint(ctx, o)
	return planned{l.t, result}, err
}

func (l linter) lint(sql string) planned {
	l.t.Helper()
	result, err := l.try(l.t.Context(), sql)
	if err != nil {
		l.t.Fatal(err)
	}
	return result
}

func wantEmpty(t *testing.T, scratch *chtest.Node) {
	t.Helper()
	const sql = `SELECT arrayStringConcat(groupArray(name), ' ') FROM (
		SELECT name FROM system.databases WHERE lower(name) NOT IN ('system', 'default', 'information_schema') UNION ALL
		SELECT name FROM system.tables WHERE database = 'default' UNION ALL SELECT name FROM system.functions WHERE origin != 'System')`
	if left := scratch.Value(t, sql); left != "" {
		t.Errorf("the scratch server still holds %s", left)
	}
}

const viewed = `CREATE TABLE t (id UInt64, n UInt32, s String, z Nullable(UInt8)) ENGINE = MergeTree ORDER BY id;
CREATE TABLE totals (id UInt64, n UInt64) ENGINE = SummingMergeTree ORDER BY id;
CREATE MATERIALIZED VIEW mv TO totals AS SELECT id, n + 1 AS n FROM t;`

// TestRehearsal shares one scratch server, which takes one rehearsal at a time.
func TestRehearsal(t *testing.T) {
	t.Parallel()
	scratch := chtest.NewModern(t, chtest.Options{}).Nodes[0]
	for name, test := range map[string]func(*testing.T, *chtest.Node){
		"refusals": testRehearsedRefusals, "history": testRehearsedHistory, "views": testRehearsedViews, "guard": testGuard,
		"secrets": testNothingIsCopied, "claim": testClaim, "interrupt": testInterrupt,
	} {
		t.Run(name, func(t *testing.T) {
			test(t, scratch)
			wantEmpty(t, scratch)
		})
	}
}

func testRehearsedRefusals(t *testing.T, scratch *chtest.Node) {
	p := modernPlanner(t)
	p.options.Rehearse = "http://" + scratch.HTTPAddr()
	function := p.database + "_twice"
	p.exec(viewed + `CREATE FUNCTION ` + function + ` AS x -> x * 2;
		CREATE DICTIONARY names (id UInt64, s String) PRIMARY KEY id SOURCE(CLICKHOUSE(TABLE 't' DB '` + p.database + `')) LAYOUT(HASHED()) LIFETIME(0);
		CREATE TABLE old (id UInt64, s String, u AggregateFunction(uniq, UInt8), c LowCardinality(UInt8)) ENGINE = AggregatingMergeTree ORDER BY id
			SETTINGS allow_dimensions_outside_sorting_key = 1, allow_suspicious_low_cardinality_types = 1;
		CREATE TABLE everywhere AS t ENGINE = Distributed(main, currentDatabase(), t, id)`)
	p.plan(`ALTER TABLE t ADD COLUMN a UInt64 DEFAULT `+function+`(id), ADD COLUMN b String DEFAULT dictGet('`+p.database+`.names', 's', id);
		ALTER TABLE everywhere ADD COLUMN a UInt64, ADD COLUMN b String; ALTER TABLE old COMMENT COLUMN s 'x'`).exits(Approved, "rehearsed 3 of 3")

	// Each mistake is reported once, at its place, and what builds on one is not.
	r := p.plan("ALTER TABLE t ADD COLUMN a UInt8,\nADD COLUMN b String DEFAULT lower(s, s);\nALTER TABLE t COMMENT COLUMN b 'x';\nCREATE VIEW v AS SELECT sum(s) FROM t")
	r.exits(Refused, "code 42", "<query>:2:1", "code 43", "not rehearsed: <query>:3: it builds on a statement that was refused")
}

func testRehearsedHistory(t *testing.T, scratch *chtest.Node) {
	l := linter{t, dsnOf(scratch)}
	l.lint(`CREATE DATABASE shop ON CLUSTER main ENGINE = Replicated('/shop', '{shard}', '{replica}'); USE shop;
		CREATE TABLE t (id UInt64, v UInt8, d Date) ENGINE = ReplicatedReplacingMergeTree(v) ORDER BY id TTL d + INTERVAL 1 DAY TO VOLUME 'cold' SETTINGS storage_policy = 'tiered';
		CREATE TABLE default.u ON CLUSTER '{cluster}' (id UInt64, v UInt8) ENGINE = ReplicatedReplacingMergeTree('/u', '{replica}', v) ORDER BY id;
		CREATE TABLE everywhere ENGINE = Distributed(main, shop, t);
		CREATE TABLE topic (id UInt64) ENGINE = Kafka SETTINGS kafka_broker_list = '';
		CREATE MATERIALIZED VIEW feed TO default.u DEFINER = loader SQL SECURITY DEFINER AS SELECT id, 1 AS v FROM topic;
		CREATE VIEW offsets AS SELECT _offset FROM topic;
		CREATE FUNCTION twice AS x -> x * 2; SET allow_suspicious_low_cardinality_types = 1;
		ALTER TABLE t ADD COLUMN c LowCardinality(UInt8) DEFAULT twice(v); DETACH TABLE t PERMANENTLY`).
		finds("server-refuses", rules.Off).exits(Approved, "rehearsed 11 of 12", "the stand-in for the engine Kafka cannot judge it")
	l.lint("ALTER TABLE elsewhere ADD COLUMN a UInt8").exits(Approved, "the history does not create default.elsewhere")
	l.lint("CREATE VIEW v AS SELECT a FROM elsewhere").finds("server-refuses", rules.Warning, "code 60")
	l.lint("CREATE DATABASE d; CREATE VIEW d.v AS SELECT a FROM d.nosuch").finds("server-refuses", rules.Error, "code 60")
	l.lint("CREATE TABLE t (a Strng) ENGINE = Null").finds("server-refuses", rules.Error, "code 50")
	l.lint("-- ddlgate:ignore server-refuses a later release has it\nCREATE TABLE t (a Strng) ENGINE = Null").exits(Approved)
}

func testRehearsedViews(t *testing.T, scratch *chtest.Node) {
	for _, c := range []struct {
		before, sql string
		want        rules.Severity
		says        string
	}{
		{"", "ALTER TABLE t MODIFY COLUMN n String", rules.Error, "mv fails the next insert, with code 43"},
		{"", "ALTER TABLE t MODIFY COLUMN n Nullable(UInt32)", rules.Error, "mv fails an insert with NULLs, with code 349"},
		{"", "ALTER TABLE mv MODIFY QUERY SELECT id, toUInt8(concat(s, 'x')) AS n FROM t", rules.Warning, "failed on a made-up row"},
		{"", "ALTER TABLE t MODIFY COLUMN n UInt64", rules.Off, ""},
		{"ALTER TABLE mv MODIFY QUERY SELECT id, z AS n FROM t", "ALTER TABLE t ADD COLUMN other UInt8", rules.Off, ""},
	} {
		p := modernPlanner(t)
		p.options.Rehearse = dsnOf(scratch)
		p.exec(viewed + c.before)
		p.plan(c.sql).finds("breaks-view", c.want, c.says)
		if c.want == rules.Error {
			p.exec(c.sql)
			_ = p.node.Refusal(t, "INSERT INTO "+p.database+".t (id) VALUES (1)")
		}
	}
}

// testGuard aims statements at a listener, a file and a program of its own, none of which may be touched.
func testGuard(t *testing.T, _ *chtest.Node) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	var calls atomic.Int32
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			calls.Add(1)
			_ = conn.Close()
		}
	}()
	dir := t.TempDir()
	const content = "canary_7f3a"
	for name, text := range map[string]string{"in.csv": content + "\n", "run.sh": "#!/bin/sh\ntouch " + dir + "/ran\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	scratch := chtest.NewModern(t, chtest.Options{Config: func(*chtest.Node) string {
		return "<user_files_path>" + dir + "</user_files_path><user_scripts_path>" + dir + "</user_scripts_path>"
	}}).Nodes[0]
	fill := strings.NewReplacer("ADDRESS", listener.Addr().String(), "DIR", dir).Replace

	const standIns = `CREATE TABLE t (s String) ENGINE = MergeTree ORDER BY s;
CREATE TABLE web (s String) ENGINE = URL('http://ADDRESS/', CSV); INSERT INTO web VALUES ('a'); INSERT INTO t SELECT s FROM web;
CREATE TABLE quoted (s String) ENGINE = "URL"('http://ADDRESS/', CSV); INSERT INTO quoted VALUES ('a');
CREATE TABLE topic (s String) ENGINE = Kafka('ADDRESS', 't', 'g', 'CSV'); CREATE MATERIALIZED VIEW feed TO t AS SELECT s FROM topic;
CREATE MATERIALIZED VIEW out ENGINE = File(CSV, 'DIR/out.csv') AS SELECT s FROM t; INSERT INTO t VALUES ('a');
CREATE TABLE program (s String) ENGINE = Executable('run.sh', CSV); INSERT INTO t SELECT s FROM program;
CREATE TABLE bucket (s String) ENGINE = MergeTree ORDER BY s SETTINGS disk = disk(type = web, endpoint = 'http://ADDRESS/');
CREATE DICTIONARY e (id UInt64, s String) PRIMARY KEY id SOURCE(HTTP(URL 'http://ADDRESS/' FORMAT CSV)) LAYOUT(FLAT()) LIFETIME(0);
INSERT INTO t SELECT dictGet('default.e', 's', 1);
SET input_format_record_errors_file_path = 'DIR/errors.csv', input_format_allow_errors_num = 9;
INSERT INTO t SELECT s FROM t SETTINGS additional_table_filters = {'t': 'toUInt8(file(''DIR/in.csv''))'};`
	l := linter{t, dsnOf(scratch)}
	l.lint(fill(standIns)).
		finds("server-refuses", rules.Off).exits(Approved, "rehearsed 17 of 17")

	skipped := strings.Split(fill(`INSERT INTO t SELECT * FROM url('http://ADDRESS/', CSV, 's String')
INSERT INTO t SELECT * FROM `+"`url`"+` /* */ ('http://ADDRESS/', CSV, 's String')
INSERT INTO t SELECT 'a' WHERE 1 IN remote('ADDRESS', system.one)
INSERT INTO FUNCTION file('DIR/out.csv', CSV, 's String') VALUES ('a')
INSERT INTO t VALUES (toString(toUInt8(file('DIR/in.csv'))))
INSERT INTO t SELECT toString(toUInt8(arrayMap(file, ['DIR/in.csv'])[1]))
INSERT INTO t SELECT * APPLY file APPLY toUInt8 FROM (SELECT 'DIR/in.csv')
INSERT INTO t SELECT * FROM values('s String DEFAULT file(''DIR/in.csv'')', 'a')
INSERT INTO t SELECT * FROM executable('run.sh', CSV, 's String')
INSERT INTO t SELECT name FROM system.disks
INSERT INTO t FROM INFILE 'DIR/in.csv' FORMAT CSV
SELECT 1 INTO OUTFILE 'DIR/out.csv'
CREATE FUNCTION wrapped AS path -> file(path)
CREATE TABLE a AS url('http://ADDRESS/', CSV)
CREATE TABLE b ENGINE = URL('http://ADDRESS/', CSV)
CREATE TABLE c (s String DEFAULT file('DIR/in.csv')) ENGINE = Memory
CREATE DATABASE pg ENGINE = PostgreSQL('ADDRESS', 'd', 'u', 'p')
CREATE DICTIONARY ssd (id UInt64, s String) PRIMARY KEY id SOURCE(NULL()) LAYOUT(SSD_CACHE(PATH 'DIR/ssd')) LIFETIME(0)
ATTACH TABLE f FROM 'DIR' (s String) ENGINE = File(CSV)
ALTER TABLE t FREEZE
BACKUP TABLE t TO File('DIR/backup')
SYSTEM STOP MERGES
DROP DATABASE _ddlgate
TRUNCATE TABLE system.query_log`), "\n")
	r := l.lint("CREATE TABLE t (s String) ENGINE = MergeTree ORDER BY s;\n" + strings.Join(skipped, ";\n") +
		fill(";\nINSERT INTO t SELECT toUInt8(c1) FROM `DIR/in.csv`;\nINSERT INTO t SELECT toUInt8(c1) FROM default.`DIR/in.csv`"))
	for i, sql := range skipped {
		if r.Report.Statements[i+1].Step.Rehearsal.Skipped == "" {
			t.Errorf("this was sent: %s", sql)
		}
	}
	entries, err := os.ReadDir(dir)
	if err != nil || len(entries) != 2 || calls.Load() != 0 || strings.Contains(r.String(), content) {
		t.Errorf("%d connections, and the files %v (%v):\n%s", calls.Load(), entries, err, r)
	}
	wantEmpty(t, scratch)
}

func testNothingIsCopied(t *testing.T, scratch *chtest.Node) {
	// The rehearsal turns the query log off, so a proxy looks at what is sent.
	for _, hidden := range []string{"stored_row_1", "S3cr3t_pw_1", "0123456789abcdef"} {
		proxy := chtest.NewProxy(t, scratch.Addr())
		seen := proxy.CutBefore(hidden)
		p := modernPlanner(t)
		p.options.Rehearse = "clickhouse://" + proxy.Addr()
		p.exec(viewed + "INSERT INTO t (s) VALUES ('stored_row_1')")
		p.plan(`CREATE TABLE pg (id UInt64) ENGINE = PostgreSQL('`+proxy.Addr()+`', 'd', 't', 'u', 'S3cr3t_pw_1');
			ALTER TABLE t ADD COLUMN e String DEFAULT encrypt('aes-128-ecb', s, '0123456789abcdef')`).finds("server-refuses", rules.Off)
		select {
		case <-seen:
			t.Errorf("%s reached the scratch server", hidden)
		default:
		}
	}
}

func testClaim(t *testing.T, scratch *chtest.Node) {
	l := linter{t, dsnOf(scratch)}
	refuses := func(err error, why string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("got %v, want an error with %q", err, why)
		}
	}
	// This is what a killed run leaves.
	for _, sql := range []string{
		"CREATE DATABASE _ddlgate", "CREATE TABLE _ddlgate.made ENGINE = TinyLog AS SELECT 'shop' AS db, 't' AS object",
		"CREATE DATABASE shop", "CREATE TABLE shop.t (a UInt8) ENGINE = Memory", "CREATE TABLE shop.precious (a UInt8) ENGINE = Memory",
	} {
		scratch.Exec(t, sql)
	}
	_, err := l.try(t.Context(), viewed)
	refuses(err, "holds shop.precious, which no rehearsal made")
	scratch.Exec(t, "DROP TABLE shop.precious")
	l.lint(viewed).exits(Approved, "rehearsed 3 of 3")

	own := plannerOn(t, scratch, "default")
	own.options.Rehearse = "http://" + scratch.HTTPAddr()
	_, err = own.try(viewed)
	refuses(err, "belongs to the target cluster")
	_, err = linter{t, "default:S3cr3t@nowhere"}.try(t.Context(), viewed)
	if refuses(err, "no such program"); strings.Contains(err.Error(), "S3cr3t") {
		t.Error(err)
	}

	// Two runs at once take turns.
	other := make(chan error)
	go func() { _, err := l.try(t.Context(), viewed); other <- err }()
	l.lint(viewed).exits(Approved, "rehearsed 3 of 3")
	if err := <-other; err != nil {
		t.Error(err)
	}
}

func testInterrupt(t *testing.T, scratch *chtest.Node) {
	ctx, interrupt := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, err := linter{t, dsnOf(scratch)}.try(ctx, viewed+strings.Repeat("ALTER TABLE t MODIFY COMMENT 'x';", 20000))
		ended <- err
	}()
	chtest.Eventually(t, "the copy", func() bool { return scratch.Int(t, "SELECT count() FROM system.tables WHERE name = 'mv'") > 0 })
	interrupt()
	if err := <-ended; err == nil {
		t.Error("an interrupted rehearsal gave a verdict")
	}
}

func TestRehearsalLeavesNoFolder(t *testing.T) {
	program, dir := chtest.Program(t), t.TempDir()
	t.Setenv("TMPDIR", dir)
	abandoned := filepath.Join(dir, "ddlgate-rehearsal-1")
	if err := os.CopyFS(abandoned, fstest.MapFS{"config.xml": {}, "lock": {}}); err != nil {
		t.Fatal(err)
	}
	o := &Options{Configs: &config.Finder{Fixed: &config.File{}}, Rehearse: program, Texts: []Text{{Name: "a", SQL: []byte(viewed)}}, Server: rules.Version{Major: 24, Minor: 8}}
	result, err := Lint(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	planned{t, result}.exits(Approved, "rehearsed 3 of 3", "and the target 24.8")
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

// BenchmarkRehearsal plans a change to one table, with a rehearsal, beside few other tables and beside many.
func BenchmarkRehearsal(b *testing.B) {
	scratch := chtest.NewModern(b, chtest.Options{}).Nodes[0]
	p := modernPlanner(b)
	p.options.Rehearse = dsnOf(scratch)
	p.exec(viewed)
	made := 0
	for _, others := range []int{50, 5000} {
		for ; made < others; made++ {
			p.node.Exec(b, fmt.Sprintf("CREATE TABLE %s.other%d (id UInt64, s String) ENGINE = MergeTree ORDER BY id", p.database, made), chtest.With("fsync_metadata", "0"))
		}
		b.Run(fmt.Sprint(others), func(b *testing.B) {
			for p.t = b; b.Loop(); {
				p.plan("ALTER TABLE t ADD COLUMN c UInt8").exits(Approved, "rehearsed 1 of 1")
			}
		})
		p.t = b
	}
}
