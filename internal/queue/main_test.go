package queue

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"ddlgate/internal/chtest"
	"ddlgate/internal/cluster"
	"ddlgate/reports"
)

func TestMain(m *testing.M) { chtest.Main(m) }

// atOnce makes every unfinished entry old enough to block.
const atOnce = time.Nanosecond

var (
	onMain = Request{Statements: []Statement{{Cluster: "{cluster}"}}}
	noWait = chtest.With("distributed_ddl_task_timeout", "0")
)

func connect(t testing.TB, options cluster.Options) *cluster.Client {
	t.Helper()
	client, err := cluster.Connect(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

// open returns a reader that goes through the node, or through Keeper alone if node is nil.
func open(t testing.TB, node *chtest.Node, options Options) *Reader {
	t.Helper()
	var client *cluster.Client
	if node != nil {
		client = connect(t, cluster.Options{Host: node.Addr()})
	}
	return openWith(t, client, options)
}

func openWith(t testing.TB, client *cluster.Client, options Options) *Reader {
	t.Helper()
	r, err := Open(client, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return r
}

func direct(c *chtest.Cluster, options Options) Options {
	options.ZooKeeper.Address = c.ZooKeeper.Addr()
	return options
}

// bothWays runs a test through SQL and through ZooKeeper.
func bothWays(t *testing.T, c *chtest.Cluster, options Options, test func(*testing.T, *Reader)) {
	t.Helper()
	t.Run("sql", func(t *testing.T) { test(t, open(t, c.Nodes[0], options)) })
	t.Run("zookeeper", func(t *testing.T) { test(t, open(t, c.Nodes[0], direct(c, options))) })
}

func dump(v Verdict) string {
	text, _ := json.MarshalIndent(v.Queue, "", "  ")
	return string(text)
}

// summary is the state, then each blocker as cause@hosts.
func summary(v Verdict) string {
	text := string(v.Queue.State)
	for _, b := range v.Queue.Blockers {
		text += fmt.Sprintf(" %s@%s", b.Cause, strings.Join(b.Hosts, ","))
	}
	return text
}

func blocked(cause reports.Cause, nodes ...*chtest.Node) string {
	var hosts []string
	for _, n := range nodes {
		hosts = append(hosts, n.Addr())
	}
	return fmt.Sprintf("blocked %s@%s", cause, strings.Join(hosts, ","))
}

func expect(t *testing.T, v Verdict, want string, mentions ...string) {
	t.Helper()
	text := dump(v)
	if got := summary(v); got != want {
		t.Fatalf("got %s\nwant %s\n%s", got, want, text)
	}
	if strings.Contains(text, ": null") {
		t.Errorf("a null in\n%s", text)
	}
	for _, mention := range mentions {
		if !strings.Contains(text, mention) {
			t.Errorf("no %q in\n%s", mention, text)
		}
	}
}

// await surveys until the verdict is as wanted.
func await(t *testing.T, r *Reader, want string, mentions ...string) (v Verdict) {
	t.Helper()
	deadline := time.Now().Add(time.Minute) // before the harness gives up, so that the last verdict is shown
	chtest.Eventually(t, want, func() bool {
		v = r.Survey(t.Context(), Survey{})
		text := dump(v)
		return summary(v) == want && !slices.ContainsFunc(mentions, func(m string) bool { return !strings.Contains(text, m) }) || time.Now().After(deadline)
	})
	expect(t, v, want, mentions...)
	return v
}

func logOf(t testing.TB, r *Reader, statement Statement) *Log {
	t.Helper()
	log, err := r.LogOf(t.Context(), statement)
	if err != nil || log == nil {
		t.Fatalf("no log: %v", err)
	}
	return log
}

// submit returns the entry of a statement, without waiting for the hosts.
func submit(t testing.TB, log *Log, node *chtest.Node, sql string) Entry {
	t.Helper()
	position, err := log.Position(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	node.Exec(t, sql, noWait)
	entries, err := log.After(t.Context(), position)
	if err != nil || len(entries) != 1 {
		t.Fatalf("got %+v, %v", entries, err)
	}
	return entries[0]
}

func awaitDone(t testing.TB, log *Log, entry Entry) (status Status) {
	t.Helper()
	chtest.Eventually(t, "every host to finish "+entry.Name, func() bool {
		var err error
		if status, err = log.Status(t.Context(), entry); err != nil {
			t.Fatal(err)
		}
		return status.Done()
	})
	return status
}

// fakeQueue writes into the real ZooKeeper what no test can have a server write: damage, a long history, another release's reports.
type fakeQueue struct {
	t    testing.TB
	conn *zk.Conn
	path string
}

func newFakeQueue(t testing.TB, c *chtest.Cluster) fakeQueue {
	t.Helper()
	q := fakeQueue{t, c.ZooKeeper.Connect(t), fmt.Sprintf("/fake/%d/ddl", time.Now().UnixNano())}
	q.put(q.path, "")
	return q
}

// put writes a node, and creates its parents. A relative path starts at the queue.
func (q fakeQueue) put(name, data string) {
	q.t.Helper()
	if !path.IsAbs(name) {
		name = path.Join(q.path, name)
	}
	if exists, _, _ := q.conn.Exists(path.Dir(name)); !exists {
		q.put(path.Dir(name), "")
	}
	if _, err := q.conn.Set(name, []byte(data), -1); err == nil {
		return
	}
	if _, err := q.conn.Create(name, []byte(data), 0, zk.WorldACL(zk.PermAll)); err != nil {
		q.t.Fatal(name, err)
	}
}

func (q fakeQueue) remove(name string) { removeTree(q.t, q.conn, path.Join(q.path, name)) }

// removeTree does what rmr does, and tries again where a worker adds a node meanwhile.
func removeTree(t testing.TB, conn *zk.Conn, name string) {
	t.Helper()
	chtest.Eventually(t, name+" to be deleted", func() bool {
		children, _, _ := conn.Children(name)
		for _, c := range children {
			removeTree(t, conn, path.Join(name, c))
		}
		err := conn.Delete(name, -1)
		return err == nil || errors.Is(err, zk.ErrNoNode)
	})
}

// serve makes the reader take this queue for the server's own.
func (q fakeQueue) serve(r *Reader) *Reader {
	r.queue.source = r.newClusterLog(r.tree(), q.path)
	return r
}

func hostID(address string) string { return strings.ReplaceAll(address, ".", "%2E") }

func entryData(query string, hosts ...string) string {
	var ids []string
	for _, host := range hosts {
		ids = append(ids, "'"+hostID(host)+"'")
	}
	return fmt.Sprintf("version: 5\nquery: %s\nhosts: [%s]\ninitiator: a:9000\nsettings: log_comment = 'run-7'\n"+
		"tracing: 00000000-0000-0000-0000-000000000000\n0\n\n0\ninitial_query_id: q1\n", strings.ReplaceAll(query, "'", `\'`), strings.Join(ids, ","))
}

func name(number int) string { return fmt.Sprintf("query-%010d", number) }

// add writes an entry for the hosts.
func (q fakeQueue) add(number int, query string, hosts ...string) {
	q.t.Helper()
	q.put(name(number), entryData(query, hosts...))
	q.put(name(number)+"/active", "")
	q.put(name(number)+"/finished", "")
}

func (q fakeQueue) mark(number int, state, data string, hosts ...string) {
	q.t.Helper()
	for _, host := range hosts {
		q.put(path.Join(name(number), state, hostID(host)), data)
	}
}

func (q fakeQueue) finish(number int, hosts ...string) { q.mark(number, "finished", "0\n", hosts...) }

func addresses(nodes ...*chtest.Node) []string {
	var hosts []string
	for _, n := range nodes {
		hosts = append(hosts, n.Addr())
	}
	return hosts
}
