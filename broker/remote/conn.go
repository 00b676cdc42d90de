// Package remote makes an MCP server on HTTP look like one on stdio: frames
// written to a [Conn] are sent as they are, and what the server says is read
// from it one frame to a line.
//
// It speaks Streamable HTTP, with sessions and stateless, and the older
// HTTP+SSE transport. Every request that is not cancelled gets exactly one
// reply, if need be an error made here. A request is sent again only after the
// server has said that it did not take it: an ended session, a stale token, or
// missing parameter headers.
package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"postern/broker/mirror"
	"postern/broker/remote/endpoint"
	"postern/broker/remote/oauth"
	"postern/broker/wire"
	"postern/internal/state"
)

// The transports that [Config] can name.
const (
	Auto       = "auto" // Streamable HTTP, or SSE if the server refuses that
	Streamable = "http"
	SSE        = "sse"
)

// CodeUnavailable is the JSON-RPC error for a request that the server did not answer.
const CodeUnavailable = -31002

// DefaultTimeout is the default of [Config.Timeout].
const DefaultTimeout = 5 * time.Minute

// Writes wait while the frames in flight weigh more than maxLoad. Each weighs
// its size and frameLoad, so at most 512 are in flight.
const (
	maxLoad   = 256 << 20
	frameLoad = 512 << 10
)

// Config describes a remote server.
type Config struct {
	URL       string
	Headers   []string      // "Name: value"
	Transport string        // empty means Auto
	Timeout   time.Duration // how long the server may stay silent on a call
	State     state.Dir     // where `postern login` keeps tokens; empty for none
	Warn      func(string)  // hears of trouble that no reply can carry; may be nil
}

// Conn is a conversation with a remote server.
type Conn struct {
	config Config
	url    *url.URL
	header http.Header
	client *http.Client
	tokens *oauth.Tokens // nil if the user supplies the Authorization header
	params paramHeaders

	ctx     context.Context
	stop    context.CancelCauseFunc
	load    *semaphore.Weighted
	idle    chan func()
	goodbye sync.WaitGroup
	renewal singleflight.Group
	output  *io.PipeReader
	emitter *io.PipeWriter

	writable    context.Context
	stopWriting context.CancelFunc
	barrier     <-chan struct{} // closed once the latest step of the handshake is over; only Write uses it

	mu         sync.Mutex
	pending    map[wire.Key]*call
	session    *session
	initialize *wire.Message // the client's, to open a new session with
	transport  string
}

var errStopped = errors.New("the connection is closed")

// Dial checks config and returns at once: the first frame makes the connection.
func Dial(config Config) (*Conn, error) {
	target, err := endpoint.Parse(config.URL)
	if err != nil {
		return nil, err
	}
	header, err := parseHeaders(config.Headers)
	if err != nil {
		return nil, err
	}
	if password, _ := target.User.Password(); target.User != nil && header.Get("Authorization") == "" {
		(&http.Request{Header: header}).SetBasicAuth(target.User.Username(), password)
	}
	config.Timeout = cmp.Or(config.Timeout, DefaultTimeout)
	c := &Conn{
		config: config, url: target, header: header, client: endpoint.NewClient(),
		load: semaphore.NewWeighted(maxLoad), idle: make(chan func()), pending: map[wire.Key]*call{}, transport: cmp.Or(config.Transport, Auto),
	}
	if config.State != "" && header.Get("Authorization") == "" {
		c.tokens = oauth.NewTokens(config.State, target, c.client)
	}
	c.ctx, c.stop = context.WithCancelCause(context.Background())
	c.writable, c.stopWriting = context.WithCancel(c.ctx)
	c.output, c.emitter = io.Pipe()
	c.params.byTool = map[string][]mirror.Param{}
	return c, nil
}

// Read returns the server's frames, each ending in a line feed.
func (c *Conn) Read(p []byte) (int, error) { return c.output.Read(p) }

// Write sends whole frames. It does not wait for the server, and must not be
// called concurrently.
func (c *Conn) Write(p []byte) (int, error) {
	for frame := range bytes.Lines(p) {
		if err := c.accept(bytes.Clone(frame)); err != nil {
			return 0, err
		}
	}
	// The caller's next step is a blocking read, behind which the calls would wait
	// for another thread to wake.
	runtime.Gosched()
	return len(p), nil
}

func (c *Conn) accept(frame []byte) error {
	message, err := wire.Parse(frame)
	if err != nil {
		return err
	}
	if message.Method == wire.MethodCancelled && c.cancelUnannounced(wire.KeyOf(message.RequestID)) {
		return nil
	}
	weight := int64(frameLoad + len(frame))
	if c.load.Acquire(c.writable, weight) != nil {
		return errStopped
	}
	call := c.newCall(message, false)
	// HTTP keeps no order, but the handshake needs one. A reply never waits: the
	// server may want it before it finishes the handshake.
	barrier := c.barrier
	if message.Method == wire.MethodInitialize || message.Method == "notifications/initialized" {
		c.barrier = call.settled
	}
	c.start(func() {
		defer c.load.Release(weight)
		if barrier != nil && message.Kind != wire.Reply {
			<-barrier
		}
		c.run(call)
	})
	return nil
}

// start runs work on an idle goroutine if there is one: its stack has already
// grown to what net/http needs.
func (c *Conn) start(work func()) {
	select {
	case c.idle <- work:
		return
	default:
	}
	go func() {
		for {
			work()
			select {
			case work = <-c.idle:
			case <-c.writable.Done():
				return
			}
		}
	}()
}

// CloseWrite says that no more frames follow. Read ends once all calls have.
func (c *Conn) CloseWrite() error {
	c.stopWriting()
	c.mu.Lock()
	for _, call := range c.pending {
		if call.isSubscription() {
			call.abort(errCancelled)
		}
	}
	c.mu.Unlock()
	go func() {
		_ = c.load.Acquire(c.ctx, maxLoad) // fails only after Stop
		c.emitter.Close()
	}()
	return nil
}

// Stop abandons all calls, and starts to end the server's session. It does not
// wait for the network: a client may kill Postern at any moment now, and the log
// is not yet sealed.
func (c *Conn) Stop() error {
	c.mu.Lock()
	last := c.session
	c.session = nil
	c.mu.Unlock()
	c.emitter.Close()
	live := last.live()
	c.stop(errStopped)
	if live {
		c.goodbye.Go(last.sayGoodbye)
	}
	return nil
}

// Close is [Conn.Stop], and waits briefly for the server to hear of it.
func (c *Conn) Close() error {
	err := c.Stop()
	c.goodbye.Wait()
	c.client.CloseIdleConnections()
	return err
}

// emit hands one frame to the reader. It fails only when nobody reads any more.
func (c *Conn) emit(frame []byte) { _, _ = c.emitter.Write(frame) }

func (c *Conn) warnf(format string, args ...any) {
	if c.config.Warn != nil && c.ctx.Err() == nil {
		c.config.Warn(fmt.Sprintf(format, args...))
	}
}
