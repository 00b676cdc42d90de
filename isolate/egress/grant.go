package egress

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

// DefaultPort is the port of a grant that names none.
const DefaultPort = 443

const (
	anyPublic = "*"
	localhost = "localhost"
)

// Grant opens one TCP port of some hosts. Exactly one of Name and Net is set.
type Grant struct {
	Name string // lower-case ASCII: a name, "*." and a name, or "*"
	Net  netip.Prefix
	Port uint16

	// Internal lets Name resolve to any address. It is for hosts that the user's
	// own settings choose, such as a company's registry, and has no spelling.
	Internal bool
}

// ParseGrant reads HOST or HOST:PORT, where HOST is a name, *.name, *, an
// address or a CIDR. An IPv6 address takes brackets before a port.
func ParseGrant(text string) (Grant, error) {
	grant, err := parseGrant(strings.TrimSpace(text))
	if err != nil {
		return Grant{}, fmt.Errorf("%q is not a host grant: %w", text, err)
	}
	return grant, nil
}

// ParseGrants is [ParseGrant] for a list.
func ParseGrants(texts []string) ([]Grant, error) {
	grants := make([]Grant, len(texts))
	for i, text := range texts {
		var err error
		if grants[i], err = ParseGrant(text); err != nil {
			return nil, err
		}
	}
	return grants, nil
}

// GrantForURL returns the grant that reaches an http, https or git+https URL.
func GrantForURL(address string) (Grant, bool) {
	parsed, err := url.Parse(strings.TrimPrefix(address, "git+"))
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || strings.Contains(parsed.Host, "*") {
		return Grant{}, false
	}
	grant, err := parseGrant(parsed.Host)
	if parsed.Scheme == "http" && parsed.Port() == "" {
		grant.Port = 80
	}
	return grant, err == nil
}

func parseGrant(text string) (Grant, error) {
	if grant, ok := GrantForURL(text); ok {
		return Grant{}, fmt.Errorf("a grant opens a whole host, not a URL; write %s", grant)
	}
	if strings.Contains(text, ",") {
		return Grant{}, errors.New("give each host a flag of its own")
	}
	host, port, hasPort := cutPort(text)
	grant := Grant{Port: DefaultPort}
	if hasPort {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return Grant{}, errors.New("the port must be a number from 1 to 65535")
		}
		grant.Port = uint16(number)
	}
	if addr, err := netip.ParseAddr(host); err == nil && addr.Zone() == "" {
		grant.Net = single(addr.Unmap())
		return grant, nil
	}
	if prefix, err := netip.ParsePrefix(host); err == nil && !prefix.Addr().Is4In6() {
		grant.Net = prefix.Masked()
		return grant, nil
	}
	if host == anyPublic {
		grant.Name = host
		return grant, nil
	}
	name, below := strings.CutPrefix(strings.ToLower(host), "*.")
	name, err := idna.ToASCII(strings.TrimSuffix(name, "."))
	if err != nil || !validName(name) {
		return Grant{}, errors.New("write a name, *.name, '*', an address or a CIDR, with :PORT unless that is 443")
	}
	if grant.Name = name; below {
		grant.Name = "*." + name
	}
	return grant, nil
}

// cutPort splits at the colon that cannot be part of an IPv6 address.
func cutPort(text string) (host, port string, found bool) {
	host = text
	if i := strings.LastIndexByte(text, ':'); i >= 0 {
		if before := text[:i]; !strings.Contains(before, ":") || strings.HasSuffix(before, "]") || strings.Contains(before, "/") {
			host, port, found = before, text[i+1:], true
		}
	}
	if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
		host = host[1 : len(host)-1]
	}
	return host, port, found
}

// validName accepts lower-case host names. The last label is no number, so
// that no resolver can read the name as an address, as it would 0x7f.1.
func validName(name string) bool {
	if len(name) > 253 {
		return false
	}
	last := ""
	for label := range strings.SplitSeq(name, ".") {
		if label == "" || len(label) > 63 || label[0] == '-' || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return false
		}
		last = label
	}
	return strings.Trim(last, "0123456789") != "" && !strings.HasPrefix(last, "0x")
}

func single(addr netip.Addr) netip.Prefix { return netip.PrefixFrom(addr, addr.BitLen()) }

// String returns the shortest text that [ParseGrant] reads as g.
func (g Grant) String() string {
	host := g.Name
	switch {
	case g.Net.IsSingleIP():
		host = g.Net.Addr().String()
	case g.Net.IsValid():
		host = g.Net.String()
	}
	if g.Port == DefaultPort {
		return host
	}
	return net.JoinHostPort(host, strconv.Itoa(int(g.Port)))
}

// exact reports whether the grant names one host.
func (g Grant) exact() bool {
	return g.Net.IsSingleIP() || g.Name != "" && !strings.HasPrefix(g.Name, "*")
}

func (g Grant) coversName(name string) bool {
	if suffix, wild := strings.CutPrefix(g.Name, "*"); wild {
		return strings.HasSuffix(name, suffix)
	}
	return g.Name == name
}

// coversAddr reports whether the grant itself names addr, which '*' never does.
func (g Grant) coversAddr(addr netip.Addr) bool {
	if isLoopbackName(g.Name) {
		return addr == loopback4() || addr == netip.IPv6Loopback()
	}
	return g.Net.Contains(addr)
}

func loopback4() netip.Addr { return netip.AddrFrom4([4]byte{127, 0, 0, 1}) }
