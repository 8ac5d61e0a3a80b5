package runner_test

import "strings"

// mishapColumns is the table of every mishap. One row of each shard may have 'bad' in s.
const mishapColumns = "(id UInt32, p UInt8, c UInt32, s String, n Nullable(UInt32), memo String, ts DateTime, " +
	"price Decimal(9, 1) DEFAULT 1.5, INDEX old c TYPE minmax)"

// risky is a statement that can stop half way. {on} stands for ON CLUSTER.
type risky struct {
	sql string
	// edit turns it into another text that means the same.
	edit [2]string
	// fails says that it cannot get past 'bad'.
	fails bool
	// undo, for one that changes rows anew with each run, puts them back.
	undo string
	// rowsOnly says that it leaves the definition alone.
	rowsOnly bool
}

func (r risky) edited() string { return strings.Replace(r.sql, r.edit[0], r.edit[1], 1) }

// splits reports whether it can go by partition. That way leaves the WHERE of a TTL to later merges, so the run's end does not show its rows.
func (r risky) splits() bool {
	return r.rowsOnly && !r.inserts() || strings.Contains(r.sql, "{on} MODIFY TTL") && !strings.Contains(r.sql, " WHERE ")
}

// mixes reports whether it changes both the definition and rows, which a Replicated database refuses.
func (r risky) mixes() bool { return strings.Contains(r.sql, ", MATERIALIZE") }

func (r risky) inserts() bool { return strings.HasPrefix(r.sql, "INSERT") }

var riskyStatements = func() []risky {
	const alter, resetC = "ALTER TABLE t{on} ", "UPDATE c = 1 WHERE 1"
	wider, spelt := [2]string{"id < 1000", "id < 1001"}, [2]string{"s UInt32", "s UInt32 CODEC(LZ4)"}
	guarded := func(word string) [2]string { return [2]string{word, word + " IF EXISTS"} }
	return []risky{
		{sql: alter + "UPDATE c = c + toUInt8(s) WHERE id < 1000", edit: wider, fails: true, undo: resetC, rowsOnly: true},
		{sql: alter + "MODIFY COLUMN s UInt32", edit: spelt, fails: true},
		{sql: alter + "RENAME COLUMN memo TO note", edit: guarded("RENAME COLUMN")},
		{sql: alter + "MODIFY TTL ts + toIntervalYear(20 + toUInt8(s))", edit: [2]string{"20 +", "10 + 10 +"}, fails: true},
		{sql: alter + "DROP COLUMN memo", edit: guarded("DROP COLUMN")},
		{sql: "DELETE FROM t{on} WHERE toUInt8(s) > 0 AND id % 2 = 0 AND id < 1000", edit: wider, fails: true, rowsOnly: true},
		{sql: alter + "DROP COLUMN memo, MODIFY COLUMN s UInt32", edit: guarded("DROP COLUMN"), fails: true},
		{sql: alter + "UPDATE c = toUInt8(s) WHERE id < 1000", edit: wider, fails: true, rowsOnly: true},
		{sql: alter + "MODIFY COLUMN c UInt64, MODIFY COLUMN s UInt32", edit: spelt, fails: true},
		{sql: alter + "ADD INDEX added toUInt8(s) TYPE minmax, MATERIALIZE INDEX added", edit: [2]string{"ADD INDEX", "ADD INDEX IF NOT EXISTS"}, fails: true},
		{sql: alter + "MODIFY COLUMN n UInt32 DEFAULT 5", edit: [2]string{"DEFAULT 5", "DEFAULT 2 + 3"}},
		{sql: alter + "ADD COLUMN IF NOT EXISTS extra UInt8, MODIFY COLUMN s UInt32", edit: spelt, fails: true},
		{sql: alter + "DELETE WHERE toUInt8(s) > 0 AND id % 2 = 0 AND id < 1000", edit: wider, fails: true, rowsOnly: true},
		{sql: alter + "MODIFY TTL ts + INTERVAL 20 YEAR", edit: [2]string{"20 YEAR", "240 MONTH"}},
		{sql: alter + "CLEAR COLUMN memo", edit: guarded("CLEAR COLUMN"), rowsOnly: true},
		{sql: alter + "DROP INDEX old", edit: guarded("DROP INDEX")},
		{sql: alter + "MODIFY COLUMN memo String TTL toDateTime('2001-01-01') + toIntervalDay(id + toUInt8(s))", edit: [2]string{"id +", "0 + id +"}, fails: true},
		{sql: alter + "UPDATE c = c * 2 WHERE id < 1000, DELETE WHERE toUInt8(s) > 0 AND id = 99", edit: wider, fails: true, undo: resetC, rowsOnly: true},
		{sql: alter + "RENAME COLUMN memo TO note, RENAME COLUMN n TO m", edit: guarded("RENAME COLUMN")},
		{sql: alter + "RENAME COLUMN memo TO note, MODIFY COLUMN s UInt32", edit: spelt, fails: true},
		{sql: alter + "MODIFY COLUMN price Decimal(18, 3)", edit: [2]string{"Decimal(18, 3)", "Decimal64(3)"}},
		{sql: alter + "MODIFY COLUMN s UInt32, MODIFY TTL ts + INTERVAL 20 YEAR", edit: spelt, fails: true},
		{sql: alter + "DROP COLUMN memo, ADD COLUMN memo UInt8 DEFAULT 3", edit: guarded("DROP COLUMN")},
		{sql: alter + "ADD COLUMN number UInt8 DEFAULT toUInt8(s), MATERIALIZE COLUMN number", edit: [2]string{"ADD COLUMN", "ADD COLUMN IF NOT EXISTS"}},
		{sql: alter + "ADD PROJECTION sums (SELECT p, sum(toUInt8(s)) GROUP BY p), MATERIALIZE PROJECTION sums", edit: [2]string{"ADD PROJECTION", "ADD PROJECTION IF NOT EXISTS"}, fails: true},
		{sql: alter + "MODIFY COLUMN IF EXISTS s UInt32, DROP COLUMN IF EXISTS memo", edit: spelt, fails: true},
		{sql: alter + "MODIFY COLUMN memo LowCardinality(String)", edit: guarded("MODIFY COLUMN")},
		{sql: alter + "MODIFY TTL ts + INTERVAL 20 YEAR, ts + INTERVAL 1 DAY DELETE WHERE toUInt8(s) = 8", edit: [2]string{"20 YEAR", "240 MONTH"}, fails: true},
		{sql: alter + "UPDATE c = c + toUInt8(s) WHERE id < 1000 SETTINGS mutations_sync = 2", edit: wider, fails: true, undo: resetC, rowsOnly: true},
		{
			sql: "INSERT INTO t (id, p, c, ts) SELECT id + 100, p, toUInt8(s), ts FROM t WHERE id < 100 AND id < 1000 " +
				"SETTINGS max_threads = 1, max_block_size = 1, min_insert_block_size_rows = 1, min_insert_block_size_bytes = 1",
			edit: wider, fails: true, undo: "DELETE WHERE id >= 100", rowsOnly: true,
		},
	}
}()

// mishapAllowed has the rules on cost, and those that every such statement draws.
const mishapAllowed = "column-rewrite,ttl-materialize,unbounded-mutation,holds-queue,mass-removal,sharded-copy,delete-mutation"
