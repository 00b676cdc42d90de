package launch

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"postern/broker/remote"
	"postern/broker/remote/endpoint"
	"postern/isolate"
)

const notSandboxed = "a remote server is not sandboxed"

// dial connects to a remote server.
func (s *Server) dial() error {
	c := s.config
	conn, err := remote.Dial(remote.Config{
		URL: c.URL, Headers: c.Headers, Transport: c.Transport, Timeout: c.RemoteTimeout, State: s.state, Warn: notify,
	})
	if err != nil {
		return err
	}
	if c.Mode == isolate.Required {
		return fmt.Errorf("--isolate=required cannot be met: %s", notSandboxed)
	}
	s.named(remoteName(c.URL), remote.Secrets(c.URL, c.Headers))
	s.upstream = conn
	s.header.Tier, s.header.Missing = isolate.None, []string{notSandboxed}
	if !c.Quiet {
		notify(fmt.Sprintf("%s is at %s; %s", s.Name, endpoint.Show(c.URL), notSandboxed))
	}
	return nil
}

// remoteName is a URL's host and path. A URL that may hold a key gives its host
// and a digest, which keeps the servers of one host apart.
func remoteName(url string) string {
	u, err := endpoint.Parse(url)
	switch {
	case err != nil:
		return ""
	case endpoint.IsPlain(url):
		return u.Host + strings.TrimSuffix(u.Path, "/")
	}
	sum := sha256.Sum256([]byte(u.RequestURI()))
	return fmt.Sprintf("%s-%x", u.Host, sum[:6])
}
