package queue

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"ddlgate/internal/cluster"
	"ddlgate/internal/distinct"
	"ddlgate/internal/secret"
	"ddlgate/parser"
	"ddlgate/reports"
)

// findErrors shows why an entry fails again and again, which Keeper does not record.
func findErrors(hosts []string, entry *Entry) reports.Cure {
	return reports.Cure{
		Hosts:       hosts,
		SQL:         "SELECT event_time, exception FROM system.query_log WHERE " + cluster.RunsEntry(entry.Name) + " AND exception != '' ORDER BY event_time DESC LIMIT 3",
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
	b.Advice = "Start the host: it then runs the entries that it missed. If it is running already, give it a minute to reconnect. For planned maintenance, pass " + skipFlags(b.Hosts) + ". "
	if !f.scope.database {
		b.Advice += "If it is gone for good, take it out of <remote_servers> on every host, and drop its replicas with SYSTEM DROP REPLICA."
		return
	}
	b.Advice += "If it is gone for good, drop it with SYSTEM DROP DATABASE REPLICA."
	for _, m := range f.scope.members {
		if slices.Contains(b.Hosts, m.address) && m.host.DatabaseReplica != "" {
			b.Cure = append(b.Cure, reports.Cure{
				Hosts:       liveHost(f.scope),
				SQL:         "SYSTEM DROP DATABASE REPLICA " + parser.QuoteString(m.host.DatabaseReplica) + " FROM DATABASE " + parser.QuoteName(f.scope.name),
				Consequence: "Only if the host will never return: it could not rejoin the database. The replicas of its tables stay registered.",
			})
		}
	}
}

// liveHost picks one live host of a database.
func liveHost(sc *scope) []string {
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
		b.Chain = append(b.Chain, fmt.Sprintf("%s waits for every replica of %s", label(f.current), f.table))
	}
	if f.missing.readOnly {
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
		if slices.Contains(paths, f.missing.path) {
			continue
		}
		paths = append(paths, f.missing.path)
		if len(f.missing.names) == 0 {
			b.Chain = append(b.Chain, fmt.Sprintf("%d of the replicas under %s/replicas are not active", f.missing.count, f.missing.path))
		}
		for _, name := range f.missing.names {
			b.Chain = append(b.Chain, fmt.Sprintf("the replica %s of %s is registered under %s, but not active", name, f.table, f.missing.path))
			b.Cure = addCure(b.Cure, reports.Cure{
				Hosts: []string{f.member.address}, SQL: "SYSTEM DROP REPLICA " + parser.QuoteString(name) + " FROM TABLE " + f.table.SQL(),
				Consequence: "Only if that server will never return: its copy of the table could not rejoin, and rows that only it holds are lost.",
			})
		}
	}
}

// explainFailures quotes the hosts' errors or, where none is known, adds the query that finds them.
func explainFailures(b *reports.Blocker, group []finding) {
	links := len(b.Chain)
	for _, f := range group {
		if f.failure.Code != 0 {
			b.Chain = distinct.Append(b.Chain, "it fails with: "+secret.Known{SQL: f.entry.Query}.Hide(f.failure.Message))
		}
	}
	if len(b.Chain) == links {
		b.Cure = append(b.Cure, findErrors(b.Hosts, group[0].entry.Entry))
	}
}

func cureFailingEntry(b *reports.Blocker, group []finding) {
	f := group[0]
	b.Chain = append(b.Chain, fmt.Sprintf("%s fails %s, and tries it again every few seconds", eachHost(b.Hosts), label(f.entry.Entry)))
	explainFailures(b, group)
	b.Advice = "Remove the cause on that host, and its next try succeeds."
	if f.scope.database {
		b.Advice += " If it keeps failing, the replica may rebuild the database from Keeper, and move the tables that differ to " + f.scope.name + "_broken_tables."
	}
}

func (j *judgement) cureRetryLoop(b *reports.Blocker, group []finding) {
	f := group[0]
	b.Chain = append(b.Chain, fmt.Sprintf("%s has failed %d times, and the workers return to it for ever without finishing it", label(f.entry.Entry), f.tries))
	explainFailures(b, group)
	b.Advice = "Restarts do not help. Remove the cause if you can, and look again; if the entry still fails, delete it in Keeper. " +
		"Each try may have taken effect, so see system.mutations before you submit the statement again."
	b.Cure = append(b.Cure, reports.Cure{
		Hosts:   []string{},
		Command: "rmr " + parser.QuoteString(path.Join(j.chroot, f.scope.log.path, f.entry.Name)),
		Consequence: "In clickhouse-keeper-client; zkCli.sh calls it deleteall. Put any <zookeeper><root> before the path if it is missing. " +
			"The hosts that have not run the statement never will. " + resubmits,
	})
	if f.mutation == nil {
		return
	}
	b.Mutation = j.rootOf(group)
	b.Chain = append(b.Chain, fmt.Sprintf("mutation %s of %s is unfinished, and may be why it failed", f.mutation.ID, f.table))
	if f.mutation.FailReason != "" {
		b.Cure = append(b.Cure, j.killMutations(group)...)
	}
}
