package runner

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"ddlgate/internal/cluster"
	"ddlgate/internal/journal"
	"ddlgate/internal/queue"
	"ddlgate/parser"
)

// inTransit is how long a statement may take from the client's socket to the server's list of queries.
const inTransit = 2 * time.Second

// establish finds out what became of a statement that was sent and not answered.
// It says that the statement never ran only where that can be shown, or where a second run does no harm.
func (f *flight) establish(ctx context.Context) error {
	if f.attempt.Position != nil && f.log == nil {
		return f.doubt("the server no longer has the queue that the statement was sent to")
	}
	if f.attempt.Position != nil && f.onClusterQueue() {
		// Mostly the entry is there, and then its server need not be.
		if found, sure, err := f.findEntries(ctx); err != nil {
			return err
		} else if sure && len(found) > len(f.st.Others) {
			return f.queued(found)
		}
	}
	if err := f.awaitQuery(ctx); errors.Is(err, cluster.ErrOtherServer) {
		return f.doubt("the statement was sent to %s, and %s no longer leads there", f.attempt.ServerName, f.client.Options().Address())
	} else if err != nil {
		return err
	}
	if f.attempt.Position != nil {
		if settled, err := f.establishByQueue(ctx); settled || err != nil {
			return err
		}
	} else if f.cluster != "" {
		return f.doubt("the statement was sent without a readable DDL queue, and its hosts did not all answer")
	}
	for _, evidence := range []func(context.Context) (bool, error){f.establishByMutation, f.establishByDefinition, f.establishByQueryLog} {
		if settled, err := evidence(ctx); settled || err != nil {
			return err
		}
	}
	if harmlessTwice(f.st) {
		return f.record(journal.NotRun)
	}
	why := "no answer came"
	if f.refused != nil {
		why = "the answer was " + f.refused.Error()
	}
	return f.doubt("the statement was sent to %s as the query %s, %s, and the server does not show whether it ran", f.attempt.ServerName, f.queryID(), why)
}

// awaitQuery returns when the statement neither runs on its server, nor can still arrive there.
func (f *flight) awaitQuery(ctx context.Context) error {
	transit := min(inTransit, inTransit-f.client.Server.Now().Sub(f.attempt.Sent))
	began := time.Now()
	return f.poll(ctx, func() (bool, error) {
		arrived := time.Since(began) >= transit
		rows, err := f.readOwn(ctx, cluster.Read{Columns: "query_id", From: "system.processes", Where: "query_id = " + parser.QuoteString(f.queryID())})
		if len(rows) > 0 {
			f.wait(0, 0, "still running on %s", f.attempt.ServerName)
		}
		return arrived && len(rows) == 0, err
	})
}

func (f *flight) findEntries(ctx context.Context) (found []queue.Entry, sure bool, err error) {
	err = f.poll(ctx, func() (bool, error) {
		entries, err := f.log.After(ctx, *f.attempt.Position)
		found, sure = f.pick(entries)
		return true, err
	})
	return found, sure, err
}

func (f *flight) establishByQueue(ctx context.Context) (settled bool, err error) {
	found, sure, err := f.findEntries(ctx)
	switch {
	case err != nil:
		return false, err
	case len(found) > 0 && !sure:
		return false, f.doubt("no answer came to the statement, and %s in the DDL queue is much like it, but not surely the same", found[0].Name)
	case len(found) > 0 && len(found) <= len(f.st.Others):
		return false, f.doubt("no answer came to the statement, and the DDL queue has entries for only some of its tables")
	case len(found) > 0 && f.onClusterQueue():
		return true, f.queued(found)
	case len(found) > 0:
		// The initiator of a Replicated database runs an entry first. If it has not, no replica will.
		status, err := f.log.Status(ctx, found[0])
		if err != nil || !slices.ContainsFunc(status.Hosts, func(h queue.HostStatus) bool { return h.State == queue.Finished }) {
			return false, err
		}
		return true, f.queued(found)
	}
	all, err := f.log.After(ctx, -1)
	if err != nil {
		return false, err
	}
	// Servers clean up the oldest entries first, and at most once a minute.
	whole := len(all) > 0 && all[0].Number <= *f.attempt.Position+1 || f.client.Server.Now().Sub(f.attempt.Sent) < time.Minute
	if !whole && (len(all) > 0 || *f.attempt.Position >= 0) {
		return false, f.doubt("no answer came to the statement, and the DDL queue has been cleaned up since")
	}
	if f.mayBypassLog() {
		return false, f.doubt("no answer came to the statement, which is not in its database's log, but may be in the DDL queue")
	}
	if f.mayMakeNoEntry() {
		f.attempt.Local = true
		return false, nil
	}
	return true, f.record(journal.NotRun)
}

func (f *flight) establishByMutation(ctx context.Context) (settled bool, err error) {
	if f.attempt.Marks == nil {
		return false, nil
	}
	sight, err := f.findMutations(ctx)
	switch {
	case err != nil:
		return false, err
	case sight.anywhere() && !sight.vague:
		return true, f.record(journal.Ran)
	case !sight.anywhere() && f.expectsMutation() && !sight.trimmed && cluster.Code(f.refused) != codeUnfinished:
		return true, f.record(journal.NotRun)
	}
	return false, nil
}

// definition returns a digest of how the server defines the statement's target. It is
// empty where that would not show whether the statement has run to its end.
func (f *flight) definition(ctx context.Context) (string, error) {
	read := cluster.Read{Columns: "name, engine AS text", From: "system.databases", Where: "name = " + parser.QuoteString(f.Step.Target.Database)}
	switch st := f.st; {
	case st.Temporary, len(st.Others) > 0, len(st.Renames) > 1:
		return "", nil
	case st.Kind == parser.CreateDatabase, st.Kind == parser.DropDatabase, st.Kind == parser.RenameDatabase:
	case definesTable(st):
		read = cluster.Read{
			Columns: strings.Join(append([]string{"name", "create_table_query AS text"}, f.client.Server.Present("tables", "uuid")...), ", "),
			From:    "system.tables", Where: nameIs(f.Step.Target, "name"),
		}
	default:
		return "", nil
	}
	rows, err := f.readOwn(ctx, read)
	digest := sha256.New()
	for _, row := range rows {
		fmt.Fprintln(digest, row.String("name"), row.String("uuid"), hidden(f.Step.File, row.String("text")))
	}
	if cluster.Code(err) != 0 {
		return "", nil // a user who may not see it can still run the statement
	}
	return fmt.Sprintf("%.16x", digest.Sum(nil)), err
}

func nameIs(name parser.Name, column string) string {
	return "database = " + parser.QuoteString(name.Database) + " AND " + column + " = " + parser.QuoteString(name.Table)
}

func definesTable(st *parser.Statement) bool {
	switch st.Kind {
	case parser.CreateTable, parser.CreateView, parser.CreateMaterializedView, parser.CreateDictionary, parser.CreateIndex,
		parser.DropTable, parser.DropView, parser.DropDictionary, parser.DropIndex,
		parser.RenameTable, parser.Exchange, parser.Attach, parser.Detach, parser.Undrop:
		return true
	}
	return st.Kind == parser.AlterTable && !slices.ContainsFunc(st.Commands, func(c *parser.Command) bool { return c.Partition != nil || isMutation(c) })
}

func (f *flight) establishByDefinition(ctx context.Context) (settled bool, err error) {
	if f.attempt.Definition == "" {
		return false, nil
	}
	if f.touchesTable() {
		// The change may be in Keeper, and not yet on this replica.
		if _, err := f.awaitReplicas(ctx); err != nil {
			return false, err
		}
	}
	var now string
	if err := f.poll(ctx, func() (_ bool, err error) { now, err = f.definition(ctx); return true, err }); err != nil {
		return false, err
	}
	switch {
	case now == f.attempt.Definition && (harmlessTwice(f.st) || f.client.Server.Has("tables", "uuid")):
		return true, f.record(journal.NotRun)
	case now != f.attempt.Definition && now != "" && !fills(f.st):
		return true, f.record(journal.Ran)
	}
	return false, nil
}

// fills reports whether a CREATE goes on to insert rows once its table exists.
func fills(st *parser.Statement) bool {
	d := st.Definition
	return d != nil && (d.Populate || d.Clone || st.Kind == parser.CreateTable && st.Query != nil && !d.Empty)
}

func (f *flight) establishByQueryLog(ctx context.Context) (settled bool, err error) {
	if f.Options.QueryID != "" || !f.client.Server.Has("query_log", "query_id", "exception_code") {
		return false, nil
	}
	// A user who may not flush the log waits for the server to do so.
	const flushInterval = 9 * time.Second
	flushed := f.watcher.Do(ctx, cluster.Call{SQL: "SYSTEM FLUSH LOGS"}) == nil
	witness := f.attempt.QueryID + witnessSuffix
	age := f.client.Server.Now().Sub(f.attempt.Sent)
	read := cluster.Read{
		Columns: "query_id, toInt8(type) AS phase, exception_code, exception, uptime() AS uptime", From: "system.query_log",
		Where: fmt.Sprintf("event_date >= toDate(%d) - 1 AND query_id IN (%s, %s)", f.attempt.Sent.Unix(), parser.QuoteString(f.attempt.QueryID), parser.QuoteString(witness)),
	}
	const started = 1
	var rows []cluster.Row
	ends := func(row cluster.Row) bool { return row.String("query_id") != witness && row.Int("phase") != started }
	began := time.Now()
	err = f.poll(ctx, func() (_ bool, err error) {
		if rows, err = f.readOwn(ctx, read); cluster.Code(err) != 0 {
			return true, nil
		}
		return flushed || slices.ContainsFunc(rows, ends) || time.Since(began) > flushInterval, err
	})
	if i := slices.IndexFunc(rows, ends); i >= 0 {
		return f.ended(int(rows[i].Int("exception_code")), rows[i].String("exception"))
	}
	// The log shows that the statement never came if it has the SET before it, and has lost nothing since.
	complete := flushed && len(rows) > 0 && time.Duration(rows[0].Int("uptime")+1)*time.Second > age && f.logsEverything() &&
		!slices.ContainsFunc(rows, func(row cluster.Row) bool { return row.String("query_id") != witness })
	if err != nil || !complete {
		return false, err
	}
	return true, f.record(journal.NotRun)
}

// ended takes the query log's word on how the statement ended.
func (f *flight) ended(code int, message string) (settled bool, err error) {
	switch {
	case code == 0:
		return true, f.record(journal.Ran)
	case harmlessTwice(f.st):
		return true, f.record(journal.NotRun)
	}
	// The error may well be the lost connection's, half way through.
	return false, f.doubt("the statement ended on %s with code %d, perhaps half done: %s", f.attempt.ServerName, code, cluster.ServerMessage(message))
}

func (f *flight) logsEverything() bool {
	session := f.Step.Session.With(f.st.Settings).Settings()
	chance, _ := f.client.Server.Setting("log_queries_probability")
	shortest, _ := f.client.Server.Setting("log_queries_min_query_duration_ms")
	return chance == "1" && shortest == "0" && !slices.ContainsFunc(session, func(s parser.Setting) bool { return strings.HasPrefix(s.Name, "log_queries") })
}
