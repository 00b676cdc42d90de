package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"postern/broker"
	"postern/broker/gateway/auth"
	"postern/broker/wire"
	"postern/policy"
)

// The gateway's own rules.
const (
	ruleTenant = "gateway.tenant" // names what is another tenant's
	ruleMethod = "gateway.method" // asks for more than the gateway offers to this token
)

// handle returns the reply to a message, or nil if there is none.
func (g *Gateway) handle(ctx context.Context, c *caller, m *wire.Message) (status int, reply []byte) {
	if m.Kind != wire.Request {
		g.accept(c, m)
		return http.StatusAccepted, nil
	}
	switch {
	case c.stateless && slices.Contains(sessionOnly, m.Method):
	case m.Method == wire.MethodInitialize, m.Method == wire.MethodDiscover:
		return http.StatusOK, g.introduce(ctx, c, m)
	case m.Method == wire.MethodPing:
		return http.StatusOK, wire.NewResult(m.ID, []byte("{}"))
	case m.Method == wire.MethodCall:
		return g.call(ctx, c, m)
	case m.Method == wire.MethodList && !g.config.NoPrefix:
		return http.StatusOK, g.listAll(ctx, c, m)
	case m.Method == wire.MethodList && !g.currentPolicy().MayList(g.only(), c.Scopes):
		return http.StatusOK, wire.NewResult(m.ID, c.shape(m.Method, []byte(`{"tools":[]}`)))
	case m.Method == wire.MethodList, g.offersAll(c):
		return g.forward(ctx, c, g.only(), m)
	case m.Method == wire.MethodListen && c.stateless:
		return http.StatusOK, g.listenToNothing(ctx, c, m)
	}
	refusal := broker.Deny(ruleMethod, "the gateway does not offer this method to this token", "")
	g.recordRefusal(c.tenant, "", m, refusal)
	return c.statusOf(wire.CodeMethodNotFound), wire.NewError(m.ID, wire.CodeMethodNotFound, broker.Explain(refusal))
}

func (g *Gateway) only() string { return g.config.Servers[0].Name }

// offersAll reports whether a caller gets resources, prompts and the rest
// beside tools. Scopes cannot name those, so it takes one for the whole server.
func (g *Gateway) offersAll(c *caller) bool {
	p := g.currentPolicy()
	// Only a glob for every name matches both of these.
	return g.config.NoPrefix && p.Lists(g.only(), "", c.Scopes) && p.Lists(g.only(), "**", c.Scopes)
}

// accept takes a notification or a reply. Other notifications concern the
// client's conversation with the gateway, not the gateway's with a server.
func (g *Gateway) accept(c *caller, m *wire.Message) {
	switch {
	case c.session == nil:
	case m.Method == wire.MethodCancelled:
		c.session.cancel(m.RequestID)
	case m.Kind == wire.Reply:
		if q := c.session.take(m.ID); q != nil {
			_ = q.link.inbox.push(wire.Replace(m.Frame, m.ID, q.id)) // if the server is gone, so is the call
		}
	case !strings.HasPrefix(m.Method, "notifications/"):
		g.recordRefusal(c.tenant, "", m, broker.Deny(broker.RuleFrame, "it has no id", ""))
	}
}

// call routes a tool call. One that no scope covers is refused here, so that
// it starts no server.
func (g *Gateway) call(ctx context.Context, c *caller, m *wire.Message) (int, []byte) {
	server, tool := g.only(), m.Name
	if !g.config.NoPrefix {
		server, tool, _ = strings.Cut(m.Name, separator)
	}
	_, known := g.servers[server]
	// The broker decides by the present policy, so an older one may send a call on.
	p := g.lastPolicy.Load()
	if !p.Lists(server, tool, c.Scopes) {
		p = g.currentPolicy()
	}
	if known && tool != "" && p.Lists(server, tool, c.Scopes) {
		return g.forward(ctx, c, server, m)
	}
	refused := *m
	refusal := p.Decide(policy.Action{Server: server, Method: m.Method, Tool: tool, Scopes: c.Scopes})
	if known {
		refused.Name = tool
	} else {
		server = ""
	}
	if refusal.Verdict != policy.Deny || tool == "" {
		refusal = broker.Deny(broker.RuleUnknown, fmt.Sprintf("there is no tool %q", m.Name), "Call a tool from tools/list.")
	}
	g.recordRefusal(c.tenant, server, &refused, refusal)
	return http.StatusOK, wire.NewError(m.ID, wire.CodeInvalidParams, broker.Explain(refusal))
}

// forward takes a request through a link, and returns its reply. Streams cannot
// be resumed, so a lost connection cancels the request too.
func (g *Gateway) forward(ctx context.Context, c *caller, server string, m *wire.Message) (int, []byte) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if c.session != nil {
		defer c.session.track(m.ID, cancel)()
	}
	status, reply := g.convey(ctx, c, server, m)
	if reply == nil && c.Revoked() {
		return http.StatusUnauthorized, failure(m, auth.ErrRevoked)
	}
	return status, reply
}

// convey returns no reply if the request was cancelled or the token revoked.
func (g *Gateway) convey(ctx context.Context, c *caller, server string, m *wire.Message) (int, []byte) {
	l, err := g.acquire(ctx, c, server)
	if errors.Is(err, context.Canceled) {
		return http.StatusOK, nil
	} else if err != nil {
		return http.StatusOK, failure(m, err)
	}
	defer g.release(l)
	tool := m.Name
	if !g.config.NoPrefix {
		tool = strings.TrimPrefix(tool, server+separator)
	}
	switch {
	case m.Method == wire.MethodCall && c.stateless:
		params, err := l.paramsOf(ctx, tool)
		if err != nil && c.sendsParams() {
			return http.StatusOK, failure(m, fmt.Errorf("the Mcp-Param headers cannot be checked: %w", err))
		}
		if problem := mismatch(c, m, params); problem != nil {
			return http.StatusBadRequest, problem
		}
	case m.Method == wire.MethodListen && c.stateless && !l.stateless:
		return http.StatusOK, g.listenToNothing(ctx, c, m)
	case c.session != nil && m.Method == "resources/subscribe":
		if !c.session.follow(wire.String(wire.Get(m.Params, "uri"))) {
			return http.StatusOK, failure(m, errors.New("this session has too many subscriptions"))
		}
	case c.session != nil && m.Method == "resources/unsubscribe":
		uri := wire.String(wire.Get(m.Params, "uri"))
		c.session.unfollow(uri)
		if slices.ContainsFunc(g.sessionsOf(c.tenant), func(s *session) bool { return s.follows(uri) }) {
			return http.StatusOK, wire.NewResult(m.ID, []byte("{}"))
		}
	}

	x := &exchange{caller: c, id: m.ID, progress: wire.Get(m.Meta, "progressToken")}
	if !c.batched {
		x.events = newStream()
	}
	defer l.register(x).forget()
	if ctx.Err() != nil || c.revokedSince() { // while the server was starting
		return http.StatusOK, nil
	}
	if err := l.inbox.push(x.translate(m, tool)); err != nil {
		return http.StatusOK, failure(m, err)
	}
	if reply := g.await(ctx, c, waitFor{events: x.events, reply: x.reply, endless: m.Method == wire.MethodListen}); reply != nil {
		return c.receive(m, reply)
	}
	x.cancel()
	return http.StatusOK, nil
}

func failure(m *wire.Message, err error) []byte {
	return wire.NewError(m.ID, wire.CodeInternal, "Postern: "+err.Error())
}

// listenToNothing holds a subscription open where no change could be reported.
func (g *Gateway) listenToNothing(ctx context.Context, c *caller, m *wire.Message) []byte {
	meta := wire.Member("_meta", wire.Object(wire.Member(metaSubscription, m.ID)))
	c.out.event(wire.NewRequest(nil, "notifications/subscriptions/acknowledged", wire.Object(meta, []byte(`"notifications":{}`))))
	g.await(ctx, c, waitFor{endless: true})
	return wire.NewResult(m.ID, c.shape(m.Method, wire.Object(meta)))
}
