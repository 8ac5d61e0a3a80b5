package parser

import (
	"slices"
	"strings"
	"testing"
)

// classes lists a file's statements, with ! after each that has a fault.
func classes(f *File) string {
	var list []string
	for _, st := range f.Statements {
		class := classOf(st)
		if st.Fault != nil {
			class += "!"
		}
		list = append(list, class)
	}
	return strings.Join(list, "; ")
}

func TestOneBadStatementGivesOneFault(t *testing.T) {
	for _, c := range refused {
		f := Parse("1_a.sql", []byte("USE d;\n"+c.sql+";\nTRUNCATE t;"), Options{})
		if got := classes(f); got != "use; unparsed!; truncate" {
			t.Errorf("%s: read as %s", c.sql, got)
			continue
		}
		st := f.Statements[1]
		if !strings.Contains(st.Fault.Message, c.message) || f.Text(st.Fault.Span) != c.at || st.SQL != c.sql {
			t.Errorf("%s: %q at %q, want %q at %q", c.sql, st.Fault.Message, f.Text(st.Fault.Span), c.message, c.at)
		}
	}
}

// mayContinue reports whether the second form can pass for a part of the first.
func mayContinue(first, second form) bool {
	ownSet := strings.HasPrefix(first.sql, "ALTER") && !strings.HasPrefix(first.class, "alter_")
	// After a query, these are a bracket, a clause or an alias. None of them changes anything.
	return slices.Contains([]string{"(", "FROM", "DESC", "COMMIT", "ROLLBACK"}, words(second.sql)[0]) ||
		ownSet && second.class == "set" || first.sql == "EXECUTE AS reader"
}

// Every ordered pair of forms, on one line and on two.
func TestAForgottenSemicolonHidesNothing(t *testing.T) {
	forms := readForms(t)
	var doubtful, readings []string
	for _, first := range forms {
		for _, second := range forms {
			if mayContinue(first, second) {
				continue
			}
			for _, gap := range []string{" ", "\n"} {
				f := ParseSQL(first.sql + gap + second.sql)
				if got := classes(f); got != first.class+"!; "+second.class || f.Statements[1].SQL != second.sql {
					doubtful, readings = append(doubtful, f.Source), append(readings, got)
				}
			}
		}
	}
	// The only excuse is that the server reads the two as one statement too.
	for i, printed := range reprint(t, doubtful) {
		if printed == "" {
			t.Errorf("%q: read as %s", doubtful[i], readings[i])
		}
	}
}

func TestRecovery(t *testing.T) {
	const rest = "ALTER TABLE t DELETE WHERE s = 'x';\nDROP TABLE u;"
	const after = "; alter_table delete; drop_table"
	for _, c := range []struct{ name, text, want, at string }{
		{"open string", "ALTER TABLE t MODIFY COMMENT 'a;\n" + rest, "unparsed!" + after, "'"},
		{"open string in rows", "INSERT INTO t VALUES ('a);\n" + rest, "unparsed!" + after, "'"},
		{"open string in a query", "SELECT 'a;\n-- next\n" + rest, "unparsed!" + after, "'"},
		{"apostrophe", "ALTER TABLE t MODIFY COMMENT 'it's';\n" + rest, "unparsed!" + after, "'"},
		{"closed by a comment", "SELECT 'a;\nALTER TABLE t DELETE WHERE 1; -- don't\n;DROP TABLE u;", "unparsed!" + after, "'"},
		{"open backtick", "DROP TABLE `a;\n" + rest, "unparsed!" + after, "`"},
		{"open double quote", "DROP TABLE \"a;\n" + rest, "unparsed!" + after, `"`},
		{"open curly quote", "SELECT ‘a;\n" + rest, "unparsed!" + after, "‘"},
		{"open comment", "USE d /* a;\n" + rest, "unparsed!" + after, "/"},
		{"open bracket", "CREATE TABLE t (a Int8;\n" + rest, "unparsed!" + after, ""},
		{"open bracket, no semicolon", "INSERT INTO t VALUES (1\n" + rest, "unparsed!" + after, ""},
		{"bad, and no semicolon", "ALTER TABLE t SHRINK a\n" + rest, "unparsed!" + after, "SHRINK"},
		{"cut short, and no semicolon", "ALTER TABLE t DELETE WHERE\n" + rest, "unparsed!" + after, ""},
		{"bad inside CASE", "UPDATE t SET a = CASE WHEN b THEN 1 ELS 2 END WHERE 1;\n" + rest, "unparsed!" + after, "ELS"},
		{"bad unit", "ALTER TABLE t MODIFY TTL d + INTERVAL 1 FORTNIGHT;\n" + rest, "unparsed!" + after, "FORTNIGHT"},
		{"no semicolon after a column named interval", "DELETE FROM t WHERE interval\n" + rest, "delete delete!" + after, "ALTER"},
		{"bad before TRUNCATE", "ALTER TABLE t SHRINK a\nTRUNCATE t", "unparsed!; truncate", "SHRINK"},
		{"no semicolon before an open string", "USE d\nUSE e\nSELECT 'a;\n" + rest, "use!; use!; unparsed!" + after, "USE"},
		{"no semicolon after rows", "INSERT INTO t FORMAT CSV\n1,it's\n" + rest, "insert!" + after, "ALTER"},
		{"no semicolon before rows", "USE d\nINSERT INTO t FORMAT CSV\n1,it's\n\n" + rest, "use!; insert" + after, "INSERT"},
		{"no semicolon after a name like a keyword", "SELECT a AS to\n" + rest, "select!" + after, "ALTER"},
		{"no semicolon after a placeholder", "DROP TABLE a ${SYNC}\n" + rest, "drop_table!" + after, "ALTER"},
		{"no semicolon before COMMIT", "DROP TABLE a\nCOMMIT", "drop_table!; session", "COMMIT"},
	} {
		f := Parse("1_a.sql", []byte(c.text), Options{})
		if got := classes(f); got != c.want {
			t.Errorf("%s: read as %s, want %s", c.name, got, c.want)
		} else if at := f.Text(f.Statements[0].Fault.Span); at != c.at {
			t.Errorf("%s: the fault is at %q, want %q", c.name, at, c.at)
		}
	}
}

func TestStatementEnds(t *testing.T) {
	for text, want := range map[string][]string{
		";; USE a;\n;\n-- end": {"USE a"},
		"SELECT ';', \";\", `;`, $t$;$t$, ‘;’ /* ; /* ; */ ; */; USE a": {"SELECT ';', \";\", `;`, $t$;$t$, ‘;’", "USE a"},
		"-- ;\n# ;\n#! ;\n## ;\n// ;\nUSE a -- ;":                       {"USE a"},
		`SELECT 'a'';', 'b\';'; USE a`:                                  {`SELECT 'a'';', 'b\';'`, "USE a"},
		"SELECT 'a;\nDROP TABLE t;'; USE a":                             {"SELECT 'a;\nDROP TABLE t;'", "USE a"},
		"DROP TABLE a PARALLEL WITH DROP TABLE b SYNC; USE a":           {"DROP TABLE a", "DROP TABLE b SYNC", "USE a"},
		"INSERT INTO t FORMAT CSV\n1,it's;a\n\nUSE a":                   {"INSERT INTO t FORMAT CSV\n1,it's;a", "USE a"},
		"INSERT INTO t FORMAT TSV 1;\r\nUSE a":                          {"INSERT INTO t FORMAT TSV 1", "USE a"},
		`INSERT INTO t FORMAT JSONEachRow {"a":1}; DROP TABLE t`:        {`INSERT INTO t FORMAT JSONEachRow {"a":1}`, "DROP TABLE t"},
		"INSERT INTO t FORMAT TSV 1; -- it's\nUSE a":                    {"INSERT INTO t FORMAT TSV 1", "USE a"},
		"INSERT INTO t SELECT * FROM input('a String') FORMAT CSV it's": {"INSERT INTO t SELECT * FROM input('a String') FORMAT CSV it's"},
		"INSERT INTO t SELECT a format FROM u; USE a":                   {"INSERT INTO t SELECT a format FROM u", "USE a"},
	} {
		var got []string
		for _, st := range ParseSQL(text).Statements {
			if got = append(got, st.SQL); st.Fault != nil {
				t.Errorf("%q: %s", text, st.Fault.Message)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q: got %q", text, got)
		}
	}
}

// A character that the server refuses anywhere, after each word of each form.
func TestAFaultAnywhereStaysInItsStatement(t *testing.T) {
	for _, sql := range formTexts(t) {
		list := words(sql)
		for i := 1; i <= len(list); i++ {
			broken := strings.Join(slices.Insert(slices.Clone(list), i, "~"), " ")
			f := ParseSQL("USE d;\n" + broken + ";\nTRUNCATE t;")
			if got := classes(f); !strings.HasPrefix(got, "use; unparsed!") || !strings.HasSuffix(got, "; truncate") || strings.Count(got, "!") != 1 {
				t.Errorf("%s: read as %s", broken, got)
			} else if fault := f.Statements[1].Fault; f.Text(fault.Span) != "~" {
				t.Errorf("%s: %s, at %s", broken, fault.Message, f.Text(fault.Span))
			}
		}
	}
}
