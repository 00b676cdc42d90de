package auth

import (
	"cmp"
	"context"
	"crypto/rsa"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"postern/broker/remote/endpoint"
	"postern/internal/textfile"
)

// ErrNoKeys means that no token can be checked for now.
var ErrNoKeys = errors.New("the issuer's keys are not available")

const (
	keysFresh  = time.Minute // then they are fetched anew, so that a withdrawn key stops working
	keysUsable = time.Hour   // while the issuer is down
	fetchPause = time.Second // bounds the fetches that made-up tokens can cause
	maxKeySet  = 1 << 20
	maxRecall  = 10_000
)

// Keys follows an issuer's public keys.
type Keys struct {
	fetch func() ([]jose.JSONWebKey, error)
	set   atomic.Pointer[keySet]

	turn    chan struct{} // held while fetching, and guards the rest
	tried   time.Time
	failure error
}

// RemoteKeys follows a JWKS URL, which must be HTTPS, or HTTP on loopback.
func RemoteKeys(url string) (*Keys, error) {
	if _, err := endpoint.Parse(url); err != nil {
		return nil, err
	}
	return newKeys(func() ([]jose.JSONWebKey, error) { return download(url) }), nil
}

func newKeys(fetch func() ([]jose.JSONWebKey, error)) *Keys {
	return &Keys{fetch: fetch, turn: make(chan struct{}, 1)}
}

// current returns the keys at hand. One caller at a time renews ageing ones,
// so an issuer that is slow or down does not hold up the others.
func (k *Keys) current(ctx context.Context) (*keySet, error) {
	set := k.set.Load()
	if set == nil || time.Since(set.fetched) > keysUsable {
		return k.refresh(ctx, time.Now().Add(-fetchPause))
	}
	if time.Since(set.fetched) > keysFresh && set.renewing.CompareAndSwap(false, true) {
		defer set.renewing.Store(false)
		return k.refresh(ctx, time.Now().Add(-keysFresh/4))
	}
	return set, nil
}

// refresh returns the keys as a fetch begun after since left them. Callers
// that arrive together share one.
func (k *Keys) refresh(ctx context.Context, since time.Time) (*keySet, error) {
	select {
	case k.turn <- struct{}{}:
		defer func() { <-k.turn }()
	case <-ctx.Done():
		return nil, fmt.Errorf("%w: %w", ErrNoKeys, ctx.Err())
	}
	if !k.tried.After(since) {
		time.Sleep(fetchPause - min(fetchPause, time.Since(k.tried)))
		k.tried = time.Now()
		var keys []jose.JSONWebKey
		if keys, k.failure = k.fetch(); k.failure == nil {
			k.set.Store(&keySet{keys: keys, fetched: k.tried, checked: map[[sha256.Size]byte]*Identity{}})
		}
	}
	if set := k.set.Load(); set != nil && time.Since(set.fetched) <= keysUsable {
		return set, nil
	}
	return nil, fmt.Errorf("%w: %w", ErrNoKeys, k.failure)
}

func download(url string) ([]jose.JSONWebKey, error) {
	client := endpoint.NewClient()
	defer client.CloseIdleConnections()
	client.Timeout = 5 * time.Second
	response, err := client.Get(url)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the JWKS URL answered with status %d", response.StatusCode)
	}
	var document struct {
		Keys []jsontext.Value `json:"keys"`
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, maxKeySet))
	if err == nil {
		text, err = textfile.Decode(text) // it may be a file that someone saved
	}
	if err = cmp.Or(err, json.Unmarshal(text, &document)); err != nil {
		return nil, fmt.Errorf("the JWKS URL did not give a key set of at most 1 MiB: %w", err)
	}
	if document.Keys == nil { // an empty list is the issuer's word, and withdraws every key
		return nil, errors.New(`the JWKS URL gave JSON without "keys"; if that is the issuer's discovery document, use its jwks_uri`)
	}
	var keys []jose.JSONWebKey
	for _, text := range document.Keys { // a key of an unknown type does not spoil the others
		if key := (jose.JSONWebKey{}); key.UnmarshalJSON(text) == nil && signs(key) {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

func signs(key jose.JSONWebKey) bool {
	weak, isRSA := key.Key.(*rsa.PublicKey)
	return key.IsPublic() && key.Use != "enc" && (!isRSA || weak.N.BitLen() >= 2048)
}

// keySet is one fetch, with the tokens that were checked against it.
type keySet struct {
	keys     []jose.JSONWebKey
	fetched  time.Time
	renewing atomic.Bool

	mu      sync.Mutex
	checked map[[sha256.Size]byte]*Identity
}

func (s *keySet) has(id string) bool {
	return id != "" && slices.ContainsFunc(s.keys, func(key jose.JSONWebKey) bool { return key.KeyID == id })
}

// signed reports whether one of the keys signed a token.
func (s *keySet) signed(token *jwt.JSONWebToken) bool {
	header := token.Headers[0]
	return slices.ContainsFunc(s.keys, func(key jose.JSONWebKey) bool {
		named := header.KeyID == "" || header.KeyID == key.KeyID
		return named && (key.Algorithm == "" || key.Algorithm == header.Algorithm) && token.Claims(key.Key) == nil
	})
}

func (s *keySet) recall(digest [sha256.Size]byte) *Identity {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.checked[digest]
}

func (s *keySet) remember(digest [sha256.Size]byte, identity *Identity) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.checked) >= maxRecall {
		clear(s.checked)
	}
	s.checked[digest] = identity
}
