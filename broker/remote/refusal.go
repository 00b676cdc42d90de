package remote

import (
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
	"postern/policy/secrets"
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
		body := s.readComplaint(response)
		if r.rpc = rpcError(body); r.rpc == nil && mediaType(response) != "text/html" {
			r.detail = termtext.Clip(string(body), 200)
		}
		r.sessionEnded = (s.onStream || s.id.Load() != nil) && r.deniesSession(response.Request.Method, body)
	}
	return r
}

// readComplaint returns the body of a refusal, less the credentials that it may quote.
func (s *session) readComplaint(response *http.Response) []byte {
	var headers []string
	for name := range response.Request.Header {
		headers = append(headers, name+": "+response.Request.Header.Get(name))
	}
	scanner := secrets.New(Secrets(s.conn.config.URL, headers))
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	redact := scanner.RedactText
	if body = wire.OneLine(body); jsontext.Value(body).IsValid() {
		redact = scanner.RedactJSON
	}
	body, _ = redact(body)
	return body
}

// deniesSession reports whether the server says that it does not know the session,
// and so has not taken the request. The protocol says 404; servers built on the
// SDKs' examples say 400. Some servers also give those to a call that ran and
// failed, so a body that could be a tool's own words does not count.
func (r *refusal) deniesSession(method string, body []byte) bool {
	words := string(body)
	if r.rpc != nil {
		words = wire.String(wire.Get(r.rpc, "message"))
	}
	words = strings.Trim(strings.ToLower(words), ". ")
	switch r.status {
	case http.StatusNotFound:
		// An error without an id is not the outcome of a call.
		unread := r.rpc == nil || wire.Get(body, "id") == nil || string(wire.Get(body, "id")) == "null"
		return method == http.MethodPost && r.code() != wire.CodeMethodNotFound && (unread || strings.Contains(words, "session"))
	case http.StatusBadRequest:
		return strings.Contains(words, "no valid session id") || strings.Contains(words, "invalid or missing session id") ||
			r.rpc == nil && words == "invalid session id"
	}
	return false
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
	body = wire.OneLine(body)
	if !jsontext.Value(body).IsValid() {
		return nil
	}
	rpc := wire.Get(body, "error")
	if jsontext.Value(wire.Get(rpc, "code")).Kind() != '0' || jsontext.Value(wire.Get(rpc, "message")).Kind() != '"' {
		return nil
	}
	return rpc
}
