package reports

// QueueState says whether a statement that enters the DDL queue now would run.
type QueueState string

// The states of a queue.
const (
	QueueClear         QueueState = "clear"
	QueueBusy          QueueState = "busy" // unfinished entries, all young
	QueueBlocked       QueueState = "blocked"
	QueueUnknown       QueueState = "unknown"
	QueueNotApplicable QueueState = "not-applicable" // there is no queue to enter
)

// Cause is the root of a blockage.
type Cause string

// The causes of a blockage.
const (
	CauseMutation           Cause = "mutation"
	CauseFailingMutation    Cause = "failing-mutation"
	CauseLongStatement      Cause = "long-statement"
	CauseHostDown           Cause = "host-down"
	CauseHostNotTakingTasks Cause = "host-not-taking-tasks"
	CauseInactiveReplica    Cause = "inactive-replica"
	CauseRetryLoop          Cause = "retry-loop"
	CauseMergesStopped      Cause = "merges-stopped"
	CauseReplicationStopped Cause = "replication-stopped"
	CauseFailingEntry       Cause = "failing-entry"
)

// Queue is the verdict on the DDL queue. Its SQL and server messages have
// their passwords masked, and its slices are never nil.
type Queue struct {
	State QueueState `json:"state"`
	// Reason explains the states unknown and not-applicable.
	Reason string `json:"reason,omitempty"`
	// Source is system.zookeeper, zookeeper or system.distributed_ddl_queue.
	Source string `json:"source,omitempty"`
	Path   string `json:"path,omitempty"`
	// Clusters are the clusters and Replicated databases that were judged.
	Clusters []string  `json:"clusters"`
	Blockers []Blocker `json:"blockers"`
	// Entries are the entries that a judged host has yet to finish, oldest first.
	Entries []QueueEntry `json:"entries"`
	// Failed are the recent entries that failed on a host, newest first. Only the queue command looks for them.
	Failed    []FailedEntry `json:"failed,omitempty"`
	Mutations []Mutation    `json:"mutations"`
	// Cure gives up the failing mutations that hold no entry. Only the queue command writes it.
	Cure     []Cure        `json:"cure,omitempty"`
	Merges   []Merge       `json:"merges"`
	Cleanup  *QueueCleanup `json:"cleanup,omitempty"`
	Warnings []string      `json:"warnings"`
	// SkippedHosts were left out by --skip-host.
	SkippedHosts []string `json:"skipped_hosts"`
	// Forced is the reason given to --force-queue, where it overrode this verdict.
	Forced string `json:"forced,omitempty"`
}

// Blocker is one root cause, with the hosts that it holds.
type Blocker struct {
	Cause Cause `json:"cause"`
	// Entry, Query and AgeSeconds describe the first entry that the hosts have
	// not finished. They are absent where the blockage needs no entry.
	Entry      string   `json:"entry,omitempty"`
	Hosts      []string `json:"hosts"`
	Query      string   `json:"query,omitempty"`
	AgeSeconds *int64   `json:"age_seconds,omitempty"`
	// Table is database.table, where the cause lies in one table.
	Table string `json:"table,omitempty"`
	// Chain leads from what waits to the root, one sentence a link.
	Chain    []string  `json:"chain"`
	Advice   string    `json:"advice"`
	Mutation *Mutation `json:"mutation,omitempty"`
	Cure     []Cure    `json:"cure"`
}

// Cure is something for the operator to run. ddlgate never runs it. A blocker's cures are
// in the order in which to run them, the least harmful first.
type Cure struct {
	// Hosts are where to run it: on each of them.
	Hosts []string `json:"hosts"`
	// SQL is a statement; Command, in its place, is for the Keeper client.
	SQL         string `json:"sql,omitempty"`
	Command     string `json:"command,omitempty"`
	Consequence string `json:"consequence"`
}

// QueueEntry is an entry that some hosts have not finished.
type QueueEntry struct {
	Entry string `json:"entry"`
	// Database names the Replicated database whose log holds the entry, if one does.
	Database   string `json:"database,omitempty"`
	Query      string `json:"query"`
	AgeSeconds int64  `json:"age_seconds"`
	// Active hosts are running the entry; Waiting hosts have not begun it.
	Active   []string `json:"active"`
	Waiting  []string `json:"waiting"`
	Finished int      `json:"finished"`
}

// FailedEntry is an entry that ended with one error on some hosts. They will not try it again.
type FailedEntry struct {
	Entry      string   `json:"entry"`
	Query      string   `json:"query"`
	AgeSeconds int64    `json:"age_seconds"`
	Hosts      []string `json:"hosts"`
	// Succeeded counts the hosts that ran it well.
	Succeeded int    `json:"succeeded"`
	Code      int    `json:"code"`
	Message   string `json:"message"`
}

// Mutation is an unfinished mutation, with the hosts on which it is unfinished.
type Mutation struct {
	ID         string   `json:"id"`
	Command    string   `json:"command"`
	Database   string   `json:"database"`
	Table      string   `json:"table"`
	Hosts      []string `json:"hosts"`
	AgeSeconds int64    `json:"age_seconds"`
	// PartsToDo is the most that any of the hosts has left. Keeper alone does not tell.
	PartsToDo  int64  `json:"parts_to_do,omitempty"`
	FailReason string `json:"fail_reason,omitempty"`
	// Overdue is set when the mutation is older than --max-mutation-age.
	Overdue bool `json:"overdue,omitempty"`
}

// Merge is a merge that has run for long.
type Merge struct {
	Host           string `json:"host"`
	Database       string `json:"database"`
	Table          string `json:"table"`
	ElapsedSeconds int64  `json:"elapsed_seconds"`
	// Progress runs from 0 to 1.
	Progress float64 `json:"progress"`
	Bytes    uint64  `json:"bytes"`
}

// QueueCleanup sets the queue's size against the limits by which the servers trim it.
type QueueCleanup struct {
	Length           int    `json:"length"`
	OldestEntry      string `json:"oldest_entry,omitempty"`
	OldestAgeSeconds *int64 `json:"oldest_age_seconds,omitempty"`

	// RoomEntries more entries, or RoomSeconds, and cleanup may delete an entry that a host has not run.
	RoomEntries int64 `json:"room_entries"`
	RoomSeconds int64 `json:"room_seconds"`

	MaxTasksInQueue           int64 `json:"max_tasks_in_queue"`
	TaskMaxLifetimeSeconds    int64 `json:"task_max_lifetime"`
	CleanupDelayPeriodSeconds int64 `json:"cleanup_delay_period"`
	PoolSize                  int64 `json:"pool_size"`
	// Assumed is set when the server does not show its limits, so that those
	// above are ClickHouse's defaults.
	Assumed bool `json:"assumed"`
	// Config is the server configuration that shrinks an overgrown queue.
	Config string `json:"config,omitempty"`
}
