package secrets

import (
	"bytes"
	"slices"
	"strings"
)

// The matchers of secrets that are assigned to a telling name, as in a .env
// file, YAML, JSON, XML, source code or a query string.

// secretNames end the names whose values are credentials. A bare "key" or
// "token" is not among them: most are map keys and page cursors.
var secretNames = []string{
	"apikey", "appkey", "accesskey", "secretkey", "privatekey", "masterkey", "encryptionkey", "signingkey", "subscriptionkey",
	"secret", "apitoken", "accesstoken", "authtoken", "refreshtoken", "sessiontoken", "securitytoken", "bottoken", "privatetoken",
	"password", "passwd",
}

// cursorNames end the variables that are called a token and are none.
var cursorNames = []string{"pagetoken", "nexttoken", "continuationtoken", "synctoken"}

// longestQualifier is how much of a name is read before its last word.
const longestQualifier = 24

// named matches a generated value that is assigned to the name of a credential.
func named(p *pattern, text []byte, start, rest int) (from, to int) {
	var name [2 * longestQualifier]byte
	if !namesCredential(append(append(name[:0], text[start-runBefore(text, start, urlSafe, longestQualifier):start]...), p.prefix...)) {
		return none, rest
	}
	from, quoted := afterAssignment(text, rest)
	if from < 0 {
		return none, rest
	}
	to, length := assignedValue(text, from, quoted)
	value := string(text[from:to])
	if next, _ := char(text, to); length < p.min || next == '(' || !looksGenerated(text[from:to]) || isPath(value) {
		return none, to
	}
	// A variable, a reference or a password's hash, a pattern, and a currency's address.
	if !quoted && isVariable(value) || value[0] == '$' || value[0] == '^' || p.prefix == "OKEN" && strings.HasPrefix(value, "0x") {
		return none, to
	}
	return from, from + len(strings.TrimRight(value, "."))
}

// namesCredential allocates nothing: most texts are full of the word "key".
func namesCredential(name []byte) bool {
	joined := make([]byte, 0, 2*longestQualifier)
	for _, c := range name {
		if classes[c]&alnum != 0 {
			joined = append(joined, c|0x20)
		}
	}
	endsIn := func(end string) bool { return string(joined[max(0, len(joined)-len(end)):]) == end }
	return len(joined) > len("token") && slices.ContainsFunc(secretNames, endsIn) ||
		bytes.HasSuffix(name, []byte("_TOKEN")) && !slices.ContainsFunc(cursorNames, endsIn)
}

// isVariable recognises a name like testEd25519PrivateKey, which looks generated.
func isVariable(value string) bool {
	return strings.TrimFunc(value, (word|dot).has) == "" && slices.ContainsFunc([]string{"key", "secret", "token", "password"}, func(end string) bool {
		return strings.HasSuffix(strings.ToLower(value), end)
	})
}

// namedLogin matches user:password in base64, as Docker and npm store it.
func namedLogin(p *pattern, text []byte, start, rest int) (from, to int) {
	if from, _ = afterAssignment(text, rest); from < 0 {
		return none, rest
	}
	return basicCredential(p, text, start, from)
}

// afterAssignment skips a name's closing quote, one of = : := => >, and the
// value's opening quote. It returns -1 if they are not there.
func afterAssignment(text []byte, at int) (value int, quoted bool) {
	at = afterValueKey(text, at)
	assigned := false
	for i := range 32 {
		r, next := char(text, at)
		switch {
		case r == '=' || r == ':' || r == '>' && (assigned || i == 0):
			assigned = true
		case r == '"' || r == '\'' || r == '`' && assigned:
			quoted = assigned
		case blank.has(r):
		case assigned:
			return at, quoted
		default:
			return -1, false
		}
		at = next
	}
	return -1, false
}

// afterValueKey goes on from the NAME in {"name": NAME, "value": …}, or in the
// same as YAML, to the end of "value". Anywhere else it stays.
func afterValueKey(text []byte, name int) int {
	const longestGap = 48
	at := name
	for range longestGap {
		r, next := char(text, at)
		if r != '"' && r != ',' && !(blank | lineBreak).has(r) {
			break
		}
		at = next
	}
	return max(name, literal(text, at, "value"), literal(text, at, "Value"))
}

// assignedValue reads a value with the punctuation that generators use. Outside
// quotes, it leaves what belongs to the code or the query string around it.
func assignedValue(text []byte, at int, quoted bool) (end, length int) {
	for ; ; length++ {
		r, next := char(text, at)
		if r != '@' && !(token68|userinfo).has(r) || !quoted && (strings.ContainsRune("();", r) || r == '&' && startsParameter(text, next)) {
			return at, length
		}
		at = next
	}
}

func startsParameter(text []byte, at int) bool {
	end, _ := run(text, at, dotted, 64)
	r, _ := char(text, end)
	return r == '=' || r == ';' // &amp;
}
