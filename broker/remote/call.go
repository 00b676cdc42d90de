package remote

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"postern/broker/remote/endpoint"
	"postern/broker/wire"
)

const (
	// briefTimeout bounds the server's silence on a message that gives it no work to do.
	briefTimeout = 30 * time.Second
	// drainTimeout is how long an answered call's stream may take to end, so that
	// its connection can be used again.
	drainTimeout = time.Second
)

var errCancelled = errors.New("the client cancelled the request")

// A call is one message on its way to the server and, for a request, the wait
// for its reply.
type call struct {
	wire.Message
	private bool // made here, so the client must not see the reply

	ctx      context.Context
	abort    context.CancelCauseFunc
	patience time.Duration
	silence  *time.Timer
	sent     atomic.Bool // it may have reached the server

	once    sync.Once
	settled chan struct{} // closed when it is answered, has failed or needs no answer
	reply   wire.Message  // valid once settled
}

func (c *Conn) newCall(message wire.Message, private bool) *call {
	k := &call{Message: message, private: private, settled: make(chan struct{}), patience: min(c.config.Timeout, briefTimeout)}
	switch message.Method {
	case wire.MethodCall, "resources/read", "prompts/get", "tasks/result":
		k.patience = c.config.Timeout
	}
	k.ctx, k.abort = context.WithCancelCause(c.ctx)
	k.silence = time.AfterFunc(k.patience, func() { k.abort(fmt.Errorf("no answer for %v", k.patience)) })
	if message.Kind == wire.Request {
		c.mu.Lock()
		c.pending[wire.KeyOf(message.ID)] = k
		c.mu.Unlock()
	}
	return k
}

func (k *call) isSubscription() bool { return k.Method == "subscriptions/listen" }

func (k *call) isSettled() bool {
	select {
	case <-k.settled:
		return true
	default:
		return false
	}
}

// heard notes a sign of life. A subscription may be silent from then on.
func (k *call) heard() {
	switch {
	case k.isSubscription():
		k.silence.Stop()
	case !k.isSettled():
		k.silence.Reset(k.patience)
	}
}

// settle ends the wait for k. Of all who try, only the first has its reply passed on.
func (c *Conn) settle(k *call, reply wire.Message) {
	k.once.Do(func() {
		c.mu.Lock()
		if key := wire.KeyOf(k.ID); c.pending[key] == k {
			delete(c.pending, key)
		}
		c.mu.Unlock()
		if k.reply = reply; reply.Frame != nil && !k.private {
			c.emit(reply.Frame)
		}
		close(k.settled)
		k.silence.Reset(drainTimeout)
	})
}

// run takes a call to its end.
func (c *Conn) run(k *call) {
	err := c.route(k)
	if k.Method == wire.MethodCancelled {
		c.cancel(wire.KeyOf(k.RequestID))
	}
	var reply wire.Message
	switch {
	case err == nil, k.isSettled(), errors.Is(context.Cause(k.ctx), errCancelled):
	case k.Kind == wire.Request:
		reply.Frame = c.errorFrame(k, err)
	case !errors.Is(err, errSessionEnded): // the next request opens another, or says why not
		c.warnf("%s did not take a message: %v", endpoint.Origin(c.url), k.explain(err))
	}
	c.finish(k, reply)
}

func (c *Conn) finish(k *call, reply wire.Message) {
	c.settle(k, reply)
	k.silence.Stop()
	k.abort(nil)
}

// explain prefers the reason why a call was aborted to how that showed.
func (k *call) explain(err error) error {
	if k.ctx.Err() != nil {
		return context.Cause(k.ctx)
	}
	return endpoint.Cause(err)
}

func (c *Conn) errorFrame(k *call, err error) []byte {
	refusal, refused := errors.AsType[*refusal](err)
	if refused && refusal.rpc != nil {
		return append(wire.Object([]byte(`"jsonrpc":"2.0"`), wire.Member("id", k.ID), wire.Member("error", refusal.rpc)), '\n')
	}
	text := fmt.Sprintf("Postern: remote server %s: %v", endpoint.Origin(c.url), k.explain(err))
	if k.Method == wire.MethodCall && k.sent.Load() {
		text += ". The call may have run, so it was not sent again"
	}
	return wire.NewError(k.ID, CodeUnavailable, text)
}

func (c *Conn) lookUp(key wire.Key) *call {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pending[key]
}

func (c *Conn) cancel(key wire.Key) {
	if k := c.lookUp(key); k != nil {
		k.abort(errCancelled)
	}
}

// cancelUnannounced cancels a request as the stateless protocol does, by closing
// its stream. It reports false if the server must be told instead.
func (c *Conn) cancelUnannounced(key wire.Key) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	k := c.pending[key]
	if c.initialize != nil && (k == nil || k.Version == "") || c.transport == SSE {
		return false
	}
	if k != nil {
		k.abort(errCancelled)
	}
	return true
}
