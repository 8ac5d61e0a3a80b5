package rules

import (
	"fmt"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/amount"
	"ddlgate/parser"
)

var copiesRemain = &Rule{
	ID: "copies-remain", Group: Correctness, Severity: Note,
	Summary: "A DELETE from a table whose rows also lie in a view's target, or in detached parts, or an UPDATE that a stored default does not follow",
	Problem: `A materialized view sees only inserts, and a mutation only attached parts. Where rows must be erased, as on a customer's request,
each copy needs a statement of its own. Backups and the copies of FREEZE are not looked for.
An UPDATE leaves the stored values of a column whose DEFAULT was computed from the one that it sets.`,
	Given: breaksView.Given,
	Bad:   "DELETE FROM events WHERE user_id = 42;",
	Good:  "-- ddlgate:ignore copies-remain the totals name no user\nDELETE FROM events WHERE user_id = 42;",
	check: func(p *pass) {
		for c := range p.changes(estimator.DeleteRows, estimator.MaskRows) {
			if !p.Empty() && p.firstStep() {
				checkCopies(p, c.Command)
			}
			return
		}
		for _, shift := range p.Shifts() {
			if c := p.Table.Column(shift.Column); shift.Command.Assignments != nil && c.DefaultKind == "DEFAULT" && !p.Empty() && p.firstStep() {
				p.report(Finding{
					Span:    shift.Command.Span,
					Message: fmt.Sprintf("the stored values of %s stay as its default, %.60s, computed them before this", c.Name, c.Default.Text),
					Advice:  []Advice{{Text: "if they are to follow, or must be erased, set that column too"}},
					like:    likeness{cause: "default", subject: c.Name + " in " + p.Target.String()},
				})
			}
		}
	},
}

func checkCopies(p *pass, cmd *parser.Command) {
	var places []string
	var advice []Advice
	for _, t := range p.Before.Reached(p.Target) {
		if t.ID != p.Table.ID && t.ID != p.storage(p.Target).ID && t.MayStoreData() && !p.deletesFrom[t.ID] {
			places = append(places, t.Name.String())
		} else if t.Target.Table != "" && p.Before.Table(t.Target) == nil {
			places = append(places, t.Target.String())
		}
	}
	if places != nil {
		places = []string{strings.Join(places, ", ") + ", which views have filled from it"}
		advice = []Advice{{Text: "if the rows must be erased, delete what stems from them there too"}}
	}
	if p.Facts != nil && p.Facts.Detached > 0 {
		places = append(places, "its "+amount.Of(p.Facts.Detached, "detached part"))
		advice = append(advice, Advice{"this lists the detached parts, which ALTER TABLE ... DROP DETACHED PART removes",
			"SELECT hostName(), name, reason FROM " + p.everyHost(p.target()).of("system.detached_parts") + " WHERE " + p.mutationsOfTarget() + ";"})
	}
	if places != nil {
		p.report(Finding{Span: cmd.Span, Advice: advice, Message: fmt.Sprintf("this deletes from %s alone; copies may remain in %s", p.Target, strings.Join(places, ", and in "))})
	}
}
