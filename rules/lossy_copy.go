package rules

import (
	"fmt"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/internal/distinct"
	"ddlgate/parser"
	"ddlgate/schema"
)

var lossyCopy = &Rule{
	ID: "lossy-copy", Group: Correctness, Severity: Warning,
	Summary: "A copy whose target merges or expires rows otherwise than its source, or a copy or a view whose values do not fit",
	Problem: `This looks at INSERT ... SELECT and CREATE ... AS SELECT without GROUP BY, and at the parts that ATTACH, REPLACE, MOVE and CLONE take
to another table. It reports each way in which the target does not treat those rows as the source does.

A table that merges rows holds versions that no longer count. They count again under another engine, other engine arguments or a longer
sorting key. A copy also loses the order of the inserts, which decides what stays in a ReplacingMergeTree without a version column, a
CollapsingMergeTree and a CoalescingMergeTree. FINAL reads only the rows that would stay. It is needed too where a WHERE on a column outside the key
would keep an old version and not the newest, where a total counts every version, where the copy leaves out or cuts the version or the mark, and where a table's
rows are inserted into it again, and a joined table needs its own. In a view, FINAL sees only the inserted block. Where the mark of a deleted row may lie in another
partition than the row, FINAL must read across partitions. Where versions may, and the target cannot hide them, the advice leaves that choice to you, and a FINAL that does not state it draws a note.

The target makes one row of several where its sorting key lacks part of the old one or is filled with other values or fewer digits, where it lacks the element of an ARRAY JOIN, where it joins partitions that
kept such rows apart, and where it merges rows and the source does not.
Its TTL may delete what the source keeps. Those last two are quiet where a view feeds it from that source.
Where one run copies a table in pieces and swaps the two, ` + "`plan`" + ` counts the rows that no piece selects, such as those with a NULL.
A copy within one table that gives rows other keys replaces the rows that have those keys already.

A value that goes into a narrower type is converted as MODIFY COLUMN would. This is checked with GROUP BY and in materialized views too, for
columns and for their sums, extremes, averages and arithmetic. In a copy a NULL becomes the default. In a view it fails the insert, after the source has
stored the rows. Of a view's conversions, only those between numbers and between enums are reported. A member of an enum that the target lacks becomes the one with its number. A subquery, a WITH, a plain view, an alias or a UNION makes no difference. Of a JOIN,
only the columns of the first table are checked. Where ddlgate cannot tell which columns a query gives, ` + "`plan`" + ` says so in a note.

A column that the copy leaves out gets its default. That is reported where the target has all of the source's columns, or takes its name in the run.
A new version of a row replaces all its columns, also those that the INSERT leaves out. A column that a TTL reads is 0 if nothing fills it, and one that gets another column's values is reported too.
A copy in pieces misses rows where it has an OFFSET and no ORDER BY, or where a piece of a DateTime ends with a bare date, which is that day's first second.
It misses them too where the periods of a file's pieces leave a gap.

A copy also leaves out MATERIALIZED columns, unless it names them, and the target works them out again. One that reads an
EPHEMERAL column, the clock or a dictionary then gets other values than it had, and ` + "`plan`" + ` counts the rows of any other that its formula no longer gives. This is quiet where the run has just made or emptied the source.`,
	Given: `CREATE TABLE users (id UInt64, city String) ENGINE = ReplacingMergeTree ORDER BY id;
CREATE TABLE next AS users;`,
	Bad:  "INSERT INTO next SELECT * FROM users;",
	Good: "INSERT INTO next SELECT * FROM users FINAL SETTINGS " + withinPartitions + ";",
	check: func(p *pass) {
		checkUncopied(p)
		for _, f := range p.flows() {
			for _, found := range judgeCopy(p, f) {
				if found.Message != "" {
					found.Span, found.like.copied = f.span, f.source.ID
					p.reportOnce(found)
				}
			}
		}
	},
}

// judgeCopy gives a finding for each check. One without a message is none.
func judgeCopy(p *pass, f flow) []Finding {
	switch {
	case f.source.ID == 0 || f.target.ID == 0:
		return nil
	case !f.view && (!p.mayHoldRows(f.source) || p.New(f.source)):
		return []Finding{copiesIntoItself(p, f)}
	}
	all := append(narrowedColumns(f), untoldColumns(f), trimmedColumns(f))
	all = append(all, readsVersions(p, f), splitsIntoOneKey(f), overwritesOwnRows(f), copiesIntoItself(p, f), joinsVersions(f), partialVersions(f), expiresAtOnce(f), swapsTimes(f))
	all = append(all, leakyPieces(f)...)
	all = append(all, gapBetweenPieces(p, f))
	if !f.view && !f.groups() {
		all = slices.Concat(copyMerges(p, f), []Finding{copyRevivesMarked(p, f), copyExpires(p, f), copyRecomputes(p, f), omittedColumns(p, f)}, all)
	}
	return all
}

func copyFinding(f flow, cause, advice, format string, args ...any) Finding { // any, for fmt
	return Finding{Message: fmt.Sprintf(format, args...), Advice: []Advice{{Text: advice}}, like: likeness{cause: cause, subject: f.source.Name.String()}}
}

// copyMerges is quiet only where the target is known to make the same of the rows as the source does.
// Each remedy has its own finding, so that one which is meant hides no other.
func copyMerges(p *pass, f flow) []Finding {
	source, target := f.source, f.target
	if source.Engine.Name == "" || target.Engine.Name == "" || source.Engine.Unfilled || target.Engine.Unfilled || !target.MayStoreData() || source.ID == target.ID {
		return nil
	}
	all := copyJoinsKeys(p, f)
	if joinsPartitions(p, f) {
		all = append(all, copyFinding(f, "partitions", "unless they are versions of one row, add "+source.PartitionBy.Text+" to the end of the new sorting key",
			"only its partitions by %.60s keep apart the rows of %s with one sorting key, and they become one in %s", brief(source.PartitionBy.Text), source.Name, target.Name))
	}
	if !mergesRows(source) && joinsUnlikeRows(f) && !p.feeds(source, target) {
		all = append(all, copyFinding(f, "merges", "see that the key tells all rows apart: count() must equal uniqExact() of it",
			"the rows of %s with equal %.80s become one in %s, which is a %s", source.Name, brief(target.OrderBy.Text), target.Name, engineFamily(target.Engine)))
	}
	if !mergesAlike(source, target) && dropsRows(target) != "" && mergesRows(source) {
		all = append(all, copyFinding(f, "drops", "if that is meant, say so above it: -- ddlgate:ignore lossy-copy REASON", "%s drops the rows of %s %s", target.Name, source.Name, dropsRows(target)))
	}
	return append(all, copyUnmerged(f), finalJoinsPartitions(p, f))
}

// finalJoinsPartitions finds a copy into a like table that leaves it to the server's default whether rows of different partitions become one.
func finalJoinsPartitions(p *pass, f flow) Finding {
	source := f.source
	if !f.final || p.Setting(withinPartitionsName) != "" || f.query.Mentions(withinPartitionsName) || !source.KeysKnown || versionsMeet(source) || marksDeletesApart(source) ||
		!mergesRows(source) || !mergesAlike(source, f.target) || !source.PartitionBy.Equal(f.target.PartitionBy) {
		return Finding{}
	}
	found := copyFinding(f, "final", "to keep them apart, add "+withinPartitions+" to the SETTINGS; if they are versions of one row, set it to 0",
		"FINAL makes one row of those that have one sorting key in several partitions of %s, which no merge would", source.Name)
	found.Severity = Note
	return found
}

// copyUnmerged finds rows that the source has yet to merge, and of which the target makes something else.
func copyUnmerged(f flow) Finding {
	source, target := f.source, f.target
	if !mergesRows(source) || f.final {
		return Finding{}
	}
	hidesAlike := mergesAlike(source, target) || picksVersion(target) && source.PartitionBy.Equal(target.PartitionBy)
	useFinal := f.useFinal(splitsKey(f) || !hidesAlike)
	switch ordered, lost := f.query == nil || f.picksByItself(), lostRoles(f); {
	case !mergesAlike(source, target):
		return copyFinding(f, "engine", useFinal, "%s does not merge rows as %s does, so those that are not yet merged give other values there", target.Name, source.Name)
	case replacesRows(source) && splitsKey(f):
		return copyFinding(f, "longer key", useFinal, "the sorting key of %s keeps apart the versions of a row of %s, so those that were replaced count again", target.Name, source.Name)
	case ordered:
	case goesByOrder(source) && goesByOrder(target) && !keyHoldsAll(target):
		return copyFinding(f, "order", useFinal, "this does not keep the order of the rows of %s, so versions that were replaced can win in %s", source.Name, target.Name)
	case lost != nil:
		return copyFinding(f, "role", useFinal, "%s does not get %s as in %s, so versions that no longer count can win there", target.Name, strings.Join(lost, " and "), source.Name)
	}
	return Finding{}
}

// joinsPartitions reports whether rows that no merge of the source joins meet in the target. A FINAL across partitions asks for that.
func joinsPartitions(p *pass, f flow) bool {
	source, target := f.source, f.target
	if !mergesRows(source) || !mergesRows(target) || !source.KeysKnown || !target.KeysKnown || versionsMeet(source) || f.final && !p.finalWithinPartitions(f) {
		return false
	}
	return !estimator.TellsPartition(slices.Concat(target.OrderBy.Members(), target.PartitionBy.Members()), source) &&
		slices.ContainsFunc(source.ColumnsReadBy(source.PartitionBy), func(c *parser.Column) bool { return target.Column(c.Name) != nil })
}

func (p *pass) finalWithinPartitions(f flow) bool {
	return f.final && (p.Setting(withinPartitionsName) == "1" || strings.Contains(f.query.Text, withinPartitions))
}

// joinsUnlikeRows reports whether the target merges rows that differ in a column which is copied as it is.
func joinsUnlikeRows(f flow) bool {
	return mergesRows(f.target) && f.target.KeysKnown && f.target.OrderBy != nil && slices.ContainsFunc(f.target.AllColumns(), func(c *parser.Column) bool {
		return f.copies(c.Name) && !isKeyMember(f.target, c.Name)
	})
}

// feeds reports whether a view takes the rows of one table to the other, whose merges are then by design.
func (p *pass) feeds(source, target *schema.Table) bool {
	view, _ := viewBetween(p, []*schema.Table{source}, target)
	return view != nil
}

// splitsKey reports whether two rows with one key in the source may have different ones in the target.
func splitsKey(f flow) bool {
	return f.source.KeysKnown && f.target.KeysKnown && slices.ContainsFunc(f.target.OrderBy.Members(), func(member *parser.Expr) bool {
		return !fixedBy(f.source.OrderBy.Members(), member) && slices.ContainsFunc(f.target.AllColumns(), func(c *parser.Column) bool {
			return member.Reads(c.Name) && f.copies(c.Name) && !isKeyMember(f.source, c.Name)
		})
	})
}

func copyRevivesMarked(p *pass, f flow) Finding {
	if !p.finalWithinPartitions(f) || !marksDeletesApart(f.source) {
		return Finding{}
	}
	return copyFinding(f, "marks", "read it with "+finalSetting(f.source), "a deleted row of %s counts again in %s, where its mark lies in another partition", f.source.Name, f.target.Name)
}

func copyExpires(p *pass, f flow) Finding {
	answer, column := estimator.ExpiresSooner(f.target, f.source)
	if answer == estimator.NotExtended || p.feeds(f.source, f.target) {
		return Finding{}
	}
	what, verb := "rows", "deletes"
	if column != "" {
		what = "values of " + column
	}
	if answer == estimator.MaybeExtended {
		verb = "may delete"
	}
	return copyFinding(f, "ttl", "if they are to stay, give it the same TTL; if not, say so above it: -- ddlgate:ignore lossy-copy REASON",
		"the TTL of %s %s %s that %s keeps", f.target.Name, verb, what, f.source.Name)
}

// carryMaterialized needs no insert_allow_materialized_columns, which an INSERT through cluster() does not heed.
const carryMaterialized = "name it in the INSERT's list of columns and in the SELECT; make it a DEFAULT column of the target for the copy, and MATERIALIZED again after"

func copyRecomputes(p *pass, f flow) Finding {
	lost := notCarried(p.Step, f.source, f.target)
	if lost == nil {
		return Finding{}
	}
	return copyFinding(f, "", carryMaterialized, "%s works out %s anew, and does not get the values that %s has", f.target.Name, listHosts(lost), f.source.Name)
}

// notCarried returns the source's columns to which a copy gives other values by a formula, as the definitions or a count show.
func notCarried(step *estimator.Step, source, target *schema.Table) []string {
	st := step.Written().Statement
	if st.Kind != parser.Insert {
		return nil
	}
	lost := workedOutAnew(st.Columns, source, target)
	if step.Estimate == nil {
		return lost
	}
	for _, e := range step.Estimate.Tables() {
		for _, count := range e.Outdated {
			if count.Counted > 0 {
				lost = distinct.Append(lost, count.Column)
			}
		}
	}
	return lost
}

// goesByOrder reports whether the order of the inserts decides which rows a table keeps.
func goesByOrder(t *schema.Table) bool {
	switch engineFamily(t.Engine) {
	case "ReplacingMergeTree":
		return !slices.ContainsFunc(t.Engine.Args, func(arg *parser.Expr) bool { return arg.Kind == parser.Ident })
	case "CollapsingMergeTree", "CoalescingMergeTree":
		return true
	}
	return false
}

// keyHoldsAll reports whether a table replaces a row only by an equal one.
func keyHoldsAll(t *schema.Table) bool {
	return t.ColumnsKnown && !slices.ContainsFunc(estimator.InsertedColumns(t), func(name string) bool { return !isKeyMember(t, name) }) && engineFamily(t.Engine) != "CollapsingMergeTree"
}

// replacesRows reports whether a table may hold rows that no longer count, and that another key would bring back.
func replacesRows(t *schema.Table) bool {
	return goesByOrder(t) || engineFamily(t.Engine) == "ReplacingMergeTree"
}

// unrepeatable reports whether a column's expression would not give its stored values again, in a copy that fills the given columns.
// A DEFAULT that reads the clock is left to omittedColumns.
func unrepeatable(t *schema.Table, c *parser.Column, given []string) bool {
	unfed := func(read *parser.Column) bool {
		return read.DefaultKind == "EPHEMERAL" && !slices.Contains(given, read.Name) || read.TTL != nil && c.TTL == nil
	}
	return c.DefaultKind == "MATERIALIZED" && classify.Unsteady(c.Default, t) != nil || slices.ContainsFunc(t.ColumnsReadBy(c.Default), unfed)
}

// workedOutAnew returns the source's columns that an INSERT leaves to such an expression.
func workedOutAnew(given []string, source, target *schema.Table) (names []string) {
	for _, c := range target.ComputedColumns() {
		left := !slices.Contains(given, c.Name) && (c.DefaultKind == "MATERIALIZED" || c.DefaultKind == "DEFAULT" && given != nil)
		if old := source.Column(c.Name); left && old != nil && old.Stored() && (unrepeatable(target, c, given) || c.DefaultKind == "MATERIALIZED" && combined(source, old)) {
			names = append(names, c.Name)
		}
	}
	return names
}
