package runner

import (
	"context"
	"maps"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/parser"
	"ddlgate/schema"
)

// insertSettings returns those under which a statement that writes rows stores them all, or fails. What it sets itself stays.
func (e *execution) insertSettings() map[string]string {
	if e.st.Kind != parser.Insert && !classify.Fills(e.st) {
		return nil
	}
	settings := cluster.WholeResult()
	settings["materialized_views_ignore_errors"], settings["input_format_allow_errors_num"], settings["input_format_allow_errors_ratio"] = "0", "0", "0"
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

// arrivingTasks are those of a replication queue that change which rows the replica has.
var arrivingTasks = []string{"GET_PART", "ATTACH_PART", "DROP_RANGE", "DROP_PART", "REPLACE_RANGE"}

// awaitSources waits until each replica that a copy may read has the parts that its peers had when the wait began.
// The server reads whichever it likes, and one that lags gives fewer rows and no error.
func (e *execution) awaitSources(ctx context.Context) error {
	for _, source := range replicatedSources(e.Step) {
		var copies map[parser.Name][]replica
		if err := e.read(ctx, func() (err error) { copies, err = e.copiesOf(ctx, source); return err }); err != nil {
			return err
		}
		for name, replicas := range copies {
			if err := e.awaitLog(ctx, name, replicas, arrivingTasks); err != nil {
				return err
			}
		}
	}
	return nil
}

// copiesOf returns a source's copies on the hosts that are up, by the table that has the parts. That of a view may have another name on each host.
func (e *execution) copiesOf(ctx context.Context, source parser.Name) (map[parser.Name][]replica, error) {
	hosts, err := e.client.Attended(ctx)
	if err != nil {
		return nil, err
	}
	holders := map[parser.Name][]cluster.Host{source: hosts}
	if t := e.Step.Before.Table(source); t == nil || !t.Defined || t.Kind == schema.MaterializedView {
		clear(holders)
		for _, host := range e.client.TablesVia(ctx, e.each, hosts, []parser.Name{source}) {
			// A host that is down is not read by the statement either.
			if host.Err != nil && !cluster.Down(host.Err) {
				return nil, host.Err
			} else if d := host.Table(source); d != nil {
				holders[d.Storage()] = append(holders[d.Storage()], host.Host)
			}
		}
	}
	copies := map[parser.Name][]replica{}
	for name, hosts := range holders {
		if copies[name], err = e.replicasOf(ctx, name, hosts); err != nil && !cluster.Down(err) {
			return nil, err
		}
	}
	return copies, nil
}

// replicatedSources returns the tables whose rows a step copies, checks, moves or sets aside, unless they are known to have no replicas.
func replicatedSources(step *estimator.Step) (names []parser.Name) {
	sources := step.Sources()
	// One replica does these with the parts that it has, and the others then drop theirs.
	if slices.ContainsFunc(step.Statement.Commands, func(c *parser.Command) bool {
		return classify.MovesToTable(c) || c.Op == parser.OpDetachPartition || c.Op == parser.OpFreeze
	}) {
		sources = append(sources, step.Table)
	}
	var read []parser.Name
	for _, source := range sources {
		read = append(read, source.Name)
	}
	if step.Checks() {
		for _, access := range step.Before.Reads(step.Statement.Query, step.Session) {
			read = append(read, access.Name)
		}
	}
	for _, source := range read {
		name := step.Before.Storage(source)
		if t := step.Before.Table(name); name.Table != "" && (t == nil || !t.Defined || t.Replicated()) {
			names = append(names, name)
		}
	}
	return names
}
