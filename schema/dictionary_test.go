package schema

import (
	"fmt"
	"maps"
	"testing"

	"pgregory.net/rapid"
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
