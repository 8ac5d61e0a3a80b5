package chtest

import (
	"slices"
	"strconv"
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

// Blockage is what [Cluster.BlockQueue] or [Cluster.HoldQueue] left running.
type Blockage struct {
	// Database and Table name the table that is being mutated or created.
	Database, Table string
	// Entry is the name of the entry that holds the workers, such as "query-0000000002".
	Entry string
	// Held are the nodes that run the entry. The other replicas of their shards wait for them.
	Held []*Node

	cluster *Cluster
	release func(T)
}

// Release ends the blockage, and waits until every running node has finished its entry.
func (b Blockage) Release(t T) {
	t.Helper()
	b.release(t)
	for _, n := range b.cluster.running() {
		Eventually(t, n.Name+" to finish "+b.Entry, func() bool {
			return n.Int(t, "SELECT count() FROM system.zookeeper WHERE path = '"+b.cluster.DDLPath()+"/"+b.Entry+
				"/finished' AND name LIKE '%:"+strconv.Itoa(n.Port)+"'") > 0
		})
	}
}

// SlowCondition is false for every row of a table with a number column id. It makes a mutation
// sleep for ten minutes, which costs no CPU. The sleep is in a subquery with blocks of one row,
// since KILL MUTATION takes effect only between blocks. It needs allow_nondeterministic_mutations.
const SlowCondition = "id IN (SELECT sleepEachRow(0.5) - 1 FROM numbers(1200) SETTINGS max_block_size = 1)"

// BlockQueue holds every DDL worker for many minutes, with an ALTER that waits
// for a slow mutation. All nodes must be running.
func (c *Cluster) BlockQueue(t T) Blockage {
	t.Helper()
	b := Blockage{Database: c.NewDatabase(t), Table: "slow", cluster: c}
	table := b.Database + "." + b.Table
	b.release = func(t T) {
		// KILL MUTATION interrupts a part only on the replica that receives it. Stopping merges does so on all.
		c.ExecEach(t, "SYSTEM STOP MERGES "+table)
		c.ExecEach(t, "KILL MUTATION WHERE database = '"+b.Database+"' AND command LIKE '%DELETE%'")
		for _, n := range c.running() {
			Eventually(t, "the mutation to end on "+n.Name, func() bool {
				return n.Int(t, "SELECT (SELECT count() FROM system.mutations WHERE database = '"+b.Database+"' AND command LIKE '%DELETE%')"+
					" + (SELECT count() FROM system.merges WHERE database = '"+b.Database+"')") == 0
			})
		}
		c.ExecEach(t, "SYSTEM START MERGES "+table)
	}
	c.ExecEach(t, "CREATE TABLE "+table+" (id UInt32, c1 UInt8) ENGINE = "+ReplicatedEngine(table)+" ORDER BY id")
	for _, shard := range c.Shards() {
		shard[0].Exec(t, "INSERT INTO "+table+" SELECT number, 0 FROM numbers(10)")
	}
	c.ExecEach(t, "SYSTEM SYNC REPLICA "+table)

	c.Nodes[0].Exec(t, "ALTER TABLE "+table+" ON CLUSTER main DELETE WHERE "+SlowCondition, With("allow_nondeterministic_mutations", "1"))
	c.AwaitMutation(t, b.Database, b.Table)
	b.enqueue(t, "ALTER TABLE "+table+" ON CLUSTER main MODIFY COLUMN c1 UInt32", c.Shards())
	return b
}

// HoldQueue holds every running DDL worker for many minutes, with a statement that sleeps.
func (c *Cluster) HoldQueue(t T) Blockage {
	t.Helper()
	b := Blockage{Database: c.NewDatabase(t), Table: "long", cluster: c}
	table := b.Database + "." + b.Table
	b.release = func(t T) {
		c.ExecEach(t, "KILL QUERY WHERE query LIKE '%CREATE TABLE "+table+"%' AND query NOT LIKE 'KILL%'")
	}
	b.enqueue(t, "CREATE TABLE "+table+" ON CLUSTER main ENGINE = Memory AS SELECT sleepEachRow(0.5) AS a FROM numbers(1200) SETTINGS max_block_size = 1",
		slices.Collect(slices.Chunk(c.running(), 1)))
	return b
}

// enqueue submits a statement, and waits until one node of each group runs it.
func (b *Blockage) enqueue(t T, sql string, groups [][]*Node) {
	t.Helper()
	groups[0][0].Exec(t, sql, With("distributed_ddl_task_timeout", "0"))
	entries := b.cluster.QueueEntries(t)
	b.Entry = entries[len(entries)-1]
	for _, group := range groups {
		Eventually(t, "the workers to run "+b.Entry, func() bool {
			i := slices.IndexFunc(group, func(n *Node) bool {
				return n.Int(t, "SELECT count() FROM system.processes WHERE query LIKE '/* ddl_entry="+b.Entry+"%'") > 0
			})
			if i >= 0 {
				b.Held = append(b.Held, group[i])
			}
			return i >= 0
		})
	}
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
