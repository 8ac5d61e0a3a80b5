package rules

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"ddlgate/estimator"
	"ddlgate/parser"
	"ddlgate/schema"
)

// A fixture, testdata/rules/ID.sql, marks each finding of its rule on the offending line:
//
//	-- want SEVERITY "regexp of the message and help"
//
// A line `-- file` starts the next migration. `-- history [CONFIG]` starts again with no tables.

var fixtureConfigs = map[string]Config{
	"":           {},
	"waits":      {Waits: true, OneRun: true},
	"live":       {Live: true},
	"one-run":    {OneRun: true},
	"require":    {OnCluster: Require},
	"forbid":     {OnCluster: Forbid},
	"idempotent": {Severity: map[string]Severity{"not-idempotent": Warning}},
}

type fixtureHistory struct {
	config Config
	// files are padded with empty lines, so that their line numbers are the fixture's.
	files []string
}

func readFixture(t *testing.T, id string) (histories []fixtureHistory, lines []string) {
	t.Helper()
	data, err := os.ReadFile("../testdata/rules/" + id + ".sql")
	if err != nil {
		t.Fatal(err)
	}
	lines = strings.Split(string(data), "\n")
	histories = []fixtureHistory{{files: []string{""}}}
	for i, line := range lines {
		if name, ok := strings.CutPrefix(line, "-- history"); ok {
			histories = append(histories, fixtureHistory{config: fixtureConfigs[strings.TrimSpace(name)]})
		}
		h := &histories[len(histories)-1]
		if line == "-- file" || h.files == nil {
			h.files = append(h.files, strings.Repeat("\n", i))
		}
		h.files[len(h.files)-1] += line + "\n"
	}
	return histories, lines
}

func lintFiles(config Config, files ...string) []Finding {
	return lintIn(schema.New(), config, files...)
}

func lintIn(s *schema.Schema, config Config, files ...string) []Finding {
	var scripts []*estimator.Script
	for i, text := range files {
		file := parser.Parse(fmt.Sprintf("%d.sql", i+1), []byte(text), parser.Options{})
		scripts = append(scripts, estimator.Replay(s, file, schema.NewSession("", nil)))
	}
	return Check(nil, scripts, config)
}

var wantForm = regexp.MustCompile(`-- want (\w+) "(.*)"$`)

func TestFixtures(t *testing.T) {
	for _, rule := range offlineRules {
		t.Run(rule.ID, func(t *testing.T) {
			histories, lines := readFixture(t, rule.ID)
			found := map[int]Finding{}
			for _, h := range histories {
				for _, f := range lintFiles(h.config, h.files...) {
					line, _ := f.File.Position(f.Span.Start)
					if _, twice := found[line]; f.Rule == rule.ID && twice || f.Rule == unparsed.ID && rule != unparsed {
						t.Errorf("line %d: unexpected %s: %s", line, f.Rule, f.Message)
					} else if f.Rule == rule.ID {
						found[line] = f
					}
				}
			}
			for i, line := range lines {
				compareWant(t, i+1, wantForm.FindStringSubmatch(line), found[i+1])
			}
		})
	}
}

func compareWant(t *testing.T, line int, want []string, f Finding) {
	t.Helper()
	text := f.Message + "\n" + f.Help()
	switch {
	case want == nil && f.Rule == "":
	case want == nil:
		t.Errorf("line %d: unexpected finding: %s", line, f.Message)
	case f.Rule == "":
		t.Errorf("line %d: no finding", line)
	case string(f.Severity) != want[1] || !regexp.MustCompile(want[2]).MatchString(text) || len(f.Advice) == 0:
		t.Errorf("line %d: want %s %q with advice, got %s:\n%s", line, want[1], want[2], f.Severity, text)
	}
}

// eachAdvice visits the SQL of every finding of the fixtures, with the migrations that came before its statement.
func eachAdvice(t *testing.T, visit func(f Finding, config Config, earlier []string, sql string)) {
	t.Helper()
	for _, rule := range offlineRules {
		histories, _ := readFixture(t, rule.ID)
		for _, h := range histories {
			for _, f := range lintFiles(h.config, h.files...) {
				if f.Rule != rule.ID || f.Step == nil {
					continue
				}
				earlier := append(slices.Clone(h.files[:slices.Index(h.files, f.File.Source)]), f.File.Source[:f.Step.Statement.Span.Start])
				for _, advice := range f.Advice {
					if advice.SQL != "" {
						visit(f, h.config, earlier, advice.SQL)
					}
				}
			}
		}
	}
}

func TestAdvicePassesTheGate(t *testing.T) {
	eachAdvice(t, func(f Finding, config Config, earlier []string, sql string) {
		for _, refusal := range lintFiles(config, append(earlier, sql)...) {
			// A piece of advice may build on the one before it, or repeat a fixture that no server would take. A server runs the advice elsewhere.
			if refusal.File.Source == sql && refusal.Severity == Error && refusal.Rule != serverRefuses.ID {
				t.Errorf("%s refuses the advice of %s: %s\n%s", refusal.Rule, f.Rule, refusal.Message, sql)
			}
		}
	})
}

func TestExamples(t *testing.T) {
	for _, rule := range offlineRules {
		config := Config{}
		if rule.Severity == Off {
			config.Severity = map[string]Severity{rule.ID: Warning}
		}
		of := func(sql string) []Finding {
			return slices.DeleteFunc(lintFiles(config, rule.Given, sql), func(f Finding) bool { return f.File.Name != "2.sql" })
		}
		own := func(f Finding) bool { return f.Rule == rule.ID }
		bad := slices.DeleteFunc(of(rule.Bad), func(f Finding) bool { return !own(f) })
		if len(bad) == 0 || (bad[0].Fix != nil) != rule.Fixable {
			t.Errorf("%s: the bad example gives %d findings; want one, with a fix if the rule is fixable", rule.ID, len(bad))
		}
		for _, f := range of(rule.Good) {
			if own(f) || f.Severity.AtLeast(Warning) {
				t.Errorf("%s: the good example draws %s: %s", rule.ID, f.Rule, f.Message)
			}
		}
	}
}
