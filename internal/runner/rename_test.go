package runner_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"ddlgate/internal/chtest"
)

// renamedTable has a column x, whose rename to y was killed before it reached any of three parts.
func renamedTable(t *testing.T, n *chtest.Node, column string, wide bool) (*project, func(sql string)) {
	t.Helper()
	p := newProject(t, n, n.NewDatabase(t))
	exec := func(sql string) { n.Exec(t, sql, chtest.With("database", p.database)) }
	exec(fmt.Sprintf("CREATE TABLE t (id UInt8, v UInt8, x %s) ENGINE = MergeTree PARTITION BY id %% 3 ORDER BY id SETTINGS min_bytes_for_wide_part = %d",
		column, map[bool]int{false: 1 << 30}[wide]))
	exec("INSERT INTO t (id, x) SELECT number, 100 + number FROM numbers(9) SETTINGS insert_allow_materialized_columns = 1")
	p.write("1.sql", "ALTER TABLE t RENAME COLUMN x TO y")
	killMutations(t, p, []*chtest.Node{n}).exits(5)
	return p, exec
}

// Once the first step has run, no other work on the table and no part of the later steps may lose a value.
func TestCureOfARenameBearsOtherWork(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	columns := []string{"UInt32", "UInt32 DEFAULT id + 3 CODEC(LZ4)", "Nullable(String)", "UInt32 MATERIALIZED 3"}
	for seed := range 2 * len(columns) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			column, random := columns[seed/2], rand.New(rand.NewPCG(uint64(seed), 0))
			p, exec := renamedTable(t, n, column, seed%2 == 0)
			exec("CREATE TABLE twin (id UInt8, y " + column + ") ENGINE = MergeTree ORDER BY id")
			work := []string{"OPTIMIZE TABLE t PARTITION 1 FINAL", "ALTER TABLE t UPDATE v = 1 WHERE id = 2 SETTINGS mutations_sync = 2", "INSERT INTO t (id) VALUES (50)"}
			if !strings.Contains(column, "MATERIALIZED") {
				work = append(work, "ALTER TABLE t UPDATE y = 100 IN PARTITION 0 WHERE id = 0 SETTINGS mutations_sync = 2")
			}
			p.start("plan", "m").exits(1).says("unfinished: m/1.sql:1")
			for steps := 0; ; steps++ {
				step := adviceStep.FindStringSubmatch(strings.Join(strings.Fields(p.apply(5, "m").stdout.String()), " "))
				if step == nil || steps > 4 {
					t.Fatalf("the advice leads nowhere after %d steps", steps)
				}
				exec(step[2])
				for range 2 {
					exec(work[random.IntN(len(work))])
				}
				each(t, []*chtest.Node{n}, "SELECT countIf(toUInt32(y) = 100 + id) FROM "+p.database+".t WHERE id < 9", "9")
				if strings.Contains(step[2], "DROP COLUMN") {
					break
				}
			}
			p.apply(0, "m", "--resolve", "done")
			each(t, []*chtest.Node{n}, "SELECT [count(), uniqExact(name, type, default_kind, default_expression, compression_codec)] FROM system.columns "+
				"WHERE name IN ('x', 'y') AND database = '"+p.database+"'", "[2,1]")
		})
	}
}

// The parts tell of the rename, so it is known also to a run that has no record of it.
func TestWorkOnAKilledRenameIsRefusedUntilItIsCured(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	for _, wide := range []bool{false, true} {
		p, exec := renamedTable(t, n, "UInt32 DEFAULT 3", wide)
		exec("CREATE TABLE twin AS t")
		work := []string{
			"ALTER TABLE t RENAME COLUMN y TO x", "ALTER TABLE t UPDATE v = 2 WHERE id = 1", "OPTIMIZE TABLE t PARTITION 0 FINAL", "DELETE FROM t WHERE id = 1",
			"ALTER TABLE t MODIFY COLUMN v UInt16", "INSERT INTO twin SELECT * FROM t", "ALTER TABLE twin ATTACH PARTITION 1 FROM t",
		}
		for _, sql := range work {
			p.start("plan", "-q", sql).exits(1).says("error[unfinished-alter]", "hold x and lack y")
		}
		for _, sql := range []string{"ALTER TABLE t ADD COLUMN z String", "ALTER TABLE t DROP COLUMN y", "ALTER TABLE twin UPDATE v = 2 WHERE id = 1"} {
			p.start("plan", "-q", sql).exits(0)
		}
		for _, step := range printedSQL.FindAllStringSubmatch(p.start("plan", "-q", work[0]).exits(1).stdout.String(), -1) {
			p.apply(0, "--allow", "unbounded-mutation", "-q", step[1])
		}
		p.apply(0, "-q", work[2])
		each(t, []*chtest.Node{n}, "SELECT countIf(y = 100 + id) FROM "+p.database+".t", "9")
	}
}

func TestAbandonedRenameGetsItsCure(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	p, exec := renamedTable(t, n, "UInt32", false)
	p.write("1.sql", "CREATE TABLE other (a UInt8) ENGINE = Memory")
	followAdvice(t, p.apply(5, "m", "--resolve", "abandon").says("damage[old-name]").stdout.String(), []*chtest.Node{n})
	p.write("0.sql", "CREATE TABLE t (id UInt8, v UInt8, x UInt32) ENGINE = MergeTree PARTITION BY id % 3 ORDER BY id")
	if r := p.start("drift", "m", "--baseline", "0.sql").exits(1).says("only y has every value"); r.offers("DROP COLUMN") {
		t.Errorf("drift drops the only copy: %s", r)
	}
	exec("OPTIMIZE TABLE t FINAL")
	each(t, []*chtest.Node{n}, "SELECT countIf(y = 100 + id) FROM "+p.database+".t", "9")
}

func TestOldColumnThatIsTheOnlyCopyIsNotDropped(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	p, exec := renamedTable(t, n, "UInt32", true)
	exec("ALTER TABLE t ADD COLUMN x UInt32")
	exec("ALTER TABLE t UPDATE y = 5 WHERE id < 3 SETTINGS mutations_sync = 2")
	r := p.apply(5, "m").says("a value under the old name that the new one lacks")
	if r.said("DROP COLUMN") {
		t.Errorf("it drops the only copy: %s", r)
	}
	followAdvice(t, r.stdout.String(), []*chtest.Node{n})
	exec("ALTER TABLE t UPDATE y = x WHERE 1 SETTINGS mutations_sync = 2")
	p.apply(5, "m").says("DROP COLUMN")
}

func TestWordThatThePartsContradict(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	p, _ := renamedTable(t, n, "UInt32", true)
	p.apply(5, "m", "--resolve", "done").says("does not apply yet", "MODIFY COLUMN y DEFAULT x")

	p = killedConversion(t, n)
	p.apply(5, "m", "--resolve", "done").says("damage[old-type]")
	p.flags = nil
	p.start("status", "m").exits(0).says("damage[old-type]", "1 applied, 0 pending; damage in 1 table")

	p = killedConversion(t, n)
	n.Exec(t, "ALTER TABLE "+p.database+".t MODIFY COLUMN s String")
	p.apply(0, "m", "--resolve", "done").says("does not have the new type")

	p = newProject(t, n, modernTable(t, n))
	p.write("1.sql", "ALTER TABLE t UPDATE c = c + throwIf(id = 1) WHERE id < 1000")
	p.apply(4, "m", "--no-probe")
	p.apply(5, "m", "--resolve", "done").says("damage[failing-mutation]")
	p.start("drift", "m").exits(1).says("damage[failing-mutation]: a mutation of " + p.database)
}

func TestColumnThatWasRenamedBackNeedsTheOperatorsWord(t *testing.T) {
	t.Parallel()
	p, exec := renamedTable(t, chtest.SharedModern(t), "UInt32", true)
	exec("ALTER TABLE t RENAME COLUMN y TO x")
	p.apply(5, "m").says("can destroy its values")
	p.apply(0, "m", "--resolve", "retry")
}

func TestEditOfAKilledStatementThatMayRepeatIsNoted(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	p := newProject(t, n, modernTable(t, n))
	p.write("1.sql", "ALTER TABLE t UPDATE c = 7 WHERE id < 1000")
	killMutations(t, p, []*chtest.Node{n}).exits(5)
	p.write("1.sql", "ALTER TABLE t ADD COLUMN z UInt8")
	p.apply(0, "m").says("replaces a statement that has run in part")
}
