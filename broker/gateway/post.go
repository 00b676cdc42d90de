package gateway

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"postern/broker"
	"postern/broker/wire"
	"postern/policy"
)

// post takes one message, or a batch of them.
func (g *Gateway) post(ctx context.Context, c *caller, body []byte) {
	frame := wire.OneLine(body)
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
