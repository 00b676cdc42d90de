package gateway

import (
	"cmp"
	"strings"

	"postern/broker/wire"
)

// On stdio a server does not say which call a question or a log line belongs
// to. These go to a caller only where there is no doubt that it is theirs.

const metaSubscription = "io.modelcontextprotocol/subscriptionId"

// soleExchange returns an open exchange if all are of one caller.
func (l *link) soleExchange() (sole *exchange, open bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, x := range l.exchanges {
		switch {
		case x.caller == nil:
		case sole == nil:
			sole = x
		case x.caller.session == nil || x.caller.session != sole.caller.session:
			return nil, true
		case sole.events == nil:
			sole = x
		}
	}
	return sole, sole != nil
}

func (l *link) exchangeOf(number []byte) *exchange {
	key := cmp.Or(wire.Key(wire.String(number)), wire.KeyOf(number)) // some servers give a number back as a string
	l.mu.Lock()
	defer l.mu.Unlock()
	if x := l.exchanges[key]; x != nil && x.caller != nil {
		return x
	}
	return nil
}

// questionID is the id under which a caller sees a request of the server's.
func (l *link) questionID(id []byte) []byte { return wire.Quote(l.name + ":" + string(wire.KeyOf(id))) }

func (l *link) relayQuestion(question *wire.Message) {
	answer := wire.NewError(question.ID, wire.CodeMethodNotFound, "Postern: no single client of the gateway can take this request")
	if question.Method == wire.MethodPing {
		answer = wire.NewResult(question.ID, []byte("{}"))
	} else if x, _ := l.soleExchange(); x != nil && x.caller.session != nil && x.caller.session.put(x, question) {
		return
	}
	_ = l.inbox.push(answer) // if it cannot be sent, the server is gone or deaf
}

func (l *link) relayNotice(notice *wire.Message) {
	relabel := func(number []byte, label func(*exchange) []byte) {
		if x := l.exchangeOf(number); x != nil && label(x) != nil {
			x.events.offer(wire.Replace(notice.Frame, number, label(x)))
		}
	}
	switch subscription := wire.Get(notice.Meta, metaSubscription); {
	case notice.Method == "notifications/progress":
		relabel(wire.Get(notice.Params, "progressToken"), func(x *exchange) []byte { return x.progress })
	case subscription != nil:
		relabel(subscription, func(x *exchange) []byte { return x.id })
	case notice.Method == wire.MethodListChanged:
		l.mu.Lock()
		l.params = nil
		l.mu.Unlock()
		l.broadcast(notice.Frame, nil)
	case notice.Method == wire.MethodCancelled && notice.RequestID != nil:
		id := l.questionID(notice.RequestID)
		l.broadcast(wire.Replace(notice.Frame, notice.RequestID, id), func(s *session) bool { return s.take(id) != nil })
	case !l.gateway.config.NoPrefix: // only tools are on offer
	case notice.Method == "notifications/resources/updated":
		uri := wire.String(wire.Get(notice.Params, "uri"))
		l.broadcast(notice.Frame, func(s *session) bool { return s.follows(uri) })
	case strings.HasSuffix(notice.Method, "/list_changed"):
		l.broadcast(notice.Frame, nil)
	default:
		if x, open := l.soleExchange(); x != nil && x.caller.hears(notice.Method) {
			x.events.offer(notice.Frame)
		} else if !open {
			l.broadcast(notice.Frame, nil)
		}
	}
}

// broadcast sends a frame to the push streams of the sessions that use this
// link, if wants is nil or true of them.
func (l *link) broadcast(frame []byte, wants func(*session) bool) {
	if l.key.stateless {
		return
	}
	for _, s := range l.gateway.sessionsOf(l.tenant) {
		if push := s.push.Load(); (wants == nil || wants(s)) && push != nil && push.scopes == l.key.scopes {
			push.offer(frame)
		}
	}
}
