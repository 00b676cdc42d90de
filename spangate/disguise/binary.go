package disguise

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"io"
)

// binaryFence separates decodings that share a buffer. Text never holds it.
const binaryFence = 0xff

// readBinary looks through what was decoded from text at depth, for stretches
// of text and for compressed streams. The rest is noise or media.
func (u *Unwrapper) readBinary(data []byte, depth int) error {
	// Noise often looks like text for shortestText bytes, and seldom for this many.
	const shortestStretch = 32
	if len(data) < shortestText {
		return nil
	}
	level := &u.levels[depth]
	level.text = level.text[:0]
	for start, end := range classes().text.runs(data, shortestStretch) {
		level.text = append(append(level.text, data[start:end]...), fence)
	}
	if err := u.read(level.text, depth+1); err != nil {
		return err
	}
	for rest := data; ; rest = rest[1:] {
		at := bytes.Index(rest, []byte("\x1f\x8b\x08"))
		if at < 0 {
			break
		}
		rest = rest[at:]
		if err := u.inflate(rest, openGzip, depth+1); err != nil {
			return err
		}
	}
	// zlib's header is too short to search for, and most streams inside other
	// data are pictures, so it counts only at the start.
	if data[0] == 'x' && data[1]%31 == 1 {
		return u.inflate(data, zlib.NewReader, depth+1)
	}
	return nil
}

// openGzip reads one member; readBinary finds the next by itself.
func openGzip(r io.Reader) (io.ReadCloser, error) {
	stream, err := gzip.NewReader(r)
	if err == nil {
		stream.Multistream(false)
	}
	return stream, err
}

// inflate reads as much of a stream as there is: a damaged or unfinished one
// still gives up its beginning to whoever receives it.
func (u *Unwrapper) inflate(data []byte, open func(io.Reader) (io.ReadCloser, error), depth int) error {
	const costOfOpening = 4 << 10
	input := bytes.NewReader(data)
	var out bytes.Buffer
	if stream, err := open(input); err == nil {
		_, _ = out.ReadFrom(io.LimitReader(stream, int64(u.budget)+1))
	}
	if err := u.spend(costOfOpening + len(data) - input.Len() + out.Len()); err != nil || out.Len() == 0 {
		return err
	}
	if depth > MaxDepth {
		return errTooDeep()
	}
	return u.readBinary(out.Bytes(), depth)
}
