package estimator

import (
	"cmp"
	"slices"
	"strings"

	"ddlgate/internal/classify"
	"ddlgate/parser"
	"ddlgate/schema"
)

// Effect is what a statement does.
type Effect struct {
	// Mutation says that the server records a mutation, which rewrites or relinks parts in the background.
	Mutation bool
	// Metadata says that the table's definition changes. A replicated table takes such changes strictly in turn.
	Metadata bool
	// Waits says that the statement returns only when its mutation, merge or backfill has ended.
	Waits bool
	// Queued says that it enters a DDL queue: the cluster's, or the log of a Replicated database.
	Queued bool
	// HoldsQueue says that the cluster's queue waits as long as it does.
	HoldsQueue bool
	// Changes lists what happens to stored data.
	Changes []Change
}

// Work is one way in which stored data changes.
type Work uint8

// The kinds of work.
const (
	// DeleteRows rewrites each part with a match, without the matching rows.
	DeleteRows Work = iota + 1
	// MaskRows hides the matching rows by writing _row_exists.
	MaskRows
	// UpdateColumns rewrites Columns in each part with a match.
	UpdateColumns
	// PatchRows writes the new values of the matching rows to patch parts.
	PatchRows
	// ConvertColumn rewrites a column in another type.
	ConvertColumn
	// MaterializeColumn rewrites a column from its default expression.
	MaterializeColumn
	// ApplyTTL rewrites each part without its expired rows. With Columns, it is those columns' TTL.
	ApplyTTL
	// RecalculateTTL reads each part to renew its expiry time, and rewrites no column.
	RecalculateTTL
	// Relink drops, clears or renames files. Only a compact part is written again.
	Relink
	// BuildIndex writes a skipping index or statistics.
	BuildIndex
	// BuildProjection writes a projection.
	BuildProjection
	// RewriteParts writes whole parts again.
	RewriteParts
	// Merge merges parts now, as OPTIMIZE does.
	Merge
	// DropParts removes whole parts for good: a partition, or without one the whole table.
	DropParts
	// DetachParts takes whole parts out of the table, and keeps their files.
	DetachParts
	// MoveParts copies whole parts to another disk, volume or shard.
	MoveParts
	// Backfill fills the target from the statement's query.
	Backfill
)

// Change is the work of one command, or of a statement that has none.
type Change struct {
	Work Work
	// Command is nil for DROP, TRUNCATE, CREATE and INSERT.
	Command *parser.Command
	// Table is the one whose data changes. It has no table name where a whole database is concerned.
	Table parser.Name
	// Mutation says that this work is done by a mutation.
	Mutation bool
	// Columns are those that the command names as written or dropped.
	Columns []string
	// Bounds is what the command's predicate selects.
	Bounds Bounds
	// Conversion is set for ConvertColumn.
	Conversion Conversion
}

func effectOf(s *Step) Effect {
	log := s.Route().Log
	e := Effect{Queued: log == classify.ClusterQueue || log == classify.DatabaseLog}
	if s.Statement.Kind != parser.AlterDatabase {
		for _, cmd := range s.Statement.Commands {
			e.addCommand(s, cmd)
		}
	}
	e.addStatement(s)
	e.HoldsQueue = log == classify.ClusterQueue && e.Waits
	return e
}

func (e *Effect) addCommand(s *Step, cmd *parser.Command) {
	metadata := slices.Contains(metadataOps, cmd.Op)
	e.Metadata = e.Metadata || metadata
	for _, change := range changesOf(s, cmd) {
		if !s.Table.MayHaveParts() && (metadata || change.Work != DeleteRows && change.Work != UpdateColumns &&
			(change.Work != MaskRows || !s.Table.MayStoreData() && !s.Table.External())) {
			continue
		}
		change.Command, change.Table = cmd, s.Target
		if cmd.Where != nil {
			if change.Bounds = Analyze(cmd.Where, s.Table); s.zone() != "" {
				change.Bounds.WholePartitions, change.Bounds.Partitions = false, nil
			}
		}
		change.Mutation = !slices.Contains([]Work{PatchRows, Merge, DropParts, DetachParts, MoveParts}, change.Work) && !s.Table.Distributed()
		e.Mutation = e.Mutation || change.Mutation
		e.Waits = e.Waits || waits(s, change, metadata)
		e.Changes = append(e.Changes, change)
	}
}

// metadataOps go through the table's sequence of ALTERs. Settings and comments stay on each replica.
var metadataOps = []parser.Op{
	parser.OpAddColumn, parser.OpDropColumn, parser.OpClearColumn, parser.OpRenameColumn, parser.OpModifyColumn,
	parser.OpAddIndex, parser.OpDropIndex, parser.OpClearIndex,
	parser.OpAddProjection, parser.OpDropProjection, parser.OpClearProjection,
	parser.OpAddStatistics, parser.OpModifyStatistics, parser.OpDropStatistics, parser.OpClearStatistics,
	parser.OpAddConstraint, parser.OpModifyConstraint, parser.OpDropConstraint,
	parser.OpModifyTTL, parser.OpRemoveTTL, parser.OpModifyOrderBy, parser.OpModifySampleBy, parser.OpRemoveSampleBy,
}

// AlterSync returns alter_sync for this statement, under either of its names.
func (s *Step) AlterSync() string {
	return cmp.Or(s.Setting("alter_sync"), s.Setting("replication_alter_partitions_sync"), "1")
}

// WaitsForAllReplicas names the setting by which the statement waits until every replica of its table has
// done its part, or is empty. It then fails, having taken effect, where one of them is not running.
func (s *Step) WaitsForAllReplicas() string {
	has := func(is func(*parser.Command) bool) bool { return slices.ContainsFunc(s.Statement.Commands, is) }
	inTableLog := func(c *parser.Command) bool {
		return slices.Contains(metadataOps, c.Op) || c.Op == parser.OpOptimize || c.Table.Table != "" ||
			slices.Contains([]parser.Op{parser.OpDropPartition, parser.OpDetachPartition, parser.OpAttachPartition}, c.Op)
	}
	switch kind := s.Statement.Kind; {
	case !s.Table.Replicated() || kind == parser.Update:
	case kind == parser.Delete:
		if cmp.Or(s.Setting("lightweight_deletes_sync"), "2") == "2" && s.Setting("lightweight_delete_mode") != "lightweight_update_force" {
			return "lightweight_deletes_sync"
		}
	case s.Setting("mutations_sync") == "2" && has(classify.IsMutation):
		return "mutations_sync"
	case s.AlterSync() == "2" && (kind == parser.Truncate || has(inTableLog)):
		return "alter_sync"
	}
	return ""
}

func waits(s *Step, change Change, metadata bool) bool {
	switch {
	case change.Work == Merge:
		return !isOff(s.AlterSync()) || !s.Table.Replicated()
	case !change.Mutation:
		return change.Work == PatchRows
	case metadata:
		return !isOff(s.AlterSync())
	case change.Work == MaskRows:
		return !isOff(s.Setting("lightweight_deletes_sync"))
	}
	return !isOff(cmp.Or(s.Setting("mutations_sync"), "0"))
}

func isOff(value string) bool { return value == "0" || strings.EqualFold(value, "false") }

// plainWork lists the commands whose work does not depend on the table.
var plainWork = map[parser.Op]Work{
	parser.OpDropIndex: Relink, parser.OpClearIndex: Relink, parser.OpDropProjection: Relink, parser.OpClearProjection: Relink,
	parser.OpDropStatistics: Relink, parser.OpClearStatistics: Relink,
	parser.OpMaterializeIndex: BuildIndex, parser.OpMaterializeStatistics: BuildIndex, parser.OpMaterializeProjection: BuildProjection,
	parser.OpRewriteParts: RewriteParts, parser.OpApplyDeletedMask: RewriteParts, parser.OpApplyPatches: RewriteParts,
	parser.OpOptimize: Merge, parser.OpDropPartition: DropParts, parser.OpReplacePartition: DropParts,
	parser.OpDetachPartition: DetachParts,
}

func changesOf(s *Step, cmd *parser.Command) []Change {
	switch cmd.Op {
	case parser.OpDelete:
		if s.Statement.Kind == parser.Delete {
			return []Change{{Work: MaskRows}}
		}
		return []Change{{Work: DeleteRows}}
	case parser.OpUpdate:
		change := Change{Work: UpdateColumns}
		if s.Statement.Kind == parser.Update {
			change.Work = PatchRows
		}
		for _, a := range cmd.Assignments {
			change.Columns = append(change.Columns, a.Column)
		}
		return []Change{change}
	case parser.OpDropColumn, parser.OpClearColumn, parser.OpRenameColumn:
		if !mayBeStored(s, cmd) {
			return nil
		}
		return []Change{{Work: Relink, Columns: []string{cmd.Name}}}
	case parser.OpMaterializeColumn:
		return []Change{{Work: MaterializeColumn, Columns: []string{cmd.Name}}}
	case parser.OpModifyColumn:
		return columnChanges(s, cmd)
	case parser.OpModifyTTL:
		if !ChangesTTL(s, cmd) || !s.MaterializesTTL() {
			return nil
		}
		return []Change{{Work: ttlWork(s, false)}}
	case parser.OpMaterializeTTL:
		return []Change{{Work: ttlWork(s, false)}}
	case parser.OpMovePartition:
		if cmd.Table.Table != "" {
			return []Change{{Work: DetachParts}}
		}
		return []Change{{Work: MoveParts}}
	}
	if work, ok := plainWork[cmd.Op]; ok {
		return []Change{{Work: work}}
	}
	return nil
}

// mayBeStored is false for a column that is computed on reading, or known not to exist.
func mayBeStored(s *Step, cmd *parser.Command) bool {
	if c := s.Table.Column(cmd.Name); c != nil {
		return c.Stored()
	}
	nested := s.Table.ColumnsWithin(cmd.Name) != nil
	return nested || !s.Table.ColumnsKnown || !cmd.Guard.Present
}

func columnChanges(s *Step, cmd *parser.Command) []Change {
	if !mayBeStored(s, cmd) {
		return nil
	}
	var changes []Change
	if to := cmd.Column.Type; to != nil {
		var from *parser.Type
		if old := s.Table.Column(cmd.Name); old != nil {
			from = old.Type
		}
		if c := Convert(from, to); c.Rewrites {
			changes = append(changes, Change{Work: ConvertColumn, Columns: []string{cmd.Name}, Conversion: c})
		}
	}
	if ChangesTTL(s, cmd) && s.MaterializesTTL() {
		changes = append(changes, Change{Work: ttlWork(s, true), Columns: []string{cmd.Name}})
	}
	return changes
}

func (e *Effect) addStatement(s *Step) {
	st := s.Statement
	switch st.Kind {
	case parser.DropTable, parser.DropView, parser.Truncate:
		for _, name := range append([]parser.Name{s.Target}, st.Others...) {
			// An unknown view is taken for a plain one.
			if name = s.Session.Resolve(name); !st.IfEmpty && (st.Kind != parser.DropView || s.Before.Table(name) != nil) {
				e.discard(s, name, st.Kind == parser.Truncate)
			}
		}
	case parser.DropDatabase, parser.TruncateDatabase:
		e.Changes = append(e.Changes, Change{Work: DropParts, Table: s.Target})
	case parser.CreateView, parser.CreateTable, parser.CreateMaterializedView:
		if st.Replace && (st.Kind == parser.CreateTable || s.Table.Defined) {
			e.discard(s, s.Target, false)
		}
		if s.StartsReplacing() {
			e.discard(s, s.Before.Behind(s.Result.Target), true)
		}
		if classify.Fills(st) && st.Query != nil && s.Result != s.Table {
			e.Changes, e.Waits = append(e.Changes, Change{Work: Backfill, Table: s.Target}), true
		}
	case parser.Insert:
		if st.Query != nil && s.Target.Table != "" {
			e.Changes, e.Waits = append(e.Changes, Change{Work: Backfill, Table: s.Target}), true
		}
	}
}

// discard adds the loss of a table's rows, unless it is known to have none. emptied says that the table itself stays.
func (e *Effect) discard(s *Step, name parser.Name, emptied bool) {
	t := s.Before.Table(name)
	holds := t != nil && (t.MayStoreData() || emptied && t.External()) || t == nil && s.Before.Dropped(name) == nil
	if holds && name.Database != schema.TemporaryDatabase {
		e.Changes = append(e.Changes, Change{Work: DropParts, Table: name})
	}
}

// StartsReplacing reports whether the step makes a refreshable view that replaces the rows of a table which no such view owned before.
func (s *Step) StartsReplacing() bool {
	replaces := func(view *schema.Table) bool {
		return view != nil && view.Replaces() && view.Target.Table != "" && schema.SameName(view.Target, s.Result.Target)
	}
	return s.Statement.Kind == parser.CreateMaterializedView && replaces(s.Result) && !replaces(s.Table) && !replaces(s.Before.Dropped(s.Target))
}
