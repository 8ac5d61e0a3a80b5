package rules

import (
	"slices"
	"strings"

	"ddlgate/internal/distinct"
	"ddlgate/internal/flat"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file finds the queries that take a table's versions of a row for so many rows.

// picksByItself reports whether a query has the means to choose among versions without FINAL.
func (f flow) picksByItself() bool {
	return f.outline.Has("ORDER BY", "WINDOW", "QUALIFY", "DISTINCT") || f.outline.Regroups
}

// useFinal is the advice to read only the rows that count.
// shown says that an older version counts in the target, once it is copied.
func (f flow) useFinal(shown bool) string {
	text := "put FINAL after the source, and " + withinPartitions + " in the SETTINGS"
	if marksDeletesApart(f.source) {
		reading := readingOf(f.source, true)
		text = "put FINAL after the source, and " + reading.setting + " in the SETTINGS" + reading.differs
	} else if shown && picksVersion(f.source) && !versionsMeet(f.source) {
		// The schema does not tell which is meant, and either choice would give wrong rows to some.
		text = "put FINAL after the source, and decide on rows that have one sorting key in several partitions: set " + withinPartitionsName +
			" to 0 if only the newest counts, as under a plain FINAL, or to 1 if each does"
	}
	switch {
	case f.query == nil:
		return "copy the rows with INSERT ... SELECT, and " + text
	case f.query.Mentions("FINAL") && !f.final:
		return "the server ignores a FINAL after a view, so read " + f.source.Name.String() + " itself: " + text
	}
	return text
}

func readsVersions(p *pass, f flow) Finding {
	t := f.source
	if f.query == nil || !picksVersion(t) || !t.KeysKnown || f.final && !f.view || f.picksByItself() {
		return Finding{}
	}
	useFinal := f.useFinal(true)
	total, mark, filtered := f.totalOfVersions(), f.unreadMark(), f.filteredColumn()
	switch {
	case f.view && total != nil:
		found := copyFinding(f, "versions", "work the total out from the table itself, with FINAL, as in a refreshable view",
			"the view sees each version of a row of %s as it is inserted, so %.60s counts them all", t.Name, brief(total.Text))
		// Where rows are only replaced to undo a repeated insert, that is the usual price.
		if engineFamily(t.Engine) == "ReplacingMergeTree" && !f.final {
			found.Severity, found.slight = Note, true
		}
		return found
	case f.view:
	case total != nil:
		found := copyFinding(f, "versions", useFinal, "%.60s counts every version of a row of %s that is not yet merged", brief(total.Text), t.Name)
		found.slight = p.feeds(t, f.target) // the view has counted the same way
		return found
	case f.groups() && mark != "":
		return copyFinding(f, "marks", useFinal, "this does not look at %s, so it counts the deleted rows of %s too", mark, t.Name)
	case f.groups():
	case filtered != "":
		return copyFinding(f, "filter", useFinal, "the versions of a row of %s may differ in %s; where this leaves out only the newest, an older one counts in %s",
			t.Name, filtered, f.target.Name)
	case t.ID == f.target.ID && !f.marksDeleted():
		return copyFinding(f, "again", useFinal, "this inserts every version of a row of %s again, so one that no longer counts can win", t.Name)
	}
	return Finding{}
}

// joinsVersions finds the joined tables of which rows that no longer count take part.
func joinsVersions(f flow) Finding {
	if f.query == nil || f.picksByItself() || f.query.Mentions("final") || strings.Contains(f.query.Text, "argMax") {
		return Finding{}
	}
	var names []string
	for _, j := range f.outline.Joins {
		if t := orUnknown(f.outline.Joined(j)); picksVersion(t) && !j.Final && !j.Filters {
			names = distinct.Append(names, t.Name.String())
		}
	}
	if names == nil {
		return Finding{}
	}
	found := copyFinding(f, "joined", "put FINAL after each such table too",
		"this joins %s without FINAL, so versions that no longer count give rows of their own, or old values", listHosts(names))
	found.like.subject = listHosts(names)
	return found
}

// totalOfVersions returns an aggregate whose result a second version of a row changes, unless the sign undoes that.
func (f flow) totalOfVersions() *parser.Expr {
	columns := engineColumns(f.source)
	signed := strings.HasSuffix(f.source.Engine.Name, "CollapsingMergeTree") && len(columns) > 0
	for _, out := range f.outline.Outputs {
		total := flat.Aggregate(out.Expr)
		if total != nil && !idempotent().MatchString(total.Name) && !strings.Contains(strings.ToUpper(total.Text), "DISTINCT") && (!signed || !total.Reads(columns[0])) {
			return total
		}
	}
	return nil
}

// filteredColumn returns one that the WHERE reads, and in which the versions of a row may differ. A copy in pieces, by time or by partition, takes them all in the end.
func (f flow) filteredColumn() string {
	t := f.source
	for _, c := range t.ColumnsReadBy(f.outline.Where) {
		if !t.OrderBy.Reads(c.Name) && !t.PartitionBy.Reads(c.Name) && engineRole(t.Engine, c.Name) != versionRole && (classOf(c.Type) != timeClass || strings.Contains(c.Type.String(), "Nullable")) {
			return c.Name
		}
	}
	return ""
}

// unreadMark returns the column that marks the source's deleted rows, if the query does not read it.
func (f flow) unreadMark() string {
	for _, name := range engineColumns(f.source) {
		if engineRole(f.source.Engine, name) == deletedRole && !f.query.Mentions(name) {
			return name
		}
	}
	return ""
}

// marksDeleted reports whether every row that the query gives is the mark of a deleted one.
func (f flow) marksDeleted() bool {
	return slices.ContainsFunc(engineColumns(f.target), func(name string) bool {
		return engineRole(f.target.Engine, name) == deletedRole && f.values[name] != nil && plainly(f.values[name]).Name == "1"
	})
}

// copiesIntoItself finds a Distributed table that was put aside with its local table, and still reads whichever table has the old name.
func copiesIntoItself(p *pass, f flow) Finding {
	if f.query == nil || f.view || f.source.ID != f.target.ID {
		return Finding{}
	}
	over := orUnknown(p.Written().Before.Table(f.outline.From))
	if !over.Distributed() || over.Former.Table == "" && f.source.Former.Table == "" || schema.SameName(over.Name, p.Session.Resolve(p.Written().Statement.Target)) {
		return Finding{}
	}
	return copyFinding(f, "itself", "read the old local table by its new name, through cluster()",
		"%s still points at the name %s, so this copies that table into itself", over.Name, over.Target)
}
