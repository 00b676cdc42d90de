package register

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Self returns the absolute path by which this program was found. Links are not
// followed: package managers keep each version in a folder of its own, and only
// the link survives an upgrade. Under `go run` there is no path that lasts.
func Self() (string, error) {
	self, err := os.Executable()
	if builtByGoRun(self) {
		return "", errNotInstalled
	}
	for _, name := range []string{"postern", os.Args[0]} {
		if path, _ := exec.LookPath(name); sameFile(path, self) {
			return filepath.Abs(path)
		}
	}
	return self, err
}

var errNotInstalled = errors.New("this postern is a temporary file of 'go run', which a client would not find later; run 'go install ./cmd/...' and use the installed one")

// builtByGoRun knows the go command's work folder and its cache of programs.
func builtByGoRun(path string) bool {
	return regexp.MustCompile(`/(go-build\d+/b\d+/exe|[0-9a-f]{2}/[0-9a-f]{64}-d)/[^/]+$`).MatchString(filepath.ToSlash(path))
}

// command returns how an entry should start Postern. A project's file is shared,
// so it gets the plain name if that is on PATH. A user's file gets the whole path,
// since desktop apps have a minimal PATH.
func (d *Draft) command(e Entry) (command string, portable bool, err error) {
	ownPath := slices.ContainsFunc(e.Env, func(variable string) bool { return strings.HasPrefix(variable, "PATH=") })
	if d.config.Project != "" && !ownPath {
		if _, err := exec.LookPath("postern"); err == nil {
			return "postern", true, nil
		}
	}
	command, err = d.self()
	return command, false, err
}

// commandLine returns the words of a "command" that is a whole command line, as
// Cursor allows, and nil for one that is or may be a path with spaces.
func (c *Config) commandLine(s shape) []string {
	line := s.program.Text
	words := strings.Split(line, " ")
	if len(words) == 1 || s.oneArray() || slices.Contains(words, "") || strings.ContainsAny(line, `"'`) || c.spelling(s.program) != quote(line) {
		return nil
	}
	_, err := exec.LookPath(words[0])
	if exists(line) || err != nil && !slices.Contains(launchers, words[0]) {
		return nil
	}
	return words
}
