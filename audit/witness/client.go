package witness

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"postern/audit"
	"postern/internal/loopback"
)

// Timeout bounds one request, on either side.
const Timeout = 2 * time.Minute

// maxListing has room for half a million logs.
const maxListing = 256 << 20

// Client reaches a witness over HTTP.
type Client struct {
	base string
	keys []audit.PublicKey
	http http.Client
}

// NewClient refuses an address that would carry logs over a network in the
// clear. If keys are given, the witness must have one of them.
func NewClient(address string, keys []audit.PublicKey) (*Client, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "https" && (u.Scheme != "http" || !loopback.Is(u.Hostname())) {
		return nil, fmt.Errorf("a witness's URL must be https, or http on loopback as through an SSH tunnel; %q is neither", address)
	}
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{strings.TrimSuffix(address, "/"), keys, http.Client{Timeout: Timeout, CheckRedirect: stay}}, nil
}

// Checkpoints returns all that the witness holds at this moment.
func (c *Client) Checkpoints(ctx context.Context) ([]Checkpoint, error) {
	var nonce audit.Hash
	rand.Read(nonce[:])
	all, err := request[listing](ctx, c, http.MethodGet, listPath+"?nonce="+nonce.String(), nil)
	switch {
	case err != nil:
		return nil, err
	case c.keys != nil && !slices.Contains(c.keys, all.Witness):
		return nil, fmt.Errorf("the witness at %s does not have a key that --witness-key names", c.base)
	case !ed25519.Verify(all.Witness.Ed25519(), all.message(nonce), all.Signature):
		return nil, fmt.Errorf("the answer of the witness at %s was changed or replayed", c.base)
	}
	return all.Checkpoints, nil
}

// Extend is [Witness.Extend].
func (c *Client) Extend(ctx context.Context, id string, offset int64, text io.Reader) (Checkpoint, error) {
	return request[Checkpoint](ctx, c, http.MethodPost, fmt.Sprintf("%s%s?offset=%d", logsPath, id, offset), text)
}

func request[T any](ctx context.Context, c *Client, method, path string, body io.Reader) (answer T, err error) {
	req, err := http.NewRequestWithContext(ctx, method, c.base+path, body)
	if err != nil {
		return answer, err
	}
	response, err := c.http.Do(req)
	if err != nil {
		return answer, fmt.Errorf("cannot reach the witness at %s: %w", c.base, errors.Unwrap(err))
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		err = json.UnmarshalRead(io.LimitReader(response.Body, maxListing), &answer)
	case http.StatusUnprocessableEntity:
		refusal := new(Refusal)
		if err = json.UnmarshalRead(io.LimitReader(response.Body, maxCheckpoint), refusal); err == nil {
			return answer, refusal
		}
	default:
		text, _ := io.ReadAll(io.LimitReader(response.Body, 200))
		err = fmt.Errorf("%s: %s", response.Status, strings.TrimSpace(string(text)))
	}
	if err != nil {
		return answer, fmt.Errorf("the witness at %s gave no usable answer: %w", c.base, err)
	}
	return answer, nil
}
