package parser

import (
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

func numbered(n int, format string) string {
	var out strings.Builder
	for i := range n {
		fmt.Fprintf(&out, format, i)
	}
	return out.String()
}

// largeInputs are the shapes on which a careless reader takes quadratic time. Each makes n repeats.
var largeInputs = []struct {
	name string
	text func(n int) string
	// statements is how many there are for each repeat, or 0 for one in all, or -1 where that is not fixed.
	statements int
}{
	{"ids", func(n int) string { return "DELETE FROM t WHERE id IN (" + numbered(n, "%d, ") + "0)" }, 0},
	{"ORs", func(n int) string { return "DELETE FROM t WHERE " + numbered(n, "id = %d OR ") + "0" }, 0},
	{"commands", func(n int) string { return "ALTER TABLE t " + numbered(n, "DROP COLUMN c%d, ") + "FREEZE" }, 0},
	{"rows", func(n int) string { return "INSERT INTO t FORMAT CSV\n" + numbered(n, "%d,it's; a\n") }, 0},
	{"columns named format", func(n int) string { return "INSERT INTO t SELECT " + numbered(n, "f(format x%d), ") + "1" }, 0},
	{"unclosed tags", func(n int) string { return "SELECT " + numbered(n, "$t%d$, ") + "1" }, 0},
	{"statements", func(n int) string { return numbered(n, "DROP TABLE t%d;\n") }, 1},
	{"no semicolons", func(n int) string { return numbered(n, "DROP TABLE t%d\n") }, 1},
	{"no semicolons on one line", func(n int) string { return numbered(n, "SELECT %d ") }, 1},
	{"no semicolons after placeholders", func(n int) string { return numbered(n, "DROP TABLE t%d ${X}\n") }, 1},
	{"bad and no semicolons", func(n int) string { return numbered(n, "ALTER TABLE t%d SHRINK\n") }, 1},
	{"open brackets and no semicolons", func(n int) string { return numbered(n, "INSERT INTO t VALUES (%d\n") }, 1},
	{"branches", func(n int) string { return numbered(n, "-- ddlgate:x\n{{if .C}}USE d%d;{{end}}\n") }, 1},
	{"secrets", func(n int) string { return numbered(n, "SELECT '${TOKEN:-value%d}';") }, 1},
	{"false heads", func(n int) string { return "~" + numbered(n, ", CREATE USER u%d") + " ~" }, -1},
	{"open strings", func(n int) string { return numbered(n, "SELECT 'a%d;\n") }, -1},
	{"open curly quotes", func(n int) string { return numbered(n, "SELECT ‘a%d;\n") }, -1},
	{"open comments", func(n int) string { return numbered(n, "SELECT /* %d;\n") }, -1},
	{"escaped quotes", func(n int) string { return strings.Repeat(`'\`, n) }, -1},
	{"dashes", func(n int) string { return strings.Repeat("-- ://", n) }, -1},
	{"addresses", func(n int) string { return strings.Repeat("://a:b", n) + "@" }, -1},
	{"open placeholders", func(n int) string { return numbered(n, "${a%d:- {{/* ?(A '<<a ") }, -1},
	{"placeholders for clauses", func(n int) string { return "DROP TABLE t " + numbered(n, "${A%d} ") }, -1},
	{"words that may be names", func(n int) string { return "DELETE FROM t WHERE " + strings.Repeat("case interval ", n) }, -1},
}

// At this size, quadratic time would pass the test binary's own limit. BenchmarkLargeInputs gives the figures.
func TestLargeInputs(t *testing.T) {
	n := 100_000
	if build, ok := debug.ReadBuildInfo(); ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		n /= 4 // the race detector makes each step over ten times slower
	}
	for _, c := range largeInputs {
		text := c.text(n)
		f := Parse("1_a.sql", []byte(text), Options{})
		if problem := misread(f); c.statements == 0 && problem != "" {
			t.Errorf("%s: %s", c.name, problem)
		}
		if c.statements > 0 && len(f.Statements) != n {
			t.Errorf("%s: %d statements, want %d", c.name, len(f.Statements), n)
		}
		if len(Mask(text)) != len(text) {
			t.Errorf("%s: Mask changed the length", c.name)
		}
	}
}

func BenchmarkLargeInputs(b *testing.B) {
	for _, c := range largeInputs {
		for _, n := range []int{10_000, 100_000} {
			data := []byte(c.text(n))
			b.Run(fmt.Sprint(c.name, "/", n), func(b *testing.B) {
				for b.Loop() {
					Mask(Parse("1_a.sql", data, Options{}).Source)
				}
			})
		}
	}
}

func nested(open, closer string, depth int) string {
	return strings.Repeat(open, depth) + "a" + strings.Repeat(closer, depth)
}

// overLimit holds inputs past each limit, with the words that must name it. A DROP follows where it can still be read.
var overLimit = []struct {
	name, message string
	text          func() string
}{
	{"file", "size limit of 64 MiB", func() string { return strings.Repeat(" ", MaxFileSize+1) }},
	{"statement", "size limit of 16 MiB", func() string { return "SELECT " + strings.Repeat("1,", maxStatementSize/2) + "1; DROP TABLE t" }},
	{"string", "size limit of 16 MiB", func() string { return "SELECT '" + strings.Repeat("a", maxStatementSize) + "'; DROP TABLE t" }},
	{"rows", "size limit of 16 MiB", func() string {
		return "INSERT INTO t FORMAT CSV\n" + strings.Repeat("1234567\n", maxStatementSize/8) + "\nDROP TABLE t"
	}},
	{"brackets", "nesting limit of 1000", func() string { return "DELETE FROM t WHERE " + nested("(", ")", 100_000) + "; DROP TABLE t" }},
	{"query", "nesting limit of 1000", func() string { return "SELECT " + nested("(SELECT ", ")", 100_000) + "; DROP TABLE t" }},
	{"CASE", "nesting limit of 1000", func() string {
		return "DELETE FROM t WHERE " + nested("CASE WHEN ", " THEN 1 END", 100_000) + "; DROP TABLE t"
	}},
	{"NOT", "nesting limit of 1000", func() string { return "DELETE FROM t WHERE " + nested("NOT ", "", 100_000) + "; DROP TABLE t" }},
	{"minus", "nesting limit of 1000", func() string { return "DELETE FROM t WHERE " + nested("- ", "", 100_000) + "; DROP TABLE t" }},
	{"sum", "nesting limit of 1000", func() string { return "DELETE FROM t WHERE " + nested("a + ", "", 100_000) + "; DROP TABLE t" }},
	{"type", "nesting limit of 1000", func() string { return "CREATE TABLE t (a " + nested("Array(", ")", 100_000) + "); DROP TABLE t" }},
	{"EXPLAIN", "nesting limit of 1000", func() string { return nested("EXPLAIN ", "", 100_000) + "; DROP TABLE t" }},
}

func TestLimitsAreNamed(t *testing.T) {
	for _, c := range overLimit {
		f := Parse("1_a.sql", []byte(c.text()), Options{})
		if problem := misread(f); !strings.Contains(problem, c.message) || c.name != "file" && classes(f) != "unparsed!; drop_table" {
			t.Errorf("%s: %s, read as %s", c.name, clip(problem), clip(classes(f)))
		}
	}
	f := Parse("1_a.sql", []byte(strings.Repeat("${A}", 100)), Options{Vars: map[string]string{"A": strings.Repeat("a", 1<<20)}})
	if problem := misread(f); !strings.Contains(problem, "64 MiB once its placeholders are filled") {
		t.Errorf("large values: %s", clip(problem))
	}
	one(t, "DELETE FROM t WHERE "+nested("(", ")", maxNesting-10))
}

func BenchmarkOverLimit(b *testing.B) {
	for _, c := range overLimit {
		data := []byte(c.text())
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				Parse("1_a.sql", data, Options{})
			}
		})
	}
}
