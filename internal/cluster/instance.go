package cluster

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"
)

// Instance is one server, whatever address leads to it.
type Instance struct {
	// ID lasts as long as the server's data. Unlike Server.Identity, it outlasts a new host name.
	ID string
	// Name is for people to read.
	Name string
	// Initiator is how the server signs its queue entries, or empty where it cannot say.
	Initiator string
}

func (s *Server) hasUUID() bool { return strings.Contains(s.identity, "serverUUID") }

func (c *Client) instanceRead() Read {
	if c.Server.hasUUID() {
		return Read{
			Columns: "toString(serverUUID()) AS uuid, concat(hostName(), ':', toString(tcpPort())) AS server, " +
				"concat(FQDN(), ':', toString(tcpPort())) AS initiator",
			From: "system.one",
		}
	}
	return Read{Columns: "hostName() AS server, metadata_path AS folder", From: "system.databases", Where: "name = 'system'"}
}

func (c *Client) instanceSQL() string {
	read := c.instanceRead()
	return read.sql(read.From)
}

func instanceOf(row Row) Instance {
	instance := Instance{ID: row.String("uuid"), Name: row.String("server"), Initiator: row.String("initiator")}
	// The server spells the folder otherwise after its first restart.
	if folder := row.String("folder"); folder != "" {
		instance.Name += " (" + strings.TrimSuffix(path.Clean(folder), "/metadata/system") + ")"
	}
	if strings.Trim(instance.ID, "0-") == "" {
		// Journals hold this, so it must never change.
		instance.ID = fmt.Sprintf("%.16x", sha256.Sum256([]byte(instance.Name)))
	}
	return instance
}

// Instances reads which server each host is.
func (c *Client) Instances(ctx context.Context, hosts []Host) []Answer[Instance] {
	return readEach(ctx, c.Each, hosts, c.instanceRead(), instanceOf)
}

// Fingerprint returns ids by which to know the cluster again, at any address. Two clusters
// share none, even under the same names, and a cluster keeps some while its servers are replaced.
func (c *Client) Fingerprint(ctx context.Context) ([]string, error) {
	neighbours, err := c.Neighbours(ctx)
	if err != nil {
		return nil, err
	}
	birth, err := c.keeperBirth(ctx)
	if err != nil {
		return nil, err
	}
	var ids []string
	for i, result := range c.Instances(ctx, append([]Host{c.Self()}, neighbours...)) {
		if i == 0 && result.Err != nil {
			return nil, fmt.Errorf("cannot identify %w", result.Err)
		}
		for _, instance := range result.Items {
			ids = append(ids, instance.ID+birth)
		}
	}
	if c.Server.IsCloud() {
		// Where storage is shared, as in ClickHouse Cloud, all the servers may be replaced at once.
		shared, err := c.databasesWith(ctx, "Shared")
		if err != nil {
			return nil, err
		}
		for _, d := range shared {
			if strings.Trim(d.uuid, "0-") != "" {
				ids = append(ids, d.uuid)
			}
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

// keeperBirth tells a rebuilt cluster from the old one, where its servers have no UUID.
func (c *Client) keeperBirth(ctx context.Context) (string, error) {
	if c.Server.hasUUID() || !c.Server.Has("zookeeper") {
		return "", nil
	}
	rows, err := c.Query(ctx, "SELECT czxid, toUnixTimestamp(ctime) AS born FROM system.zookeeper WHERE path = '/' AND czxid > 0 ORDER BY czxid LIMIT 1")
	if err != nil {
		return "", fmt.Errorf("cannot identify the cluster, since ZooKeeper cannot be read through %w", err)
	}
	if len(rows) == 0 {
		return "", nil
	}
	return "@" + rows[0].String("born") + "." + rows[0].String("czxid"), nil
}
