package disguise

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/binary"
	"io"
)

// binaryFence separates decodings that share a buffer. Text never holds it.
const binaryFence = 0xff

// readBinary looks through what was decoded from text at depth, for stretches
// of text and for compressed streams. The rest is noise or media.
func (u *Unwrapper) readBinary(data []byte, depth int) error {
	if len(data) < shortestText {
		return nil
	}
	level := &u.levels[depth]
	level.text = appendText(level.text[:0], data)
	if err := u.read(level.text, depth+1); err != nil {
		return err
	}
	// Streams that follow each other are read as one text.
	var inflated bytes.Buffer
	for rest := data; ; rest = rest[1:] {
		at := bytes.Index(rest, []byte("\x1f\x8b\x08"))
		if at < 0 {
			break
		}
		rest = rest[at:]
		if err := u.inflate(&inflated, rest, openGzip); err != nil {
			return err
		}
	}
	// zlib's header is too short to search for, and most streams inside other
	// data are pictures, so it counts only at the start.
	if data[0] == 'x' && data[1]%31 == 1 {
		if err := u.inflate(&inflated, data, zlib.NewReader); err != nil {
			return err
		}
	}
	if inflated.Len() > 0 && depth == MaxDepth {
		return errTooDeep()
	}
	return u.readBinary(inflated.Bytes(), depth+1)
}

// appendText appends each stretch of text in data that has an aligned block of 16
// bytes of UTF-8, as any 31 bytes of it do.
func appendText(dst, data []byte) []byte {
	text := &classes().text
	done := 0
	for at := 0; at+16 <= len(data); at += 16 {
		if faultsOfUTF8(binary.LittleEndian.Uint64(data[at:]))|faultsOfUTF8(binary.LittleEndian.Uint64(data[at+8:])) != 0 {
			continue
		}
		start, end := at, text.farEnd(data, at)
		for start > done && text.has(data[start-1]) {
			start--
		}
		if end-start >= shortestText {
			dst = append(append(dst, data[start:end]...), '"')
		}
		done, at = end, max(at, end-16)
	}
	return dst
}

// faultsOfUTF8 is 0 if eight bytes have continuation bytes wherever their
// leading bytes call for them, and from the fourth on nowhere else.
func faultsOfUTF8(word uint64) uint64 {
	lead2 := word & (word << 1) & tops
	lead3 := lead2 & (word << 2)
	lead4 := lead3 & (word << 3)
	wanted, found := lead2<<8|lead3<<16|lead4<<24, word&tops&^lead2
	return wanted&^found | (found&^wanted)>>24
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
func (u *Unwrapper) inflate(out *bytes.Buffer, data []byte, open func(io.Reader) (io.ReadCloser, error)) error {
	const costOfOpening = 4 << 10
	input, size := bytes.NewReader(data), int64(0)
	if stream, err := open(input); err == nil {
		size, _ = out.ReadFrom(io.LimitReader(stream, int64(u.budget)+1))
	}
	return u.spend(costOfOpening + len(data) - input.Len() + int(size))
}
