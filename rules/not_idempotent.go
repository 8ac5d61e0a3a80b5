package rules

import (
	"slices"
	"strings"

	"ddlgate/parser"
)

var notIdempotent = &Rule{
	ID: "not-idempotent", Group: Correctness, Severity: Off, Fixable: true,
	Summary: "A CREATE, DROP, ADD or RENAME COLUMN without IF [NOT] EXISTS",
	Problem: `DDL has no transactions, so most tools run a half-failed file again from its start, and then fail on what already ran. The
guard also hides a real clash of names, which is why this rule is off unless the config gives it a severity.`,
	Given: eventsTable,
	Bad:   "ALTER TABLE events ADD COLUMN city String;",
	Good:  "ALTER TABLE events ADD COLUMN IF NOT EXISTS city String;",
	check: checkNotIdempotent,
}

// onceOnly lists the commands that fail when they are run a second time.
var onceOnly = []parser.Op{
	parser.OpAddColumn, parser.OpDropColumn, parser.OpRenameColumn, parser.OpAddIndex, parser.OpDropIndex,
	parser.OpAddProjection, parser.OpDropProjection, parser.OpAddConstraint, parser.OpDropConstraint,
}

// reusesName finds such an ALTER as DROP COLUMN a, ADD COLUMN a. No guard makes it safe to run again,
// and the server would judge IF NOT EXISTS by the table as it was, and skip the ADD.
func reusesName(commands []*parser.Command) bool {
	freed := map[string]bool{}
	for _, cmd := range commands {
		if freed[cmd.NewName] || freed[cmd.Name] && slices.Contains(onceOnly, cmd.Op) {
			return true
		}
		if slices.Contains(onceOnly, cmd.Op) && cmd.Guard.Clause == "IF EXISTS" {
			freed[cmd.Name] = true
		}
	}
	return false
}

func checkNotIdempotent(p *pass) {
	st := p.Statement
	if reusesName(st.Commands) {
		return
	}
	var missing []parser.Guard
	if !st.Replace && !st.IfEmpty && st.Kind != parser.Truncate && st.Kind != parser.TruncateDatabase {
		missing = append(missing, st.Guard)
	}
	for _, cmd := range st.Commands {
		if slices.Contains(onceOnly, cmd.Op) {
			missing = append(missing, cmd.Guard)
		}
	}
	var edits []Edit
	for _, guard := range missing {
		if guard.Clause != "" && !guard.Present {
			edits = append(edits, p.words(guard.At, guard.Clause+" "))
		}
	}
	if edits != nil {
		p.report(Finding{
			Span:    edits[0].Span,
			Message: "without " + strings.TrimSpace(edits[0].Text) + " this fails when the file is run again",
			Advice:  []Advice{{"add the guard", p.amended(edits...)}},
			Fix:     p.fix(edits...),
		})
	}
}
