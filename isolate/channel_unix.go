//go:build unix

package isolate

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
)

// The messages between the caller and the init. Both are the same program, so
// the format has no version. The command never holds an end of the channel.
const (
	msgPlan   = "plan"   // to the init: an encoded plan, with the standard files
	msgSignal = "signal" // to the init: a signal number for the command
	msgSocket = "socket" // to the init: a domain and a type; back: a socket or an error text

	msgStarted     = "started"     // the command's process id, then the index of each socket that comes along
	msgUnsupported = "unsupported" // why the host does not allow this tier
	msgFailed      = "failed"      // why the command did not start
	msgNotice      = "notice"      // kind, path, detail
	msgExited      = "exited"      // a wait status; nothing is left running
)

type message struct {
	verb  string
	args  []string
	files []*os.File
}

// channel carries messages over a Unix stream socket: a length, then words
// that are separated by NUL, which no path, argument or variable can contain.
type channel struct {
	socket  *os.File
	sending sync.Mutex
}

const mostFiles = 253 // the kernel's SCM_MAX_FD

func (c *channel) send(verb string, args []string, fds ...int) error {
	body := strings.Join(append([]string{verb}, args...), "\x00")
	if strings.Count(body, "\x00") != len(args) {
		return errors.New("a path, an argument or a variable contains a NUL byte")
	}
	frame := append(binary.NativeEndian.AppendUint32(nil, uint32(len(body))), body...)
	c.sending.Lock()
	defer c.sending.Unlock()
	if len(fds) > 0 {
		if err := syscall.Sendmsg(int(c.socket.Fd()), frame[:4], syscall.UnixRights(fds...), nil, 0); err != nil {
			return err
		}
		frame = frame[4:]
	}
	_, err := c.socket.Write(frame)
	return err
}

func (c *channel) receive() (m message, err error) {
	var length [4]byte
	control := make([]byte, syscall.CmsgSpace(4*mostFiles))
	var n, controlLen int
	err = uninterrupted(func() (err error) {
		n, controlLen, _, _, err = syscall.Recvmsg(int(c.socket.Fd()), length[:], control, receiveFlags)
		return err
	})
	if err != nil {
		return m, err
	}
	if _, err := io.ReadFull(c.socket, length[n:]); err != nil {
		return m, err
	}
	if rights, _ := syscall.ParseSocketControlMessage(control[:controlLen]); len(rights) > 0 {
		fds, _ := syscall.ParseUnixRights(&rights[0])
		for _, fd := range fds {
			m.files = append(m.files, os.NewFile(uintptr(fd), "sandbox socket"))
		}
	}
	body := make([]byte, binary.NativeEndian.Uint32(length[:]))
	if _, err := io.ReadFull(c.socket, body); err != nil {
		return m, err
	}
	words := strings.Split(string(body), "\x00")
	m.verb, m.args = words[0], words[1:]
	return m, nil
}

// uninterrupted repeats a system call that a signal cut short.
func uninterrupted(call func() error) error {
	for {
		if err := call(); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}
