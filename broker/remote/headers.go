package remote

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"postern/broker/wire"
	"postern/internal/cli"
)

// parseHeaders reads the user's headers. Its errors never show a value.
func parseHeaders(lines []string) (http.Header, error) {
	header := http.Header{}
	for _, line := range lines {
		name, value, found := strings.Cut(line, ":")
		name, value = http.CanonicalHeaderKey(strings.TrimSpace(name)), strings.TrimSpace(value)
		switch {
		case !found || !isToken(name):
			return nil, errors.New("a header must look like 'Name: value'")
		case strings.ContainsFunc(value, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }):
			return nil, fmt.Errorf("the value of the header %s has a line break or another control character", name)
		}
		header.Add(name, value)
	}
	if header.Get("User-Agent") == "" {
		header.Set("User-Agent", "postern/"+cli.Version())
	}
	return header, nil
}

// CheckHeaders returns the error that [Dial] would give for these headers.
func CheckHeaders(lines []string) error {
	_, err := parseHeaders(lines)
	return err
}

func isToken(text string) bool {
	return text != "" && isVisibleASCII(text) && !strings.ContainsAny(text, ` "(),/:;<=>?@[\]{}`)
}

func isVisibleASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}

// headers returns those of one request. The protocol's win over the user's.
func (s *session) headers(extra http.Header) http.Header {
	header := maps.Clone(s.conn.header)
	if id := s.id.Load(); id != nil {
		header.Set("Mcp-Session-Id", *id)
	}
	if version := s.version.Load(); version != nil {
		header.Set("Mcp-Protocol-Version", *version)
	}
	maps.Copy(header, extra)
	return header
}

// postHeaders describes a message. The stateless protocol repeats parts of the
// body, for proxies that do not read it.
func (c *Conn) postHeaders(k *call) http.Header {
	header := http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	if k.Version == "" {
		return header
	}
	header.Set("Mcp-Protocol-Version", headerValue(k.Version))
	header.Set("Mcp-Method", headerValue(k.Method))
	switch {
	case k.Method == "tools/call":
		c.params.mirror(header, k.Name, k.Arguments)
		fallthrough
	case k.Method == "prompts/get":
		header.Set("Mcp-Name", headerValue(k.Name))
	case k.Method == "resources/read":
		header.Set("Mcp-Name", headerValue(wire.String(wire.Get(k.Params, "uri"))))
	case strings.HasPrefix(k.Method, "tasks/"):
		header.Set("Mcp-Name", headerValue(wire.String(wire.Get(k.Params, "taskId"))))
	}
	return header
}

// headerValue encodes text that a header could not carry unchanged.
func headerValue(text string) string {
	const prefix, suffix = "=?base64?", "?="
	looksEncoded := strings.HasPrefix(text, prefix) && strings.HasSuffix(text, suffix)
	if isVisibleASCII(text) && text == strings.TrimSpace(text) && !looksEncoded {
		return text
	}
	return prefix + base64.StdEncoding.EncodeToString([]byte(text)) + suffix
}
