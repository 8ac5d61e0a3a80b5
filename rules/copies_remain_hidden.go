package rules

import (
	"cmp"
	"slices"

	"ddlgate/estimator"
	"ddlgate/parser"
)

// checkHiddenRows finds a delete that is meant to erase, and that passes over the rows which DELETE FROM has only hidden.
func checkHiddenRows(p *pass, c *estimator.Change) {
	if c.Work != estimator.DeleteRows || p.Facts == nil {
		return
	}
	e := cmp.Or(p.Estimate, &estimator.Estimate{})
	hidden, patched := e.Masked, e.Patched
	for step := range p.earlier(p.Table) {
		hidden = hidden || step.Statement.Kind == parser.Delete
	}
	removes := func(step *estimator.Step) bool {
		return slices.ContainsFunc(step.Statement.Commands, func(cmd *parser.Command) bool { return cmd.Op == parser.OpApplyDeletedMask && !inPartition(cmd) }) ||
			step.Replaces != nil && slices.ContainsFunc(step.Replaces.Statement.Commands, func(cmd *parser.Command) bool { return cmd.Op == parser.OpApplyDeletedMask })
	}
	if !hidden && !patched || p.anyLater(p.Table, "removes hidden rows", removes) {
		return
	}
	t := p.onEachShard(p.target())
	sql := t.alter("APPLY DELETED MASK")
	if patched {
		sql = lines(t.alter("APPLY PATCHES"), sql)
	}
	p.report(Finding{
		Span: c.Command.Span, Severity: Warning, Message: "this passes over any rows of " + p.Target.String() + " that DELETE FROM has hidden, so their bytes stay on disk",
		Advice: []Advice{{"to erase those too, go on to rewrite each part that hides rows", lines(rewritten(p.Written()), sql)}},
	})
}
