package rules

import (
	"fmt"

	"ddlgate/estimator"
	"ddlgate/schema"
)

const projectionMode = "lightweight_mutation_projection_mode"

var projectionDelete = &Rule{
	ID: "projection-delete", Group: Correctness, Severity: Error,
	Summary: "DELETE FROM on a table with projections, in mode throw",
	Problem: `A projection would still count the hidden rows, so by default the server refuses with code 344. The table setting
` + "`" + projectionMode + "`" + ` lets it rebuild or drop the projection in each changed part instead. A part whose rows are all
hidden loses its projection in either mode, and 26.7 then refuses to merge it with the parts that have one.`,
	Given: eventsTable + "\nALTER TABLE events ADD PROJECTION by_status (SELECT status, count() GROUP BY status);",
	Bad:   "DELETE FROM events WHERE user_id = 42;",
	Good: `ALTER TABLE events MODIFY SETTING lightweight_mutation_projection_mode = 'rebuild';
DELETE FROM events WHERE user_id = 42;`,
	check: func(p *pass) {
		for c := range p.changes(estimator.MaskRows) {
			if !refusesLightweightDelete(p.Table) {
				continue
			}
			f := Finding{
				Span:    c.Command.Span,
				Message: fmt.Sprintf("the server refuses DELETE FROM on %s, which has the projection %s", p.Target, p.Table.AllProjections()[0].Name),
				Advice: []Advice{{
					Text: "let it rebuild the projections of the parts that change; 'drop' is cheaper, and leaves those parts without",
					SQL:  p.target().alter("MODIFY SETTING " + projectionMode + " = 'rebuild'"),
				}},
			}
			if !p.config.Server.atLeast(24, 8) {
				f.Advice = []Advice{{Text: "this release has no setting for it: use ALTER TABLE ... DELETE by partition, or drop the projection"}}
			}
			if !p.Table.Defined {
				f.Severity, f.Message = Warning, "unless its "+projectionMode+" is set, "+f.Message
			}
			p.report(f)
		}
	},
}

func refusesLightweightDelete(t *schema.Table) bool {
	mode := t.Setting(projectionMode)
	return len(t.AllProjections()) > 0 && (mode == "" || mode == "throw")
}
