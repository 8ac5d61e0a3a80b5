package pending

import (
	"fmt"
	"slices"
	"strings"

	"ddlgate/internal/classify"

	"ddlgate/estimator"
	"ddlgate/internal/input"
	"ddlgate/parser"
	"ddlgate/schema"
)

// Rest is what has yet to be submitted, at one moment.
type Rest struct {
	Files []File
	// Start is the session that each file begins with.
	Start schema.Session
	// Past is the schema that the other statements give. It tells how each table was created.
	Past *schema.Schema
	// Unreported holds the statements that are only replayed.
	Unreported map[*parser.Statement]bool
	// ToolTables are those that a migration tool makes for itself before it runs a file.
	ToolTables []string
}

// File is a file with the statements of it that have yet to run. SET and USE always stay.
type File struct {
	Folder *input.Folder
	Parsed *parser.File
	// Steps are replayed without a server, which is enough to know what they name.
	Steps []*estimator.Step
}

// Rest returns what has yet to be submitted. It refuses a file that lacks the value of a placeholder.
func (w *Work) Rest() (*Rest, error) {
	r := &Rest{Start: w.Options.Start, Past: schema.New(), Unreported: w.history.unreported, ToolTables: w.history.toolTables}
	var unfilled []*parser.File
	for _, folder := range w.Folders {
		for _, file := range folder.All() {
			judged := file.Judged && !w.skipped[file]
			steps := w.stepsLeft(folder, file, r.Past)
			done := len(steps) < len(file.Script.Steps) && !slices.ContainsFunc(steps, func(s *estimator.Step) bool { return !classify.ChangesSession(s.Statement) })
			if done || !judged && steps == nil {
				continue
			}
			r.Files = append(r.Files, File{folder, file.Parsed, steps})
			if steps != nil && len(file.Parsed.Unfilled) > 0 {
				unfilled = append(unfilled, file.Parsed)
			}
		}
	}
	return r, refuseUnfilled(unfilled)
}

// stepsLeft returns those of a file that have yet to run, and applies the others to past.
func (w *Work) stepsLeft(folder *input.Folder, file *input.File, past *schema.Schema) (left []*estimator.Step) {
	session := w.Options.Start.Anew()
	for _, step := range file.Script.Steps {
		st, s := step.Statement, w.Of(step)
		runs := w.history.unreported[st] || s != nil && (classify.ChangesSession(st) || !w.history.changesets[st] && !folder.Untouched(st) && !s.Submitted())
		if runs {
			left = append(left, step)
		}
		if (!runs || classify.ChangesSession(st)) && !st.Rollback && !st.Alternative {
			past.Apply(st, &session)
		}
	}
	return left
}

func refuseUnfilled(files []*parser.File) error {
	var names, places []string
	for _, file := range files {
		for _, p := range file.Unfilled {
			if !slices.Contains(names, p.Name) {
				line, _ := file.Position(p.Span.Start)
				names, places = append(names, p.Name), append(places, fmt.Sprintf("%s (%s:%d)", p.Name, file.Name, line))
			}
		}
	}
	if names == nil {
		return nil
	}
	return fmt.Errorf("placeholders have no value: %s; fill each with --var %s=VALUE", strings.Join(places, ", "), names[0])
}
