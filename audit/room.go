package audit

import (
	"errors"
	"fmt"
	"os"
)

// A writer takes a record only if it can also finish the log: disk space is
// held for each awaited outcome, and for the seal.
const (
	outcomeRoom = 1024
	sealRoom    = 2048
	maxReserve  = 1 << 20
	// maxBacklog bounds the records in memory; past it their callers write them.
	maxBacklog = 1 << 20
)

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

func (w *writer) explain(err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot write the log %s: %w; free some space on that disk", w.file.Name(), err)
}
