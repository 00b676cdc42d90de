// Package oauthtest is a strict authorization server for tests, in front of an
// MCP endpoint. It approves every valid request at once.
package oauthtest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"golang.org/x/oauth2"
)

// Server issues the tokens "access-1", "access-2" and so on. Only the latest is
// valid, and each refresh token works once.
type Server struct {
	*httptest.Server
	Resource string // the MCP endpoint's URL

	mu        sync.Mutex
	challenge string
	issued    int
	revoked   bool
	from, to  string
}

// Start puts a server in front of mcp until the test ends.
func Start(t testing.TB, mcp http.Handler) *Server {
	s, mux := new(Server), http.NewServeMux()
	s.Server = httptest.NewServer(mux)
	t.Cleanup(s.Close)
	s.Resource = s.URL + "/mcp"
	for path, document := range map[string]string{
		"GET /metadata": `{"resource":"@/mcp","authorization_servers":["@/tenant"],"scopes_supported":["everything"]}`,
		"GET /.well-known/openid-configuration/tenant": `{"issuer":"@/tenant","authorization_endpoint":"@/authorize","token_endpoint":"@/token",` +
			`"registration_endpoint":"@/register","code_challenge_methods_supported":["S256"],"authorization_response_iss_parameter_supported":true}`,
		"POST /register": `{"client_id":"client"}`,
	} {
		mux.HandleFunc(path, s.locked(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, s.altered(strings.ReplaceAll(document, "@", s.URL)))
		}))
	}
	mux.HandleFunc("GET /authorize", s.locked(s.authorize))
	mux.HandleFunc("POST /token", s.locked(s.token))
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if s.accepts(r.Header.Get("Authorization")) {
			mcp.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer resource_metadata="%s/metadata", scope="read"`, s.URL))
		w.WriteHeader(http.StatusUnauthorized)
	})
	return s
}

// Alter replaces a text in all metadata, redirects and tokens from now on.
func (s *Server) Alter(from, to string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.from, s.to = from, to
}

// Revoke voids the access token, but not the refresh token.
func (s *Server) Revoke() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.revoked = true
}

func (s *Server) accepts(authorization string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.revoked && authorization == fmt.Sprint("Bearer access-", s.issued)
}

func (s *Server) altered(text string) string { return strings.Replace(text, s.from, s.to, 1) }

func (s *Server) locked(handle http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		handle(w, r)
	}
}

func (s *Server) authorize(w http.ResponseWriter, r *http.Request) {
	answer := url.Values{"state": {r.FormValue("state")}, "iss": {s.URL + "/tenant"}}
	if r.FormValue("client_id") == "client" && r.FormValue("code_challenge_method") == "S256" && r.FormValue("resource") == s.Resource {
		s.challenge = r.FormValue("code_challenge")
		answer.Set("code", "granted")
	}
	http.Redirect(w, r, s.altered(r.FormValue("redirect_uri")+"?"+answer.Encode()), http.StatusFound)
}

func (s *Server) token(w http.ResponseWriter, r *http.Request) {
	valid := r.FormValue("code") == "granted" && oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) == s.challenge
	if r.FormValue("grant_type") == "refresh_token" {
		valid = r.FormValue("refresh_token") == fmt.Sprint("refresh-", s.issued)
	}
	w.Header().Set("Content-Type", "application/json")
	if !valid || r.FormValue("client_id") != "client" || r.FormValue("resource") != s.Resource {
		w.WriteHeader(http.StatusBadRequest)
		_, _ = io.WriteString(w, `{"error":"invalid_grant"}`)
		return
	}
	s.issued, s.revoked = s.issued+1, false
	fmt.Fprintf(w, s.altered(`{"access_token":"access-%d","refresh_token":"refresh-%[1]d","token_type":"Bearer","expires_in":3600}`), s.issued)
}
