package gate

import (
	"errors"
	"flag"
	"slices"
	"strings"
	"testing"

	"ddlgate/internal/chtest"
	"ddlgate/reports"
	"ddlgate/rules"
)

var (
	caseCount = flag.Int("cases", 100, "how many generated statements to hold against the server")
	firstCase = flag.Int("first-case", 0, "the seed of the first")
	noScratch = flag.Bool("no-scratch", false, "judge the generated statements without a rehearsal only")
)

// foreseeing are the rules that say that the server will refuse a statement.
var foreseeing = []string{"server-refuses", "schema-mismatch", "key-column-change", "distributed-target", "projection-delete", "unparsed"}

// foreseen returns the finding by which plan says that the server will refuse the statement, or "".
func foreseen(report *reports.Report, index int) string {
	for _, f := range report.Findings {
		saysSo := slices.Contains(foreseeing, f.Rule) || f.Rule == "breaks-view" && strings.Contains(f.Message, "refuses")
		if f.Step == report.Statements[index].Step && f.Severity == rules.Error && saysSo {
			return f.Rule + ": " + f.Message
		}
	}
	return ""
}

// TestVerdictsAreTheServers judges generated statements by plan, with and without a rehearsal, and then runs them.
func TestVerdictsAreTheServers(t *testing.T) {
	t.Parallel()
	const batchSize = 50
	refused, found := 0, 0
	for from := *firstCase; from < *firstCase+*caseCount; from += batchSize {
		p := modernPlanner(t)
		run := func(sql string) *chtest.ServerError {
			_, err := p.node.Query(t.Context(), sql, chtest.With("database", p.database), chtest.With("mutations_sync", "1"), chtest.With("fsync_metadata", "0"))
			refusal, _ := errors.AsType[*chtest.ServerError](err)
			if err != nil && refusal == nil {
				t.Fatal(err)
			}
			return refusal
		}
		var cases []generated
		var script strings.Builder
		for seed := from; seed < min(from+batchSize, *firstCase+*caseCount); seed++ {
			c := generate(uint64(seed))
			for _, sql := range c.schema {
				_ = run(sql) // see generated
			}
			cases = append(cases, c)
			script.WriteString(c.statement + ";\n")
		}
		plain := p.plan(script.String()).Report
		rehearsed := plain
		if !*noScratch {
			p.options.Rehearse = chtest.Program(t)
			rehearsed = p.plan(script.String()).Report
		}
		for i, c := range cases {
			truth, guess, verdict := run(c.statement), foreseen(plain, i), foreseen(rehearsed, i)
			switch {
			case truth == nil && guess+verdict != "":
				t.Errorf("false alarm: %s\n%s\non %s", max(guess, verdict), c.statement, strings.Join(c.schema, ";\n"))
			case truth != nil && verdict == "" && !*noScratch:
				t.Errorf("the rehearsal missed: %s\n%s\n%+v\non %s", truth.Message, c.statement, rehearsed.Statements[i].Step.Rehearsal, strings.Join(c.schema, ";\n"))
			case truth != nil && guess == "":
				t.Logf("not foreseen: %.220s\n%s", strings.TrimSpace(truth.Message), c.statement)
			}
			if truth != nil {
				if refused++; guess != "" {
					found++
				}
			}
		}
		p.exec("DROP DATABASE " + p.database)
	}
	t.Logf("%d cases: the server refused %d, of which plan foresaw %d without a rehearsal", *caseCount, refused, found)
	if refused < *caseCount/5 || found < refused*8/10 {
		t.Errorf("plan foresaw %d of %d refusals in %d cases", found, refused, *caseCount)
	}
}
