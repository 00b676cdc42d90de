package spangate

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"postern/internal/textfile"
	"postern/spangate/fingerprint"
	"postern/spangate/symbols"
)

const (
	// MaxFileSize is the size of the largest file that is fingerprinted.
	MaxFileSize = 64 << 20
	// maxParsed is the same for symbols. Larger source files are generated.
	maxParsed = 4 << 20
	// maxLines is the most that all files together may have, and maxWindows the same.
	maxLines   = 1<<31 - 1
	maxWindows = 1 << 30
)

// fileReader fingerprints and outlines files, for one goroutine.
type fileReader struct {
	root    string
	buffer  bytes.Buffer
	encoded []byte
	cutter  fingerprint.Cutter
	golang  symbols.GoParser
	helper  symbols.Helper
}

// fingerprint reads a file. The text lasts until the next call.
func (r *fileReader) fingerprint(e entry) (f file, windows []fingerprint.Window, text []byte) {
	f.entry = e
	if text, f.state = r.read(e); f.state.isText() {
		windows, f.lines = r.cutter.Cut(e.path, text)
	}
	return f, windows, text
}

func (r *fileReader) read(e entry) ([]byte, state) {
	// A second write within one tick of the kernel's clock would leave the
	// stamp as it is, so let that tick pass before reading.
	const tick = 12 * time.Millisecond
	if age := time.Since(time.Unix(0, e.stamp.changed)); age.Abs() < tick {
		time.Sleep(tick - age)
	}
	source, err := os.Open(filepath.Join(r.root, e.path))
	if err != nil {
		return nil, unreadable
	}
	defer source.Close()
	const sample = 8 << 10
	r.buffer.Reset()
	if _, err := r.buffer.ReadFrom(io.LimitReader(source, sample)); err != nil {
		return nil, unreadable
	}
	head := r.buffer.Bytes()
	marked := bytes.HasPrefix(head, []byte("\xef\xbb\xbf")) || bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff"))
	switch {
	case !marked && isBinary(head):
		return nil, notText
	case e.stamp.size > MaxFileSize:
		return nil, tooLarge
	}
	r.buffer.Grow(int(e.stamp.size) + bytes.MinRead)
	_, err = r.buffer.ReadFrom(io.LimitReader(source, MaxFileSize))
	text := r.buffer.Bytes()
	if err == nil && marked {
		text, err = textfile.Decode(text)
	}
	if err != nil {
		return nil, unreadable
	}
	return text, complete
}

// isBinary wants more than one stray NUL, so that none can hide a source file.
func isBinary(head []byte) bool {
	if bytes.IndexByte(head, 0) < 0 {
		return false
	}
	controls := 0
	for _, char := range head {
		if char < '\t' || '\r' < char && char < ' ' {
			controls++
		}
	}
	return controls > len(head)/100
}

// outline adds a text file's symbols.
func (r *fileReader) outline(f *file, text []byte) {
	var outline symbols.File
	var err error
	switch language := symbols.LanguageOf(f.path); {
	case language == "" || !f.state.isText():
		return
	case len(text) > maxParsed:
		f.state = unparsable
		return
	case language == symbols.Go:
		outline = r.golang.Parse(text)
	default:
		outline, err = r.helper.Parse(language, text)
	}
	switch {
	case errors.Is(err, symbols.ErrNoHelper):
		f.state = unparsed
	case err != nil:
		f.state = unparsable
	default:
		r.encoded = appendOutline(r.encoded[:0], outline, f.lines)
		f.outline = bytes.Clone(r.encoded)
	}
}

// shed lets go of the buffers of a large file, which take several times its
// size, so that memory does not grow with the number of cores.
func (r *fileReader) shed() {
	if r.buffer.Cap() > 512<<10 {
		r.buffer, r.cutter, r.golang = bytes.Buffer{}, fingerprint.Cutter{}, symbols.GoParser{}
	}
}
