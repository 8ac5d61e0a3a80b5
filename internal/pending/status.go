package pending

import (
	"slices"
	"time"

	"ddlgate/internal/input"
	"ddlgate/internal/journal"
	"ddlgate/internal/source"
	"ddlgate/reports"
)

// Status returns the state of each file, and then those that have run and are gone.
func (w *Work) Status() []reports.FileStatus {
	files := []reports.FileStatus{}
	byFolder := map[*input.Folder][]*Migration{}
	for _, m := range w.Migrations {
		byFolder[m.Folder] = append(byFolder[m.Folder], m)
	}
	for _, folder := range w.Folders {
		own := byFolder[folder]
		for _, file := range folder.Unread {
			if file.Judged {
				own = append(own, &Migration{Folder: folder, File: file, Skipped: w.skipped[file]})
			}
		}
		slices.SortStableFunc(own, func(a, b *Migration) int { return source.Compare(a.File.Path, b.File.Path) })
		ranBefore := false
		for _, m := range own {
			status := w.statusOf(m, ranBefore)
			files, ranBefore = append(files, status), status.State != reports.FilePending
		}
		if folder.Whole {
			files = append(files, w.missing(folder)...)
		}
	}
	return files
}

// statusOf takes a file with nothing to run for applied if the one before it has run.
func (w *Work) statusOf(m *Migration, ranBefore bool) reports.FileStatus {
	status := reports.FileStatus{File: m.File.Path, State: reports.FilePending}
	table, tracked := w.history.tables[m.Folder]
	recorded, done := recordedOf(m.Statements), 0
	begun := table.failed != "" && table.failed == fileVersion(m.File)
	var last time.Time
	for _, s := range recorded {
		a := s.Attempt("")
		if a.State == journal.Done && a.Owed == nil {
			if done++; a.At.After(last) {
				last = a.At
			}
		}
		begun = begun || a.State != "" && a.State != journal.NotRun || w.history.changesets[s.Step.Statement] || s.Edited() != nil
	}
	switch {
	case m.Skipped:
		status.State, status.AppliedAt = reports.FileApplied, table.at[fileVersion(m.File)]
	case m.Edited != nil:
		status.State, status.AppliedAt = reports.FileEdited, last
	// A tool's file is applied only once its table says so.
	case !tracked && m.File.Script != nil && done == len(recorded) && (done > 0 || ranBefore):
		status.State, status.AppliedAt = reports.FileApplied, last
	case begun:
		status.State = reports.FilePartial
	}
	return status
}
