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
// No message can slip ahead of a look that is due: it waits for that look.
type edits struct {
	base   *Index
	reader fileReader
	files  map[string]edit
	index  *Index // of files; nil while there are none
	due    time.Time
	cost   time.Duration // of the last look
}

type edit struct {
	file
	windows []fingerprint.Window
}

func newEdits(base *Index) *edits {
	return &edits{base: base, reader: fileReader{root: base.tree.root}, files: map[string]edit{}, due: time.Now().Add(minPause), cost: minPause / 10}
}

// Looks take a small share of the time, unless that would make them too rare.
const (
	minPause     = time.Second
	maxPause     = 5 * time.Second
	pausePerFile = 150 * time.Microsecond
)

// look brings the tripwire up to date, if that is due.
func (t *Tripwire) look() error {
	t.used = time.Now()
	const manyFiles = 1000 // whose look would be felt in a call
	if len(t.index.files) > manyFiles && !t.lookingAhead {
		t.lookingAhead = true
		go t.lookAhead(t.index.tree)
	}
	if t.used.Before(t.edits.due) {
		return nil
	}
	entries, _, err := t.index.tree.walk()
	if err != nil {
		return fmt.Errorf("the tripwire cannot follow edits: %w", err)
	}
	t.learn(entries, t.used)
	return nil
}

// lookAhead looks shortly before each look is due, so that no message has to
// wait. It ends after a minute without messages: an idle session costs nothing.
func (t *Tripwire) lookAhead(files tree) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.index != nil && time.Since(t.used) < time.Minute {
		pause := max(time.Until(t.edits.due)-4*t.edits.cost, minPause/2)
		t.mu.Unlock()
		time.Sleep(pause)
		start := time.Now()
		entries, _, err := files.walk()
		t.mu.Lock()
		if err == nil && t.index != nil { // An error is for the look that is due to report.
			t.learn(entries, start)
		}
	}
	t.lookingAhead = false
}

func (t *Tripwire) learn(entries []entry, listed time.Time) {
	if t.edits.read(entries, listed) {
		t.served.learn(t.edits.index.table)
	}
}

// read takes in the files that have changed, and reports whether e.index is new.
func (e *edits) read(entries []entry, listed time.Time) bool {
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
	e.cost = time.Since(listed)
	e.due = time.Now().Add(min(max(10*e.cost, time.Duration(len(entries))*pausePerFile, minPause), maxPause))
	return changed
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
	x.table = fingerprint.NewTable(batches...)
	e.index = x
}
