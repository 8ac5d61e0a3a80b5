package gate

import (
	"context"
	"slices"

	"ddlgate/estimator"
	"ddlgate/internal/inspect"
	"ddlgate/internal/pending"
	"ddlgate/parser"
	"ddlgate/rules"
)

// Steps leave the rows that their statement would, so they are as right or wrong as it is. But a rule may not know a statement in its steps.
// So this file judges a run with divided statements once more, as it was written.

// byTheSteps are the rules on correctness that go by how a statement is sent.
var byTheSteps = []string{"server-refuses", "repeats-on-replicas", "mutation-race"}

// judgeAsWritten returns the findings on correctness, by their statement. It leaves out those that have begun in steps, which were judged then.
func judgeAsWritten(ctx context.Context, c command, conn *connection, work *pending.Work, view *inspect.View) (map[*parser.Statement][]rules.Finding, error) {
	scripts, err := view.AsWritten(ctx)
	if err != nil {
		return nil, err
	}
	found := map[*parser.Statement][]rules.Finding{}
	for _, folder := range work.Folders {
		for _, f := range rules.Check(nil, scripts[folder], liveRules(c, &conn.client.Server, folder)) {
			rule, _ := rules.Find(f.Rule)
			if f.Step == nil || rule.Group != rules.Correctness || slices.Contains(byTheSteps, f.Rule) {
				continue
			}
			if s := work.Of(f.Step); s == nil || s.BegunSteps() == nil {
				found[f.Step.Statement] = append(found[f.Step.Statement], f)
			}
		}
	}
	return found, nil
}

// withWritten puts those findings in the place of the same rule's on the same statement, unless these are worse.
func withWritten(findings []rules.Finding, scripts []*estimator.Script, written map[*parser.Statement][]rules.Finding) []rules.Finding {
	if len(written) == 0 {
		return findings
	}
	findings = slices.DeleteFunc(findings, func(f rules.Finding) bool {
		return f.Step != nil && slices.ContainsFunc(written[f.Step.Written().Statement], func(w rules.Finding) bool { return w.Rule == f.Rule && w.Severity.AtLeast(f.Severity) })
	})
	place := map[*parser.Statement]int{}
	for _, script := range scripts {
		for _, step := range script.Steps {
			st := step.Written().Statement
			if place[st] > 0 {
				continue
			}
			place[st] = len(place) + 1
			for _, f := range written[st] {
				if f.Step = step; step.Replaces != nil {
					f.Fix = nil
				}
				findings = append(findings, f)
			}
		}
	}
	placeOf := func(f rules.Finding) int {
		if f.Step == nil {
			return 0
		}
		return place[f.Step.Written().Statement]
	}
	slices.SortStableFunc(findings, func(a, b rules.Finding) int { return placeOf(a) - placeOf(b) })
	return findings
}
