package packages

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"postern/internal/environ"
	"postern/internal/userpath"
	"postern/isolate/egress"
)

// refuseTainted keeps a fetch from using files that the server could have changed.
func (f *fetch) refuseTainted(paths ...string) error {
	for _, path := range paths {
		if f.again && filepath.IsAbs(path) && f.tainted(path) {
			return fmt.Errorf("the server can write to %s, so a fetch that uses it could run what it wrote; "+
				"check it, then start once without that --allow-write", path)
		}
	}
	return nil
}

// namedSettings returns the files of settings and certificates that the user
// has chosen. The usual ones, such as ~/.npmrc, no wide grant makes writable.
func (f *fetch) namedSettings(r *Request) []string {
	_, paths := egress.Trust(f.Env)
	for _, setting := range slices.Concat(f.Env, r.options) {
		name, value, _ := strings.Cut(setting, "=")
		switch strings.TrimPrefix(strings.ToLower(name), "npm_config_") {
		case "userconfig", "globalconfig", "uv_config_file", "--config-file", "netrc":
			if path, err := userpath.Expand(value, r.Dir); err == nil {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// tainted reports whether a writable grant holds path, a link on the way to it, or a part of it.
func (f *fetch) tainted(path string) bool {
	const maxLinks = 40 // as in the kernel
	grants := make([]string, len(f.Sandbox.Write))
	for i, grant := range f.Sandbox.Write {
		grants[i] = followed(grant)
	}
	at, ahead := "/", strings.Split(path, "/")
	for links := 0; len(ahead) > 0 && links <= maxLinks; {
		at, ahead = filepath.Join(at, ahead[0]), ahead[1:]
		if slices.ContainsFunc(grants, func(grant string) bool { return userpath.Within(at, grant) }) {
			return true
		}
		if target, err := os.Readlink(at); err == nil {
			if at, ahead = filepath.Dir(at), append(strings.Split(target, "/"), ahead...); filepath.IsAbs(target) {
				at = "/"
			}
			links++
		}
	}
	return slices.ContainsFunc(grants, func(grant string) bool { return userpath.Within(grant, at) })
}

// untaintedEnv is the user's environment, with no folder on PATH where the server can put a Python.
func (f *fetch) untaintedEnv() []string {
	folders := slices.DeleteFunc(filepath.SplitList(environ.Get(f.Env, "PATH")), func(dir string) bool {
		pythons, _ := filepath.Glob(filepath.Join(dir, "python*"))
		return !filepath.IsAbs(dir) || slices.ContainsFunc(append(pythons, dir), f.tainted)
	})
	return environ.Set(f.Env, "PATH="+strings.Join(folders, string(filepath.ListSeparator)))
}

func followed(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}
