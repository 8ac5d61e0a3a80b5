package inspect

import (
	"context"
	"slices"

	"ddlgate/estimator"
	"ddlgate/internal/cluster"
	"ddlgate/internal/distinct"
	"ddlgate/internal/secret"
	"ddlgate/parser"
)

// findUnsent gives each step the inserts that would reach its tables too late.
func (v *View) findUnsent(ctx context.Context) {
	var answers []cluster.Answer[cluster.Unsent]
	read := false
	for _, step := range v.Steps {
		senders := v.sendersOf(step)
		if senders != nil && !read {
			answers, read = v.client.UnsentInserts(ctx, v.answering()), true
			if at := slices.IndexFunc(answers, func(a cluster.Answer[cluster.Unsent]) bool { return a.Err != nil }); at >= 0 {
				v.Notice("unsent-inserts was not checked on %v", answers[at].Err)
			}
		}
		for _, answer := range answers {
			for _, u := range answer.Items {
				if slices.Contains(senders, u.Table) {
					noteUnsent(step.Facts, answer.Host, u)
				}
			}
		}
	}
}

func noteUnsent(facts *estimator.Facts, host cluster.Host, u cluster.Unsent) {
	if facts.Senders = distinct.Append(facts.Senders, u.Table); !u.Stuck {
		return
	}
	unsent := estimator.Unsent{Table: u.Table, Host: host.Address(), Files: u.Files}
	if u.Stranded() {
		unsent.Lacks = secret.Hide(u.Failure)
	}
	facts.Unsent = append(facts.Unsent, unsent)
}

// sendersOf returns the Distributed tables over those whose rows a step changes or copies, by their names on the servers.
func (v *View) sendersOf(step *estimator.Step) (senders []parser.Name) {
	var names []parser.Name
	if step.StrandsInserts() || slices.ContainsFunc(step.Effect.Changes, func(c estimator.Change) bool {
		return slices.Contains([]estimator.Work{estimator.DeleteRows, estimator.MaskRows, estimator.UpdateColumns, estimator.PatchRows, estimator.DropParts}, c.Work)
	}) {
		names = step.Tables()
	}
	for _, source := range step.Sources() {
		names = append(names, source.Name)
	}
	for _, name := range names {
		for _, t := range step.Before.Writers(step.Before.Storage(name)) {
			if origin, live := v.origins[t.ID]; live && t.Distributed() {
				senders = distinct.Append(senders, origin)
			}
		}
	}
	return senders
}
