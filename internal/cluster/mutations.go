package cluster

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"ddlgate/parser"
)

// tableFilter selects these tables, or with none every table outside the system databases.
func tableFilter(tables []parser.Name) string {
	if len(tables) == 0 {
		return "database NOT IN ('system', 'INFORMATION_SCHEMA', 'information_schema')"
	}
	// Plain conditions, which the server applies before it visits each table.
	terms := make([]string, len(tables))
	for i, t := range tables {
		terms[i] = "(database = " + parser.QuoteString(t.Database) + " AND table = " + parser.QuoteString(t.Table) + ")"
	}
	return "(" + strings.Join(terms, " OR ") + ")"
}

// Table returns the columns database and table, which most system tables have.
func (r Row) Table() parser.Name {
	return parser.Name{Database: r.String("database"), Table: r.String("table")}
}

// Mutation is an unfinished mutation on one host.
type Mutation struct {
	Table parser.Name
	// ID is unique within a table's shard.
	ID string
	// Command is the mutation's commands, joined by commas, and not masked.
	Command   string
	Created   time.Time
	PartsToDo int64
	// FailReason is empty unless the mutation's last attempt failed.
	FailReason string
}

// HostMutations is one host's unfinished mutations, oldest first.
type HostMutations struct {
	Host      Host
	Mutations []Mutation
	Err       error
}

// Mutations reads each host's unfinished mutations: of these tables, or with
// none of every table outside the system databases.
func (c *Client) Mutations(ctx context.Context, hosts []Host, tables ...parser.Name) []HostMutations {
	return c.MutationsVia(ctx, c.Each, hosts, tables...)
}

// Route reads on hosts as Client.Each does. A caller with a Session has one that no load balancer can turn aside.
type Route func(context.Context, []Host, Read) []Result

// MutationsVia is Mutations by the caller's own route.
func (c *Client) MutationsVia(ctx context.Context, each Route, hosts []Host, tables ...parser.Name) []HostMutations {
	read := Read{
		Columns: "database, table, mutation_id, command, toUnixTimestamp(create_time) AS created, parts_to_do",
		From:    "system.mutations",
		Where:   "NOT is_done AND " + tableFilter(tables),
	}
	hasReasons := c.Server.Has("mutations", "latest_fail_reason")
	if hasReasons {
		read.Columns += ", latest_fail_reason"
	}
	all := make([]HostMutations, len(hosts))
	var unexplained []*HostMutations
	for i, result := range each(ctx, hosts, read) {
		all[i] = HostMutations{Host: result.Host, Mutations: mutationsOf(result.Rows), Err: result.Err}
		if !hasReasons && len(result.Rows) > 0 {
			unexplained = append(unexplained, &all[i])
		}
	}
	addFailReasons(ctx, each, unexplained, tables)
	return all
}

// mutationsOf joins the rows of each mutation: there is one for each command.
func mutationsOf(rows []Row) []Mutation {
	type key struct {
		table parser.Name
		id    string
	}
	var mutations []Mutation
	index := make(map[key]int)
	for _, row := range rows {
		k := key{row.Table(), row.String("mutation_id")}
		if i, seen := index[k]; seen {
			mutations[i].Command += ", " + row.String("command")
			continue
		}
		index[k] = len(mutations)
		mutations = append(mutations, Mutation{
			Table: k.table, ID: k.id, Command: row.String("command"), Created: row.Time("created"),
			PartsToDo: row.Int("parts_to_do"), FailReason: ServerMessage(row.String("latest_fail_reason")),
		})
	}
	slices.SortStableFunc(mutations, func(a, b Mutation) int {
		// By length first, so that mutation_9.txt comes before mutation_10.txt.
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(len(a.ID), len(b.ID)), cmp.Compare(a.ID, b.ID))
	})
	return mutations
}

// addFailReasons serves releases whose system.mutations gives no reason. The
// replication queue has it by part, and it goes to the table's oldest mutation
// with parts left, which is the one that the others wait for.
func addFailReasons(ctx context.Context, each Route, all []*HostMutations, tables []parser.Name) {
	hosts := make([]Host, len(all))
	for i, h := range all {
		hosts[i] = h.Host
	}
	results := each(ctx, hosts, Read{
		Columns: "database, table, any(last_exception) AS reason",
		From:    "system.replication_queue",
		Where:   "type = 'MUTATE_PART' AND last_exception != '' AND " + tableFilter(tables),
		Rest:    "GROUP BY database, table",
	})
	for i, result := range results {
		all[i].Err = result.Err
		for _, row := range result.Rows {
			mutations := all[i].Mutations
			if oldest := slices.IndexFunc(mutations, func(m Mutation) bool { return m.Table == row.Table() && m.PartsToDo > 0 }); oldest >= 0 {
				mutations[oldest].FailReason = ServerMessage(row.String("reason"))
			}
		}
	}
}
