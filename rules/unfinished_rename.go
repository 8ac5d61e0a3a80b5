package rules

import (
	"fmt"
	"slices"

	"ddlgate/estimator"
	"ddlgate/internal/cure"
	"ddlgate/parser"
)

var unfinishedRename = &Rule{
	ID: "unfinished-rename", Group: Live, Severity: Error, ofAllSteps: true,
	Summary: "A rewrite or a copy of parts that hold a column under its old name",
	Problem: `Where the mutation of a RENAME COLUMN was killed, the parts that it did not reach hold the values under the old name, and read as defaults.
A mutation, a merge or a copy then loses those values. So does renaming the column back.

This looks at the parts, so it does not matter who ran the rename. It fires where a part has a column that the table lacks, and lacks one of the same
type. A killed DROP COLUMN beside a newer column looks the same, and is safe to allow. The examples suppose that a rename of state to status was killed.`,
	Given: eventsTable,
	Bad:   "ALTER TABLE events RENAME COLUMN status TO state;",
	Good:  "ALTER TABLE events ADD COLUMN state String MATERIALIZED '', MODIFY COLUMN status DEFAULT state;",
	check: func(p *pass) {
		if p.Facts == nil || !p.firstStep() {
			return
		}
		// The values are safe once the old name is added again, and not wanted where the new one is dropped.
		atRisk := slices.DeleteFunc(slices.Clone(p.Facts.Misnamed), func(m estimator.Misnamed) bool {
			return orUnknown(p.Before.Table(m.Table)).Column(m.Old) != nil || m.Table == p.Target && slices.ContainsFunc(p.Statement.Commands, func(c *parser.Command) bool {
				return c.Op == parser.OpAddColumn && c.Name == m.Old || c.Op == parser.OpDropColumn && c.Name == m.New
			})
		})
		if len(atRisk) == 0 {
			return
		}
		f := Finding{Span: p.mainSpan(), Message: cure.MisnamedText(atRisk) + "; this would lose those values"}
		lead := fmt.Sprintf("if %s was renamed to %s, run this soon, since a merge loses them too,", atRisk[0].Old, atRisk[0].New)
		f.Advice = stepsAdvice(lead, cure.RepairMisnamed(atRisk))
		f.Steps = len(f.Advice)
		p.report(f)
	},
}
