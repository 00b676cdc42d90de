package isolate

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"postern/internal/environ"
)

// unshim returns the program that a version manager's shim would start. The
// shim itself would need the manager's whole folder and the real home.
func (r *resolver) unshim(path string) (string, error) {
	dir, name := filepath.Dir(path), filepath.Base(path)
	if root := filepath.Dir(dir); filepath.Base(dir) == "shims" && exists(root, "versions") {
		return r.unshimVersions(root, name)
	}
	var manager string
	switch target := realPath(path); {
	case filepath.Base(target) == "volta-shim":
		manager = filepath.Join(filepath.Dir(target), "volta")
	case filepath.Base(dir) != "shims":
		return path, nil
	case filepath.Base(target) == "mise":
		manager = target
	case strings.Contains(string(readHead(path, 512)), "asdf"):
		// Up to version 0.15 it lies in its own folder, which only a login shell puts on PATH.
		manager, _ = r.lookPath("asdf", "")
		manager = cmp.Or(manager, filepath.Join(dir, "..", "bin", "asdf"))
	default:
		return path, nil
	}
	which := exec.Command(manager, "which", name)
	which.Dir, which.Env = r.dir, r.env
	out, err := which.Output()
	if err != nil {
		return "", fmt.Errorf("cannot tell what the shim %s runs: %w; give the program's full path", path, err)
	}
	return r.lookPath(strings.TrimSpace(string(out)), dir)
}

// unshimVersions makes the choice of pyenv, nodenv or rbenv, which take some
// hundred milliseconds to make it themselves.
func (r *resolver) unshimVersions(root, name string) (string, error) {
	variable, file := "PYENV_VERSION", ".python-version"
	switch strings.TrimPrefix(filepath.Base(root), ".") {
	case "nodenv":
		variable, file = "NODENV_VERSION", ".node-version"
	case "rbenv":
		variable, file = "RBENV_VERSION", ".ruby-version"
	}
	choice := strings.ReplaceAll(environ.Get(r.env, variable), ":", "\n")
	for dir := range upward(r.dir) {
		if choice == "" {
			choice = readText(filepath.Join(dir, file))
		}
	}
	if choice == "" {
		choice = readText(filepath.Join(root, "version"))
	}
	for line := range strings.Lines(choice) {
		words := strings.Fields(line)
		if len(words) == 0 || words[0][0] == '#' {
			continue
		}
		if words[0] == "system" {
			break
		}
		version := installedVersion(filepath.Join(root, "versions"), words[0])
		if version == "" {
			return "", fmt.Errorf("cannot run %s: version %q is not installed in %s", name, words[0], root)
		}
		if path := filepath.Join(version, "bin", name); isFile(path) {
			return path, nil
		}
	}
	return r.lookPath(name, filepath.Join(root, "shims"))
}

// installedVersion returns the folder of a version, or of the latest that it is a prefix of.
func installedVersion(versions, wanted string) string {
	if filepath.IsLocal(wanted) && exists(versions, wanted) {
		return filepath.Join(versions, wanted)
	}
	entries, _ := os.ReadDir(versions)
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !strings.HasPrefix(e.Name(), wanted+".") })
	if len(entries) == 0 {
		return ""
	}
	latest := slices.MaxFunc(entries, func(a, b os.DirEntry) int { return semver.Compare("v"+a.Name(), "v"+b.Name()) })
	return filepath.Join(versions, latest.Name())
}
