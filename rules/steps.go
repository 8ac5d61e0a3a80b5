package rules

import (
	"slices"
	"strings"

	"ddlgate/internal/amount"
	"ddlgate/parser"
)

// foldSteps points the findings on steps at the statement as it was written, and keeps one of
// the warnings that many share. Errors stay, since each has its own figures.
func foldSteps(findings []Finding) (folded []Finding) {
	onStep := func(f Finding) bool { return f.Step != nil && f.Step.Replaces != nil }
	if !slices.ContainsFunc(findings, onStep) {
		return findings
	}
	type kind struct {
		written  *parser.Statement
		rule     string
		severity Severity
	}
	first, more := map[kind]int{}, map[int]int{}
	for _, f := range findings {
		if !onStep(f) {
			folded = append(folded, f)
			continue
		}
		written := f.Step.Replaces
		k := kind{written.Statement, f.Rule, f.Severity}
		if i, seen := first[k]; seen && f.Severity != Error {
			more[i]++
			continue
		}
		keepToStep(&f)
		f.File, f.Span, f.Fix = written.File, written.Statement.Span, nil
		first[k], folded = len(folded), append(folded, f)
	}
	for i, n := range more {
		folded[i].Message += " (likewise in " + amount.Of(n, "more step") + ")"
	}
	return folded
}

// keepToStep words a finding on one partition's step. It is shown under the written statement,
// so SQL for that partition alone is left out: in that statement's place, it would do only a part of the work.
func keepToStep(f *Finding) {
	id := f.Step.Partition()
	if id == "" {
		return
	}
	if rule, _ := Find(f.Rule); !rule.ofAllSteps {
		f.Message = "in the partition " + id + ": " + f.Message
	}
	for i, a := range f.Advice {
		if strings.Contains(a.SQL, parser.QuoteString(id)) {
			f.Advice[i].SQL = ""
		}
	}
}
