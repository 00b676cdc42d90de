package gateway

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"postern/broker/mirror"
	"postern/broker/wire"
	"postern/internal/cli"
)

// A caller and a server need not speak the same kind of protocol. This file
// translates between the kinds, and between a caller's ids and a link's.

const (
	statelessVersion     = "2026-07-28"
	latestSessionVersion = "2025-11-25"
	metaPrefix           = "io.modelcontextprotocol/"
)

var (
	sessionVersions = []string{latestSessionVersion, "2025-06-18", "2025-03-26", "2024-11-05"}
	sessionOnly     = []string{wire.MethodInitialize, wire.MethodPing, "logging/setLevel", "resources/subscribe", "resources/unsubscribe"}
	cacheable       = []string{wire.MethodDiscover, wire.MethodList, "resources/list", "resources/templates/list", "prompts/list", "resources/read"}
)

func supportedVersions() []byte {
	versions := [][]byte{wire.Quote(statelessVersion)}
	for _, version := range sessionVersions {
		versions = append(versions, wire.Quote(version))
	}
	return wire.Array(versions...)
}

func identity() []byte {
	return wire.Object([]byte(`"name":"postern-gateway"`), wire.Member("version", wire.Quote(cli.Version())))
}

// statelessMeta adds to meta what a stateless server requires. With no
// capabilities declared, such a server asks nothing back.
func statelessMeta(meta []byte) []byte {
	return wire.Set(wire.Set(meta, wire.MetaVersion, wire.Quote(statelessVersion)), wire.MetaCapabilities, []byte("{}"))
}

func sessionMeta(meta []byte) []byte {
	var kept [][]byte
	for name, value := range wire.Members(meta) {
		if !strings.HasPrefix(name, metaPrefix) {
			kept = append(kept, wire.Member(name, value))
		}
	}
	return wire.Object(kept...)
}

// translate returns a caller's request as the link's server is to get it. The
// arguments keep their bytes.
func (x *exchange) translate(m *wire.Message, tool string) []byte {
	params, meta, prefixed := m.Params, m.Meta, !x.link.gateway.config.NoPrefix
	if x.progress != nil {
		meta = wire.Replace(meta, x.progress, x.number)
	}
	switch {
	case x.caller.stateless && !x.link.stateless:
		meta = sessionMeta(meta)
	case !x.caller.stateless && x.link.stateless:
		meta = statelessMeta(meta)
	case x.caller.stateless && prefixed: // an extension's methods, such as for tasks, name no server
		capabilities := wire.Get(meta, wire.MetaCapabilities)
		meta = wire.Replace(meta, capabilities, wire.Set(capabilities, "extensions", nil))
	}
	if meta != nil {
		params = wire.Set(params, "_meta", meta)
	}
	if prefixed {
		params = wire.Set(params, "name", wire.Quote(tool))
	}
	return wire.NewRequest(x.number, m.Method, params)
}

// receive returns a link's reply as the caller is to get it.
func (c *caller) receive(request, reply *wire.Message) (int, []byte) {
	switch {
	case reply.Error != nil:
		code, _ := strconv.Atoi(string(wire.Get(reply.Error, "code")))
		return c.statusOf(code), wire.Replace(reply.Frame, reply.ID, request.ID)
	case c.stateless:
		return http.StatusOK, wire.NewResult(request.ID, c.shape(request.Method, reply.Result))
	}
	return http.StatusOK, wire.Replace(reply.Frame, reply.ID, request.ID)
}

// shape adds what the stateless protocol requires of a result. Whatever can be
// cached depends on the token, so it is private.
func (c *caller) shape(method string, result []byte) []byte {
	if !c.stateless {
		return result
	}
	if wire.Get(result, "resultType") == nil {
		result = wire.Set(result, "resultType", wire.Quote("complete"))
	}
	if slices.Contains(cacheable, method) && wire.Get(result, "inputRequests") == nil {
		if result = wire.Set(result, "cacheScope", wire.Quote("private")); wire.Get(result, "ttlMs") == nil {
			result = wire.Set(result, "ttlMs", []byte("0"))
		}
	}
	return result
}

// statusOf is the HTTP status that goes with an error code.
func (c *caller) statusOf(code int) int {
	const codeMissingCapability = -32021
	switch {
	case c.stateless && code == wire.CodeMethodNotFound:
		return http.StatusNotFound
	case c.stateless && (code == codeMissingCapability || code == mirror.CodeMismatch):
		return http.StatusBadRequest
	}
	return http.StatusOK
}
