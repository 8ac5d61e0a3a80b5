package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/internal/journal"
	"ddlgate/internal/queue"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/rules"
)

// With --each-host a statement enters no queue. It goes to one host of each group in turn, as a statement
// of that host alone, with a record of its own. A group is the replicas of a shard where the table
// carries the statement to them, and else one host.

// hostStep names a group's record.
func hostStep(step string, group []string) string { return step + "@" + group[0] }

// startEachHost records the groups, before any of them is sent the statement.
func (e *execution) startEachHost(ctx context.Context) error {
	name, _ := e.client.Server.Expand(e.Step.Session.EachHost)
	var groups [][]string
	err := e.retry(ctx, func() error {
		hosts, err := e.hostsOfCluster(ctx, name)
		if err == nil {
			groups, err = e.groupHosts(ctx, hosts)
		}
		return err
	})
	if err != nil {
		return err
	}
	e.attempt = e.newAttempt(e.attempt.State)
	e.attempt.EachHost, e.attempt.Groups, e.attempt.Mutates = name, groups, e.Step.Table.MergeTree() && startsMutation(e.Step)
	if pathHasUUID(e.st) || e.st.Definition != nil && e.Step.Result.Replicated() && e.Step.Result.KeeperPath == "" || databasePathHasUUID(e.st) {
		e.attempt.UUID = uuid.NewString()
	}
	return e.record(journal.ByHost)
}

func databasePathHasUUID(st *parser.Statement) bool {
	d := st.Definition
	return st.Kind == parser.CreateDatabase && d != nil && d.Engine.Name == "Replicated" && (len(d.Engine.Args) == 0 || strings.Contains(d.Engine.Args[0].Name, "{uuid}"))
}

// groupHosts goes by the Keeper paths that the hosts really have. One that is left out goes with its shard.
func (e *execution) groupHosts(ctx context.Context, hosts []cluster.Host) (groups [][]string, err error) {
	if hosts[0].Cluster == "" {
		return nil, final{fmt.Errorf("--each-host: the server has no cluster %s", e.Step.Session.EachHost)}
	}
	paths, ofShard := map[cluster.Host]string{}, map[int]string{}
	if classify.OncePerShard(e.st) {
		e.delivery = direct{hosts}
		if err := e.findStorage(ctx); err != nil {
			return nil, err
		}
		replicas, err := e.readReplicas(ctx, e.runsOn())
		if err != nil {
			return nil, err
		}
		for _, r := range replicas {
			paths[r.host], ofShard[r.host.Shard] = r.Path, cmp.Or(ofShard[r.host.Shard], r.Path)
		}
	}
	index := map[string]int{}
	for _, host := range hosts {
		path, read := paths[host]
		if !read && e.table != nil && e.table.replicated() {
			path = cmp.Or(ofShard[host.Shard], fmt.Sprint("shard ", host.Shard))
		}
		key := cmp.Or(path, host.Address())
		if _, known := index[key]; !known {
			index[key], groups = len(groups), append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], host.Address())
	}
	return groups, nil
}

// goByHost takes each group that is not done to its end, and stops at the first that does not get there.
func (e *execution) goByHost(ctx context.Context) error {
	var hosts []cluster.Host
	if err := e.retry(ctx, func() (err error) { hosts, err = e.hostsOfCluster(ctx, e.attempt.EachHost); return err }); err != nil {
		return err
	}
	var stopped error
	var owed []string
	begun := false
	for _, group := range e.attempt.Groups {
		key := e.Key
		key.Step = hostStep(key.Step, group)
		present := slices.DeleteFunc(slices.Clone(hosts), func(h cluster.Host) bool { return !slices.Contains(group, h.Address()) })
		running := e.unskipped(present)
		run := reports.HostRun{State: reports.HostWaiting}
		switch own := e.journal.Attempt(key); {
		case own.State == journal.Done:
			run.State = reports.HostDone
		case len(present) == 0:
			run.State, run.Message = reports.HostSkipped, "it has left the cluster"
		case len(running) == 0:
			run.State, run.Message, owed = reports.HostSkipped, "left out by --skip-host; a run without that catches it up", append(owed, group...)
		case stopped == nil:
			run, stopped = e.runOnHost(ctx, running[0], key)
		}
		own := e.journal.Attempt(key)
		begun = begun || own.State.Binding() || own.MayHaveWritten() || own.State == journal.Killed || own.State == journal.Failing
		for _, run.Host = range group {
			e.run.Hosts = append(e.run.Hosts, run)
		}
	}
	switch h, _ := errors.AsType[*halt](stopped); {
	case !begun && h != nil:
		// No host has it, so it may be edited, and is judged again.
		return e.stop(journal.NotRun, h)
	case !begun && stopped == nil:
		return e.stop(journal.NotRun, &halt{outcome: reports.NotSubmitted, message: "every host is left out"})
	case stopped != nil:
		return stopped
	}
	e.attempt.Owed = owed
	return e.record(journal.Done)
}

// runOnHost has a runner of that host finish the statement, and submit it unless an earlier run has.
func (e *execution) runOnHost(ctx context.Context, host cluster.Host, key journal.Key) (reports.HostRun, error) {
	notSent := func(err error) (reports.HostRun, error) {
		h, halted := errors.AsType[*halt](refusal(err))
		if !halted {
			h = &halt{outcome: reports.NotSubmitted, message: cmp.Or(context.Cause(ctx), err).Error()}
		}
		return reports.HostRun{State: reports.HostWaiting}, h
	}
	var there *Runner
	if err := e.retry(ctx, func() (err error) { there, err = e.runnerOn(ctx, host); return err }); err != nil {
		return notSent(err)
	}
	t := Task{Step: hostStepOf(e.Step, e.attempt.UUID), Key: key, Digest: e.attempt.Digest, Line: e.Line, Place: e.Place, owesMutation: e.attempt.Mutates}
	result := Result{Outcome: reports.NotSubmitted, Run: &reports.Run{}}
	if own := e.journal.Attempt(key); own.State.InFlight() || own.State.Troubled() {
		t.Edited = own.Digest != t.Digest
		result = there.Resume(ctx, t)
		e.resolved = e.resolved || result.Resolved
	}
	if result.Clears() {
		if err := e.awaitEarlierEntries(ctx, host); err != nil {
			return notSent(err)
		}
		if err := there.Reset(ctx, e.Step.Session.Database, e.Step.Session.Settings()); err != nil {
			return notSent(err)
		}
		result = there.Run(ctx, t)
	}
	e.sent = e.sent || result.Sent
	state, stopped := map[reports.Outcome]reports.HostState{
		reports.Failed: reports.HostFailed, reports.Running: reports.HostRunning, reports.Unknown: reports.HostRunning, reports.NotSubmitted: reports.HostWaiting,
	}[result.Outcome]
	if !stopped {
		return reports.HostRun{State: reports.HostDone}, nil
	}
	return reports.HostRun{State: state, Code: result.Run.Code, Message: result.Run.Message},
		&halt{result.Outcome, result.Run.Code, "on " + host.Address() + ": " + result.Run.Message, result.Run.Advice}
}

// runnerOn returns a runner whose connected server is the host. Its events pass for the statement's.
func (e *execution) runnerOn(ctx context.Context, host cluster.Host) (*Runner, error) {
	there := e.others[host.Address()]
	if there == nil {
		client, err := e.client.ConnectTo(ctx, host)
		if err != nil {
			return nil, err
		}
		there = New(client, e.queue, nil, Options{})
		e.others[host.Address()] = there
	}
	there.Begin(e.journal)
	there.Options = e.Options
	there.Options.Events = func(event Event) {
		if event.Kind == Noted || event.Kind == Waiting {
			event.Text = host.Address() + ": " + event.Text
			e.Options.Events.Emit(event)
		}
	}
	if e.resolved {
		there.Options.Resolve = "" // the operator's word was on one host
	}
	return there, nil
}

// hostStepOf returns a step as one host gets it: without ON CLUSTER, and with the UUID that all share, if there is one.
func hostStepOf(step *estimator.Step, id string) *estimator.Step {
	sql := step.Statement.SQL
	st := parser.ParseSQL(sql).Statements[0] // its spans are those of the filled text
	var words []parser.Token
	for t := range parser.Tokens(sql) {
		if t.Kind != parser.TokenComment {
			words = append(words, t)
		}
	}
	from, to := len(sql), len(sql)
	for i := 0; st.Cluster != "" && i+2 < len(words); i++ {
		if words[i].Is("ON") && words[i+1].Is("CLUSTER") && words[i+2].Span.End >= st.ClusterSpan.Start {
			from, to = words[i].Span.Start, max(words[i+2].Span.End, st.ClusterSpan.End)
			break
		}
	}
	sql = sql[:from] + sql[to:]
	next := slices.IndexFunc(words, func(t parser.Token) bool { return t.Span.Start >= st.TargetSpan.End })
	if at := st.TargetSpan.End; id != "" && (next < 0 || !words[next].Is("UUID")) {
		clause := " UUID "
		if st.Kind == parser.CreateMaterializedView {
			clause = " TO INNER UUID "
		}
		sql = sql[:at] + clause + parser.QuoteString(id) + sql[at:]
	}
	local := *step
	local.Statement, local.Session.EachHost = parser.ParseSQL(sql).Statements[0], ""
	return &local
}

// awaitEarlierEntries keeps a statement from overtaking one on the same object that the host has yet to run.
func (e *execution) awaitEarlierEntries(ctx context.Context, host cluster.Host) error {
	var overtaken error
	deadline := e.client.Server.Now().Add(max(e.Options.Wait, inTransit))
	err := e.poll(ctx, func() (bool, error) {
		entries, err := Unfinished(ctx, e.queue, e.attempt.EachHost, []string{host.Address()})
		if overtaken = Overtakes(e.Step, entries); overtaken != nil {
			e.wait(0, 0, "waiting: %v", overtaken)
		}
		return overtaken == nil || e.client.Server.Now().After(deadline), err
	})
	if err != nil || overtaken == nil {
		return err
	}
	return &halt{outcome: reports.NotSubmitted, message: overtaken.Error(), advice: []rules.Advice{{Text: "See `ddlgate queue`, or wait for the entry with --wait."}}}
}

// Unfinished returns the entries of a cluster's DDL queue that one of the hosts has yet to finish.
func Unfinished(ctx context.Context, reader *queue.Reader, cluster string, hosts []string) ([]queue.Entry, error) {
	log, err := reader.LogOf(ctx, queue.Statement{Cluster: cluster})
	if log == nil {
		return nil, err
	}
	return log.Unfinished(ctx, hosts...)
}

// Overtakes names an entry that works on one of the step's tables or databases. One that cannot be read may.
func Overtakes(step *estimator.Step, entries []queue.Entry) error {
	ours := classify.Objects(step.Statement)
	for _, entry := range entries {
		for _, st := range parser.ParseSQL(cmp.Or(entry.Query, "?")).Statements {
			if st.Kind == parser.Unparsed || len(ours) == 0 && st.Kind == step.Statement.Kind || slices.ContainsFunc(classify.Objects(st), func(theirs parser.Name) bool {
				return slices.ContainsFunc(ours, func(name parser.Name) bool { return classify.Overlap(step.Session.Resolve(name), theirs) })
			}) {
				return fmt.Errorf("it would overtake %s, which is unfinished in the DDL queue and works on %s", entry.Name, cmp.Or(st.Target.String(), "the same object"))
			}
		}
	}
	return nil
}
