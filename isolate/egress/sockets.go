package egress

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"

	"postern/isolate"
)

// Needs lists the sockets that the gate wants inside the sandbox.
func (g *Gate) Needs() isolate.NetworkNeeds {
	sockets := []isolate.Socket{{Network: "udp", Addr: netip.AddrPortFrom(resolverAddr(), dnsPort)}}
	for _, family := range []netip.Addr{netip.IPv4Unspecified(), netip.IPv6Unspecified()} {
		for _, network := range []string{"raw", "icmp"} {
			sockets = append(sockets, isolate.Socket{Network: network, Addr: netip.AddrPortFrom(family, 0), Optional: true})
		}
	}
	for _, addr := range g.listenAddrs() {
		sockets = append(sockets, isolate.Socket{Network: "tcp", Addr: addr, Optional: addr.Addr().Is6()})
	}
	return isolate.NetworkNeeds{
		Listen:   sockets,
		Local:    []netip.Prefix{single(resolverAddr()), netip.PrefixFrom(netip.IPv4Unspecified(), 0), netip.PrefixFrom(netip.IPv6Unspecified(), 0)},
		Files:    map[string]string{"/etc/resolv.conf": "nameserver " + resolverAddr().String() + "\n"},
		Optional: len(g.rules) == 0 && len(g.published) == 0,
	}
}

// maxPorts keeps the sockets, two for each, within what one message can pass up.
const maxPorts = 100

// listenAddrs returns where granted connections arrive. A port with a few
// exact grants is taken on their addresses alone: the kernel then refuses
// others outright, and the process can still use the port on its own loopback.
func (g *Gate) listenAddrs() []netip.AddrPort {
	byPort := map[uint16][]netip.Addr{}
	for _, grant := range g.rules {
		var addrs []netip.Addr
		switch {
		case isLoopbackName(grant.Name):
			addrs = []netip.Addr{loopback4(), netip.IPv6Loopback()}
		case grant.Net.IsSingleIP():
			addrs = []netip.Addr{grant.Net.Addr()}
		case grant.exact():
			addr, _ := g.names.addrOf(grant.Name)
			addrs = []netip.Addr{addr}
		default:
			addrs = []netip.Addr{netip.IPv4Unspecified(), netip.IPv6Unspecified()}
		}
		byPort[grant.Port] = append(byPort[grant.Port], addrs...)
	}
	var listen []netip.AddrPort
	few := 2 * maxPorts / max(len(byPort), 1)
	for port, addrs := range byPort {
		if len(addrs) > few || slices.ContainsFunc(addrs, netip.Addr.IsUnspecified) {
			addrs = []netip.Addr{netip.IPv4Unspecified(), netip.IPv6Unspecified()}
		}
		for _, addr := range addrs {
			listen = append(listen, netip.AddrPortFrom(addr, port))
		}
	}
	slices.SortFunc(listen, netip.AddrPort.Compare)
	return slices.Compact(listen)
}

// Serve takes the sockets of [Gate.Needs]. An optional one may be nil.
func (g *Gate) Serve(files []*os.File) error {
	var failed error
	for i, socket := range g.Needs().Listen {
		if files[i] != nil {
			if err := g.serve(socket, files[i]); err != nil {
				failed = errors.Join(failed, fmt.Errorf("cannot serve %s %s of the sandbox: %w", socket.Network, socket.Addr, err))
			}
		}
	}
	return failed
}

func (g *Gate) serve(socket isolate.Socket, file *os.File) error {
	if socket.Network == "raw" || socket.Network == "icmp" {
		g.sockets = append(g.sockets, file)
		saw := g.sawICMP
		if socket.Network == "raw" {
			if err := onlyResets(file, socket.Addr.Addr().Is4()); err != nil {
				return err
			}
			saw = g.sawTCP
		}
		watcher, err := watch(file, saw)
		if err == nil {
			g.watchers = append(g.watchers, watcher)
		}
		return err
	}
	defer file.Close() // Package net makes its own copy.
	if socket.Network == "udp" {
		conn, err := net.FilePacketConn(file)
		if err == nil {
			g.sockets = append(g.sockets, conn)
			go g.resolve(conn)
		}
		return err
	}
	listener, err := net.FileListener(file)
	if err == nil {
		g.sockets = append(g.sockets, listener)
		g.accept(listener.(*net.TCPListener), g.connect)
	}
	return err
}
