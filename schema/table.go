package schema

import (
	"slices"
	"strings"

	"ddlgate/internal/lazy"
	"ddlgate/parser"
)

// Kind is the class of a [Table].
type Kind uint8

// The kinds of table.
const (
	Ordinary Kind = iota
	View
	MaterializedView
	Dictionary
)

// Table is one version of a table, view or dictionary. It never changes once it is in a schema.
type Table struct {
	// ID stays the same through ALTER and RENAME.
	ID   int
	Name parser.Name
	// Created is the statement that made it, where that is among the migrations.
	Created *parser.Statement

	// Engine has no name where it is unknown.
	Engine parser.Engine

	// KeeperPath and Replica are a replicated table's, with {database} and {table} filled in.
	// They are empty where the engine leaves them to the server, or the path holds {uuid}.
	KeeperPath, Replica string

	// Columns has each Nested column as its arrays. It is whole only if ColumnsKnown.
	// In a schema from [NewLean], each of these four is nil once it has grown long. [Table.AllColumns] and the like always give them.
	Columns     []*parser.Column
	Indexes     []*parser.Index
	Projections []*parser.Projection
	Constraints []*parser.Constraint

	// A nil key is absent if KeysKnown. PrimaryKey is set wherever OrderBy is.
	PartitionBy, OrderBy, PrimaryKey, SampleBy *parser.Expr
	TTL                                        []parser.TTLRule

	// Target is the table behind a Distributed, Buffer or Alias table, or the one that a materialized view writes to.
	Target parser.Name
	// Query is a view's SELECT, or the one that loads a dictionary, and Sources the tables that it reads.
	Query   *parser.Query
	Sources []parser.Name
	// Former is the name that it had before its last RENAME or EXCHANGE.
	Former parser.Name

	// The small fields stand together, since a history holds many versions.

	Kind Kind
	// Defined says that its CREATE was seen. Without it, only what later ALTERs said is known.
	Defined                           bool
	ColumnsKnown, KeysKnown, TTLKnown bool
	// Remote marks a dictionary whose source may be on another server.
	Remote bool
	// Refresh marks a view that runs on a schedule. It replaces its target's rows, unless Append.
	Refresh, Append bool
	// Uncertain says that a statement which could not be followed in full may have changed it.
	Uncertain bool
	// Detached holds from a DETACH until the next ATTACH.
	Detached bool
	// longAt is its schema's.
	longAt uint16
	// emptyIn is the session that created the table, until something fills it.
	emptyIn sessionID

	settings *settingList
	merged   *mergePattern
	// removedTTL is keyed by column, and by "" for the table's own.
	removedTTL *dictionary[[]parser.TTLRule]
	// originals are the tables whose rows were copied into it, by their bare names.
	originals *dictionary[[]original]
	// unstored marks the columns that were added to it after it had rows, and never written since.
	unstored *dictionary[bool]

	longColumns     *longList[parser.Column]
	longIndexes     *longList[parser.Index]
	longProjections *longList[parser.Projection]
	longConstraints *longList[parser.Constraint]
}

// RemovedTTL returns the last TTL that was removed from a column, or for "" from the table. Old parts still hold its times.
func (t *Table) RemovedTTL(column string) []parser.TTLRule { return t.removedTTL.get(column) }

// Setting returns a table setting, or "" if none is known.
func (t *Table) Setting(name string) string { return t.settings.value(name) }

// Settings returns the table settings that are known, each once, with its last value.
func (t *Table) Settings() []parser.Setting { return t.settings.all() }

// Enabled reports whether a table setting is known to be on.
func (t *Table) Enabled(name string) bool { return isOn(t.Setting(name)) }

// MergeTree reports whether the engine is known to keep its data in parts.
func (t *Table) MergeTree() bool { return strings.HasSuffix(t.Engine.Name, "MergeTree") }

// Replicated reports whether the engine is known to have replicas, through Keeper or shared storage.
func (t *Table) Replicated() bool {
	return t.MergeTree() && (strings.HasPrefix(t.Engine.Name, "Replicated") || strings.HasPrefix(t.Engine.Name, "Shared"))
}

// ShardPath reports whether a replicated table's Keeper path names the shard, as the server's default path does.
func (t *Table) ShardPath() bool {
	args := t.Engine.Args
	return strings.HasPrefix(t.Engine.Name, "Replicated") && (len(args) == 0 || args[0].Kind != parser.String || shardMacro().MatchString(args[0].Name))
}

var shardMacro = lazy.Regexp(`(?i)\{\w*shard\w*\}`)

// Distributed reports whether the table only forwards to others.
func (t *Table) Distributed() bool { return t.Engine.Name == "Distributed" }

// ShardingKey returns that of a Distributed table, or nil.
func (t *Table) ShardingKey() *parser.Expr {
	const at = 3
	if !t.Distributed() || len(t.Engine.Args) <= at {
		return nil
	}
	return t.Engine.Args[at]
}

// MayHaveParts is false only where the table is known to keep no parts.
func (t *Table) MayHaveParts() bool { return t.MergeTree() || t.engineUnknown() }

// MayStoreData is false only where the table is known to keep no lasting rows of its own.
func (t *Table) MayStoreData() bool {
	return t.MayHaveParts() || t.Engine.Name != "" && !slices.Contains(rowlessEngines, t.Engine.Name) && !t.External()
}

// External reports whether the table's rows lie elsewhere. A DROP leaves them, but TRUNCATE and DELETE may reach them.
func (t *Table) External() bool {
	return slices.ContainsFunc(externalEngines, func(family string) bool { return strings.HasPrefix(t.Engine.Name, family) }) &&
		!slices.Contains(rowlessEngines, t.Engine.Name)
}

// An engine that is on neither list may hold data.
var (
	rowlessEngines = strings.Fields(`Distributed Null Memory Merge Buffer Dictionary View Loop GenerateRandom FuzzJSON FuzzQuery
		Kafka RabbitMQ NATS S3Queue AzureQueue FileLog Executable ExecutablePool`)
	externalEngines = strings.Fields(`Alias TableFunction Remote URL S3 GCS OSS COSN AzureBlobStorage HDFS Iceberg DeltaLake Hudi Paimon
		MySQL PostgreSQL SQLite MongoDB Redis ODBC JDBC YTsaurus`)
)

// Fed reports whether the table is a view that inserts into its first source run.
func (t *Table) Fed() bool {
	return t.Kind == MaterializedView && !t.Detached && !t.Refresh && len(t.Sources) > 0
}

// Replaces reports whether the table is a view whose every refresh replaces all rows of its target.
func (t *Table) Replaces() bool { return t.Refresh && !t.Append }

// Unstored reports whether the migrations added the column to a table that had rows, and never wrote it.
// Old parts then compute it from its default on each read.
func (t *Table) Unstored(column string) bool { return t.unstored.get(column) }

func (t *Table) engineUnknown() bool {
	stores := t.Kind == Ordinary || t.Kind == MaterializedView && t.Target.Table == ""
	return stores && (t.Engine.Name == "" || t.Engine.Unfilled)
}

// Key returns the name of the first key that reads the column, such as "partition key", or "".
func (t *Table) Key(column string) string {
	switch {
	case t.PartitionBy.Reads(column):
		return "partition key"
	case t.PrimaryKey.Reads(column):
		return "primary key"
	case t.OrderBy.Reads(column):
		return "sorting key"
	case t.SampleBy.Reads(column):
		return "sampling key"
	}
	return ""
}

func isOn(value string) bool { return value == "1" || strings.EqualFold(value, "true") }
