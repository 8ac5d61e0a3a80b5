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
	// statement is the one that it covers, if there is one.
	statement *parser.Statement
	used      map[string]bool
}

func (i *ignore) valid() bool {
	return (i.directive == "ignore" || i.directive == "ignore-file") && i.reason != ""
}

func readIgnore(script *estimator.Script, comment parser.Comment) *ignore {
	i := &ignore{span: comment.Span, statement: coveredStatement(script.File, comment.Span), used: map[string]bool{}}
	words := strings.Fields(strings.ReplaceAll(comment.Text, " ,", ","))
	if len(words) > 0 {
		i.directive, words = words[0], words[1:]
	}
	for more := true; more && len(words) > 0; words = words[1:] {
		// A second id would otherwise pass for the reason.
		more = strings.HasSuffix(words[0], ",") || len(words) > 1 && isRuleID(strings.TrimRight(words[1], ",:"))
		i.rules = append(i.rules, strings.FieldsFunc(words[0], func(r rune) bool { return r == ',' || r == ':' })...)
	}
	i.reason = strings.Trim(strings.Join(words, " "), "-: ")
	return i
}

// isRuleID leaves out the one id that is also a plain word, with which a reason may start.
func isRuleID(word string) bool {
	return strings.Contains(word, "-") && slices.ContainsFunc(catalogue, func(r *Rule) bool { return r.ID == word })
}

// coveredStatement returns the statement that the comment is in or trails, or else the next one.
// It looks in the file, since a run that resumes has no step for what is already done.
func coveredStatement(file *parser.File, comment parser.Span) *parser.Statement {
	all := file.Statements
	next := sort.Search(len(all), func(i int) bool { return all[i].Span.Start > comment.Start })
	if next > 0 {
		before := all[next-1]
		end := before.Span.End
		if end >= comment.Start {
			return before
		}
		// The semicolon may stand on a line of its own.
		between := file.Source[end:comment.Start]
		if !strings.Contains(between[strings.IndexByte(between, ';')+1:], "\n") {
			return before
		}
	}
	if next < len(all) {
		return all[next]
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
	covering := map[*parser.Statement][]*ignore{}
	for _, comment := range p.script.File.Comments {
		i := readIgnore(p.script, comment)
		ignores = append(ignores, i)
		switch {
		case !i.valid():
		case i.directive == "ignore-file":
			covering[nil] = append(covering[nil], i)
		case i.statement != nil:
			covering[i.statement] = append(covering[i.statement], i)
		}
	}
	hidden := func(f Finding) bool {
		found, ignores := false, covering[nil]
		if f.Step != nil {
			ignores = slices.Concat(ignores, covering[f.Step.Written().Statement])
		}
		for _, i := range ignores {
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
