package cluster

import (
	"context"
	"strings"
	"time"

	"ddlgate/parser"
)

// A DDL worker puts a comment with its entry's name before the statement.
const workerMark, workerMarkEnd = "/* ddl_entry=", " */"

// RunsEntry is the condition that finds a worker's query for an entry, in system.processes or system.query_log.
func RunsEntry(entry string) string {
	return "query LIKE " + parser.QuoteString(workerMark+entry+workerMarkEnd+"%")
}

// Process is a running query. Its text is not masked.
type Process struct {
	QueryID string
	// Entry names the queue entry, where a DDL worker runs the query. The worker of a Replicated database has that as Database.
	Entry, Database, Query string
}

// Processes reads the running queries on each host that have this id or, with none, that DDL workers run.
func (c *Client) Processes(ctx context.Context, each Route, hosts []Host, queryID string) []Answer[Process] {
	read := Read{Columns: c.columns("processes", "query_id, query", "current_database"), From: "system.processes"}
	if read.Where = "query_id = " + parser.QuoteString(queryID); queryID == "" {
		read.Where = "query LIKE " + parser.QuoteString(workerMark+"%")
	}
	return readEach(ctx, each, hosts, read, func(row Row) Process {
		p := Process{QueryID: row.String("query_id"), Database: row.String("current_database"), Query: row.String("query")}
		if marked, ok := strings.CutPrefix(p.Query, workerMark); ok {
			p.Entry, p.Query, _ = strings.Cut(marked, workerMarkEnd)
			p.Query = strings.TrimSpace(p.Query)
		}
		return p
	})
}

// LastEntry reads the number of the newest entry that each host's ON CLUSTER worker has run or skipped. Old releases give none.
func (c *Client) LastEntry(ctx context.Context, hosts []Host) []Answer[int64] {
	read := Read{Columns: "value", From: "system.metrics", Where: "metric = 'MaxDDLEntryID'"}
	return readEach(ctx, c.Each, hosts, read, func(row Row) int64 { return row.Int("value") })
}

// QueueTable is the table that QueueEntries reads.
const QueueTable = "system.distributed_ddl_queue"

// QueueEntry is an entry as QueueTable shows it.
type QueueEntry struct {
	Name, Query, Initiator string
	Version                int
	Created                time.Time
	Settings               map[string]string
	Hosts                  []QueueReport
}

// QueueReport is one host's row for an entry. Failure and Ended come with Finished.
type QueueReport struct {
	Host             string
	Active, Finished bool
	Failure
	Ended time.Time
}

// QueueEntries reads the entry of that name or, with none, all, oldest first. It leaves out those that are being
// removed. The server reads its whole queue either way.
func (c *Client) QueueEntries(ctx context.Context, name string) ([]QueueEntry, error) {
	where := "1"
	if name != "" {
		where = "entry = " + parser.QuoteString(name)
	}
	// One row for each entry, so that its text travels once.
	rows, err := c.Query(ctx, `SELECT entry, any(entry_version) AS version, any(query) AS text, any(settings) AS changed,
		any(initiator_host) AS from_host, any(initiator_port) AS from_port, toUnixTimestamp(any(query_create_time)) AS created,
		groupArray(ifNull(host, '')) AS hosts, groupArray(ifNull(port, 0)) AS ports, groupArray(ifNull(toString(status), '')) AS states,
		groupArray(ifNull(exception_code, 0)) AS codes, groupArray(ifNull(exception_text, '')) AS messages,
		groupArray(ifNull(toUnixTimestamp(query_finish_time), 0)) AS times
		FROM (SELECT * FROM `+QueueTable+` WHERE `+where+` ORDER BY entry, host, port)
		GROUP BY entry HAVING NOT has(states, 'Removing') ORDER BY entry`)
	entries := make([]QueueEntry, len(rows))
	for i, row := range rows {
		entries[i] = queueEntryOf(row)
	}
	return entries, err
}

func queueEntryOf(row Row) QueueEntry {
	entry := QueueEntry{
		Name: row.String("entry"), Created: row.Time("created"), Version: int(row.Int("version")), Query: row.String("text"), Settings: row.Map("changed"),
	}
	if from := row.String("from_host"); from != "" {
		entry.Initiator = JoinAddress(from, int(row.Int("from_port")))
	}
	ports, codes, times := row.Ints("ports"), row.Ints("codes"), row.Ints("times")
	states, messages := row.Strings("states"), row.Strings("messages")
	for i, name := range row.Strings("hosts") {
		if name != "" {
			entry.Hosts = append(entry.Hosts, QueueReport{
				Host: JoinAddress(name, int(ports[i])), Active: states[i] == "Active", Finished: states[i] == "Finished",
				Failure: Failure{int(codes[i]), messages[i]}, Ended: time.Unix(times[i], 0).UTC(),
			})
		}
	}
	return entry
}
