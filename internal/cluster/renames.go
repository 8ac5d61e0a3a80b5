package cluster

import (
	"cmp"
	"context"
	"fmt"

	"ddlgate/internal/cure"
	"ddlgate/parser"
)

// RenamesVia reads how far the hosts of one shard are with each rename among the commands. The defaults are the first host's.
func (c *Client) RenamesVia(ctx context.Context, each Route, hosts []Host, table parser.Name, commands []*parser.Command) (map[string]cure.Rename, error) {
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
