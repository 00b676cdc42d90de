package isolate_test

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The test binary plays two more parts. As "probe ACTION ARG…" it tries one
// thing and prints "ok" or the error. As "caller" see [playCaller].
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) > 2 && os.Args[1] == "probe":
		if err := try(os.Args[2], append(os.Args[3:], "", "")); err != nil {
			fmt.Println(err)
		} else {
			fmt.Println("ok")
		}
		syscall.Exit(0) // the race detector sleeps in os.Exit
	case len(os.Args) > 2 && os.Args[1] == "caller":
		playCaller(os.Args[2])
		syscall.Exit(0)
	}
	os.Exit(m.Run())
}

func try(action string, args []string) error {
	arg := args[0]
	number, _ := strconv.Atoi(arg)
	switch action {
	case "read":
		return findMarker(os.ReadFile(arg))
	case "write":
		return os.WriteFile(arg, []byte("changed"), 0o644)
	case "truncate":
		return os.Truncate(arg, 0)
	case "open-truncating":
		_, err := os.OpenFile(arg, os.O_RDONLY|os.O_TRUNC, 0)
		return err
	case "chmod":
		return os.Chmod(arg, 0o755)
	case "fchmod":
		file, err := os.Open(arg)
		if err != nil {
			return err
		}
		return file.Chmod(0o755)
	case "chown":
		return os.Chown(arg, os.Getuid(), os.Getgid())
	case "touch":
		return os.Chtimes(arg, time.Unix(1e9, 0), time.Unix(1e9, 0))
	case "link":
		return os.Link(arg, args[1])
	case "rename":
		return os.Rename(arg, args[1])
	case "remove":
		return os.RemoveAll(arg)
	case "dial":
		conn, err := net.DialTimeout(arg, args[1], time.Second)
		if err != nil {
			return err
		}
		_, err = conn.Write([]byte("x"))
		return err
	case "send-from-pair":
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
		if err != nil {
			return err
		}
		return unix.Sendto(pair[0], []byte("x"), 0, &unix.SockaddrUnix{Name: arg})
	case "talk-to-self":
		if _, err := net.Listen(arg, os.ExpandEnv(args[1])); err != nil {
			return err
		}
		return try("dial", []string{arg, os.ExpandEnv(args[1])})
	case "see":
		return findMarker(os.ReadFile("/proc/" + arg + "/cmdline"))
	case "signal":
		return unix.Kill(number, unix.SIGCONT)
	case "limit":
		return unix.Prlimit(number, unix.RLIMIT_CORE, &unix.Rlimit{}, nil)
	case "environment":
		return findInAncestors()
	case "descriptor":
		data := make([]byte, 100)
		_, err := unix.Pread(number, data, 0)
		return findMarker(data, err)
	case "type":
		return unix.IoctlSetPointerInt(0, unix.TIOCSTI, 'x')
	case "type-with-high-bits":
		key := byte('x')
		return call(unix.Syscall(unix.SYS_IOCTL, 0, 1<<32|unix.TIOCSTI, uintptr(unsafe.Pointer(&key))))
	case "files":
		for range number {
			if _, err := unix.Dup(1); err != nil {
				return err
			}
		}
		return nil
	case "map":
		_, err := unix.Mmap(-1, 0, number, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
		return err
	}
	return tryKernel(action)
}

// tryKernel makes a harmless use of a part of the kernel.
func tryKernel(action string) error {
	self := func(attr syscall.SysProcAttr) error {
		_, err := syscall.ForkExec("/bin/true", []string{"true"}, &syscall.ProcAttr{Sys: &attr})
		return err
	}
	switch action {
	case "nothing":
		return nil
	case "io_uring":
		var params [120]byte
		return call(unix.Syscall(unix.SYS_IO_URING_SETUP, 1, uintptr(unsafe.Pointer(&params)), 0))
	case "ptrace":
		return self(syscall.SysProcAttr{Ptrace: true})
	case "keyctl":
		_, err := unix.KeyctlGetKeyringID(unix.KEY_SPEC_THREAD_KEYRING, true)
		return err
	case "perf":
		attr := unix.PerfEventAttr{Type: unix.PERF_TYPE_SOFTWARE, Bits: unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv}
		_, err := unix.PerfEventOpen(&attr, 0, -1, -1, 0)
		return err
	case "bpf":
		const noSuchCommand = 9999 // only the kernel's own bpf(2) answers EINVAL
		if err := call(unix.Syscall(unix.SYS_BPF, noSuchCommand, 0, 0)); !errors.Is(err, unix.EINVAL) {
			return err
		}
		return nil
	case "seccomp-listener":
		if err := call(unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, 0)); !errors.Is(err, unix.EFAULT) {
			return err
		}
		return nil
	case "clone-namespace":
		return self(syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER})
	case "clone3-namespace":
		return self(syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWTIME})
	case "unshare-namespace":
		return self(syscall.SysProcAttr{Unshareflags: unix.CLONE_NEWUSER})
	case "i386":
		// mov eax, 20 (getpid); int 0x80; ret
		code, err := unix.Mmap(-1, 0, 8, unix.PROT_READ|unix.PROT_WRITE|unix.PROT_EXEC, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
		if err != nil {
			return err
		}
		copy(code, []byte{0xb8, 20, 0, 0, 0, 0xcd, 0x80, 0xc3})
		entry := new(&code[0])
		if result := (*(*func() int32)(unsafe.Pointer(&entry)))(); result < 0 {
			return unix.Errno(-result)
		}
		return nil
	}
	panic("unknown action " + action)
}

func call(_, _ uintptr, errno unix.Errno) error {
	if errno != 0 {
		return errno
	}
	return nil
}

// marker is the content of every decoy.
const marker = "decoy-7f3a"

func findMarker(data []byte, err error) error {
	if err == nil && !bytes.Contains(data, []byte(marker)) {
		return errors.New("something else is there")
	}
	return err
}

// findInAncestors looks for the marker in the environment of the probe, the init and the caller.
func findInAncestors() (err error) {
	pid := "self"
	for range 3 {
		if err = findMarker(os.ReadFile("/proc/" + pid + "/environ")); err == nil {
			break
		}
		status, _ := os.ReadFile("/proc/" + pid + "/status")
		_, pid, _ = strings.Cut(string(status), "PPid:\t")
		pid, _, _ = strings.Cut(pid, "\n")
	}
	return err
}
