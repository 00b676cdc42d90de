//go:build !unix

package testkit

import "os/exec"

// Unprivileged returns cmd: there is no root to step down from.
func Unprivileged(cmd *exec.Cmd) *exec.Cmd { return cmd }
