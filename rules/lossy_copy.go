package rules

import (
	"fmt"
	"slices"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/parser"
	"ddlgate/schema"
)

var lossyCopy = &Rule{
	ID: "lossy-copy", Group: Correctness, Severity: Warning,
	Summary: "INSERT ... SELECT that brings back old versions of rows, or works out a column anew",
	Problem: `A copy does not keep the order in which rows were inserted. In a ReplacingMergeTree without a version column, a
CollapsingMergeTree and a CoalescingMergeTree, that order decides which row stays. Rows that were replaced, and not yet merged away,
can then win in the copy. FINAL reads only the rows that would stay. This is quiet where the target's key holds all its columns, so that no row wins over another.

A copy also leaves out MATERIALIZED columns, unless it names them, and the target works them out again. One that reads an
EPHEMERAL column, the clock or a dictionary then gets other values than it had. This is quiet where the source is empty, or the run has just made it.`,
	Given: `CREATE TABLE users (id UInt64, city String) ENGINE = ReplacingMergeTree ORDER BY id;
CREATE TABLE next AS users;`,
	Bad:  "INSERT INTO next SELECT * FROM users;",
	Good: "INSERT INTO next SELECT * FROM users FINAL SETTINGS " + withinPartitions + ";",
	check: func(p *pass) {
		written := p.Written()
		if written.Statement.Kind != parser.Insert || !p.firstStep() || len(written.Reads()) == 0 {
			return
		}
		source, target, outline := p.storage(written.Reads()[0].Name), p.storage(written.Writes().Name), written.Statement.Query.Select()
		if source.ID == 0 || !p.mayHoldRows(source) || p.New(source) || outline == nil || outline.Has("GROUP BY") {
			return
		}
		span := written.Statement.Query.Span
		settled := outline.Has("FINAL", "ORDER BY") || written.Statement.Query.Mentions("final") || outline.Inner != nil || written.Setting("final") == "1"
		if goesByOrder(source) && goesByOrder(target) && !settled && !keyHoldsAll(target) {
			p.report(Finding{Span: span, Message: fmt.Sprintf("this does not keep the order of the rows of %s, so versions that were replaced can win in %s", source.Name, target.Name),
				Advice: []Advice{{Text: "put FINAL after the source, and " + withinPartitions + " in the SETTINGS"}},
				like:   likeness{cause: "order", subject: source.Name.String(), copied: source.ID}})
		}
		if lost := workedOutAnew(written.Statement.Columns, source, target); lost != nil {
			p.report(Finding{Span: span, Message: fmt.Sprintf("%s works out %s anew, and does not get the values that %s has", target.Name, listHosts(lost), source.Name),
				Advice: []Advice{{Text: "name it in the INSERT's list of columns and in the SELECT; make it a DEFAULT column of the target for the copy, and MATERIALIZED again after"}}})
		}
	},
}

// withinPartitions has FINAL keep every row that merges would.
const withinPartitions = "do_not_merge_across_partitions_select_final = 1"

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
// A DEFAULT that reads the clock is left out by the author's choice.
func unrepeatable(t *schema.Table, c *parser.Column, given []string) bool {
	unfed := func(read *parser.Column) bool {
		return read.DefaultKind == "EPHEMERAL" && !slices.Contains(given, read.Name) && c.Default.Reads(read.Name)
	}
	return c.DefaultKind == "MATERIALIZED" && classify.Unsteady(c.Default, t.Columns) != nil || slices.ContainsFunc(t.Columns, unfed)
}

// workedOutAnew returns the source's columns that an INSERT leaves to such an expression.
func workedOutAnew(given []string, source, target *schema.Table) (names []string) {
	for _, c := range target.Columns {
		left := !slices.Contains(given, c.Name) && (c.DefaultKind == "MATERIALIZED" || c.DefaultKind == "DEFAULT" && given != nil)
		if old := source.Column(c.Name); left && old != nil && old.Stored() && unrepeatable(target, c, given) {
			names = append(names, c.Name)
		}
	}
	return names
}
