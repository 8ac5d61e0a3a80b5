package classify

import (
	"slices"
	"strings"

	"ddlgate/parser"
	"ddlgate/schema"
)

// Log is where a server puts a statement for other hosts to run.
type Log int

// The logs.
const (
	// NoLog is for a statement that the connected server runs alone. A replicated table may still carry it to its replicas.
	NoLog Log = iota
	// ClusterQueue is the DDL queue of ON CLUSTER.
	ClusterQueue
	// DatabaseLog is that of a Replicated database, or the catalogue of a Shared one.
	DatabaseLog
	// EachHost is no log either: ddlgate sends the statement to the hosts of a cluster itself.
	EachHost
)

// Route is the way that a statement takes to its hosts.
type Route struct {
	Log Log
	// Refused says that it enters the cluster's queue, where each host fails it with code 80, since its database replicates it.
	Refused bool
}

// ignoringSettings make a server drop ON CLUSTER, for what it replicates in another way.
var ignoringSettings = map[parser.Kind]string{
	parser.CreateFunction: "ignore_on_cluster_for_replicated_udf_queries",
	parser.DropFunction:   "ignore_on_cluster_for_replicated_udf_queries",
	parser.Access:         "ignore_on_cluster_for_replicated_access_entities_queries",
	parser.ServerObject:   "ignore_on_cluster_for_replicated_named_collections_queries",
}

// IgnoringSetting names the setting under which a server may run the statement by itself in spite of ON CLUSTER, or is empty.
func IgnoringSetting(st *parser.Statement) string { return ignoringSettings[st.Kind] }

// IgnoreOnCluster is the setting by which a Replicated database takes a statement whatever cluster it names.
const IgnoreOnCluster = "ignore_on_cluster_for_replicated_database"

// ParallelInsert is the setting by which each shard runs an INSERT ... SELECT on its own rows.
const ParallelInsert = "parallel_distributed_insert_select"

// RouteOf says which log a statement enters, in the schema and the session that it meets.
// shards is the number of shards of its database, where that is Replicated, or 0 if that is unknown.
func RouteOf(st *parser.Statement, before schema.Snapshot, session schema.Session, shards int) Route {
	return RouteIn(before.DatabaseEngine(session.Resolve(st.Target).Database), st, before, session, shards)
}

// RouteIn is RouteOf for one who knows the database's engine better than the schema does.
func RouteIn(engine string, st *parser.Statement, before schema.Snapshot, session schema.Session, shards int) Route {
	target := session.Resolve(st.Target)
	replicated := (engine == "Replicated" || engine == "Shared") && target.Table != "" && databaseReplicates(st, before.Table(target), shards)
	switch {
	case session.EachHost != "" && !replicated && isForEveryHost(st) && !isOn(session.Setting(IgnoringSetting(st))):
		return Route{Log: EachHost}
	case session.EachHost != "" && !replicated:
		return Route{}
	case (st.Cluster == "" || session.EachHost != "") && replicated:
		return Route{Log: DatabaseLog}
	case st.Cluster == "", !replicated && engine == "Replicated" && st.Cluster == target.Database && target.Table != "" && DefinesTable(st):
		// The latter is a DROP IF EXISTS that finds no table, and whose clause the server drops.
		return Route{}
	case !replicated:
		return Route{Log: ClusterQueue}
	}
	// The server compares the name before it expands macros, and never drops the clause of a RENAME, an UPDATE or a DELETE FROM.
	ignored := st.Cluster == target.Database || isOn(session.With(st.Settings).Setting(IgnoreOnCluster))
	if engine == "Shared" || ignored && !slices.Contains(keepsOnCluster, st.Kind) {
		return Route{Log: DatabaseLog}
	}
	return Route{Log: ClusterQueue, Refused: true}
}

var keepsOnCluster = []parser.Kind{parser.RenameTable, parser.Exchange, parser.Update, parser.Delete}

// databaseReplicates reports whether a Replicated database carries a statement on its table, which may be nil, to its replicas.
func databaseReplicates(st *parser.Statement, table *schema.Table, shards int) bool {
	switch {
	case DefinesTable(st), st.Kind == parser.Truncate:
		// There is nothing to replicate of a DROP IF EXISTS that finds no table.
		return !st.Temporary && (table != nil || !st.Guard.Present || st.Definition != nil || len(st.Others) > 0)
	case ChangesTable(st) && st.Kind != parser.Optimize:
		if all(st.Commands, staysInShard) {
			return false
		}
		// With one shard, the table's own replication does for all but a change of definition.
		onData := func(c *parser.Command) bool {
			return IsMutation(c) || c.Op == parser.OpMovePartition || c.Op == parser.OpReplacePartition
		}
		return shards != 1 || table == nil || !table.Replicated() || !all(st.Commands, onData)
	}
	return false
}

func staysInShard(c *parser.Command) bool {
	switch c.Op {
	case parser.OpAttachPartition:
		return c.Table.Table == ""
	case parser.OpDropPartition, parser.OpDropDetachedPartition, parser.OpDetachPartition, parser.OpFetchPartition,
		parser.OpFreeze, parser.OpUnfreeze, parser.OpUnlockSnapshot:
		return true
	}
	return false
}

func all(commands []*parser.Command, is func(*parser.Command) bool) bool {
	return !slices.ContainsFunc(commands, func(c *parser.Command) bool { return !is(c) })
}

func isOn(setting string) bool { return setting == "1" || strings.EqualFold(setting, "true") }

// isForEveryHost reports whether a statement changes only the host that runs it, or its shard, and is meant for them all.
func isForEveryHost(st *parser.Statement) bool {
	switch st.Kind {
	case parser.Insert, parser.Select, parser.Show, parser.Set, parser.Use, parser.Session, parser.Backup, parser.Restore:
		return false
	case parser.System, parser.Kill:
		return st.Cluster != ""
	}
	return !st.Temporary
}

// OncePerShard reports whether a replicated table carries a statement from one replica to the others.
func OncePerShard(st *parser.Statement) bool {
	return st.Kind == parser.Truncate || ChangesTable(st) && !all(st.Commands, func(c *parser.Command) bool {
		switch c.Op {
		case parser.OpModifySetting, parser.OpResetSetting, parser.OpModifyComment, parser.OpCommentColumn, parser.OpFreeze, parser.OpUnfreeze,
			parser.OpUnlockSnapshot, parser.OpDropDetachedPartition, parser.OpModifyQuery, parser.OpModifyRefresh, parser.OpModifySQLSecurity:
			return true
		}
		return c.Op == parser.OpMovePartition && c.Table.Table == ""
	})
}

// SetsOwnSettings reports whether a statement changes table settings, which each replica has for itself.
func SetsOwnSettings(st *parser.Statement) bool {
	return slices.ContainsFunc(st.Commands, func(c *parser.Command) bool { return c.Op == parser.OpModifySetting || c.Op == parser.OpResetSetting })
}
