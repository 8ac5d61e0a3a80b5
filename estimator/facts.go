package estimator

import (
	"time"

	"ddlgate/parser"
	"ddlgate/schema"
)

// Facts is what the servers say about one statement.
type Facts struct {
	// Hosts are those that the statement reaches: its cluster, or the connected server and its table's replicas.
	Hosts []*Host
	// ClusterFault says why the statement's cluster has no hosts. It is empty if the cluster is known.
	ClusterFault string
	// HasReplicas says that a shard of the statement's cluster has more than one host.
	HasReplicas bool
}

// Host is one server, as a statement finds it.
type Host struct {
	// Address is host:port.
	Address string
	// Shard is its number in the cluster's definition.
	Shard int
	// Fault says why the host could not be read. Nothing below is known then.
	Fault string
	// Skipped says that the operator left the host out. It has a Fault too.
	Skipped bool

	// Table is the target on this host, after the run's earlier statements. It is nil where that is not known.
	Table *schema.Table
	// Missing lists the tables and databases that the statement needs, and the host will not have.
	Missing []parser.Name
	// Mutations are the target's unfinished ones that the run did not start, oldest first.
	Mutations []Mutation
}

// Mutation is an unfinished mutation on one host.
type Mutation struct {
	ID, Command string
	Age         time.Duration
	PartsToDo   int64
	// FailReason is empty unless its last attempt failed.
	FailReason string
}
