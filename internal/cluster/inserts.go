package cluster

import (
	"context"
	"strings"

	"ddlgate/parser"
)

// InsertsUnderWay returns, for each host, an id for each insert that is running or queued, and that may name one of the tables.
func (c *Client) InsertsUnderWay(ctx context.Context, each Route, hosts []Host, tables []parser.Name) []Answer[string] {
	var mentions []string
	for _, table := range tables {
		mentions = append(mentions, "position(query, "+parser.QuoteString(table.Table)+") > 0")
	}
	inserts := "match(query, '(?i)^\\\\s*INSERT')"
	if c.Server.Has("processes", "query_kind") {
		inserts = "query_kind IN ('Insert', 'AsyncInsertFlush')"
	}
	id := func(row Row) string { return row.String("id") }
	all := readEach(ctx, each, hosts, Read{Columns: "query_id AS id", From: "system.processes", Where: inserts + " AND " + unlessLong("("+strings.Join(mentions, " OR ")+")")}, id)
	if c.Server.Has("asynchronous_inserts", "first_update") {
		queued := Read{Columns: "concat('the asynchronous insert of ', toString(first_update)) AS id", From: "system.asynchronous_inserts", Where: nameFilter("table", tables)}
		for i, answer := range readEach(ctx, each, hosts, queued, id) {
			all[i].Items = append(all[i].Items, answer.Items...) // one that is missed shows in the count before a DROP
		}
	}
	return all
}
