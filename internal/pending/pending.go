// Package pending finds what has yet to run: by other tools' tables, by a baseline, and by the journal.
package pending

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"ddlgate/internal/classify"
	"ddlgate/internal/source"

	"ddlgate/estimator"
	"ddlgate/internal/amount"
	"ddlgate/internal/distinct"
	"ddlgate/internal/input"
	"ddlgate/internal/journal"
	"ddlgate/parser"
	"ddlgate/schema"
)

// NoBaseline is the Options.Baseline which says that no file has been applied, however the server looks.
const NoBaseline = "none"

// Options holds the operator's word on what is applied.
type Options struct {
	// Baseline is a file that counts as applied, with those before it.
	Baseline string
	// HistoryTable names a migration tool's table, with or without its database, where that is not the tool's default.
	HistoryTable string
	// Start is the session that each file begins with.
	Start schema.Session
}

// Notes is what a stage has to say beside its result.
type Notes struct {
	// Notices say what was skipped or left out.
	Notices []string
	// Unchecked says what could not be read, where that keeps the run from being approved.
	Unchecked []string
}

// Notice adds one, unless it has been said.
func (n *Notes) Notice(format string, args ...any) {
	n.Notices = distinct.Append(n.Notices, fmt.Sprintf(format, args...))
}

// CannotCheck adds to Unchecked.
func (n *Notes) CannotCheck(format string, args ...any) {
	n.Unchecked = distinct.Append(n.Unchecked, fmt.Sprintf(format, args...))
}

// NoticeSkipped says that the operator left a host out.
func (n *Notes) NoticeSkipped(address string) {
	n.Notice("%s was left out by --skip-host: it is neither checked nor counted", address)
}

// Work sets the input beside what is recorded of it. It follows the journal as that is written.
type Work struct {
	Notes
	Options Options
	Folders []*input.Folder
	Journal *journal.Journal
	// Statements has every statement of the judged files that are not applied as a whole, in order.
	Statements []*Statement
	// Baselined has the journal's names of the files up to Options.Baseline.
	Baselined []string

	history *History
	// skipped holds the judged files that a tool or a baseline has as applied.
	skipped     map[*input.File]bool
	byStatement map[*parser.Statement]*Statement
}

// Find replays the folders, and names each statement for the journal. It refuses one that was edited after it ran.
func Find(ctx context.Context, folders []*input.Folder, history *History, j *journal.Journal, o Options) (*Work, error) {
	w := &Work{
		Notes: history.Notes, Options: o, Folders: folders, Journal: j,
		history: history, skipped: map[*input.File]bool{}, byStatement: map[*parser.Statement]*Statement{},
	}
	names := newNames(j)
	hasBaseline := func(folder *input.Folder) bool { return baselineFile(folder, o.Baseline) != "" }
	if o.Baseline != "" && o.Baseline != NoBaseline && !slices.ContainsFunc(folders, hasBaseline) {
		return nil, fmt.Errorf("--baseline %s is no file in the folders that were named", o.Baseline)
	}
	for _, folder := range folders {
		w.skipApplied(folder, names)
		folder.Replay(o.Start)
		if err := w.addFolder(ctx, folder, names, o.Baseline == NoBaseline || hasBaseline(folder)); err != nil {
			return nil, err
		}
	}
	return w, nil
}

// Of returns the statement that a step is, or runs in place of. It is nil for one that is not judged.
func (w *Work) Of(step *estimator.Step) *Statement { return w.byStatement[step.Written().Statement] }

// baselineFile finds a file of the folder by its path, or by its bare name.
func baselineFile(folder *input.Folder, name string) string {
	if folder.Dir == "" || name == "" || name == NoBaseline {
		return ""
	}
	path := filepath.Join(folder.Dir, filepath.Base(name))
	inFolder, err := os.Stat(path)
	if err != nil || inFolder.IsDir() {
		return ""
	}
	if named, err := os.Stat(name); name == filepath.Base(name) || err == nil && os.SameFile(named, inFolder) {
		return path
	}
	return ""
}

// skipApplied takes out the files that count as applied as a whole, and says so.
func (w *Work) skipApplied(folder *input.Folder, names *names) {
	baseline := baselineFile(folder, w.Options.Baseline)
	var reasons []string
	files := map[string][]string{}
	for _, file := range folder.Files {
		why := w.history.applied[file]
		switch {
		case baseline != "" && source.Compare(file.Path, baseline) <= 0:
			why, w.Baselined = "up to --baseline "+filepath.Base(baseline), append(w.Baselined, names.inProject(file.Path).name)
		case why == "" && file.Path != "" && slices.ContainsFunc(names.known(file.Path), w.Journal.Baselined):
			why = "by the journal's baseline"
		}
		if why != "" && file.Judged {
			w.skipped[file], reasons, files[why] = true, distinct.Append(reasons, why), append(files[why], filepath.Base(file.Path))
		}
	}
	for _, why := range reasons {
		list := files[why][0]
		if n := len(files[why]); n > 1 {
			list += " to " + files[why][n-1]
		}
		w.Notice("skipped %s in %s, applied %s: %s", amount.Of(len(files[why]), "file"), folder.Dir, why, list)
	}
}

// addFolder adds the statements of a folder. vouched says that the operator has told which of its files are applied.
func (w *Work) addFolder(ctx context.Context, folder *input.Folder, names *names, vouched bool) error {
	var texts []*Statement
	unrecorded := folder.Dir != "" && !vouched
	for _, file := range folder.Files {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		unrecorded = unrecorded && len(names.known(file.Path)) == 0
		if !file.Judged || w.skipped[file] {
			continue
		}
		recorded := w.addFile(folder, file, unrecorded)
		if file.Path == "" {
			texts = append(texts, recorded...)
			continue
		}
		name := names.ofFile(file.Path, recorded)
		if err := w.identify(recorded, name, file.Parsed); err != nil {
			return err
		}
		if w.Options.Baseline != NoBaseline {
			if err := names.refuseMoved(file.Path, recorded); err != nil {
				return err
			}
		}
	}
	if texts == nil {
		return nil
	}
	return w.identify(texts, names.ofText(texts), texts[0].File.Parsed)
}

// addFile returns those of the file's statements that the journal records.
func (w *Work) addFile(folder *input.Folder, file *input.File, unrecorded bool) (recorded []*Statement) {
	for _, step := range file.Script.Steps {
		s := &Statement{Folder: folder, File: file, Step: step, Index: len(w.Statements), Unrecorded: unrecorded, journal: w.Journal}
		w.Statements, w.byStatement[step.Statement] = append(w.Statements, s), s
		if !classify.ChangesSession(step.Statement) {
			s.Digest = journal.Digest(step.File, step.Statement, step.Session.Database)
			recorded = append(recorded, s)
		}
	}
	return recorded
}

// identify gives statements their keys, and holds them against what has run under those.
func (w *Work) identify(statements []*Statement, name string, file *parser.File) error {
	for i, s := range statements {
		s.Key = journal.Key{File: name, Statement: i + 1}
	}
	for _, a := range w.Journal.Attempts(name) {
		if !a.State.Binding() || a.Statement <= len(statements) && statements[a.Statement-1].matches(a) {
			continue
		}
		const cure = "Put it back, and make the change in a new file. If this is another project, --database or --var, give it a --project or a --journal of its own"
		switch {
		case len(file.Unfilled) > 0:
			return fmt.Errorf("%s has run, and cannot be checked against the journal while %s has no value; fill it with --var %[2]s=VALUE", file.Name, file.Unfilled[0].Name)
		case a.Statement > len(statements):
			return fmt.Errorf("%s has lost a statement that has run, at line %d then. %s", file.Name, a.Line, cure)
		}
		return fmt.Errorf("%s is not the statement that ran in its place, at line %d then: it was edited after it ran. %s", statements[a.Statement-1].Place(), a.Line, cure)
	}
	return nil
}
