package gate

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"ddlgate/internal/chtest"
	"ddlgate/parser"
	"ddlgate/rules"
)

// TestLateHost runs every statement on every kind of table while a replica is down, and inserts rows. Exactly those are refused whose rows change when it returns.
func TestLateHost(t *testing.T) {
	t.Parallel()
	c := chtest.NewCluster(t, chtest.Options{})
	first, late := c.Nodes[0], c.Nodes[1]
	const (
		columns = " (id UInt64, c UInt64)"
		engine  = " ENGINE = ReplicatedMergeTree('/DB/%s', '{replica}') PARTITION BY id %% 2 ORDER BY id SETTINGS enable_block_number_column = 1, enable_block_offset_column = 1"
		rows    = "SELECT groupArray((id, c)) FROM (SELECT * FROM t ORDER BY ALL)"
	)
	table := func(name, on string) string { return "CREATE TABLE " + name + on + columns + fmt.Sprintf(engine, name) }
	kinds := map[string]string{
		"table": table("t", " ON CLUSTER main"),
		"view":  "CREATE MATERIALIZED VIEW t ON CLUSTER main" + columns + fmt.Sprintf(engine, "t") + " AS SELECT * FROM feed",
	}
	type trial struct {
		planner
		sql, before string
		refused     bool
	}
	var trials []*trial
	for kind, create := range kinds {
		for _, sql := range []string{
			"TRUNCATE TABLE t<on>", "TRUNCATE TABLES FROM DB LIKE 't'<on>", "ALTER TABLE t<on> DROP PARTITION 1", "ALTER TABLE t<on> DETACH PARTITION 1",
			"ALTER TABLE t<on> DELETE WHERE id = 1", "ALTER TABLE t<on> UPDATE c = 0 WHERE id = 1", "ALTER TABLE t<on> REPLACE PARTITION 1 FROM other",
			"UPDATE t<on> SET c = 0 WHERE id = 1", "DELETE FROM t<on> WHERE id = 1 SETTINGS lightweight_deletes_sync = 0", "OPTIMIZE TABLE t<on> FINAL DEDUPLICATE BY id",
			"DROP TABLE t<on> SYNC; " + create,
		} {
			if kind == "view" && (strings.HasPrefix(sql, "UPDATE") || strings.HasPrefix(sql, "DELETE")) {
				continue
			}
			p := clusterPlanner(t, c)
			own := strings.NewReplacer("DB", p.database, "<on>", " ON CLUSTER main").Replace
			c.ExecEach(t, own("CREATE TABLE feed"+columns+" ENGINE = Null"), chtest.With("database", p.database))
			c.ExecEach(t, own(table("other", "")), chtest.With("database", p.database))
			c.ExecEach(t, own(strings.Replace(create, " ON CLUSTER main", "", 1)), chtest.With("database", p.database))
			p.exec("INSERT INTO t VALUES (1, 1), (2, 1); INSERT INTO other VALUES (3, 1)")
			p.live.Connection.SkipHosts = []string{late.Addr()}
			trials = append(trials, &trial{planner: p, sql: own(sql)})
		}
	}
	late.Stop(t)
	chtest.Eventually(t, "the replica to be inactive", func() bool { return first.Int(t, "SELECT max(active_replicas) FROM system.replicas") == 1 })
	for _, k := range trials {
		k.refused = slices.ContainsFunc(k.plan(k.sql).Report.Findings, func(f rules.Finding) bool {
			return f.Severity == rules.Error && strings.Contains(f.Message, "is left out")
		})
		for _, st := range parser.ParseSQL(k.sql).Statements {
			first.Exec(t, st.SQL, chtest.With("database", k.database), chtest.With("distributed_ddl_output_mode", "none_only_active"), chtest.With("alter_sync", "0"))
		}
		k.exec("INSERT INTO t VALUES (1, 7), (1, 8)")
	}
	settle := func(n *chtest.Node) {
		chtest.Eventually(t, "the mutations to end", func() bool { return n.Int(t, "SELECT count() FROM system.mutations WHERE NOT is_done") == 0 })
	}
	settle(first)
	for _, k := range trials {
		k.before = first.Value(t, rows, chtest.With("database", k.database))
	}
	late.Start(t)
	first.Exec(t, "DROP TABLE IF EXISTS default.none ON CLUSTER main")
	settle(late)
	settle(first)
	for _, k := range trials {
		// Whether a dropped table's rows return is a race. But the new table has gone on with the old one's block numbers.
		joined := strings.HasPrefix(k.sql, "DROP") && first.Int(t, "SELECT max(max_block_number) FROM system.parts WHERE partition = '1' AND database = '"+k.database+"'") > 0
		if after := first.Value(t, rows, chtest.With("database", k.database)); k.refused != (joined || after != k.before) {
			t.Errorf("%s: refused is %v, and the rows went from %s to %s", k.sql, k.refused, k.before, after)
		}
	}
}
