package broker

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"sync"

	"postern/broker/wire"
	"postern/internal/termtext"
	"postern/policy/secrets"
)

// Output shows what a server says outside the protocol. Every line gets the
// server's name in front, loses its secrets and is made terminal-safe, so none
// can pass for a line of Postern's.
type Output struct {
	to      io.Writer
	name    string
	scanner *secrets.Scanner

	mu     sync.Mutex
	strays *secrets.Lines
}

const maxOutputLine = 64 << 10

// NewOutput returns an Output for the named server. With a nil scanner nothing
// is redacted.
func NewOutput(to io.Writer, server string, scanner *secrets.Scanner) *Output {
	o := &Output{to: to, name: termtext.Line(server), scanner: scanner}
	o.strays = o.stream()
	return o
}

func (o *Output) stream() *secrets.Lines {
	if o.scanner == nil {
		return nil
	}
	return o.scanner.Lines()
}

// Stray shows one line of the server's stdout.
func (o *Output) Stray(line []byte) { o.show(o.strays, line) }

// Copy shows the server's stderr until it ends.
func (o *Output) Copy(stderr io.Reader) {
	// Twice what is shown is read, so that a secret at the cut is seen whole.
	reader, stream := bufio.NewReaderSize(stderr, 2*maxOutputLine), o.stream()
	for {
		line, err := reader.ReadSlice('\n')
		if len(line) > 0 {
			o.show(stream, line)
		}
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = reader.ReadSlice('\n')
		}
		if err != nil {
			return
		}
	}
}

func (o *Output) show(stream *secrets.Lines, line []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	line = wire.TrimLineEnd(line[:min(len(line), 2*maxOutputLine)])
	if stream != nil {
		line, _ = stream.Redact(line)
	}
	fmt.Fprintln(o.to, termtext.Inert("["+o.name+"] "+termtext.Clip(string(line), maxOutputLine)))
}
