package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"postern/broker/mirror"
	"postern/broker/wire"
)

// introduce answers initialize and server/discover. With one server on offer
// as it is, the capabilities and instructions are that server's.
func (g *Gateway) introduce(ctx context.Context, c *caller, m *wire.Message) []byte {
	result := []byte(`{"capabilities":{"tools":{"listChanged":true}}}`)
	native := false
	if g.offersAll(c) {
		l, err := g.acquire(ctx, c, g.only())
		if err != nil {
			return failure(m, err)
		}
		result, native = l.opening, l.stateless == c.stateless
		g.release(l)
	}
	capabilities := wire.Get(result, "capabilities")
	if c.stateless && !native {
		capabilities = withoutSessionFeatures(capabilities)
	}
	if !native {
		instructions := wire.Get(result, "instructions")
		result = wire.Set(wire.Set([]byte("{}"), "capabilities", capabilities), "instructions", instructions)
	}
	if c.stateless {
		result = wire.Set(result, "supportedVersions", supportedVersions())
		if !native {
			result = wire.Set(result, "_meta", wire.Object(wire.Member(metaPrefix+"serverInfo", identity())))
		}
		return wire.NewResult(m.ID, c.shape(m.Method, result))
	}
	version := wire.String(wire.Get(m.Params, "protocolVersion"))
	if !slices.Contains(sessionVersions, version) {
		version = latestSessionVersion
	}
	if !native {
		result = wire.Set(result, "serverInfo", identity())
	}
	c.out.Header().Set(headerSession, g.beginSession(c.tenant, m.Params).id)
	return wire.NewResult(m.ID, wire.Set(result, "protocolVersion", wire.Quote(version)))
}

// withoutSessionFeatures keeps the capabilities that work without a session.
func withoutSessionFeatures(capabilities []byte) []byte {
	var kept [][]byte
	for _, name := range []string{"tools", "resources", "prompts", "completions"} {
		if wire.Get(capabilities, name) != nil {
			kept = append(kept, wire.Member(name, []byte("{}")))
		}
	}
	return wire.Object(kept...)
}

// listAll answers tools/list with one page. A server that fails is left out,
// so that it does not take the others with it; if all do, that is an error.
func (g *Gateway) listAll(ctx context.Context, c *caller, m *wire.Message) []byte {
	if m.Cursor != nil {
		return wire.NewError(m.ID, wire.CodeInvalidParams, "Postern: the gateway gave out no cursor")
	}
	p := g.currentPolicy()
	var names []string
	for _, server := range g.config.Servers {
		if p.MayList(server.Name, c.Scopes) {
			names = append(names, server.Name)
		}
	}
	lists, errs := make([][][]byte, len(names)), make([]error, len(names))
	var group errgroup.Group
	group.SetLimit(min(4, g.config.MaxServers))
	for i, name := range names {
		group.Go(func() error {
			if lists[i], errs[i] = g.listOne(ctx, c, name, len(names) > 1); errs[i] != nil && ctx.Err() == nil {
				g.config.Notify(fmt.Sprintf("%s is left out of a listing for tenant %s: %v", name, c.Tenant, errs[i]))
			}
			return nil
		})
	}
	_ = group.Wait() // errs has the failures
	if len(errs) > 0 && !slices.Contains(errs, nil) {
		return failure(m, errs[0])
	}
	return wire.NewResult(m.ID, c.shape(m.Method, wire.Object(wire.Member("tools", wire.Array(slices.Concat(lists...)...)))))
}

const (
	listWait  = 20 * time.Second // for one server of several to start; clients give up after a minute
	paramsAge = time.Minute      // for servers that change their tools without a word
)

func (g *Gateway) listOne(ctx context.Context, c *caller, server string, ofSeveral bool) ([][]byte, error) {
	starting := ctx
	if ofSeveral {
		var cancel context.CancelFunc
		starting, cancel = context.WithTimeout(ctx, listWait)
		defer cancel()
	}
	l, err := g.acquire(starting, c, server)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("the server %s is still starting", server)
	}
	if err != nil {
		return nil, err
	}
	defer g.release(l)
	tools, err := l.tools(ctx)
	for i, tool := range tools {
		name := wire.Get(tool, "name")
		tools[i] = wire.Replace(tool, name, wire.Quote(server+separator+wire.String(name)))
	}
	return tools, err
}

// tools returns every page of what the broker lets this link's scopes see.
func (l *link) tools(ctx context.Context) ([][]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	params := []byte("{}")
	if l.stateless {
		params = wire.Object(wire.Member("_meta", statelessMeta(nil)))
	}
	var tools [][]byte
	var pages wire.Pages
	for size := 0; size < wire.MaxFrame; {
		page, err := l.ask(ctx, wire.MethodList, params)
		if pages.EndsAt(page, len(tools)) {
			l.learn(tools)
			return tools, nil
		}
		if err != nil {
			return nil, err
		}
		repeated := pages.Repeats(page)
		if !repeated {
			tools, size = slices.AppendSeq(tools, wire.Elements(page.Tools)), size+len(page.Frame)+1024
		}
		if repeated || page.NextCursor == nil {
			l.learn(tools)
			return tools, nil
		}
		params = wire.Set(params, "cursor", page.NextCursor)
	}
	return nil, fmt.Errorf("the list of %s is larger than 64 MiB", l.key.server)
}

func (l *link) learn(tools [][]byte) {
	params := map[string][]mirror.Param{}
	for _, tool := range tools {
		params[wire.String(wire.Get(tool, "name"))], _ = mirror.Params(wire.Get(tool, "inputSchema"))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.params, l.listed = params, time.Now()
}

// paramsOf returns the arguments of a tool that its caller must repeat in
// headers. A tool that is not listed has none.
func (l *link) paramsOf(ctx context.Context, tool string) ([]mirror.Param, error) {
	lookup := func() ([]mirror.Param, bool) {
		l.mu.Lock()
		defer l.mu.Unlock()
		params, known := l.params[tool]
		return params, known && time.Since(l.listed) < paramsAge
	}
	if params, current := lookup(); current {
		return params, nil
	}
	_, err := l.tools(ctx)
	params, _ := lookup()
	return params, err
}
