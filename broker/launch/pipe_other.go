//go:build !linux

package launch

import "os"

func framePipe() (r, w *os.File, err error) { return os.Pipe() }
