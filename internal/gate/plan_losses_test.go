package gate

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"ddlgate/estimator"
	"ddlgate/internal/chtest"
	"ddlgate/rules"
)

// These statements lose or write more than they seem to.

func TestUpdateThatMakesRowsExpire(t *testing.T) {
	p := modernPlanner(t)
	p.exec(`CREATE TABLE t (id UInt64, days UInt16)
ENGINE = MergeTree ORDER BY id TTL toDateTime('2020-01-01') + toIntervalDay(days); INSERT INTO t SELECT number, 20000 FROM numbers(100)`)
	const update = "ALTER TABLE t UPDATE days = 90 WHERE id >= 10"
	p.plan("ALTER TABLE t UPDATE days = 21000 WHERE id >= 10").finds("ttl-expires-data", rules.Off)
	p.plan(update).finds("ttl-expires-data", rules.Warning, "with these values, the TTL removes 90 rows")
	if p.exec(update + " SETTINGS mutations_sync = 1"); p.number("SELECT count() FROM t") != 10 {
		t.Error("the server kept the rows")
	}
}

func TestDefaultThatWasNeverStored(t *testing.T) {
	p := modernPlanner(t)
	p.exec(`CREATE TABLE t (id UInt64, a UInt8 DEFAULT 1) ENGINE = MergeTree ORDER BY id; INSERT INTO t (id) SELECT number FROM numbers(100);
ALTER TABLE t ADD COLUMN b UInt64 DEFAULT id`)
	const remove = "ALTER TABLE t MODIFY COLUMN b REMOVE DEFAULT"
	p.plan(remove).finds("data-loss", rules.Warning, "the values of b in 100 rows", "MATERIALIZE COLUMN b")
	p.plan("ALTER TABLE t MODIFY COLUMN a REMOVE DEFAULT").finds("data-loss", rules.Off)
	p.plan("ALTER TABLE t MATERIALIZE COLUMN b;"+remove).finds("data-loss", rules.Off)
	p.plan("ALTER TABLE t ADD COLUMN c UInt8 DEFAULT a; ALTER TABLE t MODIFY COLUMN c REMOVE DEFAULT").finds("data-loss", rules.Warning)
	if p.exec(remove); p.number("SELECT sum(b) FROM t") != 0 {
		t.Error("the server kept the values")
	}
}

func TestShiftedDefaultsAreCountedWhereTheUpdateMatches(t *testing.T) {
	p := modernPlanner(t)
	p.exec(`CREATE TABLE t (id UInt64, a UInt8) ENGINE = MergeTree ORDER BY id; INSERT INTO t SELECT number, 1 FROM numbers(100);
ALTER TABLE t ADD COLUMN b UInt8 DEFAULT a`)
	p.plan("ALTER TABLE t UPDATE a = 2 WHERE id < 10").finds("unstable-default", rules.Warning, "up to 10 rows")
	const narrow = "ALTER TABLE t MODIFY COLUMN f Decimal(5, 1)"
	p.exec("CREATE OR REPLACE TABLE t (f Float64) ENGINE = MergeTree ORDER BY (); INSERT INTO t VALUES (1.25); ALTER TABLE t ADD COLUMN hundreds UInt8 DEFAULT f * 100")
	p.plan(narrow).finds("unstable-default", rules.Warning, "changes hundreds in up to 1 row")
	if p.exec(narrow); p.number("SELECT hundreds FROM t") == 125 {
		t.Error("the server kept the value")
	}
}

func TestAdviceKeepsAColumnThatWouldBeRecomputed(t *testing.T) {
	p := modernPlanner(t)
	p.exec(`CREATE TABLE t (id UInt64, a UInt8, m UInt8 MATERIALIZED a) ENGINE = MergeTree ORDER BY id; INSERT INTO t SELECT number, 1 FROM numbers(10);
ALTER TABLE t MODIFY COLUMN m MATERIALIZED a + 1`)
	const update = "ALTER TABLE t UPDATE a = 5 WHERE id = 0 SETTINGS mutations_sync = 1"
	p.exec(p.plan(update).finds("recomputed-column", rules.Warning, "9 rows").finding("recomputed-column").Advice[0].SQL)
	p.plan(update).finds("recomputed-column", rules.Off)
	if p.exec(update + "; ALTER TABLE t MODIFY COLUMN m MATERIALIZED a + 1"); p.number("SELECT sum(m) FROM t") != 10 {
		t.Error("the stored values have changed")
	}
}

func TestNewColumnThatMergesDoNotKeep(t *testing.T) {
	p := modernPlanner(t)
	p.exec("CREATE TABLE t (k UInt8, bytes UInt64) ENGINE = SummingMergeTree(bytes) ORDER BY k")
	const add = "ALTER TABLE t ADD COLUMN vlan UInt16"
	p.plan(add).finds("merged-away", rules.Note, "any one of its values")
	p.plan(add+", MODIFY ORDER BY (k, vlan)").finds("merged-away", rules.Off)
	if p.exec(add + "; INSERT INTO t VALUES (1, 10, 100), (1, 990, 200)"); p.number("SELECT count() FROM t FINAL") != 1 {
		t.Error("the server kept the rows apart")
	}
}

func TestCountOfLostValuesSeesRounding(t *testing.T) {
	p := modernPlanner(t)
	p.exec("CREATE TABLE t (v Nullable(Decimal(38, 15))) ENGINE = MergeTree ORDER BY (); INSERT INTO t VALUES (1234.567891234), (0), (NULL)")
	for _, to := range []string{"Nullable(Float32)", "Nullable(Int64)"} {
		count := p.plan("ALTER TABLE t MODIFY COLUMN v " + to).finding("lossy-conversion").Advice[0].SQL
		if got := p.number(strings.TrimSuffix(count, ";")); got != 1 {
			t.Errorf("%s gives %d", count, got)
		}
	}
}

func TestSessionTimeZoneCounts(t *testing.T) {
	p := modernPlanner(t)
	p.exec(`CREATE TABLE t (id UInt64, dt DateTime) ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY id;
INSERT INTO t SELECT number, toDateTime('2026-09-30 00:00:00') + number * 3600 FROM numbers(48)`)
	const deletion = "ALTER TABLE t DELETE WHERE dt < '2026-10-01 00:00:00'"
	p.plan(deletion).finds("prefer-drop-partition", rules.Warning)
	const zoned = deletion + " SETTINGS session_timezone = 'Pacific/Kiritimati', mutations_sync = 1"
	e := p.plan(zoned).finds("prefer-drop-partition", rules.Off).last()
	p.exec(zoned)
	if removed := 48 - p.number("SELECT count() FROM t"); e.Total.RowsRemoved != removed || removed == 24 || e.Removal != estimator.Exact {
		t.Errorf("estimated %d rows, and %d went", e.Total.RowsRemoved, removed)
	}
}

func TestPendingPatchesMakeABound(t *testing.T) {
	p := modernPlanner(t)
	p.exec(`CREATE TABLE t (id UInt64, s String, n UInt8) ENGINE = MergeTree ORDER BY id
SETTINGS min_bytes_for_wide_part = 0, enable_block_number_column = 1, enable_block_offset_column = 1;
INSERT INTO t SELECT number, hex(sipHash128(number)), 0 FROM numbers(10000); UPDATE t SET s = '' WHERE id = 6`)
	for _, sql := range []string{"ALTER TABLE t UPDATE n = 1 WHERE id = 5", "ALTER TABLE t APPLY PATCHES"} {
		if e := p.plan(sql).last(); e.Precision != estimator.Bound || e.Total.WriteBytes != e.Total.TableBytes || e.Total.TableRows != 10000 {
			t.Errorf("%s: %+v, %s", sql, e.Total, e.Reason)
		}
	}
}

func TestConversionsThatChangeValuesSilently(t *testing.T) {
	p := modernPlanner(t)
	p.exec(`CREATE TABLE t (e Enum8('new' = 1, 'paid' = 2), s String, j JSON) ENGINE = MergeTree ORDER BY ();
INSERT INTO t VALUES ('new', '', '{"a": "x"}'), ('paid', '5', '{}')`)
	const relabel, nullify = "ALTER TABLE t MODIFY COLUMN e Enum8('new' = 1, 'pending' = 2, 'paid' = 3)", "ALTER TABLE t MODIFY COLUMN s Nullable(UInt32)"
	p.plan(relabel).finds("failing-conversion", rules.Error, "1 row (50%)")
	p.plan(nullify).finds("failing-conversion", rules.Warning, "1 row (50%)", "becomes NULL")
	p.plan("ALTER TABLE t MODIFY COLUMN j JSON(a UInt32)").finds("failing-conversion", rules.Error, "fails to convert").
		finds("lossy-conversion", rules.Warning, "the type of a", "FORMAT Null")
	p.plan("ALTER TABLE t MODIFY COLUMN j JSON(max_dynamic_paths = 8)").finds("lossy-conversion", rules.Off)
	if p.exec(relabel + ";" + nullify); p.number("SELECT countIf(e = 'pending') + countIf(s IS NULL) FROM t") != 2 {
		t.Error("the server did otherwise")
	}
}

func TestLimitsJudgeWhatIsKnown(t *testing.T) {
	p := modernPlanner(t)
	p.exec(`CREATE TABLE t (id UInt32, dt Date) ENGINE = MergeTree PARTITION BY toYear(dt) ORDER BY id; INSERT INTO t SELECT number, '2026-01-01' FROM numbers(1200000);
CREATE TABLE a ENGINE = Alias(currentDatabase(), 't'); CREATE TABLE same CLONE AS t; CREATE TABLE few AS t; INSERT INTO few VALUES (1, '2026-01-01');
CREATE TABLE log ENGINE = TinyLog AS SELECT id FROM t; CREATE TABLE small ENGINE = Log AS SELECT 1 AS id`)
	const unsized = "INSERT INTO t SELECT number, today() FROM numbers(1, 1);"
	for sql, mention := range map[string]string{
		"CREATE MATERIALIZED VIEW v REFRESH EVERY 1 HOUR TO t AS SELECT * FROM few": "removes 1,200,000 rows",
		"TRUNCATE TABLE a":           "removes 1,200,000 rows",
		"DELETE FROM a WHERE id > 9": "removes 1,199,990 rows",
		"CREATE TEMPORARY TABLE t (a Int8); TRUNCATE TABLE " + p.database + ".t": "removes 1,200,000 rows",
		unsized + "TRUNCATE TABLE t":                                                                     "removes at least 1,200,000 rows",
		"SET param_d = '2027-01-01'; DELETE FROM t WHERE dt < {d:Date}":                                  "removes 1,200,000 rows",
		"DELETE FROM t WHERE dt < {d:Date}":                                                              "could not check",
		"DELETE FROM t WHERE id IN (SELECT id FROM few)":                                                 "could not check",
		"ALTER TABLE t REPLACE PARTITION 2026 FROM few":                                                  "removes 1,199,999 rows",
		"INSERT INTO t SELECT * FROM same; INSERT INTO t SELECT * FROM same; DELETE FROM t WHERE id = 1": "move this to a later run",
		"DROP TABLE log": "up to 1,200,000 rows",
	} {
		p.plan(sql).exits(Refused).finds("mass-removal", rules.Error, mention)
	}
	for _, sql := range []string{
		"CREATE MATERIALIZED VIEW v REFRESH EVERY 1 HOUR APPEND TO t AS SELECT * FROM few", "DROP TABLE a", "DROP TABLE small",
		"CREATE TEMPORARY TABLE t (a Int8); TRUNCATE TABLE t", "ALTER TABLE t REPLACE PARTITION 2026 FROM same",
		"SET param_d = '2020-01-01'; DELETE FROM t WHERE dt < {d:Date}",
	} {
		p.plan(sql).exits(Approved).finds("mass-removal", rules.Off)
	}
	budget := uint64(1000)
	p.live.Limits.MaxRewrite = &budget
	p.plan(unsized+"OPTIMIZE TABLE t FINAL").finds("rewrite-budget", rules.Error, "for the known rows alone")
}

func TestHiddenRowsAreNotCounted(t *testing.T) {
	p := modernPlanner(t)
	p.exec("CREATE TABLE t ENGINE = MergeTree ORDER BY id AS SELECT number AS id FROM numbers(300); DELETE FROM t WHERE id < 30")
	for _, sql := range []string{"DELETE FROM t WHERE 1", "ALTER TABLE t DELETE WHERE 1", "TRUNCATE TABLE t"} {
		if e := p.plan(sql).last(); e.Total.RowsRemoved != 270 || e.Removal != estimator.Exact {
			t.Errorf("%s: %+v, %s", sql, e.Total, e.Reason)
		}
	}
}

func TestSwapOfATableThatTakesInserts(t *testing.T) {
	p := modernPlanner(t)
	p.exec("CREATE TABLE t (id UInt64) ENGINE = MergeTree ORDER BY id")
	const swap = "CREATE TABLE next AS t; INSERT INTO next SELECT * FROM t; EXCHANGE TABLES t AND next; DROP TABLE next"
	p.plan(swap).finds("copy-and-swap", rules.Warning).finds("data-loss", rules.Note)
	p.exec("INSERT INTO t VALUES (1)")
	p.plan(swap).finds("copy-and-swap", rules.Error, "took inserts in the last hour")
}

func TestCopyOfColumnsThatCannotBeTold(t *testing.T) {
	p := modernPlanner(t)
	p.exec("CREATE TABLE t (id UInt64, s String) ENGINE = MergeTree ORDER BY id; CREATE TABLE next AS t; INSERT INTO t VALUES (1, 'a')")
	p.plan("INSERT INTO next SELECT untuple(tuple(id, s)) FROM t").finds("lossy-copy", rules.Note, "cannot tell which columns")
}

func TestCopyOfValuesThatTheirFormulaNoLongerGives(t *testing.T) {
	p := modernPlanner(t)
	p.exec("CREATE TABLE t (n UInt64, d UInt64 MATERIALIZED n) ENGINE = MergeTree ORDER BY n; INSERT INTO t VALUES (5000)")
	const script = "CREATE TABLE next AS t; INSERT INTO next SELECT * FROM t"
	p.plan(script).finds("lossy-copy", rules.Off)
	p.exec("ALTER TABLE t MODIFY COLUMN d UInt64 MATERIALIZED intDiv(n, 1000)")
	p.plan(script).finds("lossy-copy", rules.Warning, "works out d anew")
	if p.exec(script); p.number("SELECT d FROM next") == p.number("SELECT d FROM t") {
		t.Error("the copy has kept the value")
	}
}

func TestRebuildKeepsValuesWhoseSourceIsGone(t *testing.T) {
	for _, test := range [][2]string{{" TTL day + INTERVAL 1 DAY", "OPTIMIZE TABLE t FINAL"}, {"", "SELECT 1"}} {
		p := modernPlanner(t)
		const definition = " (id %s, day Date, url String%s, host String MATERIALIZED domain(url)) ENGINE = MergeTree ORDER BY id"
		p.exec("CREATE TABLE t" + fmt.Sprintf(definition, "UInt32", test[0]))
		p.exec("INSERT INTO t VALUES (1, '2001-01-01', 'https://example.org/'); " + test[1])
		cure := p.plan("ALTER TABLE t MODIFY COLUMN id UInt64").finding("key-column-change").Advice[0].SQL
		if !strings.Contains(cure, "host DEFAULT") {
			t.Errorf("the copy leaves host to its formula:\n%s", cure)
		}
		p.exec("CREATE TABLE t_new" + fmt.Sprintf(definition, "UInt64", test[0]) + "; " + cure)
		if p.number("SELECT countIf(host = 'example.org' AND toTypeName(id) = 'UInt64') FROM t") != 1 {
			t.Errorf("the value is lost by:\n%s", cure)
		}
	}
}

func TestBinaryIDBecomesAString(t *testing.T) {
	p := modernPlanner(t)
	p.exec("CREATE TABLE t (id FixedString(8)) ENGINE = MergeTree ORDER BY tuple(); INSERT INTO t VALUES (unhex('0102030405060700')), ('12345678')")
	p.plan("CREATE TABLE next (id String) ENGINE = Memory; INSERT INTO next SELECT id FROM t").finds("lossy-copy", rules.Warning, "zero bytes")
	const change = "ALTER TABLE t MODIFY COLUMN id String"
	counted := p.number(strings.TrimSuffix(p.plan(change).advice("lossy-conversion"), ";"))
	if p.exec(change); counted != 1 || p.number("SELECT countIf(length(id) < 8) FROM t") != 1 {
		t.Errorf("the advice counts %d values, and one gets shorter", counted)
	}
}

func TestErasureNamesTheCopies(t *testing.T) {
	p := modernPlanner(t)
	p.exec(`CREATE TABLE t (id UInt64) ENGINE = MergeTree PARTITION BY id ORDER BY id; CREATE TABLE copy AS t;
CREATE MATERIALIZED VIEW mv TO copy AS SELECT id FROM t; INSERT INTO t VALUES (1), (2); ALTER TABLE t DETACH PARTITION 1`)
	p.plan("DELETE FROM t WHERE id = 1").finds("copies-remain", rules.Note, ".copy, which views have filled", "1 detached part")
}

func TestChangesThatViewsAndDetachedPartsMiss(t *testing.T) {
	p := modernPlanner(t)
	p.exec(`CREATE TABLE t (id UInt64, n UInt8, m UInt8) ENGINE = MergeTree PARTITION BY id ORDER BY id; CREATE TABLE copy AS t;
CREATE MATERIALIZED VIEW mv TO copy AS SELECT id, n FROM t; INSERT INTO t VALUES (1, 7, 7), (2, 7, 7); ALTER TABLE t DETACH PARTITION 1`)
	const update, rename = "ALTER TABLE t UPDATE n = 8 WHERE id = 2", "ALTER TABLE t RENAME COLUMN m TO k"
	p.plan(update).finds("copies-remain", rules.Note, "nothing changes in", ".copy")
	p.plan("ALTER TABLE t DROP PARTITION 2").finds("copies-remain", rules.Note, ".copy")
	p.plan(update+"; ALTER TABLE copy UPDATE n = 8 WHERE id = 2").finds("copies-remain", rules.Off)
	p.plan("ALTER TABLE t UPDATE m = 8 WHERE id = 2").finds("copies-remain", rules.Off)
	p.plan(rename).finds("copies-remain", rules.Warning, "1 detached part")
	if p.exec(rename + "; ALTER TABLE t ATTACH PARTITION 1"); p.number("SELECT sum(k) FROM t") != 7 {
		t.Error("the detached part has kept its column")
	}
}

func TestShorterTTLNamesTheExpiredPartitions(t *testing.T) {
	p := modernPlanner(t)
	for table, advice := range map[string]string{"compact": "alter_sync = 0", "wide": "MATERIALIZE TTL"} {
		p.exec("CREATE TABLE " + table + " (dt Date) ENGINE = MergeTree PARTITION BY toYear(dt) ORDER BY dt SETTINGS min_rows_for_wide_part = " +
			map[string]string{"compact": "9", "wide": "0"}[table] + ", min_bytes_for_wide_part = 0; INSERT INTO " + table + " VALUES ('2001-01-01'), ('2002-01-01'), (today())")
		p.plan("ALTER TABLE "+table+" MODIFY TTL dt + INTERVAL 2 YEAR").finds("ttl-shortened", rules.Off).
			finds("ttl-materialize", rules.Error, "the 2 expired partitions", "DROP PARTITION ID '2001'", "DROP PARTITION ID '2002'", advice)
	}
}

func TestFirstInstallationNeedsNoFlags(t *testing.T) {
	modernPlanner(t).withFolder(
		"1.sql", `CREATE TABLE t (id UInt64, dt DateTime, s String) ENGINE = MergeTree ORDER BY id; INSERT INTO t VALUES (1, now(), 'seed');
CREATE TABLE log (id UInt64) ENGINE = Log; CREATE VIEW v AS SELECT * FROM t`,
		"2.sql", `ALTER TABLE t UPDATE s = 'x' WHERE s != ''; ALTER TABLE t MODIFY TTL dt + INTERVAL 1 YEAR; CREATE TABLE next AS t;
INSERT INTO next SELECT v.* FROM v JOIN t USING id; EXCHANGE TABLES t AND next; DROP TABLE next; ALTER TABLE t DELETE WHERE s = ''; DROP TABLE log`,
	).withJournal().applyExits(Approved)
}

func TestServersDictionariesAndMergeTablesAreRead(t *testing.T) {
	p := modernPlanner(t)
	p.exec(`CREATE TABLE t_1 (id UInt64, a String, b UInt8, c UInt8) ENGINE = MergeTree ORDER BY id;
CREATE DICTIONARY d (id UInt64, a String) PRIMARY KEY id SOURCE(CLICKHOUSE(TABLE 't_1')) LAYOUT(FLAT()) LIFETIME(0);
CREATE TABLE m (id UInt64, b UInt8) ENGINE = Merge(currentDatabase(), '^t_\\d+$')`)
	p.plan("ALTER TABLE t_1 RENAME COLUMN a TO name").finds("breaks-view", rules.Warning, "the dictionary", "reads a")
	p.plan("ALTER TABLE t_1 DROP COLUMN b").finds("breaks-view", rules.Warning, "the Merge table", "reads b")
	p.plan("ALTER TABLE t_1 DROP COLUMN c").finds("breaks-view", rules.Off)
	p.plan("RENAME TABLE t_1 TO t_2").finds("server-refuses", rules.Error, "code 630")
}

// In the place of the written statement, SQL for one of its partitions would do a part of the work.
func TestAdviceOnAStepNamesNoPartition(t *testing.T) {
	p := modernPlanner(t)
	p.exec(`CREATE TABLE t (id UInt32, dt Date, n UInt8, twice UInt16 DEFAULT n * 2, INDEX i n TYPE minmax) ENGINE = MergeTree PARTITION BY toYear(dt) ORDER BY id;
INSERT INTO t (id, dt, n) SELECT number, toDate('2001-01-01') + number, number % 7 FROM numbers(900); CREATE TABLE next AS t`)
	p.live.ByPartition, p.live.Limits.MaxRewrite = true, new(uint64(1))
	for _, sql := range []string{
		"ALTER TABLE t DELETE WHERE n = 1", "ALTER TABLE t DELETE WHERE 1", "DELETE FROM t WHERE n = 1", "ALTER TABLE t UPDATE n = n * 100 WHERE n > 1", "OPTIMIZE TABLE t FINAL",
		"ALTER TABLE t MODIFY TTL dt + INTERVAL 1 DAY", "ALTER TABLE t MATERIALIZE INDEX i", "ALTER TABLE t MATERIALIZE COLUMN twice", "INSERT INTO next SELECT * FROM t",
	} {
		r := p.plan(sql)
		if len(r.Report.Findings) == 0 || len(r.Report.Statements) < 3 {
			t.Errorf("%s is not divided, or draws nothing:\n%s", sql, r)
		}
		for _, f := range r.Report.Findings {
			if id := f.Step.Partition(); id != "" && strings.Contains(f.Help(), id) {
				t.Errorf("%s: %s advises\n%s", sql, f.Rule, f.Help())
			}
		}
	}
	p.live.Limits.MaxRewrite = nil
	if text := p.plan("ALTER TABLE t DELETE WHERE n = 1").String(); strings.Contains(text, "= cost:") || !strings.Contains(text, "cost of all steps") {
		t.Errorf("one step's cost stands for the statement's:\n%s", text)
	}
}

func TestErasingNamesTheCopiesOfEarlierMigrations(t *testing.T) {
	p := modernPlanner(t).withFolder("1.sql", `CREATE TABLE t (id UInt32) ENGINE = MergeTree ORDER BY id; INSERT INTO t VALUES (1), (2);
CREATE TABLE archive AS t; INSERT INTO archive SELECT * FROM t; CREATE TABLE scratch AS t; INSERT INTO scratch SELECT * FROM t;
CREATE TABLE next AS t; INSERT INTO next SELECT * FROM t; RENAME TABLE t TO old, next TO t, archive TO kept;`).withJournal()
	p.applyExits(Approved)
	p.exec("DROP TABLE scratch")
	p.write("2.sql", "DELETE FROM t WHERE id = 1")
	if f := p.plan("").finds("copies-remain", rules.Note, ".old", ".kept").finding("copies-remain"); strings.Contains(f.Message, "scratch") {
		t.Error(f.Message)
	}
	p.write("2.sql", "DELETE FROM t WHERE id = 1; DELETE FROM old WHERE id = 1; DROP TABLE kept")
	p.plan("").finds("copies-remain", rules.Off)
}

func TestDropOfAPartitionThatNoHostHas(t *testing.T) {
	p := modernPlanner(t)
	p.exec("CREATE TABLE t (day Date) ENGINE = MergeTree PARTITION BY toYYYYMMDD(day) ORDER BY day; INSERT INTO t VALUES ('2026-11-05'), ('2027-01-01'), ('2027-01-02')")
	p.plan("ALTER TABLE t DROP PARTITION 202611").finds("data-loss", rules.Warning, "nothing now", "toYYYYMMDD(day)")
	p.plan("ALTER TABLE t DROP PARTITION 20261105").finds("data-loss", rules.Warning, "discards PARTITION 20261105")
}

func TestViewIntoAnEnumWithFewerMembers(t *testing.T) {
	p := modernPlanner(t)
	p.exec("CREATE TABLE t (e Enum8('a' = 1, 'b' = 2)) ENGINE = Null; CREATE TABLE kept (e Enum8('a' = 1)) ENGINE = Memory")
	const view = "CREATE MATERIALIZED VIEW v TO kept AS SELECT CAST(e AS Enum8('a' = 1)) AS e FROM t"
	p.plan(view).finds("lossy-copy", rules.Warning, "cannot be read")
	p.exec(view + "; INSERT INTO t VALUES ('b')")
	if got := p.node.Refusal(t, "SELECT toString(e) FROM "+p.database+".kept"); got.Code != 691 {
		t.Errorf("the server says %s", got.Message)
	}
	widen := "ALTER TABLE kept MODIFY COLUMN e Enum8('a' = 1, 'b' = 2); ALTER TABLE v MODIFY QUERY SELECT e FROM t"
	p.plan(widen).finds("lossy-copy", rules.Off).finds("breaks-view", rules.Off)
}

func TestColumnTTLByPartition(t *testing.T) {
	p := modernPlanner(t).withJournal()
	p.exec(`CREATE TABLE t (id UInt8, day Date, user String) ENGINE = MergeTree PARTITION BY id ORDER BY id SETTINGS min_bytes_for_wide_part = 0, merge_with_ttl_timeout = 86400;
INSERT INTO t VALUES (1, today() - 90, 'old'), (1, today(), 'new'), (2, today(), 'new')`)
	p.live.ByPartition = true
	if r := p.apply("ALTER TABLE t MODIFY COLUMN user String TTL day + INTERVAL 30 DAY"); !strings.Contains(r.String(), "expired values may stay") {
		t.Errorf("nothing says that the values stay: %s", r)
	}
	if p.exec("ALTER TABLE t MATERIALIZE TTL SETTINGS mutations_sync = 1"); p.number("SELECT countIf(user != '') FROM t") != 2 {
		t.Error("the advice has not erased the old value")
	}
}

func TestUpdateFromANullableColumn(t *testing.T) {
	p := modernPlanner(t)
	p.exec(`CREATE TABLE t (id UInt8, note String, owner Nullable(String), size UInt64 MATERIALIZED length(note)) ENGINE = MergeTree ORDER BY id;
CREATE MATERIALIZED VIEW sizes ENGINE = MergeTree ORDER BY id AS SELECT id, size FROM t; INSERT INTO t VALUES (1, 'a', NULL), (2, 'b', 'c')`)
	const update = "ALTER TABLE t UPDATE note = note || owner WHERE "
	p.plan(update+"owner IS NOT NULL").finds("lossy-conversion", rules.Off).finds("copies-remain", rules.Note, "sizes")
	p.plan(update+"1").finds("lossy-conversion", rules.Warning, "a NULL in owner")
	p.exec(update + "owner IS NOT NULL SETTINGS mutations_sync = 1")
	if got := p.node.Refusal(t, update+"1 SETTINGS mutations_sync = 1", chtest.With("database", p.database)); !strings.Contains(got.Message, "NULL") {
		t.Errorf("the server says %s", got.Message)
	}
	p.exec("DROP TABLE t SYNC")
}

func TestChangesOfAnInnerTable(t *testing.T) {
	p := clusterPlanner(t, chtest.SharedCluster(t))
	p.exec(`CREATE TABLE t (id UInt64, s String, n UInt8) ENGINE = MergeTree ORDER BY id;
CREATE MATERIALIZED VIEW v ENGINE = MergeTree ORDER BY id AS SELECT id, s FROM t; INSERT INTO t VALUES (1, 'a', 1)`)
	alter := "ALTER TABLE `.inner_id." + p.node.Value(t, "SELECT uuid FROM system.tables WHERE name = 'v' AND database = '"+p.database+"'") + "` "
	p.plan(alter+"ADD COLUMN n UInt8; DROP VIEW v").finds("data-loss", rules.Warning)
	p.plan("INSERT INTO v SELECT * FROM cluster(main, currentDatabase(), t)").finds("server-refuses", rules.Error, "gives 3 columns")
	widen := alter + "ADD COLUMN n UInt8; ALTER TABLE v MODIFY QUERY SELECT id, s, n FROM t"
	p.plan(widen).finds("server-refuses", rules.Off).finds("breaks-view", rules.Off)
	rename := alter + "RENAME COLUMN s TO title"
	p.plan(rename).finds("breaks-view", rules.Warning, "silently")
	if p.exec(widen + "; " + rename + "; INSERT INTO t VALUES (2, 'b', 1)"); p.number("SELECT countIf(title = '') FROM "+strings.Fields(alter)[2]) != 1 {
		t.Error("the view has kept the value")
	}
}

func TestStepsKeepTheFindingsOfTheirStatement(t *testing.T) {
	p := modernPlanner(t)
	p.exec(`CREATE TABLE t (id UInt32, day Date, v UInt8, m UInt32 MATERIALIZED v * 1000) ENGINE = MergeTree PARTITION BY id % 2 ORDER BY id TTL day + INTERVAL 1 YEAR;
INSERT INTO t SELECT number, today(), 80 FROM numbers(10); ALTER TABLE t MODIFY COLUMN m UInt32 MATERIALIZED v; CREATE TABLE next AS t`)
	divided := p
	divided.live.ByPartition = true
	for sql, rule := range map[string]string{
		"INSERT INTO next SELECT * FROM t":                              "lossy-copy",
		"INSERT INTO next SELECT id, day, v + 200 AS w FROM t":          "lossy-conversion",
		"ALTER TABLE t UPDATE v = v + 200 WHERE 1":                      "lossy-conversion",
		"ALTER TABLE t MODIFY TTL day + INTERVAL 300 DAY WHERE v = 100": "ttl-replaced",
	} {
		want := p.plan(sql).finds(rule, rules.Warning).finding(rule).Message
		if r := divided.plan(sql).finds(rule, rules.Warning, want); len(r.Report.Statements) < 2 {
			t.Errorf("it is not divided: %s", r)
		}
	}
}

func TestAttachBesideTheSameRows(t *testing.T) {
	t.Parallel()
	const restore = "ALTER TABLE t ATTACH PARTITION 1 FROM backup"
	s := newSite(t, []string{
		"CREATE TABLE t (id UInt64) ENGINE = MergeTree PARTITION BY id % 2 ORDER BY id", "INSERT INTO t SELECT * FROM numbers(10)",
		"CREATE TABLE backup AS t", "ALTER TABLE backup ATTACH PARTITION 1 FROM t",
	})
	s.plan(restore).finds("duplicate-backfill", rules.Warning, "5 rows in parts that look the same")
	s.plan("ALTER TABLE t DROP PARTITION 1; "+restore).finds("duplicate-backfill", rules.Off)
	s.plan("ALTER TABLE backup ATTACH PARTITION 0 FROM t").finds("duplicate-backfill", rules.Off)
	s.exec("INSERT INTO t VALUES (11); OPTIMIZE TABLE t FINAL")
	s.plan(restore).finds("duplicate-backfill", rules.Note, "6 rows there already")
}

func TestRoundedValuesAreCounted(t *testing.T) {
	t.Parallel()
	const change = "ALTER TABLE t MODIFY COLUMN v Decimal(10, 2)"
	s := newSite(t, []string{"CREATE TABLE t (id UInt64, v Float64) ENGINE = MergeTree ORDER BY id", "INSERT INTO t SELECT number, number / 10 FROM numbers(1000)"})
	plan := s.plan(change)
	s.exec(change)
	rows, err := s.query("SELECT countIf(v * 10 != id) FROM t")
	if err != nil || rows[0][0] == "0" {
		t.Fatalf("got %v and %v", rows, err)
	}
	plan.finds("lossy-conversion", rules.Warning, "it changes the value in "+rows[0][0]+" rows")
}

func TestRowsThatArriveDuringTheRun(t *testing.T) {
	t.Parallel()
	const lacking, second = "INSERT INTO sums SELECT id, n FROM t WHERE id NOT IN (SELECT id FROM sums)", "CREATE MATERIALIZED VIEW next TO sums AS SELECT id, n FROM t WHERE n > 0"
	s := newSite(t, []string{
		"CREATE TABLE t (id UInt64, dt Date, n UInt64) ENGINE = MergeTree ORDER BY id", "CREATE TABLE sums (id UInt64, n UInt64) ENGINE = SummingMergeTree ORDER BY id",
		"CREATE MATERIALIZED VIEW mv TO sums AS SELECT id, n FROM t", "INSERT INTO t VALUES (1, '2020-01-01', 1)",
	})
	s.plan(lacking).finds("duplicate-backfill", rules.Warning, "arrives as this starts")
	s.plan(lacking+" AND dt < '2021-01-01'").finds("duplicate-backfill", rules.Off)
	for _, removal := range []string{"DELETE FROM t WHERE n = 1", "TRUNCATE TABLE t", "ALTER TABLE t DROP PARTITION tuple()"} {
		staged := "CREATE TABLE stage AS t; INSERT INTO stage SELECT * FROM t; " + removal
		s.plan(staged).finds("copy-and-swap", rules.Off)
		s.plan(staged+"; INSERT INTO t SELECT * FROM stage").finds("copy-and-swap", rules.Warning, "does not bring those back")
		s.plan(staged+"; ALTER TABLE stage MOVE PARTITION tuple() TO TABLE t").finds("copy-and-swap", rules.Warning, "does not bring those back")
	}
	s.plan(second+"; DROP VIEW mv").finds("duplicate-backfill", rules.Warning, "counts twice until that view is dropped")
}

func TestViewWhoseBoundHasPassed(t *testing.T) {
	t.Parallel()
	s := newSite(t, []string{
		"CREATE TABLE t (ts Int64, at DateTime) ENGINE = MergeTree ORDER BY ts", "INSERT INTO t VALUES (1, 1)", "CREATE TABLE counts (n UInt64) ENGINE = SummingMergeTree ORDER BY tuple()",
	})
	for severity, days := range map[rules.Severity]int{rules.Warning: -3, rules.Off: 3} {
		at := time.Now().AddDate(0, 0, days)
		date := "'" + at.Format(time.DateTime) + "'"
		for _, bound := range []string{
			"at >= " + date, fmt.Sprint("ts >= ", at.Unix()), fmt.Sprint("ts > ", at.UnixMilli()), fmt.Sprint("ts >= ", at.UnixNano(), " AND at > 0"),
			"ts >= toUnixTimestamp(" + date + ") * 1000", fmt.Sprintf("at >= fromUnixTimestamp(%d)", at.Unix()), "toYYYYMMDD(at) >= " + at.Format("20060102"),
		} {
			s.plan("CREATE MATERIALIZED VIEW mv TO counts AS SELECT count() AS n FROM t WHERE "+bound).finds("view-gap", severity)
		}
	}
	s.plan("CREATE MATERIALIZED VIEW mv TO counts AS SELECT count() AS n FROM t WHERE ts >= multiply(5)").finds("view-gap", rules.Off)
}

func TestNewTypeUnderADefaultThatIsNotStored(t *testing.T) {
	t.Parallel()
	for formula, change := range map[string]string{
		"toUInt64(toDate(ts))": "ts DateTime('Asia/Tokyo')", "sipHash64(x)": "x UInt64", "bitNot(x)": "x UInt64", "length(toString(ts))": "ts DateTime64(3, 'UTC')",
		"x * 2 + 1": "x UInt64", "if(x > 1, x, id)": "x Int64", "sipHash64(id) + x": "x UInt64",
	} {
		s := newSite(t, []string{
			"CREATE TABLE t (id UInt8, x UInt32, ts DateTime('UTC')) ENGINE = MergeTree ORDER BY id SETTINGS min_bytes_for_wide_part = 0",
			"INSERT INTO t VALUES (1, 5, '2026-12-01 23:00:00')", "ALTER TABLE t ADD COLUMN n UInt64 DEFAULT " + formula,
		})
		sql, before := "ALTER TABLE t MODIFY COLUMN "+change, s.number("SELECT n % 1000003 FROM t")
		warned := s.plan(sql).finding("unstable-default") != nil
		if s.exec(sql); warned != (s.number("SELECT n % 1000003 FROM t") != before) {
			t.Errorf("%s under %s: a warning: %t, which the server does not bear out", change, formula, warned)
		}
	}
}

func TestRowsThatNoPieceOfACopySelects(t *testing.T) {
	t.Parallel()
	s := newSite(t, []string{
		"CREATE TABLE t (id UInt8, v Nullable(Int64)) ENGINE = MergeTree PARTITION BY id ORDER BY id", "INSERT INTO t VALUES (1, 1), (2, 900), (3, NULL)", "CREATE TABLE next AS t",
	})
	for conditions, want := range map[string]rules.Severity{
		"v < 500,v >= 500": rules.Warning, "id = 2,id = 3": rules.Warning, "v < 500,v >= 500,v IS NULL": rules.Off, "id < 3,id >= 3": rules.Off,
	} {
		sql := ""
		for where := range strings.SplitSeq(conditions, ",") {
			sql += "INSERT INTO next SELECT * FROM t WHERE " + where + ";"
		}
		if plan := s.plan(sql+"EXCHANGE TABLES t AND next").finds("lossy-copy", want); want == rules.Warning {
			plan.finds("lossy-copy", want, "selects 1 row")
			s.plan(sql+"EXCHANGE TABLES t AND next; INSERT INTO t SELECT * FROM next WHERE id NOT IN (SELECT id FROM t)").finds("lossy-copy", rules.Off)
		}
	}
}
