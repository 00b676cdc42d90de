package remote

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"postern/broker/wire"
)

// send posts a call and, for a request, waits for its reply.
func (s *session) send(k *call) error {
	response, err := s.do(k.ctx, http.MethodPost, s.postURL, wire.TrimLineEnd(k.Frame), s.conn.postHeaders(k))
	k.sent.Store(mayHaveArrived(err))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if id := response.Header.Get("Mcp-Session-Id"); id != "" && k.Method == wire.MethodInitialize {
		s.id.Store(&id)
	}
	switch {
	case k.Kind != wire.Request:
		if !isEventStream(response) {
			discard(response.Body)
		}
		return nil
	case s.onStream:
		discard(response.Body)
		return s.await(k)
	case isEventStream(response):
		return s.follow(k, response.Body)
	}
	return s.readReply(k, response)
}

// mayHaveArrived is false only for errors that prove a request was not acted on.
func mayHaveArrived(err error) bool {
	if refusal, ok := errors.AsType[*refusal](err); ok {
		return refusal.status >= http.StatusInternalServerError
	}
	failure, ok := errors.AsType[*net.OpError](err)
	return !ok || failure.Op != "dial"
}

// readJSON returns a JSON body. Some servers stream their own messages ahead of
// the reply, one a line; those are delivered as they come.
func (s *session) readJSON(k *call, response *http.Response) ([]byte, error) {
	limited, buffer := &io.LimitedReader{R: response.Body}, 32<<10
	if response.ContentLength >= 0 {
		buffer = int(min(response.ContentLength+1, int64(buffer)))
	}
	for lines := bufio.NewReaderSize(limited, buffer); ; k.heard() {
		limited.N = wire.MaxFrame + 1
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return line, nil
		} else if err != nil {
			return nil, err
		}
		if wire.Get(line, "method") == nil || s.deliver(line) != nil {
			rest, err := io.ReadAll(lines)
			return append(line, rest...), err
		}
	}
}

func (s *session) readReply(k *call, response *http.Response) error {
	body, err := s.readJSON(k, response)
	if err != nil {
		return fmt.Errorf("the reply broke off: %w", err)
	}
	if len(body) > wire.MaxFrame {
		return wire.ErrTooLarge
	}
	if err := s.deliver(body); err != nil {
		if rpc := rpcError(body); rpc != nil {
			return &refusal{status: response.StatusCode, rpc: rpc}
		}
		return fmt.Errorf("the answer (%s, %q) is not an MCP message: %w", statusText(response.StatusCode), mediaType(response), err)
	}
	if !k.isSettled() {
		return errors.New("the answer is not a reply to this request")
	}
	return nil
}

// do makes an HTTP request, and repeats it once if a new token may help. Any
// status but 2xx is an error of type [*refusal].
func (s *session) do(ctx context.Context, method string, target *url.URL, body []byte, extra http.Header) (*http.Response, error) {
	attempt := func(token string) (*http.Response, error) {
		// Given GetBody, net/http would repeat a POST that an HTTP/2 server has reset
		// with PROTOCOL_ERROR, although it may have run.
		request := http.Request{Method: method, URL: target, Header: s.headers(extra), ContentLength: int64(len(body))}
		if body != nil {
			request.Body = io.NopCloser(bytes.NewReader(body))
		}
		if token != "" {
			request.Header.Set("Authorization", "Bearer "+token)
		}
		return s.conn.client.Transport.RoundTrip(request.WithContext(ctx))
	}
	tokens := s.conn.tokens
	token, tokenErr := tokens.Current()
	response, err := attempt(token)
	if err == nil && response.StatusCode == http.StatusUnauthorized && tokens != nil {
		if token, tokenErr = tokens.Replace(token); token != "" {
			response.Body.Close()
			response, err = attempt(token)
		}
	}
	if err != nil || response.StatusCode/100 == 2 {
		return response, err
	}
	defer response.Body.Close()
	refusal := s.readRefusal(response, tokenErr)
	if refusal.sessionEnded {
		s.end(errSessionEnded)
	}
	return nil, refusal
}

func mediaType(response *http.Response) string {
	kind, _, _ := strings.Cut(response.Header.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(kind))
}

func isEventStream(response *http.Response) bool { return mediaType(response) == "text/event-stream" }

// discard reads a short body to its end, so that its connection can be used again.
func discard(body io.Reader) { _, _ = io.CopyN(io.Discard, body, 4096) }
