package cluster

import (
	"context"
	"fmt"
	"time"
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

// FlushLogs has the session's server write its logs out now. It reports false where the user may not.
func (s *Session) FlushLogs(ctx context.Context) bool {
	return s.Do(ctx, Call{SQL: "SYSTEM FLUSH LOGS"}) == nil
}

// LoggedQueries reads the session's server's records of queries that were sent at about a time.
func (s *Session) LoggedQueries(ctx context.Context, sent time.Time, ids ...string) ([]LoggedQuery, error) {
	const started, failedBeforeStart = 1, 3
	rows, err := s.Read(ctx, Read{
		Columns: "query_id, toInt8(type) AS phase, exception_code, exception, uptime() AS uptime", From: "system.query_log",
		Where: fmt.Sprintf("event_date >= toDate(%d) - 1 AND query_id IN %s", sent.Unix(), quoteList(ids)),
	})
	logged := make([]LoggedQuery, len(rows))
	for i, row := range rows {
		logged[i] = LoggedQuery{
			ID: row.String("query_id"), Ended: row.Int("phase") != started, BeforeStart: row.Int("phase") == failedBeforeStart,
			Code: int(row.Int("exception_code")), Message: ServerMessage(row.String("exception")), Uptime: time.Duration(row.Int("uptime")) * time.Second,
		}
	}
	return logged, err
}
