package rules

import (
	"slices"
	"sort"
	"strings"

	"ddlgate/estimator"
	"ddlgate/parser"
)

// ignore is a ddlgate:ignore or ddlgate:ignore-file comment.
type ignore struct {
	span      parser.Span
	directive string
	rules     []string
	reason    string
	// step is the statement that it covers, if there is one.
	step *estimator.Step
	used map[string]bool
}

func (i *ignore) valid() bool {
	return (i.directive == "ignore" || i.directive == "ignore-file") && i.reason != ""
}

func readIgnore(script *estimator.Script, comment parser.Comment) *ignore {
	i := &ignore{span: comment.Span, step: coveredStep(script, comment.Span), used: map[string]bool{}}
	words := strings.Fields(strings.ReplaceAll(comment.Text, " ,", ","))
	if len(words) > 0 {
		i.directive, words = words[0], words[1:]
	}
	for more := true; more && len(words) > 0; words = words[1:] {
		more = strings.HasSuffix(words[0], ",")
		i.rules = append(i.rules, strings.FieldsFunc(words[0], func(r rune) bool { return r == ',' || r == ':' })...)
	}
	i.reason = strings.Trim(strings.Join(words, " "), "-: ")
	return i
}

// coveredStep returns the statement that the comment is in or trails, or else the next one.
func coveredStep(script *estimator.Script, comment parser.Span) *estimator.Step {
	steps := script.Steps
	next := sort.Search(len(steps), func(i int) bool { return steps[i].Statement.Span.Start > comment.Start })
	if next > 0 {
		before := steps[next-1]
		end := before.Statement.Span.End
		if end >= comment.Start {
			return before
		}
		// The semicolon may stand on a line of its own.
		between := script.File.Source[end:comment.Start]
		if !strings.Contains(between[strings.IndexByte(between, ';')+1:], "\n") {
			return before
		}
	}
	if next < len(steps) {
		return steps[next]
	}
	return nil
}

// applyIgnores drops the findings that the script's comments cover, and judges the comments.
func (p *pass) applyIgnores() {
	if len(p.script.File.Comments) == 0 {
		return
	}
	var ignores []*ignore
	// Those for the whole file stand under nil.
	covering := map[*estimator.Step][]*ignore{}
	for _, comment := range p.script.File.Comments {
		i := readIgnore(p.script, comment)
		ignores = append(ignores, i)
		switch {
		case !i.valid():
		case i.directive == "ignore-file":
			covering[nil] = append(covering[nil], i)
		case i.step != nil:
			covering[i.step] = append(covering[i.step], i)
		}
	}
	hidden := func(f Finding) bool {
		found := false
		for _, i := range slices.Concat(covering[nil], covering[f.Step]) {
			if slices.Contains(i.rules, f.Rule) {
				i.used[f.Rule], found = true, true
			}
		}
		return found
	}
	p.findings = slices.DeleteFunc(p.findings, hidden)
	if p.enabled(unusedIgnore) {
		p.rule, p.Step = unusedIgnore, nil
		for _, i := range ignores {
			checkIgnore(p, i)
		}
		p.findings = slices.DeleteFunc(p.findings, hidden)
	}
}
