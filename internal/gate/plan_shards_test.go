package gate

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"ddlgate/internal/chtest"
	"ddlgate/rules"
)

// advice returns the SQL that a rule offers first.
func (r planned) advice(rule string) string {
	r.t.Helper()
	f := r.finding(rule)
	if f == nil || f.Advice[0].SQL == "" {
		r.t.Fatalf("%s offers no SQL:\n%s", rule, r)
	}
	return f.Advice[0].SQL
}

// copiesOnShards applies printed advice once, on a cluster of two shards, and counts the rows on every host.
func copiesOnShards(t *testing.T, c *chtest.Cluster) {
	p := clusterPlanner(t, c)
	p.fillShards(c, "t")
	p.fillShards(c, "months")
	create := func(name, columns string) string {
		return "CREATE TABLE " + name + " ON CLUSTER main " + columns + " ENGINE = " + chtest.ReplicatedEngine(p.database+"."+name) + " ORDER BY c1"
	}
	follow := func(sql string) {
		t.Helper()
		p.withFolder("1.sql", sql).withJournal().applyExits(Approved).finds("sharded-copy", rules.Off)
	}
	// Shard n must have n times so many rows.
	has := func(table, where string, rows int) {
		t.Helper()
		c.ExecEach(t, "SYSTEM SYNC REPLICA "+p.database+"."+table)
		for _, n := range c.Nodes {
			if got := plannerOn(t, n, p.database).number("SELECT count() FROM " + table + " WHERE " + where); got != uint64(rows*n.Shard) {
				t.Errorf("%s has %d rows in %s where %s, want %d", n.Name, got, table, where, rows*n.Shard)
			}
		}
	}

	next := create("t_new", "(id UInt64, dt DateTime, c1 UInt8, s String)") + ";"
	const swap, drop = "EXCHANGE TABLES t AND t_new ON CLUSTER main;", "DROP TABLE t_new ON CLUSTER main SYNC;"
	p.plan(next+swap+"INSERT INTO t SELECT * FROM t_new;"+drop).exits(Refused).finds("sharded-copy", rules.Error, "other shards have")
	p.plan(next+"INSERT INTO t_new SELECT * FROM cluster(main, currentDatabase(), t)").finds("sharded-copy", rules.Warning, "one connected shard")
	p.plan(next+"INSERT INTO t_new SELECT * FROM clusterAllReplicas(main, currentDatabase(), t)").finds("sharded-copy", rules.Error, "each replica")
	rebuild := next + p.plan("ALTER TABLE t ON CLUSTER main MODIFY ORDER BY c1").advice("key-column-change") + drop
	if r := p.plan(rebuild); strings.Contains(r.String(), "warning") {
		t.Errorf("the advice draws a warning:\n%s", r)
	}
	frugal := p
	frugal.live.Limits.MaxRewrite = new(uint64(1))
	frugal.plan(rebuild).finds("rewrite-budget", rules.Error, "over the budget")
	follow(rebuild)
	has("t", "1", 1000)

	follow(p.plan("ALTER TABLE t ON CLUSTER main UPDATE c1 = 77 WHERE c1 = 1").advice("key-column-change"))
	has("t", "c1 = 77", 100)
	has("t", "1", 1000)

	follow(p.plan(create("part", "") + " AS SELECT id, c1 FROM t WHERE c1 = 2").advice("blocking-backfill"))
	has("part", "1", 100)
	// The rows that match lie on one shard here, which is what the second piece of advice is for.
	follow(p.plan("INSERT INTO part SELECT t.id, t.c1 + 1 FROM t JOIN part USING id").finds("sharded-copy", rules.Error).finding("sharded-copy").Advice[1].SQL)
	has("part", "c1 = 3", 100)

	p.exec("CREATE TABLE part_all ON CLUSTER main AS part ENGINE = Distributed(main, " + p.database + ", part, 1)")
	follow(p.plan("INSERT INTO part_all SELECT id, c1 FROM t WHERE c1 = 4").advice("sharded-copy"))
	c.ExecEach(t, "SYSTEM SYNC REPLICA "+p.database+".part")
	if got := plannerOn(t, c.Nodes[2], p.database).number("SELECT count() FROM part WHERE c1 = 4"); got != 300 {
		t.Errorf("the sharding key sends all 300 rows to the second shard, which has %d", got)
	}
	follow(p.plan("INSERT INTO part SELECT count(), 9 FROM t WHERE c1 = 5 HAVING count() > 200").advice("sharded-copy"))
	c.ExecEach(t, "SYSTEM SYNC REPLICA "+p.database+".part")
	if got := p.number("SELECT sum(id) FROM part_all WHERE c1 = 9"); got != 300 {
		t.Errorf("the HAVING must see the 300 rows of both shards, and the copy has %d", got)
	}
	p.plan("RENAME TABLE part TO whole ON CLUSTER main").finds("distributed-drift", rules.Warning, "part_all still points")

	p.exec("CREATE TABLE one ON CLUSTER main (id UInt64, c1 UInt8) ENGINE = ReplicatedMergeTree('/" + p.database + "/one', '{shard}{replica}') ORDER BY id")
	p.plan("INSERT INTO part_all SELECT * FROM one").finds("sharded-copy", rules.Off)
	p.plan("INSERT INTO part_all SELECT * FROM cluster('{cluster}', currentDatabase(), one)").finds("sharded-copy", rules.Error, "one Keeper path")

	p.plan("ALTER TABLE one ON CLUSTER main UPDATE c1 = c1 + 1 WHERE id = 1").finds("repeats-on-replicas", rules.Error, "one Keeper path")
	p.plan("ALTER TABLE one ON CLUSTER main UPDATE c1 = 1 WHERE id = 1").finds("repeats-on-replicas", rules.Off)
	p.plan("ALTER TABLE one ON CLUSTER main REPLACE PARTITION tuple() FROM part").finds("sharded-copy", rules.Error, "only one shard")

	// The swap of a column stops where an UPDATE has changed the old one since the new was filled.
	p.exec(create("retyped", "(id UInt64, c1 UInt8)") + " SETTINGS min_bytes_for_wide_part = 0")
	plannerOn(t, c.Nodes[2], p.database).exec("INSERT INTO retyped VALUES (1, 1)")
	retype := p.plan("ALTER TABLE retyped ON CLUSTER main MODIFY COLUMN id UInt128").finding("column-rewrite").Advice
	p.exec("ALTER TABLE retyped ON CLUSTER main ADD COLUMN id_new UInt128 DEFAULT id; ALTER TABLE retyped ON CLUSTER main MATERIALIZE COLUMN id_new SETTINGS mutations_sync = 2")
	swapping := retype[slices.IndexFunc(retype, func(a rules.Advice) bool { return strings.HasPrefix(a.SQL, "SELECT throwIf") })].SQL
	guard, rest, _ := strings.Cut(swapping, "\n")
	follow(guard)
	plannerOn(t, c.Nodes[2], p.database).exec("ALTER TABLE retyped UPDATE id = id + 1 WHERE 1 SETTINGS mutations_sync = 2")
	p.withFolder("1.sql", guard).withJournal().applyExits(Failed)
	// Where that check has passed in an earlier run, the second keeps the old column.
	p.withFolder("1.sql", rest).withJournal().applyExits(Failed).exits(Failed, "rows were written during the swap")
	p.exec("SELECT id_old FROM retyped")

	// Only the second shard has this partition.
	plannerOn(t, c.Nodes[2], p.database).exec("INSERT INTO months SELECT number, '2025-06-01', 0, '' FROM numbers(2)")
	p.exec("INSERT INTO months SELECT 0, '2025-07-01', 0, ''")
	stepped := p.withFolder("1.sql", p.plan("INSERT INTO t SELECT * FROM months").advice("sharded-copy")).withJournal()
	stepped.live.ByPartition = true
	stepped.applyExits(Approved).exits(Approved, "_partition_id = '202506'")
	has("t", "dt > '2025-01-01'", 1)
	has("t", "1", 2001)

	// A new key keeps the rows that count, and the values that cannot be worked out again.
	latest := func(name, key string) string {
		return "CREATE TABLE " + name + " ON CLUSTER main (id UInt64, g UInt8, s String, raw String EPHEMERAL, h UInt64 MATERIALIZED length(raw)) ENGINE = " +
			strings.Replace(chtest.ReplicatedEngine(p.database+"."+name), "MergeTree", "ReplacingMergeTree", 1) + " ORDER BY " + key + ";"
	}
	p.exec(latest("latest", "id"))
	for _, shard := range c.Shards() {
		plannerOn(t, shard[0], p.database).exec(fmt.Sprintf("SYSTEM STOP MERGES latest; INSERT INTO latest (id, g, s, raw) SELECT number, 1, 'old', 'abc' FROM numbers(%d); "+
			"INSERT INTO latest (id, g, s, raw) SELECT number, 2, 'new', 'abc' FROM numbers(%[1]d)", 5*shard[0].Shard))
	}
	p.plan(latest("latest_new", "id")+"INSERT INTO FUNCTION cluster(main, currentDatabase(), latest_new) SELECT * FROM cluster(main, currentDatabase(), latest)").finds("lossy-copy", rules.Warning)
	rekey := latest("latest_new", "(g, id)") + p.plan("ALTER TABLE latest ON CLUSTER main MODIFY ORDER BY (g, id)").advice("key-column-change")
	p.plan(rekey).finds("lossy-copy", rules.Off)
	follow(rekey)
	has("latest", "1", 5)
	has("latest", "s = 'new' AND h = 3", 5)

	// Each host has rows of its own here, and only the last has one in the second partition.
	p.exec("CREATE TABLE own ON CLUSTER main (id UInt64, s String) ENGINE = MergeTree PARTITION BY id ORDER BY tuple(); CREATE TABLE own2 ON CLUSTER main AS own")
	c.ExecEach(t, "INSERT INTO "+p.database+".own VALUES (1, '1')")
	plannerOn(t, c.Nodes[3], p.database).exec("INSERT INTO own VALUES (2, 'x')")
	follow(p.plan("INSERT INTO own2 SELECT * FROM own").finds("sharded-copy", rules.Error, "other hosts").advice("sharded-copy"))
	p.plan("INSERT INTO FUNCTION cluster(main, currentDatabase(), own2) SELECT * FROM cluster(main, currentDatabase(), own)").finds("sharded-copy", rules.Error, "rows of its own")
	p.plan("ALTER TABLE t ON CLUSTER main ATTACH PARTITION ALL FROM own").finds("sharded-copy", rules.Error, "has no replication")
	plannerOn(t, c.Nodes[3], p.database).exec("ALTER TABLE own ADD COLUMN w String")
	p.plan("ALTER TABLE own ON CLUSTER main ADD COLUMN IF NOT EXISTS w UInt64").finds("create-ignored", rules.Warning, "as String on "+c.Nodes[3].Addr())
	list, _, _ := strings.Cut(p.plan("ALTER TABLE own2 ON CLUSTER main DELETE WHERE s = 'x'").advice("delete-mutation"), ";")
	values, _, _ := strings.Cut(p.plan("ALTER TABLE own2 ON CLUSTER main MODIFY COLUMN s UInt8").advice("lossy-conversion"), ";")
	count := "SELECT count() FROM (" + values + ")"
	for sql, want := range map[string]uint64{"SELECT count() FROM clusterAllReplicas(main, currentDatabase(), own2)": 5, list: 2, count: 1} {
		if got := p.number(sql); got != want {
			t.Errorf("%s gives %d, want %d", sql, got, want)
		}
	}
}

// TestViewThatJoinsOneShard needs the Distributed tables from the server, since the statement names none.
func TestViewThatJoinsOneShard(t *testing.T) {
	c := chtest.SharedCluster(t)
	p := clusterPlanner(t, c)
	for _, name := range []string{"runs", "sets", "joined"} {
		table := p.database + "." + name
		c.ExecEach(t, "CREATE TABLE "+table+" (id UInt64, parent UInt64) ENGINE = "+chtest.ReplicatedEngine(table)+" ORDER BY id")
		c.ExecEach(t, "CREATE TABLE "+table+"_all AS "+table+" ENGINE = Distributed(main, "+p.database+", "+name+", cityHash64(id))")
	}
	const view = "CREATE MATERIALIZED VIEW v ON CLUSTER main TO joined AS SELECT r.id AS id, s.parent AS parent FROM runs AS r JOIN sets AS s ON "
	p.plan(view+"r.parent = s.id").finds("sharded-copy", rules.Warning, "only one shard's rows")
	p.plan(view+"r.id = s.id").finds("sharded-copy", rules.Off)
}
