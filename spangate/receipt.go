package spangate

import (
	"crypto"
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"postern/internal/textfile"
)

const (
	receiptVersion = 1
	// Enforcement says what holds a served set: a check of content in user space.
	Enforcement = "tripwire"
	// MaxReceiptSize leaves room for some 300,000 spans.
	MaxReceiptSize = 64 << 20
)

// Receipt is a signed set of spans. With Proof set it is an inclusion proof:
// the same signed root, and only one of the spans.
type Receipt struct {
	Version     int        `json:"postern_receipt"`
	Root        Hash       `json:"root"`
	Enforcement string     `json:"enforcement"`
	Count       int        `json:"span_count"`
	Key         Key        `json:"key"`
	Signature   Signature  `json:"signature"`
	Spans       []Leaf     `json:"spans"` // in order of path and line
	Proof       *Inclusion `json:"proof,omitzero"`
}

// Inclusion leads from one leaf to the root.
type Inclusion struct {
	Index  int    `json:"index"`
	Hashes []Hash `json:"hashes"`
}

// Key is an Ed25519 public key.
type Key [ed25519.PublicKeySize]byte

func (k Key) String() string                { return hex.EncodeToString(k[:]) }
func (k Key) MarshalText() ([]byte, error)  { return []byte(k.String()), nil }
func (k *Key) UnmarshalText(t []byte) error { return decodeHex(k[:], t) }

// Signature is an Ed25519 signature.
type Signature [ed25519.SignatureSize]byte

func (s Signature) MarshalText() ([]byte, error)  { return hex.AppendEncode(nil, s[:]), nil }
func (s *Signature) UnmarshalText(t []byte) error { return decodeHex(s[:], t) }

// Sign returns a receipt for spans as they now are in the files below root.
// The signer must hold an Ed25519 key. The same input gives the same receipt.
func Sign(root string, spans []Span, signer crypto.Signer) (*Receipt, error) {
	public, ok := signer.Public().(ed25519.PublicKey)
	if !ok {
		return nil, errors.New("a receipt needs an Ed25519 key")
	}
	r := &Receipt{Version: receiptVersion, Enforcement: Enforcement, Key: Key(public)}
	files := source{root: root}
	for _, span := range merge(spans) {
		if err := span.check(); err != nil {
			return nil, err
		}
		text, err := files.text(span)
		if err != nil {
			return nil, err
		}
		r.Spans = append(r.Spans, leafOf(span, text))
	}
	r.Root, r.Count = newMerkleTree(r.Spans).root(), len(r.Spans)
	signature, err := signer.Sign(nil, r.signed(), crypto.Hash(0))
	copy(r.Signature[:], signature)
	return r, err
}

func (r *Receipt) signed() []byte {
	return fmt.Appendf(nil, "postern receipt %d\n%s\n%d\n%s\n", r.Version, r.Enforcement, r.Count, r.Root)
}

// ReadReceipt reads a receipt or a proof, and does not verify it.
func ReadReceipt(name string) (*Receipt, error) {
	data, err := textfile.Read(name, MaxReceiptSize)
	if err != nil {
		return nil, err
	}
	r, err := parseReceipt(data)
	if err != nil {
		return nil, fmt.Errorf("%s %w", name, err)
	}
	return r, nil
}

// ignored takes any JSON value, and no memory.
type ignored struct{}

func (*ignored) UnmarshalJSONFrom(in *jsontext.Decoder) error { return in.SkipValue() }

func parseReceipt(data []byte) (*Receipt, error) {
	var head struct {
		Version *int `json:"postern_receipt"`
		// These are only counted: an empty entry takes far more memory than text.
		Spans []ignored `json:"spans"`
		Proof struct {
			Hashes []ignored `json:"hashes"`
		} `json:"proof"`
	}
	switch err := json.Unmarshal(data, &head); {
	case err != nil:
		return nil, fmt.Errorf("is not a receipt: %w", err)
	case head.Version == nil:
		return nil, errors.New("is not a receipt; 'postern select --receipt' writes one")
	case *head.Version != receiptVersion:
		return nil, fmt.Errorf("is a receipt of version %d, and this program reads version %d", *head.Version, receiptVersion)
	case len(head.Spans)+len(head.Proof.Hashes) > len(data)/hex.EncodedLen(len(Hash{})):
		return nil, errors.New("is a damaged receipt: it has entries without a hash")
	}
	r := new(Receipt)
	if err := json.Unmarshal(data, r, json.RejectUnknownMembers(true)); err != nil {
		return nil, fmt.Errorf("is a damaged receipt: %w", err)
	}
	return r, nil
}

// ErrOtherKey means that a receipt names a key that is not trusted.
var ErrOtherKey = errors.New("it is signed by another key")

// Verify checks that one of the keys signed the root, and that the root
// commits to the spans.
func (r *Receipt) Verify(trusted ...Key) error {
	for _, leaf := range r.Spans {
		if err := leaf.check(); err != nil {
			return err
		}
	}
	switch {
	case !slices.Contains(trusted, r.Key):
		return fmt.Errorf("%w, %s", ErrOtherKey, r.Key)
	case !ed25519.Verify(r.Key[:], r.signed(), r.Signature[:]):
		return errors.New("the signature does not match the root")
	case r.Proof == nil && (len(r.Spans) != r.Count || newMerkleTree(r.Spans).root() != r.Root):
		return errors.New("the spans are not the ones that were signed")
	case r.Proof != nil && (len(r.Spans) != 1 || !included(r.Spans[0], *r.Proof, r.Count, r.Root)):
		return errors.New("the proof does not lead from its span to the signed root")
	}
	return nil
}

// Prove returns an inclusion proof for the span of r that contains lines.
func (r *Receipt) Prove(lines Span) (*Receipt, error) {
	if r.Proof != nil {
		return nil, errors.New("this is a proof already; make another from the receipt")
	}
	lines.Path = path.Clean(filepath.ToSlash(lines.Path))
	index := slices.IndexFunc(r.Spans, func(l Leaf) bool { return l.Path == lines.Path && l.Start <= lines.Start && lines.End <= l.End })
	if index < 0 {
		return nil, fmt.Errorf("no span of the receipt contains %s", lines)
	}
	proof := *r
	proof.Spans = []Leaf{r.Spans[index]}
	proof.Proof = &Inclusion{index, newMerkleTree(r.Spans).prove(index)}
	return &proof, nil
}

// Change is a span that no longer matches its file.
type Change struct {
	Span
	Reason string `json:"reason"`
}

// Changes compares the spans of a verified receipt with the files below root.
func (r *Receipt) Changes(root string) []Change {
	var changes []Change
	files := source{root: root}
	for _, leaf := range r.Spans {
		if err := files.match(leaf); err != nil {
			changes = append(changes, Change{leaf.Span, err.Error()})
		}
	}
	return changes
}

// match fails unless a leaf's text is still in its place.
func (s *source) match(leaf Leaf) error {
	text, err := s.text(leaf.Span)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errors.New("the file is gone")
	case err == nil && leafOf(leaf.Span, text) != leaf:
		return errors.New("the text has changed")
	}
	return err
}
