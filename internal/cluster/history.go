package cluster

import (
	"context"
	"slices"

	"ddlgate/parser"
)

// HistoryCopy is one host's copy of a migration tool's history table.
type HistoryCopy struct {
	Host Host
	// Table has no name where the host has no copy.
	Table parser.Name
	Rows  []Row
	Err   error
}

// HistoryTable says how to know and read a tool's table.
type HistoryTable struct {
	Name string
	// Databases are where it may be, the likeliest first.
	Databases []string
	// Needs are the columns that tell it from another tool's table of the same name.
	Needs []string
	// Columns is the select list, and Where an optional condition.
	Columns, Where string
}

// History reads the table on each host that has it. Such a table is often local to one host.
func (c *Client) History(ctx context.Context, hosts []Host, table HistoryTable) []HistoryCopy {
	names := make([]parser.Name, len(table.Databases))
	for i, database := range table.Databases {
		names[i] = parser.Name{Database: database, Table: table.Name}
	}
	found := c.readColumns(ctx, hosts, names, table.Needs)
	has := func(answer Answer[column], name parser.Name) bool {
		return len(slices.DeleteFunc(slices.Clone(answer.Items), func(c column) bool { return c.table != name })) == len(table.Needs)
	}
	first := slices.IndexFunc(names, func(name parser.Name) bool {
		return slices.ContainsFunc(found, func(answer Answer[column]) bool { return has(answer, name) })
	})
	copies := make([]HistoryCopy, len(hosts))
	var holders []Host
	for i, result := range found {
		if copies[i] = (HistoryCopy{Host: result.Host, Err: result.Err}); first >= 0 && has(result, names[first]) {
			copies[i].Table, holders = names[first], append(holders, result.Host)
		}
	}
	if holders == nil {
		return copies
	}
	read := Read{Columns: table.Columns, From: names[first].SQL(), Where: table.Where}
	var results []Result
	if len(holders) == len(hosts) {
		results = c.Each(ctx, holders, read)
	} else {
		results = c.eachAlone(ctx, holders, read)
	}
	for _, result := range results {
		at := slices.Index(hosts, result.Host)
		copies[at].Rows, copies[at].Err = result.Rows, result.Err
	}
	return copies
}

// eachAlone is Each for a table that some hosts of the cluster lack, which fails a query that is sent to all.
func (c *Client) eachAlone(ctx context.Context, hosts []Host, read Read) []Result {
	results := make([]Result, len(hosts))
	pending := make([]*Result, len(hosts))
	for i, host := range hosts {
		results[i].Host, pending[i] = host, &results[i]
	}
	inParallel(pending, func(r *Result) {
		if r.Rows, r.Err = c.On(ctx, r.Host, read); r.Err == nil || !c.Server.allReplicas || r.Host.Cluster == "" {
			return
		}
		// The host is out of the client's reach. The server can still ask it alone, if it takes the default user.
		if rows, err := c.readRemote(ctx, r.Host, read); err == nil {
			r.Rows, r.Err = rows, nil
		}
	})
	return results
}

// Migrate is what a DSN says about golang-migrate's table: x-migrations-table, x-migrations-table-engine and x-cluster-name.
type Migrate struct{ Table, Engine, Cluster string }
