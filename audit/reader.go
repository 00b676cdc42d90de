package audit

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"slices"
)

// Trust is what a verifier knows from outside the logs.
type Trust struct {
	Keys    []PublicKey
	Anchors Anchors // nil if no witness was asked
}

// Anchors holds the witnessed positions of each log, by id.
type Anchors map[string][]Anchor

func (a Anchors) of(id string) []Anchor {
	return slices.SortedFunc(slices.Values(a[id]), func(x, y Anchor) int { return cmp.Compare(x.Lines, y.Lines) })
}

const (
	firstBuffer = 16 << 10 // most logs are short
	usualBuffer = 256 << 10
	// maxBuffer bounds the wait for a signature, and with it the memory.
	maxBuffer = 8 * MaxLine
)

// Reader verifies a log while it hands out its lines, in flat memory. The
// first lines come at once, however long the log is.
type Reader struct {
	source io.Reader
	chain  chain
	buffer []byte // buffer[taken:] is read and not yet handed out
	taken  int
	lines  uint64 // handed out
	size   int64  // read
}

// NewReader reads a log from its start.
func NewReader(source io.Reader, trust Trust) *Reader {
	return &Reader{
		source: source,
		chain:  chain{trust: trust, tally: tally{awaited: map[uint64]struct{}{}}},
		buffer: make([]byte, 0, firstBuffer),
	}
}

// NewReaderAt reads on from a signed position of a log that key signs. It
// knows no earlier decisions, so only the Result's Fault, Vouched and Seal
// mean anything, and [Reader.End] does not apply.
func NewReaderAt(source io.Reader, key PublicKey, from Anchor) *Reader {
	r := NewReader(source, Trust{Keys: []PublicKey{key}})
	r.lines = from.Lines
	r.chain.result = Result{Session: &Session{ID: from.ID, Key: key}, Position: from.Position, Vouched: from.Position}
	if from.Sealed {
		r.chain.result.Seal = new(Seal)
	}
	return r
}

// Next returns the lines up to some later signature. After a fault it goes on,
// with lines that are not verified. The error is [io.EOF] if no more signed
// lines are there yet: call Next again to follow the log, or [Reader.End].
func (r *Reader) Next() (Block, error) {
	for {
		full, err := r.fill()
		if err != nil {
			return Block{}, err
		}
		whole := r.wholeLines()
		if signed := throughLastSignature(whole); len(signed) > 0 {
			return r.take(signed), nil
		}
		switch {
		case !full:
			return Block{}, io.EOF
		case len(r.buffer) < maxBuffer:
			r.buffer = slices.Grow(r.buffer, len(r.buffer))
		case len(whole) > 0:
			return r.take(whole), nil
		default:
			return r.take(r.buffer), nil // Too long for a line, so a fault.
		}
	}
}

// End returns the lines after the last signature, and completes the result.
func (r *Reader) End() Block {
	block := r.take(r.wholeLines())
	r.chain.end(r.buffer[r.taken:])
	if result := r.Result(); result.State == Interrupted && result.File != "" && r.Running() {
		result.State = Open
	}
	return block
}

// Result returns what is known so far. Status and State are set by [Reader.End],
// which can tell an open log from an interrupted one if the caller sets File.
func (r *Reader) Result() *Result { return &r.chain.result }

// fill drops what was handed out, and reports whether the buffer could be filled.
func (r *Reader) fill() (full bool, err error) {
	rest := r.buffer[r.taken:]
	if len(r.buffer) == cap(r.buffer) && cap(r.buffer) < usualBuffer {
		r.buffer = make([]byte, 0, usualBuffer)
	}
	r.buffer, r.taken = append(r.buffer[:0], rest...), 0
	n, err := io.ReadFull(r.source, r.buffer[len(r.buffer):cap(r.buffer)])
	r.buffer, r.size = r.buffer[:len(r.buffer)+n], r.size+int64(n)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return false, nil
	}
	return true, err
}

func (r *Reader) wholeLines() []byte {
	rest := r.buffer[r.taken:]
	return rest[:bytes.LastIndexByte(rest, '\n')+1]
}

func throughLastSignature(lines []byte) []byte {
	for len(lines) > 0 {
		line := lastLine(lines)
		if f, ok := parseFrame(line); ok && f.sig != nil {
			break
		}
		lines = lines[:len(lines)-len(line)]
	}
	return lines
}

func (r *Reader) take(text []byte) Block {
	result := r.Result()
	if result.Fault == nil {
		r.chain.check(text)
	}
	block := Block{text: text, before: r.lines, vouched: result.Vouched.Lines, seal: result.Seal}
	r.taken += len(text)
	r.lines += uint64(bytes.Count(text, []byte("\n")))
	return block
}

// ReadFile verifies a log, and gives each of its blocks to visit. If visit is
// nil it stops at the first fault. An error means that the file could not be
// read or that visit returned it; a bad log is a Result.
func ReadFile(path string, trust Trust, visit func(*Result, Block) error) (*Result, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader := NewReader(file, trust)
	reader.Result().File = path
	if err := reader.readAll(visit); err != nil {
		return nil, err
	}
	result := *reader.Result() // A copy lets the buffer go.
	return &result, nil
}

// VerifyFile is [ReadFile] for the result alone.
func VerifyFile(path string, trust Trust) (*Result, error) { return ReadFile(path, trust, nil) }

func (r *Reader) readAll(visit func(*Result, Block) error) error {
	for last := false; !last; {
		block, err := r.Next()
		if errors.Is(err, io.EOF) || err == nil && visit == nil && r.Result().Fault != nil {
			block, err, last = r.End(), nil, true
		}
		if err == nil && visit != nil {
			err = visit(r.Result(), block)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Running reports whether more may come, once [Reader.Next] has given io.EOF.
// A shared log needs no writer for that, if its last write is whole.
func (r *Reader) Running() bool {
	result := r.Result()
	if result.Fault == nil && result.Seal != nil {
		return false
	}
	if result.Session != nil && result.Session.Shared != "" && result.Vouched.Size == r.size {
		return true
	}
	return held(result.File) || grown(result.File, r.size)
}

// held reports whether a process has the log open for writing.
func held(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	free, err := tryLock(file, false)
	return err == nil && !free
}

func grown(path string, size int64) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() > size
}
