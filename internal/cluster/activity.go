package cluster

import (
	"context"
	"strconv"
	"strings"
	"time"

	"ddlgate/parser"
)

// Answer is what one host has in a system table.
type Answer[T any] struct {
	Host  Host
	Items []T
	Err   error
}

func readEach[T any](ctx context.Context, each Route, hosts []Host, read Read, item func(Row) T) []Answer[T] {
	answers := make([]Answer[T], len(hosts))
	for i, result := range each(ctx, hosts, read) {
		answers[i] = Answer[T]{Host: result.Host, Err: result.Err}
		for _, row := range result.Rows {
			answers[i].Items = append(answers[i].Items, item(row))
		}
	}
	return answers
}

// columns is a select list: those that every release has, and those of the optional ones that system.<table> has.
func (c *Client) columns(table, always string, optional ...string) string {
	return strings.Join(append([]string{always}, c.Server.Present(table, optional...)...), ", ")
}

// Merge is a running merge, or the work of a mutation on one part.
type Merge struct {
	Table parser.Name
	// Part is the name of the part that it writes.
	Part    string
	Elapsed time.Duration
	// Progress runs from 0 to 1.
	Progress float64
	Bytes    uint64
	Mutation bool
}

// Merges reads system.merges on each host, for the tables outside the system databases.
func (c *Client) Merges(ctx context.Context, hosts []Host) []Answer[Merge] {
	const always = "database, table, result_part_name, elapsed, progress, total_size_bytes_compressed, num_parts"
	read := Read{Columns: c.columns("merges", always, "is_mutation"), From: "system.merges", Where: tableFilter(nil)}
	return readEach(ctx, c.Each, hosts, read, func(row Row) Merge {
		return Merge{
			Table: row.Table(), Part: row.String("result_part_name"), Elapsed: time.Duration(row.Float("elapsed") * float64(time.Second)),
			Progress: min(row.Float("progress"), 1), Bytes: row.Uint("total_size_bytes_compressed"),
			Mutation: row.Bool("is_mutation") || !row.Has("is_mutation") && row.Int("num_parts") == 1,
		}
	})
}

// Follows reports whether a part, named partition_min_max_level_version, has yet to get m. A part that no mutation has made has no version.
func (m Mutation) Follows(part string) bool {
	fields := strings.Split(part, "_")
	if len(fields) < 4 {
		return false
	}
	version, err := strconv.ParseInt(fields[map[bool]int{false: 1, true: 4}[len(fields) > 4]], 10, 64)
	block, ok := m.Blocks[fields[0]]
	if !ok {
		block = m.Blocks[""] // a plain table numbers all partitions as one
	}
	return err == nil && version < block
}

// Task is an entry of a replica's own queue.
type Task struct {
	Table parser.Name
	// Node names the entry in the replica's queue. Type is such as MUTATE_PART, and Part the part that it makes.
	Node, Type, Part string
	Created          time.Time
	// Considered is when the replica last tried or postponed it, or zero if it never has.
	Considered time.Time
	Executing  bool
	// Postponed is why it was last put off, and Failure why it last failed.
	Postponed, Failure string
}

// The types of a Task that a statement may be waiting for.
const (
	TaskMutate        = "MUTATE_PART"
	TaskAlterMetadata = "ALTER_METADATA"
)

// MergesStopped reports whether SYSTEM STOP MERGES is what last put the task off.
func (t Task) MergesStopped() bool {
	return !t.Executing && strings.Contains(t.Postponed, "merges and mutations are cancelled now")
}

// ReplicationQueue reads system.replication_queue on each host, for these tables.
func ReplicationQueue(ctx context.Context, each Route, hosts []Host, tables ...parser.Name) []Answer[Task] {
	read := Read{
		Columns: "database, table, node_name, type, new_part_name, is_currently_executing, postpone_reason, last_exception, " +
			"toUnixTimestamp(create_time) AS created, toUnixTimestamp(greatest(last_attempt_time, last_postpone_time)) AS considered",
		From: "system.replication_queue",
	}
	return readEach(ctx, each.ofTables(tables), hosts, read, func(row Row) Task {
		return Task{
			Table: row.Table(), Node: row.String("node_name"), Type: row.String("type"), Part: row.String("new_part_name"),
			Created: row.Time("created"), Considered: row.Time("considered"), Executing: row.Bool("is_currently_executing"),
			Postponed: row.String("postpone_reason"), Failure: ServerMessage(row.String("last_exception")),
		}
	})
}
