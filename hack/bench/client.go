package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// wrapper is a command line that a server's is appended to.
type wrapper struct {
	name string
	argv []string
}

// in returns the wrapper with {dir} standing for dir.
func (w wrapper) in(dir string) wrapper {
	w.argv = slices.Clone(w.argv)
	for i, arg := range w.argv {
		w.argv[i] = strings.ReplaceAll(arg, "{dir}", dir)
	}
	return w
}

// client is a minimal MCP client, which checks that each reply is a success.
type client struct {
	cmd    *exec.Cmd
	in     io.WriteCloser
	out    *bufio.Reader
	stderr bytes.Buffer
	nextID int
	frame  []byte
}

// connect starts a command and waits for its reply to initialize.
func connect(argv []string, buffer *bufio.Reader) (*client, error) {
	c := &client{cmd: exec.Command(argv[0], argv[1:]...), out: buffer}
	c.cmd.Stderr = &c.stderr
	var err error
	if c.in, err = c.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := c.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	c.out.Reset(out)
	if err := c.cmd.Start(); err != nil {
		return nil, err
	}
	hello := `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`
	if err := c.call("initialize", []byte(hello)); err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

func replyBuffer() *bufio.Reader { return bufio.NewReaderSize(os.Stdin, 4<<20) }

// open is connect, followed by what a client does before its first call.
func open(argv []string) (*client, error) {
	c, err := connect(argv, replyBuffer())
	if err != nil {
		return nil, err
	}
	if _, err := io.WriteString(c.in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n"); err != nil {
		return nil, err
	}
	return c, c.call("tools/list", []byte("{}"))
}

func (c *client) send(method string, params []byte) error {
	c.nextID++
	c.frame = strconv.AppendInt(append(c.frame[:0], `{"jsonrpc":"2.0","id":`...), int64(c.nextID), 10)
	c.frame = append(append(append(c.frame, `,"method":"`...), method...), `","params":`...)
	c.frame = append(append(c.frame, params...), "}\n"...)
	_, err := c.in.Write(c.frame)
	return err
}

func (c *client) receive() error {
	line, err := c.out.ReadSlice('\n')
	if err != nil {
		return fmt.Errorf("no reply: %w", err)
	}
	return checkReply(line)
}

func checkReply(line []byte) error {
	if !bytes.Contains(line[:min(len(line), 100)], []byte(`"result"`)) || bytes.Contains(line[max(0, len(line)-100):], []byte(`"isError":true`)) {
		return fmt.Errorf("the call failed: %.300s", line)
	}
	return nil
}

func (c *client) call(method string, params []byte) error {
	if err := c.send(method, params); err != nil {
		return err
	}
	return c.receive()
}

// pipeline makes total calls, sending the next as soon as fewer than window are open.
func (c *client) pipeline(total, window int, params []byte) error {
	for i := range total + window {
		if i >= window {
			if err := c.receive(); err != nil {
				return err
			}
		}
		if i < total {
			if err := c.send("tools/call", params); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *client) close() error {
	c.in.Close()
	if err := c.cmd.Wait(); err != nil {
		return fmt.Errorf("%w: %s", err, &c.stderr)
	}
	return nil
}

func toolCall(name string, text []byte) []byte {
	return slices.Concat([]byte(`{"name":"`+name+`","arguments":{"text":`), text, []byte("}}"))
}

func smallCall() []byte { return toolCall("echo", []byte(`"hello"`)) }
