//go:build unix

package spawn

import "syscall"

// How an init finds itself at its start.
const (
	Name    = "postern-sandbox-init" // argument 0, and the only one
	Channel = 3                      // the descriptor of its socket to the caller
)

// Init is an init that is booting. Closing the socket ends it.
type Init struct{ PID, Socket int }

// Start starts an init. attr must take it out of the caller's process group, so
// that it survives a signal to that group and cleans up.
func Start(attr *syscall.SysProcAttr) (Init, error) {
	self, err := ownExecutable()
	if err != nil {
		return Init{}, err
	}
	ends, err := socketPair()
	if err != nil {
		return Init{}, err
	}
	defer syscall.Close(ends[1])
	const closed = ^uintptr(0) // the standard files come with the plan
	pid, err := syscall.ForkExec(self, []string{Name}, &syscall.ProcAttr{
		Env:   []string{"GOMAXPROCS=1", "GODEBUG=containermaxprocs=0,updatemaxprocs=0"},
		Files: []uintptr{closed, closed, closed, Channel: uintptr(ends[1])},
		Sys:   attr,
	})
	if err != nil {
		syscall.Close(ends[0])
		return Init{}, err
	}
	return Init{pid, ends[0]}, nil
}
