//go:build unix

package main

import (
	"bufio"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"postern/broker/wire"
	"postern/internal/testkit"
)

func TestGatewayDoesNotListenUntilItIsSetUp(t *testing.T) {
	s := newSite(t, testPolicy, nil)
	contains(t, s.run(64, "gateway", "--issuer", testIssuer), "!--issuer", "--jwks-url", "--audience", "--policy")
	contains(t, s.run(0, "doctor"), "POSTERN_GATEWAY_JWKS_URL")
	set := []string{"gateway", "--issuer", testIssuer, "--audience", testAudience, "--policy", "policy.json", "--config", "servers.json"}
	contains(t, s.run(64, append(set, "--jwks-url", "http://issuer.example/keys")...), "--jwks-url")
	contains(t, s.run(64, append(set, "--jwks-url", s.provider.url, "--bind", ":0")...), "--behind-proxy")
	for _, origin := range []string{"*", "app.example", "https://*.example", "https://app.example/page", "https://a.example,https://b.example"} {
		contains(t, s.run(64, append(set, "--jwks-url", s.provider.url, "--allow-origin", origin)...), "not one origin")
	}
}

func TestInvalidTokenGets401AndNoRecord(t *testing.T) {
	s := twoServers(t, testPolicy)
	at := func(d time.Duration) *jwt.NumericDate { return jwt.NewNumericDate(time.Now().Add(d)) }
	good := strings.Split(s.token("ann", "echo"), ".")
	for name, token := range map[string]string{
		"none":        "",
		"not a JWT":   "secret",
		"other key":   newProvider(t).token("ann", "all"),
		"issuer":      s.token("ann", "all", func(c *claims) { c.Issuer += "/" }),
		"audience":    s.token("ann", "all", func(c *claims) { c.Audience = jwt.Audience{"other"} }),
		"expired":     s.token("ann", "all", func(c *claims) { c.Expiry = at(-time.Second) }),
		"no expiry":   s.token("ann", "all", func(c *claims) { c.Expiry = nil }),
		"not yet":     s.token("ann", "all", func(c *claims) { c.NotBefore = at(2 * time.Minute) }),
		"no subject":  s.token("", "all"),
		"other scope": good[0] + "." + strings.Split(s.token("ann", "all"), ".")[1] + "." + good[2],
		"unsigned":    base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + good[1] + ".",
	} {
		a := (&client{site: s, token: token}).call("one__echo", `{}`)
		if challenge := a.header.Get("WWW-Authenticate"); a.status != 401 || !strings.Contains(challenge, "/.well-known/oauth-protected-resource/mcp") {
			t.Errorf("%s: status %d, %q", name, a.status, challenge)
		}
	}
	contains(t, s.logs(""), "!decision")
	s.get("/.well-known/oauth-protected-resource/mcp").is(200, testAudience, testIssuer)
}

func TestWithoutKeysNoTokenPasses(t *testing.T) {
	s := newSite(t, testPolicy, map[string][]string{"one": {testkit.Binary(t, "hack/testserver")}})
	down := httptest.NewServer(http.NotFoundHandler())
	defer down.Close()
	s.provider.url = down.URL
	(&client{site: s.start(), token: s.token("ann", "all")}).request("initialize", `{}`).is(503)
	(&client{site: s, token: "secret"}).request("initialize", `{}`).is(401)
}

func TestKeysRotate(t *testing.T) {
	s := twoServers(t, testPolicy)
	first := s.connect(s.token("ann", "all"))
	rsaKey, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	s.rotate("second", jose.RS256, rsaKey)
	s.connect(s.token("ann", "all"))
	ecKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	s.rotate("third", jose.ES256, ecKey)
	s.connect(s.token("ann", "all"))
	first.request("ping", `{}`).is(401)
}

func TestRevocationTakesEffectAtOnce(t *testing.T) {
	s := twoServers(t, testPolicy)
	c := s.connect(s.token("ann", "all"))
	open := make(chan answer)
	go func() { open <- c.call("one__sleep", `{"ms":600000}`) }()
	eventually(t, "the call", func() bool { return strings.Contains(s.logs(""), `"sleep"`) })

	s.run(0, "gateway", "revoke", "ann-all")
	c.call("one__echo", `{}`).is(401, "revoked")
	contains(t, (<-open).body, "revoked")
	contains(t, s.logs(""), `!"echo"`)
	s.connect(s.token("ann", "echo")).call("one__echo", `{}`).is(200, "result")
	contains(t, newSite(t, "", nil).run(1, "gateway", "revoke", "ann-all"), "POSTERN_HOME")
}

func TestRevokeNeverReportsSuccessWhileTheTokenWorks(t *testing.T) {
	s := twoServers(t, testPolicy)
	c := s.connect(s.token("ann", "all"))
	for _, whole := range []string{c.token, "Bearer " + c.token + "\r"} {
		contains(t, s.run(64, "gateway", "revoke", whole), `"ann-all"`, "!"+c.token)
	}
	contains(t, s.run(64, "gateway", "revoke", s.token("ann", "all", func(c *claims) { c.ID = "" })), "without a jti")
	c.request("ping", `{}`).is(200)
	s.run(0, "gateway", "revoke", "\"ann-all\"\r")
	c.request("ping", `{}`).is(401, "revoked")
}

func TestBodyHeldBackUntilAfterARevocationGets401(t *testing.T) {
	s := twoServers(t, testPolicy)
	c := s.connect(s.token("ann", "all"))
	address, _ := url.Parse(s.url)
	conn, err := net.Dial("tcp", address.Host)
	must(t, err)
	defer conn.Close()
	const body = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
	fmt.Fprintf(conn, "POST /mcp HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nMcp-Session-Id: %s\r\nContent-Type: application/json\r\n"+
		"Content-Length: %d\r\nExpect: 100-continue\r\nConnection: close\r\n\r\n", address.Host, c.token, c.session, len(body))
	replies := bufio.NewReader(conn)
	status, _ := replies.ReadString('\n')
	contains(t, status, "100 Continue")
	s.run(0, "gateway", "revoke", "ann-all")
	fmt.Fprint(conn, body)
	rest, _ := io.ReadAll(replies)
	contains(t, string(rest), "HTTP/1.1 401")
	contains(t, s.logs(""), "!decision")
}

func TestLocalIssuerIsSetUpOnPurpose(t *testing.T) {
	s := newSite(t, testPolicy, map[string][]string{"one": {testkit.Binary(t, "hack/testserver")}})
	mint := []string{"gateway", "token", "--subject", "ann", "--scope", "echo", "--json"}
	contains(t, s.run(1, mint...), "--init")
	s.run(0, "gateway", "token", "--init")
	contains(t, s.run(1, "gateway", "token", "--init"), "exists already")
	s.run(64, append(mint, "--ttl", "25h")...)
	token := wire.String(wire.Get([]byte(s.run(0, mint...)), "token"))

	s.startWith("--local-issuer").connect(token).call("one__echo", `{"text":"hi"}`).is(200, `"hi"`)
	s.stop(syscall.SIGTERM)
	(&client{site: s.start(), token: token}).request("initialize", `{}`).is(401)
}

func TestOriginAndHostAreChecked(t *testing.T) {
	s := twoServers(t, testPolicy, "--allow-origin", "https://App.example:443/", "--allow-origin", "http://localhost:8080")
	c := s.connect(s.token("ann", "all"))
	c.request("ping", `{}`, "Origin", "https://evil.example").is(403)
	c.request("ping", `{}`, "Origin", "null").is(403)
	c.request("ping", `{}`, "Host", "evil.example", "Origin", "http://evil.example").is(403)
	c.request("ping", `{}`, "Origin", "https://app.example").is(200)
	c.request("ping", `{}`, "Origin", "http://localhost:8080").is(200)
	c.request("ping", `{}`, "Origin", strings.TrimSuffix(s.url, "/mcp")).is(200)
}

func TestTLSFromFilesSavedOnWindows(t *testing.T) {
	s := newSite(t, testPolicy, map[string][]string{"one": {testkit.Binary(t, "hack/testserver")}})
	donor := httptest.NewTLSServer(nil) // its client trusts its certificate
	defer donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	must(t, err)
	for name, block := range map[string]*pem.Block{"cert.pem": {Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}, "key.pem": {Type: "PRIVATE KEY", Bytes: key}} {
		text := "\ufeff" + strings.ReplaceAll(string(pem.EncodeToMemory(block)), "\n", "\r\n")
		must(t, os.WriteFile(filepath.Join(s.home, name), []byte(text), 0o644))
	}
	response, err := donor.Client().Post(s.start("--tls-cert", "cert.pem", "--tls-key", "key.pem").url, "application/json", nil)
	must(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusUnauthorized || response.TLS == nil {
		t.Errorf("%s gave %s", s.url, response.Status)
	}
}
