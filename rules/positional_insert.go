package rules

import (
	"fmt"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/parser"
)

var positionalInsert = &Rule{
	ID: "positional-insert", Group: Correctness, Severity: Error,
	Summary: "INSERT ... SELECT whose columns have the target's names in another order",
	Problem: `An INSERT takes the query's columns by position, whatever they are called. So does a CREATE TABLE ... AS SELECT that
lists its columns. Where the types convert, the values end up in
each other's columns with no error. This is a warning where only one of the two names is on both sides, which may be meant, and
a note where the source is known to be empty.`,
	Given: eventsTable + "\nCREATE TABLE by_user (user_id UInt64, id UInt64) ENGINE = MergeTree ORDER BY user_id;",
	Bad:   "INSERT INTO by_user SELECT id, user_id FROM events WHERE dt < '2026-01-01';",
	Good:  "INSERT INTO by_user (id, user_id) SELECT id, user_id FROM events WHERE dt < '2026-01-01';",
	check: checkPositionalInsert,
}

func checkPositionalInsert(p *pass) {
	filled := p.Statement.Kind == parser.CreateTable && creates(p.Step) && p.Statement.Definition.Columns != nil && !p.Statement.Definition.Empty
	if p.Statement.Kind != parser.Insert && !filled || p.Statement.Query == nil || !p.firstStep() {
		return
	}
	written := p.Written()
	st := written.Statement
	targets := st.Columns
	if targets == nil && p.Result.ColumnsKnown {
		targets = estimator.InsertedColumns(p.Result)
	}
	given := written.OutputNames(st.Query)
	if len(given) != len(targets) || slices.Contains(targets, "") {
		return
	}
	for i, name := range given {
		// t.a is a, unless the target has a Nested column of that name.
		if _, column, qualified := strings.Cut(name, "."); qualified && name != targets[i] && !slices.Contains(targets, name) {
			given[i] = column
		}
	}
	var f Finding
	for i, name := range given {
		if name == targets[i] {
			continue
		}
		home := slices.Index(targets, name)
		if home < 0 || given[home] == name || f.Severity == Error {
			continue
		}
		if swapped := slices.Contains(given, targets[i]); swapped || f.Severity == "" {
			f = Finding{Span: p.Statement.Query.Span, Severity: Warning, Message: fmt.Sprintf("columns are taken by position, so %s goes into %s of %s", name, targets[i], p.Target)}
			if swapped {
				f.Severity = Error
			}
		}
	}
	if f.Severity == "" {
		return
	}
	if sources := p.Sources(); len(sources) > 0 && !slices.ContainsFunc(sources, p.mayHoldRows) {
		f.Severity = Note
	}
	if f.Advice = []Advice{listColumns(written, given, targets)}; filled {
		f.Advice[0] = Advice{Text: "select the columns in the table's order; where this is meant, give each value the name of its column with AS"}
	}
	p.report(f)
}

func listColumns(written *estimator.Step, given, targets []string) Advice {
	st := written.Statement
	if st.Columns != nil || !slices.Equal(slices.Sorted(slices.Values(given)), slices.Sorted(slices.Values(targets))) {
		return Advice{Text: "list the target's columns in the query's order; where this is meant, give each value the name of its column with AS"}
	}
	return Advice{"list the columns in the query's order, so that each value goes to the column of its name", rewritten(written, insert(st.TargetSpan.End, " ("+columnsSQL(given)+")"))}
}
