package egress

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"syscall"
)

// SocketFunc makes a socket in the sandbox's network, as [isolate.Process.Socket] does.
type SocketFunc func(domain, kind int) (*os.File, error)

// hold listens on the host's loopback, and never on another address.
func (g *Gate) hold(port uint16) error {
	if slices.ContainsFunc(g.rules, func(grant Grant) bool { return grant.Port == port }) {
		return errors.New("a host grant uses the same port")
	}
	for _, addr := range []netip.Addr{loopback4(), netip.IPv6Loopback()} {
		listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(addr, port)))
		if err != nil && addr.Is6() && !errors.Is(err, syscall.EADDRINUSE) {
			continue // This host has no IPv6.
		}
		if err != nil {
			return err
		}
		g.published, g.sockets = append(g.published, listener), append(g.sockets, listener)
	}
	return nil
}

// Publish starts to carry connections to the published ports into the sandbox.
func (g *Gate) Publish(socket SocketFunc) {
	for _, listener := range g.published {
		g.accept(listener, func(outside *net.TCPConn) {
			event := Event{Kind: Inbound, Host: localhost, Port: localAddr(outside).Port()}
			inside, err := dialInside(socket, netip.AddrPortFrom(loopback4(), event.Port))
			if err != nil {
				inside, err = dialInside(socket, netip.AddrPortFrom(netip.IPv6Loopback(), event.Port))
			}
			if err != nil {
				event.Kind, event.Detail = Failed, "the server does not listen on its published port"
				g.journal.add(event)
				reset(outside)
				return
			}
			g.relay(inside, outside, event, func() (int64, error) { return 0, nil })
		})
	}
}
