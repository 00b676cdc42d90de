package spangate

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"postern/spangate/fingerprint"
)

// edits follows the files that change during a session, beside the index that
// it began with. Text that is deleted meanwhile stays protected.
//
// It looks when a message is about to be checked, not on a timer: an idle
// session costs nothing, and no message can slip ahead of a look that is due.
type edits struct {
	base   *Index
	reader fileReader
	files  map[string]edit
	index  *Index // of files; nil while there are none
	due    time.Time
}

type edit struct {
	file
	windows []fingerprint.Window
}

func newEdits(base *Index) *edits {
	return &edits{base: base, reader: fileReader{root: base.tree.root}, files: map[string]edit{}, due: time.Now().Add(minPause)}
}

// Looks take at most a tenth of the time, unless that would make them too rare.
const (
	minPause = time.Second
	maxPause = 5 * time.Second
)

// look reads what has changed, if that is due, and reports whether e.index is new.
func (e *edits) look() (bool, error) {
	start := time.Now()
	if start.Before(e.due) {
		return false, nil
	}
	entries, _, err := e.base.tree.walk()
	if err != nil {
		return false, fmt.Errorf("the tripwire cannot follow edits: %w", err)
	}
	changed := false
	for _, now := range entries {
		known := e.base.file(now.path)
		if edited, ok := e.files[now.path]; ok {
			known = &edited.file
		}
		// Reading may have failed for a passing reason.
		if known != nil && known.stamp == now.stamp && known.state != unreadable {
			continue
		}
		if f, windows, _ := e.reader.fingerprint(now); f.state != unreadable {
			e.files[now.path] = edit{f, withEarlier(windows, e.files[now.path].windows, f.lines)}
			changed = changed || f.state.isText()
		}
		e.reader.shed()
	}
	if changed {
		e.reindex()
	}
	e.due = time.Now().Add(min(max(10*time.Since(start), minPause), maxPause))
	return changed, nil
}

// withEarlier adds the windows of a file's earlier versions that it has lost.
func withEarlier(windows, earlier []fingerprint.Window, lines int) []fingerprint.Window {
	present := make(map[uint64]bool, min(len(windows), len(earlier)))
	if len(earlier) > 0 {
		for _, w := range windows {
			present[w.Sum()] = true
		}
	}
	for _, w := range earlier {
		if !present[w.Sum()] {
			w.Line = min(w.Line, uint32(max(lines, 1)))
			windows = append(windows, w)
		}
	}
	return windows
}

func (e *edits) reindex() {
	x, base := new(Index), 0
	var batches [][]fingerprint.Window
	for _, name := range slices.Sorted(maps.Keys(e.files)) {
		f, windows := e.files[name].file, slices.Clone(e.files[name].windows)
		for i := range windows {
			windows[i].Line += uint32(base)
		}
		f.base, f.lines = base, max(f.lines, 1)
		base += f.lines
		x.files, batches = append(x.files, f), append(batches, windows)
	}
	x.table = fingerprint.NewTable(batches)
	e.index = x
}
