package gate

import (
	"testing"

	"ddlgate/estimator"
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
	p.plan("ALTER TABLE t MODIFY COLUMN j JSON(a UInt32)").finds("failing-conversion", rules.Warning, "could not check").
		finds("lossy-conversion", rules.Warning, "the type of a", "FORMAT Null")
	p.plan("ALTER TABLE t MODIFY COLUMN j JSON(max_dynamic_paths = 8)").finds("lossy-conversion", rules.Off)
	if p.exec(relabel + ";" + nullify); p.number("SELECT countIf(e = 'pending') + countIf(s IS NULL) FROM t") != 2 {
		t.Error("the server did otherwise")
	}
}
