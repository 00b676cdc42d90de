package auth

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-jose/go-jose/v4"

	"postern/internal/state"
)

var testKey = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))

// verify checks a token with these claims against a JWKS URL that answers with
// document, in which KEY stands for the key that signed it.
func verify(t *testing.T, document, claims string) (*Identity, error) {
	t.Helper()
	public, keyErr := jose.JSONWebKey{Key: testKey.Public()}.MarshalJSON()
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, strings.Replace(document, "KEY", string(public), 1))
	}))
	defer issuer.Close()
	keys, urlErr := RemoteKeys(issuer.URL)
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: testKey}, nil)
	if err = errors.Join(err, keyErr, urlErr); err != nil {
		t.Fatal(err)
	}
	signed, err := signer.Sign([]byte(`{"iss":"i","aud":"a","exp":99999999999,` + claims + `}`))
	if err != nil {
		t.Fatal(err)
	}
	token, err := signed.CompactSerialize()
	if err != nil {
		t.Fatal(err)
	}
	return (&Verifier{Issuer: "i", Audience: "a", Keys: keys, State: state.Dir(t.TempDir())}).Verify(t.Context(), token)
}

func TestScopesAsProvidersWriteThem(t *testing.T) {
	for claims, want := range map[string]string{
		`"scope":"b a"`: "a,b", `"scp":["b","a"],"scope":"a"`: "a,b", `"scope":null,"scp":"a"`: "a", `"scp":null`: "",
	} {
		identity, err := verify(t, "\ufeff{\"keys\":[KEY]}\r\n", `"sub":"ann",`+claims)
		if err != nil || identity.Scopes == nil || strings.Join(identity.Scopes, ",") != want {
			t.Errorf("%s: got %+v, %v", claims, identity, err)
		}
	}
}

func TestARefusedTokenNamesTheRealCause(t *testing.T) {
	for _, c := range []struct {
		document, claims, cause string
		issuersFault            bool
	}{
		{`{"keys":[KEY]}`, `"sub":42`, "wrong type", false},
		{`{"keys":[]}`, `"sub":"ann"`, "no public key", false},
		{`{"jwks_uri":"https://id.example/keys"}`, `"sub":"ann"`, "jwks_uri", true},
	} {
		_, err := verify(t, c.document, c.claims)
		if err == nil || !strings.Contains(err.Error(), c.cause) || errors.Is(err, ErrNoKeys) != c.issuersFault {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
