package chtest

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"
)

// Node is one ClickHouse server.
type Node struct {
	// Name is the {replica} macro: "node1" for the first node of the cluster.
	Name string
	// Shard and Replica start at 1.
	Shard, Replica int
	// Host is the loopback address.
	Host string
	// Port is for the native protocol, and HTTPPort for HTTP.
	Port, HTTPPort int

	interserverPort int
	cluster         *Cluster
	process         process
}

func newNode(c *Cluster, index int) *Node {
	name := "node" + strconv.Itoa(index+1)
	dir := filepath.Join(c.workspace.dir, name)
	config := filepath.Join(dir, "config.xml")
	command := []string{program, "server", "--config-file", config}
	if c.kind == release1816 {
		command = []string{server1816(), "--config-file=" + config}
	}
	return &Node{
		Name: name, Host: loopback,
		Shard: index/c.options.Replicas + 1, Replica: index%c.options.Replicas + 1,
		cluster: c, process: process{name: name, dir: dir, command: command},
	}
}

// Addr is the host:port of the native protocol.
func (n *Node) Addr() string { return address(n.Port) }

// HTTPAddr is the host:port of the HTTP interface.
func (n *Node) HTTPAddr() string { return address(n.HTTPPort) }

// DataDir is the server's <path>.
func (n *Node) DataDir() string { return filepath.Join(n.process.dir, "data") }

// Log returns what the server has logged since it last started.
func (n *Node) Log() string { return n.process.read(logFile) }

// Kill kills the server. Keeper counts it as active until [Options.SessionTimeout] has passed.
func (n *Node) Kill() { n.process.kill() }

// Freeze suspends the server: it accepts connections and answers nothing. Its
// Keeper session ends after [Options.SessionTimeout].
func (n *Node) Freeze(t T) {
	t.Helper()
	must(t, n.process.signal(freezeSignal))
}

// Thaw lets a frozen server go on.
func (n *Node) Thaw(t T) {
	t.Helper()
	must(t, n.process.signal(thawSignal))
}

// Stop kills the server and ends its ZooKeeper session, so that its replicas
// are inactive at once. Its data and its ports are kept.
func (n *Node) Stop(t T) {
	t.Helper()
	n.Kill()
	if z := n.cluster.ZooKeeper; z != nil {
		must(t, z.expireSessions())
	}
}

// Start starts a stopped server, and waits until it takes statements.
func (n *Node) Start(t T) {
	t.Helper()
	must(t, n.launch())
	must(t, n.process.await(n.ready))
}

// Restart stops and starts the server.
func (n *Node) Restart(t T) {
	t.Helper()
	n.Stop(t)
	n.Start(t)
}

// NewDatabase creates a database of a new name on this node alone.
func (n *Node) NewDatabase(t T) string {
	t.Helper()
	name := uniqueName("db")
	n.Exec(t, "CREATE DATABASE "+name)
	return name
}

func (n *Node) launch() error {
	if err := n.configure(); err != nil {
		return err
	}
	_ = os.Remove(filepath.Join(n.process.dir, logFile)) // ready must not read an earlier run's
	return n.process.start()
}

var workerStarted = regexp.MustCompile(`DDLWorker: (Initialized DDLWorker thread|Waiting a watch|Processing task)`)

func (n *Node) ready() error {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	if _, err := n.Query(ctx, "SELECT 1"); err != nil {
		return err
	}
	// A host counts as inactive until its worker has reached Keeper, and 18.16 crashes on an earlier ON CLUSTER.
	if z := n.cluster.ZooKeeper; z != nil && z.process.running() && !workerStarted.MatchString(n.Log()) {
		return errors.New("the DDL worker has not reached ZooKeeper")
	}
	return nil
}
