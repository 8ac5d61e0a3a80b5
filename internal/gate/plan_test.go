package gate

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"ddlgate/estimator"
	"ddlgate/internal/chtest"
	"ddlgate/internal/cluster"
	"ddlgate/internal/config"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/rules"
)

// planner runs plan against one node, in a database of its own.
type planner struct {
	t        testing.TB
	node     *chtest.Node
	database string
	options  Options
	live     Live
}

func plannerOn(t testing.TB, node *chtest.Node, database string) planner {
	return planner{
		t: t, node: node, database: database,
		options: Options{Configs: &config.Finder{Fixed: &config.File{}}},
		live:    Live{Connection: cluster.Options{Host: node.Host, Port: node.Port, Database: database}},
	}
}

func modernPlanner(t testing.TB) planner {
	node := chtest.SharedModern(t)
	return plannerOn(t, node, node.NewDatabase(t))
}

// exec runs statements, each to its end.
func (p planner) exec(sql string) {
	p.t.Helper()
	for _, st := range parser.ParseSQL(sql).Statements {
		p.node.Exec(p.t, st.SQL, chtest.With("database", p.database))
	}
}

func (p planner) number(sql string) uint64 {
	p.t.Helper()
	return uint64(p.node.Int(p.t, sql, chtest.With("database", p.database)))
}

func (p planner) try(sql string) (planned, error) {
	if sql != "" {
		p.options.Texts = []Text{{Name: "<query>", SQL: []byte(sql)}}
	}
	result, err := Plan(context.Background(), &p.options, &p.live)
	return planned{p.t, result}, err
}

// plan judges the SQL or, without any, the options' paths.
func (p planner) plan(sql string) planned {
	p.t.Helper()
	result, err := p.try(sql)
	if err != nil {
		p.t.Fatalf("plan %s: %v", sql, err)
	}
	return result
}

type planned struct {
	t testing.TB
	Result
}

func (r planned) render(format reports.Format) string {
	var out strings.Builder
	if err := r.Report.Write(&out, reports.Options{Format: format, Verbose: true}); err != nil {
		r.t.Fatal(err)
	}
	return out.String()
}

func (r planned) String() string { return r.render(reports.Text) }

// last returns the estimate of the last statement.
func (r planned) last() *estimator.Estimate {
	r.t.Helper()
	e := r.Report.Statements[len(r.Report.Statements)-1].Step.Estimate
	if e == nil {
		r.t.Fatalf("no estimate:\n%s", r)
	}
	return e
}

func (r planned) finding(rule string) *rules.Finding {
	var worst *rules.Finding
	for i, f := range r.Report.Findings {
		if f.Rule == rule && (worst == nil || !worst.Severity.AtLeast(f.Severity)) {
			worst = &r.Report.Findings[i]
		}
	}
	return worst
}

// finds wants the rule's worst finding to have this severity, or with Off none, and these texts.
func (r planned) finds(rule string, severity rules.Severity, mentions ...string) planned {
	r.t.Helper()
	f := cmp.Or(r.finding(rule), &rules.Finding{Severity: rules.Off})
	missing := slices.ContainsFunc(mentions, func(text string) bool { return !strings.Contains(f.Message+"\n"+f.Help(), text) })
	if f.Severity != severity || missing {
		r.t.Errorf("want %s to be %s, with %q:\n%s", rule, severity, mentions, r)
	}
	return r
}

// exits wants the exit code, and these texts in the report.
func (r planned) exits(exit Exit, mentions ...string) planned {
	r.t.Helper()
	text := strings.Join(strings.Fields(r.String()), " ")
	if r.Exit != exit || slices.ContainsFunc(mentions, func(mention string) bool { return !strings.Contains(text, mention) }) {
		r.t.Errorf("exit %d, want %d with %q:\n%s", r.Exit, exit, mentions, r)
	}
	return r
}

// estimateJSON returns the last statement's estimate as the JSON report has it.
func (r planned) estimateJSON() map[string]json.RawMessage {
	r.t.Helper()
	var document struct {
		Statements []struct{ Estimate map[string]json.RawMessage }
	}
	if err := json.Unmarshal([]byte(r.render(reports.JSON)), &document); err != nil {
		r.t.Fatal(err)
	}
	return document.Statements[len(document.Statements)-1].Estimate
}

// monthly has four parts of 10,000 rows, of which the newest is between one and two months old.
const monthly = `CREATE TABLE t (id UInt64, dt DateTime, s String, c1 UInt8, n UInt32) ENGINE = MergeTree
PARTITION BY toYYYYMM(dt) ORDER BY id SETTINGS min_bytes_for_wide_part = 0;
INSERT INTO t SELECT number, toStartOfMonth(now()) - INTERVAL (1 + intDiv(number, 10000)) MONTH + INTERVAL (number % 10000) SECOND,
  hex(sipHash128(number)), number % 10, sipHash64(number) FROM numbers(40000);`

func TestEarlierStatementsCount(t *testing.T) {
	p := modernPlanner(t)
	p.exec(monthly + "CREATE TABLE other AS t")
	oldest := p.node.Value(t, "SELECT min(_partition_id) FROM "+p.database+".t")
	for _, c := range []struct {
		sql       string
		parts     int
		removed   uint64
		precision estimator.Precision
	}{
		{"RENAME TABLE t TO u; ALTER TABLE u DELETE WHERE c1 = 1", 4, 4000, estimator.Exact},
		{"EXCHANGE TABLES t AND other; ALTER TABLE other DELETE WHERE c1 = 1", 4, 4000, estimator.Exact},
		{"EXCHANGE TABLES t AND other; ALTER TABLE t DELETE WHERE c1 = 1", 0, 0, estimator.Exact},
		{"ALTER TABLE t RENAME COLUMN c1 TO kind; ALTER TABLE t DELETE WHERE kind = 1", 4, 4000, estimator.Exact},
		{"ALTER TABLE t ADD COLUMN odd UInt8 DEFAULT id % 2; ALTER TABLE t DELETE WHERE odd", 4, 20000, estimator.Exact},
		{"ALTER TABLE t DROP COLUMN c1; ALTER TABLE t ADD COLUMN c1 UInt8; ALTER TABLE t DELETE WHERE c1 = 1", 0, 0, estimator.Exact},
		{"ALTER TABLE t DROP PARTITION " + oldest + "; ALTER TABLE t DELETE WHERE c1 = 1", 3, 3000, estimator.Exact},
		{"TRUNCATE TABLE t; ALTER TABLE t DELETE WHERE c1 = 1", 0, 0, estimator.Exact},
		{"DROP TABLE t; CREATE TABLE t AS other; ALTER TABLE t DELETE WHERE c1 = 1", 0, 0, estimator.Exact},
		{"CREATE TABLE IF NOT EXISTS t AS other; ALTER TABLE t DELETE WHERE c1 = 1", 4, 4000, estimator.Exact},
		{"ALTER TABLE t DELETE WHERE c1 = 1, DELETE WHERE c1 IN (1, 2)", 4, 8000, estimator.Exact},
		{"ALTER TABLE t UPDATE c1 = 77 WHERE id < 5; ALTER TABLE t DELETE WHERE c1 = 77", 4, 40000, estimator.Bound},
		{"ALTER TABLE t UPDATE c1 = 7 WHERE id < 5; ALTER TABLE t DELETE IN PARTITION " + oldest + " WHERE c1 = 1", 1, 1000, estimator.Exact},
		{"ALTER TABLE t DELETE WHERE c1 = 1; ALTER TABLE t DELETE WHERE c1 < 2", 4, 8000, estimator.Bound},
		{"INSERT INTO other SELECT * FROM t; ALTER TABLE other DELETE WHERE c1 = 1", 4, 40000, estimator.Bound},
		{"USE system; ALTER TABLE " + p.database + ".t DELETE WHERE id = 5", 1, 1, estimator.Exact},
	} {
		r := p.plan(c.sql).finds("schema-mismatch", rules.Off)
		if e := r.last(); e.Total.Parts != c.parts || e.Total.RowsRemoved != c.removed || e.Precision != c.precision {
			t.Errorf("%s: want %d parts, %d rows removed and precision %d:\n%s", c.sql, c.parts, c.removed, c.precision, r)
		}
	}
	r := p.plan("INSERT INTO other (id) SELECT number FROM numbers(1, 5); ALTER TABLE other MATERIALIZE TTL")
	if r.finds("rewrite-budget", rules.Note, "could not check"); r.estimateJSON()["write_bytes"] != nil {
		t.Errorf("a table of unknown size has a figure:\n%s", r)
	}
}

func TestPartitionClauses(t *testing.T) {
	p := modernPlanner(t)
	p.exec(`CREATE TABLE pairs (name String, day Date) ENGINE = MergeTree PARTITION BY (name, day) ORDER BY name;
INSERT INTO pairs VALUES ('it''s', '2026-01-01'), ('it''s', '2026-01-01'), ('b', '2026-01-02');
CREATE TABLE names (name String) ENGINE = MergeTree PARTITION BY name ORDER BY name;
INSERT INTO names VALUES ('007'), ('007'), ('7'), ('a,b');
CREATE TABLE months (day Date) ENGINE = MergeTree PARTITION BY toYYYYMM(day) ORDER BY day;
INSERT INTO months VALUES ('2026-01-01'), ('2026-01-02'), ('2026-02-01');
CREATE TABLE whole (n UInt8) ENGINE = MergeTree ORDER BY n; INSERT INTO whole VALUES (1), (2);`)
	for clause, rows := range map[string]uint64{
		"pairs DROP PARTITION ('it''s', '2026-01-01')": 2, "pairs DROP PARTITION tuple('b', toDate('2026-01-02'))": 1,
		"pairs DROP PARTITION ('c', '2026-01-02')": 0, "names DROP PARTITION '007'": 2, "names DROP PARTITION 'a,b'": 1,
		"months DROP PARTITION '202601'": 2, "months DETACH PARTITION ID '202602'": 1, "months DROP PARTITION 209901": 0,
		"months DROP PARTITION tuple(toYYYYMM(toDate('2026-01-25')))": 2, "months DROP PARTITION ALL": 3,
		"months DROP PART '202601_1_1_0'": 2, "whole DROP PARTITION tuple()": 2,
	} {
		if r := p.plan("ALTER TABLE " + clause); r.last().Total.RowsRemoved != rows || r.last().Removal != estimator.Exact {
			t.Errorf("%s: want exactly %d rows:\n%s", clause, rows, r)
		}
	}
}

func TestDroppedTablesAreSized(t *testing.T) {
	p := modernPlanner(t)
	p.exec(monthly + `CREATE MATERIALIZED VIEW v ENGINE = MergeTree ORDER BY id POPULATE AS SELECT id FROM t WHERE id < 100;
CREATE TABLE journal (n UInt8) ENGINE = Log; INSERT INTO journal VALUES (1)`)
	for sql, rows := range map[string]uint64{"DROP VIEW v": 100, "DROP TABLE v, t": 40100, "DROP DATABASE " + p.database: 40100} {
		if r := p.plan(sql); r.last().Total.RowsRemoved != rows {
			t.Errorf("%s: want %d rows:\n%s", sql, rows, r)
		}
	}
	if r := p.plan("DROP TABLE journal").finds("mass-removal", rules.Off); r.last().Total != nil {
		t.Errorf("a Log table has figures:\n%s", r)
	}
}

func TestRollbacksAreJudgedAfterTheirMigration(t *testing.T) {
	p := modernPlanner(t)
	p.exec(monthly)
	p.options.Rollbacks = true
	p.options.Texts = []Text{
		{Name: "1.sql", SQL: []byte("-- +goose Up\nCREATE TABLE u AS t;\n-- +goose Down\nDROP TABLE u; TRUNCATE TABLE t;")},
		{Name: "2.sql", SQL: []byte("ALTER TABLE u ADD COLUMN z UInt8; ALTER TABLE t DELETE WHERE c1 = 1")},
	}
	if r := p.plan("").finds("schema-mismatch", rules.Off); len(r.Report.Statements) != 5 || r.last().Total.RowsRemoved != 4000 {
		t.Error(r)
	}
}

func TestLiveSchemaFeedsTheOfflineRules(t *testing.T) {
	p := modernPlanner(t)
	elsewhere := p.node.NewDatabase(t)
	p.exec(monthly + "CREATE TABLE t_all AS t ENGINE = Distributed(main, currentDatabase(), t);" +
		"CREATE MATERIALIZED VIEW " + elsewhere + ".v ENGINE = Memory AS SELECT n FROM " + p.database + ".t")
	p.plan("ALTER TABLE t UPDATE n = 0 WHERE id = 7").exits(Approved, "approved")
	p.plan("ALTER TABLE t UPDATE n = 0 WHERE c1 = 7").finds("unbounded-mutation", rules.Error).exits(Refused, "refused")
	p.plan("ALTER TABLE t RENAME COLUMN n TO m").finds("breaks-view", rules.Error, elsewhere+".v")
	p.plan("ALTER TABLE t ADD COLUMN z UInt8").finds("distributed-drift", rules.Warning, "t_all")
	p.plan("ALTER TABLE t_all DELETE WHERE id = 1").finds("distributed-target", rules.Error)
}

func TestUnfilledPlaceholdersAreNamed(t *testing.T) {
	if _, err := modernPlanner(t).try("DROP TABLE ${OLD}.a;\nDROP TABLE {{.Name}}"); err == nil ||
		!strings.Contains(err.Error(), "OLD (<query>:1), Name (<query>:2)") {
		t.Error(err)
	}
}
