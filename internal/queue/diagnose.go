package queue

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/parser"
	"ddlgate/reports"
)

// finding is why one host is blocked.
type finding struct {
	cause reports.Cause
	hold
	table parser.Name
	// current is the entry that the worker is in. Mostly that is the hold's, but a deleted entry
	// still runs, and a Replicated database calls one finished before it awaits the mutation.
	current *Entry
	// executor runs the entry for the host's shard. It is the host itself unless another replica is known to.
	executor string
	tries    int

	// evidence completes "HOST ..." for a host that is down.
	evidence     string
	unrecognised bool
	// beyond is where the worker stands, if that is past the end of the queue.
	beyond int64
	// failure is that of the host's last try.
	failure cluster.Failure
	// mutation is the root of the chain, as mutationHost has it.
	mutation     *cluster.Mutation
	mutationHost string
	pace         pace
	// stop is what follows SYSTEM STOP in the statement that was run on stopHosts.
	stop      string
	stopHosts []string
	missing   *missingReplicas
	merge     *cluster.Merge
}

// A worker in a retry loop takes the lock for a moment every few seconds.
const lastingLock = 10 * time.Second

// diagnose follows an old entry to its root cause on one host.
func (j *judgement) diagnose(h hold, facts *hostFacts, live bool) finding {
	shard := h.shard()
	f := finding{
		cause: reports.CauseLongStatement, hold: h, current: j.current(h), executor: cmp.Or(shard.executor, h.member.address),
		tries: shard.tries, failure: facts.failures[h.entry.Entry],
	}
	f.table = h.scope.target(f.current)
	switch {
	case shard.givenUp() && (shard.executor == "" || j.age(shard.locked) < lastingLock):
		f.cause, f.executor = reports.CauseRetryLoop, h.member.address
		f.mutation, f.mutationHost = j.rootMutation(f)
		return f
	case h.active || facts.running[h.scope.log.database] != nil:
	case h.scope.database && len(h.entry.active) > 0 && h.entry.finished == 0:
		// The other replicas wait until the initiator has run and committed the entry.
		f.executor = slices.Min(slices.Collect(maps.Keys(h.entry.active)))
	default:
		return j.diagnoseIdle(f, facts, live)
	}

	statement := f.current.statement()
	if j.waitsForMutations(f, statement) {
		f.mutation, f.mutationHost = j.rootMutation(f)
	}
	if waitsForReplicas(statement) {
		f.stop, f.stopHosts = j.findStop(f, f.mutation != nil || statement.Kind == parser.Optimize)
		f.missing = j.missingOf(f.table, h.member) // a skipped host's replica holds the statement like any other
	}
	switch {
	case f.stop == stopMerges:
		f.cause, f.mutation, f.missing = reports.CauseMergesStopped, nil, nil
	case f.stop != "":
		f.cause, f.mutation, f.missing = reports.CauseReplicationStopped, nil, nil
	case f.mutation != nil && f.mutation.FailReason != "":
		f.cause, f.missing = reports.CauseFailingMutation, nil
	case f.mutation != nil:
		f.cause, f.pace, f.missing = reports.CauseMutation, j.paceOf(f), nil
	case statement.Kind == parser.Optimize && j.mergeOf(f) != nil:
		f.merge, f.missing = j.mergeOf(f), nil
	case f.missing != nil:
		f.cause = reports.CauseInactiveReplica
	}
	return f
}

func (j *judgement) factsOf(host string) *hostFacts { return cmp.Or(j.hosts[host], &hostFacts{}) }

func (j *judgement) mergeOf(f finding) *cluster.Merge {
	merges := j.factsOf(f.executor).merges
	if i := slices.IndexFunc(merges, func(m cluster.Merge) bool { return m.Table == f.table && !m.Mutation }); i >= 0 {
		return &merges[i]
	}
	return nil
}

// diagnoseIdle explains a host that has not begun its oldest entry.
func (j *judgement) diagnoseIdle(f finding, facts *hostFacts, live bool) finding {
	switch {
	case f.failure.Code != 0:
		f.cause = reports.CauseFailingEntry
	case !live && (j.keeperOnly || facts.err != nil):
		f.cause, f.evidence = reports.CauseHostDown, "is down, or takes no tasks: Keeper alone cannot tell which"
	default:
		f.cause = reports.CauseHostNotTakingTasks
		if f.scope.log.outrunBy(facts) {
			f.beyond = facts.processed
		}
	}
	return f
}

// outrunBy reports whether a host's ON CLUSTER worker has seen a higher number than the log's newest.
// The queue was then made anew under it, and it passes over every entry until the numbers catch up.
func (l *logState) outrunBy(facts *hostFacts) bool {
	return l.database == "" && facts.processed > l.entries[len(l.entries)-1].Number
}

func (h hold) shard() shardState {
	for _, shard := range h.entry.shards {
		if slices.ContainsFunc(h.member.names, func(name string) bool { return slices.Contains(shard.hosts, name) }) {
			return shard
		}
	}
	return shardState{}
}

func waitsForReplicas(statement *parser.Statement) bool {
	return classify.ChangesTable(statement) || statement.Kind == parser.DropTable
}
