package register

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"postern/internal/state"
)

// command returns how an entry should start Postern.
//
// A project's file is shared, so it gets the plain name if that is on PATH. A
// user's file gets an absolute path, since desktop apps have a minimal PATH. It
// is the path by which Postern was found and not where links lead, because
// package managers keep each version in a folder of its own.
func (c *Config) command(e Entry) (command string, portable bool, err error) {
	self, err := os.Executable()
	if err != nil {
		return "", false, err
	}
	onPath, pathErr := exec.LookPath("postern")
	ownPath := slices.ContainsFunc(e.Env, func(variable string) bool { return strings.HasPrefix(variable, "PATH=") })
	if c.Project != "" && pathErr == nil && !ownPath {
		return "postern", true, nil
	}
	typed, _ := exec.LookPath(os.Args[0])
	for _, path := range []string{onPath, typed} {
		if sameFile(path, self) {
			command, err = filepath.Abs(path)
			return command, false, err
		}
	}
	return self, false, nil
}

// Save is [jsonedit.File.Save], and has [Known] find the config from now on.
func (c *Config) Save(text []byte, dir state.Dir) (backup string, err error) {
	if backup, err = c.File.Save(text, dir); err != nil {
		return "", err
	}
	return backup, remember(dir, c.File.Path)
}
