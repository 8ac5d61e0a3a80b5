package cluster

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"ddlgate/parser"
)

// Node is a node of Keeper. A listing without detail gives its name alone.
type Node struct {
	Name, Data string
	Created    time.Time
	// Version counts the changes of Data.
	Version int64
	// Session is the owner of an ephemeral node.
	Session int64
	Stamp   Stamp
}

// Stamp changes whenever a node gains or loses a child. It leaves out pzxid, which ClickHouse Keeper keeps on a deletion.
type Stamp struct {
	// Born changes when the node itself is made anew.
	Born              int64
	Changes, Children int64
}

// The extremes of the argument detailAfter.
const (
	WithDetail = ""
	NamesOnly  = "~"
)

// Nodes reads the children of each path from system.zookeeper, in no order. A path that does not exist has none.
// Only the children whose names sort after detailAfter are sure to have more than their names.
func (c *Client) Nodes(ctx context.Context, paths []string, detailAfter string) (map[string][]Node, error) {
	const pathsPerQuery, queriesAtOnce = 32, 4
	children := make(map[string][]Node, len(paths))
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(queriesAtOnce)
	for chunk := range slices.Chunk(paths, pathsPerQuery) {
		group.Go(func() error {
			rows, err := c.listNodes(ctx, chunk, detailAfter)
			mu.Lock()
			defer mu.Unlock()
			for _, row := range rows {
				children[row.String("path")] = append(children[row.String("path")], nodeOf(row))
			}
			return err
		})
	}
	return children, group.Wait()
}

// HasReplicas reports whether a table has registered under a path, as any of the hosts fills in its macros.
func (c *Client) HasReplicas(ctx context.Context, hosts []Host, tablePath string) (bool, error) {
	var paths []string
	for _, result := range c.Each(ctx, hosts, macrosRead) {
		expanded, err := (&Server{Macros: pairsOf(result.Rows), macrosErr: result.Err}).Expand(tablePath)
		if err != nil {
			return false, err
		}
		paths = append(paths, path.Join("/", expanded, "replicas"))
	}
	replicas, err := c.Nodes(ctx, paths, NamesOnly)
	return len(replicas) > 0, err
}

// Node reads one node, or returns nil if there is none. The server lists the node's parent for it.
func (c *Client) Node(ctx context.Context, name string) (*Node, error) {
	rows, err := c.Query(ctx, nodesSQL(WithDetail, "path = "+parser.QuoteString(path.Dir(name))+" AND name = "+parser.QuoteString(path.Base(name))))
	if len(rows) == 0 {
		return nil, unlessNoNode(err)
	}
	return new(nodeOf(rows[0])), nil
}

func nodesSQL(detailAfter, where string) string {
	columns := "path, name"
	if detailAfter != NamesOnly {
		columns += fmt.Sprintf(", if(name > %s, value, '') AS data, toUnixTimestamp(ctime) AS created, version, ephemeralOwner, czxid, cversion, numChildren",
			parser.QuoteString(detailAfter))
	}
	return "SELECT " + columns + " FROM system.zookeeper WHERE " + where
}

func nodeOf(row Row) Node {
	return Node{
		Name: row.String("name"), Data: row.String("data"), Created: row.Time("created"), Version: row.Int("version"), Session: row.Int("ephemeralOwner"),
		Stamp: Stamp{Born: row.Int("czxid"), Changes: row.Int("cversion"), Children: row.Int("numChildren")},
	}
}

// listNodes lists the paths in one query. On some releases one missing path fails it all, and they are then asked for one by one.
func (c *Client) listNodes(ctx context.Context, paths []string, detailAfter string) ([]Row, error) {
	selects := make([]string, len(paths))
	for i, dir := range paths {
		selects[i] = nodesSQL(detailAfter, "path = "+parser.QuoteString(dir))
	}
	all := strings.Join(selects, " UNION ALL ")
	if c.Server.allReplicas {
		all = nodesSQL(detailAfter, "path IN "+quoteList(paths))
	}
	rows, err := c.Query(ctx, all)
	if err == nil || unlessNoNode(err) != nil || len(paths) == 1 {
		return rows, unlessNoNode(err)
	}
	for _, one := range selects {
		more, err := c.Query(ctx, one)
		if unlessNoNode(err) != nil {
			return nil, err
		}
		rows = append(rows, more...)
	}
	return rows, nil
}

func unlessNoNode(err error) error {
	const keeperException = 999
	if Code(err) == keeperException && strings.Contains(err.Error(), "No node") {
		return nil
	}
	return err
}

// LacksKeeper reports whether a read was refused because the server has no <zookeeper> or no <distributed_ddl>.
func LacksKeeper(err error) bool {
	const noConfig, noZooKeeper = 139, 225
	return slices.Contains([]int{CodeUnknownTable, noConfig, noZooKeeper}, Code(err))
}
