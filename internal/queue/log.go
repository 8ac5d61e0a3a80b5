package queue

import (
	"context"
	"slices"
	"time"
)

// source is one log of entries: the ON CLUSTER queue in Keeper or in
// system.distributed_ddl_queue, or a Replicated database's log.
type source interface {
	// entries returns every entry, oldest first. The caller must not change them.
	entries(ctx context.Context) ([]*Entry, error)
	// lastRead returns what entries last returned, if that is kept.
	lastRead() ([]*Entry, bool)
	// progress finds what the hosts that matter have yet to finish.
	progress(ctx context.Context, matters func(host string) bool) (*logState, error)
	status(ctx context.Context, entry Entry) (Status, error)
}

// logState is a log at one moment.
type logState struct {
	source, path string
	// database is set for the log of a Replicated database.
	database string
	entries  []*Entry
	// open are the entries that a host that matters has neither finished nor passed, oldest first.
	open []*openEntry
	// outcomes has the hosts' reports on the recent entries, where a survey has read them.
	outcomes map[*Entry][]HostStatus
	// live says of each host that Keeper knows whether it has a session. It is
	// empty on releases that do not record that.
	live map[string]bool
	// replicas are the hosts of a Replicated database.
	replicas []string
	// otherGroups are the stopped replicas of its other replica groups, for which no statement waits.
	otherGroups []string
}

// openEntry is an entry with work left.
type openEntry struct {
	*Entry
	// waiting hosts have not begun; active ones have, at the time given if that is known.
	waiting  []string
	active   map[string]time.Time
	finished int
	shards   []shardState
}

func (e *openEntry) isActive(host string) bool {
	_, ok := e.active[host]
	return ok
}

func (e *openEntry) holds(host string) bool {
	return e.isActive(host) || slices.Contains(e.waiting, host)
}

// marks is what is known of one entry's hosts.
type marks struct {
	finished map[string]bool
	active   map[string]time.Time
}

// frontier holds, for each host, the newest entry that it has begun or finished.
// A host takes entries in order, so it will never return to an earlier one that it left out.
type frontier map[string]int64

func (f frontier) advance(host string, number int64) {
	if at, ok := f[host]; !ok || number > at {
		f[host] = number
	}
}

// before reports whether the host has yet to get beyond the entry.
func (f frontier) before(host string, number int64) bool {
	at, ok := f[host]
	return !ok || at <= number
}

// open returns what is left to do on an entry, or nil if nothing is. hosts are those that must run it.
func (f frontier) open(entry *Entry, hosts []string, m marks, matters func(string) bool) *openEntry {
	open := &openEntry{Entry: entry, active: make(map[string]time.Time), finished: len(m.finished)}
	for host, since := range m.active {
		if !m.finished[host] && matters(host) {
			open.active[host] = since
		}
	}
	for _, host := range hosts {
		if !m.finished[host] && !open.isActive(host) && f.before(host, entry.Number) && matters(host) {
			open.waiting = append(open.waiting, host)
		}
	}
	if len(open.active)+len(open.waiting) == 0 {
		return nil
	}
	return open
}

// HostState is how far one host is with an entry.
type HostState int

// The states of a host.
const (
	Waiting HostState = iota
	Active
	Finished // well or badly: see HostStatus.Code
)

// HostStatus is one host's report on an entry.
type HostStatus struct {
	// Host is host:port.
	Host  string
	State HostState
	// Code is 0 for success, and Message is not masked. Both come with Finished.
	Code    int
	Message string
	// Since is when the host began or finished, where the source tells.
	Since time.Time
	// Executor is the replica that runs or ran the statement for the host's shard, if one does so for all.
	// A host that only waited for it has its outcome. system.distributed_ddl_queue does not tell.
	Executor string
	// Retrying says that the host has failed, and will try again: a Replicated database never records a failure.
	Retrying bool
	// Skipped is set for a host of --skip-host.
	Skipped bool
}

// Status is an entry's state on each host.
type Status struct {
	// Vanished says that the entry is no longer in the queue. That is no success.
	Vanished bool
	// Hosts are in the entry's order. A host that reported without being listed comes last.
	Hosts []HostStatus
}

// Done reports whether every host that is not skipped has finished, well or badly.
func (s Status) Done() bool {
	return len(s.Hosts) > 0 && !slices.ContainsFunc(s.Hosts, func(h HostStatus) bool { return h.State != Finished && !h.Skipped })
}

// statusOf lays the hosts' reports over the list of hosts. The further state wins.
func statusOf(hosts []string, reported []HostStatus) Status {
	var status Status
	for _, host := range hosts {
		if status.index(host) < 0 {
			status.Hosts = append(status.Hosts, HostStatus{Host: host})
		}
	}
	for _, report := range reported {
		switch i := status.index(report.Host); {
		case i < 0:
			status.Hosts = append(status.Hosts, report)
		case report.State > status.Hosts[i].State:
			status.Hosts[i] = report
		}
	}
	return status
}

func (s Status) index(host string) int {
	return slices.IndexFunc(s.Hosts, func(h HostStatus) bool { return h.Host == host })
}
