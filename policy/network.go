package policy

import (
	"fmt"
	"net/netip"
	"strings"
	"unicode"

	"postern/internal/termtext"
)

// hostPattern is a name, *.name, *, an address or a CIDR.
type hostPattern struct {
	name   string
	prefix netip.Prefix
}

func parseHostPattern(text string) (hostPattern, error) {
	if prefix, err := netip.ParsePrefix(text); err == nil {
		return hostPattern{prefix: prefix}, nil
	}
	if addr, err := netip.ParseAddr(strings.Trim(text, "[]")); err == nil {
		return hostPattern{prefix: netip.PrefixFrom(addr, addr.BitLen())}, nil
	}
	if name := strings.TrimPrefix(text, "*."); text != "*" && (name == "" || strings.TrimFunc(name, inHostName) != "") {
		return hostPattern{}, fmt.Errorf("%q is not a host; write a name, *.name, an address or a CIDR, with no scheme, port or path", text)
	}
	return hostPattern{name: strings.TrimSuffix(strings.ToLower(text), ".")}, nil
}

func (h hostPattern) match(host string) bool {
	if h.prefix.IsValid() {
		addr, err := netip.ParseAddr(host)
		return err == nil && h.prefix.Contains(addr.Unmap())
	}
	if suffix, wild := strings.CutPrefix(h.name, "*"); wild {
		return suffix == "" || strings.HasSuffix(host, suffix) && strings.TrimFunc(host, inHostName) == ""
	}
	return host == h.name
}

func inHostName(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' || r == '-' || r == '_'
}

func (p *Policy) checkHosts(a *Action) Decision {
	if p.unknownHosts == Allow {
		return Decision{}
	}
	search := hostSearch{known: p.hosts}
	for _, host := range a.Hosts {
		search.check(host)
	}
	search.arguments(a.Arguments)
	if search.unknown == "" {
		return Decision{}
	}
	return Decision{
		Verdict: p.unknownHosts, Rule: ruleNetwork,
		Reason: fmt.Sprintf("The arguments name the host %s, which the policy does not know.", termtext.Clip(search.unknown, longestName)),
		Remedy: "To permit it, add it under network.allow.",
	}
}
