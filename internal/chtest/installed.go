package chtest

import (
	"cmp"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

// Where Debian's packages put ZooKeeper.
const (
	zooKeeperJar = "/usr/share/java/zookeeper.jar"
	loggerJar    = "/usr/share/java/slf4j-simple.jar"
)

// cacheDir is where scripts/install-test-deps puts servers and tools.
// It is settled at start-up because tests move HOME.
var cacheDir = func() string {
	if dir := os.Getenv("DDLGATE_TEST_CACHE"); dir != "" {
		return dir
	}
	dir, _ := os.UserCacheDir() // without one, nothing is found and tests skip
	return filepath.Join(dir, "ddlgate")
}()

// program is the `clickhouse` program under test.
var program = cmp.Or(os.Getenv("DDLGATE_TEST_CLICKHOUSE"), filepath.Join(cacheDir, "chdb-26.7.3", "clickhouse"))

// hasKeeper says whether program can also be ClickHouse Keeper, as an official build can.
var hasKeeper = sync.OnceValue(func() bool { return exec.Command(program, "keeper", "--help").Run() == nil })

func server1816() string { return preferCached("/usr/sbin/clickhouse-server") }

// preferCached returns the cache's copy of a program if there is one, and else its argument.
func preferCached(program string) string {
	if path, err := exec.LookPath(filepath.Join(cacheDir, "bin", filepath.Base(program))); err == nil {
		return path
	}
	return program
}

// Tool returns the path of a program that scripts/install-test-deps installs,
// such as git, pre-commit, goose, migrate or actionlint. The pinned copy wins
// over one on PATH. A missing tool is treated like a missing server.
func Tool(t T, name string) string {
	t.Helper()
	return need(t, preferCached(name), "tools")
}

// ClientProgram returns the path of the real clickhouse-client, release 18.16.
func ClientProgram(t T) string {
	t.Helper()
	needServers(t, release1816) // without Debian's server, a client would be of another release
	return need(t, preferCached("/usr/bin/clickhouse-client"), "cluster")
}

func needServers(t T, k kind) {
	t.Helper()
	skipIfShort(t)
	if k == release1816 {
		need(t, server1816(), "cluster")
	} else {
		need(t, program, "modern")
	}
	if k == release1816 || k == withKeeper && !hasKeeper() {
		for _, name := range []string{zooKeeperJar, loggerJar, "java"} {
			need(t, name, "modern")
		}
	}
}

// need finds a file, or a program on PATH. group is the argument with which
// scripts/install-test-deps installs it.
func need(t T, name, group string) string {
	t.Helper()
	if _, err := os.Stat(name); err == nil && filepath.IsAbs(name) {
		return name
	}
	if path, err := exec.LookPath(name); err == nil {
		return path
	}
	reason := name + " is missing; install it with: scripts/install-test-deps " + group
	if os.Getenv("DDLGATE_REQUIRE_SERVERS") == "1" {
		t.Fatalf("%s", reason)
	}
	recordSkip(t.Name(), reason)
	t.Skipf("%s", reason)
	return ""
}

func skipIfShort(t T) {
	t.Helper()
	if testFlag("short") == "true" {
		t.Skipf("needs a server, and -short is set")
	}
}

// testFlag is the value of one of go test's flags, or "" outside a test.
func testFlag(name string) string {
	if f := flag.Lookup("test." + name); f != nil {
		return f.Value.String()
	}
	return ""
}

// Program returns the path of the `clickhouse` program under test.
func Program(t T) string {
	t.Helper()
	skipIfShort(t)
	return need(t, program, "modern")
}
