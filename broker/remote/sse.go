package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"

	"postern/broker/remote/endpoint"
)

// openStream starts a session of the HTTP+SSE transport: one stream, whose first
// event says where to post, and which carries all that the server sends. It
// cannot be resumed. ctx bounds only the opening.
func (s *session) openStream(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { s.end(context.Cause(ctx)) })()
	response, err := s.get(s.ctx, cursor{}) //nolint:bodyclose // the goroutine below closes it
	if refusal, ok := errors.AsType[*refusal](err); ok && (refusal.suggestsSSE() || refusal.rpc != nil) {
		return fmt.Errorf("%w: %s", errNotSSE, refusal.Error())
	}
	if err != nil {
		return err
	}
	events := newEventReader(response.Body, new(cursor), func() {})
	if s.postURL, err = s.readPostURL(events); err != nil {
		response.Body.Close()
		return err
	}
	s.onStream = true
	go func() {
		defer response.Body.Close()
		_, err := s.relay(events, never)
		s.end(fmt.Errorf("the stream ended before the reply: %w", endpoint.Cause(err)))
	}()
	return nil
}

func (s *session) readPostURL(events *eventReader) (*url.URL, error) {
	name, data, err := events.next()
	if err != nil || name != "endpoint" {
		return nil, errNotSSE
	}
	target, err := s.conn.url.Parse(string(bytes.TrimSpace(data)))
	if err != nil || endpoint.Origin(target) != endpoint.Origin(s.conn.url) {
		return nil, errors.New("the server wants its messages sent to another origin, which would get its credentials too")
	}
	return target, nil
}

// await waits for a reply on the session's stream.
func (s *session) await(k *call) error {
	k.heard()
	select {
	case <-k.settled:
		return nil
	case <-k.ctx.Done():
		return k.ctx.Err()
	case <-s.ctx.Done():
		return context.Cause(s.ctx)
	}
}
