package oauth

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"postern/broker/remote/endpoint"
	"postern/broker/remote/oauth/oauthtest"
	"postern/internal/state"
)

func tokensFor(t *testing.T, dir, server string) *Tokens {
	t.Helper()
	u, err := endpoint.Parse(server)
	if err != nil {
		t.Fatal(err)
	}
	return NewTokens(state.Dir(dir), u, endpoint.NewClient())
}

// browse approves as a browser would, after a stranger has tried the callback.
func browse(page string) {
	u, _ := url.Parse(page)
	go func() {
		for _, target := range []string{u.Query().Get("redirect_uri") + "?state=guess&code=forged", page} {
			if response, err := http.Get(target); err == nil {
				response.Body.Close()
			}
		}
	}()
}

func TestLoginStoresAndRefreshes(t *testing.T) {
	server, dir := oauthtest.Start(t, http.NotFoundHandler()), t.TempDir()
	tokens := tokensFor(t, dir, server.Resource)
	if err := tokens.Login(t.Context(), Options{Visit: browse, Scopes: []string{"write"}}); err != nil {
		t.Fatal(err)
	}
	stored, _ := tokens.load()
	if info, _ := os.Stat(tokens.path); info.Mode() != 0o600 || !slices.Equal(stored.Scopes, []string{"read", "write"}) {
		t.Errorf("stored %v with mode %v", stored, info.Mode())
	}
	if token, err := tokensFor(t, dir, server.URL+"/other").Current(); token != "" || err != nil {
		t.Errorf("another URL gets %q, %v", token, err)
	}

	// Many sessions are refused at once, and a refresh token is good for one use.
	var sessions sync.WaitGroup
	for range 8 {
		session := tokensFor(t, dir, server.Resource)
		sessions.Go(func() {
			_, _ = session.Current()
			if token, err := session.Replace("access-1"); token != "access-2" || err != nil {
				t.Errorf("got %q, %v", token, err)
			}
		})
	}
	sessions.Wait()
}

// Each refresh may void the token that another call is about to send.
func TestShortLivedTokenIsNotRefreshedForEachCall(t *testing.T) {
	server := oauthtest.Start(t, http.NotFoundHandler())
	server.Alter("3600", "10")
	tokens := tokensFor(t, t.TempDir(), server.Resource)
	if err := tokens.Login(t.Context(), Options{Visit: browse}); err != nil {
		t.Fatal(err)
	}
	first, _ := tokens.Current()
	if second, err := tokens.Current(); first != "access-2" || second != first {
		t.Errorf("got %q, then %q, %v", first, second, err)
	}
}

func TestLoginRefusesWhatDoesNotAddUp(t *testing.T) {
	for want, change := range map[string][2]string{
		"for another resource":          {`/mcp","auth`, `/else","auth`},
		"for another issuer":            {`"issuer":"http://127.0.0.1`, `"issuer":"http://localhost`},
		"PKCE":                          {"S256", "plain"},
		"plain HTTP":                    {`"token_endpoint":"http://127.0.0.1`, `"token_endpoint":"http://issuer.invalid`},
		"must look like":                {`"authorization_endpoint":"http:`, `"authorization_endpoint":"file:`},
		"--client-id":                   {"registration_endpoint", "unknown"},
		"not from the authorization":    {"&iss=http", "&iss=https"},
		"login was refused: access_den": {"code=", "error=access_denied&x="},
	} {
		server, dir := oauthtest.Start(t, http.NotFoundHandler()), t.TempDir()
		server.Alter(change[0], change[1])
		err := tokensFor(t, dir, server.Resource).Login(t.Context(), Options{Visit: browse})
		if stored, _ := filepath.Glob(filepath.Join(dir, "tokens", "*.json")); err == nil || !strings.Contains(err.Error(), want) || stored != nil {
			t.Errorf("%s: got %v, stored %v", want, err, stored)
		}
	}
}

func TestRemoteServerCannotPointAtThisMachine(t *testing.T) {
	local := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("it was called") }))
	defer local.Close()
	if _, err := tokensFor(t, t.TempDir(), "https://mcp.invalid").discoverIssuer(t.Context(), local.URL); err == nil {
		t.Error("the issuer was accepted")
	}
}

func TestFrozenLogin(t *testing.T) {
	const frozen = `{"version":%d,"resource":"https://mcp.example/mcp","token_endpoint":"https://id.example/token","client":{"client_id":"c"},` +
		`"scopes":["read"],"access_token":"a","refresh_token":"r","expiry":"2999-01-01T00:00:00Z"}`
	for version, want := range map[int]string{1: "a <nil>", 2: "is not a login of version 1"} {
		dir := t.TempDir()
		path := filepath.Join(dir, "tokens", "mcp-example-509d57664f363c281ea1501367585725a15c-20bb1af9bc536da6fae3.json")
		if err := cmp.Or(os.Mkdir(filepath.Dir(path), 0o700), os.WriteFile(path, fmt.Appendf(nil, frozen, version), 0o600)); err != nil {
			t.Fatal(err)
		}
		tokens := tokensFor(t, dir, "https://MCP.example:443/mcp/")
		if token, err := tokens.Current(); !strings.HasSuffix(fmt.Sprint(token, " ", err), want) {
			t.Errorf("version %d in %s: %q, %v", version, tokens.path, token, err)
		}
	}
}

// A parameter's value comes back whatever it holds, and only from the Bearer challenge.
func FuzzChallenge(f *testing.F) {
	f.Add(`https://a.example/m?x=1,y`, `a, Bearer error="no"`)
	f.Fuzz(func(t *testing.T, metadata, realm string) {
		metadata = strings.ReplaceAll(metadata, `\`, "")
		quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace
		got := ParseChallenge(http.Header{"Www-Authenticate": {
			fmt.Sprintf(`bearer scope = "a b", realm="%s", resource_metadata="%s"`, quote(realm), quote(metadata)), `Basic error=other`,
		}})
		if got.Metadata != metadata || got.Error != "" || !slices.Equal(got.Scopes, []string{"a", "b"}) {
			t.Fatalf("got %q", got)
		}
	})
}
