package gate

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"ddlgate/internal/chtest"
	"ddlgate/internal/config"
	"ddlgate/parser"
	"ddlgate/rules"
)

var (
	// notOnOwnDatabase matches a file that reaches beyond the test's database, or needs values.
	notOnOwnDatabase = regexp.MustCompile(`(?i)Kafka|\bURL\b\(|\bS3|MySQL|PostgreSQL|remote|HOST |DATABASE |system\.|\$\{|\{\{|Alias\(|REFRESH EVERY \d+ SECOND|\bUSE\b`)
	fixtureDatabase  = regexp.MustCompile(`\b(?:db|shop)([.,]|',)`)

	// settledByServer are the rules whose doubts an empty table ends, or that a test of refusals covers.
	settledByServer = []string{"server-refuses", "unparsed", "unused-ignore", "ttl-shortened", "unstable-default", "copy-and-swap"}
	// lintAlone matches what only the files can tell, or only a run without a server needs.
	lintAlone = regexp.MustCompile(`if it exists|would put back the old definition|although it has another query`)
)

// TestPlanFindsWhatLintFinds runs the earlier files of the rules' fixtures, and plans the next. plan reads only part of the schema, and must lose no finding by that.
func TestPlanFindsWhatLintFinds(t *testing.T) {
	c := chtest.SharedCluster(t)
	compared := 0
	for _, rule := range rules.All() {
		if rule.Group != rules.Correctness || slices.Contains(settledByServer, rule.ID) {
			continue
		}
		data, _ := os.ReadFile("../../testdata/rules/" + rule.ID + ".sql") // the rules on folders have none
		for history := range strings.SplitSeq(string(data), "\n-- history") {
			if strings.Contains(history, "-- file\n") {
				compared += comparePlanWithLint(t, clusterPlanner(t, c), rule.ID, regexp.MustCompile(`^ [\w-]+\n`).ReplaceAllString(history, ""))
			}
		}
	}
	if t.Logf("compared %d findings", compared); compared < 50 {
		t.Error("too few fixtures ran for this to show anything")
	}
}

func comparePlanWithLint(t *testing.T, p planner, rule, history string) (compared int) {
	history = strings.ReplaceAll(fixtureDatabase.ReplaceAllString(history, p.database+"$1"), "MergeTree('/", "MergeTree('/"+p.database+"/")
	files := strings.Split(history, "-- file\n")
	var done []string
	for i, file := range files {
		if notOnOwnDatabase.MatchString(file) {
			break
		}
		if i > 0 && strings.Contains(file, "-- want") {
			compared += compareFile(t, p, rule, strings.Join(done, ";\n"), file)
		}
		for _, st := range parser.ParseSQL(file).Statements {
			if i == len(files)-1 || st.Rollback || st.Target.Database != "" && st.Target.Database != p.database || st.Kind == parser.Set || st.Kind == parser.System {
				continue
			}
			// lint is not told of what the server refuses.
			if _, err := p.node.Query(t.Context(), st.SQL, chtest.With("database", p.database), chtest.With("fsync_metadata", "0"), chtest.With("alter_sync", "0")); err == nil {
				done = append(done, st.SQL)
			}
		}
	}
	return compared
}

func compareFile(t *testing.T, p planner, rule, earlier, file string) (compared int) {
	linted, err := Lint(t.Context(), &Options{Configs: &config.Finder{Fixed: &config.File{}}, Texts: []Text{{Name: "1.sql", SQL: []byte(earlier)}, {Name: "2.sql", SQL: []byte(file)}}})
	if err != nil {
		t.Fatal(err)
	}
	plan := p.plan(file)
	for _, f := range linted.Report.Findings {
		if f.File.Name != "2.sql" || f.Rule != rule || f.Step == nil || lintAlone.MatchString(f.Message) {
			continue
		}
		if compared++; !slices.ContainsFunc(plan.Report.Findings, func(live rules.Finding) bool {
			return live.Step != nil && live.Step.Statement.Span == f.Step.Statement.Span && slices.Contains([]string{rule, "server-refuses", "schema-mismatch"}, live.Rule)
		}) {
			t.Errorf("only lint says that %s: %s", f.Message, f.Step.Statement.SQL)
		}
	}
	return compared
}
