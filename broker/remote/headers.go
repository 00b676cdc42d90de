package remote

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"postern/broker/mirror"
	"postern/internal/cli"
)

// parseHeaders reads the user's headers. Its errors never show a value.
func parseHeaders(lines []string) (http.Header, error) {
	header := http.Header{}
	for _, line := range lines {
		name, value, found := strings.Cut(line, ":")
		name, value = http.CanonicalHeaderKey(strings.TrimSpace(name)), strings.TrimSpace(value)
		switch {
		case !found || !mirror.IsToken(name):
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

// postHeaders describes a message.
func (c *Conn) postHeaders(k *call) http.Header {
	header := http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	if k.Version != "" {
		maps.Copy(header, mirror.Headers(&k.Message, c.params.of(k.Name)))
	}
	return header
}
