package egress

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// The rules by which a gate refuses.
const (
	RuleHost    = "egress.host"    // no grant names the host and port
	RulePrivate = "egress.private" // a granted name led to an address that is not public
	RuleTLS     = "egress.tls"     // the TLS server name is not granted
	RuleUDP     = "egress.udp"     // no grant opens UDP
	RuleLimit   = "egress.limit"   // too many connections or names
)

// destination is what the process asked for: a name, or else an address.
type destination struct {
	name string
	addr netip.Addr
	port uint16 // 0 for a name that was only looked up
}

func (d destination) host() string {
	switch {
	case d.name != "":
		return d.name
	case d.isLocalhost():
		return localhost
	}
	return d.addr.String()
}

func (d destination) isLocalhost() bool { return Grant{Name: localhost}.coversAddr(d.addr) }

// grant returns the narrowest grant that covers d, or "" if its name is no host name.
func (d destination) grant() string {
	grant := Grant{Name: d.host(), Port: d.port}
	if d.port == 0 {
		grant.Port = DefaultPort
	}
	if d.name != "" && !validName(d.name) {
		return ""
	}
	return grant.String()
}

// refusal is a refused [Event] as an error.
type refusal struct{ Event }

func (r *refusal) Error() string { return r.Detail }

func (d destination) refusal(rule, detail string) *refusal {
	return &refusal{Event{Kind: Refused, Host: d.host(), Port: d.port, Rule: rule, Detail: detail}}
}

// lacking names the grant that would have allowed it.
func (r *refusal) lacking(needed destination) *refusal {
	r.Grant = needed.grant()
	return r
}

// rules decide from the grants alone. Each check returns nil to allow.
type rules []Grant

// resolves reports whether name is granted on any port.
func (r rules) resolves(name string) bool {
	return validName(name) && slices.ContainsFunc(r, func(g Grant) bool { return g.coversName(name) })
}

func (r rules) allowsName(name string, port uint16) bool {
	return validName(name) && slices.ContainsFunc(r, func(g Grant) bool { return g.Port == port && g.coversName(name) })
}

func (r rules) allowsAddr(addr netip.Addr, port uint16) bool {
	return slices.ContainsFunc(r, func(g Grant) bool { return g.Port == port && g.coversAddr(addr) })
}

func (r rules) allowsAnyPublic(port uint16) bool {
	return slices.Contains(r, Grant{Name: anyPublic, Port: port})
}

// check judges what the process connected to.
func (r rules) check(to destination) *refusal {
	if r.allowsName(to.name, to.port) || r.allowsAddr(to.addr, to.port) ||
		to.addr.IsValid() && r.allowsAnyPublic(to.port) && public(to.addr) {
		return nil
	}
	return to.refusal(RuleHost, "not granted").lacking(to)
}

// checkResolved judges an address that a granted name led to. Whoever owns a
// name can point it anywhere, so one that is not public needs its own grant.
func (r rules) checkResolved(to destination, addr netip.Addr) *refusal {
	addr = addr.Unmap().WithZone("")
	if r.allowsAddr(addr, to.port) || public(addr) || slices.Contains(r, Grant{Name: to.name, Port: to.port, Internal: true}) {
		return nil
	}
	detail := fmt.Sprintf("it resolves to %s, which is not a public address", addr)
	return to.refusal(RulePrivate, detail).lacking(destination{addr: addr, port: to.port})
}

// checkTLS judges the server name of a TLS handshake, which is empty if the
// client sent none. One address often serves many sites, and that name picks one.
func (r rules) checkTLS(to destination, name string) *refusal {
	name = strings.ToLower(name)
	switch {
	case r.allowsName(name, to.port), name == localhost && to.addr.IsLoopback():
		return nil
	case name == "" && (to.name == "" || r.allowsAnyPublic(to.port)), name == to.addr.String() && to.addr.IsValid():
		return nil // Clients send no name, or the address, to a host that they know by address.
	case name == "":
		return to.refusal(RuleTLS, "the TLS handshake names no server; set the client's server name")
	}
	asked := destination{name: name, port: to.port}
	return asked.refusal(RuleTLS, "it is the TLS server name of a connection to "+to.host()).lacking(asked)
}

// Covers reports whether grants open the one host that wanted names.
func Covers(grants []Grant, wanted Grant) bool {
	to := destination{name: wanted.Name, addr: wanted.Net.Addr(), port: wanted.Port}
	if wanted.Name == localhost {
		to = destination{addr: loopback4(), port: wanted.Port}
	}
	return rules(grants).check(to) == nil
}
