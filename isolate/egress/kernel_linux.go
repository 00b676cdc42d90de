package egress

import (
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// readable reports whether a connection waits to be accepted.
func readable(listener *net.TCPListener) bool {
	ready := 0
	if raw, err := listener.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { ready, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0) })
	}
	return ready > 0
}

// dialInside connects a socket of the sandbox's network to an address there.
func dialInside(socket SocketFunc, to netip.AddrPort) (*net.TCPConn, error) {
	domain, addr := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Addr: to.Addr().As16(), Port: int(to.Port())})
	if to.Addr().Is4() {
		domain, addr = unix.AF_INET, &unix.SockaddrInet4{Addr: to.Addr().As4(), Port: int(to.Port())}
	}
	file, err := socket(domain, unix.SOCK_STREAM)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// On loopback a connect blocks only while the listener's queue is full.
	fd := int(file.Fd())
	if err := errors.Join(unix.SetNonblock(fd, false), unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &unix.Timeval{Sec: 2})); err != nil {
		return nil, err
	}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Connect(fd, addr)
	}
	if err != nil {
		return nil, err
	}
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return conn.(*net.TCPConn), nil
}

// resetWatcher reads a raw TCP socket for the kernel's answer to a connection
// that finds no listener: RST and ACK with sequence number 0 (RFC 9293, section
// 3.10.7.1). Its source is what the process tried to reach.
type resetWatcher struct {
	raw     syscall.RawConn
	ipv4    bool // packets start with the IP header; those of IPv6 do not
	refused func(netip.AddrPort)
	mu      sync.Mutex // held from reading a packet until it is reported
}

const (
	tcpSequence, tcpFlags = 4, 13 // offsets
	resetAck              = 0x14
)

func watchResets(file *os.File, ipv4 bool, refused func(netip.AddrPort)) (*resetWatcher, error) {
	raw, err := file.SyscallConn()
	if err != nil {
		return nil, err
	}
	// The filter only saves work: all other traffic stays in the kernel.
	filter := []unix.SockFilter{
		{Code: unix.BPF_LDX | unix.BPF_IMM},
		{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_IND, K: tcpFlags},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: resetAck, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: 128},
		{Code: unix.BPF_RET | unix.BPF_K},
	}
	if ipv4 {
		filter[0].Code = unix.BPF_LDX | unix.BPF_B | unix.BPF_MSH // X = length of the IP header
	}
	var attached error
	err = raw.Control(func(fd uintptr) {
		attached = unix.SetsockoptSockFprog(int(fd), unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})
	})
	if err := errors.Join(err, attached); err != nil {
		return nil, err
	}
	w := &resetWatcher{raw: raw, ipv4: ipv4, refused: refused}
	go func() {
		_ = raw.Read(func(fd uintptr) bool { // returns when the file is closed
			for w.next(fd) {
				continue
			}
			return false
		})
	}()
	return w, nil
}

// drain reports the packets that are queued now, which a flood cannot prolong.
func (w *resetWatcher) drain() {
	const queued = 1024 // more than the socket's buffer holds
	_ = w.raw.Control(func(fd uintptr) {
		for i := 0; i < queued && w.next(fd); i++ {
			continue
		}
	})
}

// next handles one packet, if there is one.
func (w *resetWatcher) next(fd uintptr) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	var packet [128]byte
	n, from, err := unix.Recvfrom(int(fd), packet[:], unix.MSG_DONTWAIT)
	if err != nil {
		return false
	}
	segment := packet[:n]
	if w.ipv4 {
		segment = segment[min(n, int(packet[0]&0xf)*4):]
	}
	if len(segment) <= tcpFlags || segment[tcpFlags] != resetAck || binary.BigEndian.Uint32(segment[tcpSequence:]) != 0 {
		return true
	}
	port := binary.BigEndian.Uint16(segment)
	switch from := from.(type) {
	case *unix.SockaddrInet4:
		w.refused(netip.AddrPortFrom(netip.AddrFrom4(from.Addr), port))
	case *unix.SockaddrInet6:
		w.refused(netip.AddrPortFrom(netip.AddrFrom16(from.Addr), port))
	}
	return true
}
