// Package metrics turns verdicts on the queue into Prometheus metrics.
package metrics

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"ddlgate/internal/queue"
	"ddlgate/reports"
)

// gauges is one scrape. Nothing outlives it, so no value can be stale.
type gauges struct{ *prometheus.Registry }

// gauge registers a metric, and returns how to reach its series. Labels hold only names, which need not be UTF-8.
func (g gauges) gauge(name, help string, labels ...string) func(values ...string) prometheus.Gauge {
	vec := prometheus.NewGaugeVec(prometheus.GaugeOpts{Namespace: "ddlgate", Name: name, Help: help}, labels)
	g.MustRegister(vec)
	return func(values ...string) prometheus.Gauge {
		valid := make([]string, len(values))
		for i, value := range values {
			valid[i] = strings.ToValidUTF8(value, "\uFFFD")
		}
		return vec.WithLabelValues(valid...)
	}
}

func flag(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

// gather leaves out what could not be read. A verdict without a Queue is a look that never had its turn.
func gather(v queue.Verdict) *prometheus.Registry {
	g, q := gauges{prometheus.NewRegistry()}, v.Queue
	read := q != nil && q.State != reports.QueueUnknown
	g.gauge("queue_read_success", "Whether the state of the DDL queue could be told.")().Set(flag(read))
	g.gauge("mutations_read_success", "Whether the mutations of every host were read.")().Set(flag(q != nil && len(v.Hosts) > 0 && !v.Unchecked))
	if read {
		g.verdict(q)
		g.entries(q, v.Hosts)
	}
	if q != nil {
		g.mutations(q.Mutations)
	}
	return g.Registry
}

func (g gauges) verdict(q *reports.Queue) {
	g.gauge("queue_blocked", "Whether the DDL queue is blocked. It is absent when that is unknown.")().Set(flag(q.State == reports.QueueBlocked))
	blocker := g.gauge("queue_blocker", "A cause of the blockage, for each host that it holds.", "cause", "host", "table")
	for _, b := range q.Blockers {
		for _, host := range b.Hosts {
			blocker(string(b.Cause), host, b.Table).Set(1)
		}
	}
}

func (g gauges) entries(q *reports.Queue, hosts []string) {
	backlog := g.gauge("queue_backlog_entries", "Entries that the host has yet to finish.", "host")
	failed := g.gauge("queue_failed_entries", "Recent entries that failed on the host and succeeded on another.", "host")
	for _, host := range hosts {
		backlog(host).Set(0)
		failed(host).Set(0)
	}
	var oldest int64
	for _, entry := range q.Entries {
		oldest = max(oldest, entry.AgeSeconds)
		for _, hosts := range [][]string{entry.Active, entry.Waiting} {
			for _, host := range hosts {
				backlog(host).Inc()
			}
		}
	}
	for _, entry := range q.Failed {
		for _, host := range entry.Hosts {
			failed(host).Add(flag(entry.Succeeded > 0))
		}
	}
	g.gauge("queue_oldest_entry_age_seconds", "Age of the oldest entry that a host has yet to finish, or 0.")().Set(float64(oldest))
	if c := q.Cleanup; c != nil {
		g.gauge("queue_entries", "Entries in the ON CLUSTER queue, finished or not.")().Set(float64(c.Length))
		g.gauge("queue_cleanup_room_entries", "Entries that may be added before cleanup deletes one that a host has not run.")().Set(float64(c.RoomEntries))
		g.gauge("queue_cleanup_room_seconds", "Time until cleanup may delete an entry that a host has not run.")().Set(float64(c.RoomSeconds))
	}
}

func (g gauges) mutations(mutations []reports.Mutation) {
	unfinished := g.gauge("table_unfinished_mutations", "The table's unfinished mutations.", "database", "table")
	failing := g.gauge("table_failing_mutations", "The table's mutations whose last try failed.", "database", "table")
	oldest := g.gauge("table_oldest_mutation_age_seconds", "Age of the table's oldest unfinished mutation.", "database", "table")
	ages := make(map[[2]string]int64)
	for _, m := range mutations {
		table := [2]string{m.Database, m.Table}
		ages[table] = max(ages[table], m.AgeSeconds)
		unfinished(m.Database, m.Table).Inc()
		failing(m.Database, m.Table).Add(flag(m.FailReason != ""))
		oldest(m.Database, m.Table).Set(float64(ages[table]))
	}
}
