package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"postern/broker/remote/endpoint"
	"postern/broker/wire"
)

// A dropped stream is resumed after a pause that doubles from firstPause, and a
// call gives up after maxResumes attempts in a row that brought nothing.
const (
	firstPause   = 100 * time.Millisecond
	longestPause = 30 * time.Second
	maxResumes   = 5
)

var errNotSSE = errors.New("the server offers no SSE stream")

// relay delivers events until the stream ends or done says so. A message that
// is not valid is skipped, and the last such fault is returned.
func (s *session) relay(events *eventReader, done func() bool) (invalid, err error) {
	for !done() {
		name, data, err := events.next()
		if err != nil {
			return invalid, err
		}
		if name != "message" {
			continue
		}
		if err := s.deliver(data); err != nil {
			invalid = err
			s.failCall(data, err)
		}
	}
	return invalid, nil
}

// failCall fails the call that an invalid message seems to answer.
func (s *session) failCall(data []byte, fault error) {
	if k := s.conn.lookUp(wire.KeyOf(wire.Get(data, "id"))); k != nil && wire.Get(data, "method") == nil {
		k.abort(fmt.Errorf("the reply is not an MCP message: %w", fault))
	}
}

// follow relays a request's own stream, and resumes it until the reply has come.
func (s *session) follow(k *call, stream io.Reader) error {
	var at cursor
	invalid, err := s.relay(newEventReader(stream, &at, k.heard), k.isSettled)
	if k.isSettled() {
		discard(stream)
		return nil
	}
	for failures := 0; at.lastID != "" && k.Version == "" && failures < maxResumes && invalid == nil && isTransient(err); failures++ {
		if !pause(k.ctx, at, failures) {
			break
		}
		before := at.lastID
		var response *http.Response
		if response, err = s.get(k.ctx, at); err == nil {
			invalid, err = s.relay(newEventReader(response.Body, &at, k.heard), k.isSettled)
			response.Body.Close()
		}
		if k.isSettled() {
			return nil
		}
		// A server that names a pause and closes cleanly wants to be polled.
		if at.lastID != before || at.retry > 0 && errors.Is(err, io.EOF) {
			failures = -1
		}
	}
	if invalid != nil {
		return fmt.Errorf("the reply is not an MCP message: %w", invalid)
	}
	return fmt.Errorf("the stream ended before the reply: %v", endpoint.Cause(err)) //nolint:errorlint // a refusal to resume is not a refusal of the call
}

// listen relays what the server says outside any request, for as long as the
// session lasts and the server offers a stream for it.
func (s *session) listen() {
	var at cursor
	for failures := 0; !s.onStream; failures++ {
		opened := time.Now()
		response, err := s.get(s.ctx, at)
		if err == nil {
			_, err = s.relay(newEventReader(response.Body, &at, func() {}), never)
			response.Body.Close()
		}
		if time.Since(opened) > time.Second {
			failures = 0
		}
		if !isTransient(err) || !pause(s.ctx, at, failures) {
			return
		}
	}
}

func never() bool { return false }

// isTransient reports whether a stream that failed so is worth opening again.
func isTransient(err error) bool {
	if refusal, ok := errors.AsType[*refusal](err); ok {
		// 409: the server has not yet noticed that the old stream is gone.
		return refusal.status >= http.StatusInternalServerError && refusal.status != http.StatusNotImplemented ||
			refusal.status == http.StatusConflict || refusal.status == http.StatusTooManyRequests
	}
	return !errors.Is(err, wire.ErrTooLarge) && !errors.Is(err, errNotSSE)
}

// pause waits before a stream is opened again, and reports whether ctx lasted.
func pause(ctx context.Context, at cursor, failures int) bool {
	select {
	case <-time.After(max(at.retry, min(firstPause<<min(failures, 16), longestPause))):
		return true
	case <-ctx.Done():
		return false
	}
}

// get opens an event stream, or resumes the one that at belongs to.
func (s *session) get(ctx context.Context, at cursor) (*http.Response, error) {
	header := http.Header{"Accept": {"text/event-stream"}}
	if at.lastID != "" {
		header.Set("Last-Event-ID", at.lastID)
	}
	response, err := s.do(ctx, http.MethodGet, s.conn.url, nil, header)
	if err == nil && !isEventStream(response) {
		response.Body.Close()
		return nil, errNotSSE
	}
	return response, err
}
