package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"ddlgate/internal/chtest"
)

// TestSmokeOn1816 is the one check of plan, apply and queue on the oldest release that they work with.
func TestSmokeOn1816(t *testing.T) {
	t.Parallel()
	c := chtest.New1816(t, chtest.Options{Shards: 2})
	dir, first := t.TempDir(), c.Nodes[0]
	run := func(args string, exit int, mention string) {
		t.Helper()
		command := exec.CommandContext(t.Context(), "ddlgate", strings.Fields(args+" --host "+first.Addr())...)
		command.Dir = dir
		if output, _ := command.CombinedOutput(); command.ProcessState.ExitCode() != exit || !strings.Contains(string(output), mention) {
			t.Fatalf("%s: want exit code %d and %q, got %d:\n%s", args, exit, mention, command.ProcessState.ExitCode(), output)
		}
	}
	write := func(name, sql string) {
		t.Helper()
		if err := os.WriteFile(filepath.Join(dir, name), []byte(sql), 0o600); err != nil {
			t.Fatal(err)
		}
	}

	write("1_create.sql", "CREATE TABLE default.t ON CLUSTER main (id UInt32) ENGINE = "+chtest.ReplicatedEngine("default.t")+" ORDER BY id;\n"+
		"ALTER TABLE default.t ON CLUSTER main ADD COLUMN c1 UInt8;")
	run("apply .", 0, "2 done")
	c.ExecEach(t, "INSERT INTO default.t SELECT number, number % 10 FROM numbers(100)")

	write("2_delete.sql", "ALTER TABLE default.t ON CLUSTER main DELETE WHERE c1 = 1;")
	run("plan .", 1, "delete-mutation")
	run("apply . --allow delete-mutation --allow unbounded-mutation", 0, "1 done")
	for _, n := range c.Nodes {
		if rows := n.Int(t, "SELECT count() FROM default.t"); rows != 90 {
			t.Errorf("%s has %d rows", n.Name, rows)
		}
	}

	run("queue", 0, "clear")
	c.Nodes[1].Stop(t)
	first.Exec(t, "CREATE DATABASE late ON CLUSTER main", chtest.With("distributed_ddl_task_timeout", "0"))
	run("queue --blocked-after 0s", 3, "host-down")
}
