package cluster

import (
	"context"
	"fmt"
	"path"
	"strings"

	"ddlgate/parser"
)

// ReplicatedDatabase is the server's replica of a database with the Replicated engine.
type ReplicatedDatabase struct {
	// Path is the database's Keeper path, and Replica the server's name there, shard|replica. Each is empty where it cannot be told.
	Path, Replica string
}

// ReplicatedDatabases reads the server's Replicated databases, by name.
func (c *Client) ReplicatedDatabases(ctx context.Context) (map[string]ReplicatedDatabase, error) {
	if !c.Server.Has("databases", "engine_full") {
		return nil, nil
	}
	rows, err := c.Query(ctx, "SELECT name, engine_full, toString(uuid) AS id FROM system.databases WHERE engine = 'Replicated'")
	if err != nil {
		return nil, fmt.Errorf("cannot read system.databases on %w", err)
	}
	databases := make(map[string]ReplicatedDatabase, len(rows))
	for _, row := range rows {
		databases[row.String("name")] = c.replicatedDatabaseOf(row)
	}
	return databases, nil
}

func (c *Client) replicatedDatabaseOf(row Row) (database ReplicatedDatabase) {
	own := strings.NewReplacer("{database}", row.String("name"), "{uuid}", row.String("id"))
	var args [3]string
	if definition := parser.ParseSQL("CREATE DATABASE d ENGINE = " + row.String("engine_full")).Statements[0].Definition; definition != nil {
		for i, arg := range definition.Engine.Args[:min(len(args), len(definition.Engine.Args))] {
			args[i], _ = c.Server.Expand(own.Replace(arg.Name))
		}
	}
	// name:/path is in an auxiliary Keeper, which system.zookeeper does not show by default.
	if args[0] != "" && !strings.Contains(args[0], ":/") {
		database.Path = path.Clean("/" + args[0])
	}
	if args[1] != "" && args[2] != "" {
		database.Replica = args[1] + "|" + args[2]
	}
	return database
}

// DatabaseReplica is a replica of a Replicated database, as system.clusters shows it.
type DatabaseReplica struct {
	Host string
	// Lags is also set where the server does not tell.
	Active, Lags bool
}

// DatabaseReplicas reads the state of a Replicated database's replicas. It gives none where the release does not tell.
func (c *Client) DatabaseReplicas(ctx context.Context, database string) (replicas []DatabaseReplica, err error) {
	if !c.Server.Has("clusters", "is_active", "replication_lag") {
		return nil, nil
	}
	rows, err := c.Query(ctx, "SELECT host_name, port, is_active, replication_lag FROM system.clusters WHERE is_active IS NOT NULL AND cluster = "+
		parser.QuoteString(database))
	for _, row := range rows {
		replicas = append(replicas, DatabaseReplica{
			Host: JoinAddress(row.String("host_name"), int(row.Int("port"))), Active: row.Bool("is_active"),
			Lags: !row.Has("replication_lag") || row.Int("replication_lag") > 0,
		})
	}
	return replicas, err
}
