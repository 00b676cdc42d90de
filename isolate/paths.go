package isolate

import (
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"postern/internal/textfile"
	"postern/internal/userpath"
)

const separator = string(filepath.Separator)

func withinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return userpath.Within(path, dir) })
}

// upward yields dir and then each folder above it.
func upward(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for path := dir; yield(path) && path != filepath.Dir(path); {
			path = filepath.Dir(path)
		}
	}
}

func absolute(path, dir string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// realPath resolves the links in as much of path as exists.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(realPath(parent), filepath.Base(path))
	}
	return path
}

func exists(elem ...string) bool {
	_, err := os.Stat(filepath.Join(elem...))
	return err == nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// readText returns a small regular file's text, or "".
func readText(path string) string {
	if !isFile(path) {
		return "" // opening a FIFO would block
	}
	text, _ := textfile.Read(path, 1<<20)
	return string(text)
}

// matchesAny knows patterns with a star at either end.
func matchesAny(name string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if stem, ok := strings.CutSuffix(pattern, "*"); ok {
			return strings.HasPrefix(name, stem)
		}
		if ending, ok := strings.CutPrefix(pattern, "*"); ok {
			return strings.HasSuffix(name, ending)
		}
		return name == pattern
	})
}

// systemFolders hold installed software, and are visible in every sandbox.
var systemFolders = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64",
	"/nix/store", "/gnu/store", "/run/current-system/sw", "/opt/google/chrome", "/opt/microsoft/msedge",
}

// isSoftware reports whether a real path belongs to the system's software.
// People's own work also turns up beneath /usr, as in /usr/src/app or
// /usr/local/share/app.
func isSoftware(path string) bool {
	rest, ok := strings.CutPrefix(path+"/", "/usr/")
	if !ok {
		return withinAny(path, systemFolders)
	}
	top, below, _ := strings.Cut(strings.TrimPrefix(rest, "local/"), "/")
	return matchesAny(top, []string{"", "bin", "sbin", "lib*", "include", "go"}) || top == "share" && below == ""
}
