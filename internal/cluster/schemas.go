package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"ddlgate/parser"
	"ddlgate/schema"
)

// Schema is all that one host has outside the system databases.
type Schema struct {
	Catalogue
	Macros map[string]string
	// Unlisted are the databases whose tables were not read: their engines stand for other systems, or are not known.
	Unlisted []string
}

// usersOwn selects the rows of system.databases that are not the server's own.
var usersOwn = "name NOT IN " + quoteList([]string{"system", "information_schema", "INFORMATION_SCHEMA", schema.TemporaryDatabase})

// listedEngines are those of the databases whose tables can be listed without a call to another system.
var listedEngines = []string{"Atomic", "Ordinary", "Replicated", "Shared", "Memory", "Lazy", "Overlay"}

// Schemas reads each host in three queries.
func (c *Client) Schemas(ctx context.Context, hosts []Host) []Schema {
	all := make([]Schema, len(hosts))
	var databases []string
	for i, found := range c.databasesWhere(ctx, c.Each, hosts, usersOwn) {
		all[i] = Schema{Catalogue: found}
		for name, engine := range found.Engines {
			if slices.Contains(listedEngines, engine) {
				databases = append(databases, name)
			} else {
				all[i].Unlisted = append(all[i].Unlisted, name)
			}
		}
	}
	if databases != nil {
		for i, found := range c.tablesWhere(ctx, c.Each, hosts, "database IN "+quoteList(databases)) {
			all[i].Tables, all[i].Err = found.Tables, cmp.Or(all[i].Err, found.Err)
		}
	}
	for i, result := range c.Each(ctx, hosts, macrosRead) {
		all[i].Macros = pairsOf(result.Rows) // without them, paths are compared as they are written
	}
	return all
}

// Detached lists each host's detached tables in the databases. A list is nil where the host cannot tell, as before 24.8.
func (c *Client) Detached(ctx context.Context, hosts []Host, databases []string) [][]parser.Name {
	all := make([][]parser.Name, len(hosts))
	for i, result := range c.Each(ctx, hosts, Read{Columns: "database, table", From: "system.detached_tables", Where: "database IN " + quoteList(databases)}) {
		if result.Err == nil {
			all[i] = []parser.Name{}
		}
		for _, row := range result.Rows {
			all[i] = append(all[i], parser.Name{Database: row.String("database"), Table: row.String("table")})
		}
	}
	return all
}

// Formatted returns each query as the server prints it. It leaves out those that the server cannot read, and all on a release that cannot do this.
func (c *Client) Formatted(ctx context.Context, queries []string) (map[string]string, error) {
	const batchBytes = 200_000 // below the default max_query_size
	formatted := make(map[string]string, len(queries))
	for len(queries) > 0 {
		var batch []string
		for size := 0; len(queries) > 0 && (size == 0 || size+len(queries[0]) < batchBytes); queries = queries[1:] {
			if quoted := parser.QuoteString(queries[0]); len(quoted) < batchBytes {
				batch, size = append(batch, quoted), size+len(quoted)
			}
		}
		rows, err := c.Query(ctx, "SELECT arrayJoin(["+strings.Join(append(batch, "''"), ", ")+"]) AS sql, ifNull(formatQuerySingleLineOrNull(sql), '') AS formatted")
		if Code(err) == CodeUnknownFunction {
			break
		}
		if err != nil {
			return nil, fmt.Errorf("cannot format the files' queries on %w", err)
		}
		for _, row := range rows {
			formatted[row.String("sql")] = row.String("formatted")
		}
	}
	return formatted, nil
}
