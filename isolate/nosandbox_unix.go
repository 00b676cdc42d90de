//go:build unix && !linux

package isolate

import (
	"os"
	"syscall"
)

const receiveFlags = 0

func ownExecutable() (string, error) { return os.Executable() }

func socketPair() ([2]int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(ends[0])
		syscall.CloseOnExec(ends[1])
	}
	return ends, err
}

func (s *supervisor) start() error { return s.startUnconfined(&syscall.SysProcAttr{}) }

// endDescendants ends the command's process group, which is all that these systems keep track of.
func (s *supervisor) endDescendants() { _ = syscall.Kill(-s.command, syscall.SIGKILL) }
