package auth

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"postern/internal/state"
)

// An issuer, a tenant's folder and a revocation must mean the same in every release.
func TestStoredFormatsAreFrozen(t *testing.T) {
	dir := state.Dir(t.TempDir())
	const stored = `{"version":1,"issuer":"urn:postern:test","ed25519_seed":"AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="}`
	if err := errors.Join(Revoke(dir, "Token-1"), os.WriteFile(localPath(dir), []byte(stored), 0o600)); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(dir.Path("gateway", "revoked", "token-1-b9cffbdbdd5afded3c3e")); err != nil {
		t.Error(err)
	}
	issuer, err := LoadLocalIssuer(dir)
	if err != nil {
		t.Fatal(err)
	}
	token, err := issuer.Mint("Ann", "a", []string{"y", "x"}, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	verifier := Verifier{Issuer: issuer.Name, Audience: "a", Keys: issuer.Keys(), State: dir}
	identity, err := verifier.Verify(t.Context(), token.Token)
	if err != nil || identity.Tenant != "ann---urn-postern-test-8a1c20e30e81f0c77a65" || strings.Join(identity.Scopes, " ") != "x y" {
		t.Errorf("got %+v, %v", identity, err)
	}

	if err := os.WriteFile(localPath(dir), []byte(strings.Replace(stored, ":1,", ":2,", 1)), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := LoadLocalIssuer(dir); err == nil {
		t.Error("a later version was accepted")
	}
}

func TestStoredRevocationOfAnIDWithQuotesHolds(t *testing.T) {
	const id = `"a" `
	dir := state.Dir(t.TempDir())
	stored := dir.Path("gateway", "revoked", state.FileName(id))
	if err := errors.Join(PrepareRevocations(dir), os.WriteFile(stored, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	for id, want := range map[string]bool{id: true, "a": false} {
		if got := (&Identity{revocation: revocationPath(dir, id)}).Revoked(); got != want {
			t.Errorf("%q revoked: got %v, want %v", id, got, want)
		}
	}
}
