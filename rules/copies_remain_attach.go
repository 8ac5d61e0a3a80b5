package rules

import (
	"strings"

	"ddlgate/internal/classify"
	"ddlgate/internal/distinct"
	"ddlgate/parser"
)

// checkMissed finds an ATTACH of parts that were detached while the table was mutated.
func checkMissed(p *pass) {
	if p.Facts == nil || !p.firstStep() {
		return
	}
	var missed []string
	for _, c := range p.Facts.Missed {
		switch {
		case c.Op == parser.OpDelete, c.Op == parser.OpUpdate && len(c.Assignments) > 0 && c.Assignments[0].Column == "_row_exists":
			missed = distinct.Append(missed, "a delete, so its rows return")
		case c.Op == parser.OpUpdate, c.Op == parser.OpClearColumn:
			missed = distinct.Append(missed, "an update, so the old values return")
		case classify.SetsType(c) && p.Table.Column(c.Name) != nil:
			missed = distinct.Append(missed, "the new type of "+c.Name+", so queries fail if a value does not convert")
		case c.Op == parser.OpRenameColumn && !p.Table.Replicated():
			missed = distinct.Append(missed, "the rename of "+c.Name+", so "+c.NewName+" loses its values")
		}
	}
	if missed != nil {
		p.report(Finding{
			Span: p.mainSpan(), Severity: Warning, Message: "the detached parts of " + p.Target.String() + " have missed " + strings.Join(missed, "; and "),
			Advice: []Advice{{Text: "move their folders to an empty table with the old columns, attach and mend them there, and copy the rows; or run a delete or an update again after this, for that partition alone"}},
		})
	}
}
