//go:build unix

package testkit

import (
	"os"
	"os/exec"
	"syscall"
)

// Unprivileged makes cmd run as an ordinary user when the tests run as root.
func Unprivileged(cmd *exec.Cmd) *exec.Cmd {
	const ordinary = 54321
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: ordinary, Gid: ordinary}}
	}
	return cmd
}
