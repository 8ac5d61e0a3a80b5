package inspect

import (
	"context"

	"ddlgate/estimator"
	"ddlgate/internal/cluster"
	"ddlgate/internal/distinct"
	"ddlgate/parser"
)

// rewrittenBy returns the tables whose parts a step writes again or copies, by their names on the servers.
func (v *View) rewrittenBy(step *estimator.Step) (names []parser.Name) {
	tables := step.Sources()
	if step.Effect.Mutation || step.Statement.Kind == parser.Optimize {
		tables = append(tables, step.Table)
	}
	for _, t := range tables {
		if name, live := v.storageOf(t); live {
			names = append(names, name)
		}
	}
	return names
}

func (v *View) readMisnamed(ctx context.Context, hosts []cluster.Host) {
	var tables []parser.Name
	for _, step := range v.Steps {
		for _, name := range v.rewrittenBy(step) {
			tables = distinct.Append(tables, name)
		}
	}
	var err error
	if v.misnamed, err = v.client.Misnamed(ctx, hosts, tables); err != nil && !cluster.Down(err) {
		v.Notice("unfinished-rename was not checked on %v", err)
	}
}

func (v *View) noteMisnamed(step *estimator.Step) {
	for _, m := range v.misnamed {
		for _, name := range v.rewrittenBy(step) {
			if name == m.Table {
				step.Facts.Misnamed = distinct.Append(step.Facts.Misnamed, m)
			}
		}
	}
}
