package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"ddlgate/parser"
)

// Table returns the columns database and table, which most system tables have.
func (r Row) Table() parser.Name {
	return parser.Name{Database: r.String("database"), Table: r.String("table")}
}

// Mutation is one host's record of a mutation.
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
	// Postponed is why a part has to wait, where the release tells.
	Postponed string
	// Blocks has, for each partition that it works on, the block number below which it changes parts.
	Blocks map[string]int64
	// Done says that it has finished. Killed is set only where a killed mutation stays listed, as in ClickHouse Cloud.
	Done, Killed bool
}

// FailingFor is how long a mutation must fail without progress. Many a failure passes by itself.
const FailingFor = 3 * time.Second

// Fails reports whether its last attempt failed, and not just for want of a connection, after which it goes on by itself.
func (m Mutation) Fails() bool { return m.FailReason != "" && !Interrupted(CodeIn(m.FailReason)) }

// MutationNumber reads the ids 0000000007 and mutation_7.txt. A table's later mutations have higher numbers.
func MutationNumber(id string) int64 {
	n, _ := strconv.ParseInt(strings.TrimSuffix(strings.TrimPrefix(id, "mutation_"), ".txt"), 10, 64)
	return n
}

// HostMutations is one host's mutations, oldest first.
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
	unfinished := "NOT is_done"
	if c.Server.Has("mutations", "is_killed") {
		unfinished += " AND NOT is_killed"
	}
	return c.readMutations(ctx, each, hosts, tables, unfinished, "command")
}

// AllMutations reads each host's mutations of a table, the finished and the killed ones too.
// Finished ones up to a number come without their commands, which may be long.
func (c *Client) AllMutations(ctx context.Context, each Route, hosts []Host, table parser.Name, brief int64) []HostMutations {
	command := fmt.Sprintf("if(NOT is_done OR toInt64OrZero(extract(mutation_id, '[0-9]+')) > %d, command, '')", brief)
	return c.readMutations(ctx, each, hosts, []parser.Name{table}, "1", command)
}

func (c *Client) readMutations(ctx context.Context, each Route, hosts []Host, tables []parser.Name, where, command string) []HostMutations {
	columns := append([]string{
		"database, table, mutation_id, " + command + " AS text, toUnixTimestamp(create_time) AS created, parts_to_do, is_done",
		"`block_numbers.partition_id` AS partitions, `block_numbers.number` AS blocks",
	}, c.Server.Present("mutations", "latest_fail_reason", "is_killed")...)
	if c.Server.Has("mutations", "parts_postpone_reasons") {
		columns = append(columns, "mapValues(parts_postpone_reasons)[1] AS postponed")
	}
	all := make([]HostMutations, len(hosts))
	var unexplained []*HostMutations
	for i, result := range each.ofTables(tables)(ctx, hosts, Read{Columns: strings.Join(columns, ", "), From: "system.mutations", Where: where}) {
		all[i] = HostMutations{Host: result.Host, Mutations: mutationsOf(result.Rows), Err: result.Err}
		if !c.Server.Has("mutations", "latest_fail_reason") && slices.ContainsFunc(all[i].Mutations, func(m Mutation) bool { return !m.Done }) {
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
			mutations[i].Command += ", " + row.String("text")
			continue
		}
		index[k] = len(mutations)
		blocks, partitions := map[string]int64{}, row.Strings("partitions")
		for i, number := range row.Ints("blocks") {
			blocks[partitions[i]] = number
		}
		mutations = append(mutations, Mutation{
			Table: k.table, ID: k.id, Command: row.String("text"), Created: row.Time("created"),
			PartsToDo: row.Int("parts_to_do"), FailReason: ServerMessage(row.String("latest_fail_reason")),
			Blocks: blocks, Postponed: row.String("postponed"), Done: row.Bool("is_done"), Killed: row.Bool("is_killed"),
		})
	}
	slices.SortStableFunc(mutations, func(a, b Mutation) int {
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(MutationNumber(a.ID), MutationNumber(b.ID)))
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
	for i, answer := range ReplicationQueue(ctx, each, hosts, tables...) {
		all[i].Err = answer.Err
		for _, task := range answer.Items {
			mutations := all[i].Mutations
			oldest := slices.IndexFunc(mutations, func(m Mutation) bool { return m.Table == task.Table && m.PartsToDo > 0 })
			if oldest >= 0 && task.Type == TaskMutate && task.Failure != "" {
				mutations[oldest].FailReason = task.Failure
			}
		}
	}
}
