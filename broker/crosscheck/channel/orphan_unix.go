//go:build unix && !linux

package channel

import "syscall"

// endWithParent has no signal to ask for here.
func endWithParent(*syscall.SysProcAttr) {}
