package parser

import "strings"

func (g *grammar) alter() {
	switch {
	case g.accept("DATABASE"):
		g.st.Kind = AlterDatabase
		g.database()
	case g.sees("TABLE", "TEMPORARY TABLE"):
		g.st.Kind, g.st.Temporary = AlterTable, g.accept("TEMPORARY")
		g.take()
		if g.sees(ifExists) {
			g.fail("ClickHouse has no ALTER TABLE IF EXISTS")
		}
		g.table()
	case g.serverObject():
		return
	default:
		g.expected("TABLE, DATABASE or another kind of object")
	}
	g.onCluster()
	bracketed := g.sees("(")
	for more := true; more; more = g.accept(",") {
		if g.sees("(") != bracketed && !g.done() {
			g.fail("either every command of an ALTER stands in round brackets, or none does")
		}
		if g.accept("("); g.st.Kind == AlterDatabase && !g.sees("MODIFY SETTING", "MODIFY COMMENT") {
			g.expected("MODIFY SETTING or MODIFY COMMENT")
		}
		if g.command(); bracketed {
			g.expect(")")
		}
	}
}

// commandForm is the opening words of a command, and the reader of what follows them.
type commandForm struct {
	phrase string
	op     Op
	read   func(*grammar, *Command)
}

// commandForms lists a longer phrase before any that it starts with.
// It is filled in init because the readers refer back to it.
var commandForms []commandForm

func init() {
	commandForms = []commandForm{
		{"ADD COLUMN", OpAddColumn, (*grammar).addColumn},
		{"DROP COLUMN", OpDropColumn, (*grammar).named},
		{"CLEAR COLUMN", OpClearColumn, (*grammar).namedInPartition},
		{"RENAME COLUMN", OpRenameColumn, (*grammar).renameColumn},
		{"COMMENT COLUMN", OpCommentColumn, (*grammar).commentColumn},
		{"MODIFY COLUMN", OpModifyColumn, (*grammar).modifyColumn},
		{"ALTER COLUMN", OpModifyColumn, (*grammar).alterColumn},
		{"MATERIALIZE COLUMN", OpMaterializeColumn, (*grammar).materializeColumn},
		{"ADD INDEX", OpAddIndex, (*grammar).addIndex},
		{"DROP INDEX", OpDropIndex, (*grammar).named},
		{"CLEAR INDEX", OpClearIndex, (*grammar).namedInPartition},
		{"MATERIALIZE INDEX", OpMaterializeIndex, (*grammar).namedInPartition},
		{"ADD PROJECTION", OpAddProjection, (*grammar).addProjection},
		{"DROP PROJECTION", OpDropProjection, (*grammar).named},
		{"CLEAR PROJECTION", OpClearProjection, (*grammar).namedInPartition},
		{"MATERIALIZE PROJECTION", OpMaterializeProjection, (*grammar).namedInPartition},
		{"ADD STATISTICS", OpAddStatistics, (*grammar).statistics},
		{"MODIFY STATISTICS", OpModifyStatistics, (*grammar).statistics},
		{"DROP STATISTICS", OpDropStatistics, (*grammar).statistics},
		{"CLEAR STATISTICS", OpClearStatistics, (*grammar).statistics},
		{"MATERIALIZE STATISTICS", OpMaterializeStatistics, (*grammar).statistics},
		{"ADD CONSTRAINT", OpAddConstraint, (*grammar).changeConstraint},
		{"MODIFY CONSTRAINT", OpModifyConstraint, (*grammar).changeConstraint},
		{"DROP CONSTRAINT", OpDropConstraint, (*grammar).named},
		{"DELETE", OpDelete, (*grammar).predicate},
		{"UPDATE", OpUpdate, (*grammar).assignments},
		{"MODIFY TTL", OpModifyTTL, func(g *grammar, c *Command) { c.TTL = g.ttl() }},
		{"REMOVE TTL", OpRemoveTTL, nil},
		{"MATERIALIZE TTL", OpMaterializeTTL, (*grammar).inPartition},
		{"MODIFY ORDER BY", OpModifyOrderBy, func(g *grammar, c *Command) { c.Key = g.key() }},
		{"MODIFY SAMPLE BY", OpModifySampleBy, func(g *grammar, c *Command) { c.Key = g.expr() }},
		{"REMOVE SAMPLE BY", OpRemoveSampleBy, nil},
		{"MODIFY SETTING", OpModifySetting, func(g *grammar, c *Command) { c.Settings = g.settings() }},
		{"RESET SETTING", OpResetSetting, func(g *grammar, c *Command) { c.Settings = g.settings() }},
		{"MODIFY COMMENT", OpModifyComment, func(g *grammar, _ *Command) { g.str("a comment") }},
		{"MODIFY QUERY", OpModifyQuery, func(g *grammar, c *Command) { c.Query = g.query() }},
		{"MODIFY REFRESH", OpModifyRefresh, func(g *grammar, _ *Command) { g.refresh() }},
		{"MODIFY SQL SECURITY", OpModifySQLSecurity, func(g *grammar, _ *Command) { g.at -= 2; g.security() }},
		{"MODIFY DEFINER", OpModifySQLSecurity, func(g *grammar, _ *Command) { g.at--; g.security() }},
		{"DROP DETACHED", OpDropDetachedPartition, (*grammar).partOrPartition},
		{"DROP", OpDropPartition, (*grammar).partOrPartition},
		{"DETACH", OpDetachPartition, (*grammar).partOrPartition},
		{"FORGET", OpForgetPartition, (*grammar).partOrPartition},
		{"ATTACH", OpAttachPartition, (*grammar).partitionFrom},
		{"REPLACE", OpReplacePartition, (*grammar).partitionFrom},
		{"FETCH", OpFetchPartition, (*grammar).partitionFrom},
		{"MOVE", OpMovePartition, (*grammar).movePartition},
		{"FREEZE", OpFreeze, (*grammar).freeze},
		{"UNFREEZE", OpUnfreeze, (*grammar).freeze},
		{"UNLOCK SNAPSHOT", OpUnlockSnapshot, (*grammar).unlockSnapshot},
		{"APPLY DELETED MASK", OpApplyDeletedMask, (*grammar).inPartition},
		{"APPLY PATCHES", OpApplyPatches, (*grammar).inPartition},
		{"REWRITE PARTS", OpRewriteParts, (*grammar).inPartition},
		{"EXECUTE", OpExecute, func(g *grammar, c *Command) { c.Name = g.name("a command"); g.group() }},
	}
}

func (g *grammar) commandAt(i int) *commandForm {
	for n := range commandForms {
		if g.matches(i, commandForms[n].phrase) {
			return &commandForms[n]
		}
	}
	return nil
}

// startsCommand tells a command from a list's element, which may be a column named move or update.
func (g *grammar) startsCommand(i int) bool {
	if g.kindOf(i) != tokenWord || g.kindOf(i+1) == tokenSymbol {
		return false
	}
	form := g.commandAt(i)
	return form != nil && (g.length(i, form.phrase) > 1 || g.matchesAny(i+1, "PARTITION", "PART", "IN PARTITION", "WITH NAME") ||
		g.matches(i, "DELETE WHERE") || form.op == OpUpdate && g.matches(i+2, "="))
}

func (g *grammar) command() {
	from := g.at
	form := g.commandAt(from)
	if form == nil {
		g.expected("an ALTER command")
		return
	}
	g.accept(form.phrase)
	cmd := &Command{Op: form.op}
	if form.read != nil {
		form.read(g, cmd)
	}
	cmd.Span = g.since(from)
	g.st.Commands = append(g.st.Commands, cmd)
}

func (g *grammar) named(cmd *Command) {
	cmd.Guard = g.guard(ifExists)
	cmd.Name = g.dottedName("a name")
}

func (g *grammar) namedInPartition(cmd *Command) {
	g.named(cmd)
	g.inPartition(cmd)
}

func (g *grammar) materializeColumn(cmd *Command) {
	cmd.Name = g.dottedName("a column")
	g.inPartition(cmd)
}

func (g *grammar) renameColumn(cmd *Command) {
	g.named(cmd)
	g.expect("TO")
	cmd.NewName = g.dottedName("a column")
}

func (g *grammar) commentColumn(cmd *Command) {
	g.named(cmd)
	cmd.Comment = "COMMENT " + QuoteString(g.str("a comment"))
}

func (g *grammar) addColumn(cmd *Command) {
	cmd.Guard = g.guard(ifNotExists)
	cmd.Column, _ = g.column(true)
	cmd.Name = cmd.Column.Name
	g.placement(cmd)
}

func (g *grammar) modifyColumn(cmd *Command) {
	cmd.Guard = g.guard(ifExists)
	cmd.Column, _ = g.column(false)
	g.columnChange(cmd)
}

func (g *grammar) alterColumn(cmd *Command) {
	cmd.Guard = g.guard(ifExists)
	cmd.Column = &Column{Name: g.dottedName("a column")}
	g.accept("TYPE")
	g.columnBody(cmd.Column, false)
	g.columnChange(cmd)
}

func (g *grammar) columnChange(cmd *Command) {
	cmd.Name = cmd.Column.Name
	switch {
	case g.accept("REMOVE"):
		cmd.Remove = strings.ToUpper(g.textOf(g.at))
		g.expect("DEFAULT", "MATERIALIZED", "ALIAS", "EPHEMERAL", "COMMENT", "CODEC", "TTL", "SETTINGS")
	case g.accept("MODIFY SETTING", "RESET SETTING"):
		g.settings()
		cmd.Column.Tuned = true
	case g.accept("ADD ENUM VALUES"):
		cmd.AddedValues = g.typeArguments()
	}
	g.placement(cmd)
}

func (g *grammar) placement(cmd *Command) {
	if cmd.First = g.accept("FIRST"); !cmd.First && g.accept("AFTER") {
		cmd.After = g.dottedName("a name")
	}
}

func (g *grammar) addIndex(cmd *Command) {
	cmd.Guard = g.guard(ifNotExists)
	cmd.Index = g.index()
	cmd.Name = cmd.Index.Name
	g.placement(cmd)
}

func (g *grammar) addProjection(cmd *Command) {
	cmd.Guard = g.guard(ifNotExists)
	cmd.Projection = g.projection()
	cmd.Name = cmd.Projection.Name
	g.placement(cmd)
}

func (g *grammar) changeConstraint(cmd *Command) {
	if cmd.Op == OpAddConstraint {
		cmd.Guard = g.guard(ifNotExists)
	} else {
		cmd.Guard = g.guard(ifExists)
	}
	cmd.Constraint = g.constraint()
	cmd.Name = cmd.Constraint.Name
}

func (g *grammar) statistics(cmd *Command) {
	cmd.Guard.Present = g.accept(ifExists, ifNotExists)
	cmd.Name = g.dottedName("a column")
	for !g.matches(g.at-1, "ALL") && !g.endOfList() {
		g.dottedName("a column")
	}
	if g.accept("TYPE") {
		for more := true; more; more = !g.endOfList() {
			g.unary()
		}
	}
	if cmd.Op == OpMaterializeStatistics || cmd.Op == OpClearStatistics {
		g.inPartition(cmd)
	}
}
