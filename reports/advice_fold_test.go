package reports

import "testing"

func TestFoldAlike(t *testing.T) {
	const drops = "ALTER TABLE t DROP PARTITION ID '1';\nALTER TABLE t DROP PARTITION ID '2';\n"
	for sql, want := range map[string]string{
		drops + "ALTER TABLE t DROP PARTITION ID '3';\nALTER TABLE t MATERIALIZE TTL;": "ALTER TABLE t DROP PARTITION ID '1';\n-- and 2 more like it, which --verbose prints\nALTER TABLE t MATERIALIZE TTL;",
		drops + "ALTER TABLE u DROP PARTITION ID '3';":                                 drops + "ALTER TABLE u DROP PARTITION ID '3';",
	} {
		if got := foldAlike(sql); got != want {
			t.Errorf("got:\n%s\nwant:\n%s", got, want)
		}
	}
}
