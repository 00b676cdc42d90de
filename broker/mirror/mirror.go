// Package mirror makes the HTTP headers in which the stateless protocol repeats
// parts of a request's body, for proxies that do not read it.
package mirror

import (
	"encoding/base64"
	"net/http"
	"strconv"
	"strings"

	"postern/broker/wire"
)

// CodeMismatch is the JSON-RPC error for a header that is missing or unlike the body.
const CodeMismatch = -32020

// Headers returns those that a request needs. params are its tool's, if it calls one.
func Headers(m *wire.Message, params []Param) http.Header {
	header := http.Header{"Mcp-Protocol-Version": {encode(m.Version)}, "Mcp-Method": {encode(m.Method)}}
	switch m.Method {
	case wire.MethodCall:
		for _, p := range params {
			if text, present := spell(wire.Get(m.Arguments, p.Path...)); present {
				header.Set("Mcp-Param-"+p.Name, encode(text))
			}
		}
		fallthrough
	case "prompts/get":
		header.Set("Mcp-Name", encode(m.Name))
	case "resources/read":
		header.Set("Mcp-Name", encode(wire.String(wire.Get(m.Params, "uri"))))
	case "tasks/get", "tasks/update", "tasks/cancel":
		header.Set("Mcp-Name", encode(wire.String(wire.Get(m.Params, "taskId"))))
	}
	return header
}

// spell returns the text of a string, a number or a boolean.
func spell(value []byte) (text string, present bool) {
	switch text = string(value); {
	case value == nil, text == "null", wire.IsObject(value), wire.IsArray(value):
		return "", false
	case value[0] == '"':
		return wire.String(value), true
	}
	if number, err := strconv.ParseFloat(text, 64); err == nil && strings.ContainsAny(text, ".eE") {
		text = strconv.FormatFloat(number, 'f', -1, 64)
	}
	return text, true
}

const prefix, suffix = "=?base64?", "?="

func cutMarks(value string) (inner string, marked bool) {
	inner, opens := strings.CutPrefix(value, prefix)
	inner, closes := strings.CutSuffix(inner, suffix)
	return inner, opens && closes
}

// encode wraps text that a header could not carry unchanged.
func encode(text string) string {
	if _, marked := cutMarks(text); isVisibleASCII(text) && text == strings.TrimSpace(text) && !marked {
		return text
	}
	return prefix + base64.StdEncoding.EncodeToString([]byte(text)) + suffix
}

// Decode returns the text that a header's value stands for, or false if its
// encoding is damaged.
func Decode(value string) (string, bool) {
	inner, marked := cutMarks(value)
	if !marked {
		return value, true
	}
	text, err := base64.StdEncoding.Strict().DecodeString(inner)
	return string(text), err == nil
}

// IsToken reports whether text can name a header (RFC 9110, section 5.6.2).
func IsToken(text string) bool {
	return text != "" && isVisibleASCII(text) && !strings.ContainsAny(text, ` "(),/:;<=>?@[\]{}`)
}

func isVisibleASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}
