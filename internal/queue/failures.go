package queue

import (
	"context"
	"slices"
	"time"

	"ddlgate/internal/cluster"
	"ddlgate/internal/secret"
	"ddlgate/reports"
)

// recentOf returns the entries whose failures a survey lists. Each costs Keeper a read for every host.
func recentOf(entries []*Entry, now time.Time) []*Entry {
	const most, longest = 50, 24 * time.Hour
	return slices.DeleteFunc(slices.Clone(entries[max(len(entries)-most, 0):]), func(e *Entry) bool { return now.Sub(e.Created) > longest })
}

// outcomes reads how the hosts ended the entries. Those that every host has ended are read once.
func (l *clusterLog) outcomes(ctx context.Context, entries []*Entry) (map[*Entry][]HostStatus, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	all := make(map[*Entry][]HostStatus, len(entries))
	var open []*Entry
	for _, entry := range entries {
		if known := l.ended[entry]; len(known) >= max(len(entry.Hosts), 1) {
			all[entry] = known
		} else {
			open = append(open, entry)
		}
	}
	finished, err := l.listEach(ctx, open, "finished", cluster.WithDetail)
	if err != nil {
		return nil, err
	}
	for entry, nodes := range finished {
		for _, n := range nodes {
			all[entry] = append(all[entry], finishedAt(hostAddress(n.Name), n))
		}
		if !slices.ContainsFunc(all[entry], func(h HostStatus) bool { return h.Code != 0 }) {
			continue
		}
		shards, _, err := l.readShards(ctx, entry)
		if err != nil {
			return nil, err
		}
		for _, shard := range shards {
			Status{Hosts: all[entry]}.follow(shard)
		}
	}
	l.ended = all
	return all, nil
}

func (j *judgement) listFailures(log *logState) {
	for _, entry := range slices.Backward(recentOf(log.entries, j.now)) {
		var failed []reports.FailedEntry
		succeeded := 0
		for _, host := range log.outcomes[entry] {
			if host.State != Finished || !j.judges(host.Host) {
				continue
			}
			if host.Code == 0 {
				succeeded++
				continue
			}
			i := slices.IndexFunc(failed, func(f reports.FailedEntry) bool { return f.Code == host.Code })
			if i < 0 {
				i, failed = len(failed), append(failed, reports.FailedEntry{
					Entry: entry.Name, Query: secret.Hide(entry.Query), AgeSeconds: wholeSeconds(j.age(entry.Created)),
					Code: host.Code, Message: secret.Known{SQL: entry.Query}.Hide(host.Message),
				})
			}
			failed[i].Hosts = append(failed[i].Hosts, host.Host)
		}
		for _, f := range failed {
			f.Succeeded = succeeded
			slices.Sort(f.Hosts)
			j.queue.Failed = append(j.queue.Failed, f)
		}
	}
}

// judges reports whether a host is one of those that were asked about.
func (j *judgement) judges(host string) bool {
	return slices.ContainsFunc(j.scopes, func(sc *scope) bool {
		return len(sc.members) == 0 || slices.ContainsFunc(sc.members, func(m member) bool { return slices.Contains(m.names, host) })
	})
}
