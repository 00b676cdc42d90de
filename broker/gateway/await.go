package gateway

import (
	"context"
	"time"

	"postern/broker/wire"
)

const (
	revocationCheck = 250 * time.Millisecond // while a request is open
	keepAlive       = 15 * time.Second
)

// waitFor is what a request waits on. Any part may be nil.
type waitFor struct {
	events  *stream
	reply   <-chan *wire.Message
	ended   <-chan struct{}
	endless bool // no reply is due, so it ends with the token and with the gateway
}

// await relays events until the reply comes. It returns nil if the caller has
// gone or lost its right to the reply.
func (g *Gateway) await(ctx context.Context, c *caller, w waitFor) *wire.Message {
	var closing <-chan struct{}
	if w.endless {
		closing = g.closing
	}
	if w.events == nil {
		w.events = &stream{}
	}
	relay := func() {
		for _, frame := range w.events.take() {
			c.out.event(frame)
		}
	}
	valid := func() bool { return !c.revokedSince() && (!w.endless || time.Now().Before(c.Expires)) }
	tick := time.NewTicker(revocationCheck)
	defer tick.Stop()
	for ticks := 1; ; {
		select {
		case <-w.events.ready:
			if !valid() {
				return nil
			}
			relay()
			continue
		case reply := <-w.reply:
			if !valid() {
				return nil
			}
			relay()
			return reply
		case <-tick.C:
			if !valid() {
				return nil
			}
			if ticks++; ticks%int(keepAlive/revocationCheck) == 0 && !c.batched {
				c.out.event(nil)
			}
			continue
		case <-ctx.Done():
		case <-w.ended:
		case <-closing:
		}
		return nil
	}
}
