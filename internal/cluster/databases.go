package cluster

import (
	"context"
	"fmt"
	"path"
	"strings"

	"ddlgate/parser"
)

// database is a row of system.databases. Its uuid is empty or all zeros where it has none.
type database struct{ name, engine, engineInFull, uuid string }

func (c *Client) readDatabases(ctx context.Context, each Route, hosts []Host, where string) []Answer[database] {
	columns := c.columns("databases", "name, engine", "engine_full")
	if c.Server.Has("databases", "uuid") {
		columns += ", toString(uuid) AS id"
	}
	return readEach(ctx, each, hosts, Read{Columns: columns, From: "system.databases", Where: where}, func(row Row) database {
		return database{row.String("name"), row.String("engine"), row.String("engine_full"), row.String("id")}
	})
}

// databasesWith returns the server's own that have an engine.
func (c *Client) databasesWith(ctx context.Context, engine string) ([]database, error) {
	found := c.readDatabases(ctx, c.Each, []Host{c.Self()}, "engine = "+parser.QuoteString(engine))[0]
	if found.Err != nil {
		return nil, fmt.Errorf("cannot read system.databases on %w", found.Err)
	}
	return found.Items, nil
}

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
	found, err := c.databasesWith(ctx, "Replicated")
	databases := make(map[string]ReplicatedDatabase, len(found))
	for _, d := range found {
		databases[d.name] = c.replicatedDatabaseOf(d)
	}
	return databases, err
}

func (c *Client) replicatedDatabaseOf(d database) (database ReplicatedDatabase) {
	own := strings.NewReplacer("{database}", d.name, "{uuid}", d.uuid)
	var args [3]string
	if definition := parser.ParseSQL("CREATE DATABASE d ENGINE = " + d.engineInFull).Statements[0].Definition; definition != nil {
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
