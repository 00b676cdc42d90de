package broker

import (
	"context"
	"time"
)

// lastWords bounds the wait for a peer once the session's fate is settled.
const lastWords = 300 * time.Millisecond

const clientGone = "the client has closed its end"

// drain waits for the answers to the client's last requests. The server's
// input stays open meanwhile, since many servers drop their work when it closes.
// The grace starts anew with each answer, so that a server which takes one call
// at a time can finish its queue, and does not run out on a client slow to read.
func (s *session) drain(ctx context.Context, clientDone, serverDone <-chan struct{}) {
	grace := time.NewTimer(s.Grace)
	defer grace.Stop()
	for progress := s.progress.Load(); clientDone != nil || s.busy(); {
		expired := false
		select {
		case <-clientDone:
			clientDone = nil
			s.workers.Go(s.dismissServerRequests) // the server may not be reading
		case <-s.settled:
		case <-grace.C:
			expired = true
		case <-serverDone:
			return
		case <-s.client.broken:
			return
		case <-ctx.Done():
			return
		}
		if now := s.progress.Load(); now != progress || s.client.stalled() > s.Grace/2 {
			progress = now
			grace.Reset(s.Grace)
		} else if expired {
			return
		}
	}
}

func (s *session) dismissServerRequests() {
	s.turn(func(t *turn) {
		s.draining = true
		t.failAll(&s.server, clientGone)
	})
}

func (s *session) busy() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.client.awaited > 0 || s.catalog.fetching
}

// endAll answers every open request with reason, as it will all later ones.
func (t *turn) endAll(reason string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ended = new(Deny(ruleEnded, reason, ""))
	t.lost.Add(int64(t.client.awaited))
	t.failAll(&t.client, reason)
	t.failAll(&t.server, reason)
	t.release()
	t.recordOverflow()
}

// linger lets the requests that are already on their way get that answer too.
// They may be a whole file, so only the time without input counts.
func (s *session) linger(ctx context.Context, clientDone <-chan struct{}) {
	const step = lastWords / 10
	limit := time.After(lastWords + s.Grace)
	for idle := time.Duration(0); idle < lastWords; {
		select {
		case <-time.After(step):
			if s.client.awaitingInput.Load() {
				idle += step
			}
			continue
		case <-clientDone:
		case <-s.client.broken:
		case <-limit:
		case <-ctx.Done():
		}
		return
	}
}

// await waits as long as a slow client needs, but only briefly once ctx ends.
func await(ctx context.Context, done <-chan struct{}) {
	select {
	case <-done:
	case <-ctx.Done():
		select {
		case <-done:
		case <-time.After(lastWords):
		}
	}
}
