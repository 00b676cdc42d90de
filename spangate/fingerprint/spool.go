package fingerprint

import (
	"fmt"
	"os"
	"unsafe"
)

// spoolBatch is the number of windows that a [Spool] writes or reads at a time.
const spoolBatch = 16 << 10

// A Spool collects windows, to be gone through several times.
type Spool struct {
	// Dir takes a temporary file for most of the windows. If it is empty, they stay in memory.
	Dir string

	held    []Window
	file    *os.File
	spilled int
	err     error
}

// Add appends windows.
func (s *Spool) Add(windows []Window) (err error) {
	if s.Dir == "" || len(s.held)+len(windows) <= spoolBatch {
		s.held = append(s.held, windows...)
		return nil
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.Dir, ".postern-index.*"); err != nil {
			return fmt.Errorf("cannot write the index: %w", err)
		}
		_ = os.Remove(s.file.Name()) // Then a kill leaves nothing behind. On Windows it waits for Close.
	}
	for _, batch := range [...][]Window{s.held, windows} {
		if _, err := s.file.Write(bytesOf(batch)); err != nil {
			return fmt.Errorf("cannot write the index: %w", err)
		}
		s.spilled += len(batch)
	}
	s.held = s.held[:0]
	return nil
}

// Count is the number of windows.
func (s *Spool) Count() int { return s.spilled + len(s.held) }

// All yields the windows in order, in batches that do not last. After an error,
// which [Spool.Err] tells, it yields no more.
func (s *Spool) All(yield func([]Window) bool) {
	batch := make([]Window, min(s.spilled, spoolBatch))
	for done := 0; done < s.spilled && s.err == nil; done += len(batch) {
		batch = batch[:min(len(batch), s.spilled-done)]
		if _, s.err = s.file.ReadAt(bytesOf(batch), int64(done)*int64(unsafe.Sizeof(Window{}))); s.err == nil && !yield(batch) {
			return
		}
	}
	if s.err == nil {
		yield(s.held)
	}
}

// Err returns why windows could not be read back.
func (s *Spool) Err() error { return s.err }

// Close removes the file.
func (s *Spool) Close() {
	if s.file != nil {
		s.file.Close()
		os.Remove(s.file.Name())
	}
}
