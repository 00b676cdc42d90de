package spangate

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"golang.org/x/mod/sumdb/tlog"
)

// Hash is a SHA-256, written as 64 lower-case hex digits.
type Hash [sha256.Size]byte

func (h Hash) String() string                { return hex.EncodeToString(h[:]) }
func (h Hash) MarshalText() ([]byte, error)  { return []byte(h.String()), nil }
func (h *Hash) UnmarshalText(t []byte) error { return decodeHex(h[:], t) }

// decodeHex accepts one spelling only, so that no edit to a receipt goes unnoticed.
func decodeHex(dst, text []byte) error {
	value, err := hex.DecodeString(string(text))
	if err != nil || len(value) != len(dst) || hex.EncodeToString(value) != string(text) {
		return fmt.Errorf("expected %d lower-case hex digits", 2*len(dst))
	}
	copy(dst, value)
	return nil
}

// Leaf is a span with the hash of its text.
type Leaf struct {
	Span
	SHA256 Hash `json:"sha256"`
}

func leafOf(span Span, text []byte) Leaf { return Leaf{span, sha256.Sum256(text)} }

// record puts the path last, so that no path can pass for other fields.
func (l Leaf) record() []byte {
	return fmt.Appendf(nil, "%s %d %d %s", l.SHA256, l.Start, l.End, l.Path)
}

// merkleTree is the tree of RFC 6962, section 2.1, in tlog's layout.
type merkleTree struct {
	size   int64
	hashes []tlog.Hash
}

// tlog fails only when its storage does, and this storage cannot.
func newMerkleTree(leaves []Leaf) *merkleTree {
	t := &merkleTree{}
	for _, leaf := range leaves {
		hashes, _ := tlog.StoredHashes(t.size, leaf.record(), t)
		t.hashes = append(t.hashes, hashes...)
		t.size++
	}
	return t
}

func (t *merkleTree) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		hashes[i] = t.hashes[index]
	}
	return hashes, nil
}

func (t *merkleTree) root() Hash {
	root, _ := tlog.TreeHash(t.size, t)
	return Hash(root)
}

func (t *merkleTree) prove(index int) []Hash {
	proof, _ := tlog.ProveRecord(t.size, int64(index), t)
	hashes := make([]Hash, len(proof))
	for i, hash := range proof {
		hashes[i] = Hash(hash)
	}
	return hashes
}

func included(leaf Leaf, proof Inclusion, count int, root Hash) bool {
	path := make(tlog.RecordProof, len(proof.Hashes))
	for i, hash := range proof.Hashes {
		path[i] = tlog.Hash(hash)
	}
	return tlog.CheckRecord(path, int64(count), tlog.Hash(root), int64(proof.Index), tlog.RecordHash(leaf.record())) == nil
}
