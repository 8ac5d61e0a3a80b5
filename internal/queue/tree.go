package queue

import (
	"context"
	"path"
	"slices"

	"ddlgate/internal/cluster"
)

// tree is a read-only view of Keeper's nodes: direct, or through SQL. See [cluster.Client.Nodes].
type tree interface {
	Nodes(ctx context.Context, paths []string, detailAfter string) (map[string][]cluster.Node, error)
	Node(ctx context.Context, name string) (*cluster.Node, error)
	// source is the tree's name in reports.
	source() string
}

// sqlTree reads system.zookeeper.
type sqlTree struct{ *cluster.Client }

func (sqlTree) source() string { return "system.zookeeper" }

func child(nodes []cluster.Node, name string) (cluster.Node, bool) {
	if i := slices.IndexFunc(nodes, func(n cluster.Node) bool { return n.Name == name }); i >= 0 {
		return nodes[i], true
	}
	return cluster.Node{}, false
}

// listTwoLevels lists parent, each of its children, and the other paths. That is one round if expected names all the children.
func listTwoLevels(ctx context.Context, t tree, parent string, expected []string, others ...string) (map[string][]cluster.Node, error) {
	paths := append(slices.Clone(others), parent)
	for _, name := range expected {
		paths = append(paths, path.Join(parent, name))
	}
	listed, err := t.Nodes(ctx, paths, cluster.WithDetail)
	if err != nil {
		return nil, err
	}
	paths = nil
	for _, n := range listed[parent] {
		if !slices.Contains(expected, n.Name) {
			paths = append(paths, path.Join(parent, n.Name))
		}
	}
	more, err := t.Nodes(ctx, paths, cluster.WithDetail)
	for dir, children := range more {
		listed[dir] = children
	}
	return listed, err
}
