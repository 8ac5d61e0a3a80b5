package chtest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
)

// Options shape a private cluster. The zero value is the smallest one.
type Options struct {
	// Shards is 1 unless set.
	Shards int
	// Replicas of each shard: unless set, 2 for [NewCluster] and 1 for [NewModern].
	Replicas int

	// RemoteServers returns what one node has inside <remote_servers>, in place
	// of ClusterXML("main", c.Shards()...).
	RemoteServers func(c *Cluster, n *Node) string
	// Config returns elements to merge into one node's config.xml.
	Config func(n *Node) string
	// Users returns elements to merge into one node's users.xml; see [UserXML].
	Users func(n *Node) string

	// The rest is for NewCluster only.

	// Password is that of the user "default". The nodes and the query methods use it.
	Password string
	// DDLPath is the queue's path, [DefaultDDLPath] unless set.
	DDLPath string
	// ZooKeeperRoot is a chroot, such as "/prod".
	ZooKeeperRoot string
	// ZooKeeperIdentity is a digest identity, "user:password".
	ZooKeeperIdentity string
	// RevivesWorkers says that the test restarts a node whose DDL worker has ended. Otherwise
	// the cluster is stopped if that comes of 18.16's own race, and the package's tests run again.
	RevivesWorkers bool
}

// DefaultDDLPath is where ClickHouse's packages keep the DDL queue.
const DefaultDDLPath = "/clickhouse/task_queue/ddl"

// Cluster is a set of nodes that know each other as the cluster "main". Each
// has the macros {cluster}, {shard} and {replica}.
type Cluster struct {
	// Nodes are in order of shard, then replica.
	Nodes []*Node
	// ZooKeeper is nil for ClickHouse 26.7.
	ZooKeeper *ZooKeeper

	options   Options
	modern    bool
	workspace *workspace
	// unwatch ends stopOnRace.
	unwatch func()
}

// SharedCluster returns the package's cluster of ClickHouse 18.16, 3 shards of
// 2 replicas. A test must leave its nodes running and its queue clear.
func SharedCluster(t T) *Cluster {
	t.Helper()
	needCluster(t)
	return sharedCluster.get(t, func() (*Cluster, error) { return start(Options{Shards: 3}, false) })
}

// NewCluster starts ClickHouse 18.16 and ZooKeeper for this test alone.
func NewCluster(t T, options Options) *Cluster {
	t.Helper()
	needCluster(t)
	return startPrivate(t, options, false)
}

// SharedModern returns the package's single node of ClickHouse 26.7.
func SharedModern(t T) *Node {
	t.Helper()
	needModern(t)
	return sharedModern.get(t, func() (*Cluster, error) { return start(Options{}, true) }).Nodes[0]
}

// NewModern starts nodes of ClickHouse 26.7 for this test alone. They can query
// each other, but have no ON CLUSTER and no replicated tables.
func NewModern(t T, options Options) *Cluster {
	t.Helper()
	needModern(t)
	if options.Password != "" {
		t.Fatalf(`chtest: libchdb cannot start if "default" has a password; add a user with Options.Users`)
	}
	return startPrivate(t, options, true)
}

func startPrivate(t T, options Options, modern bool) *Cluster {
	t.Helper()
	c, err := start(options, modern)
	must(t, err)
	t.Cleanup(c.Close)
	return c
}

func start(options Options, modern bool) (*Cluster, error) {
	replicas := 2
	if modern {
		replicas = 1
	}
	options.Shards = cmp.Or(options.Shards, 1)
	options.Replicas = cmp.Or(options.Replicas, replicas)
	options.DDLPath = cmp.Or(options.DDLPath, DefaultDDLPath)

	w, err := newWorkspace()
	if err != nil {
		return nil, err
	}
	ctx, unwatch := context.WithCancel(context.Background())
	c := &Cluster{options: options, modern: modern, workspace: w, unwatch: unwatch}
	for _, step := range []func() error{c.startZooKeeper, c.addNodes, c.startNodes} {
		if err := step(); err != nil {
			c.Close()
			return nil, err
		}
	}
	if !modern && !options.RevivesWorkers {
		go c.stopOnRace(ctx)
	}
	return c, nil
}

func (c *Cluster) startZooKeeper() (err error) {
	if c.modern {
		return nil
	}
	c.ZooKeeper, err = startZooKeeper(c.workspace, c.options.ZooKeeperIdentity)
	if err != nil || c.options.ZooKeeperRoot == "" {
		return err
	}
	return c.ZooKeeper.createPath(c.options.ZooKeeperRoot)
}

func (c *Cluster) addNodes() error {
	for i := range c.options.Shards * c.options.Replicas {
		n := newNode(c, i)
		if err := c.workspace.reserve(&n.Port, &n.HTTPPort, &n.interserverPort); err != nil {
			return err
		}
		c.Nodes = append(c.Nodes, n)
	}
	return nil
}

func (c *Cluster) startNodes() error {
	for _, n := range c.Nodes {
		if err := n.launch(); err != nil {
			return err
		}
	}
	for _, n := range c.Nodes {
		if err := n.process.await(n.ready); err != nil {
			return err
		}
	}
	return nil
}

// Close kills the servers and removes their data. The end of the test does so too.
func (c *Cluster) Close() {
	c.unwatch()
	for _, n := range c.Nodes {
		n.process.kill()
	}
	if c.ZooKeeper != nil {
		c.ZooKeeper.Stop()
	}
	c.workspace.close()
}

// Shards returns the nodes grouped by shard, in slices that the caller may change.
func (c *Cluster) Shards() [][]*Node {
	return slices.Collect(slices.Chunk(slices.Clone(c.Nodes), c.options.Replicas))
}

// DDLPath is the queue's path as the nodes see it, without the chroot.
func (c *Cluster) DDLPath() string { return c.options.DDLPath }

// SetRemoteServers replaces what every node has inside <remote_servers>, and
// has the running ones reload it. Leaving a node out retires it.
func (c *Cluster) SetRemoteServers(t T, xml string) {
	t.Helper()
	c.options.RemoteServers = func(*Cluster, *Node) string { return xml }
	for _, n := range c.running() {
		must(t, n.configure())
		n.Exec(t, "SYSTEM RELOAD CONFIG")
	}
}

// ExecEach runs a statement on every running node in turn, without the DDL queue.
func (c *Cluster) ExecEach(t T, sql string, params ...Param) {
	t.Helper()
	for _, n := range c.running() {
		n.Exec(t, sql, params...)
	}
}

// NewDatabase creates a database of a new name on every running node. It lasts
// as long as the cluster.
func (c *Cluster) NewDatabase(t T) string {
	t.Helper()
	name := uniqueName("db")
	c.ExecEach(t, "CREATE DATABASE "+name)
	return name
}

// ReplicatedEngine is the engine clause for a replicated table, to be followed
// by its keys. table is the qualified name.
func ReplicatedEngine(table string) string {
	return fmt.Sprintf("ReplicatedMergeTree('/clickhouse/tables/{shard}/%s', '{replica}')", table)
}

func (c *Cluster) running() []*Node {
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(n *Node) bool { return !n.process.running() })
}

var lastName atomic.Int64

func uniqueName(prefix string) string { return prefix + strconv.FormatInt(lastName.Add(1), 10) }
