//go:build !linux

package chtest

import (
	"os"
	"runtime"
	"syscall"
)

// No server runs here, so none is frozen.
var freezeSignal, thawSignal os.Signal

// childAttributes is empty: the servers are installed on Linux only.
func childAttributes() *syscall.SysProcAttr { return nil }

// userOutput opens the terminal.
func userOutput() (*os.File, error) {
	if runtime.GOOS == "windows" {
		return os.OpenFile("CONOUT$", os.O_WRONLY, 0)
	}
	return os.OpenFile("/dev/tty", os.O_WRONLY, 0)
}
