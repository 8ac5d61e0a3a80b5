package rules

import (
	"slices"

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
		// mass-removal adds up all the steps.
		if commands := f.Step.Statement.Commands; len(commands) > 0 && inPartition(commands[0]) && f.Rule != massRemoval.ID {
			f.Message = "in the partition " + commands[0].Partition.Value.Name + ": " + f.Message
		}
		f.File, f.Span, f.Fix = written.File, written.Statement.Span, nil
		first[k], folded = len(folded), append(folded, f)
	}
	for i, n := range more {
		folded[i].Message += " (likewise in " + amount.Of(n, "more step") + ")"
	}
	return folded
}
