package rules

import (
	"fmt"
	"slices"

	"ddlgate/estimator"
	"ddlgate/internal/cure"
	"ddlgate/internal/distinct"
	"ddlgate/parser"
)

var unfinishedAlter = &Rule{
	ID: "unfinished-alter", Group: Live, Severity: Error, ofAllSteps: true,
	Summary: "Work on parts that a killed RENAME COLUMN or DROP COLUMN did not reach",
	Problem: `Where the mutation of a RENAME COLUMN was killed, the parts that it did not reach hold the values under the old name, and read as defaults.
A mutation, a merge or a copy then loses those values. So does renaming the column back. After a killed DROP COLUMN, the old values return in a new column of that name, which is a warning.

This looks at the parts, so it does not matter who ran the rename. The error comes where a part has a column that the table lacks, and lacks one of the same
type. An insert that overlapped a rename can leave such a part too. A killed DROP COLUMN beside a newer column looks the same, and is safe to allow. Where several columns may be the new one, no SQL is printed. The examples suppose that a rename of state to status was killed.`,
	Given: eventsTable,
	Bad:   "ALTER TABLE events RENAME COLUMN status TO state;",
	Good:  "ALTER TABLE events ADD COLUMN state String MATERIALIZED '', MODIFY COLUMN status DEFAULT state;",
	check: func(p *pass) {
		if p.Facts == nil || !p.firstStep() {
			return
		}
		if checkReturningValues(p); !p.Effect.Mutation && p.Statement.Kind != parser.Optimize && p.Sources() == nil {
			return
		}
		// The values are safe once the old name is added again, and not wanted where the new one is dropped.
		atRisk := slices.DeleteFunc(cure.Renamed(p.Facts.Misnamed), func(m estimator.Misnamed) bool {
			// The connected host may have the old name where the host at risk lacks it.
			added := orUnknown(p.Before.Table(m.Table)).Column(m.Old) != nil && orUnknown(p.steps[p.first].Before.Table(m.Table)).Column(m.Old) == nil
			return added || m.Table == p.Target && slices.ContainsFunc(p.Statement.Commands, func(c *parser.Command) bool {
				return c.Op == parser.OpAddColumn && c.Name == m.Old || c.Op == parser.OpDropColumn && c.Name == m.Heirs()
			})
		})
		if len(atRisk) == 0 {
			return
		}
		f := Finding{Span: p.mainSpan(), Message: cure.MisnamedText(atRisk) + "; this would lose those values"}
		lead := fmt.Sprintf("if %s was renamed to %s, run this soon, since a merge loses them too,", atRisk[0].Old, atRisk[0].Heirs())
		f.Advice = stepsAdvice(lead, cure.RepairMisnamed(atRisk))
		if text := cure.Unsure(atRisk); text != "" {
			f.Advice = append(f.Advice, Advice{Text: text})
		}
		f.Steps = len(f.Advice)
		p.report(f)
	},
}

// checkReturningValues finds a new column whose name some parts still hold. The cure of a rename adds it for that very reason, and has the other column read it.
func checkReturningValues(p *pass) {
	for _, c := range p.Statement.Commands {
		var hosts []string
		for _, m := range p.Facts.Misnamed {
			if heir := p.Result.Column(m.Heirs()); c.Op == parser.OpAddColumn && m.Table == p.Target && m.Old == c.Name && m.Redefined == "" && (heir == nil || !heir.Default.Reads(m.Old)) {
				hosts = distinct.Append(hosts, m.Host)
			}
		}
		if hosts != nil && p.Table.Column(c.Name) == nil {
			p.report(Finding{
				Span: c.Span, Severity: Warning, Message: fmt.Sprintf("some parts of %s on %s still hold an earlier column %s, whose values return in this one", p.Target, listHosts(hosts), c.Name),
				Advice: []Advice{{Text: "choose another name; or, if those values are not wanted, follow this with CLEAR COLUMN before anything is written to it"}},
			})
		}
	}
}
