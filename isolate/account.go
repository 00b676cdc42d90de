package isolate

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"postern/internal/environ"
)

// account returns the caller's name, and the real paths of its home: first as
// the environment has it, then as /etc/passwd does. Package os/user would need cgo.
func account(env []string) (name string, homes []string) {
	candidates := []string{environ.Get(env, "HOME"), os.Getenv("HOME")}
	passwd, _ := os.ReadFile("/etc/passwd")
	for line := range strings.Lines(string(passwd)) {
		if fields := strings.Split(line, ":"); len(fields) == 7 && fields[2] == strconv.Itoa(os.Geteuid()) {
			name, candidates = fields[0], append(candidates, fields[5])
			break
		}
	}
	for _, home := range slices.Compact(candidates) {
		if !filepath.IsAbs(home) {
			continue
		}
		if home = realPath(home); !slices.Contains(homes, home) {
			homes = append(homes, home)
		}
	}
	return cmp.Or(name, os.Getenv("USER"), "user"), homes
}
