package gateway

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"postern/broker"
	"postern/broker/gateway/auth"
	"postern/broker/mirror"
	"postern/broker/wire"
	"postern/internal/jsonscan"
	"postern/policy"
)

// caller is the sender of one HTTP request.
type caller struct {
	*auth.Identity
	arrived   time.Time
	tenant    *tenant
	session   *session // nil before initialize, and for a stateless client
	stateless bool
	wantsLogs bool
	header    http.Header
	out       *response
	batched   bool // its reply is one of several, so no event can precede it
}

// revokedSince looks again unless the request was authenticated a moment ago.
func (c *caller) revokedSince() bool { return time.Since(c.arrived) > moment && c.Revoked() }

// moment is how long a look at a file stands for the present, on the path of a call.
const moment = 20 * time.Millisecond

// hears reports whether the caller may be sent a notification during its call.
func (c *caller) hears(method string) bool {
	return !c.stateless || c.wantsLogs && method == "notifications/message"
}

func (c *caller) sendsParams() bool {
	for name := range c.header {
		if strings.HasPrefix(name, paramPrefix) {
			return true
		}
	}
	return false
}

const (
	paramPrefix   = "Mcp-Param-"
	headerSession = "Mcp-Session-Id"
	headerVersion = "Mcp-Protocol-Version"

	revocationCheck = 250 * time.Millisecond // while a request is open
	keepAlive       = 15 * time.Second
)

// post takes one message, or a batch of them.
func (g *Gateway) post(ctx context.Context, c *caller, body []byte) {
	frame := oneLine(body)
	if wire.IsBatch(frame) {
		g.postBatch(ctx, c, frame)
		return
	}
	message, err := wire.Parse(frame)
	if err != nil {
		c.out.finish(http.StatusBadRequest, g.malformed(c, frame, err))
		return
	}
	c.stateless = message.Version != "" || c.header.Get(headerVersion) >= statelessVersion || message.Method == wire.MethodDiscover
	if problem := checkEnvelope(c, &message); problem != nil {
		c.out.finish(http.StatusBadRequest, problem)
		return
	}
	if !c.stateless && message.Method != wire.MethodInitialize {
		if !g.enterSession(c, &message) {
			return
		}
		defer g.leaveSession(c.session)
	}
	switch status, reply := g.handle(ctx, c, &message); {
	case reply != nil:
		c.out.finish(status, reply)
	case message.Kind == wire.Request: // cancelled: the stream ends without a reply
		c.out.event(nil)
	default:
		c.out.WriteHeader(http.StatusAccepted)
	}
}

// oneLine turns the line breaks between the tokens of a body into spaces. One
// inside a string stays, and makes the frame invalid.
func oneLine(body []byte) []byte {
	if !bytes.ContainsAny(body, "\r\n") {
		return body
	}
	for i := 0; i < len(body); i++ {
		switch body[i] {
		case '\r', '\n':
			body[i] = ' '
		case '"':
			if i = jsonscan.StringEnd(body, i) - 1; i < 0 {
				return body
			}
		}
	}
	return body
}

func (g *Gateway) malformed(c *caller, frame []byte, err error) []byte {
	code := wire.CodeInvalidRequest
	if problem, ok := errors.AsType[*wire.Error](err); ok {
		code = problem.Code
	}
	refusal := broker.Deny(broker.RuleFrame, err.Error(), "")
	g.recordRefusal(c.tenant, "", &wire.Message{Params: frame}, refusal)
	return wire.NewError(wire.Stubs(frame)[0].ID, code, broker.Explain(refusal))
}

// postBatch serves 2025-03-26, the one version that has batches.
func (g *Gateway) postBatch(ctx context.Context, c *caller, frame []byte) {
	members, err := wire.Split(frame)
	if err == nil && (c.header.Get(headerVersion) > "2025-03-26" || c.header.Get("Mcp-Method") != "") {
		err = errors.New("this version of the protocol has no batches")
	}
	if err != nil {
		c.out.finish(http.StatusBadRequest, g.malformed(c, frame, err))
		return
	}
	if !g.enterSession(c, &wire.Message{Params: frame}) {
		return
	}
	defer g.leaveSession(c.session)
	c.batched = true
	replies := make([][]byte, len(members))
	var size atomic.Int64 // of the replies, which are all held until the last
	var group errgroup.Group
	group.SetLimit(16)
	for i, member := range members {
		group.Go(func() error {
			message, err := wire.Parse(member)
			if err == nil && (message.Method == wire.MethodInitialize || message.Version != "") {
				err = errors.New("this message cannot be part of a batch")
			}
			switch {
			case ctx.Err() != nil:
			case err != nil:
				replies[i] = g.malformed(c, member, err)
			case message.Kind == wire.Request && size.Load() > wire.MaxFrame:
				replies[i] = failure(&message, errors.New("the replies to this batch are past 64 MiB; the call was not made"))
			default:
				_, replies[i] = g.handle(ctx, c, &message)
			}
			replies[i] = wire.TrimLineEnd(replies[i])
			size.Add(int64(len(replies[i])))
			return nil
		})
	}
	_ = group.Wait() // no member fails the others
	if replies = slices.DeleteFunc(replies, func(reply []byte) bool { return len(reply) == 0 }); len(replies) == 0 {
		c.out.WriteHeader(http.StatusAccepted)
		return
	}
	c.out.finish(http.StatusOK, wire.Array(replies...))
}

// checkEnvelope returns the error for a message whose version or headers are wrong.
func checkEnvelope(c *caller, message *wire.Message) []byte {
	version := c.header.Get(headerVersion)
	switch {
	case !c.stateless && version != "" && !slices.Contains(sessionVersions, version):
		return unsupported(message.ID, version)
	case !c.stateless:
		return mismatch(c, message, nil)
	case message.Kind != wire.Request:
		return nil
	case message.Version == "" || !wire.IsObject(wire.Get(message.Meta, wire.MetaCapabilities)):
		return wire.NewError(message.ID, wire.CodeInvalidParams, "Postern: _meta needs the protocol version and the client's capabilities")
	case version == message.Version && version != statelessVersion:
		return unsupported(message.ID, version)
	}
	c.wantsLogs = wire.Get(message.Meta, metaPrefix+"logLevel") != nil
	return mismatch(c, message, nil)
}

// mismatch returns the error for a header that does not repeat the body.
func mismatch(c *caller, message *wire.Message, params []mirror.Param) []byte {
	if !c.stateless && c.header["Mcp-Method"] == nil && c.header["Mcp-Name"] == nil {
		return nil
	}
	want := mirror.Headers(message, params)
	for _, param := range params { // an argument that is absent may have no header
		if name := http.CanonicalHeaderKey(paramPrefix + param.Name); want[name] == nil {
			want[name] = nil
		}
	}
	for name, values := range want {
		// In a session the headers are optional, but a proxy may have routed by them.
		if got := c.header[name]; !c.stateless && (got == nil || name == headerVersion) || slices.EqualFunc(got, values, sameText) {
			continue
		}
		return wire.NewError(message.ID, mirror.CodeMismatch, "Postern: the header "+name+" does not agree with the body")
	}
	return nil
}

func sameText(got, want string) bool {
	got, intact := mirror.Decode(got)
	want, _ = mirror.Decode(want)
	return intact && got == want
}

func unsupported(id []byte, version string) []byte {
	const codeUnsupported = -32022
	frame := wire.NewError(id, codeUnsupported, "Postern: this version of the protocol is not supported")
	problem := wire.Get(wire.TrimLineEnd(frame), "error")
	data := wire.Object(wire.Member("supported", supportedVersions()), wire.Member("requested", wire.Quote(version)))
	return wire.Replace(frame, problem, wire.Set(problem, "data", data))
}

// enterSession finds the session that a request names, or answers it.
func (g *Gateway) enterSession(c *caller, message *wire.Message) bool {
	id := c.header.Get(headerSession)
	var foreign bool
	switch c.session, foreign = g.useSession(c.tenant, id); {
	case id == "":
		c.out.reject(http.StatusBadRequest, "send initialize first, and then the header "+headerSession)
	case foreign:
		refusal := policy.Decision{Verdict: policy.Deny, Rule: ruleTenant, Reason: "The session belongs to another tenant."}
		g.recordRefusal(c.tenant, "", message, refusal)
		c.out.finish(http.StatusForbidden, wire.NewError(message.ID, wire.CodeRefused, broker.Explain(refusal)))
	case c.session == nil:
		c.out.reject(http.StatusNotFound, "the session has ended; send initialize again")
	}
	return c.session != nil
}

// manageSession serves GET, the push stream, and DELETE.
func (g *Gateway) manageSession(r *http.Request, c *caller) {
	if c.header.Get(headerSession) == "" || c.header.Get(headerVersion) >= statelessVersion {
		c.out.Header().Set("Allow", "POST")
		c.out.reject(http.StatusMethodNotAllowed, "without a session there is only POST")
		return
	}
	if !g.enterSession(c, &wire.Message{Method: "HTTP " + r.Method}) {
		return
	}
	s := c.session
	defer g.leaveSession(s)
	if r.Method == http.MethodDelete {
		g.mu.Lock()
		g.endSession(s)
		g.mu.Unlock()
		c.out.WriteHeader(http.StatusOK)
		return
	}
	push := &pushStream{newStream(), strings.Join(c.Scopes, " ")}
	s.push.Store(push) // a newer stream takes over
	defer s.push.CompareAndSwap(push, nil)
	c.out.event(nil)
	g.await(r.Context(), c, waitFor{events: push.stream, endless: true, ended: s.ended})
}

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
