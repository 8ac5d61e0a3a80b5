package runner_test

import (
	"fmt"
	"testing"

	"ddlgate/internal/chtest"
)

// Applications use the new type as soon as the table shows it, so the cure must keep what only that holds.
func TestCureOfAConversionKeepsNewerValues(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	for i, test := range []struct{ old, next, value string }{
		{"UInt32", "UInt64", "5000000000"},
		{"UInt32 MATERIALIZED 7", "UInt64 MATERIALIZED 7", "5000000000"},
		{"Int32", "Nullable(Int64)", "NULL"},
		{"Int32", "UInt32", "4000000000"},
		{"UInt32", "String", "'text'"},
		{"String", "Nullable(UInt32)", "NULL"},
		{"Float32", "Float64", "0.1"},
		{"Decimal(9, 1)", "Decimal(18, 3)", "0.125"},
		{"UInt64", "UInt32", "8"},
	} {
		t.Run(test.old+" to "+test.next, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, n, n.NewDatabase(t))
			exec := func(sql string) {
				n.Exec(t, sql, chtest.With("database", p.database), chtest.With("insert_allow_materialized_columns", "1"))
			}
			exec(fmt.Sprintf("CREATE TABLE t (id UInt8, x %s) ENGINE = MergeTree PARTITION BY id ORDER BY id SETTINGS min_bytes_for_wide_part = %d", test.old, i%2<<30))
			exec("INSERT INTO t (id, x) VALUES (1, '7')")
			p.flags = []string{"--allow", "column-rewrite"}
			p.write("1.sql", "ALTER TABLE t MODIFY COLUMN x "+test.next)
			killMutations(t, p, []*chtest.Node{n}).exits(5)
			exec("INSERT INTO t (id, x) VALUES (2, " + test.value + ")")
			rows := "SELECT arraySort(groupArray(toString(tuple(id, x)))) FROM " + p.database + ".t"
			want := n.Value(t, rows)
			followAdvice(t, p.apply(5, "m").stdout.String(), []*chtest.Node{n})
			p.apply(0, "m")
			each(t, []*chtest.Node{n}, rows, want)
			each(t, []*chtest.Node{n}, "SELECT uniqExact(type) FROM system.parts_columns WHERE active AND column = 'x' AND database = '"+p.database+"'", "1")
		})
	}
}

// killedConversion has a column s whose one value does not convert to its new type.
func killedConversion(t *testing.T, n *chtest.Node) *project {
	t.Helper()
	p := newProject(t, n, n.NewDatabase(t))
	n.Exec(t, "CREATE TABLE "+p.database+".t ENGINE = MergeTree ORDER BY id AS SELECT 1 AS id, 'bad' AS s")
	p.flags = []string{"--allow", "failing-conversion"}
	p.write("1.sql", "ALTER TABLE t MODIFY COLUMN s UInt64")
	killMutations(t, p, []*chtest.Node{n}).exits(5)
	return p
}

func TestKilledConversionIsNotForgottenQuietly(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	p := killedConversion(t, n)
	p.flags = nil
	p.start("drift", "m").exits(1).says("damage[old-type]: some parts of " + p.database)

	p.write("1.sql", "CREATE TABLE other (a UInt8) ENGINE = Memory")
	followAdvice(t, p.apply(5, "m", "--resolve", "abandon").says("damage[old-type]").stdout.String(), []*chtest.Node{n})
	each(t, []*chtest.Node{n}, "SELECT s FROM "+p.database+".t", "bad")
}

func TestPartThatIsDetachedFromAKilledConversionIsNamed(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	p := killedConversion(t, n)
	n.Exec(t, "ALTER TABLE "+p.database+".t DETACH PARTITION tuple()")
	p.apply(0, "m").says("1 detached part")
	p.apply(5, "-q", "ALTER TABLE t ATTACH PARTITION tuple()").says("damage[old-type]", "MODIFY COLUMN s String")
}

func TestRetryOfAViewThatFailedToFill(t *testing.T) {
	t.Parallel()
	c := chtest.SharedCluster(t)
	p := newProject(t, c.Nodes[0], c.NewDatabase(t))
	c.ExecEach(t, "CREATE TABLE "+p.database+".t ENGINE = MergeTree ORDER BY s AS SELECT '7' AS s")
	c.Nodes[3].Exec(t, "INSERT INTO "+p.database+".t VALUES ('bad')")
	p.flags = []string{"--allow", "blocking-backfill"}
	p.write("1.sql", "CREATE MATERIALIZED VIEW IF NOT EXISTS mv ON CLUSTER main ENGINE = MergeTree ORDER BY n POPULATE AS SELECT toUInt32(s) AS n FROM "+p.database+".t")
	p.apply(4, "m")
	c.Nodes[3].Exec(t, "DELETE FROM "+p.database+".t WHERE s = 'bad'")
	followAdvice(t, p.apply(5, "m", "--resolve", "retry").says("would make a retry do nothing").stdout.String(), c.Nodes)
	p.apply(0, "m", "--resolve", "retry")
	each(t, c.Nodes, "SELECT sum(n) FROM "+p.database+".mv", "7")
}

func TestDriftLeavesToApplyWhatThatHasYetToFinish(t *testing.T) {
	t.Parallel()
	noFix := func(p *project, fix string) {
		t.Helper()
		if r := p.start("drift", "m").exits(1).says("Run `ddlgate apply`"); r.offers(fix) {
			t.Errorf("drift prints a fix: %s", r)
		}
	}
	c := chtest.SharedCluster(t)
	p := newProject(t, c.Nodes[0], c.NewDatabase(t))
	p.write("0.sql", "CREATE TABLE a ON CLUSTER main (x UInt8) ENGINE = Memory", "CREATE TABLE b ON CLUSTER main (y UInt8) ENGINE = Memory")
	p.apply(0, "m")
	p.write("1.sql", "EXCHANGE TABLES a AND b ON CLUSTER main")
	p.apply(0, "m", "--each-host", "main", "--skip-host", c.Nodes[1].Addr())
	noFix(p, "EXCHANGE TABLES")

	n := chtest.SharedModern(t)
	p = newProject(t, n, n.NewDatabase(t))
	p.write("0.sql", "CREATE TABLE t (id UInt8, v UInt8) ENGINE = MergeTree ORDER BY id", "INSERT INTO t VALUES (1, 1)")
	p.apply(0, "m")
	p.write("1.sql", "ALTER TABLE t DROP COLUMN v")
	killMutations(t, p, []*chtest.Node{n}).exits(5)
	p.write("1.sql", "ALTER TABLE t DROP COLUMN IF EXISTS v")
	p.apply(5, "m", "--resolve", "abandon")
	noFix(p, "ADD COLUMN")
}

func TestAttachSaysWhatThePartsHaveMissed(t *testing.T) {
	t.Parallel()
	eachKindOfTable(t, "(id UInt8, v UInt8, s String) ENGINE = %s PARTITION BY id ORDER BY id", "VALUES (1, 1, 'bad'), (2, 2, '2')", func(t *testing.T, p *project, nodes []*chtest.Node, _ string) {
		exec := func(sql string) {
			nodes[0].Exec(t, sql, chtest.With("database", p.database), chtest.With("mutations_sync", "2"), chtest.With("alter_sync", "2"))
		}
		exec("ALTER TABLE t UPDATE v = 3 WHERE 1")
		exec("ALTER TABLE t DETACH PARTITION 1")
		exec("DELETE FROM t WHERE v = 1")
		exec("ALTER TABLE t MODIFY COLUMN s UInt8")
		exec("ALTER TABLE t DETACH PARTITION 2")
		if r := p.start("plan", "-q", "ALTER TABLE t ATTACH PARTITION 1").exits(0).says("have missed a delete", "the new type of s"); r.said("an update, so") {
			t.Errorf("the part has had the update: %s", r)
		}
		if r := p.start("plan", "-q", "ALTER TABLE t ATTACH PARTITION 2").exits(0); r.said("have missed") {
			t.Errorf("that part has had them all: %s", r)
		}
	})
}
