package gate

import (
	"context"
	"maps"
	"slices"
	"sync"

	"ddlgate/estimator"
	"ddlgate/internal/cluster"
	"ddlgate/internal/queue"
	"ddlgate/parser"
	"ddlgate/rules"
	"ddlgate/schema"
)

// needs is what has to be read to size the steps and to find their tables' backlogs.
type needs struct {
	inventory cluster.Inventory
	// origins is like the survey's, but has a materialized view's inner table in its place.
	origins    map[int]parser.Name
	replicated []parser.Name
	altered    []parser.Name
	// sizedHosts and alteredHosts are those that have answered so far.
	sizedHosts, alteredHosts []cluster.Host
}

// measure reads the parts and the unfinished mutations, each once, and sizes every step.
// Where no statement changes a table that exists, it reads nothing.
func (s *survey) measure(ctx context.Context) error {
	n := s.needs()
	var storage []cluster.Storage
	var replicas []cluster.HostReplicas
	var backlogs []cluster.HostMutations
	var reads sync.WaitGroup
	if len(n.inventory.Tables) > 0 {
		reads.Go(func() { storage = s.client.Storage(ctx, n.sizedHosts, n.inventory) })
	}
	if len(n.replicated) > 0 {
		reads.Go(func() { replicas = s.client.Replicas(ctx, n.sizedHosts, n.replicated...) })
	}
	if len(n.altered) > 0 {
		reads.Go(func() { backlogs = s.client.Mutations(ctx, n.alteredHosts, n.altered...) })
	}
	reads.Wait()
	s.keep(storage, replicas, backlogs)

	hosts := map[*estimator.Host]cluster.Host{}
	prober := s.client.Prober(ctx, s.live.Probes)
	ledger := estimator.NewLedger(n.origins, func(probe estimator.Probe) []estimator.Answer {
		asked := make([]cluster.Host, len(probe.Hosts))
		for i, host := range probe.Hosts {
			asked[i] = hosts[host]
		}
		return prober.Ask(ctx, asked, probe)
	})
	for _, step := range s.steps {
		for i, host := range s.reach[step] {
			hosts[step.Facts.Hosts[i]] = host
			s.inform(step, step.Facts.Hosts[i], s.servers[hostKey(host)], n.origins)
		}
		ledger.Size(step)
		s.checkCoverage(step)
	}
	return ctx.Err()
}

func (s *survey) needs() needs {
	n := needs{origins: maps.Clone(s.origins)}
	reached := func(hosts []cluster.Host, step *estimator.Step) []cluster.Host {
		for _, host := range s.reach[step] {
			if server := s.servers[hostKey(host)]; server.Err == nil {
				hosts = appendNew(hosts, server.Host)
			}
		}
		return hosts
	}
	for _, step := range s.steps {
		for _, t := range slices.Concat(step.SizedTables(), step.Sources()) {
			if name, live := s.storageOf(t); live {
				n.origins[t.ID], n.sizedHosts = name, reached(n.sizedHosts, step)
				n.add(name, t)
			}
		}
		if name, live := s.storageOf(step.Table); live && (step.Effect.Mutation || step.Effect.Metadata) {
			n.origins[step.Table.ID], n.altered, n.alteredHosts = name, appendNew(n.altered, name), reached(n.alteredHosts, step)
		}
		if _, live := s.origins[step.Table.ID]; live {
			for _, column := range step.SizedColumns() {
				n.inventory.Columns = appendNew(n.inventory.Columns, column)
			}
		}
	}
	return n
}

func (n *needs) add(name parser.Name, t *schema.Table) {
	i := &n.inventory
	i.Tables, i.Projections, i.Indexes = appendNew(i.Tables, name), i.Projections || len(t.Projections) > 0, i.Indexes || len(t.Indexes) > 0
	if t.Replicated() {
		n.replicated = appendNew(n.replicated, name)
	}
}

// storageOf returns the name under which the servers list a table's parts, if it has any before the run.
func (s *survey) storageOf(t *schema.Table) (parser.Name, bool) {
	name, live := s.origins[t.ID]
	if !live || !t.MayHaveParts() {
		return name, false
	}
	if t.Kind == schema.MaterializedView {
		if id := s.definitions[name].UUID; id != "" {
			name.Table = ".inner_id." + id
		} else {
			name.Table = ".inner." + name.Table
		}
	}
	return name, true
}

// keep files the answers under their servers. A host that failed one read has no figures at all.
func (s *survey) keep(storage []cluster.Storage, replicas []cluster.HostReplicas, backlogs []cluster.HostMutations) {
	at := func(host cluster.Host, err error) *server {
		server := s.servers[hostKey(host)]
		if err != nil && server.Err == nil {
			server.Err = err
		}
		return server
	}
	version, _ := rules.ParseVersion(s.client.Server.Version) // what cannot be read is taken for the newest
	for _, result := range storage {
		result.Server.RewritesWhenDroppingParts = version.Major > 0 && version.Major < 25
		at(result.Host, result.Err).storage = result.Server
	}
	for _, result := range replicas {
		stores := at(result.Host, result.Err).storage.Stores
		for _, replica := range result.Replicas {
			if store := stores[replica.Table]; store != nil {
				store.Path = replica.Path
			}
		}
	}
	for _, result := range backlogs {
		at(result.Host, result.Err).mutations = result.Mutations
	}
}

// inform gives a step's host what was read of its server.
func (s *survey) inform(step *estimator.Step, host *estimator.Host, server *server, origins map[int]parser.Name) {
	if server.Err != nil {
		s.leaveOut(host, server.Err)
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
		if m.Table == origins[step.Table.ID] && !slices.ContainsFunc(s.own.Mutations, own) {
			host.Mutations = append(host.Mutations, estimator.Mutation{
				ID: m.ID, Command: parser.Mask(m.Command), Age: max(s.client.Server.Now().Sub(m.Created), 0),
				PartsToDo: m.PartsToDo, FailReason: parser.Mask(m.FailReason),
			})
		}
	}
}

// checkCoverage keeps a step from being approved while one of its hosts is unread.
// --force-queue goes past that only where no data changes.
func (s *survey) checkCoverage(step *estimator.Step) {
	for _, host := range step.Facts.Hosts {
		switch {
		case host.Skipped:
		case host.Fault != "" && (step.Estimate != nil || s.live.Queue.Force == ""):
			s.unchecked = appendNew(s.unchecked, "cannot check "+host.Fault)
		case host.Fault != "":
			s.notice("--force-queue goes on without checking %s", host.Fault)
		}
	}
	if step.Estimate == nil {
		return
	}
	for _, h := range step.Estimate.Hosts {
		if server := h.Host.Server; len(h.Room) > 0 && server.Unreserved == nil && server.DiskFault == "" {
			s.notice("disk-space was not checked: ClickHouse %s has no system.disks", s.client.Server.Version)
		}
	}
}
