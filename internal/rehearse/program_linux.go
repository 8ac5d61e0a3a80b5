package rehearse

import (
	"os/exec"
	"syscall"
)

// tieToParent has the kernel kill the server when ddlgate dies in any way. A process group of its own keeps Ctrl-C
// from it, and lets one kill reach a server that a wrapper script started.
func tieToParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
