package rules

import (
	"fmt"
	"slices"
	"strings"

	"ddlgate/internal/classify"
	"ddlgate/internal/names"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file checks that objects exist, or do not, and are of the kind that the statement needs.

// lookUp returns a table that the statement names besides its target, or nil if it is not known.
func (r *review) lookUp(name parser.Name) *schema.Table {
	name = r.Session.Resolve(name)
	if r.host != nil {
		return r.host.Others[name]
	}
	if t := r.Before.Table(name); t != nil && t.Name == name {
		return t
	}
	return nil
}

// gone reports whether a table is known not to exist.
func (r *review) gone(name parser.Name) bool {
	name = r.Session.Resolve(name)
	if r.host != nil {
		t, read := r.host.Others[name]
		return read && t == nil
	}
	return r.Before.Gone(name) && !r.Statement.Rollback
}

func (r *review) need(name parser.Name, code int) {
	if name.Table != "" && r.gone(name) {
		r.refuse(r.wordSpan(name.Table), code, fmt.Sprintf("the table %s does not exist at this point", r.Session.Resolve(name)),
			"check the name, and that the statement which creates it comes first")
	}
}

func exists(t *schema.Table) bool { return t != nil && t.Defined && !t.Uncertain }

func checkObjects(r *review) {
	switch st := r.Statement; st.Kind {
	case parser.CreateTable, parser.CreateView, parser.CreateMaterializedView, parser.CreateDictionary:
		if exists(r.table) && r.table.Name == r.Target && !st.Guard.Present && !st.Replace && !st.Rollback {
			r.refuse(st.TargetSpan, codeTableExists, r.Target.String()+" already exists", "change it with ALTER, or give the new one another name")
		}
		if r.makesAnew() {
			r.need(st.Definition.As, codeNoCreateQuery)
		}
	case parser.RenameTable, parser.Exchange:
		// Later pairs meet what the earlier ones left.
		pair := st.Renames[0]
		if st.Kind == parser.RenameTable && exists(r.lookUp(pair.To)) && exists(r.lookUp(pair.From)) && !st.Rollback {
			r.refuse(r.wordSpan(pair.To.Table), codeTableExists, r.Session.Resolve(pair.To).String()+" already exists", "swap the two with EXCHANGE TABLES, or rename that one away first")
		}
		r.needTarget()
	case parser.DropView, parser.DropDictionary:
		wantsView := st.Kind == parser.DropView
		if t := r.table; exists(t) && t.Engine.Name != "Dictionary" && (t.Kind == schema.Ordinary || (t.Kind == schema.Dictionary) == wantsView) {
			r.refuse(st.TargetSpan, codeIncorrectQuery, r.Target.String()+" is no "+map[bool]string{true: "view", false: "dictionary"}[wantsView], "write DROP TABLE, if it is this that you mean to drop")
		}
		r.needTarget()
	case parser.DropTable, parser.Truncate, parser.AlterTable, parser.CreateIndex, parser.DropIndex, parser.Delete, parser.Update, parser.Optimize, parser.Insert:
		r.needTarget()
	}
}

// guardsDependents reports whether the server looks for dictionaries on the tables that the statement removes.
func (p *pass) guardsDependents() bool {
	st, setting := p.Statement, p.Setting(names.CheckDependencies)
	return setting != "0" && setting != "false" &&
		(st.Kind == parser.DropTable || st.Kind == parser.RenameTable || st.Kind == parser.Detach && p.lastWord(st.Span, "PERMANENTLY").End > 0)
}

// checkDictionaries finds one that loads from a table which loses its name, even if another table takes that at once.
func checkDictionaries(r *review) {
	st := r.Statement
	if !r.guardsDependents() || st.Rollback || r.asked() && r.host.Settings[names.CheckDependencies] != "1" {
		return
	}
	gone := append([]parser.Name{st.Target}, st.Others...)
	for _, pair := range st.Renames {
		gone = append(gone, pair.From)
	}
	for _, name := range gone {
		for _, t := range r.Before.Readers(r.Session.Resolve(name)) {
			if t.Kind != schema.Dictionary || t.Remote || t.Detached || r.After.Dropped(t.Name) != nil || !exists(r.Before.Table(r.Session.Resolve(name))) {
				continue
			}
			o := objection{
				span: r.wordSpan(name.Table), code: codeHasDependents, why: fmt.Sprintf("the dictionary %s loads from %s", t.Name, r.Session.Resolve(name)),
				advice: Advice{Text: "drop or change the dictionary first; to put another table in this one's place, use EXCHANGE TABLES"},
			}
			if !r.asked() {
				o.unless = "the profile turns " + names.CheckDependencies + " off"
			}
			r.object(o)
		}
	}
}

// makesAnew is false where IF NOT EXISTS may turn the statement into nothing.
func (r *review) makesAnew() bool {
	return !r.Statement.Guard.Present || r.table.ID == 0
}

// needTarget leaves it to schema-mismatch where there is a server.
func (r *review) needTarget() {
	if st := r.Statement; r.Facts == nil && !st.Guard.Present && !st.Temporary {
		r.need(st.Target, codeNoTable)
	}
}

// Engines that are not MergeTree take few commands. Those that are not listed here are not checked.
var (
	columnOps  = []parser.Op{parser.OpAddColumn, parser.OpDropColumn, parser.OpModifyColumn, parser.OpRenameColumn, parser.OpCommentColumn, parser.OpModifyComment}
	logOps     = []parser.Op{parser.OpCommentColumn, parser.OpModifyComment}
	passingOps = []parser.Op{parser.OpAddColumn, parser.OpDropColumn, parser.OpModifyColumn, parser.OpCommentColumn, parser.OpModifyComment}
	engineOps  = map[string][]parser.Op{
		"Log": logOps, "TinyLog": logOps, "StripeLog": logOps, "Null": columnOps, "Merge": passingOps, "Buffer": append([]parser.Op{parser.OpOptimize}, passingOps...),
		"Memory": append([]parser.Op{parser.OpModifySetting, parser.OpDelete, parser.OpUpdate, parser.OpClearColumn, parser.OpMaterializeColumn}, columnOps...),
	}
	// partOps are refused by every engine that has no parts.
	partOps = []parser.Op{
		parser.OpAddIndex, parser.OpAddProjection, parser.OpModifyTTL, parser.OpModifyOrderBy, parser.OpModifySampleBy, parser.OpAddConstraint,
		parser.OpDropPartition, parser.OpAttachPartition, parser.OpReplacePartition, parser.OpOptimize, parser.OpModifySetting, parser.OpDelete, parser.OpUpdate,
		parser.OpMaterializeColumn, parser.OpRemoveTTL,
	}
)

func checkEngine(r *review) {
	t, st := r.table, r.Statement
	if !exists(t) {
		return
	}
	taken, listed := engineOps[t.Engine.Name]
	what := "the engine " + t.Engine.Name
	if t.Kind == schema.View {
		taken, listed, what = logOps, true, "a view"
	}
	for _, cmd := range st.Commands {
		// A guard, or a change of only the comment, may leave nothing to refuse.
		harmless := cmd.Guard.Present && (cmd.Op != parser.OpDropColumn || t.Column(cmd.Name) == nil) || cmd.Op == parser.OpModifyColumn && cmd.Column.Type == nil
		unknownOp := !slices.Contains(partOps, cmd.Op) && !slices.Contains(columnOps, cmd.Op)
		switch {
		case cmd.Op == parser.OpModifyQuery && t.Kind != schema.MaterializedView && t.Engine.Name != "Alias":
			r.refuse(cmd.Span, codeNotImplemented, r.Target.String()+" is no materialized view", "replace a plain view with CREATE OR REPLACE VIEW")
		case !listed || t.Kind == schema.MaterializedView || harmless || unknownOp:
		case st.Kind == parser.Delete:
			r.refuse(cmd.Span, codeBadArguments, what+" has no DELETE FROM", "use a MergeTree table, or TRUNCATE")
		case st.Kind == parser.Update, !slices.Contains(taken, cmd.Op):
			r.refuse(cmd.Span, codeNotImplemented, what+" does not take this command", "use a MergeTree table, or create the object anew")
		}
	}
	if st.Kind == parser.Insert && t.Kind == schema.View {
		r.refuse(st.TargetSpan, codeNotImplemented, r.Target.String()+" is a view, which takes no rows", "insert into the table that it reads")
	}
}

// checkReplicatedDatabase finds what such a database forbids.
func checkReplicatedDatabase(r *review) {
	st := r.Statement
	replicated := func(name parser.Name) bool {
		return r.Before.DatabaseEngine(r.Session.Resolve(name).Database) == "Replicated"
	}
	for _, pair := range st.Renames {
		from, to := r.Session.Resolve(pair.From), r.Session.Resolve(pair.To)
		switch {
		case st.Kind == parser.RenameDatabase:
		case replicated(from) && len(st.Renames) > 1:
			r.refuse(st.TargetSpan, codeNotImplemented, "a Replicated database renames one table at a time", "write a statement for each pair, or swap two tables with EXCHANGE TABLES")
		case from.Database != to.Database && from.Database != "" && to.Database != "" && replicated(from):
			r.refuse(st.TargetSpan, codeNotImplemented, "a table cannot leave a Replicated database", "create it in the other database, and copy the rows")
		}
	}
	if st.Target.Table == "" || st.Temporary || !replicated(st.Target) {
		return
	}
	switch {
	case st.Kind == parser.Detach && r.lastWord(st.Span, "PERMANENTLY") == parser.Span{}:
		r.gated(gate{names.DetachPermanently, 21, 3, false}, nil, objection{
			span: st.TargetSpan, code: codeIncorrectQuery, why: "a Replicated database detaches a table only for good", advice: Advice{Text: "add PERMANENTLY"},
		})
	case slices.ContainsFunc(st.Commands, func(cmd *parser.Command) bool { return cmd.Op == parser.OpModifyColumn && cmd.Column.Comment != "" }):
		// That may count as either kind.
	case st.Kind == parser.AlterTable && len(st.Commands) > 1:
		kind := alterKind(st.Commands[0])
		if at := slices.IndexFunc(st.Commands, func(cmd *parser.Command) bool { return alterKind(cmd) != kind }); at > 0 && r.Route().Log == classify.DatabaseLog {
			r.refuse(st.Commands[at].Span, codeProhibited, fmt.Sprintf("a Replicated database takes no ALTER that changes both %s and %s", kind, alterKind(st.Commands[at])), "write an ALTER for each")
		}
	case (st.Kind == parser.CreateTable || st.Kind == parser.CreateMaterializedView) && r.makesAnew():
		checkCreateInDatabase(r, st.Definition)
	}
}

// alterKind sorts commands as a Replicated database does.
func alterKind(cmd *parser.Command) string {
	switch cmd.Op {
	case parser.OpModifySetting, parser.OpResetSetting, parser.OpCommentColumn, parser.OpModifyComment:
		return "settings or comments"
	case parser.OpUpdate, parser.OpDelete:
		return "rows"
	}
	if cmd.Partition != nil && cmd.PartitionAt == 0 {
		return "partitions"
	}
	if strings.HasPrefix(string(cmd.Op), "materialize") {
		return "rows"
	}
	return "the definition"
}

// checkRefresh finds a view that cannot swap its target. Only in a Replicated database do the replicas do that together.
func checkRefresh(r *review) {
	view := r.Result
	if r.Statement.Kind != parser.CreateMaterializedView || !view.Replaces() || !r.makesAnew() {
		return
	}
	target, database := orUnknown(r.After.Table(r.After.Storage(view.Name))), r.Before.DatabaseEngine(view.Name.Database)
	if view.Target.Table != "" {
		target = orUnknown(r.Before.Table(view.Target))
	}
	o := objection{span: r.Statement.TargetSpan, code: codeBadArguments}
	switch other := r.Before.Replacer(view.Target); {
	case other != nil && other.Name != view.Name:
		o.why, o.advice.Text = fmt.Sprintf("%s already refreshes %s", other.Name, view.Target), "change that view with MODIFY QUERY, or drop it first"
	case strings.HasPrefix(target.Engine.Name, "Replicated") && !r.InReplicatedDatabase():
		o.why, o.advice.Text = "a refresh cannot replace a replicated table outside a Replicated database", "use a table without replication, which each host then fills for itself"
		if database == "" {
			o.unless = "the database is a Replicated one"
		}
	case database == "Replicated" && target.MergeTree() && unreplicated(target):
		o.why, o.advice.Text = "a refresh cannot replace a table without replication in a Replicated database", "use a replicated engine"
	default:
		return
	}
	r.object(o)
}

func checkCreateInDatabase(r *review, d *parser.Definition) {
	if d.Clone {
		r.refuse(r.Statement.TargetSpan, codeDisabled, "a Replicated database takes no CLONE AS", "create the table with AS, and fill it with INSERT ... SELECT")
	}
	if !strings.HasPrefix(d.Engine.Name, "Replicated") {
		return
	}
	if args := d.Engine.Args; len(args) >= 2 && args[0].Kind == parser.String && args[1].Kind == parser.String &&
		(args[0].Name != "/clickhouse/tables/{uuid}/{shard}" || args[1].Name != "{replica}") {
		r.gated(gate{names.EngineArguments, 24, 9, false}, nil, objection{
			span: d.Engine.Span, code: codeBadArguments, why: "a Replicated database chooses the Keeper path and the replica's name itself",
			advice: Advice{Text: "leave those two arguments out"},
		})
	}
	if st := r.Statement; st.Kind == parser.CreateTable && st.Query != nil && !d.Empty || d.Populate {
		r.gated(gate{names.HeavyCreate, 24, 7, false}, nil, objection{
			span: st.TargetSpan, code: codeDisabled, why: "a Replicated database does not fill a table as it creates it",
			advice: Advice{Text: "create it empty, and fill it with INSERT ... SELECT"},
		})
	}
}
