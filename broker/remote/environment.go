package remote

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"sync"
)

// SplitSource takes apart a value of --header-env: HEADER=VARIABLE, or
// HEADER=SCHEME VARIABLE. The scheme comes with its space.
func SplitSource(source string) (header, scheme, variable string) {
	header, rest, _ := strings.Cut(source, "=")
	space := strings.LastIndexByte(rest, ' ') + 1
	return header, rest[:space], rest[space:]
}

var reference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{(?:env:)?([A-Za-z_]\w*)\}`) })

// ExpandHeader replaces each ${NAME} in a header with the variable's value. One
// that is not set is an error: half a credential only earns a puzzling refusal.
func ExpandHeader(header string, lookup func(string) (string, bool)) (expanded string, err error) {
	expanded = reference().ReplaceAllStringFunc(header, func(spelled string) string {
		value, set := lookup(reference().FindStringSubmatch(spelled)[1])
		if !set {
			err = fmt.Errorf("a header uses %s, which is not set", spelled)
		}
		return value
	})
	return expanded, err
}

// Secrets returns what a server is sent that may be secret, as NAME=VALUE, for a
// scanner that judges by the name and then redacts the value.
func Secrets(serverURL string, headers []string) []string {
	var variables []string
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ":")
		variables = append(variables, name+"="+strings.TrimSpace(value))
	}
	u, err := url.Parse(serverURL)
	if err != nil {
		return variables
	}
	if password, has := u.User.Password(); has {
		variables = append(variables, "password="+password)
	}
	for name, values := range u.Query() {
		variables = append(variables, name+"="+values[0])
	}
	for word := range strings.SplitSeq(u.Path, "/") {
		// Only what cannot be a project's name, which must not vanish from results.
		if len(word) >= 24 && strings.ContainsAny(word, "0123456789") && !strings.ContainsAny(word, "-.") {
			variables = append(variables, "key="+word)
		}
	}
	return variables
}
