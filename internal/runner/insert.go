package runner

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/parser"
)

// wholeResult has the settings by which a profile lets a query give up half way and still succeed, with the value that turns each off.
var wholeResult = map[string]string{
	"read_overflow_mode": "throw", "read_overflow_mode_leaf": "throw", "timeout_overflow_mode": "throw", "timeout_overflow_mode_leaf": "throw",
	"group_by_overflow_mode": "throw", "sort_overflow_mode": "throw", "result_overflow_mode": "throw", "set_overflow_mode": "throw",
	"join_overflow_mode": "throw", "transfer_overflow_mode": "throw", "distinct_overflow_mode": "throw", "limit": "0", "offset": "0",
	"skip_unavailable_shards": "0", "materialized_views_ignore_errors": "0", "input_format_allow_errors_num": "0", "input_format_allow_errors_ratio": "0",
}

// insertSettings returns those under which a statement that writes rows stores them all, or fails. What it sets itself stays.
func (e *execution) insertSettings() map[string]string {
	if e.st.Kind != parser.Insert && !classify.Fills(e.st) {
		return nil
	}
	settings := maps.Clone(wholeResult)
	maps.DeleteFunc(settings, func(name, _ string) bool { return e.Step.Setting(name) != "" })
	if e.st.Kind == parser.Insert {
		// Without these the server answers before the rows are stored, and a later failure goes unseen.
		settings["wait_for_async_insert"], settings["insert_distributed_sync"] = "1", "1"
		if !asksToDeduplicate(e.Step) {
			maps.Copy(settings, deduplication)
		}
	}
	return settings
}

// deduplication has the settings by which a server drops a block that it has seen lately, with the value that turns
// each off. It does so without a word, even if those rows have since been deleted. The journal prevents a repeat instead.
var deduplication = map[string]string{
	"insert_deduplicate": "0", "async_insert_deduplicate": "0", "deduplicate_blocks_in_dependent_materialized_views": "0",
	"deduplicate_insert": "disable", "deduplicate_insert_select": "disable", "insert_deduplication_token": "",
}

func asksToDeduplicate(step *estimator.Step) bool {
	for name, off := range deduplication {
		if value := strings.ToLower(step.Setting(name)); value != "" && value != off && value != "false" {
			return true
		}
	}
	return step.Statement.Query != nil && step.Statement.Query.Mentions("insert_deduplication_token")
}

// awaitSources waits until each replica that a copy may read has the parts that its peers had when the wait began.
// The server reads whichever it likes, and one that lags gives fewer rows and no error.
func (e *execution) awaitSources(ctx context.Context) error {
	for _, name := range replicatedSources(e.Step) {
		source := *e
		source.table = &storage{name, "ReplicatedMergeTree"} // a host that has it otherwise shows no replica
		var replicas []replica
		err := e.read(ctx, func() error {
			hosts, err := e.client.Neighbours(ctx)
			if hosts = e.unskipped(hosts); len(hosts) == 0 {
				hosts = []cluster.Host{e.client.Self()}
			}
			// A host that is down is not read by the statement either.
			found, unread := source.readReplicas(ctx, hosts)
			if replicas = found; cluster.Down(unread) {
				unread = nil
			}
			return cmp.Or(err, unread)
		})
		if err == nil {
			err = source.awaitReplication(ctx, replicas, []string{"GET_PART", "ATTACH_PART", "DROP_RANGE", "DROP_PART", "REPLACE_RANGE"})
		}
		if err != nil {
			e.waiting = source.waiting
			return err
		}
	}
	return nil
}

// replicatedSources returns the tables whose rows a step copies, moves or sets aside, unless they are known to have no replicas.
func replicatedSources(step *estimator.Step) (names []parser.Name) {
	sources := step.Sources()
	// One replica does these with the parts that it has, and the others then drop theirs.
	if slices.ContainsFunc(step.Statement.Commands, func(c *parser.Command) bool {
		return c.Op == parser.OpMovePartition && c.Table.Table != "" || c.Op == parser.OpDetachPartition || c.Op == parser.OpFreeze
	}) {
		sources = append(sources, step.Table)
	}
	for _, source := range sources {
		name := step.Before.Storage(source.Name)
		if t := step.Before.Table(name); name.Table != "" && (t == nil || !t.Defined || t.Replicated()) {
			names = append(names, name)
		}
	}
	return names
}
