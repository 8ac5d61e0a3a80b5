// Package inspect looks at the servers: their schema, the hosts that each statement reaches, and the size of its work.
package inspect

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/internal/input"
	"ddlgate/internal/pending"
	"ddlgate/parser"
	"ddlgate/schema"
)

// View is one look at the servers, with the pending statements replayed on what it found.
type View struct {
	pending.Notes
	// Steps has all that is to run, in order. Scripts has those that are reported on.
	Steps   []*estimator.Step
	Scripts map[*input.Folder][]*estimator.Script

	client      *cluster.Client
	rest        *pending.Rest
	clusters    cluster.Clusters
	definitions map[parser.Name]cluster.Definition
	defaults    []parser.Setting
	// servers holds each host that was read, by its key.
	servers map[string]*server
	// origins gives the name on the servers of each table that the run found there, by its id.
	origins map[int]parser.Name
	// detached counts the detached parts of the tables for which they were read.
	detached map[parser.Name]int
	// busy has, of the tables for which that was read, the partitions that took inserts in the last hour.
	busy map[parser.Name][]string
	// misnamed is what killed renames and drops have left in the parts of the run's tables.
	misnamed []estimator.Misnamed
	// holders has those of the tables whose layout matters, by their names on the servers.
	holders map[parser.Name]holders
	// reach lists the hosts of each step, in the order of its Facts.
	reach map[*estimator.Step][]cluster.Host
	// sizing and prober are set by [View.Size].
	sizing Sizing
	prober *cluster.Prober
}

// Schema reads the definitions that the statements name, and replays the statements on them. It reads no parts.
func Schema(ctx context.Context, client *cluster.Client, rest *pending.Rest) (*View, error) {
	v := &View{
		client: client, rest: rest,
		definitions: map[parser.Name]cluster.Definition{}, servers: map[string]*server{ownKey: {}}, detached: map[parser.Name]int{}, busy: map[parser.Name][]string{},
	}
	// The replay without a server tells what to read.
	for _, file := range rest.Files {
		v.Steps = append(v.Steps, file.Steps...)
	}
	wanted := v.wanted()
	if len(v.Steps) > 0 {
		if err := v.readSchema(ctx, wanted); err != nil {
			return nil, err
		}
	}
	v.replay(nil)
	if err := v.readPeers(ctx, wanted.Names); err != nil {
		return nil, err
	}
	if err := v.readLayouts(ctx); err != nil {
		return nil, err
	}
	v.placeSteps()
	return v, nil
}

// Replacement is the statements that run in place of one.
type Replacement struct {
	Written *estimator.Step
	File    *parser.File
	// Names has one for each statement of the File.
	Names []string
}

// Replace replays the run with some statements replaced. Each new step takes the ignore comments of the written one.
func (v *View) Replace(replacements map[*parser.Statement]Replacement) {
	if len(replacements) > 0 {
		v.replay(replacements)
		v.placeSteps()
	}
}

func (v *View) replay(replacements map[*parser.Statement]Replacement) {
	live := v.liveSchema()
	v.Scripts, v.Steps = map[*input.Folder][]*estimator.Script{}, nil
	for _, file := range v.rest.Files {
		run := &parser.File{}
		var origins []estimator.Step
		for _, step := range file.Steps {
			r, replaced := replacements[step.Statement]
			if !replaced {
				run.Statements, origins = append(run.Statements, step.Statement), append(origins, estimator.Step{File: file.Parsed})
			}
			for i, name := range r.Names {
				run.Statements, origins = append(run.Statements, r.File.Statements[i]), append(origins, estimator.Step{File: r.File, Replaces: r.Written, Name: name})
			}
		}
		// The files run straight after one another, so a table that one makes is still empty for the next.
		script := estimator.Replay(live, run, v.rest.Start)
		script.File = file.Parsed
		for i, step := range script.Steps {
			step.File, step.Replaces, step.Name = origins[i].File, origins[i].Replaces, origins[i].Name
		}
		v.Steps = append(v.Steps, script.Steps...)
		script.Steps = slices.DeleteFunc(script.Steps, func(step *estimator.Step) bool { return v.rest.Unreported[step.Written().Statement] })
		if len(script.Steps) > 0 || len(file.Steps) == 0 {
			v.Scripts[file.Folder] = append(v.Scripts[file.Folder], script)
		}
	}
}

// Partitions lists those that a table has now, on any host that the step reaches or copies from.
func (v *View) Partitions(ctx context.Context, step *estimator.Step, t *schema.Table) ([]cluster.Partition, error) {
	name, live := v.storageOf(t)
	if !live {
		return nil, nil
	}
	hosts := v.reach[step]
	if _, over := step.CopiedFrom(); over != "" {
		var err error
		if hosts, err = v.client.Hosts(ctx, over); err != nil {
			return nil, err
		}
	}
	hosts = slices.DeleteFunc(slices.Clone(hosts), func(host cluster.Host) bool {
		return errors.Is(cmp.Or(v.servers[hostKey(host)], &server{}).Err, cluster.ErrSkipped)
	})
	return v.client.PartitionsVia(ctx, v.client.Each, hosts, name)
}

// profileDefaults are the query settings that decide what a statement does, with ClickHouse's defaults.
var profileDefaults = []parser.Setting{
	{Name: "mutations_sync", Value: "0"}, {Name: "alter_sync", Value: "1"}, {Name: "lightweight_deletes_sync", Value: "2"},
	{Name: "materialize_ttl_after_modify", Value: "1"}, {Name: "lightweight_delete_mode", Value: "alter_update"},
	{Name: "database_atomic_wait_for_drop_and_detach_synchronously", Value: "0"}, {Name: "allow_nondeterministic_mutations", Value: "0"},
	{Name: "max_table_size_to_drop", Value: "50000000000"}, {Name: "max_partition_size_to_drop", Value: "50000000000"},
	{Name: "number_of_mutations_to_throw", Value: "0"}, {Name: "optimize_skip_merged_partitions", Value: "0"},
	{Name: classify.IgnoreOnCluster, Value: "0"}, {Name: classify.ParallelInsert, Value: "2"},
	{Name: classify.IgnoringSetting(&parser.Statement{Kind: parser.Access}), Value: "0"},
	{Name: classify.IgnoringSetting(&parser.Statement{Kind: parser.CreateFunction}), Value: "0"},
	{Name: classify.IgnoringSetting(&parser.Statement{Kind: parser.ServerObject}), Value: "0"},
}

// Session returns the one that each file starts with: the user's profile, and over it the options.
func Session(server *cluster.Server, o *input.Options) schema.Session {
	var settings []parser.Setting
	for _, usual := range profileDefaults {
		value, known := server.Setting(usual.Name)
		// The older name of alter_sync must be able to override the profile too.
		overridden := usual.Name == "alter_sync" &&
			slices.ContainsFunc(o.Settings, func(s parser.Setting) bool { return s.Name == "replication_alter_partitions_sync" })
		if known && value != usual.Value && !overridden {
			settings = append(settings, parser.Setting{Name: usual.Name, Value: value})
		}
	}
	return schema.NewSession(cmp.Or(o.Database, server.Database), settings).With(o.Settings)
}
