package launch

import (
	"strings"

	"postern/broker/remote"
	"postern/broker/remote/endpoint"
	"postern/isolate"
)

// dial connects to a remote server.
func (s *Server) dial() error {
	c := s.config
	conn, err := remote.Dial(remote.Config{URL: c.URL, Headers: c.Headers, Transport: c.Transport, State: s.state, Warn: notify})
	if err != nil {
		return err
	}
	var headers []string
	for _, header := range c.Headers {
		name, value, _ := strings.Cut(header, ":")
		headers = append(headers, name+"="+strings.TrimSpace(value))
	}
	s.named(endpoint.Show(c.URL), headers)
	s.upstream = conn
	s.header.Tier, s.header.Missing = isolate.None, []string{"a remote server is not sandboxed"}
	return nil
}
