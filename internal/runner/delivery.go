package runner

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/internal/journal"
	"ddlgate/internal/queue"
	"ddlgate/parser"
)

// delivery is one way by which a statement reaches the hosts that run it.
type delivery interface {
	// hosts are those that run the statement.
	hosts() []cluster.Host
	// log is where the statement leaves entries, or nil.
	log() *queue.Log
	// taken reports whether the hosts will run an entry that is in the log.
	taken(ctx context.Context, entry queue.Entry) (bool, error)
	// awaits reports whether a host that the entry names can still be expected to run it.
	awaits(host string) bool
}

// direct has no entry to follow: the server answers when the statement has run. It is for one server,
// and for the whole cluster where the server does the waiting, as for a backup or an unreadable queue.
type direct struct{ on []cluster.Host }

func (d direct) hosts() []cluster.Host                          { return d.on }
func (direct) log() *queue.Log                                  { return nil }
func (direct) taken(context.Context, queue.Entry) (bool, error) { return false, nil }
func (direct) awaits(string) bool                               { return false }

// clusterQueue is the DDL queue of ON CLUSTER. Each host runs every entry that names it.
type clusterQueue struct {
	direct
	queue *queue.Log
}

func (q clusterQueue) log() *queue.Log                                { return q.queue }
func (clusterQueue) taken(context.Context, queue.Entry) (bool, error) { return true, nil }

func (q clusterQueue) awaits(host string) bool {
	return q.on[0].Cluster == "" || slices.ContainsFunc(q.on, func(h cluster.Host) bool { return strings.EqualFold(h.Address(), host) })
}

// databaseLog is that of a Replicated database. The initiator runs an entry first, and if it has not, no replica will.
type databaseLog struct {
	direct
	queue *queue.Log
}

func (l databaseLog) log() *queue.Log  { return l.queue }
func (databaseLog) awaits(string) bool { return true }

func (l databaseLog) taken(ctx context.Context, entry queue.Entry) (bool, error) {
	status, err := l.queue.Status(ctx, entry)
	return slices.ContainsFunc(status.Hosts, func(h queue.HostStatus) bool { return h.State == queue.Finished }), err
}

// clusterName is the statement's, with its macros expanded. The server refuses an unknown macro itself.
func (e *execution) clusterName() string {
	name, _ := e.client.Server.Expand(e.st.Cluster)
	return name
}

// findDeliveries lists every way that the statement may take. Which it does take is the server's choice,
// by its release, its settings and its shards, so that is never assumed: the entry is looked for in each log.
func (e *execution) findDeliveries(ctx context.Context) error {
	e.deliveries = nil
	answered := direct{[]cluster.Host{e.client.Self()}}
	// With --force-queue, a log that cannot be read is done without.
	unlessForced := func(err error) error {
		if e.verdict != nil && e.verdict.Forced != "" || e.resumed && e.attempt.Positions == nil && e.attempt.Position == nil {
			return nil
		}
		return err
	}
	if e.st.Cluster != "" {
		hosts, err := e.hostsOfCluster(ctx, e.clusterName())
		if err != nil {
			return err
		}
		log, err := e.queue.LogOf(ctx, queue.Statement{Cluster: e.st.Cluster})
		switch {
		case unlessForced(err) != nil:
			return err
		case log == nil || e.st.Kind == parser.Backup || e.st.Kind == parser.Restore:
			// A backup has entries of the server's own making, and answers when it is complete.
			answered.on = hosts
		default:
			e.deliveries = append(e.deliveries, clusterQueue{direct{hosts}, log})
		}
	}
	if classify.OnTable(e.st) && !e.session.isTemporary(e.st) {
		log, hosts, err := e.logOfDatabase(ctx, e.Step.Target.Database)
		if unlessForced(err) != nil {
			return err
		}
		if log != nil {
			e.deliveries = append(e.deliveries, databaseLog{direct{hosts}, log})
		}
	}
	e.deliveries = append(e.deliveries, answered)
	e.readVersion1()
	e.delivery = e.deliveries[0]
	for _, d := range e.deliveries {
		if log := d.log(); log == nil && e.attempt.Local || log != nil && e.attempt.Entries != nil && log.Database == e.attempt.Log {
			e.delivery = d
		}
	}
	return nil
}

// logs returns the deliveries that have one.
func (e *execution) logs() []delivery { return e.deliveries[:len(e.deliveries)-1] }

// chooseDirect notes that the statement is in no log.
func (e *execution) chooseDirect() {
	e.delivery = e.deliveries[len(e.deliveries)-1]
	e.attempt.Local = e.delivery.hosts()[0].Cluster == ""
}

// chooseLog notes the entries that the statement has made.
func (e *execution) chooseLog(d delivery, entries []queue.Entry) {
	e.delivery, e.entries = d, entries
	e.attempt.Local, e.attempt.Log, e.attempt.Entries = false, d.log().Database, nil
	for _, entry := range entries {
		e.attempt.Entries = append(e.attempt.Entries, entry.Name)
	}
}

// mayMakeNoEntry reports whether a server that accepts the statement may rightly have put it in no log.
func (e *execution) mayMakeNoEntry() bool {
	logs := e.logs()
	if len(logs) == 0 || e.setting(classify.IgnoringSetting(e.st)) == "1" {
		return true
	}
	hosts := logs[len(logs)-1].hosts()
	engine, shards := e.Step.Before.DatabaseEngine(e.Step.Target.Database), hosts[len(hosts)-1].Shard
	// A statement that was not judged has only the files' schema, which may lack the database. With one shard, the route depends on the table too.
	if engine == "" && shards > 1 && slices.ContainsFunc(logs, isDatabaseLog) {
		engine = "Replicated"
	}
	switch classify.RouteIn(engine, e.st, e.Step.Before, e.Step.Session, shards).Log {
	case classify.ClusterQueue:
		return false
	case classify.DatabaseLog:
		// A Replicated database leaves out what IF EXISTS or IF NOT EXISTS has made void.
		return e.st.Guard.Present && (e.st.Definition == nil || e.Step.Table.Defined)
	}
	return true
}

func isDatabaseLog(d delivery) bool { return d.log() != nil && d.log().Database != "" }

// readVersion1 gives a record of a version 1 journal its positions. That version had one, in
// the database's log if the statement named no cluster or the database's own, and else in the queue.
func (e *execution) readVersion1() {
	a := &e.attempt
	if a.Position == nil {
		return
	}
	if slices.ContainsFunc(e.logs(), isDatabaseLog) && (e.st.Cluster == "" || e.clusterName() == e.Step.Target.Database) {
		a.Log = e.Step.Target.Database
	}
	a.Positions = map[string]int64{a.Log: *a.Position}
	if a.Log != "" && e.st.Cluster != "" {
		a.Positions[""] = -1
	}
	a.Position = nil
}

// runsOn returns the hosts that run the statement itself, but for those of --skip-host.
func (e *execution) runsOn() []cluster.Host { return e.unskipped(e.delivery.hosts()) }

func (r *Runner) unskipped(hosts []cluster.Host) []cluster.Host {
	return slices.DeleteFunc(slices.Clone(hosts), func(h cluster.Host) bool { return h.Cluster != "" && r.client.Options().Skips(h.Address()) })
}

// openSession makes the session's server the statement's.
func (e *execution) openSession(ctx context.Context) error {
	err := e.session.Open(ctx)
	e.attempt.Server, e.attempt.ServerName = e.session.Server().ID, e.session.Server().Name
	return err
}

// newAttempt is the record of a statement of which nothing more is known.
func (e *execution) newAttempt(state journal.State) journal.Attempt {
	return journal.Attempt{Key: e.Key, State: state, Digest: e.Digest, Line: e.Line, Among: e.Among, Harmless: e.harmless(), Copy: cmp.Or(e.attempt.Copy, e.Copy)}
}
