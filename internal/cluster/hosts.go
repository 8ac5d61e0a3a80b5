package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ddlgate/parser"
)

// ErrUnknownCluster is wrapped by the error for a cluster that the server does not define.
var ErrUnknownCluster = errors.New("unknown cluster")

// Host is one server of a cluster, as system.clusters has it.
type Host struct {
	// Cluster is empty for Client.Self.
	Cluster string
	Name    string
	Port    int
	// IP is what the server resolves Name to, or empty.
	IP string
	// Shard and Replica count from 1.
	Shard   int
	Replica int
	// Local is set for the server at the client's address, where that can be told.
	Local bool
	// DatabaseReplica is shard|replica in the cluster of a Replicated database.
	DatabaseReplica string

	// slot is the host's number among the cluster's hosts, which is its
	// _shard_num under clusterAllReplicas.
	slot int
	// readBy is, for a Local host, the Identity of the server that called it so.
	readBy string
	// sharesName is set when the cluster has another port on the same machine.
	sharesName bool
}

// Address is name:port.
func (h Host) Address() string { return JoinAddress(h.Name, h.Port) }

// SameServer reports whether two clusters' hosts are one server, however each spells it.
func (h Host) SameServer(other Host) bool {
	return h.Port == other.Port && (h.Name == other.Name || h.IP != "" && h.IP == other.IP)
}

// Clusters are the hosts of each cluster, by shard and replica. A host that a
// cluster lists twice, as circular replication does, stands once.
type Clusters map[string][]Host

// Self is the server at the client's address, as a host of no cluster.
func (c *Client) Self() Host {
	return Host{Name: c.Options().Host, Port: c.Options().Port, Shard: 1, Replica: 1, Local: true}
}

// Clusters reads the server's clusters afresh.
func (c *Client) Clusters(ctx context.Context) (Clusters, error) {
	columns := append([]string{"cluster", "shard_num", "replica_num", "host_name", "host_address", "port", "is_local", c.Server.identity + " AS identity"},
		c.Server.Present("clusters", "database_shard_name", "database_replica_name")...)
	rows, err := c.Query(ctx, "SELECT "+strings.Join(columns, ", ")+" FROM system.clusters ORDER BY cluster, shard_num, replica_num")
	if err != nil {
		return nil, fmt.Errorf("cannot read system.clusters on %w", err)
	}
	clusters := make(Clusters)
	for _, row := range rows {
		host := Host{
			Cluster: row.String("cluster"), Name: row.String("host_name"), IP: row.String("host_address"), Port: int(row.Int("port")),
			Shard: int(row.Int("shard_num")), Replica: int(row.Int("replica_num")), Local: row.Bool("is_local"),
		}
		if host.Local {
			host.readBy = row.String("identity")
		}
		if replica := row.String("database_replica_name"); replica != "" {
			host.DatabaseReplica = row.String("database_shard_name") + "|" + replica
		}
		hosts := clusters[host.Cluster]
		if !slices.ContainsFunc(hosts, func(h Host) bool { return h.Name == host.Name && h.Port == host.Port }) {
			host.slot = len(hosts) + 1
			for i := range hosts {
				if hosts[i].Name == host.Name {
					hosts[i].sharesName, host.sharesName = true, true
				}
			}
			clusters[host.Cluster] = append(hosts, host)
		}
	}
	if !c.Server.allReplicas {
		for _, hosts := range clusters {
			c.narrowLocal(hosts)
		}
	}
	c.remember(func(m *routeMemory) { m.clusters = clusters })
	return clusters, nil
}

// narrowLocal serves old releases, which set is_local on every replica of the
// server's shard. A host stays Local only if nothing else can be meant.
func (c *Client) narrowLocal(hosts []Host) {
	candidates := slices.DeleteFunc(slices.Clone(hosts), func(h Host) bool { return !h.Local })
	if len(candidates) < 2 {
		return
	}
	own := c.Options()
	candidates = slices.DeleteFunc(candidates, func(h Host) bool {
		return h.Port != own.Port || !strings.EqualFold(h.Name, own.Host) && (!isLoopback(h.Name) || !isLoopback(own.Host))
	})
	for i, host := range hosts {
		hosts[i].Local = len(candidates) == 1 && host == candidates[0]
	}
}

// Hosts returns the hosts of a cluster whose macros are already expanded.
func (c Clusters) Hosts(name string) ([]Host, error) {
	if hosts, ok := c[name]; ok {
		return hosts, nil
	}
	known := cmp.Or(strings.Join(slices.Sorted(maps.Keys(c)), ", "), "none")
	return nil, fmt.Errorf("%w %q; system.clusters has: %s", ErrUnknownCluster, name, known)
}

// Hosts reads the hosts of a cluster afresh. The name may hold macros. With no
// name, the result is Self alone.
func (c *Client) Hosts(ctx context.Context, name string) ([]Host, error) {
	if name == "" {
		return []Host{c.Self()}, nil
	}
	name, err := c.Server.Expand(name)
	if err != nil {
		return nil, err
	}
	clusters, err := c.Clusters(ctx)
	if err != nil {
		return nil, err
	}
	return clusters.Hosts(name)
}

// Neighbours returns, each once, the hosts of the clusters that the server is part of: those in which
// it finds itself, and that of its {cluster} macro, which comes first. The server itself is among them.
func (s *Server) Neighbours(clusters Clusters) (neighbours []Host) {
	// Behind a proxy an old release cannot say which host it is.
	own, _ := s.Expand("{cluster}")
	for _, name := range append([]string{own}, slices.Sorted(maps.Keys(clusters))...) {
		if name != own && !slices.ContainsFunc(clusters[name], func(h Host) bool { return h.Local }) {
			continue
		}
		for _, host := range clusters[name] {
			if !slices.ContainsFunc(neighbours, func(h Host) bool { return h.Address() == host.Address() }) {
				neighbours = append(neighbours, host)
			}
		}
	}
	return neighbours
}

// Neighbours is Server.Neighbours of the clusters, read afresh.
func (c *Client) Neighbours(ctx context.Context) ([]Host, error) {
	clusters, err := c.Clusters(ctx)
	return c.Server.Neighbours(clusters), err
}

// Attended returns the neighbours that --skip-host does not leave out, or else the server itself, also beside an error.
func (c *Client) Attended(ctx context.Context) ([]Host, error) {
	hosts, err := c.Neighbours(ctx)
	if hosts = slices.DeleteFunc(hosts, func(h Host) bool { return c.Options().Skips(h.Address()) }); len(hosts) == 0 {
		hosts = []Host{c.Self()}
	}
	return hosts, err
}

// SharesShard reports whether the host's cluster has it in one shard with the server.
func (c Clusters) SharesShard(host Host) bool {
	return slices.ContainsFunc(c[host.Cluster], func(h Host) bool { return h.Local && h.Shard == host.Shard })
}

// FindsItself reads, on each host, whether it takes each host of the cluster for itself. One that lacks the cluster gives none.
func FindsItself(ctx context.Context, each Route, hosts []Host, cluster string) []Answer[bool] {
	read := Read{Columns: "is_local, default_database", From: "system.clusters", Where: "cluster = " + parser.QuoteString(cluster)}
	// A replica with a default database may not count as local, though its worker knows it.
	return readEach(ctx, each, hosts, read, func(row Row) bool { return row.Bool("is_local") || row.String("default_database") != "" })
}
