package isolate

import (
	"net/netip"
	"os"
)

// Network is the far side of a sandbox's only way out: sockets that listen
// inside its network namespace and are served by the caller.
type Network interface {
	Needs() NetworkNeeds
	// Serve receives one socket for each of Needs().Listen, in order, before
	// Start returns. They are non-blocking. Serve owns them and must not block.
	Serve(sockets []*os.File) error
}

// NetworkNeeds is what a [Network] wants prepared inside the sandbox.
type NetworkNeeds struct {
	Listen []Socket
	// Local prefixes are routed to loopback, and a single address becomes one
	// of its own. IPv6 ones are skipped on a host without it.
	Local []netip.Prefix
	Files map[string]string // content by absolute path, such as /etc/resolv.conf
	// Optional lets the landlock tier run without this network instead of failing.
	Optional bool
}

// Socket is an address to listen on. An IPv6 one takes IPv6 only.
type Socket struct {
	Network  string // "tcp" or "udp"; "raw" and "icmp" are unbound, and see all TCP or ICMP of Addr's family
	Addr     netip.AddrPort
	Optional bool // if it cannot be made, Serve gets nil in its place
}
