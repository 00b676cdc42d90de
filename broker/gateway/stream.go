package gateway

import "sync"

// maxQueued is what may wait on a stream before more is dropped.
const maxQueued = 4 << 20

// stream holds the events that wait for one caller. It is bounded in bytes, so
// that a burst of small ones passes and a reader that stalls costs little.
type stream struct {
	ready chan struct{} // poked when there are frames

	mu     sync.Mutex
	frames [][]byte
	size   int
}

func newStream() *stream { return &stream{ready: make(chan struct{}, 1)} }

// offer never waits, and reports whether the stream, which may be nil, took the frame.
func (s *stream) offer(frame []byte) bool {
	if s == nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.size >= maxQueued {
		return false
	}
	s.frames, s.size = append(s.frames, frame), s.size+len(frame)
	select {
	case s.ready <- struct{}{}:
	default:
	}
	return true
}

func (s *stream) take() (frames [][]byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	frames, s.frames, s.size = s.frames, nil, 0
	return frames
}
