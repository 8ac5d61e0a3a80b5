package rules

import (
	"fmt"

	"ddlgate/estimator"
	"ddlgate/parser"
)

var materializeAll = &Rule{
	ID: "materialize-all", Group: Cost, Severity: Warning,
	Summary: "MATERIALIZE, REWRITE PARTS or APPLY DELETED MASK on a whole table",
	Problem: `One mutation then goes through every part, and all later mutations of the table wait for it. New parts get a new index,
projection or column without it, so old partitions that nobody queries can often be left alone. A TTL that is only
recalculated draws no finding, unless the file resets the table setting while the mutation may still need it.`,
	Given: eventsTable + "\nALTER TABLE events ADD INDEX by_status status TYPE set(100) GRANULARITY 4;",
	Bad:   "ALTER TABLE events MATERIALIZE INDEX by_status;",
	Good:  "ALTER TABLE events MATERIALIZE INDEX by_status IN PARTITION ID '202601';",
	check: func(p *pass) {
		for i := range p.Effect.Changes {
			c := &p.Effect.Changes[i]
			if c.Command == nil || inPartition(c.Command) || !p.costly() {
				continue
			}
			if what, ok := materialized[c.Command.Op]; ok && c.Work == estimator.RecalculateTTL {
				checkOvertaken(p, c.Command)
			} else if ok {
				p.report(Finding{
					Span:    c.Command.Span,
					Message: fmt.Sprintf("this %s every part of %s in one mutation%s", what, p.Target, p.andHolds()),
					Advice:  []Advice{p.perPartition(c.Command)},
				})
			}
		}
	},
}

func checkOvertaken(p *pass, cmd *parser.Command) {
	if reset := overtakenBy(p); reset != nil {
		p.report(Finding{
			Span:    cmd.Span,
			Message: fmt.Sprintf("this rewrites every part of %s that it has not reached when %s changes the table's setting", p.Target, p.where(reset)),
			Advice:  []Advice{{Text: "move " + p.where(reset) + " to a later migration, to be run once system.mutations shows this as done"}},
		})
	}
}

var materialized = map[parser.Op]string{
	parser.OpMaterializeIndex:      "builds the index in",
	parser.OpMaterializeColumn:     "writes the column in",
	parser.OpMaterializeProjection: "builds the projection in",
	parser.OpMaterializeTTL:        "rewrites",
	parser.OpRewriteParts:          "rewrites",
	parser.OpApplyDeletedMask:      "removes the deleted rows from",
}
