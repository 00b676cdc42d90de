// Package scitt turns log records into SCITT signed statements: tagged
// COSE_Sign1 messages (RFC 9052) with CWT claims and an attached payload.
package scitt

import (
	"crypto"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/veraison/go-cose"

	"postern/audit"
)

// Algorithm is a COSE algorithm identifier.
type Algorithm = cose.Algorithm

// Two names for the same signature.
const (
	Ed25519 Algorithm = -19 // RFC 9864
	EdDSA   Algorithm = -8  // for readers from before it
)

// MaxStatement is the size of the largest statement that is read.
const MaxStatement = 2 * audit.MaxLine

// Statement is what a signed statement says.
type Statement struct {
	Issuer  string
	Subject string
	Issued  time.Time // not set by Verify
	Payload []byte
}

// Sign encodes and signs s. The same input gives the same bytes.
func Sign(s Statement, key *audit.Key, algorithm Algorithm) ([]byte, error) {
	if algorithm != Ed25519 && algorithm != EdDSA {
		return nil, fmt.Errorf("algorithm %d is neither -19 nor -8", algorithm)
	}
	public := key.PublicKey()
	return cose.Sign1(nil, signer{key, algorithm}, cose.Headers{Protected: cose.ProtectedHeader{
		cose.HeaderLabelAlgorithm:   algorithm,
		cose.HeaderLabelContentType: "application/json",
		cose.HeaderLabelKeyID:       public[:],
		cose.HeaderLabelCWTClaims: cose.CWTClaims{
			cose.CWTClaimIssuer:   s.Issuer,
			cose.CWTClaimSubject:  s.Subject,
			cose.CWTClaimIssuedAt: s.Issued.Unix(),
		},
	}}, s.Payload, nil)
}

// Verify checks a statement against trusted keys. The key id in it is not trusted.
func Verify(data []byte, keys []audit.PublicKey) (Statement, Algorithm, error) {
	var message cose.Sign1Message
	if err := message.UnmarshalCBOR(data); err != nil {
		return Statement{}, 0, fmt.Errorf("not a tagged COSE_Sign1 message: %w", err)
	}
	header := message.Headers.Protected
	algorithm, err := header.Algorithm()
	if err != nil || algorithm != Ed25519 && algorithm != EdDSA {
		return Statement{}, 0, errors.New("its protected algorithm is neither -19 (Ed25519) nor -8 (EdDSA)")
	}
	if message.Payload == nil {
		return Statement{}, 0, errors.New("its payload is not attached")
	}
	if message.Verify(nil, verifier{keys, algorithm}) != nil {
		return Statement{}, 0, errors.New("its signature is wrong: it was changed, or no trusted key signed it")
	}
	if err := checkCritical(header); err != nil {
		return Statement{}, 0, err
	}
	claims, _ := header[cose.HeaderLabelCWTClaims].(map[any]any)
	issuer, _ := claims[cose.CWTClaimIssuer].(string)
	subject, _ := claims[cose.CWTClaimSubject].(string)
	if _, named := header[cose.HeaderLabelKeyID]; !named || issuer == "" || subject == "" {
		return Statement{}, 0, errors.New("it lacks a protected key id, or CWT claims with an issuer and a subject")
	}
	return Statement{Issuer: issuer, Subject: subject, Payload: message.Payload}, algorithm, nil
}

// checkCritical does what go-cose leaves to its caller (RFC 9052, section 3.1).
func checkCritical(header cose.ProtectedHeader) error {
	labels, err := header.Critical()
	for _, label := range labels {
		switch label {
		case cose.HeaderLabelAlgorithm, cose.HeaderLabelContentType, cose.HeaderLabelKeyID, cose.HeaderLabelCWTClaims:
		default:
			return fmt.Errorf("it marks header %v as critical, which Postern does not know", label)
		}
	}
	return err
}

// go-cose's own Ed25519 signer and verifier know only -8.

type signer struct {
	key       *audit.Key
	algorithm Algorithm
}

func (s signer) Algorithm() Algorithm { return s.algorithm }

func (s signer) Sign(_ io.Reader, content []byte) ([]byte, error) {
	return s.key.Sign(nil, content, crypto.Hash(0))
}

type verifier struct {
	keys      []audit.PublicKey
	algorithm Algorithm
}

func (v verifier) Algorithm() Algorithm { return v.algorithm }

func (v verifier) Verify(content, signature []byte) error {
	if slices.ContainsFunc(v.keys, func(key audit.PublicKey) bool { return ed25519.Verify(key.Ed25519(), content, signature) }) {
		return nil
	}
	return cose.ErrVerification
}
