package gateway

import (
	"bytes"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"postern/broker/wire"
)

// session is a client of a protocol version before 2026-07-28.
type session struct {
	id           string
	tenant       *tenant
	capabilities []byte
	ended        chan struct{}
	push         atomic.Pointer[pushStream] // nil unless a GET is open

	// Guarded by the gateway's lock.
	users int
	used  time.Time

	mu        sync.Mutex
	calls     map[wire.Key]context.CancelFunc
	questions map[wire.Key]*question
	resources map[string]bool // that it has subscribed to
	followed  int             // bytes of those
}

// pushStream takes what belongs to no call.
type pushStream struct {
	*stream
	scopes string // of the token that opened it
}

// question is a server's request that waits for the client's answer.
type question struct {
	link *link
	id   []byte // the server's
}

const (
	maxQuestions = 256
	maxFollowed  = 256 << 10
)

// beginSession makes room, if need be, by ending the tenant's longest unused one.
func (g *Gateway) beginSession(t *tenant, params []byte) *session {
	// Only what routing needs is kept, so that a session's size is not the client's choice.
	var capabilities [][]byte
	for _, name := range []string{"sampling", "elicitation"} {
		if wire.Get(params, "capabilities", name) != nil {
			capabilities = append(capabilities, wire.Member(name, []byte("{}")))
		}
	}
	s := &session{
		id: rand.Text(), tenant: t, capabilities: wire.Object(capabilities...), ended: make(chan struct{}), used: time.Now(),
		calls: map[wire.Key]context.CancelFunc{}, questions: map[wire.Key]*question{}, resources: map[string]bool{},
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(t.sessions) >= maxTenantSessions {
		oldest := s
		for other := range t.sessions {
			if other.users == 0 && other.used.Before(oldest.used) {
				oldest = other
			}
		}
		g.endSession(oldest)
	}
	g.sessions[s.id], t.sessions[s] = s, struct{}{}
	return s
}

// useSession returns a tenant's session, which the caller must leave. foreign
// is true if the id is that of another tenant's.
func (g *Gateway) useSession(t *tenant, id string) (s *session, foreign bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if s = g.sessions[id]; s == nil || s.tenant != t {
		return nil, s != nil
	}
	s.users++
	return s, false
}

func (g *Gateway) leaveSession(s *session) {
	g.mu.Lock()
	defer g.mu.Unlock()
	s.users, s.used = s.users-1, time.Now()
}

// endSession needs the gateway's lock.
func (g *Gateway) endSession(s *session) {
	if g.sessions[s.id] != s {
		return
	}
	delete(g.sessions, s.id)
	delete(s.tenant.sessions, s)
	close(s.ended)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, cancel := range s.calls {
		cancel()
	}
	for _, q := range s.questions {
		_ = q.link.inbox.push(wire.NewError(q.id, wire.CodeInternal, "Postern: the client has ended its session")) // or the server is gone too
	}
}

// track lets the client cancel a call by its id until the returned function is called.
func (s *session) track(id []byte, cancel context.CancelFunc) (forget func()) {
	key := wire.KeyOf(id)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls[key] = cancel
	if closed(s.ended) {
		cancel()
	}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.calls, key)
	}
}

func (s *session) cancel(id []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cancel := s.calls[wire.KeyOf(id)]; cancel != nil {
		cancel()
	}
}

// put sends a server's request to the client on the stream of x, if it can take it.
func (s *session) put(x *exchange, request *wire.Message) bool {
	capability, _, _ := strings.Cut(request.Method, "/")
	id := x.link.questionID(request.ID)
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.questions, func(_ wire.Key, q *question) bool { return closed(q.link.done) })
	if wire.Get(s.capabilities, capability) == nil || len(s.questions) >= maxQuestions ||
		!x.events.offer(wire.Replace(request.Frame, request.ID, id)) {
		return false
	}
	s.questions[wire.KeyOf(id)] = &question{x.link, bytes.Clone(request.ID)}
	return true
}

// take returns the question with this id, which is then no longer open.
func (s *session) take(id []byte) *question {
	s.mu.Lock()
	defer s.mu.Unlock()
	q := s.questions[wire.KeyOf(id)]
	delete(s.questions, wire.KeyOf(id))
	return q
}

// follow reports whether the session has room for a subscription.
func (s *session) follow(uri string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.resources[uri] && s.followed+len(uri) <= maxFollowed {
		s.resources[uri], s.followed = true, s.followed+len(uri)
	}
	return s.resources[uri]
}

func (s *session) unfollow(uri string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.resources[uri] {
		delete(s.resources, uri)
		s.followed -= len(uri)
	}
}

// follows also holds for a part of a resource, which a server may report instead.
func (s *session) follows(uri string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for followed := range s.resources {
		if strings.HasPrefix(uri, followed) {
			return true
		}
	}
	return false
}

// sessionsOf returns a copy, so that going through them holds up no other tenant.
func (g *Gateway) sessionsOf(t *tenant) []*session {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Collect(maps.Keys(t.sessions))
}

func closed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
