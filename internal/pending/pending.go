// Package pending finds what has yet to run: by other tools' tables, by a baseline, and by the journal.
package pending

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"ddlgate/internal/classify"
	"ddlgate/internal/source"
	"ddlgate/rules"

	"ddlgate/estimator"
	"ddlgate/internal/amount"
	"ddlgate/internal/distinct"
	"ddlgate/internal/input"
	"ddlgate/internal/journal"
	"ddlgate/parser"
	"ddlgate/schema"
)

// Options holds the operator's word on what is applied.
type Options struct {
	// Baseline is a file that counts as applied, with those before it.
	Baseline string
	// HistoryTable names a migration tool's table, with or without its database, where that is not the tool's default.
	HistoryTable string
	// Abandon gives up the statements that have run in part, and that the files no longer have as they were.
	Abandon bool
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
	// Migrations has the judged files that ddlgate can read, in order.
	Migrations []*Migration
	// Statements has every statement of those that are not applied as a whole.
	Statements []*Statement
	// Baselined has the journal's names of the files up to Options.Baseline.
	Baselined []string
	// Recorder is nil unless another tool's table is to be kept up to date.
	Recorder *Recorder

	history   *History
	names     *names
	baselines map[*input.Folder]string
	// skipped holds the judged files that a tool or a baseline has as applied.
	skipped     map[*input.File]bool
	byStatement map[*parser.Statement]*Statement
	// halfRunFile is the error for a file that is gone, and stopped within a statement.
	halfRunFile error
	// abandoned has the records of the statements that Options.Abandon gives up.
	abandoned [][]journal.Attempt
}

// Migration is a file or a text.
type Migration struct {
	Folder *input.Folder
	File   *input.File
	// Name is the journal's for a file.
	Name string
	// Skipped says that a tool or a baseline has the file as applied. It then has no Statements.
	Skipped    bool
	Statements []*Statement
	// Edited says how it differs from what has run.
	Edited error
}

// Submitted reports whether nothing of the file is left to submit.
func (m *Migration) Submitted() bool {
	return !slices.ContainsFunc(m.Statements, func(s *Statement) bool { return s.Recorded() && !s.Submitted() })
}

// ReopenChecks has the SELECTs run again that come just before the statement at which the file stopped.
// Such a SELECT is a check, as with throwIf, and what it found in an earlier run may no longer hold.
func (m *Migration) ReopenChecks() error {
	next := slices.IndexFunc(m.Statements, func(s *Statement) bool { return s.Recorded() && !s.Submitted() })
	if next < 0 {
		return nil
	}
	// Once the statement has changed some host, the check may name what is gone there.
	if a := m.Statements[next].Attempt(""); a.Partial || a.Succeeded != nil || a.State.Troubled() && a.State != journal.Failed || m.Statements[next].BegunSteps() != nil {
		return nil
	}
	for _, s := range slices.Backward(m.Statements[:next]) {
		switch {
		case !s.Recorded():
		case s.Step.Statement.Kind != parser.Select || s.Attempt("").State != journal.Done:
			return nil
		default:
			if err := s.Record(journal.NotRun, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// Find replays the folders, and names each statement for the journal.
func Find(ctx context.Context, folders []*input.Folder, history *History, j *journal.Journal, o Options) (*Work, error) {
	baselines, err := input.Baselines(folders, o.Baseline)
	if err != nil {
		return nil, err
	}
	w := &Work{
		Notes: history.Notes, Options: o, Folders: folders, Journal: j, Recorder: history.Recorder, history: history, names: newNames(j),
		baselines: baselines, skipped: map[*input.File]bool{}, byStatement: map[*parser.Statement]*Statement{},
	}
	// Where the journal has files, it is ddlgate that runs them, and no tool's table is missed.
	if len(j.Files()) == 0 {
		w.Notices = append(w.Notices, history.untracked...)
	}
	for _, folder := range folders {
		w.skipApplied(folder)
		folder.Replay(o.Start)
		if err := w.addFolder(ctx, folder); err != nil {
			return nil, err
		}
		if folder.Whole {
			w.noticeUnfinished(folder)
		}
	}
	return w, nil
}

// RefuseRewritten refuses a history in which what has run was edited, or moved into another file.
func (w *Work) RefuseRewritten(ctx context.Context) error {
	for _, m := range w.Migrations {
		if err := cmp.Or(context.Cause(ctx), m.Edited); err != nil {
			return err
		}
		if m.File.Path != "" && w.Options.Baseline != input.NoBaseline {
			if err := w.names.refuseMoved(m.File.Path, recordedOf(m.Statements)); err != nil {
				return err
			}
		}
	}
	return w.halfRunFile
}

func recordedOf(statements []*Statement) []*Statement {
	return slices.DeleteFunc(slices.Clone(statements), func(s *Statement) bool { return s.Digest == "" })
}

// History returns a folder as the rules on files see it. What ddlgate itself has applied is of no more interest.
func (w *Work) History(folder *input.Folder) *rules.Folder {
	return folder.History(w.baselines[folder], func(file *input.File) (judged, applied bool) {
		if w.history.applied[file] != "" {
			return true, true
		}
		if file.Script == nil {
			return !w.skipped[file], false
		}
		pending := func(step *estimator.Step) bool {
			s := w.Of(step)
			return s != nil && s.Recorded() && !s.Submitted()
		}
		return slices.ContainsFunc(file.Script.Steps, pending), false
	})
}

// Of returns the statement that a step is, or runs in place of. It is nil for one that is not judged.
func (w *Work) Of(step *estimator.Step) *Statement { return w.byStatement[step.Written().Statement] }

// skipApplied takes out the files that count as applied as a whole, and says so.
func (w *Work) skipApplied(folder *input.Folder) {
	baseline, names := w.baselines[folder], w.names
	var reasons []string
	files := map[string][]string{}
	for _, file := range slices.Concat(folder.Unread, folder.Files) {
		why := w.history.applied[file]
		switch {
		case file.UpTo(baseline):
			why, w.Baselined = "up to --baseline "+filepath.Base(baseline), append(w.Baselined, names.inProject(file.Path).name)
		case why == "" && file.Path != "" && slices.ContainsFunc(names.known(file.Path), w.Journal.Baselined):
			why = "by the journal's baseline"
		}
		if why != "" && file.Judged {
			w.skipped[file], reasons, files[why] = true, distinct.Append(reasons, why), append(files[why], strings.TrimPrefix(file.Path, folder.Dir+string(filepath.Separator)))
		}
	}
	for _, why := range reasons {
		list := slices.MinFunc(files[why], source.Compare)
		if len(files[why]) > 1 {
			list += " to " + slices.MaxFunc(files[why], source.Compare)
		}
		w.Notice("skipped %s in %s, applied %s: %s", amount.Of(len(files[why]), "file"), folder.Dir, why, list)
	}
}

func (w *Work) addFolder(ctx context.Context, folder *input.Folder) error {
	var texts []*Statement
	// The operator's word, or a tool's table, explains files that the journal lacks.
	_, tracked := w.history.tables[folder]
	unrecorded := folder.Dir != "" && !tracked && w.baselines[folder] == "" && w.Options.Baseline != input.NoBaseline
	for _, file := range folder.Files {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if unrecorded = unrecorded && len(w.names.known(file.Path)) == 0; !file.Judged {
			continue
		}
		m := &Migration{Folder: folder, File: file, Skipped: w.skipped[file]}
		if w.Migrations = append(w.Migrations, m); !m.Skipped {
			w.addStatements(m, unrecorded)
		}
		recorded := recordedOf(m.Statements)
		if file.Path == "" {
			texts = append(texts, recorded...)
		} else if m.Name = w.names.ofFile(file.Path, recorded); !m.Skipped {
			m.Edited = w.identify(recorded, m.Name, file.Parsed)
		}
		if m.Edited != nil && len(file.Parsed.Unfilled) > 0 {
			return fmt.Errorf("%s has run, and cannot be checked against the journal while %s has no value; fill it with --var %[2]s=VALUE", file.Path, file.Parsed.Unfilled[0].Name)
		}
	}
	if texts == nil {
		return nil
	}
	return w.identify(texts, w.names.ofText(texts), texts[0].File.Parsed)
}

func (w *Work) addStatements(m *Migration, unrecorded bool) {
	for _, step := range m.File.Script.Steps {
		s := &Statement{Folder: m.Folder, File: m.File, Step: step, Index: len(w.Statements), Unrecorded: unrecorded, journal: w.Journal}
		w.Statements, m.Statements, w.byStatement[step.Statement] = append(w.Statements, s), append(m.Statements, s), s
		if !classify.ChangesSession(step.Statement) {
			s.Digest = journal.Digest(step.File, step.Statement, step.Session.Database)
		}
	}
}

// identify gives statements their keys, and holds them against what has run under those.
func (w *Work) identify(statements []*Statement, name string, file *parser.File) error {
	for i, s := range statements {
		s.Key, s.siblings = journal.Key{File: name, Statement: i + 1}, statements
	}
	for _, records := range byStatement(w.Journal.Attempts(name)) {
		var now *Statement
		if at := records[0].Statement; at <= len(statements) {
			now = statements[at-1]
		}
		changed := slices.DeleteFunc(slices.Clone(records), func(a journal.Attempt) bool { return now != nil && now.matches(a) })
		ran := slices.IndexFunc(changed, func(a journal.Attempt) bool { return a.State.Binding() })
		const cure = "Put it back, and make the change in a new file. If this is another project, --database or --var, give it a --project or a --journal of its own"
		switch half := !finished(records) && halfRun(changed); {
		case w.Options.Abandon && !finished(records) && (half || slices.ContainsFunc(changed, journal.Attempt.MayHaveLeftWork)):
			w.abandoned = append(w.abandoned, changed)
		case half && (now == nil || now.Digest == changed[0].Next):
			return fmt.Errorf("%s has lost a statement that has run in part, at line %d then. %s", file.Name, changed[0].Line, settleHalfRun)
		case ran < 0 && half:
			w.Notice("%s replaces a statement that has run in part; what that one did is not undone, and any mutation of it goes on until it is killed", now.Place())
		case ran < 0:
		case now == nil:
			return fmt.Errorf("%s has lost a statement that has run, at line %d then. %s", file.Name, changed[ran].Line, cure)
		case half:
			return fmt.Errorf("%s is not the statement that has run in part in its place, at line %d then: it was edited after it ran. %s", now.Place(), changed[ran].Line, settleHalfRun)
		default:
			return fmt.Errorf("%s is not the statement that ran in its place, at line %d then: it was edited after it ran. %s", now.Place(), changed[ran].Line, cure)
		}
	}
	return nil
}
