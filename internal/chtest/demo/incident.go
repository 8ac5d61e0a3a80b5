package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"ddlgate/internal/chtest"
)

const (
	modifyTTL  = "alter table t1 on cluster '{cluster}' modify ttl dt + interval 1 week"
	deleteRows = "alter table t1 on cluster '{cluster}' delete where c1 = 1"
	createT2   = "create table t2 on cluster '{cluster}' (id UInt64) engine = MergeTree order by id"

	// ClickHouse 18.16 has no TTL, and a demo has no terabytes. A sleep makes the
	// DELETE slow, and a MODIFY COLUMN waits for it as a MODIFY TTL would.
	slowDelete   = "alter table default.t1 on cluster '{cluster}' delete where c1 = 1 + sleep(3)"
	modifyColumn = "alter table default.t1 on cluster '{cluster}' modify column c1 UInt32"
)

// Exit statuses of ddlgate, and clickhouse-client's for TIMEOUT_EXCEEDED.
const (
	exitOK      = 0
	exitRefused = 1
	exitBlocked = 3
	exitTimeout = 159
)

type incident struct {
	*session
	cluster         *chtest.Cluster
	ddlgate, client string
	dir             string // where the commands run, away from the user's configuration
}

func newIncident(s *session, ddlgate string) *incident {
	i := &incident{session: s, client: chtest.ClientProgram(s)}
	var err error
	i.ddlgate, err = filepath.Abs(ddlgate)
	i.check(err)
	i.dir, err = os.MkdirTemp("", "ddlgate-demo-")
	i.check(err)
	i.Cleanup(func() { _ = os.RemoveAll(i.dir) })
	return i
}

func (i *incident) replay() {
	i.setUp()
	i.refuse()
	i.block()
	i.diagnose()
	narrate("That is all. The cluster is now stopped and its data removed.")
}

func (i *incident) setUp() {
	narrate("1. A cluster of 3 shards x 2 replicas starts on loopback. Its table t1 gets 30 million rows.")
	i.cluster = chtest.NewCluster(i, chtest.Options{Shards: 3})
	i.cluster.ExecEach(i, "CREATE TABLE t1 (dt Date, id UInt64, c1 UInt8) ENGINE = "+
		chtest.ReplicatedEngine("default.t1")+" PARTITION BY toYYYYMM(dt) ORDER BY id")
	for _, shard := range i.cluster.Shards() {
		shard[0].Exec(i, "INSERT INTO t1 SELECT toDate('2026-01-01') + intDiv(number, 1000000), number, number % 10 FROM numbers(10000000)",
			chtest.With("min_insert_block_size_rows", "10000000"))
	}
	i.cluster.ExecEach(i, "SYSTEM SYNC REPLICA t1")
	i.ask("select count() from cluster(main, default.t1)", exitOK)
}

func (i *incident) refuse() {
	narrate("2. Someone wants to clear out old data. ddlgate says what that would cost, and refuses.")
	migration := modifyTTL + ";\n" + deleteRows + ";\n"
	i.check(os.WriteFile(filepath.Join(i.dir, "cleanup.sql"), []byte(migration), 0o600))
	fmt.Print("$ cat cleanup.sql\n", migration, "\n")
	i.queuesNothing(func() {
		i.gate(exitRefused, "delete-mutation", "plan", "cleanup.sql")
		i.gate(exitRefused, "ttl-materialize", "apply", "cleanup.sql")
	})
}

func (i *incident) block() {
	narrate("3. Now the same without ddlgate. This release has no TTL and the table is small,\n" +
		"   so a sleep slows the DELETE, and a MODIFY COLUMN is the ALTER that waits for it.")
	i.ask(slowDelete, exitOK)
	i.cluster.AwaitMutation(i, "default", "t1")
	i.ask(modifyColumn, exitTimeout, "--distributed_ddl_task_timeout", "5")

	narrate("4. From now on even a CREATE times out, and the error does not say why.")
	i.ask(createT2, exitTimeout, "--distributed_ddl_task_timeout", "5")
}

func (i *incident) diagnose() {
	narrate("5. ddlgate names the cause. By default it would give the entry a minute first.")
	i.gate(exitBlocked, "query-0000000001", "queue", "--blocked-after", "5s")

	narrate("6. It also refuses to add to the blocked queue.")
	i.queuesNothing(func() {
		i.gate(exitBlocked, "query-0000000001", "apply", "--blocked-after", "5s", "--query", strings.Replace(createT2, "t2", "t3", 1))
	})
}

func (i *incident) queuesNothing(step func()) {
	before := len(i.cluster.QueueEntries(i))
	step()
	if added := len(i.cluster.QueueEntries(i)) - before; added != 0 {
		i.Fatalf("ddlgate added %d entries to the queue", added)
	}
	fmt.Println("ZooKeeper confirms that nothing was queued.")
}

// gate runs ddlgate, whose output must mention want.
func (i *incident) gate(status int, want string, args ...string) {
	if output := i.run(i.ddlgate, status, args); !strings.Contains(output, want) {
		i.Fatalf("ddlgate %s did not mention %s", args[0], want)
	}
}

// ask sends a statement with the plain client.
func (i *incident) ask(sql string, status int, flags ...string) {
	i.run(i.client, status, append(flags, "--query", sql))
}

// run shows and runs a command against the first node, and checks its exit status.
func (i *incident) run(program string, status int, args []string) string {
	node := i.cluster.Nodes[0]
	args = append(args, "--host", node.Host, "--port", strconv.Itoa(node.Port))
	fmt.Println("$", filepath.Base(program), commandLine(args))

	var output bytes.Buffer
	cmd := exec.CommandContext(i.ctx, program, args...)
	cmd.Dir = i.dir
	cmd.Stdout = io.MultiWriter(os.Stdout, &output)
	cmd.Stderr = cmd.Stdout
	// The user's own settings could point the command at a real cluster.
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "CLICKHOUSE_") || strings.HasPrefix(variable, "DDLGATE_")
	}), "HOME="+i.dir, "XDG_CONFIG_HOME="+i.dir)
	err := cmd.Run()
	if got := cmd.ProcessState.ExitCode(); got != status {
		i.Fatalf("%s should exit with %d, but gave %d (%v)", filepath.Base(program), status, got, err)
	}
	fmt.Printf("[exit %d]\n\n", status)
	return output.String()
}

func (i *incident) check(err error) {
	if err != nil {
		i.Fatalf("%v", err)
	}
}

func commandLine(args []string) string {
	words := slices.Clone(args)
	for n, word := range words {
		if strings.Contains(word, " ") {
			words[n] = strconv.Quote(word)
		}
	}
	return strings.Join(words, " ")
}

func narrate(text string) { fmt.Printf("\n%s\n%s\n\n", strings.Repeat("=", 78), text) }
