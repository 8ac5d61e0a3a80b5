package reports_test

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ddlgate/reports"
)

func writeQueue(t *testing.T, q *reports.Queue) string {
	t.Helper()
	var out strings.Builder
	if err := q.Write(&out, reports.Options{Format: reports.Text}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// queueWith fills every text of a verdict that a server or a user can choose.
func queueWith(table, text string) *reports.Queue {
	hosts := []string{"ch1:9000", "ch2:9000", "ch3:9000"}
	mutation := reports.Mutation{
		ID: "0000000007", Command: "DELETE WHERE toUInt8(s) = 1", Database: "shop", Table: table, Hosts: hosts,
		AgeSeconds: 90061, PartsToDo: 12, FailReason: text, Overdue: true,
	}
	query := "ALTER TABLE shop." + table + " ON CLUSTER main MODIFY COLUMN c1 UInt32"
	return &reports.Queue{
		State: reports.QueueBlocked, Source: "zookeeper", Path: "/ddl", Clusters: []string{"main"},
		SkippedHosts: []string{"ch4:9000"}, Forced: text, Warnings: []string{text},
		Blockers: []reports.Blocker{{
			Cause: reports.CauseFailingMutation, Entry: "query-0000000412", Hosts: hosts, Query: query, AgeSeconds: new(int64(5400)),
			Chain: []string{"query-0000000412 waits for mutation 0000000007 of shop." + table}, Advice: "Stop it.", Mutation: &mutation,
			Cure: []reports.Cure{
				{Hosts: hosts[:2], SQL: "KILL MUTATION WHERE table = '" + table + "'", Consequence: "Said once."},
				{Hosts: hosts[2:], SQL: "KILL MUTATION WHERE 0", Consequence: "Said once."},
				{Command: "rmr '/ddl/query-0000000412'", Consequence: "Gone."},
			},
		}, {Cause: reports.CauseInactiveReplica, Hosts: hosts[:1], Table: "shop." + table, Advice: "Start it."}},
		Entries:   []reports.QueueEntry{{Entry: "query-0000000412", Query: query, AgeSeconds: 5400, Active: hosts, Finished: 1}},
		Mutations: []reports.Mutation{mutation},
		Merges:    []reports.Merge{{Host: "ch1:9000", Database: "shop", Table: table, ElapsedSeconds: 61, Progress: 0.4, Bytes: 3 << 30}},
		Cleanup: &reports.QueueCleanup{
			Length: 1500, OldestAgeSeconds: new(int64(7200)), MaxTasksInQueue: 1000, TaskMaxLifetimeSeconds: 604800,
			CleanupDelayPeriodSeconds: 60, Config: "<distributed_ddl/>",
		},
	}
}

func TestQueueText(t *testing.T) {
	const golden = "../testdata/queue.golden"
	got := writeQueue(t, queueWith("events", "some text"))
	if os.Getenv("UPDATE") != "" {
		if err := os.WriteFile(golden, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(golden)
	if diff := cmp.Diff(string(want), got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestQueuedTextStaysText(t *testing.T) {
	hostile := "\x1b[2J\n::error::forged\r\u202e" + strings.Repeat(" ::error::forged", 20)
	got := writeQueue(t, queueWith(hostile, hostile))
	if strings.ContainsAny(got, "\x1b\r\u202e") {
		t.Errorf("a control character got through:\n%q", got)
	}
	for line := range strings.Lines(got) {
		if strings.HasPrefix(strings.TrimSpace(line), "::") {
			t.Errorf("a line is a CI command: %q", line)
		}
	}
}

func TestLongQueueListsAreCut(t *testing.T) {
	got := writeQueue(t, &reports.Queue{State: reports.QueueBusy, Entries: make([]reports.QueueEntry, 1000)})
	if !strings.Contains(got, "and 990 more") || strings.Count(got, "\n") > 20 {
		t.Error(got)
	}
}
