package oauth

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"postern/broker/remote/endpoint"
	"postern/internal/termtext"
)

// resourceMetadata is what a server says of itself (RFC 9728).
type resourceMetadata struct {
	Resource string   `json:"resource"`
	Issuers  []string `json:"authorization_servers"`
	Scopes   []string `json:"scopes_supported"`
}

// issuerMetadata is what an authorization server says of itself (RFC 8414).
type issuerMetadata struct {
	Issuer      string   `json:"issuer"`
	AuthURL     string   `json:"authorization_endpoint"`
	TokenURL    string   `json:"token_endpoint"`
	RegisterURL string   `json:"registration_endpoint"`
	PKCE        []string `json:"code_challenge_methods_supported"`
	AuthMethods []string `json:"token_endpoint_auth_methods_supported"`
	Scopes      []string `json:"scopes_supported"`
	NamesItself bool     `json:"authorization_response_iss_parameter_supported"`
}

// probe asks the server something harmless without a token, over either
// transport, and returns its challenge if it makes one.
func (t *Tokens) probe(ctx context.Context) (Challenge, error) {
	for _, attempt := range [][2]string{{http.MethodPost, `{"jsonrpc":"2.0","id":0,"method":"ping"}`}, {http.MethodGet, ""}} {
		request, err := http.NewRequestWithContext(ctx, attempt[0], t.server.String(), strings.NewReader(attempt[1]))
		if err != nil {
			return Challenge{}, err
		}
		request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		response, err := t.http.Do(request)
		if err != nil {
			return Challenge{}, fmt.Errorf("cannot reach %s: %w", endpoint.Origin(t.server), endpoint.Cause(err))
		}
		response.Body.Close()
		if response.StatusCode == http.StatusUnauthorized {
			return ParseChallenge(response.Header), nil
		}
		if response.StatusCode == http.StatusOK {
			break
		}
	}
	return Challenge{}, nil
}

func (t *Tokens) discoverResource(ctx context.Context) (resourceMetadata, error) {
	challenge, err := t.probe(ctx)
	if err != nil {
		return resourceMetadata{}, err
	}
	origin, path := endpoint.Origin(t.server), strings.TrimSuffix(t.server.EscapedPath(), "/")
	const wellKnown = "/.well-known/oauth-protected-resource"
	places := []string{origin + wellKnown + path, origin + wellKnown}
	if challenge.Metadata != "" {
		places = []string{challenge.Metadata}
	}
	found, err := firstDocument[resourceMetadata](ctx, t, places)
	switch {
	case err != nil && challenge.Metadata != "":
		return found, fmt.Errorf("cannot read the server's OAuth metadata: %w", err)
	case err != nil:
		// Before 2025-06-18 a server was its own authorization server.
		found = resourceMetadata{Resource: origin + path, Issuers: []string{origin}}
	case !covers(found.Resource, t.server):
		// Otherwise a server could collect a token that is meant for another.
		return found, fmt.Errorf("the server's OAuth metadata is for another resource, %s", termtext.Clip(found.Resource, 200))
	case len(found.Issuers) == 0:
		return found, errors.New("the server's OAuth metadata names no authorization server")
	}
	if challenge.Scopes != nil {
		found.Scopes = challenge.Scopes
	}
	return found, nil
}

// covers reports whether resource is the server's URL or a folder above it.
func covers(resource string, server *url.URL) bool {
	u, err := url.Parse(resource)
	return err == nil && endpoint.Origin(u) == endpoint.Origin(server) &&
		strings.HasPrefix(server.Path+"/", strings.TrimSuffix(u.Path, "/")+"/")
}

func (t *Tokens) discoverIssuer(ctx context.Context, issuer string) (issuerMetadata, error) {
	u, err := t.trust(issuer)
	if err != nil {
		return issuerMetadata{}, err
	}
	origin, path := endpoint.Origin(u), strings.TrimSuffix(u.EscapedPath(), "/")
	found, err := firstDocument[issuerMetadata](ctx, t, []string{
		origin + "/.well-known/oauth-authorization-server" + path,
		origin + "/.well-known/openid-configuration" + path,
		origin + path + "/.well-known/openid-configuration",
	})
	switch {
	case err != nil:
		return found, fmt.Errorf("%s offers no OAuth login (%w); if the server takes a key, send it with --header", origin, err)
	case strings.TrimSuffix(found.Issuer, "/") != strings.TrimSuffix(issuer, "/"):
		return found, fmt.Errorf("the metadata at %s is for another issuer, %s", origin, termtext.Clip(found.Issuer, 200))
	case !slices.Contains(found.PKCE, "S256"):
		return found, fmt.Errorf("%s does not offer PKCE with S256, which MCP requires", origin)
	}
	_, authErr := t.trust(found.AuthURL)
	_, tokenErr := t.trust(found.TokenURL)
	return found, errors.Join(authErr, tokenErr)
}

// trust checks a URL that a server has named. Only a server on this machine may
// point at this machine.
func (t *Tokens) trust(text string) (*url.URL, error) {
	u, err := endpoint.Parse(text)
	switch {
	case err != nil:
		return nil, fmt.Errorf("the server names a URL for its login that Postern will not use: %w", err)
	case endpoint.IsLoopback(u) && !endpoint.IsLoopback(t.server):
		return nil, fmt.Errorf("the server names %s for its login, which is on this machine", endpoint.Origin(u))
	}
	return u, nil
}

func firstDocument[T resourceMetadata | issuerMetadata](ctx context.Context, t *Tokens, places []string) (document T, err error) {
	for _, place := range slices.Compact(places) {
		if document, err = exchangeJSON[T](ctx, t, http.MethodGet, place, nil); err == nil {
			break
		}
	}
	return document, err
}

func exchangeJSON[T resourceMetadata | issuerMetadata | client](ctx context.Context, t *Tokens, method, place string, body []byte) (document T, err error) {
	u, err := t.trust(place)
	if err != nil {
		return document, err
	}
	request, err := http.NewRequestWithContext(ctx, method, u.String(), bytes.NewReader(body))
	if err != nil {
		return document, err
	}
	request.Header.Set("Accept", "application/json")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := t.http.Do(request)
	if err != nil {
		return document, endpoint.Cause(err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return document, fmt.Errorf("HTTP %d", response.StatusCode)
	}
	if json.UnmarshalRead(io.LimitReader(response.Body, maxDocument), &document) != nil {
		return document, errors.New("the answer is not the JSON that OAuth defines")
	}
	return document, nil
}
