package auth

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-jose/go-jose/v4/jwt"

	"postern/internal/atomicfile"
	"postern/internal/state"
)

// A revocation is a file named after the token's jti. Only its presence
// counts, so it takes effect with the next request and costs one stat.

func revocationPath(dir state.Dir, id string) string {
	return dir.Path("gateway", "revoked", state.FileName(id))
}

// pasted are the quotes and the line end that a pasted text may bring.
const pasted = "\"' \t\r\n"

// IDOf returns the jti of a text that is a whole token, whoever signed it.
func IDOf(text string) (id string, isToken bool) {
	token, err := jwt.ParseSigned(strings.TrimPrefix(strings.Trim(text, pasted), "Bearer "), algorithms)
	if err != nil {
		return "", false
	}
	var c jwt.Claims
	_ = token.UnsafeClaimsWithoutVerification(&c) // unreadable claims have no jti
	return c.ID, true
}

// PrepareRevocations creates their folder, so that it belongs to the service's
// account even if an administrator is the first to revoke.
func PrepareRevocations(dir state.Dir) error {
	return os.MkdirAll(filepath.Dir(revocationPath(dir, "")), 0o700)
}

// Revoke makes every gateway on the state folder refuse the token with this jti.
// Quotes and space around it may be its own or not, so both readings are revoked.
func Revoke(dir state.Dir, id string) error {
	if err := PrepareRevocations(dir); err != nil {
		return err
	}
	for _, reading := range slices.Compact([]string{id, strings.Trim(id, pasted)}) {
		if err := atomicfile.Create(revocationPath(dir, reading), nil, 0o600); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// Revoked reports whether the token is revoked, or that cannot be ruled out.
func (i *Identity) Revoked() bool {
	if i.revocation == "" {
		return false
	}
	_, err := os.Lstat(i.revocation)
	return !errors.Is(err, fs.ErrNotExist)
}
