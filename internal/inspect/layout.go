package inspect

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/internal/distinct"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file finds how the tables of a statement are spread over the hosts.

// laidOut returns the tables whose layout tells whether a step meets each of their rows once.
func laidOut(step *estimator.Step) []*schema.Table {
	tables, lookedUp := append(step.Sources(), changed(step)...), lookups(step)
	for _, name := range lookedUp {
		tables = append(tables, step.Before.Table(name))
	}
	switch {
	case step.Statement.Kind == parser.Insert:
		tables = append(tables, step.Before.Table(step.Writes().Name))
	case classify.Fills(step.Statement):
		tables = append(tables, step.Result)
	case len(step.Sources())+len(lookedUp) == 0 && step.Route().Log != classify.NoLog && !slices.ContainsFunc(step.Statement.Commands, func(c *parser.Command) bool {
		return c.Partition != nil && (c.Partition.Part || c.Table.Table != "")
	}):
		return nil
	}
	return slices.DeleteFunc(tables, func(t *schema.Table) bool { return t == nil || !t.Defined || !t.MayStoreData() })
}

// changed returns the tables that a statement alters, empties, drops or renames.
func changed(step *estimator.Step) (tables []*schema.Table) {
	st := step.Statement
	if !st.Temporary && (classify.ChangesTable(st) || st.Kind == parser.DropTable || st.Kind == parser.DropView || st.Kind == parser.DropDictionary) {
		tables = append(tables, step.Table)
	}
	for _, pair := range st.Renames {
		if tables = append(tables, step.Before.Table(step.Session.Resolve(pair.From))); st.Kind == parser.Exchange {
			tables = append(tables, step.Before.Table(step.Session.Resolve(pair.To)))
		}
	}
	return slices.DeleteFunc(tables, func(t *schema.Table) bool { return t == nil || !t.Defined })
}

// leftElsewhere returns the tables that other hosts keep as they are, where a step goes to one server alone. A new view leaves its source there without it.
func leftElsewhere(step *estimator.Step) []*schema.Table {
	if step.Route().Log != classify.NoLog {
		return nil
	}
	if source := step.ViewSource(); source != nil {
		return []*schema.Table{source}
	}
	return changed(step)
}

// holders gives, for each host that has a table, a word that is the same where the rows are.
type holders map[string]string

func (v *View) readLayouts(ctx context.Context) (err error) {
	var replicated, plain []parser.Name
	found, wanted, views := map[parser.Name]holders{}, false, map[parser.Name]parser.Name{}
	for _, step := range v.Steps {
		for _, t := range append(laidOut(step), leftElsewhere(step)...) {
			wanted = true
			if name, live := v.origins[t.ID]; live && t.Replicated() {
				// What replicates of a view is its inner table.
				storage, _ := v.storageOf(t)
				if replicated, found[storage] = distinct.Append(replicated, storage), (holders{}); storage != name {
					views[storage] = name
				}
			} else if live {
				plain, found[name] = distinct.Append(plain, name), holders{}
			}
		}
	}
	if wanted && v.clusters == nil {
		if v.clusters, err = v.client.Clusters(ctx); err != nil {
			return err
		}
	}
	all := v.readHolders(ctx, found, replicated, plain)
	// A host that gave no answer may be another shard, and so may one whose inner table has another UUID.
	maps.DeleteFunc(found, func(name parser.Name, h holders) bool {
		return h.copies() < 2 && (!all || views[name].Table != "" && len(h) < 2)
	})
	for storage, name := range views {
		if h, told := found[storage]; told {
			found[name] = h
		}
	}
	v.holders = found
	return nil
}

// copies counts the different sets of rows.
func (h holders) copies() int { return len(distinct.Of(slices.Collect(maps.Values(h)))) }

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

// holdersOf is false where the servers have not told.
func (v *View) holdersOf(t *schema.Table, step *estimator.Step) (found holders, told bool) {
	name, live := v.origins[t.ID]
	if !live {
		return v.futureHolders(t, step), true
	}
	found, told = v.holders[name]
	return found, told
}

// layoutsOf takes the hosts that the step is sent to.
func (v *View) layoutsOf(step *estimator.Step, hosts []cluster.Host) map[int]estimator.Layout {
	layouts := map[int]estimator.Layout{}
	for _, t := range laidOut(step) {
		if found, told := v.holdersOf(t, step); told {
			layout, reached := v.layout(found, t.Replicated()), holders{}
			for _, host := range hosts {
				if word, holds := found[hostKey(host)]; holds {
					reached[hostKey(host)] = word
				}
			}
			layout.Reached = reached.copies()
			layouts[t.ID] = layout
		}
	}
	return layouts
}

// unreached names a cluster of the connected server in which some host has a table of the step, and is left as it is, or "".
func (v *View) unreached(step *estimator.Step) string {
	usual, _ := v.client.Server.Expand("{cluster}")
	for _, t := range leftElsewhere(step) {
		found, _ := v.holdersOf(t, step)
		own, holds := found[ownKey]
		left := func(host cluster.Host) bool {
			word, too := found[hostKey(host)]
			return holds && too && !host.Local && (word != own || !classify.ChangesTable(step.Statement))
		}
		for _, name := range append([]string{usual}, slices.Sorted(maps.Keys(v.clusters))...) {
			if hosts := v.clusters[name]; slices.ContainsFunc(hosts, func(h cluster.Host) bool { return h.Local }) && slices.ContainsFunc(hosts, left) {
				return name
			}
		}
	}
	return ""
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
	shards := found.copies()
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
