package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/internal/cure"
	"ddlgate/parser"
)

// LeftoversVia reads what the parts on the hosts of one shard still hold of the columns that the commands convert, rename or drop.
func (c *Client) LeftoversVia(ctx context.Context, each Route, hosts []Host, table parser.Name, commands []*parser.Command) (cure.Leftovers, error) {
	converted, gone := cure.Altered(commands)
	old, unread := oldTypes(ctx, each, hosts, table, converted, gone)
	for _, cmd := range commands {
		// The parts keep a type that is changed in the definition alone.
		if was := old[cmd.Name]; classify.SetsType(cmd) && was != "" && !estimator.Convert(parser.ParseType(was), cmd.Column.Type).Rewrites {
			delete(old, cmd.Name)
		}
	}
	renames, err := readRenames(ctx, each, hosts, table, commands)
	left := cure.Leftovers{OldTypes: old, Renames: renames}
	if slices.ContainsFunc(commands, left.GoesOnward) {
		computed := each(ctx, hosts[:1], Read{Columns: "name", From: "system.columns", Where: tableFilter([]parser.Name{table}) + " AND default_kind = 'MATERIALIZED'"})[0]
		for _, row := range computed.Rows {
			left.Materialized = append(left.Materialized, row.String("name"))
		}
		err = cmp.Or(err, computed.Err)
	}
	return left, cmp.Or(unread, err)
}

// oldTypes returns the columns that parts on any of the hosts hold otherwise than the table defines them: those of converted
// that have another type, and those of gone that the table lacks. It gives the parts' type for each, or "" where there are several.
func oldTypes(ctx context.Context, each Route, hosts []Host, table parser.Name, converted, gone []string) (types map[string]string, err error) {
	if types = map[string]string{}; len(converted)+len(gone) == 0 {
		return types, nil
	}
	filter := tableFilter([]parser.Name{table})
	var old []string
	if len(converted) > 0 {
		old = append(old, "column IN "+quoteList(converted)+" AND (column, type) NOT IN (SELECT name, type FROM system.columns WHERE "+filter+")")
	}
	if names := quoteList(gone); len(gone) > 0 {
		// A Nested column stands as its arrays.
		old = append(old, "(column IN "+names+" OR splitByChar('.', column)[1] IN "+names+") AND column NOT IN (SELECT name FROM system.columns WHERE "+filter+")")
	}
	for _, result := range each(ctx, hosts, Read{
		Columns: "column, type", From: "system.parts_columns", Rest: "GROUP BY column, type",
		Where: "active AND " + filter + " AND (" + strings.Join(old, " OR ") + ")",
	}) {
		for _, row := range result.Rows {
			column, old := row.String("column"), row.String("type")
			if other, seen := types[column]; seen && other != old {
				old = ""
			}
			types[column] = old
		}
		err = cmp.Or(err, result.Err)
	}
	return types, err
}

// readRenames reads how far the hosts of one shard are with each rename among the commands. The defaults are the first host's.
func readRenames(ctx context.Context, each Route, hosts []Host, table parser.Name, commands []*parser.Command) (map[string]cure.Rename, error) {
	filter, renames := tableFilter([]parser.Name{table}), map[string]cure.Rename{}
	for _, cmd := range commands {
		if cmd.Op != parser.OpRenameColumn {
			continue
		}
		old, next := parser.QuoteString(cmd.Name), parser.QuoteString(cmd.NewName)
		columns := each(ctx, hosts[:1], Read{
			Columns: "name, default_kind, default_expression", From: "system.columns", Where: fmt.Sprintf("%s AND name IN (%s, %s)", filter, old, next),
		})[0]
		state, renamed, err := cure.Rename{Stored: true}, false, columns.Err
		for _, row := range columns.Rows {
			if row.String("name") == cmd.Name {
				state.OldDefault, state.Back = row.String("default_expression"), true
			} else {
				state.Kind, state.Default, renamed = row.String("default_kind"), row.String("default_expression"), true
			}
		}
		for _, parts := range each(ctx, hosts, Read{
			Columns: "name", From: "system.parts_columns", Where: "active AND " + filter,
			Rest: fmt.Sprintf("GROUP BY name HAVING countIf(column = %s) > countIf(column = %s) LIMIT 1", old, next),
		}) {
			state.Stored, err = state.Stored && len(parts.Rows) == 0, cmp.Or(err, parts.Err)
		}
		if err != nil {
			return nil, err
		}
		if renamed {
			state.Spare = state.Stored && state.Back && noRow(ctx, each, hosts, table, cure.OnlyInOld(cmd, state))
			renames[cmd.Name] = state
		}
	}
	return renames, nil
}

// noRow is false too where a host cannot tell.
func noRow(ctx context.Context, each Route, hosts []Host, table parser.Name, where string) bool {
	for _, found := range each(ctx, hosts, Read{Columns: "1 AS one", From: table.SQL(), Where: where, Rest: "LIMIT 1"}) {
		if found.Err != nil || len(found.Rows) > 0 {
			return false
		}
	}
	return true
}
