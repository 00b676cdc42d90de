package gateway

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"postern/broker/gateway/auth"
	"postern/broker/remote/endpoint"
	"postern/broker/wire"
)

const metadataPath = "/.well-known/oauth-protected-resource"

func (g *Gateway) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/mcp", g.serveMCP)
	mux.HandleFunc("GET "+metadataPath, g.serveMetadata)
	mux.HandleFunc("GET "+metadataPath+"/", g.serveMetadata)
	mux.HandleFunc("GET /healthz", g.serveHealth)
	mux.Handle("GET /metrics", g.metrics.handler)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if problem := g.checkOrigin(r); problem != "" {
			(&response{ResponseWriter: w}).reject(http.StatusForbidden, problem)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

// checkOrigin keeps web pages out, also those that rebind their name to loopback.
func (g *Gateway) checkOrigin(r *http.Request) (problem string) {
	if g.config.LocalOnly && !endpoint.IsLoopback(&url.URL{Host: r.Host}) {
		return "this gateway answers only to a loopback host name; see --behind-proxy"
	}
	for _, origin := range r.Header.Values("Origin") {
		own := g.config.LocalOnly && origin == scheme(r)+"://"+r.Host
		if !own && !slices.Contains(g.config.Origins, origin) {
			return "this origin is not allowed; see --allow-origin"
		}
	}
	return ""
}

func scheme(r *http.Request) string {
	if r.TLS != nil {
		return "https"
	}
	return "http"
}

// resource is the gateway's own URL: the audience, if that is one.
func (g *Gateway) resource(r *http.Request) *url.URL {
	if u, err := url.Parse(g.config.Verifier.Audience); err == nil && u.Host != "" && strings.HasPrefix(u.Scheme, "http") {
		return u
	}
	u := &url.URL{Scheme: "https", Host: r.Host, Path: "/mcp"}
	if g.config.LocalOnly {
		u.Scheme = scheme(r)
	}
	return u
}

// serveMetadata follows RFC 9728.
func (g *Gateway) serveMetadata(w http.ResponseWriter, r *http.Request) {
	body, _ := json.Marshal(struct { // strings always encode
		Resource string   `json:"resource"`
		Servers  []string `json:"authorization_servers"`
		Methods  []string `json:"bearer_methods_supported"`
	}{g.resource(r).String(), []string{g.config.Verifier.Issuer}, []string{"header"}})
	(&response{ResponseWriter: w}).finish(http.StatusOK, body)
}

// serveMCP lets in what may come in. Nothing is read or recorded for a
// request without a valid token.
func (g *Gateway) serveMCP(writer http.ResponseWriter, r *http.Request) {
	arrived := time.Now()
	w := &response{ResponseWriter: writer, timeFrom: arrived}
	defer g.metrics.observe(w, arrived)
	if origin := r.Header.Get("Origin"); origin != "" && allowPage(w, r, origin) {
		return
	}
	identity := g.authenticate(w, r)
	if identity == nil {
		return
	}
	switch {
	case r.ContentLength > wire.MaxFrame:
		w.reject(http.StatusRequestEntityTooLarge, wire.ErrTooLarge.Message)
		return
	case g.disk.full():
		w.reject(http.StatusInsufficientStorage, "the gateway's disk is nearly full, so nothing could be recorded")
		return
	}
	t := g.admit(identity.Tenant)
	if t == nil {
		w.Header().Set("Retry-After", "1")
		w.reject(http.StatusTooManyRequests, errOverBudget.Error())
		return
	}
	c := &caller{Identity: identity, arrived: arrived, tenant: t, header: r.Header, out: w}
	defer g.leave(c)

	switch r.Method {
	case http.MethodPost:
		// A body that did not come with its headers may have been held back until after a revocation.
		if body := c.readBody(r); body != nil && (time.Since(arrived) < time.Millisecond || g.authenticate(w, r) != nil) {
			g.post(r.Context(), c, body)
		}
	case http.MethodGet, http.MethodDelete:
		g.manageSession(r, c)
	default:
		w.Header().Set("Allow", "POST, GET, DELETE")
		w.reject(http.StatusMethodNotAllowed, "use POST")
	}
}

// allowPage adds what a browser needs for an origin that is allowed, and
// reports whether the request was only its preflight.
func allowPage(w *response, r *http.Request, origin string) bool {
	h := w.Header()
	h.Set("Access-Control-Allow-Origin", origin)
	h.Set("Access-Control-Expose-Headers", "Mcp-Session-Id, WWW-Authenticate")
	h.Set("Vary", "Origin")
	if r.Method != http.MethodOptions {
		return false
	}
	h.Set("Access-Control-Allow-Methods", "POST, GET, DELETE")
	h.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	w.WriteHeader(http.StatusNoContent)
	return true
}

var errNoToken = errors.New("send a bearer token")

func (g *Gateway) authenticate(w *response, r *http.Request) *auth.Identity {
	kind, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	challenge, err := "", errNoToken
	if strings.EqualFold(kind, "Bearer") && len(r.Header.Values("Authorization")) == 1 {
		var identity *auth.Identity
		if identity, err = g.config.Verifier.Verify(r.Context(), strings.TrimSpace(token)); err == nil {
			return identity
		}
		challenge = `error="invalid_token", `
	}
	w.Header().Set("Connection", "close") // or the server would wait for the body first
	if errors.Is(err, auth.ErrNoKeys) {
		g.reportKeys(err)
		w.reject(http.StatusServiceUnavailable, auth.ErrNoKeys.Error())
		return nil
	}
	resource := g.resource(r)
	metadata := url.URL{Scheme: resource.Scheme, Host: resource.Host, Path: metadataPath + strings.TrimSuffix(resource.Path, "/")}
	w.Header().Set("WWW-Authenticate", "Bearer "+challenge+"resource_metadata="+strconv.Quote(metadata.String()))
	w.reject(http.StatusUnauthorized, err.Error())
	return nil
}

// reportKeys tells the operator why no token can be checked, once a minute.
func (g *Gateway) reportKeys(err error) {
	if minute := time.Now().Unix() / 60; g.keysReported.Swap(minute) != minute {
		g.config.Notify(err.Error())
	}
}
