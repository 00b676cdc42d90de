// Package apparmor holds the profile that lets Postern use user namespaces.
package apparmor

import (
	_ "embed"
	"fmt"
	"strings"
	"unicode"
)

//go:embed postern
var packaged string

// Profile returns the profile for a program at the given real path.
func Profile(program string) (string, error) {
	if strings.ContainsAny(program, `"\*?[]{}^@,#`) || strings.ContainsFunc(program, unicode.IsControl) {
		return "", fmt.Errorf("AppArmor would read the path %q as a pattern; move the program to /usr/local/bin", program)
	}
	return strings.Replace(packaged, "/usr/{,local/}bin/postern", program, 1), nil
}
