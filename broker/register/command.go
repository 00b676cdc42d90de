package register

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Self returns the absolute path by which this program was found. Links are not
// followed: package managers keep each version in a folder of its own, and only
// the link survives an upgrade.
func Self() (string, error) {
	self, err := os.Executable()
	for _, name := range []string{"postern", os.Args[0]} {
		if path, _ := exec.LookPath(name); sameFile(path, self) {
			return filepath.Abs(path)
		}
	}
	return self, err
}

// command returns how an entry should start Postern. A project's file is shared,
// so it gets the plain name if that is on PATH. A user's file gets the whole path,
// since desktop apps have a minimal PATH.
func (c *Config) command(e Entry) (command string, portable bool, err error) {
	ownPath := slices.ContainsFunc(e.Env, func(variable string) bool { return strings.HasPrefix(variable, "PATH=") })
	if _, err := exec.LookPath("postern"); c.Project != "" && err == nil && !ownPath {
		return "postern", true, nil
	}
	command, err = Self()
	return command, false, err
}
