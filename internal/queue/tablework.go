package queue

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"time"

	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/internal/cure"
	"ddlgate/internal/distinct"
	"ddlgate/parser"
)

// shardHosts returns the finding's executor, and then the other hosts that share the table's data.
func (j *judgement) shardHosts(f finding) []string {
	hosts := []string{f.executor}
	for _, peer := range f.scope.members {
		if j.shardOf(f.table, peer) == j.shardOf(f.table, f.member) {
			hosts = distinct.Append(hosts, peer.address)
		}
	}
	return hosts
}

// shardOf names the hosts that share a table's data. The table's Keeper path
// is the truth: a cluster may group the same hosts in any other way.
func (s *snapshot) shardOf(table parser.Name, m member) string {
	if replica := s.replicaOf(table, m.address); replica != nil {
		return replica.Path
	}
	return strconv.Itoa(m.host.Shard)
}

type placedMutation struct {
	*cluster.Mutation
	host string
}

// mutationsNear returns the table's unfinished mutations on the executor, oldest
// first, and then those on the other replicas of its shard.
func (j *judgement) mutationsNear(f finding) (near []placedMutation) {
	for _, host := range j.shardHosts(f) {
		mutations := j.factsOf(host).mutations
		for i, m := range mutations {
			// A plain table's mutation holds only its own host.
			if m.Table == f.table && (host == f.executor || cure.Replicated(m.ID)) {
				near = append(near, placedMutation{&mutations[i], host})
			}
		}
	}
	return near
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
		return slices.ContainsFunc(j.mutationsNear(f), func(m placedMutation) bool { return ofAnAlter(m.Command) })
	}
	return true
}

// ofAnAlter reports whether a mutation may belong to a change of the table's definition, as MATERIALIZE TTL does to MODIFY TTL.
func ofAnAlter(command string) bool {
	commands := cure.Commands(command)
	return commands == nil || slices.ContainsFunc(commands, func(c *parser.Command) bool { return !classify.IsMutation(c) || c.Op == parser.OpMaterializeTTL })
}

func (j *judgement) tasksOf(host string, table parser.Name) []cluster.Task {
	return slices.DeleteFunc(slices.Clone(j.factsOf(host).tasks), func(t cluster.Task) bool { return t.Table != table })
}

// awaitsEarlierAlter reports whether the worker waits for its turn in the table's own log. KILL QUERY does not end that wait.
func (j *judgement) awaitsEarlierAlter(f finding) bool {
	changes := slices.ContainsFunc(f.current.statement().Commands, func(c *parser.Command) bool { return !classify.IsMutation(c) })
	return changes && slices.ContainsFunc(j.tasksOf(f.executor, f.table), func(t cluster.Task) bool { return t.Type == cluster.TaskAlterMetadata })
}

// What may follow SYSTEM STOP and SYSTEM START.
const (
	stopMerges  = "MERGES"
	stopQueues  = "REPLICATION QUEUES"
	stopPulling = "PULLING REPLICATION LOG"
)

// findStop looks for a SYSTEM STOP on the executor or, once that has done its own part, on the replicas that it may be waiting for.
// It returns every replica of the shard that has that stop, since the statement would next wait for those.
func (j *judgement) findStop(f finding, needsMerges bool) (stop string, hosts []string) {
	for _, host := range j.shardHosts(f) {
		if stop := j.stopOn(f, host); stop != "" && (needsMerges || stop != stopMerges) {
			return stop, slices.DeleteFunc(j.shardHosts(f), func(other string) bool {
				return other != host && (j.replicaOf(f.table, host) == nil || j.stopOn(f, other) != stop)
			})
		}
		if host == f.executor && (j.replicaOf(f.table, host) == nil || len(j.tasksOf(host, f.table)) > 0) {
			break
		}
	}
	return "", nil
}

// stopOn goes by what a host has left undone, since no system table shows what is stopped.
func (j *judgement) stopOn(f finding, host string) string {
	const prompt = 3 * time.Second // a table that is not stopped takes up new work sooner
	facts, replica, tasks := j.factsOf(host), j.replicaOf(f.table, host), j.tasksOf(host, f.table)
	ignored := func(t cluster.Task) bool {
		return t.Considered.IsZero() && j.age(t.Created) > prompt &&
			!slices.ContainsFunc(tasks, func(other cluster.Task) bool { return other.Executing || other.Considered.After(t.Created) })
	}
	switch m := f.mutation; {
	case replica != nil && replica.ReadOnly:
	case replica != nil && replica.PullStopped:
		return stopPulling
	case slices.ContainsFunc(tasks, ignored):
		return stopQueues
	case slices.ContainsFunc(tasks, cluster.Task.MergesStopped):
		return stopMerges
	case m == nil || cure.Replicated(m.ID) || j.lockingRelease || facts.mergesErr != nil:
	case m.PartsToDo > 0 && m.FailReason+m.Postponed == "" && j.age(m.Created) > prompt &&
		!slices.ContainsFunc(facts.merges, func(merge cluster.Merge) bool { return merge.Table == f.table }):
		return stopMerges
	}
	return ""
}

// pace says whether a mutation is itself what takes long.
type pace int

const (
	slow pace = iota
	// behindKilled: a mutation that was killed is still at work on a part.
	behindKilled
	// moving: it waited for a mutation that was killed, and no part has taken it long.
	moving
)

func (j *judgement) paceOf(f finding) pace {
	const longPart = 10 * time.Second
	m, result := f.mutation, slow
	if replica := j.replicaOf(f.table, f.mutationHost); replica != nil {
		// Keeper keeps finished mutations, so a number is missing only after a kill.
		ids := j.mutationIDs[path.Join(replica.Path, "mutations")]
		number := cluster.MutationNumber(m.ID)
		if _, kept := child(ids, fmt.Sprintf("%010d", number-1)); number > 0 && len(ids) > 0 && !kept {
			result = moving
		}
	}
	working := false
	for _, merge := range j.factsOf(f.mutationHost).merges {
		switch {
		case merge.Table != f.table || !merge.Mutation:
		case m.Follows(merge.Part):
			return behindKilled
		case merge.Elapsed > longPart, j.age(m.Created)-merge.Elapsed < time.Second:
			result = slow // the latter never waited: the kill came before its time
		default:
			working = true
		}
	}
	if !working && slices.ContainsFunc(j.tasksOf(f.mutationHost, f.table), func(t cluster.Task) bool {
		return t.Type == cluster.TaskMutate && !t.Executing && t.Postponed != "" && !m.Follows(t.Part) && j.age(t.Created) > longPart
	}) {
		return slow
	}
	return result
}
