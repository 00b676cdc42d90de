package isolate

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// startConfined forks the command. Between fork and exec the child gives up,
// in this order, everything that the init keeps.
func (s *supervisor) startConfined(mediated bool) error {
	path, err := syscall.BytePtrFromString(s.path)
	args, argsErr := syscall.SlicePtrFromStrings(s.args)
	env, envErr := syscall.SlicePtrFromStrings(s.env)
	if err = errors.Join(err, argsErr, envErr); err != nil {
		return err
	}
	if err := os.Chdir(s.dir); err != nil {
		return fmt.Errorf("cannot enter the working folder: %w", err)
	}
	var c child
	defer c.pinned.Unpin()

	c.add("die with the init", unix.SYS_PRCTL, unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL))
	c.add("leave the terminal's session", unix.SYS_SETSID)
	for _, limit := range resourceLimits(s.plan) {
		c.add("set a limit", unix.SYS_PRLIMIT64, 0, uintptr(limit.resource), address(&c, &limit.Rlimit))
	}
	// With this set, exec grants nothing that the process does not hold: not to
	// a setuid program, and not to root.
	c.add("set no_new_privs", unix.SYS_PRCTL, unix.PR_SET_NO_NEW_PRIVS, 1)
	if s.abi > 0 {
		rules, err := newRuleset(s.plan)
		if err != nil {
			return err
		}
		defer unix.Close(rules.fd)
		c.add("enforce Landlock", unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(rules.fd))
	}
	for _, capability := range boundingSet() {
		c.add("drop a capability", unix.SYS_PRCTL, unix.PR_CAPBSET_DROP, capability)
	}
	// This empties the ambient set too.
	c.add("drop all capabilities", unix.SYS_CAPSET,
		address(&c, &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}), address(&c, &[2]unix.CapUserData{}))
	c.add("unblock signals", unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, address(&c, new(uint64)), 0, 8)
	filter := compileFilter(syscallRules(s.plan, mediated, mediated && canTakeSockets()))
	var flags uintptr
	if mediated {
		flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER
		if kernelIsAtLeast(5, 19) {
			flags |= unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV // or a signal would repeat a call that the init has made
		}
	}
	c.pinned.Pin(&filter[0])
	c.add("enforce seccomp", unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags,
		address(&c, &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}))
	c.add("run "+s.path+" in the sandbox", unix.SYS_EXECVE, address(&c, path), address(&c, &args[0]), address(&c, &env[0]))

	var listener int
	if s.command, listener, err = c.start(); err == nil && mediated {
		s.attend = append(s.attend, func() { s.mediate(listener) })
	}
	return err
}

// boundingSet returns the capabilities to drop from the bounding set. An init
// that may not do so has no capability that matters either.
func boundingSet() (capabilities []uintptr) {
	var own [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &own[0])
	if err != nil || own[0].Effective&(1<<unix.CAP_SETPCAP) == 0 {
		return nil
	}
	for capability := uintptr(0); unix.Prctl(unix.PR_CAPBSET_READ, capability, 0, 0, 0) == nil; capability++ {
		capabilities = append(capabilities, capability)
	}
	return capabilities
}

// child is a list of system calls for a forked process, the last being exec.
// Package os/exec has no way to run them, and a second start of the Go runtime
// to do so would cost every launch a millisecond.
type child struct {
	calls  []call
	pinned runtime.Pinner
}

type call struct {
	purpose string
	number  uintptr
	args    [4]uintptr
}

// progress is memory that the child shares with the init.
type progress struct {
	failed   int // index of the call
	errno    syscall.Errno
	listener uintptr // what seccomp returned
}

func (c *child) add(purpose string, number uintptr, args ...uintptr) {
	next := call{purpose: purpose, number: number}
	copy(next.args[:], args)
	c.calls = append(c.calls, next)
}

// address keeps a value alive and in place until the child has started.
func address[T any](c *child, value *T) uintptr {
	c.pinned.Pin(value)
	return uintptr(unsafe.Pointer(value))
}

// start returns once the child has reached exec. It must run on a locked thread.
func (c *child) start() (pid, listener int, err error) {
	page, err := unix.Mmap(-1, 0, int(unsafe.Sizeof(progress{})), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_ANONYMOUS)
	if err != nil {
		return 0, 0, err
	}
	defer unix.Munmap(page) //nolint:errcheck // it was just mapped
	report := (*progress)(unsafe.Pointer(&page[0]))

	var all, before unix.Sigset_t
	all.Val[0] = ^all.Val[0]
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &all, &before)
	pid, errno := forkAndCall(c.calls, report)
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil)
	switch {
	case errno != 0:
		return 0, 0, fmt.Errorf("cannot fork: %w", errno)
	case report.errno != 0:
		_, _ = unix.Wait4(pid, nil, 0, nil)
		return 0, 0, fmt.Errorf("cannot %s: %w", c.calls[report.failed].purpose, report.errno)
	}
	return pid, int(report.listener), nil
}

// forkAndCall runs calls in a child that shares the descriptor table until it
// execs, and waits for that. The child has a copy of the Go runtime without its
// threads, so it must not allocate, grow its stack or take a signal.
//
//go:nosplit
//go:norace
func forkAndCall(calls []call, report *progress) (int, syscall.Errno) {
	pid, _, errno := syscall.RawSyscall6(unix.SYS_CLONE, unix.CLONE_VFORK|unix.CLONE_FILES|uintptr(unix.SIGCHLD), 0, 0, 0, 0, 0)
	if pid != 0 || errno != 0 {
		return int(pid), errno
	}
	for i := 0; i < len(calls) && report.errno == 0; i++ {
		next := &calls[i]
		var result uintptr
		result, _, report.errno = syscall.RawSyscall6(next.number, next.args[0], next.args[1], next.args[2], next.args[3], 0, 0)
		if report.failed = i; next.number == unix.SYS_SECCOMP {
			report.listener = result
		}
	}
	for {
		_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT_GROUP, 127, 0, 0, 0, 0, 0)
	}
}
