package rules

import (
	"slices"

	"ddlgate/parser"
	"ddlgate/schema"
)

// checkZeroedRows finds a change after which a SummingMergeTree has nothing but 0 in the sums of some stored rows, and so drops them.
func checkZeroedRows(p *pass, cmd *parser.Command) {
	before, after := p.Table, p.Result
	taken := ""
	if (cmd.Op == parser.OpDropColumn || cmd.Op == parser.OpClearColumn) && summed(before, before.Column(cmd.Name)) {
		taken = cmd.Name
	}
	for _, a := range cmd.Assignments {
		if a.Value.Text == "0" && summed(before, before.Column(a.Column)) {
			taken = a.Column
		}
	}
	takes := taken != ""
	adds := cmd.Op == parser.OpAddColumn && before.Column(cmd.Name) == nil && summed(after, after.Column(cmd.Name)) && cmd.Column.Default == nil
	// Only plan knows that there are rows, and lint would read every column for each statement.
	if !takes && !adds || p.Facts == nil || !p.mayHoldRows(before) || p.New(before) {
		return
	}
	hasSums := func(t *schema.Table) bool {
		return slices.ContainsFunc(t.AllColumns(), func(c *parser.Column) bool { return summed(t, c) })
	}
	f := Finding{Span: cmd.Span, Advice: []Advice{{Text: "if those rows are to stay, keep a summed column that is not 0 in any row, such as a count with DEFAULT 1"}}}
	switch {
	case takes && hasSums(after):
		f.Message = "merges of " + p.Target.String() + " drop a row whose summed columns are all 0, so this also removes those that had a value only in " + taken
	case adds && !hasSums(before):
		f.Message = cmd.Name + " is the first summed column of " + p.Target.String() + ", and 0 in every stored row, so merges may drop them all"
	default:
		return
	}
	p.reportOnce(f)
}
