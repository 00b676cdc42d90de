package remote

import (
	"bytes"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"postern/broker/wire"
	"postern/internal/jsonscan"
)

const (
	// paramKeyword marks an argument that must also travel as a header.
	paramKeyword = "x-mcp-header"
	// What a server can make Postern remember or ask for is bounded.
	maxParamTools = 10_000
	maxParamDepth = 16
	maxListPages  = 100
)

// sendStateless sends a request of the protocol that has no sessions.
func (c *Conn) sendStateless(k *call) error {
	s := &session{conn: c, postURL: c.url.String()}
	err := s.send(k)
	if refusal, ok := errors.AsType[*refusal](err); !ok || refusal.code() != codeHeaderMismatch || k.Method != "tools/call" || k.sent.Load() {
		return err
	}
	// The tool was never listed, or its schema has changed since.
	known := c.params.of(k.Name)
	meta := wire.Member("_meta", wire.Set(k.Meta, "progressToken", nil))
	params := wire.Object(meta)
	for range maxListPages {
		page, listErr := c.ask(privateID(), "tools/list", params, s.send)
		if listErr != nil || page.NextCursor == nil {
			break
		}
		params = wire.Object(meta, wire.Member("cursor", page.NextCursor))
	}
	if slices.EqualFunc(known, c.params.of(k.Name), param.equal) {
		return err
	}
	return s.send(k)
}

// A param is an argument that is mirrored in a header.
type param struct {
	header string
	path   []string
}

func (p param) equal(other param) bool {
	return p.header == other.header && slices.Equal(p.path, other.path)
}

// paramHeaders remembers the params of each tool that has any.
type paramHeaders struct {
	mu     sync.Mutex
	byTool map[string][]param
}

func (h *paramHeaders) of(tool string) []param {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.byTool[tool]
}

func (h *paramHeaders) set(tool string, params []param) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.byTool, tool)
	if params != nil && len(h.byTool) < maxParamTools {
		h.byTool[tool] = params
	}
}

func (h *paramHeaders) mirror(header http.Header, tool string, arguments []byte) {
	for _, p := range h.of(tool) {
		value := wire.Get(arguments, p.path...)
		switch text := string(value); {
		case value == nil, text == "null", wire.IsObject(value), wire.IsArray(value):
		case value[0] == '"':
			header.Set("Mcp-Param-"+p.header, headerValue(wire.String(value)))
		default:
			if number, err := strconv.ParseFloat(text, 64); err == nil {
				text = strconv.FormatFloat(number, 'f', -1, 64)
			}
			header.Set("Mcp-Param-"+p.header, text)
		}
	}
}

// learnParams reads a page of tools, and returns its frame without those whose
// marks are not valid, which the protocol requires of a client.
func (c *Conn) learnParams(page wire.Message) []byte {
	var kept [][]byte
	dropped := false
	for tool := range wire.Elements(page.Tools) {
		name := wire.String(wire.Get(tool, "name"))
		params, valid := paramsOf(wire.Get(tool, "inputSchema"))
		if c.params.set(name, params); valid {
			kept = append(kept, tool)
		} else {
			dropped = true
			c.warnf("the tool %q is left out: its schema misuses %s", name, paramKeyword)
		}
	}
	if !dropped {
		return page.Frame
	}
	return wire.Replace(page.Frame, page.Tools, wire.Array(kept...))
}

func paramsOf(schema []byte) (params []param, valid bool) {
	marks := 0
	for literal := range jsonscan.Strings(schema) {
		if literal.Key && bytes.Equal(jsonscan.Text(schema[literal.Start:literal.End], nil), []byte(paramKeyword)) {
			marks++
		}
	}
	if marks == 0 {
		return nil, true
	}
	seen := map[string]bool{}
	var walk func(schema []byte, path []string)
	walk = func(schema []byte, path []string) {
		for name, property := range wire.Members(wire.Get(schema, "properties")) {
			path := append(slices.Clip(path), name)
			header := wire.String(wire.Get(property, paramKeyword))
			if isToken(header) && isMirrorable(wire.Get(property, "type")) && !seen[strings.ToLower(header)] {
				seen[strings.ToLower(header)] = true
				params = append(params, param{header, path})
			}
			if len(path) < maxParamDepth {
				walk(property, path)
			}
		}
	}
	walk(schema, nil)
	return params, len(params) == marks
}

// isMirrorable accepts a schema's type, or list of types, that a header can carry.
func isMirrorable(types []byte) bool {
	if !wire.IsArray(types) {
		types = wire.Array(types)
	}
	count := 0
	for name := range wire.Elements(types) {
		if count++; !slices.Contains([]string{"string", "integer", "boolean", "null"}, wire.String(name)) {
			return false
		}
	}
	return count > 0
}
