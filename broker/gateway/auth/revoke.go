package auth

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"postern/internal/atomicfile"
	"postern/internal/state"
)

// A revocation is a file named after the token's jti. Only its presence
// counts, so it takes effect with the next request and costs one stat.

func revocationPath(dir state.Dir, id string) string {
	return dir.Path("gateway", "revoked", state.FileName(id))
}

// PrepareRevocations creates their folder, so that it belongs to the service's
// account even if an administrator is the first to revoke.
func PrepareRevocations(dir state.Dir) error {
	return os.MkdirAll(filepath.Dir(revocationPath(dir, "")), 0o700)
}

// Revoke makes every gateway on the state folder refuse the token with this jti.
func Revoke(dir state.Dir, id string) error {
	if err := PrepareRevocations(dir); err != nil {
		return err
	}
	if err := atomicfile.Create(revocationPath(dir, id), nil, 0o600); !errors.Is(err, fs.ErrExist) {
		return err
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
