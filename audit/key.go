package audit

import (
	"bytes"
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"postern/internal/atomicfile"
	"postern/internal/textfile"
)

// PublicKey is an Ed25519 public key. Its text form is 64 hex digits.
type PublicKey [ed25519.PublicKeySize]byte

// ParsePublicKey reads the text form of a public key.
func ParsePublicKey(text string) (PublicKey, error) {
	raw, err := ParseHash(text)
	return PublicKey(raw), err
}

func (p PublicKey) String() string { return Hash(p).String() }

func (p PublicKey) MarshalText() ([]byte, error) { return Hash(p).MarshalText() }

func (p *PublicKey) UnmarshalText(text []byte) error { return (*Hash)(p).UnmarshalText(text) }

// Ed25519 returns the key as the standard library takes it.
func (p PublicKey) Ed25519() ed25519.PublicKey { return p[:] }

// Key signs logs. It is a [crypto.Signer]; whatever else it signs must not
// start with "postern log ".
type Key struct{ private ed25519.PrivateKey }

// NewKey returns the key that an Ed25519 seed determines.
func NewKey(seed [ed25519.SeedSize]byte) *Key { return &Key{ed25519.NewKeyFromSeed(seed[:])} }

// PublicKey returns the key that verifies k's signatures.
func (k *Key) PublicKey() PublicKey { return PublicKey(k.private[ed25519.SeedSize:]) }

// Public returns an [ed25519.PublicKey].
func (k *Key) Public() crypto.PublicKey { return k.private.Public() }

func (k *Key) Sign(random io.Reader, message []byte, opts crypto.SignerOpts) ([]byte, error) {
	return k.private.Sign(random, message, opts)
}

// A key file is PKCS #8 in PEM, as OpenSSL writes it. For Ed25519 that is a
// fixed prefix, which holds the version, and the seed (RFC 8410, section 7).
const (
	pemType     = "PRIVATE KEY"
	pkcs8Prefix = "\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20"
	maxKeyFile  = 64 << 10
)

func randomKey() *Key {
	var seed [ed25519.SeedSize]byte
	rand.Read(seed[:])
	return NewKey(seed)
}

func (k *Key) encode() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: pemType, Bytes: append([]byte(pkcs8Prefix), k.private.Seed()...)})
}

// saveNew writes k to a file that must not exist yet.
func (k *Key) saveNew(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.Create(path, k.encode(), 0o600)
}

// GenerateKey writes a new key with mode 0600. If path exists the error is
// [fs.ErrExist] and the file is untouched.
func GenerateKey(path string) (*Key, error) {
	key := randomKey()
	if err := key.saveNew(path); err != nil {
		return nil, fmt.Errorf("cannot create the signing key: %w", err)
	}
	return key, nil
}

// LoadKey reads a key file. If there is none the error is [fs.ErrNotExist].
func LoadKey(path string) (*Key, error) {
	text, err := textfile.Read(path, maxKeyFile)
	if err != nil {
		return nil, fmt.Errorf("cannot read the signing key: %w", err)
	}
	if block, _ := pem.Decode(text); block != nil && block.Type == pemType {
		if seed, ok := bytes.CutPrefix(block.Bytes, []byte(pkcs8Prefix)); ok && len(seed) == ed25519.SeedSize {
			return NewKey([ed25519.SeedSize]byte(seed)), nil
		}
	}
	return nil, fmt.Errorf("%s is not an Ed25519 private key in PKCS #8 PEM; restore it, or move it away and run 'postern keygen'", path)
}

// LoadOrCreateKey reads a key file, and creates it on first use. Processes
// that race to do so all get the same key.
func LoadOrCreateKey(path string) (*Key, error) {
	key, err := LoadKey(path)
	if errors.Is(err, fs.ErrNotExist) {
		if key, err = GenerateKey(path); errors.Is(err, fs.ErrExist) {
			return LoadKey(path)
		}
	}
	return key, err
}
