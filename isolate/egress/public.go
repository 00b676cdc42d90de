package egress

import (
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"
)

// reserved holds the blocks of IANA's special-purpose registries that netip
// counts as global unicast, but that do not lead to the public Internet.
var reserved = sync.OnceValue(func() []netip.Prefix {
	var blocks []netip.Prefix
	for _, block := range []string{
		"0.0.0.0/8",                                                                       // this network
		"100.64.0.0/10",                                                                   // carrier NAT, VPN meshes, one cloud's metadata service
		"168.63.129.16/32",                                                                // Azure's host agent, a public number that is local to each machine
		"192.0.0.0/24",                                                                    // protocol assignments
		"192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32", "3fff::/20", // documentation
		"192.88.99.0/24", "2002::/16", // 6to4, which wraps any IPv4 address
		"198.18.0.0/15", // benchmarks, and the stand-in addresses
		"240.0.0.0/4",   // future use
		"2001::/23",     // protocol assignments, with Teredo
	} {
		blocks = append(blocks, netip.MustParsePrefix(block))
	}
	return blocks
})

// public reports whether addr belongs to some other machine on the Internet.
func public(addr netip.Addr) bool {
	addr = addr.Unmap()
	bytes := addr.As16()
	if nat64 := [12]byte{0, 0x64, 0xff, 0x9b}; [12]byte(bytes[:12]) == nat64 {
		addr = netip.AddrFrom4([4]byte(bytes[12:]))
	}
	allocated := addr.Is4() || bytes[0]&0xe0 == 0x20 // 2000::/3
	return allocated && addr.IsGlobalUnicast() && !addr.IsPrivate() &&
		!slices.ContainsFunc(reserved(), func(block netip.Prefix) bool { return block.Contains(addr) }) &&
		!own.has(addr)
}

// ownAddrs are this machine's addresses. Even a public one leads past the
// firewall to every service that listens on all addresses.
type ownAddrs struct {
	list func() ([]net.Addr, error)

	mu    sync.Mutex
	addrs []net.Addr
	read  time.Time
}

var own = ownAddrs{list: net.InterfaceAddrs}

// has also says yes when it cannot tell.
func (o *ownAddrs) has(addr netip.Addr) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if time.Since(o.read) > time.Second {
		addrs, err := o.list()
		if err != nil {
			return true
		}
		o.addrs, o.read = addrs, time.Now()
	}
	return slices.ContainsFunc(o.addrs, func(a net.Addr) bool {
		network, ok := a.(*net.IPNet)
		return ok && network.IP.Equal(addr.AsSlice())
	})
}
