package cluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	"ddlgate/parser"
)

// LoggedQuery is one record of system.query_log.
type LoggedQuery struct {
	ID string
	// Ended is false in the record of a query's start. BeforeStart says that it failed before it began to work.
	Ended, BeforeStart bool
	Code               int
	Message            string
	// Uptime is that of the server when the log was read.
	Uptime time.Duration
}

// FlushLogs has the session's server write its query log out now, and on older releases all its logs. It reports false where the user may not.
func (s *Session) FlushLogs(ctx context.Context) bool {
	return s.Do(ctx, Call{SQL: "SYSTEM FLUSH LOGS query_log"}) == nil || s.Do(ctx, Call{SQL: "SYSTEM FLUSH LOGS"}) == nil
}

// LoggedQueries reads one host's records of queries that were sent at about a time.
func LoggedQueries(ctx context.Context, each Route, host Host, sent time.Time, ids ...string) Answer[LoggedQuery] {
	const started, failedBeforeStart = 1, 3
	return readEach(ctx, each, []Host{host}, Read{
		Columns: "query_id, toInt8(type) AS phase, exception_code, exception, uptime() AS uptime", From: "system.query_log",
		Where: fmt.Sprintf("event_date >= toDate(%d) - 1 AND query_id IN %s", sent.Unix(), quoteList(ids)),
	}, func(row Row) LoggedQuery {
		return LoggedQuery{
			ID: row.String("query_id"), Ended: row.Int("phase") != started, BeforeStart: row.Int("phase") == failedBeforeStart,
			Code: int(row.Int("exception_code")), Message: ServerMessage(row.String("exception")), Uptime: time.Duration(row.Int("uptime")) * time.Second,
		}
	})[0]
}

// Failure is a server's error. Its message is not masked.
type Failure struct {
	Code    int
	Message string
}

// EntryFailures reads how each host's last try of an entry failed, if it did. Keeper has no record of a try that
// the worker will repeat. database names the Replicated database whose entry it is, if any. The query log, which
// is the source, is some seconds behind.
func (c *Client) EntryFailures(ctx context.Context, hosts []Host, database, entry string, created time.Time) []Answer[Failure] {
	inDatabase := "current_database NOT IN (SELECT name FROM system.databases WHERE engine = 'Replicated')"
	if database != "" {
		inDatabase = "current_database = " + parser.QuoteString(database)
	}
	answers := readEach(ctx, c.Each, hosts, Read{
		Columns: "exception_code, exception", From: "system.query_log", Rest: "ORDER BY event_time_microseconds DESC LIMIT 1",
		Where: fmt.Sprintf("event_date >= yesterday() AND event_time >= greatest(toDateTime(%d), now() - 3600) AND type != 'QueryStart' AND %s AND %s",
			created.Unix()-1, RunsEntry(entry), inDatabase),
	}, func(row Row) Failure {
		return Failure{int(row.Int("exception_code")), ServerMessage(row.String("exception"))}
	})
	for i := range answers {
		answers[i].Items = slices.DeleteFunc(answers[i].Items, func(f Failure) bool { return f.Code == 0 })
	}
	return answers
}
