package denials

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"postern/internal/userpath"
)

// CheckSettings tells the user of each argument or variable that names a path
// which the server will not find, since the server would at best say that it is
// missing. variables are NAME=VALUE, and dir is the working folder.
func (t *Tracker) CheckSettings(args, variables []string, dir string, visible func(path string) bool) {
	told := map[string]bool{}
	check := func(variable, word string) {
		path, grant, ok := ForArgument(word, dir)
		if !ok || told[path] {
			return
		}
		// A variable may be secret, so only the grant is shown, which is a path that exists.
		what := "the argument " + path
		if variable != "" {
			what = "the path in " + variable
		}
		if !visible(path) {
			told[path] = true
			t.add(grant)
			t.note(fmt.Sprintf("%s is outside the grants, so the sandbox does not have it.\n%s%s", what, t.remedy([]Denial{grant}), toChange(grant)))
		}
		if strings.HasPrefix(ValueOf(word), "~/") {
			told[path] = true
			t.note(what + " is written with ~, which to the server is its private home; write the full path instead")
		}
	}
	for _, arg := range args {
		check("", arg)
	}
	for _, variable := range variables {
		if name, value, _ := strings.Cut(variable, "="); !DescribesMachine(name) {
			check(name, value)
		}
	}
}

// DescribesMachine reports whether a variable does that, and so does not say
// where a server's data is.
func DescribesMachine(variable string) bool {
	return slices.Contains([]string{"HOME", "PATH", "TMPDIR", "POSTERN_HOME", "PWD", "SHELL"}, variable)
}

// toChange says what a server needs, in place of a read grant, to write there.
func toChange(grant Denial) string {
	if grant.Flag != AllowRead {
		return ""
	}
	if info, err := os.Stat(grant.Value); err == nil && !info.IsDir() {
		return "\nIf it is to change the file, use " + AllowWrite + " on its folder instead: most programs save by replacing a file."
	}
	return "\nUse " + AllowWrite + " instead if it is to change files there."
}

// ValueOf returns an argument without the option that it is joined to.
func ValueOf(arg string) string {
	if strings.HasPrefix(arg, "-") {
		_, arg, _ = strings.Cut(arg, "=")
	}
	return arg
}

// sandboxesOwn are paths that every sandbox has for itself.
var sandboxesOwn = []string{"/proc", "/dev/fd", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/null"}

// ForArgument returns the path that an argument seems to name, and the grant for it.
func ForArgument(arg, dir string) (path string, grant Denial, ok bool) {
	arg = strings.TrimPrefix(strings.TrimPrefix(ValueOf(arg), "file://"), "sqlite:///")
	// A plain word is more likely a subcommand than the folder of that name.
	if !strings.ContainsAny(arg, "/.~") || !utf8.ValidString(arg) {
		return "", Denial{}, false
	}
	path, err := userpath.Expand(arg, dir)
	if err != nil || slices.ContainsFunc(sandboxesOwn, func(own string) bool { return userpath.Within(path, own) }) {
		return "", Denial{}, false
	}
	if info, err := os.Stat(path); err == nil && info.Mode()&os.ModeDevice != 0 {
		return path, Denial{Flag: AllowWrite, Value: path}, true // the only grant that a device takes
	} else if err == nil {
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
