package rules

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/internal/names"
	"ddlgate/internal/nearest"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file checks the commands of an ALTER, and the statements that work like one.

func checkCommands(r *review) {
	st := r.Statement
	if len(st.Commands) == 0 || st.Kind == parser.AlterDatabase {
		return
	}
	for _, cmd := range st.Commands {
		r.checkAlone(cmd)
	}
	if !known(r.table) {
		return
	}
	end := r.Result
	if r.table != r.Table {
		end = r.table.After(st.Commands...)
	}
	// The server runs some commands of one ALTER before others, so what any of them sees counts as there.
	scope := scope{r.table, end}
	t := r.table
	for i, cmd := range st.Commands {
		if !hasPlaceholder(cmd.Name + cmd.NewName + cmd.After) {
			r.checkColumnCommand(cmd, t, scope)
			r.checkElementCommand(cmd, t, scope)
			r.checkRowCommand(cmd, scope)
			r.checkPartitionCommand(cmd)
			r.checkDeduplication(cmd)
		}
		if i+1 < len(st.Commands) {
			t = t.After(cmd)
		}
	}
}

// fixedSettings cannot change once a table exists.
var fixedSettings = []string{"index_granularity", "index_granularity_bytes", "enable_mixed_granularity_parts"}

// checkAlone finds what is wrong whatever the table holds.
func (r *review) checkAlone(cmd *parser.Command) {
	if cmd.Column != nil && (!cmd.Guard.Present || known(r.table) && (r.table.Column(cmd.Name) == nil) == (cmd.Op == parser.OpAddColumn)) {
		r.checkDeclaration(cmd.Span, cmd.Column)
	}
	if cmd.Table.Table == "" && (cmd.Op == parser.OpAttachPartition || cmd.Op == parser.OpFetchPartition) &&
		r.Statement.Cluster != "" && !hasPlaceholder(r.Statement.Cluster) && r.Session.EachHost == "" && !r.InReplicatedDatabase() {
		r.refuse(r.Statement.ClusterSpan, codeNotImplemented, "this command takes no ON CLUSTER", "run it on one replica of each shard, or with --each-host")
	}
	r.need(cmd.Table, codeNoTable)
	if cmd.Op != parser.OpModifySetting || !r.table.MergeTree() {
		return
	}
	r.checkSettingValues(cmd.Settings)
	for _, s := range cmd.Settings {
		if old := r.table.Setting(s.Name); slices.Contains(fixedSettings, s.Name) && old != s.Value && (old != "" || s.Name == "index_granularity" && s.Value != "8192") {
			r.refuse(cmd.Span, codeReadOnlySetting, s.Name+" cannot change once the table exists", "create a new table with that setting, and copy the rows")
		}
	}
}

func (r *review) checkSettingValues(settings []parser.Setting) {
	for _, s := range settings {
		_, err := strconv.ParseFloat(s.Value, 64)
		word := err != nil && !hasPlaceholder(s.Value) && !slices.Contains([]string{"true", "false", "default", ""}, strings.ToLower(s.Value))
		if word && names.Switch(s.Name) {
			r.refuse(s.Span, codeBadBool, s.Name+" is a switch", "write 0 or 1")
		}
	}
}

// hasColumn counts a Nested column as there.
func hasColumn(t *schema.Table, name string) bool { return !lacksColumn(t, name) }

func (r *review) noColumn(span parser.Span, code int, t *schema.Table, name string) {
	if !slices.ContainsFunc(t.QuotedColumns(), func(c *parser.Column) bool { return hasPlaceholder(c.Name) }) {
		r.refuse(span, code, fmt.Sprintf("%s has no column %s%s", t.Name, name, columnHint(t, name)), "check the name against the table's columns")
	}
}

// columnHint suggests the nearest column. It is silent for a very wide table, where each search would read every name.
func columnHint(t *schema.Table, typed string) string {
	const widest = 1000
	if t.ColumnCount() > widest {
		return ""
	}
	var columns []string
	for _, c := range t.AllColumns() {
		columns = append(columns, c.Name)
	}
	return nearest.Hint(typed, columns)
}

func (r *review) checkColumnCommand(cmd *parser.Command, t *schema.Table, s scope) {
	old := t.Column(cmd.Name)
	switch {
	case cmd.Op == parser.OpAddColumn && old != nil && cmd.Guard.Present:
		return
	case cmd.Op == parser.OpAddColumn && old != nil:
		r.object(objection{
			span: cmd.Span, code: codeDuplicateColumn, why: fmt.Sprintf("%s already has the column %s", t.Name, cmd.Name),
			advice: Advice{Text: "change it with MODIFY COLUMN, or write IF NOT EXISTS if it is as it should be"},
		})
	case cmd.Op == parser.OpAddColumn:
		r.checkColumnExpressions(cmd.Span, cmd.Column, s)
	case !strings.HasSuffix(string(cmd.Op), "_column"):
		return
	case !hasColumn(t, cmd.Name):
		// With a server this is schema-mismatch.
		if !cmd.Guard.Present && r.Facts == nil && !hasColumn(r.table, cmd.Name) && !strings.HasPrefix(cmd.Name, "_") {
			r.noColumn(cmd.Span, codeNoColumnToChange, t, cmd.Name)
		}
		return
	case (cmd.Op == parser.OpDropColumn || cmd.Op == parser.OpRenameColumn) && engineFamily(t.Engine) == "SummingMergeTree" && slices.Contains(engineColumns(t), cmd.Name):
		r.refuse(cmd.Span, codeForbiddenAlter, "the engine names "+cmd.Name+" as a column to sum", "keep it, or copy the rows to a new table")
	case (cmd.Op == parser.OpDropColumn || cmd.Op == parser.OpRenameColumn) && t.ShardingKey().Reads(cmd.Name) && !hasColumn(s[1], cmd.Name):
		r.refuse(cmd.Span, codeUnknownIdentifier, "the sharding key of "+t.Name.String()+" reads "+cmd.Name, "make the Distributed table again, with a key that gives each row the same shard")
	case cmd.Op == parser.OpDropColumn:
		r.checkDependents(cmd, s[1])
		r.checkStarViews(cmd)
	case old != nil:
		r.checkColumnChange(cmd, old, t, s)
	}
	if cmd.After != "" && !hasColumn(t, cmd.After) && !hasColumn(s[1], cmd.After) {
		r.noColumn(cmd.Span, codeNoSuchColumn, t, cmd.After)
	}
}

func (r *review) checkColumnChange(cmd *parser.Command, old *parser.Column, t *schema.Table, s scope) {
	switch cmd.Op {
	case parser.OpRenameColumn:
		if t.Column(cmd.NewName) != nil {
			r.refuse(cmd.Span, codeDuplicateColumn, fmt.Sprintf("%s already has the column %s", t.Name, cmd.NewName), "choose another name; if this rename has run before, that column holds the values")
		}
		r.checkSubcolumnReaders(cmd, t)
		for _, projection := range s[1].AllProjections() {
			reads, certain := projection.Query.Reads(cmd.Name)
			if code := map[bool]int{true: codeUnknownIdentifier, false: codeForbiddenAlter}[projection.Query.Mentions(cmd.Name)]; reads && certain ||
				projection.Query.SelectsAll() && (old.DefaultKind == "" || old.DefaultKind == "DEFAULT") {
				r.refuse(cmd.Span, code, "the projection "+projection.Name+" has "+cmd.Name, "drop the projection first, and add it again after")
			}
		}
	case parser.OpMaterializeColumn:
		if old.Default == nil && s[1].Column(cmd.Name) == old && t.MergeTree() {
			r.refuse(cmd.Span, codeBadArguments, cmd.Name+" has no default to materialize", "give it a DEFAULT or MATERIALIZED expression first")
		} else if t.OrderBy.Reads(cmd.Name) {
			r.refuse(cmd.Span, codeCannotUpdate, cmd.Name+" is in the sorting key, so its stored values cannot change", "leave the command out")
		}
	case parser.OpModifyColumn:
		has := map[string]bool{"DEFAULT": false, "MATERIALIZED": false, "ALIAS": false, "CODEC": old.Codec != "", "TTL": old.TTL != nil}
		has[old.DefaultKind] = true
		if present, checked := has[cmd.Remove]; cmd.Remove != "" && checked && !present {
			r.refuse(cmd.Span, codeBadArguments, fmt.Sprintf("%s has no %s to remove", cmd.Name, cmd.Remove), "leave the command out")
		}
		if next := s[1].Column(cmd.Name); next != nil && cmd.Remove == "" {
			r.checkColumnExpressions(cmd.Span, next, s)
			r.checkCodec(cmd.Span, &parser.Column{Name: next.Name, Type: next.Type, DefaultKind: next.DefaultKind, Codec: cmd.Column.Codec})
			r.checkLossOfNull(cmd, old, next)
			r.checkState(cmd, old)
			r.checkProjectionKey(cmd, old, s[1])
			if plain := cmd.Column.Type; plain != nil && len(plain.Args) == 0 && classOf(plain) != anyClass {
				r.checkSubcolumnReaders(cmd, s[1])
			}
		}
	}
}

// checkSubcolumnReaders finds a default that reads a part of the column, such as a path of a JSON. The server does not rename that.
func (r *review) checkSubcolumnReaders(cmd *parser.Command, t *schema.Table) {
	for _, c := range t.ColumnsReading(cmd.Name) {
		for node := range c.Default.Nodes() {
			if node.Kind == parser.Ident && strings.HasPrefix(node.Name, cmd.Name+".") && node.Name != cmd.Name+".size" && t.Column(node.Name) == nil && len(r.Statement.Commands) == 1 {
				r.refuse(cmd.Span, codeUnknownIdentifier, fmt.Sprintf("the column %s reads %s, which this takes away", c.Name, node.Name), "change or drop that column first")
				return
			}
		}
	}
}

// checkStarViews finds a view that reads a dropped column through a star. One that names it is for breaks-view.
func (r *review) checkStarViews(cmd *parser.Command) {
	for _, view := range r.Before.Views(r.Target) {
		if !view.Query.SelectsAll() || view.Query.Mentions(cmd.Name) || view.Query.Select() == nil || view.Query.Select().From.Table != r.Target.Table {
			continue
		}
		if slices.Contains(r.selectOf(view).Names(), cmd.Name) {
			r.refuse(cmd.Span, codeForbiddenAlter, fmt.Sprintf("the materialized view %s reads %s through its star", view.Name, cmd.Name),
				"first give the view a list of columns that leaves it out, with MODIFY QUERY")
		}
	}
}

// checkProjectionKey finds a new type for a column by which a projection groups.
func (r *review) checkProjectionKey(cmd *parser.Command, old *parser.Column, end *schema.Table) {
	if old.Type == nil || cmd.Column.Type == nil || !estimator.Convert(old.Type, cmd.Column.Type).Rewrites {
		return
	}
	for _, projection := range end.AllProjections() {
		outline := projection.Query.Select()
		if outline != nil && slices.ContainsFunc(outline.GroupBy, func(key *parser.Expr) bool { return key.Kind == parser.Ident && key.Name == cmd.Name }) {
			r.refuse(cmd.Span, codeForbiddenAlter, "the projection "+projection.Name+" groups by "+cmd.Name, "drop the projection first, and add it again after")
		}
	}
}

// checkState finds a column that is to hold the state of an aggregate which no conversion can make.
func (r *review) checkState(cmd *parser.Command, old *parser.Column) {
	from, to := old.Type, cmd.Column.Type
	if from == nil || to == nil || !r.table.MergeTree() || !isOwnState(to) || !old.Stored() {
		return
	}
	if from.Name == "SimpleAggregateFunction" && classOf(from.Args[len(from.Args)-1]) == numberClass || classOf(from) == numberClass ||
		isOwnState(from) && (from.Args[0].Name != to.Args[0].Name || stateKind(from.Args[1]) != stateKind(to.Args[1])) {
		r.refuse(cmd.Span, codeCannotConvert, fmt.Sprintf("no %.60s converts to %.60s", from, to), "add a column of the new type, and fill it from the source's rows")
	}
}

func (r *review) checkLossOfNull(cmd *parser.Command, old, next *parser.Column) {
	if old.Type == nil || cmd.Column.Type == nil || !r.table.MergeTree() || r.value(names.DefaultNullable, nil) == "1" {
		return
	}
	_, was := old.Type.Plain()
	to, is := next.Type.Plain()
	if !was || is || cmd.Column.Default != nil || old.Default != nil || classOf(to) == anyClass {
		return
	}
	o := objection{
		span: cmd.Span, code: codeBadArguments, why: cmd.Name + " stops being Nullable, and has no DEFAULT for its NULLs",
		advice: Advice{Text: "add a DEFAULT to the same command"},
	}
	// No setting tells which releases have this check.
	if r.config.Server == (Version{}) || !r.config.Server.atLeast(26, 7) {
		o.unless = "the server is older than 26.7"
	}
	if r.config.Server.atLeast(newRelease, 1) {
		r.object(o)
	}
}

// checkDependents finds what still reads a dropped column at the end of the statement.
func (r *review) checkDependents(cmd *parser.Command, end *schema.Table) {
	if hasColumn(end, cmd.Name) {
		return
	}
	refuse := func(code int, user, advice string) {
		r.refuse(cmd.Span, code, fmt.Sprintf("%s reads %s", user, cmd.Name), advice+" first")
	}
	for _, c := range end.ColumnsReading(cmd.Name) {
		if c.Default.Reads(cmd.Name) && !aliases(c.Default) {
			refuse(codeIllegalColumn, "the column "+c.Name, "change or drop that column")
		}
	}
	for _, index := range end.IndexesReading(cmd.Name) {
		refuse(codeUnknownIdentifier, "the index "+index.Name, "drop the index")
	}
	for _, projection := range end.AllProjections() {
		if reads, certain := projection.Query.Reads(cmd.Name); reads && certain {
			refuse(codeUnknownIdentifier, "the projection "+projection.Name, "drop the projection")
		}
	}
	if slices.ContainsFunc(end.TTL, func(rule parser.TTLRule) bool { return rule.Expr.Reads(cmd.Name) || rule.Where.Reads(cmd.Name) }) {
		refuse(codeUnknownIdentifier, "the table's TTL", "change or remove the TTL")
	}
}

// autoIndex starts the names of the indexes that a table setting adds.
const autoIndex = "auto_minmax"

// checkElementCommand checks those on indexes, projections, constraints, the TTL and the sampling key.
func (r *review) checkElementCommand(cmd *parser.Command, t *schema.Table, s scope) {
	if !t.MergeTree() {
		return
	}
	has := func(t *schema.Table) bool {
		switch cmd.Op {
		case parser.OpAddIndex, parser.OpDropIndex:
			return t.HasIndex(cmd.Name)
		case parser.OpAddProjection, parser.OpDropProjection:
			return t.HasProjection(cmd.Name)
		}
		return t.HasConstraint(cmd.Name)
	}
	_, element, _ := strings.Cut(string(cmd.Op), "_")
	switch cmd.Op {
	case parser.OpAddIndex, parser.OpAddProjection, parser.OpAddConstraint:
		if code := map[string]int{"index": codeIllegalColumn, "projection": codeIllegalProjection, "constraint": codeIllegalColumn}[element]; !has(t) {
			r.checkElement(cmd, s)
		} else if !cmd.Guard.Present {
			r.refuse(cmd.Span, code, fmt.Sprintf("%s already has the %s %s", t.Name, element, cmd.Name), "drop it first, or write IF NOT EXISTS if it is as it should be")
		}
	case parser.OpDropIndex, parser.OpDropProjection, parser.OpDropConstraint:
		// What CREATE TABLE ... AS copies of these differs by release, and a setting can add indexes.
		if code := map[string]int{"index": codeBadArguments, "projection": codeNoProjection, "constraint": codeBadArguments}[element]; !has(t) && !has(r.table) &&
			!cmd.Guard.Present && !strings.HasPrefix(cmd.Name, autoIndex) {
			r.refuse(cmd.Span, code, fmt.Sprintf("%s has no %s %s", t.Name, element, cmd.Name), "check the name, or write IF EXISTS")
		}
	case parser.OpModifyTTL:
		r.checkTTL(cmd.Span, cmd.TTL, s)
	case parser.OpRemoveTTL:
		if t.TTLKnown && t.TTL == nil {
			r.refuse(cmd.Span, codeBadArguments, t.Name.String()+" has no TTL to remove", "leave the command out")
		}
	case parser.OpModifyOrderBy:
		r.checkExpr(cmd.Span, cmd.Key, s)
	case parser.OpModifySampleBy:
		r.checkSampling(cmd.Span, cmd.Key, s[1])
	}
}

func (r *review) checkElement(cmd *parser.Command, s scope) {
	switch {
	case cmd.Index != nil:
		r.checkIndex(cmd.Span, cmd.Index, s)
	case cmd.Projection != nil:
		r.checkProjection(cmd.Span, cmd.Projection, s)
	}
}

func (r *review) checkRowCommand(cmd *parser.Command, s scope) {
	t := s[1]
	if cmd.Where == nil || !t.MergeTree() {
		return
	}
	if r.Statement.Kind == parser.Update {
		r.checkLightweightUpdate(cmd)
	} else {
		r.checkSubqueries(cmd)
		r.checkRepeatable(cmd)
	}
	r.checkExpr(cmd.Span, cmd.Where, s)
	for _, a := range cmd.Assignments {
		if names.SeesValues(cmd) {
			r.checkExpr(cmd.Span, a.Value, s)
		}
		switch c := t.Column(a.Column); {
		case c == nil && r.Facts == nil && !strings.HasPrefix(a.Column, "_") && !hasColumn(t, a.Column):
			r.noColumn(cmd.Span, codeNoSuchColumn, t, a.Column)
		case c == nil:
		case c.DefaultKind == "MATERIALIZED":
			r.refuse(cmd.Span, codeCannotUpdate, a.Column+" is MATERIALIZED, and cannot be updated", "update the columns that it is computed from")
		case c.DefaultKind == "ALIAS":
			r.refuse(cmd.Span, codeNoSuchColumn, a.Column+" is an ALIAS, and is not stored", "update the columns that it is computed from")
		case names.SeesValues(cmd):
			r.checkCast(cmd.Span, a.Value, c, s)
		}
		r.checkNestedLengths(cmd, a)
	}
}

// checkNestedLengths finds an UPDATE that may give one array of a Nested group another length than the rest.
func (r *review) checkNestedLengths(cmd *parser.Command, a parser.Assignment) {
	group, _, nested := strings.Cut(a.Column, ".")
	if !nested || !a.Value.Is("array", "arrayFilter", "arrayPushBack", "arrayPushFront", "arrayPopBack", "arrayPopFront", "arrayConcat", "arraySlice", "arrayDistinct") {
		return
	}
	for _, c := range r.table.ColumnsWithin(group) {
		if c.Stored() && c.Type != nil && c.Type.Name == "Array" && !slices.ContainsFunc(cmd.Assignments, func(b parser.Assignment) bool { return b.Column == c.Name }) {
			r.object(objection{
				span: cmd.Span, code: codeArraySizes, why: fmt.Sprintf("%s and %s must be equally long, and the mutation would never end", a.Column, c.Name),
				unless: "every array keeps its length", byRows: true, advice: Advice{Text: "update all arrays of " + group + " in the same command"},
			})
			return
		}
	}
}

// checkSubqueries finds a table that a mutation reads, and that does not exist.
func (r *review) checkSubqueries(cmd *parser.Command) {
	for _, e := range classify.Evaluated(cmd) {
		for node := range e.Nodes() {
			for _, name := range classify.LookedUp(node) {
				// A name without a database may be an array, or be looked for beside the table.
				if name.Database != "" && node.Kind == parser.Subquery {
					r.need(name, codeNoTable)
				}
			}
		}
	}
}

// checkRepeatable needs the server's profile. Without one, mutation-subquery speaks of the same.
func (r *review) checkRepeatable(cmd *parser.Command) {
	patches := r.Statement.Kind == parser.Update || r.Statement.Kind == parser.Delete && strings.HasPrefix(r.value("lightweight_delete_mode", nil), "lightweight_update")
	if !r.asked() || !strings.HasPrefix(r.table.Engine.Name, "Replicated") || patches {
		return
	}
	for _, e := range classify.Evaluated(cmd) {
		for node := range e.Nodes() {
			if node.Kind == parser.Subquery && r.value(names.FoldSubqueries, nil) == "0" || node.Is("now", "now64", "today", "yesterday", "rand") && r.value(names.FoldFunctions, nil) == "0" {
				r.gated(gate{setting: names.Unrepeatable}, nil, objection{
					span: node.Span, code: codeBadArguments, why: "the replicas of " + r.table.Name.String() + " might each get another result",
					advice: Advice{Text: "write the values into the statement as literals"},
				})
				return
			}
		}
	}
}

func (r *review) checkLightweightUpdate(cmd *parser.Command) {
	t := r.table
	if strings.HasPrefix(t.Engine.Name, "Shared") {
		return
	}
	if family := familyOf(t); family == "Summing" || family == "Aggregating" || family == "Graphite" {
		r.refuse(cmd.Span, codeNotImplemented, "the engine "+t.Engine.Name+" has no UPDATE ... SET", "use ALTER TABLE ... UPDATE")
	}
	for _, setting := range []string{names.BlockNumber, names.BlockOffset} {
		r.gated(gate{setting: setting}, t, objection{
			span: cmd.Span, code: codeNotImplemented, why: "UPDATE ... SET needs the block number and offset columns, which " + t.Name.String() + " does not keep",
			advice: Advice{"turn them on first", r.target().alter("MODIFY SETTING " + names.BlockNumber + " = 1, " + names.BlockOffset + " = 1")},
		})
	}
}

// familyOf returns what an engine does as it merges, such as "Replacing". It is empty for a plain MergeTree.
func familyOf(t *schema.Table) string {
	return strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(t.Engine.Name, "Replicated"), "Shared"), "MergeTree")
}
