package classify

import (
	"slices"

	"ddlgate/parser"
	"ddlgate/schema"
)

// Repeat says when a second run of a statement is safe: it is refused, or leaves the data as one run would.
type Repeat int

// The answers, from the least safe.
const (
	Never Repeat = iota
	// AtOnce holds straight after the first run, but not once other statements have followed it.
	AtOnce
	Always
)

// SafeToRepeat says when a statement may run a second time. The columns of its table may be unknown.
// It lists what is safe, so that a new kind of statement or command is not.
func SafeToRepeat(st *parser.Statement, t *schema.Table) Repeat {
	switch st.Kind {
	case parser.CreateTable, parser.CreateMaterializedView:
		// Replacing a table again drops the rows that came since. A guard would hide a half-filled one.
		if st.Replace || Fills(st) {
			return Never
		}
		return Always
	case parser.DropTable, parser.DropDatabase, parser.RenameDatabase, parser.Detach:
		return AtOnce
	case parser.RenameTable:
		if len(st.Renames) == 1 {
			return AtOnce
		}
	case parser.AlterTable, parser.AlterDatabase, parser.CreateIndex, parser.DropIndex, parser.Delete, parser.Update, parser.Optimize:
		repeat := Always
		for _, c := range st.Commands {
			repeat = min(repeat, commandRepeat(c))
		}
		if feedsOnItself(st, t) {
			return Never
		}
		return repeat
	case parser.CreateView, parser.CreateDictionary, parser.CreateDatabase, parser.CreateFunction, parser.DropView, parser.DropDictionary,
		parser.DropFunction, parser.Attach, parser.Undrop, parser.Select, parser.Show, parser.Set, parser.Use, parser.Session,
		parser.System, parser.Kill, parser.Access, parser.ServerObject:
		return Always
	}
	return Never
}

func commandRepeat(c *parser.Command) Repeat {
	switch c.Op {
	case parser.OpDelete, parser.OpUpdate, parser.OpDropColumn, parser.OpRenameColumn, parser.OpModifyTTL,
		parser.OpMaterializeColumn, parser.OpDropDetachedPartition:
		return AtOnce
	case parser.OpModifyColumn, parser.OpOptimize:
		// A column's older type or TTL may lose what the newer one keeps.
		if SetsType(c) || SetsTTL(c) || c.Deduplicate {
			return AtOnce
		}
		return Always
	case parser.OpAddColumn, parser.OpCommentColumn, parser.OpAddIndex, parser.OpDropIndex, parser.OpClearIndex, parser.OpMaterializeIndex,
		parser.OpAddProjection, parser.OpDropProjection, parser.OpClearProjection, parser.OpMaterializeProjection,
		parser.OpAddStatistics, parser.OpModifyStatistics, parser.OpDropStatistics, parser.OpClearStatistics, parser.OpMaterializeStatistics,
		parser.OpAddConstraint, parser.OpModifyConstraint, parser.OpDropConstraint, parser.OpRemoveTTL, parser.OpMaterializeTTL,
		parser.OpModifyOrderBy, parser.OpModifySampleBy, parser.OpRemoveSampleBy, parser.OpModifySetting, parser.OpResetSetting,
		parser.OpModifyComment, parser.OpModifyQuery, parser.OpModifyRefresh, parser.OpModifySQLSecurity, parser.OpForgetPartition,
		parser.OpFreeze, parser.OpUnfreeze, parser.OpUnlockSnapshot, parser.OpApplyDeletedMask, parser.OpApplyPatches, parser.OpRewriteParts:
		return Always
	}
	return Never
}

// feedsOnItself reports whether a second run of a DELETE or UPDATE may meet other values or rows than
// the first: it reads what it writes, as c = c + 1 does, reads a table, or picks rows by chance.
func feedsOnItself(st *parser.Statement, t *schema.Table) bool {
	var written []string
	for _, c := range st.Commands {
		for _, a := range c.Assignments {
			written = append(written, a.Column)
		}
	}
	readsWritten := func(e *parser.Expr) bool { return slices.ContainsFunc(written, e.Reads) }
	// What is computed from a written column changes with it.
	for i := 0; i < len(written); i++ {
		for _, c := range t.ColumnsReading(written[i]) {
			if (c.DefaultKind == "ALIAS" || c.DefaultKind == "MATERIALIZED") && c.Default.Reads(written[i]) && !slices.Contains(written, c.Name) {
				written = append(written, c.Name)
			}
		}
	}
	for _, c := range st.Commands {
		// One command's condition may select what another has written.
		if slices.ContainsFunc(c.Assignments, func(a parser.Assignment) bool { return readsWritten(a.Value) }) || len(st.Commands) > 1 && readsWritten(c.Where) {
			return true
		}
	}
	for _, e := range Operands(st, t) {
		for node := range e.Nodes() {
			if ReadsTable(node) || node.Kind == parser.Call && VariesByRow(node.Name) {
				return true
			}
		}
	}
	return false
}
