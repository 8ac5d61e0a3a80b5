package cure_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ddlgate/internal/cure"
	"ddlgate/parser"
)

// The queue's tests run these steps on a cluster.
func TestKillMutation(t *testing.T) {
	const kill = "a,c: KILL MUTATION WHERE database = 'it\\'s' AND table = 't' AND mutation_id = '07'"
	for command, test := range map[string]struct {
		oldTypes map[string]string
		repair   []string
		warning  string
	}{
		"(DELETE WHERE 1)":             {warning: "Nothing is rolled back"},
		"not a command":                {warning: "Nothing is rolled back"},
		"(MATERIALIZE TTL)":            {warning: "can lose rows"},
		"(RENAME COLUMN a TO b)":       {warning: "can lose the column's values"},
		"(MODIFY COLUMN `a b` UInt32)": {map[string]string{"a b": "String"}, []string{"a,c: ALTER TABLE `it's`.t MODIFY COLUMN `a b` String"}, "cannot be read"},
		"(MODIFY COLUMN a UInt8), (RENAME COLUMN r TO s), (DROP COLUMN x), (MODIFY COLUMN b UInt8)": {
			map[string]string{"a": "String", "b": "Int16", "r": "Date", "x": "UUID"},
			[]string{
				"a,c: ALTER TABLE `it's`.t ADD COLUMN IF NOT EXISTS x UUID COMMENT 'ddlgate: drop this column', ADD COLUMN IF NOT EXISTS r Date MATERIALIZED today(), MODIFY COLUMN s DEFAULT r",
				"a,c: ALTER TABLE `it's`.t MODIFY COLUMN a String, MODIFY COLUMN b Int16",
				"a,c: ALTER TABLE `it's`.t UPDATE s = s WHERE 1 SETTINGS mutations_sync = 2",
			},
			"renaming the column back",
		},
		"(DROP COLUMN x), (MODIFY COLUMN n UInt8)": {
			nil, []string{"a,c: SELECT DISTINCT type FROM system.parts_columns WHERE active AND database = 'it\\'s' AND table = 't' AND column = 'n'"}, "old type",
		},
	} {
		var targets []cure.Target
		for _, place := range [][2]string{{"a", "1"}, {"b", "1"}, {"c", "2"}} {
			targets = append(targets, cure.Target{
				Table: parser.Name{Database: "it's", Table: "t"}, ID: "07", Command: command, Host: place[0], Shard: place[1],
				Leftovers: cure.Leftovers{OldTypes: test.oldTypes, Renames: map[string]cure.Rename{"r": {Kind: "DEFAULT", Default: "today()"}}},
			})
		}
		steps := cure.KillMutation(targets)
		var got []string
		for _, step := range steps {
			got = append(got, strings.Join(step.Hosts, ",")+": "+step.SQL)
		}
		if diff := cmp.Diff(append([]string{kill}, test.repair...), got); diff != "" || !strings.Contains(steps[0].Consequence, test.warning) {
			t.Errorf("%s: %s\n%s", command, steps[0].Consequence, diff)
		}
	}
}
