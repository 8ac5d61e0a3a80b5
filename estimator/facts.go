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
	// ShardCopy says that they are those of [Step.ShardCopy].
	ShardCopy bool
	// ClusterFault says why the statement's cluster has no hosts. It is empty if the cluster is known.
	ClusterFault string
	// HasReplicas says that a shard of the statement's cluster has more than one host.
	HasReplicas bool
	// DatabaseShards is the number of shards of the target's Replicated database, or 0.
	DatabaseShards int
	// Replicas is the most that the target has under one Keeper path, and Down names those that are not running.
	// They are read only for a statement that every replica runs or waits for.
	Replicas int
	Down     []string
	// Busy says that a table which the statement swaps for its copy, whose column it renames, or from which it backfills a view's target or moves a partition, took inserts in the last hour.
	Busy bool
	// BusyPartitions has the ids of those that took them.
	BusyPartitions []string
	// Detached counts the detached parts of a table from which the statement deletes, on the host that has the most.
	Detached int
	// Missed has the commands of the mutations that the detached parts which the statement attaches have not had.
	Missed []*parser.Command
	// Unsent lists the inserts for the statement's tables that are stuck in a Distributed table.
	Unsent []Unsent
	// Senders lists the Distributed tables over those tables that have sent inserts in the background since their server started.
	Senders []parser.Name
	// Misnamed lists what a killed rename or drop seems to have left in the tables that the statement rewrites, copies or adds a column to.
	Misnamed []Misnamed
	// Inner is the name that the own table of a materialized view has, if it has one.
	Inner parser.Name
	// PathInUse says that a new table's Keeper path has replicas already. It is read only where a host that would share it is left out.
	PathInUse bool
	// Unreached names a cluster in which other hosts have the target too, or a new view's source, if neither the statement nor replication takes the change to them.
	Unreached string
	// Layouts says, by a table's id, how those that the statement copies between, or changes on one server, lie on the hosts. It lacks what could not be told.
	Layouts map[int]Layout
	// InsertedPartitions counts those that the first block of an INSERT ... SELECT falls into, or is 0. OneBlock says that it has no other.
	InsertedPartitions int
	OneBlock           bool
}

// Misnamed is a column that some parts on a host have and the table lacks. New is one of its type that only the table has, or empty.
type Misnamed struct {
	Table          parser.Name
	Host           string
	Old, New, Type string
	// Candidates is set in place of New where the parts do not tell which column Old has become. It lists those that it may be, for people to read.
	Candidates string
	// Redefined is set in place of New where the table has the column, but with this type, to which some values may not convert.
	Redefined string
	// DefaultKind and Default are those of New. They are empty for none.
	DefaultKind, Default string
}

// Heirs names the columns that Old may have become, or is empty.
func (m Misnamed) Heirs() string { return m.New + m.Candidates }

// Unsent is the inserts that a Distributed table holds on one host.
type Unsent struct {
	Table parser.Name
	Host  string
	Files int64
	// Lacks is the error of a send that failed for want of a column or a table, or is empty.
	Lacks string
}

// Layout is how a table's rows are spread over hosts.
type Layout struct {
	// Sharded says that some host has rows of its own: under another Keeper path, or in a table without replication.
	Sharded bool
	// Replicas says that two hosts have the same rows, under one Keeper path.
	Replicas bool
	// Reached counts the different sets of its rows on the hosts that the statement goes to.
	Reached int
	// Cluster names one whose shards are the table's. It is empty where there is none.
	Cluster string
	// Repeating names the clusters in which two shards have the same rows. The server's own is there as {cluster} too.
	Repeating []string
	// Uneven names those in which the replicas of a shard have different rows, in the same way.
	Uneven []string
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
	// Done says that an earlier try of the statement took effect here. The host may now refuse it, which does no harm.
	Done bool

	// Table is the target on this host, after the run's earlier statements. It is nil where that is not known.
	Table *schema.Table
	// Missing lists the tables and databases that the statement needs, and the host will not have.
	Missing []parser.Name
	// Others holds the further tables that the statement names, as the host will have them, and nil for one that it will lack.
	Others map[parser.Name]*schema.Table
	// Refusals are what its parser and its lists have against the statement.
	Refusals []Refusal
	// Settings has its values of those that decide a refusal. It is nil where it was not asked.
	Settings map[string]string
	// Mutations are the target's unfinished ones that the run did not start, oldest first.
	Mutations []Mutation
	// Server is nil where the run changes no data.
	Server *Server
}

// Mutation is an unfinished mutation on one host.
type Mutation struct {
	ID, Command string
	Age         time.Duration
	PartsToDo   int64
	// FailReason is empty unless its last attempt failed.
	FailReason string
}

// Server is what one server holds of the tables that a run changes. The hosts of all steps share it.
type Server struct {
	// Stores is keyed by the name that a table has before the run.
	Stores map[parser.Name]*Store
	// Unreserved gives the bytes that each disk has left. DiskFault says why it is nil, if the server should have told.
	Unreserved map[string]uint64
	DiskFault  string
	// MaxTableDrop and MaxPartitionDrop are the server's limits in bytes. 0 is no limit.
	MaxTableDrop, MaxPartitionDrop uint64
	// Pace is the bytes a second at which its recent merges and mutations each wrote, or 0 if that is not known.
	Pace float64
	// RewritesWhenDroppingParts marks a release that materializes a TTL in full despite ttl_only_drop_parts.
	RewritesWhenDroppingParts bool
}

// Store is one table's data on one server.
type Store struct {
	// Path is the same on servers that hold the same data: a Keeper path. It is empty for data that is this server's alone.
	Path  string
	Parts []*Part
	// Behind says that another replica has inserted parts which this one lacks.
	Behind bool
	// Peers are the other stores with that Path, as far as they were read.
	Peers []*Store
	// Patched says that there are patch parts too, which hold changes to the rows of Parts.
	Patched bool
	// Columns gives the place in Part.Columns of each column whose size was read.
	Columns map[string]int
	// Indexes gives the bytes of each skipping index, over all parts.
	Indexes map[string]uint64
}

// Part is an active data part.
type Part struct {
	Name, PartitionID string
	// Partition is the partition key's value, as system.parts prints it.
	Partition string
	Disk      string
	// Bytes includes the part's projections.
	Rows, Bytes uint64
	// Compact says that all columns are in one file.
	Compact bool
	// Masked says that some of Rows are hidden by a lightweight delete.
	Masked bool
	// Columns holds bytes on disk, in the order of Store.Columns. It is nil where they are not known.
	// A column that the part lacks has 0. A compact part records no sizes, so there any other figure only says that it has it.
	Columns     []uint64
	Projections map[string]uint64

	// resized says that an earlier statement of the run has much changed the size of its values.
	resized bool
	// hidden counts the rows that were taken out of Rows, since a lightweight delete hides them.
	hidden uint64
}

// Probe asks which rows of a table meet a condition, on one replica of each shard.
// Its SQL is printed from a syntax tree that holds only functions known to be harmless.
type Probe struct {
	Table parser.Name
	Hosts []*Host
	// Where is the condition. It is empty where that may not be evaluated.
	Where string
	// OldWhere stands in for it on a release that lacks one of its functions.
	OldWhere string
	// Narrow holds for every row that the condition holds for. It is for the indexes alone, and may be empty.
	Narrow string
	// Final says that the condition is for the rows as a merge would leave them.
	Final bool
	// Columns are those that the probe reads.
	Columns []string
	// Partitions limits it to the partitions with these ids, unless it is nil.
	Partitions []string
	// Weigh, in place of a condition, asks how many bytes this expression takes on disk for a row.
	Weigh string
	// Distinct asks how many values this expression has in the rows that meet Where. Numbers is the N of a numbers(N) that stands for the table.
	Distinct, Numbers string
	// Whole, in place of a condition, asks for the Rows of a table that keeps no parts.
	Whole bool
	// Zone is the statement's session_timezone, if it has one of its own.
	Zone string
}

// Answer is one host's answer to a [Probe].
type Answer struct {
	// Matches counts the rows by part. It is nil where they were not counted, and Reason then says why.
	Matches map[string]uint64
	Reason  string
	// Fails says that the server threw an error in evaluating the condition.
	Fails bool
	// Narrowed says that the indexes leave only so many Parts and Rows.
	Narrowed bool
	Parts    int
	Rows     uint64
	// RowBytes answers Weigh, if Reason is empty.
	RowBytes float64
}

// Prober runs a probe, and returns an answer for each of its hosts, in order.
type Prober func(Probe) []Answer
