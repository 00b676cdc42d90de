package audit

import (
	"bytes"
	"errors"
	"fmt"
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

const (
	// lateWrite is how long a record may wait for a commit to take it along.
	lateWrite = 20 * time.Millisecond
	// maxBacklog bounds the records in memory; past it their callers write them.
	maxBacklog = 1 << 20
	// Disk space is held for each awaited outcome, and for the seal.
	outcomeRoom = 1024
	sealRoom    = 2048
	maxReserve  = 1 << 20
)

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

// The methods below need w.mu.

// next begins a line after the queue. It counts only once it is pushed.
func (w *writer) next(lineType string) draft { return w.queue.begin(w.lines+1, w.now(), lineType) }

func (w *writer) push(queue draft) {
	w.size += int64(len(queue) - len(w.queue) + closingSize)
	queue = append(queue, '\n')
	w.queue = queue
	w.lines++
}

func (w *writer) pushIfRoom(queue draft) error {
	if err := w.makeRoom(len(queue) - len(w.queue) + closingSize + outcomeRoom); err != nil {
		w.unrecorded++
		return w.explain(err)
	}
	w.push(queue)
	return nil
}

// admit says whether a new record may join the queue.
func (w *writer) admit() error {
	if w.stuck != nil || len(w.queue) > maxBacklog {
		w.waitIdle()
		if err := w.flush(false); err != nil {
			w.unrecorded++
			return err
		}
	}
	if w.fatal == nil && w.unrecorded > 0 && w.makeRoom(maxText) == nil {
		w.noteUnrecorded()
	}
	return w.fatal
}

func (w *writer) noteUnrecorded() {
	if w.unrecorded > 0 {
		w.push(w.next(TypeEvent).event(&Event{Kind: EventUnrecorded, Count: w.unrecorded}))
		w.unrecorded = 0
	}
}

// makeRoom holds disk space for extra bytes beside all that the log already
// owes. It asks ahead in proportion to the file, so it rarely asks.
func (w *writer) makeRoom(extra int) error {
	need := w.size + int64(extra+len(w.awaited)*outcomeRoom+sealRoom)
	if need <= w.reserved {
		return nil
	}
	var err error
	for _, size := range [...]int64{need + min(need, maxReserve), need} {
		if err = reserve(w.file, w.reserved, size); err == nil {
			w.reserved = size
			break
		}
	}
	return err
}

func (w *writer) writeSoon() {
	switch {
	case w.timerSet:
	case w.timer == nil:
		w.timer = time.AfterFunc(lateWrite, w.writeLate)
	default:
		w.timer.Reset(lateWrite)
	}
	w.timerSet = true
}

func (w *writer) writeLate() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timerSet = false
	if w.fatal == nil && len(w.queue)+len(w.out) > 0 && (w.busy || w.flush(false) != nil) {
		w.writeSoon()
	}
}

func (w *writer) waitIdle() {
	for w.busy {
		w.idle.Wait()
	}
}

func (w *writer) flush(durable bool) error {
	if w.fatal != nil {
		return w.fatal
	}
	return w.drain(durable)
}

// drain writes the queue. The writer must be idle; w.mu is released meanwhile.
func (w *writer) drain(durable bool) error {
	w.busy = true
	w.queue, w.taken = w.taken[:0], w.queue
	lines, estimate := w.lines, w.size
	w.mu.Unlock()

	w.finishTaken()
	n, writeErr := w.file.WriteAt(w.out, w.written)
	w.written += int64(n)
	w.out = w.out[:copy(w.out, w.out[n:])]
	var syncErr error
	if writeErr == nil && durable {
		syncErr = syncData(w.file)
	}

	w.mu.Lock()
	w.busy = false
	w.idle.Broadcast()
	w.size -= estimate - w.written - int64(len(w.out))
	if w.stuck = w.explain(writeErr); w.stuck != nil {
		return w.stuck
	}
	if syncErr != nil {
		// The kernel may have dropped the pages, and a second sync would hide that.
		w.fatal = fmt.Errorf("cannot sync the log %s: %w; check the disk and start a new session", w.file.Name(), syncErr)
		return w.fatal
	}
	if durable {
		w.synced = lines
	}
	return nil
}

// finishTaken chains the taken drafts into w.out, and signs the last.
func (w *writer) finishTaken() {
	for rest := []byte(w.taken); len(rest) > 0; {
		var line []byte
		var signer *Key
		if line, rest, _ = bytes.Cut(rest, []byte("\n")); len(rest) == 0 {
			signer = w.key
		}
		w.out, w.tip = append(w.out, line...).chain(len(w.out), w.tip, signer)
	}
}

func (w *writer) explain(err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot write the log %s: %w; free some space on that disk", w.file.Name(), err)
}
