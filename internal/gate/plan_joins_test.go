package gate

import (
	"testing"

	"ddlgate/rules"
)

// The view is found on the server, whatever stands between it and the table.
func TestRebuildOfATableThatAViewLooksInto(t *testing.T) {
	for _, way := range []struct{ between, value string }{
		{"SELECT 1", "(SELECT max(rate) FROM rates)"},
		{"CREATE VIEW middle AS SELECT rate FROM rates", "id IN middle"},
		{"CREATE TABLE middle AS rates ENGINE = Distributed(main, currentDatabase(), rates)", "id IN (SELECT id FROM middle)"},
		{"CREATE DICTIONARY middle (id UInt64, rate UInt64) PRIMARY KEY id SOURCE(CLICKHOUSE(TABLE 'rates')) LAYOUT(FLAT()) LIFETIME(1)", "dictGet('middle', 'rate', id)"},
	} {
		p := modernPlanner(t)
		p.exec("CREATE TABLE rates ENGINE = MergeTree ORDER BY id AS SELECT number AS id, number AS rate FROM numbers(3); CREATE TABLE sales ENGINE = MergeTree ORDER BY id AS SELECT toUInt64(1) AS id")
		p.exec(way.between)
		const rebuild = "ALTER TABLE rates MODIFY ORDER BY (rate, id)"
		p.plan(rebuild).finds("key-column-change", rules.Error, "swap the tables, and then copy")
		p.exec("CREATE MATERIALIZED VIEW mv ENGINE = Memory AS SELECT id, " + way.value + " AS found FROM sales")
		p.plan(rebuild).finds("key-column-change", rules.Error, "pause the inserts, copy the rows")
		p.plan("CREATE TABLE next AS rates; EXCHANGE TABLES rates AND next; INSERT INTO rates SELECT * FROM next").finds("view-gap", rules.Warning, "mv looks rows up")
	}
}

func TestViewThatLosesASign(t *testing.T) {
	p := modernPlanner(t)
	p.exec("CREATE TABLE moves ENGINE = MergeTree ORDER BY id AS SELECT 1 AS id, toInt64(-5) AS n; CREATE TABLE totals (id UInt8, n UInt64) ENGINE = SummingMergeTree ORDER BY id")
	p.plan("CREATE MATERIALIZED VIEW mv TO totals AS SELECT id, sum(n) AS n FROM moves GROUP BY id").finds("lossy-copy", rules.Warning, "a negative value wraps around")
}
