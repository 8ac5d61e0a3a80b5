package rules

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"ddlgate/internal/chtest"
	"ddlgate/parser"
)

// These tests show on a real server what the rules say that it refuses, or loses.

func fires(id string, files ...string) bool {
	return slices.ContainsFunc(lintFiles(Config{}, files...), func(f Finding) bool { return f.Rule == id })
}

func TestServerRefusesWhatTheRulesSay(t *testing.T) {
	const given = `
CREATE TABLE k (name String, e Enum8('a' = 1, 'b' = 2), v UInt32, src UInt8, m UInt8 MATERIALIZED src, dt DateTime, x UInt8,
  kind Enum8('a' = 1, 'b' = 2)) ENGINE = ReplacingMergeTree(v) PARTITION BY toYYYYMM(dt) ORDER BY (name, e, m);
CREATE TABLE p (a UInt8, PROJECTION by_a (SELECT a, count() GROUP BY a)) ENGINE = MergeTree ORDER BY a;
CREATE TABLE k_all AS k ENGINE = Distributed(main, currentDatabase(), k);
CREATE MATERIALIZED VIEW mv ENGINE = Memory AS SELECT x FROM k;`
	// A code of 0 means that the server accepts the statement, and so must the rule.
	for _, c := range []struct {
		rule, sql string
		code      int
	}{
		{"key-column-change", "ALTER TABLE k UPDATE name = '' WHERE 1", 420},
		{"key-column-change", "ALTER TABLE k UPDATE v = 1 WHERE 1", 420},
		{"key-column-change", "ALTER TABLE k UPDATE src = 1 WHERE 1", 420},
		{"key-column-change", "ALTER TABLE k RENAME COLUMN name TO n", 524},
		{"key-column-change", "ALTER TABLE k DROP COLUMN name", 47},
		{"key-column-change", "ALTER TABLE k DROP COLUMN v", 524},
		{"key-column-change", "ALTER TABLE k MODIFY COLUMN e Enum16('a' = 1, 'b' = 2)", 524},
		{"key-column-change", "ALTER TABLE k MODIFY ORDER BY (name)", 36},
		{"key-column-change", "ALTER TABLE k MODIFY ORDER BY (name, e, m, x)", 36},
		{"key-column-change", "ALTER TABLE k ADD COLUMN y UInt8 DEFAULT 1, MODIFY ORDER BY (name, e, m, y)", 36},
		{"key-column-change", "ALTER TABLE k ADD COLUMN y UInt8, MODIFY ORDER BY (name, e, m, y)", 0},
		{"key-column-change", "ALTER TABLE k MODIFY COLUMN name LowCardinality(String), MODIFY COLUMN v UInt64", 0},
		{"key-column-change", "ALTER TABLE k MODIFY COLUMN dt DateTime('UTC'), MODIFY COLUMN e Int8", 0},
		{"lossy-conversion", "ALTER TABLE k MODIFY COLUMN kind Enum8('a' = 2, 'b' = 1)", 70},
		{"breaks-view", "ALTER TABLE k DROP COLUMN x", 524},
		{"projection-delete", "DELETE FROM p WHERE a = 1", 344},
		{"distributed-target", "ALTER TABLE k_all UPDATE x = 1 WHERE 1", 48},
		{"distributed-target", "ALTER TABLE k_all ADD INDEX i x TYPE minmax", 48},
		{"distributed-target", "ALTER TABLE k_all DROP PARTITION 202601", 48},
		{"distributed-target", "ALTER TABLE k_all MODIFY SETTING ttl_only_drop_parts = 1", 48},
		{"distributed-target", "ALTER TABLE k_all MODIFY TTL dt + INTERVAL 1 DAY", 36},
		{"distributed-target", "ALTER TABLE k_all ADD COLUMN y UInt8 TTL dt + INTERVAL 1 DAY", 36},
		{"distributed-target", "DELETE FROM k_all WHERE x = 1", 36},
		{"distributed-target", "OPTIMIZE TABLE k_all", 48},
		{"distributed-target", "ALTER TABLE k_all ADD COLUMN y UInt8, DROP COLUMN x", 0},
	} {
		s := newSandbox(t)
		s.run(given)
		if c.code == 0 {
			s.run(c.sql)
		} else if got := s.node.Refusal(t, c.sql, s.params...); got.Code != c.code {
			t.Errorf("%s: got %s, want code %d", c.sql, got.Message, c.code)
		}
		if got := fires(c.rule, given, c.sql); got != (c.code != 0) {
			t.Errorf("%s: %s fires is %v", c.sql, c.rule, got)
		}
	}
}

func TestLongerTTL(t *testing.T) {
	// The rows are long past the old TTL. Merges are held, as if that time were still to come.
	const given = `CREATE TABLE t (id UInt64, dt DateTime, s String) ENGINE = MergeTree ORDER BY id TTL dt + INTERVAL 1 DAY
SETTINGS merge_with_ttl_timeout = 0, min_bytes_for_wide_part = 0, merge_selecting_sleep_ms = 100;`
	const change = "ALTER TABLE t MODIFY TTL dt + INTERVAL 1 YEAR"
	prepare := func(t *testing.T) sandbox {
		s := newSandbox(t)
		s.run(given + "SYSTEM STOP TTL MERGES t; INSERT INTO t SELECT number, now() - INTERVAL 1 WEEK, 'x' FROM numbers(1000)")
		return s
	}
	expiry := "SELECT min(delete_ttl_info_min) > now() FROM system.parts WHERE database = currentDatabase() AND table = 't' AND active"

	t.Run("without MATERIALIZE the rows are lost", func(t *testing.T) {
		s, unsafe := prepare(t), change+" SETTINGS materialize_ttl_after_modify = 0"
		s.run(unsafe + "; SYSTEM START TTL MERGES t")
		s.await("the old TTL to drop the part", "SELECT count() FROM t", "0")
		if !fires("stale-ttl", given, unsafe) {
			t.Error("stale-ttl is quiet")
		}
	})
	finding := lintFiles(Config{}, given, change)[0]
	fixed := edited(finding.File, parser.Span{End: len(change)}, finding.Fix...)
	for name, sql := range map[string]string{"the advice": finding.Advice[0].SQL, "the fix": fixed} {
		t.Run(name+" keeps them", func(t *testing.T) {
			s := prepare(t)
			s.run(sql)
			s.settle()
			if s.value(expiry) != "1" {
				t.Error("the part keeps its old expiry time")
			}
			s.run("SYSTEM START TTL MERGES t; OPTIMIZE TABLE t FINAL")
			if got := s.value("SELECT count() FROM t"); got != "1000" {
				t.Errorf("%s of 1000 rows are left after:\n%s", got, sql)
			}
		})
	}
}

func TestOverflowingTTLDeletesEveryRow(t *testing.T) {
	for _, c := range []struct {
		kind  string
		years int
		lost  bool
	}{{"DateTime", 95, true}, {"Date", 130, true}, {"Date", 90, false}, {"DateTime64(3)", 130, false}, {"Date32", 130, false}} {
		s, given := newSandbox(t), "CREATE TABLE t (dt "+c.kind+") ENGINE = MergeTree ORDER BY dt;"
		change := fmt.Sprintf("ALTER TABLE t MODIFY TTL dt + INTERVAL %d YEAR;", c.years)
		s.run(given + "INSERT INTO t SELECT now() FROM numbers(10);" + change + "OPTIMIZE TABLE t FINAL")
		if lost, found := s.value("SELECT count() FROM t") == "0", fires("ttl-overflow", given, change); lost != c.lost || found != c.lost {
			t.Errorf("%s + %d years: rows lost is %v and a finding is %v, want %v", c.kind, c.years, lost, found, c.lost)
		}
	}
}

func TestBrokenViewFailsInserts(t *testing.T) {
	for change, code := range map[string]int{breaksView.Bad: 47, "DROP TABLE totals": 60} {
		s := newSandbox(t)
		s.run(breaksView.Given + change)
		got := s.node.Refusal(t, "INSERT INTO events (id) SELECT 1", s.params...)
		if got.Code != code || !fires("breaks-view", breaksView.Given, change) {
			t.Errorf("after %s: got %s, want code %d and a finding", change, got.Message, code)
		}
	}
}

const failing = "SELECT count() > 0 FROM system.mutations WHERE database = currentDatabase() AND latest_fail_reason != ''"

func TestLossyConversions(t *testing.T) {
	s := newSandbox(t)
	const given = "CREATE TABLE t (n UInt32, s String) ENGINE = MergeTree ORDER BY tuple();"
	s.run(given + "INSERT INTO t VALUES (300, 'x'), (1, '1')")
	for _, change := range []string{"ALTER TABLE t MODIFY COLUMN n UInt8", "ALTER TABLE t MODIFY COLUMN s UInt8"} {
		for _, f := range lintFiles(Config{}, given, change) {
			if f.Rule == "lossy-conversion" && s.value(f.Advice[0].SQL) != "1" {
				t.Errorf("%s does not find the one bad value", f.Advice[0].SQL)
			}
		}
	}
	if s.run("ALTER TABLE t MODIFY COLUMN n UInt8"); s.value("SELECT max(n) FROM t") != "44" {
		t.Error("300 did not wrap to 44")
	}
	s.run("ALTER TABLE t MODIFY COLUMN s UInt8 SETTINGS alter_sync = 0")
	s.await("the conversion to fail", failing, "1")
	s.run("DROP TABLE t SYNC")
}

func TestMutationRace(t *testing.T) {
	s := newSandbox(t)
	s.run(eventsTable + someEvents + `CREATE TABLE ids (id UInt64) ENGINE = Memory; SYSTEM STOP MERGES events;
ALTER TABLE events UPDATE status = toString(hits) WHERE id IN (SELECT id FROM ids)`)
	if got := s.node.Refusal(t, "ALTER TABLE events DROP COLUMN hits SETTINGS alter_sync = 0", s.params...); got.Code != 36 {
		t.Errorf("dropping the column: got %s, want code 36", got.Message)
	}
	s.run("DROP TABLE ids SYNC; SYSTEM START MERGES events")
	s.await("the mutation to fail", failing, "1")
	s.run("DROP TABLE events SYNC")
}

func TestSharedKeeperPathIsRefused(t *testing.T) {
	cluster := chtest.SharedCluster(t)
	database := cluster.NewDatabase(t)
	local := strings.NewReplacer("shop", database, " ON CLUSTER main", "")
	cluster.Nodes[0].Exec(t, local.Replace(sharedKeeperPath.Given))
	copied := strings.Replace(local.Replace(sharedKeeperPath.Given), ".events", ".copy", 1)
	if got := cluster.Nodes[0].Refusal(t, copied); got.Code != 253 {
		t.Errorf("got %s, want code 253", got.Message)
	}
}
