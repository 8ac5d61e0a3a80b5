package rules

import (
	"fmt"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/parser"
	"ddlgate/schema"
)

var lossyCopy = &Rule{
	ID: "lossy-copy", Group: Correctness, Severity: Warning,
	Summary: "INSERT ... SELECT that merges rows, narrows values, brings back old versions, or works out a column anew",
	Problem: `A copy does not keep the order in which rows were inserted. In a ReplacingMergeTree without a version column, a
CollapsingMergeTree and a CoalescingMergeTree, that order decides which row stays. Rows that were replaced, and not yet merged away,
can then win in the copy. FINAL reads only the rows that would stay. Where the mark of a deleted row may lie in another partition than the
row, FINAL must read across partitions. This is quiet where the target's key holds all its columns, so that no row wins over another.

Between two tables that merge rows, a sorting key that lacks part of the old one makes one row of several. A column that is
selected as it is, into a narrower type, is converted as MODIFY COLUMN would, and a NULL becomes the default.

A copy also leaves out MATERIALIZED columns, unless it names them, and the target works them out again. One that reads an
EPHEMERAL column, the clock or a dictionary then gets other values than it had. This is quiet where the run has just made or emptied the source.`,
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
				Advice: []Advice{{Text: "put FINAL after the source, and " + finalSetting(source) + " in the SETTINGS"}},
				like:   likeness{cause: "order", subject: source.Name.String(), copied: source.ID}})
		}
		if outline.Has("FINAL") && marksDeletesApart(source) && (written.Setting(withinPartitionsName) == "1" || strings.Contains(written.Statement.Query.Text, withinPartitions)) {
			p.report(Finding{Span: span, Message: fmt.Sprintf("a deleted row of %s counts again in %s, where its mark lies in another partition", source.Name, target.Name),
				Advice: []Advice{{Text: "read it with " + finalSetting(source)}}})
		}
		if gone := lostKeyMembers(source, target); gone != nil {
			p.report(Finding{Span: span, Message: fmt.Sprintf("the rows of %s that differ only in %s become one in %s", source.Name, listHosts(gone), target.Name),
				Advice: []Advice{{Text: "to keep them apart, add that to the end of the new sorting key"}},
				like:   likeness{cause: "key", subject: source.Name.String(), copied: source.ID}})
		}
		if c, loss := narrowedColumn(written, source, target); c != nil {
			p.report(Finding{Span: span, Message: fmt.Sprintf("in copying %s from %.60s to %.60s, %s", c.Name, c.Type, target.Column(c.Name).Type, loss),
				Advice: []Advice{{Text: "keep its type; or see that its values fit, and convert it in the SELECT"}},
				like:   likeness{cause: "type", subject: c.Name + " of " + source.Name.String(), copied: source.ID}})
		}
		if lost := workedOutAnew(written.Statement.Columns, source, target); lost != nil {
			p.report(Finding{Span: span, Message: fmt.Sprintf("%s works out %s anew, and does not get the values that %s has", target.Name, listHosts(lost), source.Name),
				Advice: []Advice{{Text: "name it in the INSERT's list of columns and in the SELECT; make it a DEFAULT column of the target for the copy, and MATERIALIZED again after"}}})
		}
	},
}

// lostKeyMembers returns what keeps rows apart in a table that merges them, and does not in its copy.
func lostKeyMembers(source, target *schema.Table) (gone []string) {
	if !mergesRows(source) || !mergesRows(target) || !source.KeysKnown || !target.KeysKnown || source.ID == target.ID {
		return nil
	}
	keys := slices.Concat(target.OrderBy.Members(), target.PartitionBy.Members())
	for _, member := range source.OrderBy.Members() {
		// A column that the copy lacks may be there under another name.
		merged := func(c *parser.Column) bool { return member.Reads(c.Name) && !isKeyMember(target, c.Name) }
		if !slices.ContainsFunc(keys, member.Equal) && slices.ContainsFunc(target.AllColumns(), merged) {
			gone = append(gone, member.Text)
		}
	}
	return gone
}

// narrowedColumn returns a column that a copy selects as it is, into a type that may not hold its values, and says how.
func narrowedColumn(step *estimator.Step, source, target *schema.Table) (*parser.Column, string) {
	converts, replaces := computed(step.Statement.Query, source)
	given := step.OutputNames(step.Statement.Query)
	for _, c := range source.AllColumns() {
		kept := target.Column(c.Name)
		if kept == nil || kept.Type == nil || c.Type == nil || len(step.Reads()) > 1 || lossless(c.Type, kept.Type) ||
			!slices.Contains(given, c.Name) || slices.Contains(converts, c.Name) || slices.Contains(replaces, c.Name) {
			continue
		}
		if conversion := estimator.Convert(c.Type, kept.Type); conversion.Loss != "" && !dropsDigits(conversion) {
			return c, conversion.Loss
		}
	}
	return nil, ""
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
// A DEFAULT that reads the clock is left out by the author's choice.
func unrepeatable(t *schema.Table, c *parser.Column, given []string) bool {
	unfed := func(read *parser.Column) bool {
		return read.DefaultKind == "EPHEMERAL" && !slices.Contains(given, read.Name) && c.Default.Reads(read.Name)
	}
	return c.DefaultKind == "MATERIALIZED" && classify.Unsteady(c.Default, t) != nil || slices.ContainsFunc(t.AllColumns(), unfed)
}

// workedOutAnew returns the source's columns that an INSERT leaves to such an expression.
func workedOutAnew(given []string, source, target *schema.Table) (names []string) {
	for _, c := range target.AllColumns() {
		left := !slices.Contains(given, c.Name) && (c.DefaultKind == "MATERIALIZED" || c.DefaultKind == "DEFAULT" && given != nil)
		if old := source.Column(c.Name); left && old != nil && old.Stored() && unrepeatable(target, c, given) {
			names = append(names, c.Name)
		}
	}
	return names
}
