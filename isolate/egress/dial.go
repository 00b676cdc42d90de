package egress

import (
	"context"
	"net"
	"net/netip"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"
)

const dialTimeout = 30 * time.Second

// dial connects to a destination that the rules allow. The error is a
// *refusal if its name leads only to addresses that they do not.
func (g *Gate) dial(to destination) (stream, error) {
	ctx, cancel := context.WithTimeout(g.ctx, dialTimeout)
	defer cancel()
	if to.isLocalhost() {
		return g.dialLocalhost(ctx, to)
	}
	address := net.JoinHostPort(to.host(), strconv.Itoa(int(to.port)))
	proxy, err := g.proxy()(address, to.port)
	if err != nil {
		return nil, err
	}
	if proxy != nil {
		if refused := g.checkForProxy(ctx, to); refused != nil {
			return nil, refused
		}
		return tunnel(ctx, proxy, address)
	}

	// The check sits between lookup and connect, on the very address that is
	// dialled, so a name cannot change its answer in between.
	var refused atomic.Pointer[refusal]
	var tried atomic.Bool
	dialer := net.Dialer{Resolver: g.config.Resolver, Control: func(_, address string, _ syscall.RawConn) error {
		resolved, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		if r := g.rules.checkResolved(to, resolved.Addr()); r != nil {
			refused.CompareAndSwap(nil, r)
			return syscall.EACCES
		}
		tried.Store(true)
		return nil
	}}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err == nil {
		return conn.(*net.TCPConn), nil
	}
	if r := refused.Load(); r != nil && !tried.Load() {
		return nil, r
	}
	return nil, err
}

// dialLocalhost tries both loopback addresses where both are granted, since
// a service on "localhost" often listens on only one.
func (g *Gate) dialLocalhost(ctx context.Context, to destination) (stream, error) {
	other := netip.IPv6Loopback()
	if to.addr == other {
		other = loopback4()
	}
	var dialer net.Dialer
	conn, err := dialer.DialTCP(ctx, "tcp", netip.AddrPort{}, netip.AddrPortFrom(to.addr, to.port))
	if err == nil {
		return conn, nil
	}
	if g.rules.allowsAddr(other, to.port) {
		if conn, err := dialer.DialTCP(ctx, "tcp", netip.AddrPort{}, netip.AddrPortFrom(other, to.port)); err == nil {
			return conn, nil
		}
	}
	return nil, err
}

// checkForProxy applies the address rule as far as it can when a proxy does
// the lookup that counts. Behind a proxy, public names often do not resolve.
func (g *Gate) checkForProxy(ctx context.Context, to destination) *refusal {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	addrs, _ := g.config.Resolver.LookupNetIP(ctx, "ip", to.host())
	for _, addr := range addrs {
		if refused := g.rules.checkResolved(to, addr); refused != nil {
			return refused
		}
	}
	return nil
}
