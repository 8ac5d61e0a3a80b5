package rules

import (
	"fmt"
	"slices"

	"ddlgate/estimator"
	"ddlgate/parser"
)

var materializeAll = &Rule{
	ID: "materialize-all", Group: Cost, Severity: Warning, bySize: true,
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
			} else if ok && len(p.Statement.Commands) > 1 && !slices.ContainsFunc(p.Statement.Commands, func(cmd *parser.Command) bool { return cmd.Op != c.Command.Op || inPartition(cmd) }) {
				p.report(judgeSeveral(p, c.Command))
				return
			} else if ok {
				p.report(Finding{
					Span:    c.Command.Span,
					Message: fmt.Sprintf("this %s every part of %s in one mutation%s", what, p.Target, p.andHolds()),
					Advice:  []Advice{p.perPartition(c.Command)},
					like:    p.likeMaterialize(c.Command),
				})
			}
		}
	},
}

// judgeSeveral is one finding for an ALTER that does the same to several indexes, columns or projections.
func judgeSeveral(p *pass, first *parser.Command) Finding {
	f := Finding{
		Span:    first.Span,
		Message: fmt.Sprintf("these %d commands go through every part of %s in one mutation%s", len(p.Statement.Commands), p.Target, p.andHolds()),
		Advice:  []Advice{{Text: "run it one partition at a time, with `ddlgate apply --by-partition`"}},
		like:    p.likeMaterialize(first),
	}
	if p.unpartitioned() {
		f.Advice[0].Text = unsplittableText
	}
	return f
}

func (p *pass) likeMaterialize(cmd *parser.Command) likeness {
	like := p.likeCost(p.Table)
	like.cause = "every part" + p.andHolds()
	if cmd.Name != "" && len(p.Statement.Commands) == 1 {
		like.subject = cmd.Name + " in " + p.Target.String()
	}
	return like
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
