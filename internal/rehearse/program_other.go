//go:build !linux

package rehearse

import "os/exec"

// tieToParent has no means here. The server shares ddlgate's process group, so it ends with the terminal or the CI job.
func tieToParent(*exec.Cmd) {}
