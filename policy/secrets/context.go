package secrets

import (
	"bytes"
	"unicode"
)

// The matchers of secrets that only their surroundings give away.

// urlPassword matches the password in scheme://user:password@host.
func urlPassword(_ *pattern, text []byte, start, _ int) (from, to int) {
	user := literal(text, start, "://")
	if user < 0 {
		return none, start
	}
	const longest = 256
	colon, _ := run(text, user, dotted|userinfo, longest)
	if from = literal(text, colon, ":"); from < 0 {
		return none, colon
	}
	// People leave @ and : unescaped in a password, so the last @ ends it.
	to = none
	for at := from; at-from < longest; {
		r, next := char(text, at)
		if r == '@' {
			to = at
		} else if r == '/' || r != ':' && !(token68|userinfo).has(r) {
			break
		}
		at = next
	}
	if to <= from || isPlaceholder(string(text[from:to])) || portThenQuery(text[from:to]) {
		return none, from
	}
	return from, to
}

// portThenQuery recognises the middle of http://host:8080?to=me@example.org.
func portThenQuery(text []byte) bool {
	rest := bytes.TrimLeft(text, "0123456789")
	return len(rest) > 0 && len(rest) < len(text) && (rest[0] == '?' || rest[0] == '#') && bytes.ContainsRune(rest, '=')
}

// credential matches what follows an HTTP authentication scheme.
func credential(p *pattern, text []byte, start, rest int) (from, to int) {
	if from, to = valueOnly(p, text, start, rest); from < 0 || !looksGenerated(text[from:to]) {
		return none, to
	}
	for text[to-1] == '.' {
		to--
	}
	return from, to
}

// basicCredential matches user:password in base64.
func basicCredential(p *pattern, text []byte, start, rest int) (from, to int) {
	if from, to = valueOnly(p, text, start, rest); from < 0 {
		return none, to
	}
	pair := decodeBase64(text[from:to])
	if _, length := run(text, from, p.body, p.max); length%4 != 0 || !bytes.Contains(pair, []byte(":")) || bytes.ContainsFunc(pair, func(r rune) bool { return r < ' ' || r == unicode.ReplacementChar }) {
		return none, to
	}
	return from, to
}

// looksGenerated is looksRandom without the benefit of the doubt for text that
// has no digit, since that may be a long name in code.
func looksGenerated(text []byte) bool {
	return classesOf(text)&(digit|plusSlash) != 0 && looksRandom(text)
}
