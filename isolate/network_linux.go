package isolate

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"strconv"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// raiseLoopback is all the network set-up that most sandboxes need.
func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}

// prepareNetwork carries out a [NetworkNeeds].
func (s *supervisor) prepareNetwork() error {
	for _, text := range s.local {
		prefix := netip.MustParsePrefix(text).Masked()
		if err := makeLocal(prefix); err != nil && prefix.Addr().Is4() {
			return fmt.Errorf("cannot route %s in the sandbox: %w", prefix, err)
		}
	}
	for i, socket := range s.listen {
		switch fd, err := listen(socket); {
		case err == nil:
			s.listeners, s.made = append(s.listeners, fd), append(s.made, strconv.Itoa(i))
		case !socket.Optional:
			return fmt.Errorf("cannot listen on %s %s in the sandbox: %w", socket.Network, socket.Addr, err)
		}
	}
	return nil
}

func makeLocal(prefix netip.Prefix) error {
	loopback := &netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: 1, Name: "lo"}}
	network := &net.IPNet{IP: prefix.Addr().AsSlice(), Mask: net.CIDRMask(prefix.Bits(), prefix.Addr().BitLen())}
	if prefix.IsSingleIP() {
		return netlink.AddrReplace(loopback, &netlink.Addr{IPNet: network, Flags: unix.IFA_F_NODAD})
	}
	return netlink.RouteReplace(&netlink.Route{
		LinkIndex: loopback.Index, Dst: network, Table: unix.RT_TABLE_LOCAL, Type: unix.RTN_LOCAL, Scope: netlink.SCOPE_HOST,
	})
}

func listen(socket Socket) (int, error) {
	ip, port := socket.Addr.Addr(), int(socket.Addr.Port())
	domain, kind, protocol := unix.AF_INET, unix.SOCK_STREAM, unix.IPPROTO_TCP
	options := [][2]int{{unix.SOL_SOCKET, unix.SO_REUSEADDR}, {unix.SOL_IP, unix.IP_FREEBIND}}
	var address unix.Sockaddr
	if ip.Is4() {
		address = &unix.SockaddrInet4{Addr: ip.As4(), Port: port}
	} else {
		domain, address = unix.AF_INET6, &unix.SockaddrInet6{Addr: ip.As16(), Port: port}
		options = append(options, [2]int{unix.SOL_IPV6, unix.IPV6_V6ONLY})
	}
	switch socket.Network {
	case "udp":
		kind, protocol, options = unix.SOCK_DGRAM, unix.IPPROTO_UDP, options[1:]
	case "raw":
		kind = unix.SOCK_RAW
	case "icmp":
		if kind, protocol = unix.SOCK_RAW, unix.IPPROTO_ICMP; ip.Is6() {
			protocol = unix.IPPROTO_ICMPV6
		}
	}
	fd, err := unix.Socket(domain, kind|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, protocol)
	if err != nil || kind == unix.SOCK_RAW {
		return fd, err
	}
	for _, option := range options {
		err = cmp.Or(err, unix.SetsockoptInt(fd, option[0], option[1], 1))
	}
	if err = cmp.Or(err, unix.Bind(fd, address)); err == nil && kind == unix.SOCK_STREAM {
		err = unix.Listen(fd, unix.SOMAXCONN)
	}
	if err != nil {
		unix.Close(fd)
	}
	return fd, err
}
