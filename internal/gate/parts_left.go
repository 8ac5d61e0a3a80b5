package gate

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/internal/cure"
	"ddlgate/internal/pending"
	"ddlgate/parser"
	"ddlgate/reports"
)

// warnOfAbandoned looks at the parts of the tables whose ALTER is given up, since no later run knows of it.
func warnOfAbandoned(ctx context.Context, client *cluster.Client, work *pending.Work) {
	tables := work.AbandonedTables()
	if tables == nil {
		return
	}
	for _, table := range tables {
		work.Notice("some parts of %s may be as they were before it, though the definition has changed", table)
	}
	warnOfParts(ctx, client, work, &work.Notes, tables)
}

// warnOfAttached looks at the parts that the run has attached. No system table shows the columns of a detached one.
func (r *run) warnOfAttached(ctx context.Context) {
	var tables []parser.Name
	for _, s := range r.report.Statements {
		if s.Outcome == reports.Done && slices.ContainsFunc(s.Step.Statement.Commands, classify.AttachesDetached) {
			tables = append(tables, s.Step.Target)
		}
	}
	if tables != nil {
		var notes pending.Notes
		warnOfParts(ctx, r.client, r.work, &notes, tables)
		r.report.Notices = append(r.report.Notices, notes.Notices...)
	}
}

// warnOfParts names the columns that parts hold under an old name or type, with the cure.
func warnOfParts(ctx context.Context, client *cluster.Client, work *pending.Work, notes *pending.Notes, tables []parser.Name) {
	hosts, unlisted := client.Attended(ctx)
	found, err := client.Misnamed(ctx, hosts, tables)
	if err = cmp.Or(unlisted, err); err != nil {
		notes.Notice("what those parts hold was not checked on %v", err)
	}
	for _, m := range found {
		switch column := parser.QuoteName(m.Old); {
		case m.Redefined != "" && convertsAgain(work, m):
		case m.Redefined != "":
			notes.Notice("urgent: some parts of %s on %s hold %s as %s, and a query fails where a value does not convert to %s. The way back, which may cut newer values: ALTER TABLE %s MODIFY COLUMN %s %[4]s;",
				m.Table, m.Host, m.Old, m.Type, m.Redefined, m.Table.SQL(), column)
		case m.New == "":
			notes.Notice("some parts of %s on %s still hold the dropped column %s, whose values return in a new column of that name; CLEAR COLUMN %s then removes them", m.Table, m.Host, m.Old, column)
		}
	}
	if found = cure.Renamed(found); len(found) > 0 {
		notes.Notice("urgent: %s. The next merge loses those values", cure.MisnamedText(found))
	}
	for _, step := range cure.RepairMisnamed(found) {
		notes.Notice("if it was renamed, run on %s, without ON CLUSTER: %s;", strings.Join(step.Hosts, " and "), step.SQL)
	}
	for _, m := range found {
		notes.Notice("after that, keep %s, which alone has every value. Give it its own default again, drop %s, and see that the files have the rename, or drift takes %[1]s for a stray column", m.New, m.Old)
	}
}

// convertsAgain reports whether a statement that has yet to run gives the column yet another type, and so rewrites those parts.
func convertsAgain(work *pending.Work, m estimator.Misnamed) bool {
	return slices.ContainsFunc(work.Statements, func(s *pending.Statement) bool {
		return !s.Submitted() && s.Step.Target == m.Table && slices.ContainsFunc(s.Step.Statement.Commands, func(c *parser.Command) bool {
			return classify.SetsType(c) && c.Name == m.Old && c.Column.Type.String() != m.Redefined
		})
	})
}
