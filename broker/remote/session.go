package remote

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"postern/broker/mirror"
	"postern/broker/wire"
)

// A session is what the server remembers of a client: nothing, an id, or an
// open SSE stream. A client on stdio knows of no such thing, so when the server
// ends one, the client's handshake is replayed to open the next.
type session struct {
	conn     *Conn
	postURL  *url.URL
	onStream bool // HTTP+SSE: replies come on the session's stream
	ctx      context.Context
	end      context.CancelCauseFunc

	id, version atomic.Pointer[string]
}

var errSessionEnded = errors.New("the server ended the session")

func (c *Conn) newSession() *session {
	s := &session{conn: c, postURL: c.url}
	s.ctx, s.end = context.WithCancelCause(c.ctx)
	return s
}

func (s *session) live() bool { return s != nil && s.ctx.Err() == nil }

func (s *session) setVersion(version string) {
	if mirror.IsToken(version) {
		s.version.Store(&version)
	}
}

// adopt makes s the current session.
func (c *Conn) adopt(s *session) {
	c.mu.Lock()
	old := c.session
	c.session = s
	c.mu.Unlock()
	if old != nil {
		old.end(errSessionEnded)
	}
}

// route sends a call in the session that it belongs to.
func (c *Conn) route(k *call) error {
	c.mu.Lock()
	if k.Method == wire.MethodInitialize {
		c.initialize = &k.Message
	}
	stateless := k.Version != "" && c.transport != SSE
	c.mu.Unlock()
	switch {
	case k.Method == wire.MethodInitialize:
		_, err := c.open(k)
		return err
	case stateless:
		return c.sendStateless(k)
	}
	for retried := false; ; retried = true {
		s, err := c.current(k)
		if err != nil {
			return err
		}
		err = s.send(k)
		if err == nil && k.Method == "notifications/initialized" {
			go s.listen()
		}
		if !errors.Is(err, errSessionEnded) || k.sent.Load() || retried {
			return err
		}
	}
}

// open starts a session by sending it an initialize request.
func (c *Conn) open(k *call) (*session, error) {
	c.mu.Lock()
	transport := c.transport
	c.mu.Unlock()
	s, err := c.openOver(transport, k)
	if refusal, ok := errors.AsType[*refusal](err); ok && transport == Auto && refusal.suggestsSSE() {
		var sseErr error
		if s, sseErr = c.openOver(SSE, k); !errors.Is(sseErr, errNotSSE) {
			err = sseErr
		}
	}
	return s, err
}

func (c *Conn) openOver(transport string, k *call) (*session, error) {
	s, err := c.connect(k.ctx, transport)
	if err != nil {
		return nil, err
	}
	// The client's own session is current at once, since the server may ask
	// something before it answers. One opened for it must first finish its handshake.
	if !k.private {
		c.adopt(s)
	}
	if err = s.send(k); err != nil {
		s.end(errSessionEnded)
	}
	return s, err
}

func (c *Conn) connect(ctx context.Context, transport string) (*session, error) {
	s := c.newSession()
	if transport != SSE {
		return s, nil
	}
	if err := s.openStream(ctx); err != nil {
		s.end(err)
		return nil, err
	}
	c.mu.Lock()
	c.transport = SSE
	c.mu.Unlock()
	return s, nil
}

// current returns a live session for k. Calls that find none share one attempt
// to make it.
func (c *Conn) current(k *call) (*session, error) {
	c.mu.Lock()
	s, begun := c.session, c.initialize != nil
	c.mu.Unlock()
	switch {
	case s.live():
		return s, nil
	case begun && k.Kind != wire.Request:
		return nil, errSessionEnded // it would mean nothing in another
	}
	select {
	case result := <-c.renewal.DoChan("", func() (any, error) { return c.renew() }):
		s, _ := result.Val.(*session)
		return s, result.Err
	case <-k.ctx.Done():
		return nil, k.ctx.Err()
	}
}

func (c *Conn) renew() (s *session, err error) {
	c.mu.Lock()
	s, initialize, transport := c.session, c.initialize, c.transport
	c.mu.Unlock()
	switch {
	case s.live():
		return s, nil
	case initialize == nil:
		ctx, cancel := context.WithTimeout(c.ctx, briefTimeout)
		defer cancel()
		s, err = c.connect(ctx, transport)
	default:
		s, err = c.replayHandshake(initialize.Params)
	}
	if err == nil {
		c.adopt(s)
	}
	return s, err
}

func (c *Conn) replayHandshake(params []byte) (s *session, err error) {
	_, err = c.ask(privateID(), wire.MethodInitialize, params, func(k *call) (err error) {
		s, err = c.open(k)
		return err
	})
	if err == nil {
		_, err = c.ask(nil, "notifications/initialized", nil, s.send)
	}
	if err != nil {
		if s != nil {
			s.end(errSessionEnded)
		}
		return nil, fmt.Errorf("cannot open a new session: %v", err) //nolint:errorlint // a refusal of the handshake is not one of the waiting call
	}
	go s.listen()
	// What was listed in the old session may not hold in this one.
	c.emit(wire.NewRequest(nil, "notifications/tools/list_changed", nil))
	return s, nil
}

// ask sends a message of Postern's own, and returns the reply to a request.
func (c *Conn) ask(id []byte, method string, params []byte, send func(*call) error) (wire.Message, error) {
	message, err := wire.Parse(wire.NewRequest(id, method, params))
	if err != nil {
		return message, err
	}
	k := c.newCall(message, true)
	if err = send(k); err != nil {
		err = k.explain(err)
	}
	c.finish(k, wire.Message{})
	if k.reply.Error != nil {
		err = errors.New(wire.String(wire.Get(k.reply.Error, "message")))
	}
	return k.reply, err
}

func privateID() []byte { return wire.Quote("postern-" + rand.Text()) }

// sayGoodbye lets the server free the session. It may decline.
func (s *session) sayGoodbye() {
	if s.id.Load() == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if response, err := s.do(ctx, http.MethodDelete, s.postURL, nil, nil); err == nil {
		response.Body.Close()
	}
}
