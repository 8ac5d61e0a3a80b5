// Package classify answers, once for all other packages, what a statement's text says about how it runs:
// whether it mutates, which log it enters, whether it is safe to repeat, and whether it can go by partition.
package classify

import (
	"slices"

	"ddlgate/parser"
	"ddlgate/schema"
)

// IsMutation reports whether a command is a mutation in itself, as opposed to a change of definition that may start one.
func IsMutation(c *parser.Command) bool {
	switch c.Op {
	case parser.OpDelete, parser.OpUpdate, parser.OpMaterializeColumn, parser.OpMaterializeIndex, parser.OpMaterializeProjection,
		parser.OpMaterializeStatistics, parser.OpMaterializeTTL, parser.OpApplyDeletedMask, parser.OpApplyPatches, parser.OpRewriteParts:
		return true
	}
	return false
}

// AttachesDetached reports whether a command attaches parts from the table's detached folder, and not from another table.
func AttachesDetached(c *parser.Command) bool {
	return c.Op == parser.OpAttachPartition && c.Table.Table == ""
}

// MovesToTable reports whether a command moves a partition to another table, and not to a disk.
func MovesToTable(c *parser.Command) bool {
	return c.Op == parser.OpMovePartition && c.Table.Table != ""
}

// SetsTTL reports whether a command gives the table or a column a TTL.
func SetsTTL(c *parser.Command) bool {
	return c.Op == parser.OpModifyTTL || c.Op == parser.OpModifyColumn && c.Column.TTL != nil
}

// SetsType reports whether a command restates a column's type.
func SetsType(c *parser.Command) bool { return c.Op == parser.OpModifyColumn && c.Column.Type != nil }

// Fills reports whether a CREATE goes on to insert rows once its table exists.
func Fills(st *parser.Statement) bool {
	d := st.Definition
	return d != nil && (d.Populate || d.Clone || st.Kind == parser.CreateTable && st.Query != nil && !d.Empty)
}

// OnlyAdds reports whether a statement makes an empty table, or gives one a column, an index or a projection.
func OnlyAdds(st *parser.Statement) bool {
	if st.Kind == parser.CreateTable {
		return st.Definition != nil && !st.Replace && !st.Temporary && !Fills(st)
	}
	return st.Kind == parser.AlterTable && all(st.Commands, func(c *parser.Command) bool {
		return c.Op == parser.OpAddColumn || c.Op == parser.OpAddIndex || c.Op == parser.OpAddProjection
	})
}

// ChangesTable reports whether a statement works on a table that exists, so that its replicas take part.
func ChangesTable(st *parser.Statement) bool {
	return st.Kind == parser.Truncate && !st.Temporary || len(st.Commands) > 0 && st.Kind != parser.AlterDatabase
}

// ChangesSession reports whether a statement changes the session, and nothing else.
func ChangesSession(st *parser.Statement) bool {
	if st.Kind == parser.Session {
		for first := range parser.Tokens(st.SQL) {
			return first.Is("SET") // SET ROLE, unlike BEGIN or COPY
		}
	}
	return st.Kind == parser.Set || st.Kind == parser.Use
}

// IndirectText says why a statement on a materialized view or an Alias cannot go by partition.
const IndirectText = "a view or an Alias passes on no mutation with IN PARTITION"

// TableWide reports whether a command works on every partition, and could be given one.
func TableWide(c *parser.Command) bool {
	if c.Op == parser.OpOptimize {
		return c.Partition == nil && (c.Final || c.Deduplicate)
	}
	return c.Partition == nil && c.PartitionAt > 0 && IsMutation(c) && c.Op != parser.OpApplyPatches
}

// Obstacle returns the first part of a statement that may give another value for each partition's step, or nil.
// It follows the ALIAS columns that the statement reads.
func Obstacle(st *parser.Statement, t *schema.Table) *parser.Expr {
	for _, e := range Operands(st, t) {
		if node := Unsteady(e, t); node != nil {
			return node
		}
	}
	return nil
}

// Operands returns what a statement evaluates: its own expressions, and those of the ALIAS columns that they read.
func Operands(st *parser.Statement, t *schema.Table) (exprs []*parser.Expr) {
	for _, c := range st.Commands {
		if c.Where != nil {
			exprs = append(exprs, c.Where)
		}
		for _, a := range c.Assignments {
			exprs = append(exprs, a.Value)
		}
	}
	return WithAliases(exprs, t)
}

// WithAliases adds the expressions of the ALIAS columns that these read.
func WithAliases(exprs []*parser.Expr, t *schema.Table) []*parser.Expr {
	for i := 0; i < len(exprs); i++ {
		for _, c := range t.ColumnsReadBy(exprs[i]) {
			if c.DefaultKind == "ALIAS" && !slices.Contains(exprs, c.Default) {
				exprs = append(exprs, c.Default)
			}
		}
	}
	return exprs
}

// OnTable reports whether a statement defines or changes a table, a view or a dictionary, other than by inserting.
func OnTable(st *parser.Statement) bool {
	return st.Target.Table != "" && (len(st.Commands) > 0 || st.Kind == parser.Truncate || DefinesTable(st))
}

// DefinesTable reports whether a statement makes, removes or renames a table, a view or a dictionary.
func DefinesTable(st *parser.Statement) bool {
	switch st.Kind {
	case parser.CreateTable, parser.CreateView, parser.CreateMaterializedView, parser.CreateDictionary,
		parser.DropTable, parser.DropView, parser.DropDictionary,
		parser.RenameTable, parser.Exchange, parser.Attach, parser.Detach, parser.Undrop:
		return st.Target.Table != ""
	}
	return false
}

// DefinesDatabase reports whether a statement makes, removes or renames a database.
func DefinesDatabase(st *parser.Statement) bool {
	switch st.Kind {
	case parser.CreateDatabase, parser.DropDatabase, parser.RenameDatabase, parser.Attach, parser.Detach:
		return st.Target.Table == ""
	}
	return false
}
