//go:build unix && !linux

package isolate

import (
	"syscall"
)

const receiveFlags = 0

func (s *supervisor) start() error { return s.startUnconfined(&syscall.SysProcAttr{}) }

// endDescendants ends the command's process group, which is all that these systems keep track of.
func (s *supervisor) endDescendants() { _ = syscall.Kill(-s.command, syscall.SIGKILL) }
