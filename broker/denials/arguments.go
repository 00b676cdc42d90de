package denials

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"postern/internal/userpath"
)

// CheckArguments tells the user of each argument that names a path which the
// server will not find, since the server's own error would only say that it is
// missing. dir is the working folder.
func (t *Tracker) CheckArguments(args []string, dir string, visible func(path string) bool) {
	told := map[string]bool{}
	for _, arg := range args {
		path, grant, ok := ForArgument(arg, dir)
		if !ok || told[path] || visible(path) {
			continue
		}
		told[path] = true
		t.add(grant)
		note := fmt.Sprintf("the argument %s is outside the grants, so the sandbox does not have it.\n%s", path, t.remedy([]Denial{grant}))
		if grant.Flag == AllowRead {
			note += "\nUse " + AllowWrite + " instead if it is to change files there."
		}
		t.note(note)
	}
}

// ForArgument returns the path that an argument seems to name, and the grant for it.
func ForArgument(arg, dir string) (path string, grant Denial, ok bool) {
	if strings.HasPrefix(arg, "-") {
		_, arg, _ = strings.Cut(arg, "=")
	}
	arg = strings.TrimPrefix(strings.TrimPrefix(arg, "file://"), "sqlite:///")
	// A plain word is more likely a subcommand than the folder of that name.
	if !strings.ContainsAny(arg, "/.~") || !utf8.ValidString(arg) {
		return "", Denial{}, false
	}
	path, err := userpath.Expand(arg, dir)
	if err != nil {
		return "", Denial{}, false
	}
	if _, err := os.Stat(path); err == nil {
		return path, Denial{Flag: AllowRead, Value: path}, true
	}
	program, _, _ := strings.Cut(path, " ")
	if info, err := os.Stat(program); err == nil && !info.IsDir() {
		return "", Denial{}, false // It is a command line, as after sh -c.
	}
	// It may be a file that the server is to create, such as a database.
	parent := filepath.Dir(path)
	spelledAsPath := filepath.IsAbs(arg) || strings.HasPrefix(arg, "./") || strings.HasPrefix(arg, "~/")
	if _, err := os.Stat(parent); err != nil || !spelledAsPath || parent == filepath.Dir(parent) || strings.ContainsAny(arg, "\n;|") {
		return "", Denial{}, false
	}
	return path, Denial{Flag: AllowWrite, Value: parent}, true
}
