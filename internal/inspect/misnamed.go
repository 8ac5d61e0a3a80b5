package inspect

import (
	"context"
	"slices"

	"ddlgate/estimator"
	"ddlgate/internal/cluster"
	"ddlgate/internal/distinct"
	"ddlgate/parser"
)

// touchedBy returns the tables whose parts a step writes again, copies or reads under a new column, by their names on the servers.
func (v *View) touchedBy(step *estimator.Step) (names []parser.Name) {
	tables := step.Sources()
	if step.Effect.Mutation || step.Statement.Kind == parser.Optimize || slices.ContainsFunc(step.Statement.Commands, func(c *parser.Command) bool { return c.Op == parser.OpAddColumn }) {
		tables = append(tables, step.Table)
	}
	for _, t := range tables {
		if name, live := v.storageOf(t); live {
			names = append(names, name)
		}
	}
	return names
}

func (v *View) readMisnamed(ctx context.Context, n needs) {
	var tables []parser.Name
	hosts := distinct.Of(slices.Concat(n.sizedHosts, n.alteredHosts))
	for _, step := range v.Steps {
		for _, name := range v.touchedBy(step) {
			tables = distinct.Append(tables, name)
		}
	}
	var err error
	if v.misnamed, err = v.client.Misnamed(ctx, hosts, tables); err != nil && !cluster.Down(err) {
		v.Notice("unfinished-alter was not checked on %v", err)
	}
}

func (v *View) noteMisnamed(step *estimator.Step) {
	for _, m := range v.misnamed {
		for _, name := range v.touchedBy(step) {
			if name == m.Table {
				step.Facts.Misnamed = distinct.Append(step.Facts.Misnamed, m)
			}
		}
	}
}
