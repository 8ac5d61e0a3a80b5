package queue

import (
	"maps"
	"slices"
	"time"

	"ddlgate/internal/cluster"
	"ddlgate/parser"
	"ddlgate/reports"
)

// finding is why one host is blocked.
type finding struct {
	cause reports.Cause
	hold
	table parser.Name

	// evidence completes "HOST ..." for a host that is down.
	evidence     string
	unrecognised bool
	// mutation is the root of the chain, as mutationHost has it.
	mutation     *cluster.Mutation
	mutationHost string
	lack         *lack
	tries        int
	// executor runs the entry for the host's shard, where another replica does.
	executor string
	// other names the entry that the worker runs in place of the one that it should.
	other string
	merge *merge
}

const (
	// maxTries is how often a shard tries a statement. ClickHouse hard-codes it.
	maxTries = 4
	// A worker in a retry loop takes the lock for a moment every few seconds.
	lastingLock = 10 * time.Second
)

// diagnose follows an old entry to its root cause on one host.
func (j *judgement) diagnose(h hold, facts *hostFacts, live bool) finding {
	f := finding{cause: reports.CauseLongStatement, hold: h, table: h.table()}
	shard := h.shard()
	if shard.executor != h.member.address {
		f.executor = shard.executor
	}
	if shard.tries >= maxTries && !shard.executed && (shard.executor == "" || j.age(shard.locked) < lastingLock) {
		f.cause, f.tries = reports.CauseRetryLoop, shard.tries
		f.mutation, f.mutationHost = j.rootMutation(f)
		return f
	}
	if _, runs := facts.running[h.entry.Name]; !h.active && !runs {
		return j.diagnoseIdle(f, facts, live)
	}

	statement := h.entry.statement()
	if waitsForMutations(statement) {
		if f.mutation, f.mutationHost = j.rootMutation(f); f.mutation != nil {
			f.cause = reports.CauseMutation
			if f.mutation.FailReason != "" {
				f.cause = reports.CauseFailingMutation
			}
			return f
		}
	}
	if waitsForReplicas(statement) {
		// A skipped host's replica holds the statement like any other.
		unskipped := *j.snapshot
		unskipped.skipped = nil
		strict := judgement{snapshot: &unskipped, question: j.question}
		if f.lack = strict.inactiveReplicas(f.table, h.member, nil); f.lack != nil {
			f.cause = reports.CauseInactiveReplica
			return f
		}
	}
	if i := slices.IndexFunc(facts.merges, func(m merge) bool { return m.table == f.table && !m.mutation }); i >= 0 && statement.Kind == parser.Optimize {
		f.merge = &facts.merges[i]
	}
	return f
}

// diagnoseIdle explains a host that has not begun its oldest entry.
func (j *judgement) diagnoseIdle(f finding, facts *hostFacts, live bool) finding {
	switch {
	case len(facts.running) > 0:
		// Its node was deleted, or it is from another log.
		f.other = slices.Min(slices.Collect(maps.Keys(facts.running)))
	case f.scope.database && len(f.entry.active) > 0:
		// The other replicas wait until the initiator has run and committed the entry.
		f.active, f.executor = true, slices.Min(slices.Collect(maps.Keys(f.entry.active)))
		return j.diagnose(f.hold, facts, live).by(f.executor)
	case !live && (j.keeperOnly || facts.err != nil):
		f.cause, f.evidence = reports.CauseHostDown, "is down, or takes no tasks: Keeper alone cannot tell which"
	default:
		f.cause = reports.CauseHostNotTakingTasks
	}
	return f
}

func (f finding) by(executor string) finding {
	f.executor = executor
	return f
}

func (h hold) shard() shardState {
	for _, shard := range h.entry.shards {
		if slices.ContainsFunc(h.member.names, func(name string) bool { return slices.Contains(shard.hosts, name) }) {
			return shard
		}
	}
	return shardState{}
}

// rootMutation returns the table's oldest unfinished mutation, behind which
// the later ones queue. It looks on the host, then on the other replicas of its shard.
func (j *judgement) rootMutation(f finding) (*cluster.Mutation, string) {
	hosts := []string{f.member.address}
	for _, peer := range f.scope.members {
		if peer.host.Shard == f.member.host.Shard {
			hosts = appendNew(hosts, peer.address)
		}
	}
	for _, host := range hosts {
		facts := j.hosts[host]
		if facts == nil {
			continue
		}
		// A plain table's mutation holds only its own host.
		own := slices.DeleteFunc(slices.Clone(facts.mutations), func(m cluster.Mutation) bool {
			return m.Table != f.table || host != f.member.address && !replicated(m)
		})
		// A mutation with no parts left is as good as done, unless it is the only one.
		if i := slices.IndexFunc(own, func(m cluster.Mutation) bool { return m.PartsToDo > 0 }); i >= 0 {
			return &own[i], host
		}
		if len(own) > 0 {
			return &own[0], host
		}
	}
	return nil, ""
}

// replicated tells by the id, which is mutation_N.txt on a plain table and a bare number on a replicated one.
func replicated(m cluster.Mutation) bool { return m.ID != "" && m.ID[0] >= '0' && m.ID[0] <= '9' }

// copiesData lists the commands that take long by themselves and await no mutation.
var copiesData = []parser.Op{
	parser.OpMovePartition, parser.OpFetchPartition, parser.OpFreeze, parser.OpUnfreeze, parser.OpAttachPartition, parser.OpOptimize,
}

func waitsForMutations(statement *parser.Statement) bool {
	switch statement.Kind {
	case parser.AlterTable, parser.Delete, parser.Update, parser.CreateIndex, parser.DropIndex:
		return slices.ContainsFunc(statement.Commands, func(c *parser.Command) bool { return !slices.Contains(copiesData, c.Op) })
	default:
		return false
	}
}

func waitsForReplicas(statement *parser.Statement) bool {
	return len(statement.Commands) > 0 || statement.Kind == parser.Truncate || statement.Kind == parser.DropTable
}
