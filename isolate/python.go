package isolate

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"postern/internal/environ"
	"postern/internal/userpath"
)

// virtualenvOf returns the virtualenv whose bin holds path, or "".
func virtualenvOf(path string) string {
	if venv := filepath.Dir(filepath.Dir(path)); exists(venv, "pyvenv.cfg") {
		return venv
	}
	return ""
}

// sitePackages returns the package folders of the Python installed in prefix.
func sitePackages(prefix string) (sites []string) {
	entries, _ := os.ReadDir(filepath.Join(prefix, "lib"))
	for _, entry := range entries {
		if site := filepath.Join(prefix, "lib", entry.Name(), "site-packages"); strings.HasPrefix(entry.Name(), "py") && exists(site) {
			sites = append(sites, site)
		}
	}
	return sites
}

// showVirtualenv shows a virtualenv, the Python that it was made from, and the
// code of its own project where that is installed in editable mode.
func (r *resolver) showVirtualenv(venv string) {
	if slices.Contains(r.Show, filepath.Join(venv, "pyvenv.cfg")) {
		return
	}
	r.showEntries(venv, runtimeParts...)
	for line := range strings.Lines(readText(filepath.Join(venv, "pyvenv.cfg"))) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "home" {
			base := filepath.Join(strings.TrimSpace(value), "python3")
			if binary := realPath(base); filepath.IsAbs(base) && isFile(binary) && languageOf(filepath.Base(binary)) != nil {
				r.Show = append(r.Show, base)
				r.showInstallation(binary)
			}
		}
	}
	project := realPath(filepath.Dir(venv))
	if r.isShared(project) {
		return
	}
	for _, site := range sitePackages(venv) {
		entries, _ := os.ReadDir(site)
		for _, entry := range entries {
			// For a project with no src folder, setuptools writes a finder in place of the path.
			if finder, _ := filepath.Match("__editable__*_finder.py", entry.Name()); finder &&
				strings.Contains(readText(filepath.Join(site, entry.Name())), project+separator) {
				r.showImportable(project)
			}
			if filepath.Ext(entry.Name()) != ".pth" {
				continue
			}
			for line := range strings.Lines(readText(filepath.Join(site, entry.Name()))) {
				if dir := strings.TrimSpace(line); filepath.IsAbs(dir) && userpath.Within(realPath(dir), project) {
					r.showImportable(realPath(dir))
				}
			}
		}
	}
}

// showImportable shows the modules and packages that Python would find in dir.
func (r *resolver) showImportable(dir string) {
	r.showEntries(dir, "*.py")
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() && entry.Name()[0] != '.' && exists(dir, entry.Name(), "__init__.py") {
			r.showWithoutDotFiles(filepath.Join(dir, entry.Name()))
		}
	}
}

// listImportFolders adds the folders that Python has to list to find what is shown in them.
func (r *resolver) listImportFolders() {
	for _, path := range r.Show {
		if isSoftware(path) || slices.Contains(r.scripts, path) || filepath.Ext(path) != ".py" && !exists(path, "__init__.py") {
			continue
		}
		if dir := realPath(filepath.Dir(path)); !r.isShared(dir) && !slices.Contains(r.Listed, dir) {
			r.Listed = append(r.Listed, dir)
		}
	}
}

// showUserSite keeps "pip install --user" working under another home.
func (r *resolver) showUserSite() {
	if len(r.homes) == 0 {
		return
	}
	base := filepath.Join(r.homes[0], ".local")
	if sites := sitePackages(base); len(sites) > 0 {
		r.Show = append(r.Show, sites...)
		r.Env = environ.Set(r.Env, "PYTHONUSERBASE="+base)
	}
}

// pythonModule handles "python -m module". One that is not in the working
// folder or on PYTHONPATH came with the interpreter.
func (r *resolver) pythonModule(interpreter, module string, args []string) {
	for _, dir := range append([]string{r.from}, filepath.SplitList(environ.Get(r.env, "PYTHONPATH"))...) {
		path := filepath.Join(absolute(dir, r.from), strings.ReplaceAll(module, ".", separator))
		for _, script := range []string{filepath.Join(path, "__main__.py"), path + ".py"} {
			if isFile(script) {
				r.identify(module)
				r.script(script, languageOf("python"))
				return
			}
		}
	}
	r.identify(module, realPath(filepath.Dir(interpreter)), module)
	if isLauncher(module) {
		r.launched(module, args)
	}
}
