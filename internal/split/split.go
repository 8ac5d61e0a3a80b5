// Package split turns a table-wide statement into the steps of --by-partition.
package split

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"ddlgate/internal/classify"
	"ddlgate/internal/names"
	"ddlgate/internal/secret"

	"ddlgate/estimator"
	"ddlgate/internal/cluster"
	"ddlgate/internal/inspect"
	"ddlgate/internal/pending"
	"ddlgate/parser"
	"ddlgate/rules"
)

// Plan returns the steps that have yet to run in place of each statement that goes by partition:
// one that has begun that way and, with byPartition, every one that is table-wide.
func Plan(ctx context.Context, client *cluster.Client, view *inspect.View, work *pending.Work, byPartition bool) (map[*parser.Statement]inspect.Replacement, error) {
	replacements := map[*parser.Statement]inspect.Replacement{}
	for _, step := range view.Steps {
		s := work.Of(step)
		if s == nil || step.Statement.Rollback {
			continue
		}
		names := s.BegunSteps()
		if names == nil && byPartition && step.Statement.Kind == parser.Insert && step.Statement.Query != nil {
			var err error
			if names, err = copySteps(ctx, client, view, step, s.Place()); err != nil {
				return nil, err
			}
		}
		if names == nil && byPartition && step.Table.MergeTree() && (step.MaterializesNewTTL() || slices.ContainsFunc(step.Statement.Commands, classify.TableWide)) {
			partitions, err := view.Partitions(ctx, step, step.Table)
			if err != nil {
				return nil, err
			}
			// With nothing to go through, only a TTL change gains by its steps.
			if step.Empty() || (len(partitions) == 0 || partitions[0].ID == "all") && !step.MaterializesNewTTL() {
				view.Notice("%s runs whole: its table has no partitions to go through before this run", s.Place())
				continue
			}
			if err := checkDivisible(ctx, client, step); err != nil {
				return nil, fmt.Errorf("%s cannot run --by-partition: %w", s.Place(), err)
			}
			noticeLateTTL(view, step, s.Place())
			names = stepNames(step, partitions)
		}
		if names != nil {
			names = s.StepsLeft(names)
			replacements[step.Statement] = inspect.Replacement{Written: step, File: parseSteps(step, names), Names: names}
		}
	}
	return replacements, nil
}

func noticeLateTTL(view *inspect.View, step *estimator.Step, place string) {
	if step.MaterializesNewTTL() && classify.TTLJudgesVersions(step.Statement, step.Result) {
		view.Notice("after %s, expired rows may stay until a merge; %s", place, classify.LateTTLText)
	} else if step.MaterializesNewTTL() && slices.ContainsFunc(step.Statement.Commands, func(c *parser.Command) bool { return c.Column != nil && c.Column.TTL != nil }) {
		first := ""
		if step.Table.Enabled(names.RecalculateOnly) {
			first = "RESET SETTING " + names.RecalculateOnly + " and "
		}
		view.Notice("after %s, expired values may stay until a merge; %sMATERIALIZE TTL then erases them at once", place, first)
	}
}

// checkDivisible says why the steps might leave other rows than the statement would.
func checkDivisible(ctx context.Context, client *cluster.Client, step *estimator.Step) error {
	st := step.Statement
	if _, modern := client.Server.Setting("mutations_sync"); !modern && st.Kind != parser.Optimize {
		return fmt.Errorf("ClickHouse %s has no IN PARTITION for mutations", client.Server.Version)
	}
	if v, err := rules.ParseVersion(client.Server.Version); err == nil && st.Kind == parser.Delete && cmp.Or(v.Major-24, v.Minor-9) < 0 {
		return fmt.Errorf("ClickHouse %s has no IN PARTITION for DELETE FROM; use ALTER TABLE ... DELETE", client.Server.Version)
	}
	if step.Indirect() && st.Kind != parser.Optimize {
		return fmt.Errorf("%s; aim it at %s", classify.IndirectText, step.Holder())
	}
	if secret.Of(step.File).Hide(st.SQL) != secret.Hide(st.SQL) {
		return errSecret
	}
	ttl := step.MaterializesNewTTL()
	if slices.ContainsFunc(st.Commands, func(c *parser.Command) bool { return ttl && !classify.SetsTTL(c) || !ttl && !classify.TableWide(c) }) ||
		ttl && slices.ContainsFunc(step.Effect.Changes, func(c estimator.Change) bool { return c.Work == estimator.ConvertColumn }) {
		return errors.New("it also has a command that cannot go by partition; give that an ALTER of its own")
	}
	if _, err := builtIn(ctx, client, functionsOf(classify.Operands(st, step.Table))); err != nil {
		return err
	}
	switch node := classify.Obstacle(st, step.Table); {
	case node == nil:
		return nil
	case classify.ReadsTable(node):
		return errors.New("it reads a table, which may change between the steps; write the values into it")
	case node.Kind == parser.Call:
		return fmt.Errorf("%s() may differ from one step to the next; write its value instead", node.Name)
	default:
		return fmt.Errorf("%s may differ from one step to the next; write its value instead", node.Name)
	}
}

var errSecret = errors.New("it holds a secret, which its steps would show")

// builtIn returns what the server lists of the functions, and refuses one that is user-defined.
func builtIn(ctx context.Context, client *cluster.Client, functions []string) ([]cluster.Function, error) {
	listed, err := client.Functions(ctx, functions)
	if i := slices.IndexFunc(listed, func(f cluster.Function) bool { return f.ByUser && slices.Contains(functions, f.Name) }); i >= 0 {
		return nil, fmt.Errorf("%s() is user-defined, and may differ from one step to the next; write out what it does", listed[i].Name)
	}
	return listed, err
}
