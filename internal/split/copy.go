package split

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/cluster"
	"ddlgate/internal/distinct"
	"ddlgate/internal/inspect"
	"ddlgate/internal/secret"
	"ddlgate/parser"
)

// This file divides an INSERT ... SELECT by the partitions of its source.

// copySteps names the steps of an INSERT ... SELECT, or none where it runs whole.
func copySteps(ctx context.Context, client *cluster.Client, view *inspect.View, step *estimator.Step, place string) (names []string, err error) {
	if len(step.Statement.Query.Tables) == 0 && len(step.Reads()) == 0 {
		return nil, nil
	}
	var partitions []cluster.Partition
	if source := step.CopiedTable(); source != nil {
		if partitions, err = view.Partitions(ctx, step, source); err != nil {
			return nil, err
		}
	}
	if len(partitions) == 0 {
		view.Notice("%s runs whole: it does not select from a table with partitions to go through", place)
		return nil, nil
	}
	if err := checkCopy(ctx, client, step); err != nil {
		return nil, fmt.Errorf("%s cannot run --by-partition: %w", place, err)
	}
	return stepNames(step, partitions), nil
}

// checkCopy says why the steps might insert other rows than the statement would.
func checkCopy(ctx context.Context, client *cluster.Client, step *estimator.Step) error {
	if secret.Of(step.File).Hide(step.Statement.SQL) != secret.Hide(step.Statement.SQL) {
		return errSecret
	}
	if obstacle := step.CopyObstacle(); obstacle != "" {
		return errors.New(obstacle)
	}
	for _, name := range []string{"final", "limit", "offset"} {
		if value, known := client.Server.Setting(name); known && value != "0" {
			return fmt.Errorf("the profile's setting %s would work on each partition by itself", name)
		}
	}
	operands, grouped := step.CopyOperands()
	functions := slices.DeleteFunc(functionsOf(operands), func(name string) bool { return slices.Contains(syntax, name) })
	listed, err := builtIn(ctx, client, functions)
	for _, name := range functions {
		// What the server does not list is an aggregate with a combinator.
		if err == nil && !grouped && !slices.ContainsFunc(listed, func(f cluster.Function) bool { return !f.Aggregate && strings.EqualFold(f.Name, name) }) {
			return fmt.Errorf("%s() may be an aggregate, which would give a row for each partition", name)
		}
	}
	return err
}

// syntax has the parser's names for what is no function on the server.
var syntax = []string{"between", "notBetween", "lambda"}

func functionsOf(exprs []*parser.Expr) (names []string) {
	for _, e := range exprs {
		for node := range e.Nodes() {
			if node.Kind == parser.Call {
				names = distinct.Append(names, node.Name)
			}
		}
	}
	return names
}

// copyStep limits the statement's query to one partition. Its spans must be those of its own SQL.
func copyStep(st *parser.Statement, id string) string {
	at, limit := st.Query.Select().Condition, "_partition_id = "+parser.QuoteString(id)
	start, end := st.Query.Span.Start+at.Start, st.Query.Span.Start+at.End
	if start == end {
		return st.SQL[:start] + " WHERE " + limit + st.SQL[end:]
	}
	return st.SQL[:start] + limit + " AND (" + st.SQL[start:end] + ")" + st.SQL[end:]
}
