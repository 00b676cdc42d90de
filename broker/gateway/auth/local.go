package auth

import (
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/go-json-experiment/json"

	"postern/internal/atomicfile"
	"postern/internal/state"
)

// LocalIssuer mints tokens from a key in the state folder. That key is not the
// one that signs logs.
type LocalIssuer struct {
	Version int    `json:"version"`
	Name    string `json:"issuer"`
	Seed    []byte `json:"ed25519_seed"`
}

// MaxLifetime bounds a local token's life.
const MaxLifetime = 24 * time.Hour

func localPath(dir state.Dir) string { return dir.Path("gateway", "issuer.json") }

// CreateLocalIssuer sets up the issuer, and never replaces one.
func CreateLocalIssuer(dir state.Dir) error {
	issuer := LocalIssuer{Version: 1, Name: "urn:postern:" + strings.ToLower(rand.Text()), Seed: make([]byte, ed25519.SeedSize)}
	rand.Read(issuer.Seed)
	data, err := json.Marshal(issuer)
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(localPath(dir)), 0o700)); err != nil {
		return err
	}
	if err = atomicfile.Create(localPath(dir), append(data, '\n'), 0o600); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("a local issuer exists already; to void all its tokens, remove %s first", localPath(dir))
	}
	return err
}

// LoadLocalIssuer reads the issuer that [CreateLocalIssuer] set up.
func LoadLocalIssuer(dir state.Dir) (*LocalIssuer, error) {
	data, err := os.ReadFile(localPath(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("there is no local issuer; set one up with 'postern gateway token --init'")
	} else if err != nil {
		return nil, err
	}
	var issuer LocalIssuer
	if err := json.Unmarshal(data, &issuer); err != nil || issuer.Version != 1 || len(issuer.Seed) != ed25519.SeedSize {
		return nil, fmt.Errorf("%s is damaged, or from a later version of Postern", localPath(dir))
	}
	return &issuer, nil
}

// Keys returns the issuer's public key.
func (l *LocalIssuer) Keys() *Keys {
	keys := []jose.JSONWebKey{{Key: ed25519.NewKeyFromSeed(l.Seed).Public(), KeyID: l.Name}}
	return newKeys(func() ([]jose.JSONWebKey, error) { return keys, nil })
}

// Token is a minted token.
type Token struct {
	Token   string    `json:"token"`
	ID      string    `json:"jti"`
	Expires time.Time `json:"expires"`
}

// Mint signs a token.
func (l *LocalIssuer) Mint(subject, audience string, scopes []string, lifetime time.Duration) (Token, error) {
	key := jose.JSONWebKey{Key: ed25519.NewKeyFromSeed(l.Seed), KeyID: l.Name}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: key}, new(jose.SignerOptions).WithType("at+jwt"))
	if err != nil {
		return Token{}, err
	}
	now := time.Now()
	token := Token{ID: rand.Text(), Expires: now.Add(lifetime).Truncate(time.Second)}
	token.Token, err = jwt.Signed(signer).Claims(claims{
		Claims: jwt.Claims{
			Issuer: l.Name, Subject: subject, Audience: jwt.Audience{audience}, ID: token.ID,
			IssuedAt: jwt.NewNumericDate(now), Expiry: jwt.NewNumericDate(token.Expires),
		},
		Scope: &jwt.Audience{strings.Join(scopes, " ")},
	}).Serialize()
	return token, err
}
