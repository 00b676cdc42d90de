package policy

import (
	"fmt"
	"iter"
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"postern/internal/jsonscan"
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
	for host := range hostsOf(a) {
		host = strings.TrimSuffix(strings.ToLower(host), ".")
		if host != "" && !slices.ContainsFunc(p.hosts, func(h hostPattern) bool { return h.match(host) }) {
			return Decision{
				Verdict: p.unknownHosts, Rule: ruleNetwork,
				Reason: fmt.Sprintf("The arguments name the host %s, which the policy does not know.", termtext.Clip(host, longestName)),
				Remedy: "To permit it, add it under network.allow.",
			}
		}
	}
	return Decision{}
}

// hostsOf yields the hosts that an action names: those of URLs anywhere in its
// text, and the values of arguments that are named like an address.
func hostsOf(a *Action) iter.Seq[string] {
	return func(yield func(string) bool) {
		hosts, address := slices.Clone(a.Hosts), false
		for s := range jsonscan.Strings(a.Arguments) {
			text := string(jsonscan.Text(a.Arguments[s.Start:s.End], nil))
			if s.Key {
				address = namesAddress(text)
			}
			hosts = appendHosts(hosts, text, address && !s.Key)
		}
		slices.Values(hosts)(yield)
	}
}

func namesAddress(key string) bool {
	key = strings.TrimSuffix(foldKey(key), "s")
	return slices.ContainsFunc([]string{"url", "uri", "host", "hostname", "domain", "endpoint"}, func(end string) bool {
		return strings.HasSuffix(key, end)
	})
}

func appendHosts(hosts []string, text string, address bool) []string {
	hosts = appendURLHosts(hosts, text)
	if !address && strings.Contains(text, " ") {
		return hosts
	}
	// The whole text may be one URL. Parsers drop its tabs and line breaks, and
	// let a space pass in the user name.
	whole := strings.NewReplacer("\t", "", "\r", "", "\n", "", " ", "%20").Replace(strings.TrimSpace(text))
	if whole != text && (address || strings.Contains(text, "@")) {
		hosts = appendURLHosts(hosts, whole)
	}
	scheme, rest, _ := strings.Cut(whole, ":")
	switch user, _, login := strings.Cut(scheme, "@"); {
	case strings.HasPrefix(rest, "//") && strings.TrimFunc(scheme, inScheme) == "", isWebScheme(scheme):
	case address && slices.Contains([]string{"file", "data", "about", "urn"}, strings.ToLower(scheme)) && !strings.Contains(rest, "@"):
	case address && len(whole) > 2 && strings.Trim(whole[:2], `/\`) == "": // //host/path
		hosts = appendAuthority(hosts, strings.TrimLeft(whole, `/\`))
	case address && !strings.HasPrefix(whole, "."), login && rest != "" && user != "" && strings.TrimFunc(user, inHostName) == "": // git@host:path
		hosts = appendAuthority(hosts, whole)
	}
	return hosts
}

func inScheme(r rune) bool { return r < unicode.MaxASCII && (inHostName(r) || r == '+') }

// isWebScheme names the schemes after which a browser takes any number of
// slashes or backslashes, none included, for two.
func isWebScheme(scheme string) bool {
	return slices.Contains([]string{"http", "https", "ws", "wss", "ftp"}, strings.ToLower(scheme))
}

func appendURLHosts(hosts []string, text string) []string {
	for {
		before, rest, found := strings.Cut(text, ":")
		if !found {
			return hosts
		}
		switch scheme := before[len(strings.TrimRightFunc(before, unicode.IsLetter)):]; {
		case isWebScheme(scheme):
			hosts = appendAuthority(hosts, strings.TrimLeft(rest, `/\`))
		case strings.HasPrefix(rest, "//") && before != "":
			hosts = appendAuthority(hosts, rest[2:])
		}
		text = rest
	}
}

// appendAuthority reads the host at the start of text. Parsers differ on
// whether a backslash ends it, so both readings count.
func appendAuthority(hosts []string, text string) []string {
	const longest = 2048
	end := strings.IndexAny(text[:min(len(text), longest)], "/?# \t\r\n")
	switch {
	case end >= 0:
		text = text[:end]
	case len(text) > longest:
		return append(hosts, text[:longest]) // it matches nothing, and so is unknown
	}
	if before, _, found := strings.Cut(text, `\`); found {
		hosts = append(hosts, hostOf(before))
	}
	return append(hosts, hostOf(text))
}

func hostOf(authority string) string {
	host := authority[strings.LastIndexByte(authority, '@')+1:]
	if inner, _, found := strings.Cut(host, "]"); found && strings.HasPrefix(inner, "[") {
		return inner[1:]
	}
	if _, err := netip.ParseAddr(host); err == nil {
		return host
	}
	host, _, _ = strings.Cut(host, "<")
	// Punctuation ends a host in prose, unless more of a name follows it.
	end := strings.IndexFunc(host, func(r rune) bool { return r <= unicode.MaxASCII && r != '%' && !inHostName(r) })
	if end < 0 || end == 0 && strings.ContainsFunc(host, unicode.IsLetter) || strings.Contains(strings.TrimRight(host[end:], "."), ".") {
		return host
	}
	return host[:end]
}
