package broker

import (
	"bytes"
	crand "crypto/rand"
	"math/rand/v2"
	"strconv"
	"time"

	"postern/audit"
	"postern/broker/wire"
)

const (
	maxOpen      = 1 << 16 // requests of one side that have no reply
	maxAbandoned = 4096    // cancelled requests whose late reply is still expected
)

// call is a request from its arrival to its answer.
type call struct {
	from      *side
	id        []byte
	key       wire.Key
	method    string
	tool      string
	stateless bool
	batch     *batch
	started   time.Time

	state    callState
	decision audit.Seq
	recorded bool          // it has that decision
	listing  *listing      // for tools/list: the pages before this one
	withdraw func()        // while asking
	reply    chan *inbound // for a request of Postern's own: gets the reply, or is closed
}

type callState uint8

const (
	asking    callState = iota + 1 // waits for a person; the peer has not seen it
	forwarded                      // allowed, and owed one outcome
	cancelled                      // has its outcome; a reply may still come
	own                            // Postern's, sent in the name of the side
)

func newCall(in *inbound) *call {
	return &call{
		from: in.from, id: bytes.Clone(in.ID), key: wire.KeyOf(in.ID),
		method: in.Method, tool: in.tool(), stateless: in.Version != "",
		batch: in.batch, started: time.Now(),
	}
}

// holdsSession is false for a subscription, which is never meant to finish.
func (c *call) holdsSession() bool {
	return (c.state == asking || c.state == forwarded) && c.method != wire.MethodListen
}

// enter files the call under its id.
func (c *call) enter(state callState) {
	c.leave()
	c.state, c.from.calls[c.key] = state, c
	if c.holdsSession() {
		c.from.awaited++
	}
}

// leave frees the call's id, and reports whether the call still had it.
func (c *call) leave() bool {
	if c.from.calls[c.key] != c {
		return false
	}
	delete(c.from.calls, c.key)
	if c.holdsSession() {
		c.from.awaited--
	}
	return true
}

// cancel handles a side's cancellation of its own request, and reports whether
// the other side should hear of it.
func (t *turn) cancel(from *side, id []byte) bool {
	c := from.calls[wire.KeyOf(id)]
	switch {
	case c == nil, c.state == cancelled:
		return true
	case c.state == own:
		return false
	}
	t.answer(c, nil)
	if c.state == asking {
		c.leave()
		c.withdraw()
		return false
	}
	t.settle(c, audit.Outcome{Status: audit.StatusCancelled})
	// The id stays taken, so that a late reply is still read as what it answers.
	c.enter(cancelled)
	if from.abandoned = append(from.abandoned, c); len(from.abandoned) > maxAbandoned {
		from.abandoned[0].leave()
		from.abandoned = from.abandoned[1:]
	}
	return true
}

// fail answers a call whose real answer will never come.
func (t *turn) fail(c *call, outcome audit.Outcome, reason string) {
	if !c.leave() {
		return
	}
	switch c.state {
	case own:
		close(c.reply)
		return
	case cancelled:
		return
	case asking:
		c.withdraw()
	case forwarded:
		t.settle(c, outcome)
	}
	t.answer(c, wire.NewError(c.id, wire.CodeInternal, "Postern: "+reason))
}

func (t *turn) failAll(from *side, reason string) {
	for _, c := range from.calls {
		t.fail(c, audit.Outcome{Status: audit.StatusLost}, reason)
	}
}

// inquire sends a request of Postern's own to one side. The other side never
// sees it or its reply, and cannot answer it.
func (t *turn) inquire(to *side, method string, params []byte) *call {
	id := t.ownID(to)
	c := &call{from: to.other, id: id, key: wire.KeyOf(id), method: method, reply: make(chan *inbound, 1)}
	if t.ended != nil || t.draining && to == &t.client {
		close(c.reply)
		return c
	}
	c.enter(own)
	t.send(to, wire.NewRequest(id, method, params))
	return c
}

// ownID returns an id that the side's peer is not using, and is unlikely to.
func (t *turn) ownID(to *side) []byte {
	if to == &t.client {
		return wire.Quote("postern-" + crand.Text())
	}
	for { // simple servers take nothing but a 32-bit integer
		id := strconv.AppendInt(nil, 1<<30+rand.Int64N(1<<30), 10)
		if t.client.calls[wire.KeyOf(id)] == nil {
			return id
		}
	}
}
