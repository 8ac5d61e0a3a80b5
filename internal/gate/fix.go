package gate

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"ddlgate/internal/source"
	"ddlgate/parser"
	"ddlgate/rules"
)

// Fixed is a file that [Fix] changed.
type Fixed struct {
	Path string
	// Diff is the change, with passwords masked.
	Diff string
}

// Fix makes the safe fixes of what [Lint] would report. It returns the files that it changed, also after an error.
func Fix(o *Options) ([]Fixed, error) {
	if len(o.Texts) > 0 || slices.Contains(o.Paths, "-") {
		return nil, errors.New("--fix needs files to write to, not --query or standard input")
	}
	histories, err := load(o)
	if err != nil {
		return nil, err
	}
	var fixed []Fixed
	for _, h := range histories {
		originals := map[*input]*parser.File{}
		// Fixing until nothing is left to fix keeps a second run from changing anything.
		const maxRounds = 4
		for range maxRounds {
			if !h.fixOnce(o, originals) {
				break
			}
			h.narrow(o)
		}
		for _, in := range h.files {
			old := originals[in]
			if old == nil {
				continue
			}
			if err := source.Replace(in.path, old.Encode(old.Source), old.Encode(in.parsed.Source)); err != nil {
				return fixed, err
			}
			fixed = append(fixed, Fixed{in.path, udiff.Unified(in.path, in.path, parser.Mask(old.Source), parser.Mask(in.parsed.Source))})
		}
	}
	return fixed, nil
}

// fixOnce edits the history in memory, keeps each changed file's original, and reports whether anything changed.
func (h *history) fixOnce(o *Options, originals map[*input]*parser.File) bool {
	edits := map[*parser.File][]rules.Edit{}
	for _, f := range h.untouched.leaveOut(h.lint(o)).findings {
		if !f.Allowed {
			edits[f.File] = append(edits[f.File], f.Fix...)
		}
	}
	changed := false
	for _, in := range h.files {
		text, err := applyEdits(in.parsed.Source, edits[in.parsed])
		if err != nil || text == in.parsed.Source {
			continue
		}
		// Placeholders can hide a statement's real shape, and no fix may leave a file worse.
		next := parser.Parse(in.path, in.parsed.Encode(text), h.syntax)
		if faults(next) > faults(in.parsed) {
			continue
		}
		if originals[in] == nil {
			originals[in] = in.parsed
		}
		in.parsed, changed = next, true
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
