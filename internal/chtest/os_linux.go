package chtest

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const freezeSignal, thawSignal = syscall.SIGSTOP, syscall.SIGCONT

// childAttributes has the kernel kill a server when its parent dies in any way.
// Its own process group keeps Ctrl-C from reaching it before the clean-up does.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}

// userOutput opens the standard error of the go command that runs this test.
func userOutput() (*os.File, error) {
	parent := os.Getppid()
	name, err := os.ReadFile(fmt.Sprintf("/proc/%d/comm", parent))
	if err != nil || strings.TrimSpace(string(name)) != "go" {
		return nil, errors.New("not run by the go command")
	}
	// A duplicate shares the file offset, which matters when the output is
	// redirected to a file. Not every kernel allows one.
	if process, err := unix.PidfdOpen(parent, 0); err == nil {
		defer unix.Close(process)
		if fd, err := unix.PidfdGetfd(process, unix.Stderr, 0); err == nil {
			return os.NewFile(uintptr(fd), "stderr of go"), nil
		}
	}
	path := fmt.Sprintf("/proc/%d/fd/2", parent)
	if info, err := os.Stat(path); err != nil || info.Mode()&(os.ModeNamedPipe|os.ModeCharDevice) == 0 {
		path = "/dev/tty"
	}
	return os.OpenFile(path, os.O_WRONLY, 0)
}
