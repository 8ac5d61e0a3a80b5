package rules

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"ddlgate/internal/chtest"
	"ddlgate/parser"
)

// These tests show on a real server what the rules say that it refuses, or loses.

func fires(id string, files ...string) bool {
	return slices.ContainsFunc(lintFiles(Config{}, files...), func(f Finding) bool { return f.Rule == id })
}

func TestServerRefusesWhatTheRulesSay(t *testing.T) {
	const given = `
CREATE TABLE k (name String, e Enum8('a' = 1, 'b' = 2), v UInt32, src UInt8, m UInt8 MATERIALIZED src, dt DateTime, x UInt8,
  kind Enum8('a' = 1, 'b' = 2)) ENGINE = ReplacingMergeTree(v) PARTITION BY toYYYYMM(dt) ORDER BY (name, e, m);
CREATE TABLE p (a UInt8, PROJECTION by_a (SELECT a, count() GROUP BY a)) ENGINE = MergeTree ORDER BY a;
CREATE TABLE r (s String, v UInt32, gone UInt8, dt Date) ENGINE = ReplacingMergeTree(v, gone) ORDER BY lower(s);
CREATE TABLE k_all AS k ENGINE = Distributed(main, currentDatabase(), k);
CREATE MATERIALIZED VIEW mv ENGINE = Memory AS SELECT x FROM k;`
	// A code of 0 means that the server accepts the statement, and so must the rule.
	for _, c := range []struct {
		rule, sql string
		code      int
	}{
		{"key-column-change", "ALTER TABLE k UPDATE name = '' WHERE 1", 420},
		{"key-column-change", "ALTER TABLE k UPDATE v = 1 WHERE 1", 420},
		{"key-column-change", "ALTER TABLE k UPDATE src = 1 WHERE 1", 420},
		{"key-column-change", "ALTER TABLE k RENAME COLUMN name TO n", 524},
		{"key-column-change", "ALTER TABLE k DROP COLUMN name", 47},
		{"key-column-change", "ALTER TABLE k DROP COLUMN v", 524},
		{"key-column-change", "ALTER TABLE k MODIFY COLUMN e Enum16('a' = 1, 'b' = 2)", 524},
		{"key-column-change", "ALTER TABLE k MODIFY ORDER BY (name)", 36},
		{"key-column-change", "ALTER TABLE k MODIFY ORDER BY (name, e, m, x)", 36},
		{"key-column-change", "ALTER TABLE k ADD COLUMN y UInt8 DEFAULT 1, MODIFY ORDER BY (name, e, m, y)", 36},
		{"key-column-change", "ALTER TABLE k ADD COLUMN y UInt8, MODIFY ORDER BY (name, e, m, y)", 0},
		{"key-column-change", "ALTER TABLE k MODIFY COLUMN name LowCardinality(String), MODIFY COLUMN v UInt64", 0},
		{"key-column-change", "ALTER TABLE k MODIFY COLUMN dt DateTime('UTC'), MODIFY COLUMN e Int8", 0},
		{"key-column-change", "ALTER TABLE k MODIFY COLUMN e Enum8('a' = 1, 'z' = 2)", 0},
		{"key-column-change", "ALTER TABLE r RENAME COLUMN gone TO deleted", 524},
		{"key-column-change", "ALTER TABLE r MODIFY COLUMN gone UInt16", 524},
		{"key-column-change", "ALTER TABLE r UPDATE gone = 1 WHERE 1", 0},
		{"key-column-change", "ALTER TABLE r MODIFY COLUMN v UInt16", 524},
		{"key-column-change", "ALTER TABLE r MODIFY COLUMN v Int64", 524},
		{"key-column-change", "ALTER TABLE r MODIFY COLUMN s LowCardinality(String)", 524},
		{"key-column-change", "ALTER TABLE r MODIFY COLUMN s TTL dt + INTERVAL 1 DAY", 44},
		{"lossy-conversion", "ALTER TABLE k MODIFY COLUMN kind Enum8('a' = 2, 'b' = 1)", 70},
		{"breaks-view", "ALTER TABLE k DROP COLUMN x", 524},
		{"projection-delete", "DELETE FROM p WHERE a = 1", 344},
		{"distributed-target", "ALTER TABLE k_all UPDATE x = 1 WHERE 1", 48},
		{"distributed-target", "ALTER TABLE k_all ADD INDEX i x TYPE minmax", 48},
		{"distributed-target", "ALTER TABLE k_all DROP PARTITION 202601", 48},
		{"distributed-target", "ALTER TABLE k_all MODIFY SETTING ttl_only_drop_parts = 1", 48},
		{"distributed-target", "ALTER TABLE k_all MODIFY TTL dt + INTERVAL 1 DAY", 36},
		{"distributed-target", "ALTER TABLE k_all ADD COLUMN y UInt8 TTL dt + INTERVAL 1 DAY", 36},
		{"distributed-target", "DELETE FROM k_all WHERE x = 1", 36},
		{"distributed-target", "OPTIMIZE TABLE k_all", 48},
		{"distributed-target", "ALTER TABLE k_all ADD COLUMN y UInt8, DROP COLUMN x", 0},
	} {
		s := newSandbox(t)
		s.run(given)
		if c.code == 0 {
			s.run(c.sql)
		} else if got := s.node.Refusal(t, c.sql, s.params...); got.Code != c.code {
			t.Errorf("%s: got %s, want code %d", c.sql, got.Message, c.code)
		}
		if got := fires(c.rule, given, c.sql); got != (c.code != 0) {
			t.Errorf("%s: %s fires is %v", c.sql, c.rule, got)
		}
	}
}

func TestLongerTTL(t *testing.T) {
	// The rows are long past the old TTL. Merges are held, as if that time were still to come.
	const given = `CREATE TABLE t (id UInt64, dt DateTime, s String) ENGINE = MergeTree ORDER BY id TTL dt + INTERVAL 1 DAY
SETTINGS merge_with_ttl_timeout = 0, min_bytes_for_wide_part = 0, merge_selecting_sleep_ms = 100;`
	const change = "ALTER TABLE t MODIFY TTL dt + INTERVAL 1 YEAR"
	prepare := func(t *testing.T) sandbox {
		s := newSandbox(t)
		s.run(given + "SYSTEM STOP TTL MERGES t; INSERT INTO t SELECT number, now() - INTERVAL 1 WEEK, 'x' FROM numbers(1000)")
		return s
	}
	expiry := "SELECT min(delete_ttl_info_min) > now() FROM system.parts WHERE database = currentDatabase() AND table = 't' AND active"

	const unsafe = change + " SETTINGS materialize_ttl_after_modify = 0"
	for name, sql := range map[string]string{"without MATERIALIZE": unsafe, "after REMOVE TTL too": "ALTER TABLE t REMOVE TTL; " + unsafe} {
		t.Run(name+" the rows are lost", func(t *testing.T) {
			s := prepare(t)
			s.run(sql + "; SYSTEM START TTL MERGES t")
			s.await("the old TTL to drop the part", "SELECT count() FROM t", "0")
			if !fires("stale-ttl", given, sql) {
				t.Error("stale-ttl is quiet")
			}
		})
	}
	finding := lintFiles(Config{}, given, change)[0]
	fixed := edited(finding.File, parser.Span{End: len(change)}, finding.Fix...)
	for name, sql := range map[string]string{"the advice": finding.Advice[0].SQL, "the fix": fixed} {
		t.Run(name+" keeps them", func(t *testing.T) {
			s := prepare(t)
			s.run(sql)
			s.settle()
			if s.value(expiry) != "1" {
				t.Error("the part keeps its old expiry time")
			}
			s.run("SYSTEM START TTL MERGES t; OPTIMIZE TABLE t FINAL")
			if got := s.value("SELECT count() FROM t"); got != "1000" {
				t.Errorf("%s of 1000 rows are left after:\n%s", got, sql)
			}
		})
	}
}

// TestLongerTTL shows that a part goes at its own expiry time.
func TestNewValuesUnderATTL(t *testing.T) {
	const given = `CREATE TABLE t (id UInt64, dt DateTime, until DateTime %s dt + INTERVAL 1 DAY) ENGINE = MergeTree ORDER BY id TTL until
SETTINGS min_bytes_for_wide_part = 0, enable_block_number_column = 1, enable_block_offset_column = 1;`
	for _, c := range []struct {
		kind, sql string
		lost      bool
	}{
		{"DEFAULT", "UPDATE t SET until = dt + INTERVAL 1 YEAR WHERE 1", true},
		{"DEFAULT", "UPDATE t SET until = dt + INTERVAL 1 YEAR WHERE 1; ALTER TABLE t MATERIALIZE TTL", false},
		{"DEFAULT", "ALTER TABLE t UPDATE until = dt + INTERVAL 1 YEAR WHERE 1", false},
		{"MATERIALIZED", "ALTER TABLE t MODIFY COLUMN until MATERIALIZED dt + INTERVAL 1 YEAR; ALTER TABLE t MATERIALIZE COLUMN until", true},
		{"MATERIALIZED", "ALTER TABLE t MODIFY COLUMN until MATERIALIZED dt + INTERVAL 1 YEAR; ALTER TABLE t MATERIALIZE COLUMN until; ALTER TABLE t MATERIALIZE TTL", false},
	} {
		s, table := newSandbox(t), fmt.Sprintf(given, c.kind)
		s.run(table + "INSERT INTO t (id, dt) SELECT number, now() FROM numbers(1000); " + c.sql)
		s.settle()
		const early = "SELECT max(delete_ttl_info_max) < now() + INTERVAL 1 WEEK FROM system.parts WHERE database = currentDatabase() AND table = 't' AND active"
		if s.value("SELECT min(until) > now() + INTERVAL 1 WEEK FROM t") != "1" || (s.value(early) == "1") != c.lost {
			t.Errorf("%s: the part keeps its old expiry time is %s", c.sql, s.value(early))
		}
		if got := fires("stale-ttl", table, c.sql); got != c.lost {
			t.Errorf("%s: stale-ttl fires is %v", c.sql, got)
		}
	}
}

func TestMaterializeKeepsTheValuesOfADefault(t *testing.T) {
	for kind, want := range map[string]string{"DEFAULT": "2", "MATERIALIZED": "3"} {
		given := "CREATE TABLE t (n UInt8, fee UInt16 " + kind + " n * 2) ENGINE = MergeTree ORDER BY n; INSERT INTO t (n) VALUES (1);"
		sql := "ALTER TABLE t MODIFY COLUMN fee " + kind + " n * 3; ALTER TABLE t MATERIALIZE COLUMN fee"
		s := newSandbox(t)
		s.run(given + sql)
		if s.settle(); s.value("SELECT fee FROM t") != want || fires("copies-remain", given, sql) != (want == "2") {
			t.Errorf("%s: fee is %s, and copies-remain fires is %v", kind, s.value("SELECT fee FROM t"), fires("copies-remain", given, sql))
		}
	}
}

func TestOlderRowsThatComeLast(t *testing.T) {
	const given = `CREATE TABLE raw (ts DateTime, v UInt8) ENGINE = MergeTree ORDER BY ts;
INSERT INTO raw VALUES ('2026-01-01 01:00:00', 1), ('2026-01-02 01:00:00', 2);
CREATE TABLE daily (day Date, v SimpleAggregateFunction(anyLast, UInt8)) ENGINE = AggregatingMergeTree ORDER BY day;
CREATE MATERIALIZED VIEW mv TO daily AS SELECT toDate(ts) AS day, anyLast(v) AS v FROM raw WHERE ts >= '2026-01-02 08:00:00' GROUP BY day;`
	const backfill = "INSERT INTO daily SELECT toDate(ts) AS day, anyLast(v) FROM raw WHERE ts < '%s' GROUP BY day"
	const arrives = "INSERT INTO raw VALUES ('2026-01-02 09:00:00', 3)"
	for _, c := range []struct{ before, after, newest string }{
		{"", fmt.Sprintf(backfill, "2026-01-02 08:00:00"), "2"},
		{"", fmt.Sprintf(backfill, "2026-01-02 00:00:00"), "3"},
		{"INSERT INTO daily VALUES ('2026-01-02', 2); CREATE TABLE next AS daily; EXCHANGE TABLES daily AND next;", "INSERT INTO daily SELECT * FROM next", "2"},
	} {
		s := newSandbox(t)
		s.run(given + c.before + arrives + ";" + c.after)
		if got := s.value("SELECT v FROM daily FINAL WHERE day = '2026-01-02'"); got != c.newest {
			t.Errorf("%s: the day ends with %s, want %s", c.after, got, c.newest)
		}
		if got := fires("duplicate-backfill", given, c.before+c.after); got != (c.newest != "3") {
			t.Errorf("%s: duplicate-backfill fires is %v", c.after, got)
		}
	}
}

func TestOverflowingTTLDeletesEveryRow(t *testing.T) {
	for _, c := range []struct {
		kind, ttl string
		lost      bool
	}{
		{"DateTime", "dt + INTERVAL 95 YEAR", true},
		{"DateTime", "dateAdd(YEAR, 100, dt)", true},
		{"DateTime", "dt + 3153600000", true},
		{"DateTime", "toDate(dt + INTERVAL 100 YEAR)", true},
		{"DateTime", "toDate(dt) + INTERVAL 100 YEAR", false},
		{"Date", "dt + INTERVAL 130 YEAR", true},
		{"Date", "dt + 60000", true},
		{"Date", "dt + INTERVAL 900000 HOUR", true},
		{"Date", "dt + INTERVAL 90 YEAR", false},
		{"DateTime64(3)", "dt + INTERVAL 130 YEAR", false},
		{"DateTime64(3)", "toDateTime(dt + INTERVAL 100 YEAR)", true},
		{"Date32", "dt + INTERVAL 130 YEAR", false},
	} {
		s, given := newSandbox(t), "CREATE TABLE t (dt "+c.kind+") ENGINE = MergeTree ORDER BY dt;"
		change := "ALTER TABLE t MODIFY TTL " + c.ttl + ";"
		s.run(given + "INSERT INTO t SELECT now() FROM numbers(10);" + change + "OPTIMIZE TABLE t FINAL")
		if lost, found := s.value("SELECT count() FROM t") == "0", fires("ttl-overflow", given, change); lost != c.lost || found != c.lost {
			t.Errorf("%s of a %s: rows lost is %v and a finding is %v, want %v", c.ttl, c.kind, lost, found, c.lost)
		}
	}
}

func TestBrokenViewFailsInserts(t *testing.T) {
	for change, code := range map[string]int{
		breaksView.Bad: 47, "DROP TABLE totals": 60, "DETACH TABLE totals PERMANENTLY": 60,
		"CREATE TABLE j AS totals; ALTER TABLE totals_mv MODIFY QUERY SELECT status, j.hits AS hits FROM events JOIN j USING (status); DROP TABLE j": 60,
	} {
		s := newSandbox(t)
		s.run(breaksView.Given + change)
		got := s.node.Refusal(t, "INSERT INTO events (id) SELECT 1", s.params...)
		if got.Code != code || !fires("breaks-view", breaksView.Given, change) {
			t.Errorf("after %s: got %s, want code %d and a finding", change, got.Message, code)
		}
	}
}

func TestLevelsOfAQuantileAreNotStored(t *testing.T) {
	s := newSandbox(t)
	for _, family := range []string{"", "s", "Exact", "sExact", "TDigest", "sTDigest", "Timing", "sTiming"} {
		own := strings.NewReplacer("FAMILY", family).Replace
		given := own("CREATE OR REPLACE TABLE t (q AggregateFunction(quantileFAMILY(0.5), UInt8)) ENGINE = MergeTree ORDER BY (); INSERT INTO t SELECT quantileFAMILYState(0.5)(7);")
		change := own("ALTER TABLE t MODIFY COLUMN q AggregateFunction(quantileFAMILY(0.9), UInt8)")
		s.run(given + change)
		got := s.value(own("SELECT (quantileFAMILYMerge(0.9)(q), (SELECT count() FROM system.mutations WHERE database = currentDatabase())) FROM t"))
		if got != "(7,0)" && got != "([7],0)" || fires("column-rewrite", given, change) || fires("lossy-conversion", given, change) {
			t.Errorf("%s: got the values and mutations %s, want no mutation and no finding", change, got)
		}
	}
}

func TestNewTTLStoresItsColumn(t *testing.T) {
	const given = "CREATE TABLE t (id UInt8) ENGINE = MergeTree ORDER BY id SETTINGS min_bytes_for_wide_part = 0; INSERT INTO t VALUES (1);"
	const change = "ALTER TABLE t ADD COLUMN seen DateTime DEFAULT now(); ALTER TABLE t MODIFY TTL seen + INTERVAL 1 MONTH"
	s := newSandbox(t)
	s.run(given + change)
	if s.value("SELECT count() FROM system.parts_columns WHERE database = currentDatabase() AND active AND column = 'seen'") != "1" || fires("unstable-default", given, change) {
		t.Error("want the column stored, and no finding")
	}
}

func TestReadersBreakSilently(t *testing.T) {
	const given = `CREATE TABLE t (id UInt64, a UInt8) ENGINE = MergeTree ORDER BY id; INSERT INTO t VALUES (1, 7);`
	const dictionary = "CREATE DICTIONARY r (id UInt64, a UInt8) PRIMARY KEY id SOURCE(CLICKHOUSE(TABLE 't')) LAYOUT(FLAT()) LIFETIME(0); SELECT * FROM r;"
	const merge = "CREATE TABLE r AS t ENGINE = Merge(currentDatabase(), '^t$');"
	const rename, widen = "ALTER TABLE t RENAME COLUMN a TO b; INSERT INTO t VALUES (2, 1);", "ALTER TABLE t MODIFY COLUMN a UInt32; INSERT INTO t VALUES (2, 256);"
	for _, c := range []struct{ reader, change, sum string }{
		{dictionary, rename, "7"}, {dictionary, widen + "SYSTEM RELOAD DICTIONARY r;", "7"},
		{merge, rename, "0"}, {merge, widen, "7"}, {merge, "RENAME TABLE t TO u", "0"},
	} {
		s := newSandbox(t)
		s.run(given + c.reader + c.change)
		if got := s.value("SELECT sum(a) FROM r"); got != c.sum || !fires("breaks-view", given+c.reader, c.change) {
			t.Errorf("%s after %s: got the sum %s, want %s and a finding", c.reader, c.change, got, c.sum)
		}
	}
	s := newSandbox(t)
	s.run(given + dictionary + rename)
	for sql, code := range map[string]int{"SYSTEM RELOAD DICTIONARY r": 47, "DROP TABLE t": 630, "RENAME TABLE t TO u": 630, "DETACH TABLE t PERMANENTLY": 630} {
		if got := s.node.Refusal(t, sql, s.params...); got.Code != code || code == 630 && !fires("server-refuses", given+dictionary, sql) {
			t.Errorf("%s: got %s, want code %d and a finding", sql, got.Message, code)
		}
	}
}

func TestViewMissesInsertsAfterItsSourceIsSwapped(t *testing.T) {
	const swap = "CREATE TABLE next AS events; RENAME TABLE events TO old, next TO events;"
	s := newSandbox(t)
	s.run(breaksView.Given + swap + someEvents)
	if got := s.value("SELECT count() FROM totals"); got != "0" {
		t.Errorf("the view wrote %s rows", got)
	}
	s.run(advised(t, "breaks-view", breaksView.Given, swap) + someEvents)
	if s.value("SELECT count() FROM totals") == "0" {
		t.Error("the advice does not mend the view")
	}
}

// advised returns all the SQL that a rule offers for a change.
func advised(t *testing.T, id, given, change string) (sql string) {
	t.Helper()
	for _, f := range lintFiles(Config{}, given, change) {
		for _, advice := range f.Advice {
			if f.Rule == id {
				sql += advice.SQL + "\n"
			}
		}
	}
	if sql == "" {
		t.Fatalf("%s has no advice on %s", id, change)
	}
	return sql
}

// runGivingUp runs the swap of a column as someone does who means to lose the values that do not fit, and says whether it stopped at them.
func (s sandbox) runGivingUp(script string) (stopped bool) {
	s.t.Helper()
	for _, st := range parser.ParseSQL(script).Statements {
		if !strings.Contains(st.SQL, "does not keep every") {
			s.run(st.SQL)
		} else if _, where, _ := strings.Cut(st.SQL, " FROM "); s.value("SELECT count() FROM "+where) != "0" {
			stopped = s.node.Refusal(s.t, st.SQL, s.params...).Code == 395
		}
	}
	return stopped
}

func TestAdviceLosesNothing(t *testing.T) {
	const given = `CREATE TABLE t (id UInt8, s String DEFAULT '7', n Nullable(UInt32), e Nullable(String)) ENGINE = MergeTree ORDER BY id;`
	for _, c := range []struct{ rule, change, query, want string }{
		{"blocking-backfill", "CREATE OR REPLACE TABLE t ENGINE = MergeTree ORDER BY s AS SELECT * FROM t", "s", "['1','x','']"},
		{"column-rewrite", "ALTER TABLE t MODIFY COLUMN s UInt8", "s", "[1,0,7]"},
		{"column-rewrite", "ALTER TABLE t MODIFY COLUMN s IPv6", "s", "['::','::','::']"},
		{"column-rewrite", "ALTER TABLE t MODIFY COLUMN n UInt64 DEFAULT 9 CODEC(ZSTD)", "n", "[5,9,9]"},
		{"column-rewrite", "ALTER TABLE t MODIFY COLUMN e Enum8('other' = 0, 'a' = 1)", "e", "['a','other','other']"},
	} {
		s := newSandbox(t)
		s.params = append(s.params[:1], chtest.With("param_id", "all"), chtest.With("mutations_sync", "1"))
		s.runGivingUp(given + "INSERT INTO t VALUES (1, '1', 5, 'a'), (2, 'x', NULL, NULL);" + advised(t, c.rule, given, c.change) + "INSERT INTO t (id) VALUES (3)")
		if got := s.value("SELECT groupArray(" + c.query + ") FROM (SELECT * FROM t ORDER BY id)"); got != c.want {
			t.Errorf("%s: got %s, want %s", c.change, got, c.want)
		}
	}
}

func TestAdviceConvertsWhatCanBe(t *testing.T) {
	for _, c := range []struct{ from, to, rows, lost, want string }{
		{"Array(String)", "Array(UInt8)", "(['1', 'x']), (['2'])", "1", "[[1,0],[2]]"},
		{"Array(Array(Nullable(String)))", "Array(Array(UInt8))", "([['1', NULL]]), ([['2']])", "1", "[[[1,0]],[[2]]]"},
		{"Map(String, String)", "Map(String, UInt8)", "({'a': 'x'}), ({'b': '2'})", "1", "[{'a':0},{'b':2}]"},
		{"Tuple(a String, b String)", "Tuple(b UInt8, a String)", "(('p', 'x')), (('q', '2'))", "1", "[(0,'p'),(2,'q')]"},
		{"Enum8('a' = 1, 'b' = 2, 'c' = 3)", "Enum8('a' = 1, 'z' = 2)", "('b'), ('c')", "1", "['z','a']"},
		{"Enum8('a' = 1, 'b' = 2)", "Enum8('a' = 1, 'z' = 2, 'b' = 3)", "('a'), ('b')", "1", "['a','b']"},
		{"Nullable(String)", "Nullable(Enum8('a' = 1, 'b' = 2))", "('b'), ('x'), (NULL)", "1", "['b','a']"},
		{"Nullable(UInt64)", "Nullable(UInt8)", "(2), (257)", "1", "[2,1]"},
		{"UInt8", "Enum8('a' = 1, 'b' = 2)", "(2), (7)", "1", "['b','a']"},
	} {
		s, given := newSandbox(t), "CREATE TABLE t (c "+c.from+") ENGINE = MergeTree ORDER BY tuple();"
		s.params = append(s.params, chtest.With("mutations_sync", "1"))
		change := "ALTER TABLE t MODIFY COLUMN c " + c.to
		s.run(given + "INSERT INTO t VALUES " + c.rows)
		if got := s.value(advised(t, "lossy-conversion", given, change)); got != c.lost {
			t.Errorf("%s to %s: the count is %s, want %s", c.from, c.to, got, c.lost)
		}
		if s.runGivingUp(advised(t, "column-rewrite", given, change)) == (c.want == "['a','b']") || s.value("SELECT groupArray(c) FROM t") != c.want {
			t.Errorf("%s to %s: got %s, want %s", c.from, c.to, s.value("SELECT groupArray(c) FROM t"), c.want)
		}
	}
}

func TestSilentLosses(t *testing.T) {
	const given = `CREATE TABLE src (id UInt8, s String) ENGINE = MergeTree ORDER BY id; CREATE TABLE t AS src;
CREATE MATERIALIZED VIEW mv TO t AS SELECT * FROM src; INSERT INTO src VALUES (1, 'x');`
	const another = "; INSERT INTO src VALUES (2, 'x')"
	for _, c := range []struct{ rule, change, query string }{
		{"data-loss", "DROP VIEW mv; CREATE OR REPLACE VIEW t AS SELECT '' AS s", "s FROM t"},
		{"data-loss", "ALTER TABLE t MODIFY COLUMN s String ALIAS ''; OPTIMIZE TABLE t FINAL; ALTER TABLE t MODIFY COLUMN s String DEFAULT ''", "s FROM t"},
		{"breaks-view", "ALTER TABLE t RENAME COLUMN s TO z" + another, "z FROM t WHERE id = 2"},
		{"breaks-view", "ALTER TABLE src RENAME COLUMN s TO z" + another, "s FROM t WHERE id = 2"},
	} {
		s := newSandbox(t)
		if s.run(given + c.change); s.value("SELECT '' = "+c.query) != "1" || !fires(c.rule, given, c.change) {
			t.Errorf("%s: the value is kept, or %s is quiet", c.change, c.rule)
		}
	}
}

const failing = "SELECT count() > 0 FROM system.mutations WHERE database = currentDatabase() AND latest_fail_reason != ''"

func TestTTLBringsBackAnOlderVersion(t *testing.T) {
	s := newSandbox(t)
	s.run(`CREATE TABLE t (id UInt8, v UInt8, gone UInt8, d Date) ENGINE = ReplacingMergeTree(v, gone) ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 0;
INSERT INTO t VALUES (1, 1, 0, '2020-01-01'); INSERT INTO t VALUES (1, 2, 1, '2020-01-01');
ALTER TABLE t MODIFY TTL d DELETE WHERE gone = 1`)
	if got := s.value("SELECT count() FROM t FINAL"); got != "1" {
		t.Errorf("%s rows count", got)
	}
}

func TestLossyConversions(t *testing.T) {
	s := newSandbox(t)
	const given = "CREATE TABLE t (n UInt32, s String) ENGINE = MergeTree ORDER BY tuple();"
	s.run(given + "INSERT INTO t VALUES (300, 'x'), (1, '1')")
	for _, change := range []string{"ALTER TABLE t MODIFY COLUMN n UInt8", "ALTER TABLE t MODIFY COLUMN s UInt8"} {
		for _, f := range lintFiles(Config{}, given, change) {
			if f.Rule == "lossy-conversion" && s.value(f.Advice[0].SQL) != "1" {
				t.Errorf("%s does not find the one bad value", f.Advice[0].SQL)
			}
		}
	}
	if s.run("ALTER TABLE t MODIFY COLUMN n UInt8"); s.value("SELECT max(n) FROM t") != "44" {
		t.Error("300 did not wrap to 44")
	}
	s.run("ALTER TABLE t MODIFY COLUMN s UInt8 SETTINGS alter_sync = 0")
	s.await("the conversion to fail", failing, "1")
	s.run("DROP TABLE t SYNC")
}

func TestMutationRace(t *testing.T) {
	s := newSandbox(t)
	s.run(eventsTable + someEvents + `CREATE TABLE ids (id UInt64) ENGINE = Memory; SYSTEM STOP MERGES events;
ALTER TABLE events UPDATE status = toString(hits) WHERE id IN (SELECT id FROM ids)`)
	if got := s.node.Refusal(t, "ALTER TABLE events DROP COLUMN hits SETTINGS alter_sync = 0", s.params...); got.Code != 36 {
		t.Errorf("dropping the column: got %s, want code 36", got.Message)
	}
	s.run("DROP TABLE ids SYNC; SYSTEM START MERGES events")
	s.await("the mutation to fail", failing, "1")
	s.run("DROP TABLE events SYNC")
}

func TestNullsCannotTakeAnotherColumn(t *testing.T) {
	s := newSandbox(t)
	const (
		given  = "CREATE OR REPLACE TABLE t (c UInt8, v Nullable(UInt8)) ENGINE = MergeTree ORDER BY c; INSERT INTO t VALUES (5, NULL), (6, 7);"
		change = "ALTER TABLE t MODIFY COLUMN v UInt8 DEFAULT c"
	)
	if s.run(given); s.accepts(change) {
		t.Error("the conversion works")
	}
	s.run(given + advised(t, "lossy-conversion", given, change))
	if got := s.value("SELECT sum(v) FROM t"); got != "12" {
		t.Errorf("after the advice, the values add up to %s", got)
	}
}

func TestKeptColumnIsStoredFirst(t *testing.T) {
	s := newSandbox(t)
	const (
		given = "CREATE TABLE t (a Map(String, String)) ENGINE = MergeTree ORDER BY tuple(); INSERT INTO t VALUES (map('u', '7'));" +
			"ALTER TABLE t ADD COLUMN u String MATERIALIZED a['u'];"
		change = "ALTER TABLE t UPDATE a = mapFilter((k, v) -> k != 'u', a) WHERE 1 SETTINGS mutations_sync = 1"
	)
	if s.run(given + advised(t, "recomputed-column", given, change) + change); s.value("SELECT u FROM t") != "7" {
		t.Error("the advice does not keep the value")
	}
}
