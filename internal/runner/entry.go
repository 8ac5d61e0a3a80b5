package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"ddlgate/internal/cluster"
	"ddlgate/internal/journal"
	"ddlgate/internal/queue"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/rules"
)

// tagOf returns the query id and the digest that a submission left in its entry.
func tagOf(entry queue.Entry) (id, digest string) {
	if comment := entry.Settings["log_comment"]; strings.HasPrefix(comment, tagPrefix) {
		id, digest, _ = strings.Cut(comment, " ")
	}
	return id, digest
}

// pick finds the attempt's entries among those that came after its position: by its tag where
// settings travel with an entry, else by content and initiator. Where entries cannot be told
// apart it returns them all. sure is false if they only resemble the statement.
func (f *flight) pick(entries []queue.Entry) (found []queue.Entry, sure bool) {
	var tagged, equal, alike []queue.Entry
	for _, entry := range entries {
		id, _ := tagOf(entry)
		// A proxy may change a query id, and a host its name, so these only speak against a vague likeness.
		foreign := entry.InitialQueryID != "" && entry.InitialQueryID != f.queryID() ||
			entry.Initiator != "" && f.attempt.Initiator != "" && !strings.EqualFold(entry.Initiator, f.attempt.Initiator)
		switch likeness := f.likeEntry(entry); {
		case id == f.attempt.QueryID, entry.InitialQueryID == f.attempt.QueryID:
			tagged = append(tagged, entry)
		case id != "":
		case likeness == same:
			equal = append(equal, entry)
		case likeness == similar && !foreign:
			alike = append(alike, entry)
		}
	}
	ours := slices.DeleteFunc(slices.Clone(equal), func(e queue.Entry) bool { return !strings.EqualFold(e.Initiator, f.attempt.Initiator) })
	for _, found := range [][]queue.Entry{tagged, ours, equal} {
		if len(found) > 0 {
			return found, true
		}
	}
	return alike, false
}

// afterFailure is how long the other hosts are awaited once one has failed, so that the table is whole.
const afterFailure = 10 * time.Second

// awaitEntries follows the statement's entries until every host has reported.
func (f *flight) awaitEntries(ctx context.Context) error {
	entries, err := f.readEntries(ctx)
	if err != nil {
		return err
	}
	var failed time.Time
	queued := entryWatch{flight: f, looked: time.Now()}
	err = f.watch(ctx, func() (bool, error) {
		if err := f.readHosts(ctx, entries); err != nil {
			return false, err
		}
		left := f.hostsIn(reports.HostRunning, reports.HostWaiting)
		if failed.IsZero() && len(f.hostsIn(reports.HostFailed)) > 0 {
			failed = time.Now()
		}
		if len(left) == 0 || !failed.IsZero() && !f.resumed && time.Since(failed) > afterFailure {
			return true, nil
		}
		total := int64(len(f.run.Hosts))
		f.wait(total-int64(len(left)), total, "waiting for %s to run %s%s", some(left), some(f.attempt.Entries), queued.hint)
		return false, queued.check(ctx)
	})
	if err != nil {
		return err
	}
	return f.judgeHosts(ctx)
}

func (f *flight) readEntries(ctx context.Context) (entries []queue.Entry, err error) {
	if f.log == nil {
		return nil, f.doubt("the server no longer has the queue that held %s", some(f.attempt.Entries))
	}
	err = f.poll(ctx, func() (bool, error) {
		entries, err = f.log.After(ctx, *f.attempt.Position)
		return true, err
	})
	entries = slices.DeleteFunc(entries, func(e queue.Entry) bool { return !slices.Contains(f.attempt.Entries, e.Name) })
	// A queue that was made anew repeats the old names.
	if err == nil && (len(entries) < len(f.attempt.Entries) || f.resumed && slices.ContainsFunc(entries, f.unrelated)) {
		return nil, f.vanished()
	}
	return entries, err
}

func (f *flight) unrelated(entry queue.Entry) bool {
	id, _ := tagOf(entry)
	return (id == "" || id != f.attempt.QueryID) && f.likeEntry(entry) == different
}

func (f *flight) vanished() error {
	if f.attempt.State == journal.Stuck {
		// It was deleted, as the cure says.
		f.attempt.Partial = true
		return final{f.fail(&halt{message: "the statement's entry was deleted while it kept failing"})}
	}
	return f.doubt("%s is gone from the DDL queue, and not every host was seen to finish it", some(f.attempt.Entries))
}

// readHosts fills in each host's report.
func (f *flight) readHosts(ctx context.Context, entries []queue.Entry) error {
	var hosts []reports.HostRun
	for _, entry := range entries {
		status, err := f.log.Status(ctx, entry)
		if err != nil {
			return err
		}
		if status.Vanished {
			return f.vanished()
		}
		if len(status.Hosts) == 0 {
			return f.doubt("%s names no host, so nothing tells who is to run it", entry.Name)
		}
		slices.SortStableFunc(status.Hosts, func(a, b queue.HostStatus) int { return cmp.Or(int(b.State-a.State), a.Since.Compare(b.Since)) })
		for _, h := range status.Hosts {
			hosts = append(hosts, f.hostRun(entry, h))
		}
	}
	f.run.Hosts = hosts
	return nil
}

// alreadySo are the errors of a statement whose effect is there already: the table,
// database, column or user exists, or is gone.
var alreadySo = []int{10, 15, 44, 57, 60, 81, 82, 192, 493, 609}

func (f *flight) hostRun(entry queue.Entry, h queue.HostStatus) reports.HostRun {
	run := reports.HostRun{Host: h.Host, Entry: entry.Name, State: reports.HostWaiting}
	member := f.log.Database != "" || f.hosts[0].Cluster == "" ||
		slices.ContainsFunc(f.hosts, func(host cluster.Host) bool { return strings.EqualFold(host.Address(), h.Host) })
	switch {
	case h.State == queue.Finished && h.Code == 0:
		run.State = reports.HostDone
	case h.State == queue.Finished && slices.Contains(f.attempt.Succeeded, h.Host) && slices.Contains(alreadySo, h.Code):
		run.State, run.Message = reports.HostDone, "an earlier try did it"
	case h.State == queue.Finished && f.onlyMissesSkipped(h.Code, h.Message):
		run.State, run.Message = reports.HostDone, "an inactive replica has yet to follow"
	case h.State == queue.Finished:
		h.Message = cluster.HideSecrets(f.st.SQL, h.Message)
		run.State, run.Code, run.Message = reports.HostFailed, h.Code, f.safe(cluster.ServerMessage(h.Message))
		run.Reported = f.safe(h.Message)
	case h.Skipped:
		run.State, run.Message = reports.HostSkipped, "left out by --skip-host"
	case !member && f.resumed:
		run.State, run.Message = reports.HostSkipped, "it has left the cluster"
	case h.State == queue.Active:
		run.State = reports.HostRunning
	}
	return run
}

// onlyMissesSkipped reports whether an error says no more than --skip-host did: the change is made, but a replica is down.
func (f *flight) onlyMissesSkipped(code int, message string) bool {
	return code == codeUnfinished && len(f.client.Options().SkipHosts) > 0 &&
		strings.Contains(message, "replicas are inactive right now") && !strings.Contains(message, "timeout")
}

func (f *flight) hostsIn(states ...reports.HostState) (hosts []string) {
	for _, h := range f.run.Hosts {
		if slices.Contains(states, h.State) && !slices.Contains(hosts, h.Host) {
			hosts = append(hosts, h.Host)
		}
	}
	return hosts
}

// judgeHosts ends the wait for the entries.
func (f *flight) judgeHosts(ctx context.Context) error {
	failed := f.hostsIn(reports.HostFailed)
	if len(failed) == 0 {
		if len(f.hostsIn(reports.HostDone)) == 0 {
			return fmt.Errorf("every host of %s is left out", some(f.attempt.Entries))
		}
		return f.record(journal.Ran)
	}
	first := f.run.Hosts[slices.IndexFunc(f.run.Hosts, func(h reports.HostRun) bool { return h.State == reports.HostFailed })]
	h := &halt{outcome: reports.Failed, code: first.Code, message: fmt.Sprintf("There was an error on [%s]: %s", first.Host, first.Message)}
	if first.Code == codeUnfinished {
		f.blameMutation(ctx, h)
	}
	if len(f.hostsIn(reports.HostRunning, reports.HostWaiting)) > 0 {
		// It stays queued in the journal, so that the next run hears the other hosts out.
		h.advice = append(h.advice, rules.Advice{Text: "Some hosts have yet to run it, and will."})
		return h
	}
	for _, host := range f.hostsIn(reports.HostDone) {
		if !slices.ContainsFunc(failed, func(other string) bool { return f.shareOutcome(host, other) }) && !slices.Contains(f.attempt.Succeeded, host) {
			f.attempt.Succeeded = append(f.attempt.Succeeded, host)
		}
	}
	if f.attempt.Partial = len(f.attempt.Succeeded) > 0; f.attempt.Partial {
		h.advice = append(h.advice, rules.Advice{Text: fmt.Sprintf("It took effect on %s, so the hosts now differ.", some(f.attempt.Succeeded))})
	}
	return f.fail(h)
}

// shareOutcome reports whether one host's success means nothing once the other has failed. One replica
// runs a statement on a replicated table for its whole shard, and the others report success whatever happens.
func (f *flight) shareOutcome(a, b string) bool {
	shard := func(address string) int {
		if i := slices.IndexFunc(f.hosts, func(h cluster.Host) bool { return h.Address() == address }); i >= 0 {
			return f.hosts[i].Shard
		}
		return -1
	}
	oneRuns := len(f.st.Commands) > 0 || f.st.Kind == parser.Truncate
	return a == b || oneRuns && (f.resumed || !f.Step.Table.Defined || f.Step.Table.Replicated()) && shard(a) == shard(b)
}

// some lists the first few.
func some(items []string) string {
	const most = 3
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most-1], ", "), len(items)-most+1)
}
