// Package auth checks the gateway's bearer tokens, and can issue them for a
// machine that has no identity provider.
package auth

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"postern/internal/state"
)

// Identity is what a valid token says of its holder.
type Identity struct {
	Tenant  string   // from issuer and subject; safe as a file name
	Scopes  []string // sorted, and never nil
	Expires time.Time

	revocation string // the file whose presence revokes it; empty without a jti
}

// Verifier checks the tokens of one issuer. It is safe for concurrent use.
type Verifier struct {
	Issuer, Audience string
	Keys             *Keys
	State            state.Dir
}

// ErrRevoked is the error for a token that was valid.
var ErrRevoked = errors.New("the token is revoked")

var errMalformed = errors.New("the token is not a JWT signed with RS256, ES256 or EdDSA")

// clockSkew is allowed for a token from the future, never for an expired one.
const clockSkew = 30 * time.Second

var algorithms = []jose.SignatureAlgorithm{jose.RS256, jose.ES256, jose.EdDSA}

// Verify returns the identity of a token. Unless the error is [ErrNoKeys] the
// token is at fault; no error quotes it.
func (v *Verifier) Verify(ctx context.Context, token string) (*Identity, error) {
	keys, err := v.Keys.current(ctx)
	if err != nil {
		if _, malformed := jwt.ParseSigned(token, algorithms); malformed != nil {
			return nil, errMalformed
		}
		return nil, err
	}
	digest := sha256.Sum256([]byte(token))
	identity := keys.recall(digest)
	if identity == nil {
		if identity, keys, err = v.check(ctx, token, keys); err != nil {
			return nil, err
		}
		keys.remember(digest, identity)
	}
	switch {
	case !time.Now().Before(identity.Expires):
		return nil, errors.New("the token has expired")
	case identity.Revoked():
		return nil, ErrRevoked
	}
	return identity, nil
}

type claims struct {
	jwt.Claims
	// Providers differ on the name, on whether it is a list, and on null for none.
	Scope *jwt.Audience `json:"scope,omitempty"`
	SCP   *jwt.Audience `json:"scp,omitempty"`
}

// scopes are sorted, and never nil.
func (c claims) scopes() []string {
	scopes := []string{}
	for _, claim := range []*jwt.Audience{c.Scope, c.SCP} {
		if claim != nil {
			scopes = append(scopes, strings.Fields(strings.Join(*claim, " "))...)
		}
	}
	slices.Sort(scopes)
	return slices.Compact(scopes)
}

// check also returns the key set that vouched for the token.
func (v *Verifier) check(ctx context.Context, text string, keys *keySet) (*Identity, *keySet, error) {
	token, err := jwt.ParseSigned(text, algorithms)
	if err != nil {
		return nil, nil, errMalformed
	}
	ok := keys.signed(token)
	if !ok && !keys.has(token.Headers[0].KeyID) { // the keys may have rotated
		if keys, err = v.Keys.refresh(ctx, time.Now()); err != nil {
			return nil, nil, err
		}
		ok = keys.signed(token)
	}
	var c claims
	switch {
	case len(keys.keys) == 0:
		err = errors.New("the issuer publishes no public key that can check a token")
	case !ok:
		err = errors.New("no key of the issuer signed the token")
	case token.UnsafeClaimsWithoutVerification(&c) != nil: // the signature is checked above
		err = errors.New("a claim of the token has the wrong type: exp, nbf and iat are numbers, and iss, sub, aud, jti and scopes are strings")
	case c.Issuer != v.Issuer:
		err = errors.New("the token is from another issuer")
	case !c.Audience.Contains(v.Audience):
		err = errors.New("the token is for another audience")
	case c.Subject == "" || c.Expiry == nil:
		err = errors.New("the token needs the claims sub and exp")
	case time.Until(c.NotBefore.Time()) > clockSkew, time.Until(c.IssuedAt.Time()) > clockSkew:
		err = errors.New("the token is not valid yet")
	}
	if err != nil {
		return nil, nil, err
	}
	identity := &Identity{
		Tenant: state.FileName(fmt.Sprintf("%q %q", c.Subject, c.Issuer)),
		Scopes: c.scopes(), Expires: c.Expiry.Time(),
	}
	if c.ID != "" {
		identity.revocation = revocationPath(v.State, c.ID)
	}
	return identity, keys, nil
}
