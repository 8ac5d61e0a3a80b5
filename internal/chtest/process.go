package chtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// Files in a server's folder.
const (
	outputFile = "output.log"
	logFile    = "server.log"
)

// process is a server that can be killed and started again.
type process struct {
	name    string
	dir     string
	command []string

	mu     sync.Mutex
	child  *os.Process
	exited chan struct{}
}

func (p *process) start() error {
	if p.running() {
		return fmt.Errorf("%s is already running", p.name)
	}
	out, err := os.Create(filepath.Join(p.dir, outputFile))
	if err != nil {
		return err
	}
	defer out.Close()
	cmd := exec.Command(p.command[0], p.command[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = p.dir, out, out, childAttributes()

	started, exited := make(chan error), make(chan struct{})
	go func() {
		// The kernel kills the child when the thread that started it ends, so
		// keep that thread for as long as the child lives.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(exited)
		started <- cmd.Start()
		// The harness ends a server with SIGKILL alone, so any other end is its own.
		if err := cmd.Wait(); cmd.ProcessState != nil && cmd.ProcessState.String() != "signal: killed" {
			fmt.Fprintf(os.Stderr, "chtest: %s ended by itself: %v\n%s\n%s", p.name, err, p.tail(outputFile), p.crashReport())
		}
	}()
	if err := <-started; err != nil {
		return fmt.Errorf("starting %s: %w", p.name, err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.child, p.exited = cmd.Process, exited
	return nil
}

func (p *process) running() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-p.exited:
		return false
	default:
		return p.child != nil
	}
}

func (p *process) kill() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.child != nil {
		_ = p.child.Kill() // it may have exited already
		<-p.exited
	}
}

func (p *process) signal(s os.Signal) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.child.Signal(s)
}

// await polls until ready returns nil. It gives up at once if the process dies.
func (p *process) await(ready func() error) error {
	var last error
	err := poll(p.name+" to start", func() (bool, error) {
		if !p.running() {
			return false, fmt.Errorf("%s exited while starting", p.name)
		}
		last = ready()
		return last == nil, nil
	})
	if err != nil {
		return fmt.Errorf("%w (last check: %w)\n%s\n%s", err, last, p.tail(outputFile), p.tail(logFile))
	}
	return nil
}

func (p *process) read(file string) string {
	text, _ := os.ReadFile(filepath.Join(p.dir, file)) // not written yet reads as empty
	return string(text)
}

func (p *process) tail(file string) string {
	lines := strings.Split(p.read(file), "\n")
	return strings.Join(lines[max(0, len(lines)-25):], "\n")
}

// crashReport returns the log's account of a crash.
func (p *process) crashReport() string {
	lines := slices.Collect(strings.Lines(p.read(logFile)))
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return !strings.Contains(line, "<Fatal>") }), "")
}
