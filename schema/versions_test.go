package schema

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"ddlgate/parser"
)

func TestEarlierDictionariesStayAsTheyWere(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		got, want := []*dictionary[int]{nil}, []map[string]int{{}}
		for i, key := range rapid.SliceOfN(rapid.IntRange(0, 30), 1, 80).Draw(t, "keys") {
			from := max(i-rapid.IntRange(0, 2).Draw(t, "back"), 0)
			got, want = append(got, got[from].with(fmt.Sprint(key), i+1)), append(want, maps.Clone(want[from]))
			want[i+1][fmt.Sprint(key)] = i + 1
		}
		for i, d := range got {
			for key := range 31 {
				if name := fmt.Sprint(key); d.get(name) != want[i][name] || len(d.appendValues(nil)) != len(want[i]) {
					t.Fatalf("version %d has %d for %s, want %v", i, d.get(name), name, want[i])
				}
			}
		}
	})
}

// Each statement is also tried on a copy of the table that has a list of its own, and so is searched from its start.
func TestAWideTableFindsWhatASearchFinds(t *testing.T) {
	forms := []string{
		"ADD COLUMN c%[1]d UInt8", "ADD COLUMN n%[1]d UInt8 DEFAULT c%[2]d", "ADD COLUMN n%[1]d Nested(a UInt8, b UInt8) AFTER c%[2]d", "DROP COLUMN c%[1]d", "DROP COLUMN n%[1]d",
		"MODIFY COLUMN c%[1]d UInt16", "MODIFY COLUMN c%[1]d UInt32 FIRST", "RENAME COLUMN c%[1]d TO n%[2]d", "COMMENT COLUMN c%[1]d 'a'",
	}
	describe := func(table *Table) (all []string) {
		for _, c := range table.Columns {
			all = append(all, fmt.Sprint(c.Name, c.Type, c.Comment))
		}
		return all
	}
	rapid.Check(t, func(t *rapid.T) {
		s, session := New(), NewSession("", nil)
		s.Apply(parser.ParseSQL("CREATE TABLE t (id UInt8) ENGINE = Log").Statements[0], &session)
		snapshots, want := []Snapshot{s.Now()}, [][]string{describe(s.Now().Tables()[0])}
		for i := range short + 30 {
			command := fmt.Sprintf(forms[0], i)
			if i > short {
				command = fmt.Sprintf(rapid.SampledFrom(forms).Draw(t, "form"), rapid.IntRange(short-9, short+9).Draw(t, "a"), rapid.IntRange(short-9, short+9).Draw(t, "b"))
				s.Restore(snapshots[max(len(snapshots)-1-rapid.IntRange(0, 9).Draw(t, "back")/8, 0)])
			}
			st, plain := parser.ParseSQL("ALTER TABLE t " + command).Statements[0], *s.Now().Tables()[0]
			plain.Columns = slices.Clone(plain.Columns)
			s.Apply(st, &session)
			snapshots, want = append(snapshots, s.Now()), append(want, describe(plain.After(st.Commands...)))
		}
		for i := short; i < len(snapshots); i++ {
			table := snapshots[i].Tables()[0]
			if !slices.Equal(describe(table), want[i]) {
				t.Fatalf("version %d has %q, want %q", i, describe(table), want[i])
			}
			for n := short - 9; n <= short+9; n++ {
				for _, name := range []string{fmt.Sprint("c", n), fmt.Sprint("n", n), fmt.Sprint("n", n, ".a")} {
					if table.Column(name) != (&Table{Columns: table.Columns}).Column(name) {
						t.Fatalf("version %d is wrong about %s: %q", i, name, describe(table))
					}
				}
			}
		}
	})
}

func TestTryingACommandWritesToNoSharedList(t *testing.T) {
	s, session := New(), NewSession("", nil)
	add := func(i int) *parser.Statement {
		return parser.ParseSQL(fmt.Sprintf("ALTER TABLE t ADD COLUMN c%d UInt8", i)).Statements[0]
	}
	for i := range 100 {
		s.Apply(add(i), &session)
	}
	table := s.Now().Table(parser.Name{Table: "t"})
	if next := table.After(add(100).Commands...); next.Column("c100") == nil || len(*table.manyColumns.array) != 100 {
		t.Errorf("%d columns, and %d in the shared array", len(next.Columns), len(*table.manyColumns.array))
	}
}
