package inspect

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/internal/distinct"
	"ddlgate/internal/input"
	"ddlgate/internal/pending"
	"ddlgate/internal/queue"
	"ddlgate/internal/secret"
	"ddlgate/parser"
	"ddlgate/rules"
	"ddlgate/schema"
)

// needs is what has to be read to size the steps and to find their tables' backlogs.
type needs struct {
	inventory cluster.Inventory
	// origins is like the view's, but has a materialized view's inner table in its place.
	origins    map[int]parser.Name
	replicated []parser.Name
	altered    []parser.Name
	// sizedHosts and alteredHosts are those that have answered so far.
	sizedHosts, alteredHosts []cluster.Host
}

// Sizing says how far Size may go.
type Sizing struct {
	Probes cluster.ProbeLimits
	// Own are the mutations that the run has started itself, which are no backlog.
	Own []queue.OwnMutation
	// Forced goes past a host that cannot be read, where no data changes.
	Forced bool
}

// Size reads the parts and the unfinished mutations, each once, and sizes every step.
// Where no statement changes a table that exists, it reads nothing.
func (v *View) Size(ctx context.Context, o Sizing) error {
	n := v.needs()
	var storage []cluster.Storage
	var replicas []cluster.HostReplicas
	var backlogs []cluster.HostMutations
	var reads sync.WaitGroup
	if len(n.inventory.Tables) > 0 {
		reads.Go(func() { storage = v.client.Storage(ctx, n.sizedHosts, n.inventory) })
	}
	if len(n.replicated) > 0 {
		reads.Go(func() { replicas = v.client.Replicas(ctx, n.sizedHosts, n.replicated...) })
	}
	reads.Go(func() { v.readMisnamed(ctx, n) })
	if len(n.altered) > 0 {
		reads.Go(func() { backlogs = v.client.Mutations(ctx, n.alteredHosts, n.altered...) })
	}
	reads.Wait()
	v.keep(storage, replicas, backlogs)
	v.findUnsent(ctx)
	v.sizing, v.prober = o, v.client.Prober(ctx, o.Probes)
	return v.sizeSteps(ctx, n.origins)
}

// AsWritten returns the scripts with no statement divided, sized by what [View.Size] has read.
func (v *View) AsWritten(ctx context.Context) (map[*input.Folder][]*estimator.Script, error) {
	written := *v
	written.Notes = pending.Notes{}
	written.replay(nil)
	written.placeSteps()
	return written.Scripts, written.sizeSteps(ctx, written.needs().origins)
}

func (v *View) sizeSteps(ctx context.Context, origins map[int]parser.Name) error {
	v.findUsedPaths(ctx)
	hosts := map[*estimator.Host]cluster.Host{}
	prober, o := v.prober, v.sizing
	ledger := estimator.NewLedger(origins, func(probe estimator.Probe) []estimator.Answer {
		asked := make([]cluster.Host, len(probe.Hosts))
		for i, host := range probe.Hosts {
			asked[i] = hosts[host]
		}
		return prober.Ask(ctx, asked, probe)
	})
	changed := map[int]bool{}
	for _, step := range v.Steps {
		if ctx.Err() != nil {
			break
		}
		for i, host := range v.reach[step] {
			hosts[step.Facts.Hosts[i]] = host
			v.inform(step, step.Facts.Hosts[i], v.servers[hostKey(host)], origins, o.Own)
		}
		v.countReplicas(step)
		v.readActivity(ctx, step, origins)
		v.noteMisnamed(step)
		v.readMissed(ctx, step)
		ledger.Size(step)
		v.countPartitions(ctx, prober, step, changed)
		v.checkCoverage(step, o.Forced)
		for _, source := range step.Sources() {
			if name := cmp.Or(v.origins[source.ID], source.Name); step.Statement.Query != nil && (prober.Hides(name) || prober.Hides(step.Before.Storage(source.Name))) {
				v.CannotCheck("a row policy or a filter hides rows of %s from this user, so a copy would lack them; run it as a user who sees them all", name)
			}
		}
	}
	return ctx.Err()
}

func (v *View) needs() needs {
	n := needs{origins: maps.Clone(v.origins)}
	reached := func(hosts []cluster.Host, step *estimator.Step) []cluster.Host {
		for _, host := range v.reach[step] {
			if server := v.servers[hostKey(host)]; server.Err == nil {
				hosts = distinct.Append(hosts, server.Host)
			}
		}
		return hosts
	}
	for _, step := range v.Steps {
		tables := slices.Concat(step.SizedTables(), step.Sources())
		if len(step.Statement.Commands) > 0 && len(step.Sources()) > 0 {
			tables = append(tables, step.Table) // it may have the rows that are attached to it
		}
		for _, t := range tables {
			if name, live := v.storageOf(t); live {
				n.origins[t.ID], n.sizedHosts = name, reached(n.sizedHosts, step)
				n.add(name, t)
			}
		}
		for _, host := range v.replicasOfSources(step) {
			n.sizedHosts = distinct.Append(n.sizedHosts, host)
		}
		if name, live := v.storageOf(step.Table); live && (step.Effect.Mutation || step.Effect.Metadata) {
			n.origins[step.Table.ID], n.altered, n.alteredHosts = name, distinct.Append(n.altered, name), reached(n.alteredHosts, step)
		}
		if name, live := v.storageOf(step.Table); live && concernsReplicas(step) {
			n.replicated, n.sizedHosts = distinct.Append(n.replicated, name), reached(n.sizedHosts, step)
		}
		if _, live := v.origins[step.Table.ID]; live {
			for _, column := range step.SizedColumns() {
				n.inventory.Columns = distinct.Append(n.inventory.Columns, column)
			}
		}
	}
	return n
}

// replicasOfSources returns the hosts that share what a step copies with the connected server, which may lag behind them.
func (v *View) replicasOfSources(step *estimator.Step) (hosts []cluster.Host) {
	for _, t := range step.Sources() {
		name, live := v.storageOf(t)
		if path := v.servers[ownKey].replicas[name].Path; live && path != "" {
			hosts = append(hosts, slices.DeleteFunc(v.answering(), func(host cluster.Host) bool { return v.servers[hostKey(host)].replicas[name].Path != path })...)
		}
	}
	return hosts
}

func (n *needs) add(name parser.Name, t *schema.Table) {
	i := &n.inventory
	i.Tables, i.Projections, i.Indexes = distinct.Append(i.Tables, name), i.Projections || len(t.AllProjections()) > 0, i.Indexes || len(t.AllIndexes()) > 0
	if t.Replicated() {
		n.replicated = distinct.Append(n.replicated, name)
	}
}

// storageOf returns the name under which the servers list a table's parts, if it has any before the run.
func (v *View) storageOf(t *schema.Table) (parser.Name, bool) {
	name, live := v.origins[t.ID]
	if !live || !t.MayHaveParts() {
		return name, false
	}
	if t.Kind == schema.MaterializedView {
		name = v.definitions[name].Storage()
	}
	return name, true
}

// keep files the answers under their servers. A host that failed one read has no figures at all.
func (v *View) keep(storage []cluster.Storage, replicas []cluster.HostReplicas, backlogs []cluster.HostMutations) {
	at := func(host cluster.Host, err error) *server {
		server := v.servers[hostKey(host)]
		if err != nil && server.Err == nil {
			server.Err = err
		}
		return server
	}
	version, _ := rules.ParseVersion(v.client.Server.Version) // what cannot be read is taken for the newest
	for _, result := range storage {
		result.Server.RewritesWhenDroppingParts = version.Major > 0 && version.Major < 25
		at(result.Host, result.Err).storage = result.Server
	}
	byPath := map[string][]*estimator.Store{}
	for _, result := range replicas {
		server := at(result.Host, result.Err)
		for _, replica := range result.Replicas {
			server.keepReplica(replica)
			if store := cmp.Or(server.storage, &estimator.Server{}).Stores[replica.Table]; store != nil {
				store.Path, store.Behind = replica.Path, replica.Unfetched > 0 || replica.PullStopped
				byPath[replica.Path] = distinct.Append(byPath[replica.Path], store)
			}
		}
	}
	for _, stores := range byPath {
		for i, store := range stores {
			store.Peers = slices.Concat(stores[:i], stores[i+1:])
		}
	}
	for _, result := range backlogs {
		at(result.Host, result.Err).mutations = result.Mutations
	}
}

// inform gives a step's host what was read of its server.
func (v *View) inform(step *estimator.Step, host *estimator.Host, server *server, origins map[int]parser.Name, started []queue.OwnMutation) {
	if server.Err != nil {
		v.leaveOut(host, server.Err)
		return
	}
	if server.storage == nil {
		server.storage = &estimator.Server{}
	}
	host.Server = server.storage
	for _, m := range server.mutations {
		own := func(o queue.OwnMutation) bool {
			return o.Table == m.Table && o.ID == m.ID && (o.Host == "" || o.Host == host.Address || o.Host == server.Host.Address())
		}
		if m.Table == origins[step.Table.ID] && !slices.ContainsFunc(started, own) {
			host.Mutations = append(host.Mutations, estimator.Mutation{
				ID: m.ID, Command: secret.Hide(m.Command), Age: max(v.client.Server.Now().Sub(m.Created), 0),
				PartsToDo: m.PartsToDo, FailReason: secret.Hide(m.FailReason),
			})
		}
	}
}

// readActivity finds out whether a table that the step swaps, backfills or moves from, or renames a column of, takes inserts, and whether one from which it deletes, or whose column it renames, has detached parts.
func (v *View) readActivity(ctx context.Context, step *estimator.Step, origins map[int]parser.Name) {
	hosts := v.hostsRead(step)
	var watched []*schema.Table
	for _, swap := range step.Swaps() {
		watched = append(watched, swap.Original)
	}
	if step.Statement.Kind == parser.Insert && slices.ContainsFunc(step.Before.Writers(step.Writes().Name), (*schema.Table).Fed) {
		watched = step.Sources()
	}
	if step.Table.Replicated() && slices.ContainsFunc(step.Statement.Commands, func(c *parser.Command) bool { return classify.MovesToTable(c) || c.Op == parser.OpRenameColumn }) {
		watched = append(watched, step.Table)
	}
	for _, t := range watched {
		if name, live := v.storageOf(t); live {
			if _, read := v.busy[name]; !read {
				v.busy[name] = v.client.BusyPartitions(ctx, hosts, name)
			}
			step.Facts.BusyPartitions = append(step.Facts.BusyPartitions, v.busy[name]...)
			step.Facts.Busy = step.Facts.BusyPartitions != nil
		}
	}
	missesParts := slices.ContainsFunc(step.Statement.Commands, func(cmd *parser.Command) bool { return cmd.Op == parser.OpDelete || cmd.Op == parser.OpRenameColumn })
	if name, live := origins[step.Table.ID]; live && missesParts {
		if _, read := v.detached[name]; !read {
			v.detached[name] = v.client.DetachedParts(ctx, hosts, name)
		}
		step.Facts.Detached = v.detached[name]
	}
}

// hostsRead returns those of the step's hosts that could be read.
func (v *View) hostsRead(step *estimator.Step) []cluster.Host {
	return slices.DeleteFunc(slices.Clone(v.reach[step]), func(host cluster.Host) bool { return v.servers[hostKey(host)].Err != nil })
}

func concernsReplicas(step *estimator.Step) bool {
	kind := step.Statement.Kind
	return step.WaitsForAllReplicas() != "" || step.Table.Replicated() && (kind == parser.Update || kind == parser.Delete)
}

// countReplicas notes how many replicas the step's table has, and which are not running.
func (v *View) countReplicas(step *estimator.Step) {
	name, live := v.storageOf(step.Table)
	if !live || !concernsReplicas(step) {
		return
	}
	facts := step.Facts
	var inactive []string
	for i, host := range v.reach[step] {
		replica := v.servers[hostKey(host)].replicas[name]
		facts.Replicas = max(facts.Replicas, replica.Total)
		if inactive = append(inactive, replica.Inactive...); replica.Active < replica.Total && replica.Inactive == nil {
			inactive = append(inactive, "a replica under "+replica.Path)
		}
		// Keeper counts a host that has just died as active, until its session ends.
		waitsForIt := func(other cluster.Host) bool {
			return max(other.Shard, 1) == host.Shard && v.servers[hostKey(other)].replicas[name].Total > 1
		}
		if facts.Hosts[i].Fault != "" && slices.ContainsFunc(v.reach[step], waitsForIt) {
			facts.Down = append(facts.Down, host.Address())
		}
	}
	if facts.Down == nil {
		facts.Down = distinct.Of(inactive)
	}
}

// checkCoverage keeps a step from being approved while one of its hosts is unread.
func (v *View) checkCoverage(step *estimator.Step, forced bool) {
	for _, host := range step.Facts.Hosts {
		switch {
		case host.Skipped:
		case host.Fault != "" && (step.Estimate != nil || !forced):
			v.CannotCheck("cannot check %s", host.Fault)
		case host.Fault != "":
			v.Notice("--force-queue goes on without checking %s", host.Fault)
		}
	}
	if step.Estimate == nil {
		return
	}
	for _, h := range step.Estimate.Hosts {
		if server := h.Host.Server; len(h.Room) > 0 && server.Unreserved == nil && server.DiskFault == "" {
			v.Notice("disk-space was not checked: ClickHouse %s has no system.disks", v.client.Server.Version)
		}
	}
}
