package audit

import (
	"bytes"
	"fmt"
	"time"
)

// lateWrite is how long a record may wait for a commit to take it along.
const lateWrite = 20 * time.Millisecond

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
	if w.fatal == nil && (w.busy || len(w.queue)+len(w.out) > 0 && w.flush(false) != nil) {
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
