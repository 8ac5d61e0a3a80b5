package runner

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/internal/journal"
	"ddlgate/internal/queue"
	"ddlgate/parser"
)

// inTransit is how long a statement may take from the client's socket to the server's list of queries.
const inTransit = 2 * time.Second

// recover gathers evidence until decide knows what became of a statement that was sent and not answered.
func (e *execution) recover(ctx context.Context) (err error) {
	seen := evidence{harmless: e.harmless(), fills: classify.Fills(e.st), mayMakeNoEntry: e.mayMakeNoEntry()}
	var found trace
	var logged loggedEnd
	for err == nil {
		switch d := decide(seen); {
		case d.read == fromLog:
			err = e.read(ctx, func() (err error) { seen.log, found, err = e.logEvidence(ctx); return err })
		case d.read == fromProcesses:
			seen.log = 0
			seen.query, err = e.awaitQuery(ctx)
		case d.read == fromMutations:
			e.chooseDirect()
			seen.mutation, err = e.mutationEvidence(ctx)
		case d.read == fromDefinition:
			seen.definition, err = e.definitionEvidence(ctx)
		case d.read == fromQueryLog:
			logged, err = e.findInQueryLog(ctx)
			seen.queryLog = logged.evidence
		case d.state == journal.Queued:
			e.chooseLog(found.in, found.entries)
			return e.record(d.state)
		case d.state != "":
			return e.record(d.state)
		default:
			answer := "no answer came"
			if e.answer != nil {
				answer = "the answer was " + e.answer.Error()
			}
			return e.doubt("the statement was sent to %s as the query %s, %s, and %s",
				e.attempt.ServerName, e.queryID(), answer, strings.TrimSuffix(d.doubt+": "+logged.message, ": "))
		}
	}
	return err
}

// trace is what a log has of the statement. sure is false if the entries only resemble it.
type trace struct {
	in      delivery
	entries []queue.Entry
	sure    bool
}

// findEntries looks once in each log that the statement may have entered.
func (e *execution) findEntries(ctx context.Context) (best trace, err error) {
	// The database's log comes first: a statement there may make entries in the queue in its turn.
	for _, d := range slices.Backward(e.logs()) {
		position, sentThere := e.attempt.Positions[d.log().Database]
		if !sentThere {
			continue
		}
		entries, err := d.log().After(ctx, position)
		if err != nil {
			return trace{}, err
		}
		if found, sure := e.pick(entries); sure {
			return trace{d, found, true}, nil
		} else if found != nil {
			best = trace{d, found, false}
		}
	}
	return best, nil
}

// tagOf returns the query id and the digest that a submission left in its entry.
func tagOf(entry queue.Entry) (id, digest string) {
	if comment := entry.Settings["log_comment"]; strings.HasPrefix(comment, tagPrefix) {
		id, digest, _ = strings.Cut(comment, " ")
	}
	return id, digest
}

// pick finds the attempt's entries among those that came after its position: by its tag where settings
// travel with an entry, else by content and initiator. Where entries cannot be told apart it returns them all.
func (e *execution) pick(entries []queue.Entry) (found []queue.Entry, sure bool) {
	var tagged, equal, alike []queue.Entry
	for _, entry := range entries {
		id, _ := tagOf(entry)
		if id == e.attempt.QueryID || entry.InitialQueryID == e.attempt.QueryID {
			tagged = append(tagged, entry)
			continue
		}
		// A proxy may change a query id, and a host its name, so these only speak against a vague likeness.
		foreign := entry.InitialQueryID != "" && entry.InitialQueryID != e.queryID() ||
			entry.Initiator != "" && e.attempt.Initiator != "" && !strings.EqualFold(entry.Initiator, e.attempt.Initiator)
		switch like := e.likeEntry(entry); {
		case id != "":
		case like == same:
			equal = append(equal, entry)
		case like == similar && !foreign:
			alike = append(alike, entry)
		}
	}
	ours := slices.DeleteFunc(slices.Clone(equal), func(entry queue.Entry) bool { return !strings.EqualFold(entry.Initiator, e.attempt.Initiator) })
	for _, found := range [][]queue.Entry{tagged, ours, equal} {
		if len(found) > 0 {
			return found, true
		}
	}
	return alike, false
}

func (e *execution) logEvidence(ctx context.Context) (logEvidence, trace, error) {
	for database := range e.attempt.Positions {
		if !slices.ContainsFunc(e.logs(), func(d delivery) bool { return d.log().Database == database }) {
			return logLost, trace{}, nil
		}
	}
	found, err := e.findEntries(ctx)
	switch n := len(found.entries); {
	case err != nil:
		return 0, found, err
	case e.attempt.Positions == nil && e.attempt.Local:
		return logNone, found, nil
	case e.attempt.Positions == nil:
		return logUnread, found, nil
	case n > 0 && !found.sure:
		return logHasSimilar, found, nil
	case n > 0 && n <= len(e.st.Others):
		return logHasSome, found, nil
	case n > 0:
		if taken, err := found.in.taken(ctx, found.entries[0]); taken || err != nil {
			return logHasEntries, found, err
		}
	}
	for _, d := range e.logs() {
		position, sentThere := e.attempt.Positions[d.log().Database]
		if !sentThere {
			continue
		}
		all, err := d.log().After(ctx, -1)
		// Servers clean up the oldest entries first, and at most once a minute.
		whole := len(all) > 0 && all[0].Number <= max(position, -1)+1 || len(all) == 0 && position < 0 || e.age() < time.Minute
		if err != nil || !whole {
			return logCleaned, found, err
		}
	}
	return logLacksEntry, found, nil
}

func (e *execution) age() time.Duration { return e.client.Server.Now().Sub(e.attempt.Sent) }

// awaitQuery returns when the statement neither runs on its server, nor can still arrive there.
func (e *execution) awaitQuery(ctx context.Context) (queryEvidence, error) {
	transit, began := min(inTransit, inTransit-e.age()), time.Now()
	err := e.poll(ctx, func() (bool, error) {
		arrived := time.Since(began) >= transit
		running := e.client.Processes(ctx, e.each, []cluster.Host{e.client.Self()}, e.queryID())[0]
		if running.Items != nil {
			e.wait(0, 0, "still running on %s", e.attempt.ServerName)
		}
		return arrived && running.Items == nil, running.Err
	})
	if errors.Is(err, cluster.ErrOtherServer) {
		return queryUnreachable, nil
	}
	return queryEnded, err
}

func (e *execution) mutationEvidence(ctx context.Context) (mutationEvidence, error) {
	if e.attempt.Marks == nil {
		return mutationSilent, nil
	}
	switch view, err := e.findMutations(ctx); {
	case err != nil:
		return 0, err
	case view.anywhere() && view.vague == nil:
		return mutationFound, nil
	case !view.anywhere() && e.isMutation() && !view.trimmed && cluster.Code(e.answer) != cluster.CodeUnfinished:
		return mutationAbsent, nil
	}
	return mutationSilent, nil
}

func (e *execution) definitionEvidence(ctx context.Context) (definitionEvidence, error) {
	if e.attempt.Definition == "" {
		return definitionSilent, nil
	}
	// The change may be in Keeper, and not yet on this replica.
	if classify.ChangesTable(e.st) {
		replicas, err := e.findReplicas(ctx)
		if err == nil {
			err = e.awaitReplication(ctx, replicas, taskTypes(e.st))
		}
		if err != nil {
			return 0, err
		}
	}
	var now string
	switch err := e.read(ctx, func() (err error) { now, err = e.definitionDigest(ctx); return err }); {
	case err != nil:
		return 0, err
	case now != e.attempt.Definition && now != "":
		return definitionChanged, nil
	case now == e.attempt.Definition && (e.harmless() || e.client.Server.Has("tables", "uuid")):
		return definitionSame, nil
	}
	return definitionSilent, nil
}

// loggedEnd is the query log's word on the statement.
type loggedEnd struct {
	evidence    queryLogEvidence
	beforeStart bool
	message     string
}

func (e *execution) findInQueryLog(ctx context.Context) (loggedEnd, error) {
	silent := loggedEnd{evidence: queryLogSilent}
	if e.Options.QueryID != "" || !e.client.Server.Has("query_log", "query_id", "exception_code") {
		return silent, nil
	}
	// A user who may not flush the log waits for the server to do so.
	const flushInterval = 9 * time.Second
	flushed, began, witness := e.flushLogs(ctx), time.Now(), e.attempt.QueryID+witnessSuffix
	ends := func(q cluster.LoggedQuery) bool { return q.ID != witness && q.Ended }
	var logged []cluster.LoggedQuery
	err := e.poll(ctx, func() (_ bool, err error) {
		answer := cluster.LoggedQueries(ctx, e.each, e.client.Self(), e.attempt.Sent, e.attempt.QueryID, witness)
		if logged, err = answer.Items, answer.Err; cluster.Code(err) != 0 {
			return true, nil
		}
		return flushed || slices.ContainsFunc(logged, ends) || time.Since(began) > flushInterval, err
	})
	switch i := slices.IndexFunc(logged, ends); {
	case i >= 0 && logged[i].Code == 0:
		return loggedEnd{evidence: queryLogFinished}, nil
	case i >= 0:
		return loggedEnd{queryLogFailed, logged[i].BeforeStart, logged[i].Message}, nil
	case flushed && len(logged) > 0 && logged[0].Uptime+time.Second > e.age() && e.logsEverything() &&
		!slices.ContainsFunc(logged, func(q cluster.LoggedQuery) bool { return q.ID != witness }):
		return loggedEnd{evidence: queryLogLacks}, nil
	}
	return silent, err
}

func (e *execution) logsEverything() bool {
	session := e.Step.Session.With(e.st.Settings).Settings()
	chance, _ := e.client.Server.Setting("log_queries_probability")
	shortest, _ := e.client.Server.Setting("log_queries_min_query_duration_ms")
	return chance == "1" && shortest == "0" && !slices.ContainsFunc(session, func(s parser.Setting) bool { return strings.HasPrefix(s.Name, "log_queries") })
}
