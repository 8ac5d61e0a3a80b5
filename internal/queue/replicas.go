package queue

import (
	"cmp"
	"fmt"
	"slices"

	"ddlgate/internal/cluster"
	"ddlgate/parser"
	"ddlgate/reports"
)

// judgeTable decides whether the replicas of a statement's table let it through.
func (j *judgement) judgeTable(r route) reports.QueueState {
	state := reports.QueueNotApplicable
	if r.table.Table == "" {
		return state
	}
	for _, m := range r.members {
		facts := j.hosts[m.address]
		if facts == nil || m.skipped {
			continue
		}
		// A host that cannot be asked at all has been judged with its scope.
		if facts.replicasErr != nil && facts.err == nil && (r.scope == nil || !cluster.Down(facts.replicasErr)) {
			state = worse(state, j.because(reports.QueueUnknown, fmt.Sprintf("cannot check the replicas of %s on %v", r.table, facts.replicasErr)))
		}
		missing := j.missingOf(r.table, m)
		switch {
		case missing == nil:
		case j.excused(missing, m, r.peers):
			j.warn("%s has an inactive replica on a host that is not awaited: a statement that waits for all replicas will stall on it", r.table)
		default:
			state = j.block(finding{cause: reports.CauseInactiveReplica, hold: hold{member: m}, table: r.table, missing: missing})
		}
	}
	return state
}

// missingReplicas is the replicas that a table's shard is missing.
type missingReplicas struct {
	path string
	// names are those of the missing that are known by name, and count is of all.
	names []string
	count int
	// readOnly is set where the host's own replica is the one that is out.
	readOnly bool
}

// replicaOf returns a host's replica of the table, or nil if none is known.
func (s *snapshot) replicaOf(table parser.Name, host string) *cluster.Replica {
	replicas := cmp.Or(s.hosts[host], &hostFacts{}).replicas
	if i := slices.IndexFunc(replicas, func(r cluster.Replica) bool { return r.Table == table }); i >= 0 {
		return &replicas[i]
	}
	return nil
}

// missingOf returns what the table lacks as a host sees it, or nil.
func (s *snapshot) missingOf(table parser.Name, m member) *missingReplicas {
	if replica := s.replicaOf(table, m.address); replica != nil {
		return s.missingIn(*replica)
	}
	return nil
}

func (s *snapshot) missingIn(replica cluster.Replica) *missingReplicas {
	switch {
	case !unhealthy(replica):
		return nil
	case replica.ReadOnly:
		return &missingReplicas{path: replica.Path, names: []string{replica.Name}, count: 1, readOnly: true}
	}
	missing := &missingReplicas{path: replica.Path, names: replica.Inactive, count: replica.Total - replica.Active}
	if len(missing.names) == 0 {
		for _, r := range s.registered[replica.Path] {
			if !r.active {
				missing.names = append(missing.names, r.name)
			}
		}
	}
	return missing
}

// excused reports whether every missing replica is on a skipped host.
//
// A replica announces its server's own name, which may not be the cluster's for
// it. So a skipped host of the shard that matches no replica excuses any one.
func (s *snapshot) excused(missing *missingReplicas, m member, peers []member) bool {
	spare := slices.DeleteFunc(slices.Clone(peers), func(p member) bool {
		return !p.skipped || m.host.Cluster != "" && p.host.Cluster != "" && p.host.Shard != m.host.Shard
	})
	unexplained := missing.count
	for _, r := range s.registered[missing.path] {
		spare = slices.DeleteFunc(spare, func(p member) bool { return slices.Contains(p.names, r.address) })
		if !r.active && s.skips(r.address, peers) {
			unexplained--
		}
	}
	return !missing.readOnly && unexplained <= len(spare)
}

func (s *snapshot) skips(address string, peers []member) bool {
	return cluster.Options{SkipHosts: s.skipped}.Skips(address) ||
		slices.ContainsFunc(peers, func(p member) bool { return p.skipped && slices.Contains(p.names, address) })
}
