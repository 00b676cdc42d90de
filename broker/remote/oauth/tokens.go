// Package oauth logs in to a remote MCP server and keeps the login fresh:
// discovery (RFC 9728, RFC 8414), client registration (RFC 7591), the code flow
// with PKCE and a resource indicator (RFC 8707), and refresh.
//
// A login belongs to one URL, and its token is sent to no other.
package oauth

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"postern/broker/remote/endpoint"
	"postern/internal/atomicfile"
	"postern/internal/state"
	"postern/internal/termtext"
	"postern/internal/textfile"
)

const (
	formatVersion  = 1
	maxDocument    = 1 << 20
	requestTimeout = 20 * time.Second
	expiryMargin   = 10 * time.Second // a token this close to its end is refreshed first
)

// login is the stored form of one login.
type login struct {
	Version      int       `json:"version"`
	Resource     string    `json:"resource"`
	TokenURL     string    `json:"token_endpoint"`
	Client       client    `json:"client"`
	Scopes       []string  `json:"scopes"`
	AccessToken  string    `json:"access_token"`
	RefreshToken string    `json:"refresh_token,omitempty"`
	Expiry       time.Time `json:"expiry,omitzero"`
}

// client is how the authorization server knows Postern, in the words of RFC 7591.
type client struct {
	ID         string `json:"client_id"`
	Secret     string `json:"client_secret,omitempty"`
	AuthMethod string `json:"token_endpoint_auth_method,omitempty"`
}

func (c client) authStyle() oauth2.AuthStyle {
	if c.Secret == "" || c.AuthMethod == "client_secret_post" {
		return oauth2.AuthStyleInParams
	}
	return oauth2.AuthStyleInHeader
}

func (l *login) fresh() bool { return l.Expiry.IsZero() || time.Until(l.Expiry) > expiryMargin }

func (l *login) take(token *oauth2.Token) {
	l.AccessToken, l.RefreshToken, l.Expiry = token.AccessToken, token.RefreshToken, token.Expiry.UTC().Truncate(time.Second)
}

// Tokens is the login to one server. It is safe for concurrent use, also by
// several processes. A nil *Tokens has no token.
type Tokens struct {
	path   string
	server *url.URL
	http   *http.Client

	mu      sync.Mutex
	loaded  bool
	current login
	failure error // of the last attempt to get a token
	failed  time.Time
	keep    time.Time // until when a new token is used, even one that lives less than expiryMargin
}

// NewTokens reads nothing yet.
func NewTokens(dir state.Dir, server *url.URL, client *http.Client) *Tokens {
	key := endpoint.Origin(server) + strings.TrimSuffix(server.EscapedPath(), "/") + "?" + server.RawQuery
	// A URL may hold a key, so only the host is legible in the file's name.
	name := state.FileName(fmt.Sprintf("%s %x", server.Hostname(), sha256.Sum256([]byte(key))))
	return &Tokens{path: dir.Path("tokens", name+".json"), server: server, http: client}
}

// Current returns the access token to send, or "" if there is none. An error
// explains why the token may be missing or stale.
func (t *Tokens) Current() (string, error) {
	if t == nil {
		return "", nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.loaded {
		t.current, t.failure = t.load()
		t.loaded = true
	}
	if !t.current.fresh() && time.Now().After(t.keep) {
		t.renew(t.current.AccessToken)
	}
	return t.current.AccessToken, t.failure
}

// Replace returns a token to try instead of one that the server rejected, or "".
func (t *Tokens) Replace(rejected string) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.current.AccessToken == rejected {
		t.renew(rejected)
	}
	if t.current.AccessToken == rejected {
		return "", t.failure
	}
	return t.current.AccessToken, nil
}

// renew takes what `postern login` or another session has stored since, or else
// refreshes. A refresh token may be good for one use, so the file stays locked.
func (t *Tokens) renew(stale string) {
	const retryAfter = 5 * time.Second // calls that queued behind a failure do not each repeat it
	t.failure = t.locked(func() (err error) {
		t.current, err = t.load()
		switch {
		case err != nil, t.current.RefreshToken == "", t.current.AccessToken != stale && t.current.fresh():
			return err
		case time.Since(t.failed) < retryAfter:
			return t.failure
		}
		if err := t.refresh(); err != nil {
			t.failed = time.Now()
			return fmt.Errorf("the login cannot be refreshed: %w", err)
		}
		return t.save(t.current)
	})
}

func (t *Tokens) refresh() error {
	l := &t.current
	// No call's context: a refresh cut short could lose the only valid token.
	ctx, cancel := context.WithTimeout(context.WithValue(context.Background(), oauth2.HTTPClient, t.http), requestTimeout)
	defer cancel()
	// Of oauth2's requests only this one takes extra parameters, and MCP needs "resource".
	request := clientcredentials.Config{
		ClientID: l.Client.ID, ClientSecret: l.Client.Secret, TokenURL: l.TokenURL, AuthStyle: l.Client.authStyle(),
		EndpointParams: url.Values{"grant_type": {"refresh_token"}, "refresh_token": {l.RefreshToken}, "resource": {l.Resource}},
	}
	token, err := request.Token(ctx)
	if err != nil {
		return tokenError(err)
	}
	l.take(token)
	t.keep = time.Now().Add(time.Until(token.Expiry) / 2)
	return nil
}

// tokenError leaves out the body of the response, which may repeat a secret.
func tokenError(err error) error {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return fmt.Errorf("the authorization server answered %d %s", refusal.Response.StatusCode, termtext.Clip(refusal.ErrorCode, 40))
	}
	return endpoint.Cause(err)
}

func (t *Tokens) locked(work func() error) error {
	if err := os.MkdirAll(filepath.Dir(t.path), 0o700); err != nil {
		return err
	}
	lock := flock.New(t.path + ".lock")
	// The holder may be a suspended process, which must not hang every other session.
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout+5*time.Second)
	defer cancel()
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return fmt.Errorf("cannot lock %s: %w", t.path, err)
	}
	defer lock.Close()
	return work()
}

// load returns the zero login if there is none.
func (t *Tokens) load() (login, error) {
	var stored login
	text, err := textfile.Read(t.path, maxDocument)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return login{}, nil
	case err != nil:
		return login{}, err
	case json.Unmarshal(text, &stored) != nil || stored.Version != formatVersion:
		return login{}, fmt.Errorf("%s is not a login of version %d", t.path, formatVersion)
	}
	return stored, nil
}

func (t *Tokens) save(l login) error {
	text, err := json.Marshal(l, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	// Replace would keep a mode that someone has loosened.
	if err := os.Chmod(t.path, 0o600); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return atomicfile.Replace(t.path, append(text, '\n'), 0o600)
}

// Forget deletes the login. The error is [fs.ErrNotExist] if there is none.
func (t *Tokens) Forget() error { return t.locked(func() error { return os.Remove(t.path) }) }
