package spangate

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"postern/spangate/fingerprint"
	"postern/spangate/symbols"
)

// refresh returns the draft of an index of t, or nil if x is one. The draft
// needs x and windows, which takes those of the files that were read.
func (x *Index) refresh(t tree, o Options, windows *fingerprint.Spool) (*draft, Report, error) {
	entries, skips, err := t.walk()
	if err != nil {
		return nil, Report{}, err
	}
	r := reading{readers: make([]fileReader, runtime.GOMAXPROCS(0)), files: make([]file, len(entries)), progress: o.Progress}
	for i := range r.readers {
		r.readers[i].root, r.readers[i].helper.Run = t.root, o.Symbols
		defer r.readers[i].helper.Close()
	}
	helper := &r.readers[0].helper
	report := Report{Root: t.root, Skipped: skips, Removed: len(x.files)}
	for i, e := range entries {
		old := x.file(e.path)
		if old != nil {
			report.Removed--
		}
		if old != nil && old.stamp == e.stamp && (old.state != unparsed || helper.Ready() != nil) {
			r.files[i] = *old
		} else {
			r.files[i].entry, r.changed = e, append(r.changed, i)
		}
	}
	if err := r.readAll(windows); err != nil {
		return nil, report, err
	}
	report.count(r.files, r.changed, helper)
	if x.table != nil && len(r.changed)+report.Removed == 0 && t.root == x.tree.root && slices.Equal(t.include, x.tree.include) {
		return nil, report, nil
	}
	fresh := &draft{tree: t, files: r.files, read: windows}
	fresh.keep(x, r.changed)
	if report.Lines > maxLines || fresh.count() > maxWindows {
		return nil, report, errTooMuch(t.root)
	}
	return fresh, report, nil
}

func errTooMuch(root string) error {
	return fmt.Errorf("%s holds more than an index can: %d lines, or %d fingerprints; index a part of it", root, maxLines, maxWindows)
}

// reading fills in the files that have changed.
type reading struct {
	readers  []fileReader
	files    []file
	changed  []int // positions in files
	progress func(done, total int)
}

// slabSize is how many bytes of files are read side by side. It bounds the
// memory, whatever the number of cores and the size of the repository.
const slabSize = 24 << 20

// readAll spools the windows, with the lines of all files in one sequence.
func (r *reading) readAll(spool *fingerprint.Spool) error {
	base, numbered := 0, 0 // the lines before files[numbered]
	for from, to := 0, 0; from < len(r.changed); from = to {
		for size := int64(0); to < len(r.changed); to++ {
			if size += r.files[r.changed[to]].stamp.size; size > slabSize && to > from {
				break
			}
		}
		for i, windows := range r.readSlab(from, to) {
			for ; numbered < r.changed[from+i]; numbered++ {
				base += r.files[numbered].lines
			}
			for w := range windows {
				windows[w].Line += uint32(base)
			}
			if err := spool.Add(windows); err != nil {
				return err
			}
		}
		if base > maxLines || spool.Count() > maxWindows {
			return errTooMuch(r.readers[0].root)
		}
	}
	return nil
}

// readSlab returns the windows of each file in r.changed[from:to].
func (r *reading) readSlab(from, to int) [][]fingerprint.Window {
	windows := make([][]fingerprint.Window, to-from)
	var next atomic.Int64
	var group sync.WaitGroup
	for i := range min(len(r.readers), to-from) {
		group.Go(func() {
			for reader := &r.readers[i]; ; reader.shed() {
				n := int(next.Add(1)) - 1
				if n >= to-from {
					return
				}
				if i == 0 && r.progress != nil {
					r.progress(from+n, len(r.changed))
				}
				var text []byte
				f := &r.files[r.changed[from+n]]
				*f, windows[n], text = reader.fingerprint(f.entry)
				reader.outline(f, text)
			}
		})
	}
	group.Wait()
	return windows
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
