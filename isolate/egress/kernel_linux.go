package egress

import (
	"errors"
	"net"
	"net/netip"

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
