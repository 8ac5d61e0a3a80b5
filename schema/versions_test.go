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

func TestEarlierListsStayAsTheyWere(t *testing.T) {
	same := func(name string) string { return name }
	got, arrays, want := [][]string{nil}, []*longList[string]{nil}, [][]string{nil}
	for i := range 300 {
		from := i
		if i%70 == 69 {
			from -= 3 // as after a rollback
		}
		list, array := arrays[from].extend(got[from], same, true, fmt.Sprint(i))
		got, arrays, want = append(got, list), append(arrays, array), append(want, append(slices.Clone(want[from]), fmt.Sprint(i)))
	}
	for i, list := range got {
		for n := range 300 {
			if name := fmt.Sprint(n); !slices.Equal(list, want[i]) || arrays[i].index(list, name, same) != slices.Index(list, name) {
				t.Fatalf("version %d is wrong about %s: %q", i, name, list)
			}
		}
	}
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
	if next := table.After(add(100).Commands...); next.Column("c100") == nil || len(table.manyColumns.all) != 100 {
		t.Errorf("%d columns, and %d in the shared array", len(next.Columns), len(table.manyColumns.all))
	}
}
