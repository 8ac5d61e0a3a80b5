package gate

import (
	"context"
	"path"
	"slices"

	"ddlgate/internal/drift"
	"ddlgate/internal/journal"
	"ddlgate/internal/pending"
	"ddlgate/internal/secret"
	"ddlgate/parser"
)

// Comparison says which hosts and objects [Drift] compares.
type Comparison struct {
	Cluster string
	// Ignore has patterns of path.Match, for a database or for database.table.
	Ignore []string
}

// Drift compares the hosts with each other and, unless o is nil, with what the applied files should have made. It only reads.
func Drift(ctx context.Context, o *Options, live *Live, comparison *Comparison) (Result, error) {
	c := command{options: o, live: live, comparison: comparison, secrets: secretsOf(nil)}
	if o != nil {
		return pipeline(ctx, c)
	}
	conn, err := dial(ctx, live)
	if err != nil {
		return Result{}, err
	}
	defer conn.close()
	return compare(ctx, c, conn, nil)
}

func compare(ctx context.Context, c command, conn *connection, work *pending.Work) (Result, error) {
	o := drift.Options{Cluster: c.comparison.Cluster, Ignored: c.ignores}
	var notes pending.Notes
	if work != nil {
		rest, err := work.Rest()
		if err != nil {
			return Result{}, err
		}
		o.Files, notes.Unchecked = rest.Past, work.Unchecked
		o.UnderWay, o.Unsettled = unfinishedObjects(work, &notes)
		if files := pendingFiles(rest); len(files) > 0 {
			notes.Notices = append(notes.Notices, "the files from "+files[0]+" on have not run to their end, and are not compared; if they have, name the last with --baseline")
		}
	}
	report, err := drift.Check(ctx, conn.client, conn.queue, o)
	if err != nil {
		return Result{}, err
	}
	report.Notices, report.Unchecked = slices.Concat(notes.Notices, report.Notices), slices.Concat(notes.Unchecked, report.Unchecked)
	result := Result{Drift: secret.Without(c.secrets.Known, report)}
	if len(report.Differences)+len(report.Damage) > 0 {
		result.Exit = Refused
	}
	if len(report.Unchecked) > 0 {
		result.Exit = Unchecked
	}
	return result, nil
}

// unfinishedObjects returns what the statements change that are under way, and what those do that have failed.
func unfinishedObjects(work *pending.Work, notes *pending.Notes) (underWay, failed []parser.Name) {
	for _, s := range work.Statements {
		names := changedBy(s)
		switch a := s.Attempt(""); {
		case s.Submitted() && a.State != journal.Done:
			underWay = append(underWay, names...)
			notes.Notice("%s was submitted, and not seen to end; definitions do not show whether its rows have changed, but apply does", s.Place())
		case a.State.Troubled():
			// A failure without a code is one that apply has found in the parts.
			if notes.Notice("%s has failed, and may have taken effect all the same; settle it with apply before you run a fix that undoes it", s.Place()); a.HalfRun() || a.Code == 0 {
				failed = append(failed, names...)
			}
		case s.Unfinished() || len(s.Owed()) > 0 || slices.ContainsFunc(s.Edited(), journal.Attempt.HalfRun):
			// apply will run it on the hosts that lack it, so a fix there would be a second run.
			failed = append(failed, names...)
		}
	}
	// The statement may since have been edited or removed.
	for _, file := range work.Journal.Files() {
		for _, a := range work.Journal.Attempts(file) {
			if a.Unaltered.Table != "" && (a.HalfRun() || a.State.InFlight()) {
				failed = append(failed, parser.Name{Database: a.Unaltered.Database, Table: a.Unaltered.Table})
			}
		}
	}
	return underWay, failed
}

// ignores also leaves out the journal and other tools' tables: a host gets those only when a run goes through it.
func (c command) ignores(name parser.Name) bool {
	if table := c.live.JournalTable; name == table || name.Database == table.Database && name.Table == "" || pending.IsToolTable(name.Table) || name.Table != "" && (name.Table == c.live.HistoryTable || name.String() == c.live.HistoryTable) {
		return true
	}
	return slices.ContainsFunc(c.comparison.Ignore, func(pattern string) bool {
		database, _ := path.Match(pattern, name.Database)
		object, _ := path.Match(pattern, name.String())
		return database || object
	})
}
