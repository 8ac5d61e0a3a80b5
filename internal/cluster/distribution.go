package cluster

import (
	"context"
	"slices"
	"strings"

	"ddlgate/parser"
)

// Unsent is the inserts that a Distributed table has accepted, and still holds on one host for one shard.
// A table has none of these until it has taken an insert to send in the background.
type Unsent struct {
	Table parser.Name
	// Path tells the shards apart.
	Path  string
	Files int64
	// Stuck says that they are not simply on their way: the sends are stopped, fail, or have piled up.
	Stuck bool
	// Failure is that of the last send which failed, however long ago.
	Failure string
}

// Stranded reports whether there are files, and a send has failed for want of a column or a table.
func (u Unsent) Stranded() bool {
	// A sender passes over a replica that lacks the table, so that shows only in the text of its failure to connect.
	return u.Files > 0 && (slices.Contains([]int{codeNoColumn, CodeUnknownTable, codeUnknownDatabase}, CodeIn(u.Failure)) || strings.Contains(u.Failure, "There is no table"))
}

// UnsentInserts reads system.distribution_queue on each host.
func (c *Client) UnsentInserts(ctx context.Context, hosts []Host) []Answer[Unsent] {
	if !c.Server.hasUUID() {
		return nil // an old release does not list them
	}
	read := Read{
		Columns: "database, table, data_path, data_files, last_exception, data_files > 0 AND (is_blocked OR error_count > 0 OR data_files > 100) AS stuck",
		From:    "system.distribution_queue",
	}
	return readEach(ctx, c.Each, hosts, read, func(row Row) Unsent {
		return Unsent{row.Table(), row.String("data_path"), row.Int("data_files"), row.Bool("stuck"), ServerMessage(row.String("last_exception"))}
	})
}
