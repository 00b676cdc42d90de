//go:build !linux

package launch

import (
	"io"
	"os"
)

func framePipe() (r, w *os.File, err error) { return os.Pipe() }

func hungUp(io.Reader) <-chan struct{} { return nil }
