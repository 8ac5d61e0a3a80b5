package inspect

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"

	"ddlgate/estimator"
	"ddlgate/internal/cluster"
	"ddlgate/internal/distinct"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file finds how the tables of an INSERT ... SELECT are spread over the hosts.

// copied returns the tables that keep the rows which an INSERT reads and writes.
func copied(step *estimator.Step) []*schema.Table {
	if step.Statement.Kind != parser.Insert || len(step.Reads()) == 0 {
		return nil
	}
	return slices.DeleteFunc(append(step.Sources(), step.Before.Table(step.Writes().Name)), func(t *schema.Table) bool {
		return t == nil || !t.Defined || !t.MayStoreData()
	})
}

// holders gives, for each host that has a table, a word that is the same where the rows are.
type holders map[string]string

func (v *View) readLayouts(ctx context.Context) (err error) {
	var replicated, plain []parser.Name
	found, copies := map[parser.Name]holders{}, false
	for _, step := range v.Steps {
		for _, t := range copied(step) {
			copies = true
			if name, live := v.origins[t.ID]; live && t.Replicated() {
				replicated, found[name] = distinct.Append(replicated, name), holders{}
			} else if live {
				plain, found[name] = distinct.Append(plain, name), holders{}
			}
		}
	}
	if copies && v.clusters == nil {
		if v.clusters, err = v.client.Clusters(ctx); err != nil {
			return err
		}
	}
	all := v.readHolders(ctx, found, replicated, plain)
	v.layouts = map[parser.Name]estimator.Layout{}
	for name, holders := range found {
		// A host that gave no answer may be another shard.
		if layout := v.layout(holders, slices.Contains(replicated, name)); all || layout.Sharded {
			v.layouts[name] = layout
		}
	}
	return nil
}

// readHolders fills in found, and reports whether every host answered.
func (v *View) readHolders(ctx context.Context, found map[parser.Name]holders, replicated, plain []parser.Name) bool {
	near := v.client.Server.Neighbours(v.clusters)
	hosts := slices.DeleteFunc(slices.Clone(near), func(host cluster.Host) bool { return cmp.Or(v.servers[hostKey(host)], &server{}).Err != nil })
	all := len(hosts) == len(near)
	if replicated != nil {
		for _, result := range v.client.Replicas(ctx, hosts, replicated...) {
			all = all && result.Err == nil
			for _, replica := range result.Replicas {
				if slices.Contains(replicated, replica.Table) {
					found[replica.Table][hostKey(result.Host)] = replica.Path
				}
			}
		}
	}
	if plain != nil {
		for _, result := range v.client.TablesVia(ctx, v.client.Each, hosts, plain) {
			all = all && result.Err == nil
			for _, d := range result.Tables {
				if slices.Contains(plain, d.Name) {
					found[d.Name][hostKey(result.Host)] = cmp.Or(result.Host.IP, result.Host.Name) + ":" + strconv.Itoa(result.Host.Port)
				}
			}
		}
	}
	return all
}

func (v *View) layoutsOf(step *estimator.Step) map[int]estimator.Layout {
	layouts := map[int]estimator.Layout{}
	for _, t := range copied(step) {
		if name, live := v.origins[t.ID]; !live {
			layouts[t.ID] = v.layout(v.futureHolders(t, step), t.Replicated())
		} else if layout, told := v.layouts[name]; told {
			layouts[t.ID] = layout
		}
	}
	return layouts
}

// futureHolders are those of a table that the run makes.
func (v *View) futureHolders(t *schema.Table, step *estimator.Step) holders {
	name, _ := v.client.Server.Expand(cmp.Or(step.Session.EachHost, cmp.Or(t.Created, &parser.Statement{}).Cluster))
	if step.Before.DatabaseEngine(t.Name.Database) == "Replicated" {
		name = t.Name.Database
	}
	found := holders{}
	for _, host := range v.clusters[name] {
		switch found[hostKey(host)] = "one path"; {
		case !t.Replicated():
			found[hostKey(host)] = host.Address()
		case t.ShardPath():
			found[hostKey(host)] = strconv.Itoa(host.Shard)
		}
	}
	return found
}

func (v *View) layout(found holders, replicated bool) estimator.Layout {
	shards := len(distinct.Of(slices.Collect(maps.Values(found))))
	layout := estimator.Layout{Sharded: shards > 1, Replicas: replicated && len(found) > shards}
	usual, _ := v.client.Server.Expand("{cluster}")
	for _, name := range append([]string{usual}, slices.Sorted(maps.Keys(v.clusters))...) {
		// Servers often have further clusters in which every host is a shard, or all are replicas.
		var numbers []int
		var words, pairs []string
		for _, host := range v.clusters[name] {
			if word, holds := found[hostKey(host)]; holds {
				numbers, words = distinct.Append(numbers, host.Shard), distinct.Append(words, word)
				pairs = distinct.Append(pairs, strconv.Itoa(host.Shard)+" "+word)
			}
		}
		if shards > 0 && len(words) == shards && (!replicated || len(numbers) == shards && len(pairs) == shards) {
			layout.Cluster = cmp.Or(layout.Cluster, name)
		}
		names := []string{name}
		if name == usual {
			names = append(names, "{cluster}")
		}
		if len(pairs) > len(words) {
			layout.Repeating = append(layout.Repeating, names...)
		}
		if len(pairs) > len(numbers) {
			layout.Uneven = append(layout.Uneven, names...)
		}
	}
	return layout
}
