package queue

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"ddlgate/parser"
	"ddlgate/reports"
)

const resubmits = "A client that timed out may submit the statement again: stop the deploy first."

// blockers joins the findings of the hosts that share a root cause.
func (j *judgement) blockers() []reports.Blocker {
	var groups [][]finding
	for _, f := range j.findings {
		i := slices.IndexFunc(groups, func(group []finding) bool { return sameRoot(group[0], f) })
		switch {
		case i < 0:
			groups = append(groups, []finding{f})
		case !slices.ContainsFunc(groups[i], func(g finding) bool { return g.member.address == f.member.address }):
			groups[i] = append(groups[i], f)
		}
	}
	var blockers []reports.Blocker
	for _, group := range groups {
		// The entry that is stuck on a replica says more than the bare table.
		stuck := func(other []finding) bool {
			return other[0].entry != nil && other[0].lack != nil && other[0].table == group[0].table
		}
		if group[0].entry != nil || group[0].lack == nil || !slices.ContainsFunc(groups, stuck) {
			blockers = append(blockers, j.blocker(group))
		}
	}
	return blockers
}

func sameRoot(a, b finding) bool {
	command := func(f finding) string {
		if f.mutation == nil {
			return ""
		}
		return f.mutation.Command
	}
	return a.cause == b.cause && a.entry == b.entry && a.table == b.table && a.evidence == b.evidence && a.earlier() == b.earlier() &&
		a.unrecognised == b.unrecognised && a.beyond == b.beyond && command(a) == command(b) && (a.lack == nil || a.lack.readOnly == b.lack.readOnly)
}

// earlier names the entry that the worker is in, if that is not the one that it has yet to finish.
func (f finding) earlier() string {
	if f.occupant == nil || f.occupant.Name == f.entry.Name {
		return ""
	}
	return f.occupant.Name
}

func (j *judgement) blocker(group []finding) reports.Blocker {
	f := group[0]
	b := reports.Blocker{Cause: f.cause, Hosts: hostsOf(group), Chain: []string{}, Cure: []reports.Cure{}}
	if f.table.Table != "" {
		b.Table = f.table.String()
	}
	if f.entry != nil {
		age := wholeSeconds(j.age(f.entry.Created))
		b.Entry, b.Query, b.AgeSeconds = f.entry.Name, parser.Mask(f.entry.Query), &age
		if link := behind(group); link != "" {
			b.Chain = append(b.Chain, link)
		}
		if f.earlier() != "" {
			b.Chain = append(b.Chain, fmt.Sprintf("%s has not begun: the worker is still in %s, which the queue no longer shows as running: %s",
				label(f.entry.Entry), f.earlier(), parser.Mask(f.occupant.Query)))
		}
	}
	switch f.cause {
	case reports.CauseMutation, reports.CauseFailingMutation:
		j.cureMutation(&b, group)
	case reports.CauseLongStatement:
		j.cureLongStatement(&b, group)
	case reports.CauseHostDown:
		cureHostDown(&b, f)
	case reports.CauseHostNotTakingTasks:
		cureIdleHost(&b, f)
	case reports.CauseInactiveReplica:
		cureInactiveReplica(&b, group)
	case reports.CauseRetryLoop:
		j.cureRetryLoop(&b, group)
	}
	return b
}

func hostsOf(group []finding) []string {
	var hosts []string
	for _, f := range group {
		hosts = append(hosts, f.member.address)
	}
	return hosts
}

// behind names what waits for the group's entry.
func behind(group []finding) string {
	head := group[0].entry
	later := slices.DeleteFunc(slices.Clone(group[0].scope.log.open), func(entry *openEntry) bool {
		return entry.Number <= head.Number || !slices.ContainsFunc(group, func(f finding) bool { return slices.ContainsFunc(f.member.names, entry.holds) })
	})
	switch len(later) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("%s waits for %s", label(later[0].Entry), head.Name)
	}
	return fmt.Sprintf("%s and %d more wait for %s", label(later[0].Entry), len(later)-1, head.Name)
}

// label is an entry's name with the kind and target of its statement.
func label(entry *Entry) string {
	statement := entry.statement()
	if statement.Kind == parser.Unparsed {
		return entry.Name
	}
	kind := strings.ToUpper(strings.ReplaceAll(string(statement.Kind), "_", " "))
	return fmt.Sprintf("%s (%s)", entry.Name, strings.TrimSpace(kind+" "+statement.Target.String()))
}

func (j *judgement) cureMutation(b *reports.Blocker, group []finding) {
	f := group[0]
	b.Mutation = j.rootOf(group)
	b.Chain = append(b.Chain, fmt.Sprintf("%s waits for mutation %s of %s", label(f.occupant), f.mutation.ID, f.table))
	b.Advice = "Let the mutation finish, or stop it with KILL MUTATION."
	if f.cause == reports.CauseFailingMutation {
		b.Chain = append(b.Chain, fmt.Sprintf("mutation %s fails, and is retried for ever", f.mutation.ID))
		b.Advice = "The mutation will not finish by itself. Remove what makes it fail, or stop it with KILL MUTATION."
	}
	b.Advice += " Send that without ON CLUSTER, or it queues behind the blockage."
	if j.keeperOnly {
		b.Advice += " Keeper does not show whether the mutation is slow or failing."
	}
	if j.lockingRelease {
		b.Advice += " This server's release is too old to have KILL MUTATION."
	}
	b.Cure = j.killMutations(group)
}

// rootOf describes the group's mutation, whose id may differ from shard to shard.
func (j *judgement) rootOf(group []finding) *reports.Mutation {
	root := j.reportMutation(*group[0].mutation)
	for _, f := range group {
		if f.mutation != nil && f.mutation.ID == root.ID {
			root.Hosts, root.PartsToDo = appendNew(root.Hosts, f.mutationHost), max(root.PartsToDo, f.mutation.PartsToDo)
		}
	}
	return &root
}

// killMutations has one host of each shard kill a replicated mutation, and every host its own plain one.
func (s *snapshot) killMutations(group []finding) []reports.Cure {
	var cures []reports.Cure
	served := make(map[string]bool)
	for _, f := range group {
		shard := s.shardOf(f.table, f.member)
		if f.mutation == nil || replicated(*f.mutation) && served[shard] {
			continue
		}
		served[shard] = true
		sql := fmt.Sprintf("KILL MUTATION WHERE database = %s AND table = %s AND mutation_id = %s",
			parser.QuoteString(f.table.Database), parser.QuoteString(f.table.Table), parser.QuoteString(f.mutation.ID))
		cures = addCure(cures, reports.Cure{Hosts: []string{f.mutationHost}, SQL: sql, Consequence: killConsequence(f)})
	}
	return cures
}

func addCure(cures []reports.Cure, cure reports.Cure) []reports.Cure {
	i := slices.IndexFunc(cures, func(c reports.Cure) bool { return c.SQL == cure.SQL })
	if i < 0 {
		return append(cures, cure)
	}
	cures[i].Hosts = appendNew(cures[i].Hosts, cure.Hosts[0])
	return cures
}

// mutating lists the commands that are a mutation and nothing else, so that a retry adds another.
var mutating = []parser.Op{
	parser.OpDelete, parser.OpUpdate, parser.OpMaterializeColumn, parser.OpMaterializeIndex, parser.OpMaterializeProjection,
	parser.OpMaterializeStatistics, parser.OpMaterializeTTL, parser.OpApplyDeletedMask, parser.OpRewriteParts,
}

func killConsequence(f finding) string {
	text := "Nothing is rolled back: parts already rewritten keep the change, and the others never get it."
	if command := f.mutation.Command; strings.Contains(command, "MODIFY COLUMN") || strings.Contains(command, "RENAME COLUMN") {
		text = "The column may be left half converted, and unreadable in the parts not yet reached, until it is altered back."
	}
	if replicated(*f.mutation) && f.cause != reports.CauseRetryLoop &&
		slices.ContainsFunc(f.occupant.statement().Commands, func(c *parser.Command) bool { return slices.Contains(mutating, c.Op) }) {
		text += fmt.Sprintf(" The worker may take the kill for a passing fault and submit its mutation anew, up to %d times in all: "+
			"run ddlgate queue again for the new id.", maxTries)
	}
	return text + " " + resubmits
}

func (j *judgement) cureLongStatement(b *reports.Blocker, group []finding) {
	f := group[0]
	var executors []string
	for _, f := range group {
		executors = appendNew(executors, cmp.Or(f.executor, f.member.address))
	}
	if f.merge != nil {
		b.Chain = append(b.Chain, fmt.Sprintf("%s waits for a merge that is %.0f%% done", label(f.occupant), 100*f.merge.progress))
	} else {
		b.Chain = append(b.Chain, fmt.Sprintf("%s is still running on %s", label(f.occupant), strings.Join(executors, ", ")))
	}
	b.Advice = "Let the statement finish, or stop it with KILL QUERY. Send that without ON CLUSTER, or it queues behind the blockage."
	if facts := j.hosts[f.member.address]; len(f.occupant.statement().Commands) > 0 && (facts == nil || facts.err != nil || facts.mutationsErr != nil) {
		b.Advice += " The hosts' mutations could not be read, so it may be waiting for one: see system.mutations there."
	}
	b.Cure = append(b.Cure, reports.Cure{
		Hosts: executors,
		SQL:   "KILL QUERY WHERE " + runs(f.occupant),
		Consequence: "The entry fails on these hosts and stays done on any that finished it, so their schemas may differ. " +
			"What it has written so far stays. " + resubmits,
	})
	if f.merge != nil {
		b.Cure = append(b.Cure, reports.Cure{
			Hosts: executors, SQL: "SYSTEM STOP MERGES " + f.table.SQL(),
			Consequence: "This cancels the merge, which KILL QUERY does not. Run SYSTEM START MERGES " + f.table.SQL() +
				" as soon as the entry is finished, or parts pile up.",
		})
	}
}

// runs is the condition that finds a worker's query for an entry.
func runs(entry *Entry) string {
	return "query LIKE " + parser.QuoteString("/* ddl_entry="+entry.Name+" */%")
}

// findErrors shows why an entry fails again and again, which Keeper does not record.
func findErrors(hosts []string, entry *Entry) reports.Cure {
	return reports.Cure{
		Hosts:       hosts,
		SQL:         "SELECT event_time, exception FROM system.query_log WHERE " + runs(entry) + " AND exception != '' ORDER BY event_time DESC LIMIT 3",
		Consequence: "Changes nothing. It shows the entry's latest errors, if the worker has tried it.",
	}
}

func skipFlags(hosts []string) string { return "--skip-host " + strings.Join(hosts, " --skip-host ") }

// eachHost is the subject of a sentence about all of a blocker's hosts.
func eachHost(hosts []string) string {
	if len(hosts) == 1 {
		return hosts[0]
	}
	return "each of " + strings.Join(hosts, ", ")
}

func cureHostDown(b *reports.Blocker, f finding) {
	if f.entry != nil {
		b.Chain = append(b.Chain, label(f.entry.Entry)+" waits for "+strings.Join(b.Hosts, ", "))
	}
	b.Chain = append(b.Chain, eachHost(b.Hosts)+" "+f.evidence)
	b.Advice = "Start the host: it then runs the entries that it missed. For planned maintenance, pass " + skipFlags(b.Hosts) + ". "
	if !f.scope.database {
		b.Advice += "If it is gone for good, take it out of <remote_servers> on every host, and drop its replicas with SYSTEM DROP REPLICA."
		return
	}
	b.Advice += "If it is gone for good, drop it with SYSTEM DROP DATABASE REPLICA."
	for _, m := range f.scope.members {
		if slices.Contains(b.Hosts, m.address) && m.host.DatabaseReplica != "" {
			b.Cure = append(b.Cure, reports.Cure{
				Hosts:       survivor(f.scope),
				SQL:         "SYSTEM DROP DATABASE REPLICA " + parser.QuoteString(m.host.DatabaseReplica) + " FROM DATABASE " + parser.QuoteName(f.scope.name),
				Consequence: "Only if the host will never return: it could not rejoin the database. The replicas of its tables stay registered.",
			})
		}
	}
}

// survivor picks one live host of a database.
func survivor(sc *scope) []string {
	for _, m := range sc.members {
		if sc.log.live[m.address] {
			return []string{m.address}
		}
	}
	return []string{}
}

func cureIdleHost(b *reports.Blocker, f finding) {
	if f.unrecognised {
		b.Chain = append(b.Chain, fmt.Sprintf("%s does not find itself in the cluster %s, so it skips the entries in silence", eachHost(b.Hosts), f.scope.name))
		b.Advice = "In <remote_servers>, give the host a name that resolves there to one of its own addresses, and its own tcp_port. " +
			"It will not go back to the entries that it skipped: run those on it by hand, without ON CLUSTER."
		b.Cure = append(b.Cure, reports.Cure{
			Hosts:       b.Hosts,
			SQL:         "SELECT host_name, host_address, port, is_local FROM system.clusters WHERE cluster = " + parser.QuoteString(f.scope.name),
			Consequence: "Changes nothing. The host is mended when its own row has is_local = 1.",
		}, reports.Cure{
			Hosts: b.Hosts, SQL: "SYSTEM DROP DNS CACHE",
			Consequence: "Harmless, and with SYSTEM RELOAD CONFIG enough where only the name's address has changed.",
		})
		return
	}
	b.Chain = append(b.Chain, fmt.Sprintf("%s is up, but has not begun %s", eachHost(b.Hosts), label(f.entry.Entry)))
	if f.beyond > 0 {
		b.Chain = append(b.Chain, fmt.Sprintf("the worker has seen entry number %d, so the queue was made anew under it, and it passes over lower numbers", f.beyond))
		b.Advice = "Restart the server. Its worker then starts from the oldest entry, and runs those that it passed over."
		return
	}
	b.Cure = append(b.Cure, findErrors(b.Hosts, f.entry.Entry))
	b.Advice = "Search the host's log for DDLWorker. Its worker may have lost Keeper, read another <distributed_ddl><path>, " +
		"or be failing this entry again and again. Restarting the server restarts the worker. To go on without it, pass " + skipFlags(b.Hosts) + "."
}

func cureInactiveReplica(b *reports.Blocker, group []finding) {
	f := group[0]
	if f.entry != nil {
		b.Chain = append(b.Chain, fmt.Sprintf("%s waits for every replica of %s", label(f.occupant), f.table))
	}
	if f.lack.readOnly {
		b.Chain = append(b.Chain, fmt.Sprintf("%s is read-only on %s", f.table, strings.Join(b.Hosts, ", ")))
		b.Advice = "The replica has lost its Keeper session, or its metadata there. See zookeeper_exception in system.replicas."
		b.Cure = append(b.Cure, reports.Cure{
			Hosts: b.Hosts, SQL: "SYSTEM RESTART REPLICA " + f.table.SQL(),
			Consequence: "The table is unavailable on that host for a moment. If its metadata is lost, SYSTEM RESTORE REPLICA is needed too.",
		})
		return
	}
	b.Advice = "Start the replica's server. If it is gone for good, unregister it with SYSTEM DROP REPLICA: " +
		"taking it out of the cluster's definition is not enough."
	var paths []string
	for _, f := range group {
		if slices.Contains(paths, f.lack.path) {
			continue
		}
		paths = append(paths, f.lack.path)
		if len(f.lack.names) == 0 {
			b.Chain = append(b.Chain, fmt.Sprintf("%d of the replicas under %s/replicas are not active", f.lack.count, f.lack.path))
		}
		for _, name := range f.lack.names {
			b.Chain = append(b.Chain, fmt.Sprintf("the replica %s of %s is registered under %s, but not active", name, f.table, f.lack.path))
			b.Cure = addCure(b.Cure, reports.Cure{
				Hosts: []string{f.member.address}, SQL: "SYSTEM DROP REPLICA " + parser.QuoteString(name) + " FROM TABLE " + f.table.SQL(),
				Consequence: "Only if that server will never return: its copy of the table could not rejoin, and rows that only it holds are lost.",
			})
		}
	}
}

func (j *judgement) cureRetryLoop(b *reports.Blocker, group []finding) {
	f := group[0]
	b.Chain = append(b.Chain, fmt.Sprintf("%s has failed %d times, and the workers return to it for ever without finishing it", label(f.entry.Entry), f.tries))
	b.Advice = "Restarts do not help. Find out why it failed, then delete the entry in Keeper."
	b.Cure = append(b.Cure, findErrors(b.Hosts, f.entry.Entry))
	if f.mutation != nil {
		b.Mutation = j.rootOf(group)
		b.Chain = append(b.Chain, fmt.Sprintf("mutation %s of %s is unfinished, and may be why it failed", f.mutation.ID, f.table))
		b.Cure = append(b.Cure, j.killMutations(group)...)
	}
	b.Cure = append(b.Cure, reports.Cure{
		Hosts:   []string{},
		Command: "rmr " + parser.QuoteString(path.Join(j.chroot, f.scope.log.path, f.entry.Name)),
		Consequence: "In clickhouse-keeper-client; zkCli.sh calls it deleteall. Put any <zookeeper><root> before the path if it is missing. " +
			"The hosts that have not run the statement never will. " + resubmits,
	})
	if f.table.Table != "" {
		b.Cure = append(b.Cure, reports.Cure{
			Hosts: b.Hosts, SQL: "SYSTEM RESTART REPLICA " + f.table.SQL(),
			Consequence: "The table is unavailable on that host for a moment.",
		})
	}
}
