//go:build unix

package main

import (
	"io/fs"
	"os"
	"syscall"

	"github.com/spf13/cobra"
)

// pollStdin suits a remote session, whose sockets wait in Go's poller. While a
// thread sits in a blocking read of stdin, the poller can go unwatched for 10 ms.
func pollStdin() {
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
}
