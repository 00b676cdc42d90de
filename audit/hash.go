package audit

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strings"
)

// Hash is a SHA-256 value. Its text form is 64 hex digits.
type Hash [sha256.Size]byte

// ParseHash reads the text form of a hash.
func ParseHash(text string) (Hash, error) {
	var h Hash
	text = strings.TrimSpace(text)
	raw, err := hex.DecodeString(text)
	if err != nil || len(raw) != len(h) {
		return h, fmt.Errorf("want 64 hex digits, got %d characters", len(text))
	}
	return Hash(raw), nil
}

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

func (h *Hash) UnmarshalText(text []byte) (err error) {
	*h, err = ParseHash(string(text))
	return err
}

// mac is HMAC-SHA-256 (RFC 2104) of at most 32 bytes. crypto/hmac would
// allocate for each key, and every record has its own.
func mac(key Hash, message []byte) Hash {
	var block [sha256.BlockSize + sha256.Size]byte
	pad := func(with byte) {
		for i := range sha256.BlockSize {
			block[i] = with
		}
		for i, b := range key {
			block[i] ^= b
		}
	}
	pad(0x36)
	inner := sha256.Sum256(append(block[:sha256.BlockSize], message...))
	pad(0x5c)
	return sha256.Sum256(append(block[:sha256.BlockSize], inner[:]...))
}

// logSecret is the root of one log's record keys.
func (k *Key) logSecret(id string) Hash {
	label := sha256.Sum256([]byte("postern record keys 1\n" + id))
	return mac(Hash(k.private.Seed()), label[:])
}

// recordKey opens one record and says nothing of any other.
func recordKey(secret Hash, line uint64) Hash {
	var number [8]byte
	binary.BigEndian.PutUint64(number[:], line)
	return mac(secret, number[:])
}

// contentSum is the costly half of a keyed hash. It needs no key, so it is
// taken before any lock. It is zero for a record that has no content.
func contentSum(content []byte) Hash {
	if content == nil {
		return Hash{}
	}
	return sha256.Sum256(content)
}
