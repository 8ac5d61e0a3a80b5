package rules

import (
	"fmt"
	"slices"

	"ddlgate/estimator"
	"ddlgate/internal/amount"
	"ddlgate/parser"
	"ddlgate/schema"
)

var dataLoss = &Rule{
	ID: "data-loss", Group: Correctness, Severity: Warning,
	Summary: "DROP, TRUNCATE, CLEAR COLUMN or a replacement that discards stored data",
	Problem: `ClickHouse has no transaction to roll back. A column that is made ALIAS or EPHEMERAL loses its values too, at the next
merge, and so does one that loses its DEFAULT before it was materialized, which only the server's parts show.

Where the loss is meant, say so in an ignore comment. This is quiet for Distributed tables, for views that keep no rows of their own, and for tables and columns that the same file added.`,
	Given: eventsTable,
	Bad:   "ALTER TABLE events DROP PARTITION 202401;",
	Good:  "ALTER TABLE events DETACH PARTITION 202401;",
	check: checkDataLoss,
}

func checkDataLoss(p *pass) {
	lossOfDefaults(p)
	var columns []*parser.Command
	for c := range p.changes(estimator.DropParts, estimator.Relink) {
		switch cmd := c.Command; {
		case cmd == nil && c.Table.Table == "":
			lossOfDatabase(p)
		case cmd == nil:
			lossOfTable(p, c.Table)
		case p.Empty():
		case c.Work == estimator.DropParts:
			lossOfPartition(p, cmd)
		case (cmd.Op == parser.OpDropColumn || cmd.Op == parser.OpClearColumn) && !p.addedHere(cmd.Name):
			columns = append(columns, cmd)
		}
	}
	for _, cmd := range p.Statement.Commands {
		if stopsStoring(p, cmd) {
			columns = append(columns, cmd)
		}
	}
	if len(columns) > 0 {
		what := "the column " + columns[0].Name
		if len(columns) > 1 {
			what = fmt.Sprintf("%s and %d more", what, len(columns)-1)
		}
		p.reportLoss(columns[0].Span, fmt.Sprintf("the values of %s in %s", what, p.Target), freeze(p.target(), p.Table))
	}
	for _, cmd := range p.Statement.Commands {
		if cmd.Op == parser.OpDropDetachedPartition {
			p.reportLoss(cmd.Span, "detached parts of "+p.Target.String(), Advice{Text: "system.detached_parts lists them"})
		}
	}
}

func lossOfDefaults(p *pass) {
	for _, e := range p.tables() {
		for _, c := range e.Unstored {
			if c.Rows > 0 {
				p.reportLoss(c.Command.Span, fmt.Sprintf("the values of %s in %s of %s, whose parts do not store it", c.Command.Name, amount.Rows(c.Rows, c.Of), p.Target),
					Advice{"store them first, and wait for that mutation", p.target().alter("MATERIALIZE COLUMN " + parser.QuoteName(c.Command.Name))})
			}
		}
	}
}

// stopsStoring finds a column that becomes ALIAS or EPHEMERAL. The next merge leaves its values out.
func stopsStoring(p *pass, cmd *parser.Command) bool {
	if cmd.Op != parser.OpModifyColumn || !p.costly() {
		return false
	}
	old := p.Table.Column(cmd.Name)
	return old != nil && p.Table.ColumnsKnown && old.Stored() && !cmd.Column.Stored() && !p.addedHere(cmd.Name)
}

func (p *pass) reportLoss(span parser.Span, what string, keep Advice) {
	p.report(Finding{Span: span, Message: "this discards " + what, Advice: []Advice{
		keep, {Text: "if that is meant, say why above it: -- ddlgate:ignore data-loss REASON"},
	}})
}

func freeze(t target, table *schema.Table) Advice {
	if table == nil || !table.MayHaveParts() || table.Kind != schema.Ordinary {
		return Advice{Text: "back it up first"}
	}
	return Advice{"a hard-linked copy, under shadow/ on each host, costs no time", t.alter("FREEZE WITH NAME 'before_drop'")}
}

func lossOfTable(p *pass, name parser.Name) {
	table := p.Before.Table(name)
	// A server's schema is whole, so a table that it lacks does not exist.
	if table != nil && p.Session.Empty(table) || p.config.Live && (table == nil || !table.Defined) {
		return
	}
	t := p.target()
	if name != p.Target {
		t.name = nameSQL(name)
	}
	p.reportLoss(p.Statement.TargetSpan, "all rows of "+name.String(), freeze(t, table))
}

func lossOfPartition(p *pass, cmd *parser.Command) {
	what := "all rows"
	if inPartition(cmd) {
		what = p.text(cmd.Partition.Span)
	}
	keep := freeze(p.target(), p.Table)
	if cmd.Op == parser.OpDropPartition && cmd.Partition != nil {
		keep = Advice{"detaching keeps the files, and ATTACH brings them back", p.target().alter("DETACH " + p.text(cmd.Partition.Span))}
	}
	p.reportLoss(cmd.Span, fmt.Sprintf("%s of %s", what, p.Target), keep)
}

func lossOfDatabase(p *pass) {
	name := p.Target.Database
	holdsData := slices.ContainsFunc(p.Before.Tables(), func(t *schema.Table) bool {
		return t.Name.Database == name && t.MayStoreData() && !p.Session.Empty(t)
	})
	createdHere := slices.ContainsFunc(p.script.Steps, func(s *estimator.Step) bool {
		st := s.Statement
		return st.Kind == parser.CreateDatabase && !st.Guard.Present && s.Target == p.Target && st.Span.Start < p.Statement.Span.Start && sameTrack(s, p.Step)
	})
	if holdsData || !createdHere {
		p.reportLoss(p.Statement.TargetSpan, "the data of every table in the database "+name, Advice{Text: "back it up first, with BACKUP DATABASE"})
	}
}

// addedHere reports whether the same file added the column, and has changed no rows since.
func (p *pass) addedHere(column string) bool {
	for step := range p.earlier(p.Table) {
		if step.File != p.File || step.Statement.Kind == parser.Insert || step.Effect.Mutation && !step.Effect.Metadata {
			break
		}
		if step.Table.Column(column) == nil && step.Result.Column(column) != nil {
			return slices.ContainsFunc(step.Statement.Commands, func(cmd *parser.Command) bool {
				return cmd.Op == parser.OpAddColumn && cmd.Name == column
			})
		}
	}
	return false
}
