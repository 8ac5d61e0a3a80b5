package rehearse

import (
	"context"
	"crypto/rand"
	"fmt"
	"html"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"ddlgate/internal/cluster"
)

const (
	folderPattern = "ddlgate-rehearsal-*"
	lockFile      = "lock"
	outputFile    = "output.log"
	startTime     = 2 * time.Minute
)

// program is a clickhouse server that lives in a temporary folder, for one rehearsal.
type program struct {
	dir    string
	lock   *flock.Flock
	kill   context.CancelFunc
	exited chan struct{}
}

// startProgram returns once the server answers.
func startProgram(ctx context.Context, name string) (_ *program, _ *cluster.Client, err error) {
	path, err := exec.LookPath(name)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		// The name is left out: it may be a DSN that lacks its scheme.
		return nil, nil, errNoTarget
	}
	removeAbandonedFolders()
	p := &program{}
	if p.dir, err = os.MkdirTemp("", folderPattern); err != nil {
		return nil, nil, err
	}
	defer func() {
		if err != nil {
			p.stop()
		}
	}()
	p.lock = flock.New(filepath.Join(p.dir, lockFile))
	if err := p.lock.Lock(); err != nil {
		return nil, nil, err
	}
	options, err := p.configure()
	if err != nil {
		return nil, nil, err
	}
	if err := p.run(path); err != nil {
		return nil, nil, fmt.Errorf("cannot start %s: %w", path, err)
	}
	client, err := p.await(ctx, options)
	if err != nil {
		return nil, nil, fmt.Errorf("%s did not start a server: %w", path, err)
	}
	return p, client, nil
}

// removeAbandonedFolders clears what killed runs left. A run locks its folder before it writes its config.
func removeAbandonedFolders() {
	configs, _ := filepath.Glob(filepath.Join(os.TempDir(), folderPattern, "config.xml")) // the pattern is well formed
	for _, config := range configs {
		dir := filepath.Dir(config)
		lock := flock.New(filepath.Join(dir, lockFile), flock.SetFlag(os.O_RDONLY))
		if free, _ := lock.TryLock(); free { // another user's folder cannot be locked, and stays
			_ = lock.Unlock()
			_ = os.RemoveAll(dir)
		}
	}
}

func (p *program) configure() (cluster.Options, error) {
	var ports [3]int
	for i := range ports {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return cluster.Options{}, err
		}
		defer listener.Close()
		ports[i] = listener.Addr().(*net.TCPAddr).Port
	}
	options := cluster.Options{Host: "127.0.0.1", Port: ports[0], User: "ddlgate", Password: rand.Text()}
	for name, xml := range map[string]string{
		"config.xml": fmt.Sprintf(`<clickhouse>
<logger><level>error</level><console>1</console></logger>
<path>%[1]s/data/</path>
<users_config>%[1]s/users.xml</users_config>
<listen_host>127.0.0.1</listen_host>
<tcp_port>%[2]d</tcp_port>
<http_port>%[3]d</http_port>
<interserver_http_port>%[4]d</interserver_http_port>
<timezone>UTC</timezone>
<send_crash_reports><enabled>false</enabled></send_crash_reports>
</clickhouse>`, html.EscapeString(p.dir), ports[0], ports[1], ports[2]),
		// An embedded build opens its ports as the default user, with no password. That user may do nothing else.
		"users.xml": fmt.Sprintf(`<clickhouse><profiles><default/></profiles><users>
<default><password/><networks><ip>127.0.0.1</ip></networks><grants><query>GRANT SYSTEM LISTEN ON *.*</query></grants></default>
<%[1]s><password>%[2]s</password><networks><ip>127.0.0.1</ip></networks></%[1]s>
</users></clickhouse>`, options.User, options.Password),
	} {
		if err := os.WriteFile(filepath.Join(p.dir, name), []byte(xml), 0o600); err != nil {
			return cluster.Options{}, err
		}
	}
	return options, nil
}

func (p *program) run(path string) error {
	output, err := os.Create(filepath.Join(p.dir, outputFile))
	if err != nil {
		return err
	}
	defer output.Close()
	life, kill := context.WithCancel(context.Background())
	cmd := exec.CommandContext(life, path, "server", "--config-file", filepath.Join(p.dir, "config.xml"))
	cmd.Dir, cmd.Stdout, cmd.Stderr = p.dir, output, output
	// The server gets none of the user's secrets. Its watchdog would make it a grandchild, which a kill misses.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.dir, "CLICKHOUSE_WATCHDOG_ENABLE=0"}
	tieToParent(cmd)
	p.kill, p.exited = kill, make(chan struct{})
	started := make(chan error)
	go func() {
		// The kernel kills the child when the thread that started it ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.exited)
		started <- cmd.Start()
		_ = cmd.Wait() // it ends by our kill, or else its output says why
	}()
	return <-started
}

func (p *program) await(ctx context.Context, options cluster.Options) (*cluster.Client, error) {
	for limit := time.Now().Add(startTime); ; {
		client, err := cluster.Connect(ctx, options)
		if err == nil || time.Now().After(limit) {
			return client, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-p.exited:
			const most = 600
			output, _ := os.ReadFile(filepath.Join(p.dir, outputFile)) // without it the error is only shorter
			return nil, fmt.Errorf("it ended with the output %q", strings.TrimSpace(string(output[max(0, len(output)-most):])))
		case <-time.After(25 * time.Millisecond):
		}
	}
}

func (p *program) stop() {
	if p.kill != nil {
		p.kill()
		<-p.exited
	}
	_ = p.lock.Unlock()
	_ = os.RemoveAll(p.dir) // the next run tries again
}
