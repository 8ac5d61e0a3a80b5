package rules

import (
	"fmt"
	"slices"

	"ddlgate/estimator"
	"ddlgate/internal/amount"
	"ddlgate/internal/classify"
	"ddlgate/parser"
)

var unstableDefault = &Rule{
	ID: "unstable-default", Group: Correctness, Severity: Warning,
	Summary: "A default by which old rows change their values",
	Problem: `ADD COLUMN writes nothing: old parts compute the column from its default on each read, until a merge stores it. A default such as
` + "`now()` or `generateUUIDv4()`" + ` then gives old rows another value each time, and on each replica. For the same reason they change when
the default does, or a column that it reads, if only in its type or time zone. MATERIALIZE COLUMN stores the values: after the ADD, and before any such change.
A copy by INSERT ... SELECT changes such a MATERIALIZED column too, since it computes it anew.

With a server, the parts that lack the column are counted. Without one, the migrations tell which columns were only added.
This is quiet where a MATERIALIZED column gets another formula, and both always give the same for a row.`,
	Given: eventsTable,
	Bad:   "ALTER TABLE events ADD COLUMN token UUID DEFAULT generateUUIDv4();",
	Good: `ALTER TABLE events ADD COLUMN token UUID DEFAULT generateUUIDv4();
-- ddlgate:ignore materialize-all every row needs its token
ALTER TABLE events MATERIALIZE COLUMN token;`,
	check: func(p *pass) {
		if p.Statement.Kind == parser.Insert && p.Statement.Query != nil && p.firstStep() {
			checkRecomputed(p)
		}
		if len(p.Statement.Commands) == 0 || !p.costly() {
			return
		}
		for _, cmd := range p.Statement.Commands {
			checkAddedDefault(p, cmd)
		}
		checkShifts(p)
	},
}

// checkRecomputed finds a MATERIALIZED column that a copy computes anew, where its source has stored other values.
func checkRecomputed(p *pass) {
	for _, c := range p.Table.ComputedColumns() {
		if c.DefaultKind != "MATERIALIZED" || slices.Contains(p.Statement.Columns, c.Name) || classify.Unsteady(c.Default, p.Table) == nil {
			continue
		}
		for _, source := range p.Sources() {
			if source.ID != p.Table.ID && source.Column(c.Name) != nil && p.mayHoldRows(source) {
				p.report(Finding{
					Span:    p.Statement.Query.Span,
					Message: fmt.Sprintf("this does not copy %s from %s, but computes it anew as %.60s", c.Name, source.Name, brief(c.Default.Text)),
					Advice:  []Advice{{Text: carryMaterialized}},
				})
				break
			}
		}
	}
}

func checkAddedDefault(p *pass, cmd *parser.Command) {
	if cmd.Op != parser.OpAddColumn || !cmd.Column.Stored() || p.Table.Column(cmd.Name) != nil {
		return
	}
	node := classify.Unsteady(cmd.Column.Default, p.Result)
	if node == nil || !p.Result.Unstored(cmd.Name) && p.Result.Column(cmd.Name) != nil {
		return
	}
	writesColumns := func(s *estimator.Step) bool {
		return slices.ContainsFunc(s.Effect.Changes, func(c estimator.Change) bool {
			return c.Work == estimator.MaterializeColumn || c.Work == estimator.ApplyTTL
		})
	}
	for step := range p.laterWhere(p.Table, "writes columns", writesColumns) {
		// A TTL that is applied to every part writes the columns that it reads too.
		if slices.ContainsFunc(step.Effect.Changes, func(c estimator.Change) bool {
			return c.Work == estimator.MaterializeColumn && c.Command.Name == cmd.Name ||
				c.Work == estimator.ApplyTTL && slices.ContainsFunc(c.Command.TTL, func(r parser.TTLRule) bool { return r.Action == parser.TTLDelete && r.Expr.Reads(cmd.Name) })
		}) {
			return
		}
	}
	p.report(Finding{
		Span:    node.Span,
		Message: fmt.Sprintf("the old rows of %s compute %s on each read, so their values change with %.60s", p.Target, cmd.Name, brief(node.Text)),
		Advice:  []Advice{p.storeColumn(cmd.Name, "store the values straight after this")},
		like:    likeness{cause: "added", subject: cmd.Name + " in " + p.Target.String()},
	})
}

func (p *pass) storeColumn(column, text string) Advice {
	if p.Table.Replicated() && classify.Unsteady(p.defaultOf(column), p.Result) != nil {
		text += "; each replica computes its own, so they may differ"
	}
	return Advice{text, p.target().alter("MATERIALIZE COLUMN " + parser.QuoteName(column))}
}

func (p *pass) defaultOf(column string) *parser.Expr {
	if c := p.Result.Column(column); c != nil {
		return c.Default
	}
	return nil
}

func checkShifts(p *pass) {
	report := func(shift estimator.Shift, rows string) {
		// Such a column holds nothing but its formula, so whoever changes that means the values to follow.
		if c := shift.Command.Column; c != nil && c.Name == shift.Column && c.DefaultKind == "MATERIALIZED" && derived(p, c.Name) && classify.Unsteady(c.Default, p.Result) == nil {
			return
		}
		p.report(Finding{
			Span:    shift.Command.Span,
			Message: fmt.Sprintf("this changes %s in %s, which never stored it and compute it from its default", shift.Column, rows),
			Advice:  []Advice{p.storeColumn(shift.Column, "to keep their values, store them first, and wait for that mutation")},
		})
	}
	for _, e := range p.tables() {
		for _, c := range e.Unstored {
			// data-loss has the default that is removed.
			if c.Rows > 0 && c.Command.Remove == "" {
				report(estimator.Shift{Command: c.Command, Column: c.Column}, "up to "+amount.Rows(c.Rows, c.Of)+" of "+p.Target.String())
			}
		}
	}
	if p.Estimate != nil {
		return
	}
	for _, shift := range p.Shifts() {
		if p.Table.Unstored(shift.Column) {
			report(shift, "the oldest rows of "+p.Target.String())
		}
	}
}
