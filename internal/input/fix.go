package input

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"ddlgate/internal/names"
	"ddlgate/internal/secret"
	"ddlgate/internal/source"
	"ddlgate/parser"
	"ddlgate/rules"
)

// Fixed is a file that [Fix] changed.
type Fixed struct {
	Path string
	// Diff is the change, with passwords masked.
	Diff string
	// Remark says what the change leaves to do, if anything.
	Remark string
}

// Fix makes the safe fixes of what lint would report. It returns the files that it changed, also after an error.
func Fix(o *Options) ([]Fixed, error) {
	if len(o.Texts) > 0 || slices.Contains(o.Paths, "-") {
		return nil, errors.New("--fix needs files to write to, not --query or standard input")
	}
	folders, err := Load(context.Background(), o, false)
	if err != nil {
		return nil, err
	}
	var fixed []Fixed
	for _, folder := range folders {
		originals := map[*File]*parser.File{}
		// Fixing until nothing is left to fix keeps a second run from changing anything.
		const maxRounds = 4
		for range maxRounds {
			if !folder.fixOnce(o, originals) {
				break
			}
			folder.narrow(o)
		}
		for _, in := range folder.Files {
			old := originals[in]
			if old == nil {
				continue
			}
			if err := source.Replace(in.Path, old.Encode(old.Source), old.Encode(in.Parsed.Source)); err != nil {
				return fixed, err
			}
			fixed = append(fixed, Fixed{in.Path, udiff.Unified(in.Path, in.Path, secret.Source(old), secret.Source(in.Parsed)), remarkOn(old, in.Parsed)})
		}
	}
	return fixed, nil
}

func remarkOn(old, fixed *parser.File) string {
	if strings.Count(fixed.Source, names.RecalculateOnly) == strings.Count(old.Source, names.RecalculateOnly) {
		return ""
	}
	return names.RecalculateOnly + " stays on, and no later TTL change then deletes rows at once; reset it in a later migration, once system.mutations shows this one as done"
}

// fixOnce edits the folder in memory, keeps each changed file's original, and reports whether anything changed.
func (folder *Folder) fixOnce(o *Options, originals map[*File]*parser.File) bool {
	edits := map[*parser.File][]rules.Edit{}
	for _, f := range folder.Touched(folder.lintAnew(o)).Findings {
		if !f.Allowed {
			edits[f.File] = append(edits[f.File], f.Fix...)
		}
	}
	changed := false
	for _, in := range folder.Files {
		text, err := applyEdits(in.Parsed.Source, edits[in.Parsed])
		if err != nil || text == in.Parsed.Source {
			continue
		}
		// Placeholders can hide a statement's real shape, and no fix may leave a file worse.
		next := parser.Parse(in.Path, in.Parsed.Encode(text), folder.syntax)
		if faults(next) > faults(in.Parsed) {
			continue
		}
		if originals[in] == nil {
			originals[in] = in.Parsed
		}
		in.Parsed, changed = next, true
	}
	return changed
}

func applyEdits(text string, edits []rules.Edit) (string, error) {
	slices.SortStableFunc(edits, func(a, b rules.Edit) int { return a.Span.Start - b.Span.Start })
	var out strings.Builder
	at := 0
	for _, e := range edits {
		if e.Span.Start < at {
			return "", fmt.Errorf("two fixes overlap at offset %d", at)
		}
		out.WriteString(text[at:e.Span.Start] + e.Text)
		at = e.Span.End
	}
	return out.String() + text[at:], nil
}

func faults(file *parser.File) int {
	n := 0
	for _, st := range file.Statements {
		if st.Fault != nil {
			n++
		}
	}
	return n
}
