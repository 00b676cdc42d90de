package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/oauth2"

	"postern/internal/termtext"
)

// Options steer a login. Only Visit is required.
type Options struct {
	// Visit gets the page at which the person approves. It must not block.
	Visit func(page string)
	// ClientID is of a client registered by hand. Without it Postern registers itself.
	ClientID, ClientSecret string
	Scopes                 []string // wanted besides those the server names
	Port                   uint16   // of the callback on loopback; 0 takes a free one
}

// Login runs the flow and stores its tokens. ctx bounds the wait for the person.
func (t *Tokens) Login(ctx context.Context, options Options) error {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(options.Port))))
	if err != nil {
		return fmt.Errorf("cannot listen for the browser's return: %w", err)
	}
	defer listener.Close()
	redirect := "http://" + listener.Addr().String() + "/callback"
	l, issuer, err := t.prepare(ctx, options, redirect)
	if err != nil {
		return err
	}

	config := oauth2.Config{
		ClientID: l.Client.ID, ClientSecret: l.Client.Secret, RedirectURL: redirect, Scopes: l.Scopes,
		Endpoint: oauth2.Endpoint{AuthURL: issuer.AuthURL, TokenURL: issuer.TokenURL, AuthStyle: l.Client.authStyle()},
	}
	state, verifier, resource := rand.Text(), oauth2.GenerateVerifier(), oauth2.SetAuthURLParam("resource", l.Resource)
	options.Visit(config.AuthCodeURL(state, oauth2.S256ChallengeOption(verifier), resource))
	answer, err := awaitCallback(ctx, listener, state)
	if err != nil {
		return err
	}
	// RFC 9207: the code must not go to an issuer other than the one that made it.
	if (issuer.NamesItself || answer.Has("iss")) && answer.Get("iss") != issuer.Issuer {
		return errors.New("the answer is not from the authorization server that was asked")
	}
	if answer.Get("code") == "" {
		return fmt.Errorf("the login was refused: %s", termtext.Clip(strings.TrimSpace(answer.Get("error")+" "+answer.Get("error_description")), 200))
	}

	ctx, cancel := context.WithTimeout(context.WithValue(ctx, oauth2.HTTPClient, t.http), requestTimeout)
	defer cancel()
	token, err := config.Exchange(ctx, answer.Get("code"), oauth2.VerifierOption(verifier), resource)
	if err != nil {
		return fmt.Errorf("cannot get a token: %w", tokenError(err))
	}
	l.take(token)
	return t.locked(func() error { return t.save(l) })
}

// prepare finds out all of a login but its tokens.
func (t *Tokens) prepare(ctx context.Context, options Options, redirect string) (l login, issuer issuerMetadata, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	resource, err := t.discoverResource(ctx)
	if err != nil {
		return l, issuer, err
	}
	if issuer, err = t.discoverIssuer(ctx, resource.Issuers[0]); err != nil {
		return l, issuer, err
	}
	// Asking for one more permission must not lose the others. A login that cannot be read has none.
	earlier, _ := t.load()
	scopes := slices.Concat(resource.Scopes, options.Scopes, earlier.Scopes)
	if len(scopes) > 0 && slices.Contains(issuer.Scopes, "offline_access") {
		scopes = append(scopes, "offline_access") // without it some issuers give no refresh token
	}
	slices.Sort(scopes)
	l = login{Version: formatVersion, Resource: resource.Resource, TokenURL: issuer.TokenURL, Scopes: slices.Compact(scopes)}
	if options.ClientID != "" {
		l.Client = client{options.ClientID, options.ClientSecret, issuer.firstAuthMethod("client_secret_basic", "client_secret_post")}
		return l, issuer, nil
	}
	l.Client, err = t.register(ctx, issuer, redirect, l.Scopes)
	return l, issuer, err
}

// firstAuthMethod returns the first method that the issuer offers, or else the first.
func (m issuerMetadata) firstAuthMethod(methods ...string) string {
	return methods[max(0, slices.IndexFunc(methods, func(method string) bool { return slices.Contains(m.AuthMethods, method) }))]
}

func (t *Tokens) register(ctx context.Context, issuer issuerMetadata, redirect string, scopes []string) (client, error) {
	const remedy = "register an application there, and pass --client-id and --port; its redirect URI is http://127.0.0.1:PORT/callback"
	if issuer.RegisterURL == "" {
		return client{}, errors.New("the authorization server lets no client register itself; " + remedy)
	}
	request, err := json.Marshal(struct {
		Name          string   `json:"client_name"`
		Kind          string   `json:"application_type"`
		Redirects     []string `json:"redirect_uris"`
		GrantTypes    []string `json:"grant_types"`
		ResponseTypes []string `json:"response_types"`
		AuthMethod    string   `json:"token_endpoint_auth_method"`
		Scope         string   `json:"scope,omitempty"`
	}{
		"Postern", "native", []string{redirect}, []string{"authorization_code", "refresh_token"}, []string{"code"},
		issuer.firstAuthMethod("none", "client_secret_basic", "client_secret_post"), strings.Join(scopes, " "),
	})
	if err != nil {
		return client{}, err
	}
	registered, err := exchangeJSON[client](ctx, t, http.MethodPost, issuer.RegisterURL, request)
	if err != nil {
		return client{}, fmt.Errorf("cannot register with the authorization server: %w; %s", err, remedy)
	}
	registered.AuthMethod = cmp.Or(registered.AuthMethod, issuer.firstAuthMethod("client_secret_basic", "client_secret_post"))
	return registered, nil
}

// awaitCallback returns the query of the first request that knows state. Any
// page or program can reach the port, so other requests change nothing.
func awaitCallback(ctx context.Context, listener net.Listener, state string) (url.Values, error) {
	answers := make(chan url.Values, 1)
	server := http.Server{ReadHeaderTimeout: requestTimeout, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.URL.Query().Get("state")), []byte(state)) != 1 {
			http.Error(w, "This is not the login that Postern is waiting for.", http.StatusBadRequest)
			return
		}
		fmt.Fprintln(w, "Postern has the answer. Close this page and return to the terminal.")
		select {
		case answers <- r.URL.Query():
		default:
		}
	})}
	go server.Serve(listener) //nolint:errcheck // it ends with Shutdown
	defer func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = server.Shutdown(ctx) // lets the page finish; a browser's spare connection is not waited for
	}()
	select {
	case answer := <-answers:
		return answer, nil
	case <-ctx.Done():
		return nil, fmt.Errorf("nobody finished the login in the browser: %w", ctx.Err())
	}
}
