package runner_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"ddlgate/internal/chtest"
)

// BenchmarkBesideGoose has each tool in turn apply 40 files of one ON CLUSTER statement to a new database, on 2 x 2 nodes.
// Each keeps its record in its own table. It reports the medians, and the queries that reach the first node from apply.
func BenchmarkBesideGoose(b *testing.B) {
	c := chtest.NewCluster(b, chtest.Options{Shards: 2})
	n := c.Nodes[0]
	run := func(program string, args func(dir, db string) []string) time.Duration {
		db, dir := c.NewDatabase(b), b.TempDir()
		for i := range 40 {
			table := fmt.Sprintf("%s.t%d", db, i/2)
			sql := "CREATE TABLE " + table + " ON CLUSTER main (id UInt64) ENGINE = " + chtest.ReplicatedEngine(table) + " ORDER BY id"
			if i%2 == 1 {
				sql = "ALTER TABLE " + table + " ON CLUSTER main ADD COLUMN more UInt8"
			}
			if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("%03d_step.sql", i+1)), []byte("-- +goose NO TRANSACTION\n-- +goose Up\n"+sql+";\n"), 0o644); err != nil {
				b.Fatal(err)
			}
		}
		began := time.Now()
		if out, err := exec.CommandContext(b.Context(), program, args(dir, db)...).CombinedOutput(); err != nil {
			b.Fatalf("%v: %s", err, out)
		}
		took := time.Since(began)
		c.ExecEach(b, "DROP DATABASE "+db+" SYNC")
		return took
	}
	var ours, theirs []time.Duration
	for b.Loop() {
		theirs = append(theirs, run(chtest.Tool(b, "goose"), func(dir, db string) []string {
			return []string{"-dir", dir, "clickhouse", "tcp://" + n.Addr() + "/" + db, "up"}
		}))
		ours = append(ours, run("ddlgate", func(dir, db string) []string { return []string{"apply", dir, "--host", n.Addr(), "--project", db} }))
	}
	median := func(all []time.Duration) float64 { return slices.Sorted(slices.Values(all))[len(all)/2].Seconds() }
	b.ReportMetric(median(ours), "apply-s")
	b.ReportMetric(median(theirs), "goose-s")
	b.ReportMetric(median(ours)/median(theirs), "ratio")
	n.Exec(b, "SYSTEM FLUSH LOGS")
	b.ReportMetric(float64(n.Int(b, "SELECT count() FROM system.query_log WHERE type = 'QueryStart' AND is_initial_query AND client_name LIKE '%ddlgate%'"))/float64(len(ours)), "queries")
}
