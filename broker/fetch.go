package broker

import (
	"errors"
	"fmt"
	"time"

	"postern/broker/wire"
)

// A client need not list tools before it calls one, so Postern lists them
// itself whenever a call would otherwise rest on an old or missing listing.
const (
	// listingAge matters for servers that change their tools without a word.
	listingAge = time.Minute
	// listingWait is long, because calls are refused when it runs out.
	listingWait = time.Minute
	// firstListingWait is short: a server that has never shown a tool has nothing to differ from.
	firstListingWait = 3 * time.Second
	maxPages         = 10_000
	maxHeld          = 4 << 20 // bytes of waiting messages before the client is held up
)

// hold keeps a client's message back while the tools are being listed, and
// starts that listing if the message needs one. Replies always go on, since
// the server may be waiting for one before it lists. So does the cancellation
// of a call that is under way, which may be what keeps it from listing.
func (t *turn) hold(in *inbound) bool {
	c := &t.catalog
	if in.from != &t.client || in.Kind == wire.Reply || t.ended != nil {
		return false
	}
	if c.fetching && in.Method == wire.MethodCancelled && in.Kind == wire.Notification && t.client.calls[wire.KeyOf(in.RequestID)] != nil {
		return false
	}
	if !c.fetching {
		if !t.needsListing(in) {
			return false
		}
		c.fetching, in.listed = true, true
		t.startFetch(in)
	}
	c.held, c.heldSize = append(c.held, in.retain()), c.heldSize+len(in.Frame)
	if c.heldSize > maxHeld {
		t.mu.Unlock()
		t.flush()
		t.mu.Lock()
		for c.heldSize > maxHeld {
			c.room.Wait()
		}
	}
	return true
}

func (t *turn) needsListing(in *inbound) bool {
	c := &t.catalog
	if in.Kind != wire.Request || in.Method != wire.MethodCall || in.Name == "" || in.listed || t.ended != nil {
		return false
	}
	if len(in.findings) > 0 { // it will be refused, and a listing would carry its _meta to the server
		return false
	}
	current := time.Since(c.checked) < listingAge && (c.names[in.Name] || c.names == nil && !t.hasDefinitions())
	return !current && t.lists(in.Name)
}

// startFetch asks for the first page in this turn, so that the request keeps
// its place behind the client's earlier messages.
func (t *turn) startFetch(cause *inbound) {
	params := []byte("{}")
	switch {
	case cause.Version == "":
	case len(cause.Meta) > maxHeld: // too much to repeat for each page
		params = statelessParams(cause.Version, "{}")
	default:
		params = wire.Object(wire.Member("_meta", wire.Set(cause.Meta, "progressToken", nil)))
	}
	s, l, first := t.session, t.catalog.resume(nil), t.inquire(&t.server, wire.MethodList, params)
	s.workers.Go(func() { s.fetch(l, first, params) })
}

func statelessParams(version, capabilities string) []byte {
	return wire.Object(wire.Member("_meta", wire.Object(
		wire.Member(wire.MetaVersion, wire.Quote(version)), wire.Member(wire.MetaCapabilities, []byte(capabilities)))))
}

// fetch completes a listing, then lets the waiting messages go.
func (s *session) fetch(l *listing, page *call, params []byte) {
	err := s.walk(l, page, params)
	for more, first := true, true; more; first = false {
		// The messages are written before fetching ends, so none can overtake them.
		s.turn(func(t *turn) {
			c := &t.catalog
			if first && err != nil {
				c.names, c.failure, c.checked = nil, err, time.Time{}
				if !t.hasDefinitions() {
					c.checked = time.Now()
				}
				for _, in := range c.held { // or each would wait as long again
					in.listed = true
				}
			}
			c.fetching = len(c.held) > 0
			more = c.fetching && t.release()
		})
	}
}

func (s *session) walk(l *listing, page *call, params []byte) (err error) {
	const (
		step       = 100 * time.Millisecond
		busyFactor = 20 // how much longer a server may take while it has earlier work
	)
	tick := time.NewTicker(step)
	defer tick.Stop()
	for pages, waited := 0, time.Duration(0); pages < maxPages; {
		var reply *inbound
		select {
		case reply = <-page.reply:
			pages++
		case <-tick.C:
			wait, busy := s.patience()
			if busy {
				waited += step / busyFactor
			} else {
				waited += step
			}
			if waited < wait {
				continue
			}
			return fmt.Errorf("it did not list them within %v", wait) // a late reply is dropped quietly
		}
		if reply != nil && reply.Error != nil && l.pages.MayBeWhole() {
			s.turn(func(t *turn) { err = t.complete(l) })
			return err
		}
		if reply == nil || reply.Error != nil {
			return errors.New("it answered tools/list with an error")
		}
		s.turn(func(t *turn) {
			if _, _, err = t.pinPage(l, &reply.Message); err == nil && !l.whole {
				page = t.inquire(&t.server, wire.MethodList, wire.Set(params, "cursor", reply.NextCursor))
			}
		})
		if err != nil || l.whole {
			return err
		}
	}
	return fmt.Errorf("its list has more than %d pages", maxPages)
}

// patience returns how long a listing may take, and whether a server that takes
// one request at a time has yet to reach it. If no tool was ever shown, only the
// server's start counts for that.
func (s *session) patience() (wait time.Duration, busy bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	required := s.hasDefinitions()
	if wait = firstListingWait; required {
		wait = listingWait
	}
	for _, c := range s.client.calls {
		if c.state == forwarded && c.holdsSession() && (required || c.method == wire.MethodInitialize) {
			return wait, true
		}
	}
	return wait, false
}

// release dispatches the waiting messages. It returns false if one of them
// needs a newer listing, which it has then started.
func (t *turn) release() bool {
	c := &t.catalog
	defer c.room.Broadcast()
	for len(c.held) > 0 {
		in := c.held[0]
		if t.needsListing(in) {
			in.listed = true
			t.startFetch(in)
			return false
		}
		c.held[0] = nil
		c.held, c.heldSize = c.held[1:], c.heldSize-len(in.Frame)
		t.dispatch(in)
	}
	return true
}
