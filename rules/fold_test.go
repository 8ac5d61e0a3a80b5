package rules

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

const foldTables = `CREATE TABLE a (id UInt64, dt DateTime, x UInt32, y UInt32, INDEX i x TYPE minmax) ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY id;
CREATE TABLE b AS a; CREATE TABLE c AS a;
CREATE TABLE flat AS a ENGINE = MergeTree PARTITION BY tuple() ORDER BY id;` + clusteredTable

func TestFold(t *testing.T) {
	const addColumn, between = "ALTER TABLE shop.events ON CLUSTER main ADD COLUMN ", "SELECT 1"
	for _, c := range []struct {
		name        string
		files, want []string
	}{
		{"one table", []string{"ALTER TABLE a UPDATE x = 1 WHERE y = 1;\nALTER TABLE a UPDATE x = 2 WHERE y = 2;\nALTER TABLE a UPDATE x = 3 WHERE y = 3;"},
			[]string{"2.sql:1 this predicate bounds no key of a, so every part is read; likewise in 2 more places: lines 2, 3"}},
		{"every loss is named", []string{"DROP TABLE a;\nDROP TABLE b;\nALTER TABLE c DROP COLUMN y;"},
			[]string{"2.sql:1 this discards all rows of a; likewise in 2 more places: all rows of b (line 2), the column y in c (line 3)"}},
		{"an ignore covers one statement", []string{"DROP TABLE a; -- ddlgate:ignore data-loss unused\nDROP TABLE b;\nDROP TABLE c;"},
			[]string{"2.sql:2 this discards all rows of b; likewise in 1 more place: all rows of c (line 3)"}},
		{"another cause", []string{"ALTER TABLE a UPDATE x = 1 WHERE y = 1;\nALTER TABLE a UPDATE x = 2 WHERE 1;"},
			[]string{"2.sql:1 this predicate bounds no key of a, so every part is read", "2.sql:2 this predicate matches every row of a"}},
		{"each file shows its losses", []string{"DROP TABLE a", "DROP TABLE b"},
			[]string{"2.sql:1 this discards all rows of a", "3.sql:1 this discards all rows of b"}},
		{"the habit of dropping first", []string{"DROP TABLE IF EXISTS m; CREATE TABLE m AS a", "DROP TABLE IF EXISTS n; CREATE TABLE n AS a", "DROP TABLE IF EXISTS b; CREATE TABLE b AS a"},
			[]string{"3.sql:1 this discards all rows of n, if it exists; likewise in 1 more place: all rows of m, if it exists (2.sql:1)", "4.sql:1 this discards all rows of b"}},
		{"races between files", []string{addColumn + "p UInt8", addColumn + "q UInt8", addColumn + "r UInt8"},
			[]string{"4.sql:1 this fails with code 517 on a replica of shop.events that has not yet applied the ALTER of 3.sql:1; likewise in 1 more place: 3.sql:1"}},
		{"a series of views", []string{"CREATE MATERIALIZED VIEW v TO b AS SELECT * FROM a; CREATE MATERIALIZED VIEW w TO c AS SELECT * FROM a",
			"DROP VIEW v;\nCREATE MATERIALIZED VIEW v TO b AS SELECT * FROM a WHERE x", "DROP VIEW w;\nCREATE MATERIALIZED VIEW w TO c AS SELECT * FROM a WHERE x"},
			[]string{"4.sql:1 the inserts into a between this and line 2 never reach the target of w; likewise in 1 more place: v (3.sql:1)"}},
		{"a statement a file", []string{"ALTER TABLE a MATERIALIZE INDEX i", "ALTER TABLE b MATERIALIZE INDEX i", between, "ALTER TABLE c MATERIALIZE INDEX i"},
			[]string{"3.sql:1 this builds the index in every part of b in one mutation; likewise in 1 more place: i in a (2.sql:1)", "5.sql:1 this builds the index in every part of c in one mutation"}},
		{"no partitions", []string{"ALTER TABLE flat MODIFY COLUMN y UInt64", between, "ALTER TABLE flat MODIFY COLUMN y UInt128"},
			[]string{"4.sql:1 this rewrites the column y in all of flat; likewise in 1 more place: 2.sql:1"}},
		{"the notes on a copy", []string{"INSERT INTO b (id, dt, x) SELECT id, dt, x FROM a;\nEXCHANGE TABLES a AND b;\nDROP TABLE b;"},
			[]string{"2.sql:1 this leaves out y, so b gets the default in place of the values that a has; it also copies all of a in one statement, which cannot be resumed if it fails; " +
				"line 3 discards b, the old table of a swap; line 1 selects no column y", "2.sql:2 the rows that reach a between its copy and this swap are lost"}},
		{"a note outlasts the warning that it would join", []string{"INSERT INTO b SELECT * FROM a;\nEXCHANGE TABLES a AND b; -- ddlgate:ignore copy-and-swap paused"},
			[]string{"2.sql:1 this copies all of a in one statement, which cannot be resumed if it fails"}},
	} {
		var got []string
		for _, f := range Fold(lintFiles(Config{}, append([]string{foldTables}, c.files...)...)) {
			got = append(got, placeOf(&f, nil)+" "+f.Message)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got\n%s\nwant\n%s", c.name, strings.Join(got, "\n"), strings.Join(c.want, "\n"))
		}
	}
}

func TestFoldNamesEveryTableOfALongFile(t *testing.T) {
	const tables = 500
	var sql, said strings.Builder
	for i := range tables {
		fmt.Fprintf(&sql, "DROP TABLE t%d_;\n", i)
	}
	folded := Fold(lintFiles(Config{}, sql.String()))
	for _, f := range folded {
		if said.WriteString(f.Message); len(f.Message) > 2*maxFoldedBytes {
			t.Errorf("a message has %d bytes", len(f.Message))
		}
	}
	for i := range tables {
		if name := fmt.Sprintf("t%d_", i); strings.Count(said.String(), name) != 1 {
			t.Errorf("%s is not named once", name)
		}
	}
	if len(folded) > tables/20 {
		t.Errorf("%d findings are left", len(folded))
	}
}

// TestFoldLosesNothing holds, for every fixture, that each finding is still there, under one that is at least as severe.
func TestFoldLosesNothing(t *testing.T) {
	for _, rule := range offlineRules {
		histories, _ := readFixture(t, rule.ID)
		for _, h := range histories {
			var before, after []string
			edits := 0
			name := func(f *Finding) string { return fmt.Sprint(f.Rule, f.Severity, f.File.Name, f.Span) }
			findings := lintFiles(h.config, h.files...)
			for _, f := range findings {
				before, edits = append(before, name(&f)), edits+len(f.Fix)
			}
			for _, f := range Fold(findings) {
				after, edits = append(after, name(&f)), edits-len(f.Fix)
				for _, other := range f.Also {
					after = append(after, name(other))
					if !f.Severity.AtLeast(other.Severity) || other.File != f.File && other.Severity == Error {
						t.Errorf("%s: %s hides %s", rule.ID, name(&f), name(other))
					}
				}
			}
			slices.Sort(before)
			if slices.Sort(after); !slices.Equal(before, after) || edits != 0 {
				t.Errorf("%s: %d edits are lost, and\n%v became\n%v", rule.ID, edits, before, after)
			}
		}
	}
}
