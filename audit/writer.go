package audit

import (
	"errors"
	"maps"
	"os"
	"slices"
	"sync"
	"time"
)

// ErrClosed is the error of a log that was sealed or closed.
var ErrClosed = errors.New("the log is closed")

// ErrNotAwaited is the error of an outcome that no decision awaits. Nothing is recorded.
var ErrNotAwaited = errors.New("no decision awaits this outcome")

// writer appends to one file, whose lock it holds.
//
// Records wait in a queue as drafts. One goroutine at a time takes the whole
// queue, chains it, signs its last line and writes it, while others go on queueing.
type writer struct {
	file   *os.File
	key    *Key
	secret Hash
	now    func() time.Time

	mu         sync.Mutex
	idle       sync.Cond // signals that busy was cleared
	busy       bool      // a goroutine is doing I/O, and owns the last group of fields
	queue      draft     // unfinished lines, each ended by a line feed
	lines      uint64    // the number of the last line queued
	synced     uint64    // and of the last line known to be on disk
	awaited    map[uint64]struct{}
	size       int64 // at most this, once all that is queued is written
	reserved   int64 // the disk has room for this size
	unrecorded int64 // records refused for want of room, and not yet noted
	timer      *time.Timer
	timerSet   bool
	stuck      error // why the last write failed; a later one may succeed
	fatal      error // why nothing more can be recorded

	taken   draft // the queue's other buffer
	out     draft // finished lines that are not written yet
	written int64
	tip     Hash
}

func newWriter(file *os.File, key *Key, id string, at Position) *writer {
	w := &writer{
		file: file, key: key, secret: key.logSecret(id), now: time.Now, awaited: map[uint64]struct{}{},
		lines: at.Lines, size: at.Size, reserved: at.Size, written: at.Size, tip: at.Tip,
	}
	w.idle.L = &w.mu
	return w
}

// inBackground runs a sync that every later write waits for. Only a new writer may call it.
func (w *writer) inBackground(sync func() error) {
	w.busy = true
	go func() {
		err := sync()
		w.mu.Lock()
		defer w.mu.Unlock()
		w.busy, w.fatal = false, w.explain(err)
		w.idle.Broadcast()
	}()
}

func (w *writer) decide(d *Decision, sum Hash) (uint64, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.admit(); err != nil {
		return 0, err
	}
	line := w.next(TypeDecision).decision(d).digest(w.secret, w.lines+1, sum)
	if err := w.pushIfRoom(line); err != nil {
		return 0, err
	}
	if d.Verdict == Allow && !d.NoReply {
		w.awaited[w.lines] = struct{}{}
	}
	w.writeSoon()
	return w.lines, nil
}

// outcome needs no room: that was held when the call was allowed.
func (w *writer) outcome(of uint64, o *Outcome, sum Hash) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.fatal != nil {
		return w.fatal
	}
	if _, ok := w.awaited[of]; !ok {
		return ErrNotAwaited
	}
	delete(w.awaited, of)
	w.push(w.next(TypeOutcome).outcome(of, o).digest(w.secret, w.lines+1, sum))
	w.writeSoon()
	return nil
}

func (w *writer) event(e *Event) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.admit(); err != nil {
		return err
	}
	w.writeSoon()
	return w.pushIfRoom(w.next(TypeEvent).event(e))
}

func (w *writer) commit() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for target := w.lines; w.synced < target; {
		if w.busy {
			w.idle.Wait()
		} else if err := w.flush(true); err != nil {
			return err
		}
	}
	return nil
}

// close writes what is queued and gives up the file. If seal is not nil, the
// calls still open are recorded as lost and seal adds its members to a last line.
func (w *writer) close(seal func(draft) draft) (Hash, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waitIdle()
	if errors.Is(w.fatal, ErrClosed) {
		return w.tip, ErrClosed
	}
	err := w.fatal
	w.fatal = ErrClosed
	if err == nil && seal != nil {
		for _, of := range slices.Sorted(maps.Keys(w.awaited)) {
			w.push(w.next(TypeOutcome).outcome(of, &Outcome{Status: StatusLost}))
		}
		w.noteUnrecorded()
		w.push(seal(w.next(TypeSeal)))
	}
	if err == nil && len(w.queue)+len(w.out) > 0 {
		err = w.drain(seal != nil)
	}
	if err == nil && seal != nil {
		_ = w.file.Truncate(w.written) // Only returns the reserve to the file system.
	}
	w.fatal = ErrClosed
	return w.tip, errors.Join(err, w.file.Close())
}

// load returns the file's size, and the number of outcomes that it awaits.
func (w *writer) load() (size int64, awaited int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.size, len(w.awaited)
}

// The methods below, and those in room.go and flush.go, need w.mu.

// next begins a line after the queue. It counts only once it is pushed.
func (w *writer) next(lineType string) draft { return w.queue.begin(w.lines+1, w.now(), lineType) }

func (w *writer) push(queue draft) {
	w.size += int64(len(queue) - len(w.queue) + closingSize)
	queue = append(queue, '\n')
	w.queue = queue
	w.lines++
}
