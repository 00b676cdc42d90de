package launch

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"postern/broker"
	"postern/broker/sandbox"
	"postern/isolate"
)

// child is a local server as a [broker.Upstream].
type child struct {
	process *isolate.Process
	stdin   *os.File
	stdout  *os.File
	exited  chan struct{}
	quiet   chan struct{}   // closed when its stderr has ended
	hurry   <-chan struct{} // closed when Postern itself has been told to stop
	stop    func() error
}

// How long a server has to exit after its input closes, and again after
// SIGTERM. A client that has signalled Postern kills it 2 s later, and the log
// must be sealed by then.
const (
	exitWait    = 2 * time.Second
	hurriedWait = 500 * time.Millisecond
)

// startChild has start run a server with pipes for its stdio. It never gets
// a descriptor of Postern's own, which could be a terminal or a socket.
func startChild(pipe func() (r, w *os.File, err error), start func(sandbox.Stdio) (*isolate.Process, error), output *broker.Output) (*child, error) {
	c := &child{exited: make(chan struct{}), quiet: make(chan struct{})}
	var far sandbox.Stdio
	var stderr *os.File
	var errs [4]error
	far.Stdin, c.stdin, errs[0] = pipe()
	c.stdout, far.Stdout, errs[1] = pipe()
	stderr, far.Stderr, errs[2] = os.Pipe()
	if errors.Join(errs[:]...) == nil {
		c.process, errs[3] = start(far)
	}
	closeAll(far.Stdin, far.Stdout, far.Stderr)
	if err := errors.Join(errs[:]...); err != nil {
		closeAll(c.stdin, c.stdout, stderr)
		return nil, err
	}
	go func() {
		defer close(c.quiet)
		defer stderr.Close()
		output.Copy(stderr)
	}()
	go func() {
		defer close(c.exited)
		_ = c.process.Wait() // Stop asks again
	}()
	c.stop = sync.OnceValue(c.end)
	return c, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}

func (c *child) Read(p []byte) (int, error) {
	n, err := c.stdout.Read(p)
	if errors.Is(err, io.EOF) {
		c.stdout.Close()
	}
	return n, err
}

func (c *child) Write(p []byte) (int, error) { return c.stdin.Write(p) }
func (c *child) CloseWrite() error           { return c.stdin.Close() }
func (c *child) Stop() error                 { return c.stop() }

// end follows the protocol's order: wait, SIGTERM, SIGKILL. A server that has
// to be ended that way has not failed; many never notice that their input closed.
func (c *child) end() error {
	defer endsInTime(c.hurry, c.quiet)
	if endsInTime(c.hurry, c.exited) {
		if err := c.process.Wait(); err != nil {
			return fmt.Errorf("the server failed: %w", err)
		}
		return nil
	}
	if c.process.Signal(syscall.SIGTERM) != nil || !endsInTime(c.hurry, c.exited) {
		_ = c.process.Kill() // it fails only if the server has just exited
	}
	<-c.exited
	return nil
}

// endsInTime reports whether done is closed in the time that an exit may take.
func endsInTime(hurry, done <-chan struct{}) bool {
	limit := time.After(exitWait)
	for shorter := (<-chan time.Time)(nil); ; {
		select {
		case <-done:
			return true
		case <-hurry:
			hurry, shorter = nil, time.After(hurriedWait)
		case <-shorter:
			return false
		case <-limit:
			return false
		}
	}
}
