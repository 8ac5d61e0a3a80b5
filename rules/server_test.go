package rules

import (
	"strings"
	"testing"

	"ddlgate/internal/chtest"
	"ddlgate/parser"
)

func TestMain(m *testing.M) { chtest.Main(m) }

// sandbox is a database of its own on a real server.
type sandbox struct {
	t      *testing.T
	node   *chtest.Node
	params []chtest.Param
}

func newSandbox(t *testing.T) sandbox {
	node := chtest.SharedModern(t)
	return sandbox{t, node, []chtest.Param{chtest.With("database", node.NewDatabase(t)), chtest.With("param_id", "202601")}}
}

func (s sandbox) run(script string) {
	s.t.Helper()
	for _, st := range parser.ParseSQL(script).Statements {
		s.node.Exec(s.t, st.SQL, s.params...)
	}
}

func (s sandbox) value(sql string) string {
	s.t.Helper()
	return s.node.Value(s.t, sql, s.params...)
}

func (s sandbox) await(what, sql, want string) {
	s.t.Helper()
	chtest.Eventually(s.t, what, func() bool { return s.value(sql) == want })
}

func (s sandbox) settle() {
	s.t.Helper()
	s.await("the mutations", "SELECT count() FROM system.mutations WHERE database = currentDatabase() AND NOT is_done", "0")
}

const someEvents = `INSERT INTO events (id, dt, user_id, status, hits)
SELECT number, toDateTime('2026-01-01 00:00:00') + number * 3600, number % 50, 'open', 1 FROM numbers(2000);`

// forEachMonth repeats a statement on one partition for each of those that someEvents fills, as its advice says to.
func forEachMonth(script string) string {
	var all []string
	for _, line := range strings.Split(script, "\n") {
		if strings.Contains(line, partitionParameter) {
			all = append(all, strings.ReplaceAll(line, "{id:String}", "'202602'"), strings.ReplaceAll(line, "{id:String}", "'202603'"))
		}
		all = append(all, line)
	}
	return lines(all...)
}

func needsCluster(sql string) bool { return strings.Contains(sql, "ON CLUSTER") }

func TestGoodExamplesRun(t *testing.T) {
	for _, rule := range offlineRules {
		t.Run(rule.ID, func(t *testing.T) {
			if needsCluster(rule.Given) {
				runOnCluster(t, rule)
				return
			}
			s := newSandbox(t)
			if s.run(rule.Given); strings.HasPrefix(rule.Given, eventsTable) {
				s.run(someEvents)
			}
			s.run(rule.Good)
			s.settle()
		})
	}
}

// runOnCluster gives the example a database of its own.
func runOnCluster(t *testing.T, rule *Rule) {
	cluster := chtest.SharedCluster(t)
	database := cluster.NewDatabase(t)
	if strings.HasPrefix(rule.Given, "CREATE DATABASE") {
		database += "_own"
	}
	sandbox{t: t, node: cluster.Nodes[0]}.run(strings.ReplaceAll(rule.Given+"\n"+rule.Good, "shop", database))
}

func TestAdviceIsValidSQL(t *testing.T) {
	s := newSandbox(t)
	eachAdvice(t, func(_ Finding, _ Config, _ []string, sql string) {
		for _, st := range parser.Parse("", []byte(sql), parser.Options{Vars: map[string]string{"CONDITION": "1", "ON_CLUSTER": "ON CLUSTER main"}}).Statements {
			s.node.Exec(t, "EXPLAIN AST "+st.SQL, s.params...)
		}
	})
}

// TestAdviceRuns runs what the rules advise in place of their bad examples.
func TestAdviceRuns(t *testing.T) {
	for _, rule := range offlineRules {
		if !strings.HasPrefix(rule.Given, eventsTable) || rule == keyColumnChange {
			continue
		}
		t.Run(rule.ID, func(t *testing.T) {
			s := newSandbox(t)
			// This advice follows the statement. Any other takes its place.
			if s.run(rule.Given + someEvents); rule == unstableDefault {
				s.run(rule.Bad)
			}
			for _, f := range lintFiles(Config{}, rule.Given, rule.Bad) {
				for _, advice := range f.Advice {
					if f.Rule == rule.ID {
						s.run(forEachMonth(advice.SQL))
						s.settle()
					}
				}
			}
		})
	}
}
