//go:build !unix

package channel

import "os/exec"

// ownGroup has no process groups to use here: only the program itself is ended.
func ownGroup(*exec.Cmd) (killAll func()) { return func() {} }
