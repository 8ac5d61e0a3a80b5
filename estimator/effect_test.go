package estimator

import (
	"testing"

	"ddlgate/internal/chtest"
	"ddlgate/parser"
	"ddlgate/schema"
)

const effectTable = `CREATE TABLE t (id UInt64, dt DateTime, n UInt32, d Date, e Enum8('a' = 1), s String, al UInt8 ALIAS 1, z DateTime,
  INDEX i n TYPE minmax GRANULARITY 1) ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY id TTL dt + INTERVAL 50 YEAR`

func effectAfter(given, sql string) Effect {
	s := schema.New()
	Replay(s, parser.ParseSQL(given), schema.NewSession("", nil))
	steps := Replay(s, parser.ParseSQL(sql), schema.NewSession("", nil)).Steps
	return steps[len(steps)-1].Effect
}

func TestMutationsAreThoseOfTheServer(t *testing.T) {
	node := chtest.SharedModern(t)
	statements := []string{"DELETE FROM t WHERE id = 1", "OPTIMIZE TABLE t FINAL", "TRUNCATE TABLE t", "DROP INDEX i ON t"}
	for _, command := range []string{
		"DELETE WHERE id = 1", "UPDATE n = 1 WHERE id = 1", "ADD COLUMN x UInt8", "ADD COLUMN x UInt8 TTL dt + INTERVAL 50 YEAR",
		"DROP COLUMN s", "DROP COLUMN al", "DROP COLUMN IF EXISTS absent", "RENAME COLUMN s TO x", "CLEAR COLUMN s",
		"COMMENT COLUMN s 'x'", "MODIFY COLUMN s String", "MODIFY COLUMN s CODEC(ZSTD)", "MODIFY COLUMN s DEFAULT 'x'",
		"MODIFY COLUMN s Nullable(String)", "MODIFY COLUMN s LowCardinality(String)", "MODIFY COLUMN d UInt16", "MODIFY COLUMN z UInt32",
		"MODIFY COLUMN z DateTime('UTC')", "MODIFY COLUMN e Enum8('a' = 1, 'b' = 2)", "MODIFY COLUMN e Int8", "MODIFY COLUMN e Enum16('a' = 1)",
		"MODIFY COLUMN s TTL dt + INTERVAL 50 YEAR", "MODIFY TTL dt + INTERVAL 40 YEAR", "MODIFY TTL dt + toIntervalYear(50)", "REMOVE TTL",
		"MODIFY TTL dt + INTERVAL 40 YEAR SETTINGS materialize_ttl_after_modify = 0", "MATERIALIZE TTL",
		"ADD INDEX j s TYPE set(1) GRANULARITY 1", "DROP INDEX i", "CLEAR INDEX i", "MATERIALIZE INDEX i",
		"ADD PROJECTION p (SELECT s ORDER BY s)", "ADD CONSTRAINT c CHECK n >= 0", "MODIFY SETTING ttl_only_drop_parts = 1",
		"DROP PARTITION 202601", "DETACH PARTITION 202601", "REWRITE PARTS", "APPLY DELETED MASK",
	} {
		statements = append(statements, "ALTER TABLE t "+command)
	}
	for _, sql := range statements {
		database := chtest.With("database", node.NewDatabase(t))
		for _, each := range []string{effectTable, "INSERT INTO t (id, dt) SELECT 1, '2026-01-15 00:00:00'", sql} {
			node.Exec(t, each, database)
		}
		want := node.Int(t, "SELECT count() FROM system.mutations WHERE database = currentDatabase()", database) > 0
		if got := effectAfter(effectTable, sql).Mutation; got != want {
			t.Errorf("%s: Mutation is %v, but on the server it is %v", sql, got, want)
		}
	}
}

func TestHoldsQueue(t *testing.T) {
	const given = effectTable + "; CREATE DATABASE auto ENGINE = Replicated('/auto', '{shard}', '{replica}')"
	for sql, want := range map[string]bool{
		"ALTER TABLE t ON CLUSTER c DELETE WHERE n = 1":                                     false,
		"SET mutations_sync = 1; ALTER TABLE t ON CLUSTER c DELETE WHERE n = 1":             true,
		"ALTER TABLE t ON CLUSTER c MODIFY TTL dt + INTERVAL 1 DAY":                         true,
		"ALTER TABLE t ON CLUSTER c MODIFY TTL dt + INTERVAL 1 DAY SETTINGS alter_sync = 0": false,
		"ALTER TABLE t MODIFY TTL dt + INTERVAL 1 DAY":                                      false,
		"ALTER TABLE auto.t MODIFY TTL dt + INTERVAL 1 DAY":                                 false,
		"ALTER TABLE t ON CLUSTER c ADD COLUMN x UInt8":                                     false,
		"DELETE FROM t ON CLUSTER c WHERE n = 1":                                            true,
		"DELETE FROM t ON CLUSTER c WHERE n = 1 SETTINGS lightweight_deletes_sync = 0":      false,
		"OPTIMIZE TABLE t ON CLUSTER c FINAL":                                               true,
		"CREATE TABLE u ON CLUSTER c ENGINE = Memory AS SELECT * FROM t":                    true,
		"CREATE TABLE u ON CLUSTER c AS t":                                                  false,
	} {
		if got := effectAfter(given, sql).HoldsQueue; got != want {
			t.Errorf("%s: HoldsQueue is %v, want %v", sql, got, want)
		}
	}
}

func TestRollbacksLeaveTheSchemaAlone(t *testing.T) {
	const text = `-- migrate:up
CREATE TABLE t (a UInt8) ENGINE = Memory;
-- migrate:down
USE elsewhere;
DROP TABLE t;
-- migrate:up
ALTER TABLE t ADD COLUMN b UInt8;`
	s := schema.New()
	steps := Replay(s, parser.Parse("1.sql", []byte(text), parser.Options{Rollbacks: true}), schema.NewSession("", nil)).Steps
	if drop, last := steps[2], steps[3]; !drop.Table.Defined || len(last.Result.AllColumns()) != 2 || last.Target.Database != "" {
		t.Errorf("the rollback met %+v, and the next statement left %+v", drop.Table, last.Result)
	}
}
