package gateway

import (
	"net/http"
	"slices"
	"strings"

	"postern/broker/mirror"
	"postern/broker/wire"
)

const (
	paramPrefix   = "Mcp-Param-"
	headerSession = "Mcp-Session-Id"
	headerVersion = "Mcp-Protocol-Version"
)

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

func (c *caller) sendsParams() bool {
	for name := range c.header {
		if strings.HasPrefix(name, paramPrefix) {
			return true
		}
	}
	return false
}
