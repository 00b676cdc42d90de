package audit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"postern/internal/atomicfile"
)

// RetiredKeys names the folder that keeps the keys which [RotateKey] replaced.
// It is as secret as the key file.
func RetiredKeys(keyPath string) string { return keyPath + ".retired" }

// RotateKey replaces the key at path with a new one. The old key is kept, since
// only it can open or seal the logs that it signed.
func RotateKey(path string) (old, fresh *Key, err error) {
	if _, err := LoadKey(path); err != nil {
		return nil, nil, err
	}
	// Two rotations at once would lose the key between them.
	if err := os.MkdirAll(RetiredKeys(path), 0o700); err != nil {
		return nil, nil, err
	}
	turn, err := openLocked(filepath.Join(RetiredKeys(path), ".lock"), os.O_CREATE)
	if err != nil {
		return nil, nil, err
	}
	defer turn.Close()
	if old, err = LoadKey(path); err != nil {
		return nil, nil, err
	}
	err = old.saveNew(filepath.Join(RetiredKeys(path), old.PublicKey().String()))
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, nil, fmt.Errorf("cannot keep the old key: %w", err)
	}
	if err := os.Chmod(path, 0o600); err != nil { // Replace keeps the mode.
		return nil, nil, err
	}
	fresh = randomKey()
	return old, fresh, atomicfile.Replace(path, fresh.encode(), 0o600)
}

// Keyring is a user's current key, then the retired ones.
type Keyring []*Key

// LoadKeyring reads a key file and its retired keys.
func LoadKeyring(path string) (Keyring, error) {
	current, err := LoadKey(path)
	if err != nil {
		return nil, err
	}
	ring := Keyring{current}
	entries, err := os.ReadDir(RetiredKeys(path))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if _, err := ParsePublicKey(entry.Name()); err != nil {
			continue
		}
		key, err := LoadKey(filepath.Join(RetiredKeys(path), entry.Name()))
		if err != nil {
			return nil, err
		}
		ring = append(ring, key)
	}
	return ring, nil
}

// PublicKeys returns the keys that verify the ring's logs.
func (r Keyring) PublicKeys() []PublicKey {
	public := make([]PublicKey, len(r))
	for i, key := range r {
		public[i] = key.PublicKey()
	}
	return public
}

// Find returns the ring's key with the given public half, or nil.
func (r Keyring) Find(public PublicKey) *Key {
	for _, key := range r {
		if key.PublicKey() == public {
			return key
		}
	}
	return nil
}
