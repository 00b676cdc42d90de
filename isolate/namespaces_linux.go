package isolate

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

const namespaces = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS

// spawnInNamespaces starts the init of a full sandbox, under the caller's own ids.
func spawnInNamespaces() (*Process, error) {
	p, err := spawnInit(&syscall.SysProcAttr{
		Setsid:      true,
		Cloneflags:  namespaces,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}},
		// These hold inside the new namespaces only, and for the init only.
		AmbientCaps: []uintptr{
			unix.CAP_SYS_ADMIN, unix.CAP_SETPCAP, unix.CAP_SYS_PTRACE, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_NET_RAW,
		},
	})
	switch errno, _ := errors.AsType[unix.Errno](err); errno {
	case 0, unix.EAGAIN, unix.ENOMEM, unix.EMFILE, unix.ENFILE:
		return p, err // a passing shortage is no reason to settle for less
	case unix.ENOSPC:
		return nil, unsupportedError{errors.New("their limit is reached")}
	default:
		return nil, unsupportedError{errno}
	}
}

// spawned is the result of [spawnInNamespaces].
type spawned struct {
	init *Process
	err  error
}

// spare is the init that Preheat has started.
var spare atomic.Pointer[spawned]

func preheat() {
	dropSpare()
	// Working on meanwhile is slower: each page written before the exec is copied.
	p, err := spawnInNamespaces()
	spare.Store(&spawned{p, err})
}

// takeSpare returns a function that waits for an init in new namespaces.
func takeSpare() func() (*Process, error) {
	if s := spare.Swap(nil); s != nil {
		return func() (*Process, error) { return s.init, s.err }
	}
	spawn := sync.OnceValues(spawnInNamespaces)
	go spawn() //nolint:errcheck // whoever waits for it gets the error
	return spawn
}

func dropSpare() {
	if s := spare.Swap(nil); s != nil && s.err == nil {
		go s.init.dismiss()
	}
}
