package wire

import (
	"bytes"
	"io"
)

// Line is one line of a stream: a frame, or the remains of one that is too large.
type Line struct {
	Frame    []byte // ends in a line feed
	TooLarge []Stub // set instead of Frame
}

// Reader cuts a stream into lines. It holds at most one frame and one read
// ahead, so a slow consumer slows the stream's writer.
type Reader struct {
	source   io.Reader
	buf      []byte
	consumed int      // buf[:consumed] was returned already
	searched int      // buf[consumed:searched] has no line feed
	dropping *outline // of the line being skipped
	lines    []Line
	started  bool
	err      error
}

const (
	usualBuffer = 128 << 10
	keptBuffer  = 8 << 20 // a larger one is given back after use
	maxLine     = MaxFrame + len("\r\n")
)

// NewReader returns a Reader of source.
func NewReader(source io.Reader) *Reader { return &Reader{source: source} }

// Read waits for a line and returns all that arrived together, so that they
// can share one sync. They are valid until the next call. Blank lines and a
// byte order mark at the start of the stream are left out.
func (r *Reader) Read() ([]Line, error) {
	clear(r.lines)
	r.lines = r.lines[:0]
	for len(r.lines) == 0 {
		if r.err != nil {
			return nil, r.err
		}
		r.makeRoom()
		// Reads are capped so that a buffer grown for one large frame does not
		// later take in more small ones than a turn should hold.
		n, err := r.source.Read(r.buf[len(r.buf):min(cap(r.buf), len(r.buf)+1<<20)])
		r.buf, r.err = r.buf[:len(r.buf)+n], err
		if err != nil {
			r.buf = append(r.buf, '\n')
		}
		r.cut()
	}
	return r.lines, nil
}

func (r *Reader) makeRoom() {
	rest := r.buf[r.consumed:]
	if r.dropping == nil && len(rest) >= maxLine {
		r.dropping = new(outline)
	}
	if r.dropping != nil {
		r.dropping.write(rest)
		rest = nil
	}
	switch {
	case r.buf == nil, cap(r.buf) > keptBuffer && len(rest) < usualBuffer/2:
		r.buf = append(make([]byte, 0, usualBuffer), rest...)
	case len(rest) == cap(r.buf):
		size := 4 * len(rest)
		if size > MaxFrame/2 {
			size = maxLine
		}
		r.buf = append(make([]byte, 0, size), rest...)
	case len(rest) < len(r.buf):
		r.buf = append(r.buf[:0], rest...)
	}
	r.consumed, r.searched = 0, len(r.buf)
}

func (r *Reader) cut() {
	for {
		length := bytes.IndexByte(r.buf[r.searched:], '\n')
		if length < 0 {
			return
		}
		end := r.searched + length + 1
		frame := r.buf[r.consumed:end]
		r.consumed, r.searched = end, end
		if !r.started {
			frame, r.started = bytes.TrimPrefix(frame, []byte("\ufeff")), true
		}
		switch {
		case r.dropping != nil:
			r.dropping.write(frame)
			r.lines, r.dropping = append(r.lines, Line{TooLarge: r.dropping.stubs()}), nil
		case len(bytes.TrimLeft(frame, " \t\r\n")) > 0:
			r.lines = append(r.lines, Line{Frame: frame})
		}
	}
}
