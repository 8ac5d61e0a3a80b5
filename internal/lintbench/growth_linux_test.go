package main

import (
	"fmt"
	"io"
	"math"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"

	"ddlgate/internal/config"
	"ddlgate/internal/gate"
	"ddlgate/reports"
)

const (
	oneTable    = "CREATE TABLE t (id UInt64, dt Date, c0 UInt8) ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY id;\n"
	oneView     = oneTable + "CREATE MATERIALIZED VIEW v ENGINE = Memory AS SELECT id FROM t;\n"
	newColumn   = "ALTER TABLE t ADD COLUMN c%[2]d UInt8;\n"
	everyChange = "ALTER TABLE t MODIFY COLUMN c0 UInt16; ALTER TABLE t RENAME COLUMN c0 TO d; ALTER TABLE t DROP COLUMN d; ALTER TABLE t ADD COLUMN c0 UInt8 COMMENT '%[1]d';\n"
	newTable    = "CREATE TABLE t%[1]d (id UInt64, c UInt8) ENGINE = MergeTree ORDER BY id;\n"
)

// shape is an input that piles up on one table, one file or one line. The earlier file is first, and then
// each of before for every number. The judged file repeats each, which takes its number and the next.
type shape struct{ name, first, before, each string }

var shapes = []shape{
	{"drop-database", "", "", "CREATE DATABASE d%[1]d; CREATE TABLE d%[1]d.t%[1]d (id UInt8) ENGINE = Log; DROP DATABASE d%[1]d;\n"},
	{"drop-old-database", "", "CREATE TABLE d%[1]d.t%[1]d (id UInt8) ENGINE = Log;\n", "DROP DATABASE d%[1]d;\n"},
	{"drop-one-database", "", "", "CREATE DATABASE d; CREATE TABLE d.t%[1]d (id UInt8) ENGINE = Log; DROP DATABASE d;\n"},
	{"same-name", "", "CREATE TABLE d%[1]d.t (id UInt8) ENGINE = Log;\n", "DROP TABLE d%[1]d.t;\n"},
	{"set", oneTable, "", "SET s%[1]d = 1;\n"},
	{"set-and-use", oneTable, "", "SET s%[1]d = 1; ALTER TABLE t UPDATE c0 = 1 WHERE id = 1 SETTINGS mutations_sync = 1;\n"},
	{"add-column", oneTable, "", "ALTER TABLE t ADD COLUMN c%[2]d UInt8;\n"},
	{"add-index", oneTable, "", "ALTER TABLE t ADD INDEX i%[1]d c0 TYPE minmax;\n"},
	{"add-guarded", oneTable, "", "ALTER TABLE t ADD COLUMN IF NOT EXISTS c%[2]d UInt8, ADD INDEX IF NOT EXISTS i%[1]d c%[2]d TYPE minmax;\n"},
	{"modify-column", oneTable, "", "ALTER TABLE t MODIFY COLUMN c0 FixedString(%[2]d);\n"},
	{"add-and-drop", oneTable, "", "ALTER TABLE t ADD COLUMN c%[2]d UInt8; ALTER TABLE t DROP COLUMN c%[1]d;\n"},
	{"modify-ttl", oneTable, "", "ALTER TABLE t MODIFY TTL dt + INTERVAL %[2]d DAY;\n"},
	{"lazy-ttl", oneTable, "", "ALTER TABLE t MODIFY TTL dt + INTERVAL %[2]d DAY SETTINGS materialize_ttl_after_modify = 0;\n"},
	{"materialize-ttl", oneTable, "", "ALTER TABLE t MODIFY COMMENT '%[1]d'; ALTER TABLE t MATERIALIZE TTL;\n"},
	{"rename-under-view", oneView, "", "ALTER TABLE t RENAME COLUMN c%[1]d TO c%[2]d;\n"},
	{"rename-read-column", oneTable + "CREATE MATERIALIZED VIEW v ENGINE = Memory AS SELECT * FROM t;\n", "", "ALTER TABLE t RENAME COLUMN c%[1]d TO c%[2]d;\n"},
	{"rename-under-long-view", oneTable + "CREATE MATERIALIZED VIEW v ENGINE = Memory AS FROM t SELECT ", "1 AS a%[1]d, ", "ALTER TABLE t RENAME COLUMN c%[1]d TO c%[2]d;\n"},
	{"one-line", "", newTable, "ALTER TABLE t%[1]d DELETE WHERE c = 1; "},
	{"ttl-on-one-line", oneTable, "", "ALTER TABLE t MODIFY TTL dt + INTERVAL %[2]d DAY; "},
	{"mutations", oneTable, "", "ALTER TABLE t UPDATE c0 = 1 WHERE id = %[1]d;\n"},
	{"mutations-and-inserts", "", newTable, "ALTER TABLE t%[1]d UPDATE c = 1 WHERE id = 1; INSERT INTO t%[1]d VALUES (1, 1);\n"},
	{"ignores", oneTable, "", "-- ddlgate:ignore data-loss it is meant\nALTER TABLE t MODIFY TTL dt + INTERVAL %[2]d DAY;\n"},
	{"goose-marks", oneTable, "", "-- +goose StatementBegin\nALTER TABLE t MODIFY TTL dt + INTERVAL %[2]d DAY;\n-- +goose StatementEnd\n"},
	{"recreate", oneView, "", "DROP TABLE t; CREATE TABLE t (id UInt64, c%[1]d UInt8) ENGINE = MergeTree ORDER BY id;\n"},
	{"renames", oneTable + "RENAME TABLE t TO t0;", "", "RENAME TABLE t%[1]d TO t%[2]d;\n"},
	{"drop-partition", oneTable, "", "ALTER TABLE t DROP PARTITION %[1]d;\n"},
	{"tables-and-views", "", newTable + "CREATE MATERIALIZED VIEW v%[1]d ENGINE = Memory AS SELECT c FROM t%[1]d;\n", "ALTER TABLE t%[1]d RENAME COLUMN c TO d;\n"},
	{"inserts", oneView, "", "INSERT INTO t (id) SELECT %[1]d FROM t;\n"},
	{"plain-views", oneTable, "", "CREATE VIEW v%[1]d AS SELECT id FROM t;\n"},
	{"drop-column", "", "", "ALTER TABLE t DROP COLUMN c%[1]d;\n"},
	{"add-then-drop", "", "", "ALTER TABLE t ADD COLUMN c%[1]d UInt8; ALTER TABLE t DROP COLUMN d%[1]d; ALTER TABLE t DROP COLUMN c%[1]d;\n"},
	{"wide-table", oneTable + repeated(newColumn, 300), "", everyChange},
	{"temporary-tables", "", "", "CREATE TEMPORARY TABLE t%[1]d (id UInt8);\n"},
	{"add-default", oneTable, "", "ALTER TABLE t ADD COLUMN c%[2]d DateTime DEFAULT now();\n"},
	{"copies-into-one", oneTable, newTable, "INSERT INTO t (id) SELECT id FROM t%[1]d;\n"},
	{"views-on-one", oneTable, "", "CREATE MATERIALIZED VIEW v%[1]d ENGINE = Memory AS SELECT id FROM t;\n"},
	{"views-into-one", oneTable, newTable, "CREATE MATERIALIZED VIEW v%[1]d TO t AS SELECT id FROM t%[1]d;\n"},
	{"views-out-of-one", oneTable, newTable, "CREATE MATERIALIZED VIEW v%[1]d TO t%[1]d AS SELECT id FROM t;\n"},
	{"mutate-and-drop", "", newTable, "ALTER TABLE t%[1]d UPDATE c = 1 WHERE id = 1; DROP TABLE t%[1]d;\n"},
	{"replicated-tables", "", "", "CREATE TABLE t%[1]d (id UInt8) ENGINE = ReplicatedMergeTree ORDER BY id;\n"},
	{"copy-and-swap", oneTable, "", "CREATE TABLE n%[1]d AS t; INSERT INTO n%[1]d SELECT * FROM t; RENAME TABLE t TO o%[1]d, n%[1]d TO t; DROP TABLE o%[1]d;\n"},
	{"swaps-then-drops", oneTable, "CREATE TABLE n%[1]d AS t; INSERT INTO n%[1]d SELECT * FROM t; EXCHANGE TABLES t AND n%[1]d;\n", "DROP TABLE n%[1]d;\n"},
	{"scratch-copies", oneTable, "", "CREATE TABLE n%[1]d AS t; INSERT INTO n%[1]d SELECT * FROM t; DROP TABLE n%[1]d;\n"},
	{"exchanges", oneTable, newTable, "EXCHANGE TABLES t AND t%[1]d;\n"},
	{"add-constraint", oneTable, "", "ALTER TABLE t ADD CONSTRAINT k%[1]d CHECK c0 < %[1]d;\n"},
	{"widening-modify", oneTable, newColumn, "ALTER TABLE t MODIFY COLUMN c%[2]d UInt16;\n"},
	{"widening-rename", oneTable, newColumn, "ALTER TABLE t RENAME COLUMN c%[2]d TO d%[2]d;\n"},
	{"widening-drop", oneTable, newColumn, "ALTER TABLE t DROP COLUMN c%[2]d;\n"},
	{"widening-comment", oneTable, newColumn, "ALTER TABLE t COMMENT COLUMN c%[2]d 'a';\n"},
	{"widening-update", oneTable, newColumn, "ALTER TABLE t UPDATE c%[2]d = 1 WHERE id = 1;\n"},
	{"widening-add-after", oneTable, "", "ALTER TABLE t ADD COLUMN c%[2]d UInt8 AFTER c%[1]d;\n"},
	{"add-in-the-middle", oneTable + "ALTER TABLE t ADD COLUMN z UInt8;", "", "ALTER TABLE t ADD COLUMN c%[2]d UInt8 AFTER c%[1]d;\n"},
	{"add-after-one", oneTable, "", "ALTER TABLE t ADD COLUMN c%[2]d UInt8 AFTER id;\n"},
	{"widening-move", oneTable, newColumn, "ALTER TABLE t MODIFY COLUMN c%[2]d UInt8 FIRST;\n"},
	{"widening-rename-read", oneTable, newColumn + "ALTER TABLE t ADD COLUMN e%[2]d UInt8 DEFAULT c%[2]d;\n", "ALTER TABLE t RENAME COLUMN c%[2]d TO d%[2]d;\n"},
	{"widening-under-view", oneView, newColumn, "ALTER TABLE t DROP COLUMN c%[2]d;\n"},
	{"widening-column-ttl", oneTable, "ALTER TABLE t ADD COLUMN c%[2]d UInt8 TTL dt + INTERVAL 1 DAY;\n", "ALTER TABLE t MODIFY COLUMN c%[2]d REMOVE TTL;\n"},
	{"widening-ttl", oneTable, "", newColumn + "ALTER TABLE t MODIFY TTL dt + INTERVAL %[2]d DAY;\n"},
	{"widening-delete", oneTable, "", newColumn + "ALTER TABLE t DELETE WHERE c%[2]d = 1;\n"},
	{"widening-insert", oneTable, "", newColumn + "INSERT INTO t (id) VALUES (%[1]d);\n"},
	{"widening-views", oneTable, "", newColumn + "CREATE VIEW v%[1]d AS SELECT c%[2]d FROM t;\n"},
	{"drop-index", oneTable, "ALTER TABLE t ADD INDEX i%[1]d c0 TYPE minmax;\n", "ALTER TABLE t DROP INDEX i%[1]d;\n"},
	{"drop-constraint", oneTable, "ALTER TABLE t ADD CONSTRAINT k%[1]d CHECK c0 < %[1]d;\n", "ALTER TABLE t DROP CONSTRAINT k%[1]d;\n"},
	{"add-projection", oneTable, "", "ALTER TABLE t ADD PROJECTION p%[1]d (SELECT id ORDER BY c0);\n"},
	{"drop-projection", oneTable, "ALTER TABLE t ADD PROJECTION p%[1]d (SELECT id ORDER BY c0);\n", "ALTER TABLE t DROP PROJECTION p%[1]d;\n"},
	{"table-settings", oneTable, "", "ALTER TABLE t MODIFY SETTING s%[1]d = 1;\n"},
	{"widening-copy", oneTable, "", newColumn + "INSERT INTO t (id) SELECT %[1]d FROM t;\n"},
	{"enum-members", oneTable + "ALTER TABLE t ADD COLUMN e Enum16('a' = 1);", "", "ALTER TABLE t MODIFY COLUMN e ADD ENUM VALUES ('m%[1]d');\n"},
	{"widening-misspelt", oneTable, newColumn, "ALTER TABLE t DROP COLUMN d%[1]d;\n"},
	{"refill-joined-table", oneTable, "CREATE MATERIALIZED VIEW v%[1]d ENGINE = Memory AS SELECT id FROM s%[1]d JOIN t USING id;\n", "TRUNCATE TABLE t;\nINSERT INTO t (id) VALUES (%[1]d);\n"},
}

// In these, each statement stands for all the columns of a table that grows with the input.
var quadraticShapes = []shape{
	{"widening-copy-all", oneTable, "", newColumn + "INSERT INTO t SELECT * FROM t;\n"},
}

func repeated(format string, n int) string {
	var text strings.Builder
	for i := 0; i < n && format != ""; i++ {
		fmt.Fprintf(&text, format, i, i+1)
	}
	return text.String()
}

// spent gives the CPU time of this process, which other work on the machine hardly changes, and the bytes that it has allocated.
func spent(b *testing.B) (cpu time.Duration, bytes uint64) {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), memory.TotalAlloc
}

// cost lints the two files so many times, and returns what one time took.
func cost(b *testing.B, earlier, judged string, times int) (seconds, bytes float64) {
	runtime.GC()
	cpuBefore, bytesBefore := spent(b)
	for range times {
		result, err := gate.Lint(b.Context(), &gate.Options{
			Configs: &config.Finder{Fixed: &config.File{}}, Texts: []gate.Text{{Name: "1.sql", SQL: []byte(earlier)}, {Name: "2.sql", SQL: []byte(judged)}},
		})
		if err == nil {
			err = result.Report.Write(io.Discard, reports.Options{Format: reports.Text})
		}
		if err != nil {
			b.Fatal(err)
		}
		for _, f := range result.Report.Findings {
			if f.Rule == "unparsed" {
				b.Fatal(f.Message)
			}
		}
	}
	cpuAfter, bytesAfter := spent(b)
	return (cpuAfter - cpuBefore).Seconds() / float64(times), float64(bytesAfter-bytesBefore) / float64(times)
}

// BenchmarkGrowth reports how many times the CPU time and the memory ten times the input takes, by the best round of each.
func BenchmarkGrowth(b *testing.B) { measureGrowth(b, shapes, 1000) }

func BenchmarkQuadratic(b *testing.B) { measureGrowth(b, quadraticShapes, 200) }

func measureGrowth(b *testing.B, shapes []shape, small int) {
	// As in the program, which does not collect while the heap is small.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(2 << 30))
	for _, shape := range shapes {
		b.Run(shape.name, func(b *testing.B) {
			cpu, bytes := [2]float64{math.Inf(1), math.Inf(1)}, [2]float64{}
			for b.Loop() {
				// The small input runs ten times over, so that other work on the machine disturbs both measures alike.
				for i, n := range []int{small, 10 * small} {
					var seconds float64
					seconds, bytes[i] = cost(b, shape.first+repeated(shape.before, n), repeated(shape.each, n), 10*small/n)
					cpu[i] = min(cpu[i], seconds)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(1000*cpu[1], "CPU-ms")
			b.ReportMetric(cpu[1]/cpu[0], "x-time")
			b.ReportMetric(bytes[1]/bytes[0], "x-memory")
		})
	}
}
