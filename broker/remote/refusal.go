package remote

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"postern/broker/mirror"
	"postern/broker/remote/endpoint"
	"postern/broker/remote/oauth"
	"postern/broker/wire"
	"postern/internal/termtext"
)

// More errors that only a stateless server gives.
const (
	codeMissingCapability  = -32021
	codeUnsupportedVersion = -32022
)

// A refusal is an HTTP answer that is not a success.
type refusal struct {
	status       int
	rpc          []byte // the server's own JSON-RPC error, if the client should get that
	detail       string
	sessionEnded bool
}

func (r *refusal) Error() string {
	detail := r.detail
	if r.rpc != nil {
		detail = wire.String(wire.Get(r.rpc, "message"))
	}
	return strings.TrimSuffix(statusText(r.status)+": "+detail, ": ")
}

func (r *refusal) Is(target error) bool { return r.sessionEnded && target == errSessionEnded }

func (r *refusal) code() int {
	code, _ := strconv.Atoi(string(wire.Get(r.rpc, "code")))
	return code
}

// suggestsSSE reports whether a server of the older transport would answer a POST so.
func (r *refusal) suggestsSSE() bool {
	switch r.code() {
	case mirror.CodeMismatch, codeMissingCapability, codeUnsupportedVersion, wire.CodeMethodNotFound:
		return false
	}
	return r.status == http.StatusBadRequest || r.status == http.StatusNotFound || r.status == http.StatusMethodNotAllowed
}

func statusText(status int) string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, http.StatusText(status)))
}

func (s *session) readRefusal(response *http.Response, tokenErr error) *refusal {
	r := &refusal{status: response.StatusCode}
	challenge := oauth.ParseChallenge(response.Header)
	switch {
	case r.status/100 == 3:
		r.detail = "Postern follows no redirect"
		if target, err := response.Location(); err == nil {
			r.detail += "; if " + endpoint.Show(target.String()) + " is right, use that URL"
		}
	case r.status == http.StatusUnauthorized && s.conn.tokens == nil:
		r.detail = "check the credentials in the server's headers"
	case r.status == http.StatusUnauthorized && tokenErr != nil:
		r.detail = fmt.Sprintf("%v; run: %s", tokenErr, s.conn.loginCommand())
	case r.status == http.StatusUnauthorized:
		r.detail = "the server wants a login; run: " + s.conn.loginCommand()
	case challenge.Error == "insufficient_scope" && s.conn.tokens != nil:
		r.detail = "the login lacks a permission; run: " + s.conn.loginCommand()
		for _, scope := range challenge.PlainScopes() {
			r.detail += " --scope " + scope
		}
	default:
		body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
		if r.rpc = rpcError(body); r.rpc == nil && mediaType(response) != "text/html" {
			r.detail = termtext.Clip(string(oneLine(body)), 200)
		}
		// The protocol says 404. Servers built on the SDK's examples say 400 and why.
		unknown := r.status == http.StatusNotFound && r.code() != wire.CodeMethodNotFound && response.Request.Method == http.MethodPost ||
			r.status == http.StatusBadRequest && bytes.Contains(bytes.ToLower(body), []byte("session id"))
		r.sessionEnded = unknown && (s.onStream || s.id.Load() != nil)
	}
	return r
}

func (c *Conn) loginCommand() string {
	if endpoint.IsPlain(c.config.URL) {
		return "postern login " + c.config.URL
	}
	return "postern login NAME, with this server's name in the client's config"
}

// rpcError returns the error in a body, whatever its id. A server that refuses
// a request unread cannot know the id.
func rpcError(body []byte) []byte {
	body = oneLine(body)
	if !jsontext.Value(body).IsValid() {
		return nil
	}
	rpc := wire.Get(body, "error")
	if jsontext.Value(wire.Get(rpc, "code")).Kind() != '0' || jsontext.Value(wire.Get(rpc, "message")).Kind() != '"' {
		return nil
	}
	return rpc
}
