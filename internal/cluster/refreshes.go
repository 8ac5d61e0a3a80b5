package cluster

import (
	"context"

	"ddlgate/parser"
)

// Refresh is a run of a refreshable view that is under way.
type Refresh struct {
	Host Host
	// Began tells it from the next one.
	Began string
}

// Refreshes reads system.view_refreshes on each host.
func Refreshes(ctx context.Context, each Route, hosts []Host, view parser.Name) (running []Refresh, _ error) {
	for _, result := range each(ctx, hosts, Read{
		Columns: "ifNull(toString(last_refresh_time), '') AS began", From: "system.view_refreshes",
		Where: "database = " + parser.QuoteString(view.Database) + " AND view = " + parser.QuoteString(view.Table) + " AND startsWith(toString(status), 'Running')",
	}) {
		if result.Err != nil {
			return nil, result.Err
		}
		for _, row := range result.Rows {
			running = append(running, Refresh{result.Host, row.String("began")})
		}
	}
	return running, nil
}
