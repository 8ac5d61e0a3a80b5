package runner_test

// No test server runs ON CLUSTER as current releases do. These tests write what such a release would leave in the queue.

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-zookeeper/zk"

	"ddlgate/internal/chtest"
)

func removeTree(t *testing.T, conn *zk.Conn, path string) {
	t.Helper()
	children, _, _ := conn.Children(path)
	for _, child := range children {
		removeTree(t, conn, path+"/"+child)
	}
	if err := conn.Delete(path, -1); err != nil {
		t.Fatal(path, err)
	}
}

func TestEntryThatWaitsForItsFailingMutation(t *testing.T) {
	t.Parallel()
	n := chtest.NewModern(t, chtest.Options{}).Nodes[0]
	db := modernTable(t, n)
	n.ReplaceSystemTable(t, "distributed_ddl_queue")
	n.Exec(t, "ALTER TABLE "+db+".t UPDATE _row_exists = 0 WHERE id < 1000 AND toUInt8(s) = 1")
	n.Exec(t, fmt.Sprintf("INSERT INTO system.distributed_ddl_queue (entry, entry_version, query, query_create_time, host, port, status) VALUES "+
		"('query-0000000007', 5, 'ALTER TABLE %s.t ON CLUSTER main (UPDATE _row_exists = 0 WHERE (id < 1000) AND (toUInt8(s) = 1))', now() - 600, '%s', %d, 'Active')",
		db, n.Host, n.Port))
	p := newProject(t, n.Addr(), db)
	p.write("1.sql", "DELETE FROM t ON CLUSTER '{cluster}' WHERE id < 1000 AND toUInt8(s) = 1")
	p.apply(4, "m").says("query-0000000007 waits for the mutation", "Cannot parse", "KILL MUTATION")

	// Some releases give up after four tries, and hide the cause.
	n.Exec(t, "ALTER TABLE system.distributed_ddl_queue UPDATE status = 'Finished', exception_code = 341, exception_text = 'maximum retries exceeded' WHERE 1")
	p.apply(4, "m").says("keeps failing", "Cannot parse", "KILL MUTATION")
}

func TestEntryInARetryLoop(t *testing.T) {
	t.Parallel()
	c := chtest.SharedCluster(t)
	db, conn := counter(t, c, 1), c.ZooKeeper.Connect(t)
	n := c.Nodes[0]
	entry := "/" + db + "/query-0000000003"
	for _, node := range [][2]string{
		{"/" + db}, {entry, fmt.Sprintf("version: 2\nquery: ALTER TABLE %s.t ON CLUSTER main (ADD COLUMN `more` UInt8)\nhosts: ['%s']\ninitiator: a:9000\nsettings: alter_sync = 2\n",
			db, strings.ReplaceAll(n.Addr(), ".", "%2E"))},
		{entry + "/active"}, {entry + "/finished"}, {entry + "/shards"}, {entry + "/shards/" + n.Addr()}, {entry + "/shards/" + n.Addr() + "/tries_to_execute", "4"},
	} {
		if _, err := conn.Create(node[0], []byte(node[1]), 0, zk.WorldACL(zk.PermAll)); err != nil {
			t.Fatal(node[0], err)
		}
	}
	p := newProject(t, n.Addr(), db)
	p.write("1.sql", "ALTER TABLE t ON CLUSTER main ADD COLUMN more UInt8")
	p.apply(4, "m", "--ddl-path", "/"+db, "--blocked-after", "1ms").says("keeps failing at query-0000000003", "retry-loop", entry)

	// After the cure the statement runs anew.
	removeTree(t, conn, entry)
	p.apply(0, "m", asJSON).outcomes("done")
	each(t, c.Nodes, "SELECT sum(more) FROM "+db+".t", "0")
}
