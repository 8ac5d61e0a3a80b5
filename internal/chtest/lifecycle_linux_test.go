package chtest_test

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"ddlgate/internal/chtest"
)

func TestServersDieWithTheTestBinary(t *testing.T) {
	if os.Getenv("CHTEST_VICTIM") != "" {
		c := chtest.NewCluster(t, chtest.Options{Replicas: 1})
		fmt.Println(c.Nodes[0].DataDir())
		fmt.Println(c.ZooKeeper.Addr(), c.Nodes[0].Addr(), chtest.SharedModern(t).Addr())
		_, _ = os.Stdin.Read(make([]byte, 1)) // until killed
		return
	}
	chtest.SharedCluster(t) // to skip if the victim would
	chtest.SharedModern(t)

	victim := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), "CHTEST_VICTIM=1")
	_, _ = victim.StdinPipe() // these fail only after Start
	stdout, _ := victim.StdoutPipe()
	if err := victim.Start(); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewReader(stdout)
	dir, _ := lines.ReadString('\n')
	addresses, _ := lines.ReadString('\n')
	dir = strings.TrimSpace(dir)
	if _, err := os.Stat(dir); err != nil {
		t.Fatalf("the victim did not start: %s\n%s", dir, addresses)
	}
	_ = victim.Process.Kill()
	_ = victim.Wait()

	for address := range strings.FieldsSeq(addresses) {
		chtest.Eventually(t, address+" to close", func() bool {
			conn, err := net.Dial("tcp", address)
			if err == nil {
				_ = conn.Close()
			}
			return err != nil
		})
	}
	chtest.NewModern(t, chtest.Options{})
	if _, err := os.Stat(dir); !os.IsNotExist(err) {
		t.Errorf("the next start did not sweep %s: %v", dir, err)
	}
}

func TestGoTestShowsSkips(t *testing.T) {
	if testing.Short() {
		t.Skip("builds a test binary")
	}
	goTest := func(require string) (string, error) {
		cmd := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-run=^TestModernCluster$", "./...")
		cmd.Env = append(os.Environ(), "DDLGATE_TEST_CACHE=/nowhere", "DDLGATE_REQUIRE_SERVERS="+require, "DDLGATE_TEST_CLICKHOUSE=", "GOFLAGS=")
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
	const advice = "clickhouse is missing; install it with: scripts/install-test-deps modern"
	for range 2 { // the second run must not come from the cache
		output, err := goTest("")
		if err != nil || !strings.Contains(output, advice) || !strings.Contains(output, "TestModernCluster") {
			t.Fatalf("want a pass that names the skipped test, got %v:\n%s", err, output)
		}
	}
	if output, err := goTest("1"); err == nil || !strings.Contains(output, advice) {
		t.Errorf("want a failure when servers are required, got %v:\n%s", err, output)
	}
}
