package estimator

import (
	"fmt"
	"strings"
	"testing"

	"ddlgate/internal/chtest"
	"ddlgate/parser"
	"ddlgate/schema"
)

func TestCreateAsTakesWhatTheServerGivesIt(t *testing.T) {
	node := chtest.SharedModern(t)
	database := node.NewDatabase(t)
	replayed, session := schema.New(), schema.Session{}
	run := func(sql string) bool {
		replayed.Apply(parser.ParseSQL(sql).Statements[0], &session)
		_, err := node.Query(t.Context(), sql, chtest.With("fsync_metadata", "0"))
		return err == nil
	}
	describe := func(table *schema.Table) string {
		text := func(e *parser.Expr) string { return fmt.Sprint(e.Members()) }
		ttl := ""
		for _, rule := range table.TTL {
			ttl += rule.Expr.String()
		}
		return strings.Join([]string{table.Engine.Name, text(table.PartitionBy), text(table.OrderBy), text(table.PrimaryKey), text(table.SampleBy), ttl, table.Setting("ttl_only_drop_parts")}, "; ")
	}
	clauses := []string{" ENGINE = SummingMergeTree", " PARTITION BY d", " PRIMARY KEY a", " ORDER BY (a, c)", " TTL d + INTERVAL 2 YEAR"}
	compared := 0
	for i, keys := range []string{
		"ORDER BY (a, b)", "PRIMARY KEY (a)", "PARTITION BY toYYYYMM(d) PRIMARY KEY a ORDER BY (a, b) SAMPLE BY a TTL d + INTERVAL 1 YEAR SETTINGS ttl_only_drop_parts = 1",
	} {
		source := fmt.Sprintf("%s.s%d", database, i)
		run("CREATE TABLE " + source + " (a UInt8, b UInt8, c UInt8, d Date) ENGINE = ReplacingMergeTree " + keys)
		for chosen := range 1 << len(clauses) {
			name := parser.Name{Database: database, Table: fmt.Sprintf("c%d_%d", i, chosen)}
			sql := "CREATE TABLE " + name.SQL() + " AS " + source
			for bit, clause := range clauses {
				if chosen>>bit&1 == 1 {
					sql += clause
				}
			}
			if !run(sql) {
				continue
			}
			live := schema.New()
			if err := live.Load(name, node.Value(t, "SHOW CREATE TABLE "+name.SQL()), nil); err != nil {
				t.Fatal(err)
			}
			if got, want := describe(replayed.Now().Table(name)), describe(live.Now().Table(name)); got != want {
				t.Errorf("%s, of %s:\n got %s\nwant %s", sql, keys, got, want)
			}
			compared++
		}
	}
	if compared < 90 {
		t.Errorf("the server took only %d", compared)
	}
}
