package queue

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/internal/cure"
	"ddlgate/internal/distinct"
	"ddlgate/reports"
	"ddlgate/schema"
)

const (
	resubmits    = "A client that timed out may submit the statement again: stop the deploy first."
	notOnCluster = " Send each step without ON CLUSTER, or it queues behind the blockage."
)

func addCure(cures []reports.Cure, cure reports.Cure) []reports.Cure {
	i := slices.IndexFunc(cures, func(c reports.Cure) bool { return c.SQL == cure.SQL })
	if i < 0 {
		return append(cures, cure)
	}
	cures[i].Hosts = distinct.Append(cures[i].Hosts, cure.Hosts[0])
	return cures
}

// hostsWhere returns each host that where names, once.
func hostsWhere(group []finding, where func(finding) string) (hosts []string) {
	for _, f := range group {
		if host := where(f); host != "" {
			hosts = distinct.Append(hosts, host)
		}
	}
	return hosts
}

// cureMutation ends the worker's wait before it kills the mutation. A worker whose own mutation is killed
// either reports success, or submits it anew and after four times never leaves the entry.
func (j *judgement) cureMutation(b *reports.Blocker, group []finding) {
	f := group[0]
	b.Mutation = j.rootOf(group)
	b.Chain = append(b.Chain, fmt.Sprintf("%s waits for mutation %s of %s", label(f.current), f.mutation.ID, f.table))
	if f.pace != slow {
		cureAfterKill(b, group)
		return
	}
	if cure.LacksPart(f.mutation.FailReason) {
		start := cure.StartFetches(f.table, hostsWhere(group, func(f finding) string { return f.mutationHost }))
		b.Advice, b.Cure = cure.NoKill+notOnCluster, append(b.Cure, reportCure(start))
		return
	}
	waiting := hostsWhere(group, func(f finding) string {
		// A database's replica would run a killed entry again, unless it has reported it finished.
		if j.lockingRelease || f.scope.database && f.earlier() == "" || j.awaitsEarlierAlter(f) {
			return ""
		}
		return f.executor
	})
	switch {
	case f.cause == reports.CauseFailingMutation:
		b.Chain = append(b.Chain, fmt.Sprintf("mutation %s fails, and is retried for ever", f.mutation.ID))
		b.Advice = "The mutation will not finish by itself. Remove what makes it fail, or give it up with all the steps below, in order."
	case waiting != nil:
		b.Advice = "Let the mutation finish. To free the queue now, run step 1, and go on only to give the mutation up."
	default:
		b.Advice = "Let the mutation finish, or give it up with KILL MUTATION."
	}
	b.Advice += notOnCluster
	if neverTwice(f.current) {
		b.Advice += " " + cure.Repeats
	}
	if j.keeperOnly {
		b.Advice += " Keeper does not show whether the mutation is slow, failing or stopped."
	}
	if j.lockingRelease {
		b.Advice += " This server's release is too old to have KILL MUTATION."
	}
	if f.mutation.Postponed != "" {
		b.Chain = append(b.Chain, "the server puts it off: "+f.mutation.Postponed)
	}
	if waiting != nil {
		b.Cure = append(b.Cure, endWait(f.current, waiting))
	}
	b.Cure = append(b.Cure, j.killMutations(group)...)
}

func neverTwice(entry *Entry) bool {
	return classify.SafeToRepeat(entry.statement(), &schema.Table{}) == classify.Never
}

func endWait(entry *Entry, hosts []string) reports.Cure {
	return reports.Cure{
		Hosts: hosts, SQL: "KILL QUERY WHERE " + cluster.RunsEntry(entry.Name) + " SYNC",
		Consequence: "If this has not returned after ten seconds, interrupt it and go on: the server cannot end that wait. " +
			"No data changes. The statement is reported as failed, but its change stands and the mutation goes on: do not submit it again. " +
			"The table's next ALTER may wait for the same mutation. " + resubmits,
	}
}

func cureAfterKill(b *reports.Blocker, group []finding) {
	f := group[0]
	b.Chain = append(b.Chain, fmt.Sprintf("mutation %s is moving: it waited for one that has been killed", f.mutation.ID))
	b.Advice = "Do not kill it. Follow the queue with --watch."
	hosts := hostsWhere(group, func(f finding) string {
		if f.pace != behindKilled {
			return ""
		}
		return f.mutationHost
	})
	if hosts == nil {
		return
	}
	b.Chain = append(b.Chain, "the killed one is still finishing a part on "+strings.Join(hosts, ", "))
	b.Advice += " If that part takes too long, cancel it with all the steps below, in order." + notOnCluster
	b.Cure = cancelMerges(f, hosts, reports.Cure{Hosts: hosts, SQL: "SELECT sleep(3)", Consequence: "This gives the work time to end."})
}

// cancelMerges stops a table's merges for as long as wait takes.
func cancelMerges(f finding, hosts []string, wait reports.Cure) []reports.Cure {
	return []reports.Cure{
		{Hosts: hosts, SQL: "SYSTEM STOP MERGES " + f.table.SQL(), Consequence: "This cancels the work on the table's current parts. No data changes."},
		wait,
		{Hosts: hosts, SQL: "SYSTEM START MERGES " + f.table.SQL(), Consequence: "Never leave this out: parts would pile up, and no mutation would move."},
	}
}

// rootOf describes the group's mutation, whose id may differ from shard to shard.
func (j *judgement) rootOf(group []finding) *reports.Mutation {
	root := j.reportMutation(*group[0].mutation)
	for _, f := range group {
		if f.mutation == nil {
			continue
		}
		for _, m := range j.mutationsNear(f) {
			if m.ID == root.ID && f.mutation.ID == root.ID {
				root.Hosts, root.PartsToDo = distinct.Append(root.Hosts, m.host), max(root.PartsToDo, m.PartsToDo)
			}
		}
	}
	slices.Sort(root.Hosts)
	return &root
}

// killMutations gives up the group's root mutation, and the copies of it that further tries, or a database's other replicas, have added.
func (j *judgement) killMutations(group []finding) []reports.Cure {
	var targets []cure.Target
	for _, f := range group {
		for _, m := range j.mutationsNear(f) {
			if m.host == f.mutationHost && (m.ID == f.mutation.ID || (f.tries > 1 || f.scope.database || f.mutation.FailReason != "") && m.Command == f.mutation.Command) {
				targets = append(targets, j.cureTarget(*m.Mutation, m.host, j.shardOf(f.table, f.member)))
			}
		}
	}
	return killCures(targets)
}

// cureFailingMutations gives up those that are no blocker's root. They hold only their table, so far.
func (j *judgement) cureFailingMutations() {
	var targets []cure.Target
	for _, host := range slices.Sorted(maps.Keys(j.hosts)) {
		facts := j.hosts[host]
		for _, m := range facts.failingMutations() {
			switch {
			case slices.ContainsFunc(j.queue.Blockers, func(b reports.Blocker) bool { return b.Mutation != nil && b.Table == m.Table.String() }):
			case cure.LacksPart(m.FailReason):
				j.warn("%s on %s: %s If its fetches were stopped, run there: %s", m.Table, host, cure.NoKill, cure.StartFetches(m.Table, nil).SQL)
			case m.Fails():
				// A kill on each host is right whatever the shards are.
				targets = append(targets, j.cureTarget(m, host, host))
				if facts.waiting != nil && facts.waiting.statement().Target == m.Table {
					j.queue.Cure = addCure(j.queue.Cure, endWait(facts.waiting, []string{host}))
					if neverTwice(facts.waiting) {
						j.warn("%s: %s", facts.waiting.Name, cure.Repeats)
					}
				}
			}
		}
	}
	j.queue.Cure = append(j.queue.Cure, killCures(targets)...)
}

// failingMutations returns the oldest of each table, and its copies. Other later ones fail with it, and run once it is gone.
func (f *hostFacts) failingMutations() (failing []cluster.Mutation) {
	for _, m := range f.mutations {
		at := slices.IndexFunc(failing, func(o cluster.Mutation) bool { return o.Table == m.Table })
		if at >= 0 && failing[at].Command == m.Command {
			m.FailReason = failing[at].FailReason // a copy may not have had its turn
			failing = append(failing, m)
		} else if at < 0 && m.FailReason != "" {
			failing = append(failing, m)
		}
	}
	return failing
}

func (j *judgement) cureTarget(m cluster.Mutation, host, shard string) cure.Target {
	facts := j.factsOf(host)
	return cure.Target{Table: m.Table, ID: m.ID, Command: m.Command, Host: host, Shard: shard, Leftovers: facts.leftovers[m.Table]}
}

func killCures(targets []cure.Target) (cures []reports.Cure) {
	for _, step := range cure.KillMutation(targets) {
		cures = append(cures, reportCure(step))
	}
	return cures
}

func reportCure(step cure.Step) reports.Cure {
	return reports.Cure{Hosts: step.Hosts, SQL: step.SQL, Consequence: step.Consequence}
}

func cureStop(b *reports.Blocker, group []finding) {
	var hosts []string
	for _, f := range group {
		hosts = distinct.Of(append(hosts, f.stopHosts...))
	}
	f := group[0]
	b.Chain = append(b.Chain, fmt.Sprintf("%s waits for work on %s that %s does not begin, as after SYSTEM STOP %s",
		label(f.current), f.table, eachHost(hosts), f.stop))
	b.Advice = "Find out who stopped it and why, then start it. No kill is needed." + notOnCluster
	b.Cure = append(b.Cure, reports.Cure{
		Hosts: hosts, SQL: "SYSTEM START " + f.stop + " " + f.table.SQL(),
		Consequence: "The table's work goes on, and the entry with it. Other tables stay stopped, if they are.",
	})
}

func (j *judgement) cureLongStatement(b *reports.Blocker, group []finding) {
	f, executors := group[0], hostsWhere(group, func(f finding) string { return f.executor })
	if f.merge != nil {
		j.cureMerge(b, group, executors)
		return
	}
	b.Chain = append(b.Chain, fmt.Sprintf("%s is still running on %s", label(f.current), strings.Join(executors, ", ")))
	b.Advice = "Let the statement finish, or stop it with KILL QUERY." + notOnCluster
	if facts := j.hosts[f.member.address]; len(f.current.statement().Commands) > 0 && (facts == nil || facts.err != nil || facts.mutationsErr != nil) {
		b.Advice += " The hosts' mutations could not be read, so it may be waiting for one: see system.mutations there."
	}
	b.Cure = append(b.Cure, reports.Cure{
		Hosts: executors,
		SQL:   "KILL QUERY WHERE " + cluster.RunsEntry(f.current.Name),
		Consequence: "The entry fails on these hosts and stays done on any that finished it, so their schemas may differ. " +
			"What it has written so far stays. " + resubmits,
	})
}

// cureMerge frees a worker from an OPTIMIZE. On a replicated table KILL QUERY does not end its wait,
// and SYSTEM STOP MERGES makes that endless.
func (j *judgement) cureMerge(b *reports.Blocker, group []finding, executors []string) {
	f := group[0]
	b.Chain = append(b.Chain, fmt.Sprintf("%s waits for a merge that is %.0f%% done", label(f.current), 100*f.merge.Progress))
	b.Advice = "Let the merge finish, or free the queue with all the steps below, in order." + notOnCluster
	switch {
	case j.replicaOf(f.table, f.executor) == nil:
		b.Cure = cancelMerges(f, executors, reports.Cure{
			Hosts: executors, SQL: "KILL QUERY WHERE " + cluster.RunsEntry(f.current.Name) + " SYNC",
			Consequence: "This waits until the entry has failed. " + resubmits,
		})
	case slices.ContainsFunc(group, func(f finding) bool { return f.tries >= maxTries }):
		b.Advice = "Let the merge finish. This is the entry's last try, and to interrupt it would start a retry loop."
	default:
		b.Advice = "Let the merge finish, or end the worker's wait for it. Do not stop merges: the entry would wait for ever." + notOnCluster
		b.Cure = append(b.Cure, reports.Cure{
			Hosts: executors, SQL: "SYSTEM RESTART REPLICA " + f.table.SQL(),
			Consequence: "No data changes, but queries on the table fail on that host while it reloads. " +
				"The entry may be reported as failed, and the merge starts again in the background. " + resubmits,
		})
	}
}
