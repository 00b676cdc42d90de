package isolate

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"postern/internal/userpath"
	"postern/internal/wellknown"
)

// runtimeParts are what an installed runtime or a virtualenv consists of. Its
// etc is left out, where npm keeps registry tokens.
var runtimeParts = []string{
	"bin", "lib", "lib64", "libexec", "include", "share", "ssl", "conf", "release", "pyvenv.cfg", "host", "shared",
}

// sharedFolders, relative to the home, hold the files of many programs or of the user.
var sharedFolders = []string{
	".local", ".local/bin", ".local/lib", ".local/share", ".cargo", ".config", ".cache", "bin", "go",
	"Desktop", "Documents", "Downloads",
}

// isPersonal reports whether a real path is a folder that is never shown whole
// for a program's sake.
func (r *resolver) isPersonal(dir string) bool {
	if userpath.Within(r.dir, dir) || slices.Contains([]string{"/tmp", "/var/tmp", "/var", "/opt", "/srv", "/mnt", "/home"}, dir) {
		return true
	}
	return r.isShared(dir)
}

func (r *resolver) isShared(dir string) bool {
	return slices.ContainsFunc(r.homes, func(home string) bool {
		name := strings.TrimPrefix(dir, home+separator)
		return userpath.Within(home, dir) || slices.Contains(sharedFolders, name) || slices.Contains(wellknown.AgentFolders, name)
	})
}

// showEntries shows the entries of dir that match. It takes no dot-file, and
// no link, which whoever can write to dir could point anywhere.
func (r *resolver) showEntries(dir string, patterns ...string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		if name[0] == '.' || !matchesAny(name, patterns) {
			continue
		}
		if entry.Type()&os.ModeSymlink == 0 || isAlias(path, patterns) {
			r.Show = append(r.Show, path)
		}
	}
}

// isAlias reports whether a link leads to a sibling that matches too, as lib64 does to lib.
func isAlias(link string, patterns []string) bool {
	target := realPath(link)
	name := filepath.Base(target)
	return filepath.Dir(target) == realPath(filepath.Dir(link)) && name[0] != '.' && matchesAny(name, patterns)
}

// showRuntime shows the installation that an interpreter belongs to.
func (r *resolver) showRuntime(interpreter string, lang *language) {
	binary := realPath(interpreter)
	r.putOnPath(interpreter)
	if lang.name == "python" {
		if venv := virtualenvOf(interpreter); venv != "" {
			r.showVirtualenv(venv)
		} else {
			r.showUserSite()
		}
	}
	r.showInstallation(binary)
}

func (r *resolver) showInstallation(binary string) {
	bin := filepath.Dir(binary)
	prefix := filepath.Dir(bin)
	switch brew, _, brewed := strings.Cut(binary, "/Cellar/"); {
	case isSoftware(binary) || languageOf(commandName(binary)) == nil:
	case brewed:
		r.showEntries(brew, "Cellar", "opt", "lib", "bin")
	case filepath.Base(binary) == "dotnet":
		r.showEntries(bin, "host", "shared")
	case filepath.Base(bin) != "bin":
	case r.isPersonal(prefix) || exists(prefix, ".git"):
		r.showEntries(filepath.Join(prefix, "lib"), "python*", "libpython*", "libnode*", "ruby", "libruby*")
	default:
		r.showEntries(prefix, runtimeParts...)
	}
}

// showBinary shows what a compiled program has installed around it.
func (r *resolver) showBinary(path string) {
	binary := realPath(path)
	if isSoftware(binary) {
		return
	}
	if modules := outermost(binary, "node_modules"); modules != "" {
		r.Show = append(r.Show, modules)
	}
	if brew, _, brewed := strings.Cut(binary, "/Cellar/"); brewed {
		r.showEntries(brew, "Cellar", "opt", "lib")
	}
	if prefix := filepath.Dir(filepath.Dir(binary)); exists(prefix, "conda-meta") || filepath.Dir(prefix) == "/opt" && !r.isPersonal(prefix) {
		r.showEntries(prefix, "lib")
	}
}

// outermost returns the highest folder called name above path, or "".
func outermost(path, name string) string {
	before, _, found := strings.Cut(path, separator+name+separator)
	if !found {
		return ""
	}
	return before + separator + name
}
