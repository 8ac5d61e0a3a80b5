package cluster

import (
	"context"

	"ddlgate/parser"
)

// Unsent is the inserts that a Distributed table has accepted, and still holds on one host.
type Unsent struct {
	Table parser.Name
	Files int64
}

// StuckInserts lists those that are not simply on their way: their sends are stopped, fail, or have piled up.
func (c *Client) StuckInserts(ctx context.Context, hosts []Host) []Answer[Unsent] {
	if !c.Server.hasUUID() {
		return nil // an old release does not list them
	}
	read := Read{
		Columns: "database, table, sum(data_files) AS files", From: "system.distribution_queue",
		Where: "data_files > 0 AND (is_blocked OR error_count > 0 OR data_files > 100)", Rest: "GROUP BY database, table",
	}
	return readEach(ctx, c.Each, hosts, read, func(row Row) Unsent { return Unsent{row.Table(), row.Int("files")} })
}
