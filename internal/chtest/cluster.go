package chtest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"
)

// Options shape a private cluster. The zero value is the smallest one.
type Options struct {
	// Shards is 1 unless set.
	Shards int
	// Replicas of each shard: unless set, 2 for [NewCluster] and otherwise 1.
	Replicas int

	// RemoteServers returns what one node has inside <remote_servers>, in place
	// of ClusterXML("main", c.Shards()...).
	RemoteServers func(c *Cluster, n *Node) string
	// Config returns elements to merge into one node's config.xml.
	Config func(n *Node) string
	// Users returns elements to merge into one node's users.xml; see [UserXML].
	Users func(n *Node) string
	// Profile holds settings for the profiles "default" and "readonly", as XML elements.
	Profile string
	// Macros returns macros that one node has besides, or in place of, the usual three.
	Macros func(n *Node) map[string]string

	// The rest is for clusters with Keeper.

	// DDLPath is the queue's path, [DefaultDDLPath] unless set.
	DDLPath string
	// ZooKeeperRoot is a chroot, such as "/prod".
	ZooKeeperRoot string
	// ZooKeeperIdentity is a digest identity, "user:password".
	ZooKeeperIdentity string
	// SessionTimeout is how long Keeper counts a killed or frozen node as active.
	// The default of 20 s lets a node that is starved of CPU keep its session.
	SessionTimeout time.Duration

	// Password is that of the user "default", for [New1816] only: libchdb cannot start with one.
	Password string
}

// DefaultDDLPath is where ClickHouse's packages keep the DDL queue.
const DefaultDDLPath = "/clickhouse/task_queue/ddl"

// Cluster is a set of nodes that know each other as the cluster "main". Each
// has the macros {cluster}, {shard} and {replica}.
type Cluster struct {
	// Nodes are in order of shard, then replica.
	Nodes []*Node
	// ZooKeeper is nil for [NewModern].
	ZooKeeper *ZooKeeper

	options   Options
	kind      kind
	workspace *workspace
}

// kind is the program that a cluster runs, and whether it has Keeper.
type kind int

const (
	withKeeper kind = iota
	withoutKeeper
	release1816
)

// SharedCluster returns the package's cluster of 2 shards of 2 replicas. A test
// must leave its nodes running and its queue clear.
func SharedCluster(t T) *Cluster {
	t.Helper()
	return sharedCluster.get(t, Options{Shards: 2}, withKeeper)
}

// NewCluster starts servers and Keeper for this test alone.
func NewCluster(t T, options Options) *Cluster {
	t.Helper()
	return startPrivate(t, options, withKeeper)
}

// SharedModern returns the package's single server, which has no Keeper.
func SharedModern(t T) *Node {
	t.Helper()
	return sharedModern.get(t, Options{}, withoutKeeper).Nodes[0]
}

// NewModern starts servers without Keeper for this test alone. They can query
// each other, but have no ON CLUSTER and no replicated tables.
func NewModern(t T, options Options) *Cluster {
	t.Helper()
	return startPrivate(t, options, withoutKeeper)
}

// Shared1816 returns the package's cluster of ClickHouse 18.16, which is the release
// of [ClientProgram]. It has 2 shards of 1 replica: on a busy machine two replicas
// of that release may both run one ALTER, and a DDL worker then ends for good.
func Shared1816(t T) *Cluster {
	t.Helper()
	return shared1816.get(t, Options{Shards: 2}, release1816)
}

// New1816 starts ClickHouse 18.16 and ZooKeeper for this test alone.
func New1816(t T, options Options) *Cluster {
	t.Helper()
	return startPrivate(t, options, release1816)
}

func startPrivate(t T, options Options, k kind) *Cluster {
	t.Helper()
	needServers(t, k)
	if options.Password != "" && k != release1816 {
		t.Fatalf(`chtest: libchdb cannot start if "default" has a password; add a user with Options.Users`)
	}
	c, err := start(options, k)
	must(t, err)
	t.Cleanup(c.Close)
	return c
}

func start(options Options, k kind) (*Cluster, error) {
	replicas := 1
	if k == withKeeper {
		replicas = 2
	}
	options.Shards = cmp.Or(options.Shards, 1)
	options.Replicas = cmp.Or(options.Replicas, replicas)
	options.DDLPath = cmp.Or(options.DDLPath, DefaultDDLPath)
	options.SessionTimeout = cmp.Or(options.SessionTimeout, 20*time.Second)

	w, err := newWorkspace()
	if err != nil {
		return nil, err
	}
	c := &Cluster{options: options, kind: k, workspace: w}
	for _, step := range []func() error{c.startZooKeeper, c.addNodes, c.startNodes} {
		if err := step(); err != nil {
			c.Close()
			return nil, err
		}
	}
	return c, nil
}

func (c *Cluster) startZooKeeper() (err error) {
	if c.kind == withoutKeeper {
		return nil
	}
	c.ZooKeeper, err = startZooKeeper(c.workspace, c.options.ZooKeeperIdentity, c.kind == withKeeper && hasKeeper())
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
// restarts the running ones, since libchdb reloads nothing. Leaving a node out retires it.
func (c *Cluster) SetRemoteServers(t T, xml string) {
	t.Helper()
	c.options.RemoteServers = func(*Cluster, *Node) string { return xml }
	for _, n := range c.running() {
		n.Restart(t)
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

// NewReplicatedDatabase is like [Cluster.NewDatabase] for a database with the Replicated
// engine. The servers then also know a cluster of that name.
func (c *Cluster) NewReplicatedDatabase(t T) string {
	t.Helper()
	name := uniqueName("r")
	c.CreateReplicatedDatabase(t, name)
	return name
}

// CreateReplicatedDatabase is for a test that needs the name beforehand, as for [Options.Macros].
func (c *Cluster) CreateReplicatedDatabase(t T, name string) {
	t.Helper()
	c.ExecEach(t, "CREATE DATABASE "+name+" ENGINE = Replicated('/clickhouse/databases/"+name+"', '{shard}', '{replica}')",
		With("allow_experimental_database_replicated", "1"))
	c.ExecEach(t, "SYSTEM SYNC DATABASE REPLICA "+name)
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
