package queue

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"ddlgate/internal/cluster"
	"ddlgate/parser"
)

// tree is a read-only view of Keeper's nodes: direct, or through SQL.
type tree interface {
	// list returns the children of each path, in no order. A path that does not
	// exist has none. Children whose names sort after detailAfter have their data and time.
	list(ctx context.Context, paths []string, detailAfter string) (map[string][]node, error)
	// stamp returns a directory's stamp, which is zero if it does not exist.
	stamp(ctx context.Context, dir string) (stamp, error)
	// source is the tree's name in reports.
	source() string
}

// The extremes of detailAfter.
const (
	withDetail = ""
	namesOnly  = "~"
)

type node struct {
	name    string
	data    string
	created time.Time
}

func child(nodes []node, name string) (node, bool) {
	if i := slices.IndexFunc(nodes, func(n node) bool { return n.name == name }); i >= 0 {
		return nodes[i], true
	}
	return node{}, false
}

// stamp changes whenever a directory gains or loses a child.
type stamp struct {
	exists bool
	// born changes when the directory itself is made anew.
	born, changed int64
}

// sqlTree reads system.zookeeper.
type sqlTree struct{ client *cluster.Client }

func (sqlTree) source() string { return "system.zookeeper" }

func (t sqlTree) stamp(ctx context.Context, dir string) (stamp, error) {
	rows, err := t.client.Query(ctx, fmt.Sprintf("SELECT czxid, pzxid FROM system.zookeeper WHERE path = %s AND name = %s",
		parser.QuoteString(path.Dir(dir)), parser.QuoteString(path.Base(dir))))
	if noNode(err) || err == nil && len(rows) == 0 {
		return stamp{}, nil
	}
	if err != nil {
		return stamp{}, err
	}
	return stamp{true, rows[0].Int("czxid"), rows[0].Int("pzxid")}, nil
}

func (t sqlTree) list(ctx context.Context, paths []string, detailAfter string) (map[string][]node, error) {
	const pathsPerQuery, queriesAtOnce = 32, 4
	children := make(map[string][]node, len(paths))
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(queriesAtOnce)
	for chunk := range slices.Chunk(paths, pathsPerQuery) {
		group.Go(func() error {
			rows, err := t.query(ctx, chunk, detailAfter)
			mu.Lock()
			defer mu.Unlock()
			for _, row := range rows {
				dir := chunk[row.Int("dir")]
				children[dir] = append(children[dir], node{row.String("name"), row.String("data"), row.Time("created")})
			}
			return err
		})
	}
	return children, group.Wait()
}

// query lists the paths in one UNION ALL, which every release takes. On some,
// one missing path fails it all, and the paths are then asked for one by one.
func (t sqlTree) query(ctx context.Context, paths []string, detailAfter string) ([]cluster.Row, error) {
	columns := "name"
	if detailAfter != namesOnly {
		columns += ", if(name > " + parser.QuoteString(detailAfter) + ", value, '') AS data, toUnixTimestamp(ctime) AS created"
	}
	selects := make([]string, len(paths))
	for i, dir := range paths {
		selects[i] = fmt.Sprintf("SELECT %d AS dir, %s FROM system.zookeeper WHERE path = %s", i, columns, parser.QuoteString(dir))
	}
	rows, err := t.client.Query(ctx, strings.Join(selects, " UNION ALL "))
	if !noNode(err) {
		return rows, err
	}
	if len(paths) == 1 {
		return nil, nil
	}
	for _, one := range selects {
		more, err := t.client.Query(ctx, one)
		if err != nil && !noNode(err) {
			return nil, err
		}
		rows = append(rows, more...)
	}
	return rows, nil
}

func noNode(err error) bool {
	const keeperException = 999
	return cluster.Code(err) == keeperException && strings.Contains(err.Error(), "No node")
}
