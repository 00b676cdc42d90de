package symbols

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The helper's protocol is one line of JSON each way for a file, after a
// greeting from the helper.
const protocol = 1

type greeting struct {
	Protocol int    `json:"postern_symbols"`
	Missing  string `json:"missing,omitempty"` // why this build cannot parse
}

type request struct {
	Language Language `json:"language"`
	Text     string   `json:"text"`
}

// Bounds on a helper that hangs or babbles.
const (
	patience     = 20 * time.Second
	longestReply = 64 << 20
)

// Runner starts postern-symbols and returns its standard input and output.
// The program needs no files and no network. Close must end it, and make a
// blocked Read or Write return.
type Runner func() (io.ReadWriteCloser, error)

// ErrNoHelper means that no file can be parsed, as opposed to just this one.
var ErrNoHelper = errors.New("symbols of Python, TypeScript, JavaScript, Rust and Java need postern-symbols")

// Helper parses files in a program that it starts on first use, and again after
// a crash. It is not safe for concurrent use.
type Helper struct {
	Run Runner // nil: there is none

	pipe    io.Writer
	replies *bufio.Scanner
	stop    func()
	absent  error
}

// Ready starts the program if need be. The error is an [ErrNoHelper], and final.
func (h *Helper) Ready() error {
	if h.pipe == nil && h.absent == nil {
		if err := h.start(); err != nil {
			h.Close()
			h.absent = fmt.Errorf("%w: %w", ErrNoHelper, err)
		}
	}
	return h.absent
}

// Parse outlines a file. The reply is not trusted: ranges may be anything.
func (h *Helper) Parse(language Language, text []byte) (File, error) {
	if err := h.Ready(); err != nil {
		return File{}, err
	}
	defer time.AfterFunc(patience, h.stop).Stop()
	var file File
	err := send(h.pipe, request{language, string(text)})
	if err == nil {
		err = receive(h.replies, &file)
	}
	if err != nil {
		h.Close()
		return File{}, fmt.Errorf("postern-symbols gave no outline: %w", err)
	}
	return file, nil
}

func (h *Helper) start() error {
	if h.Run == nil {
		return errors.New("it was not started")
	}
	pipe, err := h.Run()
	if err != nil {
		return err
	}
	h.pipe, h.replies, h.stop = pipe, lines(pipe), sync.OnceFunc(func() { pipe.Close() })
	defer time.AfterFunc(patience, h.stop).Stop()
	var hello greeting
	switch err := receive(h.replies, &hello); {
	case err != nil:
		return fmt.Errorf("it did not answer: %w", err)
	case hello.Protocol != protocol:
		return fmt.Errorf("it speaks protocol %d, not %d; install it from the same release as postern", hello.Protocol, protocol)
	case hello.Missing != "":
		return errors.New(hello.Missing)
	}
	return nil
}

// Close ends the program, if it runs.
func (h *Helper) Close() {
	if h.pipe != nil {
		h.stop()
		h.pipe = nil
	}
}

// Serve is the helper's side. It answers requests until they end.
func Serve(in io.Reader, out io.Writer, parse func(Language, []byte) File) error {
	err := send(out, greeting{Protocol: protocol})
	for requests := lines(in); err == nil; {
		var file request
		if err = receive(requests, &file); err == nil {
			err = send(out, parse(file.Language, []byte(file.Text)))
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// Decline is the helper's side in a build that cannot parse.
func Decline(out io.Writer, why string) error {
	return send(out, greeting{Protocol: protocol, Missing: why})
}

func lines(r io.Reader) *bufio.Scanner {
	scanner := bufio.NewScanner(r)
	scanner.Buffer(nil, longestReply)
	return scanner
}

func send[T greeting | request | File](w io.Writer, message T) error {
	line, err := json.Marshal(message, jsontext.AllowInvalidUTF8(true))
	if err == nil {
		_, err = w.Write(append(line, '\n'))
	}
	return err
}

func receive[T greeting | request | File](lines *bufio.Scanner, message *T) error {
	if lines.Scan() {
		return json.Unmarshal(lines.Bytes(), message)
	}
	if err := lines.Err(); err != nil {
		return err
	}
	return io.EOF
}
