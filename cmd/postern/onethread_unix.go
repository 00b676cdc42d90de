//go:build unix

package main

import (
	"io/fs"
	"os"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"
)

// keepToOneThread suits a remote session. Each call passes through five
// goroutines that never work at the same time, and waking a thread for each
// costs more than all that they do. One thread serves only if reading stdin does
// not block it, so stdin goes to the poller.
func keepToOneThread() {
	in, err := os.Stdin.Stat()
	if err != nil || in.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0 {
		return
	}
	for _, output := range []*os.File{os.Stdout, os.Stderr} {
		// The two would share the mode, and writes do not expect it.
		if out, err := output.Stat(); err != nil || os.SameFile(in, out) {
			return
		}
	}
	polled, err := syscall.Dup(syscall.Stdin)
	if err != nil || syscall.SetNonblock(polled, true) != nil {
		return
	}
	cobra.OnFinalize(func() { _ = syscall.SetNonblock(polled, false) }) // a shell may read on from the same pipe
	os.Stdin = os.NewFile(uintptr(polled), os.Stdin.Name())
	runtime.GOMAXPROCS(1)
}
