package gateway

import (
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"time"

	"postern/broker/wire"
)

// session is a client of a protocol version before 2026-07-28.
type session struct {
	id           string
	tenant       *tenant
	capabilities []byte
	ended        chan struct{}

	// Guarded by the gateway's lock.
	users      int
	used       time.Time
	push       chan []byte // its GET stream, if one is open
	pushScopes string      // of the token that opened it

	mu        sync.Mutex
	calls     map[wire.Key]context.CancelFunc
	questions map[wire.Key]*question
	resources map[string]bool // that it has subscribed to
}

// question is a server's request that waits for the client's answer.
type question struct {
	link *link
	id   []byte // the server's
}

const (
	maxQuestions     = 256
	maxSubscriptions = 4096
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
	if wire.Get(s.capabilities, capability) == nil || len(s.questions) >= maxQuestions ||
		!offer(x.events, wire.Replace(request.Frame, request.ID, id)) {
		return false
	}
	s.questions[wire.KeyOf(id)] = &question{x.link, request.ID}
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

func (s *session) follow(uri string, on bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !on {
		delete(s.resources, uri)
	} else if len(s.resources) < maxSubscriptions && len(uri) <= wire.MaxName {
		s.resources[uri] = true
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

// followed reports whether any session of a tenant follows a resource.
func (g *Gateway) followed(t *tenant, uri string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	for s := range t.sessions {
		if s.follows(uri) {
			return true
		}
	}
	return false
}
