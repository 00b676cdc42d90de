package gateway

import (
	"bytes"
	"errors"
	"io"
	"runtime"
	"sync"

	"postern/broker/wire"
)

// inbox is the stream that a link's broker reads. One read takes all frames
// that have gathered, which is what makes them share a sync.
type inbox struct {
	mu      sync.Mutex
	arrived sync.Cond
	frames  bytes.Buffer
	closed  bool
}

var errGone = errors.New("the server has stopped; the call was not made")

func (in *inbox) push(frame []byte) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	switch {
	case in.closed:
		return errGone
	case in.frames.Len() > wire.MaxFrame:
		return errors.New("the server is not reading its input; the call was not made")
	}
	in.frames.Write(wire.TrimLineEnd(frame))
	in.frames.WriteByte('\n')
	in.arrived.Signal()
	return nil
}

func (in *inbox) Read(p []byte) (int, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for in.frames.Len() == 0 && !in.closed {
		in.arrived.Wait()
	}
	// Handlers that are ready to run add their frames first, and share the sync.
	in.mu.Unlock()
	runtime.Gosched()
	in.mu.Lock()
	if in.closed {
		return 0, io.EOF
	}
	n, err := in.frames.Read(p)
	if in.frames.Len() == 0 && in.frames.Cap() > 4<<20 {
		in.frames = bytes.Buffer{}
	}
	return n, err
}

func (in *inbox) close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.closed = true
	in.arrived.Signal()
}
