package inspect

import (
	"context"
	"slices"

	"ddlgate/estimator"
	"ddlgate/internal/cluster"
	"ddlgate/parser"
)

// This file ties a view with an engine of its own to its inner table, which no definition names.

func changesQuery(step *estimator.Step) bool {
	commands := step.Statement.Commands
	return len(commands) == 1 && commands[0].Op == parser.OpModifyQuery
}

// readInnerTables reads those of the views that get a new query, since their columns decide whether the server takes it.
func (v *View) readInnerTables(ctx context.Context) error {
	var wanted cluster.Wanted
	for _, step := range v.Steps {
		if d := v.definitions[step.Target]; changesQuery(step) && d.Engine == "MaterializedView" {
			wanted.Names = append(wanted.Names, d.Storage())
		}
	}
	found, err := v.client.Definitions(ctx, wanted)
	for _, d := range found {
		v.definitions[d.Name] = d
	}
	return err
}

// withInnerTarget gives a view its inner table as a TO target, where the run names that table. The rules then see what a change of it does to the view.
// It leaves a view that the run may drop or empty as it is, since only an own table goes with its view.
func (v *View) withInnerTarget(d cluster.Definition) cluster.Definition {
	if d.Engine != "MaterializedView" || v.definitions[d.Storage()].SQL == "" {
		return d
	}
	names := func(name parser.Name) func(*estimator.Step) bool {
		return func(step *estimator.Step) bool {
			return !changesQuery(step) && (slices.Contains(step.Tables(), name) || step.Target == parser.Name{Database: name.Database})
		}
	}
	statements := parser.ParseSQL(d.SQL).Statements
	if len(statements) == 1 && statements[0].Query != nil && !statements[0].Definition.Refresh &&
		slices.ContainsFunc(v.Steps, names(d.Storage())) && !slices.ContainsFunc(v.Steps, names(d.Name)) {
		d.SQL = "CREATE MATERIALIZED VIEW " + d.Name.SQL() + " TO " + d.Storage().SQL() + " AS " + statements[0].Query.Text
	}
	return d
}
