// Demo replays an incident on a local cluster: two careless statements block
// the DDL queue, and ddlgate clears it. Run it with scripts/demo.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: demo PATH-OF-DDLGATE")
		os.Exit(2)
	}
	// With SIGPIPE caught, `scripts/demo | head` cleans up too.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	s := &session{ctx: ctx}
	context.AfterFunc(ctx, func() { s.exit(130, "\nInterrupted.") })

	newDemo(ctx, s, os.Stdout, os.Args[1]).replay()
	s.exit(0, "")
}

// session stands in for a test, so that the demo can use the test harness.
type session struct {
	ctx context.Context

	mu       sync.Mutex
	cleanups []func()
}

func (*session) Helper()      {}
func (*session) Name() string { return "demo" }

func (s *session) Cleanup(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cleanups = append(s.cleanups, f)
}

func (s *session) Skipf(format string, args ...any) { s.Fatalf(format, args...) }

func (s *session) Fatalf(format string, args ...any) {
	if s.ctx.Err() != nil {
		select {} // the failure comes from the interrupt, which is about to exit
	}
	s.exit(1, "The demo failed: "+fmt.Sprintf(format, args...))
}

// exit cleans up and ends the program. A second caller waits for that.
func (s *session) exit(code int, message string) {
	s.mu.Lock()
	if message != "" {
		fmt.Fprintln(os.Stderr, message)
	}
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
	os.Exit(code)
}
