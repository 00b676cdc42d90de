// Package loopback tells whether a host is this machine, without a lookup.
package loopback

import (
	"net/netip"
	"strings"
)

// Is reports whether host, as [net/url.URL.Hostname] returns it, is "localhost"
// or a loopback address. Names below localhost are not: a resolver may ask the
// network for those.
func Is(host string) bool {
	address, _ := netip.ParseAddr(host)
	return address.IsLoopback() || strings.EqualFold(host, "localhost")
}
