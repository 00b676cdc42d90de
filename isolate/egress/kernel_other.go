//go:build !linux

package egress

import (
	"errors"
	"net"
	"net/netip"
	"os"
)

// Only Linux has a sandbox, so nothing else ever hands a gate its sockets.

type watcher struct{}

func (*watcher) drain() {}

func watch(*os.File, func(netip.Addr, []byte)) (*watcher, error) { return nil, errors.ErrUnsupported }

func onlyResets(*os.File, bool) error { return errors.ErrUnsupported }

func dialInside(SocketFunc, netip.AddrPort) (*net.TCPConn, error) { return nil, errors.ErrUnsupported }

func readable(*net.TCPListener) bool { return false }
