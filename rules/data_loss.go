package rules

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/amount"
	"ddlgate/internal/classify"
	"ddlgate/internal/lazy"
	"ddlgate/parser"
	"ddlgate/schema"
)

var dataLoss = &Rule{
	ID: "data-loss", Group: Correctness, Severity: Warning, ofAllSteps: true,
	Summary: "DROP, TRUNCATE, CLEAR COLUMN or a replacement that discards stored data",
	Problem: `ClickHouse has no transaction to roll back. A column that is made ALIAS or EPHEMERAL loses its values too, at the next
merge, and so does one that loses its DEFAULT before it was materialized, which only the server's parts show. A refreshable view
without APPEND replaces all rows of its target, again and again. A shorter sorting key lets an engine such as ReplacingMergeTree
merge rows that it kept apart, and so does a DEDUPLICATE BY that leaves out a column. An Alias stands for the table behind it, and an engine that is
not known may hold data.

Where the loss is meant, say so in an ignore comment; Atlas's ` + "`-- atlas:nolint destructive`" + ` counts too. It is a note for the old
table after a swap, which says what its copy may lack. Where the run copies every row, ` + "`apply`" + ` counts both tables before that DROP, and stops if the copy has fewer. This is quiet for Distributed tables, for views that keep no rows of their own, for tables and columns that
the same file added, for a MATERIALIZED column whose sources stay, and for a rollback that drops only what its migration added.

These drops are quiet without a server, since the files show no loss. ` + "`plan` and `apply`" + ` report them, and there you can compare the rows:

- the old table of a swap whose copy looks whole, or, in a later file, whose copy only converts some columns;
- a table that views have filled from a source which keeps all its rows, where the file rebuilds it in full;
- such a table that is dropped for good along with its views, unless it is the inner table of a view;
- a column that an earlier migration has materialized under another name;
- a name that no migration has made, where the file makes it a view to an older table;
- such a name in a DROP IF EXISTS, where the file then fills it from other tables, and the migrations have made every table that they use.`,
	Given: eventsTable,
	Bad:   "ALTER TABLE events DROP PARTITION 202401;",
	Good:  "ALTER TABLE events DETACH PARTITION 202401;",
	check: checkDataLoss,
}

func checkDataLoss(p *pass) {
	lossOfDefaults(p)
	lossByRefresh(p)
	lossByShorterKey(p)
	lossByDeduplication(p)
	var columns []*parser.Command
	for c := range p.changes(estimator.DropParts, estimator.Relink) {
		switch cmd := c.Command; {
		case cmd == nil && c.Table.Table == "":
			lossOfDatabase(p)
		case cmd == nil:
			lossOfTable(p, c.Table)
		case p.Empty():
		case c.Work == estimator.DropParts:
			lossOfPartition(p, cmd)
		case cmd.Op == parser.OpDropColumn && (derived(p, cmd.Name) || p.movedColumn(cmd.Name)):
		case (cmd.Op == parser.OpDropColumn || cmd.Op == parser.OpClearColumn) && !p.addedHere(cmd.Name) && !p.undoes(p.Table, cmd.Name):
			columns = append(columns, cmd)
		}
	}
	for _, cmd := range p.Statement.Commands {
		if stopsStoring(p, cmd) {
			columns = append(columns, cmd)
		}
	}
	if len(columns) > 0 {
		var names []string
		for _, cmd := range columns {
			names = append(names, cmd.Name)
		}
		what := "the column " + names[0]
		if len(columns) > 1 {
			what = "the columns " + listHosts(names)
		}
		p.reportLoss(columns[0].Span, fmt.Sprintf("the values of %s in %s", what, p.Target), p.freeze(p.target(), p.Table))
	}
	for _, cmd := range p.Statement.Commands {
		if cmd.Op == parser.OpDropDetachedPartition {
			p.reportLoss(cmd.Span, "detached parts of "+p.Target.String(), Advice{Text: "system.detached_parts lists them"})
		}
	}
}

// derived reports whether a column can be computed again from those that stay.
func derived(p *pass, column string) bool {
	c := p.Table.Column(column)
	if c == nil || c.DefaultKind != "MATERIALIZED" || classify.Unsteady(c.Default, p.Table) != nil {
		return false
	}
	end := cmp.Or(p.endOf(p.script.Steps).Table(p.Target), &schema.Table{})
	return !slices.ContainsFunc(p.Table.ColumnsReadBy(c.Default), func(source *parser.Column) bool {
		return end.Column(source.Name) == nil || !source.Stored() || source.TTL != nil
	})
}

func lossOfDefaults(p *pass) {
	for _, e := range p.tables() {
		for _, c := range e.Unstored {
			if c.Rows > 0 && c.Command.Remove != "" {
				p.reportLoss(c.Command.Span, fmt.Sprintf("the values of %s in %s of %s, whose parts do not store it", c.Command.Name, amount.Rows(c.Rows, c.Of), p.Target),
					Advice{"store them first, and wait for that mutation", p.target().alter("MATERIALIZE COLUMN " + parser.QuoteName(c.Command.Name))})
			}
		}
	}
}

// lossByDeduplication finds a DEDUPLICATE BY that leaves out a column, and so takes rows that differ for duplicates.
func lossByDeduplication(p *pass) {
	commands := p.Written().Statement.Commands
	if len(commands) != 1 || !commands[0].DeduplicateBy || !p.firstStep() || !p.costly() {
		return
	}
	what, by := "the columns that it leaves out", commands[0].DeduplicateColumns
	if by != nil && p.Table.ColumnsKnown {
		left := slices.DeleteFunc(estimator.InsertedColumns(p.Table), func(name string) bool { return slices.Contains(by, name) })
		if len(left) == 0 {
			return
		}
		what = listHosts(left)
	}
	p.reportLoss(p.mainSpan(), fmt.Sprintf("rows of %s that are no duplicates: of those that differ only in %s, any one stays", p.Target, what), p.freeze(p.target(), p.Table))
}

// lossByShorterKey finds a sorting key that loses a member, in a table whose merges leave one row for each key.
func lossByShorterKey(p *pass) {
	if !mergesRows(p.Table) || !p.Table.KeysKnown {
		return
	}
	for _, cmd := range p.Statement.Commands {
		if cmd.Op != parser.OpModifyOrderBy || sortingKeyFault(p, cmd.Key.Members()) != "" {
			continue
		}
		if gone := lackedMembers(cmd.Key, p.Table.OrderBy); gone != nil && p.costly() {
			p.reportLoss(cmd.Span, fmt.Sprintf("rows of %s: those that differ only in %s are merged into one from now on", p.Target, listHosts(gone)), p.freeze(p.target(), p.Table))
		}
	}
}

// mergesRows reports whether a table's merges make one row of those with the same sorting key.
func mergesRows(t *schema.Table) bool { return t.MergeTree() && engineFamily(t.Engine) != "MergeTree" }

// stopsStoring finds a column that becomes ALIAS or EPHEMERAL. The next merge leaves its values out.
func stopsStoring(p *pass, cmd *parser.Command) bool {
	if cmd.Op != parser.OpModifyColumn || !p.costly() {
		return false
	}
	old := p.Table.Column(cmd.Name)
	return old != nil && p.Table.ColumnsKnown && old.Stored() && !cmd.Column.Stored() && !p.addedHere(cmd.Name)
}

func (p *pass) reportLoss(span parser.Span, what string, keep Advice) {
	p.reportLikelyLoss(span, what, keep, true)
}

// reportLikelyLoss leaves a loss that is not likely to a run with a server.
func (p *pass) reportLikelyLoss(span parser.Span, what string, keep Advice, likely bool) {
	if p.atlasAccepts() {
		return
	}
	f := Finding{Span: span, slight: !likely, Message: "this discards " + what, Advice: []Advice{
		keep, {Text: "if that is meant, say why above it: -- ddlgate:ignore data-loss REASON"},
	}}
	f.like = likeness{cause: "loss", subject: strings.TrimPrefix(what, "the values of ")}
	if len(p.Statement.Commands) == 0 {
		f.like.copied = p.Table.ID
	}
	if p.clearsTheWay() {
		f.like.cause, f.like.anyFile = "made anew", true
	}
	if p.firstInstallation() {
		f.Severity = Note
	}
	p.report(f)
}

// clearsTheWay finds a DROP IF EXISTS of a name that no migration has made, and that its file then makes. That is a habit
// of the whole folder, and loses only a table that was made some other way.
func (p *pass) clearsTheWay() bool {
	st := p.Statement
	if st.Kind != parser.DropTable || !st.Guard.Present || st.Others != nil || p.Table.Defined || p.Table.Former.Table != "" {
		return false
	}
	made := p.endOf(p.script.Steps).Table(p.Target)
	return made != nil && made.Defined
}

// atlasAccepts finds Atlas's mark for a drop that is meant: above the statement, or for all of them at the top of the file.
func (p *pass) atlasAccepts() bool {
	file, start := p.Written().File, p.Written().Statement.Span.Start
	from := 0
	if at := sort.Search(len(file.Statements), func(i int) bool { return file.Statements[i].Span.Start >= start }); at > 0 {
		from = min(file.Statements[at-1].Span.End, start)
	}
	marked := func(from, to int) bool {
		at := sort.Search(len(file.Remarks), func(i int) bool { return file.Remarks[i].Span.Start >= from })
		for ; at < len(file.Remarks) && file.Remarks[at].Span.End <= to; at++ {
			if atlasMark().MatchString(file.Remarks[at].Text) {
				return true
			}
		}
		return false
	}
	top := file.Source[:min(file.Statements[0].Span.Start, maxAdviceBytes)]
	return marked(from, start) || marked(0, max(strings.Index(top, "\n\n"), strings.Index(top, "\n\r\n")))
}

var atlasMark = lazy.Regexp(`^--[ \t]*atlas:nolint(?:$|.*\b(?:destructive|DS10[123])\b)`)

// undoes reports whether a rollback drops a table, or a column of it, that its own migration added.
func (p *pass) undoes(t *schema.Table, column string) bool {
	if !p.Statement.Rollback {
		return false
	}
	// The forward statements are those of this file, or of the one just before it.
	var forward *parser.File
	for _, step := range slices.Backward(p.steps[:p.index]) {
		if aside(step) && step.File == p.File {
			continue
		}
		if forward = cmp.Or(forward, step.File); step.File != forward || aside(step) {
			break
		}
		if step.Result.ID == t.ID && (creates(step) && column == "" || column != "" && slices.ContainsFunc(step.Statement.Commands, func(cmd *parser.Command) bool {
			return cmd.Op == parser.OpAddColumn && cmd.Name == column
		})) {
			return true
		}
	}
	return false
}

// lossByRefresh finds rows that go into a table which a refreshable view replaces.
func lossByRefresh(p *pass) {
	var name parser.Name
	switch {
	case p.Statement.Kind == parser.CreateMaterializedView && p.Result.Fed() && creates(p.Step):
		name = p.Result.Target
	case p.Statement.Kind != parser.Insert || !p.firstStep():
		return
	default:
		name = p.Writes().Name
	}
	view := p.Before.Replacer(name)
	if view == nil {
		return
	}
	// A query on the view's own sources only does the first refresh's work.
	if reads := p.Reads(); p.Statement.Kind == parser.Insert && len(reads) > 0 && slices.Contains(p.refreshSources(view), p.storage(reads[0].Name)) {
		return
	}
	p.reportLoss(p.Statement.TargetSpan, fmt.Sprintf("its rows at the next refresh of %s, which replaces all of %s", view.Name, name), Advice{Text: "give those rows a table of their own"})
}

const (
	keepFirstText = "before all else, keep a copy; its hard links cost no time"
	checkUnitText = "check the interval's unit, and that the column holds the times that you expect"
)

// GoesFirst reports whether the advice must be followed before any other on its statement.
func (a Advice) GoesFirst() bool { return a.Text == keepFirstText || a.Text == checkUnitText }

// freeze names the copy after the statement and its file, since the server refuses a name that the table has had.
func (p *pass) freeze(t target, table *schema.Table) Advice {
	if table == nil || !table.MayHaveParts() || table.Kind != schema.Ordinary {
		return Advice{Text: "back it up first"}
	}
	freezes := func(step *estimator.Step) bool {
		return slices.ContainsFunc(step.Statement.Commands, func(cmd *parser.Command) bool { return cmd.Op == parser.OpFreeze && !inPartition(cmd) })
	}
	for step := range p.backward(p.candidates(table, "freezes", freezes)) {
		if freezes(step) && step.File == p.File && (step.Route().Log != classify.NoLog || p.onEachShard(t).cluster == "") {
			return Advice{Text: "keep the copy that " + p.where(step) + " has made until you are sure"}
		}
	}
	id := crc32.ChecksumIEEE([]byte(filepath.Base(p.File.Name) + p.Written().Statement.SQL))
	return Advice{keepFirstText, p.onEachShard(t).alter(fmt.Sprintf("FREEZE WITH NAME 'before_%08x'", id))}
}

func lossOfPartition(p *pass, cmd *parser.Command) {
	filter := p.stagedFilter(cmd)
	if e := p.Estimate; cmd.Op == parser.OpReplacePartition && filter == nil && e != nil && e.Total != nil && e.Total.RowsAdded >= e.Total.RowsRemoved {
		return
	}
	what := "all rows"
	if inPartition(cmd) {
		what = p.text(cmd.Partition.Span)
	}
	keep := p.freeze(p.target(), p.Table)
	if cmd.Op == parser.OpDropPartition && cmd.Partition != nil {
		keep = Advice{"detaching keeps the files, and ATTACH brings them back", p.onEachShard(p.target()).alter("DETACH " + p.text(cmd.Partition.Span))}
	}
	what += " of " + p.Target.String()
	if filter != nil {
		what += fmt.Sprintf(", and puts back only the rows where %.60s", brief(filter.Text))
	}
	if e := p.Estimate; cmd.Op == parser.OpDropPartition && inPartition(cmd) && e != nil && e.Total != nil && e.Total.Parts == 0 && e.Precision == estimator.Exact && p.Table.PartitionBy != nil {
		who, hosts := "no host", p.everyHost(p.target())
		if p.Facts != nil && p.Facts.Unreached != "" {
			who, hosts.cluster = "no host of the one shard that it reaches", parser.QuoteString(p.Facts.Unreached)
		}
		what = fmt.Sprintf("nothing now, since %s has rows in %s, which is partitioned by %.60s", who, what, brief(p.Table.PartitionBy.Text))
		keep = Advice{"see which partitions it has", fmt.Sprintf("SELECT DISTINCT partition, partition_id FROM %s WHERE active AND database = %s AND table = %s;",
			hosts.of("system.parts"), parser.QuoteString(p.Target.Database), parser.QuoteString(p.Target.Table))}
	}
	p.reportLoss(cmd.Span, what, keep)
}

func lossOfDatabase(p *pass) {
	name := p.Target.Database
	holdsData := slices.ContainsFunc(p.Before.TablesIn(name), func(t *schema.Table) bool { return t.MayStoreData() && !p.Session.Empty(t) })
	createdHere := false
	for step := range p.backward(p.newDatabases[name]) {
		createdHere = step.File == p.File
		break
	}
	if holdsData || !createdHere {
		p.reportLoss(p.Statement.TargetSpan, "the data of every table in the database "+name, Advice{Text: "back it up first, with BACKUP DATABASE"})
	}
}

// addedHere reports whether the same file added the column, and has changed no rows since.
func (p *pass) addedHere(column string) bool {
	changesRows := func(s *estimator.Step) bool {
		return s.Statement.Kind == parser.Insert || s.Effect.Mutation && !s.Effect.Metadata
	}
	for added := range p.backward(p.namings()[question{p.Table.ID, column}]) {
		if added.File != p.File || !slices.ContainsFunc(added.Statement.Commands, func(cmd *parser.Command) bool { return cmd.Op == parser.OpAddColumn && cmd.Name == column }) {
			return false
		}
		for step := range p.backward(p.candidates(p.Table, "changes rows", changesRows)) {
			if changesRows(step) {
				return step.Written().File != p.File || step.Written().Statement.Span.Start < added.Statement.Span.Start
			}
		}
		return true
	}
	return false
}
