package approval

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// Held is a request whose caller waits for the answer.
type Held struct {
	queue   Queue
	entry   entry
	release func()
}

// Hold files a call that waits until expires. The caller must [Held.Withdraw] it.
func (q Queue) Hold(call Call, expires time.Time) (*Held, error) {
	entries, err := q.entries()
	if err != nil {
		return nil, err
	}
	h := &Held{queue: q, entry: entry{newID(), expires, heldCall, asked}}
	if h.release, err = announce(q.holderPath(h.ID())); err != nil {
		return nil, err
	}
	if err := q.add(h.entry, call, entries); err != nil {
		h.release()
		return nil, err
	}
	return h, nil
}

// ID is what a person passes to "postern approve".
func (h *Held) ID() string { return h.entry.id }

// Poll takes the answer, if there is one.
func (h *Held) Poll() (allow, answered bool) {
	for _, allow := range []bool{false, true} {
		if os.Remove(h.queue.path(h.entry.answered(allow))) == nil {
			return allow, true
		}
	}
	return false, false
}

// Withdraw ends the request. An answer that was not taken is void.
func (h *Held) Withdraw() {
	os.Remove(h.queue.path(h.entry))
	h.Poll()
	h.release()
}

const watcherSuffix = ".watcher"

func (q Queue) holderPath(id string) string { return filepath.Join(q.dir, id+".holder") }

// Watch tells other processes that a person sees new requests, until stop is
// called or this process ends.
func (q Queue) Watch() (stop func(), err error) {
	return announce(filepath.Join(q.dir, newID()+watcherSuffix))
}

// Watched reports whether some process is in [Queue.Watch].
func (q Queue) Watched() bool {
	files, _ := os.ReadDir(q.dir)
	return slices.ContainsFunc(files, func(file os.DirEntry) bool {
		return strings.HasSuffix(file.Name(), watcherSuffix) && alive(filepath.Join(q.dir, file.Name()))
	})
}

// announce holds a lock on path. The kernel drops it however the process ends,
// which makes it a surer sign of life than a process id.
func announce(path string) (release func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path)
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	return func() {
		lock.Close()
		os.Remove(path)
	}, nil
}

// alive reports whether a process announces itself at path, and clears away
// what a dead one left.
func alive(path string) bool {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	lock.Close()
	if info, err := os.Stat(path); free && err == nil && time.Since(info.ModTime()) > time.Second { // not one about to be locked
		os.Remove(path)
	}
	return err == nil && !free
}
