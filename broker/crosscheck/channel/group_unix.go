//go:build unix

package channel

import (
	"os/exec"
	"syscall"
)

// ownGroup gives cmd a session of its own, away from the terminal, and returns
// what ends it with all that it started.
func ownGroup(cmd *exec.Cmd) (killAll func()) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	endWithParent(cmd.SysProcAttr)
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return func() { _ = cmd.Cancel() }
}
