package channel

import "syscall"

// endWithParent covers a Postern that is killed outright. The signal is one
// that a CLI's launcher can pass on.
func endWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGTERM }
