package cluster

import (
	"context"
	"slices"
	"strings"
	"time"

	"ddlgate/parser"
)

// Replica is what one host knows of a replicated table.
type Replica struct {
	Table parser.Name
	// Path is the table's Keeper path, which the replicas of one shard share.
	Path string
	// Name is this host's name among those replicas.
	Name string
	// Shared is set for the shared-storage engines, whose replicas come and go.
	Shared bool
	// ReadOnly is set while the replica has no Keeper session or no metadata there.
	ReadOnly bool
	// Total replicas are registered under Path, and Active of them are running.
	Total  int
	Active int
	// Inactive names the others, where the release tells.
	Inactive []string
	// Delay is how far the replica's data lags.
	Delay     time.Duration
	QueueSize int64
	// Unfetched counts the inserted parts that it has yet to fetch.
	Unfetched int64
	// LogPointer is the next record of the table's log that the replica will fetch, and LogEnd the last that there is.
	LogPointer, LogEnd int64
	// ColumnsVersion rises with each ALTER that the replica has taken, on the releases that show it.
	ColumnsVersion int64
	// PullStopped is set after SYSTEM STOP PULLING REPLICATION LOG, once there is something to pull.
	PullStopped bool
}

// HostReplicas is one host's replicated tables.
type HostReplicas struct {
	Host     Host
	Replicas []Replica
	Err      error
}

// Replicas reads system.replicas on each host: for these tables, or with none
// for every table outside the system databases. Each table costs its host a
// few Keeper requests.
func (c *Client) Replicas(ctx context.Context, hosts []Host, tables ...parser.Name) []HostReplicas {
	return c.ReplicasVia(ctx, c.Each, hosts, tables...)
}

// ReplicasVia is Replicas by the caller's own route.
func (c *Client) ReplicasVia(ctx context.Context, each Route, hosts []Host, tables ...parser.Name) []HostReplicas {
	columns := append([]string{
		"database", "table", "engine", "zookeeper_path", "replica_name", "is_readonly", "is_session_expired",
		"total_replicas", "active_replicas", "absolute_delay", "queue_size", "inserts_in_queue", "log_pointer", "log_max_index",
	}, c.Server.Present("replicas", "replica_is_active", "columns_version", "last_queue_update_exception")...)
	read := Read{Columns: strings.Join(columns, ", "), From: "system.replicas"}
	all := make([]HostReplicas, len(hosts))
	for i, result := range each.ofTables(tables)(ctx, hosts, read) {
		all[i] = HostReplicas{Host: result.Host, Err: result.Err}
		for _, row := range result.Rows {
			all[i].Replicas = append(all[i].Replicas, replicaOf(row))
		}
	}
	return all
}

func replicaOf(row Row) Replica {
	replica := Replica{
		Table:     row.Table(),
		Path:      strings.TrimSuffix(row.String("zookeeper_path"), "/"),
		Name:      row.String("replica_name"),
		Shared:    strings.HasPrefix(row.String("engine"), "Shared"),
		ReadOnly:  row.Bool("is_readonly") || row.Bool("is_session_expired"),
		Total:     int(row.Int("total_replicas")),
		Active:    int(row.Int("active_replicas")),
		Delay:     time.Duration(row.Int("absolute_delay")) * time.Second,
		QueueSize: row.Int("queue_size"),
		Unfetched: row.Int("inserts_in_queue"),

		LogPointer: row.Int("log_pointer"), LogEnd: row.Int("log_max_index"), ColumnsVersion: row.Int("columns_version"),
		PullStopped: strings.Contains(row.String("last_queue_update_exception"), "Log pulling is cancelled"),
	}
	for name, active := range row.Map("replica_is_active") {
		if active == "0" {
			replica.Inactive = append(replica.Inactive, name)
		}
	}
	slices.Sort(replica.Inactive)
	return replica
}
