package oauth

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Challenge is what a server's WWW-Authenticate header says of bearer tokens.
type Challenge struct {
	Metadata string // the URL of the resource's metadata
	Scopes   []string
	Error    string
}

// challengePart matches a scheme, or a parameter with a quoted or bare value.
var challengePart = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`([^\s,="]+)(\s*=\s*(?:"((?:\\.|[^"\\])*)"|([^\s,]*)))?`)
})

// ParseChallenge reads a response's headers (RFC 9110, section 11.6.1).
func ParseChallenge(header http.Header) Challenge {
	var challenge Challenge
	bearer := false
	for _, part := range challengePart().FindAllStringSubmatch(strings.Join(header.Values("WWW-Authenticate"), ","), -1) {
		name, value := strings.ToLower(part[1]), strings.ReplaceAll(part[3], `\`, "")+part[4]
		switch {
		case part[2] == "":
			bearer = name == "bearer"
		case !bearer:
		case name == "resource_metadata":
			challenge.Metadata = value
		case name == "scope":
			challenge.Scopes = strings.Fields(value)
		case name == "error":
			challenge.Error = value
		}
	}
	return challenge
}

// PlainScopes returns the scopes that are safe in a command for someone to paste.
func (c Challenge) PlainScopes() []string {
	return slices.DeleteFunc(slices.Clone(c.Scopes), func(scope string) bool {
		return strings.Trim(scope, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-.:/") != ""
	})
}
