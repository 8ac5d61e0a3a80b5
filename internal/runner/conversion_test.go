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
