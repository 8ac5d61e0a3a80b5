package gate

import (
	"context"
	"time"

	"ddlgate/estimator"
	"ddlgate/internal/cluster"
	"ddlgate/internal/input"
	"ddlgate/internal/queue"
	"ddlgate/internal/runner"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/rules"
)

// Exit is the program's exit code.
type Exit int

// The exit codes. Refused, Unchecked and Blocked promise that the run submitted nothing.
const (
	Approved  Exit = iota // or applied to completion
	Refused               // by a rule
	Unchecked             // usage, config, input, connection, or a queue in an unknown state
	Blocked               // by the queue; it wins over Refused
	Failed                // on the server
	Undecided             // a statement is still running, or its outcome is unknown
	Stopped               // between statements: some ran, and the rest were not submitted
)

// Result is the end of a run.
type Result struct {
	Report *reports.Report
	Exit   Exit
	// These stand in place of the Report after [Status] and [Drift].
	Status *reports.Status
	Drift  *reports.Drift

	refusal refusal
	// unfinished is the place of a statement that an earlier run left so. Only plan sets it.
	unfinished string
}

// Options says what to read and how to judge it.
type Options = input.Options

// Text is SQL that has no file.
type Text = input.Text

// Live says which server to judge against, and how.
type Live struct {
	Connection cluster.Options
	Queue      queue.Options
	// Wait is how long to wait for a blocked queue, or for a table's unfinished mutations.
	Wait time.Duration
	// Waiting, if set, gets each verdict that is waited out.
	Waiting func(queue.Verdict)

	Limits rules.Limits
	Probes cluster.ProbeLimits
	// Baseline is a file that counts as applied, with those before it.
	Baseline string
	// HistoryTable names a migration tool's table, with or without its database, where that is not the tool's default.
	HistoryTable string
	// Journal is the path of apply's journal. With none, nothing counts as submitted, and nothing is recorded.
	// With a JournalTable the file is only taken over, unless the cluster can have no such table.
	Journal      string
	JournalTable parser.Name
	// Project tells apart histories that share the table.
	Project string
	// UpdateHistory lets apply run a folder that another tool tracks, and record each file in that tool's table.
	UpdateHistory bool
	// ByPartition runs table-wide work one partition at a time.
	ByPartition bool
	// EachHost names a cluster on whose hosts the statements run directly, without the DDL queue.
	EachHost string
}

// NoBaseline is the Live.Baseline which says that no file has been applied, however the server looks.
const NoBaseline = input.NoBaseline

// Execution says how approved statements are run. Every field may be left out.
type Execution struct {
	Resolve runner.Resolution
	Events  runner.Events
	// Patience is how long a server may stay out of reach before the run gives up.
	Patience time.Duration
	// QueryID is that of every statement. Parameters fill their {name:Type}, in the server's escaped form.
	QueryID    string
	Parameters map[string]string

	// Confirm is asked when only the rules refuse the run. If it agrees, the run goes on.
	Confirm func(*reports.Report) bool
	// Approved gets the report before the first statement runs. Before and After surround each statement.
	Approved func(*reports.Report)
	Before   func(*reports.Statement)
	After    func(*reports.Statement)
	// Pass, if set, runs the statements that are no DDL and have no ON CLUSTER: SELECT, SHOW, INSERT,
	// KILL, SYSTEM and the like. Input that holds nothing else is not judged, and no queue delays it.
	// An error fails the statement, with its cluster.Code.
	Pass func(context.Context, *cluster.Session, *estimator.Step) error
}
