package remote

import (
	"errors"
	"slices"
	"sync"

	"postern/broker/mirror"
	"postern/broker/wire"
)

// What a server can make Postern remember or ask for is bounded.
const (
	maxParamTools = 10_000
	maxListPages  = 100
)

// sendStateless sends a request of the protocol that has no sessions.
func (c *Conn) sendStateless(k *call) error {
	s := &session{conn: c, postURL: c.url}
	err := s.send(k)
	if refusal, ok := errors.AsType[*refusal](err); !ok || refusal.code() != mirror.CodeMismatch || k.Method != wire.MethodCall || k.sent.Load() {
		return err
	}
	// The tool was never listed, or its schema has changed since.
	known := c.params.of(k.Name)
	meta := wire.Member("_meta", wire.Set(k.Meta, "progressToken", nil))
	params := wire.Object(meta)
	for range maxListPages {
		page, listErr := c.ask(privateID(), wire.MethodList, params, s.send)
		if listErr != nil || page.NextCursor == nil {
			break
		}
		params = wire.Object(meta, wire.Member("cursor", page.NextCursor))
	}
	if slices.EqualFunc(known, c.params.of(k.Name), mirror.Param.Equal) {
		return err
	}
	return s.send(k)
}

// paramHeaders remembers the params of each tool that has any.
type paramHeaders struct {
	mu     sync.Mutex
	byTool map[string][]mirror.Param
}

func (h *paramHeaders) of(tool string) []mirror.Param {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.byTool[tool]
}

func (h *paramHeaders) set(tool string, params []mirror.Param) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.byTool, tool)
	if params != nil && len(h.byTool) < maxParamTools {
		h.byTool[tool] = params
	}
}

// learnParams reads a page of tools, and returns its frame without those whose
// marks are not valid, which the protocol requires of a client.
func (c *Conn) learnParams(page wire.Message) []byte {
	var kept [][]byte
	dropped := false
	for tool := range wire.Elements(page.Tools) {
		name := wire.String(wire.Get(tool, "name"))
		params, valid := mirror.Params(wire.Get(tool, "inputSchema"))
		if c.params.set(name, params); valid {
			kept = append(kept, tool)
		} else {
			dropped = true
			c.warnf("the tool %q is left out: its schema misuses x-mcp-header", name)
		}
	}
	if !dropped {
		return page.Frame
	}
	return wire.Replace(page.Frame, page.Tools, wire.Array(kept...))
}
