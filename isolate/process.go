package isolate

import (
	"errors"
	"fmt"
	"syscall"
)

// Process is a running command with all its descendants. Its methods are safe
// for concurrent use.
type Process struct {
	Tier Tier
	// Missing says in a phrase each what this sandbox does not do although the
	// full tier on a current kernel would. It is empty with [Off].
	Missing []string
	// Fallback is why the full tier is not in force, and how to get it.
	Fallback string

	sees func(path string) bool
	control
	done chan struct{}
	err  error
}

// Wait blocks until the command has exited and no descendant is left. It
// returns an [*ExitError] unless the status was 0, and may be called again.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Sees reports whether an absolute path of the host leads to the same place for
// the command. The file need not exist.
func (p *Process) Sees(path string) bool { return p.sees == nil || p.sees(path) }

// ExitError is a command's unsuccessful end.
type ExitError struct {
	Code   int            // as a shell reports it: 128 plus the number of a fatal signal
	Signal syscall.Signal // 0 if the command exited by itself
}

func (e *ExitError) Error() string {
	if e.Signal != 0 {
		return "signal: " + e.Signal.String()
	}
	return fmt.Sprintf("exit status %d", e.Code)
}

func exitError(status syscall.WaitStatus) error {
	switch {
	case status.Signaled():
		return &ExitError{Code: 128 + int(status.Signal()), Signal: status.Signal()}
	case status.ExitStatus() != 0:
		return &ExitError{Code: status.ExitStatus()}
	}
	return nil
}

var errNoNamespace = errors.New("this sandbox has no network of its own")
