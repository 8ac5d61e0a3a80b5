package gate

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/source"
	"ddlgate/parser"
	"ddlgate/rules"
)

// maxFormerSize keeps out files whose statements may have been too large to read, and so to compare.
const maxFormerSize = 8 << 20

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
func narrow(o *Options, histories []*history) error {
	if o.Since == "" {
		return nil
	}
	var paths []string
	for _, h := range histories {
		if h.dir == "" {
			return errors.New("--since compares files, so it cannot be used with --query or standard input")
		}
		for _, in := range h.files {
			if in.judged {
				paths = append(paths, in.path)
			}
		}
	}
	formers, err := source.Since(o.Since, paths)
	if err != nil {
		return fmt.Errorf("--since: %w", err)
	}
	for _, h := range histories {
		h.formers = formers
		h.narrow(o)
	}
	return nil
}

// narrow compares the history with its formers. It must run again after a file is parsed anew.
func (h *history) narrow(o *Options) {
	if h.formers == nil {
		return
	}
	// then and now are the history at the merge base and today, with only the edited files judged.
	then, now := *h, *h
	then.files, now.files = nil, nil
	edited := false
	for _, in := range h.files {
		former, existed := h.formers[in.path]
		isNew := in.judged && !existed
		in.judged = in.judged && !former.Same
		// Flyway runs all of a repeatable file again when any of it changes.
		compare := in.judged && existed && len(former.Data) <= maxFormerSize && !parser.ParseFileName(in.path).Repeatable
		now.files = append(now.files, &input{path: in.path, judged: compare, parsed: in.parsed})
		if compare {
			edited = true
			then.files = append(then.files, &input{path: in.path, judged: true, parsed: parser.Parse(former.Name, former.Data, h.syntax)})
		} else if !isNew {
			then.files = append(then.files, &input{path: in.path, parsed: in.parsed})
		}
	}
	if edited {
		h.untouched = compareJudgements(then.lint(o), now.lint(o))
	}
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
func wordings(j judgement) (map[*estimator.Step]wording, []wording) {
	fold := func(file *parser.File, span parser.Span) string {
		return strings.Join(strings.Fields(file.Text(span)), " ")
	}
	steps, seen, files := map[*estimator.Step]wording{}, map[wording]int{}, map[*parser.File]int{}
	for i, script := range j.scripts {
		files[script.File] = i
		for _, step := range script.Steps {
			st := step.Statement
			w := wording{file: i, text: fold(step.File, st.Span), changeset: st.Changeset, target: step.Target, rollback: st.Rollback}
			seen[w]++
			w.nth = seen[w]
			steps[step] = w
		}
	}
	findings := make([]wording, len(j.findings))
	for i, f := range j.findings {
		if findings[i] = steps[f.Step]; f.Step == nil {
			findings[i] = wording{file: files[f.File], text: fold(f.File, f.Span)}
		}
	}
	return steps, findings
}

func compareJudgements(then, now judgement) untouched {
	stepsThen, findingsThen := wordings(then)
	existed, found := map[wording]bool{}, map[wording][]rules.Finding{}
	for _, w := range stepsThen {
		// A file that could not be read has no text to compare.
		existed[w] = w.text != ""
	}
	for i, w := range findingsThen {
		if w.text != "" {
			found[w] = append(found[w], then.findings[i])
		}
	}

	u := untouched{map[*parser.Statement]bool{}, map[site]bool{}}
	stepsNow, findingsNow := wordings(now)
	for step, w := range stepsNow {
		u.statements[step.Statement] = existed[w]
	}
	for i, f := range now.findings {
		if slices.ContainsFunc(found[findingsNow[i]], func(old rules.Finding) bool { return old.Rule == f.Rule && old.Severity.AtLeast(f.Severity) }) {
			u.findings[siteOf(f)] = true
		} else if f.Step != nil {
			delete(u.statements, f.Step.Statement)
		}
	}
	return u
}

// leaveOut returns the judgement without what is untouched.
func (u untouched) leaveOut(j judgement) judgement {
	if u.statements == nil {
		return j
	}
	j.findings = slices.DeleteFunc(slices.Clone(j.findings), func(f rules.Finding) bool {
		return u.findings[siteOf(f)] || f.Step != nil && u.statements[f.Step.Statement]
	})
	j.scripts = slices.Clone(j.scripts)
	for i, script := range j.scripts {
		steps := slices.DeleteFunc(slices.Clone(script.Steps), func(s *estimator.Step) bool { return u.statements[s.Statement] })
		j.scripts[i] = &estimator.Script{File: script.File, Steps: steps}
	}
	return j
}
