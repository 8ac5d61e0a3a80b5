//go:build unix

package client_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"

	"ddlgate/internal/chtest"
)

// screen is the program on a terminal.
type screen struct {
	t        *testing.T
	command  *exec.Cmd
	keyboard *os.File

	mu sync.Mutex
	// unread is what it has shown since the last text that was awaited.
	unread string
	ended  bool
}

func (s shell) onTerminal(t *testing.T, args ...string) *screen {
	t.Helper()
	v := &screen{t: t, command: s.command(self(t), slices.Concat([]string{"client"}, s.address, args)...)}
	var err error
	v.keyboard, err = pty.StartWithSize(v.command, &pty.Winsize{Rows: 50, Cols: 200})
	must(t, err)
	t.Cleanup(func() { _ = v.keyboard.Close() })
	go func() {
		for buffer, ended := make([]byte, 4096), false; !ended; {
			n, err := v.keyboard.Read(buffer)
			ended = err != nil
			v.mu.Lock()
			v.unread, v.ended = v.unread+string(buffer[:n]), ended
			v.mu.Unlock()
		}
	}()
	return v
}

func (v *screen) shows(texts ...string) *screen {
	v.t.Helper()
	for _, text := range texts {
		chtest.Eventually(v.t, "the terminal to show "+text, func() bool {
			v.mu.Lock()
			defer v.mu.Unlock()
			_, rest, found := strings.Cut(v.unread, text)
			if found {
				v.unread = rest
			} else if v.ended {
				v.t.Fatalf("it ended without showing %q: %s", text, v.unread)
			}
			return found
		})
	}
	return v
}

// types waits for a prompt, and answers it.
func (v *screen) types(prompt, keys string) *screen {
	v.t.Helper()
	_, err := v.shows(prompt).keyboard.WriteString(keys)
	must(v.t, err)
	return v
}

func (v *screen) exits(want int) {
	v.t.Helper()
	if _ = v.command.Wait(); v.command.ProcessState.ExitCode() != want {
		v.t.Errorf("exit status %d, want %d", v.command.ProcessState.ExitCode(), want)
	}
}

func TestRefusalOffersToGoOn(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	db, s := newEvents(t, n), newShell(t, n)
	ask := func() *screen { return s.onTerminal(t, "-d", db, "-q", purge).shows("delete-mutation", "type events") }
	ask().types("> ", "yes\r").exits(1)
	ask().types("> ", "\x03").exits(1)
	// Without a terminal, nothing on standard input is taken for an answer.
	s.piping("events\n").client("-d", db, "-q", purge).want(t, 1, "")
	wantValue(t, n, "SELECT count() FROM "+db+".events", "100")
	ask().types("> ", "events\r").exits(0)
	wantValue(t, n, "SELECT count() FROM "+db+".events", "90")
}

func TestPrompt(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	db, s := newEvents(t, n), newShell(t, n)
	const prompt, up = " :) ", "\x1b[A"
	s.onTerminal(t).
		types(prompt, "USE "+db+"\r").shows("Ok.").
		types(db+prompt, "SELECT nope\r").shows("Code: 47").
		types(prompt, purge+"\r").shows("delete-mutation").types("> ", "no\r").shows("nothing was submitted").
		types(prompt, "CREATE USER u IDENTIFIED BY 'hunter2'\r").shows("Code: ").
		types(prompt, "SELECT sleepEachRow(1) FROM numbers(1000) SETTINGS max_block_size = 1, function_sleep_max_microseconds_per_block = 0 FORMAT TSV\r").
		types("0\r\n", "\x03").shows("cancelled").
		types(prompt, "SELECT count() * 7 FROM events\r").shows("700", "1 row in set").
		types(prompt, "exit\r").exits(0)

	s.onTerminal(t, "-d", db, "-m").types(prompt, up+"\r").types(":-] ", "WHERE id < 3;\r").shows(" 21 ").types(prompt, "\x04").exits(0)
	history, err := os.ReadFile(filepath.Join(s.home, ".ddlgate-client-history"))
	if must(t, err); strings.Contains(string(history), "hunter2") {
		t.Errorf("the history has a password: %s", history)
	}
}
