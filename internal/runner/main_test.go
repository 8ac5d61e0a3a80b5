package runner_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/go-zookeeper/zk"
	"github.com/rogpeppe/go-internal/testscript"

	"ddlgate/internal/chtest"
	"ddlgate/internal/cli"
	"ddlgate/parser"
	"ddlgate/reports"
)

// The tests run the real program, so that it can be killed and run again.
func TestMain(m *testing.M) {
	// They mostly wait for servers, so more can run at once than there are cores.
	if err := flag.Set("test.parallel", "5"); err != nil {
		panic(err)
	}
	testscript.Main(chtest.Wrap(m), map[string]func(){"ddlgate": func() { os.Exit(cli.Main(os.Args)) }})
}

// project is a folder with migrations in m/, and the flags that lead to its server and its journal.
type project struct {
	t    *testing.T
	dir  string
	node *chtest.Node
	// address leads to the node. name is for --project, and file for --journal if that is to be used.
	address, database, name, file string
	flags                         []string
}

func newProject(t *testing.T, n *chtest.Node, database string) *project {
	return &project{t: t, dir: t.TempDir(), node: n, address: n.Addr(), database: database, name: t.Name()}
}

// via has the runs connect to another address.
func (p *project) via(address string) *project {
	p.address = address
	return p
}

// clone is another machine's checkout of the project, which connects to another node.
func (p *project) clone(n *chtest.Node) *project {
	other := *p
	other.dir, other.node, other.address = p.t.TempDir(), n, n.Addr()
	if err := os.CopyFS(filepath.Join(other.dir, "m"), os.DirFS(filepath.Join(p.dir, "m"))); err != nil {
		p.t.Fatal(err)
	}
	return &other
}

func (p *project) connection() []string {
	args := []string{"--database", p.database, "--host", p.address, "--project", p.name}
	if strings.Contains(p.address, "://") {
		args[2] = "--dsn"
	}
	if p.name == "" {
		return args[:4]
	}
	if p.file != "" {
		args[4], args[5] = "--journal", p.file
	}
	return args
}

func (p *project) write(name string, statements ...string) {
	p.t.Helper()
	path := filepath.Join(p.dir, "m", name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		p.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(strings.Join(statements, ";\n")+";\n"), 0o644); err != nil {
		p.t.Fatal(err)
	}
}

func (p *project) journal() string {
	if p.file != "" {
		data, _ := os.ReadFile(filepath.Join(p.dir, p.file))
		return string(data)
	}
	rows, _ := p.node.Query(p.t.Context(), "SELECT records FROM ddlgate.journal WHERE project = "+parser.QuoteString(p.name)+" ORDER BY history, number")
	return strings.Join(slices.Concat(rows...), "")
}

func (p *project) loseJournal() { p.name += "'" }

// output is safe to read while a process writes it.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// process is one run of the program.
type process struct {
	t              *testing.T
	command        *exec.Cmd
	stdout, stderr output
	ended          chan struct{}
}

func (p *project) start(command string, args ...string) *process {
	p.t.Helper()
	r := &process{t: p.t, ended: make(chan struct{})}
	r.command = exec.CommandContext(p.t.Context(), "ddlgate", slices.Concat([]string{command}, p.connection(), p.flags, args)...)
	r.command.Dir, r.command.Stdout, r.command.Stderr = p.dir, &r.stdout, &r.stderr
	if err := r.command.Start(); err != nil {
		p.t.Fatal(err)
	}
	go func() {
		_ = r.command.Wait() // the exit code is read apart
		close(r.ended)
	}()
	return r
}

// apply runs to its end, and wants an exit code.
func (p *project) apply(exit int, args ...string) *process {
	p.t.Helper()
	return p.start("apply", append([]string{"--timeout", "2m"}, args...)...).exits(exit)
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (r *process) running() bool { return !isClosed(r.ended) }

func (r *process) wait() int {
	r.t.Helper()
	chtest.Eventually(r.t, "ddlgate to end", func() bool { return !r.running() })
	return r.command.ProcessState.ExitCode()
}

func (r *process) kill() {
	_ = r.command.Process.Kill() // it may have ended
	r.wait()
}

func (r *process) String() string {
	return fmt.Sprintf("%s\n%s%s", strings.Join(r.command.Args, " "), r.stderr.String(), r.stdout.String())
}

func (r *process) exits(want int) *process {
	r.t.Helper()
	got := r.wait()
	if testing.Verbose() {
		r.t.Logf("exit code %d: %s", got, r)
	}
	if got != want {
		r.t.Fatalf("exit code %d, want %d: %s", got, want, r)
	}
	return r
}

func (r *process) said(text string) bool {
	return strings.Contains(strings.Join(strings.Fields(r.stderr.String()+r.stdout.String()), " "), text)
}

func (r *process) says(texts ...string) *process {
	r.t.Helper()
	for _, text := range texts {
		if !r.said(text) {
			r.t.Errorf("no %q in: %s", text, r)
		}
	}
	return r
}

// until waits for a condition that must come while the process runs.
func (r *process) until(what string, cond func() bool) {
	r.t.Helper()
	chtest.Eventually(r.t, what, func() bool {
		if ended := !r.running(); !cond() {
			if ended {
				r.t.Fatalf("it ended before %s: %s", what, r)
			}
			return false
		}
		return true
	})
}

type document struct {
	Statements []struct {
		File, Step string
		Line       int
		Outcome    string
		Run        struct {
			reports.Run
			Help string
		}
		Estimate struct{ Hosts []struct{ Host string } }
	}
	Findings []struct{ Rule, Severity, Message, Help string }
	Queue    reports.Queue
	Verdict  string
}

// report reads the output of --format json.
func (r *process) report() (d document) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.stdout.String()), &d); err != nil {
		r.t.Fatalf("%v: %s", err, r)
	}
	return d
}

func (r *process) outcomes(want string) *process {
	r.t.Helper()
	var got []string
	for _, s := range r.report().Statements {
		got = append(got, s.Outcome)
	}
	if strings.Join(got, " ") != want {
		r.t.Errorf("outcomes %q, want %q: %s", got, want, r)
	}
	return r
}

const asJSON = "--format=json"

// counter makes the replicated table t in a new database, with the ids 0 to rows-1 in each shard, and c at 0.
func counter(t *testing.T, c *chtest.Cluster, rows int) (database string) {
	t.Helper()
	database = c.NewDatabase(t)
	table := database + ".t"
	c.ExecEach(t, "CREATE TABLE "+table+" (id UInt64, c UInt32, s String, dt Date) ENGINE = "+chtest.ReplicatedEngine(table)+" PARTITION BY toYYYYMM(dt) ORDER BY id")
	for _, shard := range c.Shards() {
		shard[0].Exec(t, "INSERT INTO "+table+" SELECT number, 0, 'x', toDate('2026-01-01') FROM numbers("+strconv.Itoa(rows)+")")
	}
	c.ExecEach(t, "SYSTEM SYNC REPLICA "+table)
	return database
}

// each wants a query to give one value on each node.
func each(t *testing.T, nodes []*chtest.Node, sql, want string) {
	t.Helper()
	for _, n := range nodes {
		if got := n.Value(t, sql); got != want {
			t.Errorf("%s on %s gives %s, want %s", sql, n.Name, got, want)
		}
	}
}

// queued counts the entries of the DDL queue that hold a text.
func queued(t *testing.T, c *chtest.Cluster, text string) (n int) {
	t.Helper()
	for _, row := range c.Nodes[0].Rows(t, "SELECT value FROM system.zookeeper WHERE path = '"+c.DDLPath()+"'") {
		if strings.Contains(row[0], text) {
			n++
		}
	}
	return n
}

// modernTable makes the table t in a new database of 26.7, as counter does, in three partitions.
func modernTable(t *testing.T, n *chtest.Node) (database string) {
	t.Helper()
	database = n.NewDatabase(t)
	n.Exec(t, "CREATE TABLE "+database+".t (id UInt64, c UInt32, s String, dt Date) ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY id")
	n.Exec(t, "INSERT INTO "+database+".t SELECT number, 0, 'x', addMonths(toDate('2026-01-01'), number % 3) FROM numbers(90)")
	return database
}

// increment is a statement that shows how often it ran. On 'x' in s, unparsable fails for ever.
const (
	increment  = "UPDATE c = c + 1 WHERE id < 1000"
	unparsable = "UPDATE c = toUInt8(s) WHERE id < 1000"
)

// latch is a table function whose one row comes when the test says so.
type latch struct {
	table   string
	reached chan struct{}
	open    func()
}

func newLatch(t *testing.T) *latch {
	opened := make(chan struct{})
	l := &latch{reached: make(chan struct{}), open: sync.OnceFunc(func() { close(opened) })}
	reach := sync.OnceFunc(func() { close(l.reached) })
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			reach()
			<-opened
		}
		fmt.Fprintln(w, 1)
	}))
	t.Cleanup(func() { l.open(); server.Close() })
	l.table = "url('" + server.URL + "/a', 'TabSeparated', 'a UInt8')"
	return l
}

// holds is a statement that keeps every DDL worker of the cluster until the latch opens.
func (l *latch) holds(table string) string {
	return "CREATE TABLE " + table + " ON CLUSTER main ENGINE = Memory AS SELECT * FROM " + l.table
}

func (l *latch) isReached() bool { return isClosed(l.reached) }

// untilRecorded waits until the journal has a text.
func (p *project) untilRecorded(r *process, text string) {
	p.t.Helper()
	r.until("the journal has "+text, func() bool { return strings.Contains(p.journal(), text) })
}

func (r *process) untilSaid(text string) {
	r.t.Helper()
	r.until("it says "+text, func() bool { return r.said(text) })
}

func (r *process) interrupt() *process { return r.signal(os.Interrupt) }

func (r *process) signal(s os.Signal) *process {
	r.t.Helper()
	if err := r.command.Process.Signal(s); err != nil {
		r.t.Fatalf("%v: %s", err, r)
	}
	return r
}

// startBehindLatch writes a file that begins with a held query. The function that it returns
// starts a run, and changes the servers after the statements are approved and before they are sent.
func (p *project) startBehindLatch(statements ...string) func(meanwhile func(), args ...string) *process {
	gate := newLatch(p.t)
	p.write("1.sql", append([]string{"SELECT * FROM " + gate.table}, statements...)...)
	return func(meanwhile func(), args ...string) *process {
		p.t.Helper()
		r := p.start("apply", append([]string{"m"}, args...)...)
		r.until("the first statement runs", gate.isReached)
		meanwhile()
		gate.open()
		return r
	}
}

var adviceStep = regexp.MustCompile(`Run this on ([^|]*?), without ON CLUSTER: (?:\| )?(.*?;)`)

// followAdvice runs the SQL of a report's advice as it is printed, on the hosts that it names.
func followAdvice(t *testing.T, report string, nodes []*chtest.Node) {
	t.Helper()
	steps := adviceStep.FindAllStringSubmatch(strings.Join(strings.Fields(report), " "), -1)
	if steps == nil {
		t.Fatalf("no advice in: %s", report)
	}
	for _, step := range steps {
		for _, n := range nodes {
			if !strings.Contains(step[1], n.Addr()) {
				continue
			}
			chtest.Eventually(t, "the replica to catch up with its peer's ALTER", func() bool {
				_, err := n.Query(t.Context(), step[2])
				if err != nil && !strings.Contains(err.Error(), "CANNOT_ASSIGN_ALTER") {
					t.Fatal(err)
				}
				return err == nil
			})
		}
	}
}

// What the journal has once a statement is in the queue, and once its mutation is known.
const (
	isQueued   = `"state":"queued"`
	isMutating = `"mutations":`
)

var noWait = chtest.With("distributed_ddl_task_timeout", "0")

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
