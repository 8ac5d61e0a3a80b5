package gate

import (
	"fmt"
	"testing"
	"time"

	"ddlgate/internal/chtest"
	"ddlgate/rules"
)

// TestHandOverToAView inserts a row before each statement and after the last. A warning must come exactly where the target lacks one.
func TestHandOverToAView(t *testing.T) {
	at := func(hours time.Duration) string {
		return time.Now().UTC().Add(hours * time.Hour).Format("'2006-01-02 15:04:05'")
	}
	view := func(where string) string {
		return "CREATE MATERIALIZED VIEW mv TO next AS SELECT id, at FROM t" + where
	}
	fill := func(where string) string { return "INSERT INTO next SELECT id, at FROM t" + where }
	for _, steps := range [][]string{
		{view(""), fill("")},
		{fill(""), view("")},
		{view(" WHERE at >= " + at(-5)), fill(" WHERE at < " + at(-5))},
		{view(" WHERE at >= " + at(5)), fill(" WHERE at < " + at(5))},
		{view(""), fill(" WHERE at < " + at(-5))},
		{view(""), fill(" WHERE at < " + at(-5)), fill(" WHERE at >= " + at(-5))},
		{
			view(""), fill(""), "CREATE TABLE old (n UInt8, at DateTime) ENGINE = MergeTree ORDER BY at", "EXCHANGE TABLES next AND old", "INSERT INTO next SELECT * FROM old",
			"ALTER TABLE mv MODIFY QUERY SELECT id AS n, at FROM t",
		},
		{view(""), fill(""), "ALTER TABLE next RENAME COLUMN id TO n", "ALTER TABLE mv MODIFY QUERY SELECT id AS n, at FROM t"},
	} {
		p, script := modernPlanner(t), ""
		p.exec("CREATE TABLE t (id UInt8, at DateTime) ENGINE = MergeTree ORDER BY at; CREATE TABLE next AS t")
		for _, sql := range steps {
			script += sql + ";\n"
		}
		p.exec("INSERT INTO t VALUES (9, now() - 86400)")
		found := p.plan(script).finding("view-gap")
		for i, sql := range append(steps, "SELECT 1") {
			p.exec(fmt.Sprintf("INSERT INTO t VALUES (%d, now()); %s", i+1, sql))
		}
		if lacks := p.number("SELECT count() FROM (SELECT * FROM t EXCEPT SELECT * FROM next)"); lacks > 0 != (found != nil) {
			t.Errorf("the target lacks %d rows, with the finding %+v, after\n%s", lacks, found, script)
		}
	}
}

func TestEveryReplicaRefreshes(t *testing.T) {
	c := chtest.SharedCluster(t)
	p := clusterPlanner(t, c)
	p.exec("CREATE TABLE next ON CLUSTER main (n UInt8) ENGINE = " + chtest.ReplicatedEngine(p.database+".next") + " ORDER BY n")
	const view = "CREATE MATERIALIZED VIEW mv ON CLUSTER main REFRESH EVERY 1 YEAR APPEND TO next AS SELECT toUInt8(1) AS n"
	p.plan(view).finds("repeats-on-replicas", rules.Warning, "every replica refreshes")
	p.exec(view)
	chtest.Eventually(t, "a row of each replica", func() bool { return p.number("SELECT count() FROM next") == 2 })
}

func TestBackfillOfADroppedPartition(t *testing.T) {
	p := modernPlanner(t)
	p.exec(`CREATE TABLE t (day Date, n UInt64) ENGINE = SummingMergeTree PARTITION BY toYYYYMM(day) ORDER BY day; CREATE TABLE next AS t;
CREATE MATERIALIZED VIEW mv TO next AS SELECT * FROM t; INSERT INTO t VALUES ('2026-01-01', 1), ('2026-02-01', 1)`)
	const script = "ALTER TABLE next DROP PARTITION 202601; INSERT INTO next SELECT * FROM t WHERE toYYYYMM(day) = "
	p.plan(script+"202601").finds("duplicate-backfill", rules.Off)
	p.plan(script+"202602").finds("duplicate-backfill", rules.Warning)
}

func TestInsertsWhileAViewIsChanged(t *testing.T) {
	p := modernPlanner(t)
	const query = " SELECT k, count() AS n FROM t GROUP BY k"
	p.exec("CREATE TABLE t (k UInt8) ENGINE = MergeTree ORDER BY tuple(); CREATE TABLE next (k UInt8, n UInt64) ENGINE = SummingMergeTree ORDER BY k;" +
		"CREATE MATERIALIZED VIEW mv TO next AS" + query)
	const refill = "TRUNCATE TABLE next; INSERT INTO next" + query
	p.plan(refill).finds("duplicate-backfill", rules.Off)
	p.exec("INSERT INTO t VALUES (1)")
	p.plan(refill).finds("duplicate-backfill", rules.Warning, "took inserts in the last hour")
	p.plan("CREATE MATERIALIZED VIEW second TO next AS"+query+"; DROP VIEW mv").finds("duplicate-backfill", rules.Warning, "until that view is dropped")
	p.plan("ALTER TABLE t RENAME COLUMN k TO j; ALTER TABLE mv MODIFY QUERY SELECT j AS k, count() AS n FROM t GROUP BY j").finds("view-gap", rules.Warning, "then fails")
	p.exec("ALTER TABLE t RENAME COLUMN k TO j")
	t.Log(p.node.Refusal(t, "INSERT INTO "+p.database+".t VALUES (2)"))
	if stored := p.number("SELECT count() FROM t WHERE j = 2"); stored != 1 {
		t.Errorf("the insert has stored %d rows", stored)
	}
}
