package runner

import (
	"context"
	"slices"
	"strings"

	"ddlgate/internal/journal"
	"ddlgate/parser"
)

// harmlessTwice reports whether a second run of a statement, straight after the first, is refused or changes nothing.
func harmlessTwice(st *parser.Statement) bool {
	switch st.Kind {
	case parser.Insert, parser.Exchange, parser.Truncate, parser.TruncateDatabase, parser.Backup, parser.Restore, parser.Unparsed:
		return false
	case parser.RenameTable:
		return len(st.Renames) == 1
	case parser.CreateTable, parser.CreateMaterializedView:
		// Replacing a table again drops the rows that came since. A guard would hide a half-filled one.
		return !st.Replace && !fills(st)
	}
	return !slices.ContainsFunc(st.Commands, func(c *parser.Command) bool {
		return feedsOnItself(c) || slices.Contains([]parser.Op{
			parser.OpDropPartition, parser.OpDetachPartition, parser.OpAttachPartition, parser.OpReplacePartition,
			parser.OpMovePartition, parser.OpFetchPartition, parser.OpClearColumn, parser.OpExecute,
		}, c.Op)
	})
}

// feedsOnItself reports whether a command may read what it writes, as c = c + 1 does.
func feedsOnItself(c *parser.Command) bool {
	for _, a := range c.Assignments {
		if hasSubquery(a.Value) || slices.ContainsFunc(c.Assignments, func(b parser.Assignment) bool { return a.Value.Reads(b.Column) }) {
			return true
		}
	}
	return hasSubquery(c.Where)
}

func hasSubquery(e *parser.Expr) bool {
	for node := range e.Nodes() {
		if node.Kind == parser.Subquery {
			return true
		}
	}
	return false
}

// Repeatable reports whether running a statement a second time, however much later, leaves the data as it is.
func Repeatable(st *parser.Statement) bool {
	switch st.Kind {
	case parser.DropTable, parser.DropDatabase, parser.RenameTable, parser.RenameDatabase, parser.Detach:
		return false
	case parser.CreateTable, parser.CreateMaterializedView:
		return !st.Replace
	}
	return harmlessTwice(st) && !slices.ContainsFunc(st.Commands, func(c *parser.Command) bool {
		// A column's older type or TTL may lose what the newer one keeps.
		retypes := c.Op == parser.OpModifyColumn && (c.Column.Type != nil || c.Column.TTL != nil)
		return retypes || c.Deduplicate || slices.Contains([]parser.Op{
			parser.OpDelete, parser.OpUpdate, parser.OpDropColumn, parser.OpRenameColumn, parser.OpModifyTTL,
			parser.OpMaterializeColumn, parser.OpDropDetachedPartition,
		}, c.Op)
	})
}

// pathHasUUID reports whether a statement makes a replicated table whose Keeper path may hold a UUID of the server's choosing, as the default path does.
func pathHasUUID(st *parser.Statement) bool {
	if st.Definition == nil || !strings.HasPrefix(st.Definition.Engine.Name, "Replicated") || st.Kind == parser.CreateDatabase {
		return false
	}
	args := st.Definition.Engine.Args
	return len(args) == 0 || args[0].Kind != parser.String || strings.Contains(args[0].Name, "{uuid}")
}

// reconsider decides whether a statement that failed may be submitted again.
func (f *flight) reconsider(ctx context.Context) error {
	partial := f.attempt.Partial
	if f.attempt.Marks != nil && (partial || f.attempt.Entries != nil) {
		// A host's report says less than the mutations do: a host may fail after it has made one.
		sight, err := f.findMutations(ctx)
		switch {
		case err != nil:
			return err
		case f.expectsMutation() && sight.everywhere() && !sight.vague:
			f.note("it failed in an earlier run, but every shard has its mutation")
			if err := f.record(journal.Ran); err != nil {
				return err
			}
			return f.follow(ctx)
		}
		partial = partial || sight.anywhere()
	}
	if partial && pathHasUUID(f.st) {
		h := f.doubt("the statement failed in an earlier run, but made the table on %s. A second run would give the others a new UUID, "+
			"and so a Keeper path of their own: the two would not replicate each other", some(f.attempt.Succeeded))
		h.advice[0].Text = "Drop the table where it exists, and run the same command with --resolve retry."
		return h
	}
	if !partial || harmlessTwice(f.st) {
		return errAgain
	}
	where := "in part"
	if len(f.attempt.Succeeded) > 0 {
		where = "on " + some(f.attempt.Succeeded)
	}
	h := f.doubt("the statement failed in an earlier run, but took effect %s, and a second run would repeat that", where)
	h.advice[0].Text = "Finish it by hand, without ON CLUSTER, wherever it is missing, and run the same command with --resolve done. " +
		"Or use --resolve retry to submit it again everywhere."
	return h
}
