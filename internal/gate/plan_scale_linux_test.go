package gate

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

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
	if parts, columns := p.partReads(); parts != 1 || columns != 1 || len(r.Report.Statements) != 100 {
		t.Errorf("%d statements read the parts %d times, and their columns %d times", len(r.Report.Statements), parts, columns)
	}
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
