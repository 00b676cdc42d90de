package secrets

import (
	"net/url"
	"slices"
	"strings"
)

// shortestValue keeps a value like "1" or "on" from being redacted everywhere.
const shortestValue = 6

// LooksSecret reports whether a variable, header or option holds a secret: its
// value has a known format, or its name says so and the value is no path,
// placeholder or setting.
func LooksSecret(name, value string) bool {
	value = strings.TrimSpace(value)
	if len(value) < shortestValue {
		return false
	}
	if len(formatsOnly().search([]byte(value))) > 0 {
		return true
	}
	bare := withoutScheme(value)
	if seen := classesOf(bare); len(bare) < 8 && (seen&^lower == 0 || seen == digit) {
		return false
	}
	return namesSecret(name) && !isPlaceholder(bare) && !isPath(bare)
}

func namesSecret(name string) bool {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !alnum.has(r) })
	if len(words) == 0 || name == "PWD" || slices.Contains(words, "public") || slices.Contains(words, "publishable") {
		return false
	}
	switch last := words[len(words)-1]; last {
	case "file", "path", "dir", "id", "name", "user", "username", "email", "host", "domain", "sock", "region", "type", "mode", "method",
		"provider", "scope", "scopes", "header", "prefix", "limit", "ttl", "timeout", "expiry", "enabled", "endpoint", "url", "uri":
		return last == "url" && slices.Contains(words, "webhook")
	}
	return slices.ContainsFunc(words, func(word string) bool {
		for _, end := range [...]string{"token", "secret", "password", "passwd", "passphrase", "apikey", "accesskey", "secretkey", "privatekey"} {
			if strings.HasSuffix(word, end) {
				return true
			}
		}
		switch word {
		case "key", "keys", "secrets", "pass", "pwd", "pw", "pat", "auth", "authorization", "bearer", "cookie", "credential", "credentials", "creds", "dsn":
			return true
		}
		return false
	})
}

// isPlaceholder recognises what stands where a secret belongs: a reference, a
// hint to the reader, or a default that everybody knows.
func isPlaceholder(value string) bool {
	if value == "" || strings.Trim(value, "*xX.") == "" {
		return true
	}
	if name, ok := strings.CutPrefix(value, "$"); ok && (classesOf(name)&^(upper|digit|underscore) == 0 || classesOf(name)&^(lower|underscore) == 0) {
		return true
	}
	value = strings.ToLower(value)
	for _, pair := range [...][2]string{{"${", "}"}, {"$(", ")"}, {"{", "}"}, {"<", ">"}, {"%", "%"}, {"%(", ")s"}, {"[", "]"}, {"your", ""}, {"", "_here"}, {"", "-here"}, {"op://", ""}} {
		if strings.HasPrefix(value, pair[0]) && strings.HasSuffix(value, pair[1]) && !strings.Contains(value, `"`) {
			return true
		}
	}
	switch value {
	case "%s", "%v", "pass", "pwd", "passwd", "password", "mypassword", "secret", "token", "changeme", "example", "placeholder", "redacted",
		"postgres", "mysql", "root", "admin", "guest", "test", "user", "bar", "disabled", "enabled", "required", "optional", "undefined":
		return true
	}
	return false
}

// isPath tells a file's name from base64 that happens to start with a slash.
func isPath(value string) bool {
	for _, start := range [...]string{"/", "./", "../", "~/"} {
		if strings.HasPrefix(value, start) {
			return classesOf(value)&^base64 != 0 || !looksRandom(value)
		}
	}
	return len(value) > 2 && value[1:3] == `:\`
}

// withoutScheme drops the "Bearer " of a header's value.
func withoutScheme(value string) string {
	scheme, rest, _ := strings.Cut(value, " ")
	if slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(scheme)) {
		return strings.TrimSpace(rest)
	}
	return value
}

// spellings returns the forms in which a server is likely to repeat a value.
func spellings(value string) []string {
	value = withoutScheme(strings.TrimSpace(value))
	forms := []string{value, url.QueryEscape(value)}
	if address, err := url.Parse(value); err == nil {
		if password, _ := address.User.Password(); LooksSecret("password", password) {
			forms = append(forms, password)
		}
	}
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); len(line) >= 16 && !strings.Contains(line, " ") {
			forms = append(forms, line)
		}
	}
	return slices.DeleteFunc(forms, func(form string) bool { return len(form) < shortestValue })
}

// plainAnchor finds three bytes of a value that no JSON encoder escapes.
func plainAnchor(value string) int {
	plain := 0
	for i := range len(value) {
		if plain++; classes[value[i]]&dotted == 0 {
			plain = 0
		}
		if plain == 3 {
			return i - 2
		}
	}
	return noAnchor
}
