package rules

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"ddlgate/internal/chtest"
	"ddlgate/schema"
)

// sameFindings lints the files with plain lists, and again with every list a long one. It returns the number of findings.
func sameFindings(t rapid.TB, config Config, files ...string) int {
	var texts [2][]string
	for i, s := range []*schema.Schema{schema.New(), schema.NewLean(1)} {
		for _, f := range lintIn(s, config, files...) {
			texts[i] = append(texts[i], fmt.Sprintln(f.Rule, f.Severity, f.Span, f.Message, f.Advice))
		}
	}
	if !slices.Equal(texts[0], texts[1]) {
		t.Fatalf("in %s\nplain lists give %s\nand long ones %s", files, texts[0], texts[1])
	}
	return len(texts[0])
}

// A rule that read a field such as Table.Columns would fail this.
func TestFixturesGiveTheSameFindingsInALeanSchema(t *testing.T) {
	for _, rule := range offlineRules {
		histories, _ := readFixture(t, rule.ID)
		for _, h := range histories {
			sameFindings(t, h.config, h.files...)
		}
	}
}

func TestRandomChangesGiveTheSameFindingsInALeanSchema(t *testing.T) {
	commands := []string{
		"ADD COLUMN $1 UInt8 AFTER $2", "ADD COLUMN $1 UInt8 DEFAULT $2 + $3 FIRST", "ADD COLUMN $1 UInt8 MATERIALIZED $2", "ADD COLUMN $1 UInt8 ALIAS $2 + rand()",
		"ADD COLUMN $1 Nested(x UInt8, y UInt8)", "DROP COLUMN $1", "DROP COLUMN IF EXISTS $1", "RENAME COLUMN $1 TO $2", "MODIFY COLUMN $1 UInt16 AFTER $2",
		"MODIFY COLUMN $1 DEFAULT $2", "MODIFY COLUMN $1 UInt8 TTL dt + toIntervalDay($2)", "CLEAR COLUMN $1", "UPDATE $1 = $2 WHERE $3 = 1", "DELETE WHERE $1 = 1",
		"ADD INDEX $1 $2 TYPE minmax", "DROP INDEX $1", "ADD CONSTRAINT $1 CHECK $2 < 9", "DROP CONSTRAINT $1", "ADD PROJECTION $1 (SELECT $2 ORDER BY $3)", "DROP PROJECTION $1",
	}
	create := "CREATE TABLE t (id UInt64, dt Date"
	for i := range 200 {
		create += fmt.Sprintf(", c%d UInt8", i)
	}
	create += ") ENGINE = ReplicatedMergeTree ORDER BY (id, c196); CREATE MATERIALIZED VIEW v ENGINE = Memory AS SELECT c197 FROM t;"
	chtest.SeedRapid(t, 100)
	rapid.Check(t, func(t *rapid.T) {
		name := func() string { return fmt.Sprint("c", rapid.IntRange(195, 204).Draw(t, "column")) }
		text := "ALTER TABLE t DROP COLUMN c0;\n"
		for range 20 {
			text += strings.NewReplacer("$1", name(), "$2", name(), "$3", name()).Replace("ALTER TABLE t " + rapid.SampledFrom(commands).Draw(t, "command") + ";\n")
		}
		if sameFindings(t, Config{}, create, text) == 0 {
			t.Fatal("no finding")
		}
	})
}
