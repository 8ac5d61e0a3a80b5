package runner_test

import (
	"fmt"
	"strings"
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

func TestKilledConversionIsNotForgottenQuietly(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	p := newProject(t, n, n.NewDatabase(t))
	n.Exec(t, "CREATE TABLE "+p.database+".t ENGINE = MergeTree ORDER BY id AS SELECT 1 AS id, 'bad' AS s")
	p.flags = []string{"--allow", "failing-conversion"}
	p.write("1.sql", "ALTER TABLE t MODIFY COLUMN s UInt64")
	killMutations(t, p, []*chtest.Node{n}).exits(5)
	p.flags = nil
	p.start("drift", "m").exits(2).says("not checked: the parts of " + p.database + ".t")

	p.write("1.sql", "CREATE TABLE other (a UInt8) ENGINE = Memory")
	said := strings.Join(strings.Fields(p.apply(0, "m", "--resolve", "abandon").says("urgent: some parts of").stdout.String()), " ")
	_, back, _ := strings.Cut(said, "newer values: ")
	back, _, _ = strings.Cut(back, ";")
	n.Exec(t, back)
	each(t, []*chtest.Node{n}, "SELECT s FROM "+p.database+".t", "bad")
}
