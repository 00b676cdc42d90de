package isolate

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Where neither a mount nor Landlock can judge a system call, and seccomp cannot
// read its path, the filter hands it to the init. The init copies the
// arguments, opens the file, checks where that is, and makes the call itself on
// the open file. The command's own call never goes on, so there is no moment
// in which it could swap an argument.

// request is struct seccomp_notif.
type request struct {
	id     uint64
	thread uint32
	_      uint32
	number int32
	_      uint32
	_      uint64
	args   [6]uint64
}

// response is struct seccomp_notif_resp.
type response struct {
	id    uint64
	_     int64
	errno int32
	_     uint32
}

func ioctl[T any](fd int, operation uintptr, value *T) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), operation, uintptr(unsafe.Pointer(value))); errno != 0 {
		return errno
	}
	return nil
}

// needsMediator reports whether a plan has system calls for the init to judge.
func needsMediator(p *plan) bool { return p.tier == Landlock || p.abi < abiUnixSocket }

// canTakeSockets reports whether the host lets the init copy a child's descriptor.
func canTakeSockets() bool {
	_, err := unix.PidfdGetfd(-1, 0, 0)
	return errors.Is(err, unix.EBADF) && !bytes.HasPrefix(readHead("/proc/sys/kernel/yama/ptrace_scope", 1), []byte("3"))
}

// mediate answers the filter's requests for as long as a process is under it.
func (s *supervisor) mediate(listener int) {
	for {
		waiting := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, _ = unix.Poll(waiting, -1); waiting[0].Revents&unix.POLLHUP != 0 {
			return
		}
		var r request
		if waiting[0].Revents&unix.POLLIN == 0 || ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &r) != nil {
			continue
		}
		go func() { // connect may block
			answer := response{id: r.id}
			if err := s.carryOut(listener, &r); err != nil {
				errno, ok := errors.AsType[unix.Errno](err)
				if !ok {
					errno = unix.EFAULT
				}
				answer.errno = -int32(errno)
			}
			_ = ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &answer) // fails if the caller has died
		}()
	}
}

func (s *supervisor) carryOut(listener int, r *request) error {
	c := caller{proc: "/proc/" + strconv.Itoa(int(r.thread))}
	var err error
	if c.memory, err = os.Open(c.proc + "/mem"); err != nil {
		return err
	}
	defer c.memory.Close()
	// The id could pass to another process only if the caller died.
	c.stillWaiting = func() error { return ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, &r.id) }
	if r.number == unix.SYS_CONNECT {
		return s.connect(&c, int32(r.args[0]), r.args[1], uint32(r.args[2]))
	}
	return s.changeMetadata(&c, decodeChange(uintptr(r.number), r.args))
}

// caller is the thread that waits for an answer.
type caller struct {
	proc         string
	memory       *os.File
	stillWaiting func() error
}

func (c *caller) read(address uint64, size int) ([]byte, error) {
	data := make([]byte, size)
	n, _ := c.memory.ReadAt(data, int64(address))
	if n < size {
		return data[:n], unix.EFAULT
	}
	return data, nil
}

// open returns an O_PATH descriptor for a path as the caller means it, and
// where that is. The empty path is dir itself.
func (c *caller) open(dir int32, path string, flags int) (fd int, location string, err error) {
	start := c.proc + "/cwd"
	if dir != unix.AT_FDCWD {
		start = c.proc + "/fd/" + strconv.Itoa(int(dir))
	}
	switch rest, own := strings.CutPrefix(path, "/proc/self/"); {
	case own:
		path = c.proc + "/" + rest
	case path == "":
		path, flags = start, 0
	case path[0] != '/':
		path = start + "/" + path
	}
	if fd, err = unix.Open(path, flags|unix.O_PATH|unix.O_CLOEXEC, 0); err != nil {
		return -1, "", err
	}
	if location, err = os.Readlink(ownDescriptor(fd)); err == nil {
		err = c.stillWaiting()
	}
	if err != nil {
		unix.Close(fd)
	}
	return fd, location, err
}

func ownDescriptor(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// socket returns a copy of one of the caller's descriptors.
func (c *caller) socket(fd int32) (int, error) {
	process, err := unix.PidfdOpen(int(procValues(c.proc+"/status", "Tgid:")), 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(process)
	if err := c.stillWaiting(); err != nil {
		return -1, err
	}
	return unix.PidfdGetfd(process, int(fd), 0)
}

// connect stands in for Landlock before version 9: a Unix socket must be one of the sandbox's own.
func (s *supervisor) connect(c *caller, fd int32, pointer uint64, size uint32) error {
	const familySize, longest = 2, 128
	if size < familySize || size > longest {
		return unix.EINVAL
	}
	address, err := c.read(pointer, int(size))
	if err != nil {
		return err
	}
	socket, err := c.socket(fd)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	path := unix.ByteSliceToString(address[familySize:])
	if binary.NativeEndian.Uint16(address) != unix.AF_UNIX || path == "" {
		if s.tier != Full {
			return unix.EACCES // only a network namespace makes other addresses safe
		}
		_, _, errno := unix.Syscall(unix.SYS_CONNECT, uintptr(socket), uintptr(unsafe.Pointer(&address[0])), uintptr(size))
		if errno != 0 {
			return errno
		}
		return nil
	}
	file, location, err := c.open(unix.AT_FDCWD, path, 0)
	if err != nil {
		return err
	}
	defer unix.Close(file)
	// With no mount in between, the command could move a socket of the host's out of a write grant.
	movable := s.tier != Full && slices.ContainsFunc(s.mounts, func(m mount) bool { return m.kind == mountWrite })
	if kind := s.enclosing(location).kind; movable || kind != mountTemp && kind != mountHome {
		return unix.EACCES
	}
	return unix.Connect(socket, &unix.SockaddrUnix{Name: ownDescriptor(file)})
}
