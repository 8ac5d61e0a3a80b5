package queue

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"ddlgate/internal/cluster"
	"ddlgate/internal/secret"
	"ddlgate/reports"
)

// longMerge is the age from which a merge is worth an operator's look.
const longMerge = time.Minute

// describe adds to the report what does not decide the state. It reports
// whether some host's mutations could not be read.
func (j *judgement) describe() (unchecked bool) {
	var logs []*logState
	for _, sc := range j.scopes {
		if sc.log != nil && !slices.Contains(logs, sc.log) {
			logs = append(logs, sc.log)
		}
	}
	for _, log := range logs {
		if j.queue.Source == "" {
			j.queue.Source, j.queue.Path = log.source, log.path
		}
		j.listEntries(log)
		if j.survey != nil {
			j.listFailures(log)
		}
		if log.database == "" {
			j.judgeCleanup(log)
			j.warnOfForeignQueue(log)
		}
	}
	j.warnOfStraySkips()
	if j.keeperOnly {
		j.warn("only Keeper was read, so mutations are not listed, a host with no entry to run may be down unnoticed, " +
			"and ages are by this machine's clock. A --host that answers gives all that")
		return true
	}
	for _, host := range slices.Sorted(maps.Keys(j.hosts)) {
		facts := j.hosts[host]
		j.listWork(host, facts)
		unchecked = unchecked || facts.mutationsErr != nil
		if facts.mutationsErr != nil && facts.err == nil {
			j.warn("mutations were not read on %v", facts.mutationsErr)
		}
	}
	slices.SortStableFunc(j.queue.Mutations, func(a, b reports.Mutation) int { return cmp.Compare(b.AgeSeconds, a.AgeSeconds) })
	slices.SortStableFunc(j.queue.Merges, func(a, b reports.Merge) int { return cmp.Compare(b.ElapsedSeconds, a.ElapsedSeconds) })
	if j.survey != nil {
		j.warnOfReplicas()
		j.cureFailingMutations()
	}
	return unchecked
}

func (j *judgement) listEntries(log *logState) {
	for _, entry := range log.open {
		j.queue.Entries = append(j.queue.Entries, reports.QueueEntry{
			Entry: entry.Name, Database: log.database, Query: secret.Hide(entry.Query), AgeSeconds: wholeSeconds(j.age(entry.Created)),
			Active:  append([]string{}, slices.Sorted(maps.Keys(entry.active))...),
			Waiting: append([]string{}, entry.waiting...), Finished: entry.finished,
		})
	}
}

func (j *judgement) reportMutation(m cluster.Mutation) reports.Mutation {
	age := j.age(m.Created)
	return reports.Mutation{
		ID: m.ID, Command: secret.Hide(m.Command), Database: m.Table.Database, Table: m.Table.Table, Hosts: []string{},
		AgeSeconds: wholeSeconds(age), PartsToDo: m.PartsToDo, FailReason: secret.Hide(m.FailReason),
		Overdue: j.survey != nil && j.survey.MaxMutationAge > 0 && age > j.survey.MaxMutationAge,
	}
}

// listWork adds a host's mutations and long merges. A request lists only those of its own tables.
func (j *judgement) listWork(host string, facts *hostFacts) {
	for _, mutation := range facts.mutations {
		if j.survey == nil && !slices.ContainsFunc(j.routes, func(r route) bool { return r.table == mutation.Table }) {
			continue
		}
		m := j.reportMutation(mutation)
		i := slices.IndexFunc(j.queue.Mutations, func(o reports.Mutation) bool {
			return o.ID == m.ID && o.Table == m.Table && o.Database == m.Database && o.Command == m.Command
		})
		if i < 0 {
			i, j.queue.Mutations = len(j.queue.Mutations), append(j.queue.Mutations, m)
		}
		listed := &j.queue.Mutations[i]
		listed.Hosts = append(listed.Hosts, host)
		listed.AgeSeconds, listed.PartsToDo = max(listed.AgeSeconds, m.AgeSeconds), max(listed.PartsToDo, m.PartsToDo)
		listed.FailReason, listed.Overdue = cmp.Or(listed.FailReason, m.FailReason), listed.Overdue || m.Overdue
	}
	for _, m := range facts.merges {
		if j.survey != nil && !m.Mutation && m.Elapsed >= longMerge {
			j.queue.Merges = append(j.queue.Merges, reports.Merge{
				Host: host, Database: m.Table.Database, Table: m.Table.Table, ElapsedSeconds: wholeSeconds(m.Elapsed), Progress: m.Progress, Bytes: m.Bytes,
			})
		}
	}
}

// warnOfReplicas names the tables on which a statement would be refused.
func (j *judgement) warnOfReplicas() {
	tables := make(map[string]bool)
	for _, sc := range j.scopes {
		for _, m := range sc.members {
			facts := cmp.Or(j.hosts[m.address], &hostFacts{})
			if facts.replicasErr != nil && facts.err == nil {
				j.warn("inactive replicas were not looked for on %v", facts.replicasErr)
			}
			for _, replica := range facts.replicas {
				if missing := j.missingIn(replica); missing != nil && !j.excused(missing, m, sc.members) {
					tables[replica.Table.String()] = true
				}
			}
		}
	}
	for _, b := range j.queue.Blockers {
		if b.Cause == reports.CauseInactiveReplica {
			delete(tables, b.Table)
		}
	}
	const mostNames = 5
	names := slices.Sorted(maps.Keys(tables))
	if len(names) > mostNames {
		j.warn("%d tables have an inactive replica, which blocks statements on them: %s and more", len(names), strings.Join(names[:mostNames], ", "))
	} else if len(names) > 0 {
		j.warn("an inactive replica blocks statements on %s", strings.Join(names, ", "))
	}
}

// warnOfForeignQueue notes the one sign of a wrong path that cannot be told from a cluster that has run no DDL yet.
func (j *judgement) warnOfForeignQueue(log *logState) {
	listed := make(map[string]bool)
	for _, entry := range log.entries {
		for _, host := range entry.Hosts {
			listed[host] = true
		}
	}
	for _, sc := range j.scopes {
		known := func(m member) bool {
			return slices.ContainsFunc(m.names, func(name string) bool { return listed[name] })
		}
		if sc.log == log && j.pathGiven && len(listed) > 0 && len(sc.members) > 0 && !slices.ContainsFunc(sc.members, known) {
			j.warn("no entry of %s is for a host of %s: check that this is that cluster's queue", log.path, sc.name)
		}
	}
}

// warnOfStraySkips catches a --skip-host that is spelt otherwise than the host that it means.
func (j *judgement) warnOfStraySkips() {
	if !slices.ContainsFunc(j.queue.Blockers, func(b reports.Blocker) bool { return b.Cause == reports.CauseHostDown }) {
		return
	}
	for _, skipped := range j.skipped {
		one := cluster.Options{SkipHosts: []string{skipped}}
		if !slices.ContainsFunc(j.scopes, func(sc *scope) bool {
			return slices.ContainsFunc(sc.members, func(m member) bool { return slices.ContainsFunc(m.names, one.Skips) })
		}) {
			j.warn("--skip-host %s names no host of %s; spell it as this report does", skipped, strings.Join(j.queue.Clusters, ", "))
		}
	}
}
