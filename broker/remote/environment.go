package remote

import (
	"fmt"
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
