package pending

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"ddlgate/internal/input"
	"ddlgate/internal/journal"
	"ddlgate/internal/source"
	"ddlgate/reports"
)

// removedFile is a file that has run, wholly or in part, and that its folder no longer has.
type removedFile struct {
	// name is the journal's.
	path, name string
	// attempts are those that have or may have changed something. A file of the baseline has none.
	attempts []journal.Attempt
	// stopped is the attempt at which its run stopped, if that was not at its end.
	stopped *journal.Attempt
}

func (w *Work) removedFrom(folder *input.Folder) (files []removedFile) {
	taken := map[string]bool{}
	for _, m := range w.Migrations {
		taken[m.Name] = taken[m.Name] || m.Folder == folder
	}
	dir := path.Dir(w.names.inProject(filepath.Join(folder.Dir, "file")).name)
	for _, name := range w.Journal.Files() {
		if taken[name] || strings.HasPrefix(name, textPrefix) {
			continue
		}
		inside, err := filepath.Rel(dir, name)
		if first, _, nested := strings.Cut(filepath.ToSlash(inside), "/"); err != nil || nested && source.Version(first) == "" {
			continue
		}
		file := removedFile{path: filepath.Join(folder.Dir, inside), name: name}
		for _, a := range w.Journal.Attempts(name) {
			if a.State != journal.Done && file.stopped == nil {
				file.stopped = &a
			}
			if a.State != journal.NotRun && a.State != journal.Failed || a.Partial || a.Succeeded != nil {
				file.attempts = append(file.attempts, a)
			}
		}
		if _, err := os.Lstat(file.path); err != nil && (file.attempts != nil || w.Journal.Baselined(name)) {
			files = append(files, file)
		}
	}
	return files
}

// noticeUnfinished points out the removed files whose run had stopped half way. No later run takes those up.
func (w *Work) noticeUnfinished(folder *input.Folder) {
	for _, file := range w.removedFrom(folder) {
		for _, records := range byStatement(w.Journal.Attempts(file.name)) {
			owed := slices.IndexFunc(records, func(a journal.Attempt) bool { return a.Owed != nil })
			switch {
			case owed < 0 && (finished(records) || !halfRun(records)):
			case w.Options.Abandon:
				w.abandoned = append(w.abandoned, records)
			case owed >= 0:
				w.halfRunFile = fmt.Errorf("%s is gone, but its statement at line %d is not known to have run on %s, which --skip-host left out. %s",
					file.path, records[0].Line, strings.Join(records[owed].Owed, ", "), settleHalfRun)
			default:
				w.halfRunFile = fmt.Errorf("%s is gone, but its statement at line %d has run in part. %s", file.path, records[0].Line, settleHalfRun)
			}
		}
		if file.stopped != nil && file.attempts != nil && !w.Options.Abandon {
			w.Notice("%s is gone, but only part of it has run: it stopped at line %d. Put it back to finish it; `ddlgate drift %s` shows what it left of the schema",
				file.path, file.stopped.Line, folder.Dir)
		}
	}
}

// missing returns what the journal or a tool's table has of a folder, and the folder lacks.
func (w *Work) missing(folder *input.Folder) (files []reports.FileStatus) {
	for _, file := range w.removedFrom(folder) {
		status := reports.FileStatus{File: file.path, State: reports.FileMissing}
		if file.attempts != nil && file.stopped == nil {
			status.AppliedAt = file.attempts[len(file.attempts)-1].At
		}
		files = append(files, status)
	}
	versions := map[string]bool{}
	for _, file := range slices.Concat(folder.Files, folder.Unread) {
		versions[fileVersion(file)] = true
	}
	table := w.history.tables[folder]
	for _, version := range slices.SortedFunc(maps.Keys(table.at), compareVersions) {
		// A tool records no names, so the version stands for one.
		if !versions[version] && (table.applied[version] || version == table.upTo) {
			files = append(files, reports.FileStatus{File: filepath.Join(folder.Dir, version), State: reports.FileMissing, AppliedAt: table.at[version]})
		}
	}
	return files
}
