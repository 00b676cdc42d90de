package remote

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"strconv"
	"time"

	"postern/broker/wire"
)

// A cursor is what a client keeps of an event stream in order to resume it.
type cursor struct {
	lastID string
	retry  time.Duration // the pause that the server asks for
}

// eventReader parses server-sent events, as the HTML standard defines them.
type eventReader struct {
	lines  *bufio.Scanner
	cursor *cursor
	heard  func() // called for each line, comments included

	started  bool
	searched int  // bytes of the unfinished line that hold no line end
	afterCR  bool // the last line ended in CR, so an LF may still belong to it
}

func newEventReader(stream io.Reader, at *cursor, heard func()) *eventReader {
	r := &eventReader{lines: bufio.NewScanner(stream), cursor: at, heard: heard}
	r.lines.Buffer(make([]byte, 512), wire.MaxFrame+len("data: \r\n"))
	r.lines.Split(r.splitLine)
	return r
}

// splitLine drops a last line that has no end, as it would its event.
func (r *eventReader) splitLine(data []byte, _ bool) (advance int, line []byte, err error) {
	start := 0
	if r.afterCR && len(data) > 0 && data[0] == '\n' {
		start = 1
	}
	from := max(start, r.searched)
	length := indexLineEnd(data[from:])
	if length < 0 {
		r.searched = len(data)
		return 0, nil, nil
	}
	end := from + length
	r.searched, r.afterCR = 0, data[end] == '\r'
	return end + 1, data[start:end], nil
}

// indexLineEnd is bytes.IndexAny for CR and LF, at the speed of IndexByte. It
// works in blocks so that a stream with only one of the two is not searched to
// its end for each line.
func indexLineEnd(data []byte) int {
	const blockSize = 1024
	for at := 0; at < len(data); at += blockSize {
		block := data[at:min(at+blockSize, len(data))]
		lf := bytes.IndexByte(block, '\n')
		if lf >= 0 {
			block = block[:lf]
		}
		if cr := bytes.IndexByte(block, '\r'); cr >= 0 {
			return at + cr
		}
		if lf >= 0 {
			return at + lf
		}
	}
	return -1
}

// next returns the next event that has data. The caller owns the data.
func (r *eventReader) next() (name string, data []byte, err error) {
	id := r.cursor.lastID
	for r.lines.Scan() {
		r.heard()
		line := r.lines.Bytes()
		if !r.started {
			line, r.started = bytes.TrimPrefix(line, []byte("\ufeff")), true
		}
		if len(line) == 0 {
			// Only now is the id taken: an event that breaks off must be sent again.
			if r.cursor.lastID = id; len(bytes.TrimSpace(data)) > 0 {
				return cmp.Or(name, "message"), data[:len(data)-1], nil
			}
			name, data = "", nil
			continue
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "event":
			name = string(value)
		case "data":
			if len(data)+len(value) > wire.MaxFrame {
				return "", nil, wire.ErrTooLarge
			}
			data = append(append(data, value...), '\n')
		case "id":
			if len(value) <= wire.MaxName && !bytes.ContainsRune(value, 0) {
				id = string(value)
			}
		case "retry":
			if milliseconds, err := strconv.ParseUint(string(value), 10, 32); err == nil {
				r.cursor.retry = time.Duration(milliseconds) * time.Millisecond
			}
		}
	}
	if errors.Is(r.lines.Err(), bufio.ErrTooLong) {
		return "", nil, wire.ErrTooLarge
	}
	return "", nil, cmp.Or(r.lines.Err(), io.EOF)
}
