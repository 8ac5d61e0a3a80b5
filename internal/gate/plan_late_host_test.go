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
	c := chtest.NewCluster(t, chtest.Options{Config: func(*chtest.Node) string {
		return "<default_replica_path>/default/{database}/{table}</default_replica_path>"
	}})
	first, late := c.Nodes[0], c.Nodes[1]
	const (
		columns = " (id UInt64, c UInt64)"
		engine  = " ENGINE = ReplicatedMergeTree('/DB/%s', '{replica}') PARTITION BY id %% 2 ORDER BY id SETTINGS enable_block_number_column = 1, enable_block_offset_column = 1"
	)
	table := func(name, on string) string { return "CREATE TABLE " + name + on + columns + fmt.Sprintf(engine, name) }
	byDefault := strings.NewReplacer("('/DB/t', '{replica}')", "", "('/DB/other', '{replica}')", "").Replace
	kinds := map[string]string{
		"table":               table("t", "<on>"),
		"default path":        byDefault(table("t", "<on>")),
		"Replicated database": byDefault(table("t", "<on>")),
		"view":                "CREATE MATERIALIZED VIEW t<on>" + columns + fmt.Sprintf(engine, "t") + " AS SELECT * FROM feed",
	}
	unsupported := map[string][]string{"view": {"UPDATE", "DELETE"}, "Replicated database": {"TRUNCATE TABLES"}}
	var trials []*lateTrial
	for kind, create := range kinds {
		for _, sql := range []string{
			"TRUNCATE TABLE t<on>", "TRUNCATE TABLES FROM DB LIKE 't'<on>", "ALTER TABLE t<on> DROP PARTITION 1", "ALTER TABLE t<on> DETACH PARTITION 1",
			"ALTER TABLE t<on> DELETE WHERE id = 1", "ALTER TABLE t<on> UPDATE c = 0 WHERE id = 1", "ALTER TABLE t<on> REPLACE PARTITION 1 FROM other",
			"UPDATE t<on> SET c = 0 WHERE id = 1", "DELETE FROM t<on> WHERE id = 1 SETTINGS lightweight_deletes_sync = 0", "OPTIMIZE TABLE t<on> FINAL DEDUPLICATE BY id",
			"DROP TABLE t<on> SYNC; " + create,
		} {
			if slices.ContainsFunc(unsupported[kind], func(start string) bool { return strings.HasPrefix(sql, start) }) {
				continue
			}
			on, newDatabase := " ON CLUSTER main", c.NewDatabase
			if kind == "Replicated database" {
				on, newDatabase = "", c.NewReplicatedDatabase
			}
			p := plannerOn(t, first, newDatabase(t))
			own := strings.NewReplacer("DB", p.database, "<on>", on).Replace
			for _, setup := range []string{"CREATE TABLE feed" + columns + " ENGINE = Null", byDefault(table("other", "")), strings.Replace(create, "<on>", "", 1)} {
				if on == "" {
					first.Exec(t, own(setup), chtest.With("database", p.database))
				} else {
					c.ExecEach(t, own(setup), chtest.With("database", p.database))
				}
			}
			p.exec("INSERT INTO t VALUES (1, 1), (2, 1); INSERT INTO other VALUES (3, 1)")
			p.live.Connection.SkipHosts = []string{late.Addr()}
			trials = append(trials, &lateTrial{planner: p, kind: kind, sql: own(sql)})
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
		k.before = first.Value(t, lateRows, chtest.With("database", k.database))
	}
	late.Start(t)
	first.Exec(t, "DROP TABLE IF EXISTS default.none ON CLUSTER main")
	for _, k := range trials {
		if !strings.Contains(k.sql, "ON CLUSTER") {
			late.Exec(t, "SYSTEM SYNC DATABASE REPLICA "+k.database)
		}
	}
	settle(late)
	settle(first)
	for _, k := range trials {
		k.judge(t, first)
	}
}

const lateRows = "SELECT groupArray((id, c)) FROM (SELECT * FROM t ORDER BY ALL)"

type lateTrial struct {
	planner
	kind, sql, before string
	refused           bool
}

func (k *lateTrial) judge(t *testing.T, first *chtest.Node) {
	changed := func() bool {
		// Whether a dropped table's rows return is a race. But the new table has gone on with the old one's block numbers.
		joined := strings.HasPrefix(k.sql, "DROP") && first.Int(t, "SELECT max(max_block_number) FROM system.parts WHERE partition = '1' AND database = '"+k.database+"'") > 0
		return joined || first.Value(t, lateRows, chtest.With("database", k.database)) != k.before
	}
	switch {
	case !k.refused && changed():
		t.Errorf("%s, %s: the rows have changed, and it was not refused", k.kind, k.sql)
	// A late OPTIMIZE does nothing if it comes before the new parts are fetched.
	case k.refused && (k.kind != "view" || !strings.HasPrefix(k.sql, "OPTIMIZE")):
		chtest.Eventually(t, "the rows to change after the refused "+k.sql, changed)
	}
}
