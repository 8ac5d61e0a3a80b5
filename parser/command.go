package parser

// Op is the class of a command. Its values appear in JSON reports.
type Op string

// The commands of ALTER, and OPTIMIZE.
const (
	OpAddColumn             Op = "add_column"
	OpDropColumn            Op = "drop_column"
	OpClearColumn           Op = "clear_column"
	OpRenameColumn          Op = "rename_column"
	OpCommentColumn         Op = "comment_column"
	OpModifyColumn          Op = "modify_column"
	OpMaterializeColumn     Op = "materialize_column"
	OpAddIndex              Op = "add_index"
	OpDropIndex             Op = "drop_index"
	OpClearIndex            Op = "clear_index"
	OpMaterializeIndex      Op = "materialize_index"
	OpAddProjection         Op = "add_projection"
	OpDropProjection        Op = "drop_projection"
	OpClearProjection       Op = "clear_projection"
	OpMaterializeProjection Op = "materialize_projection"
	OpAddStatistics         Op = "add_statistics"
	OpModifyStatistics      Op = "modify_statistics"
	OpDropStatistics        Op = "drop_statistics"
	OpClearStatistics       Op = "clear_statistics"
	OpMaterializeStatistics Op = "materialize_statistics"
	OpAddConstraint         Op = "add_constraint"
	OpModifyConstraint      Op = "modify_constraint"
	OpDropConstraint        Op = "drop_constraint"
	OpDelete                Op = "delete"
	OpUpdate                Op = "update"
	OpModifyTTL             Op = "modify_ttl"
	OpRemoveTTL             Op = "remove_ttl"
	OpMaterializeTTL        Op = "materialize_ttl"
	OpModifyOrderBy         Op = "modify_order_by"
	OpModifySampleBy        Op = "modify_sample_by"
	OpRemoveSampleBy        Op = "remove_sample_by"
	OpModifySetting         Op = "modify_setting"
	OpResetSetting          Op = "reset_setting"
	OpModifyComment         Op = "modify_comment"
	OpModifyQuery           Op = "modify_query"
	OpModifyRefresh         Op = "modify_refresh"
	OpModifySQLSecurity     Op = "modify_sql_security"
	OpDropPartition         Op = "drop_partition"
	OpDropDetachedPartition Op = "drop_detached_partition"
	OpDetachPartition       Op = "detach_partition"
	OpAttachPartition       Op = "attach_partition"
	OpReplacePartition      Op = "replace_partition"
	OpMovePartition         Op = "move_partition"
	OpFetchPartition        Op = "fetch_partition"
	OpForgetPartition       Op = "forget_partition"
	OpFreeze                Op = "freeze"
	OpUnfreeze              Op = "unfreeze"
	OpUnlockSnapshot        Op = "unlock_snapshot"
	OpApplyDeletedMask      Op = "apply_deleted_mask"
	OpApplyPatches          Op = "apply_patches"
	OpRewriteParts          Op = "rewrite_parts"
	OpExecute               Op = "execute"
	OpOptimize              Op = "optimize"
)

// Command is one command of an ALTER, or the one action of a statement that works like it.
type Command struct {
	Op    Op
	Span  Span
	Guard Guard

	// Name is the column, index, projection or constraint. NewName is a column's name after RENAME.
	Name, NewName string
	Column        *Column
	// Comment is the clause that COMMENT COLUMN gives the column.
	Comment string
	// Remove is the property of MODIFY COLUMN ... REMOVE, in upper case.
	Remove string
	// AddedValues holds the members of MODIFY COLUMN ... ADD ENUM VALUES.
	AddedValues []*Type
	Index       *Index
	Projection  *Projection
	Constraint  *Constraint

	// Partition is nil where the command names none.
	Partition *Partition
	// PartitionAt is the offset at which a partition clause would be inserted, or 0 where none may be.
	PartitionAt int
	Where       *Expr
	Assignments []Assignment

	TTL []TTLRule
	// Key is the expression of MODIFY ORDER BY or MODIFY SAMPLE BY.
	Key *Expr
	// Settings holds the pairs of MODIFY SETTING, or the names of RESET SETTING.
	Settings []Setting
	// Table is the other table of ATTACH, REPLACE or MOVE PARTITION.
	Table Name
	Query *Query

	// After and First say where a column or an index goes.
	After string
	First bool

	// Final and Deduplicate belong to OPTIMIZE. DeduplicateBy says that only some columns are compared.
	Final, Deduplicate, DeduplicateBy bool
	// DeduplicateColumns are those, where all are named.
	DeduplicateColumns []string
}

// Assignment is one column = value of an UPDATE.
type Assignment struct {
	Column string
	Value  *Expr
}

// Partition is a PARTITION or PART clause.
type Partition struct {
	// Value is the partition key's value, or a string where ID or Part is set. It is nil for ALL.
	Value    *Expr
	ID, Part bool
	Span     Span
}
