package reports

import (
	"strings"
	"testing"

	"ddlgate/estimator"
	"ddlgate/parser"
	"ddlgate/rules"
	"ddlgate/schema"
)

func lintedText(t *testing.T, sql string) string {
	t.Helper()
	script := estimator.Replay(schema.New(), parser.Parse("1.sql", []byte(sql), parser.Options{}), schema.NewSession("", nil))
	var out strings.Builder
	report := &Report{Findings: rules.Check(nil, []*estimator.Script{script}, rules.Config{})}
	if err := report.Write(&out, Options{Format: Text}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestReportOfAHugeStatementIsShort(t *testing.T) {
	for _, separator := range []string{", ", ",\n"} {
		got := lintedText(t, "ALTER TABLE t DELETE WHERE id IN ("+strings.Repeat("12345"+separator, 100_000)+"1)")
		if len(got) > 3000 || !strings.Contains(got, "^^^") {
			t.Errorf("got %d bytes:\n%.3000s", len(got), got)
		}
	}
}

func TestUnderlineFollowsWhatIsShown(t *testing.T) {
	got := lintedText(t, "\tSELECT '表\x1b'; TRUNCATE t\r\n")
	if want := " 1 |  SELECT '表\\x1b'; TRUNCATE t\n   |                            ^\n"; !strings.Contains(got, want) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
