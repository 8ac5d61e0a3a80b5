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

// Block is the last insert of which a partition has rows.
type Block struct {
	Partition string
	Number    uint64
}

// LastBlocks returns those of one table, for each host.
func LastBlocks(ctx context.Context, each Route, hosts []Host, table parser.Name) []Answer[Block] {
	read := Read{
		Columns: "partition_id AS id, max(max_block_number) AS last", From: "system.parts",
		Where: "active AND rows > 0 AND " + tableFilter([]parser.Name{table}), Rest: "GROUP BY id",
	}
	return readEach(ctx, each, hosts, read, func(row Row) Block { return Block{row.String("id"), row.Uint("last")} })
}
