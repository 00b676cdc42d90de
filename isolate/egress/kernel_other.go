//go:build !linux

package egress

import (
	"errors"
	"net"
	"net/netip"
	"os"
)

// Only Linux has a sandbox, so nothing else ever hands a gate its sockets.

type resetWatcher struct{}

func (*resetWatcher) drain() {}

func watchResets(*os.File, bool, func(netip.AddrPort)) (*resetWatcher, error) {
	return nil, errors.ErrUnsupported
}

func dialInside(SocketFunc, netip.AddrPort) (*net.TCPConn, error) { return nil, errors.ErrUnsupported }

func readable(*net.TCPListener) bool { return false }
