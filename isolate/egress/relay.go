package egress

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// stream is a connection whose sending side can end by itself.
type stream interface {
	net.Conn
	CloseWrite() error
}

// longLived is the age at which an open connection is recorded, so that the
// log has it even if the gate's process is killed before it ends.
const longLived = time.Second

// relay copies both ways until both have ended, closes both connections, and
// records event with the bytes. What leaves the sandbox passes opening first.
func (g *Gate) relay(inside *net.TCPConn, outside stream, event Event, opening func() (int64, error)) {
	abort := func() {
		reset(inside)
		reset(outside)
	}
	defer context.AfterFunc(g.ctx, abort)()
	opened := Event{Kind: Open, Host: event.Host, Port: event.Port}
	defer time.AfterFunc(longLived, func() { g.journal.add(opened) }).Stop()

	var inbound sync.WaitGroup
	var received int64
	inbound.Go(func() {
		var err error
		// Once the process is gone its answers have no reader, but what it sent may still be on its way.
		if received, err = pour(inside, outside); err != nil && g.draining.Err() == nil {
			abort()
		}
	})
	sent, err := opening()
	if err == nil || errors.Is(err, io.EOF) {
		var rest int64
		rest, err = pour(outside, inside)
		sent += rest
	}
	_, refused := errors.AsType[*refusal](err)
	switch {
	case refused:
		abort()
	case err != nil:
		// A host that hangs up on an upload has often said why first.
		defer time.AfterFunc(100*time.Millisecond, abort).Stop()
	}
	stop := context.AfterFunc(g.draining, func() { _ = outside.SetReadDeadline(time.Now()) })
	inbound.Wait()
	stop()
	if err != nil {
		abort()
	}
	inside.Close()
	outside.Close()
	if !refused || sent+received > 0 {
		event.Sent, event.Received = sent, received
		g.journal.add(event)
	}
}

var buffers = sync.Pool{New: func() any { return new([16 << 10]byte) }}

// splicing counts the transfers that hold a pipe. Pipe buffers come out of a
// quota that all of the user's programs share, so only a few may.
var splicing atomic.Int32

// pour copies src to dst and passes its end on. Bulk moves by splice(2), which
// io.CopyN uses between sockets, and never enters this process.
func pour(dst stream, src io.Reader) (total int64, err error) {
	const maxSplices, stretch = 8, 64 << 20
	buffer := buffers.Get().(*[16 << 10]byte)
	defer buffers.Put(buffer)
	for err == nil {
		var n int
		if n, err = src.Read(buffer[:]); n > 0 {
			n, err = dst.Write(buffer[:n])
			total += int64(n)
		}
		if err == nil && n == len(buffer) {
			if splicing.Add(1) <= maxSplices {
				var moved int64
				moved, err = io.CopyN(dst, src, stretch)
				total += moved
			}
			splicing.Add(-1)
		}
	}
	if errors.Is(err, io.EOF) {
		err = dst.CloseWrite()
	}
	return total, err
}

// reset ends a connection so that its peer sees an error, and cannot take a
// cut transfer for a whole one.
func reset(conn net.Conn) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	conn.Close()
}
