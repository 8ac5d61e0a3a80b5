package client_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"ddlgate/internal/chtest"
	"ddlgate/internal/cli"
)

// asProgram makes the test binary act as ddlgate, under whatever name it was started.
const asProgram = "DDLGATE_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		os.Exit(cli.Main(os.Args))
	}
	chtest.Main(m)
}

// shell is a user's surroundings: an empty home that is also the working folder, and a PATH with no real client.
type shell struct {
	t     testing.TB
	home  string
	env   []string
	stdin string
	// address has the flags that lead to the server.
	address []string
}

type outcome struct {
	stdout, stderr string
	exit           int
}

func newShell(t testing.TB, n *chtest.Node) shell {
	s := shell{t: t, home: t.TempDir(), address: []string{"--host", n.Host, "--port", strconv.Itoa(n.Port)}}
	s.env = []string{asProgram + "=1", "HOME=" + s.home, "PATH=" + filepath.Join(s.home, "bin"), "TZ=UTC", "GORACE=atexit_sleep_ms=0"}
	s.write(".clickhouse-client/config.xml", "<config/>") // or the machine's own would be read
	return s
}

func (s shell) with(env ...string) shell {
	s.env = slices.Concat(s.env, env)
	return s
}

func (s shell) piping(stdin string) shell {
	s.stdin = stdin
	return s
}

// at replaces the flags that lead to the server.
func (s shell) at(address ...string) shell {
	s.address = address
	return s
}

func (s shell) write(name, text string) string {
	s.t.Helper()
	path := filepath.Join(s.home, name)
	must(s.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(s.t, os.WriteFile(path, []byte(text), 0o700))
	return path
}

// link puts a symbolic link on the shell's PATH.
func (s shell) link(name, target string) string {
	s.t.Helper()
	path := filepath.Join(s.home, "bin", name)
	must(s.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(s.t, os.Symlink(target, path))
	return path
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func self(t testing.TB) string {
	path, err := os.Executable()
	must(t, err)
	return path
}

func (s shell) command(program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	s.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = s.home, s.env
	return cmd
}

func (s shell) exec(program string, args ...string) outcome {
	s.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := s.command(program, args...)
	if cmd.Stdout, cmd.Stderr = &stdout, &stderr; s.stdin != "" {
		cmd.Stdin = strings.NewReader(s.stdin)
	}
	if err := cmd.Run(); cmd.ProcessState == nil {
		s.t.Fatal(err)
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (s shell) client(args ...string) outcome {
	s.t.Helper()
	return s.exec(self(s.t), slices.Concat([]string{"client"}, s.address, args)...)
}

func (s shell) real(args ...string) outcome {
	s.t.Helper()
	return s.exec(chtest.ClientProgram(s.t), slices.Concat(s.address, args)...)
}

func (o outcome) String() string {
	return fmt.Sprintf("exit %d\nstdout:\n%s\nstderr:\n%s", o.exit, o.stdout, o.stderr)
}

// want checks the exit status, all of stdout, and parts of stderr.
func (o outcome) want(t testing.TB, exit int, stdout string, stderr ...string) outcome {
	t.Helper()
	if o.exit != exit || o.stdout != stdout || slices.ContainsFunc(stderr, func(part string) bool { return !strings.Contains(o.stderr, part) }) {
		t.Errorf("want exit %d, stdout %q and %q on stderr; got %v", exit, stdout, stderr, o)
	}
	return o
}

func (o outcome) hides(t testing.TB, secret string) {
	t.Helper()
	if strings.Contains(o.stdout+o.stderr, secret) {
		t.Errorf("the output shows %q: %v", secret, o)
	}
}

// newEvents makes a database whose table events has 100 rows in two partitions.
func newEvents(t testing.TB, n *chtest.Node) string {
	db := n.NewDatabase(t)
	n.Exec(t, "CREATE TABLE "+db+".events (dt Date, id UInt64, s String) ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY id")
	n.Exec(t, "INSERT INTO "+db+".events SELECT toDate('2026-01-01') + number % 2 * 40, number, 'a' FROM numbers(100)")
	return db
}

func wantValue(t testing.TB, n *chtest.Node, sql, want string) {
	t.Helper()
	if got := n.Value(t, sql); got != want {
		t.Errorf("%s gives %q, want %q", sql, got, want)
	}
}
