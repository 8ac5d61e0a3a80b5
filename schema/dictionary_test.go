package schema

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"ddlgate/internal/chtest"
)

// The histories are long enough for a log, and fork before it begins, where it begins, and after.
func TestEarlierDictionariesStayAsTheyWere(t *testing.T) {
	const keys = 50
	chtest.SeedRapid(t, 100)
	rapid.Check(t, func(t *rapid.T) {
		got, want := []*dictionary[int]{nil}, []map[string]int{{}}
		for i := range 4 * fewChanges {
			key, from := fmt.Sprint(rapid.IntRange(0, keys-1).Draw(t, "key")), i
			if rapid.IntRange(0, 20).Draw(t, "fork") == 10 {
				from = max(i-rapid.IntRange(1, 10).Draw(t, "back"), 0)
			}
			got, want = append(got, got[from].with(key, i+1)), append(want, maps.Clone(want[from]))
			want[i+1][key] = i + 1
		}
		for i, d := range got {
			if values := d.values(); !slices.Equal(slices.Sorted(slices.Values(values)), slices.Sorted(maps.Values(want[i]))) {
				t.Fatalf("version %d has the values %v, want %v", i, values, want[i])
			}
			for key := range keys {
				if name := fmt.Sprint(key); d.get(name) != want[i][name] {
					t.Fatalf("version %d has %d for %s, want %v", i, d.get(name), name, want[i])
				}
			}
		}
	})
}

func TestADictionaryMayForkInSeveralGoroutines(t *testing.T) {
	var start *dictionary[int]
	for i := range 2 * fewChanges {
		start = start.with(fmt.Sprint(i), 0)
	}
	var forks sync.WaitGroup
	for fork := 1; fork <= 4; fork++ {
		forks.Go(func() {
			d := start
			for i := range 100 {
				name := fmt.Sprint(i)
				if d = d.with(name, fork); d.get(name) != fork || start.get(name) != 0 {
					t.Errorf("fork %d has %d for %s, and its start %d", fork, d.get(name), name, start.get(name))
				}
			}
		})
	}
	forks.Wait()
}
