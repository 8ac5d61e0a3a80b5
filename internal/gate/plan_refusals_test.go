package gate

import (
	"strings"
	"testing"

	"ddlgate/internal/chtest"
	"ddlgate/parser"
	"ddlgate/rules"
)

// TestPlanAsksTheServer has the refusals that only a server's lists, parser or rows can tell. Each is then run.
func TestPlanAsksTheServer(t *testing.T) {
	t.Parallel()
	p := modernPlanner(t)
	p.exec(`CREATE TABLE t (id UInt64, d Date) ENGINE = MergeTree PARTITION BY toYYYYMM(d) ORDER BY id; CREATE TABLE twin AS t;
		CREATE TABLE daily (id UInt64, d Date) ENGINE = MergeTree PARTITION BY d ORDER BY id;
		INSERT INTO t SELECT number, toDate('2026-01-01') + number FROM numbers(150);
		CREATE TABLE names (id UInt64) ENGINE = Memory;
		CREATE TABLE pairs (s String, n UInt8) ENGINE = MergeTree PARTITION BY (s, n) ORDER BY n; CREATE TABLE pairs_next AS pairs;
		INSERT INTO pairs VALUES ('b', 1); INSERT INTO pairs_next VALUES ('a', 1);
		CREATE DICTIONARY dict (id UInt64, s String) PRIMARY KEY id SOURCE(NULL()) LAYOUT(FLAT()) LIFETIME(0);
		CREATE TABLE user (id UInt64, s String DEFAULT dictGet(` + p.database + `.dict, 's', id)) ENGINE = Memory`)
	for _, c := range []struct{ sql, says string }{
		{"ALTER TABLE t ADD COLUMN b Strng", "code 50: it has no type Strng; did you mean String?"},
		{"CREATE TABLE a (id UInt8) ENGINE = MergeTre ORDER BY id", "code 56: it has no table engine MergeTre; did you mean MergeTree?"},
		{"ALTER TABLE t MODIFY SETTING ttl_only_drop_part = 1", "code 115: it has no table setting ttl_only_drop_part; did you mean ttl_only_drop_parts?"},
		{"ALTER TABLE t MODIFY SETTING storage_policy = 'tiered'", "code 478"},
		{"ALTER TABLE t MODIFY TTL d + INTERVAL 90 YEAR TO VOLUME 'cold'", "code 450"},
		{"ALTER TABLE t ADD COLUMN b DateTime('Europe/Berln')", "did you mean Europe/Berlin?"},
		{"ALTER TABLE t ADD COLUMN b UInt8 DEFAULT no_such_function(id)", "code 46"},
		{"ALTER TABLE t ADD COLUMN b UInt8 CODEC(LZ4) DEFAULT 1", "code 62: Syntax error"},
		{"CREATE VIEW v AS SELECT id FROM nosuch", "code 60"},
		{"ALTER TABLE t ATTACH PARTITION 202601 FROM nosuch", "code 60"},
		{"ALTER TABLE t REPLACE PARTITION 202601 FROM twin", "code 36"},
		{"ALTER TABLE twin REPLACE PARTITION 202501 FROM t", "code 36"},
		{"ALTER TABLE pairs REPLACE PARTITION ('b', 1) FROM pairs_next", "code 36"},
		{"INSERT INTO daily SELECT * FROM t", "code 252: one block of its rows falls into 150 partitions"},
		{"INSERT INTO daily (d) SELECT toDate(number) FROM numbers(200)", "code 252"},
		{"DROP DICTIONARY dict", "code 630"},

		{"ALTER TABLE twin REPLACE PARTITION 202601 FROM t", ""},
		{"ALTER TABLE pairs REPLACE PARTITION ('a', 1) FROM pairs_next", ""},
		{"INSERT INTO daily SELECT * FROM t WHERE id < 20", ""},
		{"INSERT INTO daily SELECT * FROM t SETTINGS max_partitions_per_insert_block = 0", ""},
		{"CREATE FUNCTION " + p.database + "_f AS x -> x; ALTER TABLE names ADD COLUMN b UInt8 DEFAULT " + p.database + "_f(id)", ""},
		{"DROP TABLE user; DROP DICTIONARY dict", ""},
	} {
		if c.says == "" {
			p.plan(c.sql).finds("server-refuses", rules.Off)
			p.exec(c.sql)
			continue
		}
		r := p.plan(c.sql).finds("server-refuses", rules.Error, c.says)
		refusal := p.node.Refusal(t, parser.ParseSQL(c.sql).Statements[0].SQL, chtest.With("database", p.database))
		if code, _, _ := strings.Cut(strings.TrimPrefix(refusal.Message, "Code: "), "."); !strings.Contains(r.String(), "code "+code) {
			t.Errorf("the server says %s:\n%s", refusal.Message, r)
		}
	}
}

func TestPlanRefusesWhatFailsOnSomeHosts(t *testing.T) {
	t.Parallel()
	c := chtest.SharedCluster(t)
	p := plannerOn(t, c.Nodes[0], c.NewDatabase(t))
	p.exec("CREATE TABLE t ON CLUSTER main (id UInt64) ENGINE = MergeTree ORDER BY id")
	odd := c.Nodes[3]
	odd.Exec(t, "ALTER TABLE "+p.database+".t ADD COLUMN x UInt8")
	odd.Exec(t, "CREATE TABLE "+p.database+".stray (id UInt64) ENGINE = Memory")
	const some = "that is on 1 of 4 hosts"
	p.plan("ALTER TABLE t ON CLUSTER main ADD COLUMN x String").finds("server-refuses", rules.Error, "code 15", some, odd.Addr())
	p.plan("CREATE TABLE stray ON CLUSTER main (id UInt64) ENGINE = Memory").finds("server-refuses", rules.Error, "code 57", some)
	p.plan("CREATE VIEW v ON CLUSTER main AS SELECT id FROM stray").finds("server-refuses", rules.Error, "code 60", "3 of 4 hosts")
	p.plan("ALTER TABLE t ADD COLUMN x String").finds("server-refuses", rules.Off)
	p.plan("ALTER TABLE t ON CLUSTER main ADD COLUMN y Strng").finds("server-refuses", rules.Error, "code 50")

	p.options.Rehearse = dsnOf(odd)
	if _, err := p.try("ALTER TABLE t ADD COLUMN z UInt8"); err == nil || !strings.Contains(err.Error(), "belongs to the target cluster") {
		t.Errorf("a host of the cluster as the scratch server: %v", err)
	}
}

func TestUndefinedMacroIsRefused(t *testing.T) {
	p := clusterPlanner(t, chtest.SharedCluster(t))
	const create = "CREATE TABLE t ON CLUSTER main (id UInt8) ENGINE = ReplicatedMergeTree('/{installation}/{shard}/{database}/{table}', '{replica}') ORDER BY id"
	p.plan(create).exits(Refused).finds("server-refuses", rules.Error, "no macro installation", "code 139")
	p.plan(strings.Replace(create, "installation", "uuid", 1)).finds("server-refuses", rules.Off)
	if got := p.node.Refusal(t, create, chtest.With("database", p.database)); got.Code != 139 {
		t.Errorf("got %s, want code 139", got.Message)
	}
}

func TestTruncateOfAllTables(t *testing.T) {
	p := clusterPlanner(t, chtest.SharedCluster(t))
	p.exec("CREATE TABLE t (id UInt8) ENGINE = ReplicatedMergeTree('/" + p.database + "/t', 'one') ORDER BY id; INSERT INTO t VALUES (1)")
	all := "TRUNCATE ALL TABLES FROM " + p.database
	advice := p.plan(all).finds("server-refuses", rules.Error, "read-only").advice("server-refuses")
	p.plan(advice).finds("server-refuses", rules.Off)
	if p.exec(advice + "INSERT INTO t VALUES (2)"); p.number("SELECT sum(id) FROM t") != 2 {
		t.Error("the advice has not emptied the table")
	}
	if got := p.node.Refusal(t, all); got.Code != 242 || p.number("SELECT is_readonly FROM system.replicas WHERE database = currentDatabase()") != 1 {
		t.Errorf("the table is not read-only; the server says %s", got.Message)
	}
	p.exec("DROP TABLE t SYNC")
}
