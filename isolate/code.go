package isolate

import (
	"cmp"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"postern/internal/userpath"
)

// showCode shows a script with its package and dependencies. It returns the
// top of the package, or "" if there is none.
func (r *resolver) showCode(path string, lang *language) (root string) {
	r.Show = append(r.Show, path)
	script := realPath(path)
	dir := filepath.Dir(script)
	root = r.packageOf(dir, lang)
	if isSoftware(script) {
		return root
	}
	r.showDependencies(dir, root, lang)
	switch modules, venv := outermost(script, "node_modules"), enclosingVirtualenv(dir); {
	case modules != "":
		r.Show = append(r.Show, modules)
	case venv != "":
		r.showVirtualenv(venv)
		return ""
	case root != "" && !r.isPersonal(root):
		r.Show = append(r.Show, root)
	case root != "":
		r.showEntries(root, manifestsOf(lang)...)
		r.showCodeFolder(dir, root, lang)
	case userpath.Within(dir, r.dir) && !r.isShared(r.dir):
		r.showCodeFolder(dir, r.dir, lang)
	default:
		r.showEntries(dir, lang.code...)
		if lang.name == "python" && !r.isPersonal(dir) {
			r.showImportable(dir)
		}
	}
	return root
}

// manifestsOf lets a shell script belong to a package in any language.
func manifestsOf(lang *language) []string {
	if lang.name == "shell" {
		return []string{"package.json", "pyproject.toml"}
	}
	return lang.manifests
}

// packageOf returns the nearest folder from dir upward that has a manifest. A
// stray one in the home folder, in /tmp or above the script's repository makes
// no package of all beneath it.
func (r *resolver) packageOf(dir string, lang *language) string {
	for above := range upward(dir) {
		if above != dir && above != r.dir && (r.isShared(above) || above == "/tmp") {
			break
		}
		if !slices.ContainsFunc(manifestsOf(lang), func(name string) bool { return exists(above, name) }) {
			if exists(above, ".git") {
				break
			}
			continue
		}
		// A build folder's package.json often says no more than {"type": "module"}.
		if parent := filepath.Dir(above); slices.Contains(codeFolders, filepath.Base(above)) && exists(parent, "package.json") {
			continue
		}
		return above
	}
	return ""
}

// enclosingVirtualenv returns the virtualenv that dir is a part of, or "".
func enclosingVirtualenv(dir string) string {
	for part := range upward(dir) {
		if name, venv := filepath.Base(part), filepath.Dir(part); (name == "bin" || name == "lib") && exists(venv, "pyvenv.cfg") {
			return venv
		}
	}
	return ""
}

// showDependencies shows the folders in which the interpreter looks for libraries.
func (r *resolver) showDependencies(dir, root string, lang *language) {
	if lang.name == "node" || lang.name == "shell" && root != "" {
		for above := range upward(dir) {
			modules := filepath.Join(above, "node_modules")
			if exists(modules) && filepath.Base(realPath(modules)) == "node_modules" {
				r.Show = append(r.Show, modules)
			}
		}
	}
	if lang.name == "node" && root == "" {
		for above := range upward(dir) {
			if exists(above, "package.json") {
				r.showEntries(above, "package.json") // a stray one still says whether scripts are modules
				break
			}
		}
	}
	if lang.name == "python" || lang.name == "shell" {
		for _, name := range []string{".venv", "venv"} {
			if venv := filepath.Join(cmp.Or(root, dir), name); exists(venv, "pyvenv.cfg") {
				r.showVirtualenv(venv)
			}
		}
	}
	if root != "" && (lang.name == "php" || lang.name == "ruby") {
		r.showEntries(root, "vendor", "*.lock")
	}
}

var codeFolders = []string{"src", "dist", "build", "lib", "out"}

// showCodeFolder shows as little of the user's folder top as a script in dir
// needs: the tree of code that it is part of, or else the code beside it.
func (r *resolver) showCodeFolder(dir, top string, lang *language) {
	folder := dir
	for above := range upward(dir) {
		name := filepath.Base(above)
		if above == top || strings.HasPrefix(name, ".") {
			break
		}
		if slices.Contains(codeFolders, name) || exists(above, "__init__.py") {
			folder = above
		}
	}
	if folder == top || r.isPersonal(folder) || strings.HasPrefix(filepath.Base(folder), ".") {
		r.showEntries(dir, lang.code...)
		return
	}
	r.showWithoutDotFiles(folder)
}

func (r *resolver) showWithoutDotFiles(folder string) {
	r.Show = append(r.Show, folder)
	// What cannot be listed here cannot be listed in the sandbox either.
	_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return nil
		case entry.IsDir() && (entry.Name() == "node_modules" || exists(path, "pyvenv.cfg")):
			return fs.SkipDir
		case entry.Name()[0] != '.' || entry.Type()&fs.ModeSymlink != 0:
			return nil
		}
		r.Conceal = append(r.Conceal, path)
		if entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
}
