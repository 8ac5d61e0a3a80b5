package rules

import (
	"fmt"
	"slices"

	"ddlgate/estimator"
	"ddlgate/parser"
	"ddlgate/schema"
)

var refreshedTable = &Rule{
	ID: "refreshed-table", Group: Correctness, Severity: Warning, ofAllSteps: true,
	Summary: "A change that the next refresh of a view undoes, or carries into its target",
	Problem: `Without APPEND, each refresh works out its whole target anew, in a copy that it then swaps in. Rows that were updated, deleted or attached there
are then as the query gives them. This is quiet where the run also drops or changes the view, or changes the rows of one of its sources.

The target keeps nothing that its sources have lost, unlike that of a view which runs on each insert. ` + "`plan`" + ` therefore reports a dropped
partition, a TRUNCATE or a TTL on a source.

A refresh that is under way also brings back the target's old definition after an ALTER. ` + "`apply`" + ` waits for it, and checks. With another tool,
run SYSTEM STOP VIEW on each host first; ` + "`lint`" + ` has a note on that.`,
	Given: eventsTable + `
CREATE TABLE latest (user_id UInt64, status String) ENGINE = MergeTree ORDER BY user_id;
CREATE MATERIALIZED VIEW latest_mv REFRESH EVERY 1 HOUR TO latest AS SELECT user_id, argMax(status, dt) AS status FROM events GROUP BY user_id;`,
	Bad:  "DELETE FROM latest WHERE user_id = 42;",
	Good: "DELETE FROM events WHERE user_id = 42;",
	check: func(p *pass) {
		if p.Statement.Commands == nil && p.Statement.Kind != parser.Truncate || !p.firstStep() || p.New(p.Table) {
			return
		}
		checkUndone(p)
		checkRefreshSource(p)
		if view := p.RacingRefresh(); view != nil && !p.config.Live && !p.stoppedViews() {
			p.report(Finding{
				Span: p.mainSpan(), Severity: Note, like: likeness{cause: "race", subject: p.Target.String()},
				Message: fmt.Sprintf("a refresh of %s that is under way would put back the old definition of %s", view.Name, p.Target),
				Advice:  []Advice{{Text: "run it with `ddlgate apply`, which checks that; or first run SYSTEM STOP VIEW on each host"}},
			})
		}
	},
}

// stoppedViews reports whether the file has told the server to stop a view.
func (p *pass) stoppedViews() bool {
	return slices.ContainsFunc(p.script.Steps, func(s *estimator.Step) bool {
		return s.Statement.Kind == parser.System && slices.ContainsFunc(slices.Collect(parser.Tokens(s.Statement.SQL)), func(t parser.Token) bool { return t.Is("VIEW") || t.Is("VIEWS") })
	})
}

// refreshSources returns the tables whose rows a view's query reads.
func (p *pass) refreshSources(view *schema.Table) (tables []*schema.Table) {
	if view.Query == nil {
		return nil
	}
	for _, read := range p.Before.Reads(view.Query, schema.Session{Database: view.Name.Database}) {
		tables = append(tables, p.storage(read.Name))
	}
	return tables
}

func changesRowsByHand(cmd *parser.Command) bool {
	return cmd.Where != nil || slices.Contains([]parser.Op{parser.OpDropPartition, parser.OpAttachPartition, parser.OpReplacePartition, parser.OpClearColumn}, cmd.Op)
}

func checkUndone(p *pass) {
	commands := p.Written().Statement.Commands
	at := slices.IndexFunc(commands, changesRowsByHand)
	if at < 0 {
		return
	}
	view := p.Before.Replacer(p.Target)
	if p.Table.Replaces() && p.Table.Target.Table == "" {
		view = p.Table
	}
	if view == nil || !p.staysAsItIs(view) || slices.ContainsFunc(p.refreshSources(view), p.changedInFile) {
		return
	}
	p.report(Finding{
		Span: commands[at].Span, Message: fmt.Sprintf("the next refresh of %s works out all of %s anew, and so undoes this", view.Name, p.Target),
		Advice: []Advice{{Text: "change the rows that the view reads, or its query with MODIFY QUERY"}},
	})
}

// changedInFile reports whether this file changes rows of a table.
func (p *pass) changedInFile(t *schema.Table) bool {
	changes := func(s *estimator.Step) bool { return slices.ContainsFunc(s.Statement.Commands, changesRowsByHand) }
	return t.ID != 0 && slices.ContainsFunc(p.candidates(t, "changes rows by hand", changes), func(i int) bool {
		return p.steps[i].Written().File == p.Written().File && changes(p.steps[i])
	})
}

// checkRefreshSource finds old rows that go from a table, and so from what a refresh makes of it.
func checkRefreshSource(p *pass) {
	if !p.config.Live || !slices.ContainsFunc(p.Effect.Changes, func(c estimator.Change) bool { return c.Work == estimator.DropParts }) &&
		!slices.ContainsFunc(p.Written().Statement.Commands, func(cmd *parser.Command) bool { return cmd.Op == parser.OpModifyTTL }) {
		return
	}
	var targets []string
	for _, t := range append(twinsIn(p.Before, p.Table), p.Table) {
		for _, view := range p.Before.Readers(t.Name) {
			if view.Replaces() && p.staysAsItIs(view) {
				targets = append(targets, p.Before.Storage(view.Name).String())
			}
		}
	}
	if targets != nil {
		p.report(Finding{
			Span: p.mainSpan(), Message: fmt.Sprintf("each refresh works out %s from the rows that %s still has, so what stems from the others goes there too", listHosts(targets), p.Target),
			Advice: []Advice{{Text: "if that history is to stay, first copy it to a table that no refresh replaces"}},
		})
	}
}
