package gate

import (
	"fmt"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"ddlgate/estimator"
	"ddlgate/internal/chtest"
)

// manyStatements makes a table of so many wide parts, and returns 100 statements that each have to be sized on it.
func manyStatements(p planner, parts int) string {
	p.exec(`CREATE TABLE t (id UInt64, day UInt16, s String, n UInt32) ENGINE = MergeTree PARTITION BY day ORDER BY id
SETTINGS min_bytes_for_wide_part = 0`)
	const batch = 100
	for from := 0; from < parts; from += batch {
		p.exec(fmt.Sprintf("INSERT INTO t SELECT number, intDiv(number, 100), toString(number), number %% 100 FROM numbers(%d, %d)",
			100*from, 100*min(batch, parts-from)))
	}
	var sql strings.Builder
	for i := range 20 {
		fmt.Fprintf(&sql, `ALTER TABLE t UPDATE s = '' WHERE n = %d; ALTER TABLE t DELETE WHERE id = %[1]d; DELETE FROM t WHERE n = %[1]d;
ALTER TABLE t MATERIALIZE COLUMN s; OPTIMIZE TABLE t PARTITION %[1]d FINAL;`, i)
	}
	return sql.String()
}

// partReads counts the queries that have read the database's parts, and their columns.
func (p planner) partReads() (parts, columns uint64) {
	p.exec("SYSTEM FLUSH LOGS")
	reads := func(table string) uint64 {
		return p.number("SELECT count() FROM system.query_log WHERE type = 'QueryStart' AND has(tables, '" + table + "') AND position(query, currentDatabase() || '\\'') > 0")
	}
	return reads("system.parts"), reads("system.parts_columns")
}

func TestPartsAreReadOnce(t *testing.T) {
	p := modernPlanner(t)
	r := p.plan(manyStatements(p, 4))
	// The columns are read for their sizes, and for their names.
	if parts, columns := p.partReads(); parts != 1 || columns != 2 || len(r.Report.Statements) != 100 {
		t.Errorf("%d statements read the parts %d times, and their columns %d times", len(r.Report.Statements), parts, columns)
	}
}

// Long names reach max_query_size with fewer tables.
func TestPlanOfManyTables(t *testing.T) {
	const tables, existing = 800, 3
	c := chtest.SharedCluster(t)
	p := plannerOn(t, c.Nodes[0], c.NewDatabase(t))
	var sql strings.Builder
	for i := range tables {
		name := fmt.Sprintf("%s.%s_%d", p.database, strings.Repeat("long", 45), i)
		create := "CREATE TABLE " + name + " ON CLUSTER main (id UInt8, n UInt8) ENGINE = " + chtest.ReplicatedEngine(name) + " ORDER BY id;"
		if i < existing {
			p.exec(create + "INSERT INTO " + name + " VALUES (1, 1)")
		} else {
			sql.WriteString(create)
		}
		fmt.Fprintf(&sql, "ALTER TABLE %s ON CLUSTER main DROP COLUMN n;\n", name)
	}
	r := p.plan(sql.String())
	if e := r.Report.Statements[0].Step.Estimate; r.Exit != Approved || e == nil || e.Total.Parts != 1 {
		t.Errorf("%.2000s", r)
	}
}

// BenchmarkPlanManyTables changes each of 3,000 tables.
func BenchmarkPlanManyTables(b *testing.B) {
	const tables = 3000
	p := modernPlanner(b)
	var sql strings.Builder
	for i := range tables {
		name := fmt.Sprint("the_events_of_the_customer_number_", i)
		p.exec("CREATE TABLE " + name + " (id UInt8, n UInt8) ENGINE = MergeTree ORDER BY id")
		fmt.Fprintf(&sql, "ALTER TABLE %s DROP COLUMN n;\n", name)
	}
	for b.Loop() {
		if r := p.plan(sql.String()); r.Exit != Approved || r.last().Total == nil {
			b.Fatalf("%.2000s", r)
		}
	}
}

// byPartition returns a planner on a table of so many compact parts, each a partition.
func byPartition(t testing.TB, partitions int) planner {
	p := modernPlanner(t)
	p.live.ByPartition = true
	p.exec(fmt.Sprintf(`CREATE TABLE t (id UInt64, day UInt16, s String) ENGINE = MergeTree PARTITION BY day ORDER BY id;
INSERT INTO t SELECT number, intDiv(number, 10), toString(number) FROM numbers(%d) SETTINGS max_partitions_per_insert_block = 0`, 10*partitions))
	return p
}

const everyPartition = "ALTER TABLE t UPDATE s = concat(s, s) WHERE id % 2 = 0"

func TestStepsShareTheirProbes(t *testing.T) {
	p := byPartition(t, 8)
	r := p.plan(everyPartition)
	p.exec("SYSTEM FLUSH LOGS")
	probes := p.number("SELECT count() FROM system.query_log WHERE type = 'QueryStart' AND query_kind = 'Select' AND has(tables, currentDatabase() || '.t')")
	if probes != 4 || len(r.Report.Statements) != 8 {
		t.Errorf("%d steps took %d probes, want one count, one try of the values and two samples for them all", len(r.Report.Statements), probes)
	}
	if r := p.plan("CREATE TABLE u AS t; INSERT INTO u SELECT * FROM t"); r.last().Total.Rows != 10 || r.last().Total.TableRows != 70 {
		t.Errorf("the last of eight steps that copy ten rows each: %+v", r.last().Total)
	}
	// The limit lets a probe read one partition, but not all.
	for _, p.live.Probes.Bytes = range []uint64{0, 300} {
		for _, s := range p.plan("ALTER TABLE t DELETE WHERE id % 10 < day").Report.Statements {
			if e := s.Step.Estimate; s.Step.Name != fmt.Sprint("partition:", e.Total.RowsRemoved) || e.Removal != estimator.Exact {
				t.Errorf("%s: %+v: %s", s.SQL(), e.Total, e.Reason)
			}
		}
	}
}

// BenchmarkPlanByPartition reports the least CPU time of this process in any round.
func BenchmarkPlanByPartition(b *testing.B) {
	statements := []struct{ name, sql string }{
		{"update", everyPartition},
		{"delete", "ALTER TABLE t DELETE WHERE id % 2 = 0"},
		{"ttl", "ALTER TABLE t MODIFY TTL toDate(day) + INTERVAL 90 YEAR"},
		{"fill", "ALTER TABLE t ADD COLUMN n UInt64 DEFAULT id; ALTER TABLE t MATERIALIZE COLUMN n"},
		{"copy", "CREATE TABLE u AS t; INSERT INTO u SELECT * FROM t"},
	}
	for _, partitions := range []int{200, 2000} {
		p := byPartition(b, partitions)
		for _, statement := range statements {
			b.Run(fmt.Sprint(statement.name, "/", partitions), func(b *testing.B) {
				least := time.Hour
				for b.Loop() {
					runtime.GC()
					before := cpuTime(b)
					if r := p.plan(statement.sql); len(r.Report.Statements) < partitions || r.render("text") == "" {
						b.Fatalf("%.2000s", r)
					}
					least = min(least, cpuTime(b)-before)
				}
				b.ReportMetric(least.Seconds()*1000, "own-CPU-ms")
			})
		}
	}
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkPlanManyParts reports the peak memory of this process, so run it alone.
func BenchmarkPlanManyParts(b *testing.B) {
	const parts, memoryGoal = 10_000, 200e6
	p := plannerOn(b, chtest.NewModern(b, chtest.Options{}).Nodes[0], "default")
	p.exec("CREATE DATABASE many")
	p = plannerOn(b, p.node, "many")
	sql := manyStatements(p, parts)
	for b.Loop() {
		r := p.plan(sql)
		if e := r.Report.Statements[0].Step.Estimate; e.Total.Parts != parts || e.Precision != estimator.Exact || r.render("json") == "" {
			b.Fatalf("%+v, %s", e.Total, e.Reason)
		}
	}
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	peak := float64(usage.Maxrss) * 1024
	reads, _ := p.partReads()
	b.ReportMetric(peak/1e6, "peak-MB")
	b.ReportMetric(float64(reads)/float64(b.N), "reads-of-parts/op")
	if peak > memoryGoal || reads != uint64(b.N) {
		b.Errorf("%.0f MB at the peak, and %d reads of the parts in %d runs", peak/1e6, reads, b.N)
	}
}
