package rules

import (
	"fmt"
	"slices"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/parser"
	"ddlgate/schema"
)

var mutationRace = &Rule{
	ID: "mutation-race", Group: Correctness, Severity: Error,
	Summary: "A column or table that is dropped or renamed while a mutation may still read it",
	Problem: `A mutation runs in the background, long after its statement has returned. The server refuses to drop a column that it
uses, but lets a table go that its subquery reads; the mutation then fails for ever. ` + "`lint`" + ` looks within one file, and
` + "`plan`" + ` across the pending ones. ` + "`apply` and `client`" + ` wait for each mutation, so this is quiet there.`,
	Given: eventsTable + "\nALTER TABLE events ADD COLUMN views UInt32;",
	Bad: `ALTER TABLE events UPDATE views = hits WHERE dt >= '2026-01-01';
ALTER TABLE events RENAME COLUMN hits TO old_hits;`,
	Good: `ALTER TABLE events UPDATE views = hits WHERE dt >= '2026-01-01' SETTINGS mutations_sync = 2;
ALTER TABLE events RENAME COLUMN hits TO old_hits;`,
	check: checkMutationRace,
}

func checkMutationRace(p *pass) {
	race := func(span parser.Span, what string, among []int, reads func(*estimator.Step) bool) {
		for step := range p.runningAmong(among) {
			if reads(step) {
				p.report(Finding{
					Span:    span,
					Message: fmt.Sprintf("the mutation of %s may still be running, and it uses %s", p.where(step), what),
					Advice:  []Advice{waitAdvice(p, step)},
				})
				return
			}
		}
	}
	st := p.Statement
	for _, cmd := range st.Commands {
		if cmd.Op == parser.OpDropColumn || cmd.Op == parser.OpRenameColumn {
			race(cmd.Span, "the column "+cmd.Name, p.unawaited, func(step *estimator.Step) bool {
				return step.Table.ID == p.Table.ID && usesColumn(step, cmd.Name) || readsTable(step, p.Target, cmd.Name)
			})
		}
	}
	var names []parser.Name
	switch st.Kind {
	case parser.DropTable, parser.DropView, parser.DropDictionary, parser.Detach:
		names = append([]parser.Name{st.Target}, st.Others...)
	case parser.RenameTable:
		for _, pair := range st.Renames {
			names = append(names, pair.From)
		}
	}
	for _, name := range names {
		name = p.Session.Resolve(name)
		race(st.TargetSpan, name.String(), p.lookingOut, func(step *estimator.Step) bool { return readsTable(step, name, "") })
	}
}

func waitAdvice(p *pass, mutation *estimator.Step) Advice {
	return Advice{
		Text: "run the file with `ddlgate apply`, which waits for each mutation, or move this to a later migration, for when this gives 0",
		SQL: fmt.Sprintf("SELECT count() FROM %s WHERE table = %s AND NOT is_done;",
			p.everyHost(p.target()).of("system.mutations"), parser.QuoteString(mutation.Target.Table)),
	}
}

func usesColumn(step *estimator.Step, column string) bool {
	reads := func(e *parser.Expr) bool { return e.Reads(column) }
	for _, c := range step.Effect.Changes {
		cmd := c.Command
		switch {
		case !c.Mutation || c.Work == estimator.Relink:
		case slices.Contains(c.Columns, column), slices.ContainsFunc(classify.Evaluated(cmd), reads):
			return true
		case c.Work == estimator.MaterializeColumn:
			if target := step.Table.Column(cmd.Name); target != nil && target.Default.Reads(column) {
				return true
			}
		case c.Work == estimator.BuildIndex:
			if slices.ContainsFunc(step.Table.AllIndexes(), func(i *parser.Index) bool { return i.Name == cmd.Name && i.Expr.Reads(column) }) {
				return true
			}
		}
	}
	return false
}

// readsTable reports whether a mutation looks into another table, and at that column if one is given.
func readsTable(step *estimator.Step, name parser.Name, column string) bool {
	return hasQuery(step, func(query *parser.Query) bool {
		return (column == "" || query.Mentions(column)) && slices.ContainsFunc(query.Tables, func(t parser.Name) bool {
			return schema.SameName(step.Session.Resolve(t), name)
		})
	})
}

func hasQuery(step *estimator.Step, test func(*parser.Query) bool) bool {
	for _, cmd := range step.Statement.Commands {
		for _, e := range classify.Evaluated(cmd) {
			for node := range e.Nodes() {
				if query := queryOf(node); query != nil && test(query) {
					return true
				}
			}
		}
	}
	return false
}

// queryOf returns the query that a node stands for: a subquery, x IN table, or a look-up in a dictionary or Join table.
func queryOf(node *parser.Expr) *parser.Query {
	sql := ""
	switch {
	case node.Kind == parser.Subquery:
		sql = node.Text
	case classify.ReadsTable(node):
		sql = "SELECT * FROM " + node.Args[1].Text
	case node.Kind == parser.Call && classify.LooksUp(node.Name) && len(node.Args) > 0:
		sql = "SELECT " + node.Text + " FROM " + node.Args[0].Name
	default:
		return nil
	}
	if statements := parser.Parse("", []byte(sql), parser.Options{}).Statements; len(statements) == 1 {
		return statements[0].Query
	}
	return nil
}
