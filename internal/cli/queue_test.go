package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"ddlgate/internal/chtest"
	"ddlgate/reports"
)

type queueDocument struct {
	Version int
	Queue   reports.Queue
}

// runQueue runs the command, and wants an exit code and these texts in its output.
func runQueue(t *testing.T, args string, exit int, mentions ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "ddlgate", strings.Fields("queue "+args)...)
	output, _ := command.CombinedOutput()
	if got := command.ProcessState.ExitCode(); got != exit {
		t.Errorf("queue %s: exit code %d, want %d\n%s", args, got, exit, output)
	}
	unwrapped := strings.Join(strings.Fields(string(output)), " ")
	for _, mention := range mentions {
		if !strings.Contains(unwrapped, mention) {
			t.Errorf("queue %s: no %q in\n%s", args, mention, output)
		}
	}
	return string(output)
}

func TestQueueCommandOnABlockedQueue(t *testing.T) {
	c := chtest.NewCluster(t, chtest.Options{})
	host, keeper := "--host "+c.Nodes[0].Addr(), "--zookeeper "+c.ZooKeeper.Addr()
	runQueue(t, host+" --max-mutation-age 1ms --verbose", 0, "queue: clear", "0 of 1000 entries")
	runQueue(t, host+" --ddl-path /elsewhere", 2, "queue: unknown", "--ddl-path")
	runQueue(t, host+" --cluster mian", 2, "system.clusters has: main")
	runQueue(t, keeper+" --max-mutation-age 1h", 2, "could not be checked")

	blockage := c.BlockQueue(t)
	c.Nodes[0].Exec(t, "CREATE TABLE default.remote ON CLUSTER main (n UInt8) ENGINE = MySQL('h:3306', 'd', 't', 'u', 'sesame')",
		chtest.With("distributed_ddl_task_timeout", "0"))
	// Short enough for its secret to be in the cut text of the report's table.
	c.Nodes[0].Exec(t, "CREATE TABLE default.k ON CLUSTER main ENGINE = S3('u', 'k', 'sesame') AS SELECT 1", chtest.With("distributed_ddl_task_timeout", "0"))
	runQueue(t, host+" --blocked-after 1h", 0, "queue: busy", blockage.Entry)
	runQueue(t, host+" --blocked-after 1h --max-mutation-age 1ms", 1, "overdue")
	runQueue(t, host+" --blocked-after 0s --max-mutation-age 1ms --wait 100ms", 3, "blocked[mutation]")

	for _, way := range []string{host, host + " " + keeper, keeper} {
		way += " --blocked-after 0s"
		text := runQueue(t, way, 3, "(CREATE TABLE default.remote) and 1 more wait for "+blockage.Entry, "KILL MUTATION WHERE database = '"+blockage.Database)
		document := runQueue(t, way+" --format json", 3)
		var got queueDocument
		if err := json.Unmarshal([]byte(document), &got); err != nil || got.Version != 1 || len(got.Queue.Blockers) != 1 {
			t.Fatalf("%v\n%s", err, document)
		}
		if b := got.Queue.Blockers[0]; b.Cause != reports.CauseMutation || b.Entry != blockage.Entry || len(b.Hosts) != 2 || b.Mutation.ID != "0000000000" {
			t.Error(document)
		}
		if strings.Contains(text+document, "sesame") || strings.Contains(document, `"findings"`) {
			t.Errorf("a password, or more than the queue:\n%s\n%s", text, document)
		}
	}

	for _, format := range []string{"sarif", "github", "gitlab", "markdown"} {
		if out := runQueue(t, host+" --blocked-after 0s --format "+format, 3, "KILL MUTATION", "default.k "); strings.Contains(out, "sesame") {
			t.Errorf("%s shows a password:\n%s", format, out)
		}
	}

	for _, n := range c.Nodes {
		n.Stop(t)
	}
	runQueue(t, host, 2, "connection refused", "--zookeeper")
	runQueue(t, host+" "+keeper+" --blocked-after 0s", 3, "blocked[host-down]", "cannot connect to "+c.Nodes[0].Addr())
}

func TestQueueWatchAndWait(t *testing.T) {
	c := chtest.NewCluster(t, chtest.Options{})
	host, second := "--host "+c.Nodes[0].Addr(), c.Nodes[1]
	watch := exec.CommandContext(t.Context(), "ddlgate", strings.Fields("queue --watch --interval 20ms --format json "+host)...)
	stdout, err := watch.StdoutPipe()
	if err == nil {
		err = watch.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	documents := json.NewDecoder(bufio.NewReader(stdout))
	await := func(state reports.QueueState) {
		t.Helper()
		for got := (queueDocument{}); got.Queue.State != state; {
			if err := documents.Decode(&got); err != nil {
				t.Fatalf("waiting for %s: %v", state, err)
			}
		}
	}
	await(reports.QueueClear)
	second.Stop(t)
	await(reports.QueueBlocked)

	runQueue(t, fmt.Sprintf("%s --skip-host %s", host, second.Addr()), 0, "left out by --skip-host: "+second.Addr())
	if text := runQueue(t, host+" --watch --interval 20ms --wait 500ms", 3); strings.Count(text, "queue: blocked") != 1 {
		t.Errorf("an unchanged verdict was repeated:\n%s", text)
	}

	wait := exec.CommandContext(t.Context(), "ddlgate", strings.Fields("queue --wait 5m "+host)...)
	stderr, err := wait.StderrPipe()
	if err == nil {
		err = wait.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	if line, _ := bufio.NewReader(stderr).ReadString('\n'); !strings.Contains(line, "waiting up to 5m0s") || !strings.Contains(line, "host-down") {
		t.Errorf("--wait said %q", line)
	}
	second.Start(t)
	if err := wait.Wait(); err != nil {
		t.Errorf("--wait, once the host is back: %v", err)
	}
	await(reports.QueueClear)
	if err := watch.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if err := watch.Wait(); err != nil {
		t.Errorf("after Ctrl-C on a clear queue: %v", err)
	}
}

func TestQueueCommandOnAServerWithNoQueue(t *testing.T) {
	runQueue(t, "--dsn http://"+chtest.SharedModern(t).HTTPAddr(), 0, "queue: not-applicable")
}
