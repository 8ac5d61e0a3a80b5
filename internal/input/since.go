package input

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/source"
	"ddlgate/parser"
	"ddlgate/rules"
)

// maxBaseSize keeps out files whose statements may have been too large to read, and so to compare.
const maxBaseSize = 8 << 20

// untouched is what --since leaves out of the files that were edited.
type untouched struct {
	// statements holds those that the merge base had. One on which the edit brings
	// a finding about, as by removing a SET or an ignore, counts as touched.
	statements map[*parser.Statement]bool
	// findings holds those that the merge base had too.
	findings map[site]bool
}

// site names a finding across several judgements of one file.
type site struct {
	file  *parser.File
	start int
	rule  string
}

func siteOf(f rules.Finding) site {
	if f.Step != nil {
		return site{f.File, f.Step.Statement.Span.Start, f.Rule}
	}
	return site{f.File, f.Span.Start, f.Rule}
}

// narrow leaves only what changed since o.Since to be judged. The rest still gives the schema.
func narrow(o *Options, folders []*Folder) error {
	if o.Since == "" {
		return nil
	}
	var paths []string
	for _, folder := range folders {
		if folder.Dir == "" {
			return errors.New("--since compares files, so it cannot be used with --query or standard input")
		}
		for _, in := range slices.Concat(folder.Files, folder.Unread) {
			if in.Judged {
				paths = append(paths, in.Path)
			}
		}
	}
	baseFiles, gone, err := source.Since(o.Since, paths)
	if err != nil {
		return fmt.Errorf("--since: %w", err)
	}
	for _, folder := range folders {
		folder.baseFiles = baseFiles
		for _, path := range gone {
			if folder.Whole && filepath.Dir(source.Numbered(path)) == folder.Dir && !folder.Config.Excludes(path) {
				folder.gone = append(folder.gone, path)
			}
		}
		for _, in := range slices.Concat(folder.Files, folder.Unread) {
			if former, existed := baseFiles[in.Path]; existed {
				in.change, in.Judged = rules.Kept, !former.Same
			} else if in.Judged {
				in.change = rules.Added
			}
		}
		folder.narrow(o)
	}
	return nil
}

// narrow compares the folder with its base files. It must run again after a file is parsed anew.
func (folder *Folder) narrow(o *Options) {
	if folder.baseFiles == nil {
		return
	}
	// then and now are the history at the merge base and today, with only the edited files judged.
	then, now := *folder, *folder
	then.Files, now.Files = nil, nil
	edited := false
	for _, in := range folder.Files {
		former, existed := folder.baseFiles[in.Path]
		isNew := in.Judged && !existed
		// Flyway runs all of a repeatable file again when any of it changes.
		compare := in.Judged && existed && len(former.Data) <= maxBaseSize && !parser.ParseFileName(in.Path).Repeatable
		now.Files = append(now.Files, &File{Path: in.Path, Judged: compare, Parsed: in.Parsed})
		if compare {
			edited = true
			base := parser.Parse(former.Name, former.Data, folder.syntax)
			then.Files = append(then.Files, &File{Path: in.Path, Judged: true, Parsed: base})
			if !slices.Equal(forwardTokens(base), forwardTokens(in.Parsed)) {
				in.change = rules.Edited
			}
		} else if !isNew {
			then.Files = append(then.Files, &File{Path: in.Path, Parsed: in.Parsed})
		}
	}
	if edited {
		folder.untouched = compareJudgements(then.lintAnew(o), now.lintAnew(o))
	}
}

// forwardTokens returns what a file runs, without its comments and layout.
func forwardTokens(file *parser.File) (tokens []string) {
	for _, st := range file.Statements {
		for token := range parser.Tokens(st.SQL + "\n;") {
			if token.Kind != parser.TokenComment && !st.Rollback {
				tokens = append(tokens, token.Text)
			}
		}
	}
	return tokens
}

// wording names a statement or a comment by what an edit elsewhere in its file leaves alone.
type wording struct {
	file            int
	text, changeset string
	target          parser.Name
	rollback        bool
	// nth tells apart statements that are alike in all else.
	nth int
}

// wordings returns those of the statements, and those of the findings in their order.
func wordings(j Judgement) (map[*estimator.Step]wording, []wording) {
	fold := func(file *parser.File, span parser.Span) string {
		return strings.Join(strings.Fields(file.Text(span)), " ")
	}
	steps, seen, files := map[*estimator.Step]wording{}, map[wording]int{}, map[*parser.File]int{}
	for i, script := range j.Scripts {
		files[script.File] = i
		for _, step := range script.Steps {
			st := step.Statement
			w := wording{file: i, text: fold(step.File, st.Span), changeset: st.Changeset, target: step.Target, rollback: st.Rollback}
			seen[w]++
			w.nth = seen[w]
			steps[step] = w
		}
	}
	findings := make([]wording, len(j.Findings))
	for i, f := range j.Findings {
		if findings[i] = steps[f.Step]; f.Step == nil {
			findings[i] = wording{file: files[f.File], text: fold(f.File, f.Span)}
		}
	}
	return steps, findings
}

func compareJudgements(then, now Judgement) untouched {
	stepsThen, findingsThen := wordings(then)
	existed, found := map[wording]bool{}, map[wording][]rules.Finding{}
	for _, w := range stepsThen {
		// A file that could not be read has no text to compare.
		existed[w] = w.text != ""
	}
	for i, w := range findingsThen {
		if w.text != "" {
			found[w] = append(found[w], then.Findings[i])
		}
	}

	u := untouched{map[*parser.Statement]bool{}, map[site]bool{}}
	stepsNow, findingsNow := wordings(now)
	for step, w := range stepsNow {
		u.statements[step.Statement] = existed[w]
	}
	for i, f := range now.Findings {
		if slices.ContainsFunc(found[findingsNow[i]], func(old rules.Finding) bool { return old.Rule == f.Rule && old.Severity.AtLeast(f.Severity) }) {
			u.findings[siteOf(f)] = true
		} else if f.Step != nil {
			delete(u.statements, f.Step.Statement)
		}
	}
	return u
}

// Untouched reports whether --since leaves out a statement of a file that was edited.
func (folder *Folder) Untouched(st *parser.Statement) bool { return folder.untouched.statements[st] }

// Touched returns the judgement without what --since leaves out.
func (folder *Folder) Touched(j Judgement) Judgement {
	u := folder.untouched
	if u.statements == nil {
		return j
	}
	j.Findings = slices.DeleteFunc(slices.Clone(j.Findings), func(f rules.Finding) bool {
		return u.findings[siteOf(f)] || f.Step != nil && u.statements[f.Step.Statement]
	})
	j.Scripts = slices.Clone(j.Scripts)
	for i, script := range j.Scripts {
		steps := slices.DeleteFunc(slices.Clone(script.Steps), func(s *estimator.Step) bool { return u.statements[s.Statement] })
		j.Scripts[i] = &estimator.Script{File: script.File, Steps: steps}
	}
	return j
}
