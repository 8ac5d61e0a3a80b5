package queue

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"ddlgate/reports"
)

// limits are the settings under <distributed_ddl> by which hosts trim the queue.
type limits struct {
	maxTasks, lifetime, cleanupPeriod, poolSize int64
	// assumed is set where the server does not show them, so that they are the defaults.
	assumed bool
}

var defaultLimits = limits{maxTasks: 1000, lifetime: 7 * 24 * 3600, cleanupPeriod: 60, poolSize: 1, assumed: true}

func (r *Reader) limits() limits {
	l := defaultLimits
	for name, limit := range map[string]*int64{
		"max_tasks_in_queue": &l.maxTasks, "task_max_lifetime": &l.lifetime, "cleanup_delay_period": &l.cleanupPeriod, "pool_size": &l.poolSize,
	} {
		text := r.serverSetting("distributed_ddl." + name)
		if value, err := strconv.ParseInt(text, 10, 64); err == nil {
			*limit, l.assumed = value, false
		}
	}
	return l
}

const (
	// nearDeletion is the share of a limit from which there is a warning. Of the default week it leaves a day and more.
	nearDeletion = 0.8
	// overgrowth is how far a queue may exceed its limit between two cleanups without being overgrown.
	overgrowth = 1.2
	// longQueue is the length at which listing the queue, which every worker does for every entry, gets slow.
	longQueue = 5000
)

func (j *judgement) judgeCleanup(log *logState) {
	l := j.limits
	c := &reports.QueueCleanup{
		Length: len(log.entries), MaxTasksInQueue: l.maxTasks, TaskMaxLifetimeSeconds: l.lifetime,
		CleanupDelayPeriodSeconds: l.cleanupPeriod, PoolSize: l.poolSize, Assumed: l.assumed, RoomEntries: l.maxTasks, RoomSeconds: l.lifetime,
	}
	j.queue.Cleanup = c
	if l.poolSize > 1 {
		j.warn("pool_size is %d: a host runs entries side by side and may reorder them, even on one table. Set it to 1", l.poolSize)
	}
	if len(log.entries) == 0 {
		return
	}
	age := wholeSeconds(j.age(log.entries[0].Created))
	c.OldestEntry, c.OldestAgeSeconds = log.entries[0].Name, &age
	if float64(c.Length) > overgrowth*float64(l.maxTasks) || c.Length > longQueue {
		j.warn("the queue is overgrown, at %d entries, which slows every host's worker. Hosts trim it only when a new entry wakes them, "+
			"and delete old entries whether or not every host has run them", c.Length)
		c.Config = fmt.Sprintf("<distributed_ddl>\n    <max_tasks_in_queue>%d</max_tasks_in_queue>\n    <task_max_lifetime>%d</task_max_lifetime>\n"+
			"    <cleanup_delay_period>%d</cleanup_delay_period>\n</distributed_ddl>",
			min(l.maxTasks, defaultLimits.maxTasks), min(l.lifetime, 24*3600), min(l.cleanupPeriod, defaultLimits.cleanupPeriod))
	}
	j.warnOfDeletion(log)
}

// warnOfDeletion names the oldest entry that cleanup may take from a host that has not run it.
func (j *judgement) warnOfDeletion(log *logState) {
	i := slices.IndexFunc(log.open, func(entry *openEntry) bool { return len(entry.waiting) > 0 })
	if i < 0 {
		return
	}
	entry := log.open[i]
	lifetime := time.Duration(j.limits.lifetime) * time.Second
	age, later := j.age(entry.Created), log.entries[len(log.entries)-1].Number-entry.Number
	j.queue.Cleanup.RoomEntries, j.queue.Cleanup.RoomSeconds = max(j.limits.maxTasks-later, 0), max(wholeSeconds(lifetime-age), 0)
	var when string
	switch {
	case age >= lifetime || later > j.limits.maxTasks:
		when = "at the next cleanup"
	case float64(later) >= nearDeletion*float64(j.limits.maxTasks):
		when = fmt.Sprintf("after %d more entries (max_tasks_in_queue)", j.limits.maxTasks-later+1)
	case float64(age) >= nearDeletion*float64(lifetime):
		when = fmt.Sprintf("in %s (task_max_lifetime)", (lifetime - age).Round(time.Second))
	default:
		return
	}
	j.warn("%s nears deletion, %s, and has not run on %s. A host never gets an entry that was deleted",
		entry.Name, when, strings.Join(entry.waiting, ", "))
}
