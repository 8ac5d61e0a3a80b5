package gate

import (
	"strings"
	"testing"

	"ddlgate/rules"
)

// Each row fits the type, and their total does not.
func TestValueThatWrapsOnlyInAMerge(t *testing.T) {
	for _, test := range []struct{ table, narrow string }{
		{"n UInt32) ENGINE = SummingMergeTree", "UInt8"},
		{"n SimpleAggregateFunction(sumWithOverflow, UInt32)) ENGINE = AggregatingMergeTree", "SimpleAggregateFunction(sumWithOverflow, UInt8)"},
	} {
		p := modernPlanner(t)
		p.exec("CREATE TABLE t (id UInt8, " + test.table + " ORDER BY id; SYSTEM STOP MERGES t; INSERT INTO t VALUES (1, 200), (2, 1); INSERT INTO t VALUES (2, 1)")
		narrow, scale := "ALTER TABLE t MODIFY COLUMN n "+test.narrow, "ALTER TABLE t UPDATE n = n * 20000000 WHERE id = 1"
		p.plan(narrow).finds("failing-conversion", rules.Off)
		p.plan(scale).finds("lossy-conversion", rules.Off)
		p.exec("INSERT INTO t VALUES (1, 200)")
		p.plan(scale).finds("lossy-conversion", rules.Warning, "wraps around")
		planned := p.plan(narrow).finds("failing-conversion", rules.Error, "1 row")
		if t.Failed() {
			return
		}
		if look := strings.TrimSuffix(planned.finding("failing-conversion").Advice[0].SQL, ";"); p.number("SELECT n FROM ("+look+")") != 400 {
			t.Errorf("%s does not show the total", look)
		}
	}
}

func TestDroppedPartitionThatRevivesAVersion(t *testing.T) {
	p := modernPlanner(t)
	p.exec("CREATE TABLE t (id UInt8, day Date) ENGINE = ReplacingMergeTree(day) PARTITION BY toYear(day) ORDER BY id; INSERT INTO t VALUES (1, '2020-01-01'), (1, '2021-01-01')")
	p.plan("ALTER TABLE t DROP PARTITION 2020; ALTER TABLE t DROP PARTITION 2021").finds("revives-rows", rules.Off)
	p.plan("ALTER TABLE t DROP PARTITION 2021, DROP PARTITION 2020").finds("revives-rows", rules.Off)
	for _, verb := range []string{"DETACH", "DROP"} {
		p.plan("ALTER TABLE t "+verb+" PARTITION 2021").finds("revives-rows", rules.Warning, "several partitions")
	}
	if p.exec("ALTER TABLE t DROP PARTITION 2021"); p.number("SELECT toYear(day) FROM t FINAL") != 2020 {
		t.Error("the older version does not count")
	}
}
