package spangate

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
)

// Skip is something below the root that the tripwire does not protect.
type Skip struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// entry is a file as the walk saw it.
type entry struct {
	path  string
	stamp stamp
}

// stamp changes whenever a file's content does.
type stamp struct{ size, modified, changed int64 }

func stampOf(info fs.FileInfo) stamp {
	return stamp{info.Size(), info.ModTime().UnixNano(), changeTime(info)}
}

// tree says which files an index covers.
type tree struct {
	root    string   // absolute, without links
	include []string // folders to enter in spite of their names
	index   string   // the index file, likewise absolute
}

// walk lists the regular files in order of path. It follows no link.
func (t tree) walk() ([]entry, []Skip, error) {
	top, err := os.ReadDir(t.root)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read the indexed folder: %w", err)
	}
	w := walker{tree: t}
	w.group.SetLimit(runtime.GOMAXPROCS(0))
	w.visit("", top)
	_ = w.group.Wait() // No visit fails.
	slices.SortFunc(w.files, func(a, b entry) int { return strings.Compare(a.path, b.path) })
	slices.SortFunc(w.skips, func(a, b Skip) int { return strings.Compare(a.Path, b.Path) })
	return w.files, w.skips, nil
}

type walker struct {
	tree
	group errgroup.Group

	mu    sync.Mutex
	files []entry
	skips []Skip
}

// visit takes the children of dir, which is empty or ends in a slash.
func (w *walker) visit(dir string, children []fs.DirEntry) {
	files := make([]entry, 0, len(children))
	for _, child := range children {
		name := dir + child.Name()
		switch {
		case child.Name() == ".git", child.Name() == ".hg", child.Name() == ".svn":
		case child.IsDir():
			if reason := excluded(name, children); reason != "" && !w.included(name) {
				w.skip(name, reason)
			} else if !w.group.TryGo(func() error { w.enter(name); return nil }) {
				w.enter(name)
			}
		case child.Type()&fs.ModeSymlink != 0:
			w.skip(name, "symbolic link")
		case child.Type().IsRegular() && !w.isIndex(name):
			if info, err := child.Info(); err == nil {
				files = append(files, entry{name, stampOf(info)})
			} else if !os.IsNotExist(err) {
				w.skip(name, unreadable.String())
			}
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.files = append(w.files, files...)
}

func (w *walker) enter(dir string) {
	children, err := os.ReadDir(filepath.Join(w.root, dir))
	switch {
	case err != nil && !os.IsNotExist(err):
		w.skip(dir, unreadable.String())
	case holds(children, "pyvenv.cfg", "CACHEDIR.TAG") && !w.included(dir):
		w.skip(dir, dependencies)
	default:
		w.visit(dir+"/", children)
	}
}

func (w *walker) skip(name, reason string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.skips = append(w.skips, Skip{name, reason})
}

func (t tree) included(dir string) bool {
	return slices.Contains(t.include, dir) || slices.Contains(t.include, path.Base(dir))
}

func (t tree) isIndex(name string) bool {
	return path.Base(name) == filepath.Base(t.index) && filepath.Join(t.root, name) == t.index
}

const dependencies = "dependencies or cache"

// excluded says why a folder is left out, judging by its name. "build" and the
// like also name source packages, so they count only where a build writes them.
func excluded(dir string, siblings []fs.DirEntry) (reason string) {
	switch path.Base(dir) {
	case "node_modules", "bower_components", "vendor", ".venv", "venv", "site-packages", "__pycache__", "Pods",
		".tox", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".gradle", ".terraform", ".next", ".nuxt", ".svelte-kit", ".turbo":
		return dependencies
	case "build", "_build", "dist", "target":
		if !strings.Contains(dir, "/") || holds(siblings, "package.json", "Cargo.toml", "pom.xml", "build.gradle", "build.gradle.kts",
			"build.sbt", "pyproject.toml", "setup.py", "CMakeLists.txt", "mix.exs", "pubspec.yaml") {
			return "build output"
		}
	}
	return ""
}

func holds(children []fs.DirEntry, names ...string) bool {
	return slices.ContainsFunc(children, func(child fs.DirEntry) bool { return slices.Contains(names, child.Name()) })
}
