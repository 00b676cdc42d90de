package spangate

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"postern/internal/atomicfile"
	"postern/spangate/fingerprint"
	"postern/spangate/symbols"
)

// Options says which index to use, and how to bring it up to date.
type Options struct {
	Index    string                // the index file
	Root     string                // the indexed folder; empty for the one that the index names
	Include  []string              // folders to index although they look like dependencies or output; nil keeps the index's
	Symbols  symbols.Runner        // nil leaves the symbols of files not in Go for later
	Progress func(done, total int) // may be nil; counts the files to read; called from one goroutine at a time
	Warn     func(message string)  // may be nil
}

func (o Options) warnf(format string, args ...any) {
	if o.Warn != nil {
		o.Warn(fmt.Sprintf(format, args...))
	}
}

// Report describes an index, and what bringing it up to date took.
type Report struct {
	Root     string `json:"root"`
	Files    int    `json:"files"` // text files, all protected
	Lines    int    `json:"lines"`
	Read     int    `json:"read"`    // text files that were new or had changed
	Removed  int    `json:"removed"` // files that are gone
	Binaries int    `json:"binaries"`
	Skipped  []Skip `json:"skipped"`
	// Unparsed lists the text files that should have symbols and have none.
	Unparsed []string `json:"unparsed"`
	// HelperMissing says why postern-symbols could not be used, if it was needed.
	HelperMissing string `json:"helper_missing,omitempty"`
}

// Build creates the index of o.Root, or refreshes it by reading only the files
// that changed. It replaces no file but an index.
func Build(o Options) (Report, error) {
	old, err := load(o.Index)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errRebuild) {
		old, err = &Index{}, os.MkdirAll(filepath.Dir(o.Index), 0o700)
	}
	if err != nil {
		return Report{}, fmt.Errorf("%w; choose another place for the index", err)
	}
	defer old.Close()
	t, err := old.treeFor(o)
	if err != nil {
		return Report{}, err
	}
	windows := &fingerprint.Spool{Dir: filepath.Dir(o.Index)}
	defer windows.Close()
	fresh, report, err := old.refresh(t, o, windows)
	if err == nil && fresh != nil {
		err = atomicfile.ReplaceWith(o.Index, fresh.save, 0o600)
	}
	return report, err
}

// Open returns an existing index, brought up to date.
func Open(o Options) (*Index, Report, error) {
	old, err := load(o.Index)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("there is no index at %s; build it with 'postern index --out %[1]s DIR'", o.Index)
	}
	if err != nil {
		return nil, Report{}, err
	}
	x, report, err := old.update(o)
	if x != old {
		old.Close()
	}
	return x, report, err
}

func (x *Index) update(o Options) (*Index, Report, error) {
	t, err := x.treeFor(o)
	if err != nil {
		return nil, Report{}, err
	}
	moved := t.root != x.tree.root
	// A mistyped root must not pass for a repository in which everything changed.
	if moved && len(x.files) > 0 && !slices.ContainsFunc(x.files, func(f file) bool {
		_, err := os.Lstat(filepath.Join(t.root, f.path))
		return err == nil
	}) {
		return nil, Report{}, fmt.Errorf("%s holds none of the files in %s, which is an index of %s", t.root, o.Index, x.tree.root)
	}
	next, report, err := x.refresh(t, o, new(fingerprint.Spool))
	if err != nil {
		return nil, Report{}, err
	}
	fresh := x
	switch {
	case next == nil:
	case moved:
		o.warnf("%s is an index of %s; starting is faster with one of %s", o.Index, x.tree.root, t.root)
		fresh, err = next.inMemory()
	default:
		if fresh, err = next.replace(o.Index); err != nil {
			o.warnf("the index was refreshed for this run only: %v", err)
			fresh, err = next.inMemory()
		}
	}
	if err != nil {
		return nil, Report{}, err
	}
	fresh.tree = t
	return fresh, report, nil
}

func (x *Index) treeFor(o Options) (tree, error) {
	root, err := realPath(cmp.Or(o.Root, x.tree.root))
	if err != nil {
		return tree{}, fmt.Errorf("cannot find the folder to index: %w", err)
	}
	t := tree{root: root, include: x.tree.include}
	if o.Include != nil {
		t.include = nil
		for _, dir := range o.Include {
			t.include = append(t.include, filepath.ToSlash(filepath.Clean(dir)))
		}
	}
	if t.index, err = realPath(o.Index); err != nil {
		t.index = "" // It does not exist yet.
	}
	return t, nil
}
