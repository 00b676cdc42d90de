package secrets

import (
	"bytes"
	stdbase64 "encoding/base64"
	"slices"
	"strings"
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
	var encoded []byte
	for at := from; at < to; {
		var r rune
		r, at = char(text, at)
		encoded = append(encoded, byte(r))
	}
	pair, err := stdbase64.StdEncoding.AppendDecode(nil, encoded)
	if err != nil || !bytes.Contains(pair, []byte(":")) || bytes.ContainsFunc(pair, func(r rune) bool { return r < ' ' || r == unicode.ReplacementChar }) {
		return none, to
	}
	return from, to
}

// secretNames end the names whose values are credentials. A bare "key" or
// "token" is not among them: most are map keys and page cursors.
var secretNames = []string{
	"apikey", "appkey", "accesskey", "secretkey", "privatekey", "masterkey", "encryptionkey", "signingkey", "subscriptionkey",
	"secret", "apitoken", "accesstoken", "authtoken", "refreshtoken", "sessiontoken", "securitytoken", "bottoken", "privatetoken",
}

// named matches a generated value that is assigned to one of secretNames, as in
// a .env file, YAML, JSON, source code or a query string.
func named(p *pattern, text []byte, start, rest int) (from, to int) {
	value := afterAssignment(text, rest)
	if value < 0 {
		return none, rest
	}
	if from, to = credential(p, text, start, value); from < 0 {
		return none, to
	}
	lead := text[start-runBefore(text, start, urlSafe, 24) : start]
	name := strings.ToLower(strings.Join(strings.FieldsFunc(string(lead)+p.prefix, (underscore|dash).has), ""))
	next, _ := char(text, to)
	if next == '(' || !slices.ContainsFunc(secretNames, func(end string) bool { return strings.HasSuffix(name, end) }) {
		return none, rest
	}
	if isPath(string(text[from:to])) {
		return none, to
	}
	return from, to
}

// afterAssignment skips a name's closing quote, one of = : := =>, and the
// value's opening quote. It returns -1 if they are not there.
func afterAssignment(text []byte, at int) int {
	assigned := false
	for range 32 {
		r, next := char(text, at)
		switch {
		case r == '=' || r == ':':
			assigned = true
		case r == '"' || r == '\'' || blank.has(r) || assigned && (r == '>' || r == '`'):
		case assigned:
			return at
		default:
			return -1
		}
		at = next
	}
	return -1
}

// looksGenerated is looksRandom without the benefit of the doubt for text that
// has no digit, since that may be a long name in code.
func looksGenerated(text []byte) bool {
	return classesOf(text)&(digit|plusSlash) != 0 && looksRandom(text)
}
