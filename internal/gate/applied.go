package gate

import (
	"fmt"
	"path/filepath"
	"slices"

	"ddlgate/internal/classify"

	"ddlgate/estimator"
	"ddlgate/internal/amount"
	"ddlgate/internal/input"
	"ddlgate/internal/inspect"
	"ddlgate/internal/pending"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/schema"
)

// This file looks for signs that files have run although nothing records it.

// noticeApplied tells plan's reader what the journal spared, and points out a folder that has run by the look of the server.
// Its old statements are then judged against a later schema.
func noticeApplied(work *pending.Work, view *inspect.View) {
	submitted := 0
	for _, written := range work.Statements {
		if written.Unfinished() {
			view.Notice("%s has begun in an earlier run, and is not known to have finished. Findings on it may come from what it has left, "+
				"so first see what `ddlgate apply` says", written.Place())
		} else if written.Submitted() {
			submitted++
		}
	}
	if submitted > 0 {
		view.Notice("skipped %s that the journal %s has as submitted", amount.Of(submitted, "statement"), work.Journal.Name)
	}
	for _, folder := range work.Folders {
		scripts := view.Scripts[folder]
		if !folder.Whole || work.Options.Baseline != "" || len(scripts) == 0 || scripts[0].File != folder.Files[0].Parsed {
			continue
		}
		for _, step := range scripts[0].Steps {
			if step.Statement.Kind == parser.CreateTable && madeAlready(step, view.Steps[0].Before, true) != "" {
				view.Notice("all files in %s count as pending, but the server already has %s; name the last applied file with --baseline FILE", folder.Dir, step.Target)
				break
			}
		}
	}
}

// firstUnfinished returns the place of a statement that an earlier run has begun and not seen to its end, or "".
func firstUnfinished(work *pending.Work) string {
	if at := slices.IndexFunc(work.Statements, (*pending.Statement).Unfinished); at >= 0 {
		return work.Statements[at].Place()
	}
	return ""
}

// refuseReplay refuses a folder that looks applied already, if to run it again would change data.
func refuseReplay(work *pending.Work, statements []*reports.Statement) error {
	signs, harms, what := map[*input.Folder]*pending.Statement{}, map[*input.Folder]*pending.Statement{}, map[*input.Folder]string{}
	putAside := map[parser.Name]bool{}
	for _, s := range statements {
		written, live := work.Of(s.Step), statements[0].Step.Before
		if written == nil || !written.Unrecorded {
			continue
		}
		folder := written.Folder
		for _, rename := range s.Step.Statement.Renames {
			// Had the folder run, the server would have the name that the old table keeps.
			from, to := s.Step.Session.Resolve(rename.From), s.Step.Session.Resolve(rename.To)
			putAside[from] = putAside[from] || live.Table(to) == nil && statements[len(statements)-1].Step.After.Table(to) != nil
		}
		if made := madeAlready(s.Step, live, folder.Whole); made != "" && !putAside[s.Step.Target] {
			signs[folder], what[folder] = written, made
		}
		if harms[folder] == nil && classify.SafeToRepeat(s.Step.Statement, s.Step.Table) != classify.Always && touchesExisting(s.Step, live) {
			harms[folder] = written
		}
	}
	for _, folder := range work.Folders {
		if sign, harm := signs[folder], harms[folder]; sign != nil && harm != nil {
			return fmt.Errorf("%s looks applied already, and the journal lacks its start: %s makes %s, which the server has. To run %s again would change data.\n"+
				"Restore the journal (%s), or name the last file that was applied, such as --baseline %s. If none was, say --baseline %s",
				folder.Dir, sign.Place(), what[folder], harm.Place(), work.Journal.Name, filepath.Base(sign.File.Path), NoBaseline)
		}
	}
	return nil
}

// madeAlready names what a statement makes, if the server has that. A single file may well
// drop a table and make it anew; a whole history that does so has made the first one too.
func madeAlready(step *estimator.Step, live schema.Snapshot, whole bool) string {
	st, table := step.Statement, live.Table(step.Target)
	if table == nil || !table.Defined {
		return ""
	}
	if st.Definition != nil && !st.Temporary && (whole || step.Table.Defined && !st.Replace) {
		return step.Target.String()
	}
	for _, c := range st.Commands {
		if c.Op == parser.OpAddColumn && table.Column(c.Name) != nil && (whole || step.Table.Column(c.Name) != nil) {
			return fmt.Sprintf("the column %s of %s", c.Name, step.Target)
		}
	}
	return ""
}

func touchesExisting(step *estimator.Step, live schema.Snapshot) bool {
	st := step.Statement
	names := append([]parser.Name{st.Target}, st.Others...)
	for _, rename := range st.Renames {
		names = append(names, rename.From, rename.To)
	}
	for _, c := range st.Commands {
		if c.Table.Table != "" {
			names = append(names, c.Table)
		}
	}
	return slices.ContainsFunc(names, func(name parser.Name) bool {
		table := live.Table(step.Session.Resolve(name))
		return name.Table == "" || table != nil && (table.Kind == schema.Ordinary || table.MayStoreData())
	})
}
