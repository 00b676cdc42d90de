package spangate

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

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
	data, report, err := old.refresh(t, o)
	if err == nil && data != nil {
		err = atomicfile.Replace(o.Index, data, 0o600)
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
	data, report, err := x.refresh(t, o)
	if err != nil {
		return nil, Report{}, err
	}
	fresh := x
	if data != nil {
		if moved {
			o.warnf("%s is an index of %s; starting is faster with one of %s", o.Index, x.tree.root, t.root)
		} else if err := atomicfile.Replace(o.Index, data, 0o600); err != nil {
			o.warnf("the index was refreshed for this run only: %v", err)
		}
		if fresh, err = decodeIndex(data); err != nil {
			return nil, Report{}, err
		}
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

// refresh returns the bytes of an index of t, or nil if x is one.
func (x *Index) refresh(t tree, o Options) ([]byte, Report, error) {
	entries, skips, err := t.walk()
	if err != nil {
		return nil, Report{}, err
	}
	readers := make([]fileReader, runtime.GOMAXPROCS(0))
	for i := range readers {
		readers[i].root, readers[i].helper.Run = t.root, o.Symbols
		defer readers[i].helper.Close()
	}
	report := Report{Root: t.root, Skipped: skips, Removed: len(x.files)}
	files := make([]file, len(entries))
	var changed []int
	for i, e := range entries {
		old := x.file(e.path)
		if old != nil {
			report.Removed--
		}
		if old != nil && old.stamp == e.stamp && (old.state != unparsed || readers[0].helper.Ready() != nil) {
			files[i] = *old
		} else {
			files[i].entry, changed = e, append(changed, i)
		}
	}
	windows := readAll(readers, files, changed, o.Progress)
	report.count(files, changed, &readers[0].helper)
	if report.Lines > maxLines {
		return nil, report, fmt.Errorf("%s holds more than %d lines; index a part of it", t.root, maxLines)
	}
	if x.table != nil && len(changed)+report.Removed == 0 && t.root == x.tree.root && slices.Equal(t.include, x.tree.include) {
		return nil, report, nil
	}
	return encodeIndex(t, files, x.renumber(files, windows, changed)), report, nil
}

// readAll fills in the changed files, and returns windows by position in files.
func readAll(readers []fileReader, files []file, changed []int, progress func(done, total int)) [][]fingerprint.Window {
	windows := make([][]fingerprint.Window, len(files))
	var next atomic.Int64
	var group sync.WaitGroup
	for i := range min(len(readers), len(changed)) {
		group.Go(func() {
			for r := &readers[i]; ; {
				n := int(next.Add(1)) - 1
				if n >= len(changed) {
					return
				}
				if i == 0 && progress != nil {
					progress(n, len(changed))
				}
				var text []byte
				at := changed[n]
				files[at], windows[at], text = r.fingerprint(files[at].entry)
				r.outline(&files[at], text)
				r.shed()
			}
		})
	}
	group.Wait()
	return windows
}

// renumber puts the lines of files in one sequence, and returns all windows:
// the new ones, and those of x whose files have not changed.
func (x *Index) renumber(files []file, windows [][]fingerprint.Window, changed []int) [][]fingerprint.Window {
	var moved []uint32 // for each line of x, its new number, or 0
	if len(changed) < len(files) {
		last := x.files[len(x.files)-1]
		moved = make([]uint32, last.base+last.lines+1)
	}
	base := 0
	for i := range files {
		f := &files[i]
		if _, isNew := slices.BinarySearch(changed, i); !isNew {
			for line := 1; line <= f.lines; line++ {
				moved[f.base+line] = uint32(base + line)
			}
		}
		for w := range windows[i] {
			windows[i][w].Line += uint32(base)
		}
		base += f.lines
	}
	if moved == nil {
		return windows
	}
	kept := make([]fingerprint.Window, 0, len(x.table.Windows()))
	for _, w := range x.table.Windows() {
		if int(w.Line) < len(moved) && moved[w.Line] != 0 {
			w.Line = moved[w.Line]
			kept = append(kept, w)
		}
	}
	return append(windows, kept)
}

func (r *Report) count(files []file, changed []int, helper *symbols.Helper) {
	for _, i := range changed {
		if files[i].state.isText() {
			r.Read++
		}
	}
	for _, f := range files {
		switch f.state {
		case notText:
			r.Binaries++
			continue
		case tooLarge, unreadable:
			r.Skipped = append(r.Skipped, Skip{f.path, f.state.String()})
			continue
		case unparsed:
			if err := helper.Ready(); err != nil && r.HelperMissing == "" {
				r.HelperMissing = err.Error()
			}
			fallthrough
		case unparsable:
			r.Unparsed = append(r.Unparsed, f.path)
		}
		r.Files++
		r.Lines += f.lines
	}
}
