package policy

import (
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"postern/internal/jsonscan"
)

// hostSearch looks through a call for a host that is not known. Where URL
// parsers differ on what the host is, every reading must be known.
type hostSearch struct {
	known   []hostPattern
	unknown string // the first one found
}

func (s *hostSearch) check(host string) {
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	if s.unknown == "" && !slices.ContainsFunc(s.known, func(h hostPattern) bool { return h.match(host) }) {
		s.unknown = host
	}
}

// arguments reads URLs anywhere in the text, and bare hosts under keys that are
// named like an address.
func (s *hostSearch) arguments(raw []byte) {
	address := false
	for literal := range jsonscan.Strings(raw) {
		text := string(jsonscan.Text(raw[literal.Start:literal.End], nil))
		if literal.Key {
			address = namesAddress(text)
		}
		s.urls(text)
		if text = strings.TrimSpace(text); address && !literal.Key || !strings.Contains(text, " ") {
			s.whole(text, address && !literal.Key)
		}
	}
}

func namesAddress(key string) bool {
	key = strings.TrimSuffix(foldKey(key), "s")
	return slices.ContainsFunc([]string{"url", "uri", "host", "hostname", "domain", "endpoint"}, func(end string) bool {
		return strings.HasSuffix(key, end)
	})
}

// whole reads a text as a parser does that is handed all of it: tabs and line
// breaks vanish, and punctuation does not end the host.
func (s *hostSearch) whole(text string, address bool) {
	text = strings.ReplaceAll(text, " ", "%20")
	for _, dropped := range []string{"\t", "\r", "\n"} {
		text = strings.ReplaceAll(text, dropped, "")
	}
	scheme, rest, colon := strings.Cut(text, ":")
	user, _, login := strings.Cut(scheme, "@")
	switch {
	case colon && isWebScheme(scheme):
		s.authority(strings.TrimLeft(rest, `/\`), endAtPort)
	case strings.HasPrefix(rest, "//") && strings.TrimFunc(scheme, inScheme) == "":
		s.authority(rest[2:], endAtPort)
	case !address:
		if login && rest != "" && user != "" && strings.TrimFunc(user, inHostName) == "" && strings.Contains(rest, "/") { // git@host:a/b
			s.authority(scheme, endAtPort)
		}
	case slices.Contains([]string{"file", "data", "about", "urn"}, strings.ToLower(scheme)) && colon && !strings.Contains(rest, "@"):
	case len(text) > 2 && strings.Trim(text[:2], `/\`) == "":
		s.authority(strings.TrimLeft(text, `/\`), endAtPort)
	case !strings.HasPrefix(text, "./") && !strings.HasPrefix(text, "../"):
		s.authority(text, endAtPort)
	}
}

func inScheme(r rune) bool { return r < unicode.MaxASCII && (inHostName(r) || r == '+') }

// isWebScheme names the schemes after which a browser takes any number of
// slashes or backslashes, none included, for two.
func isWebScheme(scheme string) bool {
	return slices.Contains([]string{"http", "https", "ws", "wss", "ftp"}, strings.ToLower(scheme))
}

func (s *hostSearch) urls(text string) {
	for s.unknown == "" {
		before, rest, found := strings.Cut(text, ":")
		if !found {
			return
		}
		switch scheme := before[len(strings.TrimRightFunc(before, unicode.IsLetter)):]; {
		case isWebScheme(scheme):
			s.authority(strings.TrimLeft(rest, `/\`), endAtPunctuation)
		case strings.HasPrefix(rest, "//") && before != "":
			s.authority(rest[2:], endAtPunctuation)
		}
		text = rest
	}
}

// authority reads the host at the start of text, both with and without a
// backslash ending it.
func (s *hostSearch) authority(text string, end func(string) string) {
	const longest = 2048
	if stop := strings.IndexAny(text[:min(len(text), longest)], "/?# \t\r\n"); stop >= 0 {
		text = text[:stop]
	} else if len(text) > longest {
		s.check("…" + text[longest-longestName:longest] + "…")
		return
	}
	beforeBackslash, _, _ := strings.Cut(text, `\`)
	for _, authority := range slices.Compact([]string{beforeBackslash, text}) {
		host := authority[strings.LastIndexByte(authority, '@')+1:]
		if inner, _, found := strings.Cut(host, "]"); found && strings.HasPrefix(inner, "[") {
			host = inner[1:]
		} else if _, err := netip.ParseAddr(host); strings.Count(host, ":") < 2 || err != nil {
			host = end(host)
		}
		if host != "" {
			s.check(host)
		}
	}
}

func endAtPort(host string) string {
	host, _, _ = strings.Cut(host, ":")
	return host
}

// endAtPunctuation is for a URL in prose or code. A host that starts with
// punctuation, such as $HOST, is kept whole.
func endAtPunctuation(host string) string {
	end := strings.IndexFunc(host, func(r rune) bool { return r <= unicode.MaxASCII && r != '%' && !inHostName(r) })
	if end < 0 || end == 0 && strings.ContainsFunc(host, unicode.IsLetter) || host[end] == '$' {
		return host
	}
	return host[:end]
}
