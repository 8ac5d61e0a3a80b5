package queue

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"ddlgate/internal/cluster"
	"ddlgate/internal/lazy"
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
	// occupant is the entry that the worker is in. Mostly that is the hold's, but a deleted entry
	// still runs, and a Replicated database calls one finished before it awaits the mutation.
	occupant *Entry
	// beyond is where the worker stands, if that is past the end of the queue.
	beyond int64
	merge  *merge
}

const (
	// maxTries is how often a shard tries a statement. ClickHouse hard-codes it.
	maxTries = 4
	// A worker in a retry loop takes the lock for a moment every few seconds.
	lastingLock = 10 * time.Second
)

// diagnose follows an old entry to its root cause on one host.
func (j *judgement) diagnose(h hold, facts *hostFacts, live bool) finding {
	f := finding{cause: reports.CauseLongStatement, hold: h, occupant: j.occupant(h)}
	f.table = h.scope.target(f.occupant)
	shard := h.shard()
	if shard.executor != h.member.address {
		f.executor = shard.executor
	}
	if shard.givenUp() && (shard.executor == "" || j.age(shard.locked) < lastingLock) {
		f.cause, f.tries = reports.CauseRetryLoop, shard.tries
		f.mutation, f.mutationHost = j.rootMutation(f)
		return f
	}
	if !h.active && facts.running[h.scope.log.database] == nil {
		return j.diagnoseIdle(f, facts, live)
	}

	statement := f.occupant.statement()
	if j.waitsForMutations(f, statement) {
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
		if f.lack = j.lackOf(f.table, h.member); f.lack != nil {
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
	case f.scope.database && len(f.entry.active) > 0:
		// The other replicas wait until the initiator has run and committed the entry.
		f.active, f.executor = true, slices.Min(slices.Collect(maps.Keys(f.entry.active)))
		return j.diagnose(f.hold, facts, live).by(f.executor)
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

func (f finding) by(executor string) finding {
	f.executor = executor
	return f
}

func (s shardState) givenUp() bool { return s.tries >= maxTries && !s.executed }

func (h hold) shard() shardState {
	for _, shard := range h.entry.shards {
		if slices.ContainsFunc(h.member.names, func(name string) bool { return slices.Contains(shard.hosts, name) }) {
			return shard
		}
	}
	return shardState{}
}

type placedMutation struct {
	*cluster.Mutation
	host string
}

// mutationsNear returns the table's unfinished mutations on the host, oldest
// first, and then those on the other replicas of its shard.
func (j *judgement) mutationsNear(f finding) []placedMutation {
	hosts := []string{f.member.address}
	for _, peer := range f.scope.members {
		if j.shardOf(f.table, peer) == j.shardOf(f.table, f.member) {
			hosts = appendNew(hosts, peer.address)
		}
	}
	var near []placedMutation
	for _, host := range hosts {
		facts := cmp.Or(j.hosts[host], &hostFacts{})
		for i, m := range facts.mutations {
			// A plain table's mutation holds only its own host.
			if m.Table == f.table && (host == f.member.address || replicated(m)) {
				near = append(near, placedMutation{&facts.mutations[i], host})
			}
		}
	}
	return near
}

// shardOf names the hosts that share a table's data. The table's Keeper path
// is the truth: a cluster may group the same hosts in any other way.
func (s *snapshot) shardOf(table parser.Name, m member) string {
	if replica := s.replicaOf(table, m); replica != nil {
		return replica.Path
	}
	return strconv.Itoa(m.host.Shard)
}

// rootMutation returns the oldest mutation with parts left, behind which the later ones queue.
func (j *judgement) rootMutation(f finding) (*cluster.Mutation, string) {
	near := j.mutationsNear(f)
	if len(near) == 0 {
		return nil, ""
	}
	root := near[max(slices.IndexFunc(near, func(m placedMutation) bool { return m.PartsToDo > 0 }), 0)]
	return root.Mutation, root.host
}

// replicated tells by the id, which is mutation_N.txt on a plain table and a bare number on a replicated one.
func replicated(m cluster.Mutation) bool { return m.ID != "" && m.ID[0] >= '0' && m.ID[0] <= '9' }

// onParts lists the commands that await no mutation, however long they take.
var onParts = []parser.Op{
	parser.OpMovePartition, parser.OpFetchPartition, parser.OpFreeze, parser.OpUnfreeze, parser.OpAttachPartition, parser.OpOptimize,
	parser.OpDropPartition, parser.OpDetachPartition, parser.OpDropDetachedPartition,
}

// onMetadata lists the commands that await only the mutation of an earlier ALTER.
var onMetadata = []parser.Op{
	parser.OpAddColumn, parser.OpAddIndex, parser.OpAddProjection, parser.OpAddConstraint, parser.OpAddStatistics, parser.OpCommentColumn,
	parser.OpModifyComment, parser.OpModifySetting, parser.OpResetSetting, parser.OpRemoveTTL, parser.OpModifyOrderBy,
}

// rowMutation matches the command of a mutation that changes no metadata. MATERIALIZE TTL may be a MODIFY TTL's.
var rowMutation = lazy.Regexp(`^\(?(DELETE|UPDATE|APPLY|REWRITE|MATERIALIZE (COLUMN|INDEX|PROJECTION|STATISTICS?)) `)

// waitsForMutations keeps an unrelated mutation from being blamed, and killed.
func (j *judgement) waitsForMutations(f finding, statement *parser.Statement) bool {
	only := func(ops ...[]parser.Op) bool {
		return !slices.ContainsFunc(statement.Commands, func(c *parser.Command) bool { return !slices.Contains(slices.Concat(ops...), c.Op) })
	}
	switch {
	case j.lockingRelease:
		return statement.Kind == parser.AlterTable || statement.Kind == parser.DropTable || statement.Kind == parser.RenameTable
	case only(onParts):
		return false
	case only(onParts, onMetadata):
		return slices.ContainsFunc(j.mutationsNear(f), func(m placedMutation) bool { return !rowMutation().MatchString(m.Command) })
	}
	return true
}

func waitsForReplicas(statement *parser.Statement) bool {
	return len(statement.Commands) > 0 || statement.Kind == parser.Truncate || statement.Kind == parser.DropTable
}
