package isolate

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"

	"golang.org/x/sys/unix"

	"postern/internal/userpath"
)

// watcher follows the entries of the folders that the guard has searched.
type watcher struct {
	fd      int
	events  uint32
	folders map[int]folder // by watch
	buffer  []byte
}

const removals = unix.IN_DELETE | unix.IN_MOVED_FROM

var errNoWatch = errors.New("no more folders can be watched")

// newWatcher reports names that come and go, and with writes also changed content.
func newWatcher(writes bool) watcher {
	w := watcher{events: unix.IN_CREATE | unix.IN_MOVED_TO | removals, folders: map[int]folder{}, buffer: make([]byte, 16<<10)}
	if writes {
		w.events |= unix.IN_MODIFY
	}
	w.fd, _ = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK) // if the user has none left, add says so
	return w
}

func (w *watcher) full() bool { return w.fd < 0 || len(w.folders) >= mostWatches }

func (w *watcher) add(dir folder) error {
	if w.full() {
		return errNoWatch
	}
	watch, err := unix.InotifyAddWatch(w.fd, dir.path, w.events|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW)
	if errors.Is(err, unix.ENOSPC) {
		return errNoWatch
	}
	if err == nil {
		w.folders[watch] = dir // a folder that was moved keeps its watch
	}
	return err
}

// watch runs beside the command: it finishes the search, and follows changes.
func (g *guard) watch() {
	for searching := true; ; {
		g.mu.Lock()
		g.complain(g.readEvents(), g.search(entriesAtATime, 0))
		idle, wide := len(g.queue) == 0, g.budget < searchInAll-searchBeforeStart
		g.mu.Unlock()
		if !idle {
			continue
		}
		if searching && wide {
			debug.FreeOSMemory()
		}
		searching = false
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(g.watcher.fd), Events: unix.POLLIN}}, -1)
	}
}

// finish reports what the command did last. The guard stays locked.
func (g *guard) finish() {
	g.mu.Lock()
	if g.complain(g.readEvents()); g.lost {
		g.complain(g.search(searchBeforeStart, 0))
	}
	if g.view != nil {
		return
	}
	// A write through a hard link or a mapping makes no event under this name.
	for path := range g.known {
		if g.changedSinceStart(path) && isFile(path) {
			g.reportCode(path)
		}
	}
}

func (g *guard) complain(errs ...error) {
	if err := errors.Join(errs...); err != nil {
		g.report(Notice{NoticeUnguarded, "", err.Error()})
	}
}

// readEvents handles all waiting events.
func (g *guard) readEvents() (err error) {
	w := &g.watcher
	for {
		n, _ := unix.Read(w.fd, w.buffer)
		if n <= 0 {
			return err
		}
		for event := w.buffer[:n]; len(event) > 0; {
			watch, mask := int(int32(binary.NativeEndian.Uint32(event))), binary.NativeEndian.Uint32(event[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(event[12:])
			name := unix.ByteSliceToString(event[unix.SizeofInotifyEvent:end])
			event = event[end:]
			err = errors.Join(err, g.handle(watch, name, mask))
		}
	}
}

func (g *guard) handle(watch int, name string, mask uint32) (err error) {
	dir, watched := g.watcher.folders[watch]
	path := filepath.Join(dir.path, name)
	switch {
	case mask&unix.IN_Q_OVERFLOW != 0:
		g.lost = true
		g.enqueueRoots() // change times tell what is new
		return g.catchUp()
	case mask&unix.IN_IGNORED != 0:
		if delete(g.watcher.folders, watch); dir.screen != nil {
			dir.screen.close()
		}
		return nil
	case !watched || name == "":
		return nil
	case dir.screen != nil:
		var shown bool
		if shown, err = g.follow(watch, name, mask); !shown {
			return err
		}
	case mask&removals == 0 && slices.Contains(g.secrets[dir.path], name):
		defer g.reportExposed(path)
	}
	if mask&removals != 0 {
		g.forget(path, mask&unix.IN_ISDIR != 0)
		return err
	}
	dir.fresh = true
	kind := typeOf(path, mask)
	return errors.Join(err, g.hideCopy(dir.path, name, kind), g.visit(dir, name, kind))
}

// forget notes that a name is free, so that the command may be who takes it next.
func (g *guard) forget(path string, isFolder bool) {
	if g.known[path] {
		g.known[path] = false
	}
	if isFolder {
		for inside := range g.known {
			if userpath.Within(inside, path) {
				g.known[inside] = false
			}
		}
	}
}

// typeOf returns the type of the entry that an event names, even if it is gone again.
func typeOf(path string, mask uint32) fs.FileMode {
	if mask&unix.IN_ISDIR != 0 {
		return fs.ModeDir
	}
	if info, err := os.Lstat(path); err == nil {
		return info.Mode().Type()
	}
	return 0
}
