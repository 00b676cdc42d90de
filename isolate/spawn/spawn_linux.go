package spawn

import (
	"os"
	"sync/atomic"
	"syscall"
)

// Namespaces are those of a full sandbox.
const Namespaces = syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWNET | syscall.CLONE_NEWIPC | syscall.CLONE_NEWUTS

// From linux/capability.h.
const (
	capSetPcap        = 8
	capNetBindService = 10
	capNetAdmin       = 12
	capNetRaw         = 13
	capSysPtrace      = 19
	capSysAdmin       = 21
)

// InNamespaces starts the init of a full sandbox, under the caller's own ids.
func InNamespaces() (Init, error) {
	return Start(&syscall.SysProcAttr{
		Setsid:      true,
		Cloneflags:  Namespaces,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}},
		// These hold inside the new namespaces only, and for the init only.
		AmbientCaps: []uintptr{capSysAdmin, capSetPcap, capSysPtrace, capNetAdmin, capNetBindService, capNetRaw},
	})
}

var spare atomic.Pointer[Init]

// Preheat does the slow half of the next sandbox's start ahead of time: it creates
// the namespaces and leaves their init booting. A program may call it once, first
// thing. If it fails, that start tries again and reports why.
func Preheat() {
	if started, err := InNamespaces(); err == nil {
		spare.Store(&started)
	}
}

// TakeSpare returns the init that Preheat has started, to one caller only.
func TakeSpare() *Init { return spare.Swap(nil) }

// ownExecutable is right even after an upgrade has replaced the file.
func ownExecutable() (string, error) { return "/proc/self/exe", nil }

func socketPair() ([2]int, error) {
	return syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
}
