package reports

import (
	"slices"
	"strings"
	"testing"

	"ddlgate/estimator"
	"ddlgate/rules"
)

func textWith(t *testing.T, r *Report, options Options) string {
	t.Helper()
	var out strings.Builder
	options.Format = Text
	if err := r.Write(&out, options); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestAlternativesAreVerbose(t *testing.T) {
	r := flagged("1.sql", "DROP TABLE a")
	r.Findings[0].Advice, r.Findings[0].Steps = []rules.Advice{{Text: "first"}, {Text: "then"}, {Text: "otherwise"}}, 2
	if got := textWith(t, r, Options{}); !strings.Contains(got, "then") || strings.Contains(got, "otherwise") || !strings.Contains(got, "--verbose") {
		t.Error(got)
	}
	if got := textWith(t, r, Options{Verbose: true}); !strings.Contains(got, "otherwise") || strings.Contains(got, "--verbose") {
		t.Error(got)
	}
	if got := written(t, r, JSON); !strings.Contains(got, "otherwise") {
		t.Error(got)
	}
}

func TestRepeatedAdviceIsPrintedOnce(t *testing.T) {
	r, words := flagged("1.sql", "DROP TABLE a;\nDROP TABLE b;\nDROP TABLE c"), "unique"+strings.Repeat(" word", 20)
	for i, sql := range []string{"SELECT 1;", "SELECT 1;", "SELECT 2;"} {
		r.Findings[i].Advice = []rules.Advice{{Text: words, SQL: sql}}
	}
	for _, format := range []Format{Text, Markdown} {
		got := written(t, r, format)
		for text, want := range map[string]int{"unique": 1, "SELECT 1;": 1, "SELECT 2;": 1, "the same as for": 2} {
			if strings.Count(got, text) != want {
				t.Errorf("%q is not there %d times:\n%s", text, want, got)
			}
		}
	}
}

func TestHostsThatDifferAreShown(t *testing.T) {
	host := func(name string, shard int, rows, bytes uint64) estimator.HostEstimate {
		return estimator.HostEstimate{Host: &estimator.Host{Address: name}, Shard: shard, Figures: &estimator.Figures{TableRows: rows, WriteBytes: bytes}}
	}
	even := []estimator.HostEstimate{host("a", 1, 100, 100), host("b", 1, 99, 90), host("c", 2, 130, 140), host("d", 2, 130, 140)}
	if got := oddHosts(&estimator.Estimate{Hosts: even}); got != nil {
		t.Errorf("even hosts give %q", got)
	}
	uneven := append(slices.Clone(even), host("e", 3, 900, 900), host("f", 3, 900, 900), host("g", 2, 13, 14))
	want := []string{"e, f: writes 900 B, against 140 B on a typical host", "g: only 13 rows (10%) of its shard"}
	if got := oddHosts(&estimator.Estimate{Hosts: uneven}); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestStepsHaveATotal(t *testing.T) {
	r := flagged("1.sql", "DROP TABLE a;\nDROP TABLE b;\nDROP TABLE c")
	for i, s := range r.Statements[1:] {
		s.Step.Replaces = r.Statements[0].Step
		s.Step.Estimate = &estimator.Estimate{Precision: estimator.Precision(i), Total: &estimator.Figures{Parts: 2, WriteBytes: 100, RowsRemoved: 10, TableRows: 100}}
	}
	r.Statements, r.Findings = r.Statements[1:], nil
	if got := textWith(t, r, Options{}); !strings.Contains(got, "all steps: 4 parts, writes about 200 B; removes 20 rows (20%)") {
		t.Error(got)
	}
}

func TestAClearQueueTakesOneLine(t *testing.T) {
	q := &Queue{State: QueueClear, Clusters: []string{"main"}, Source: "zookeeper", Cleanup: &QueueCleanup{Length: 3}}
	var out strings.Builder
	if err := q.Write(&out, Options{Format: Text}); err != nil || out.String() != "queue: clear (main)\n" {
		t.Errorf("got %q, %v", out.String(), err)
	}
}

func TestThePlanIsNotPrintedAgain(t *testing.T) {
	r := flagged("1.sql", "DROP TABLE a")
	r.Queue, r.Verdict = &Queue{State: QueueClear}, "applied: 1 done"
	if got := textWith(t, r, Options{AfterPlan: true}); got != "1 statement in 1 file: 1 error\napplied: 1 done\n" {
		t.Error(got)
	}
	if r.Queue.State = QueueBlocked; !strings.Contains(textWith(t, r, Options{AfterPlan: true}), "queue: blocked") {
		t.Error("a queue that has stopped the run is left out")
	}
}

func TestFindingsFitATerminal(t *testing.T) {
	r := flagged("1.sql", "DROP TABLE /*"+strings.Repeat(" comment", 20)+" */ a -- "+strings.Repeat("more ", 20))
	r.Findings[0].Message = strings.Repeat("this is wrong ", 20)
	for line := range strings.Lines(textWith(t, r, Options{Width: 80})) {
		if len(line) > 81 {
			t.Errorf("too long: %s", line)
		}
	}
}

func TestVerdictWrapsBetweenFlags(t *testing.T) {
	r := &Report{Verdict: "refused: follow the help, or use `--allow ttl-materialize` or `-- ddlgate:ignore ttl-materialize REASON`"}
	var out strings.Builder
	if err := r.Write(&out, Options{Format: Text, Width: 80}); err != nil || !strings.HasSuffix(out.String(), "` or\n    `-- ddlgate:ignore ttl-materialize REASON`\n") {
		t.Errorf("%v:\n%s", err, &out)
	}
}
