package chtest

import (
	"slices"
)

// QueueEntries returns the names of the DDL queue's entries, finished or not,
// oldest first. Compare its length before and after to show that nothing was queued.
func (c *Cluster) QueueEntries(t T) []string {
	t.Helper()
	conn, err := c.ZooKeeper.connect()
	must(t, err)
	defer conn.Close()
	entries, _, err := conn.Children(c.options.ZooKeeperRoot + c.options.DDLPath)
	must(t, err)
	slices.Sort(entries)
	return entries
}

// Blockage is what [Cluster.BlockQueue] left running.
type Blockage struct {
	// Database and Table name the table that is being mutated.
	Database, Table string
	// Entry is the name of the ALTER's queue entry, such as "query-0000000002".
	Entry string
	// Held are the nodes that run the ALTER: the leader of each shard. On 18.16
	// the other replicas wait for about ten seconds, and then go on.
	Held []*Node
}

// BlockQueue holds a DDL worker in every shard, with an ALTER that waits for a
// slow mutation. 18.16 cannot kill a mutation, so the queue stays blocked for
// many minutes: use a private cluster, with all its nodes running.
func (c *Cluster) BlockQueue(t T) Blockage {
	t.Helper()
	if c == sharedCluster.cluster {
		t.Fatalf("chtest: BlockQueue cannot be undone; use NewCluster")
	}
	b := Blockage{Database: c.NewDatabase(t), Table: "slow"}
	table := b.Database + "." + b.Table
	c.ExecEach(t, "CREATE TABLE "+table+" (id UInt8, c1 UInt8) ENGINE = "+ReplicatedEngine(table)+" ORDER BY id")
	// sleep(3) takes 3 s for each block of 65,536 rows, and these rows make one part.
	const rows = "20000000"
	for _, shard := range c.Shards() {
		shard[0].Exec(t, "INSERT INTO "+table+" SELECT 0, 0 FROM numbers("+rows+")", With("min_insert_block_size_rows", rows))
	}
	c.ExecEach(t, "SYSTEM SYNC REPLICA "+table)

	first := c.Nodes[0]
	first.Exec(t, "ALTER TABLE "+table+" ON CLUSTER main DELETE WHERE sleep(3) = 1")
	c.AwaitMutation(t, b.Database, b.Table)

	first.Exec(t, "ALTER TABLE "+table+" ON CLUSTER main MODIFY COLUMN c1 UInt32", With("distributed_ddl_task_timeout", "0"))
	entries := c.QueueEntries(t)
	b.Entry = entries[len(entries)-1]
	for _, shard := range c.Shards() {
		Eventually(t, "a replica of each shard to run "+b.Entry, func() bool {
			i := slices.IndexFunc(shard, func(n *Node) bool {
				return n.Int(t, "SELECT count() FROM system.processes WHERE query LIKE '/* ddl_entry="+b.Entry+"%'") > 0
			})
			if i >= 0 {
				b.Held = append(b.Held, shard[i])
			}
			return i >= 0
		})
	}
	return b
}

// AwaitMutation waits until every node is running a mutation of a replicated
// table. Only then does an ALTER have to wait for it.
func (c *Cluster) AwaitMutation(t T, database, table string) {
	t.Helper()
	// system.merges does not show a mutation while it looks for matching rows.
	query := "SELECT count() FROM system.replication_queue WHERE type = 'MUTATE_PART' AND is_currently_executing" +
		" AND database = '" + database + "' AND table = '" + table + "'"
	for _, n := range c.running() {
		Eventually(t, "the mutation to start on "+n.Name, func() bool { return n.Int(t, query) > 0 })
	}
}
