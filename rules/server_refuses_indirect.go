package rules

import (
	"slices"

	"ddlgate/internal/classify"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file checks commands that are aimed at a materialized view or an Alias, which pass only some on to their table.

// viewOps change the view itself.
var viewOps = []parser.Op{parser.OpModifyQuery, parser.OpModifyRefresh, parser.OpModifySQLSecurity, parser.OpModifyComment, parser.OpCommentColumn}

// viewRefusal returns the code with which a materialized view refuses a command of the statement, or 0.
func viewRefusal(st *parser.Statement, view *schema.Table, cmd *parser.Command) int {
	switch {
	case view.Kind != schema.MaterializedView || slices.Contains(viewOps, cmd.Op) || cmd.Guard.Present || cmd.Op == parser.OpModifyColumn && cmd.Column.Type == nil:
		return 0
	case st.Kind == parser.Delete || cmd.Op == parser.OpModifyTTL || cmd.Op == parser.OpRemoveTTL:
		return codeBadArguments
	case st.Kind == parser.Update:
		return codeNotImplemented
	case cmd.Op == parser.OpMaterializeTTL:
		return codeIncorrectQuery
	case !slices.Contains(ownOps, cmd.Op):
		return codeNotImplemented
	case view.Target.Table != "":
		return codeIncorrectQuery
	}
	return 0
}

// ownOps are those that a view passes on to its inner table.
var ownOps = []parser.Op{
	parser.OpUpdate, parser.OpDelete, parser.OpOptimize, parser.OpMaterializeColumn, parser.OpMaterializeIndex, parser.OpMaterializeProjection,
	parser.OpMaterializeStatistics, parser.OpApplyDeletedMask, parser.OpApplyPatches, parser.OpRewriteParts,
	parser.OpDropPartition, parser.OpDetachPartition, parser.OpAttachPartition, parser.OpReplacePartition, parser.OpMovePartition, parser.OpFetchPartition,
	parser.OpDropDetachedPartition, parser.OpForgetPartition, parser.OpFreeze, parser.OpUnfreeze, parser.OpUnlockSnapshot,
}

// refusedByView reports whether the statement does no work, since its target is a view that does not take it.
func (p *pass) refusedByView() bool {
	return slices.ContainsFunc(p.Statement.Commands, func(cmd *parser.Command) bool { return viewRefusal(p.Statement, p.Table, cmd) != 0 })
}

func checkIndirect(r *review) {
	if !exists(r.table) || !r.Indirect() {
		return
	}
	for _, cmd := range r.Statement.Commands {
		switch code := viewRefusal(r.Statement, r.table, cmd); {
		case code != 0:
			r.refuse(cmd.Span, code, "a materialized view does not take this command", "aim it at "+r.Holder())
		case r.Statement.Kind != parser.Update && cmd.Where != nil && inPartition(cmd):
			r.refuse(cmd.Span, codeNotImplemented, classify.IndirectText, "aim it at "+r.Holder())
		}
	}
}

// checkCrash is for 26.7, where each server that runs this ends with a segmentation fault. ON CLUSTER, that is all of them.
func checkCrash(p *pass) {
	for _, cmd := range p.Statement.Commands {
		if cmd.Op == parser.OpMaterializeTTL && p.Indirect() && p.Table.Kind != schema.MaterializedView {
			p.report(Finding{
				Span: cmd.Span, Message: "through an Alias, this crashes ClickHouse 26.7 on each host that runs it",
				Advice: []Advice{{Text: "aim it at " + p.Holder()}},
			})
		}
	}
}
